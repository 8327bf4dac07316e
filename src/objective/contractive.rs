//! One contractive autoencoder with tied weights (Rifai et al. 2011).
//!
//! ```text
//! h = σ(Wx + b)        y = Wᵀh + c        Ẽ = E(y, x) + λ Σ_j σ′(a_j)² ‖W_j‖²
//! ```

use crate::network::Stack;
use crate::op::{Contract, Field, Fit, Loss, Pass, Planes};

/// `autoencoder` has two layers, the second tied to the first.
pub(crate) fn contractive_pass(autoencoder: &Stack, loss: Loss, weight: f32) -> Pass {
    let mut pass = Pass::default();
    let wiring = autoencoder.wire_alone(&mut pass);
    let (encoder, decoder) = (wiring.stages[0], wiring.stages[1]);
    wiring.gather(&mut pass, Field::Inputs, Planes::PRIMAL);
    wiring.forward(&mut pass, Planes::PRIMAL);
    let mut seed = super::Step::new(&mut pass, &wiring, loss).seed;
    seed.fit = Some(Fit { targets: Field::Inputs, weight: 1.0 });
    pass.push(seed);
    decoder.learn(&mut pass, Planes::PRIMAL);
    wiring.step_back(&mut pass, 1, Planes::PRIMAL, Planes::NONE);
    let gate = encoder.gate.expect("a hidden layer is activated");
    pass.push(Contract { weights: encoder.layer.weights, gate, adjoints: encoder.adjoints, weight });
    encoder.learn(&mut pass, Planes::PRIMAL);
    pass
}
