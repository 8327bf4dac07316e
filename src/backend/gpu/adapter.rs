//! Finding adapters.

use std::fmt;
use std::sync::Mutex;

/// Some drivers crash when two threads open them at once.
pub(super) static OPENING: Mutex<()> = Mutex::new(());

/// A GPU, or a program that stands in for one, as one graphics API offers it.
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

    /// Whether it runs the shaders on the CPU, which shows that they are right but is slow.
    pub fn is_software(&self) -> bool {
        self.0.get_info().device_type == wgpu::DeviceType::Cpu
    }

    /// Whether a word such as `gpu`, `vulkan`, `software` or a part of its name picks it.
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

impl fmt::Display for Adapter {
    /// Its name, API and driver.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let info = self.0.get_info();
        write!(f, "{}, driver {} {}", describe(&info), info.driver, info.driver_info)
    }
}
