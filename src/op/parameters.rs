//! The numbers that a back end keeps between passes, and how a step changes them.

pub(crate) type TensorId = usize;

/// A weight matrix, or with one input a bias or a vector of constants.
#[derive(Clone, Debug)]
pub(crate) struct Tensor {
    pub outputs: usize,
    pub inputs: usize,
    /// The starting values, outputs × inputs.
    pub values: Vec<f32>,
    pub learning: Learning,
}

impl Tensor {
    pub fn vector(values: Vec<f32>, learning: Learning) -> Self {
        Self { outputs: values.len(), inputs: 1, values, learning }
    }

    /// Appends this to a list, and says where it went.
    pub fn add_to(self, tensors: &mut Vec<Self>) -> TensorId {
        tensors.push(self);
        tensors.len() - 1
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Learning {
    Frozen,
    /// By the optimiser, at this multiple of the learning rate.
    Optimised(f32),
    /// By plain descent at this fixed rate. With the gradient (value − sample), that keeps a running mean.
    Averaged(f32),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Layer {
    pub weights: TensorId,
    pub bias: TensorId,
    /// Whether the layer uses the transpose of another's weights.
    pub tied: bool,
}

/// One optimiser step.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Update {
    pub rate: f64,
    /// Decoupled: each step shrinks a parameter by rate × decay.
    pub decay: f64,
    pub rule: Rule,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Rule {
    /// `corrections` make up for the two moments having started at zero.
    Adam {
        corrections: [f64; 2],
    },
    Sgd {
        momentum: f64,
    },
}

impl Rule {
    pub const BETAS: [f64; 2] = [0.9, 0.999];
    pub const EPSILON: f64 = 1e-8;

    /// Adam's rule at a step, counted from 1.
    pub fn adam(step: usize) -> Self {
        Self::Adam { corrections: Self::BETAS.map(|beta| 1.0 / (1.0 - beta.powf(step as f64))) }
    }
}
