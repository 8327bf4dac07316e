//! Generates the kernel for the optimiser's step.

use super::{Grid, Kernel};
use crate::backend::gpu::MOST_THREADS;
use crate::backend::gpu::shader::Source;
use crate::backend::gpu::tensors::TensorLayout;
use crate::backend::layout::Slot;
use crate::op::{Learning, Rule};

const NO_TRANSPOSE: usize = u32::MAX as usize;

impl TensorLayout {
    /// The optimiser's step, for a gradient of up to this many slots.
    pub fn update(&self, slots: usize) -> Kernel {
        let tensors = &self.layout.slots;
        let place = |(slot, transpose): (&Slot, &Option<usize>)| {
            [slot.offset / 4, slot.inputs, slot.panel / 4, transpose.unwrap_or(NO_TRANSPOSE)]
        };
        let rates = |slot: &Slot| match slot.learning {
            Learning::Frozen => [0.0; 4],
            Learning::Optimised(multiple) => [multiple, 0.0, 0.0, 0.0],
            Learning::Averaged(rate) => [0.0, rate, 0.0, 0.0],
        };
        // A thread loads its slots one after another, so the slots are split among threads to hide the latency.
        let parts = (slots / 8).clamp(1, 16).next_power_of_two();
        let source = Source::new("kernels/update")
            .with_partial_sums(1, [parts, MOST_THREADS / parts], 1)
            .with("THREADS", MOST_THREADS)
            .with("EXCHANGED", 1)
            .with("SLOT_QUADS", self.layout.len / 4)
            .with("TENSORS", tensors.len())
            .with("PLACES", tensors.iter().zip(&self.transposes).map(place).collect::<Vec<_>>())
            .with("NO_TRANSPOSE", NO_TRANSPOSE)
            .with("ONE_MINUS_BETA1", (1.0 - Rule::BETAS[0]) as f32)
            .with("ONE_MINUS_BETA2", (1.0 - Rule::BETAS[1]) as f32)
            .with("EPSILON", Rule::EPSILON as f32)
            .setting("RATES", tensors.iter().map(rates).collect::<Vec<_>>());
        let learned: usize = tensors.iter().filter(|slot| slot.learning != Learning::Frozen).map(Slot::len).sum();
        // It reads the slots, and both reads and writes the values and their two moments.
        let bytes = 4 * ((slots as u64 + 6) * learned as u64 + self.transposes_len as u64);
        let grid = Grid::fixed((self.layout.len / 4).div_ceil(MOST_THREADS / parts));
        Kernel { bytes, ..Kernel::new(source, grid, vec!["update"]) }
    }
}
