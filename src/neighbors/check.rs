//! Checks a device's lower bounds against exact distances in f64.

use super::bound::{Bounder, Panels};
use super::exact::ExactDistances;
use super::frame::Frame;
use super::on_gpu::{OnGpu, kept_for};
use super::plane_set::PlaneSet;
use super::ranking::{Candidate, select};
use crate::math::Team;
use crate::preprocess::Preprocessing;
use crate::{Dataset, Device, Result};

/// Each query's lowest bounds, ascending.
fn lowest_bounds(
    device: &Device,
    frame: &Frame,
    queries: &PlaneSet,
    examples: &PlaneSet,
) -> Result<Vec<Vec<Candidate>>> {
    if let Some(on_gpu) = OnGpu::new(device, examples, frame) {
        let lists = on_gpu.shortlists((queries, &queries.rows()), None, kept_for(1), &mut Team::new(1))?;
        return Ok(lists.into_iter().map(|list| list.ascending).collect());
    }
    let (jets, panels) = (frame.jets(queries, &queries.rows())?, Panels::of(&frame.jets(examples, &examples.rows())?)?);
    let mut bounds = vec![0.0; jets.len() * panels.capacity()];
    Bounder::default().run((&jets, 0..jets.len()), &panels, (&mut bounds, panels.capacity()))?;
    let sorted = |bounds: &[f32]| {
        let mut all = Vec::new();
        select(&bounds[..examples.len()], 0, [-1.0, f32::INFINITY], &mut all);
        all.sort_unstable();
        all
    };
    Ok(bounds.chunks_exact(panels.capacity()).map(sorted).collect())
}

/// The largest relative error in the squared distances that the device lists. Each is compared with the f64 distance of
/// the same rank, and with that of the same example. The result is infinite if a list is too short or has a NaN.
pub(crate) fn kernel_gap(device: &Device, queries: Dataset, examples: Dataset) -> Result<f64> {
    let preprocessing = Preprocessing::fit(&examples, false, 0.0)?;
    let queries = PlaneSet::new(queries, &[], &preprocessing, 1, "query")?;
    let examples = PlaneSet::new(examples, &[], &preprocessing, 1, "example")?;
    // With no margin, a bound at full size is the distance itself.
    let mut frame = Frame::new(&examples, None)?;
    frame.margin = f32::MIN_POSITIVE;
    let (mut ruler, mut worst) = (ExactDistances::new(&queries, &examples)?, 0.0);
    let lists = lowest_bounds(device, &frame, &queries, &examples)?;
    if lists.len() != queries.len() || lists.iter().any(|listed| listed.len() < kept_for(1)) {
        return Ok(f64::INFINITY);
    }
    for (query, listed) in (0..).zip(lists) {
        let by_example: Vec<f64> = examples.rows().into_iter().map(|example| ruler.measure(query, example)).collect();
        let mut by_rank = by_example.clone();
        by_rank.sort_by(f64::total_cmp);
        let gaps = listed.iter().zip(by_rank).flat_map(|(found, ranked)| {
            let own = by_example.get(found.example as usize).copied().unwrap_or(f64::NAN);
            [ranked, own].map(|wanted| (found.squared() / wanted - 1.0).abs())
        });
        worst = gaps.max_by(f64::total_cmp).filter(|gap| !gap.is_nan()).unwrap_or(f64::INFINITY).max(worst);
    }
    Ok(worst)
}
