//! Each tangent against its own finite form.

use crate::fixtures::*;
use ndarray::{Array2, Array4, Axis, s};
use tangentprop::*;

/// One slowly varying image of two channels.
fn slow(height: usize, width: usize) -> Dataset {
    let image = Array4::from_shape_fn((1, height, width, 2), |(_, y, x, channel)| {
        3.0 + (0.09 * x as f64 + channel as f64).sin() * (0.07 * y as f64 + 0.4).cos()
    });
    Dataset::unlabelled(image.view()).unwrap()
}

#[test]
fn each_tangent_is_the_derivative_of_its_finite_form() {
    for (height, names) in [(25, "image,gain,offset"), (1, "signal,thicken")] {
        let (data, border) = (slow(height, 31), height.min(8) / 2);
        let inside = |row: Array2<f64>| {
            row.into_shape_with_order((height, 31, 2)).unwrap().slice(s![border..height - border, 4..27, ..]).to_owned()
        };
        for device in [Device::reference(), gpu()] {
            let maker = Transformations::of(&data, &device);
            for transform in Transform::parse_list(names).unwrap() {
                let [ahead, behind] = [0.05, -0.05].map(|amount| maker.apply(&[transform], amount).unwrap());
                let tangent = maker.tangents(&[transform]).unwrap().sum_axis(Axis(1)).mapv(f64::from);
                assert_close(&inside((ahead - behind) / 0.1), &inside(tangent), 0.03);
            }
        }
    }
}

#[test]
fn a_quarter_turn_is_exact() {
    let image = random((1, 9, 9), 1);
    let data = Dataset::unlabelled(image.view()).unwrap();
    let turned = Transformations::of(&data, &Device::cpu()).apply(&[Transform::Rotate(90.0)], 1.0).unwrap();
    assert_close(&turned, image.slice(s![0, ..;-1, ..]).t(), 1e-4);
}

#[test]
fn the_elastic_field_has_its_stated_size() {
    let ramps = Array4::from_shape_fn((200, 28, 28, 1), |(_, _, x, _)| x as f64);
    let data = Dataset::unlabelled(ramps.view()).unwrap();
    let moved = Transformations::of(&data, &Device::cpu()).augment(&[Transform::Elastic(0.5)]).unwrap();
    assert_close([&(moved - data.inputs()).pow2().mean().unwrap().sqrt()], [&0.5], 0.1);
}

#[test]
fn finite_differences_of_a_closure_give_its_tangent() {
    let turn = |x: &[f64], angle: f64, out: &mut [f64]| {
        out.copy_from_slice(&[x[0] * angle.cos() - x[1] * angle.sin(), x[0] * angle.sin() + x[1] * angle.cos()]);
    };
    let (data, x) = (values(7, 2, 1), random((7, 2), 1));
    let exact = data.clone().with_tangents(ndarray::stack![Axis(1), -&x.column(1), x.column(0)].view()).unwrap();
    let [found, wanted] = [data.with_transformation(1e-3, turn).unwrap(), exact]
        .map(|data| gradient(&mut Trainer::new(&Device::reference()).hidden([5]).stepper(data).unwrap(), 7).1);
    assert_close(&found, &wanted, 1e-5);
}
