//! `demo digits`: trains one network with and without the tangent penalty, and draws a digit's tangents.

use super::lab::{Lab, error};
use super::mnist::SHAPE;
use crate::command::console::{Report, percent};
use crate::command::picture::{self, Grid, Heading, Tile, tangent_grid, tangent_names};
use anyhow::Result;
use ndarray::{Array2, Axis};
use tangentprop::{Dataset, Transform, Transformations};

const DRAWN_CLASS: u32 = 3;
const DEGREES: [f32; 7] = [-30.0, -20.0, -10.0, 0.0, 10.0, 20.0, 30.0];

pub fn run(lab: &Lab) -> Result<Report> {
    let [training, test] = lab.digits([100, 400])?;
    lab.console.note(format!("training on {} MNIST digits, and testing on {} others", training.len(), test.len()));
    // Both runs declare the invariance, so both get the smoothing that it turns on.
    let trainer = lab.trainer().invariant_to(Transform::IMAGE);
    let (plain, plain_recipe) = lab.fit("without the penalty", trainer.clone().lambda(0.0), &training)?;
    let (penalised, recipe) = lab.fit("with the penalty", trainer, &training)?;
    let (plain_error, penalty_error) = (error(&plain, &test)?, error(&penalised, &test)?);

    let three = training.labels().and_then(|labels| labels.iter().position(|&label| label == DRAWN_CLASS));
    draw(lab, &training.select(three.as_slice())?, recipe.smoothing)?;

    let mut report = lab.report();
    report.line(format!("Error on {} digits that training never saw:", test.len()));
    report.line(format!("  without the tangent penalty  {:>6}", percent(plain_error)));
    report.line(format!("  with the tangent penalty     {:>6}", percent(penalty_error)));
    report.line(format!(
        "Only λ differs (0 and {}). The network, the seed and the smoothing (σ = {}) are the same.",
        recipe.lambda, recipe.smoothing
    ));
    report.field("plain_error", plain_error);
    report.field("penalty_error", penalty_error);
    report.field("plain_settings", plain_recipe);
    report.field("penalty_settings", recipe);
    Ok(report)
}

/// Draws a digit with its tangents and rotations, smoothed as it was for training.
fn draw(lab: &Lab, digit: &Dataset, smoothing: f64) -> Result<()> {
    let maker = Transformations::of(digit, &lab.device).smooth(smoothing);
    let degree = [Transform::Rotate(1.0)];
    let (x, turning) = (maker.apply(&degree, 0.0)?, maker.tangents(&degree)?.remove_axis(Axis(1)).mapv(f64::from));
    let names = tangent_names(&Transform::IMAGE, SHAPE);
    let tangents = tangent_grid(SHAPE, x.view(), maker.tangents(&Transform::IMAGE)?.view(), &names);

    let white = x.iter().copied().fold(0.0, f64::max);
    let tile = |pixels: Array2<f64>| -> Result<Tile> {
        Ok(Tile::Image(pixels.into_shape_with_order((SHAPE.height, SHAPE.width, 1))?, [0.0, white]))
    };
    let along_tangent = DEGREES.iter().map(|&angle| tile(&x + f64::from(angle) * &turning)).collect::<Result<_>>()?;
    let turned = DEGREES.iter().map(|&angle| tile(maker.apply(&degree, angle)?)).collect::<Result<_>>()?;
    let rotations = Grid {
        columns: DEGREES.map(|angle| format!("ε = {angle}°").replace('-', "−")).into(),
        rows: vec![("x + ετ".into(), along_tangent), ("truly rotated".into(), turned)],
    };
    picture::save(
        lab.picture,
        &[
            &Heading(
                "A digit x and its tangents τ",
                "Red pixels brighten and blue ones darken. The penalty asks that the outputs stay the same along each.",
            ),
            &tangents,
            &Heading("A step along a tangent stands in for a small transformation", ""),
            &rotations,
        ],
    )
}
