//! The training and test digits that all the methods share, and the code that scores each method.

use crate::command::demo::lab::{Lab, error};
use crate::command::demo::mnist::SHAPE;
use anyhow::Result;
use ndarray::{Axis, concatenate};
use serde::Serialize;
use std::time::Instant;
use tangentprop::{Attack, Dataset, Recipe, Search, Trainer, Transform, Transformations};

/// The sizes of the transformations applied to the test digits, as multiples of the default sizes.
pub const SMALL: f32 = 1.0;
pub const LARGE: f32 = 2.0;
pub const EPSILON: f32 = 0.1;
const ATTACK: Attack = Attack::Pgd { epsilon: EPSILON, steps: 20 };

#[derive(Serialize)]
pub struct Row {
    pub method: &'static str,
    pub smoothing: f64,
    clean_error: f64,
    small_error: f64,
    large_error: f64,
    /// `None` for nearest-neighbour search, which has no gradient to attack.
    attack_error: Option<f64>,
    pub seconds: f64,
}

impl Row {
    pub fn errors(&self) -> [Option<f64>; 4] {
        [Some(self.clean_error), Some(self.small_error), Some(self.large_error), self.attack_error]
    }
}

pub struct Trial<'a> {
    pub lab: &'a Lab<'a>,
    pub labelled: Dataset,
    /// The labelled digits and some others, all with their labels removed.
    pub unlabelled: Dataset,
    /// The untransformed test digits, which no method trains on.
    pub clean: Dataset,
    small: Dataset,
    large: Dataset,
    pub rows: Vec<Row>,
}

impl<'a> Trial<'a> {
    pub fn new(lab: &'a Lab) -> Result<Self> {
        let [labelled, others, clean] = lab.digits([100, 200, 200])?;
        let pixels = concatenate(Axis(0), &[labelled.inputs().view(), others.inputs().view()])?;
        let unlabelled = Dataset::unlabelled(pixels.view())?.with_shape(SHAPE)?;
        // Use a different seed from training's, so that augmentation never draws the same transformations.
        let maker = Transformations::of(&clean, &lab.device).seed(!lab.seed);
        let moved = |size: f32| -> Result<Dataset> {
            let pixels = maker.augment(&Transform::IMAGE.map(|transform| transform.times(size)))?;
            Ok(Dataset::classes(pixels.view(), classes(&clean))?.with_shape(SHAPE)?)
        };
        let (small, large) = (moved(SMALL)?, moved(LARGE)?);
        Ok(Self { lab, labelled, unlabelled, clean, small, large, rows: Vec::new() })
    }

    /// Trains and scores a network, and adds its row to the table.
    pub fn network(&mut self, method: &'static str, trainer: Trainer) -> Result<Recipe> {
        self.network_after(0.0, method, trainer)
    }

    /// Like [`Self::network`], but adds `earlier` seconds of preparation, such as training an encoder, to the time.
    pub fn network_after(&mut self, earlier: f64, method: &'static str, trainer: Trainer) -> Result<Recipe> {
        let began = Instant::now();
        let (model, recipe) = self.lab.fit(method, trainer, &self.labelled)?;
        let seconds = earlier + began.elapsed().as_secs_f64();
        self.rows.push(Row {
            method,
            smoothing: recipe.smoothing,
            clean_error: error(&model, &self.clean)?,
            small_error: error(&model, &self.small)?,
            large_error: error(&model, &self.large)?,
            attack_error: model.evaluate_under(ATTACK, &self.clean)?.error,
            seconds,
        });
        Ok(recipe)
    }

    /// Classifies each test digit by its nearest labelled digit, and adds a row to the table.
    pub fn search(&mut self, method: &'static str, search: Search) -> Result<()> {
        let (began, mut progress) = (Instant::now(), self.lab.console.progress((0, 3)));
        let index = search.index(&self.labelled)?;
        let mut error = |done: usize, data: &Dataset| -> Result<f64> {
            let found = index.classify(data, 1)?;
            progress.show(done, || format!("{method}: test set {done}/3"));
            Ok(found.into_iter().zip(classes(data)).filter(|(found, class)| found != class).count() as f64
                / data.len() as f64)
        };
        let (clean_error, seconds) = (error(1, &self.clean)?, began.elapsed().as_secs_f64());
        let (small_error, large_error) = (error(2, &self.small)?, error(3, &self.large)?);
        let smoothing = index.smoothing();
        self.rows.push(Row { method, smoothing, clean_error, small_error, large_error, attack_error: None, seconds });
        Ok(())
    }
}

/// The name of each digit's class.
fn classes(data: &Dataset) -> impl Iterator<Item = &str> {
    let (labels, names) = data.labels().zip(data.class_names()).expect("the digits have classes");
    labels.iter().map(|&label| names[label as usize].as_str())
}
