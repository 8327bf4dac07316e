//! Whole steps on the GPU against the f64 path.

use crate::fixtures::*;
use proptest::prelude::*;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use tangentprop::diagnostics::Tile;
use tangentprop::*;

#[track_caller]
fn assert_same_gradient(device: &Device, settings: impl Fn(Trainer<'static>) -> Trainer<'static>, data: &Dataset) {
    let [found, wanted] = [device, &Device::reference()].map(|device| {
        gradient(&mut settings(Trainer::new(device).batch(data.len())).stepper(data).unwrap(), data.len())
    });
    assert_close([&found.0], [&wanted.0], 1e-4);
    assert_close(&found.1, &wanted.1, 1e-4);
}

fn own_device(required_limits: wgpu::Limits) -> (wgpu::Device, wgpu::Queue) {
    static OPENING: Mutex<()> = Mutex::new(());
    let (_first, _alone) = (gpu(), OPENING.lock().unwrap());
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor { required_limits, ..Default::default() }))
        .unwrap()
}

fn small_limits() -> wgpu::Limits {
    wgpu::Limits {
        max_storage_buffer_binding_size: 16 << 10,
        max_compute_workgroups_per_dimension: 7,
        ..Default::default()
    }
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 0, ..seeded(6) })]

    #[test]
    fn steps_of_odd_sizes_agree(
        (examples, inputs, outputs, tangents) in (1..150usize, 1..140usize, 1..20usize, 0..16usize),
        hidden in prop::collection::vec(1..140usize, 1..3),
    ) {
        let data = with_tangents(values(examples, inputs, outputs), tangents);
        for device in [gpu(), Device::cpu(), Device::cpu().with_threads(5)] {
            assert_same_gradient(&device, |trainer| trainer.hidden(hidden.clone()), &data);
        }
    }
}

#[test]
fn every_tile_shape_agrees() {
    let data = with_tangents(values(75, 133, 3), 2);
    for tile in Tile::CHOICES {
        assert_same_gradient(&gpu().with_tile(tile), |trainer| trainer.hidden([141]), &data);
    }
}

#[test]
fn a_long_sum_is_whole() {
    assert_same_gradient(&gpu(), |trainer| trainer.hidden([4]), &with_tangents(values(70_001, 2, 2), 1));
}

#[test]
fn a_run_streams_in_blocks_under_small_limits_and_follows_the_cpu() {
    let (device, queue) = own_device(small_limits());
    let data = with_tangents(images(300), 1);
    let [found, wanted] = [Device::from_wgpu(device, queue), Device::reference()].map(|device| {
        let trainer = Trainer::new(&device).hidden([19]).epochs(2).batch(130).invariant_to(Transform::IMAGE);
        let model =
            trainer.augment([Transform::ELASTIC]).sample_tangents(2).validation_fraction(0.1).fit(&data).unwrap();
        model.predict(&data).unwrap().values().to_owned()
    });
    assert_close(&found, &wanted, 1e-3);
}

#[test]
fn the_callers_device_needs_no_features_and_keeps_its_handler() {
    let (device, queue) = own_device(wgpu::Limits::default());
    let called = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&called);
    device.on_uncaptured_error(Arc::new(move |_| flag.store(true, Ordering::SeqCst)));
    let ours = Device::from_wgpu(device.clone(), queue);
    assert_same_gradient(&ours, |trainer| trainer.hidden([9]).invariant_to(Transform::IMAGE), &images(11));
    assert!(!called.load(Ordering::SeqCst));

    let usage = wgpu::BufferUsages::STORAGE;
    drop(device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: u64::MAX,
        usage,
        mapped_at_creation: false,
    }));
    assert!(called.load(Ordering::SeqCst));
}

#[test]
fn a_network_too_large_for_the_device_and_a_lost_device_are_errors_with_a_cure() {
    let (device, queue) = own_device(small_limits());
    let (ours, data) = (Device::from_wgpu(device.clone(), queue), values(8, 3, 1));
    let too_large = Trainer::new(&ours).hidden([300, 300]).fit(&data).unwrap_err();
    assert!(matches!(&too_large, Error::Device(why) if why.contains("smaller network")), "{too_large}");

    let mut training = Trainer::new(&ours).hidden([4]).start(&data).unwrap();
    training.advance().unwrap();
    device.destroy();
    let lost = training.advance().unwrap_err();
    assert!(matches!(&lost, Error::Device(why) if why.contains("was lost") && why.contains("CPU")), "{lost}");
}

#[test]
fn a_step_takes_three_dispatches_a_layer_and_three_more() {
    let trainer = Trainer::new(&gpu()).hidden([9, 9]).invariant_to(Transform::IMAGE);
    let data = Dataset::classes(random((20, 6, 7), 1).view(), (0..20).map(|at| at % 10)).unwrap();
    assert_eq!(trainer.stepper(data).unwrap().profile().unwrap().len(), 3 * 3 + 3);
}

#[test]
fn auto_keeps_a_small_job_on_the_cpu() {
    let training = Trainer::new(&Device::auto()).start(values(50, 3, 1)).unwrap();
    assert!(!training.device().is_gpu());
}
