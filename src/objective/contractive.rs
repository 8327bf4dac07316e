//! One contractive autoencoder with tied weights (Rifai et al. 2011).
//!
//! ```text
//! h = σ(Wx + b)        y = Wᵀh + c        Ẽ = E(y, x) + λ Σ_j σ′(a_j)² ‖W_j‖²
//! ```

use crate::network::NetworkTensors;
use crate::op::{Contract, Field, Fit, Loss, Pass, Slabs};

/// `autoencoder` has two layers, the second tied to the first.
pub(crate) fn contractive_pass(autoencoder: &NetworkTensors, loss: Loss, weight: f32) -> Pass {
    let mut pass = Pass::default();
    let network = autoencoder.add_buffers(&mut pass);
    let (encoder, decoder) = (network.layers[0], network.layers[1]);
    network.gather(&mut pass, Field::Inputs, Slabs::PRIMAL);
    network.forward(&mut pass, Slabs::PRIMAL);
    let mut gradient = super::Step::new(&mut pass, &network, loss).gradient;
    gradient.fit = Some(Fit { targets: Field::Inputs, weight: 1.0 });
    pass.push(gradient);
    decoder.weight_grad(&mut pass, Slabs::PRIMAL);
    network.step_back(&mut pass, 1, Slabs::PRIMAL, Slabs::NONE);
    let activation = encoder.activation.expect("a hidden layer is activated");
    pass.push(Contract { weights: encoder.layer.weights, activation, adjoints: encoder.adjoints, weight });
    encoder.weight_grad(&mut pass, Slabs::PRIMAL);
    pass
}
