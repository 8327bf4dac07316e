//! Chooses the distance and the blur that were left unset, by leave-one-out on the examples.

use super::index::{QUERIES, SearchTrial, are_unjudged};
use super::{Distance, Index, Search};
use crate::data::Targets;
use crate::op::random::{Key, Stream};
use crate::{Dataset, Device, Error, Result, SettingError, memory};

/// The default comes first, and an earlier candidate wins a tie.
const DISTANCES: [Distance; 4] =
    [Distance::TwoSided, Distance::ToExamplePlane, Distance::ToQueryPlane, Distance::Euclidean];
/// The multiply-adds that all the trials together would take without pruning: under 1% of the same count for MNIST.
const BUDGET: f64 = 2.5e11;
/// A pair's solve and ranking cost about as much as this many more inputs.
const PAIR_OVERHEAD: usize = 64;
/// Where the budget cannot cover every pair, this many examples are searched for each one that is held out.
const SEARCHED_PER_HELD_OUT: f64 = 4.0;
/// Fewer held-out examples than this tell too little to choose by, and more add little.
const LEAST_HELD_OUT: usize = 10;
const MOST_HELD_OUT: usize = 2000;

/// The search to run, and the trials behind it. Without `queries`, they are taken to be like the examples.
pub(super) fn choose(
    search: &Search,
    examples: &Dataset,
    queries: Option<&Dataset>,
) -> Result<(Search, Vec<SearchTrial>)> {
    let unchosen = || Ok((search.clone(), Vec::new()));
    let query_tangents = queries.unwrap_or(examples).tangent_count();
    let candidates = candidates(search, examples, queries);
    if examples.output_count() == 0 || candidates.len() < 2 {
        return unchosen();
    }
    let [held_out, searched] = sample_sizes(&candidates, examples);
    if held_out < LEAST_HELD_OUT {
        return unchosen();
    }
    let sample = Sample::new(examples, [held_out, searched], query_tangents > 0)?;

    let mut losses = Vec::new();
    for candidate in &candidates {
        losses.push(match sample.losses(candidate) {
            Ok(each) => Some(each),
            Err(Error::Setting(SettingError { name: Some("distance"), .. })) => None,
            // The real index refuses the same data, and names the row as the user counts it.
            Err(Error::Data(_)) => return unchosen(),
            Err(other) => return Err(other),
        });
    }
    let trial = |(candidate, losses): (&Search, &Option<Vec<f64>>)| {
        let mean = losses.as_ref().map(|each| each.iter().sum::<f64>() / held_out as f64);
        let error = if examples.labels().is_some() { mean } else { mean.map(f64::sqrt) };
        let (distance, smoothing) = (candidate.distance_used(), candidate.smoothing(examples.shape));
        SearchTrial { distance, smoothing, error, held_out, searched }
    };
    Ok((candidates[winner(&losses)].clone(), candidates.iter().zip(&losses).map(trial).collect()))
}

/// The searches to try, with the default first.
fn candidates(search: &Search, examples: &Dataset, queries: Option<&Dataset>) -> Vec<Search> {
    let given = [queries.unwrap_or(examples), examples].map(Dataset::tangent_count);
    let [queries_have_planes, examples_have_planes] = given.map(|count| count > 0 || !search.transforms.is_empty());
    if !examples_have_planes {
        return Vec::new();
    }
    let suits_queries = |&distance: &Distance| match distance {
        Distance::TwoSided => true,
        Distance::ToQueryPlane => queries_have_planes,
        _ if are_unjudged(given[0], given[1]) => false,
        // To queries that are points, this is the two-sided distance again.
        Distance::ToExamplePlane => queries_have_planes,
        // Without `gain`, queries on another scale would be out of reach.
        Distance::Euclidean => queries.is_none_or(|queries| examples.schema().check_inputs(queries, QUERIES).is_ok()),
    };
    let distances =
        search.distance.map_or_else(|| DISTANCES.into_iter().filter(suits_queries).collect(), |one| vec![one]);
    let usual = search.smoothing(examples.shape);
    let blurs = std::iter::once(usual).chain((search.smoothing.is_none() && usual > 0.0).then_some(0.0));
    blurs
        .flat_map(|blur| distances.iter().map(move |&distance| search.clone().distance(distance).smooth(blur)))
        .collect()
}

/// How many examples the budget lets us hold out, and how many it lets us search.
fn sample_sizes(candidates: &[Search], examples: &Dataset) -> [usize; 2] {
    let built_in: usize = candidates[0].transforms.iter().map(|one| one.tangent_count(examples.shape)).sum();
    let slabs = |has_plane: bool| if has_plane { (1 + built_in + examples.tangent_count()) as f64 } else { 1.0 };
    let products = |distance: Distance| slabs(distance.uses_query_tangents()) * slabs(distance.uses_example_tangents());
    let products: f64 = candidates.iter().map(Search::distance_used).map(products).sum();
    let pairs = BUDGET / (products * (examples.input_count() + PAIR_OVERHEAD) as f64);
    let searched = ((SEARCHED_PER_HELD_OUT * pairs).sqrt() as usize).clamp(1, examples.len());
    [(pairs as usize / searched).min(searched).min(MOST_HELD_OUT), searched]
}

/// A random sample of the examples. The first of them are also the queries.
struct Sample {
    searched: Dataset,
    held_out: Dataset,
}

impl Sample {
    fn new(examples: &Dataset, [held_out, searched]: [usize; 2], queries_have_tangents: bool) -> Result<Self> {
        let mut rows = memory::collected(0..examples.len())?;
        Key::new(0, Stream::Split).shuffle(&mut rows);
        let first = |count: usize| examples.select(&rows[..count]).map(Dataset::with_any_scale);
        let held_out = first(held_out)?;
        let held_out = if queries_have_tangents { held_out } else { held_out.without_derivatives() };
        Ok(Self { searched: first(searched)?, held_out })
    }

    /// For each held-out example, the loss of predicting it by its nearest other one: 0 or 1, or the mean squared
    /// error.
    fn losses(&self, candidate: &Search) -> Result<Vec<f64>> {
        // The answers are the same on any device, and a sample is too small to repay starting a GPU.
        let device = Device::cpu().with_threads(candidate.device.threads());
        let search = Search { device, prune: true, ..candidate.clone() };
        let found = Index::new(&search, self.searched.try_clone()?)?.nearest(&self.held_out, 2)?.index;
        let loss = |row: usize| {
            // An example need not be its own nearest, since an earlier one can tie with it.
            let other = found[[row, usize::from(found[[row, 0]] == row)]];
            match &self.searched.targets {
                Targets::Classes { labels, .. } => f64::from(labels[row] != labels[other]),
                Targets::Values(values) => {
                    let squares = values.row(row).zip(values.row(other)).map(|(own, near)| (own - near).powi(2));
                    squares.sum::<f64>() / values.width() as f64
                }
                Targets::None => 0.0,
            }
        };
        Ok((0..self.held_out.len()).map(loss).collect())
    }
}

/// The best of the candidates that clearly beat the first usable one, or else that one.
fn winner(losses: &[Option<Vec<f64>>]) -> usize {
    let mut usable = losses.iter().enumerate().filter_map(|(at, each)| Some((at, each.as_ref()?)));
    let Some((default, to_beat)) = usable.next() else { return 0 };
    let clear_gain = |(at, each): (usize, &Vec<f64>)| {
        let gains = to_beat.iter().zip(each).map(|(old, new)| old - new);
        // The standard error of the summed gains if neither is better. One example alone can never exceed it.
        let standard_error = gains.clone().map(|gain| gain * gain).sum::<f64>().sqrt();
        Some((at, gains.sum::<f64>())).filter(|&(_, gain)| gain > standard_error)
    };
    usable.filter_map(clear_gain).fold((default, 0.0), |best, next| if next.1 > best.1 { next } else { best }).0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Transform;

    #[test]
    fn only_a_clear_gain_replaces_the_default() {
        let wrong_on = |rows: &[usize]| Some((0..10).map(|row| f64::from(rows.contains(&row))).collect());
        let default = || wrong_on(&[0, 1, 2, 3]);
        assert_eq!(winner(&[default(), wrong_on(&[0, 1, 2])]), 0);
        assert_eq!(winner(&[default(), wrong_on(&[8, 9])]), 0);
        assert_eq!(winner(&[default(), wrong_on(&[0, 1]), wrong_on(&[0]), wrong_on(&[1])]), 2);
        assert_eq!(winner(&[None, default(), default()]), 1);
        assert_eq!(winner(&[None, None]), 0);
    }

    #[test]
    fn large_sets_are_sampled_and_small_ones_are_not() {
        let sizes = |count: usize| {
            let images = Dataset::unlabelled(ndarray::Array3::<u8>::zeros((count, 28, 28)).view()).unwrap();
            let search = Search::new(&Device::cpu()).invariant_to(Transform::IMAGE);
            sample_sizes(&candidates(&search, &images, None), &images)
        };
        assert_eq!(sizes(1000), [1000, 1000]);
        assert_eq!(sizes(4000), sizes(8000));
    }
}
