//! Levenberg–Marquardt on values and slopes, in f64 on one core. Each iteration lowers
//!
//! ```text
//! F = ‖r(θ)‖² + α‖θ‖²    by the δ that minimises    ‖r + Jδ‖² + α‖θ + δ‖² + μ‖δ‖²
//! ```
//!
//! As α falls, θ nears the least-norm fit. The damping μ follows how well the linear model predicted the last step.

mod linear;
mod prior;
mod residuals;
mod run;

pub(crate) use prior::Prior;
pub(crate) use run::{PATH_STEP, SolverRun};

use super::PreparedData;
use crate::error::ensure;
use crate::math::real::vectorized;
use crate::network::Network;
use crate::{Result, Terms};
use faer::Col;
use linear::Linearization;
use residuals::Residuals;

/// An iteration gives up after raising the damping this many times.
const MOST_ATTEMPTS: usize = 8;
const MOST_CORRECTIONS: usize = 3;
/// The Jacobian may take 1 GiB, and an iteration some seconds.
const MOST_ENTRIES: usize = 1 << 27;
const MOST_UNKNOWNS: usize = 4096;

pub(crate) struct Solver {
    residuals: Residuals,
    linear: Linearization,
    /// The parameters are these times θ.
    scales: Vec<f64>,
    point: Point,
    damping: f64,
}

/// A θ with its residuals.
#[derive(Clone)]
struct Point {
    theta: Col<f64>,
    residuals: Col<f64>,
}

impl Point {
    fn objective(&self, decay: f64) -> f64 {
        self.residuals.squared_norm_l2() + decay * self.theta.squared_norm_l2()
    }
}

/// The arithmetic of one iteration. Building the Jacobian and the products with it are counted as the time they take.
pub(crate) fn iteration_flops(residuals: usize, parameters: usize) -> f64 {
    let (short, long) = (residuals.min(parameters) as f64, residuals.max(parameters) as f64);
    short * short * (long + 0.6 * short) + 150.0 * short * long
}

/// How many values and slopes an example has, known or not.
pub(crate) fn residuals_per_example(data: &PreparedData, lambda: f64) -> usize {
    data.schema.outputs * (1 + Residuals::tangent_counts(data, lambda).iter().sum::<usize>())
}

impl Solver {
    /// Starts from this network, to fit these rows.
    pub fn new(network: &Network, prior: &Prior, data: &PreparedData, rows: &[u32], lambda: f64) -> Result<Self> {
        let (most_residuals, parameters) =
            (rows.len() * residuals_per_example(data, lambda), network.parameter_count());
        ensure!(
            most_residuals.saturating_mul(parameters) <= MOST_ENTRIES
                && most_residuals.min(parameters) <= MOST_UNKNOWNS,
            Setting("optimizer"),
            "{most_residuals} values and slopes by {parameters} parameters are too many for Levenberg–Marquardt, which \
             takes at most {MOST_ENTRIES} in all and {MOST_UNKNOWNS} on the shorter side; use Adam or a smaller network"
        );
        let residuals = Residuals::new(network, data, rows, lambda)?;
        ensure!(residuals.len() > 0, Data, "no example with a weight has a known value or slope to fit");
        let mut solver = Self {
            linear: Linearization::new(residuals.len(), parameters)?,
            residuals,
            scales: prior.scales(network, data),
            point: Point { theta: Col::zeros(0), residuals: Col::zeros(0) },
            damping: 0.0,
        };
        let theta: Vec<f64> =
            network.parameters().zip(&solver.scales).map(|(one, scale)| f64::from(one) / scale).collect();
        solver.restore(&theta, 10.0 * prior.decays[0]);
        Ok(solver)
    }

    /// θ and the damping, which are all that later iterations depend on.
    pub fn state(&self) -> (Vec<f64>, f64) {
        (self.point.theta.iter().copied().collect(), self.damping)
    }

    pub fn restore(&mut self, theta: &[f64], damping: f64) {
        (self.point, self.damping) = (self.point_at(theta.iter().copied().collect()), damping);
    }

    fn parameters(&self, theta: &Col<f64>) -> Vec<f64> {
        theta.iter().zip(&self.scales).map(|(entry, scale)| entry * scale).collect()
    }

    fn point_at(&mut self, theta: Col<f64>) -> Point {
        let parameters = self.parameters(&theta);
        Point { residuals: self.residuals.at(&parameters).collect(), theta }
    }

    /// Copies the parameters into a network of the same sizes.
    pub fn read_parameters(&self, network: &mut Network) {
        network.parameters_mut().zip(self.parameters(&self.point.theta)).for_each(|(into, value)| *into = value as f32);
    }

    pub fn terms(&self) -> Terms {
        self.residuals.terms(self.point.residuals.iter().copied())
    }

    /// Takes one step with this α, or none if no damping gives a step that lowers F.
    pub fn iterate(&mut self, decay: f64) {
        let parameters = self.parameters(&self.point.theta);
        self.linear.update(|jacobian| {
            vectorized(
                #[inline(always)]
                || self.residuals.gradients(&parameters, &self.scales, jacobian),
            )
        });
        for _ in 0..MOST_ATTEMPTS {
            if let Some((point, agreement)) = self.step(decay) {
                self.damping *= match agreement {
                    0.6.. => 0.25,
                    0.25.. => 1.0,
                    _ => 2.0,
                };
                return self.point = point;
            }
            self.damping = (4.0 * self.damping).clamp(0.1 * decay, 1e12);
        }
    }

    /// A better point, with the share of the predicted gain that it has.
    fn step(&mut self, decay: f64) -> Option<(Point, f64)> {
        let (here, ridge) = (self.point.clone(), decay + self.damping);
        self.linear.factorize(ridge).then_some(())?;
        // The two penalties add up to one that pulls δ towards this.
        let centre = &here.theta * (-decay / ridge);
        let step = &centre - self.linear.solve(&here.residuals + self.linear.times(&centre));
        let predicted = Point { theta: &here.theta + &step, residuals: &here.residuals + self.linear.times(&step) };
        let gain = |point: &Point| here.objective(decay) - point.objective(decay);
        let (hoped_for, mut best) = (gain(&predicted), self.point_at(predicted.theta.clone()));

        // The fits lie along a curved valley, which a straight step soon leaves. The same factor gives the way back for
        // a fraction of an iteration's cost, as in geodesic acceleration (Transtrum and Sethna 2012).
        for _ in 0..MOST_CORRECTIONS {
            if gain(&best) > 0.75 * hoped_for || !gain(&best).is_finite() {
                break;
            }
            let curvature = &best.residuals - &here.residuals - self.linear.times(&(&best.theta - &here.theta));
            let corrected = &predicted.theta - self.linear.solve(curvature);
            match self.point_at(corrected) {
                corrected if gain(&corrected) > gain(&best) => best = corrected,
                _ => break,
            }
        }
        let agreement = gain(&best) / hoped_for;
        (gain(&best) > 0.0).then_some((best, agreement))
    }
}
