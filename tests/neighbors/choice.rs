//! The choice of distance and blur by leave-one-out.

use crate::{DISTANCES, devices, random};
use ndarray::{Array1, Array2, Array3, Axis, array, s};
use tangentprop::{Dataset, Device, Distance, Index, Search, Transform, tangent_distance};

fn plain() -> Search {
    Search::new(&Device::cpu()).normalize(false)
}

/// Two clusters that lie apart along the first of six axes.
fn points() -> Array2<f64> {
    let mut points = random((60, 6), 1);
    points.slice_mut(s![..;2, 0]).mapv_inplace(|value| value + 8.0);
    points
}

fn clusters() -> Dataset {
    Dataset::classes(points().view(), (0..60).map(|row| row % 2)).unwrap()
}

/// Tangents that are roughly along an axis. Along the first, they hide the class.
fn along(axis: usize) -> Array3<f64> {
    let mut tangents = 0.01 * random((60, 1, 6), 2);
    tangents.slice_mut(s![.., .., axis]).fill(1.0);
    tangents
}

fn misled() -> Dataset {
    clusters().with_tangents(along(0).view()).unwrap()
}

fn tried(index: &Index) -> Vec<Distance> {
    index.trials().iter().map(|trial| trial.distance).collect()
}

#[test]
fn harmful_tangents_are_dropped_and_harmless_ones_are_kept() {
    let index = plain().index(misled()).unwrap();
    assert_eq!((index.distance(), index.trials().len()), (Distance::Euclidean, 4));
    let named = plain().distance(Distance::Euclidean).index(misled()).unwrap();
    assert_eq!(index.nearest(misled(), 3).unwrap(), named.nearest(misled(), 3).unwrap());
    for device in devices() {
        assert_eq!(Search::new(&device).normalize(false).index(misled()).unwrap().trials(), index.trials());
    }
    let harmless = plain().index(clusters().with_tangents(along(1).view()).unwrap()).unwrap();
    assert_eq!((harmless.distance(), harmless.trials().len()), (Distance::TwoSided, 4));
}

#[test]
fn each_trials_error_is_that_of_leaving_one_out() {
    let (points, tangents, values) = (points(), along(0), random(60, 3));
    let data = Dataset::values(points.view(), values.view()).unwrap().with_tangents(tangents.view()).unwrap();
    let index = plain().index(data).unwrap();
    assert_eq!(index.trials().len(), DISTANCES.len());
    for trial in index.trials() {
        let plane = |row: usize, is_used: bool| tangents.slice(s![row, ..usize::from(is_used), ..]);
        let miss = |query: usize| {
            let own = plane(query, trial.distance.uses_query_tangents());
            let to = |&row: &usize| {
                let other = plane(row, trial.distance.uses_example_tangents());
                tangent_distance(points.row(query), own, points.row(row), other).unwrap()
            };
            values[query] - values[(0..60).filter(|&row| row != query).min_by(|a, b| to(a).total_cmp(&to(b))).unwrap()]
        };
        let rmse = Array1::from_shape_fn(60, miss).pow2().mean().unwrap().sqrt();
        assert!((trial.error.unwrap() - rmse).abs() < 1e-6, "{trial:?} against {rmse}");
    }
}

#[test]
fn nothing_is_tried_without_targets_tangents_or_enough_examples() {
    let unlabelled = Dataset::unlabelled(points().view()).unwrap().with_tangents(along(0).view()).unwrap();
    for data in [unlabelled, clusters(), misled().per_class(4).unwrap()] {
        let index = plain().index(data).unwrap();
        assert_eq!((index.distance(), tried(&index)), (Distance::TwoSided, vec![]));
    }
}

#[test]
fn a_given_setting_is_never_searched() {
    let images = Dataset::classes(random((20, 16, 16), 1).view(), (0..20).map(|row| row % 2)).unwrap();
    let trials = |search: Search| {
        let index = search.invariant_to([Transform::Shift(1.0)]).index(&images).unwrap();
        index.trials().iter().map(|trial| (trial.distance, trial.smoothing)).collect::<Vec<_>>()
    };
    let all = trials(plain());
    assert_eq!((all.len(), all[0]), (8, (Distance::TwoSided, 0.56)));
    assert_eq!(trials(plain().smooth(1.0)).iter().map(|trial| trial.1).collect::<Vec<_>>(), [1.0; 4]);
    let one_sided = Distance::ToQueryPlane;
    assert_eq!(trials(plain().distance(one_sided)), [(one_sided, 0.56), (one_sided, 0.0)]);
    assert_eq!(trials(plain().distance(one_sided).smooth(1.0)), []);
    assert_eq!(trials(plain().distance(Distance::Euclidean)), []);
}

#[test]
fn only_distances_that_suit_the_queries_are_tried() {
    assert_eq!(tried(&plain().index_for(misled(), &clusters()).unwrap()), [Distance::TwoSided, Distance::Euclidean]);
    let rescaled = Dataset::unlabelled((1000.0 * points()).view()).unwrap();
    let index = plain().invariant_to([Transform::Gain(0.1)]).index_for(clusters(), &rescaled).unwrap();
    assert!(index.trials().len() == 3 && index.nearest(&rescaled, 1).is_ok());
}

#[test]
fn tangents_that_only_the_queries_have_are_never_dropped() {
    let mut tangents = Array3::<f64>::zeros((1, 2, 6));
    tangents.slice_mut(s![0, .., 1..3]).assign(&Array2::eye(2));
    let moved = points().select(Axis(0), &[5]) + array![0.0, 0.9, 0.9, 0.0, 0.0, 0.0];
    let query = Dataset::unlabelled(moved.view()).unwrap().with_tangents(tangents.view()).unwrap();
    assert_eq!(tried(&plain().index_for(misled(), &query).unwrap()), [Distance::TwoSided, Distance::ToQueryPlane]);
    // This index chose the Euclidean distance before it saw the query.
    let found = plain().index(misled()).unwrap().nearest(&query, 1).unwrap();
    assert!(found.index[[0, 0]] == 5 && found.distance[[0, 0]] < 1e-5, "{found:?}");
}

#[test]
fn a_distance_whose_planes_meet_is_passed_over() {
    let data = clusters().with_tangents(random((60, 3, 6), 4).view()).unwrap();
    let index = plain().index(&data).unwrap();
    assert_eq!(index.trials()[0].error, None);
    assert!(index.distance() != Distance::TwoSided && index.nearest(&data, 1).is_ok());
}
