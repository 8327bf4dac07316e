//! Examples in the user's own units.

use super::classes::{ClassCollector, first_of_each};
use super::matrix::{Content, axes_text, gather};
use super::{InputRows, Matrix, Schema, Shape};
use crate::error::ensure;
use crate::memory::collected;
use crate::{Error, Result};
use ndarray::{Array2, ArrayView, ArrayView2, Dimension};
use std::borrow::Cow;
use std::fmt::Display;

/// Examples, with whatever is known about them: targets, tangents and slopes, all in the user's own units.
///
/// The first axis of `x` counts the examples, and the rest give the geometry: N×D has none, N×H×W and N×H×W×C are
/// images, and N×T×C with at most four channels is a signal. [`with_shape`](Self::with_shape) says so outright.
///
/// ```
/// use {ndarray::array, tangentprop::Dataset};
///
/// let x = array![[1.0, 0.0], [0.0, 2.0]];
/// let turning = array![[0.0, 1.0], [-2.0, 0.0]];
/// let data = Dataset::classes(x.view(), ["inner", "outer"])?.with_tangents(turning.view())?;
/// assert_eq!(data.to_string(), "2 examples of 2 inputs; 2 classes (inner, outer); 1 tangent each");
/// # Ok::<(), tangentprop::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Dataset {
    /// N×D.
    pub(crate) inputs: Matrix,
    pub(crate) shape: Option<Shape>,
    /// Whether the shape was given outright, and not guessed from an array's axes.
    pub(crate) shape_is_stated: bool,
    pub(crate) targets: Targets,
    pub(crate) tangents: Option<Tangents>,
    /// N×L×K, along `tangents`; NaN is unknown.
    pub(crate) slopes: Option<Vec<f32>>,
    /// N×K×D; NaN is unknown.
    pub(crate) dydx: Option<Vec<f32>>,
    /// N, none negative. Those of a selection may all be 0.
    pub(crate) weights: Option<Vec<f32>>,
    /// Empty where the columns have no names.
    pub(crate) input_names: Vec<String>,
    /// The target columns' names; empty where they have none.
    pub(crate) target_names: Vec<String>,
    /// As in [`Schema`](super::Schema).
    pub(crate) target_positions: Vec<usize>,
    /// Whether the user vouches for the numbers' scale.
    pub(crate) any_scale: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Targets {
    None,
    /// Each label indexes `names`, which are in ascending order.
    Classes {
        labels: Vec<u32>,
        names: Vec<String>,
    },
    /// N×K; NaN is unknown.
    Values(Matrix),
}

#[derive(Clone, Debug)]
pub(crate) struct Tangents {
    /// N×L×D, or L×D where `shared`.
    pub values: Vec<f32>,
    /// L.
    pub count: usize,
    /// Whether every example has the same tangents.
    pub shared: bool,
}

impl Dataset {
    /// Examples with no targets. Adding [`dydx`](Self::with_dydx) or [`slopes`](Self::with_slopes) to them makes a
    /// set that trains from slopes alone.
    pub fn unlabelled<T: Copy + Into<f64>, D: Dimension>(x: ArrayView<T, D>) -> Result<Self> {
        Self::from_origins(x, None)
    }

    fn from_origins<T: Copy + Into<f64>, D: Dimension>(x: ArrayView<T, D>, origins: Option<&[f64]>) -> Result<Self> {
        let shape = x.shape().get(1..).and_then(Shape::from_axes);
        Ok(Self::new(Matrix::from_view_of(Content::Positions, origins, x, "x")?, shape))
    }

    /// Examples with a class each. Labels are trimmed, and equal whole numbers (`6`, `6.0`) are one class.
    pub fn classes<T: Copy + Into<f64>, D: Dimension>(
        x: ArrayView<T, D>,
        labels: impl IntoIterator<Item: Display>,
    ) -> Result<Self> {
        Self::unlabelled(x)?.with_targets(ClassCollector::collect(labels)?)
    }

    /// Examples with values to fit. `y` is N or N×K.
    ///
    /// NaN marks an unknown value. A set that has one is refused when it is used, unless it has been given slopes.
    pub fn values<T: Copy + Into<f64>, D: Dimension, U: Copy + Into<f64>, E: Dimension>(
        x: ArrayView<T, D>,
        y: ArrayView<U, E>,
    ) -> Result<Self> {
        ensure!(y.ndim() <= 2, Data, "y is {}, but it must be N or N×K", axes_text(y.shape()));
        Self::unlabelled(x)?.with_targets(Targets::Values(Matrix::from_view_of(Content::PartlyKnown, None, y, "y")?))
    }

    pub(crate) fn new(inputs: Matrix, shape: Option<Shape>) -> Self {
        let (input_names, target_names) = (Vec::new(), Vec::new());
        Self {
            inputs,
            shape,
            shape_is_stated: false,
            targets: Targets::None,
            tangents: None,
            slopes: None,
            dydx: None,
            weights: None,
            input_names,
            target_names,
            target_positions: Vec::new(),
            any_scale: false,
        }
    }

    /// The dataset itself, or else a copy of it. Unlike `Cow::into_owned`, this fails cleanly where memory runs out.
    pub(crate) fn owned(data: Cow<Self>) -> Result<Self> {
        match data {
            Cow::Owned(data) => Ok(data),
            Cow::Borrowed(data) => data.try_clone(),
        }
    }

    pub(crate) fn try_clone(&self) -> Result<Self> {
        self.select(&collected(0..self.len())?)
    }

    pub(crate) fn has_only_dydx(&self) -> bool {
        self.dydx.is_some() && self.tangents.is_none()
    }

    pub(crate) fn without_derivatives(self) -> Self {
        Self { tangents: None, slopes: None, dydx: None, ..self }
    }

    pub(crate) fn with_targets(self, targets: Targets) -> Result<Self> {
        let count = match &targets {
            Targets::None => self.len(),
            Targets::Classes { labels, .. } => labels.len(),
            Targets::Values(values) => values.rows(),
        };
        ensure!(count == self.len(), Data, "x has {} examples, but there are {count} targets", self.len());
        Ok(Self { targets, ..self })
    }

    /// Says how each example's inputs lie in space, in place of what the axes implied.
    pub fn with_shape(self, shape: Shape) -> Result<Self> {
        let (needed, held) = (shape.inputs(), self.input_count());
        ensure!(needed == held, Data, "the shape {shape} has {needed} values, but each example has {held}");
        self.check_channels_last(shape)?;
        Ok(Self { shape: Some(shape), shape_is_stated: true, ..self })
    }

    /// Has the numbers taken as they are. Otherwise a set on another scale than the one it meets (0–1 against 0–255) is
    /// refused, and so is a lone value such as −9999 far from all the others.
    pub fn with_any_scale(self) -> Self {
        Self { any_scale: true, ..self }
    }

    /// Names the input and target columns. Either list may be empty; classes take one name.
    pub fn with_names(
        self,
        inputs: impl IntoIterator<Item: Into<String>>,
        targets: impl IntoIterator<Item: Into<String>>,
    ) -> Result<Self> {
        let input_names: Vec<String> = inputs.into_iter().map(Into::into).collect();
        let target_names: Vec<String> = targets.into_iter().map(Into::into).collect();
        let target_columns = if self.labels().is_some() { 1 } else { self.output_count() };
        for (what, names, columns) in
            [("input", &input_names, self.input_count()), ("target", &target_names, target_columns)]
        {
            let count = names.len();
            ensure!(count == 0 || count == columns, Data, "{count} {what} names were given for {columns} columns");
        }
        let mut seen = std::collections::HashSet::new();
        if let Some(name) = input_names.iter().chain(&target_names).find(|&name| !seen.insert(name)) {
            return Err(Error::Data(format!("two columns are named `{name}`")));
        }
        Ok(Self { input_names, target_names, ..self })
    }

    /// The given examples, in the given order. The list of classes stays whole.
    pub fn select(&self, rows: &[usize]) -> Result<Self> {
        ensure!(!rows.is_empty(), Data, "no examples were selected");
        if let Some(row) = rows.iter().find(|&&row| row >= self.len()) {
            return Err(Error::Data(format!("index {row} is out of range for {} examples", self.len())));
        }
        let pick = |values: &[f32]| gather(values, values.len() / self.len(), rows);
        let tangents = match &self.tangents {
            Some(own) if !own.shared => Some(Tangents { values: pick(&own.values)?, ..*own }),
            shared_or_none => shared_or_none.clone(),
        };
        Ok(Self {
            inputs: self.inputs.select(rows)?,
            shape: self.shape,
            shape_is_stated: self.shape_is_stated,
            targets: self.targets.select(rows)?,
            tangents,
            slopes: self.slopes.as_deref().map(pick).transpose()?,
            dydx: self.dydx.as_deref().map(pick).transpose()?,
            weights: self.weights.as_deref().map(pick).transpose()?,
            input_names: self.input_names.clone(),
            target_names: self.target_names.clone(),
            target_positions: self.target_positions.clone(),
            any_scale: self.any_scale,
        })
    }

    /// The first `count` examples of each class, in their original order.
    pub fn per_class(&self, count: usize) -> Result<Self> {
        self.select(&first_of_each(&self.targets, count)?)
    }

    /// The number of examples, N.
    pub fn len(&self) -> usize {
        self.inputs.rows()
    }

    /// Always false, since empty data is refused.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of inputs in each example, D.
    pub fn input_count(&self) -> usize {
        self.inputs.width()
    }

    /// The number of classes or of value columns, K; 0 without targets.
    pub(crate) fn output_count(&self) -> usize {
        match &self.targets {
            Targets::None => 0,
            Targets::Classes { names, .. } => names.len(),
            Targets::Values(values) => values.width(),
        }
    }

    /// The geometry, if the examples are images or signals.
    pub fn shape(&self) -> Option<Shape> {
        self.shape
    }

    /// The input columns' names; empty where they have none.
    pub fn input_names(&self) -> &[String] {
        &self.input_names
    }

    /// The target columns' names; empty where they have none.
    pub fn target_names(&self) -> &[String] {
        &self.target_names
    }

    /// The classes in ascending order: by value if all are numbers, else by text.
    pub fn class_names(&self) -> Option<&[String]> {
        if let Targets::Classes { names, .. } = &self.targets { Some(names) } else { None }
    }

    /// Each example's class, as an index into [`class_names`](Self::class_names).
    pub fn labels(&self) -> Option<&[u32]> {
        if let Targets::Classes { labels, .. } = &self.targets { Some(labels) } else { None }
    }

    /// A copy of the inputs, N×D.
    pub fn inputs(&self) -> Array2<f64> {
        self.inputs.to_array()
    }

    /// A copy of the values to fit, N×K, with NaN for unknown ones.
    pub fn target_values(&self) -> Option<Array2<f64>> {
        if let Targets::Values(values) = &self.targets { Some(values.to_array()) } else { None }
    }

    /// The number of tangents that each example has, L.
    pub fn tangent_count(&self) -> usize {
        self.tangents.as_ref().map_or(0, |tangents| tangents.count)
    }

    /// An example's L×D tangents.
    pub(crate) fn tangents_of(&self, row: usize) -> Option<ArrayView2<'_, f32>> {
        let Tangents { values, count, shared } = self.tangents.as_ref()?;
        let own = &values[if *shared { 0 } else { row * count * self.input_count() }..];
        ArrayView2::from_shape((*count, self.input_count()), own).ok()
    }

    /// Whether target derivatives were given, along the tangents or along the input axes.
    pub fn has_slopes(&self) -> bool {
        self.slopes.is_some() || self.dydx.is_some()
    }
}

/// A [`Dataset`], a reference to one, or an array whose first axis counts unlabelled examples.
///
/// A dataset that is given by value is normalised in place, so that no second copy is held.
pub trait IntoDataset<'a> {
    /// The examples, or why they cannot be used.
    fn into_dataset(self) -> Result<Cow<'a, Dataset>>;

    /// The same, with an array's rows each stored as this schema's set was, whatever the other rows hold.
    #[doc(hidden)]
    fn into_dataset_like(self, _: &Schema) -> Result<Cow<'a, Dataset>>
    where
        Self: Sized,
    {
        self.into_dataset()
    }

    /// Gives `work` the inputs to read a few rows at a time, so that a large array is never copied whole.
    #[doc(hidden)]
    fn with_rows<R>(self, schema: &Schema, work: impl FnOnce(InputRows) -> Result<R>) -> Result<R>
    where
        Self: Sized,
    {
        InputRows::of_dataset(&*self.into_dataset_like(schema)?, schema, work)
    }
}

impl<'a> IntoDataset<'a> for Dataset {
    fn into_dataset(self) -> Result<Cow<'a, Dataset>> {
        Ok(self.into())
    }
}

impl<'a> IntoDataset<'a> for &'a Dataset {
    fn into_dataset(self) -> Result<Cow<'a, Dataset>> {
        Ok(self.into())
    }
}

impl From<Dataset> for Cow<'_, Dataset> {
    fn from(data: Dataset) -> Self {
        Self::Owned(data)
    }
}

impl<'a> From<&'a Dataset> for Cow<'a, Dataset> {
    fn from(data: &'a Dataset) -> Self {
        Self::Borrowed(data)
    }
}

impl<'a, T: Copy + Into<f64> + Sync, D: Dimension> IntoDataset<'a> for ArrayView<'_, T, D> {
    fn into_dataset(self) -> Result<Cow<'a, Dataset>> {
        Dataset::unlabelled(self).map(Cow::Owned)
    }

    fn into_dataset_like(self, schema: &Schema) -> Result<Cow<'a, Dataset>> {
        Dataset::from_origins(self, schema.scale.origins().as_deref()).map(Cow::Owned)
    }

    fn with_rows<R>(self, schema: &Schema, work: impl FnOnce(InputRows) -> Result<R>) -> Result<R> {
        match self.to_slice() {
            Some(values) => InputRows::of_array(values, self.shape(), schema, work),
            None => InputRows::of_dataset(&*self.into_dataset_like(schema)?, schema, work),
        }
    }
}

impl Targets {
    pub(crate) fn select(&self, rows: &[usize]) -> Result<Self> {
        Ok(match self {
            Self::None => Self::None,
            Self::Classes { labels, names } => Self::Classes { labels: gather(labels, 1, rows)?, names: names.clone() },
            Self::Values(values) => Self::Values(values.select(rows)?),
        })
    }
}
