//! A pass's examples on the device: all of them where they fit, or else a window that is refilled.

use super::context::Gpu;
use crate::Result;
use crate::backend::{Batch, Reuse};
use crate::op::{Examples, Field};

/// The size of a window, in numbers of its widest table.
const WINDOW_LEN: usize = 4 << 20;

pub(super) struct Tables {
    pub buffers: Vec<wgpu::Buffer>,
    window: Option<Window>,
}

struct Window {
    /// The rows gathered for the next submission, field by field.
    waiting: Vec<Vec<f32>>,
    rows: usize,
    most_rows: usize,
}

/// The numbers in an example's widest row.
pub(super) fn widest_row(examples: &Examples) -> usize {
    Field::ALL.iter().map(|&field| examples[field].width).max().unwrap_or(0).max(1)
}

impl Tables {
    pub fn new(gpu: &Gpu, examples: &Examples, block: usize, reuse: Reuse) -> Result<Self> {
        let resident = || {
            let copy = |field: Field| {
                let buffer = gpu.storage(examples[field].values.len())?;
                gpu.upload(&buffer, &examples[field].values).map(|()| buffer)
            };
            Field::ALL.into_iter().map(copy).collect()
        };
        if reuse == Reuse::Often
            && Field::ALL.iter().all(|&field| examples[field].values.len() <= gpu.binding_len())
            && let Ok(buffers) = gpu.guard(resident)
        {
            return Ok(Self { buffers, window: None });
        }
        let most_rows = (WINDOW_LEN.min(gpu.binding_len()) / widest_row(examples)).max(block);
        let lens = Field::ALL.map(|field| examples[field].width * if examples[field].shared { 1 } else { most_rows });
        let buffers = lens.iter().map(|&len| gpu.storage(len)).collect::<Result<_>>()?;
        Ok(Self { buffers, window: Some(Window { waiting: lens.map(Vec::with_capacity).into(), rows: 0, most_rows }) })
    }

    pub fn has_room(&self, examples: usize) -> bool {
        self.window.as_ref().is_none_or(|window| window.rows + examples <= window.most_rows)
    }

    /// Makes a block's rows available to the next submission, and gives each one's row there and its id.
    pub fn place(&mut self, block: Batch) -> impl Iterator<Item = [u32; 2]> {
        let first = self.window.as_mut().map(|window| {
            for (waiting, field) in window.waiting.iter_mut().zip(Field::ALL) {
                let table = &block.examples[field];
                let wanted = if table.shared { usize::from(waiting.is_empty()) } else { block.rows.len() };
                block.rows[..wanted].iter().for_each(|&row| waiting.extend_from_slice(table.row(row)));
            }
            window.rows += block.rows.len();
            (window.rows - block.rows.len()) as u32
        });
        let places = block.rows.iter().zip(block.ids).zip(0..);
        places.map(move |((&row, &id), at)| [first.map_or(row, |first| first + at), id])
    }

    pub fn send(&mut self, gpu: &Gpu) -> Result<()> {
        let Some(window) = &mut self.window else { return Ok(()) };
        for (buffer, waiting) in self.buffers.iter().zip(&mut window.waiting) {
            gpu.upload(buffer, waiting)?;
            waiting.clear();
        }
        window.rows = 0;
        Ok(())
    }
}
