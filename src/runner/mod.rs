//! Putting work on a device. Training, prediction and the autoencoder all get their engine from here.

mod inference;

pub(crate) use inference::Inference;

use crate::backend::Engine;
use crate::device::Job;
use crate::op::Tensor;
use crate::{Device, Result};
use std::ops::{Deref, DerefMut};

/// Tensors on a device, with the passes that have been loaded to work on them.
pub(crate) struct Runner {
    engine: Box<dyn Engine>,
    device: Device,
}

impl Runner {
    /// Puts the tensors on this device, or on the CPU if the device is `auto`.
    pub fn new(device: &Device, tensors: &[Tensor]) -> Result<Self> {
        Ok(Self { engine: device.engine(tensors)?, device: device.clone() })
    }

    /// Puts the tensors on the device that suits the job, and calls `load` to load its passes. If `auto` chooses a GPU
    /// that cannot take them, both are repeated on the CPU.
    pub fn for_job<T>(
        device: &Device,
        job: Job,
        tensors: &[Tensor],
        mut load: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<(Self, T)> {
        device.run(job, |device| {
            let mut runner = Self::new(device, tensors)?;
            load(&mut runner).map(|loaded| (runner, loaded))
        })
    }

    /// Where the passes run.
    pub fn device(&self) -> &Device {
        &self.device
    }
}

impl Deref for Runner {
    type Target = dyn Engine;

    fn deref(&self) -> &Self::Target {
        &*self.engine
    }
}

impl DerefMut for Runner {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut *self.engine
    }
}
