//! Ties, votes, preprocessing and refusals.

use crate::{DISTANCES, GPU, devices, random};
use ndarray::{Array1, Array2, Array3, Axis, array, s};
use std::f64::consts::FRAC_PI_2;
use std::ops::ControlFlow;
use tangentprop::{Dataset, Device, Distance, Result, Search, Shape, Transform, tangent_distance};

fn plain() -> Search {
    Search::new(&Device::cpu()).normalize(false)
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

/// A smooth spot on a blank 16×16 image.
fn spot(x: f64, y: f64) -> Array2<f64> {
    Array2::from_shape_fn((16, 16), |(row, column)| (-(column as f64 - x).hypot(row as f64 - y).powi(2) / 8.0).exp())
}

#[test]
fn a_query_equal_to_examples_is_at_distance_zero_from_the_earliest_first() {
    let rows: Vec<usize> = (0..2400).map(|row| row % 2).collect();
    let images = random((2, 9, 9), 1).select(Axis(0), &rows);
    for (device, distance) in devices().iter().flat_map(|device| DISTANCES.map(|distance| (device, distance))) {
        let index = Search::new(device).distance(distance).invariant_to(Transform::IMAGE).index(images.view()).unwrap();
        let found = index.nearest(images.slice(s![1..2, .., ..]), 3).unwrap();
        assert_eq!((found.index, found.distance), (array![[1, 3, 5]], Array2::zeros((1, 3))));
    }
}

#[test]
fn a_tied_vote_goes_to_the_nearer_neighbour() {
    let examples = Dataset::classes(array![[0.0], [1.0], [2.0], [3.0]].view(), ["z", "a", "a", "z"]).unwrap();
    let (index, query) = (plain().index(examples).unwrap(), array![[0.1]]);
    assert_eq!([1, 2, 3, 4].map(|k| index.classify(query.view(), k).unwrap()[0]), ["z", "z", "a", "z"]);
}

#[test]
fn scores_match_classes_by_name_and_average_values() {
    let (x, near) = (array![[0.0], [1.0], [5.0]], array![[0.9], [4.0], [0.0], [5.0]]);
    let index = plain().index(Dataset::classes(x.view(), ["a", "b", "c"]).unwrap()).unwrap();
    let queries = Dataset::classes(near.view(), ["b", "c", "new", "c"]).unwrap();
    let scores = index.score(&index.nearest(&queries, 1).unwrap(), &queries).unwrap();
    assert_eq!((scores.error, scores.unseen), (Some(0.25), vec![("new".into(), 1)]));

    let index = plain().index(Dataset::values(x.view(), array![10.0, 20.0, 40.0].view()).unwrap()).unwrap();
    let queries = Dataset::values(near.view(), array![15.0, 30.0, 15.0, 34.0].view()).unwrap();
    let found = index.nearest(&queries, 2).unwrap();
    assert_eq!(index.average(&found).unwrap(), array![[15.0], [30.0], [15.0], [30.0]]);
    assert_eq!(index.score(&found, &queries).unwrap().rmse, Some(2.0));
}

#[test]
fn signals_are_matched_whatever_their_gain_and_offset() {
    let signals = random((200, 70, 1), 1);
    let queries = signals.slice(s![150..153, .., ..]).mapv(|value| 3.0 * value + 2.0);
    for device in devices() {
        let index = Search::new(&device).invariant_to(Transform::SIGNAL).index(signals.view()).unwrap();
        let found = index.nearest(queries.view(), 2).unwrap();
        assert_eq!(found.index.column(0), array![150, 151, 152]);
        assert!(found.distance.rows().into_iter().all(|row| row[0] < 1e-4 && row[1] > 1.0), "{found:?}");
    }
}

#[test]
fn a_small_shift_is_nearly_free() {
    let (one, moved) = (spot(7.0, 8.0), spot(7.5, 8.0));
    let between = |distance| {
        plain().invariant_to(Transform::IMAGE).smooth(0.0).distance(distance).between(one.view(), moved.view())
    };
    let [euclidean, to_example, to_query, two_sided] = DISTANCES.map(|distance| between(distance).unwrap());
    assert!((euclidean - (&one - &moved).pow2().sum().sqrt()).abs() < 1e-6);
    assert!(two_sided < to_example.min(to_query) && to_example.max(to_query) < 0.25 * euclidean);
}

#[test]
fn only_images_with_spatial_tangents_are_smoothed_unasked() {
    let smoothing = |search: Search, shape| {
        search
            .index(Dataset::unlabelled(random((2, 256), 1).view()).unwrap().with_shape(shape).unwrap())
            .unwrap()
            .smoothing()
    };
    let (image, shifting) = (Shape::image(16, 16, 1), plain().invariant_to([Transform::Shift(1.0)]));
    assert_eq!(smoothing(shifting.clone(), image), 0.56);
    assert_eq!(smoothing(shifting.clone().smooth(2.0), image), 2.0);
    assert_eq!(smoothing(shifting.clone(), Shape::signal(256, 1)), 0.0);
    assert_eq!(smoothing(shifting.distance(Distance::Euclidean), image), 0.0);
    assert_eq!(smoothing(plain(), image), 0.0);
}

#[test]
fn ink_at_the_edge_of_a_plain_background_is_not_repeated_outwards() {
    let dot_at =
        |row: usize| Array3::from_shape_fn((9, 9, 2), |at| if at == (row, 4, 1) { 8.0 } else { 7.0 - at.2 as f64 });
    let blank = dot_at(usize::MAX);
    let [edge, middle] = [0, 4].map(|row| plain().smooth(0.5).between(dot_at(row).view(), blank.view()).unwrap());
    assert!((edge / middle - 1.0).abs() < 1e-3, "{edge} ≠ {middle}");
}

#[test]
fn finite_differences_give_tangents_and_their_lengths_do_not_matter() {
    let turn = |x: &[f64], angle: f64, out: &mut [f64]| {
        out.copy_from_slice(&[x[0] * angle.cos() - x[1] * angle.sin(), x[0] * angle.sin() + x[1] * angle.cos()]);
    };
    let point = || Dataset::unlabelled(array![[1.0, 0.0]].view()).unwrap();
    let along = |length: f64| point().with_tangents(array![[0.0, length]].view()).unwrap();
    for examples in [point().with_transformation(1e-3, turn).unwrap(), along(1e-30), along(1e30)] {
        let found = plain().index(examples).unwrap().nearest(array![[3.0, 5.0]].view(), 1).unwrap();
        assert!((found.distance[[0, 0]] - 2.0).abs() < 1e-6);
    }
}

#[test]
fn threads_share_one_index() {
    let points = random((300, 8), 1);
    for device in devices() {
        let index = Search::new(&device).index(points.view()).unwrap();
        let finds_itself = |row: usize| index.nearest(points.slice(s![row..=row, ..]), 1).unwrap().index[[0, 0]] == row;
        std::thread::scope(|scope| (0..4).for_each(|row| _ = scope.spawn(move || assert!(finds_itself(70 * row)))));
    }
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let points = random((5, 4), 1);
    let index = plain().index(points.view()).unwrap();
    assert_refused(index.nearest(points.view(), 0), "k must be from 1");
    assert_refused(index.nearest(points.view(), 6), "examples, 5, not 6");
    assert_refused(index.nearest(random((2, 3), 1).view(), 1), "4 inputs are needed");
    assert_refused(index.nearest(ndarray::arr2(&[[0.0; 4], [1e20; 4]]).view(), 1), "inputs of query 2");
    assert_refused(index.classify(points.view(), 1), "no classes");
    assert_refused(index.average(&index.nearest(points.view(), 1).unwrap()), "no target values");
    let smaller = plain().index(Dataset::classes(points.slice(s![..2, ..]), [0, 1]).unwrap()).unwrap();
    assert_refused(smaller.vote(&index.nearest(points.view(), 1).unwrap()), "neighbour 2 is out of range");

    assert_refused(plain().invariant_to([Transform::NOISE]).index(points.view()), "`noise`");
    assert_refused(
        plain().distance(Distance::ToQueryPlane).invariant_to(Transform::IMAGE).index(points.view()),
        "shape",
    );
    assert_refused(plain().smooth(f64::NAN).index(points.view()), "smoothing");
    let many =
        Dataset::unlabelled(random((5, 70), 1).view()).unwrap().with_tangents(random((5, 29, 70), 2).view()).unwrap();
    assert_refused(Search::new(&GPU).index(&many).unwrap().nearest(&many, 1), "at most 28 tangents");

    let (x, none) = (Array1::zeros(4), Array2::zeros((0, 4)));
    assert_refused(tangent_distance(x.view(), none.view(), x.slice(s![..3]), none.view()), "3 in p");
    assert_refused(
        tangent_distance(x.view(), ndarray::arr2(&[[f64::NAN; 4]]).view(), x.view(), none.view()),
        "not finite",
    );
}

#[test]
fn planes_that_all_meet_are_refused() {
    // Rings with their tangents, in a plane that lies askew in a space of this many inputs.
    let rings = |inputs: usize, seed: u64| {
        let (angles, axes) = (3.0 * random(40, seed), random((2, inputs), 9));
        let turned = |by: f64| {
            let radius = |row: usize| 1.0 + (row % 2) as f64;
            Array2::from_shape_fn((40, 2), |(row, at)| radius(row) * (angles[row] + by - at as f64 * FRAC_PI_2).cos())
                .dot(&axes)
        };
        Dataset::unlabelled(turned(0.0).view()).unwrap().with_tangents(turned(FRAC_PI_2).view()).unwrap()
    };
    for inputs in [2, 7] {
        let nearest = |distance| plain().distance(distance).index(rings(inputs, 1))?.nearest(rings(inputs, 2), 1);
        assert_refused(nearest(Distance::TwoSided), "one-sided");
        nearest(Distance::ToExamplePlane).unwrap();
    }
}

#[test]
fn a_search_reports_its_progress_and_can_be_stopped() {
    let (examples, queries) = (random((200, 6), 1), random((9000, 6), 2));
    for prune in [true, false] {
        let index = Search::new(&Device::cpu().with_threads(1)).prune(prune).index(examples.view()).unwrap();
        let mut reports = Vec::new();
        let note = |done| {
            reports.push(done);
            ControlFlow::Continue(())
        };
        let all = index.nearest_with(queries.view(), 1, note).unwrap();
        assert!(reports.len() > 1 && reports.is_sorted() && reports.last() == Some(&9000), "{reports:?}");
        let some = index.nearest_with(queries.view(), 1, |_| ControlFlow::Break(())).unwrap().index;
        assert!(some.nrows() < 9000 && some == all.index.slice(s![..some.nrows(), ..]));
    }
}

#[test]
fn queries_on_another_scale_are_refused_unless_gain_is_free() {
    let bytes = random((20, 30, 1), 1).mapv(|value| (128.0 + 127.0 * value).round());
    let (examples, queries) = (Dataset::unlabelled(bytes.view()).unwrap(), &bytes / 255.0);
    assert_refused(plain().check(&examples, &Dataset::unlabelled(queries.view()).unwrap(), 1), "another scale");
    assert_refused(plain().index(&examples).unwrap().nearest(queries.view(), 1), "another scale");
    let index = plain().invariant_to([Transform::Gain(0.1)]).index(&examples).unwrap();
    assert_eq!(index.nearest(queries.view(), 1).unwrap().index[[7, 0]], 7);
}
