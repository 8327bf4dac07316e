//! Exported source code is compiled and run, and compared with `predict`.

mod c;
#[cfg(feature = "cli")]
mod command;
#[path = "../committee/mod.rs"]
mod committee;
mod wgsl;

use committee::TYPICAL;
use ndarray::{Array2, ArrayView2, Axis, s};
use tangentprop::{Activation, Dataset, Device, Model, Shape, Trainer};

const EXAMPLES: usize = 12;
/// Each would end a comment early, or swallow the next line, in one language or the other.
const AWKWARD_NAMES: [&str; 5] =
    ["*/ oops /*", "a\n#error oops\r", "b\u{2028}oops\u{85}\u{b}oops\u{202e}\0", "$name ??/", "c\\"];

/// Columns of very different sizes, each away from 0, that f32 holds exactly.
fn columns(count: usize, seed: usize) -> Array2<f64> {
    Array2::from_shape_fn((EXAMPLES, count), |(row, column)| {
        let unit = (((row + 1) * (column + seed)) as f64 * 1.7).sin();
        f64::from((unit + 2.0) as f32 * [1e-3, 1.0, 4e4][(column + seed) % 3])
    })
}

fn values(inputs: usize, outputs: usize) -> Dataset {
    Dataset::values(columns(inputs, 1).view(), columns(outputs, 20).view()).unwrap()
}

/// An input of 1e9 ± 1.
fn far_from_zero() -> (Model, Dataset) {
    let data = Dataset::values((columns(1, 1) + 1e9).view(), columns(1, 2).view()).unwrap();
    (committee::model(&TYPICAL, &data), data)
}

/// Models of every kind, each with data to run it on.
fn cases() -> Vec<(Model, Dataset)> {
    let every_activation = Activation::ALL.map(|activation| (1.0 / 6.0, &[6, 3][..], activation));
    let signals = Dataset::values(columns(18, 1).slice(s![.., ..;3]), columns(1, 2).view()).unwrap();
    let regressions: [(&[committee::Member], _); 5] = [
        (&TYPICAL, values(8, 1)),
        (&every_activation, values(5, 2).with_names(AWKWARD_NAMES, ["\"", "`${oops}`"]).unwrap()),
        (&every_activation, values(2, 7)),
        (&[(1.0, &[], Activation::Silu)], values(1, 1)),
        (&TYPICAL[..1], signals.with_shape(Shape::signal(3, 2)).unwrap()),
    ];
    let classes = Dataset::classes(columns(3, 1).view(), AWKWARD_NAMES.iter().cycle().take(EXAMPLES)).unwrap();
    let classifier = Trainer::new(&Device::cpu()).hidden([5]).epochs(3).fit(&classes).unwrap();
    let regressions = regressions.into_iter().map(|(members, data)| (committee::model(members, &data), data));
    regressions.chain([(classifier, classes)]).collect()
}

/// `found` has each example's outputs and then its Jacobian. Each column is compared on its own scale.
#[track_caller]
fn assert_predicts(found: &[f64], model: &Model, data: &Dataset) {
    let (predictions, jacobian) = (model.predict(data).unwrap(), model.jacobian(data).unwrap());
    let jacobian = jacobian.to_shape((data.len(), jacobian.len() / data.len())).unwrap();
    let wanted = ndarray::concatenate![Axis(1), predictions.values(), jacobian];
    assert_eq!(found.len(), wanted.len());
    let found = ArrayView2::from_shape(wanted.dim(), found).unwrap();
    for (found, wanted) in found.columns().into_iter().zip(wanted.columns()) {
        let size = wanted.fold(0.0, |size: f64, value| size.max(value.abs()));
        assert!((&found - &wanted).iter().all(|gap| gap.abs() <= 1e-4 * size), "{found} is not {wanted}");
    }
}
