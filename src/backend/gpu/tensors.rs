//! The layout of the tensors, their transposes and their gradient in device memory.

use super::MOST_FUSED_WEIGHTS;
use crate::backend::layout::{Layout, Slot};
use crate::op::Tensor;

/// The most f32 values in all the gradient's slots together, unless a single slot is larger.
const MOST_GRADIENT_LEN: usize = 32 << 20;

pub(super) struct TensorLayout {
    /// Each tensor has a row of outputs for each input.
    pub layout: Layout,
    /// The first quad of each small tensor's transpose. This copy lets a fused backward product read contiguously.
    pub transposes: Vec<Option<usize>>,
    /// The total number of f32 values in the transposes.
    pub transposes_len: usize,
    /// The most gradient slots that fit in memory.
    pub most_slots: usize,
}

impl TensorLayout {
    /// Lays out the tensors for a device whose bindings hold at most `binding_len` f32 values.
    pub fn new(tensors: &[Tensor], binding_len: usize) -> Self {
        let layout = Layout::new(tensors, |outputs| outputs.next_multiple_of(4));
        let mut transposes_len = 0;
        let place = |slot: &Slot| {
            let start = (slot.len() <= MOST_FUSED_WEIGHTS).then_some(transposes_len / 4)?;
            transposes_len += slot.panel * slot.inputs.next_multiple_of(4);
            Some(start)
        };
        let transposes = layout.slots.iter().map(place).collect();
        let most_slots = (MOST_GRADIENT_LEN.min(binding_len) / layout.len.max(1)).max(1);
        Self { layout, transposes, transposes_len, most_slots }
    }

    /// Computes the contents of the transposes' buffer from the tensors' values.
    pub fn transpose(&self, values: &[f32]) -> Vec<f32> {
        let mut transposes = vec![0.0; self.transposes_len];
        for (slot, start) in self.layout.slots.iter().zip(&self.transposes) {
            let Some(start) = start else { continue };
            for (at, &value) in values[slot.range()].iter().enumerate() {
                transposes[4 * start + at % slot.panel * slot.inputs.next_multiple_of(4) + at / slot.panel] = value;
            }
        }
        transposes
    }

    /// Sums the gradient over its slots. `filled` says how many slots of each tensor hold a partial sum.
    pub fn sum_gradient(&self, slots: &[f32], filled: &[usize]) -> Vec<f64> {
        let mut sum = vec![0.0; self.layout.len];
        for (tensor, &filled) in self.layout.slots.iter().zip(filled) {
            for slot in slots.chunks(self.layout.len).take(filled) {
                let parts = sum[tensor.range()].iter_mut().zip(&slot[tensor.range()]);
                parts.for_each(|(sum, &part)| *sum += f64::from(part));
            }
        }
        sum
    }
}
