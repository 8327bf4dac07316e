//! Second derivatives against finite differences of the f64 Jacobian.

use crate::committee::{self, TYPICAL};
use crate::committees::PAIR;
use crate::fixtures::*;
use ndarray::{Array1, Array3, ArrayView3, Axis};
use tangentprop::*;

/// Compares each entry with its neighbours after scaling by the data's spreads, so that no units hide an error.
fn assert_hessians_are_exact(model: &Model, data: &Dataset, devices: &[Device]) {
    let (x, y) = (data.inputs(), data.target_values().unwrap());
    let (spread, y_spread) = (x.std_axis(Axis(0), 0.0), y.std_axis(Axis(0), 0.0));
    let shape = (y.ncols(), x.ncols(), x.ncols());
    let units = Array3::from_shape_fn(shape, |(k, d, e)| spread[d] * spread[e] / y_spread[k]);
    let (mut double, mut single) = (model.evaluator::<f64>().unwrap(), model.evaluator::<f32>().unwrap());
    let batches: Vec<_> = devices.iter().map(|device| model.clone().on(device).hessian(data).unwrap()).collect();
    for (row, x) in x.rows().into_iter().enumerate() {
        let mut wanted = Array3::zeros(shape);
        for input in 0..x.len() {
            let step = 1e-5 * spread[input];
            let [after, before] = [step, -step].map(|step| {
                let mut moved = x.to_vec();
                moved[input] += step;
                Array1::from(double.with_jacobian(&moved).unwrap().1.to_vec())
            });
            let slopes = ((after - before) / (2.0 * step)).into_shape_with_order((shape.0, shape.1)).unwrap();
            wanted.index_axis_mut(Axis(2), input).assign(&slopes);
        }
        let wanted = wanted * &units;
        let compare = |found: ArrayView3<f64>, tolerance| {
            assert_eq!(found, found.permuted_axes([0, 2, 1]));
            assert_close(&(&found * &units), &wanted, tolerance);
        };
        compare(ArrayView3::from_shape(shape, double.with_hessian(&x.to_vec()).unwrap().2).unwrap(), 1e-7);
        let narrow = single.with_hessian(&x.mapv(|value| value as f32).to_vec()).unwrap().2;
        compare(ArrayView3::from_shape(shape, narrow).unwrap().mapv(f64::from).view(), 1e-4);
        batches.iter().for_each(|batch| compare(batch.index_axis(Axis(0), row), 1e-4));
    }
}

/// Columns whose sizes run from 1e-4 to 1e5, each away from 0.
fn in_odd_units(examples: usize, inputs: usize, outputs: usize) -> Dataset {
    let columns = |count, seed| {
        let sizes: Array1<f64> = [1e-4, 3.0, 1e5].into_iter().cycle().skip(seed as usize).take(count).collect();
        (random((examples, count), seed) + 2.0) * sizes
    };
    Dataset::values(columns(inputs, 1).view(), columns(outputs, 2).view()).unwrap()
}

#[test]
fn every_activation_has_exact_hessians() {
    let data = in_odd_units(6, 3, 2);
    for activation in Activation::ALL {
        assert_hessians_are_exact(&committee::model(&[(1.0, &[7, 5], activation)], &data), &data, &[Device::cpu()]);
    }
    assert_hessians_are_exact(&committee::model(&[(1.0, &[], Activation::Silu)], &data), &data, &[Device::cpu()]);
}

#[test]
fn committees_and_smoothing_have_exact_hessians_on_each_device() {
    let signals = values(4, 10, 2).with_shape(Shape::signal(5, 2)).unwrap();
    for data in [in_odd_units(5, 13, 1), in_odd_units(5, 2, 7), signals] {
        assert_hessians_are_exact(&committee::model(&TYPICAL, &data), &data, &[Device::cpu()]);
    }
    let data = in_odd_units(5, 6, 3);
    assert_hessians_are_exact(&committee::model(&PAIR, &data), &data, &[gpu()]);
}

#[test]
fn an_example_may_span_two_parts_of_the_work() {
    // A part has 2²⁰ numbers, and this is 1.08 million.
    let data = values(3, 600, 1);
    let model = committee::model(&[(1.0, &[3], Activation::Tanh)], &data);
    let (mut evaluator, mut rows) = (model.evaluator::<f64>().unwrap(), Vec::new());
    let compare = |row, found: ArrayView3<f64>| {
        assert_close(found, evaluator.with_hessian(&data.inputs().row(row).to_vec())?.2, 1e-3);
        rows.push(row);
        Ok(())
    };
    model.for_each_hessian(&data, compare).unwrap();
    assert_eq!(rows, [0, 1, 2]);
}
