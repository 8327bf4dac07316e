//! Whole runs: what they learn, and how they stop and go on.

use crate::fixtures::*;
use ndarray::{Array2, Array3, Axis};
use std::ops::ControlFlow;
use tangentprop::*;

/// y = sin(x₀) + x₁², with its derivatives.
fn simulate(count: usize, seed: u64) -> (Dataset, Array2<f64>) {
    let x = 2.0 * random((count, 2), seed);
    let y = x.column(0).sin() + x.column(1).pow2();
    let dydx = ndarray::stack![Axis(1), x.column(0).cos(), 2.0 * &x.column(1)];
    (Dataset::values(x.view(), y.view()).unwrap(), dydx)
}

#[test]
fn slopes_make_a_better_surrogate() {
    let ((data, dydx), (test, test_dydx)) = (simulate(12, 1), simulate(200, 2));
    let test = test.with_dydx(test_dydx.view()).unwrap();
    let plain = small().fit(&data).unwrap().evaluate(&test).unwrap();
    let sloped = small().fit(data.with_dydx(dydx.view()).unwrap()).unwrap().evaluate(&test).unwrap();
    assert!(sloped.rmse.unwrap() < 0.5 * plain.rmse.unwrap(), "{sloped:?} {plain:?}");
    assert!(sloped.slope_rmse[0].unwrap() < 0.5 * plain.slope_rmse[0].unwrap());
}

#[test]
fn the_penalty_lowers_the_sensitivity_that_evaluation_reports() {
    let data = images(30);
    let omega = |lambda: f64| {
        let model = small().invariant_to([Transform::Shift(1.0)]).lambda(lambda).epochs(200).fit(&data).unwrap();
        model.sensitivity(&data, &[Transform::Shift(1.0), Transform::NOISE]).unwrap()
    };
    let (free, held) = (omega(0.0), omega(30.0));
    assert!(held[0] / held[1] < 0.5 * free[0] / free[1], "{free:?} {held:?}");
}

#[test]
fn a_run_can_start_from_a_model_on_fewer_classes() {
    let first = small().epochs(2).fit(classes(12, 4, 3)).unwrap();
    let later = Dataset::classes((50.0 * random((4, 4), 5)).view(), [2, 2, 1, 1]).unwrap();
    let second = small().start_from(&first).learning_rate(0.0).epochs(1).fit(later).unwrap();
    assert!(second.layers().eq(first.layers()) && second.schema() == first.schema());
    let predictions = |model: &Model| model.predict(random((3, 4), 6).view()).unwrap().values().to_owned();
    assert_eq!(predictions(&second), predictions(&first));
}

#[test]
fn an_unseen_class_counts_as_an_error() {
    let model = small().epochs(1).fit(classes(12, 4, 2)).unwrap();
    let scores = model.evaluate(&Dataset::classes(random((3, 4), 5).view(), ["cat"; 3]).unwrap()).unwrap();
    assert_eq!((scores.error, scores.unseen), (Some(1.0), vec![("cat".into(), 3)]));
}

#[test]
fn validation_keeps_the_best_epoch() {
    let (data, held) = (values(30, 5, 1), Dataset::values(random((30, 5), 7).view(), random(30, 8).view()).unwrap());
    let mut scores = Vec::new();
    let report = |epoch: &Epoch| {
        scores.push(epoch.validation.unwrap().rmse.unwrap());
        ControlFlow::Continue(())
    };
    let model = small().epochs(300).validation(&held).fit_with(&data, report).unwrap();
    let best = scores.iter().copied().fold(f64::INFINITY, f64::min);
    assert!(best < 0.9 * scores[299], "noise is overfitted");
    assert_close([&model.evaluate(&held).unwrap().rmse.unwrap()], [&best], 1e-5);
}

#[test]
fn a_callback_can_end_the_run() {
    let mut last = 0;
    let report = |epoch: &Epoch| {
        last = epoch.number;
        if last == 3 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    small().epochs(50).fit_with(values(5, 2, 1), report).unwrap();
    assert_eq!(last, 3);
}

fn random_run<'a>(device: &Device) -> Trainer<'a> {
    let trainer = Trainer::new(device).hidden([8]).epochs(4).batch(7).invariant_to(Transform::IMAGE);
    trainer.augment([Transform::ELASTIC]).unlabelled(images(30)).unlabelled_batch(11).validation_fraction(0.25)
}

#[test]
fn a_resumed_run_has_the_bits_of_an_unbroken_one() {
    let file = tempfile::tempdir().unwrap();
    let (path, data) = (file.path().join("run"), images(24));
    for device in [Device::cpu(), gpu()] {
        let mut unbroken = random_run(&device).start(&data).unwrap();
        while unbroken.history().len() < 2 {
            unbroken.advance().unwrap();
        }
        unbroken.save_checkpoint(&path).unwrap();
        let mut resumed = random_run(&device).start(&data).unwrap();
        resumed.resume(&path).unwrap();
        let [unbroken, resumed] = [unbroken, resumed].map(|mut training| {
            while !training.is_finished() {
                training.advance().unwrap();
            }
            (training.history().to_vec(), training.finish().unwrap().to_bytes())
        });
        assert!(unbroken == resumed);
    }
}

#[test]
fn a_checkpoint_refuses_other_data_and_settings() {
    let file = tempfile::tempdir().unwrap();
    let (path, run) = (file.path().join("run"), || random_run(&Device::cpu()));
    run().start(images(24)).unwrap().save_checkpoint(&path).unwrap();
    let refusal = |trainer: Trainer, data| trainer.start(data).unwrap().resume(&path).unwrap_err().to_string();
    assert!(refusal(run(), images(24).select(&(0..24).rev().collect::<Vec<_>>()).unwrap()).contains("other data"));
    assert!(refusal(run().lambda(0.123), images(24)).contains("`lambda`"));
    assert!(refusal(run().seed(5), images(24)).contains("`seed`"));
}

#[test]
fn only_the_seed_changes_the_bits() {
    let bytes = |seed: u64| random_run(&Device::cpu()).seed(seed).fit(images(24)).unwrap().to_bytes();
    assert!(bytes(1) == bytes(1) && bytes(1) != bytes(2));
}

#[test]
fn a_loss_that_overflows_ends_the_run() {
    for device in [Device::cpu(), gpu()] {
        let trainer = Trainer::new(&device).hidden([8]).optimizer(Optimizer::Sgd { momentum: 0.0 }).learning_rate(1e6);
        assert!(matches!(trainer.fit(values(20, 3, 1)), Err(Error::Diverged { .. })));
    }
}

/// Points round two centres, the first of which gets this many of every ten.
fn clusters(count: usize, first: usize, seed: u64) -> Dataset {
    let class = |at: usize| usize::from(at % 10 >= first);
    let x = random((count, 2), seed) + Array2::from_shape_fn((count, 2), |(at, _)| 2.5 * class(at) as f64);
    Dataset::classes(x.view(), (0..count).map(class)).unwrap()
}

#[test]
fn unlabelled_examples_in_other_shares_than_the_labels_do_no_harm() {
    let trainer = small().invariant_to([Transform::Noise(0.1)]).unlabelled(clusters(400, 9, 2)).epochs(300);
    let model = trainer.fit(clusters(20, 5, 1)).unwrap();
    assert!(model.evaluate(&clusters(400, 5, 3)).unwrap().error.unwrap() < 0.01);
}

#[test]
fn a_thousand_inputs_with_slopes_cost_one_vector_jacobian_product() {
    let data = values(4, 1000, 1).with_dydx(Array3::<f32>::ones((4, 1, 1000)).view()).unwrap();
    let stages = small().stepper(data).unwrap().profile().unwrap();
    let count = |name: &str| stages.iter().filter(|stage| stage.name == name).count();
    assert_eq!((count("gather"), count("project")), (1, 1));
}

#[test]
fn unlabelled_tangents_that_came_with_slopes_are_not_flattened() {
    let sloped = with_tangents(values(20, 3, 1), 1).with_slopes(random(20, 4).view()).unwrap();
    let refusal = small().unlabelled(&sloped).fit(&sloped).unwrap_err();
    assert!(refusal.to_string().contains("through tangents"), "{refusal}");
}

#[test]
fn no_widths_are_the_default_and_an_empty_list_is_linear() {
    let hidden = |trainer: Trainer| trainer.folds(0).start(values(6, 3, 1)).unwrap().recipe().hidden.clone();
    assert_eq!(hidden(small().hidden(None)), [64, 64]);
    assert_eq!(hidden(small().hidden(Some(5))), [5]);
    assert!(hidden(small().hidden([])).is_empty() && hidden(small().hidden(Vec::new())).is_empty());
    assert!(hidden(small().hidden([8].iter().copied().skip(1))).is_empty());
}

#[test]
fn chosen_settings_hold_where_the_unlabelled_examples_lack_a_class() {
    let shaded = |count: usize, classes: usize| {
        let shades = Array3::from_shape_fn((count, 6, 7), |(at, _, _)| 3.0 * (at % classes) as f64);
        Dataset::classes((random((count, 6, 7), 1) + shades).view(), (0..count).map(|at| at % classes)).unwrap()
    };
    let trainer = || small().folds(0).invariant_to([Transform::Shift(1.0)]).unlabelled(shaded(100, 1));
    let recipe = |trainer: Trainer| trainer.start(shaded(40, 2)).unwrap().recipe().clone();
    let (usual, chosen) = (recipe(trainer()), recipe(trainer().lambda(2.0).augment([])));
    assert!(usual.labelled_lambda.is_some() && !usual.augment.is_empty());
    assert_eq!((chosen.lambda, chosen.labelled_lambda, chosen.augment), (2.0, None, vec![]));
}

#[test]
fn a_finished_checkpoint_gives_the_best_epoch_and_a_cut_one_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run");
    let start = || small().hidden([100, 100]).epochs(60).validation_fraction(0.5).start(values(30, 5, 1)).unwrap();
    let (mut first, mut second) = (start(), start());
    while !first.is_finished() {
        first.advance().unwrap();
    }
    assert!(first.kept_epoch().unwrap().number < 60, "noise is overfitted");
    first.save_checkpoint(&path).unwrap();
    second.resume(&path).unwrap();
    assert!(first.finish().unwrap().to_bytes() == second.finish().unwrap().to_bytes());

    let whole = std::fs::read(&path).unwrap();
    safetensors::SafeTensors::deserialize(&whole).unwrap();
    for len in [0, 5, 100, whole.len() - 1] {
        std::fs::write(&path, &whole[..len]).unwrap();
        assert!(start().resume(&path).unwrap_err().to_string().contains("not a whole"));
    }
}

#[test]
fn scores_cover_every_part_of_a_large_set() {
    let (model, data) = (small().epochs(1).fit(values(9, 2, 900)).unwrap(), values(5000, 2, 900));
    let mut firsts = Vec::new();
    let note = |first, _: Predictions| {
        firsts.push(first);
        Ok(())
    };
    model.for_each_part(&data, note).unwrap();
    assert!(firsts.len() > 1);
    let misses = data.target_values().unwrap() - model.predict(&data).unwrap().values();
    let wanted = misses.pow2().mean_axis(Axis(0)).unwrap().sqrt();
    assert_close(model.evaluate(&data).unwrap().output_rmse.iter(), &wanted, 1e-9);
    let attacked = model.evaluate_under(Attack::Fgsm { epsilon: 0.0 }, &data).unwrap();
    assert_close(attacked.output_rmse.iter(), &wanted, 1e-5);
}
