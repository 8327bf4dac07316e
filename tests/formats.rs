//! Files in each format, which every later release must still open. Never write them again; add new ones beside them.

use ndarray::{Array2, ArrayView2, array};
use safetensors::tensor::{Dtype, TensorView};
use std::path::{Path, PathBuf};
use tangentprop::{Activation, Dataset, Device, Encoder, Model, Optimizer, Penalize, Result, Schedule, Shape};
use tangentprop::{Trainer, Training};

fn stored(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/format-1").join(name)
}

/// Numbers that every processor holds exactly.
fn grid(rows: usize, columns: usize) -> Array2<f64> {
    Array2::from_shape_fn((rows, columns), |(row, column)| {
        ((7 * row + 3 * column + row * column) % 11 + 10 * column) as f64
    })
}

#[track_caller]
fn assert_close(found: ArrayView2<f64>, expected: Array2<f64>) {
    let close = found.iter().zip(&expected).all(|(found, expected)| (found - expected).abs() < 1e-4);
    assert!(close && found.dim() == expected.dim(), "{found} is not {expected}");
}

/// The data and starting point of the run that the checkpoint is from. Every setting is left to its default, and the
/// epochs, batch, learning rate, weight decay, λ and seed that it recorded all differ from those.
fn run_with_defaults<'a>() -> Result<(Trainer<'a>, Dataset)> {
    let data = Dataset::values(grid(8, 3).view(), grid(8, 2).view())?
        .with_dydx(ndarray::Array3::<f32>::ones((8, 2, 3)).view())?;
    Ok((Trainer::new(&Device::cpu()).start_from_file(stored("values.safetensors"))?, data))
}

/// The same with every setting given.
fn run() -> Result<Training> {
    let (trainer, data) = run_with_defaults()?;
    trainer
        .hidden([4])
        .activation(Activation::Tanh)
        .normalize(true)
        .smooth(0.0)
        .epochs(4)
        .batch(4)
        .learning_rate(0.05)
        .optimizer(Optimizer::Adam)
        .schedule(Schedule::Cosine)
        .weight_decay(0.01)
        .lambda(0.5)
        .penalize(Penalize::Logits)
        .sample_tangents(0)
        .double_backprop(0.0)
        .jacobian_penalty(0.0)
        .sample_jacobian(false)
        .seed(1)
        .start(data)
}

#[test]
fn a_model_of_values_predicts_as_it_did() -> Result<()> {
    let model = Model::load(stored("values.safetensors"))?.on(&Device::cpu());
    assert_eq!(model.schema().input_names, ["a", "b", "c"]);
    assert_eq!(model.schema().target_names, ["lift", "drag"]);
    assert_close(model.predict(grid(2, 3).view())?.values(), array![[2.97312, 18.3834], [6.27597, 15.9012]]);
    Ok(())
}

#[test]
fn a_committee_predicts_with_its_band_as_it_did() -> Result<()> {
    let (model, x) =
        (Model::load(stored("../format-2/committee.safetensors"))?, array![[1.5, 12.0, 25.0], [20.0, 15.0, 22.0]]);
    assert_eq!((model.members().len(), model.accuracy().map(|accuracy| accuracy.folds)), (3, Some(8)));
    assert_close(model.predict(x.view())?.values(), array![[3.36517], [1.19811]]);
    assert_close(model.std(x.view())?.view(), array![[0.00130], [5.66882]]);
    Ok(())
}

#[test]
fn a_classifier_of_smoothed_images_predicts_as_it_did() -> Result<()> {
    let model = Model::load(stored("classes.safetensors"))?.on(&Device::cpu());
    assert_eq!(model.schema().classes, ["elm", "oak"]);
    assert_eq!(model.schema().shape, Some(Shape::image(2, 3, 1)));
    assert_close(model.predict(grid(2, 6).view())?.values(), array![[-0.4072, 0.4854], [0.31778, -0.21509]]);
    Ok(())
}

#[test]
fn an_encoder_encodes_as_it_did() -> Result<()> {
    let codes = Encoder::load(stored("encoder.safetensors"))?.on(&Device::cpu()).encode(grid(2, 3).view())?;
    assert_close(codes.mapv(f64::from).view(), array![[0.33662, 0.42029], [0.31242, 0.38398]]);
    Ok(())
}

#[test]
fn a_checkpoint_resumes_to_the_same_end() -> Result<()> {
    let mut training = run()?;
    training.resume(stored("run.checkpoint"))?;
    assert_ends_as_it_did(training)
}

#[test]
fn a_checkpoint_resumes_with_its_own_recipe_where_the_defaults_differ() -> Result<()> {
    let (trainer, data) = run_with_defaults()?;
    let mut training = trainer.clone().start(&data)?;
    assert_ne!(training.recipe(), run()?.recipe());
    training.resume(stored("run.checkpoint"))?;
    assert_eq!(training.recipe(), run()?.recipe());
    assert_ends_as_it_did(training)?;

    let mut selection = trainer.select(data)?;
    selection.resume(stored("run.checkpoint"))?;
    assert_ends_as_it_did(selection.finish()?)
}

fn assert_ends_as_it_did(mut training: Training) -> Result<()> {
    assert_eq!(training.progress(), (4, 8));
    while !training.is_finished() {
        training.advance()?;
    }
    assert_close(
        training.finish()?.predict(grid(2, 3).view())?.values(),
        array![[1.55005, 16.53123], [6.69026, 14.18308]],
    );
    Ok(())
}

/// The model that a run starts as, from arrays with these names and shapes, all filled with one 16-bit number.
fn started_from(arrays: &[(&str, &[usize])], dtype: Dtype, bits: u16) -> Result<Model> {
    let bytes = bits.to_le_bytes().repeat(100);
    let views = arrays.iter().map(|&(name, shape)| {
        (name, TensorView::new(dtype, shape.into(), &bytes[..2 * shape.iter().product::<usize>()]).unwrap())
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, safetensors::serialize(views, None).unwrap()).unwrap();
    let data = Dataset::values(grid(8, 3).view(), grid(8, 1).view())?;
    Trainer::new(&Device::cpu()).start_from_file(&file)?.activation(Activation::Relu).stepper(data)?.model()
}

#[test]
fn pytorch_weights_may_be_halves_with_a_prefix_and_no_bias() -> Result<()> {
    let arrays: [(_, &[usize]); 3] =
        [("module.net.2.weight", &[2, 3]), ("module.net.10.weight", &[1, 2]), ("module.net.10.bias", &[1])];
    // Each is 1.5.
    for (dtype, bits) in [(Dtype::F16, 0x3e00), (Dtype::BF16, 0x3fc0)] {
        let model = started_from(&arrays, dtype, bits)?;
        assert_close(model.predict(array![[1.0, 2.0, 3.0]].view())?.values(), array![[2.0 * 1.5 * 9.0 + 1.5]]);
    }
    let refusal = |arrays: &[(&str, &[usize])]| started_from(arrays, Dtype::F16, 0).unwrap_err().to_string();
    assert!(refusal(&[("head.2.weight", &[1, 2]), ("body.0.weight", &[2, 3])]).contains("different modules"));
    assert!(refusal(&[("net.0.weight", &[1, 3]), ("net.2.bias", &[1])]).contains("no array `net.2.weight`"));
    assert!(refusal(&[("net.fc.weight", &[1, 3])]).contains("no part of a Sequential"));
    Ok(())
}
