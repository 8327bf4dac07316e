//! Lists the GPU adapters, and estimates their hardware resources.

use std::fmt;
use std::sync::Mutex;

/// Held while adapters are listed or opened, because some drivers crash when two threads open them at once.
pub(super) static OPENING: Mutex<()> = Mutex::new(());

/// A GPU, or a software implementation of one, as exposed by one graphics API.
#[derive(Clone, Debug)]
pub struct Adapter(pub(super) wgpu::Adapter);

impl Adapter {
    /// Every adapter on this machine, best first.
    pub fn all() -> Vec<Self> {
        let _alone = OPENING.lock();
        let settings = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
        let found = pollster::block_on(wgpu::Instance::new(settings).enumerate_adapters(wgpu::Backends::PRIMARY));
        let mut adapters: Vec<Self> = found.into_iter().map(Self).collect();
        adapters.sort_by_key(|adapter| {
            use wgpu::DeviceType::*;
            let info = adapter.0.get_info();
            let kind =
                [DiscreteGpu, IntegratedGpu, VirtualGpu, Other, Cpu].iter().position(|&kind| kind == info.device_type);
            // DX12's default shader compiler is slow.
            (kind, info.backend == wgpu::Backend::Dx12)
        });
        adapters
    }

    /// Whether it runs the shaders on the CPU. That is slow, but useful for testing them.
    pub fn is_software(&self) -> bool {
        self.0.get_info().device_type == wgpu::DeviceType::Cpu
    }

    pub(crate) fn identity(&self) -> String {
        identify(&self.0.get_info())
    }

    /// Whether a device name selects this adapter: `gpu`, `software`, an API such as `vulkan`, or part of its name.
    pub(crate) fn answers_to(&self, word: &str) -> bool {
        let info = self.0.get_info();
        match word {
            "gpu" => true,
            "software" => self.is_software(),
            "vulkan" | "metal" | "dx12" => info.backend.to_str() == word,
            _ => info.name.to_lowercase().contains(word),
        }
    }
}

pub(super) fn describe(info: &wgpu::AdapterInfo) -> String {
    let software = if info.device_type == wgpu::DeviceType::Cpu { ", software" } else { "" };
    format!("{} ({}{software})", info.name, info.backend.to_str())
}

/// A string that uniquely identifies an adapter and its driver.
pub(super) fn identify(info: &wgpu::AdapterInfo) -> String {
    format!("{} {:x}:{:x} {} {}", describe(info), info.vendor, info.device, info.driver, info.driver_info)
}

/// The hardware resources that launches are sized for. They affect the order of summation, so they are derived from the
/// adapter's description and never from a timing, which would make results unrepeatable.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Capacity {
    /// An estimate of the number of multiprocessors, which no API reports.
    pub cores: usize,
    /// How many quads a thread can keep in registers, in addition to its temporaries.
    pub register_quads: usize,
    pub workgroup_bytes: usize,
}

impl Capacity {
    /// A large desktop GPU. Workgroup memory is capped because using more would lower the occupancy too far.
    pub const LARGE_CARD: Self = Self { cores: 128, register_quads: 46, workgroup_bytes: 32 << 10 };

    /// A software adapter is treated as a large card, because its purpose is to test the kernels that a card runs.
    pub(super) fn of(info: &wgpu::AdapterInfo, limits: &wgpu::Limits) -> Self {
        const INTEL: u32 = 0x8086;
        let large = Self::LARGE_CARD;
        let is_integrated = info.device_type == wgpu::DeviceType::IntegratedGpu;
        let is_portable = ["Laptop", "Mobile", "Max-Q"].iter().any(|word| info.name.contains(word));
        Self {
            cores: if is_integrated {
                16
            } else if is_portable {
                32
            } else {
                large.cores
            },
            // Intel's, Apple's and Arm's threads have half the registers of NVIDIA's and AMD's.
            register_quads: if is_integrated || info.vendor == INTEL { 22 } else { large.register_quads },
            workgroup_bytes: large.workgroup_bytes.min(limits.max_compute_workgroup_storage_size as usize),
        }
    }
}

impl fmt::Display for Adapter {
    /// Shows its name, API and driver.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let info = self.0.get_info();
        write!(f, "{}, driver {} {}", describe(&info), info.driver, info.driver_info)
    }
}
