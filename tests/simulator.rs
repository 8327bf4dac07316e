//! The command on a simulator's tables: committees, unknown values, and slopes alone.
#![cfg(feature = "cli")]

mod desk;

use desk::{Desk, SIMULATOR};
use serde_json::{Value, json};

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
fn a_committee_reports_its_error_and_its_bad_run_and_predicts_with_a_band() {
    let desk = Desk::new();
    let text = String::from_utf8(desk.read("runs.csv")).unwrap();
    let mut lines: Vec<&str> = text.lines().take(21).collect();
    (lines[2], lines[9]) = ("r1,0.5,,,,", "r8,0.5,0.5,1.75,350,50");
    desk.write("runs.csv", &lines.join("\n"));
    let trained = desk.json(&format!("train {SIMULATOR} --drop-incomplete --plot curves.png -o m"));
    assert_eq!((&trained["left_out"], &trained["settings"]["members"]), (&json!([9]), &json!(5)));
    [&trained["cv_rmse"], &trained["cv_slope_rmse"][0][1]].into_iter().for_each(assert_small);

    desk.write("new.csv", "b,a\n0.5,0.5\n0.5,3\n");
    assert_eq!(desk.json("predict m new.csv --std std.npy -o y.npy")["outside"], 1);
    let table = desk.succeeds("predict m new.csv --std");
    let cell = |row: usize, column: usize| table.lines().nth(row).unwrap().split(',').nth(column).unwrap();
    let number = |row, column| cell(row, column).parse::<f64>().unwrap();
    assert_eq!([cell(0, 0), cell(0, 1)], ["lift", "lift_std"]);
    assert!((number(1, 0) - 1.75).abs() < 1e-3 && number(1, 1) < 1e-3 && number(2, 1) > 1.0, "{table}");
    assert!(desk.read("std.npy").ends_with(bytemuck::cast_slice(&[number(2, 1)])));

    desk.fails("predict m new.csv --std -o y.npy", "a file of its own");
    desk.succeeds(&format!("train {SIMULATOR} --drop-incomplete --any-scale --optimizer lm --epochs 2 -o one"));
    desk.fails("predict one new.csv --std", "--members");
}

#[test]
fn a_committee_learns_from_slopes_alone() {
    let desk = Desk::new();
    with_few_values(&desk, 40);
    let trained = desk.json("train few.csv --dydx-columns d{y}_d{x} --members 2 --folds 2 --test runs.csv -o m");
    assert!(trained["cv_rmse"].is_null() && trained["test_rmse"].as_f64().unwrap() < 1e-3, "{trained}");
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
