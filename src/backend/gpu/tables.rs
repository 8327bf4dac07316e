//! Stores a pass's examples on the device: all at once if they fit and are reused, or else streamed through a window.

use super::context::Gpu;
use crate::Result;
use crate::backend::{Minibatch, Reuse};
use crate::op::{Examples, Field};

/// The size of the streaming window, and of each piece of an upload, in f32 values.
const WINDOW_LEN: usize = 4 << 20;

/// The layout of one table on the device. A row holds one or more directions (vectors), each padded to whole quads.
#[derive(Clone, Copy, Default)]
pub(super) struct TableShape {
    /// The width of a direction.
    pub width: usize,
    /// The number of directions in a row, or 0 if the pass does not read the table.
    pub directions: usize,
    pub shared: bool,
    /// The table's offset in the buffer, in quads.
    pub start: usize,
}

impl TableShape {
    pub fn row_quads(self) -> usize {
        self.directions * self.width.div_ceil(4)
    }

    fn append_padded(self, rows: &[f32], into: &mut Vec<f32>) {
        for direction in rows.chunks_exact(self.width) {
            into.extend_from_slice(direction);
            into.resize(into.len().next_multiple_of(4), 0.0);
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct TableLayout([TableShape; Field::ALL.len()]);

impl TableLayout {
    /// `widths` has the width of one direction of each table that is read, and 0 for the rest.
    pub fn new(examples: &Examples, widths: [usize; Field::ALL.len()]) -> Self {
        Self(Field::ALL.map(|field| {
            let (width, table) = (widths[field as usize], &examples[field]);
            TableShape {
                width,
                directions: table.width.checked_div(width).unwrap_or(0),
                shared: table.shared,
                start: 0,
            }
        }))
    }

    /// The total number of f32 values in the tables, for this many examples.
    pub fn len(mut self, rows: usize) -> usize {
        self.allot(rows)
    }

    /// Lays out the tables consecutively, each starting on a cache line, and returns their total number of f32 values.
    fn allot(&mut self, rows: usize) -> usize {
        self.0.iter_mut().fold(0, |len, table| {
            table.start = len / 4;
            let quads = table.row_quads().saturating_mul(if table.shared { 1 } else { rows });
            len.saturating_add(quads.div_ceil(8).saturating_mul(32))
        })
    }

    fn in_use(self) -> impl Iterator<Item = (Field, TableShape)> {
        Field::ALL.into_iter().zip(self.0).filter(|(_, table)| table.directions > 0)
    }
}

impl std::ops::Index<Field> for TableLayout {
    type Output = TableShape;

    fn index(&self, field: Field) -> &TableShape {
        &self.0[field as usize]
    }
}

pub(super) struct Tables {
    pub layout: TableLayout,
    pub buffer: wgpu::Buffer,
    /// How many examples it has room for.
    pub rows: usize,
    window: Option<Window>,
}

#[derive(Default)]
struct Window {
    /// The rows gathered for the next submission, field by field.
    waiting: [Vec<f32>; Field::ALL.len()],
    rows: usize,
}

impl Tables {
    pub fn new(gpu: &Gpu, mut layout: TableLayout, examples: &Examples, block: usize, reuse: Reuse) -> Result<Self> {
        if reuse == Reuse::Often
            && let Ok(tables) = gpu.guard(|| Self::resident(gpu, layout, examples))
        {
            return Ok(tables);
        }
        let row_len: usize =
            layout.in_use().filter(|(_, table)| !table.shared).map(|(_, table)| 4 * table.row_quads()).sum();
        let most_rows = (WINDOW_LEN.min(gpu.binding_len().saturating_sub(layout.len(1))) / row_len.max(1)).max(block);
        let buffer = gpu.storage(layout.allot(most_rows))?;
        Ok(Self { layout, buffer, rows: most_rows, window: Some(Window::default()) })
    }

    fn resident(gpu: &Gpu, mut layout: TableLayout, examples: &Examples) -> Result<Self> {
        let (buffer, mut padded) = (gpu.storage(layout.allot(examples.len()))?, Vec::new());
        for (field, table) in layout.in_use() {
            let mut start = 4 * table.start;
            for piece in examples[field].values.chunks(WINDOW_LEN.next_multiple_of(table.width)) {
                padded.clear();
                table.append_padded(piece, &mut padded);
                gpu.upload(&buffer, start, &padded)?;
                // Waiting frees the piece's staging memory.
                gpu.wait(gpu.queue.submit([]))?;
                start += padded.len();
            }
        }
        Ok(Self { layout, buffer, rows: examples.len(), window: None })
    }

    pub fn has_room(&self, examples: usize) -> bool {
        self.window.as_ref().is_none_or(|window| window.rows + examples <= self.rows)
    }

    /// Makes a block's rows available to the next submission. Returns each example's row on the device, and its id.
    pub fn place(&mut self, block: Minibatch) -> impl Iterator<Item = [u32; 2]> {
        let layout = self.layout;
        let first = self.window.as_mut().map(|window| {
            for (field, table) in layout.in_use() {
                let waiting = &mut window.waiting[field as usize];
                let wanted = if table.shared { usize::from(waiting.is_empty()) } else { block.rows.len() };
                block.rows[..wanted]
                    .iter()
                    .for_each(|&row| table.append_padded(block.examples[field].row(row), waiting));
            }
            window.rows += block.rows.len();
            (window.rows - block.rows.len()) as u32
        });
        let places = block.rows.iter().zip(block.ids).zip(0..);
        places.map(move |((&row, &id), at)| [first.map_or(row, |first| first + at), id])
    }

    pub fn send(&mut self, gpu: &Gpu) -> Result<()> {
        let Some(window) = &mut self.window else { return Ok(()) };
        for (table, waiting) in self.layout.0.iter().zip(&mut window.waiting) {
            gpu.upload(&self.buffer, 4 * table.start, waiting)?;
            waiting.clear();
        }
        window.rows = 0;
        Ok(())
    }
}
