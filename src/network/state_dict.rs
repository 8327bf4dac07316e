//! A network under the names that PyTorch gives a `Sequential(Linear, activation, …, Linear)`.

use super::{Dense, Network};
use crate::error::ensure;
use crate::op::Activation;
use crate::store::{Container, Numbers};
use crate::{Error, Result};
use std::collections::BTreeSet;

impl Network {
    pub fn state_dict(&self) -> Vec<(String, Vec<usize>, Numbers<'_>)> {
        let entries = self.layers.iter().enumerate().flat_map(|(at, layer)| {
            [
                (format!("{}.weight", 2 * at), vec![layer.outputs(), layer.inputs()], Numbers::Single(&layer.weights)),
                (format!("{}.bias", 2 * at), vec![layer.outputs()], Numbers::Single(&layer.bias)),
            ]
        });
        entries.collect()
    }

    pub fn from_state_dict(file: &Container, activation: Activation) -> Result<Self> {
        let place = |name: &str| {
            let number = name.strip_suffix(".weight").or(name.strip_suffix(".bias")).and_then(|at| at.parse().ok());
            number.ok_or_else(|| {
                Error::Data(format!("`{name}` is no part of a Sequential(Linear, activation, …, Linear)"))
            })
        };
        let mut names = file.names();
        names.sort_unstable();
        let places: BTreeSet<u32> = names.into_iter().map(place).collect::<Result<_>>()?;
        ensure!(!places.is_empty(), Data, "it holds no layers");

        let mut layers: Vec<Dense> = Vec::new();
        for &at in &places {
            let follows = at.checked_sub(1).is_some_and(|before| places.contains(&before));
            ensure!(!follows, Data, "layer {at} follows another with no activation between them");
            let ((shape, weights), (bias_shape, bias)) =
                (file.array(&format!("{at}.weight"))?, file.array(&format!("{at}.bias"))?);
            let is_linear = shape.len() == 2 && !shape.contains(&0) && bias_shape == shape[..1];
            ensure!(is_linear, Data, "layer {at} is not a Linear: its weight is {shape:?} and its bias {bias_shape:?}");
            let below = layers.last().map_or(shape[1], Dense::outputs);
            ensure!(
                below == shape[1],
                Data,
                "layer {at} takes {} inputs, but the one before it gives {below}",
                shape[1]
            );
            let narrow = |values: Vec<f64>| values.into_iter().map(|value| value as f32).collect();
            layers.push(Dense { weights: narrow(weights), bias: narrow(bias) });
        }
        let network = Self { layers, activation, activated_last: false };
        Self::check_widths(&network.widths())?;
        ensure!(network.is_finite(), Data, "some of its weights are not finite");
        Ok(network)
    }
}
