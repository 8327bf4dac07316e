//! One example at a time.

use crate::fixtures::*;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use tangentprop::*;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: every call goes on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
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
    for (inputs, outputs) in [(8, 1), (2, 5)] {
        let data = values(10, inputs, outputs);
        let model = Model::from_bytes(&Trainer::new(&Device::cpu()).epochs(2).fit(&data).unwrap().to_bytes()).unwrap();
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
        };
        std::thread::scope(|scope| (0..3).for_each(|row| _ = scope.spawn(move || compare(row))));
    }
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
