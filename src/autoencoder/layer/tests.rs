use super::*;
use crate::Terms;
use crate::backend::Store;

const INPUTS: usize = 5;
const UNITS: usize = 7;

/// The terms and gradient at these parameters, for one example.
fn run(x: &[f32], loss: Loss, parameters: &[f64]) -> (Terms, Vec<f64>) {
    let examples = Examples::of(Table::new(x.into(), INPUTS));
    let (tensors, pass) =
        tensors_and_pass(&Dense::zeroed(INPUTS, UNITS).unwrap(), &examples[Field::Inputs], loss, 0.75).unwrap();
    let mut engine = Runner::new(&Device::reference(), &tensors).unwrap();
    engine.write(Store::Values, parameters).unwrap();
    let pass = engine.load(pass, &examples, 1, Reuse::Never).unwrap();
    engine.run(pass, Minibatch::new(&examples, &[0], Key(0))).unwrap();
    (engine.take_terms().unwrap(), engine.take_gradient().unwrap())
}

fn slope(at: &[f64], along: usize, function: impl Fn(&[f64]) -> f64) -> f64 {
    let moved = |by: f64| {
        function(&at.iter().zip(0..).map(|(value, axis)| value + by * f64::from(axis == along)).collect::<Vec<_>>())
    };
    (moved(1e-6) - moved(-1e-6)) / 2e-6
}

#[test]
fn the_contraction_is_the_squared_jacobian_and_the_gradient_is_the_objectives_slope() {
    let parameters: Vec<f64> = (0..(INPUTS + 1) * UNITS + INPUTS).map(|at| Key(1).uniform(at).into()).collect();
    for (x, loss) in [([0.1, 0.9, 0.0, 1.0, 0.4], Loss::Bernoulli), ([-1.0, 2.0, 0.3, 0.0, 0.7], Loss::Squared)] {
        let (terms, gradient) = run(&x, loss, &parameters);
        let code = |unit: usize, x: &[f64]| {
            let sum: f64 = parameters[unit * INPUTS..].iter().zip(x).map(|(weight, x)| weight * x).sum();
            1.0 / (1.0 + (-sum - parameters[UNITS * INPUTS + unit]).exp())
        };
        let jacobian = (0..UNITS * INPUTS).map(|at| slope(&x.map(f64::from), at % INPUTS, |x| code(at / INPUTS, x)));
        assert!((terms.penalty - jacobian.map(|slope| slope * slope).sum::<f64>()).abs() < 1e-8);
        assert!((terms.objective - terms.fit - 0.75 * terms.penalty).abs() < 1e-12);
        for (at, found) in gradient.into_iter().enumerate() {
            assert!(
                (found - slope(&parameters, at, |parameters| run(&x, loss, parameters).0.objective)).abs() < 1e-7,
                "{at}"
            );
        }
    }
}
