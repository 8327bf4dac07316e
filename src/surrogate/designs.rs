//! The networks that a search chooses among. Different ones win by a factor of a hundred on different functions.

use crate::Activation::{self, Silu, Sine, Softplus};
use crate::train::SMALL_START;
use crate::train::solver::Prior;
use crate::{Optimizer, Settings};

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

    /// Adam for about so many steps, which is too few to learn the noise.
    pub fn short(steps: usize, steps_per_epoch: usize) -> Self {
        let settings =
            Settings { epochs: Some(steps.div_ceil(steps_per_epoch)), start_scale: Some(SMALL_START), ..Settings::default() };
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

    /// A quick fit, to find bad runs and to tell how hard the function is.
    pub fn screening() -> Self {
        solved("a quick fit", &[10, 10, 10], Silu, 19, prior(0.6, 5.0, 0.5, 0.6, [1.0, 1e-5]))
    }

    /// The designs for Levenberg–Marquardt. Where the quick fit did badly, the function is rough or noisy.
    pub fn pool(is_rough: bool, has_slopes: bool) -> Vec<Self> {
        if let Ok(text) = std::env::var(if is_rough { "TP_ROUGH" } else { "TP_POOL" }) {
            let list: Vec<(Vec<usize>, Activation, usize, f64, f64, f64, f64, [f64; 2], f64)> = serde_json::from_str(&text).unwrap();
            return list.into_iter().enumerate().map(|(at, (h, a, it, s, c, p, g, d, l))| {
                let one = Self { seed: at as u64, ..solved("tuned", &h, a, it, prior(s, c, p, g, d)) };
                if has_slopes { one.with_lambda(l) } else { one }
            }).collect();
        }
        let _ = (Sine, Softplus);
        vec![Self::screening()]
    }
}

const fn prior(input_scale: f64, output_scale: f64, relevance: f64, first_spread: f64, decays: [f64; 2]) -> Prior {
    Prior { input_scale, output_scale, relevance, first_spread, decays }
}

fn solved(name: &'static str, hidden: &[usize], activation: Activation, iterations: usize, prior: Prior) -> Design {
    let settings = Settings {
        hidden: Some(hidden.into()),
        activation: Some(activation),
        optimizer: Some(Optimizer::LevenbergMarquardt),
        epochs: Some(iterations),
        ..Settings::default()
    };
    Design { name, settings, prior, seed: 0 }
}
