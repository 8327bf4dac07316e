//! The search on a GPU: it lists each query's lowest bounds, and the host measures the few pairs that could win.

use super::QUERY_BLOCK;
use super::exact::ExactDistances;
use super::frame::{Frame, ProjectedPlanes};
use super::gpu::{Page, Screen, Sizes, page_len};
use super::plane_set::PlaneSet;
use super::ranking::Ranking;
use super::shortlist::Shortlist;
use crate::backend::gpu::{Gpu, Tile};
use crate::math::Team;
use crate::{Device, Result};

/// The most entries in one lane's list.
const MOST_KEPT: usize = 64;

/// A search of one set of examples, in one frame, on one GPU.
pub(super) struct OnGpu<'a> {
    gpu: &'a Gpu,
    tile: Option<Tile>,
    examples: &'a PlaneSet,
    frame: &'a Frame,
}

impl<'a> OnGpu<'a> {
    /// `None` unless the device is a GPU.
    pub fn new(device: &'a Device, examples: &'a PlaneSet, frame: &'a Frame) -> Option<Self> {
        device.as_gpu().map(|gpu| Self { gpu, tile: device.tile(), examples, frame })
    }

    fn page_len(&self) -> usize {
        let wanted = self.frame.page_len(self.examples).min(self.examples.len());
        page_len(self.gpu, self.examples.slabs(), self.frame.depth(), wanted)
    }

    /// Uploads consecutive jets, of which the first is example `first`.
    pub fn upload(&self, jets: &[ProjectedPlanes], mut first: usize) -> Result<Vec<Page>> {
        let mut pages = Vec::new();
        for jets in jets {
            pages.extend(Page::all(self.gpu, jets, first, self.page_len())?);
            first += jets.len();
        }
        Ok(pages)
    }

    /// Returns the shortlists of the queries in `rows`. If the examples' pages are not `resident` on the GPU, they are
    /// built and uploaded as needed.
    pub fn shortlists(
        &self,
        (queries, rows): (&PlaneSet, &[u32]),
        resident: Option<&[Page]>,
        kept: usize,
        team: &mut Team,
    ) -> Result<Vec<Shortlist>> {
        let Self { gpu, tile, examples, frame } = *self;
        let (slabs, pages) = ([queries.slabs(), examples.slabs()], [1, self.page_len()]);
        let sizes = Sizes { slabs, pages, depth: frame.depth(), margin: frame.margin, kept }.with_query_page(gpu);
        let jets = team.map(rows.chunks(sizes.pages[0]), |rows| frame.jets(queries, rows))?;
        let mut screen = Screen::new(gpu, sizes, tile, &jets)?;
        drop(jets);
        if let Some(pages) = resident {
            pages.iter().try_for_each(|page| screen.show(page))?;
        } else {
            let page_len = frame.page_len(examples);
            for span in examples.rows().chunks(frame.span_len(examples, team.size())) {
                let jets = team.map(span.chunks(page_len), |rows| frame.jets(examples, rows))?;
                self.upload(&jets, span[0] as usize)?.iter().try_for_each(|page| screen.show(page))?;
            }
        }
        screen.finish()
    }

    /// The rankings of those queries whose shortlists are sure to hold their `k` nearest.
    pub fn search(
        &self,
        (queries, rows): (&PlaneSet, &[u32]),
        resident: Option<&[Page]>,
        k: usize,
        team: &mut Team,
    ) -> Result<Vec<Ranking>> {
        let shortlists = self.shortlists((queries, rows), resident, kept_for(k), team)?;
        let blocks = team.map(rows.chunks(QUERY_BLOCK).zip(shortlists.chunks(QUERY_BLOCK)), |(rows, lists)| {
            let mut ruler = ExactDistances::new(queries, self.examples)?;
            let answer = |(&row, list): (&u32, &Shortlist)| {
                let mut ranking = Ranking::new(row, k);
                ranking.consider(&list.ascending, &mut ruler);
                list.last_sure.is_none_or(|last| !ranking.admits(last)).then_some(ranking)
            };
            Ok(rows.iter().zip(lists).filter_map(answer).collect::<Vec<_>>())
        })?;
        Ok(blocks.into_iter().flatten().collect())
    }
}

/// How many entries each lane keeps, chosen so that the whole shortlist is many times longer than `k`.
pub(super) fn kept_for(k: usize) -> usize {
    (6 + k / 8).next_power_of_two().min(MOST_KEPT)
}
