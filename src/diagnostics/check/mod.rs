//! Compares a device with the f64 reference, on problems that between them run every kernel.

mod cases;

use crate::backend::TOLERANCE;
use crate::backend::gpu::shader::Shader;
use crate::error::ensure;
use crate::{Device, Result};
use cases::Case;
use std::sync::{Arc, Mutex, PoisonError};

/// The result of one small test problem.
#[derive(Debug)]
#[non_exhaustive]
pub struct Check {
    /// The shader that the problem tests. On a GPU, the check fails if that shader did not run.
    pub kernel: &'static str,
    /// A short description of the problem.
    pub case: String,
    /// The largest difference from the reference, divided by the reference's largest value, or the error that occurred.
    pub gap: Result<f64>,
    shaders: Vec<Shader>,
}

impl Check {
    /// Whether the gap is small enough to be rounding error.
    pub fn passed(&self) -> bool {
        self.gap.as_ref().is_ok_and(|&gap| gap <= TOLERANCE)
    }

    /// The name and the WGSL of each kernel that it ran on a GPU.
    pub fn kernels(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.shaders.iter().map(|shader| (shader.name, shader.text.as_str()))
    }
}

/// Runs each problem on the device and on [`Device::reference`], one at a time as the iterator is advanced.
pub fn check(device: &Device) -> impl ExactSizeIterator<Item = Check> {
    cases::all().into_iter().map(move |case| run(case, device))
}

fn run(Case { kernel, name, gap }: Case, device: &Device) -> Check {
    let log = Arc::new(Mutex::new(Vec::new()));
    let gap = gap(&device.with_gpu(|gpu| gpu.logging_to(&log)));
    let shaders: Vec<Shader> = std::mem::take(&mut log.lock().unwrap_or_else(PoisonError::into_inner));
    let has_run = shaders.iter().any(|shader| shader.name == kernel || shader.files.contains(kernel));
    let gap = gap.and_then(|gap| {
        ensure!(has_run || !device.is_gpu(), Device, "`{kernel}` did not run");
        Ok(gap)
    });
    Check { kernel, case: name, gap, shaders }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::gpu::shader::{assert_portable, file_names};
    use std::collections::BTreeSet;

    fn all_passing(device: &Device) -> Vec<Check> {
        let checks: Vec<Check> = check(device).collect();
        let failed = checks.iter().filter(|check| !check.passed());
        let failed: Vec<_> = failed.map(|check| format!("{}, {}: {:?}", check.kernel, check.case, check.gap)).collect();
        assert!(failed.is_empty(), "{failed:#?}");
        checks
    }

    #[test]
    fn the_f32_path_agrees_with_the_reference() {
        all_passing(&Device::cpu());
    }

    #[test]
    fn every_shader_runs_agrees_with_the_reference_and_translates_for_every_platform() {
        let shaders: Vec<Shader> =
            all_passing(&Device::for_tests()).into_iter().flat_map(|check| check.shaders).collect();
        let files: BTreeSet<&str> = shaders.iter().flat_map(|shader| shader.files.clone()).collect();
        assert_eq!(files, file_names().collect());
        shaders.iter().map(|shader| &*shader.text).collect::<BTreeSet<_>>().into_iter().for_each(assert_portable);
    }

    #[test]
    fn a_case_that_misses_its_kernel_fails() {
        let first = || cases::all().remove(0);
        assert!(run(first(), &Device::for_tests()).passed());
        assert!(!run(Case { kernel: "warp", ..first() }, &Device::for_tests()).passed());
    }
}
