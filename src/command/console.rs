//! Results for standard output, and progress and notes for standard error.

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use serde_json::{Map, Value};
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};
use tangentprop::{Device, Terms};

/// Away from a terminal, progress is a line this often.
const LINE_INTERVAL: Duration = Duration::from_secs(2);

/// A command's results, both as lines for people and as fields for `--json`.
#[derive(Default)]
pub struct Report {
    lines: Vec<String>,
    fields: Map<String, Value>,
    failure: Option<String>,
}

impl Report {
    pub fn on(device: &Device) -> Self {
        let mut report = Self::default();
        report.field("device", device.to_string());
        report
    }

    pub fn line(&mut self, line: impl Display) {
        self.lines.push(line.to_string());
    }

    pub fn field(&mut self, name: &str, value: impl serde::Serialize) {
        self.fields.insert(name.into(), serde_json::to_value(value).expect("plain data"));
    }

    /// The command fails once the report is printed.
    pub fn fail(&mut self, why: String) {
        self.failure = Some(why);
    }
}

pub struct Console {
    json: bool,
    quiet: bool,
    launched: Instant,
}

impl Console {
    pub fn new(json: bool, quiet: bool) -> Self {
        Self { json, quiet, launched: Instant::now() }
    }

    pub fn quieted(&self) -> Self {
        Self { quiet: true, ..*self }
    }

    pub fn note(&self, note: impl Display) {
        if !self.quiet {
            tell(note);
        }
    }

    pub fn print(&self, mut report: Report) -> anyhow::Result<()> {
        let mut out = io::stdout().lock();
        if self.json {
            report.field("seconds", self.launched.elapsed().as_secs_f64());
            writeln!(out, "{}", Value::Object(report.fields))?;
        } else {
            report.lines.iter().try_for_each(|line| writeln!(out, "{line}"))?;
        }
        report.failure.map_or(Ok(()), |why| Err(anyhow::anyhow!(why)))
    }

    /// A bar for work that has `done` of its `total` parts behind it.
    pub fn progress(&self, (done, total): (usize, usize)) -> Progress {
        let on_terminal = !self.quiet && io::stderr().is_terminal();
        let bar = if on_terminal { ProgressBar::new(total as u64) } else { ProgressBar::hidden() };
        bar.set_style(ProgressStyle::with_template("{bar:24} {wide_msg}").expect("a valid template"));
        let now = Instant::now();
        Progress { bar, in_lines: !self.quiet && !on_terminal, began: (now, done), last_line: now, total }
    }
}

pub struct Progress {
    bar: ProgressBar,
    in_lines: bool,
    began: (Instant, usize),
    last_line: Instant,
    total: usize,
}

impl Progress {
    pub fn show(&mut self, done: usize, status: impl FnOnce() -> String) {
        let line_is_due = self.in_lines && (done == self.total || self.last_line.elapsed() >= LINE_INTERVAL);
        if !line_is_due && self.bar.is_hidden() {
            return;
        }
        let spent = self.began.0.elapsed();
        let left = spent.as_secs_f64() * (self.total - done) as f64 / (done - self.began.1).max(1) as f64;
        let time = match done == self.total {
            true => format!("{:.1} s", spent.as_secs_f64()),
            false => format!("{:#} left", HumanDuration(Duration::from_secs_f64(left.min(1e9)))),
        };
        let text = format!("{}  {time}", status());
        if line_is_due {
            tell(&text);
            self.last_line = Instant::now();
        }
        self.bar.set_position(done as u64);
        self.bar.set_message(text);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.abandon();
        if !self.bar.is_hidden() {
            tell("");
        }
    }
}

/// Writes a line to standard error, unless that is closed.
pub fn tell(line: impl Display) {
    _ = writeln!(io::stderr(), "{line}");
}

pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let cause = match error.downcast_ref() {
        Some(tangentprop::Error::Io { cause, .. }) => Some(cause),
        _ => error.downcast_ref::<io::Error>(),
    };
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

/// A number to four significant figures.
pub fn figure(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        size @ 1e-3..1e5 => format!("{value:.*}", (3.0 - size.log10().floor()).max(0.0) as usize),
        _ => format!("{value:.3e}"),
    }
}

pub fn percent(fraction: f64) -> String {
    format!("{:.2}%", 100.0 * fraction)
}

pub fn terms_text(terms: Terms) -> String {
    // With no penalty, Ω is not measured.
    let penalty = if terms.penalty == 0.0 { String::new() } else { format!("  Ω {}", figure(terms.penalty)) };
    format!("E {}{penalty}", figure(terms.fit))
}
