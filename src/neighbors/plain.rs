//! The plain search on the CPU. It bounds every pair at full size, where the bound equals the distance up to rounding.

use super::bound::{Bounder, Panels};
use super::exact::ExactDistances;
use super::frame::Frame;
use super::plane_set::PlaneSet;
use super::progress::Report;
use super::query_blocks;
use super::ranking::{Ranking, select};
use crate::Result;
use crate::math::Team;
use crate::math::real::vectorized;

/// Ranks the examples for the queries in `rows`. It keeps all those queries' jets in memory, and builds the examples' a
/// few pages at a time. If `report` stops the search, it returns no rankings.
pub(super) fn search(
    frame: &Frame,
    (queries, rows): (&PlaneSet, &[u32]),
    examples: &PlaneSet,
    k: usize,
    team: &mut Team,
    report: Report,
) -> Result<Vec<Ranking>> {
    let mut blocks = team.map(query_blocks(rows, team), |rows| {
        Ok((frame.jets(queries, rows)?, rows.iter().map(|&row| Ranking::new(row, k)).collect::<Vec<_>>()))
    })?;
    let page_len = frame.page_len(examples);
    for span in examples.rows().chunks(frame.span_len(examples, team.size())) {
        let worth = rows.len() as u64 * u64::from(span[0]) / examples.len() as u64;
        if worth > 0 && report(worth as usize).is_break() {
            return Ok(Vec::new());
        }
        let pages = team.map(span.chunks(page_len), |rows| Ok((rows, Panels::of(&frame.jets(examples, rows)?)?)))?;
        team.map(blocks.iter_mut(), |(jets, rankings)| {
            let (mut ruler, mut bounder, stride) =
                (ExactDistances::new(queries, examples)?, Bounder::default(), pages[0].1.capacity());
            let (mut bounds, mut candidates) = (vec![0.0; jets.len() * stride], Vec::new());
            for (rows, panels) in &pages {
                bounder.run((jets, 0..jets.len()), panels, (&mut bounds, stride))?;
                for (ranking, bounds) in rankings.iter_mut().zip(bounds.chunks_exact(stride)) {
                    vectorized(
                        #[inline(always)]
                        || select(&bounds[..rows.len()], rows[0] as usize, [-1.0, ranking.limit()], &mut candidates),
                    );
                    candidates.sort_unstable();
                    ranking.consider(&candidates, &mut ruler);
                }
            }
            Ok(())
        })?;
    }
    Ok(blocks.into_iter().flat_map(|(_, rankings)| rankings).collect())
}
