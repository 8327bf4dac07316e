//! `demo saturation`: shows why the tangent penalty works poorly with ReLU.

use super::lab::{Lab, error};
use crate::command::console::{Report, figure, percent};
use crate::command::picture::{self, BarColumn, Bars, Chart, Charts, Color, Heading, Mark, Series, spaced};
use anyhow::Result;
use serde_json::json;
use tangentprop::{Activation, Transform};

const SIGMOID: (Activation, &str) = (Activation::Sigmoid, "sigmoid");
const SILU: (Activation, &str) = (Activation::Silu, "SiLU");
const RELU: (Activation, &str) = (Activation::Relu, "ReLU");
const TRAINED: [(Activation, &str); 4] = [SILU, (Activation::Tanh, "tanh"), SIGMOID, RELU];
const WEIGHTS: [f64; 3] = [1.0, 3.0, 9.0];
const METHODS: [(&str, Color); 3] = [("plain", Color::GREY), ("penalty", Color::BLUE), ("augmentation", Color::GREEN)];

/// dy/dx of the unit y = σ(wx).
fn slope(activation: Activation, weight: f64, x: f64) -> f64 {
    weight * activation.derivatives(weight * x)[1]
}

pub fn run(lab: &Lab) -> Result<Report> {
    let [training, test] = lab.digits([100, 400])?;
    let mut errors = Vec::new();
    for (activation, name) in TRAINED {
        // Smoothing is turned off, so that any gain is due to the penalty alone.
        let plain = lab.trainer().activation(activation).smooth(0.0);
        let trainers = [plain.clone(), plain.clone().invariant_to(Transform::IMAGE), plain.augment(Transform::IMAGE)];
        let mut row = [0.0; 3];
        for ((found, trainer), (method, _)) in row.iter_mut().zip(trainers).zip(METHODS) {
            *found = error(&lab.fit(&format!("{name}, {method}"), trainer, &training)?.0, &test)?;
        }
        errors.push(row);
    }
    draw(lab, &errors, training.len())?;

    let mut report = lab.report();
    report.line("The slope of one unit y = σ(wx) at x = 1, as its weight grows:");
    report.line(format!("  {:<8}{}", "w", WEIGHTS.map(|weight| format!("{weight:>14}")).concat()));
    for (activation, name) in [SIGMOID, RELU] {
        let slopes = WEIGHTS.map(|weight| slope(activation, weight, 1.0));
        report.line(format!("  {name:<8}{}", slopes.map(|slope| format!("{:>14}", figure(slope))).concat()));
        report.field(&format!("{activation}_slopes"), slopes);
    }
    report.line(
        "A sigmoid can flatten by saturating. A ReLU that is on can only shrink its weights; and as its σ″ is 0,",
    );
    report.line("the penalty's gradient cannot move its kink. SiLU does not saturate either, but its σ″ is not 0.");
    report.line(format!("\nError on {} digits after training on {}, with no smoothing:", test.len(), training.len()));
    report.line(format!("  {:<8}{}", "", METHODS.map(|(method, _)| format!("{method:>14}")).concat()));
    let mut rows = Vec::new();
    for ((activation, name), row) in TRAINED.into_iter().zip(errors) {
        report.line(format!("  {name:<8}{}", row.map(|error| format!("{:>14}", percent(error))).concat()));
        let [plain, penalty, augmented] = row;
        rows.push(json!({
            "activation": activation, "plain_error": plain, "penalty_error": penalty, "augmentation_error": augmented
        }));
    }
    report.field("weights", WEIGHTS);
    report.field("activations", rows);
    Ok(report)
}

fn slope_chart((activation, name): (Activation, &str)) -> Chart {
    let curve = |(weight, color): (f64, Color)| {
        let points = spaced([-2.0, 2.0], 600).map(|x| [x, slope(activation, weight, x)]);
        Series::new(&format!("w = {weight}"), Mark::Line, color, points)
    };
    let series = WEIGHTS.into_iter().zip(Color::cycle()).map(curve).collect();
    Chart { title: name.into(), x_label: "x", y_label: "dy/dx", series, ..Chart::default() }
}

fn draw(lab: &Lab, errors: &[[f64; 3]], trained_on: usize) -> Result<()> {
    let column = |(at, (title, color))| BarColumn {
        title,
        color,
        errors: errors.iter().map(|row: &[f64; 3]| Some(row[at])).collect(),
    };
    let columns = METHODS.into_iter().enumerate().map(column).collect();
    picture::save(
        lab.picture,
        &[
            &Heading(
                "The slope of one unit y = σ(wx) as its weight grows",
                "A sigmoid goes flat away from its step, while a ReLU only gets steeper.\n\
                 SiLU gets steeper too, but its slope is smooth in x, so the penalty's gradient can move the bend.",
            ),
            &Charts { charts: [SIGMOID, RELU, SILU].map(slope_chart).into(), each: [270.0, 230.0] },
            &Heading(&format!("Test error after training on {trained_on} digits"), ""),
            &Bars { rows: TRAINED.map(|(_, name)| name.into()).into(), columns, one_scale: true },
        ],
    )
}
