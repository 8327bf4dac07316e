//! From a trainer and its data to a stepper on a device.

use super::assemble::{assemble, prepare};
use super::defaults::Situation;
use super::feed::Feed;
use super::shares::Shares;
use super::stepper::UnlabelledSet;
use super::{Stepper, Trainer};
use crate::backend::Reuse;
use crate::data::Targets;
use crate::device::Job;
use crate::op::random::{Key, Stream};
use crate::op::{Examples, Pass};
use crate::preprocess::SlopeSizes;
use crate::{Dataset, Result, Terms};
use std::borrow::Cow;

impl Stepper {
    /// `count` of the examples are to be trained on.
    pub(super) fn new(mut trainer: Trainer, mut data: Dataset, count: usize) -> Result<Self> {
        let mut unlabelled = trainer.unlabelled.take();
        let pilot = trainer.clone();
        // Tangents that come with slopes are not directions in which to be flat.
        if let Some(set) = unlabelled.as_mut().filter(|set| set.slopes.is_some()) {
            set.to_mut().tangents = None;
        }
        trainer.unlabelled = unlabelled;
        let on_encoder = trainer.builds_on_encoder();
        data.check_strays("the training set")?;
        trainer.inherit_choices(&mut data)?;
        let unlabelled = trainer.unlabelled.as_deref().filter(|_| data.labels().is_some());
        let situation = Situation { trainer: &trainer, data: &data, count, on_encoder, lacks_a_class: false };
        // Bad settings are refused before the pilot run.
        situation.recipe()?;
        let shares = unlabelled.map(|unlabelled| Shares::expected(pilot, &data, unlabelled)).transpose()?;
        let lacks_a_class = shares.as_ref().is_some_and(|shares| shares.lack_a_class);
        let recipe = Situation { lacks_a_class, ..situation }.recipe()?;
        let definition = trainer.first_model(&recipe, &mut data)?;
        let sizes = SlopeSizes::of(&data, &definition.preprocessing);
        let (objective, tensors) =
            assemble(&trainer, &recipe, &definition, &sizes, shares.map(|shares| shares.of_each))?;

        let threads = trainer.device.threads();
        let augmenter = trainer.augmenter.map(|change| (change, data.inputs.clone()));
        let along_axes = data.has_only_dydx();
        let examples = prepare(&definition, data, &sizes, threads);
        let unlabelled = trainer.unlabelled.map(Cow::into_owned).map(|data| {
            definition.schema.check_inputs(&data, "the unlabelled set")?;
            let data = Dataset { targets: Targets::None, slopes: None, dydx: None, ..data };
            Ok(definition.preprocessing.examples(data, &SlopeSizes::default(), threads))
        });
        let unlabelled: Option<Examples> = unlabelled.transpose()?;

        let labelled_pass = objective.labelled(&examples);
        let unlabelled_pass = unlabelled.as_ref().and_then(|examples| objective.unlabelled(examples));
        let loads = [(Some(&labelled_pass), recipe.batch), (unlabelled_pass.as_ref(), recipe.unlabelled_batch)];
        let loads = loads.into_iter().filter_map(|(pass, batch)| Some((pass?, batch)));
        let unlabelled_count = unlabelled.as_ref().map_or(0, Examples::len);
        let steps = recipe.epochs * recipe.steps_per_epoch(count, unlabelled_count);
        let flops = loads.map(|(pass, batch)| pass.flops(&tensors) * batch as f64).sum::<f64>() * steps as f64;
        let numbers = examples.numbers() + unlabelled.as_ref().map_or(0.0, Examples::numbers);

        let resident = if augmenter.is_some() { objective.clean(&examples) } else { Some(labelled_pass) };
        let (device, engine, resident, unlabelled_pass) =
            trainer.device.run(Job { flops, steps, numbers }, |device| {
                let mut engine = device.engine(&tensors)?;
                let mut load = |pass: &Option<Pass>, examples: Option<&Examples>, batch| {
                    pass.clone()
                        .zip(examples)
                        .map(|(pass, examples)| engine.load(pass, examples, batch, Reuse::Often))
                        .transpose()
                };
                let resident = load(&resident, Some(&examples), recipe.batch)?;
                let unlabelled_pass = load(&unlabelled_pass, unlabelled.as_ref(), recipe.unlabelled_batch)?;
                Ok((device.clone(), engine, resident, unlabelled_pass))
            })?;
        let unlabelled = unlabelled.zip(unlabelled_pass).map(|(examples, pass)| {
            let key = Key::new(recipe.seed, Stream::Shuffle).fork(1);
            UnlabelledSet {
                feed: Feed::new((0..unlabelled_count as u32).collect(), recipe.unlabelled_batch, key),
                examples,
                pass,
            }
        });
        let (passing, held_terms) = (Vec::new(), Terms::default());
        Ok(Self {
            engine,
            device,
            recipe,
            definition,
            objective,
            sizes,
            examples,
            resident,
            passing,
            augmenter,
            unlabelled,
            along_axes,
            steps: 0,
            held_terms,
        })
    }
}
