//! Scoring candidates by their held-out outputs, and choosing one.

use crate::Validation;
use crate::math::real::softmax;
use crate::model::best_output;
use crate::op::{Examples, Field, UNKNOWN};
use crate::train::calibration::{fit_temperature, prior_offsets};
use crate::train::{PreparedData, validation};

/// How one candidate did on the held-out examples of all the folds.
pub(super) struct Score {
    pub summary: Validation,
    /// Each example's loss, times its weight.
    losses: Vec<f64>,
    /// For classes, the temperature that the logits were scored at.
    pub temperature: f64,
}

impl Score {
    /// Classes get the Brier score, since a few dozen labels leave the counts of errors mostly tied. Each candidate is
    /// first given its best temperature, so that it is not judged by how confident it happens to be.
    pub fn new(outputs: &[f32], held_out: &Examples, data: &PreparedData, balance: bool) -> Self {
        let (width, targets) = (data.schema.outputs, &held_out[Field::Targets].values);
        if data.schema.classes.is_empty() {
            let rows = outputs.chunks_exact(width).zip(targets.chunks_exact(width)).zip(held_out.weights());
            let loss = |((y, targets), weight): ((&[f32], &[f32]), f64)| {
                let known = y.iter().zip(targets).filter(|&(_, &target)| target != UNKNOWN);
                weight * known.map(|(&y, &target)| 0.5 * f64::from(y - target).powi(2)).sum::<f64>()
            };
            return Self {
                summary: validation::score(outputs, held_out, data),
                losses: rows.map(loss).collect(),
                temperature: 1.0,
            };
        }
        let priors = prior_offsets(data, balance);
        let temperature = fit_temperature(outputs, held_out, &priors);
        let weights: Vec<f64> = targets
            .iter()
            .zip(held_out.weights())
            .map(|(&class, weight)| weight / priors[class as usize].exp())
            .collect();
        let mean_weight = mean(&weights);
        let (mut errors, mut losses, mut p) = (Vec::new(), Vec::new(), vec![0.0; width]);
        for ((logits, &class), weight) in outputs.chunks_exact(width).zip(targets).zip(weights) {
            p.iter_mut()
                .zip(logits)
                .zip(&priors)
                .for_each(|((p, &logit), prior)| *p = f64::from(logit) / temperature - prior);
            errors.push(weight / mean_weight * f64::from(best_output(p.iter().copied()) != class as usize));
            softmax(&mut p);
            p[class as usize] -= 1.0;
            losses.push(weight / mean_weight * p.iter().map(|residual| residual * residual).sum::<f64>());
        }
        Self {
            summary: Validation { error: Some(mean(&errors)), loss: mean(&losses), rmse: None },
            losses,
            temperature,
        }
    }

    /// Whether this has a lower loss than `other` on the same examples, by more than so many standard errors.
    fn beats(&self, other: &Self, margin: f64) -> bool {
        let gains: Vec<f64> = other.losses.iter().zip(&self.losses).map(|(theirs, ours)| theirs - ours).collect();
        let gain = mean(&gains);
        let variance = mean(&gains.iter().map(|one| (one - gain).powi(2)).collect::<Vec<_>>());
        gain > margin * (variance / gains.len() as f64).sqrt()
    }
}

/// The best of the candidates that beat the first by their margins, or else the first.
pub(super) fn choose(scores: &[Option<Score>], margins: &[f64]) -> usize {
    let scored = scores.iter().enumerate().filter_map(|(at, score)| Some((at, score.as_ref()?)));
    let better = scored.filter(|&(at, score)| scores[0].as_ref().is_none_or(|usual| score.beats(usual, margins[at])));
    better.min_by(|one, other| one.1.summary.loss.total_cmp(&other.1.summary.loss)).map_or(0, |(at, _)| at)
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    fn score(losses: [f64; 4]) -> Option<Score> {
        let summary = Validation { error: None, loss: mean(&losses), rmse: None };
        Some(Score { summary, losses: losses.into(), temperature: 1.0 })
    }

    #[test]
    fn the_first_is_kept_unless_another_is_clearly_better() {
        let (usual, lucky, steady) = ([1.0; 4], [0.0, 0.0, 1.6, 1.6], [0.9; 4]);
        assert_eq!(choose(&[score(usual), score(lucky)], &[1.0; 3]), 0);
        assert_eq!(choose(&[score(usual), score(lucky), score(steady)], &[1.0; 3]), 2);
        assert_eq!(choose(&[score(usual), score(lucky), score(steady)], &[0.0; 3]), 1);
        assert_eq!(choose(&[None, score(usual), None], &[1.0; 3]), 1);
    }
}
