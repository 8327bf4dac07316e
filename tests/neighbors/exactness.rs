//! Every way of searching against the others, and against Gram–Schmidt in f64.

use crate::{DISTANCES, GPU, devices, random};
use ndarray::{Array1, Array2, Array3, ArrayView1, Axis, s};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tangentprop::diagnostics::Tile;
use tangentprop::{Dataset, Device, Distance, Neighbors, Search, Transform, Transformations, tangent_distance};

struct Planes {
    points: Array2<f64>,
    tangents: Array3<f64>,
}

impl Planes {
    /// Later inputs vary less, by `decay` each, which lets sketches prune.
    fn random([count, tangents, width]: [usize; 3], decay: f64, seed: u64) -> Self {
        let sizes = Array1::from_shape_fn(width, |at| decay.powi(at as i32));
        let rounded = |value: f64| f64::from(value as f32);
        let points = (random((count, width), seed) * &sizes).mapv(rounded);
        Self { points, tangents: (random((count, tangents, width), !seed) * &sizes).mapv(rounded) }
    }

    /// Adds blank planes, dependent tangents, a direction that many planes share, and duplicates.
    fn degenerate(mut self) -> Self {
        if self.tangents.dim().1 >= 2 {
            self.tangents.slice_mut(s![1..;2, 1, ..]).fill(1.0);
            self.tangents.slice_mut(s![1..;4, 0, ..]).fill(-2.0);
        }
        self.tangents.slice_mut(s![..;3, .., ..]).fill(0.0);
        let rows: Vec<usize> = (0..self.points.nrows()).map(|row| if row % 5 == 4 { row / 2 } else { row }).collect();
        Self { points: self.points.select(Axis(0), &rows), tangents: self.tangents.select(Axis(0), &rows) }
    }

    fn dataset(&self) -> Dataset {
        let data = Dataset::unlabelled(self.points.view()).unwrap();
        if self.tangents.is_empty() { data } else { data.with_tangents(self.tangents.view()).unwrap() }
    }
}

fn length_outside<'a>(vector: Array1<f64>, directions: impl Iterator<Item = ArrayView1<'a, f64>>) -> f64 {
    let outside = |vector: Array1<f64>, basis: &[Array1<f64>]| {
        basis.iter().chain(basis).fold(vector, |left, unit| &left - unit * unit.dot(&left))
    };
    let mut basis = Vec::new();
    for direction in directions {
        let new = outside(direction.to_owned(), &basis);
        if new.dot(&new) > 1e-16 * direction.dot(&direction) {
            basis.push(&new / new.dot(&new).sqrt());
        }
    }
    let left = outside(vector, &basis);
    left.dot(&left).sqrt()
}

fn assert_nearest(found: &Neighbors, queries: &Planes, examples: &Planes, distance: Distance) {
    let between = |query: usize, example: usize| {
        let own =
            queries.tangents.index_axis(Axis(0), query).into_outer_iter().filter(|_| distance.uses_query_tangents());
        let others = examples.tangents.index_axis(Axis(0), example).into_outer_iter();
        let directions = own.chain(others.filter(|_| distance.uses_example_tangents()));
        length_outside(&queries.points.row(query) - &examples.points.row(example), directions)
    };
    assert_eq!(found.index.nrows(), queries.points.nrows());
    for query in 0..queries.points.nrows() {
        let mut all: Vec<f64> = (0..examples.points.nrows()).map(|example| between(query, example)).collect();
        all.sort_by(f64::total_cmp);
        for (rank, (&example, &got)) in found.index.row(query).iter().zip(found.distance.row(query)).enumerate() {
            for wanted in [all[rank], between(query, example)] {
                assert!(
                    (got - wanted).abs() < 2e-5 * (1.0 + wanted),
                    "{distance:?}, {query}, {rank}: {got} ≠ {wanted}"
                );
            }
        }
    }
}

/// The answer that every device gives, to the bit, with and without pruning.
fn agreed(devices: &[Device], settings: impl Fn(Search) -> Search, sets: [&Dataset; 2], k: usize) -> Neighbors {
    let run = |device: &Device, prune| {
        settings(Search::new(device)).normalize(false).prune(prune).index(sets[1]).unwrap().nearest(sets[0], k).unwrap()
    };
    let plain = run(&Device::cpu().with_threads(1), false);
    for (device, prune) in devices.iter().flat_map(|device| [(device, true), (device, false)]) {
        assert_eq!(run(device, prune), plain, "on {device}, pruning: {prune}");
    }
    plain
}

fn assert_exact(devices: &[Device], queries: &Planes, examples: &Planes, distance: Distance, k: usize) {
    let found = agreed(devices, |search| search.distance(distance), [&queries.dataset(), &examples.dataset()], k);
    assert_eq!(found.index.ncols(), k);
    assert_nearest(&found, queries, examples, distance);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn the_pruned_search_equals_the_plain_one(
        (count, k) in (100..500usize, 1..10usize),
        (width, tangents) in (24..170usize, [0..9usize, 0..9usize]),
        (distance, decay) in (prop::sample::select(&DISTANCES), 0.97..1.0),
        (is_degenerate, seed) in (any::<bool>(), any::<u64>()),
    ) {
        let [queries, examples] = [(4, tangents[0], seed), (count, tangents[1], seed / 3)].map(|(count, tangents, seed)| {
            let planes = Planes::random([count, tangents, width], decay, seed);
            if is_degenerate { planes.degenerate() } else { planes }
        });
        assert_exact(&[Device::cpu().with_threads(3)], &queries, &examples, distance, k);
    }

    #[test]
    fn one_pair_matches_gram_schmidt(width in 1..12usize, tangents in [0..5usize, 0..5usize], seed: u64) {
        let [x, p] = [0, 1].map(|side| Planes::random([2, tangents[side], width], 1.0, seed ^ side as u64).degenerate());
        let [along_x, along_p] = [&x, &p].map(|planes| planes.tangents.index_axis(Axis(0), 1));
        let got = tangent_distance(x.points.row(1), along_x, p.points.row(1), along_p).unwrap();
        let wanted = length_outside(&x.points.row(1) - &p.points.row(1), along_x.outer_iter().chain(along_p.outer_iter()));
        prop_assert!((got - wanted).abs() < 1e-6, "{got} ≠ {wanted}");
    }
}

#[test]
fn degenerate_planes_give_the_least_squares_answer_on_both_back_ends() {
    let [queries, examples] = [7, 1100].map(|count| Planes::random([count, 3, 141], 0.97, count as u64).degenerate());
    DISTANCES.into_iter().for_each(|distance| assert_exact(&devices(), &queries, &examples, distance, 3));
}

#[test]
fn many_tangents_and_a_large_k_work_on_both_back_ends() {
    let [queries, examples] = [2, 150].map(|count| Planes::random([count, 28, 130], 0.99, count as u64));
    [2, 150].into_iter().for_each(|k| assert_exact(&devices(), &queries, &examples, Distance::TwoSided, k));
}

#[test]
fn every_tile_shape_gives_the_same_answers() {
    let [queries, examples] = [70, 1100].map(|count| Planes::random([count, 2, 19], 1.0, count as u64).dataset());
    agreed(&Tile::CHOICES.map(|tile| GPU.clone().with_tile(tile)), |search| search, [&queries, &examples], 2);
}

#[test]
fn more_examples_and_queries_than_are_held_at_once_are_all_searched() {
    let [few, many] = [3, 70_000].map(|count| Planes::random([count, 1, 5], 1.0, count as u64));
    assert_exact(&devices(), &few, &many, Distance::ToExamplePlane, 4);
    let many = Planes::random([9000, 1, 5], 1.0, 1);
    assert_exact(&devices(), &many, &few, Distance::TwoSided, 2);
}

#[test]
fn data_that_sketches_cannot_prune_is_searched_exactly() {
    let [queries, examples] = [60, 2500].map(|count| Planes::random([count, 1, 600], 1.0, count as u64).dataset());
    agreed(&devices(), |search| search, [&queries, &examples], 2);
}

#[test]
fn near_twins_far_from_the_centre_are_told_apart() {
    // The products cancel to noise here, so only the margin keeps the true neighbours in.
    let [mut queries, mut examples] = [6, 1500].map(|count| Planes::random([count, 2, 60], 1.0, count as u64));
    for planes in [&mut queries, &mut examples] {
        planes.points.mapv_inplace(|value| (value * 64.0).round() / 64.0);
        planes.points.slice_mut(s![..;2, ..]).mapv_inplace(|value| value + 8192.0);
    }
    for distance in [Distance::Euclidean, Distance::TwoSided] {
        assert_exact(&devices(), &queries, &examples, distance, 2);
    }
}

#[test]
fn nearly_parallel_planes_meet() {
    let examples = Planes::random([300, 1, 90], 0.97, 1);
    let mut queries = Planes::random([1, 1, 90], 0.97, 2);
    // The query's line is almost that of example 200, and slants just enough to reach it far away.
    let slant = (&queries.points.row(0) - &examples.points.row(200)) / 1024.0;
    queries.tangents.slice_mut(s![0, 0, ..]).assign(&(slant + examples.tangents.slice(s![200, 0, ..])));
    let found = agreed(&devices(), |search| search, [&queries.dataset(), &examples.dataset()], 1);
    assert!(found.index[[0, 0]] == 200 && found.distance[[0, 0]] < 1e-3, "{found:?}");
}

#[test]
fn built_in_tangents_are_those_that_training_uses() {
    let [queries, examples] = [4, 140].map(|count| {
        let mut images = random((count, 11, 13), count as u64);
        images.index_axis_mut(Axis(0), 1).fill(0.0);
        let data = Dataset::unlabelled(images.view()).unwrap();
        let tangents = Transformations::of(&data, &Device::cpu()).normalize(false).tangents(&Transform::IMAGE).unwrap();
        (Planes { points: data.inputs(), tangents: tangents.mapv(f64::from) }, data)
    });
    for distance in DISTANCES {
        let settings = |search: Search| search.distance(distance).invariant_to(Transform::IMAGE).smooth(0.0);
        assert_nearest(&agreed(&devices(), settings, [&queries.1, &examples.1], 2), &queries.0, &examples.0, distance);
    }
}
