//! The settings of a search.

use super::index::{QUERIES, check_k};
use super::{Index, choice};
use crate::data::Scale;
use crate::error::ensure;
use crate::{Dataset, Device, IntoDataset, Result, Schema, Shape, Transform};
use ndarray::{ArrayView, Axis, Dimension};

/// Times the root of an image's shorter side, this is near the σ with the fewest leave-one-out errors on the
/// training sets of USPS and MNIST.
const USUAL_SMOOTHING: f64 = 0.14;

/// What is measured between a query x and an example p, whose tangents are the columns of T_x and T_p.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Distance {
    /// ‖x − p‖.
    Euclidean,
    /// One-sided, from the query to the example's plane: the least ‖x − (p + T_p β)‖.
    ToExamplePlane,
    /// One-sided, from the example to the query's plane: the least ‖(x + T_x α) − p‖.
    ToQueryPlane,
    /// Between the two planes: the least ‖(x + T_x α) − (p + T_p β)‖.
    #[default]
    TwoSided,
}

impl Distance {
    /// Whether the examples' tangents count.
    pub fn uses_example_tangents(self) -> bool {
        matches!(self, Self::ToExamplePlane | Self::TwoSided)
    }

    /// Whether the queries' tangents count.
    pub fn uses_query_tangents(self) -> bool {
        matches!(self, Self::ToQueryPlane | Self::TwoSided)
    }
}

/// Builds an [`Index`] for exact nearest-neighbour search by tangent distance.
///
/// A point's plane is spanned by the tangents in its dataset and by those of the transformations named here.
///
/// Where the examples have targets and tangents, a [`distance`](Self::distance) or a [blur](Self::smooth) that is left
/// unset is chosen by leave-one-out on them. The default stays unless another is clearly better, and
/// [`Index::trials`] tells what was tried.
///
/// ```
/// use {ndarray::array, tangentprop::{Dataset, Device, Search}};
///
/// // Each example may slide sideways, so the first is nearer than it looks.
/// let examples = Dataset::classes(array![[0.0, 0.0], [9.0, 3.0]].view(), ["low", "high"])?
///     .with_tangents(array![[[1.0, 0.0]]].view())?;
/// let index = Search::new(&Device::auto()).normalize(false).index(examples)?;
///
/// let query = array![[9.0, 1.0]];
/// assert_eq!(index.nearest(query.view(), 2)?.distance, array![[1.0, 2.0]]);
/// assert_eq!(index.classify(query.view(), 1)?, ["low"]);
/// # Ok::<(), tangentprop::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Search {
    pub(super) device: Device,
    pub(super) distance: Option<Distance>,
    pub(super) transforms: Vec<Transform>,
    pub(super) smoothing: Option<f64>,
    pub(super) normalize: bool,
    pub(super) prune: bool,
}

impl Search {
    /// A search on this device.
    pub fn new(device: &Device) -> Self {
        Self {
            device: device.clone(),
            distance: None,
            transforms: Vec::new(),
            smoothing: None,
            normalize: true,
            prune: true,
        }
    }

    /// Which planes count. Unset, it is [`Distance::TwoSided`] unless another predicts the examples clearly better.
    pub fn distance(self, distance: impl Into<Option<Distance>>) -> Self {
        Self { distance: distance.into(), ..self }
    }

    /// Adds these transformations' tangents. Only their directions matter, and not their sizes.
    pub fn invariant_to(mut self, transforms: impl IntoIterator<Item = Transform>) -> Self {
        self.transforms.extend(transforms);
        self
    }

    /// Blurs images and signals by this many pixels first. Unset, images are blurred by 0.14 √side where spatial
    /// transformations are in use, unless no blur predicts the examples clearly better, and nothing else is blurred.
    /// Before a blur, images on a plain background get one more pixel of it on each side.
    pub fn smooth(self, sigma: impl Into<Option<f64>>) -> Self {
        Self { smoothing: sigma.into(), ..self }
    }

    /// Whether inputs are normalised as for training, which is the default. Distances are then in normalised units.
    pub fn normalize(self, normalize: bool) -> Self {
        Self { normalize, ..self }
    }

    /// Whether sketches rule out most pairs first, which is the default. The answers are the same without them;
    /// the index is smaller and built sooner, and queries take longer.
    pub fn prune(self, prune: bool) -> Self {
        Self { prune, ..self }
    }

    /// Prepares the examples for any number of queries. A choice of distance takes those to be like the examples.
    pub fn index<'a>(&self, examples: impl IntoDataset<'a>) -> Result<Index> {
        self.chosen_index(Dataset::owned(examples.into_dataset()?)?, None)
    }

    /// The same, for queries that may have other tangents than the examples, or another scale. Only distances that suit
    /// such queries are tried. Their targets play no part.
    pub fn index_for<'a>(&self, examples: impl IntoDataset<'a>, queries: &Dataset) -> Result<Index> {
        self.chosen_index(Dataset::owned(examples.into_dataset()?)?, Some(queries))
    }

    fn chosen_index(&self, examples: Dataset, queries: Option<&Dataset>) -> Result<Index> {
        self.check_examples(&examples)?;
        let (chosen, trials) = choice::choose(self, &examples, queries)?;
        let judged_tangents = self.distance.is_none().then(|| examples.tangent_count());
        let mut index = Index::new(&chosen, examples)?;
        (index.trials, index.judged_tangents) = (trials, judged_tangents);
        Ok(index)
    }

    /// Refuses at once what indexing the examples, finding `k` for each query and scoring them would refuse in turn,
    /// as far as that is known without the work.
    pub fn check(&self, examples: &Dataset, queries: &Dataset, k: usize) -> Result<()> {
        check_k(k, examples.len())?;
        self.check_examples(examples)?;
        match self.schema_of(examples) {
            schema if schema.task.is_some() && queries.output_count() > 0 => schema.check(queries, QUERIES),
            schema => schema.check_inputs(queries, QUERIES),
        }
    }

    fn check_examples(&self, data: &Dataset) -> Result<()> {
        ensure!(u32::try_from(data.len()).is_ok(), Data, "an index holds at most {} examples", u32::MAX);
        ensure!(
            !self.transforms.iter().any(|transform| transform.is_noise()),
            Setting("invariant"),
            "`noise` points another way each time, so it spans no plane to measure from; leave it out"
        );
        data.check_axes(&self.transforms, self.normalize, self.smoothing(data.shape))?;
        data.refuse_unknown_values("the example set", "the neighbours' values are averaged, so each must be known")?;
        data.check_strays("the example set")
    }

    /// What queries must fit. Planes with `gain` reach every scale.
    pub(super) fn schema_of(&self, examples: &Dataset) -> Schema {
        let has_gain = self.transforms.iter().any(|transform| matches!(transform, Transform::Gain(_)));
        let schema = examples.schema();
        if has_gain && self.distance_used() != Distance::Euclidean {
            Schema { scale: Scale::Unknown, ..schema }
        } else {
            schema
        }
    }

    /// The distance between two single images or signals, each H×W, H×W×C or T×C, in their own units.
    /// A signal of more than four channels is 1×T×C, and a long and narrow image is H×W×1.
    /// For points whose tangents are given, see [`tangent_distance`](crate::tangent_distance).
    pub fn between<T: Copy + Into<f64>, D: Dimension>(
        &self,
        query: ArrayView<T, D>,
        example: ArrayView<T, D>,
    ) -> Result<f64> {
        let alone = |point: ArrayView<T, D>| {
            let data = Dataset::unlabelled(point.view().insert_axis(Axis(0)))?.with_any_scale();
            match (point.shape(), data.shape) {
                (&[height, width, channels], Some(guess)) if guess.could_be_signal() => {
                    data.with_shape(Shape::image(height, width, channels))
                }
                _ => Ok(data),
            }
        };
        let search = Self { device: Device::cpu(), normalize: false, prune: false, ..self.clone() };
        Ok(search.index(alone(example)?)?.nearest(alone(query)?, 1)?.distance[[0, 0]])
    }

    pub(super) fn distance_used(&self) -> Distance {
        self.distance.unwrap_or_default()
    }

    /// The σ of the blur for examples of this shape.
    pub(super) fn smoothing(&self, shape: Option<Shape>) -> f64 {
        let moves_pixels =
            self.distance_used() != Distance::Euclidean && self.transforms.iter().any(|one| one.is_spatial());
        let image = shape.filter(|shape| moves_pixels && !shape.is_signal());
        let usual = |image: Shape| USUAL_SMOOTHING * (image.height.min(image.width) as f64).sqrt();
        self.smoothing.or(image.map(usual)).unwrap_or(0.0)
    }

    /// The transformations of the examples' planes.
    pub(super) fn example_transforms(&self) -> Vec<Transform> {
        if self.distance_used().uses_example_tangents() { self.transforms.clone() } else { Vec::new() }
    }

    /// The transformations of the queries' planes. Two planes with `gain` would always meet at zero, and a second
    /// `offset` adds no direction, so where the examples have these the queries do not.
    pub(super) fn query_transforms(&self) -> Vec<Transform> {
        let is_wanted = |transform: &Transform| {
            let is_for_one_side = matches!(transform, Transform::Gain(_) | Transform::Offset(_));
            self.distance_used().uses_query_tangents()
                && !(is_for_one_side && self.distance_used().uses_example_tangents())
        };
        self.transforms.iter().copied().filter(is_wanted).collect()
    }
}
