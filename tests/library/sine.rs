//! Sine networks: their frequency, and what they learn with default settings.

use crate::fixtures::*;
use ndarray::{Array2, Axis};
use std::f64::consts::PI;
use tangentprop::*;

fn sine<'a>() -> Trainer<'a> {
    Trainer::new(&Device::cpu().with_threads(1)).activation(Activation::Sine)
}

/// sin(k·x) with this many cycles across [−1, 1] in each input, plus noise: as values, both, and slopes alone.
fn wave(x: &Array2<f64>, cycles: f64, noise: f64) -> [Dataset; 3] {
    let phases = PI * cycles * x.sum_axis(Axis(1));
    let dydx = (PI * cycles * phases.cos()).insert_axis(Axis(1)) * Array2::<f64>::ones(x.dim());
    let values = Dataset::values(x.view(), (phases.sin() + noise * random(x.nrows(), 7)).view()).unwrap();
    let [both, slopes] = [values.clone(), Dataset::unlabelled(x.view()).unwrap()].map(|set| set.with_dydx(dydx.view()));
    [values, both.unwrap(), slopes.unwrap()]
}

fn frequency(trainer: Trainer, data: &Dataset) -> f64 {
    trainer.stepper(data).unwrap().recipe().frequency.unwrap()
}

#[test]
fn the_frequency_follows_the_data_in_any_form_and_ignores_noise() {
    for (inputs, cycles, noise) in [(1, 2.0, 0.3), (1, 60.0, 0.0), (2, 3.0, 0.0)] {
        let radians_per_unit = PI * cycles * (inputs as f64).sqrt();
        // From slopes alone, the values' spread is itself an estimate.
        for (data, tolerance) in wave(&random((1000, inputs), 1), cycles, noise).iter().zip([0.3, 0.1, 0.7]) {
            assert_close([&frequency(sine(), data)], [&(radians_per_unit / 3f64.sqrt())], tolerance);
            assert_close([&frequency(sine().normalize(false), data)], [&radians_per_unit], tolerance);
        }
    }
}

#[test]
fn data_that_says_nothing_still_gets_a_frequency() -> Result<()> {
    let (same, varied) = (Array2::<f64>::ones((6, 2)), random((6, 2), 1));
    let [still, flat] = [[&same, &varied], [&varied, &same]].map(|[x, y]| Dataset::values(x.view(), y.view()));
    for data in [still?, flat?, values(1, 2, 1), classes(8, 3, 2), images(8)] {
        assert!((0.1..10.0).contains(&frequency(sine().hidden([4]), &data)), "{data}");
    }
    Ok(())
}

#[test]
fn a_given_frequency_is_the_length_of_the_first_layers_weights() -> Result<()> {
    let model = sine().hidden([500]).frequency(7.0).stepper(values(20, 5, 1))?.model()?;
    let squares: f32 = model.layers().next().unwrap().0.iter().map(|weight| weight * weight).sum();
    assert_close([&f64::from(squares / 500.0).sqrt()], [&7.0], 0.05);
    Ok(())
}

#[test]
fn a_fast_wave_and_a_slow_one_in_six_inputs_are_learned() -> Result<()> {
    for (inputs, cycles) in [(1, 60.0), (6, 0.25)] {
        let [_, test, _] = wave(&random((500, inputs), 2), cycles, 0.0);
        let [values, both, slopes] =
            wave(&random((1000, inputs), 1), cycles, 0.0).map(|data| sine().fit(data)?.evaluate(&test));
        let errors = [values?.rmse, both?.rmse, slopes?.relative_slope_error[0][0]];
        assert!(errors.iter().all(|error| error.is_some_and(|error| error < 0.05)), "{inputs} inputs: {errors:?}");
    }
    Ok(())
}

#[test]
fn a_checkpoint_without_a_frequency_resumes() -> Result<()> {
    let (data, file) = (values(20, 2, 1), tempfile::NamedTempFile::new().unwrap());
    let start = || sine().hidden([4]).epochs(2).start(&data);
    let mut training = start()?;
    training.advance()?;
    training.save_checkpoint(&file)?;
    // Renaming the field hides it, as in a file from before the setting existed.
    let mut bytes = std::fs::read(&file).unwrap();
    let at = bytes.windows(9).position(|word| word == b"frequency").unwrap();
    bytes[at] = b'_';
    std::fs::write(&file, bytes).unwrap();

    let mut resumed = start()?;
    resumed.resume(&file)?;
    assert_eq!((resumed.recipe().frequency, resumed.progress()), (None, training.progress()));
    Ok(())
}
