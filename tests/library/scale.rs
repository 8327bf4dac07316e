//! Data on another scale than the set it meets is refused, and data that is merely unusual is not.

use crate::fixtures::*;
use ndarray::{Array, Array2, Array3, Dimension, s};
use tangentprop::*;

fn bytes(count: usize, seed: u64) -> Array3<f64> {
    random((count, 8, 8), seed).mapv(|value| (300.0 * value).clamp(0.0, 255.0).round())
}

fn labelled<D: Dimension>(x: &Array<f64, D>) -> Dataset {
    Dataset::classes(x.view(), (0..x.shape()[0]).map(|at| at % 2)).unwrap()
}

/// A model as it is once it has been stored.
fn model<D: Dimension>(x: &Array<f64, D>) -> Model {
    Model::from_bytes(&small().epochs(1).fit(labelled(x)).unwrap().to_bytes()).unwrap().on(&Device::cpu())
}

fn is_refused<T>(result: Result<T>) -> bool {
    result.err().inspect(|error| assert!(error.to_string().contains("another scale"), "{error}")).is_some()
}

#[test]
fn pixels_on_another_scale_are_refused_either_way_round() {
    for (size, shift) in [(255.0, 0.0), (127.5, 1.0)] {
        let scaled = |x: Array3<f64>| x / size - shift;
        let (of_bytes, of_scaled) = (model(&bytes(30, 1)), model(&scaled(bytes(30, 1))));
        for count in [1, 50] {
            assert!(is_refused(of_bytes.predict(scaled(bytes(count, 2)).view())));
            assert!(is_refused(of_scaled.predict(bytes(count, 2).view())));
        }
        of_scaled.evaluate(&labelled(&bytes(50, 2)).with_any_scale()).unwrap();
    }
    let table = bytes(40, 1).into_shape_with_order((40, 64)).unwrap();
    assert!(is_refused(model(&table).predict((&table / 255.0).view())));
}

#[test]
fn every_set_that_meets_another_is_checked() {
    let (data, other) = (labelled(&bytes(30, 1)), labelled(&(bytes(30, 2) / 255.0)));
    assert!(is_refused(small().epochs(1).validation(&other).fit(&data)));
    assert!(is_refused(small().epochs(1).invariant_to(Transform::IMAGE).unlabelled(&other).fit(&data)));
    assert!(is_refused(small().epochs(1).start_from(&model(&bytes(30, 1))).fit(&other)));
    assert!(is_refused(small().epochs(1).normalize(false).fit(&data).unwrap().evaluate(&other)));
}

#[test]
fn a_model_in_format_1_knows_its_scale() {
    let model = Model::load(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/format-1/classes.safetensors")).unwrap();
    assert!(is_refused(model.on(&Device::cpu()).predict((1e4 * random((9, 6), 1)).view())));
}

#[test]
fn dark_and_blank_images_are_predicted() {
    let model = model(&bytes(30, 1));
    for (count, brightest) in [(1, 0.0), (50, 0.0), (3, 1.0), (50, 3.0), (50, 12.0)] {
        model.predict(bytes(count, 2).mapv(|value| (value * brightest / 255.0).round()).view()).unwrap();
    }
}

#[test]
fn columns_in_other_units_are_refused_but_extrapolation_is_not() {
    let table = |count: usize, seed: u64| 50.0 * (random((count, 4), seed) + 1.0);
    let model = model(&table(200, 1));
    let mut one_column = table(50, 2);
    one_column.column_mut(2).mapv_inplace(|value| 1e3 * value);
    assert!(model.predict(one_column.view()).unwrap_err().to_string().contains("column 3"));
    assert!(is_refused(model.predict((table(50, 2) / 100.0).view())));

    let mut one_row = table(50, 2);
    one_row.row_mut(0).fill(1e6);
    let corners = [table(50, 2) / 20.0, table(50, 2) / 1e3 + 99.0, table(3, 2) / 100.0];
    for honest in [one_row, 6.0 * table(50, 2), table(1, 2) - 500.0].into_iter().chain(corners) {
        model.predict(honest.view()).unwrap();
    }
}

#[test]
fn rows_of_a_rare_category_are_predicted() {
    let mut x = Array2::zeros((5000, 2));
    x.column_mut(0).assign(&random(5000, 1));
    x[[0, 1]] = 1.0;
    let model = model(&x);
    x.column_mut(1).fill(1.0);
    model.predict(x.slice(s![..20, ..])).unwrap();
}

#[test]
fn a_far_row_does_not_change_the_answers_for_the_others() {
    let times = Array2::from_shape_fn((50, 1), |(row, _)| 1.7e9 + 3.0 * row as f64);
    let data = Dataset::values(times.view(), (&times - 1.7e9).view()).unwrap();
    let model = small().epochs(5).fit(data).unwrap();
    let mut mixed = times.clone();
    mixed[[49, 0]] = 1.6e9;
    let [alone, together] = [times, mixed].map(|x| model.predict(x.view()).unwrap());
    assert_eq!(alone.values().slice(s![..49, ..]), together.values().slice(s![..49, ..]));
    assert_ne!(alone.values()[[0, 0]], alone.values()[[1, 0]]);
}
