//! `demo manifolds`: shows how the tangents at a few labelled points shape the decision boundary between two spirals.

use super::lab::{Lab, error};
use crate::command::console::{Report, percent};
use crate::command::picture::{self, Chart, Charts, Color, Heading, Mark, Series, spaced};
use anyhow::Result;
use ndarray::{Array2, arr2};
use std::f64::consts::PI;
use tangentprop::{Dataset, Model, Trainer};

const CLASSES: [(usize, Color); 2] = [(0, Color::BLUE), (1, Color::RED)];
/// The positions of the labelled points along each spiral, from 0 to 1.
const LABELLED: [f64; 4] = [0.05, 0.35, 0.65, 0.95];
const SCORED_PER_CLASS: usize = 200;
/// The picture spans ±`REACH`, and the decision surface is computed on a grid of `SURFACE_SIDE` points per side.
const REACH: f64 = 2.3;
const SURFACE_SIDE: usize = 160;

fn point(class: usize, along: f64) -> [f64; 2] {
    let (radius, angle) = (0.4 + 1.6 * along, PI * (1.75 * along + class as f64));
    [radius * angle.cos(), radius * angle.sin()]
}

/// The unit tangent of a class's spiral at this position.
fn tangent(class: usize, along: f64) -> [f64; 2] {
    let (ahead, behind) = (point(class, along + 1e-5), point(class, along - 1e-5));
    let [x, y] = [ahead[0] - behind[0], ahead[1] - behind[1]];
    [x, y].map(|part| part / x.hypot(y))
}

fn examples(places: &[f64]) -> Result<Dataset> {
    let both = || CLASSES.into_iter().flat_map(|(class, _)| places.iter().map(move |&along| (class, along)));
    let rows = |of: fn(usize, f64) -> [f64; 2]| arr2(&both().map(|(class, at)| of(class, at)).collect::<Vec<_>>());
    Ok(Dataset::classes(rows(point).view(), both().map(|(class, _)| class))?.with_tangents(rows(tangent).view())?)
}

pub fn run(lab: &Lab) -> Result<Report> {
    let (training, test) = (examples(&LABELLED)?, examples(&spaced([0.0, 1.0], SCORED_PER_CLASS).collect::<Vec<_>>())?);
    let trainer = Trainer::new(&lab.device).seed(lab.seed).hidden([64, 64]);
    let (plain, _) = lab.fit("without the penalty", trainer.clone().lambda(0.0), &training)?;
    let (penalised, recipe) = lab.fit("with the penalty", trainer, &training)?;
    let (plain_error, penalty_error) = (error(&plain, &test)?, error(&penalised, &test)?);

    let title = |name: &str, error: f64| format!("{name}: {} of the spirals wrong", percent(error));
    let charts = vec![
        chart(title("Labels alone", plain_error), &plain, false)?,
        chart(title("With their tangents", penalty_error), &penalised, true)?,
    ];
    let labels = format!("Two spirals, learned from {} labelled points", training.len());
    let heading =
        Heading(&labels, "The shading is the class that the network predicts; it is paler where it is unsure.");
    picture::save(lab.picture, &[&heading, &Charts { charts, each: [460.0; 2] }])?;

    let mut report = lab.report();
    report.line(format!("Each class is a spiral with {} labelled points. Error along the spirals:", LABELLED.len()));
    report.line(format!("  without the tangent penalty  {:>6}", percent(plain_error)));
    report.line(format!("  with the tangent penalty     {:>6}  (λ = {})", percent(penalty_error), recipe.lambda));
    report.line("The penalty keeps the outputs level along each tangent, which turns the boundary to run beside it.");
    report.field("plain_error", plain_error);
    report.field("penalty_error", penalty_error);
    Ok(report)
}

fn chart(title: String, model: &Model, with_tangents: bool) -> Result<Chart> {
    let mut series = Vec::new();
    for (class, color) in CLASSES {
        let spiral = spaced([0.0, 1.0], SCORED_PER_CLASS).map(|along| point(class, along));
        series.push(Series::new(&format!("class {}", class + 1), Mark::Line, color, spiral));
        if with_tangents {
            let strokes = LABELLED.map(|along| {
                let ([x, y], [dx, dy]) = (point(class, along), tangent(class, along));
                [-0.27, 0.27].map(|step| [x + step * dx, y + step * dy])
            });
            series.push(Series::strokes("tangent", Mark::Thick, Color::INK, strokes));
        }
        series.push(Series::new("", Mark::Dots, color, LABELLED.map(|along| point(class, along))));
    }
    series.push(Series::new("labelled point", Mark::Dots, Color::GREY, []));
    Ok(Chart { title, series, ends: Some([-REACH, REACH]), surface: Some(surface(model)?), ..Chart::default() })
}

/// The decision surface: the second class's probability minus the first's, on a grid that covers the picture.
fn surface(model: &Model) -> Result<Array2<f64>> {
    let side = spaced([-REACH, REACH], SURFACE_SIDE);
    let places: Vec<[f64; 2]> = side.clone().flat_map(|y| side.clone().map(move |x| [x, -y])).collect();
    let probabilities = model.predict(arr2(&places).view())?.probabilities()?;
    Ok((&probabilities.column(1) - &probabilities.column(0)).into_shape_with_order((SURFACE_SIDE, SURFACE_SIDE))?)
}
