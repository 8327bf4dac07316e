//! The embedded digits: 500 of each class from MNIST. `assets/README.md` has their credit.

use anyhow::Result;
use flate2::read::GzDecoder;
use ndarray::ArrayView2;
use std::io::Read;
use tangentprop::{Dataset, Shape};

pub const SHAPE: Shape = Shape::image(28, 28, 1);
pub const PIXELS: usize = SHAPE.height * SHAPE.width;

const IMAGES: &[u8] = include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/digits-images-idx3-ubyte.gz"));
const LABELS: &[u8] = include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/digits-labels-idx1-ubyte.gz"));

/// Decompresses an IDX file and strips its header, whose fourth byte is the number of axes.
fn unpack(gzipped: &[u8]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    GzDecoder::new(gzipped).read_to_end(&mut bytes)?;
    Ok(bytes.split_off(4 + 4 * usize::from(bytes[3])))
}

/// Splits the digits into disjoint sets. Set `i` takes the next `per_class[i]` digits of each class.
pub fn split<const N: usize>(per_class: [usize; N]) -> Result<[Dataset; N]> {
    let (pixels, labels) = (unpack(IMAGES)?, unpack(LABELS)?);
    let all = Dataset::classes(ArrayView2::from_shape((labels.len(), PIXELS), &pixels)?, &labels)?.with_shape(SHAPE)?;
    let mut classes: Vec<_> = (0..10)
        .map(|digit| labels.iter().enumerate().filter(move |(_, label)| **label == digit).map(|(row, _)| row))
        .collect();
    let parts = per_class.iter().map(|&count| {
        let rows: Vec<usize> = classes.iter_mut().flat_map(|rows| rows.take(count)).collect();
        all.select(&rows)
    });
    Ok(parts.collect::<Result<Vec<_>, _>>()?.try_into().expect("a part for each count"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_are_balanced_and_share_no_digit() {
        let parts = split([100, 200, 200]).unwrap();
        let mut seen = std::collections::HashSet::new();
        for (part, count) in parts.iter().zip([100, 200, 200]) {
            let wanted: Vec<u32> = (0..10).flat_map(|digit| vec![digit; count]).collect();
            assert_eq!(part.labels().unwrap(), wanted);
            seen.extend(part.inputs().outer_iter().map(|digit| digit.mapv(|pixel| pixel as u8)));
        }
        assert_eq!(seen.len(), 5000);
    }
}
