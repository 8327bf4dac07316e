//! A trained network with its preprocessing: predictions, scores and files.

mod band;
mod committee;
mod confusion;
mod definition;
mod encoder;
mod evaluate;
mod evaluator;
mod file;
mod hessian;
#[cfg(feature = "onnx")]
mod onnx;
mod precision;
mod predict;
mod predictor;
mod source;

pub use band::Accuracy;
pub(crate) use band::Band;
pub use confusion::Confusion;
pub(crate) use definition::ModelDefinition;
pub use encoder::Encoder;
pub use evaluate::Scores;
pub use evaluator::{Evaluator, Precision};
pub use predict::Predictions;
pub(crate) use predict::best_output;

use crate::store::{Container, open, write_whole};
use crate::{Activation, Device, Recipe, Result, Schema};
use ndarray::{ArrayView1, ArrayView2};
use predictor::Predictors;
use std::path::Path;

/// A trained network, or a committee of them: see [`Model::members`]. It carries its preprocessing, so it takes and
/// gives the user's own units.
///
/// Its first prediction lays the weights out for its device, and later ones reuse them. Threads can share a model; each
/// call that runs at the same time as another keeps its own copy of the weights.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) definition: ModelDefinition,
    pub(crate) device: Device,
    predictors: Predictors,
}

impl Model {
    pub(crate) fn new(definition: ModelDefinition, device: Device) -> Self {
        Self { definition, device, predictors: Predictors::default() }
    }

    /// Reads a file that [`Model::save`] or the command wrote. The model runs on [`Device::auto`].
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        open(path.as_ref(), Self::from_bytes)
    }

    /// Reads the contents of such a file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Ok(Self::new(ModelDefinition::unpack(&Container::new(bytes)?, false)?, Device::auto()))
    }

    /// Writes a safetensors file, whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        write_whole(path.as_ref(), |file| file.write_all(&self.to_bytes()))
    }

    /// The contents of that file.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.definition.to_bytes()
    }

    /// Runs on this device from now on.
    pub fn on(self, device: &Device) -> Self {
        Self::new(self.definition, device.clone())
    }

    /// The columns, geometry and classes of its training set.
    pub fn schema(&self) -> &Schema {
        &self.definition.schema
    }

    /// The settings that it was trained with. A file from version 0.1.0 does not have them.
    pub fn recipe(&self) -> Option<&Recipe> {
        self.definition.recipe.as_ref()
    }

    /// The hidden layers' activation. For a committee, it is that of the heaviest member.
    pub fn activation(&self) -> Activation {
        self.definition.network.activation
    }

    /// Each layer's weights, outputs × inputs, and bias. They act on preprocessed inputs. For a committee, they are
    /// those of the heaviest member, which is also where a run that starts from the committee begins.
    pub fn layers(&self) -> impl Iterator<Item = (ArrayView2<'_, f32>, ArrayView1<'_, f32>)> {
        self.definition.network.layers.iter().map(|layer| {
            let weights = ArrayView2::from_shape((layer.outputs(), layer.inputs()), &layer.weights);
            (weights.expect("a whole matrix"), ArrayView1::from(&layer.bias))
        })
    }
}
