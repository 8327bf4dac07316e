//! Compiles kernels in parallel, and caches the pipelines in memory and, where the API allows, on disk.

use super::context::Gpu;
use super::shader::Shader;
use crate::Result;
use crate::math::Team;
use std::collections::BTreeMap;
use std::sync::PoisonError;

/// A driver's pipeline cache never shrinks, so it is discarded once it is larger than this.
const MOST_CACHE_BYTES: usize = 16 << 20;

impl Gpu {
    /// Returns a pipeline for each kernel, with the given bind group layouts. Identical WGSL is compiled only once.
    pub fn compile(&self, kernels: &[(&Shader, &[&wgpu::BindGroupLayout])]) -> Result<Vec<wgpu::ComputePipeline>> {
        if let Some(log) = &self.log {
            log.lock().unwrap_or_else(PoisonError::into_inner).extend(kernels.iter().map(|kernel| kernel.0.clone()));
        }
        let mut known = self.pipelines.by_text.lock().unwrap_or_else(PoisonError::into_inner);
        let new: BTreeMap<&str, _> = kernels
            .iter()
            .filter(|kernel| !known.contains_key(&kernel.0.text))
            .map(|kernel| (&*kernel.0.text, kernel))
            .collect();
        if !new.is_empty() {
            let cache = self.pipelines.driver_cache.get_or_init(|| self.open_driver_cache()).as_ref();
            let mut team = Team::new(std::thread::available_parallelism().map_or(1, usize::from));
            // Error scopes belong to a thread, so each compilation has its own.
            let compiled =
                team.map(new.values(), |(shader, groups)| self.guard(|| Ok(self.pipeline(shader, groups, cache))))?;
            known.extend(new.keys().map(|&text| text.into()).zip(compiled));
            if let Some(data) = cache.and_then(wgpu::PipelineCache::get_data) {
                self.cache.write(&self.driver_cache_key(), &data);
            }
        }
        Ok(kernels.iter().map(|kernel| known[&kernel.0.text].clone()).collect())
    }

    fn pipeline(
        &self,
        shader: &Shader,
        groups: &[&wgpu::BindGroupLayout],
        cache: Option<&wgpu::PipelineCache>,
    ) -> wgpu::ComputePipeline {
        let label = Some(shader.name);
        let source =
            wgpu::ShaderModuleDescriptor { label, source: wgpu::ShaderSource::Wgsl(shader.text.as_str().into()) };
        let checks = wgpu::ShaderRuntimeChecks { force_loop_bounding: false, ..wgpu::ShaderRuntimeChecks::checked() };
        // SAFETY: every loop in these kernels counts to a finite bound. Bounds checks stay on.
        let module = unsafe { self.device.create_shader_module_trusted(source, checks) };
        let groups: Vec<_> = groups.iter().copied().map(Some).collect();
        let layout = wgpu::PipelineLayoutDescriptor { label: None, bind_group_layouts: &groups, immediate_size: 0 };
        self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&self.device.create_pipeline_layout(&layout)),
            module: &module,
            entry_point: None,
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache,
        })
    }

    fn driver_cache_key(&self) -> String {
        format!("pipelines on {}", self.identity)
    }

    fn open_driver_cache(&self) -> Option<wgpu::PipelineCache> {
        self.device.features().contains(wgpu::Features::PIPELINE_CACHE).then_some(())?;
        let data = self.cache.read(&self.driver_cache_key()).filter(|data| data.len() <= MOST_CACHE_BYTES);
        let settings = wgpu::PipelineCacheDescriptor { label: None, data: data.as_deref(), fallback: true };
        // SAFETY: the data came from `get_data` on this adapter and driver, and its checksum shows that it is intact.
        self.guard(|| Ok(unsafe { self.device.create_pipeline_cache(&settings) })).ok()
    }
}
