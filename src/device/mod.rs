//! Where work runs.

mod auto;
#[cfg(test)]
mod tests;
mod trial;

pub(crate) use auto::Job;

use crate::backend::cpu::CpuEngine;
use crate::backend::gpu::{Adapter, Gpu, GpuEngine, Tile};
use crate::backend::{Cache, Engine};
use crate::op::Tensor;
use crate::{Error, Result};
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

/// The CPU or a GPU. Clones share one connection to the GPU.
#[derive(Clone)]
pub struct Device {
    backend: Backend,
    threads: usize,
    tile: Option<Tile>,
    /// Set for [`Device::auto`], and for the device that it chose.
    auto: Option<Arc<Auto>>,
}

#[derive(Clone)]
enum Backend {
    /// Each job chooses for itself.
    Auto,
    Cpu,
    Reference,
    Gpu(Arc<Gpu>),
}

/// Gives a GPU for a job that is to run on one, and else nothing. It is told the CPU's number of threads.
type Chooser = Box<dyn Fn(Job, usize) -> Option<Arc<Gpu>> + Send + Sync>;

struct Auto {
    choose: Chooser,
    /// The name of the GPU that was last chosen, unless it then failed.
    chosen: Mutex<Option<String>>,
}

impl Auto {
    fn chosen(&self) -> std::sync::MutexGuard<'_, Option<String>> {
        self.chosen.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Device {
    fn new(backend: Backend) -> Self {
        Self { backend, threads: std::thread::available_parallelism().map_or(1, usize::from), tile: None, auto: None }
    }

    /// For each job, whichever of the CPU and the hardware GPUs is measured to be faster. A GPU is tested before its
    /// first use, and the CPU takes over a job that the GPU cannot take. Never a software adapter.
    pub fn auto() -> Self {
        let (computer, cache) = (trial::Computer::default(), Cache::of_user());
        Self::chosen_by(Box::new(move |job, threads| {
            auto::faster_adapters(&computer, &cache, job, threads).into_iter().find_map(|at| computer.open(at).ok())
        }))
    }

    fn chosen_by(choose: Chooser) -> Self {
        Self { auto: Some(Arc::new(Auto { choose, chosen: Mutex::default() })), ..Self::new(Backend::Auto) }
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

    /// Uses this tile shape for every product on a GPU, in place of one chosen for each. No product is then fused.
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

    /// The same device, with its GPU, if it has one, changed so.
    pub(crate) fn with_gpu(&self, change: impl FnOnce(&Gpu) -> Gpu) -> Self {
        let backend = self.as_gpu().map_or(self.backend.clone(), |gpu| Backend::Gpu(Arc::new(change(gpu))));
        Self { backend, ..self.clone() }
    }

    /// Whether the user asked for this GPU, so that the CPU may not stand in for it.
    pub(crate) fn insists_on_gpu(&self) -> bool {
        self.is_gpu() && self.auto.is_none()
    }

    /// Resolves `auto` for a job and does the work there. If a GPU that `auto` chose fails, the work is called again
    /// with the CPU.
    pub(crate) fn run<T>(&self, job: Job, mut work: impl FnMut(&Self) -> Result<T>) -> Result<T> {
        let Some(auto) = &self.auto else { return work(self) };
        let gpu = match &self.backend {
            Backend::Auto => (auto.choose)(job, self.threads),
            _ => self.as_gpu().cloned(),
        };
        if let Some(gpu) = gpu {
            *auto.chosen() = Some(gpu.name.clone());
            match work(&Self { backend: Backend::Gpu(gpu), ..self.clone() }) {
                Err(Error::Device(_) | Error::OutOfMemory(_)) => *auto.chosen() = None,
                outcome => return outcome,
            }
        }
        work(&Self { backend: Backend::Cpu, ..self.clone() })
    }

    /// Puts tensors on the device.
    pub(crate) fn engine(&self, tensors: &[Tensor]) -> Result<Box<dyn Engine>> {
        Ok(match &self.backend {
            Backend::Auto | Backend::Cpu => Box::new(CpuEngine::<f32>::new(tensors, self.threads)?),
            Backend::Reference => Box::new(CpuEngine::<f64>::new(tensors, self.threads)?),
            Backend::Gpu(gpu) => Box::new(GpuEngine::new(gpu, tensors, self.tile)?),
        })
    }
}

impl fmt::Display for Device {
    /// What work runs on. For [`Device::auto`], that is the GPU once a job has run there.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let threads = format!("{} thread{}", self.threads, if self.threads == 1 { "" } else { "s" });
        let cpu = format!("cpu ({threads})");
        match &self.backend {
            Backend::Gpu(gpu) => f.pad(&gpu.name),
            Backend::Auto => f.pad(&self.auto.as_ref().and_then(|auto| auto.chosen().clone()).unwrap_or(cpu)),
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
