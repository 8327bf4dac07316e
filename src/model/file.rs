//! How a model or an encoder is stored. `docs/files.md` describes the format.

use super::{Band, ModelDefinition};
use crate::error::ensure;
use crate::network::{MOST_MEMBERS, Network};
use crate::preprocess::Preprocessing;
use crate::store::{Container, Format, pack};
use crate::{Activation, Error, Recipe, Result, Schema, Task};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct About {
    /// A single network has this, and a committee has `members`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    activation: Option<Activation>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    members: Option<Vec<Member>>,
    preprocessing: Preprocessing,
    schema: Schema,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    recipe: Option<Recipe>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    band: Option<Band>,
}

#[derive(Serialize, Deserialize)]
struct Member {
    weight: f64,
    activation: Activation,
}

impl About {
    /// The oldest format that has all these fields, so that as many releases as possible read the file.
    fn format(&self) -> Format {
        if self.members.is_some() || self.band.is_some() { Format::Second } else { Format::First }
    }
}

fn kind(is_encoder: bool) -> &'static str {
    if is_encoder { "encoder" } else { "model" }
}

/// The start of the names of a member's arrays, as in a PyTorch `ModuleList` called `members`.
fn member_prefix(member: usize) -> String {
    format!("members.{member}.")
}

impl ModelDefinition {
    /// The start of the names of a network's arrays.
    pub(super) fn array_prefix(&self, member: usize) -> String {
        if self.is_committee() { member_prefix(member) } else { String::new() }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let members = self.members().map(|(weight, network)| Member { weight, activation: network.activation });
        let about = About {
            activation: (!self.is_committee()).then_some(self.network.activation),
            members: self.is_committee().then(|| members.collect()),
            preprocessing: self.preprocessing.clone(),
            schema: self.schema.clone(),
            recipe: self.recipe.clone(),
            band: self.band.clone(),
        };
        let arrays =
            self.members().enumerate().flat_map(|(at, (_, network))| network.state_dict(&self.array_prefix(at)));
        pack(kind(self.network.activated_last), about.format(), &about, &arrays.collect::<Vec<_>>())
    }

    pub fn unpack(file: &Container, is_encoder: bool) -> Result<Self> {
        let About { activation, members, preprocessing, schema, recipe, band } = file.about(kind(is_encoder))?;
        let definition = match (activation, members) {
            (Some(activation), None) => {
                let network = Network { activated_last: is_encoder, ..Network::from_state_dict(file, activation)? };
                check_agreement(&network, &preprocessing, &schema)?;
                Self::new(network, preprocessing, schema)
            }
            (None, Some(members)) => {
                let is_regression = !is_encoder && schema.task == Some(Task::Regress);
                ensure!(is_regression, Data, "it has members, but only a regression can be a committee");
                let members = read_members(file, &members)?;
                members.iter().try_for_each(|(_, network)| check_agreement(network, &preprocessing, &schema))?;
                Self::new(members[0].1.try_clone()?, preprocessing, schema).with_members(members)
            }
            _ => {
                return Err(Error::Data("its description is damaged (it needs `activation` or else `members`)".into()));
            }
        };
        ensure!(
            band.as_ref().is_none_or(|band| band.suits(&definition)),
            Data,
            "its error band does not fit its networks"
        );
        Ok(Self { recipe, band, ..definition })
    }
}

fn read_members(file: &Container, members: &[Member]) -> Result<Vec<(f64, Network)>> {
    let (count, most) = (members.len(), MOST_MEMBERS);
    ensure!((2..=most).contains(&count), Data, "a committee has from 2 to {most} members, but it lists {count}");
    let weights: Vec<f64> = members.iter().map(|member| member.weight).collect();
    ensure!(
        weights.iter().all(|&weight| weight >= 0.0) && (weights.iter().sum::<f64>() - 1.0).abs() < 1e-6,
        Data,
        "its members' weights must be 0 or more and sum to 1, but they are {weights:?}"
    );
    let prefixes: Vec<String> = (0..count).map(member_prefix).collect();
    for name in file.names() {
        let is_listed = prefixes.iter().any(|prefix| name.starts_with(prefix));
        ensure!(is_listed, Data, "the array `{name}` belongs to none of its {count} members");
    }
    let read = |(at, (member, prefix)): (usize, (&Member, &String))| match Network::from_state_dict_under(
        prefix,
        file,
        member.activation,
    ) {
        Ok(network) => Ok((member.weight, network)),
        Err(error) => Err(Error::Data(format!("member {at}: {error}"))),
    };
    members.iter().zip(&prefixes).enumerate().map(read).collect()
}

fn check_agreement(network: &Network, preprocessing: &Preprocessing, schema: &Schema) -> Result<()> {
    let (inputs, outputs) = (network.inputs(), network.outputs());
    let targets_agree = match schema.task {
        None => network.activated_last,
        Some(Task::Classify) => schema.outputs == outputs && schema.classes.len() == outputs,
        Some(Task::Regress) => schema.outputs == outputs && [0, outputs].contains(&schema.target_names.len()),
    };
    let inputs_agree = schema.inputs == inputs
        && [0, inputs].contains(&schema.input_names.len())
        && schema.shape == preprocessing.shape;
    let agrees = inputs_agree && targets_agree && preprocessing.suits(inputs, outputs);
    ensure!(agrees, Data, "its description does not fit its weights, which have the widths {:?}", network.widths());
    Ok(())
}
