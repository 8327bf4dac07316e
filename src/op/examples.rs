//! Examples as a back end reads them: normalised, in f32.

use crate::Result;
use crate::memory::{allocate, zeroed};

/// Marks a target value or slope that is unknown. Shaders may assume that NaN never occurs, so the mark is finite.
pub(crate) const UNKNOWN: f32 = f32::MAX;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Field {
    /// D values.
    Inputs,
    /// K values, or one class number.
    Targets,
    /// L×D.
    Tangents,
    /// L×K.
    Slopes,
    /// K×D.
    Dydx,
    /// One factor for all of the example's terms. Without this table it is 1.
    Weights,
}

impl Field {
    pub const ALL: [Self; 6] = [Self::Inputs, Self::Targets, Self::Tangents, Self::Slopes, Self::Dydx, Self::Weights];
}

/// One row for each example, or a single row that serves them all. An absent table has no width.
#[derive(Clone, Debug, Default)]
pub(crate) struct Table {
    pub values: Vec<f32>,
    pub width: usize,
    pub shared: bool,
}

impl Table {
    pub fn new(values: Vec<f32>, width: usize) -> Self {
        Self { values, width, shared: false }
    }

    pub fn select(&self, rows: &[u32]) -> Result<Self> {
        let mut values = allocate(rows.len() * self.width)?;
        rows.iter().for_each(|&row| values.extend_from_slice(self.row(row)));
        Ok(Self::new(values, self.width))
    }

    /// The input axes at these lengths, as tangents for every example.
    pub fn axes(lengths: &[f32]) -> Result<Self> {
        let mut values = zeroed(lengths.len().saturating_pow(2))?;
        values.iter_mut().step_by(lengths.len() + 1).zip(lengths).for_each(|(value, &length)| *value = length);
        Ok(Self { width: values.len(), values, shared: true })
    }

    #[inline(always)]
    pub fn row(&self, row: u32) -> &[f32] {
        let start = if self.shared { 0 } else { row as usize * self.width };
        &self.values[start..start + self.width]
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Examples([Table; Field::ALL.len()]);

impl Examples {
    pub fn of(inputs: Table) -> Self {
        Self::default().with(Field::Inputs, inputs)
    }

    pub fn with(mut self, field: Field, table: Table) -> Self {
        self[field] = table;
        self
    }

    pub fn len(&self) -> usize {
        self[Field::Inputs].values.len() / self[Field::Inputs].width
    }

    /// The numbers in all the tables.
    pub fn numbers(&self) -> f64 {
        self.0.iter().map(|table| table.values.len() as f64).sum()
    }

    /// L, the number of given tangents.
    pub fn tangents(&self) -> usize {
        self[Field::Tangents].width / self[Field::Inputs].width
    }

    /// Each example's weight, which is 1 if they have none.
    pub fn weights(&self) -> impl Iterator<Item = f64> {
        (0..self.len()).map(|row| self[Field::Weights].values.get(row).map_or(1.0, |&weight| weight.into()))
    }

    pub fn has_unknown_slopes(&self) -> bool {
        self[Field::Slopes].values.contains(&UNKNOWN)
    }

    /// A copy of these rows, in this order.
    pub fn select(&self, rows: &[u32]) -> Result<Self> {
        let mut selected = Self::default();
        for (into, table) in selected.0.iter_mut().zip(&self.0) {
            *into = if table.shared { table.clone() } else { table.select(rows)? };
        }
        Ok(selected)
    }
}

impl std::ops::Index<Field> for Examples {
    type Output = Table;

    #[inline(always)]
    fn index(&self, field: Field) -> &Table {
        &self.0[field as usize]
    }
}

impl std::ops::IndexMut<Field> for Examples {
    fn index_mut(&mut self, field: Field) -> &mut Table {
        &mut self.0[field as usize]
    }
}
