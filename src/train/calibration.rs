//! Adjusting a classifier's logits once it is trained: a temperature for honest probabilities, and equal priors.

use super::PreparedData;
use crate::Result;
use crate::math::real::softmax;
use crate::model::ModelDefinition;
use crate::op::{Examples, Field};
use crate::settings::TEMPERATURES;

/// The spread of the logits is measured on at most this many training examples.
const SPREAD_EXAMPLES: usize = 512;

/// The temperature T at which softmax(logits / T − offsets) best fits some held-out examples (Guo et al. 2017).
/// The offsets are from [`prior_offsets`]; where they give the classes equal priors, the classes also count equally
/// here.
///
/// As in Platt's scaling, the targets allow for one error that the sample was too small to show. Without that, a few
/// correct answers would drive T to zero.
pub(crate) fn fit_temperature(logits: &[f32], examples: &Examples, offsets: &[f64]) -> f64 {
    let (labels, classes) = (&examples[Field::Targets].values, logits.len() / examples.len());
    let doubt = 1.0 / (labels.len() + 2) as f64;
    let mut p = vec![0.0; classes];
    // The derivative of the cross-entropy by 1/T, which rises with 1/T.
    let mut slope = |temperature: f64| {
        let mut sum = 0.0;
        for ((row, &label), weight) in logits.chunks_exact(classes).zip(labels).zip(examples.weights()) {
            let Some(&own) = row.get(label as usize) else { continue };
            p.iter_mut()
                .zip(row)
                .zip(offsets)
                .for_each(|((p, &logit), offset)| *p = f64::from(logit) / temperature - offset);
            softmax(&mut p);
            let expected: f64 = p.iter().zip(row).map(|(p, &logit)| p * f64::from(logit)).sum();
            let others =
                (row.iter().map(|&logit| f64::from(logit)).sum::<f64>() - f64::from(own)) / (classes - 1) as f64;
            sum +=
                weight / offsets[label as usize].exp() * (expected - (1.0 - doubt) * f64::from(own) - doubt * others);
        }
        sum
    };
    let (mut low, mut high) = TEMPERATURES.into_inner();
    for _ in 0..16 {
        let middle = (low * high).sqrt();
        (low, high) = if slope(middle) > 0.0 { (middle, high) } else { (low, middle) };
    }
    (low * high).sqrt()
}

/// Some of these training rows, to measure the spread of the logits on.
pub(crate) fn spread_sample(data: &PreparedData, rows: &[u32]) -> Result<Examples> {
    let sample: Vec<u32> = crate::data::spread(SPREAD_EXAMPLES, rows.len()).map(|at| rows[at]).collect();
    data.inputs_and_targets(&sample)
}

/// The root mean square distance of a logit from the mean of its row.
///
/// A longer run has larger logits than a trial run, so a temperature carries over from one to the other only in
/// proportion to this spread on their training examples.
pub(crate) fn logit_spread(logits: &[f32], classes: usize) -> f64 {
    let squares = logits.chunks_exact(classes).map(|row| {
        let mean = row.iter().map(|&logit| f64::from(logit)).sum::<f64>() / classes as f64;
        row.iter().map(|&logit| (f64::from(logit) - mean).powi(2)).sum::<f64>()
    });
    (squares.sum::<f64>() / logits.len() as f64).sqrt()
}

/// What to subtract from each class's logit. With `balance`, that is the log of its share of the training examples by
/// weight, where a class with none counts as half an example. Otherwise it is zero.
pub(crate) fn prior_offsets(data: &PreparedData, balance: bool) -> Vec<f64> {
    let (examples, mut counts) = (&data.labelled, vec![0.0; data.schema.outputs]);
    if !balance {
        return counts;
    }
    let weights: Vec<f64> = examples.weights().collect();
    for &row in &data.training_rows {
        counts[examples[Field::Targets].row(row)[0] as usize] += weights[row as usize];
    }
    let total: f64 = counts.iter().sum();
    counts.into_iter().map(|count| (if count > 0.0 { count } else { 0.5 } / total).ln()).collect()
}

/// Makes the last layer give logits / T − offsets.
pub(super) fn adjust(model: &mut ModelDefinition, temperature: f64, offsets: &[f64]) {
    let last = model.network.layers.last_mut().expect("a network has layers");
    last.weights.iter_mut().chain(&mut last.bias).for_each(|value| *value = (f64::from(*value) / temperature) as f32);
    last.bias.iter_mut().zip(offsets).for_each(|(bias, &offset)| *bias -= offset as f32);
}
