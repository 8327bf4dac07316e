//! A model's forward pass, kept ready on its device between calls.

use super::ModelDefinition;
use crate::data::InputRows;
use crate::op::{Examples, Slabs};
use crate::preprocess::{Preprocessing, Rescaler};
use crate::runner::Inference;
use crate::{Device, Result};
use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The predictors that no call is using. Each call takes one or makes one, so threads that share a model never wait for
/// each other.
#[derive(Default)]
pub(super) struct Predictors(Mutex<Vec<Predictor>>);

struct Predictor {
    inference: Inference,
    /// Without the smoothing, which the network's first layer does.
    preprocessing: Preprocessing,
    /// For inputs that are stored from these origins, as those of the last call were.
    rescaler: (Vec<f64>, Rescaler),
}

impl Predictors {
    /// Gives `take` each member's outputs for consecutive parts of the data, each with the number of its first example.
    pub fn run(
        &self,
        definition: &ModelDefinition,
        device: &Device,
        inputs: InputRows,
        mut take: impl FnMut(usize, &[Vec<f32>]) -> Result<()>,
    ) -> Result<()> {
        let idle = self.idle().pop();
        let Predictor { mut inference, preprocessing, mut rescaler } =
            idle.map_or_else(|| Predictor::new(definition), Ok)?;
        if rescaler.0 != inputs.origin {
            rescaler = (inputs.origin.into(), preprocessing.input_rescaler(inputs.origin));
        }
        let outcome = inference.run_rows(
            device,
            (inputs.count, definition.schema.inputs),
            &|rows, threads| Ok(Examples::of(rescaler.1.apply((inputs.read)(rows)?, threads))),
            |first, outputs| take(first, &outputs),
        );
        self.idle().push(Predictor { inference, preprocessing, rescaler });
        outcome
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Predictor>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Predictor {
    fn new(definition: &ModelDefinition) -> Result<Self> {
        let definition = definition.folded()?;
        let (mut inference, network) = definition.inference()?;
        definition.read_out(&mut inference, &network, Slabs::PRIMAL)?;
        let rescaler = (Vec::new(), definition.preprocessing.input_rescaler(&[]));
        Ok(Self { inference, preprocessing: definition.preprocessing, rescaler })
    }
}

/// A copy of a model makes its own predictors when it needs them.
impl Clone for Predictors {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl fmt::Debug for Predictors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Predictors").finish_non_exhaustive()
    }
}
