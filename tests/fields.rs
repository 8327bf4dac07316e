//! The command on tables with unknown values, or with slopes alone.
#![cfg(feature = "cli")]

mod desk;

use desk::{Desk, SIMULATOR};
use serde_json::Value;

/// The simulator's runs, with the lift of every `every`-th alone.
fn with_few_values(desk: &Desk, every: usize) {
    let blanked = |(at, line): (usize, &str)| {
        let mut cells: Vec<&str> = line.split(',').collect();
        cells[3] = if at % every == 0 { cells[3] } else { "" };
        cells.join(",") + "\n"
    };
    let text = String::from_utf8(desk.read("runs.csv")).unwrap();
    desk.write("few.csv", &text.lines().enumerate().map(blanked).collect::<String>());
}

#[track_caller]
fn assert_small(score: &Value) {
    assert!(score.as_f64().is_some_and(|score| score < 0.1), "{score}");
}

#[test]
fn blank_values_are_left_out_of_training_and_of_the_scores() {
    let desk = Desk::new();
    with_few_values(&desk, 20);
    assert_small(&desk.json("train few.csv --dydx-columns d{y}_d{x} --hidden 16 --test runs.csv -o m")["test_rmse"]);
    assert_small(&desk.json("eval m few.csv --dydx-columns d{y}_d{x} --plot fit.png")["rmse"]);
    assert!(desk.has("fit.png"));
    desk.fails("eval m few.csv", "a missing target");
    desk.fails("neighbors few.csv runs.csv --dydx-columns d{y}_d{x}", "a missing target");
}

#[test]
fn slopes_alone_are_trained_on_scored_and_predicted() {
    let desk = Desk::new();
    let table = "runs.csv --ignore lift --target-column none --dydx-columns dlift_d{x}";
    let trained = desk.json(&format!("train {table} --hidden 16 --test runs.csv -o m"));
    assert_small(&trained["test_outputs"][0]["slope_rmse"]);
    let scores = desk.json(&format!("eval m {table}"));
    assert!(scores["rmse"].is_null() && scores["outputs"][0]["rmse"].is_null(), "{scores}");
    assert_small(&scores["outputs"][0]["slope_rmse"]);
    desk.succeeds("predict m runs.csv -o out.csv");
    desk.fails(&format!("eval m {table} --plot fit.png"), "only slopes");
    desk.fails(&format!("train {table} --hidden 16 --lambda 0.1,1"), "train with one λ");
}

#[test]
fn a_frequency_is_recorded_and_is_only_for_sine() {
    let desk = Desk::new();
    let trained = desk.json(&format!("train {SIMULATOR} --activation sine --frequency 2.5 --epochs 1 -o m"));
    assert_eq!(trained["settings"]["frequency"], 2.5);
    desk.fails(&format!("train {SIMULATOR} --frequency 2"), "the activation `sine`");
    desk.fails(&format!("train {SIMULATOR} --frequency 2 --init m"), "random starting weights");
    desk.fails(&format!("train {SIMULATOR} --activation sine --frequency -1"), "--frequency");
}
