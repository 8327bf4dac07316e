//! A weight for each example.

use crate::fixtures::*;
use ndarray::{Array1, Array2, array};
use tangentprop::*;

const COUNTS: [u32; 9] = [2, 0, 1, 5, 1, 3, 0, 1, 3];
const EXAMPLES: usize = COUNTS.len();

fn weighted(data: &Dataset, factor: f64) -> Dataset {
    data.clone().with_weights(Array1::from_iter(COUNTS.map(|count| factor * f64::from(count))).view()).unwrap()
}

fn repeated(data: &Dataset) -> Dataset {
    data.select(&Vec::from_iter((0..EXAMPLES).flat_map(|row| vec![row; COUNTS[row] as usize]))).unwrap()
}

fn on(device: &Device) -> Trainer<'static> {
    Trainer::new(device).hidden([7, 5]).normalize(false).lambda(0.7).batch(EXAMPLES)
}

/// The terms, and the gradient, over a new batch or else over the whole training set.
fn outcome(trainer: Trainer, data: &Dataset, batch: Option<&Dataset>) -> [Vec<f64>; 2] {
    let rows = Vec::from_iter((0..data.len()).rev());
    let batch = batch.map_or(Batch::Rows(&rows), Batch::Data);
    let (terms, gradient) = trainer.stepper(data).unwrap().gradient(batch).unwrap();
    [vec![terms.fit, terms.penalty, terms.objective], gradient]
}

/// Weights are kept in f32, which limits the tolerance even on the reference.
#[track_caller]
fn assert_same(found: [Vec<f64>; 2], wanted: [Vec<f64>; 2], tolerance: f64) {
    found.iter().zip(&wanted).for_each(|(found, wanted)| assert_close(found, wanted, tolerance));
}

type Method = fn(Trainer<'static>) -> Trainer<'static>;

/// Methods that draw no random numbers, since the copies of a row would each draw their own.
fn methods() -> Vec<(Dataset, Method)> {
    let slopes = |outputs, count| {
        let data = with_tangents(values(EXAMPLES, 4, outputs), count);
        data.with_slopes(random((EXAMPLES, count, outputs), 4).view()).unwrap()
    };
    let classes = || with_tangents(classes(EXAMPLES, 4, 3), 2);
    vec![
        (values(EXAMPLES, 4, 2), |trainer| trainer.lambda(None)),
        // The forward and the reverse form, and slopes along the axes.
        (slopes(5, 2), |trainer| trainer),
        (slopes(1, 9), |trainer| trainer),
        (values(EXAMPLES, 4, 2).with_dydx(random((EXAMPLES, 2, 4), 5).view()).unwrap(), |trainer| trainer),
        // With one tangent, the sign that is drawn makes no difference.
        (slopes(5, 1), |trainer| trainer.sample_tangents(2)),
        (classes(), |trainer| trainer.penalize(Penalize::Probabilities)),
        (classes(), |trainer| trainer.penalize(Penalize::Divergence)),
        (classes(), |trainer| trainer.double_backprop(0.8).jacobian_penalty(0.3).sample_jacobian(false)),
        (slopes(5, 2), |trainer| trainer.double_backprop(0.8).adversarial(Attack::Fgsm { epsilon: 0.1 })),
        (classes(), |trainer| trainer.augment_with(|x, _| x.reverse())),
    ]
}

#[test]
fn whole_weights_act_as_repeated_rows() {
    for (data, method) in methods() {
        let wanted = || outcome(method(on(&Device::reference())), &repeated(&data), None);
        for (device, tolerance) in [(Device::reference(), 1e-6), (Device::cpu().with_threads(2), 1e-4), (gpu(), 1e-4)] {
            assert_same(outcome(method(on(&device)), &weighted(&data, 1.0), None), wanted(), tolerance);
        }
    }
}

#[test]
fn only_the_ratios_of_weights_matter() {
    let data = with_tangents(classes(EXAMPLES, 4, 3), 2);
    let run = |data: &Dataset| outcome(on(&Device::cpu()), data, None);
    assert_eq!(run(&weighted(&data, 0.5f64.powi(60))), run(&weighted(&data, 1.0)));
    assert_eq!(run(&data.clone().with_weights(Array1::from_elem(EXAMPLES, 7).view()).unwrap()), run(&data));
}

#[test]
fn a_new_batch_is_weighted_on_the_training_sets_scale_or_else_on_its_own() {
    let data = with_tangents(values(EXAMPLES, 4, 2), 2);
    let (once, twice) = (weighted(&data, 1.0), weighted(&data, 2.0));
    let wanted = outcome(on(&Device::reference()), &once, None);
    for device in [Device::reference(), gpu()] {
        let doubled = wanted.clone().map(|values| values.iter().map(|value| 2.0 * value).collect());
        assert_same(outcome(on(&device), &once, Some(&twice)), doubled, 1e-4);
        assert_same(outcome(on(&device), &data, Some(&twice)), wanted.clone(), 1e-4);
        assert_same(outcome(on(&device), &once, Some(&data)), outcome(on(&device), &data, None), 1e-4);
    }
}

#[test]
fn the_weights_of_unlabelled_examples_are_ignored() {
    let data = with_tangents(values(EXAMPLES, 4, 2), 2);
    let run = |unlabelled: Dataset| outcome(on(&Device::cpu()).unlabelled(unlabelled), &data, None);
    assert_eq!(run(weighted(&data, 1.0)), run(data.clone()));
}

#[test]
fn weights_stay_with_their_examples() {
    let data = weighted(&classes(EXAMPLES, 4, 3), 1.0);
    assert_eq!(data.select(&[3, 1, 0]).unwrap().weights().unwrap(), [5.0, 0.0, 2.0]);
    assert_eq!(data.per_class(1).unwrap().weights().unwrap(), [2.0, 0.0, 1.0]);
    assert!(data.to_string().ends_with("; weighted"));
}

#[track_caller]
fn refused<T: std::fmt::Debug>(result: Result<T>, cause: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn unusable_weights_are_refused() {
    let with = |weights: Array1<f64>| values(3, 2, 1).with_weights(weights.view());
    refused(with(array![1.0, -0.5, 1.0]), "row 2");
    refused(with(array![1.0, 1.0, f64::NAN]), "row 3");
    refused(with(array![f64::INFINITY, 1.0, 1.0]), "row 1");
    refused(with(array![0.0, 0.0, 0.0]), "every weight is 0");
    refused(with(array![1.0, 1.0]), "2 weights");
    refused(with(array![]), "empty");
    refused(values(3, 2, 1).with_weights(Array2::<f64>::ones((3, 2)).view()), "3×2");

    let data = weighted(&values(EXAMPLES, 4, 2), 1e-20);
    let weightless = data.select(&[1, 6]).unwrap();
    refused(small().stepper(&weightless), "the training set has the weight 0");
    refused(small().validation(&weightless).fit(&data), "the validation set has the weight 0");
    refused(small().validation_fraction(0.5).fit(data.select(&[0, 1]).unwrap()), "has the weight 0");
    let step = |data: &Dataset, batch| small().stepper(data).unwrap().step(Batch::Data(batch), 0.1);
    refused(step(&values(EXAMPLES, 4, 2), &weightless), "the batch has the weight 0");
    step(&data, &weightless).unwrap();
    let heavy = weighted(&data, 1e30);
    refused(step(&data, &heavy), "row 1");
}

#[test]
fn a_checkpoint_resumes_only_with_the_same_weights() {
    let (folder, data) = (tempfile::tempdir().unwrap(), values(EXAMPLES, 4, 2));
    let (path, start) = (folder.path().join("checkpoint"), |data: Dataset| small().start(data).unwrap());
    start(weighted(&data, 1.0)).save_checkpoint(&path).unwrap();
    start(weighted(&data, 1.0)).resume(&path).unwrap();
    start(data.clone().with_weights(Array1::from_elem(EXAMPLES, 1).view()).unwrap()).resume(&path).unwrap_err();
    start(data).resume(&path).unwrap_err();
}
