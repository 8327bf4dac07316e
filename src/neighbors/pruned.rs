//! The pruned search on the CPU. Coarse sketches bound every pair, and fine sketches bound the few pairs that remain.

use super::bound::{Bounder, Panels};
use super::exact::ExactDistances;
use super::frame::{Frame, ProjectedPlanes};
use super::plane_set::PlaneSet;
use super::query_blocks;
use super::ranking::{Candidate, Ranking, select};
use crate::Result;
use crate::math::Team;
use crate::math::product::panel_width;
use crate::math::real::vectorized;

/// A coarse sketch has `SPARE_DEPTH` more components than a pair has tangents, and at least `LEAST_DEPTH`. A fine
/// sketch has `FURTHER_DEPTH` more than that. These values are the fastest on MNIST.
const SPARE_DEPTH: usize = 34;
const LEAST_DEPTH: usize = 48;
const FURTHER_DEPTH: usize = 80;
/// A block of queries keeps its bounds for this many examples at a time.
const SPAN: usize = 1 << 16;
/// A query first tries at least this many of its lowest bounds. Their distances set the limit that prunes the rest.
const SEEDS: usize = 32;
/// About how many fine bounds take as long as measuring one pair.
const BOUNDS_PER_MEASURE: usize = 16;

/// Every example's plane, projected onto the leading principal components.
pub(super) struct Sketches {
    pub frame: Frame,
    /// The fine sketches, in pages of equal length except for the last.
    pub fine: Vec<ProjectedPlanes>,
    coarse: Vec<Panels>,
    pub coarse_depth: usize,
}

impl Sketches {
    /// `tangents` is how many a pair is expected to have between its two planes.
    pub fn new(examples: &PlaneSet, tangents: usize, team: &mut Team) -> Result<Self> {
        // Each tangent uses up one dimension of the sketch.
        let coarse_depth = (SPARE_DEPTH + tangents).max(LEAST_DEPTH).next_multiple_of(4).min(examples.width());
        let fine_depth = (coarse_depth + FURTHER_DEPTH).min(examples.width());
        let frame = Frame::new(examples, (coarse_depth < examples.width()).then_some(fine_depth))?;
        let pages = team.map(examples.rows().chunks(frame.page_len(examples)), |rows| {
            let fine = frame.jets(examples, rows)?;
            Ok((Panels::of(&fine.shortened(coarse_depth)?)?, fine))
        })?;
        let (coarse, fine) = pages.into_iter().unzip();
        Ok(Self { frame, fine, coarse, coarse_depth })
    }

    /// Returns the rankings of the queries for which pruning works well. The plain search is faster for the others.
    pub fn search(
        &self,
        (queries, rows): (&PlaneSet, &[u32]),
        examples: &PlaneSet,
        k: usize,
        team: &mut Team,
    ) -> Result<Vec<Ranking>> {
        // Estimate how many exact measurements cost as much as one query's plain search, which builds each example's
        // basis once for all queries and then multiplies at full speed.
        let pairs_per_measure = (2000 / (queries.slabs() * examples.slabs())).clamp(16, 256);
        let allowance = examples.len() / pairs_per_measure + examples.len() / queries.len() + 4 * k;
        let blocks = team.map(query_blocks(rows, team), |rows| {
            let block = Block {
                sketches: self,
                queries: self.frame.jets(queries, rows)?,
                allowance,
                ruler: ExactDistances::new(queries, examples)?,
                bounder: Bounder::default(),
                gathered: Panels::like(&self.fine[0], 1)?,
            };
            block.search(rows.iter().map(|&row| Some(Ranking::new(row, k))).collect())
        })?;
        Ok(blocks.into_iter().flatten().flatten().collect())
    }
}

/// One thread's state for searching a block of queries.
struct Block<'a> {
    sketches: &'a Sketches,
    /// The queries' fine sketches.
    queries: ProjectedPlanes,
    /// A query that would have to measure more pairs than this is left to the plain search.
    allowance: usize,
    ruler: ExactDistances<'a>,
    bounder: Bounder,
    gathered: Panels,
}

impl Block<'_> {
    fn search(mut self, mut rankings: Vec<Option<Ranking>>) -> Result<Vec<Option<Ranking>>> {
        let Sketches { fine, coarse, coarse_depth, .. } = self.sketches;
        let (queries, page_len) = (self.queries.shortened(*coarse_depth)?, fine[0].len());
        let pages = (SPAN / page_len).min(fine.len());
        let stride = pages * page_len + panel_width::<f32>();
        let mut bounds = vec![0.0; rankings.len() * stride];
        for (span, (coarse, fine)) in coarse.chunks(pages).zip(fine.chunks(pages)).enumerate() {
            for (page, panels) in coarse.iter().enumerate() {
                self.bounder.run((&queries, 0..queries.len()), panels, (&mut bounds[page * page_len..], stride))?;
            }
            let (first, len) = (span * pages * page_len, fine.iter().map(ProjectedPlanes::len).sum());
            for (query, (slot, bounds)) in rankings.iter_mut().zip(bounds.chunks_exact(stride)).enumerate() {
                if let Some(ranking) = slot
                    && !self.answer(query, ranking, &bounds[..len], first)?
                {
                    *slot = None;
                }
            }
        }
        Ok(rankings)
    }

    /// Adds the examples from `first` on to the ranking, pruning by their coarse `bounds`. Returns `false` if too many
    /// candidates remain, in which case the query is left to the plain search.
    fn answer(&mut self, query: usize, ranking: &mut Ranking, bounds: &[f32], first: usize) -> Result<bool> {
        let seeds = SEEDS.max(2 * ranking.k);
        let cutoff = vectorized(
            #[inline(always)]
            || cutoff_for(seeds, bounds),
        );
        let mut candidates = Vec::new();
        for [floor, ceiling] in [[-1.0, cutoff], [cutoff, f32::INFINITY]] {
            let range = [floor, ranking.limit().min(ceiling)];
            vectorized(
                #[inline(always)]
                || select(bounds, first, range, &mut candidates),
            );
            if candidates.len() > BOUNDS_PER_MEASURE * self.allowance {
                return Ok(false);
            }
            self.refine(query, &mut candidates)?;
            candidates.retain(|&candidate| ranking.admits(candidate));
            candidates.sort_unstable();
            let (lowest, rest) = candidates.split_at(seeds.min(candidates.len()));
            ranking.consider(lowest, &mut self.ruler);
            if rest.get(self.allowance).is_some_and(|&candidate| ranking.admits(candidate)) {
                return Ok(false);
            }
            ranking.consider(rest, &mut self.ruler);
        }
        Ok(true)
    }

    /// Replaces coarse bounds by fine ones.
    fn refine(&mut self, query: usize, candidates: &mut [Candidate]) -> Result<()> {
        let (pages, mut bounds) = (&self.sketches.fine, vec![0.0; self.gathered.capacity()]);
        for candidates in candidates.chunks_mut(bounds.len()) {
            let examples = candidates.iter().map(|candidate| candidate.example as usize);
            let page_len = pages[0].len();
            self.gathered.fill(&examples.map(|at| (&pages[at / page_len], at % page_len)).collect::<Vec<_>>());
            self.bounder.run((&self.queries, query..query + 1), &self.gathered, (&mut bounds, 0))?;
            for (candidate, &bound) in candidates.iter_mut().zip(&bounds) {
                *candidate = Candidate::new(bound, candidate.example).max(*candidate);
            }
        }
        Ok(())
    }
}

/// Returns a cutoff such that at least `count` bounds, and seldom many more, are at or below it.
#[inline(always)]
fn cutoff_for(count: usize, bounds: &[f32]) -> f32 {
    let mut lowest = vec![f32::INFINITY; 8 * count];
    for run in bounds.chunks(lowest.len()) {
        for (lowest, &bound) in lowest.iter_mut().zip(run) {
            *lowest = if bound < *lowest { bound } else { *lowest };
        }
    }
    *lowest.select_nth_unstable_by(count - 1, f32::total_cmp).1
}
