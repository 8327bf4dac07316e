//! Chooses the frequency of a sine network from how fast the targets vary.
//!
//! The targets' own frequency ω is the root mean square length of their gradient, over their standard deviation.
//! For the wave sin(k·x) it is ‖k‖, and for a plane over standardised inputs it is 1.

use super::sample::Sample;
use super::{Preprocessing, Scaling, flat};
use crate::data::Targets;
use crate::{Dataset, Result};

/// The variogram is taken around this many of the sample's points.
const CENTRES: usize = 512;
/// A rise of the variogram by this share of its mean is more than noise, and less than a wave's whole swing.
const RISE: f64 = 0.2;
/// With fewer examples along each axis than this, the network starts at a share of ω, since sparse examples cannot
/// correct the waves between them.
const DENSE: f64 = 10.0;
const LEAST_SHARE: f64 = 0.2;

/// The frequency to start from, in radians per unit of the inputs as the network sees them.
pub(crate) fn usual_frequency(data: &Dataset, normalize: bool) -> Result<f64> {
    let Preprocessing { inputs, targets, .. } = Preprocessing::fit(data, true, 0.0)?;
    let sample = Sample::of(&data.inputs, &inputs);
    let own = match &data.targets {
        Targets::Values(_) if data.has_slopes() => {
            let ratios = flat::implied_changes(&inputs, data).into_iter().zip(targets.scales());
            (ratios.map(|(change, scale)| (change / scale).powi(2)).sum::<f64>() / data.output_count() as f64).sqrt()
        }
        Targets::Values(values) => from_variogram(&sample, data.input_count(), |one, other| {
            let pairs = values.row(one).zip(values.row(other)).zip(targets.scales());
            pairs.map(|((one, other), scale)| ((one - other) / scale).powi(2)).sum()
        }),
        Targets::Classes { labels, .. } => {
            from_variogram(&sample, data.input_count(), |one, other| f64::from(labels[one] != labels[other]))
        }
        Targets::None => 0.0,
    };
    let spread = sample.spread();
    let seen_spread = if normalize { spread } else { Sample::of(&data.inputs, &Scaling::none()).spread() };
    let per_axis = (data.len() as f64).powf((data.input_count() as f64).recip());
    // In radians per standard deviation of the inputs.
    let frequency = (own * spread).max(1.0) * (per_axis / DENSE).clamp(LEAST_SHARE, 1.0);
    let frequency = if seen_spread > 0.0 { frequency / seen_spread } else { frequency };
    // Two significant figures, so that the printed frequency repeats the run.
    Ok(format!("{frequency:.1e}").parse().expect("a number"))
}

/// Estimates ω from how the squared `difference` between two rows' targets grows with their distance h. As a share of
/// its mean over all pairs, it starts as ω²h²/2D. Noise adds the same at any distance, so only the growth is used.
fn from_variogram(sample: &Sample, inputs: usize, difference: impl Fn(usize, usize) -> f64) -> f64 {
    // Bin b has the neighbours of rank 2ᵇ up to 2ᵇ⁺¹: their number, and their sums of h² and of differences.
    let mut bins = vec![[0.0; 3]; sample.len().next_power_of_two().ilog2() as usize];
    for centre in 0..sample.len().min(CENTRES) {
        let others = (0..sample.len()).filter(|&other| other != centre);
        let mut others: Vec<_> = others.map(|other| (sample.squared_distance(centre, other), other)).collect();
        others.sort_unstable_by(|one, other| one.0.total_cmp(&other.0));
        for (rank, (squared_distance, other)) in (1usize..).zip(others) {
            let [count, distances, differences] = &mut bins[rank.ilog2() as usize];
            *count += 1.0;
            *distances += squared_distance;
            *differences += difference(sample.rows[centre], sample.rows[other]);
        }
    }
    let mean = bins.iter().map(|bin| bin[2]).sum::<f64>() / bins.iter().map(|bin| bin[0]).sum::<f64>();
    let mut curve = bins.iter().map(|[count, distances, differences]| [distances / count, differences / count / mean]);
    let Some([nearest, least]) = curve.next() else { return 0.0 };
    let risen = curve.find(|&[distance, share]| share > least + RISE && distance > nearest);
    risen.map_or(0.0, |[distance, share]| (2.0 * inputs as f64 * (share - least) / (distance - nearest)).sqrt())
}
