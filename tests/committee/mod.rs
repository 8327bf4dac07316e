//! Committees with any members, made by writing their files.

use safetensors::SafeTensors;
use serde_json::{Value, json};
use tangentprop::{Activation, Dataset, Device, Model, Trainer};

/// A member's weight, hidden widths and activation.
pub type Member = (f64, &'static [usize], Activation);

/// Members like those that a small regression gets. The heaviest is not the first.
pub const TYPICAL: [Member; 5] = [
    (0.25, &[16, 16], Activation::Softplus),
    (0.125, &[16, 16], Activation::Silu),
    (0.375, &[48], Activation::Silu),
    (0.0625, &[48], Activation::Softplus),
    (0.1875, &[48], Activation::Sine),
];

/// Each member as a model of its own, after a few steps on the data, so that its biases are not 0.
pub fn train(members: &[Member], data: &Dataset) -> Vec<(f64, Model)> {
    let fit = |(&(weight, hidden, activation), seed): (&Member, u64)| {
        let trainer = Trainer::new(&Device::cpu()).hidden(hidden.to_vec()).activation(activation).seed(seed);
        let trainer = if data.shape().is_some() { trainer.smooth(0.7) } else { trainer };
        (weight, trainer.epochs(3).learning_rate(0.03).fit(data).unwrap())
    };
    members.iter().zip(1..).map(fit).collect()
}

/// The JSON object in a model's file.
pub fn description(file: &[u8]) -> Value {
    let (_, header) = SafeTensors::read_metadata(file).unwrap();
    serde_json::from_str(&header.metadata().as_ref().unwrap()["tangentprop"]).unwrap()
}

/// The file of these models' committee, with its description changed by `edit`.
pub fn file(members: &[(f64, Model)], edit: impl FnOnce(&mut Value)) -> Vec<u8> {
    let files: Vec<Vec<u8>> = members.iter().map(|(_, model)| model.to_bytes()).collect();
    let mut about = description(&files[0]);
    about.as_object_mut().unwrap().remove("activation");
    about["format"] = json!(2);
    about["members"] =
        members.iter().map(|(weight, model)| json!({"weight": weight, "activation": model.activation()})).collect();
    edit(&mut about);
    let arrays = files.iter().enumerate().flat_map(|(at, file)| {
        let arrays = SafeTensors::deserialize(file).unwrap().tensors();
        arrays.into_iter().map(move |(name, array)| (format!("members.{at}.{name}"), array))
    });
    safetensors::serialize(arrays, Some([("tangentprop".into(), about.to_string())].into())).unwrap()
}

/// These members as one model, on the CPU.
pub fn model(members: &[Member], data: &Dataset) -> Model {
    let mut members = train(members, data);
    match members.len() {
        1 => members.remove(0).1,
        _ => Model::from_bytes(&file(&members, |_| ())).unwrap().on(&Device::cpu()),
    }
}
