//! Bad settings and damaged files get an error that names the cause.

use crate::fixtures::*;
use proptest::prelude::*;
use tangentprop::*;

fn trainer<'a>() -> Trainer<'a> {
    Trainer::new(&Device::cpu()).hidden([3]).epochs(1)
}

#[track_caller]
pub fn assert_refused<T>(outcome: Result<T>, cause: &str) {
    let message = outcome.err().expect("a refusal").to_string();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn settings_that_cannot_work_are_refused() {
    let (table, classes) = (values(6, 3, 1), classes(6, 3, 2));
    assert_refused(trainer().batch(0).fit(&table), "batch must be at least 1");
    assert_refused(trainer().epochs(0).fit(&table), "epochs");
    assert_refused(trainer().hidden([0]).fit(&table), "widths");
    assert_refused(trainer().hidden([1 << 20, 1 << 20]).fit(&table), "parameters");
    assert_refused(trainer().learning_rate(f64::NAN).fit(&table), "learning rate");
    assert_refused(trainer().lambda(1.0).fit(&table), "no tangents");
    assert_refused(trainer().invariant_to(Transform::IMAGE).fit(&table), "shape");
    assert_refused(trainer().invariant_to([Transform::ELASTIC]).fit(images(6)), "no tangent");
    assert_refused(trainer().invariant_to([Transform::Shift(f32::NAN)]).fit(images(6)), "size of `shift`");
    assert_refused(trainer().smooth(1.0).fit(&table), "shape");
    assert_refused(trainer().penalize(Penalize::Divergence).fit(&table), "only classes");
    assert_refused(trainer().adversarial(Attack::Fgsm { epsilon: -1.0 }).fit(&table), "epsilon");
    assert_refused(trainer().validation_fraction(0.01).fit(&table), "leaves none");
    assert_refused(trainer().unlabelled(&table).fit(&classes), "through tangents");
    assert_refused(trainer().validation(&table).fit(&classes), "needs a class");
    assert_refused(trainer().fit(random((6, 3), 1).view()), "no targets");
    assert_refused(trainer().fit(crate::fixtures::classes(6, 3, 1)), "at least two");
    assert_refused(Dataset::unlabelled((1e-50 * random((6, 3), 1)).view()), "too small");
    assert_refused(Transform::parse_list("shift,wobble"), "`wobble`");
}

#[test]
fn data_and_settings_must_fit_the_model() {
    let model = trainer().fit(classes(6, 3, 2)).unwrap();
    assert_refused(model.predict(random((2, 4), 1).view()), "3 inputs");
    assert_refused(model.evaluator::<f32>().unwrap().values(&[0.0]), "3 inputs");
    assert_refused(model.predict((3e38 * random((2, 3), 1).signum()).view()), "overflows");
    assert_refused(trainer().start_from(&model).fit(classes(6, 3, 3)), "no class `2`");
    assert_refused(trainer().hidden([9]).start_from(&model).fit(classes(6, 3, 2)), "cannot be [9]");
    assert_refused(trainer().stepper(values(6, 3, 1)).unwrap().step(Batch::Rows(&[6]), 0.1), "beyond");

    let regression = trainer().fit(values(6, 3, 2)).unwrap();
    let predictions = regression.predict(values(2, 3, 2)).unwrap();
    assert_refused(predictions.classes(), "regression");
    assert_refused(predictions.probabilities(), "regression");
    assert_refused(regression.classify(values(2, 3, 2)), "regression");
}

#[test]
fn a_failed_write_leaves_the_old_file_whole() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    std::fs::write(&path, "good").unwrap();
    let outcome =
        write_whole(&path, |file| file.write_all(&[0; 1 << 20]).and(Err(std::io::ErrorKind::StorageFull.into())));
    assert_refused(outcome, "model");
    assert_eq!(
        (std::fs::read_to_string(&path).unwrap(), folder.path().read_dir().unwrap().count()),
        ("good".into(), 1)
    );
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn a_damaged_model_is_refused_or_still_runs(place in any::<prop::sample::Index>(), byte in prop::sample::select(b"019-.,[]\"e".to_vec())) {
        let mut bytes = trainer().smooth(0.5).fit(images(6)).unwrap().to_bytes();
        let at = place.index(bytes.len());
        prop_assert!(Model::from_bytes(&bytes[..at]).is_err());
        bytes[at] = byte;
        if let Ok(model) = Model::from_bytes(&bytes) && let Ok(predictions) = model.predict(images(2)) {
            prop_assert_eq!(predictions.names().len(), 2);
        }
    }

    #[test]
    fn a_list_of_transformations_is_refused_or_reads_back_the_same(text in "((shift|image|noise|x| )(=[0-9.e-]{0,3})?,?){0,4}") {
        if let Ok(list) = Transform::parse_list(&text) {
            let written: Vec<String> = list.iter().map(Transform::to_string).collect();
            prop_assert_eq!(Transform::parse_list(&written.join(",")).unwrap(), list);
        }
    }
}
