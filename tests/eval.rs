//! What `eval` shows, and the scores behind it.
#![cfg(feature = "cli")]

mod desk;

use desk::{Desk, SIMULATOR};
use ndarray::{Array2, Array3, array};
use serde_json::json;
use tangentprop::{Dataset, Device, Search, Trainer};

fn assert_close(found: Option<f64>, wanted: f64) {
    assert!(found.is_some_and(|found| (found - wanted).abs() < 1e-5), "{found:?} ≠ {wanted}");
}

#[test]
fn classes_count_equally_and_unseen_ones_come_last() {
    let desk = Desk::new();
    desk.succeeds("train pets.csv --hidden 8 --epochs 300 --lr 0.01 -o m");
    let rows = "0.5,0.5,cat\n0.4,0.2,cat\n0.3,0.7,cat\n2.5,0.5,cat\n2.5,0.5,007\n";
    desk.write("more.csv", &format!("size,age,pet\n{rows}"));
    let scores = desk.json("eval m more.csv --plot matrix.png");
    assert_eq!(scores["classes"], json!(["=dog", "cat", "007"]));
    assert_eq!(scores["confusion"], json!([[0, 0, 0], [1, 3, 0], [1, 0, 0]]));
    assert_eq!(scores["recall"], json!([null, 0.75, 0.0]));
    assert_eq!((&scores["error"], &scores["balanced_error"]), (&json!(0.4), &json!(0.625)));
    assert!(desk.read("matrix.png").starts_with(b"\x89PNG"));
    assert!(desk.succeeds("eval m more.csv").contains("  cat      1    3    ·  75.00%\n"));

    let train = "train pets.csv --hidden 8 --epochs 1 --test pets.csv";
    assert!(desk.json(train)["test_confusion"].is_array() && !desk.succeeds(train).contains("recall"));
}

#[test]
fn many_classes_get_lists_in_place_of_the_matrix() {
    let desk = Desk::new();
    desk.write(
        "many.csv",
        &(0..900).map(|row| format!("{},{},c{}\n", row % 7, row % 11, row % 300)).collect::<String>(),
    );
    desk.succeeds("train many.csv --task classify --hidden 4 --epochs 1 -o m");
    let text = desk.succeeds("eval m many.csv --plot matrix.png");
    assert!(text.contains("worst recalls") && text.contains("commonest confusions") && text.lines().count() < 30);
    let scores = desk.json("eval m many.csv");
    let counts = scores["confusion_cells"].as_array().unwrap().iter().map(|cell| cell[2].as_u64().unwrap());
    assert!(counts.sum::<u64>() == 900 && scores["confusion"].is_null() && desk.has("matrix.png"));
}

#[test]
fn values_get_r2_slopes_and_a_guarded_plot() {
    let desk = Desk::new();
    desk.succeeds(&format!("train {SIMULATOR} --hidden 16 --epochs 500 -o m.png"));
    let eval = format!("eval m.png {SIMULATOR}");
    let scores = desk.json(&format!("{eval} --plot fit.png"));
    assert!(scores["r2"].as_f64().unwrap() > 0.9 && scores["r2"] == scores["outputs"][0]["r2"], "{scores}");
    assert!(scores["outputs"][0]["relative_slope_error"][1].is_f64() && desk.has("fit.png"));
    assert!(desk.succeeds(&eval).contains("∂lift/∂b"));
    desk.fails(&format!("{eval} --plot fit.jpg"), "must end in .png");
    desk.fails(&format!("{eval} --plot m.png"), "is not a PNG picture");
}

#[test]
fn r2_leaves_out_constant_outputs() {
    let x = array![[0.0], [1.0], [2.0]];
    let with = |y: Array2<f64>| Dataset::values(x.view(), y.view()).unwrap();
    let examples = with(array![[1.0, 0.0, 0.0], [2.0, 0.0, 3.0], [4.0, 1.0, 6.0]]);
    let queries = with(array![[1.0, 0.1, 0.0], [2.0, 0.1, 3.0], [3.0, 0.1, 6.0]]);
    let index = Search::new(&Device::cpu()).index(examples).unwrap();
    let scores = index.score(&index.nearest(&queries, 1).unwrap(), &queries).unwrap();
    assert_eq!((scores.output_r2, scores.r2), (vec![Some(0.5), None, Some(1.0)], Some(0.75)));
}

#[test]
fn each_slopes_error_is_relative_to_its_known_targets() {
    let x = Array2::from_shape_fn((8, 3), |(row, input)| ((row * (input + 2)) % 7) as f64);
    let data = Dataset::values(x.view(), x.dot(&array![[1.0, 2.0], [3.0, -1.0], [2.0, 1.0]]).view()).unwrap();
    let model = Trainer::new(&Device::cpu()).hidden([4]).epochs(1).fit(&data).unwrap();
    let mut dydx: Array3<f64> = model.jacobian(&data).unwrap() * array![[2.0, 1.0, 0.0], [0.5, f64::NAN, -1.0]];
    dydx[[3, 0, 0]] = f64::NAN;
    let errors = model.evaluate(&data.with_dydx(dydx.view()).unwrap().with_any_scale()).unwrap().relative_slope_error;
    for (output, input, wanted) in [(0, 0, 0.5), (0, 1, 0.0), (1, 0, 1.0), (1, 2, 2.0)] {
        assert_close(errors[output][input], wanted);
    }
    assert_eq!((errors[0][2], errors[1][1]), (None, None));
}
