//! From the user's units to those that a network sees.

mod blur;
mod flat;
mod frequency;
mod integrate;
mod rescaler;
mod sample;
mod scaling;
mod slopes;
mod subspace;

pub(crate) use frequency::usual_frequency;
pub(crate) use rescaler::Rescaler;
pub(crate) use scaling::{Extremes, Scaling};
pub(crate) use slopes::SlopeSizes;
pub(crate) use subspace::Subspace;

use crate::data::{Matrix, Scale, Targets, sample_rows};
use crate::error::ensure;
use crate::op::{Examples, Field, Table, UNKNOWN};
use crate::{Dataset, Result, Schema, Shape};
use blur::Blur;
use scaling::enclosing;
use serde::{Deserialize, Serialize};

/// The widths that the blur can have, in pixels.
pub(crate) const SMOOTHINGS: std::ops::RangeInclusive<f64> = 0.0..=100.0;

/// Everything that is done to examples before a network sees them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Preprocessing {
    /// Without it the two scalings change nothing, and slopes are not weighted.
    pub normalized: bool,
    pub inputs: Scaling,
    pub targets: Scaling,
    pub shape: Option<Shape>,
    /// The σ of the blur that follows normalisation, or 0.
    pub smoothing: f64,
    /// The normalised range of an image's pixels.
    pub range: Option<[f32; 2]>,
}

impl Preprocessing {
    pub fn fit(data: &Dataset, normalized: bool, smoothing: f64) -> Result<Self> {
        let most = SMOOTHINGS.end();
        ensure!(SMOOTHINGS.contains(&smoothing), Setting("smooth"), "smoothing must be from 0 to {most} pixels");
        ensure!(
            smoothing == 0.0 || data.shape.is_some(),
            Setting("shape"),
            "smoothing needs to know how the inputs lie in space; give their shape, such as 28x28"
        );
        let (shape, extremes) = (data.shape, Extremes::of(&data.inputs));
        let pixels = shape.map_or_else(|| extremes.look_like_pixels(), |shape| !shape.is_signal());
        let mut inputs = match normalized {
            false => Scaling::none(),
            true if shape.is_some() => Scaling::to_unit_range(&extremes, shape),
            true if pixels => Scaling::for_pixel_table(&data.inputs, &extremes),
            true => Scaling::to_standard(&data.inputs),
        };
        let targets = match &data.targets {
            Targets::Values(values) if normalized => {
                let mut targets = Scaling::to_standard(values);
                flat::scale_targets(&mut targets, &inputs, data);
                flat::scale_inputs(&mut inputs, &targets, data);
                targets
            }
            _ => Scaling::none(),
        };
        let range = pixels.then(|| if normalized { [0.0, 1.0] } else { extremes.overall().map(|end| end as f32) });
        Ok(Self { normalized, inputs, targets, shape, smoothing, range })
    }

    /// Where the inputs that this was fitted to lay.
    pub fn scale(&self) -> Scale {
        let count = self.inputs.scale.len();
        let columns = self.inputs.columns().zip(self.inputs.constant()).take(count);
        let is_by_channel = self.shape.is_some_and(|shape| shape.is_signal() && shape.channels == count);
        // Stored models may also have the scale 1 for any constant column.
        match self.range {
            Some(range) if !self.normalized => Scale::Ranges(vec![range.map(f64::from)]),
            None if !self.normalized => Scale::Unknown,
            Some(_) => Scale::Ranges(vec![enclosing(columns.map(|((low, width), _)| [low, low + width]))]),
            None if is_by_channel => {
                let range = |((low, width), is_constant): ((f64, f64), bool)| {
                    [low, if low != 0.0 && (is_constant || width == 1.0) { low } else { low + width }]
                };
                Scale::Ranges(columns.map(range).collect())
            }
            None => {
                let span = |((mean, deviation), is_constant): ((f64, f64), bool)| {
                    if is_constant || deviation == 1.0 {
                        [mean; 2]
                    } else {
                        [mean - 2.0 * deviation, mean + 2.0 * deviation]
                    }
                };
                Scale::Columns(columns.map(span).collect())
            }
        }
    }

    /// Whether a file's preprocessing can be used with a network of these sizes.
    pub fn suits(&self, inputs: usize, outputs: usize) -> bool {
        self.inputs.suits(inputs)
            && self.targets.suits(outputs)
            && self.shape.is_none_or(|shape| shape.inputs() == inputs)
            && SMOOTHINGS.contains(&self.smoothing)
    }

    /// Where normalised inputs must stay.
    pub fn bounds(&self) -> [f32; 2] {
        self.range.unwrap_or([f32::MIN, f32::MAX])
    }

    /// What turns each entry of a network's K×D Jacobian into the user's units.
    pub fn jacobian_factors(&self, outputs: usize, inputs: usize) -> Vec<f64> {
        let row = |target: f64| self.inputs.scales().take(inputs).map(move |input| target / input);
        self.targets.scales().take(outputs).flat_map(row).collect()
    }

    pub fn blur(&self) -> Option<Blur> {
        self.shape.filter(|_| self.smoothing > 0.0).map(|shape| Blur::new(shape, self.smoothing))
    }

    /// Whether each input held one value other than 0 while others varied. `gain` leaves such an input alone.
    pub fn idle_inputs(&self, inputs: usize) -> Vec<bool> {
        let is_idle = |((offset, _), is_constant): ((f64, f64), bool)| is_constant && offset != 0.0;
        let idle: Vec<bool> = self.inputs.columns().zip(self.inputs.constant()).take(inputs).map(is_idle).collect();
        if self.inputs.constant().take(inputs).all(|is_constant| is_constant) { vec![false; inputs] } else { idle }
    }

    /// Normalises and smooths examples, in place.
    pub fn points(&self, matrix: Matrix, threads: usize) -> Table {
        self.input_rescaler(&matrix.origin).apply(matrix.values, threads)
    }

    /// What [`Preprocessing::points`] does to inputs that are stored from these origins.
    pub fn input_rescaler(&self, origin: &[f64]) -> Rescaler {
        Rescaler::new(self.inputs.shifts(origin), self.blur())
    }

    /// Normalises and smooths directions of `inputs` numbers each, in place.
    pub fn directions(&self, values: Vec<f32>, inputs: usize, threads: usize) -> Vec<f32> {
        Rescaler::new(self.inputs.scales().take(inputs).map(|scale| (0.0, scale)), self.blur())
            .apply(values, threads)
            .values
    }

    /// Prepares all that a dataset holds, in place. Its classes must already be numbered as the network's outputs.
    pub fn examples(&self, data: Dataset, sizes: &SlopeSizes, threads: usize) -> Examples {
        let (count, inputs) = (data.len(), data.input_count());
        let mut examples = Examples::of(self.points(data.inputs, threads));
        examples[Field::Targets] = match data.targets {
            Targets::None => Table::default(),
            Targets::Classes { labels, .. } => Table::new(labels.into_iter().map(|label| label as f32).collect(), 1),
            Targets::Values(Matrix { values, origin }) => {
                let mut table = Rescaler::new(self.targets.shifts(&origin), None).apply(values, threads);
                table.values.iter_mut().filter(|value| value.is_nan()).for_each(|value| *value = UNKNOWN);
                table
            }
        };
        if let Some(tangents) = data.tangents {
            let values = self.directions(tangents.values, inputs, threads);
            examples[Field::Tangents] = Table { values, width: tangents.count * inputs, shared: tangents.shared };
        }
        for (field, values) in [(Field::Slopes, data.slopes), (Field::Dydx, data.dydx)] {
            examples[field] = values.map_or_else(Table::default, |values| {
                let width = values.len() / count;
                Table::new(values, width)
            });
        }
        sizes.apply(self, &mut examples);
        examples
    }
}

impl Dataset {
    /// The columns, geometry and task.
    pub fn schema(&self) -> Schema {
        // The schema also remembers the inputs' scale, for which a sample of them is enough.
        let sample = self.inputs.select(&sample_rows(&self.inputs));
        let fitted = sample.and_then(|inputs| Preprocessing::fit(&Self::new(inputs, self.shape), true, 0.0));
        self.schema_with(fitted.map_or(Scale::Unknown, |fitted| fitted.scale()))
    }
}
