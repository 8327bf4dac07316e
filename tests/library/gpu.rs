//! Whole steps on the GPU against the f64 path.

use crate::fixtures::*;
use proptest::prelude::*;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use tangentprop::diagnostics::Stage;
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
        max_compute_workgroups_per_dimension: 13,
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

/// The stages of an exact step with given tangents.
fn stages(widths: &[usize], batch: usize, tangents: usize) -> Vec<Stage> {
    let (inputs, outputs) = (widths[0], widths[widths.len() - 1]);
    let trainer = Trainer::new(&gpu()).hidden(widths[1..widths.len() - 1].iter().copied()).batch(batch);
    trainer.stepper(with_tangents(values(batch, inputs, outputs), tangents)).unwrap().profile().unwrap()
}

#[test]
fn steps_take_few_launches_and_move_little_memory() {
    for (widths, batch, tangents, launches, megabytes) in [
        (&[8, 64, 64, 1][..], 256, 8, 2, 4),
        (&[3, 64, 64, 64, 1], 65_536, 3, 2, 40),
        (&[256, 128, 10], 64, 7, 3, 6),
        (&[784, 256, 256, 10], 128, 7, 6, 35),
    ] {
        let stages = stages(widths, batch, tangents);
        assert_eq!((stages.len(), stages[0].examples), (launches, batch), "{widths:?}");
        let bytes: u64 = stages.iter().map(|stage| stage.bytes.unwrap()).sum();
        assert!(bytes <= megabytes * 1_000_000, "{widths:?} moves {bytes} bytes");
    }
}

#[test]
fn every_method_on_a_narrow_network_is_one_launch_and_the_update() {
    let methods: [fn(Trainer<'static>) -> Trainer<'static>; 5] = [
        |trainer| trainer.invariant_to(Transform::IMAGE).augment([Transform::ELASTIC]),
        |trainer| trainer.invariant_to(Transform::IMAGE).sample_tangents(2).activation(Activation::Sine),
        |trainer| trainer.double_backprop(0.1),
        |trainer| trainer.jacobian_penalty(0.1),
        |trainer| trainer.adversarial(Attack::Pgd { epsilon: 0.1, steps: 7 }),
    ];
    for method in methods {
        let stages = method(Trainer::new(&gpu()).hidden([9, 9])).stepper(images(20)).unwrap().profile().unwrap();
        assert_eq!(stages.iter().map(|stage| stage.name).collect::<Vec<_>>(), ["fused", "update"]);
    }
}

#[test]
fn a_larger_batch_in_the_middle_of_a_run_keeps_the_gradient_right() {
    let (data, more) = (with_tangents(values(9, 5, 2), 2), with_tangents(values(700, 5, 2), 2));
    let [found, wanted] = [gpu(), Device::reference()].map(|device| {
        let optimizer = Optimizer::Sgd { momentum: 0.5 };
        let mut stepper = Trainer::new(&device).hidden([7]).optimizer(optimizer).stepper(&data).unwrap();
        for batch in [Batch::Rows(&[0, 1, 2]), Batch::Data(&more), Batch::Rows(&[3, 4])] {
            stepper.step(batch, 0.01).unwrap();
        }
        stepper.parameters().unwrap()
    });
    assert_close(&found, &wanted, 1e-5);
}
