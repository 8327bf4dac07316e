use super::*;
use crate::{Autoencoder, Dataset, Search, Trainer};
use ndarray::{Array1, Array2};
use std::sync::LazyLock;

impl Device {
    /// One GPU for all of this process's tests.
    pub(crate) fn for_tests() -> Self {
        static GPU: LazyLock<Device> = LazyLock::new(|| Device::gpu().unwrap());
        GPU.clone()
    }
}

/// An `auto` that always chooses a GPU whose buffers hold this many bytes.
fn auto_choosing(bytes: u64) -> Device {
    let mut gpu = Gpu::clone(Device::for_tests().as_gpu().unwrap());
    gpu.limits.max_storage_buffer_binding_size = bytes;
    let gpu = Arc::new(gpu);
    Device::chosen_by(Box::new(move |_, _| Some(Arc::clone(&gpu))))
}

fn data() -> Dataset {
    let inputs = Array2::from_shape_fn((200, 70), |(row, column)| ((row * 71 + column * column) % 97) as f32);
    Dataset::values(inputs.view(), Array1::linspace(0.0f32, 1.0, 200).view()).unwrap()
}

#[test]
fn auto_runs_on_the_gpu_that_it_chose_and_says_so() {
    let auto = auto_choosing(1 << 20);
    assert!(auto.to_string().starts_with("cpu"));
    assert!(Trainer::new(&auto).hidden([4]).start(data()).unwrap().device().is_gpu());
    assert_eq!(auto.to_string(), Device::for_tests().to_string());
}

#[test]
fn the_cpu_takes_over_every_kind_of_job_that_the_chosen_gpu_cannot_take() {
    let results = |device: &Device| -> Result<_> {
        let model = Trainer::new(device).hidden([4]).epochs(2).fit(data())?.on(device);
        let encoder = Autoencoder { hidden: vec![5, 3], epochs: Some(1), ..Default::default() }.fit(data(), device)?;
        let nearest = Search::new(device).index(data())?.nearest(data(), 2)?;
        Ok((model.predict(data())?.values().to_owned(), model.jacobian(data())?, encoder.encode(data())?, nearest))
    };
    let auto = auto_choosing(256);
    assert_eq!(results(&auto).unwrap(), results(&Device::cpu()).unwrap());
    assert!(auto.to_string().starts_with("cpu"));

    let named =
        auto.run(Job { flops: 0.0, steps: 0, numbers: 0.0 }, |chosen| Ok(Device { auto: None, ..chosen.clone() }));
    assert!(matches!(results(&named.unwrap()), Err(Error::Device(_))));
}
