//! The networks that a search chooses among. Different ones win by a factor of a hundred on different functions.

use crate::Activation::{self, Silu, Sine, Softplus};
use crate::train::SMALL_START;
use crate::train::solver::Prior;
use crate::{Optimizer, Recipe, Settings};

const DEEP: &[usize] = &[12, 12, 12];
const WIDE: &[usize] = &[48];
const SMALLEST: &[usize] = &[10, 10, 10];
const FAST: f64 = 2.5;
const ITERATIONS: usize = 49;
const SCREENING_ITERATIONS: usize = 22;

/// A network and a way to train it.
#[derive(Clone)]
pub(super) struct Design {
    pub name: &'static str,
    /// To be added to the user's.
    pub settings: Settings,
    /// For Levenberg–Marquardt.
    pub prior: Prior,
    /// Added to the user's seed.
    pub seed: u64,
}

impl Design {
    /// The recipe that the user's settings give.
    pub fn usual(seed: u64) -> Self {
        Self { name: "the usual recipe", settings: Settings::default(), prior: Prior::USUAL, seed }
    }

    /// A small network by Adam for about so many steps, which is too few to learn the noise.
    pub fn short(steps: usize, steps_per_epoch: usize) -> Self {
        let settings = Settings {
            hidden: Some(vec![64, 64]),
            epochs: Some(steps.div_ceil(steps_per_epoch)),
            learning_rate: Some(0.01),
            start_scale: Some(SMALL_START),
            ..Settings::default()
        };
        Self { name: "a short run", settings, ..Self::usual(0) }
    }

    pub fn in_subspace(&self, rank: usize) -> Self {
        Self { settings: Settings { rank: Some(rank), ..self.settings.clone() }, ..self.clone() }
    }

    pub fn with_lambda(self, lambda: f64) -> Self {
        Self { settings: Settings { lambda: Some(lambda), ..self.settings }, ..self }
    }

    pub fn is_solved(&self) -> bool {
        self.settings.optimizer == Some(Optimizer::LevenbergMarquardt)
    }

    /// Whether it is a sine network for fast waves, and the data has none.
    pub fn is_needless(&self, recipe: &Recipe) -> bool {
        self.is_solved()
            && self.settings.frequency.is_none()
            && recipe.frequency.is_some_and(|frequency| frequency < FAST)
    }

    /// A quick fit, to find bad runs and to tell how hard the function is.
    pub fn screening() -> Self {
        let design = solved("a quick fit", SMALLEST, Silu, prior(0.8, 10.0, 0.5, 0.6, [1.0, 1e-5]));
        Self { settings: Settings { epochs: Some(SCREENING_ITERATIONS), ..design.settings }, ..design }
    }

    /// The same design with the quick fit's widths, if it is a deep one.
    pub fn narrowed(self) -> Option<Self> {
        let is_deep = self.settings.hidden.as_deref() == Some(DEEP);
        is_deep.then(|| Self { settings: Settings { hidden: Some(SMALLEST.into()), ..self.settings }, ..self })
    }

    /// The designs for Levenberg–Marquardt. Those for a rough or noisy function have smaller output scales, and start
    /// from a stronger decay. They were picked from random ones, for how well they complement each other.
    pub fn pool(is_rough: bool, has_slopes: bool) -> Vec<Self> {
        // With many slopes for each value, these weigh the values more.
        let for_values = |design: Self| if has_slopes { design.with_lambda(0.1) } else { design };
        let mut pool = vec![
            solved("deep SiLU", DEEP, Silu, prior(1.0, 50.0, 0.0, 0.6, [0.1, 1e-9])),
            for_values(solved("wide sine", WIDE, Sine, prior(0.6, 15.0, 0.5, 0.3, [1e-3, 1e-10]))),
            for_values(solved("wide SiLU", WIDE, Silu, prior(1.0, 2.0, 0.5, 0.3, [0.5, 1e-9]))),
        ];
        pool.extend(match is_rough {
            false => [
                solved("deep sine", DEEP, Sine, prior(0.6, 50.0, 0.5, 0.3, [0.1, 1e-9])),
                for_values(solved("deep softplus", DEEP, Softplus, prior(0.35, 15.0, 0.5, 1.2, [0.01, 1e-9]))),
            ],
            true => [
                for_values(solved("restrained SiLU", DEEP, Silu, prior(1.0, 2.0, 0.0, 0.3, [0.03, 1e-9]))),
                solved("restrained softplus", &[16, 16], Softplus, prior(0.7, 2.0, 0.5, 0.5, [5.0, 1e-7])),
            ],
        });
        // Its frequency follows the data, and the other sine networks have the frequency 1.
        let mut fast = solved("fast sine", WIDE, Sine, prior(1.0, 2.0, 0.5, 1.0, [0.01, 1e-9]));
        fast.settings.frequency = None;
        pool.extend(is_rough.then_some(fast));
        pool
    }
}

const fn prior(input_scale: f64, output_scale: f64, relevance: f64, first_spread: f64, decays: [f64; 2]) -> Prior {
    Prior { input_scale, output_scale, relevance, first_spread, decays }
}

fn solved(name: &'static str, hidden: &[usize], activation: Activation, prior: Prior) -> Design {
    let settings = Settings {
        hidden: Some(hidden.into()),
        activation: Some(activation),
        frequency: (activation == Sine).then_some(1.0),
        optimizer: Some(Optimizer::LevenbergMarquardt),
        epochs: Some(ITERATIONS),
        ..Settings::default()
    };
    Design { name, settings, prior, seed: 0 }
}
