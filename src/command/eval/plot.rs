//! The pictures of `eval --plot`.

use super::tables::{commonest_confusions, short_name};
use crate::command::console::{figure, percent};
use crate::command::picture::{self, Chart, Charts, Color, ConfusionGrid, Heading, Mark, Panel, Series, extremes};
use crate::command::predict::output_names;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeSet;
use std::path::Path;
use tangentprop::{Attack, Confusion, Dataset, Model, Scores};

/// More than these would not be legible.
const MOST_CLASSES: usize = 30;
const MOST_OUTPUTS: usize = 6;
const MOST_POINTS: usize = 5000;
const CHARTS_IN_A_ROW: usize = 3;

/// Draws the matrix or, if that is too large, the part of it with the commonest confusions.
pub fn save_confusion(path: &Path, confusion: &Confusion, scores: &Scores, attack: Option<Attack>) -> Result<()> {
    let count = confusion.classes().len();
    let confused = commonest_confusions(confusion).into_iter().flat_map(|(truth, predicted, _)| [truth, predicted]);
    let mut shown = BTreeSet::new();
    for class in confused.chain(0..count) {
        if shown.len() < MOST_CLASSES {
            shown.insert(class);
        }
    }
    let [error, balanced] = [scores.error, scores.balanced_error].map(|error| error.map(percent).unwrap_or_default());
    let mut note = format!("error {error}, balanced error {balanced}");
    note.extend(attack.map(|attack| format!("\nunder {attack}")));
    if shown.len() < count {
        note += &format!("\nthe {} most confused of {count} classes", shown.len());
    }
    let classes = shown.into_iter().map(|class| (class, short_name(&confusion.classes()[class]))).collect();
    picture::save(path, &[&Heading("Confusion matrix", &note), &ConfusionGrid { confusion, classes }])
}

/// Draws predicted against true values, with a chart for each output or, if there are many, for the worst.
pub fn save_values(path: &Path, model: &Model, data: &Dataset, scores: &Scores, is_attacked: bool) -> Result<()> {
    let truth = data.target_values().context("the data has no values")?;
    let known: Vec<usize> = (0..data.len()).filter(|&row| truth.row(row).iter().any(|value| !value.is_nan())).collect();
    ensure!(!known.is_empty(), "--plot draws predicted against true values, but the data has only slopes");
    let rows: Vec<usize> = known.iter().copied().step_by(known.len().div_ceil(MOST_POINTS)).collect();
    // The whole set has passed the checks of scale, which a part of it might not.
    let predicted = model.predict(data.select(&rows)?.with_any_scale())?;
    let names = output_names(model.schema());
    let part = if rows.len() < data.len() { format!("{} of ", rows.len()) } else { String::new() };
    let mut note = format!("{part}{} examples{}", data.len(), if is_attacked { ", before the attack" } else { "" });
    let mut outputs: Vec<usize> = (0..names.len()).filter(|&output| !scores.output_rmse[output].is_nan()).collect();
    if outputs.len() > MOST_OUTPUTS {
        let r2 = |output: usize| scores.output_r2[output].unwrap_or(f64::INFINITY);
        outputs.sort_by(|&one, &other| r2(one).total_cmp(&r2(other)));
        outputs.truncate(MOST_OUTPUTS);
        note += &format!("\nthe {MOST_OUTPUTS} of {} outputs with the lowest R²", names.len());
    }
    let chart = |&output: &usize| {
        let points = rows.iter().enumerate().map(|(at, &row)| [truth[[row, output]], predicted.values()[[at, output]]]);
        let points: Vec<_> = points.filter(|[truth, _]| !truth.is_nan()).collect();
        // The diagonal spans every value, which also gives both axes the same range.
        let diagonal = extremes(points.iter().flatten().copied()).map(|end| [end; 2]);
        let series = vec![
            Series::new("", Mark::Dashed, Color::GREY, diagonal),
            Series::new("", Mark::Specks, Color::BLUE, points),
        ];
        let r2 = scores.output_r2[output].map_or(String::new(), |r2| format!(", R² {}", figure(r2)));
        let title = format!("{}{r2}", short_name(&names[output]));
        Chart { title, x_label: "true", y_label: "predicted", series, ..Chart::default() }
    };
    let row = |outputs: &[usize]| Charts { charts: outputs.iter().map(chart).collect(), each: [440.0; 2] };
    let (heading, charts): (_, Vec<_>) =
        (Heading("Predicted against true", &note), outputs.chunks(CHARTS_IN_A_ROW).map(row).collect());
    let panels = std::iter::once(&heading as &dyn Panel).chain(charts.iter().map(|row| row as &dyn Panel));
    picture::save(path, &panels.collect::<Vec<_>>())
}
