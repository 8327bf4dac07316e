//! Choosing a recipe by cross-validation, and adjusting the probabilities of classes.

use crate::fixtures::*;
use ndarray::{Array2, Array3, Axis};
use tangentprop::*;

fn trainer<'a>() -> Trainer<'a> {
    Trainer::new(&Device::cpu()).hidden([16]).learning_rate(0.02).epochs(150)
}

/// Signals whose class is their level, so that an invariance to `offset` is wrong.
fn levels(count: usize) -> Dataset {
    let level = Array3::from_shape_fn((count, 1, 1), |(at, ..)| (at % 2) as f64);
    let x = 0.3 * random((count, 12, 1), 1) + level;
    Dataset::classes(x.view(), (0..count).map(|at| at % 2)).unwrap()
}

/// Two classes that overlap, of which the second has one example in `period`.
fn overlapping(count: usize, period: usize, seed: u64) -> Dataset {
    let class = |at: usize| usize::from(at.is_multiple_of(period));
    let x = random((count, 6), seed) + Array2::from_shape_fn((count, 6), |(at, _)| 0.45 * class(at) as f64);
    Dataset::classes(x.view(), (0..count).map(class)).unwrap()
}

fn compared(mut selection: Selection) -> (Option<Comparison>, Model) {
    while !selection.is_finished() {
        selection.advance().unwrap();
    }
    let (comparison, mut training) = (selection.comparison().cloned(), selection.finish().unwrap());
    while !training.is_finished() {
        training.advance().unwrap();
    }
    (comparison, training.finish().unwrap())
}

#[test]
fn a_wrong_invariance_is_dropped_unless_its_weight_is_given() {
    let wrong = || trainer().invariant_to([Transform::Offset(100.0)]);
    let (comparison, model) = compared(wrong().select(levels(40)).unwrap());
    let comparison = comparison.unwrap();
    assert_eq!((comparison.candidates[comparison.kept].name, model.recipe().unwrap().lambda), ("no penalty", 0.0));
    assert_eq!(model.evaluate(&levels(200)).unwrap().error, Some(0.0));
    for fixed in [wrong().lambda(0.3), wrong().folds(0)] {
        let (comparison, model) = compared(fixed.select(levels(40)).unwrap());
        assert!(comparison.is_none() && model.evaluate(&levels(200)).unwrap().error > Some(0.2));
    }
}

#[test]
fn the_chosen_settings_repeat_the_model_without_a_search() {
    let tuned = trainer().epochs(30).invariant_to(Transform::IMAGE).tune(true);
    let (comparison, model) = compared(tuned.clone().select(images(24)).unwrap());
    let Comparison { candidates, kept, .. } = comparison.unwrap();
    assert_eq!(candidates.iter().filter(|candidate| candidate.settings.augment.is_some()).count(), 2);
    let settings = candidates[kept].settings.clone().or(tuned.settings().clone());
    let repeated =
        Trainer::with_settings(&Device::cpu(), settings).folds(0).temperature(model.recipe().unwrap().temperature);
    assert!(repeated.fit(images(24)).unwrap().layers().eq(model.layers()));
}

#[test]
fn a_search_gives_the_same_scores_on_any_number_of_threads_and_when_resumed() {
    let start = |threads| {
        let settings = trainer().epochs(3000).invariant_to([Transform::NOISE]).settings().clone();
        Trainer::with_settings(&Device::cpu().with_threads(threads), settings).select(overlapping(30, 2, 1)).unwrap()
    };
    let (mut broken, file) = (start(1), tempfile::NamedTempFile::new().unwrap());
    while broken.progress() < Some(0.2) {
        broken.advance().unwrap();
    }
    broken.save_checkpoint(&file).unwrap();
    let mut resumed = start(3);
    resumed.resume(&file).unwrap();
    resumed.advance().unwrap();
    assert!(resumed.progress() > Some(0.1));
    assert_eq!(compared(resumed).0.unwrap(), compared(start(2)).0.unwrap());
}

#[test]
fn folds_score_examples_that_were_not_trained_on() {
    // Labels that have nothing to do with the inputs are learned by heart, but cannot be predicted.
    let noise = Dataset::classes(random((60, 30), 1).view(), (0..60).map(|at| at % 2)).unwrap();
    let (comparison, model) = compared(trainer().folds(4).select(&noise).unwrap());
    let comparison = comparison.unwrap();
    assert_eq!((comparison.folds_run, comparison.candidates.len()), (4, 1));
    assert!(
        model.evaluate(&noise).unwrap().error == Some(0.0) && comparison.candidates[0].score.unwrap().error > Some(0.3)
    );

    let x = random((60, 2), 1);
    let line = Dataset::values(x.view(), (100.0 * x.sum_axis(Axis(1))).view()).unwrap();
    let rmse = compared(trainer().folds(3).select(line).unwrap()).0.unwrap().candidates[0].score.unwrap().rmse.unwrap();
    assert!((0.01..5.0).contains(&rmse), "{rmse}");
    assert!(trainer().folds(61).fit(noise).unwrap_err().to_string().contains("61 folds"));
}

#[test]
fn held_out_examples_make_the_probabilities_honest() {
    let test = overlapping(2000, 2, 9);
    let overconfidence = |trainer: Trainer| {
        let model = trainer.hidden([96]).epochs(400).fit(overlapping(600, 2, 1)).unwrap();
        let confidence =
            model.predict(&test).unwrap().probabilities().unwrap().fold_axis(Axis(1), 0.0, |top, &p| p.max(*top));
        confidence.mean().unwrap() - (1.0 - model.evaluate(&test).unwrap().error.unwrap())
    };
    let found = [trainer(), trainer().folds(5), trainer().validation(overlapping(600, 2, 5))].map(overconfidence);
    assert!(found[0] > 0.1 && found[1].abs() < 0.04 && found[2].abs() < 0.04, "{found:?}");
}

#[test]
fn balance_gives_a_rare_class_its_due() {
    let error = |balance: bool| {
        let model = trainer().hidden([]).balance(balance).fit(overlapping(400, 20, 1)).unwrap();
        model.evaluate(&overlapping(2000, 2, 9)).unwrap().error.unwrap()
    };
    assert!(error(true) < error(false) - 0.08, "{} against {}", error(true), error(false));
}

#[test]
fn usual_sizes_follow_the_data_and_given_ones_do_not() {
    let sizes = |axes: [usize; 3], names: &str| {
        let data = Dataset::classes(random(axes, 1).view(), [0, 1, 0, 1]).unwrap();
        let list = Transform::parse_list(names).unwrap();
        let stepper = trainer().invariant_to(list.clone()).augment(list).stepper(data).unwrap();
        [stepper.recipe().invariant[0], stepper.recipe().augment[0]].map(|transform| transform.to_string())
    };
    assert_eq!(sizes([4, 28, 28], "shift"), ["shift=1.5", "shift=1.5"]);
    assert_eq!(sizes([4, 14, 14], "image"), ["shift=1.5", "shift=0.75"]);
    assert_eq!(sizes([4, 400, 1], "shift=2x"), ["shift=12", "shift=12"]);
    assert_eq!(sizes([4, 400, 1], "shift=1.5"), ["shift=1.5", "shift=1.5"]);

    // These signals differ from each other by a hundredth of their range.
    let alike = Array3::from_shape_fn((4, 101, 1), |(at, time, _)| (time + at % 2 * 2) as f64);
    let data = Dataset::classes(alike.view(), [0, 1, 0, 1]).unwrap();
    assert_eq!(
        trainer().invariant_to([Transform::NOISE]).stepper(data).unwrap().recipe().invariant,
        [Transform::Noise(0.013)]
    );
}
