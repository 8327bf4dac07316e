//! Where work runs.

use super::Engine;
use super::cpu::CpuEngine;
use super::gpu::{Adapter, Gpu, GpuEngine, Tile};
use crate::op::Tensor;
use crate::{Error, Result};
use std::fmt;
use std::sync::{Arc, OnceLock};

/// A cautious guess at one CPU thread's speed, in FLOP/s.
const THREAD_SPEED: f64 = 80e9;
/// A job must take this many seconds on the CPU to repay opening a GPU and compiling its kernels.
const GPU_START: f64 = 3.0;
/// A GPU takes about this many seconds for a step, however small.
const GPU_STEP: f64 = 100e-6;

/// The CPU or a GPU. Clones share one connection to the GPU.
#[derive(Clone)]
pub struct Device {
    backend: Backend,
    threads: usize,
    tile: Option<Tile>,
}

#[derive(Clone)]
enum Backend {
    /// The hardware GPU, if there is one, is opened by the first job that repays it.
    Auto(Arc<OnceLock<Option<Arc<Gpu>>>>),
    Cpu,
    Reference,
    Gpu(Arc<Gpu>),
}

/// The size of a piece of work.
#[derive(Clone, Copy)]
pub(crate) struct Job {
    pub flops: f64,
    /// How many parts must follow one another.
    pub steps: usize,
}

impl Device {
    fn new(backend: Backend) -> Self {
        Self { backend, threads: std::thread::available_parallelism().map_or(1, usize::from), tile: None }
    }

    /// The best hardware GPU for jobs that repay starting one, and otherwise the CPU. Never a software adapter.
    pub fn auto() -> Self {
        Self::new(Backend::Auto(Arc::default()))
    }

    /// The CPU, in f32 on all its cores.
    pub fn cpu() -> Self {
        Self::new(Backend::Cpu)
    }

    /// The CPU in f64, against which the others are checked.
    pub fn reference() -> Self {
        Self::new(Backend::Reference)
    }

    /// The best adapter, even if it is a software one.
    pub fn gpu() -> Result<Self> {
        Self::named("gpu")
    }

    /// One of `auto`, `cpu`, `gpu`, `vulkan`, `metal`, `dx12` and `software`, or a part of an [`Adapter`]'s name.
    pub fn named(name: &str) -> Result<Self> {
        let word = name.to_lowercase();
        match word.as_str() {
            "auto" => return Ok(Self::auto()),
            "cpu" => return Ok(Self::cpu()),
            _ => {}
        }
        let adapters = Adapter::all();
        match adapters.iter().find(|adapter| adapter.answers_to(&word)) {
            Some(adapter) => Ok(Self::new(Backend::Gpu(Arc::new(Gpu::open(adapter)?)))),
            None if adapters.is_empty() => Err(Error::Device(format!(
                "there is no device `{name}`: no Vulkan, Metal or DX12 driver was found. Install your GPU's driver \
                 (on Debian and Ubuntu, mesa-vulkan-drivers also has a software one), or use `cpu`"
            ))),
            None => {
                let found = adapters.iter().map(Adapter::to_string).collect::<Vec<_>>().join("; ");
                Err(Error::Device(format!("there is no device `{name}`; use `auto`, `cpu`, `gpu` or one of: {found}")))
            }
        }
    }

    /// A device of the caller's. Default limits and no features are enough, and its handlers are left alone.
    pub fn from_wgpu(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        Self::new(Backend::Gpu(Arc::new(Gpu::borrow(device, queue))))
    }

    /// Uses at most this many CPU threads.
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads: threads.max(1), ..self }
    }

    /// Uses this tile shape for every product on a GPU, in place of one chosen for each.
    pub fn with_tile(self, tile: Tile) -> Self {
        Self { tile: Some(tile), ..self }
    }

    /// Whether work is sure to run in shaders.
    pub fn is_gpu(&self) -> bool {
        self.as_gpu().is_some()
    }

    pub(crate) fn as_gpu(&self) -> Option<&Arc<Gpu>> {
        if let Backend::Gpu(gpu) = &self.backend { Some(gpu) } else { None }
    }

    pub(crate) fn threads(&self) -> usize {
        self.threads
    }

    pub(crate) fn tile(&self) -> Option<Tile> {
        self.tile
    }

    /// Settles `auto` for a job.
    pub(crate) fn for_job(&self, job: Job) -> Self {
        let Backend::Auto(hardware) = &self.backend else { return self.clone() };
        let open =
            || Adapter::all().iter().filter(|adapter| !adapter.is_software()).find_map(|one| Gpu::open(one).ok());
        let repays = job.flops / (THREAD_SPEED * self.threads as f64) > GPU_START + GPU_STEP * job.steps as f64;
        let gpu = if repays { hardware.get_or_init(|| open().map(Arc::new)).clone() } else { None };
        Self { backend: gpu.map_or(Backend::Cpu, Backend::Gpu), ..self.clone() }
    }

    /// Settles `auto` for a job and readies the job there, or on the CPU if a GPU that `auto` chose cannot take it.
    pub(crate) fn set_up<T>(&self, job: Job, ready: impl Fn(&Self) -> Result<T>) -> Result<(Self, T)> {
        let device = self.for_job(job);
        match ready(&device) {
            Err(Error::Device(_)) if device.is_gpu() && !self.is_gpu() => {
                Self { backend: Backend::Cpu, ..self.clone() }.set_up(job, ready)
            }
            outcome => Ok((device, outcome?)),
        }
    }

    /// Puts tensors on the device, for gradients that are summed over about `rows` rows at a time.
    pub(crate) fn engine(&self, tensors: Vec<Tensor>, rows: usize) -> Result<Box<dyn Engine>> {
        Ok(match &self.backend {
            Backend::Auto(_) | Backend::Cpu => Box::new(CpuEngine::<f32>::new(tensors, self.threads)?),
            Backend::Reference => Box::new(CpuEngine::<f64>::new(tensors, self.threads)?),
            Backend::Gpu(gpu) => Box::new(GpuEngine::new(gpu, tensors, rows, self.tile)?),
        })
    }
}

impl fmt::Display for Device {
    /// What work runs on. For [`Device::auto`], that is the GPU once a job has opened it.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let threads = format!("{} thread{}", self.threads, if self.threads == 1 { "" } else { "s" });
        let cpu = format!("cpu ({threads})");
        match &self.backend {
            Backend::Gpu(gpu) => f.pad(&gpu.name),
            Backend::Auto(hardware) => f.pad(hardware.get().and_then(Option::as_ref).map_or(&cpu, |gpu| &gpu.name)),
            Backend::Cpu => f.pad(&cpu),
            Backend::Reference => f.pad(&format!("cpu (f64, {threads})")),
        }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
