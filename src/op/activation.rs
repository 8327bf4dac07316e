//! The hidden layers' nonlinearity.

use serde::{Deserialize, Serialize};

/// The function σ applied after each hidden layer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Activation {
    /// a · sigmoid(a)
    #[default]
    Silu,
    /// tanh(a)
    Tanh,
    /// 1 / (1 + exp(−a))
    Sigmoid,
    /// ln(1 + exp(a))
    Softplus,
    /// max(a, 0), which gains little from a penalty on derivatives
    Relu,
    /// sin(a)
    Sine,
}

impl Activation {
    /// Every activation.
    pub const ALL: [Self; 6] = [Self::Silu, Self::Tanh, Self::Sigmoid, Self::Softplus, Self::Relu, Self::Sine];
}

impl std::fmt::Display for Activation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}
