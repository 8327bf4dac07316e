//! Settings as data, and the recipes that models and checkpoints record.

use crate::fixtures::*;
use proptest::prelude::*;
use tangentprop::*;

fn trainer<'a>() -> Trainer<'a> {
    Trainer::new(&Device::cpu()).hidden([3]).epochs(2)
}

#[test]
fn a_model_file_records_its_recipe() {
    let training = trainer().invariant_to(Transform::IMAGE).lambda(0.5).start(images(6)).unwrap();
    let recipe = training.recipe().clone();
    let stored = Model::from_bytes(&training.finish().unwrap().to_bytes()).unwrap();
    assert_eq!((stored.recipe(), recipe.lambda, recipe.smoothing), (Some(&recipe), 0.5, 0.75));
}

#[test]
fn an_error_names_the_setting_to_change() {
    let name = |trainer: Trainer| match trainer.fit(values(6, 3, 1)) {
        Err(Error::Setting(error)) => error.name,
        other => panic!("{other:?}"),
    };
    assert_eq!(name(trainer().smooth(-1.0)), Some("smooth"));
    assert_eq!(name(trainer().learning_rate(f64::NAN)), Some("learning_rate"));
    assert_eq!(name(trainer().augment([Transform::Gain(-1.0)])), Some("augment"));
    assert_eq!(name(trainer().invariant_to(Transform::IMAGE)), Some("shape"));
    assert!(serde_json::from_str::<Settings>(r#"{"epoch": 3}"#).unwrap_err().to_string().contains("`epoch`"));
}

#[test]
fn a_checkpoint_refuses_a_run_that_leaves_out_one_of_its_settings() {
    let file = tempfile::NamedTempFile::new().unwrap();
    trainer().double_backprop(2.0).start(values(6, 3, 1)).unwrap().save_checkpoint(&file).unwrap();
    let refusal = trainer().select(values(6, 3, 1)).unwrap().resume(&file).unwrap_err().to_string();
    assert!(refusal.contains("`double_backprop` was 2.0"), "{refusal}");
}

proptest! {
    #![proptest_config(seeded(50))]

    #[test]
    fn settings_come_back_from_text_as_they_were(
        hidden in prop::option::of(prop::collection::vec(1..99usize, 0..3)),
        lambda in prop::option::of(0.0..9.0),
        momentum in prop::option::of(0.0..1.0),
        augment in prop::option::of(prop::sample::subsequence(Transform::IMAGE.to_vec(), 0..3)),
    ) {
        let optimizer = momentum.map(|momentum| Optimizer::Sgd { momentum });
        let settings = Settings { hidden, lambda, optimizer, augment, ..Settings::default() };
        prop_assert_eq!(serde_json::from_str::<Settings>(&serde_json::to_string(&settings).unwrap()).unwrap(), settings);
    }
}
