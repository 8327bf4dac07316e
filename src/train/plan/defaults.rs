//! From the user's settings to a recipe: defaults that suit the data, and the refusal of settings that do not.

use crate::error::ensure;
use crate::train::{Start, TrainingData};
use crate::transform::UsualSizes;
use crate::{Error, Optimizer, Penalize, Recipe, Result, Settings, Transform};

const UNLABELLED_STEPS: usize = 18_000;
/// With slopes to fit, this start and so many steps give a third of the error of the usual ones.
pub(crate) const SMALL_START: f64 = 0.1;
const SLOPE_STEPS: usize = 10_000;

/// Fills in whatever `given` leaves unset. `lacks_a_class` says that the unlabelled set has hardly any of some class.
pub(crate) fn recipe_for(given: &Settings, data: &TrainingData, start: &Start, lacks_a_class: bool) -> Result<Recipe> {
    let settings = start.complete(given)?;
    let on_encoder = start.encoder_to_build_on(given).is_some();
    let lacks_a_class = lacks_a_class && settings.unlabelled_batch != Some(0);
    let problem = Problem { settings: &settings, data, start, on_encoder, lacks_a_class };
    let keeps_logits = lacks_a_class && settings.penalize.is_none() && settings.lambda.is_none();
    let [batch, unlabelled_batch] = problem.batches();
    let recipe = Recipe::new(settings.clone().or(problem.defaults()));
    let has_transforms = !(recipe.invariant.is_empty() && recipe.augment.is_empty());
    let sizes = if has_transforms { UsualSizes::of(&data.labelled, recipe.normalize)? } else { UsualSizes::DIGITS };
    let recipe = Recipe {
        invariant: sizes.for_tangents().size_all(&recipe.invariant),
        augment: sizes.size_all(&recipe.augment),
        batch,
        unlabelled_batch,
        on_encoder,
        labelled_lambda: keeps_logits.then(|| problem.lambda_on_logits()),
        ..recipe
    };
    problem.check(&recipe)?;
    Ok(Recipe { frequency: start.frequency(&recipe, &data.labelled)?, ..recipe })
}

/// Whether Ẽ is a sum of squares over the given values and slopes, and nothing else.
pub(crate) fn only_fits_targets(recipe: &Recipe, data: &TrainingData, start: &Start) -> bool {
    let transforms = !(recipe.invariant.is_empty() && recipe.augment.is_empty()) || data.augmenter.is_some();
    let penalizes = recipe.double_backprop > 0.0 || recipe.jacobian_penalty > 0.0 || recipe.adversarial.is_some();
    let has_more = data.unlabelled.is_some() || start.encoder().is_some();
    !(data.classifies() || transforms || penalizes || has_more || recipe.sample_tangents > 0 || recipe.smoothing > 0.0)
}

/// An epoch goes through the set that takes more steps. Each set is given as its size and its batch.
pub(crate) fn steps_per_epoch(labelled: [usize; 2], unlabelled: [usize; 2]) -> usize {
    labelled[0].div_ceil(labelled[1]).max(unlabelled[0].div_ceil(unlabelled[1].max(1)))
}

/// The size nearest to `usual` that leaves an epoch's last batch at least half full. A few examples alone in a step get
/// as much say as a whole batch does, and their noise costs accuracy.
pub(super) fn even_batch(count: usize, usual: usize) -> usize {
    let nearest_first = (0..usual / 2).flat_map(|away| [usual + away, usual - away]);
    let mut even =
        nearest_first.filter(|&size| count <= size || count.is_multiple_of(size) || 2 * (count % size) >= size);
    even.next().unwrap_or(usual)
}

/// All that the defaults depend on.
struct Problem<'a> {
    settings: &'a Settings,
    data: &'a TrainingData,
    start: &'a Start,
    on_encoder: bool,
    lacks_a_class: bool,
}

impl Problem<'_> {
    /// The settings whose defaults differ, for this data, from those that they are declared with.
    fn defaults(&self) -> Settings {
        let (is_semi_supervised, has_encoder) = (self.is_semi_supervised(), self.uses_encoder());
        Settings {
            hidden: if self.solves() { Some(vec![16, 16]) } else { self.is_narrow().then(|| vec![64, 64]) },
            start_scale: self.fits_slopes_freely().then_some(SMALL_START),
            epochs: Some(self.epochs()),
            learning_rate: (self.on_encoder || self.is_narrow()).then_some(0.01),
            lambda: self.has_tangents().then(|| match is_semi_supervised {
                true if has_encoder => 10.0,
                true => 5.0,
                false => self.lambda_on_logits(),
            }),
            penalize: is_semi_supervised.then_some(Penalize::Divergence),
            sample_tangents: is_semi_supervised.then_some(1),
            augment: Some(self.augment()),
            smooth: self.gains_from_smoothing().then_some(0.75),
            entropy: is_semi_supervised.then_some(if has_encoder { 0.3 } else { 1.0 }),
            class_shares: is_semi_supervised.then_some(1.0),
            ..Settings::default()
        }
    }

    /// The number of labelled examples that are trained on.
    fn count(&self) -> usize {
        self.data.training_rows.len()
    }

    fn invariant(&self) -> impl Iterator<Item = Transform> {
        self.settings.invariant.iter().flatten().copied()
    }

    fn is_semi_supervised(&self) -> bool {
        self.data.classifies() && self.unlabelled_count() > 0
    }

    /// The number of unlabelled examples that are trained on.
    fn unlabelled_count(&self) -> usize {
        self.data.unlabelled.as_ref().filter(|_| self.settings.unlabelled_batch != Some(0)).map_or(0, |set| set.len())
    }

    fn uses_encoder(&self) -> bool {
        self.on_encoder || (self.start.encoder().is_some() && self.settings.encoder_tangents != Some(0))
    }

    /// A regression from a few columns, which a small network learns best at a high rate.
    fn is_narrow(&self) -> bool {
        !self.data.classifies() && self.data.schema.inputs < 64
    }

    fn solves(&self) -> bool {
        self.settings.optimizer == Some(Optimizer::LevenbergMarquardt)
    }

    /// Whether there are slopes to fit, by a network and an optimiser that are left to the defaults.
    fn fits_slopes_freely(&self) -> bool {
        self.data.labelled.has_slopes() && self.settings.lambda != Some(0.0) && !self.settings.names_the_network()
    }

    /// A class that has no unlabelled examples would lose ground to the others, unless its labelled ones are varied.
    fn augment(&self) -> Vec<Transform> {
        let usual = || self.invariant().filter(|transform| self.lacks_a_class && transform.is_spatial()).collect();
        self.settings.augment.clone().unwrap_or_else(usual)
    }

    fn augments(&self) -> bool {
        !self.augment().is_empty() || self.data.augmenter.is_some()
    }

    /// Whether unlabelled examples have tangents, or would have.
    fn has_unlabelled_tangents(&self) -> bool {
        self.invariant().next().is_some()
            || (self.start.encoder().is_some() && self.settings.encoder_tangents != Some(0))
            || self.data.unlabelled.as_ref().is_some_and(|set| set.tangent_count() > 0)
    }

    fn has_tangents(&self) -> bool {
        self.has_unlabelled_tangents() || self.data.labelled.tangent_count() > 0 || self.data.labelled.has_slopes()
    }

    /// The labelled and the unlabelled examples in a step. Neither is more than its set holds.
    fn batches(&self) -> [usize; 2] {
        let is_large = self.count() > if self.data.classifies() { 20_000 } else { 4000 };
        let labelled = match self.settings.batch {
            Some(batch) => batch,
            None if self.solves() => self.count(),
            None => even_batch(self.count(), if is_large { 128 } else { 64 }),
        };
        let unlabelled = self.settings.unlabelled_batch.unwrap_or(if self.on_encoder { 128 } else { 192 });
        [labelled.min(self.count()), unlabelled.min(self.unlabelled_count())]
    }

    fn epochs(&self) -> usize {
        let ([batch, unlabelled_batch], unlabelled) = (self.batches(), self.unlabelled_count());
        let steps_per_epoch = steps_per_epoch([self.count(), batch], [unlabelled, unlabelled_batch]);
        // Enough epochs for a certain number of examples or steps, within bounds, but never too few steps in all.
        let (enough, [fewest, most], least_steps) = match unlabelled {
            _ if self.solves() => (0, [100, 100], 0),
            0 if self.augments() => (3_600_000 / self.count(), [10, 600], 4000),
            0 => (1_200_000 / self.count(), [5, 100], if self.fits_slopes_freely() { SLOPE_STEPS } else { 1000 }),
            _ if self.on_encoder => (0, [1, 1], 1500),
            _ => (usize::div_ceil(UNLABELLED_STEPS, steps_per_epoch), [1, 150], 1500),
        };
        enough.clamp(fewest, most).max(usize::div_ceil(least_steps, steps_per_epoch))
    }

    fn lambda_on_logits(&self) -> f64 {
        if self.data.labelled.has_slopes() || self.uses_encoder() {
            return 1.0;
        }
        // More labels, and augmentation, each teach some of what the penalty would.
        let lambda =
            0.3 * (1000.0 / self.count().max(1000) as f64).powf(0.56) / if self.augments() { 20.0 } else { 1.0 };
        format!("{lambda:.1e}").parse().expect("a number")
    }

    /// Smoothing makes a tangent hold over a longer way. That helps where an image's tangents are the only regulariser.
    fn gains_from_smoothing(&self) -> bool {
        let is_image = self.data.schema.shape.is_some_and(|shape| !shape.is_signal());
        let has_other_methods = self.augments()
            || self.unlabelled_count() > 0
            || self.data.labelled.has_slopes()
            || self.settings.adversarial.is_some();
        is_image && self.invariant().any(Transform::is_spatial) && !has_other_methods
    }

    /// Refuses what committees, subspaces and Levenberg–Marquardt cannot do.
    fn check_surrogate(&self, recipe: &Recipe) -> Result<()> {
        let Self { settings, data, start, .. } = self;
        ensure!(
            recipe.members == 1 || !(data.classifies() || start.fixes_preprocessing()),
            Setting("members"),
            "a committee is for values, and starts from random weights"
        );
        ensure!(
            settings.start_scale.is_none() || !(start.has_weights() || self.on_encoder),
            Setting("start_scale"),
            "only random starting weights can be scaled"
        );
        let only_fits = only_fits_targets(recipe, data, start);
        ensure!(
            recipe.rank == 0 || only_fits && !start.has_weights(),
            Setting("rank"),
            "a subspace is for fitting values and slopes from random weights, with no other method"
        );
        if !self.solves() {
            return Ok(());
        }
        ensure!(
            only_fits,
            Setting("optimizer"),
            "Levenberg–Marquardt fits values and slopes alone; classes and the other methods need Adam or SGD"
        );
        let of_descent = [
            ("batch", settings.batch.is_some()),
            ("learning_rate", settings.learning_rate.is_some()),
            ("schedule", settings.schedule.is_some()),
            ("weight_decay", settings.weight_decay.is_some()),
            ("start_scale", settings.start_scale.is_some()),
        ];
        for (name, is_given) in of_descent {
            ensure!(!is_given, Setting(name), "Levenberg–Marquardt has no {}; leave it out", name.replace('_', " "));
        }
        Ok(())
    }

    /// Refuses settings that do not go with each other or with the data.
    fn check(&self, recipe: &Recipe) -> Result<()> {
        let Self { settings, data, .. } = self;
        ensure!(
            self.has_tangents() || recipe.lambda == 0.0,
            Setting("lambda"),
            "λ weighs the tangent penalty, but there are no tangents; give tangents or slopes, an invariance such as \
             `image`, or an encoder"
        );
        ensure!(
            recipe.lambda > 0.0 || data.labelled.has_any_target(),
            Setting("lambda"),
            "λ weighs the slopes, and no value is known, so with λ = 0 there is nothing to learn"
        );
        ensure!(
            self.unlabelled_count() == 0 || self.has_unlabelled_tangents(),
            Setting("invariant"),
            "unlabelled examples teach through tangents, but they have none; give an encoder, tangents of their own, or \
             an invariance such as `noise`, which suits any data"
        );
        ensure!(
            data.classifies() || recipe.penalize == Penalize::Logits,
            Setting("penalize"),
            "only classes have probabilities to penalise"
        );
        ensure!(
            recipe.smoothing == 0.0 || data.labelled.dydx.is_none(),
            Setting("smooth"),
            "slopes along the input axes do not hold for smoothed inputs; set the smoothing to 0"
        );
        ensure!(
            (data.classifies() && data.unlabelled.is_some())
                || (settings.entropy.is_none() && settings.class_shares.is_none()),
            Setting(if settings.entropy.is_some() { "entropy" } else { "class_shares" }),
            "the entropy and class-share terms need classes and unlabelled examples"
        );
        ensure!(
            !recipe.tune || !recipe.invariant.is_empty(),
            Setting("invariant"),
            "tuning tries augmentation by the named invariances, but none is named"
        );
        for (name, is_given) in [("balance", recipe.balance), ("temperature", settings.temperature.is_some())] {
            ensure!(
                data.classifies() || !is_given,
                Setting(name),
                "only classes have priors and probabilities to adjust"
            );
        }
        self.check_surrogate(recipe)?;
        match (self.start.encoder(), recipe.encoder_tangents) {
            (None, Some(_)) => return Err(Error::setting("encoder_tangents", "encoder tangents need an encoder")),
            (Some(encoder), Some(count @ 1..)) => {
                encoder.check_tangent_count(count).map_err(Error::in_setting("encoder_tangents"))?;
            }
            _ => {}
        }
        data.labelled.check_axes(recipe.invariant.iter().chain(&recipe.augment), recipe.normalize, recipe.smoothing)
    }
}
