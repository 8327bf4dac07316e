//! The tables that show where a model goes wrong.

use crate::command::console::{Report, percent};
use crate::command::predict::{names_or_numbered, output_names};
use std::cmp::Reverse;
use tangentprop::{Confusion, Schema, Scores};

/// A table of more classes or slopes than this gives way to a list of the `WORST`.
const MOST_ROWS: usize = 20;
const WORST: usize = 10;
/// Where the classes' names would make the matrix wider than this, its columns are numbered.
const WIDEST_MATRIX: usize = 80;
const LONGEST_NAME: usize = 32;

/// A name from the data, made to fit on one line of a table or a picture.
pub fn short_name(name: &str) -> String {
    let letters: Vec<char> = name.chars().map(|letter| if letter.is_control() { ' ' } else { letter }).collect();
    if letters.len() <= LONGEST_NAME {
        return letters.into_iter().collect();
    }
    // Long names often differ only at one end.
    let half = LONGEST_NAME / 2;
    letters[..half].iter().chain(&['…']).chain(&letters[letters.len() + 1 - half..]).collect()
}

/// The cells off the diagonal, the largest first.
pub fn commonest_confusions(confusion: &Confusion) -> Vec<(usize, usize, usize)> {
    let mut cells: Vec<_> = confusion.cells().filter(|(truth, predicted, _)| truth != predicted).collect();
    cells.sort_by_key(|&(.., count)| Reverse(count));
    cells
}

pub fn add_confusion(report: &mut Report, confusion: &Confusion) {
    let names: Vec<String> = confusion.classes().iter().map(|name| short_name(name)).collect();
    if names.len() <= MOST_ROWS {
        add_matrix(report, confusion, &names);
    } else {
        add_worst_classes(report, confusion, &names);
    }
}

fn add_matrix(report: &mut Report, confusion: &Confusion, names: &[String]) {
    let is_numbered = names.iter().map(|name| name.chars().count() + 2).sum::<usize>() > WIDEST_MATRIX;
    let column = |class: usize| if is_numbered { format!("#{}", class + 1) } else { names[class].clone() };
    let row = |truth: usize| {
        let name = if is_numbered { format!("{:<3} {}", column(truth), names[truth]) } else { column(truth) };
        let counts = (0..names.len()).map(|predicted| match confusion.count(truth, predicted) {
            0 => "·".into(),
            count => count.to_string(),
        });
        [name].into_iter().chain(counts).chain([confusion.recall(truth).map_or("–".into(), percent)]).collect()
    };
    let header = [String::new()].into_iter().chain((0..names.len()).map(column)).chain(["recall".into()]).collect();
    let rows = [header].into_iter().chain((0..names.len()).map(row));
    add_table(report, "true class by row, predicted class by column:", rows);
}

fn add_worst_classes(report: &mut Report, confusion: &Confusion, names: &[String]) {
    let recalls = (0..names.len()).filter_map(|class| Some((class, confusion.recall(class)?)));
    let mut recalls: Vec<_> = recalls.filter(|&(_, recall)| recall < 1.0).collect();
    recalls.sort_by(|one, other| one.1.total_cmp(&other.1));
    let rows = recalls.into_iter().take(WORST).map(|(class, recall)| {
        let counts = format!("{} of {}", confusion.count(class, class), confusion.totals()[class]);
        vec![names[class].clone(), percent(recall), counts]
    });
    add_table(report, &format!("the worst recalls among {} classes:", names.len()), rows);
    let rows = commonest_confusions(confusion)
        .into_iter()
        .take(WORST)
        .map(|(truth, predicted, count)| vec![format!("{} → {}", names[truth], names[predicted]), count.to_string()]);
    add_table(report, "the commonest confusions, true → predicted:", rows);
}

pub fn add_slopes(report: &mut Report, scores: &Scores, schema: &Schema) {
    let (outputs, inputs) = (output_names(schema), names_or_numbered(&schema.input_names, "x", schema.inputs));
    let mut errors = Vec::new();
    for (output, each) in outputs.iter().zip(&scores.relative_slope_error) {
        errors.extend(inputs.iter().zip(each).filter_map(|(input, &error)| Some((output, input, error?))));
    }
    let mut title = "RMS error of each slope, over its RMS target".to_string();
    if errors.len() > MOST_ROWS {
        title += &format!("; the worst of {}", errors.len());
        errors.sort_by(|one, other| other.2.total_cmp(&one.2));
        errors.truncate(WORST);
    }
    let rows = errors
        .into_iter()
        .map(|(output, input, error)| vec![format!("∂{}/∂{}", short_name(output), short_name(input)), percent(error)]);
    add_table(report, &format!("{title}:"), rows);
}

/// Aligns the first column to the left and the others to the right. A table without rows is left out.
fn add_table(report: &mut Report, title: &str, rows: impl Iterator<Item = Vec<String>>) {
    let rows: Vec<_> = rows.collect();
    let Some(first) = rows.first() else { return };
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..first.len()).map(width).collect();
    report.line(title);
    for row in &rows {
        let rest: String = row.iter().zip(&widths).skip(1).map(|(cell, &width)| format!("  {cell:>width$}")).collect();
        report.line(format!("  {:<1$}{rest}", row[0], widths[0]));
    }
}
