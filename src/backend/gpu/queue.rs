//! Gathers many blocks and updates into one submission, and keeps two of those in flight.

use super::context::{Gpu, Kind};
use super::kernel::Grid;
use crate::Result;
use crate::backend::PassId;
use crate::op::{Rule, Update};
use std::collections::VecDeque;

/// The most blocks and updates in a submission.
const MOST_CLOCKS: usize = 256;
/// The most examples in a submission, and so in a block.
const MOST_PLACES: usize = 1 << 18;
/// Keeps a submission under the two seconds after which Windows resets a slow GPU.
pub(super) const SUBMISSION_FLOPS: usize = 40_000_000_000;

/// `Clock` in `shaders/shared/block.wgsl`.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Clock {
    pub key: u32,
    pub live: u32,
    pub first: u32,
    pub scale: f32,
    pub adam: u32,
    pub rate: f32,
    pub decay: f32,
    pub momentum: f32,
    pub corrections: [f32; 2],
}

impl From<Update> for Clock {
    fn from(Update { rate, decay, rule }: Update) -> Self {
        let clock = Self { rate: rate as f32, decay: decay as f32, ..Self::default() };
        match rule {
            Rule::Adam { corrections } => Self { adam: 1, corrections: corrections.map(|value| value as f32), ..clock },
            Rule::Sgd { momentum } => Self { momentum: momentum as f32, ..clock },
        }
    }
}

/// A kernel, compiled and bound to its buffers.
pub(super) struct Dispatch {
    pub name: &'static str,
    pub pipeline: wgpu::ComputePipeline,
    pub buffers: wgpu::BindGroup,
    pub grid: Grid,
}

pub(super) struct Queue {
    /// A block of a pass, or with no pass the update, and its number of examples.
    work: Vec<(Option<PassId>, usize)>,
    clocks: Vec<u8>,
    clock_stride: usize,
    places: Vec<[u32; 2]>,
    pub most_places: usize,
    flops: usize,
    buffers: [wgpu::Buffer; 2],
    group: wgpu::BindGroup,
    pub layout: wgpu::BindGroupLayout,
    in_flight: VecDeque<Option<wgpu::SubmissionIndex>>,
}

impl Queue {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let clock_stride = size_of::<Clock>().next_multiple_of(gpu.limits.min_uniform_buffer_offset_alignment as usize);
        let most_places = MOST_PLACES.min(gpu.binding_len() / 2);
        let clocks = gpu.buffer(MOST_CLOCKS * clock_stride, wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST);
        let places = gpu.storage(2 * most_places)?;
        let (group, layout) = gpu
            .bind(&[(&clocks, Kind::Uniform(size_of::<Clock>().next_multiple_of(16) as u64)), (&places, Kind::Read)]);
        Ok(Self {
            work: Vec::with_capacity(MOST_CLOCKS),
            clocks: Vec::with_capacity(MOST_CLOCKS * clock_stride),
            clock_stride,
            places: Vec::with_capacity(most_places),
            most_places,
            flops: 0,
            buffers: [clocks, places],
            group,
            layout,
            in_flight: VecDeque::with_capacity(3),
        })
    }

    pub fn has_room(&self, examples: usize, flops: usize) -> bool {
        self.work.len() < MOST_CLOCKS
            && self.places.len() + examples <= self.most_places
            && self.flops + flops <= SUBMISSION_FLOPS
    }

    pub fn push(&mut self, pass: Option<PassId>, clock: Clock, places: impl Iterator<Item = [u32; 2]>, flops: usize) {
        self.work.push((pass, clock.live as usize));
        self.clocks.extend_from_slice(bytemuck::bytes_of(&Clock { first: self.places.len() as u32, ..clock }));
        self.clocks.resize(self.work.len() * self.clock_stride, 0);
        self.places.extend(places);
        self.flops += flops;
    }

    /// Submits what has been pushed. With `stamps`, each dispatch writes its start and end there.
    pub fn submit<'a>(
        &mut self,
        gpu: &Gpu,
        dispatches: impl Fn(Option<PassId>) -> &'a [Dispatch],
        stamps: Option<&wgpu::QuerySet>,
    ) -> Result<()> {
        if self.work.is_empty() {
            return Ok(());
        }
        gpu.queue.write_buffer(&self.buffers[0], 0, &self.clocks);
        gpu.queue.write_buffer(&self.buffers[1], 0, bytemuck::cast_slice(&self.places));
        let launches =
            self.work.iter().enumerate().flat_map(|(clock, &(pass, live))| {
                dispatches(pass).iter().map(move |dispatch| (clock, live, dispatch))
            });
        let launch = |pass: &mut wgpu::ComputePass, (clock, live, dispatch): (usize, usize, &Dispatch)| {
            pass.set_pipeline(&dispatch.pipeline);
            pass.set_bind_group(0, &self.group, &[(clock * self.clock_stride) as u32]);
            pass.set_bind_group(1, &dispatch.buffers, &[]);
            gpu.dispatch(pass, dispatch.grid.workgroups(live));
        };
        self.in_flight.push_back(gpu.submit(|encoder| {
            let Some(query_set) = stamps else {
                let mut pass = encoder.begin_compute_pass(&Default::default());
                return launches.for_each(|one| launch(&mut pass, one));
            };
            for (one, at) in launches.zip(0..) {
                let timestamp_writes = Some(wgpu::ComputePassTimestampWrites {
                    query_set,
                    beginning_of_pass_write_index: Some(2 * at),
                    end_of_pass_write_index: Some(2 * at + 1),
                });
                launch(
                    &mut encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes }),
                    one,
                );
            }
        }));
        self.work.clear();
        self.clocks.clear();
        self.places.clear();
        self.flops = 0;
        let oldest = if self.in_flight.len() > 2 { self.in_flight.pop_front() } else { None };
        oldest.map_or(Ok(()), |submission| gpu.wait(submission))
    }
}

#[cfg(test)]
mod tests {
    use super::Clock;
    use crate::backend::gpu::kernel::{Grid, Kernel};
    use crate::backend::gpu::source::wgsl;

    #[test]
    fn the_clock_has_the_same_layout_in_wgsl() {
        let text = Kernel::new(wgsl!("random"; "shared/block"), 1, Grid::fixed(1), &[]).text;
        let module = naga::front::wgsl::parse_str(&text).unwrap();
        let clock = module.types.iter().find(|(_, kind)| kind.name.as_deref() == Some("Clock")).unwrap().1;
        let naga::TypeInner::Struct { members, span } = &clock.inner else { panic!("not a struct") };
        macro_rules! offsets {
            ($($field:ident),*) => { [$((stringify!($field), std::mem::offset_of!(Clock, $field))),*] };
        }
        let found: Vec<_> =
            members.iter().map(|member| (member.name.as_deref().unwrap(), member.offset as usize)).collect();
        assert_eq!(found, offsets!(key, live, first, scale, adam, rate, decay, momentum, corrections));
        assert_eq!(*span as usize, size_of::<Clock>());
    }
}
