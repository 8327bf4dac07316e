//! Rows of images or signals, with a name for each row and column.

use super::canvas::{Anchor, Area, Canvas, LINE_HEIGHT, Text};
use super::{Color, Panel, extremes};
use ndarray::{Array1, Array3, s};

/// Tile sizes in pixels: the maximum for an image's longer side, and the width and height for a signal.
const IMAGE: f32 = 112.0;
const SIGNAL: [f32; 2] = [220.0, 90.0];
/// The short side of a very elongated image is stretched to this many pixels.
const THINNEST: f32 = 16.0;
const GAP: f32 = 10.0;

/// One cell of a grid. Images are H×W×C, with either one channel or three (red, green and blue).
pub enum Tile {
    /// An image, with the range of values that maps from black to white.
    Image(Array3<f64>, [f64; 2]),
    /// A change to an image, such as a tangent, drawn at full contrast. One channel runs from blue to red, and three
    /// channels are centred on mid-grey.
    Change(Array3<f64>),
    /// A signal, scaled to fill the tile's height.
    Curve(Array1<f64>, Color),
}

impl Tile {
    fn size(&self) -> [f32; 2] {
        let (Self::Image(image, _) | Self::Change(image)) = self else { return SIGNAL };
        let (height, width, _) = image.dim();
        let zoom = IMAGE / height.max(width) as f32;
        // Enlarge by a whole factor, so that all pixels are drawn the same size.
        [width, height].map(|side| (side as f32 * if zoom > 1.0 { zoom.floor() } else { zoom }).ceil().max(THINNEST))
    }

    fn draw(&self, canvas: &mut Canvas, area: Area) {
        match self {
            Self::Image(image, [low, high]) => {
                let span = (high - low).max(f64::MIN_POSITIVE);
                canvas.raster(area, |place| brightness(pixel(image, place).map(|value| (value - low) / span)));
            }
            Self::Change(change) => {
                let largest = change.fold(f64::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
                canvas.raster(area, |place| match pixel(change, place).map(|value| value / largest) {
                    [value, ..] if change.dim().2 == 1 => Color::signed(value),
                    values => brightness(values.map(|value| 0.5 + 0.5 * value)),
                });
            }
            Self::Curve(values, color) => draw_curve(canvas, area, values, *color),
        }
        canvas.frame(area, Color::FAINT);
    }
}

fn pixel(image: &Array3<f64>, [across, down]: [f64; 2]) -> [f64; 3] {
    let (height, width, channels) = image.dim();
    let values = image.slice(s![(down * height as f64) as usize, (across * width as f64) as usize, ..]);
    std::array::from_fn(|channel| values[channel % channels])
}

fn brightness(shares: [f64; 3]) -> Color {
    Color(shares.map(|share| Color::BLACK.towards(Color::WHITE, share).0[0]))
}

fn draw_curve(canvas: &mut Canvas, area: Area, values: &Array1<f64>, color: Color) {
    let [low, high] = extremes(values.iter().copied());
    // A minimum span stops rounding noise from being magnified to fill the tile.
    let span = (high - low).max(1e-5 * high.abs()).max(f64::MIN_POSITIVE);
    let up = |value: f64| 0.5 + 0.84 * (value - low.midpoint(high)) / span;
    if (0.0..1.0).contains(&up(0.0)) {
        canvas.rule(area.at([0.0, up(0.0)]), area.at([1.0, up(0.0)]), Color::FAINT);
    }
    // If many samples fall on one pixel, only their minimum and maximum need to be drawn.
    let run = values.len().div_ceil(4 * area.size[0] as usize);
    let points = values.axis_chunks_iter(ndarray::Axis(0), run).enumerate().flat_map(|(at, samples)| {
        let across = ((at * run) as f64 + 0.5) / values.len() as f64;
        extremes(samples.iter().copied()).map(|value| area.at([across, up(value)]))
    });
    canvas.line(&points.collect::<Vec<_>>(), color, 1.6, false);
}

pub struct Grid {
    pub columns: Vec<String>,
    /// Each row's name and its tiles. All tiles have the same size.
    pub rows: Vec<(String, Vec<Tile>)>,
}

impl Grid {
    fn names_width(&self) -> f32 {
        Text::LABEL.widest(self.rows.iter().map(|(name, _)| name)).ceil()
    }

    /// The distance from each tile to the next, across and down.
    fn pitch(&self) -> [f32; 2] {
        let [width, height] = self.rows.iter().flat_map(|(_, tiles)| tiles).next().map_or([0.0; 2], Tile::size);
        [width.max(Text::LABEL.widest(&self.columns).ceil()) + GAP, height.max(LINE_HEIGHT) + GAP]
    }
}

impl Panel for Grid {
    fn size(&self) -> [f32; 2] {
        let [across, down] = self.pitch();
        [self.names_width() + self.columns.len() as f32 * across, LINE_HEIGHT + self.rows.len() as f32 * down]
    }

    fn draw(&self, canvas: &mut Canvas, [left, top]: [f32; 2]) {
        let ([across, down], first) = (self.pitch(), left + self.names_width());
        let centre = |column: usize| first + GAP / 2.0 + (column as f32 + 0.5) * across;
        for (column, name) in self.columns.iter().enumerate() {
            canvas.text(name, [centre(column), top + LINE_HEIGHT / 2.0], Anchor::Middle, Text::LABEL);
        }
        for (row, (name, tiles)) in self.rows.iter().enumerate() {
            let middle = top + LINE_HEIGHT + (row as f32 + 0.5) * down;
            canvas.text(name, [first, middle], Anchor::End, Text::LABEL);
            for (column, tile) in tiles.iter().enumerate() {
                let size = tile.size();
                let corner = [centre(column) - size[0] / 2.0, middle - size[1] / 2.0].map(f32::round);
                tile.draw(canvas, Area { corner, size });
            }
        }
    }
}
