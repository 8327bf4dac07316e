//! What `train` says of a surrogate: the runs that it left out, and its cross-validated error.

use crate::command::console::{Report, figure};
use crate::command::predict::{names_or_numbered, output_names};
use crate::command::selection::folds_text;
use tangentprop::{Accuracy, Model, Recipe};

/// More outputs, or slopes of one output, are left to `--json`.
const MOST_LISTED: usize = 12;

/// `rows` has each example's row in its file, if some rows of that were dropped.
pub fn add_left_out(report: &mut Report, recipe: &Recipe, rows: Option<&[usize]>) {
    let numbers: Vec<usize> = recipe.left_out.iter().map(|&row| rows.map_or(row, |rows| rows[row]) + 1).collect();
    for number in &numbers {
        report.line(format!(
            "left out the run in row {number} (counting from 1), which contradicts the others; --any-scale keeps it"
        ));
    }
    if !numbers.is_empty() {
        report.field("left_out", numbers);
    }
}

/// The training set had so many tangents, whose slopes come before those along the inputs.
pub fn add_accuracy(report: &mut Report, model: &Model, accuracy: &Accuracy, tangents: usize) {
    let (Accuracy { folds, folds_run, rmse, slope_rmse, .. }, schema) = (accuracy, model.schema());
    let inputs = names_or_numbered(&schema.input_names, "x", schema.inputs);
    let directions: Vec<String> = (1..=tangents).map(|tangent| format!("tangent {tangent}")).chain(inputs).collect();
    report.line(format!("cross-validated RMSE in {}:", folds_text(*folds, *folds_run)));
    for ((name, rmse), slopes) in output_names(schema).iter().zip(rmse).zip(slope_rmse).take(MOST_LISTED) {
        let known = || directions.iter().zip(slopes).filter_map(|(name, rmse)| Some((name, (*rmse)?)));
        let each: Vec<String> = known().map(|(name, rmse)| format!("{name} {}", figure(rmse))).collect();
        let slopes = match pooled(slopes) {
            None => String::new(),
            Some(all) if each.len() > MOST_LISTED => format!("; slopes {}", figure(all)),
            Some(_) => format!("; slopes along {}", each.join(", ")),
        };
        report.line(format!("  {name} {}{slopes}", rmse.map_or("unknown".into(), figure)));
    }
    if rmse.len() > MOST_LISTED {
        report.line(format!("  all {} outputs {}", rmse.len(), pooled(rmse).map_or("unknown".into(), figure)));
    }
    report.field("cv_rmse", pooled(rmse));
    report.field("cv_output_rmse", rmse);
    report.field("cv_slope_rmse", slope_rmse);
}

fn pooled(errors: &[Option<f64>]) -> Option<f64> {
    let squares: Vec<f64> = errors.iter().flatten().map(|error| error * error).collect();
    (!squares.is_empty()).then(|| (squares.iter().sum::<f64>() / squares.len() as f64).sqrt())
}
