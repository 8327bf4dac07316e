//! Where tensors lie in a back end's flat buffers.

use crate::Result;
use crate::op::{Learning, Tensor};

const PIECE_LEN: usize = 8192;

/// One tensor, stored as panels of `panel` outputs. Within a panel, each input's weights are side by side.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    pub offset: usize,
    pub outputs: usize,
    pub inputs: usize,
    pub panel: usize,
    pub learning: Learning,
}

impl Slot {
    pub fn len(&self) -> usize {
        self.outputs.next_multiple_of(self.panel) * self.inputs
    }

    pub fn range(&self) -> std::ops::Range<usize> {
        self.offset..self.offset + self.len()
    }

    /// The position of each value, taken in the order outputs × inputs.
    fn positions(self) -> impl Iterator<Item = usize> {
        (0..self.outputs).flat_map(move |output| {
            let first = self.offset + output / self.panel * self.panel * self.inputs + output % self.panel;
            (0..self.inputs).map(move |input| first + input * self.panel)
        })
    }
}

#[derive(Clone, Debug)]
pub(super) struct Layout {
    pub slots: Vec<Slot>,
    pub len: usize,
}

impl Layout {
    /// `panel` gives the panel width for a number of outputs.
    pub fn new(tensors: &[Tensor], panel: impl Fn(usize) -> usize) -> Self {
        let mut len = 0;
        let place = |&Tensor { outputs, inputs, learning, .. }: &Tensor| {
            let slot = Slot { offset: len, outputs, inputs, panel: panel(outputs), learning };
            len += slot.len();
            slot
        };
        let slots = tensors.iter().map(place).collect();
        Self { slots, len }
    }

    /// The length of the gradient and of each moment, which a network that only predicts does without.
    pub fn learning_len(&self) -> usize {
        if self.slots.iter().all(|slot| slot.learning == Learning::Frozen) { 0 } else { self.len }
    }

    fn positions(&self) -> impl Iterator<Item = usize> {
        self.slots.iter().flat_map(|slot| slot.positions())
    }

    /// How many values there are, without the panels' padding.
    pub fn count(&self) -> usize {
        self.slots.iter().map(|slot| slot.outputs * slot.inputs).sum()
    }

    /// As [`Layout::gather`], but with no copy of the whole.
    pub fn gather_pieces(
        &self,
        value_at: impl Fn(usize) -> f64,
        take: &mut dyn FnMut(&[f64]) -> Result<()>,
    ) -> Result<()> {
        let mut piece = Vec::with_capacity(PIECE_LEN);
        self.positions().try_for_each(|at| -> Result<()> {
            if piece.len() == PIECE_LEN {
                take(&piece)?;
                piece.clear();
            }
            piece.push(value_at(at));
            Ok(())
        })?;
        take(&piece)
    }

    pub fn scatter<T>(&self, mut values: impl Iterator<Item = T>, flat: &mut [T]) {
        self.positions().for_each(|at| flat[at] = values.next().expect("a value for each parameter"));
    }

    pub fn gather(&self, value_at: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut values = Vec::with_capacity(self.len);
        self.positions().for_each(|at| values.push(value_at(at)));
        values
    }
}
