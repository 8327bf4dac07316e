//! A committee does all that a model does, as the weighted sum of its members.

use crate::committee::{self, Member, TYPICAL};
use crate::fixtures::*;
use ndarray::{Array, Dimension};
use tangentprop::*;

/// A GPU compiles a kernel for each member, so two keep its tests quick.
pub const PAIR: [Member; 2] = [(0.25, &[9], Activation::Sine), (0.75, &[6, 5], Activation::Softplus)];

fn weighted<D: Dimension>(members: &[(f64, Model)], result: impl Fn(&Model) -> Array<f64, D>) -> Array<f64, D> {
    members.iter().map(|(weight, model)| *weight * result(model)).reduce(|sum, term| sum + term).unwrap()
}

fn assert_is_the_sum(members: &[Member], data: &Dataset, devices: &[Device]) {
    let members = committee::train(members, data);
    let values = weighted(&members, |model| model.predict(data).unwrap().values().to_owned());
    let jacobian = weighted(&members, |model| model.jacobian(data).unwrap());
    for device in devices {
        let model = Model::from_bytes(&committee::file(&members, |_| ())).unwrap().on(device);
        assert_close(model.predict(data).unwrap().values(), &values, 1e-5);
        assert_close(&model.jacobian(data).unwrap(), &jacobian, 1e-5);
        let rmse = (data.target_values().unwrap() - &values).pow2().mean().unwrap().sqrt();
        assert_close([&model.evaluate(data).unwrap().rmse.unwrap()], [&rmse], 1e-5);
    }
}

#[test]
fn values_and_jacobians_are_the_weighted_sum() {
    let signals = values(9, 12, 2).with_shape(Shape::signal(6, 2)).unwrap();
    assert_is_the_sum(&TYPICAL, &values(70, 8, 1), &[Device::cpu(), gpu()]);
    assert_is_the_sum(&PAIR, &values(9, 2, 5), &[Device::cpu(), gpu()]);
    assert_is_the_sum(&TYPICAL, &signals, &[Device::cpu()]);
}

#[test]
fn the_largest_committee_runs() {
    let members = [(1.0 / 64.0, &[3, 2][..], Activation::Tanh); 64];
    assert_is_the_sum(&members, &values(5, 2, 1), &[Device::cpu()]);
}

#[test]
fn sensitivity_and_attacks_measure_the_whole_committee() -> Result<()> {
    let (data, tangents) = (values(20, 3, 1), random((20, 1, 3), 3));
    for device in [Device::cpu(), gpu()] {
        let model = committee::model(&PAIR, &data).on(&device);
        let heaviest = &model.members()[0].1;

        let squared_slopes =
            |model: &Model| (model.jacobian(&data).unwrap() * &tangents).sum_axis(ndarray::Axis(2)).pow2().sum();
        let with_tangents = data.clone().with_tangents(tangents.view())?;
        let ratio = model.sensitivity(&with_tangents, &[])?[0] / heaviest.sensitivity(&with_tangents, &[])?[0];
        assert_close([&ratio], [&(squared_slopes(&model) / squared_slopes(heaviest))], 1e-4);

        let (x, y) = (data.inputs(), data.target_values().unwrap());
        let gradient =
            heaviest.jacobian(&data)?.remove_axis(ndarray::Axis(1)) * (&heaviest.predict(&data)?.values() - &y);
        let attacked = &x + gradient.signum() * x.std_axis(ndarray::Axis(0), 0.0) * 0.25;
        let wanted = model.evaluate(&Dataset::values(attacked.view(), y.view())?)?;
        assert_close(&model.evaluate_under(Attack::Fgsm { epsilon: 0.25 }, &data)?.rmse, &wanted.rmse, 1e-4);
    }
    Ok(())
}

#[test]
fn the_heaviest_member_comes_first_and_starts_a_run() -> Result<()> {
    let data = values(10, 3, 2);
    let (model, trained) = (committee::model(&TYPICAL, &data), committee::train(&TYPICAL, &data));
    let members = model.members();
    assert_eq!(members.iter().map(|(weight, _)| *weight).collect::<Vec<_>>(), [0.375, 0.25, 0.1875, 0.125, 0.0625]);
    for ((_, member), at) in members.iter().zip([2, 0, 4, 1, 3]) {
        assert_eq!(member.predict(&data)?.values(), trained[at].1.predict(&data)?.values());
    }
    let started = Trainer::new(&Device::cpu()).start_from(&model).stepper(&data)?.model()?;
    assert!(started.members().len() == 1 && started.layers().eq(members[0].1.layers()));
    assert!(model.activation() == Activation::Silu && model.layers().eq(started.layers()));
    Ok(())
}

#[test]
fn only_a_committee_is_stored_in_format_2() -> Result<()> {
    let data = values(10, 3, 2);
    let model = committee::model(
        &[
            (0.1, &[4], Activation::Tanh),
            (0.7, &[], Activation::Relu),
            (0.2, &[2, 3], Activation::Sine),
            (0.0, &[4], Activation::Silu),
        ],
        &data,
    );
    let file = model.to_bytes();
    assert_eq!(committee::description(&file)["format"], 2);
    assert_eq!(committee::description(&model.members()[1].1.to_bytes())["format"], 1);
    let loaded = Model::from_bytes(&file)?.on(&Device::cpu());
    assert!(loaded.to_bytes() == file && loaded.members().len() == 4);
    assert_eq!(loaded.predict(&data)?.values(), model.predict(&data)?.values());
    Ok(())
}

#[test]
fn an_inconsistent_file_is_refused() {
    use serde_json::{Value, json};
    let kinds = [(0.5, &[4][..], Activation::Tanh), (0.5, &[3], Activation::Sine), (0.0, &[], Activation::Relu)];
    let members = committee::train(&kinds, &values(10, 3, 2));
    let refuses = |members: &[(f64, Model)], edit: &dyn Fn(&mut Value), cause: &str| {
        let message = Model::from_bytes(&committee::file(members, edit)).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    };
    let resized = |count: usize| {
        move |about: &mut Value| {
            about["members"].as_array_mut().unwrap().resize(count, json!({"weight": 0, "activation": "silu"}))
        }
    };
    refuses(&members, &resized(0), "from 2 to 64 members, but it lists 0");
    refuses(&members, &resized(65), "but it lists 65");
    refuses(&members, &resized(2), "belongs to none of its 2 members");
    refuses(&members, &resized(4), "member 3: it holds no layers");
    refuses(&members, &|about| about["members"][0]["weight"] = json!(0.6), "sum to 1");
    let negative =
        |about: &mut Value| (about["members"][0]["weight"], about["members"][2]["weight"]) = (json!(1), json!(-0.5));
    refuses(&members, &negative, "0 or more");
    refuses(&members, &|about| about["members"][0]["weight"] = json!(null), "damaged");
    refuses(&members, &|about| about["members"] = json!(null), "damaged");
    refuses(&members, &|about| about["activation"] = json!("silu"), "damaged");
    refuses(&members, &|about| about["format"] = json!(3), "newer than this release");
    let wider = committee::train(&kinds[1..2], &values(10, 4, 2)).remove(0);
    refuses(&[members[0].clone(), wider], &|_| (), "the widths [4, 3, 2]");
    refuses(&committee::train(&kinds, &classes(10, 3, 2)), &|_| (), "only a regression");
}
