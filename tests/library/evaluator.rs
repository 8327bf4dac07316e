//! One example at a time.

use crate::committee::{self, TYPICAL};
use crate::fixtures::*;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use tangentprop::*;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });
thread_local!(static BYTES: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: every call goes on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        BYTES.set(BYTES.get() + layout.size());
        // SAFETY: passed on from the caller.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: passed on from the caller.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn threads_share_a_model_and_evaluate_it_without_allocating() {
    for (inputs, outputs, members) in [(8, 1, &TYPICAL[..1]), (2, 5, &TYPICAL[..1]), (8, 1, &TYPICAL), (2, 5, &TYPICAL)]
    {
        let data = values(10, inputs, outputs);
        let model = committee::model(members, &data);
        let (predictions, jacobians) = (model.predict(&data).unwrap(), model.jacobian(&data).unwrap());
        let compare = |row: usize| {
            let x = data.inputs().row(row).to_vec();
            let narrow: Vec<f32> = x.iter().map(|&value| value as f32).collect();
            let (mut double, mut single) = (model.evaluator::<f64>().unwrap(), model.evaluator::<f32>().unwrap());
            let before = ALLOCATIONS.get();
            let ((values, jacobian), (_, narrow)) =
                (double.with_jacobian(&x).unwrap(), single.with_jacobian(&narrow).unwrap());
            assert_eq!(ALLOCATIONS.get(), before);
            assert_close(values, predictions.values().row(row), 1e-4);
            assert_close(jacobian, jacobians.index_axis(ndarray::Axis(0), row), 1e-4);
            assert_close(&narrow.iter().map(|&slope| slope.into()).collect::<Vec<f64>>(), jacobian, 1e-4);

            double.with_hessian(&x).unwrap();
            let before = ALLOCATIONS.get();
            double.with_hessian(&x).unwrap();
            let values = double.values(&x).unwrap();
            assert_eq!(ALLOCATIONS.get(), before);
            assert_close(values, predictions.values().row(row), 1e-4);
        };
        std::thread::scope(|scope| (0..3).for_each(|row| _ = scope.spawn(move || compare(row))));
    }
}

#[test]
fn an_evaluator_takes_no_room_for_hessians_that_are_never_asked_for() {
    let model = committee::model(&TYPICAL[..1], &values(4, 2000, 1));
    let before = BYTES.get();
    model.evaluator::<f32>().unwrap().with_jacobian(&[0.0; 2000]).unwrap();
    assert!(BYTES.get() - before < 2000 * 2000);
}

#[test]
fn nothing_is_allocated_inside_an_epoch() {
    let trainer = Trainer::new(&Device::cpu().with_threads(1)).hidden([8]).batch(2).epochs(3);
    let mut training = trainer.invariant_to(Transform::IMAGE).augment(Transform::IMAGE).start(images(30)).unwrap();
    while training.history().is_empty() {
        training.advance().unwrap();
    }
    let before = ALLOCATIONS.get();
    training.advance().unwrap();
    assert_eq!(ALLOCATIONS.get(), before);
}
