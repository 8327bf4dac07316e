//! Where the tensors and the parts of their gradients lie on the device.

use super::tile::{FULL_CARD, Tile};
use crate::backend::layout::Layout;
use crate::op::{Learning, Tensor};

/// The fewest rows worth a workgroup of their own in a weight gradient.
const LEAST_SPLIT_ROWS: usize = 64;
const MOST_SPLITS: usize = 2 * FULL_CARD;

/// How one tensor's gradient is summed: in `splits` copies from `offset` on.
#[derive(Clone, Copy)]
pub(super) struct Split {
    pub offset: usize,
    pub splits: usize,
    pub tile: Tile,
}

pub(super) struct Slots {
    pub layout: Layout,
    pub gradients: Vec<Split>,
    pub gradient_len: usize,
}

impl Slots {
    /// For gradients summed over about `rows` rows, in a buffer of at most `most` numbers where that can be.
    pub fn new(tensors: &[Tensor], rows: usize, most: usize, forced: Option<Tile>) -> Self {
        let layout = Layout::new(tensors, |outputs| outputs.next_multiple_of(4));
        let most_splits = rows.div_ceil(LEAST_SPLIT_ROWS).min(most / layout.len).clamp(1, MOST_SPLITS);
        let mut gradient_len = 0;
        let mut gradients = Vec::new();
        for slot in &layout.slots {
            let fit = |tile: Tile| forced.unwrap_or(tile).fitted(slot.inputs, slot.outputs, 1);
            let tile = Tile::choose(fit, |tile| tile.count(slot.inputs, slot.outputs) * most_splits);
            let splits = match slot.learning {
                Learning::Frozen => 0,
                // A bias is summed by its weights' workgroups, however many they are.
                _ if slot.inputs == 1 => most_splits,
                _ => MOST_SPLITS.div_ceil(tile.count(slot.inputs, slot.outputs)).min(most_splits),
            };
            gradients.push(Split { offset: gradient_len, splits, tile });
            gradient_len += splits * slot.len();
        }
        Self { layout, gradients, gradient_len }
    }

    /// Adds up the copies, into the tensors' own layout.
    pub fn sum_gradient(&self, copies: &[f32]) -> Vec<f64> {
        let mut sum = vec![0.0; self.layout.len];
        for (slot, split) in self.layout.slots.iter().zip(&self.gradients) {
            for copy in copies[split.offset..].chunks(slot.len()).take(split.splits) {
                sum[slot.range()].iter_mut().zip(copy).for_each(|(sum, &part)| *sum += f64::from(part));
            }
        }
        sum
    }
}
