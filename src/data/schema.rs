//! What a dataset is like, without its examples.

use super::{Dataset, Shape, Targets};
use serde::{Deserialize, Serialize};
use std::fmt;

/// What the targets are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Task {
    /// One class for each example.
    Classify,
    /// One or more values for each example.
    Regress,
}

/// The columns, geometry and task of a dataset. A model keeps that of its training set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// The number of inputs, D.
    pub inputs: usize,
    /// Empty where the inputs have no names.
    pub input_names: Vec<String>,
    /// Empty where the target columns have no names.
    pub target_names: Vec<String>,
    /// Where the targets stood among a table's input and target columns, from 0, so that they can be found in
    /// another table that has no header. Empty unless they came from a table.
    #[serde(default)]
    pub target_positions: Vec<usize>,
    /// The geometry of images or signals.
    pub shape: Option<Shape>,
    /// `None` without targets.
    pub task: Option<Task>,
    /// The number of classes or of value columns, K; 0 without targets.
    pub outputs: usize,
    /// In ascending order; empty unless the task is to classify.
    pub classes: Vec<String>,
}

impl Dataset {
    /// The columns, geometry and task.
    pub fn schema(&self) -> Schema {
        Schema {
            inputs: self.input_count(),
            input_names: self.input_names.clone(),
            target_names: self.target_names.clone(),
            target_positions: self.target_positions.clone(),
            shape: self.shape,
            task: match self.targets {
                Targets::None => None,
                Targets::Classes { .. } => Some(Task::Classify),
                Targets::Values(_) => Some(Task::Regress),
            },
            outputs: self.output_count(),
            classes: self.class_names().unwrap_or_default().to_vec(),
        }
    }
}

impl fmt::Display for Dataset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.shape {
            None => write!(f, "{} of {}", counted(self.len(), "example"), counted(self.input_count(), "input")),
            Some(shape) if shape.is_signal() => {
                let (signals, samples) = (counted(self.len(), "signal"), counted(shape.width, "sample"));
                write!(f, "{signals} of {samples} in {}", counted(shape.channels, "channel"))
            }
            Some(shape) => write!(f, "{} of {shape}", counted(self.len(), "image")),
        }?;
        match &self.targets {
            Targets::None => write!(f, "; no targets"),
            Targets::Classes { names, .. } => write!(f, "; {} ({})", counted(names.len(), "class"), listed(names)),
            Targets::Values(values) => write!(f, "; regression of {}", counted(values.width(), "value")),
        }?;
        if let Some(tangents) = &self.tangents {
            write!(f, "; {} {}", counted(tangents.count, "tangent"), if tangents.shared { "for all" } else { "each" })?;
        }
        if self.slopes.is_some() {
            write!(f, ", with slopes")?;
        }
        if self.dydx.is_some() { write!(f, "; slopes along every input") } else { Ok(()) }
    }
}

/// Writes `1 class` or `3 classes`.
pub(super) fn counted(count: usize, noun: &str) -> String {
    let ending = if noun.ends_with('s') { "es" } else { "s" };
    format!("{count} {noun}{}", if count == 1 { "" } else { ending })
}

/// Joins names with commas, leaving out the middle of a long list.
pub(super) fn listed(names: &[String]) -> String {
    match names {
        [first, second, third, .., last] if names.len() > 12 => format!("{first}, {second}, {third}, …, {last}"),
        _ => names.join(", "),
    }
}
