//! Draws a table of error rates as horizontal bars.

use super::canvas::{Anchor, Area, Canvas, LINE_HEIGHT, Text};
use super::{Color, Panel};

const ROW: f32 = 32.0;
const LONGEST_BAR: f32 = 130.0;
/// The width of a column: the longest bar plus the number printed after it.
const COLUMN: f32 = LONGEST_BAR + 76.0;
const GAP: f32 = 16.0;

pub struct BarColumn {
    pub title: &'static str,
    pub color: Color,
    /// Each row's error rate as a fraction, or `None` if it was not measured.
    pub errors: Vec<Option<f64>>,
}

pub struct Bars {
    pub rows: Vec<String>,
    pub columns: Vec<BarColumn>,
    /// Whether all columns share one scale, instead of each having its own.
    pub one_scale: bool,
}

impl Bars {
    fn names_width(&self) -> f32 {
        Text::LABEL.widest(&self.rows) + GAP
    }

    /// The error rate that a full-length bar represents in this column.
    fn full(&self, column: &BarColumn) -> f64 {
        let sharing = if self.one_scale { &self.columns } else { std::slice::from_ref(column) };
        sharing.iter().flat_map(|column| &column.errors).flatten().copied().fold(f64::MIN_POSITIVE, f64::max)
    }
}

impl Panel for Bars {
    fn size(&self) -> [f32; 2] {
        [self.names_width() + self.columns.len() as f32 * COLUMN, (self.rows.len() + 1) as f32 * ROW]
    }

    fn draw(&self, canvas: &mut Canvas, [left, top]: [f32; 2]) {
        let (first, middle) = (left + self.names_width(), |row: usize| top + (row as f32 + 1.5) * ROW);
        for (row, name) in self.rows.iter().enumerate() {
            let above = middle(row) - ROW / 2.0;
            canvas.rule([left, above], [left + self.size()[0], above], Color::FAINT);
            canvas.text(name, [first - GAP, middle(row)], Anchor::End, Text::LABEL);
        }
        for (at, column) in self.columns.iter().enumerate() {
            let x = first + at as f32 * COLUMN;
            canvas.text(column.title, [x, top + LINE_HEIGHT / 2.0], Anchor::Start, Text::LABEL);
            for (row, error) in column.errors.iter().enumerate() {
                let length = error.map_or(0.0, |error| (error / self.full(column)) as f32 * LONGEST_BAR);
                canvas.fill(Area { corner: [x, middle(row) - 9.0], size: [length, 19.0] }, column.color);
                let figure = error.map_or("–".into(), |error| format!("{:.1}%", 100.0 * error));
                canvas.text(&figure, [x + length + 6.0, middle(row)], Anchor::Start, Text::NOTE);
            }
        }
    }
}
