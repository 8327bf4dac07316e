//! A surrogate model from a simulator that gives slopes, and its use inside a solver.
//!
//! `cargo run --release --example surrogate`

use ndarray::{Array1, Array2};
use tangentprop::{Dataset, Device, Result, Trainer};

/// The range in metres of a throw, and its derivatives by the speed, the angle and the height.
fn throw(&[speed, angle, height]: &[f64; 3]) -> (f64, [f64; 3]) {
    const GRAVITY: f64 = 9.81;
    let (up, ahead) = (speed * angle.sin(), speed * angle.cos());
    let landing = (up * up + 2.0 * GRAVITY * height).sqrt();
    let time = (up + landing) / GRAVITY;
    let by_up = ahead * time / landing;
    (ahead * time, [angle.cos() * time + angle.sin() * by_up, ahead * by_up - up * time, ahead / landing])
}

/// Throws spread evenly over the three ranges.
fn simulate(runs: std::ops::Range<usize>) -> Result<(Dataset, Array2<f64>)> {
    let spread = |run: usize| [0.819_173, 0.671_044, 0.549_700].map(|step| (step * run as f64).fract());
    let x: Vec<[f64; 3]> = runs.map(spread).map(|[a, b, c]| [5.0 + 20.0 * a, 0.1 + 1.3 * b, 0.5 + 10.0 * c]).collect();
    let (y, dydx): (Vec<_>, Vec<_>) = x.iter().map(throw).unzip();
    Ok((Dataset::values(Array2::from(x).view(), Array1::from(y).view())?, Array2::from(dydx)))
}

fn main() -> Result<()> {
    let ((runs, dydx), (test, _)) = (simulate(1..21)?, simulate(100..2100)?);
    let device = Device::auto();
    let plain = Trainer::new(&device).fit(&runs)?;
    let sloped = Trainer::new(&device).fit(runs.with_dydx(dydx.view())?)?;
    for (name, model) in [("values alone", &plain), ("values and slopes", &sloped)] {
        let found = model.evaluate(&test)?.rmse.unwrap_or(f64::NAN);
        let claimed = model.accuracy().and_then(|accuracy| accuracy.rmse[0]).unwrap_or(f64::NAN);
        println!("from 20 runs, {name}: RMSE {found:.3} m, and {claimed:.3} m by cross-validation");
    }

    // Newton's method for the best angle at 15 m/s from 5 m up. An evaluator takes microseconds.
    let (mut evaluator, mut angle) = (sloped.evaluator::<f64>()?, 0.5);
    for _ in 0..5 {
        let (_, gradient, hessian) = evaluator.with_hessian(&[15.0, angle, 5.0])?;
        angle -= gradient[1] / hessian[4];
    }
    let exact = (15.0 / (15.0f64.powi(2) + 2.0 * 9.81 * 5.0).sqrt()).atan();
    println!("the best angle: {:.1}°, and by the formula {:.1}°", angle.to_degrees(), exact.to_degrees());
    let best = ndarray::array![[15.0, angle, 5.0]];
    let (range, std) = (sloped.predict(best.view())?.values()[[0, 0]], sloped.std(best.view())?[[0, 0]]);
    println!("its range: {range:.3} ± {:.3} m, and by the formula {:.3} m", 1.96 * std, throw(&[15.0, angle, 5.0]).0);
    Ok(())
}
