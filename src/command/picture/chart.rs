//! Line charts with axes, drawn side by side above a shared legend.

use super::canvas::{Anchor, Area, Canvas, LINE_HEIGHT, Text};
use super::scale::Scale;
use super::{Color, Panel};
use ndarray::Array2;

/// A chart's margins in pixels: left and right, then top and bottom.
const BESIDE: [f32; 2] = [92.0, 16.0];
const ABOVE_AND_BELOW: [f32; 2] = [34.0, 62.0];
/// The width of a legend entry's line sample, and the gap after its name.
const SAMPLE: f32 = 44.0;
const GAP: f32 = 30.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Thin,
    Line,
    Thick,
    Dashed,
    Dots,
    /// Small dots, for thousands of points.
    Specks,
}

#[derive(Clone)]
pub struct Series {
    /// The name in the legend. A series with an empty name is not listed.
    name: String,
    mark: Mark,
    color: Color,
    points: Vec<[f64; 2]>,
}

impl Series {
    pub fn new(name: &str, mark: Mark, color: Color, points: impl IntoIterator<Item = [f64; 2]>) -> Self {
        Self { name: name.into(), mark, color, points: points.into_iter().collect() }
    }

    /// A series of separate line segments, each given by its two ends.
    pub fn strokes(name: &str, mark: Mark, color: Color, ends: impl IntoIterator<Item = [[f64; 2]; 2]>) -> Self {
        Self::new(name, mark, color, ends.into_iter().flat_map(|[from, to]| [from, to, [f64::NAN; 2]]))
    }

    fn draw(&self, canvas: &mut Canvas, pixels: &[[f32; 2]]) {
        match self.mark {
            Mark::Thin => canvas.line(pixels, self.color, 1.4, false),
            Mark::Line => canvas.line(pixels, self.color, 2.6, false),
            Mark::Thick => canvas.line(pixels, self.color, 4.5, false),
            Mark::Dashed => canvas.line(pixels, self.color, 2.0, true),
            Mark::Dots => pixels.iter().for_each(|&pixel| canvas.dot(pixel, self.color)),
            Mark::Specks => pixels.iter().for_each(|&pixel| canvas.line(&[pixel], self.color, 4.5, false)),
        }
    }
}

#[derive(Default)]
pub struct Chart {
    pub title: String,
    pub x_label: &'static str,
    pub y_label: &'static str,
    pub series: Vec<Series>,
    /// A fixed range for both axes, which must contain every point. With `None`, the axes are fitted to the points.
    pub ends: Option<[f64; 2]>,
    /// Whether x is a count, so that its ticks must be whole numbers.
    pub whole_x: bool,
    /// Whether to use a logarithmic y axis if the values span a wide enough range.
    pub logarithmic: bool,
    /// A decision surface to draw behind the series. It is a grid of values from −1 to 1, top row first, whose
    /// outermost points lie on the chart's edges.
    pub surface: Option<Array2<f64>>,
}

impl Chart {
    fn scale(&self, axis: usize) -> Scale {
        let values = self.series.iter().flat_map(|series| &series.points).map(|point| point[axis]);
        let fitted = || Scale::around(values, axis == 1 && self.logarithmic);
        self.ends.map_or_else(fitted, Scale::between)
    }

    fn draw(&self, canvas: &mut Canvas, area: Area) {
        let (across, up) = (self.scale(0), self.scale(1));
        for (value, label) in across.ticks(self.whole_x) {
            let [x, y] = area.at([across.share(value), 0.0]);
            canvas.rule([x, y + 5.0], [x, area.corner[1]], Color::FAINT);
            canvas.text(&label, [x, y + 18.0], Anchor::Middle, Text::NOTE);
        }
        let ticks = up.ticks(false);
        for (value, label) in &ticks {
            let [x, y] = area.at([0.0, up.share(*value)]);
            canvas.rule([x - 5.0, y], [x + area.size[0], y], Color::FAINT);
            canvas.text(label, [x - 9.0, y], Anchor::End, Text::NOTE);
        }
        if let Some(surface) = &self.surface {
            canvas.raster(area, |place| shade(interpolate(surface, place)));
        }
        canvas.frame(area, Color::GREY);
        for series in &self.series {
            let pixels = series.points.iter().map(|&[x, y]| area.at([across.share(x), up.share(y)]));
            series.draw(canvas, &pixels.collect::<Vec<_>>());
        }
        let ([centre, bottom], [left, middle]) = (area.at([0.5, 0.0]), area.at([0.0, 0.5]));
        let outside = left - Text::NOTE.widest(ticks.iter().map(|(_, label)| label)) - 24.0;
        canvas.text(&self.title, [centre, area.corner[1] - 20.0], Anchor::Middle, Text::LABEL);
        canvas.text(self.x_label, [centre, bottom + 46.0], Anchor::Middle, Text::NOTE);
        canvas.text(self.y_label, [outside, middle], Anchor::Upright, Text::NOTE);
    }
}

/// The colour for a value of the decision surface. Discrete bands show the contours and keep the file small.
fn shade(value: f64) -> Color {
    Color::signed(0.09 * (value * 3.0).abs().ceil().copysign(value))
}

fn interpolate(surface: &Array2<f64>, [across, down]: [f64; 2]) -> f64 {
    let (x, y) = (across * (surface.ncols() - 1) as f64, down * (surface.nrows() - 1) as f64);
    let along =
        |row: usize| (1.0 - x.fract()) * surface[[row, x as usize]] + x.fract() * surface[[row, x as usize + 1]];
    (1.0 - y.fract()) * along(y as usize) + y.fract() * along(y as usize + 1)
}

pub struct Charts {
    pub charts: Vec<Chart>,
    /// The width and height of each chart's plot area, in pixels.
    pub each: [f32; 2],
}

impl Charts {
    /// The size of one chart with its labels.
    fn cell(&self) -> [f32; 2] {
        [BESIDE[0] + self.each[0] + BESIDE[1], ABOVE_AND_BELOW[0] + self.each[1] + ABOVE_AND_BELOW[1]]
    }

    fn width(&self) -> f32 {
        self.charts.len() as f32 * self.cell()[0]
    }

    /// The legend's entries, one per distinct series name, wrapped into lines that fit under the charts.
    fn legend(&self) -> Vec<Vec<&Series>> {
        let mut lines: Vec<Vec<&Series>> = Vec::new();
        for series in self.charts.iter().flat_map(|chart| &chart.series) {
            if series.name.is_empty() || lines.iter().flatten().any(|earlier| earlier.name == series.name) {
                continue;
            }
            match lines.last_mut().filter(|line| legend_width(line) + legend_width(&[series]) <= self.width()) {
                Some(line) => line.push(series),
                None => lines.push(vec![series]),
            }
        }
        lines
    }
}

fn legend_width(line: &[&Series]) -> f32 {
    line.iter().map(|series| SAMPLE + Text::LABEL.width(&series.name) + GAP).sum()
}

impl Panel for Charts {
    fn size(&self) -> [f32; 2] {
        [self.width(), self.cell()[1] + self.legend().len() as f32 * LINE_HEIGHT]
    }

    fn draw(&self, canvas: &mut Canvas, [left, top]: [f32; 2]) {
        for (at, chart) in self.charts.iter().enumerate() {
            let corner = [left + at as f32 * self.cell()[0] + BESIDE[0], top + ABOVE_AND_BELOW[0]];
            chart.draw(canvas, Area { corner, size: self.each });
        }
        for (at, line) in self.legend().iter().enumerate() {
            let mut x = left + (self.width() - legend_width(line) + GAP) / 2.0;
            let y = top + self.cell()[1] + (at as f32 + 0.7) * LINE_HEIGHT;
            for &series in line {
                let ends = [[x, y], [x + SAMPLE - 12.0, y]];
                series.draw(canvas, &ends[usize::from(series.mark == Mark::Dots)..]);
                canvas.text(&series.name, [x + SAMPLE, y], Anchor::Start, Text::LABEL);
                x += legend_width(&[series]);
            }
        }
    }
}
