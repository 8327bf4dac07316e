//! `demo surrogate`: fits a few runs of a simulator with and without their slopes, and draws each fit with its band.

use super::lab::Lab;
use crate::command::console::{Report, figure, percent};
use crate::command::picture::{self, Chart, Charts, Color, Heading, Mark, Series, spaced};
use anyhow::Result;
use ndarray::{Array1, Axis};
use tangentprop::{Dataset, Device, Trainer};

const RUNS: usize = 10;
/// The runs cover the first range, and the picture the second.
const SAMPLED: [f64; 2] = [0.0, 1.0];
const DRAWN: [f64; 2] = [-0.4, 1.4];
/// The band is cut off here, so that the fit stays large enough to see.
const VALUES: [f64; 2] = [-1.5, 1.5];
/// Half the width of the stroke that shows a run's slope.
const STROKE: f64 = 0.025;

/// A damped oscillation, and its slope.
fn simulate(time: f64) -> [f64; 2] {
    let (envelope, (sine, cosine)) = ((-0.8 * time).exp(), (17.0 * time).sin_cos());
    [envelope * sine, envelope * (17.0 * cosine - 0.8 * sine)]
}

pub fn run(lab: &Lab) -> Result<Report> {
    // The committee is fitted on the CPU, whatever the device.
    let device = if lab.device.is_gpu() { Device::cpu() } else { lab.device.clone() };
    let times = Array1::from_iter(spaced(SAMPLED, RUNS));
    let [values, slopes] = [0, 1].map(|part| times.mapv(|time| simulate(time)[part]));
    let plain = Dataset::values(times.view().insert_axis(Axis(1)), values.view())?;
    let with_slopes = plain.clone().with_dydx(slopes.view().insert_axis(Axis(1)))?;
    let grid = Array1::from_iter(spaced(DRAWN, 721));

    let (mut report, mut charts) = (Report::on(&device), Vec::new());
    report.line(format!("{RUNS} runs of a damped oscillation, fitted with default settings:\n"));
    report.line(format!("{:<20}{:>12}{:>18}{:>18}", "", "true RMSE", "cross-validated", "within the band"));
    for (title, field, data) in [("values alone", "values", &plain), ("with their slopes", "slopes", &with_slopes)] {
        let (model, _) = lab.fit(title, Trainer::new(&device).seed(lab.seed), data)?;
        let x = grid.view().insert_axis(Axis(1));
        let (fit, band) = (model.predict(x)?.values().column(0).to_owned(), 1.96 * &model.std(x)?.column(0));
        let inside = || (0..grid.len()).filter(|&at| (SAMPLED[0]..=SAMPLED[1]).contains(&grid[at]));
        let (error, count) = (|at: usize| fit[at] - simulate(grid[at])[0], inside().count() as f64);
        let rmse = (inside().map(|at| error(at).powi(2)).sum::<f64>() / count).sqrt();
        let covered = inside().filter(|&at| error(at).abs() <= band[at]).count() as f64 / count;
        let validated = model.accuracy().and_then(|accuracy| accuracy.rmse[0]).expect("a committee of known values");
        report.line(format!("{title:<20}{:>12}{:>18}{:>18}", figure(rmse), figure(validated), percent(covered)));
        report.field(field, serde_json::json!({"rmse": rmse, "cv_rmse": validated, "coverage": covered}));

        let clipped = |value: f64| value.clamp(VALUES[0], VALUES[1]);
        let across = (0..grid.len()).map(|at| [-1.0, 1.0].map(|side| [grid[at], clipped(fit[at] + side * band[at])]));
        let stroke = |at: usize| [-STROKE, STROKE].map(|step| [times[at] + step, values[at] + step * slopes[at]]);
        let visible = |value: f64| if clipped(value) == value { value } else { f64::NAN };
        let series = vec![
            Series::strokes("95% band", Mark::Line, Color::FAINT, across),
            Series::new("simulator", Mark::Dashed, Color::INK, grid.iter().map(|&time| [time, simulate(time)[0]])),
            Series::new(
                "surrogate",
                Mark::Line,
                Color::BLUE,
                grid.iter().zip(&fit).map(|(&time, &fit)| [time, visible(fit)]),
            ),
            Series::strokes("", Mark::Line, Color::RED, (0..RUNS).filter(|_| data.has_slopes()).map(stroke)),
            Series::new("runs", Mark::Dots, Color::RED, times.iter().zip(&values).map(|(&time, &value)| [time, value])),
        ];
        charts.push(Chart { title: title.into(), x_label: "time", y_label: "position", series, ..Chart::default() });
    }
    report.line("\nSo few runs all matter, so refits without one of them overstate the error.");
    let heading = Heading(
        "A surrogate from ten runs",
        "Slopes pin the fit down between the runs, and its band widens beyond them.",
    );
    picture::save(lab.picture, &[&heading, &Charts { charts, each: [500.0, 360.0] }])?;
    Ok(report)
}
