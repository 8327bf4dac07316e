//! An open wgpu device: its limits, buffers and transfers, with every failure turned into an error.

use super::adapter::{Adapter, Capacity, OPENING, describe, identify};
use super::shader::Shader;
use crate::backend::Cache;
use crate::error::ensure;
use crate::{Error, Result};
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::time::Duration;
use wgpu::BufferUsages as Usage;

/// The most bytes in one transfer. Transfers are split because a failed staging allocation loses the device.
const PIECE_BYTES: usize = 32 << 20;
/// The largest binding, since shaders use 32-bit indices.
const MOST_BINDING_BYTES: u64 = 1 << 31;
/// Old versions of Mesa's software adapter silently end a thread's loops after 65,535 iterations in all.
const MOST_SOFTWARE_ITERATIONS: usize = 60_000;

/// How a binding of a kernel's layout is used.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    /// A uniform buffer of this many bytes, with a dynamic offset that each dispatch supplies.
    DynamicUniform(u64),
    Uniform,
    Read,
    Write,
}

#[derive(Clone)]
pub(crate) struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub name: String,
    pub is_software: bool,
    pub limits: wgpu::Limits,
    pub capacity: Capacity,
    /// If set, every kernel passed to `compile` is recorded here.
    pub(super) log: Option<Arc<Mutex<Vec<Shader>>>>,
    /// Identifies the adapter and its driver in cache keys.
    pub(super) identity: String,
    pub(super) cache: Arc<Cache>,
    pub(super) pipelines: Arc<Pipelines>,
    lost: Arc<OnceLock<String>>,
}

/// The kernels that have been compiled.
#[derive(Default)]
pub(super) struct Pipelines {
    pub by_text: Mutex<HashMap<String, wgpu::ComputePipeline>>,
    pub driver_cache: OnceLock<Option<wgpu::PipelineCache>>,
}

impl Gpu {
    pub fn open(Adapter(adapter): &Adapter) -> Result<Self> {
        let _alone = OPENING.lock();
        let settings = wgpu::DeviceDescriptor {
            required_limits: adapter.limits(),
            required_features: adapter.features() & (wgpu::Features::TIMESTAMP_QUERY | wgpu::Features::PIPELINE_CACHE),
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&settings)).map_err(|cause| {
            let name = describe(&adapter.get_info());
            Error::Device(format!("{name} would not open ({cause}); update its driver, or use the CPU"))
        })?;
        let gpu = Self::borrow(device, queue);
        let lost = Arc::clone(&gpu.lost);
        gpu.device.set_device_lost_callback(move |_, why| _ = lost.set(why));
        Ok(gpu)
    }

    /// Wraps an open device, without changing its error or device-lost handlers.
    pub fn borrow(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        let (info, limits) = (device.adapter_info(), device.limits());
        let is_software = info.device_type == wgpu::DeviceType::Cpu;
        Self {
            device,
            queue,
            name: describe(&info),
            is_software,
            capacity: Capacity::of(&info, &limits),
            limits,
            log: None,
            identity: identify(&info),
            cache: Arc::new(Cache::of_user()),
            pipelines: Arc::default(),
            lost: Arc::default(),
        }
    }

    /// The same device with a tiny limit on workgroups per dimension, so that small launches also test the 2D grid.
    pub fn with_short_rows(&self) -> Self {
        Self { limits: wgpu::Limits { max_compute_workgroups_per_dimension: 3, ..self.limits.clone() }, ..self.clone() }
    }

    /// The same device, recording in `log` each kernel that it is asked to compile.
    pub fn logging_to(&self, log: &Arc<Mutex<Vec<Shader>>>) -> Self {
        Self { log: Some(Arc::clone(log)), ..self.clone() }
    }

    /// The most f32 values that one binding can hold.
    pub fn binding_len(&self) -> usize {
        (self.limits.max_storage_buffer_binding_size.min(self.limits.max_buffer_size).min(MOST_BINDING_BYTES) / 4)
            as usize
    }

    /// Whether a thread can run this many loop iterations in total. Only software adapters have a limit.
    pub fn can_loop(&self, iterations: usize) -> bool {
        !self.is_software || iterations <= MOST_SOFTWARE_ITERATIONS
    }

    fn lost(&self, why: &str) -> Error {
        Error::Device(format!(
            "{} was lost ({why}); close other programs that use it or update its driver, and resume from the last \
             checkpoint, or use the CPU",
            self.name
        ))
    }

    /// Runs `work`, and returns any wgpu error, panic or device loss as an [`Error`]. By default, wgpu would panic.
    pub fn guard<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        let [invalid, internal, memory] =
            [Validation, Internal, OutOfMemory].map(|kind| self.device.push_error_scope(kind));
        let outcome = catch_unwind(AssertUnwindSafe(work));
        let [memory, internal, invalid] = [memory, internal, invalid].map(|scope| pollster::block_on(scope.pop()));
        if let Some(why) = self.lost.get() {
            return Err(self.lost(why));
        }
        ensure!(
            memory.is_none(),
            OutOfMemory,
            "{} is out of memory; use a smaller batch or network, or the CPU",
            self.name
        );
        if let Some(cause) = internal.or(invalid) {
            return Err(Error::Device(format!(
                "{} refused its work; use the CPU, and report this: {cause}",
                self.name
            )));
        }
        outcome.unwrap_or_else(|_| Err(self.lost("its driver failed")))
    }

    /// A zeroed storage buffer of `len` four-byte numbers.
    pub fn storage(&self, len: usize) -> Result<wgpu::Buffer> {
        ensure!(
            len <= self.binding_len(),
            Device,
            "{} holds at most {} MB in a buffer, and {} MB is needed; use a smaller network, or the CPU",
            self.name,
            self.binding_len() / 250_000,
            len.div_ceil(250_000)
        );
        Ok(self.buffer(4 * len.max(1).next_multiple_of(4), Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST))
    }

    pub fn buffer(&self, bytes: usize, usage: Usage) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: bytes as u64,
            usage,
            mapped_at_creation: false,
        })
    }

    /// A uniform buffer that holds these words.
    pub fn uniform(&self, words: &[u32]) -> wgpu::Buffer {
        let buffer = self.buffer(4 * words.len().max(4), Usage::UNIFORM | Usage::COPY_DST);
        self.queue.write_buffer(&buffer, 0, bytemuck::cast_slice(words));
        buffer
    }

    /// Writes `values` into the buffer, starting at element `start`.
    pub fn upload(&self, buffer: &wgpu::Buffer, start: usize, values: &[f32]) -> Result<()> {
        for (at, piece) in bytemuck::cast_slice::<_, u8>(values).chunks(PIECE_BYTES).enumerate() {
            if at > 0 {
                self.wait(self.queue.submit([]))?;
            }
            self.queue.write_buffer(buffer, (4 * start + at * PIECE_BYTES) as u64, piece);
        }
        Ok(())
    }

    /// Waits for all submitted work, and reads this range of four-byte elements from the buffer.
    pub fn download(&self, buffer: &wgpu::Buffer, range: std::ops::Range<usize>) -> Result<Vec<f32>> {
        let mut values = Vec::with_capacity(range.len());
        for start in range.clone().step_by(PIECE_BYTES / 4) {
            let bytes = (4 * (range.end - start)).min(PIECE_BYTES);
            let staging = self.buffer(bytes, Usage::MAP_READ | Usage::COPY_DST);
            let copied = self
                .submit(|encoder| encoder.copy_buffer_to_buffer(buffer, 4 * start as u64, &staging, 0, bytes as u64));
            let (sender, mapped) = mpsc::channel();
            staging.map_async(wgpu::MapMode::Read, .., move |outcome| _ = sender.send(outcome));
            self.wait(copied)?;
            // Another thread's poll may be the one that runs the callback.
            let view = mapped.recv_timeout(self.patience()).ok().and_then(|_| staging.get_mapped_range(..).ok());
            values
                .extend_from_slice(bytemuck::cast_slice(&view.ok_or_else(|| self.lost("results could not be read"))?));
        }
        Ok(values)
    }

    pub fn submit(&self, record: impl FnOnce(&mut wgpu::CommandEncoder)) -> Option<wgpu::SubmissionIndex> {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        record(&mut encoder);
        self.queue.submit([encoder.finish()])
    }

    fn patience(&self) -> Duration {
        Duration::from_secs(if self.is_software { 3600 } else { 120 })
    }

    pub fn wait(&self, submission: Option<wgpu::SubmissionIndex>) -> Result<()> {
        let submission = submission.ok_or_else(|| self.lost("it took no more work"))?;
        let until = wgpu::PollType::Wait { submission_index: Some(submission), timeout: Some(self.patience()) };
        self.device.poll(until).map(drop).map_err(|cause| self.lost(&cause.to_string()))
    }

    pub fn layout(&self, kinds: impl Iterator<Item = Kind>) -> wgpu::BindGroupLayout {
        let entry = |(kind, binding)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: match kind {
                    Kind::DynamicUniform(_) | Kind::Uniform => wgpu::BufferBindingType::Uniform,
                    _ => wgpu::BufferBindingType::Storage { read_only: kind == Kind::Read },
                },
                has_dynamic_offset: matches!(kind, Kind::DynamicUniform(_)),
                min_binding_size: None,
            },
            count: None,
        };
        let entries: Vec<_> = kinds.zip(0..).map(entry).collect();
        self.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
    }

    /// Creates a bind group with these buffers at consecutive bindings, and returns it with its layout.
    pub fn bind(&self, buffers: &[(&wgpu::Buffer, Kind)]) -> (wgpu::BindGroup, wgpu::BindGroupLayout) {
        let layout = self.layout(buffers.iter().map(|&(_, kind)| kind));
        let entries: Vec<_> = (buffers.iter().zip(0..))
            .map(|(&(buffer, kind), binding)| {
                let size = if let Kind::DynamicUniform(bytes) = kind { wgpu::BufferSize::new(bytes) } else { None };
                let resource = wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset: 0, size });
                wgpu::BindGroupEntry { binding, resource }
            })
            .collect();
        (
            self.device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout: &layout,
                entries: &entries,
            }),
            layout,
        )
    }
}
