//! Plots the data loss E, the penalty Ω and the validation score against the epoch.

use super::{Chart, Charts, Color, Mark, Series};
use anyhow::Result;
use std::path::Path;
use tangentprop::Epoch;

/// A run with more epochs than this is subsampled evenly.
const MOST_POINTS: usize = 2000;

struct Curve {
    lambda: f64,
    epochs: Vec<Epoch>,
    kept: Epoch,
}

/// The learning curves of one `train` command, one for each λ.
#[derive(Default)]
pub struct LearningCurves(Vec<Curve>);

impl LearningCurves {
    pub fn add(&mut self, lambda: f64, history: &[Epoch], kept: Epoch) {
        let every = history.len().div_ceil(MOST_POINTS);
        let shown = |epoch: &Epoch| {
            epoch.number.is_multiple_of(every) || [1, kept.number, history.len()].contains(&epoch.number)
        };
        self.0.push(Curve { lambda, epochs: history.iter().copied().filter(shown).collect(), kept });
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        let charts = [
            self.chart("E, the misfit", |epoch| Some(epoch.terms.fit)),
            self.chart("Ω, the penalty", |epoch| Some(epoch.terms.penalty).filter(|&penalty| penalty > 0.0)),
            self.chart("validation error, %", |epoch| Some(100.0 * epoch.validation?.error?)),
            self.chart("validation RMSE", |epoch| epoch.validation?.rmse),
        ];
        let charts: Vec<Chart> = charts.into_iter().filter(|chart| !chart.series.is_empty()).collect();
        let width = if charts.len() < 3 { 480.0 } else { 320.0 };
        super::save(path, &[&Charts { charts, each: [width, 320.0] }])
    }

    /// A chart of one measure, with a curve for each run that recorded it.
    fn chart(&self, title: &str, measure: fn(&Epoch) -> Option<f64>) -> Chart {
        let point = |epoch: &Epoch| Some([epoch.number as f64, measure(epoch)?]);
        let (mut lines, mut dots) = (Vec::new(), Vec::new());
        for (curve, color) in self.0.iter().zip(Color::cycle()) {
            let points: Vec<_> = curve.epochs.iter().filter_map(point).collect();
            if points.is_empty() {
                continue;
            }
            let name =
                if curve.lambda > 0.0 || self.0.len() > 1 { format!("λ = {}", curve.lambda) } else { "".into() };
            lines.push(Series::new(&name, Mark::Line, color, points));
            dots.push(Series::new("", Mark::Dots, color, point(&curve.kept)));
        }
        let key = (!dots.is_empty()).then(|| Series::new("the epoch that is kept", Mark::Dots, Color::GREY, []));
        let series = lines.into_iter().chain(dots).chain(key).collect();
        Chart { title: title.into(), x_label: "epoch", series, whole_x: true, logarithmic: true, ..Chart::default() }
    }
}
