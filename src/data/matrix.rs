//! Numbers kept in f32 without losing columns such as 1e9 ± 1.

/// Rows of numbers. Each true value is its column's `origin` plus the stored f32.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Matrix {
    pub values: Vec<f32>,
    /// One for each column; zero unless f32 alone would blur the column's variation.
    pub origin: Vec<f64>,
}

impl Matrix {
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
}
