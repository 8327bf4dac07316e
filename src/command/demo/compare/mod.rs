//! `demo compare`: runs every method on the embedded digits and shows the errors in one table.

mod methods;
mod trial;

use super::lab::Lab;
use crate::command::console::Report;
use crate::command::picture::{self, BarColumn, Bars, Color, Heading};
use anyhow::Result;
use trial::{EPSILON, LARGE, Row, SMALL, Trial};

pub fn run(lab: &Lab) -> Result<Report> {
    let mut trial = Trial::new(lab)?;
    methods::with_labels_alone(&mut trial)?;
    methods::with_unlabelled(&mut trial)?;
    methods::neighbors(&mut trial)?;

    let (labelled, scored) = (trial.labelled.len(), trial.clean.len());
    let notes = format!(
        "Small and large: random image transformations of up to {SMALL} and {LARGE} times those of augmentation.\n\
         Attack: PGD at ε = {EPSILON}. * also learns from {} unlabelled digits, none of which is scored.",
        trial.unlabelled.len() - labelled
    );
    let title = format!("Error on {scored} digits, after learning from {labelled} labelled ones");
    picture::save(lab.picture, &[&Heading(&title, &notes), &bars(&trial.rows)])?;

    let mut report = lab.report();
    let width = trial.rows.iter().map(|row| row.method.chars().count()).max().unwrap_or(0);
    let line =
        |name: &str, cells: [String; 6]| format!("{name:<width$}{}", cells.map(|cell| format!("{cell:>9}")).concat());
    report.line(format!("{title}:\n"));
    report.line(line("method", ["blur σ", "clean", "small", "large", "attack", "seconds"].map(String::from)));
    for row in &trial.rows {
        let [clean, small, large, attack] =
            row.errors().map(|error| error.map_or("–".into(), |error| format!("{:.1}%", 100.0 * error)));
        let blur = if row.smoothing > 0.0 { format!("{:.2}", row.smoothing) } else { "–".into() };
        report.line(line(row.method, [blur, clean, small, large, attack, format!("{:.1}", row.seconds)]));
    }
    report.line(format!("\n{notes}"));
    report.line("Seconds are for training, with the autoencoder where one is used, or for searching the clean digits.");
    report.field("methods", &trial.rows);
    Ok(report)
}

fn bars(rows: &[Row]) -> Bars {
    let titles = ["clean", "small changes", "large changes", "attack"].into_iter().zip(Color::cycle());
    let column = |(at, (title, color))| BarColumn {
        title,
        color,
        errors: rows.iter().map(|row| -> Option<f64> { row.errors()[at] }).collect(),
    };
    let columns = titles.enumerate().map(column).collect();
    Bars { rows: rows.iter().map(|row| row.method.into()).collect(), columns, one_scale: false }
}
