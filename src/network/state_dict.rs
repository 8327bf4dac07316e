//! A network under the names that PyTorch gives a `Sequential(Linear, activation, …, Linear)`.

use super::{Dense, Network};
use crate::error::ensure;
use crate::op::Activation;
use crate::store::Container;
use crate::{Error, Result};
use std::collections::BTreeSet;

impl Network {
    pub fn state_dict(&self, prefix: &str) -> Vec<(String, Vec<usize>, &[f32])> {
        let entries = self.layers.iter().enumerate().flat_map(|(at, layer)| {
            [
                (format!("{prefix}{}.weight", 2 * at), vec![layer.outputs(), layer.inputs()], &layer.weights[..]),
                (format!("{prefix}{}.bias", 2 * at), vec![layer.outputs()], &layer.bias[..]),
            ]
        });
        entries.collect()
    }

    /// Other programs' names may share a prefix, and a layer of theirs with no bias gets zeros.
    pub fn from_state_dict(file: &Container, activation: Activation) -> Result<Self> {
        Self::from_state_dict_under("", file, activation)
    }

    /// The same, from only those arrays whose names start with `module`.
    pub fn from_state_dict_under(module: &str, file: &Container, activation: Activation) -> Result<Self> {
        let mut names = file.names();
        names.retain(|name| name.starts_with(module));
        names.sort_unstable();
        let first = *names.first().ok_or_else(|| Error::Data("it holds no layers".into()))?;
        let (prefix, mut places) = (locate(first)?.0, BTreeSet::new());
        for name in &names {
            let (own_prefix, at) = locate(name)?;
            // Names do not say in which order a module runs its parts.
            ensure!(own_prefix == prefix, Data, "`{first}` and `{name}` are in different modules; save one Sequential");
            places.insert(at);
        }

        let mut layers: Vec<Dense> = Vec::new();
        for &at in &places {
            let follows = at.checked_sub(1).is_some_and(|before| places.contains(&before));
            ensure!(!follows, Data, "layer {at} follows another with no activation between them");
            let (shape, weights) = file.array(&format!("{prefix}{at}.weight"))?;
            let is_matrix = shape.len() == 2 && !shape.contains(&0);
            ensure!(is_matrix, Data, "layer {at} is not a Linear: its weight is {shape:?}");
            let (bias_shape, bias) = match format!("{prefix}{at}.bias") {
                name if file.is_ours() || names.binary_search(&&*name).is_ok() => file.array(&name)?,
                _ => (vec![shape[0]], vec![0.0; shape[0]]),
            };
            ensure!(
                bias_shape == shape[..1],
                Data,
                "layer {at} is not a Linear: its weight is {shape:?} and its bias {bias_shape:?}"
            );
            let below = layers.last().map_or(shape[1], Dense::outputs);
            ensure!(
                below == shape[1],
                Data,
                "layer {at} takes {} inputs, but the one before it gives {below}",
                shape[1]
            );
            layers.push(Dense { weights, bias });
        }
        let network = Self { layers, activation, activated_last: false };
        Self::check_widths(&network.widths())?;
        ensure!(network.is_finite(), Data, "some of its weights are not finite");
        Ok(network)
    }
}

/// The prefix and the layer's number in a name such as `module.net.2.bias`.
fn locate(name: &str) -> Result<(&str, u32)> {
    let layer = name.strip_suffix(".weight").or(name.strip_suffix(".bias")).unwrap_or_default();
    let (prefix, number) = layer.split_at(layer.rfind('.').map_or(0, |dot| dot + 1));
    match number.parse::<u32>() {
        Ok(at) if at.to_string() == number => Ok((prefix, at)),
        _ => Err(Error::Data(format!("`{name}` is no part of a Sequential(Linear, activation, …, Linear)"))),
    }
}
