//! Refuses a search in which the tangent planes nearly always intersect, which would make every distance 0.

use super::Distance;
use super::exact::ExactDistances;
use super::plane_set::PlaneSet;
use crate::data::spread;
use crate::{Error, Result};

/// This many queries are measured against this many examples.
const SAMPLED_ROWS: usize = 8;
/// Two planes count as intersecting if their squared distance is below this fraction of that between their points.
const MEET: f64 = 1e-9;

/// Returns an error if more than three in four of the sampled pairs of planes intersect. It measures distances, because
/// counting tangents would overlook dependent tangents and data that fill only part of the space.
pub(super) fn check(queries: &PlaneSet, examples: &PlaneSet, distance: Distance) -> Result<()> {
    if examples.len() < 2 || queries.slabs() + examples.slabs() == 2 {
        return Ok(());
    }
    let probes = |set: &PlaneSet| spread(SAMPLED_ROWS, set.len()).map(|row| row as u32);
    let apart = |query, example| {
        let pairs = queries.point(query).iter().zip(examples.point(example));
        pairs.map(|(&x, &p)| (f64::from(x) - f64::from(p)).powi(2)).sum::<f64>()
    };
    let pairs: Vec<(u32, u32, f64)> = probes(queries)
        .flat_map(|query| probes(examples).map(move |example| (query, example, apart(query, example))))
        .filter(|&(.., apart)| apart > 0.0)
        .collect();
    let mut ruler = ExactDistances::new(queries, examples)?;
    let mut separate = pairs.iter().filter(|&&(query, example, apart)| ruler.measure(query, example) > MEET * apart);
    if pairs.len() < 2 || separate.nth(pairs.len().div_ceil(4) - 1).is_some() {
        return Ok(());
    }
    let is_two_sided = distance == Distance::TwoSided && queries.slabs() > 1 && examples.slabs() > 1;
    Err(Error::setting(
        "distance",
        format!(
            "the planes of nearly all queries and examples meet, because their tangents span every direction in which \
         they differ, so the distances are all 0; use fewer tangents, or the {} distance",
            if is_two_sided { "one-sided" } else { "Euclidean" }
        ),
    ))
}
