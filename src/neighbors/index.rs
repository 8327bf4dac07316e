//! The search index, which holds the prepared examples and runs the stages of a search.

use super::border::Border;
use super::frame::Frame;
use super::gpu::{MOST_SLABS, Page};
use super::on_gpu::{OnGpu, kept_for};
use super::plane_set::{PlaneSet, strip};
use super::progress::{Progress, Report};
use super::pruned::Sketches;
use super::ranking::Ranking;
use super::shortlist::Shortlist;
use super::{Distance, QUERY_BLOCK, Search, meeting, plain};
use crate::data::Targets;
use crate::device::Job;
use crate::error::ensure;
use crate::math::Team;
use crate::memory::allocate;
use crate::preprocess::Preprocessing;
use crate::transform::InputSpace;
use crate::{Dataset, Device, IntoDataset, Result, Schema};
use ndarray::Array2;
use std::fmt;
use std::ops::ControlFlow;
use std::sync::OnceLock;

/// The name of the queries in error messages.
pub(super) const QUERIES: &str = "the query set";
/// With fewer examples than this, sketches cost more time than they save.
const LEAST_SKETCHED: usize = 128;
/// The approximate total number of values in the jets and shortlists of one batch of queries.
const BATCH_LEN: usize = 16 << 20;
/// The blocks of queries that each thread searches between progress reports. Threads must wait for each other at a
/// report, so this keeps reports rare.
const BLOCKS_PER_REPORT: usize = 16;

/// Each query's nearest examples, nearest first. Of two that are equally near, the earlier comes first.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Neighbors {
    /// The Q×k indices of the examples, counted from 0.
    pub index: Array2<usize>,
    /// Q×k distances, not squared, between the inputs once they are normalised and smoothed.
    pub distance: Array2<f64>,
}

/// A distance and a blur that an [`Index`] tried, and how well each held-out example's nearest other one predicted it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SearchTrial {
    /// The distance.
    pub distance: Distance,
    /// The σ of the blur, in pixels.
    pub smoothing: f64,
    /// The fraction of wrong classes, or the RMSE of values. `None` where nearly all the planes meet.
    pub error: Option<f64>,
    /// How many examples were held out, one at a time. They are the same in every trial.
    pub held_out: usize,
    /// How many examples were searched, counting the one held out.
    pub searched: usize,
}

/// Whether queries have given tangents unlike the examples'. Holding out examples cannot judge those.
pub(super) fn are_unjudged(query_tangents: usize, example_tangents: usize) -> bool {
    query_tangents > 0 && query_tangents != example_tangents
}

/// Examples that [`Search`] has prepared. Any number of threads may query them at once.
pub struct Index {
    search: Search,
    pub(super) schema: Schema,
    pub(super) targets: Targets,
    border: Option<Border>,
    preprocessing: Preprocessing,
    examples: PlaneSet,
    /// The frame of the plain search, which keeps all the input coordinates.
    whole: Frame,
    sketches: Option<Sketches>,
    /// The fine sketches in GPU memory. The first search on a GPU uploads them.
    resident: OnceLock<Vec<Page>>,
    pub(super) trials: Vec<SearchTrial>,
    /// How many given tangents the examples had, if the distance was left to be chosen.
    pub(super) judged_tangents: Option<usize>,
}

impl Index {
    /// Indexes examples that have been checked, and chooses nothing.
    pub(super) fn new(search: &Search, mut data: Dataset) -> Result<Self> {
        let (schema, threads) = (search.schema_of(&data), search.device.threads());
        let smoothing = search.smoothing(data.shape);
        let border = (smoothing > 0.0).then(|| Border::find(&data)).flatten();
        if let Some(border) = &border {
            data = border.surround(data)?;
        }
        let preprocessing = Preprocessing::fit(&data, search.normalize, smoothing)?;
        // Refuse a transformation that does not suit the data now, even if only the queries will use it.
        let built_in = InputSpace::new(&preprocessing, data.input_count(), &mut Vec::new())
            .tangents(&search.transforms)?
            .list
            .len();
        let sides = [search.distance_used().uses_example_tangents(), search.distance_used().uses_query_tangents()];
        let tangents = (built_in + data.tangent_count()) * sides.into_iter().filter(|&used| used).count();

        let targets = strip(&mut data, search.distance_used().uses_example_tangents());
        let examples = PlaneSet::new(data, &search.example_transforms(), &preprocessing, threads, "example")?;
        let is_sketched = search.prune && examples.len() >= LEAST_SKETCHED;
        let sketches = is_sketched.then(|| Sketches::new(&examples, tangents, &mut Team::new(threads))).transpose()?;
        let (search, whole) = (search.clone(), Frame::new(&examples, None)?);
        Ok(Self {
            search,
            schema,
            targets,
            border,
            preprocessing,
            examples,
            whole,
            sketches,
            resident: OnceLock::new(),
            trials: Vec::new(),
            judged_tangents: None,
        })
    }

    /// The columns, geometry and classes of the examples.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The distance that was given or chosen. A chosen one never drops tangents that only the queries have.
    pub fn distance(&self) -> Distance {
        self.search.distance_used()
    }

    /// The distances and blurs that were tried, with the default first. Empty if there was nothing to choose. The one
    /// that was kept has this index's [`distance`](Self::distance) and [`smoothing`](Self::smoothing).
    pub fn trials(&self) -> &[SearchTrial] {
        &self.trials
    }

    /// The σ, in pixels, by which examples and queries are blurred.
    pub fn smoothing(&self) -> f64 {
        self.preprocessing.smoothing
    }

    /// The `k` nearest examples to each query. Any targets of the queries are ignored.
    pub fn nearest<'a>(&self, queries: impl IntoDataset<'a>, k: usize) -> Result<Neighbors> {
        self.nearest_with(queries, k, |_| ControlFlow::Continue(()))
    }

    /// Like [`Index::nearest`], but periodically calls `report` with the work done so far, counted in queries. If
    /// `report` breaks, the search stops and returns the results up to the first unfinished query, which may be none.
    pub fn nearest_with<'a>(
        &self,
        queries: impl IntoDataset<'a>,
        k: usize,
        mut report: impl FnMut(usize) -> ControlFlow<()>,
    ) -> Result<Neighbors> {
        check_k(k, self.examples.len())?;
        let queries = self.prepare(Dataset::owned(queries.into_dataset_like(&self.schema)?)?)?;
        meeting::check(&queries, &self.examples, self.distance())?;
        let (mut index, mut distance) = (allocate(queries.len() * k)?, allocate(queries.len() * k)?);
        for found in self.rank(&queries, k, &mut report)?.into_iter().flat_map(Ranking::nearest_first) {
            index.push(found.example as usize);
            distance.push(found.squared().sqrt());
        }
        let shape = (index.len() / k, k);
        Ok(Neighbors {
            index: Array2::from_shape_vec(shape, index).expect("k for each query"),
            distance: Array2::from_shape_vec(shape, distance).expect("k for each query"),
        })
    }

    fn prepare(&self, mut data: Dataset) -> Result<PlaneSet> {
        let (search, threads) = (&self.search, self.search.device.threads());
        ensure!(u32::try_from(data.len()).is_ok(), Data, "at most {} queries can be asked at once", u32::MAX);
        self.schema.check_inputs(&data, QUERIES)?;
        let has_own_tangents = self.judged_tangents.is_some_and(|judged| are_unjudged(data.tangent_count(), judged));
        strip(&mut data, self.distance().uses_query_tangents() || has_own_tangents);
        if let Some(border) = &self.border {
            data = border.surround(data)?;
        }
        let mut queries = PlaneSet::new(data, &search.query_transforms(), &self.preprocessing, threads, "query")?;
        queries.leave_common_tangents_to(&self.examples);
        Ok(queries)
    }

    /// Tries the pruned search, then the plain search on a GPU, then the plain search on the CPU. Each stage takes the
    /// queries that the earlier ones could not finish, and the last finishes them all.
    fn rank(&self, queries: &PlaneSet, k: usize, report: Report) -> Result<Vec<Ranking>> {
        let (examples, team) = (&self.examples, &mut Team::new(self.search.device.threads()));
        let batch =
            |frame: &Frame| (BATCH_LEN / (queries.slabs() * frame.depth() + Shortlist::len(kept_for(k)))).max(1);
        let mut progress = Progress::new(queries.rows(), report);
        if let Some(sketches) = &self.sketches {
            self.on_device(queries, &mut progress, sketches.coarse_depth, |device, progress| {
                let Some(on_gpu) = OnGpu::new(device, examples, &sketches.frame) else {
                    let batch = BLOCKS_PER_REPORT * QUERY_BLOCK * team.size();
                    return progress.run(batch, |rows, _| sketches.search((queries, rows), examples, k, team));
                };
                let resident = match self.resident.get() {
                    Some(pages) => pages,
                    None => on_gpu.upload(&sketches.fine, 0).map(|pages| self.resident.get_or_init(|| pages))?,
                };
                progress.run(batch(&sketches.frame), |rows, _| on_gpu.search((queries, rows), Some(resident), k, team))
            })?;
        }
        let whole = &self.whole;
        self.on_device(queries, &mut progress, examples.width(), |device, progress| {
            let Some(on_gpu) = OnGpu::new(device, examples, whole) else { return Ok(()) };
            progress.run(batch(whole), |rows, _| on_gpu.search((queries, rows), None, k, team))
        })?;
        progress.run(batch(whole), |rows, report| plain::search(whole, (queries, rows), examples, k, team, report))?;
        Ok(progress.finish())
    }

    /// Chooses a device for the remaining queries, and calls `search` with it. `auto` estimates the size of the job
    /// from `depth`, the number of coordinates in which the CPU would compute its bounds.
    fn on_device(
        &self,
        queries: &PlaneSet,
        progress: &mut Progress,
        depth: usize,
        mut search: impl FnMut(&Device, &mut Progress) -> Result<()>,
    ) -> Result<()> {
        let (device, slabs) = (&self.search.device, [queries.slabs(), self.examples.slabs()]);
        if slabs.iter().any(|&slabs| slabs > MOST_SLABS) {
            ensure!(
                !device.insists_on_gpu(),
                Device,
                "a GPU takes at most {} tangents a side; use the CPU",
                MOST_SLABS - 1
            );
            return search(&Device::cpu(), progress);
        }
        let [queries, examples] =
            [progress.left.len() * slabs[0], self.examples.len() * slabs[1]].map(|rows| rows as f64);
        let job = Job {
            flops: 2.0 * queries * examples * depth as f64,
            steps: 1,
            numbers: (queries + examples) * depth as f64,
        };
        device.run(job, |device| search(device, progress))
    }
}

pub(super) fn check_k(k: usize, count: usize) -> Result<()> {
    ensure!((1..=count).contains(&k), Setting(None), "k must be from 1 to the number of examples, {count}, not {k}");
    Ok(())
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Index").field("examples", &self.examples.len()).field("search", &self.search).finish()
    }
}
