//! Signals are not taken for images.

use crate::fixtures::*;
use ndarray::{Array3, s};
use tangentprop::*;

fn labelled(x: &Array3<f64>) -> Dataset {
    Dataset::classes(x.view(), (0..x.dim().0).map(|at| at % 2)).unwrap()
}

fn refusal(trainer: Trainer, data: Dataset) -> String {
    trainer.epochs(1).fit(data).unwrap_err().to_string()
}

#[test]
fn open_axes_stop_a_run_that_depends_on_them() {
    let shifting = || small().epochs(1).augment([Transform::Shift(1.0)]);
    for (axes, cure) in [((6, 40, 6), "--shape 1x40x6"), ((6, 9, 128), "moveaxis"), ((6, 3, 50), "--shape 1x50x3")] {
        let mut x = random(axes, 1);
        assert!(refusal(shifting(), labelled(&x)).contains(cure));
        assert!(refusal(small().smooth(1.0), labelled(&x)).contains(cure));
        assert!(Search::new(&Device::cpu()).invariant_to(Transform::IMAGE).index(x.view()).is_err());
        small().epochs(1).fit(labelled(&x)).unwrap();
        shifting().fit(labelled(&x).with_shape(Shape::image(axes.1, axes.2, 1)).unwrap()).unwrap();

        x.slice_mut(if axes.1 > axes.2 { s![.., .., 1] } else { s![.., 1, ..] }).mapv_inplace(|value| 1e3 * value);
        assert!(refusal(small(), labelled(&x)).contains(cure));
    }
}

#[test]
fn small_images_need_no_shape() {
    for (height, width) in [(8, 8), (16, 16), (12, 20), (16, 8), (7, 5), (20, 60)] {
        let mut x = random((4, height, width), 1);
        x.slice_mut(s![.., 0, ..]).mapv_inplace(|value| value / 100.0);
        small().epochs(1).invariant_to(Transform::IMAGE).fit(labelled(&x)).unwrap();
    }
}

#[test]
fn a_signal_has_its_channels_last() {
    let signal = Shape::signal(40, 6);
    let data = labelled(&random((4, 40, 6), 1)).with_shape(signal).unwrap();
    small().epochs(1).invariant_to(Transform::SIGNAL).fit(data).unwrap();
    let turned = labelled(&random((4, 6, 40), 1)).with_shape(signal);
    assert!(turned.unwrap_err().to_string().contains("channels last"));
}

#[test]
fn signal_is_refused_for_anything_with_a_height() {
    let data = labelled(&random((4, 10, 6), 1));
    let named = |names| small().epochs(1).augment(Transform::parse_list(names).unwrap());
    assert!(refusal(named("signal=2,noise"), data.clone()).contains("--shape 1x10x6"));
    named("gain,offset,shift,scale").fit(&data).unwrap();
    named("image,gain,offset").fit(&data).unwrap();
}
