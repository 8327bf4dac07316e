//! Draws PNG pictures made of panels (charts, bars and image grids), stacked vertically.

mod bars;
mod canvas;
mod chart;
mod color;
mod confusion;
mod grid;
mod learning_curves;
mod scale;
mod tangent_grid;

pub use bars::{BarColumn, Bars};
pub use chart::{Chart, Charts, Mark, Series};
pub use color::Color;
pub use confusion::ConfusionGrid;
pub use grid::{Grid, Tile};
pub use learning_curves::LearningCurves;
pub use tangent_grid::{MOST_CHANNELS, drawn_examples, tangent_grid, tangent_names};

use anyhow::Result;
use canvas::{Anchor, Canvas, LINE_HEIGHT, Text};
use std::path::Path;

const MARGIN: f32 = 24.0;

/// A part of a picture.
pub trait Panel {
    /// Its width and height in pixels.
    fn size(&self) -> [f32; 2];
    /// Draws the panel with its top left at `corner`.
    fn draw(&self, canvas: &mut Canvas, corner: [f32; 2]);
}

/// Saves the panels as a PNG file, stacked from top to bottom and centred.
pub fn save(path: &Path, panels: &[&dyn Panel]) -> Result<()> {
    let width = panels.iter().map(|panel| panel.size()[0]).fold(0.0, f32::max) + 2.0 * MARGIN;
    let height = panels.iter().map(|panel| panel.size()[1] + MARGIN).sum::<f32>() + MARGIN;
    let (mut canvas, mut top) = (Canvas::new([width, height])?, MARGIN);
    for panel in panels {
        panel.draw(&mut canvas, [((width - panel.size()[0]) / 2.0).round(), top.round()]);
        top += panel.size()[1] + MARGIN;
    }
    Ok(tangentprop::write_whole(path, |file| canvas.write_png(file))?)
}

/// A title, with smaller lines below it.
pub struct Heading<'a>(pub &'a str, pub &'a str);

impl Heading<'_> {
    fn lines(&self) -> impl Iterator<Item = (&str, Text)> {
        std::iter::once((self.0, Text::TITLE)).chain(self.1.lines().map(|line| (line, Text::NOTE)))
    }
}

impl Panel for Heading<'_> {
    fn size(&self) -> [f32; 2] {
        let width = self.lines().map(|(line, style)| style.width(line)).fold(0.0, f32::max);
        [width, self.lines().count() as f32 * LINE_HEIGHT]
    }

    fn draw(&self, canvas: &mut Canvas, [left, top]: [f32; 2]) {
        let centre = left + self.size()[0] / 2.0;
        for (at, (line, style)) in self.lines().enumerate() {
            canvas.text(line, [centre, top + (at as f32 + 0.5) * LINE_HEIGHT], Anchor::Middle, style);
        }
    }
}

/// The minimum and maximum of the finite values, or `[0, 1]` if there are none.
pub fn extremes(values: impl IntoIterator<Item = f64>) -> [f64; 2] {
    let finite = values.into_iter().filter(|value| value.is_finite()).map(|value| [value; 2]);
    finite.reduce(|[low, high], [value, _]| [low.min(value), high.max(value)]).unwrap_or([0.0, 1.0])
}

/// `count` evenly spaced values, both ends included.
pub fn spaced([from, to]: [f64; 2], count: usize) -> impl Iterator<Item = f64> + Clone {
    (0..count).map(move |at| from + (to - from) * at as f64 / (count - 1).max(1) as f64)
}
