//! The pieces for a loop of one's own.

use crate::fixtures::*;
use ndarray::{Array1, Axis, s};
use tangentprop::*;

fn stepper(device: &Device, data: &Dataset) -> Stepper {
    Trainer::new(device).hidden([6]).stepper(data).unwrap()
}

fn sloped() -> Dataset {
    let (x, y) = (30.0 * random((8, 3), 1) + 5.0, 0.01 * random((8, 2), 2));
    with_tangents(Dataset::values(x.view(), y.view()).unwrap(), 4).with_slopes(random((8, 4, 2), 4).view()).unwrap()
}

#[test]
fn jets_are_in_the_users_units() {
    let data = sloped();
    let mut along_tangents = stepper(&Device::cpu(), &data);
    let (jets, model) = (along_tangents.forward(Batch::Rows(&[5])).unwrap(), along_tangents.model().unwrap());
    let jacobians = model.jacobian(&data).unwrap();
    assert_close(&jets.values, model.predict(&data).unwrap().values().row(5), 1e-5);
    let tangents = random((8, 4, 3), 3).index_axis_move(Axis(0), 5);
    assert_close(&jets.slopes, &tangents.dot(&jacobians.slice(s![5, .., ..]).t()), 1e-4);

    let data = Dataset::values(data.inputs().view(), data.target_values().unwrap().view()).unwrap();
    let data = data.with_dydx(random((8, 2, 3), 5).view()).unwrap();
    let along_axes = stepper(&Device::cpu(), &data).forward(Batch::Data(&data)).unwrap();
    assert_close(&along_axes.slopes, jacobians.permuted_axes([0, 2, 1]).view(), 1e-4);
}

#[test]
fn supplied_adjoints_give_the_gradient_of_their_loss() {
    let (data, weights) = (sloped(), Jets { values: random((8, 2), 6), slopes: 30.0 * random((8, 4, 2), 7) });
    for device in [Device::reference(), gpu()] {
        let mut stepper = stepper(&device, &data);
        let gradient = Array1::from(stepper.gradient_from(Batch::Data(&data), &weights).unwrap());
        let (start, along) = (Array1::from(stepper.parameters().unwrap()), random(gradient.len(), 8));
        let mut loss = |by: f64| {
            stepper.set_parameters(&(&start + by * &along).to_vec()).unwrap();
            let jets = stepper.forward(Batch::Data(&data)).unwrap();
            (jets.values * &weights.values).sum() + (jets.slopes * &weights.slopes).sum()
        };
        assert_close([&gradient.dot(&along)], [&((loss(1e-2) - loss(-1e-2)) / 2e-2)], 2e-3);
    }
}

#[test]
fn a_step_is_the_same_on_rows_and_on_new_data() {
    let data = sloped();
    for device in [Device::cpu(), gpu()] {
        let [mut by_rows, mut by_data] = [(); 2].map(|()| stepper(&device, &data));
        by_rows.step(Batch::Rows(&[6, 1, 2]), 0.1).unwrap();
        by_data.step(Batch::Data(&data.select(&[6, 1, 2]).unwrap()), 0.1).unwrap();
        assert_close(&by_data.parameters().unwrap(), &by_rows.parameters().unwrap(), 1e-5);
    }
}

#[test]
fn the_optimisers_follow_their_rules() {
    let (data, rate, decay) = (values(5, 2, 1), 0.1, 0.3);
    for optimizer in [Optimizer::Adam, Optimizer::Sgd { momentum: 0.5 }] {
        let trainer = Trainer::new(&Device::reference()).hidden([3]).optimizer(optimizer).weight_decay(decay);
        let mut stepper = trainer.stepper(&data).unwrap();
        let mut wanted = Array1::from(stepper.parameters().unwrap());
        let (mut first, mut second) = (0.0 * &wanted, 0.0 * &wanted);
        for step in 1..=3 {
            let slope = Array1::from(gradient(&mut stepper, 5).1);
            let direction = if optimizer == Optimizer::Adam {
                (first, second) = (0.9 * first + 0.1 * &slope, 0.999 * second + 0.001 * slope.pow2());
                &first / (1.0 - 0.9f64.powi(step)) / ((&second / (1.0 - 0.999f64.powi(step))).sqrt() + 1e-8)
            } else {
                first = 0.5 * first + slope;
                first.clone()
            };
            wanted = (1.0 - rate * decay) * wanted - rate * direction;
            stepper.step(Batch::Data(&data), rate).unwrap();
        }
        assert_close(&stepper.parameters().unwrap(), &wanted, 1e-10);
    }
}

#[test]
fn a_closure_changes_examples_in_the_users_units() {
    let data = values(6, 3, 1);
    let moved = Dataset::values((data.inputs() + 0.5).view(), data.target_values().unwrap().view()).unwrap();
    let trainer = || Trainer::new(&Device::reference()).hidden([4]);
    let mut augmented = trainer().augment_with(|x, _| x.iter_mut().for_each(|x| *x += 0.5)).stepper(&data).unwrap();
    let wanted = trainer().stepper(&data).unwrap().gradient(Batch::Data(&moved)).unwrap().1;
    assert_close(&gradient(&mut augmented, 6).1, &wanted, 1e-6);
}

#[test]
fn a_loss_of_ones_own_needs_no_targets() -> Result<()> {
    // The loss ½(y′ − 3)² asks for a line of slope 3, and says nothing about the values.
    let x = random((16, 1), 1);
    let data = Dataset::unlabelled(x.view())?.with_tangents(ndarray::array![[[1.0]]].view())?;
    let mut stepper = Trainer::new(&Device::cpu()).hidden([]).stepper_without_targets(&data, 1)?;
    for _ in 0..400 {
        let jets = stepper.forward(Batch::Data(&data))?;
        let adjoints = Jets { values: 0.0 * jets.values, slopes: jets.slopes - 3.0 };
        stepper.step_from(Batch::Data(&data), &adjoints, 0.05)?;
    }
    assert_close(&stepper.model()?.jacobian(x.view())?, &[3.0; 16], 1e-3);
    assert!(stepper.step(Batch::Rows(&[0]), 0.1).unwrap_err().to_string().contains("no targets"));
    Ok(())
}
