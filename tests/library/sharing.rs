//! Models that are used again and again, and work that threads share.

use crate::fixtures::*;
use ndarray::s;
use tangentprop::*;

#[test]
fn earlier_and_simultaneous_calls_do_not_change_a_prediction() {
    let x = random((40_000, 3), 1);
    let data = Dataset::values(x.slice(s![..50, ..]), x.slice(s![..50, ..2])).unwrap();
    let trained = small().epochs(2).fit(data).unwrap();
    for device in [Device::cpu(), gpu()] {
        let model = trained.clone().on(&device);
        let whole = model.clone().predict(x.view()).unwrap().values().to_owned();
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| {
                    for rows in [7..8, 0..70, 5..130, 99..102, 0..40_000, 39_999..40_000] {
                        let part = model.predict(x.slice(s![rows.clone(), ..])).unwrap();
                        let gaps = &part.values() - &whole.slice(s![rows.clone(), ..]);
                        assert!(gaps.iter().all(|gap| gap.abs() < 1e-6), "{device}, {rows:?}");
                    }
                });
            }
        });
    }
}

#[test]
fn a_model_can_be_used_from_its_own_callback_and_after_an_error() {
    let x = random((20, 3), 2);
    let model = small().epochs(1).fit(Dataset::values(x.view(), x.column(0)).unwrap()).unwrap();
    let before = model.predict(x.view()).unwrap().values().to_owned();
    let outcome = model.for_each_part(x.view(), |_, part| {
        assert_eq!(part.values(), model.predict(x.view())?.values());
        Err(Error::Data("enough".into()))
    });
    assert_eq!(outcome.unwrap_err().to_string(), "enough");
    assert_eq!(model.predict(x.view()).unwrap().values(), before);
}

#[test]
fn threads_that_share_a_large_networks_products_give_one_threads_bits() {
    let data = with_tangents(values(24, 37, 3), 3);
    // The two batches lie either side of the size at which the weights are transposed.
    for batch in [5, 24] {
        let [alone, shared] = [1, 5].map(|threads| {
            let trainer = Trainer::new(&Device::cpu().with_threads(threads)).hidden([771, 803]).batch(batch);
            gradient(&mut trainer.stepper(&data).unwrap(), batch).1
        });
        assert!(alone == shared && alone.iter().any(|&slope| slope != 0.0), "a batch of {batch}");
    }
}

#[test]
fn a_large_networks_step_follows_its_gradient() {
    // Its weight gradients are computed inside the update, unless they are asked for. A batch of 9 takes two blocks.
    let trainer = Trainer::new(&Device::cpu().with_threads(2)).hidden([771, 803]).batch(5);
    let trainer = trainer.optimizer(Optimizer::Sgd { momentum: 0.0 });
    let mut stepper = trainer.stepper(with_tangents(values(9, 37, 3), 2)).unwrap();
    for rows in [&[0, 1, 2, 3, 4][..], &[8, 2], &[0, 1, 2, 3, 4, 5, 6, 7, 8]] {
        let (before, (_, gradient)) = (stepper.parameters().unwrap(), stepper.gradient(Batch::Rows(rows)).unwrap());
        stepper.step(Batch::Rows(rows), 0.01).unwrap();
        let expected: Vec<f64> = before.iter().zip(&gradient).map(|(value, slope)| value - 0.01 * slope).collect();
        assert_close(&stepper.parameters().unwrap(), &expected, 1e-6);
        assert!(gradient.iter().any(|slope| slope.abs() > 1e-2));
    }
}

#[test]
fn an_array_predicts_as_its_dataset_does_and_a_bad_value_is_placed() {
    let mut x = random((5000, 3), 1) + ndarray::array![0.0, 1e9, 0.0];
    let model = small().epochs(1).fit(Dataset::values(x.view(), x.column(0)).unwrap()).unwrap();
    let from_dataset = model.predict(Dataset::unlabelled(x.view()).unwrap()).unwrap();
    assert_close(model.predict(x.view()).unwrap().values(), from_dataset.values(), 1e-5);
    x[[4321, 2]] = f64::NAN;
    assert!(model.predict(x.view()).unwrap_err().to_string().contains("row 4322, column 3"));
}
