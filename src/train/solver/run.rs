//! A run of Levenberg–Marquardt, in which each iteration is an epoch.

use super::{Prior, Solver};
use crate::error::ensure;
use crate::model::ModelDefinition;
use crate::network::Network;
use crate::runner::Inference;
use crate::train::checkpoint::{self, Checkpoint};
use crate::train::constant::fit_constants;
use crate::train::{Epoch, Plan, PreparedData, Run, RunRecord, Start, validation};
use crate::{Device, Error, Model, Recipe, Result, Schema};
use std::path::Path;
use std::sync::Arc;

/// [`Run::path`] has the network after every so many iterations, counted back from the last.
pub(crate) const PATH_STEP: usize = 3;

pub(crate) struct SolverRun {
    solver: Solver,
    prior: Prior,
    recipe: Recipe,
    data: Arc<PreparedData>,
    /// With the parameters of the best epoch by validation, or else of the last.
    kept: ModelDefinition,
    history: Vec<Epoch>,
    /// It is recorded only if it is asked for.
    path: Option<Vec<Network>>,
    record: RunRecord,
    /// Whether it started from the user's weights.
    is_inherited: bool,
    device: Device,
}

impl SolverRun {
    pub fn new(plan: Plan, prior: Prior, record: RunRecord, start: &Start, device: &Device) -> Result<Self> {
        let Plan { recipe, data, model, rows, .. } = plan;
        let solver = Solver::new(&model.network, &prior, &data, &rows, recipe.lambda)?;
        Ok(Self {
            solver,
            prior,
            recipe,
            data,
            kept: model,
            history: Vec::new(),
            path: None,
            record,
            is_inherited: start.has_weights(),
            device: device.clone(),
        })
    }

    pub fn with_path(self) -> Self {
        Self { path: Some(Vec::new()), ..self }
    }

    fn network(&self) -> Network {
        let mut network = self.kept.network.clone();
        self.solver.read_parameters(&mut network);
        network
    }
}

impl Run for SolverRun {
    fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    fn device(&self) -> &Device {
        &self.device
    }

    fn schema(&self) -> &Schema {
        self.data.model_schema()
    }

    fn progress(&self) -> (usize, usize) {
        (self.history.len(), self.recipe.epochs)
    }

    fn history(&self) -> &[Epoch] {
        &self.history
    }

    fn best_epoch(&self) -> Option<usize> {
        self.record.best_epoch
    }

    fn advance(&mut self) -> Result<Option<Epoch>> {
        let (number, epochs) = (self.history.len() + 1, self.recipe.epochs);
        self.solver.iterate(self.prior.decay(number - 1, epochs));
        let (network, terms) = (self.network(), self.solver.terms());
        if !(terms.objective.is_finite() && network.is_finite()) {
            return Err(Error::Diverged { epoch: number });
        }
        let score = |examples| {
            Ok(validation::score(&Inference::outputs_of(&network, examples, &Device::cpu())?, examples, &self.data))
        };
        let epoch = Epoch { number, terms, validation: self.data.validation.as_ref().map(score).transpose()? };
        if let Some(path) = self.path.as_mut().filter(|_| (epochs - number).is_multiple_of(PATH_STEP)) {
            path.push(network.clone());
        }
        let best = self.record.best_epoch.and_then(|best| self.history.get(best.checked_sub(1)?));
        if best.is_none_or(|best| epoch.validation < best.validation) {
            (self.kept.network, self.record.best_epoch) = (network, epoch.validation.map(|_| number));
        }
        self.history.push(epoch);
        Ok(Some(epoch))
    }

    fn path(&mut self) -> Result<Vec<Network>> {
        Ok(self.path.clone().unwrap_or_else(|| vec![self.network()]))
    }

    fn finish(mut self: Box<Self>) -> Result<Model> {
        fit_constants(&mut self.kept.network, &self.data, self.is_inherited, &self.device)?;
        Ok(Model::new(self.data.in_user_inputs(self.kept), self.device))
    }

    fn save_checkpoint(&mut self, path: &Path) -> Result<()> {
        let ((theta, damping), kept) = (self.solver.state(), self.kept.network.parameters().map(f64::from).collect());
        let arrays = [("values", theta), ("damping", vec![damping]), ("best", kept)];
        checkpoint::save_arrays(path, self.record.clone(), &self.history, &arrays)
    }

    fn restore(&mut self, mut saved: Checkpoint<RunRecord>) -> Result<()> {
        let record = saved.description().clone();
        self.record.check_resumable(&record)?;
        ensure!(record.recipe == self.recipe, Data, "its recipe is another; resume it through `Trainer::select`");
        let (theta, damping) =
            (saved.array("values", self.kept.network.parameter_count())?, saved.array("damping", 1)?);
        let history = saved.history(self.recipe.epochs)?;
        saved.read_kept(&mut self.kept.network)?;
        self.solver.restore(&theta, damping[0]);
        (self.history, self.record.best_epoch) = (history, record.best_epoch);
        Ok(())
    }
}
