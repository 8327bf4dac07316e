//! Queues blocks and updates on the host, so that many of them can be submitted to the device together.

use super::context::{Gpu, Kind};
use super::launch::{Launch, SUBMISSION_FLOPS};
use super::plan::Grid;
use crate::Result;
use crate::op::{Rule, Update};
use std::sync::Arc;

/// The most blocks and updates in the queue.
const MOST_ENTRIES: usize = 256;
/// The capacity of the shaders' `lists` buffer, which has an item for each example and tensor of every queue entry.
const MOST_LISTED: usize = 1 << 18;

/// Must match `Uniforms` in `shaders/shared/uniforms.wgsl`.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Uniforms {
    pub key: u32,
    pub count: u32,
    pub examples: u32,
    pub tensors: u32,
    pub scale: f32,
    pub adam: u32,
    pub rate: f32,
    pub decay: f32,
    pub corrections: [f32; 2],
    pub momentum: f32,
    pub padding: u32,
}

impl From<Update> for Uniforms {
    fn from(Update { rate, decay, rule }: Update) -> Self {
        let both = Self { rate: rate as f32, decay: decay as f32, ..Self::default() };
        match rule {
            Rule::Adam { corrections } => Self { adam: 1, corrections: corrections.map(|value| value as f32), ..both },
            Rule::Sgd { momentum } => Self { momentum: momentum as f32, ..both },
        }
    }
}

/// A kernel, compiled and bound to its buffers.
pub(super) struct Dispatch {
    pub pipeline: wgpu::ComputePipeline,
    pub buffers: wgpu::BindGroup,
    pub grid: Grid,
    /// The floating-point operations for each example or, for the update kernel, in total.
    pub flops: u64,
}

pub(super) struct Queue {
    /// Each block's or update's kernels, and its number of examples.
    entries: Vec<(Arc<[Dispatch]>, usize)>,
    uniforms: Vec<u8>,
    uniforms_stride: usize,
    lists: Vec<[u32; 2]>,
    pub most_listed: usize,
    flops: u64,
    buffers: [wgpu::Buffer; 2],
    /// Bind group 0, which all the queued kernels share.
    group: wgpu::BindGroup,
    pub layout: wgpu::BindGroupLayout,
}

impl Queue {
    pub fn new(gpu: &Gpu, gradient: &wgpu::Buffer) -> Result<Self> {
        let uniforms_stride =
            size_of::<Uniforms>().next_multiple_of(gpu.limits.min_uniform_buffer_offset_alignment as usize);
        let most_listed = MOST_LISTED.min(gpu.binding_len() / 2);
        let uniforms =
            gpu.buffer(MOST_ENTRIES * uniforms_stride, wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST);
        let lists = gpu.storage(2 * most_listed)?;
        let (group, layout) = gpu.bind(&[
            (&uniforms, Kind::DynamicUniform(size_of::<Uniforms>() as u64)),
            (&lists, Kind::Read),
            (gradient, Kind::Write),
        ]);
        let buffers = [uniforms, lists];
        let (entries, uniforms, lists) = Default::default();
        Ok(Self { entries, uniforms, uniforms_stride, lists, most_listed, flops: 0, buffers, group, layout })
    }

    /// Whether the queue has room for another entry that adds `listed` items to the lists.
    pub fn has_room(&self, listed: usize) -> bool {
        self.entries.len() < MOST_ENTRIES
            && self.lists.len() + listed <= self.most_listed
            && self.flops < SUBMISSION_FLOPS
    }

    /// Queues a block or an update. `filled` says how many slots of each tensor's gradient are in use before it runs.
    pub fn push(
        &mut self,
        dispatches: &Arc<[Dispatch]>,
        mut uniforms: Uniforms,
        examples: impl Iterator<Item = [u32; 2]>,
        filled: &[usize],
    ) {
        uniforms.examples = self.lists.len() as u32;
        self.lists.extend(examples);
        uniforms.tensors = self.lists.len() as u32;
        self.lists.extend(filled.iter().map(|&slots| [slots as u32, 0]));
        uniforms.count = uniforms.tensors - uniforms.examples;
        self.entries.push((Arc::clone(dispatches), uniforms.count as usize));
        self.uniforms.extend_from_slice(bytemuck::bytes_of(&uniforms));
        self.uniforms.resize(self.entries.len() * self.uniforms_stride, 0);
        self.flops += dispatches.iter().map(|dispatch| dispatch.flops).sum::<u64>() * u64::from(uniforms.count.max(1));
    }

    /// Uploads the queued uniforms and lists, passes the launches to `submit`, and empties the queue.
    pub fn drain<T>(&mut self, gpu: &Gpu, submit: impl FnOnce(&[Launch]) -> Result<T>) -> Result<T> {
        if !self.entries.is_empty() {
            gpu.queue.write_buffer(&self.buffers[0], 0, &self.uniforms);
            gpu.queue.write_buffer(&self.buffers[1], 0, bytemuck::cast_slice(&self.lists));
        }
        let mut launches = Vec::new();
        for (at, (dispatches, examples)) in self.entries.iter().enumerate() {
            launches.extend(dispatches.iter().map(|dispatch| Launch {
                pipeline: &dispatch.pipeline,
                groups: [Some(&self.group), Some(&dispatch.buffers), None],
                offset: Some((at * self.uniforms_stride) as u32),
                workgroups: dispatch.grid.workgroups(*examples),
                flops: dispatch.flops * *examples.max(&1) as u64,
            }));
        }
        let outcome = submit(&launches);
        self.entries.clear();
        self.uniforms.clear();
        self.lists.clear();
        self.flops = 0;
        outcome
    }
}

#[cfg(test)]
mod tests {
    use super::Uniforms;
    use crate::backend::gpu::shader::Source;

    #[test]
    fn the_uniforms_have_the_same_layout_in_wgsl() {
        let module = naga::front::wgsl::parse_str(&Source::new("shared/uniforms").shader().unwrap().text).unwrap();
        let uniforms = module.types.iter().find(|(_, kind)| kind.name.as_deref() == Some("Uniforms")).unwrap().1;
        let naga::TypeInner::Struct { members, span } = &uniforms.inner else { panic!("not a struct") };
        macro_rules! offsets {
            ($($field:ident),*) => { [$((stringify!($field), std::mem::offset_of!(Uniforms, $field))),*] };
        }
        let found: Vec<_> =
            members.iter().map(|member| (member.name.as_deref().unwrap(), member.offset as usize)).collect();
        assert_eq!(found, offsets!(key, count, examples, tensors, scale, adam, rate, decay, corrections, momentum));
        assert_eq!(*span as usize, size_of::<Uniforms>());
    }
}
