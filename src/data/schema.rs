//! What a dataset is like, without its examples.

use super::{Dataset, Scale, Shape, Targets};
use crate::error::ensure;
use crate::{Error, Result};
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
    #[serde(skip)]
    pub(crate) scale: Scale,
}

impl Schema {
    /// Refuses examples whose inputs are not these, or are on another scale.
    pub(crate) fn check_inputs(&self, data: &Dataset, what: &str) -> Result<()> {
        self.check_columns(data.input_count(), data.shape, &data.input_names, what)?;
        let read =
            |row, into: &mut [f64]| into.iter_mut().zip(data.inputs.row(row)).for_each(|(into, value)| *into = value);
        if data.any_scale { Ok(()) } else { self.scale.check([data.len(), self.inputs], &data.input_names, what, read) }
    }

    /// Refuses inputs of another number, shape or name than these.
    pub(crate) fn check_columns(&self, count: usize, shape: Option<Shape>, names: &[String], what: &str) -> Result<()> {
        ensure!(self.inputs == count, Data, "{} inputs are needed, but {what} has {count}", self.inputs);
        if let (Some(needed), Some(given)) = (self.shape, shape) {
            let is_unstated = needed.is_signal() && given == Shape::image(needed.width, needed.channels, 1);
            let advice = if is_unstated { "; if it holds signals, give it that shape" } else { "" };
            ensure!(needed == given, Data, "the shape {needed} is needed, but {what} has {given}{advice}");
        }
        check_names(&self.input_names, names, what)
    }

    /// Refuses a set whose inputs or targets are not these, or that has a stray target or slope.
    pub(crate) fn check(&self, data: &Dataset, what: &str) -> Result<()> {
        self.check_batch(data, what)?;
        data.check_stray_targets(what)?;
        data.check_stray_slopes(&[], what)
    }

    /// Refuses examples whose inputs or targets are not these. A batch is too small a part to tell strays in.
    pub(crate) fn check_batch(&self, data: &Dataset, what: &str) -> Result<()> {
        self.check_inputs(data, what)?;
        if self.task == Some(Task::Classify) {
            ensure!(data.labels().is_some(), Data, "{what} needs a class for each example");
            return Ok(());
        }
        let has_values = matches!(&data.targets, Targets::Values(values) if values.width() == self.outputs);
        ensure!(has_values, Data, "{what} needs {} for each example", counted(self.outputs, "target value"));
        data.check_unknown_values(what)?;
        check_names(&self.target_names, &data.target_names, what)
    }

    /// The output for each of a dataset's classes, where there is one.
    pub(crate) fn outputs_for(&self, data: &Dataset) -> Vec<Option<u32>> {
        super::classes::find_among(&self.classes, data.class_names().unwrap_or_default())
    }

    /// Numbers a dataset's classes as these outputs. `unknown` gives the number of a class that has none.
    pub(crate) fn renumber(&self, data: &mut Dataset, unknown: impl Fn(&str) -> Result<u32>) -> Result<()> {
        let outputs = self.outputs_for(data);
        if let Targets::Classes { labels, names } = &mut data.targets {
            for label in labels {
                *label = outputs[*label as usize].map_or_else(|| unknown(&names[*label as usize]), Ok)?;
            }
            names.clone_from(&self.classes);
        }
        Ok(())
    }
}

fn check_names(needed: &[String], given: &[String], what: &str) -> Result<()> {
    match needed.iter().zip(given).find(|(needed, given)| needed != given) {
        Some((needed, given)) => {
            Err(Error::Data(format!("{what} has the column `{given}` where `{needed}` is needed")))
        }
        None => Ok(()),
    }
}

impl Dataset {
    /// The schema of these examples, whose inputs lie on this scale.
    pub(crate) fn schema_with(&self, scale: Scale) -> Schema {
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
            scale,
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
        match (self.unknown_counts().into_iter().sum(), self.len() * self.output_count()) {
            (0, _) => Ok(()),
            (unknown, all) if unknown == all => write!(f, " (all unknown)"),
            (unknown, all) => write!(f, " ({unknown} of {all} unknown)"),
        }?;
        if let Some(tangents) = &self.tangents {
            write!(f, "; {} {}", counted(tangents.count, "tangent"), if tangents.shared { "for all" } else { "each" })?;
        }
        if self.slopes.is_some() {
            write!(f, ", with slopes")?;
        }
        if self.dydx.is_some() {
            write!(f, "; slopes along every input")?;
        }
        if self.weights.is_some() { write!(f, "; weighted") } else { Ok(()) }
    }
}

/// Writes `1 class` or `3 classes`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    let ending = if noun.ends_with('s') { "es" } else { "s" };
    format!("{count} {noun}{}", if count == 1 { "" } else { ending })
}

/// Joins names with commas, leaving out the middle of a long list.
pub(crate) fn listed(names: &[String]) -> String {
    match names {
        [first, second, third, .., last] if names.len() > 12 => format!("{first}, {second}, {third}, …, {last}"),
        _ => names.join(", "),
    }
}
