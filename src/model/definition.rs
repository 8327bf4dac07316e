//! What a model and an encoder have in common: a network, its preprocessing and its data's columns.

use super::Band;
use crate::network::{Network, NetworkBuffers};
use crate::op::random::Key;
use crate::op::{Examples, Field, Loss, Slabs};
use crate::preprocess::Preprocessing;
use crate::runner::Inference;
use crate::{Dataset, Recipe, Result, Schema, Task};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ModelDefinition {
    /// The only network, or a committee's heaviest member.
    pub network: Network,
    /// Its share of the prediction.
    pub weight: f64,
    /// The rest of a committee with their weights, heaviest first.
    pub others: Vec<(f64, Network)>,
    pub preprocessing: Preprocessing,
    pub schema: Schema,
    /// How a model was trained. Encoders and the models of version 0.1.0 have none.
    pub recipe: Option<Recipe>,
    pub band: Option<Band>,
}

impl ModelDefinition {
    /// The schema takes its scale from the preprocessing, so that a model refuses the same data once it is stored.
    pub fn new(network: Network, preprocessing: Preprocessing, schema: Schema) -> Self {
        let schema = Schema { scale: preprocessing.scale(), ..schema };
        Self { network, weight: 1.0, others: Vec::new(), preprocessing, schema, recipe: None, band: None }
    }

    /// A copy, or an error where there is no memory for one.
    pub fn try_clone(&self) -> Result<Self> {
        let others = self.others.iter().map(|(weight, network)| Ok((*weight, network.try_clone()?)));
        Ok(Self {
            network: self.network.try_clone()?,
            weight: self.weight,
            others: others.collect::<Result<_>>()?,
            preprocessing: self.preprocessing.clone(),
            schema: self.schema.clone(),
            recipe: self.recipe.clone(),
            band: self.band.clone(),
        })
    }

    pub fn loss(&self) -> Loss {
        if self.schema.task == Some(Task::Classify) { Loss::Softmax } else { Loss::Squared }
    }

    /// The same function, with the smoothing folded into the first layer.
    pub fn folded(&self) -> Result<Self> {
        let mut folded = self.try_clone()?;
        if let Some(blur) = self.preprocessing.blur() {
            blur.fold_into(&mut folded.network.layers[0].weights);
            folded.others.iter_mut().for_each(|(_, network)| blur.fold_into(&mut network.layers[0].weights));
            folded.preprocessing.smoothing = 0.0;
        }
        Ok(folded)
    }

    /// The start of a pass through the heaviest network: it has its buffers, with the examples in slab 0 of the input.
    pub fn inference(&self) -> Result<(Inference, NetworkBuffers)> {
        let mut inference = Inference::new(Key(0));
        let network = self.network.add_frozen_to(&mut inference.tensors)?.add_buffers(&mut inference.pass);
        network.gather(&mut inference.pass, Field::Inputs, Slabs::PRIMAL);
        Ok((inference, network))
    }

    /// The inputs alone, ready for the network.
    pub fn inputs_of(&self, part: Dataset, threads: usize) -> Examples {
        Examples::of(self.preprocessing.points(part.inputs, threads))
    }
}
