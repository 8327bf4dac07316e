//! Chooses the accessors from `shaders/buffers/` through which a kernel reads and writes each buffer and table.

use super::Lowering;
use super::placement::{Home, workgroup_stride};
use crate::backend::gpu::shader::{Part, Source};
use crate::op::{BufferId, Field};

fn unused() -> Part {
    Source::new("buffers/unused").named("unused")
}

pub(super) fn sized(file: &'static str, slabs: usize, width: usize) -> Source {
    let quads = width.div_ceil(4);
    Source::new(file)
        .with("SLABS", slabs)
        .with("WIDTH", width)
        .with("QUADS", quads)
        .with("STRIDE", workgroup_stride(quads))
}

impl Lowering<'_> {
    pub fn buffer(&self, buffer: impl Into<Option<BufferId>>) -> Part {
        let Some(id) = buffer.into() else { return unused() };
        let sized = |file| sized(file, self.problem.pass.buffers[id].slabs, self.problem.width(id));
        let source = match self.homes[id] {
            Home::Device => sized("buffers/device").with("START", self.starts[id]),
            Home::Workgroup => sized("buffers/workgroup"),
            Home::Registers => sized("buffers/registers"),
            Home::Gathered => Source::new("buffers/gathered")
                .buffer("inputs", self.table(Field::Inputs))
                .buffer("tangents", self.table(Field::Tangents)),
            Home::Unused => return unused(),
        };
        source.named(format!("buffer{id}"))
    }

    pub fn table(&self, field: impl Into<Option<Field>>) -> Part {
        let Some(field) = field.into().filter(|&field| self.problem.tables[field].directions > 0) else {
            return unused();
        };
        let table = self.problem.tables[field];
        Source::new("buffers/table")
            .with("QUADS", table.width.div_ceil(4))
            .with("ROW_STEP", if table.shared { 0 } else { table.row_quads() })
            .setting("START", table.start)
            .named(format!("{field:?}_table").to_lowercase())
    }
}
