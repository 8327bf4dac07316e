//! Values that are unknown, and training from slopes alone.

use crate::fixtures::*;
use crate::objectives::assert_gradient_is_the_slope;
use crate::refusals::assert_refused;
use ndarray::{Array1, Array2, Axis, array, s};
use tangentprop::*;

const EXAMPLES: usize = 9;

/// Three outputs, of which about half the values are unknown, and all those of the last.
fn partly_known() -> Dataset {
    let mut y = random((EXAMPLES, 3), 2).mapv(|value| if value < 0.0 { f64::NAN } else { value });
    y.column_mut(2).fill(f64::NAN);
    let data = Dataset::values(random((EXAMPLES, 4), 1).view(), y.view()).unwrap();
    data.with_dydx(random((EXAMPLES, 3, 4), 3).view()).unwrap()
}

fn every_term(device: &Device) -> Trainer<'static> {
    Trainer::new(device).hidden([7, 5]).double_backprop(0.8).adversarial(Attack::Fgsm { epsilon: 0.1 })
}

/// 500 + 30 (sin 2a + b²) at 100 points, of whose values the first `known` are given.
fn hill(known: usize) -> Dataset {
    let x = random((100, 2), 1);
    let mut y = x.map_axis(Axis(1), |x| 500.0 + 30.0 * ((2.0 * x[0]).sin() + x[1] * x[1]));
    y.slice_mut(s![known..]).fill(f64::NAN);
    let dydx = Array2::from_shape_fn((100, 2), |(n, d)| 60.0 * [(2.0 * x[[n, 0]]).cos(), x[[n, 1]]][d]);
    Dataset::values(x.view(), y.view()).unwrap().with_dydx(dydx.view()).unwrap()
}

#[test]
fn the_loss_and_double_backprop_cover_the_known_values_alone() -> Result<()> {
    let data = partly_known();
    let mut stepper = every_term(&Device::reference()).adversarial(None).lambda(0.0).normalize(false).stepper(&data)?;
    let (terms, model) = (stepper.gradient(Batch::Data(&data))?.0, stepper.model()?);
    let errors =
        (&model.predict(&data)?.values() - data.target_values().unwrap()).mapv(|e| if e.is_nan() { 0.0 } else { e });
    let by_inputs = (model.jacobian(&data)? * errors.view().insert_axis(Axis(2))).sum_axis(Axis(1));
    let wanted = [errors, by_inputs].map(|each| 0.5 * each.pow2().sum() / EXAMPLES as f64);
    assert_close([&terms.fit, &terms.penalty], &wanted, 1e-5);
    assert_gradient_is_the_slope(every_term(&Device::reference()), &data);
    Ok(())
}

#[test]
fn the_gpu_leaves_out_the_same_values() {
    let [found, wanted] = [gpu(), Device::reference()]
        .map(|device| gradient(&mut every_term(&device).stepper(partly_known()).unwrap(), EXAMPLES));
    assert_close([&found.0], [&wanted.0], 1e-4);
    assert_close(&found.1, &wanted.1, 1e-4);
}

#[test]
fn slopes_alone_give_the_shape_and_one_value_gives_the_constant() -> Result<()> {
    let truth = hill(100);
    for known in [0, 1, 2, 30] {
        let model = small().fit(hill(known))?;
        let errors = &model.predict(&truth)?.values() - truth.target_values().unwrap();
        // The values' own deviation is 25.
        assert!(errors.std(0.0) < 0.5, "{known}: {}", errors.std(0.0));
        let fixed =
            if known == 0 { model.predict(&truth)?.values().to_owned() } else { errors.slice_move(s![..known, ..]) };
        assert!(fixed.mean().unwrap().abs() < 1e-3, "{known}: {:?}", fixed.mean());
    }
    let tuned = small().start_from(&small().fit(&truth)?).fit(hill(0))?;
    assert!(tuned.evaluate(&truth)?.rmse.unwrap() < 10.0);
    Ok(())
}

#[test]
fn derivatives_say_how_many_outputs_a_set_without_targets_has() -> Result<()> {
    let bare = |inputs| Dataset::unlabelled(random((5, inputs), 1).view());
    let along = |count| Ok::<_, Error>(with_tangents(bare(3)?, count));
    for (data, outputs) in [
        (bare(3)?.with_dydx(random((5, 3), 2).view())?, 1),
        (bare(3)?.with_dydx(random((5, 2, 3), 2).view())?, 2),
        (bare(1)?.with_dydx(random(5, 2).view())?, 1),
        (bare(1)?.with_dydx(random((5, 4), 2).view())?, 4),
        (along(2)?.with_slopes(random((5, 2), 2).view())?, 1),
        (along(1)?.with_slopes(random((5, 2), 2).view())?, 2),
        (along(2)?.with_slopes(random((5, 2, 3), 2).view())?, 3),
    ] {
        assert!(data.to_string().contains("(all unknown)"), "{data}");
        assert_eq!(small().epochs(1).fit(data)?.schema().outputs, outputs);
    }
    assert_refused(bare(3)?.with_dydx(random((5, 6), 2).view()), "must be 5×2×3");
    Ok(())
}

#[test]
fn large_values_keep_their_digits_however_late_the_first_known_one_is() -> Result<()> {
    let mut y = Array1::from_elem(1000, f64::NAN);
    (y[900], y[950]) = (1e9 + 1.0, 1e9 - 1.0);
    assert_eq!(Dataset::values(random((1000, 1), 1).view(), y.view())?.target_values().unwrap()[[950, 0]], 1e9 - 1.0);
    Ok(())
}

#[test]
fn scores_leave_out_unknown_values() -> Result<()> {
    let whole = values(4, 2, 3);
    let model = small().epochs(1).fit(&whole)?;
    let misses: Array2<f64> =
        array![[1.0, f64::NAN, f64::NAN], [f64::NAN, 2.0, f64::NAN], [-7.0, f64::NAN, f64::NAN], [f64::NAN; 3]];
    let y: Array2<f64> = misses + model.predict(&whole)?.values();
    let data = Dataset::values(whole.inputs().view(), y.view())?.with_dydx(model.jacobian(&whole)?.view())?;
    assert!(data.to_string().contains("(9 of 12 unknown)"), "{data}");
    for scores in [model.evaluate(&data)?, model.evaluate_under(Attack::Fgsm { epsilon: 0.0 }, &data)?] {
        assert_close(
            scores.output_rmse.iter().filter(|rmse| !rmse.is_nan()).chain(&scores.rmse),
            &[5.0, 2.0, 18f64.sqrt()],
            1e-5,
        );
        assert_close(scores.output_r2.iter().flatten(), [&(1.0 - 100.0 / (y[[0, 0]] - y[[2, 0]]).powi(2))], 1e-5);
    }
    Ok(())
}

#[test]
fn validation_and_folds_score_the_known_values() -> Result<()> {
    let mut training = small().epochs(3).validation(hill(10)).start(hill(50))?;
    while !training.is_finished() {
        training.advance()?;
    }
    let score = training.kept_epoch().unwrap().validation.unwrap();
    assert_close(&score.rmse, &training.finish()?.evaluate(&hill(10))?.rmse, 1e-4);

    // Rows without a value are never held out, so three are enough.
    let mut selection = small().folds(3).select(hill(3))?;
    while !selection.is_finished() {
        selection.advance()?;
    }
    assert!(selection.comparison().unwrap().candidates[0].score.unwrap().rmse.unwrap() < 1.0);
    assert!(small().validation_fraction(0.3).fit(hill(3))?.evaluate(&hill(100))?.rmse.unwrap() < 2.0);
    Ok(())
}

#[test]
fn what_needs_values_refuses_a_set_without_them() -> Result<()> {
    let (x, model) = (random((3, 2), 1), small().epochs(1).fit(hill(0))?);
    let no_slopes = Dataset::values(x.view(), array![1.0, f64::NAN, 2.0].view())?;
    assert_refused(small().fit(&no_slopes), "the training set has NaN in row 2, column 1");
    assert_refused(model.evaluate(&no_slopes), "only in a set with slopes");
    assert_refused(Search::new(&Device::cpu()).index(hill(99)), "NaN in row 100");
    assert_refused(small().validation_fraction(0.2).fit(hill(0)), "the training set has only slopes");
    assert_refused(small().validation_fraction(0.2).fit(hill(1)), "with known values");
    assert_refused(small().validation(hill(0)).fit(hill(5)), "the validation set has only slopes");
    assert_refused(small().folds(5).fit(hill(0)), "no known value");
    assert_refused(small().lambda(0.0).fit(hill(0)), "nothing to learn");
    assert_refused(model.evaluate_under(Attack::Fgsm { epsilon: 0.1 }, &hill(0)), "only slopes");
    let dydx = random((3, 2, 2), 2) * Array1::from(vec![1.0, f64::NAN]).insert_axis(Axis(1));
    assert_refused(
        small().fit(Dataset::unlabelled(x.view())?.with_dydx(dydx.view())?),
        "no known value or slope for column 2",
    );
    Ok(())
}
