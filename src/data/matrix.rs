//! Numbers kept in f32 without losing columns such as 1e9 ± 1.

use crate::error::ensure;
use crate::memory::{allocate, copied, reserve};
use crate::{Error, Result};
use ndarray::{Array2, ArrayView, Dimension};

/// Rows of numbers. Each true value is its column's `origin` plus the stored f32.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Matrix {
    pub values: Vec<f32>,
    /// One for each column; zero unless f32 alone would blur the column's variation.
    pub origin: Vec<f64>,
}

impl Matrix {
    /// Takes the first axis as rows and flattens the rest. `what` names the array in messages.
    pub fn from_view<T: Copy + Into<f64>, D: Dimension>(view: ArrayView<T, D>, what: &str) -> Result<Self> {
        Self::from_view_of(Content::Positions, None, view, what)
    }

    pub(crate) fn from_view_of<T: Copy + Into<f64>, D: Dimension>(
        content: Content,
        origins: Option<&[f64]>,
        view: ArrayView<T, D>,
        what: &str,
    ) -> Result<Self> {
        let (rows, width) = rows_and_width(view.shape(), what)?;
        let mut builder = MatrixBuilder::new(content, what, rows, width)?.with_origins(origins);
        if let Some(values) = view.as_slice() {
            for (index, row) in values.chunks_exact(width).enumerate() {
                builder.push(index, row)?;
            }
        } else {
            let (mut values, mut row) = (view.iter(), Vec::new());
            for index in 0..rows {
                row.clear();
                row.extend(values.by_ref().take(width).copied());
                builder.push(index, &row)?;
            }
        }
        builder.finish()
    }

    pub fn width(&self) -> usize {
        self.origin.len()
    }

    pub fn rows(&self) -> usize {
        self.values.len().checked_div(self.width()).unwrap_or(0)
    }

    pub fn row(&self, row: usize) -> impl Iterator<Item = f64> {
        let stored = &self.values[row * self.width()..][..self.width()];
        stored.iter().zip(&self.origin).map(|(&value, origin)| f64::from(value) + origin)
    }

    pub fn select(&self, rows: &[usize]) -> Result<Self> {
        Ok(Self { values: gather(&self.values, self.width(), rows)?, origin: self.origin.clone() })
    }

    pub fn try_clone(&self) -> Result<Self> {
        Ok(Self { values: copied(&self.values)?, origin: self.origin.clone() })
    }

    pub fn constant_columns(&self) -> Vec<usize> {
        let mut constant: Vec<usize> = (0..self.width()).collect();
        for row in self.values.chunks_exact(self.width()) {
            constant.retain(|&column| row[column] == self.values[column]);
        }
        constant
    }

    pub fn to_array(&self) -> Array2<f64> {
        Array2::from_shape_fn((self.rows(), self.width()), |(row, column)| {
            f64::from(self.values[row * self.width() + column]) + self.origin[column]
        })
    }
}

/// What a matrix holds, which decides how it is stored and what it may contain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    /// Inputs or targets, whose columns may get an origin.
    Positions,
    /// The same for targets, with NaN for unknown.
    PartlyKnown,
    /// Tangents, or the examples' weights: plain f32.
    Directions,
    /// Target derivatives: plain f32, with NaN for unknown.
    Slopes,
}

/// At most about this many numbers are held in f64 while the origins are chosen.
const LEADING_LEN: usize = 1 << 20;

impl Content {
    fn has_origins(self) -> bool {
        matches!(self, Self::Positions | Self::PartlyKnown)
    }

    /// How many rows are looked at to choose the origins; fewer than 256 where they would take much memory.
    fn leading_rows(self, width: usize) -> usize {
        if self.has_origins() { (LEADING_LEN / width.max(1)).clamp(4, 256) } else { 1 }
    }

    /// The values of a column that its origin is chosen from, which are its first known ones.
    pub fn leading(self, column: impl Iterator<Item = f64>, width: usize) -> Vec<f64> {
        column.filter(|value| !value.is_nan()).take(self.leading_rows(width)).collect()
    }

    /// How many rows wait for the origins to be chosen. The first known values may come late.
    fn waiting_rows(self, width: usize) -> usize {
        self.leading_rows(width).max(if self == Self::PartlyKnown { LEADING_LEN / width } else { 0 })
    }

    /// The origin for a column that starts with these values.
    pub fn origin(self, mut leading: impl Iterator<Item = f64> + Clone) -> f64 {
        let first = leading.clone().next().unwrap_or(0.0);
        let narrow = self.has_origins()
            && first != 0.0
            && (first as f32).is_finite()
            && leading.clone().all(|value| (value - first).abs() <= first.abs() / 256.0);
        if narrow && (first.abs() > 65536.0 || leading.any(|value| f64::from(value as f32) != value)) {
            first
        } else {
            0.0
        }
    }

    /// Refuses a column that starts with these values if f32 would round them all to nothing. Among many columns, such
    /// a one is more likely a dark corner of an image than a quantity in small units.
    pub fn check_size(self, leading: &[f64], what: &str, column: usize, width: usize) -> Result<()> {
        let is_tiny = |&value: &f64| value != 0.0 && value.abs() < 1e-36;
        let vanishes = self.has_origins() && width < 32 && !leading.is_empty() && leading.iter().all(is_tiny);
        ensure!(
            !vanishes,
            Data,
            "{what}: column {} (counting from 1) is too small for f32; use larger units",
            column + 1
        );
        Ok(())
    }

    pub fn admits(self, stored: f32) -> bool {
        stored.is_finite() | (stored.is_nan() & matches!(self, Self::PartlyKnown | Self::Slopes))
    }
}

/// Builds a [`Matrix`] row by row, holding only the leading rows in f64.
pub(crate) struct MatrixBuilder {
    content: Content,
    what: String,
    width: usize,
    /// Rows that wait for the origins to be chosen, and their numbers in the source.
    leading: Vec<f64>,
    leading_numbers: Vec<usize>,
    /// Its origins are empty until they are chosen.
    matrix: Matrix,
}

impl MatrixBuilder {
    /// Makes room for `rows` rows; more may be pushed. `width` must not be zero.
    pub fn new(content: Content, what: &str, rows: usize, width: usize) -> Result<Self> {
        let matrix = Matrix { values: allocate(rows.saturating_mul(width))?, origin: Vec::new() };
        Ok(Self { content, what: what.into(), width, leading: Vec::new(), leading_numbers: Vec::new(), matrix })
    }

    /// Uses these origins, repeated along a row, in place of choosing them from the leading rows.
    pub fn with_origins(mut self, origins: Option<&[f64]>) -> Self {
        self.matrix.origin.extend(origins.unwrap_or_default().iter().cycle().take(self.width));
        self
    }

    /// Adds a row. `number` is its place in the source, from 0, for messages.
    pub fn push<T: Copy + Into<f64>>(&mut self, number: usize, row: &[T]) -> Result<()> {
        if !self.matrix.origin.is_empty() {
            return self.store(number, row);
        }
        reserve(&mut self.leading, row.len())?;
        self.leading.extend(row.iter().map(|&value| value.into()));
        self.leading_numbers.push(number);
        if self.leading_numbers.len() == self.content.waiting_rows(self.width) { self.choose_origins() } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<Matrix> {
        if self.matrix.origin.is_empty() {
            self.choose_origins()?;
        }
        self.matrix.values.shrink_to_fit();
        Ok(self.matrix)
    }

    fn choose_origins(&mut self) -> Result<()> {
        let (leading, width) = (std::mem::take(&mut self.leading), self.width);
        self.matrix.origin = allocate(width)?;
        for index in 0..width {
            let column = self.content.leading(leading.iter().copied().skip(index).step_by(width), width);
            self.content.check_size(&column, &self.what, index, width)?;
            self.matrix.origin.push(self.content.origin(column.into_iter()));
        }
        let numbers = std::mem::take(&mut self.leading_numbers);
        numbers.into_iter().zip(leading.chunks_exact(width)).try_for_each(|(number, row)| self.store(number, row))
    }

    fn store<T: Copy + Into<f64>>(&mut self, number: usize, row: &[T]) -> Result<()> {
        let Matrix { values, origin } = &mut self.matrix;
        let start = values.len();
        reserve(values, row.len())?;
        values.extend(row.iter().zip(&*origin).map(|(&value, origin)| (value.into() - origin) as f32));
        let stored = &values[start..];
        // A fold has no early exit, so it vectorises.
        if stored.iter().fold(true, |finite, value| finite & value.is_finite()) {
            return Ok(());
        }
        match stored.iter().position(|&value| !self.content.admits(value)) {
            Some(column) => Err(unusable(&self.what, number, column, row[column].into())),
            None => Ok(()),
        }
    }
}

/// The refusal of a value that f32 cannot hold. `row` and `column` count from 0.
pub(crate) fn unusable(what: &str, row: usize, column: usize, value: f64) -> Error {
    let need = if value.is_finite() { "within f32's range of ±3.4e38" } else { "finite" };
    let (row, column) = (row + 1, column + 1);
    Error::Data(format!("{what}: row {row}, column {column} (counting from 1) is {value:e}; values must be {need}"))
}

/// Splits an array's axes into the first and the product of the rest, neither of which is zero.
pub(crate) fn rows_and_width(axes: &[usize], what: &str) -> Result<(usize, usize)> {
    let Some((&rows, rest)) = axes.split_first() else {
        return Err(Error::Data(format!("{what}: a single number, where a row for each example is needed")));
    };
    ensure!(!axes.contains(&0), Data, "{what}: the array is empty; its shape is {}", axes_text(axes));
    Ok((rows, rest.iter().product()))
}

/// Writes axes as `60000×28×28`.
pub(crate) fn axes_text(axes: &[usize]) -> String {
    axes.iter().map(usize::to_string).collect::<Vec<_>>().join("×")
}

/// Copies the given rows, in the given order.
pub(crate) fn gather<T: Copy>(values: &[T], width: usize, rows: &[usize]) -> Result<Vec<T>> {
    let mut gathered = allocate(rows.len().saturating_mul(width))?;
    for row in rows {
        gathered.extend_from_slice(&values[row * width..][..width]);
    }
    Ok(gathered)
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::array;

    #[test]
    fn only_columns_that_f32_would_blur_get_an_origin() {
        let data = array![[1e9 + 1.0, 0.1, 255.0, 0.1, 0.0], [1e9 - 1.0, 0.7, 255.0, 0.1, 0.0]];
        let matrix = Matrix::from_view(data.view(), "x").unwrap();
        assert_eq!(matrix.origin, [1e9 + 1.0, 0.0, 0.0, 0.1, 0.0]);
        assert_eq!(matrix.row(1).collect::<Vec<_>>(), [1e9 - 1.0, f64::from(0.7f32), 255.0, 0.1, 0.0]);
    }
}
