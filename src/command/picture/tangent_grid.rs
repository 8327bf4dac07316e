//! Draws examples beside their tangents.

use super::{Color, Grid, Tile, extremes};
use ndarray::{ArrayView1, ArrayView2, ArrayView3, s};
use std::ops::Range;
use tangentprop::{Shape, Transform};

const ROWS: usize = 6;
/// The maximum number of channels that are drawn.
pub const MOST_CHANNELS: usize = 12;

/// The channels drawn in each of an example's rows. A colour image takes one row, and anything else one per channel.
fn rows_of(shape: Shape) -> Vec<Range<usize>> {
    let together = if shape.height > 1 && shape.channels == 3 { 3 } else { 1 };
    (0..shape.channels.min(MOST_CHANNELS)).step_by(together).map(|first| first..first + together).collect()
}

/// How many examples of this shape fill a picture.
pub fn drawn_examples(shape: Shape) -> usize {
    (ROWS / rows_of(shape).len()).max(1)
}

/// A name for each of the transformations' tangents.
pub fn tangent_names(transforms: &[Transform], shape: Shape) -> Vec<String> {
    let names = |transform: &Transform| match transform.tangent_count(Some(shape)) {
        2 => ["x", "y"].map(|axis| format!("{} {axis}", transform.name())).into(),
        count => vec![transform.name().to_string(); count],
    };
    transforms.iter().flat_map(names).collect()
}

/// Builds a grid of the N×D examples, each followed by its own tangents from the N×L×D array. `names` labels the L
/// tangents.
pub fn tangent_grid(shape: Shape, examples: ArrayView2<f64>, tangents: ArrayView3<f32>, names: &[String]) -> Grid {
    let (range, mut rows) = (extremes(examples.iter().copied()), Vec::new());
    for (at, (example, tangents)) in examples.outer_iter().zip(tangents.outer_iter()).enumerate() {
        let tangents = tangents.mapv(f64::from);
        for channels in rows_of(shape) {
            let tile = |values: ArrayView1<f64>, is_tangent| {
                let whole = values.to_shape((shape.height, shape.width, shape.channels)).expect("the data's shape");
                let part = whole.slice(s![.., .., channels.clone()]).to_owned();
                match (shape.height, is_tangent) {
                    (1, false) => Tile::Curve(part.into_flat(), Color::INK),
                    (1, true) => Tile::Curve(part.into_flat(), Color::BLUE),
                    (_, false) => Tile::Image(part, range),
                    (_, true) => Tile::Change(part),
                }
            };
            let name = match (channels.len() == shape.channels, examples.nrows()) {
                (true, 1) => String::new(),
                (true, _) => format!("{}", at + 1),
                (false, _) => format!("{}, channel {}", at + 1, channels.end),
            };
            let tiles = [tile(example, false)].into_iter().chain(tangents.outer_iter().map(|one| tile(one, true)));
            rows.push((name, tiles.collect()));
        }
    }
    Grid { columns: [&["example".to_string()], names].concat(), rows }
}
