//! Levenberg–Marquardt, committees with their bands, bad slopes, and the subspace of the slopes.

use crate::fixtures::{assert_close, gpu, gradient, random, seeded, values, with_tangents};
use ndarray::{Array1, Array2, ArrayView1, Axis, array, s};
use proptest::prelude::*;
use tangentprop::Optimizer::LevenbergMarquardt;
use tangentprop::{Activation, Dataset, Device, Error, Model, Result, Trainer, Training};

fn trainer<'a>() -> Trainer<'a> {
    Trainer::new(&Device::cpu())
}

/// Inputs, values and gradients of a smooth function of three inputs in unequal units.
fn runs(count: usize, seed: u64) -> (Array2<f64>, Array1<f64>, Array2<f64>) {
    let x = random((count, 3), seed) * array![1.0, 10.0, 0.1];
    let growth = |x: ArrayView1<f64>| (0.7 * x[0] + 4.0 * x[2]).exp();
    let y = x.map_axis(Axis(1), |x| 50.0 + growth(x) + (0.15 * x[1]).sin());
    let slope = |x: ArrayView1<f64>| [0.7 * growth(x), 0.15 * (0.15 * x[1]).cos(), 4.0 * growth(x)];
    let dydx = Array2::from(x.rows().into_iter().map(slope).collect::<Vec<_>>());
    (x, y, dydx)
}

fn dataset((x, y, dydx): &(Array2<f64>, Array1<f64>, Array2<f64>)) -> Dataset {
    Dataset::values(x.view(), y.view()).unwrap().with_dydx(dydx.view()).unwrap()
}

fn rmse(model: &Model, test: &Dataset) -> f64 {
    model.evaluate(test).unwrap().rmse.unwrap()
}

fn to_end(mut training: Training) -> Result<Model> {
    while !training.is_finished() {
        training.advance()?;
    }
    training.finish()
}

proptest! {
    #![proptest_config(seeded(24))]

    /// The stepper computes Ẽ and its gradient by another route, so this checks the residuals and their Jacobian.
    #[test]
    fn levenberg_marquardt_ends_where_the_steppers_gradient_vanishes(
        inputs in 1..4usize, outputs in 1..4usize, tangents in 0..3usize, has_dydx: bool, is_weighted: bool,
        activation in prop::sample::select(vec![Activation::Silu, Activation::Tanh, Activation::Sine]),
    ) {
        let with_gaps = |slopes: ndarray::Array3<f64>| slopes.mapv(|slope| if slope > 0.7 { f64::NAN } else { slope });
        let mut data = with_tangents(values(3, inputs, outputs), tangents);
        if tangents > 0 && tangents < inputs && !has_dydx {
            data = data.with_slopes(with_gaps(random((3, tangents, outputs), 4)).view())?;
        }
        if has_dydx {
            data = data.with_dydx(with_gaps(random((3, outputs, inputs), 5)).view())?;
        }
        if is_weighted {
            data = data.with_weights(array![1.0, 3.0, 0.5].view())?;
        }
        let lambda = (has_dydx || tangents > 0).then_some(0.4);
        let solver = trainer().optimizer(LevenbergMarquardt).hidden([12, 12]).activation(activation).lambda(lambda);
        // Three random points would give a sine network a frequency at which no solver converges.
        let solver = solver.frequency((activation == Activation::Sine).then_some(1.0));
        let terms_after = |epochs: usize| -> Result<_> {
            let mut training = solver.clone().epochs(epochs).start(&data)?;
            while training.advance()?.is_some() {}
            let (reported, model) = (training.kept_epoch().unwrap().terms.objective, training.finish()?);
            let mut stepper = Trainer::new(&Device::reference()).start_from(&model).lambda(lambda).stepper(&data)?;
            let (objective, gradient) = gradient(&mut stepper, 3);
            Ok((reported, objective, gradient.iter().map(|entry| entry * entry).sum::<f64>().sqrt()))
        };
        let (reported, objective, _) = terms_after(1)?;
        prop_assert!((reported - objective).abs() < 1e-4 * (1.0 + objective), "{reported} is not {objective}");
        let (_, _, length) = terms_after(120)?;
        prop_assert!(length < 0.02, "the gradient's length is {length}");
    }
}

#[test]
fn a_committee_beats_one_network_and_knows_its_error() -> Result<()> {
    let (data, test) = (dataset(&runs(24, 1)), runs(1000, 2));
    let (model, single) = (trainer().fit(&data)?, trainer().hidden([64, 64]).fit(&data)?);
    assert_eq!((model.members().len(), single.members().len()), (5, 1));
    let error = rmse(&model, &dataset(&test));
    assert!(10.0 * error < rmse(&single, &dataset(&test)), "{error}");
    let claimed = model.accuracy().unwrap().rmse[0].unwrap();
    assert!(claimed > error / 5.0 && claimed < 5.0 * error, "{claimed} against {error}");

    let (errors, std) = (&model.predict(test.0.view())?.values().column(0) - &test.1, model.std(test.0.view())?);
    let covered = errors.iter().zip(&std).filter(|(error, std)| error.abs() < 1.96 * **std).count();
    assert!(covered > 750 && std.mean().unwrap() < 5.0 * error, "{covered} are covered");
    let line = array![[0.0, 0.0, 0.0], [2.0, 0.0, 0.0], [4.0, 0.0, 0.0]];
    let widths = model.std(line.view())?;
    assert!(widths[[1, 0]] > 10.0 * widths[[0, 0]] && widths[[2, 0]] > 2.0 * widths[[1, 0]], "{widths}");
    assert_eq!(model.outside(line.view())?, [false, true, true]);

    assert_eq!(Model::from_bytes(&model.to_bytes())?.std(line.view())?, widths);
    assert!(matches!(single.std(line.view()), Err(Error::Setting(_))));
    Ok(())
}

#[test]
fn a_committee_does_not_depend_on_threads_or_on_being_resumed() -> Result<()> {
    let (data, file) = (dataset(&runs(10, 1)), tempfile::NamedTempFile::new().unwrap());
    let whole = Trainer::new(&Device::cpu().with_threads(1)).fit(&data)?.to_bytes();
    let mut selection = Trainer::new(&Device::cpu().with_threads(3)).select(&data)?;
    while selection.progress().is_none_or(|share| share < 0.15) {
        selection.advance()?;
    }
    selection.save_checkpoint(&file)?;
    let mut resumed = trainer().select(&data)?;
    resumed.resume(&file)?;
    let mut training = resumed.finish()?;
    training.save_checkpoint(&file)?;
    training.resume(&file)?;
    assert_eq!(to_end(training)?.to_bytes(), whole);
    Ok(())
}

#[test]
fn levenberg_marquardt_resumes_to_the_same_bits() -> Result<()> {
    let (data, file) = (dataset(&runs(20, 1)), tempfile::NamedTempFile::new().unwrap());
    let start = || trainer().optimizer(LevenbergMarquardt).hidden([8]).epochs(12).validation_fraction(0.2).start(&data);
    let mut first = start()?;
    (0..5).try_for_each(|_| first.advance().map(drop))?;
    first.save_checkpoint(&file)?;
    let mut second = start()?;
    second.resume(&file)?;
    assert_eq!(second.history(), first.history());
    assert_eq!(to_end(second)?.to_bytes(), to_end(first)?.to_bytes());
    Ok(())
}

#[test]
fn a_run_that_contradicts_the_rest_is_left_out() -> Result<()> {
    let (clean, test) = (runs(30, 1), dataset(&runs(500, 2)));
    let usual = trainer().members(2).fit(dataset(&clean))?;
    assert_eq!(usual.recipe().unwrap().left_out, [0usize; 0]);
    for factor in [100.0, -1.0] {
        let mut spoiled = clean.clone();
        spoiled.2.row_mut(7).mapv_inplace(|slope| factor * slope);
        let model = trainer().members(2).fit(dataset(&spoiled))?;
        assert_eq!(model.recipe().unwrap().left_out, [7], "times {factor}");
        assert!(rmse(&model, &test) < 5.0 * rmse(&usual, &test), "times {factor}");
    }
    Ok(())
}

#[test]
fn slopes_that_contradict_the_values_are_refused() -> Result<()> {
    let (x, y, dydx) = runs(30, 1);
    let with = |factors: [f64; 3]| dataset(&(x.clone(), y.clone(), &dydx * &Array1::from(factors.to_vec())));
    let refusal =
        |data: Dataset| trainer().fit(data.with_names(["a", "b", "c"], ["y"]).unwrap()).unwrap_err().to_string();
    assert!(refusal(with([-1.0; 3])).contains("the slopes contradict the values: with the opposite sign"));
    for factor in [1000.0, 0.001] {
        let message = refusal(with([1.0, factor, 1.0]));
        assert!(message.contains("along `b`") && message.contains("other units"), "{message}");
    }
    let directions = random((30, 2, 3), 3) * array![1.0, 10.0, 0.1];
    let forces = -(&directions * &dydx.view().insert_axis(Axis(1))).sum_axis(Axis(2));
    let along = Dataset::values(x.view(), y.view())?.with_tangents(directions.view())?.with_slopes(forces.view())?;
    assert!(refusal(along).contains("forces"));
    trainer().members(1).fit(with([-1.0; 3]).with_any_scale()).map(drop)
}

/// Noisy payoffs of the mean of 24 inputs, and the exact slopes of their expectation.
fn payoffs(count: usize) -> (Dataset, Array2<f64>, Array2<f64>) {
    let x = random((count, 24), 1);
    let level = x.sum_axis(Axis(1)) / 8f64.sqrt();
    let end = &level + &random(count, 2);
    let along_all = |slopes: Array1<f64>| Array2::from_shape_fn(x.dim(), |(row, _)| slopes[row] / 8f64.sqrt());
    let noisy = along_all(end.mapv(|end| f64::from(end > 0.0)));
    let exact = along_all(level.mapv(|level| (0.5 + level / 2.0).clamp(0.0, 1.0)));
    (dataset(&(x.clone(), end.mapv(|end| end.max(0.0)), noisy)), x, exact)
}

#[test]
fn noisy_slopes_of_many_inputs_are_fitted_in_their_subspace() -> Result<()> {
    let (data, x, exact) = payoffs(1000);
    let error = |model: &Model| -> Result<f64> {
        Ok(((&model.jacobian(x.view())?.slice(s![.., 0, ..]) - &exact).pow2().sum() / exact.pow2().sum()).sqrt())
    };
    let (chosen, whole) = (trainer().fit(&data)?, trainer().folds(0).fit(&data)?);
    assert_eq!((chosen.recipe().unwrap().rank, chosen.schema().inputs), (1, 24));
    assert!(error(&chosen)? < 0.1 && 2.0 * error(&chosen)? < error(&whole)?, "{} {}", error(&chosen)?, error(&whole)?);
    Ok(())
}

#[test]
fn a_subspace_of_full_rank_loses_nothing_and_takes_validation() -> Result<()> {
    let (data, test) = (dataset(&runs(30, 1)), dataset(&runs(200, 2)));
    let mut training = trainer().optimizer(LevenbergMarquardt).hidden([12]).rank(3).validation(&test).start(&data)?;
    while training.advance()?.is_some() {}
    let validated = training.kept_epoch().unwrap().validation.unwrap().rmse.unwrap();
    assert!(validated < 0.01, "{validated}");
    assert_close(&[rmse(&training.finish()?, &test)], &[validated], 0.02);
    Ok(())
}

#[test]
fn noise_without_slopes_is_not_fitted_and_is_in_the_band() -> Result<()> {
    let ((x, y, _), test) = (runs(150, 1), runs(500, 2));
    // Its standard deviation is 0.29.
    let model = trainer().fit(Dataset::values(x.view(), (y + 0.5 * random(150, 3)).view())?)?;
    let (error, std) = (rmse(&model, &dataset(&test)), model.std(test.0.view())?.mean().unwrap());
    assert!(error < 0.15 && std > 0.2 && std < 0.4, "{error} {std}");
    Ok(())
}

#[test]
fn repeated_runs_do_not_make_the_error_look_small() -> Result<()> {
    let (once, test) = (dataset(&runs(6, 1)), dataset(&runs(300, 2)));
    let model = trainer().fit(once.select(&[0, 1, 2, 3, 4, 5].repeat(2))?)?;
    let (printed, error) = (model.accuracy().unwrap().rmse[0].unwrap(), rmse(&model, &test));
    // Six runs give only a rough figure, but one from their copies would be a million times too small.
    assert!(printed > error / 20.0, "{printed} {error}");
    assert!(trainer().fit(once.select(&[0; 6])?)?.accuracy().is_none());
    Ok(())
}

#[test]
fn many_noisy_runs_get_only_the_member_that_is_least_free() -> Result<()> {
    let (x, y, _) = runs(3000, 1);
    let model = trainer().fit(Dataset::values(x.view(), (y + 2.0 * random(3000, 3)).view())?)?;
    let recipe = model.recipe().unwrap();
    assert_eq!((recipe.members, recipe.optimizer), (1, tangentprop::Optimizer::Adam));
    // The noise has the standard deviation 1.15.
    assert!((model.std(x.view())?.mean().unwrap() - 1.15).abs() < 0.3);
    Ok(())
}

#[test]
fn naming_the_network_or_the_device_gives_that_one_network() -> Result<()> {
    let data = dataset(&runs(65, 1));
    let recipe = |trainer: Trainer| trainer.start(&data).map(|training| training.recipe().clone());
    let named = recipe(trainer().epochs(3))?;
    assert_eq!((named.members, named.start_scale, named.batch), (1, 1.0, 65));
    assert_eq!(recipe(trainer().folds(0))?.members, 1);
    let copies = trainer().hidden([4]).epochs(20).members(3).fit(&data)?;
    let members = copies.members();
    assert_close(members.iter().map(|(weight, _)| weight), &[1.0 / 3.0; 3], 1e-9);
    assert_ne!(members[0].1.layers().next(), members[1].1.layers().next());
    assert!(copies.accuracy().is_some());

    let name = |trainer: Trainer| match trainer.fit(&data) {
        Err(Error::Setting(error)) => error.name,
        other => panic!("{other:?}"),
    };
    let solver = || trainer().optimizer(LevenbergMarquardt);
    assert_eq!(name(solver().learning_rate(0.1)), Some("learning_rate"));
    assert_eq!(name(solver().double_backprop(1.0)), Some("optimizer"));
    assert_eq!(name(solver().hidden([2000, 2000])), Some("optimizer"));
    assert_eq!(name(trainer().rank(4)), Some("rank"));
    assert_eq!(name(Trainer::new(&gpu()).optimizer(LevenbergMarquardt)), Some("optimizer"));
    Ok(())
}
