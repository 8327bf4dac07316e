//! The settings and helpers that all the demos share.

use super::mnist;
use crate::command::console::{Console, Report};
use crate::command::train::status;
use anyhow::Result;
use std::path::Path;
use tangentprop::{Dataset, Device, Model, Recipe, Trainer};

const QUICK_EPOCHS: usize = 5;

pub struct Lab<'a> {
    pub device: Device,
    pub seed: u64,
    pub quick: bool,
    pub console: &'a Console,
    /// The path of the picture to write.
    pub picture: &'a Path,
}

impl Lab<'_> {
    /// Splits the embedded digits into disjoint sets with these numbers per class, or a tenth of them with `--quick`.
    pub fn digits<const N: usize>(&self, per_class: [usize; N]) -> Result<[Dataset; N]> {
        mnist::split(per_class.map(|count| if self.quick { count / 10 } else { count }))
    }

    /// The number of epochs for `--quick`, or `None` to use the default.
    pub fn epochs(&self) -> Option<usize> {
        self.quick.then_some(QUICK_EPOCHS)
    }

    /// A trainer for the digits, with the library's usual recipes. The demos compare methods, so nothing is searched.
    pub fn trainer<'a>(&self) -> Trainer<'a> {
        Trainer::new(&self.device).seed(self.seed).folds(0).epochs(self.epochs())
    }

    /// Trains a model, showing its progress under `name`.
    pub fn fit(&self, name: &str, trainer: Trainer, data: &Dataset) -> Result<(Model, Recipe)> {
        let mut training = trainer.start(data)?;
        let mut progress = self.console.progress(training.progress());
        while !training.is_finished() {
            training.advance()?;
            progress.show(training.progress().0, || format!("{name}: {}", status(&training)));
        }
        let recipe = training.recipe().clone();
        Ok((training.finish()?, recipe))
    }

    /// Starts the report. Call this last, since `--device auto` knows which device it used only after the work is done.
    pub fn report(&self) -> Report {
        self.console.note(format!("ran on {}\n", self.device));
        Report::on(&self.device)
    }
}

/// The fraction of the examples that are misclassified.
pub fn error(model: &Model, data: &Dataset) -> Result<f64> {
    Ok(model.evaluate(data)?.error.expect("the demos classify"))
}
