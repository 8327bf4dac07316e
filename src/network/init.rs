//! Starting weights.

use super::{Dense, Network};
use crate::Result;
use crate::error::ensure;
use crate::memory::collected;
use crate::op::Activation;
use crate::op::random::{Key, Stream};

const MOST_LAYERS: usize = 256;
const MOST_WIDTH: usize = 1 << 24;
const MOST_PARAMETERS: usize = 1 << 29;

impl Network {
    /// Refuses sizes that no machine would train, before memory is taken.
    pub fn check_widths(widths: &[usize]) -> Result<()> {
        ensure!(widths.len() <= MOST_LAYERS + 1, Setting("hidden"), "a network has at most {MOST_LAYERS} layers");
        let in_range = widths.iter().all(|width| (1..=MOST_WIDTH).contains(width));
        ensure!(
            in_range,
            Setting("hidden"),
            "each layer must have from 1 to {MOST_WIDTH} units, but the widths are {widths:?}"
        );
        let count: usize = widths.windows(2).map(|pair| (pair[0] + 1) * pair[1]).sum();
        ensure!(
            count <= MOST_PARAMETERS,
            Setting("hidden"),
            "the network has {count} parameters, and the limit is {MOST_PARAMETERS}"
        );
        Ok(())
    }

    /// Uniform weights whose spread suits the activation, from the inputs through each of `widths`. A sine
    /// network's first layer has the frequency 1, and [`Dense::scale_weights`] gives it another.
    pub fn random(widths: &[usize], activation: Activation, gradient: u64) -> Result<Self> {
        Self::check_widths(widths)?;
        let layer = |(at, pair): (usize, &[usize])| {
            let (inputs, outputs, key) = (pair[0], pair[1], Key::new(gradient, Stream::Weights).fork(at));
            let is_last = at + 2 == widths.len();
            // The standard deviation of a sum over inputs of unit variance, and the bias's bound.
            let (gain, bias) = match activation {
                // Whatever waves a sine network starts with stay between the examples, so its output starts small, and
                // its later layers start nearly linear, adding few harmonics.
                Activation::Sine if is_last && at > 0 => (0.1, 0.0),
                _ if is_last => (1.0, 0.0),
                Activation::Sine if at == 0 => (1.0, std::f32::consts::PI),
                Activation::Sine => (0.5, 0.0),
                Activation::Silu | Activation::Relu | Activation::Softplus | Activation::Tanh => (1.0, 0.0),
                Activation::Sigmoid => (2.0, 0.0),
            };
            let bound = gain * (3.0 / inputs as f32).sqrt();
            let mut weights = collected((0..inputs * outputs).map(|at| bound * key.uniform(at)))?;
            if activation == Activation::Sine && at == 0 && !is_last {
                space_frequencies(&mut weights, inputs);
            }
            Ok(Dense { weights, bias: (0..outputs).map(|at| bias * key.fork(0).uniform(at)).collect() })
        };
        Ok(Self {
            layers: widths.windows(2).enumerate().map(layer).collect::<Result<_>>()?,
            activation,
            activated_last: false,
        })
    }
}

/// Gives the units' weight vectors evenly spaced lengths, whose root mean square is 1. Random lengths leave gaps, and a
/// wave whose frequency falls in one is learned badly.
fn space_frequencies(weights: &mut [f32], inputs: usize) {
    let spacing = 3f32.sqrt() / (weights.len() / inputs) as f32;
    for (unit, row) in weights.chunks_exact_mut(inputs).enumerate() {
        let length = row.iter().map(|weight| weight * weight).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
        row.iter_mut().for_each(|weight| *weight *= (unit as f32 + 0.5) * spacing / length);
    }
}
