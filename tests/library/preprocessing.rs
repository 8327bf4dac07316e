//! Normalisation and smoothing lose nothing.

use crate::fixtures::*;
use ndarray::{Array2, s};
use tangentprop::*;

#[test]
fn a_change_of_units_changes_only_the_units() {
    let (x, y, dydx) = (random((20, 3), 1), random((20, 2), 2), random((20, 2, 3), 3));
    let fit = |shift: f64, size: f64| {
        let (x, y) = (&x * size + shift, &y / size - shift);
        let data = Dataset::values(x.view(), y.view()).unwrap().with_dydx((&dydx / (size * size)).view()).unwrap();
        let model = small().epochs(20).fit(&data).unwrap();
        ((&model.predict(&data).unwrap().values() + shift) * size, model.jacobian(&data).unwrap() * (size * size))
    };
    let (wanted, found) = (fit(0.0, 1.0), fit(1e9, 8.0));
    assert_close(&found.0, &wanted.0, 1e-3);
    assert_close(&found.1, &wanted.1, 1e-3);
}

#[test]
fn a_column_that_never_varied_has_no_effect() {
    let mut x = random((20, 3), 1);
    x.column_mut(1).fill(7.0);
    let model = small().epochs(5).fit(Dataset::values(x.view(), random(20, 2).view()).unwrap()).unwrap();
    let before = model.predict(x.view()).unwrap().values().to_owned();
    x.column_mut(1).fill(-5000.0);
    assert_eq!(model.predict(x.view()).unwrap().values(), before);
}

#[test]
fn a_table_of_pixels_trains_as_its_images_do() {
    let mut pixels = random((40, 8, 8), 1).mapv(|value| (400.0 * value).clamp(0.0, 255.0).round());
    pixels.slice_mut(s![1.., 0, ..]).fill(0.0);
    let labels = || (0..40).map(|at| at % 2);
    let [flat, shaped] = [
        Dataset::classes(pixels.to_shape((40, 64)).unwrap().view(), labels()),
        Dataset::classes(pixels.view(), labels()),
    ]
    .map(|data| small().epochs(3).fit(data.unwrap()).unwrap());
    assert!(flat.layers().eq(shaped.layers()));
}

#[test]
fn a_smoothed_model_predicts_as_it_was_trained() {
    let data = images(12);
    let mut stepper = small().smooth(0.9).stepper(&data).unwrap();
    let in_training = stepper.forward(Batch::Data(&data)).unwrap().values;
    let model = Model::from_bytes(&stepper.model().unwrap().to_bytes()).unwrap();
    assert_close(model.predict(&data).unwrap().values(), &in_training, 1e-5);
}

#[test]
fn slopes_that_are_zero_but_for_rounding_train_as_zeros_do() {
    let fit = |noise: f64| {
        let data = with_tangents(values(20, 3, 1), 1).with_slopes((noise * random(20, 4)).view()).unwrap();
        small().epochs(20).fit(&data).unwrap().predict(&data).unwrap().values().to_owned()
    };
    assert_close(&fit(1e-5), &fit(0.0), 1e-3);
}

#[test]
fn a_flag_among_many_large_columns_is_not_lost() {
    let table = |seed: u64| {
        let mut x = 5000.0 * (random((400, 40), seed) + 1.0);
        x.column_mut(7).mapv_inplace(|value| f64::from(value > 5000.0));
        Dataset::classes(x.view(), x.column(7)).unwrap()
    };
    assert!(small().fit(table(1)).unwrap().evaluate(&table(2)).unwrap().error.unwrap() < 0.02);
}

#[test]
fn a_column_that_varies_only_by_rounding_is_not_blown_up() {
    let mut x = Array2::from_shape_fn((20, 2), |(row, column)| [row as f64, [0.3, 0.1 + 0.2][row % 2]][column]);
    let model = small().epochs(5).fit(Dataset::values(x.view(), random(20, 2).view()).unwrap()).unwrap();
    let before = model.predict(x.view()).unwrap().values().to_owned();
    x.column_mut(1).fill(0.300_000_1);
    assert_close(model.predict(x.view()).unwrap().values(), &before, 1e-4);
}

#[test]
fn noise_and_gain_give_the_same_model_whatever_a_constant_input_holds() {
    let fit = |constant: f64| {
        let mut x = random((20, 3), 1);
        x.column_mut(2).fill(constant);
        let changes = [Transform::NOISE, Transform::Gain(0.1)];
        let trainer = small().epochs(20).invariant_to(changes).augment(changes);
        let model = trainer.fit(Dataset::values(x.view(), random(20, 2).view()).unwrap()).unwrap();
        let before = model.predict(x.view()).unwrap().values().to_owned();
        x.column_mut(2).fill(0.997 * constant);
        assert_close(model.predict(x.view()).unwrap().values(), &before, 0.01);
        before
    };
    [101_325.0, -4e-3, 0.0].into_iter().for_each(|constant| assert_close(&fit(constant), &fit(1.0), 1e-4));
}

#[test]
fn the_slope_along_a_constant_input_is_learned_in_any_units() {
    for (constant, unit) in [(1.0, 1.0), (1e5, 1e5), (0.0, 1e-4), (1e9, 1.0)] {
        let mut x = random((64, 2), 1);
        x.column_mut(1).fill(constant);
        let dydx = Array2::from_shape_fn((64, 2), |(_, column)| [1.0, 2.0 / unit][column]);
        let data = Dataset::values(x.view(), x.column(0)).unwrap().with_dydx(dydx.view()).unwrap();
        let slopes = small().epochs(400).fit(&data).unwrap().jacobian(&data).unwrap();
        assert_close([&slopes[[0, 0, 0]], &(slopes[[0, 0, 1]] * unit)], &[1.0, 2.0], 0.05);
    }
}

#[test]
fn flat_targets_take_their_scale_from_the_slopes() {
    let angles = 3.0 * random(64, 1);
    let x = Array2::from_shape_fn((64, 2), |(row, column)| [angles[row].cos(), angles[row].sin()][column]);
    for (rounding, unit, along_axes) in [(0.0, 1e6, true), (1e-16, 1.0, true), (1e-7, 1e-6, true), (1e-16, 1e3, false)]
    {
        let data = Dataset::values(x.view(), (rounding * unit * random(64, 2)).view()).unwrap();
        let data = match along_axes {
            true => data.with_dydx((&x * unit).view()),
            false => data.with_tangents(x.view()).unwrap().with_slopes(ndarray::Array1::from_elem(64, unit).view()),
        };
        let slopes = small().epochs(600).fit(data.unwrap()).unwrap().jacobian(x.view()).unwrap() / unit;
        let miss = (&slopes.slice(s![.., 0, ..]) - &x).abs().mean().unwrap();
        assert!(miss < 0.1, "{miss} in units of {unit}");
    }
}
