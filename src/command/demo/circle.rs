//! `demo circle`: shows tangent distance on a circle, where the true distance to the manifold is known.

use super::lab::Lab;
use crate::command::console::Report;
use crate::command::picture::{self, Chart, Charts, Color, Heading, Mark, Series, spaced};
use anyhow::Result;
use ndarray::{Array2, arr2, aview1};
use tangentprop::{Device, tangent_distance};

const POINT: [f64; 2] = [0.9, 1.2];
/// Points of contact are sampled every hundredth of a degree, and every hundredth sample is drawn.
const SAMPLES: usize = 36_001;
/// The angle in degrees from the nearest contact to the second one in the picture.
const ASIDE: f64 = -25.0;

/// A point of contact on the unit circle, with the distances from `POINT` to it and to its tangent line.
#[derive(Clone, Copy)]
struct Contact {
    degrees: f64,
    point: [f64; 2],
    tangent: [f64; 2],
    to_point: f64,
    to_line: f64,
}

impl Contact {
    fn at(degrees: f64) -> Result<Self> {
        let (sin, cos) = degrees.to_radians().sin_cos();
        let (point, tangent, none) = ([cos, sin], [-sin, cos], Array2::zeros((0, 2)));
        let distance =
            |tangents: &Array2<f64>| tangent_distance(aview1(&POINT), none.view(), aview1(&point), tangents.view());
        Ok(Self { degrees, point, tangent, to_point: distance(&none)?, to_line: distance(&arr2(&[tangent]))? })
    }

    fn along_line(self, step: f64) -> [f64; 2] {
        [0, 1].map(|axis| self.point[axis] + step * self.tangent[axis])
    }

    /// The point on the tangent line that is nearest `POINT`.
    fn foot(self) -> [f64; 2] {
        self.along_line(aview1(&POINT).dot(&aview1(&self.tangent)))
    }
}

pub fn run(lab: &Lab) -> Result<Report> {
    let exact = (POINT[0].hypot(POINT[1]) - 1.0).abs();
    let contacts = spaced([-180.0, 180.0], SAMPLES).map(Contact::at).collect::<Result<Vec<_>>>()?;
    let nearest = *contacts.iter().min_by(|one, other| one.to_point.total_cmp(&other.to_point)).expect("samples");
    let aside = Contact::at(nearest.degrees + ASIDE)?;
    let drawn: Vec<Contact> = contacts.into_iter().step_by(SAMPLES / 360).collect();

    let charts = vec![plane(&drawn, nearest, aside), distances(&drawn, nearest, aside, exact)];
    let heading = Heading(
        "Tangent distance from a point p to the unit circle",
        "It is exact where the contact is nearest p, and near there it drifts more slowly than the distance to the contact.",
    );
    picture::save(lab.picture, &[&heading, &Charts { charts, each: [460.0; 2] }])?;

    // `tangent_distance` always runs on the calling thread in f64, so the report names one CPU thread.
    let mut report = Report::on(&Device::cpu().with_threads(1));
    report.line(format!("The distance from p = ({}, {}) to the unit circle:", POINT[0], POINT[1]));
    for (name, field, distance) in [
        ("exactly, | ‖p‖ − 1 |".into(), "exact", exact),
        (format!("to the nearest of {} points on it", SAMPLES - 1), "sampled", nearest.to_point),
        (format!("to the tangent line there, at {:.2}°", nearest.degrees), "to_nearest_tangent", nearest.to_line),
        (format!("to the point {}° round from there", ASIDE.abs()), "to_other_point", aside.to_point),
        ("to the tangent line there".into(), "to_other_tangent", aside.to_line),
    ] {
        report.line(format!("  {name:<40}{distance:.6}"));
        report.field(field, distance);
    }
    report.line("A tangent line stands in for the circle only near its contact: two of them pass right through p.");
    report.field("nearest_degrees", nearest.degrees);
    Ok(report)
}

fn plane(circle: &[Contact], nearest: Contact, aside: Contact) -> Chart {
    let lines = [nearest, aside].map(|contact| [-0.9, 1.1].map(|step| contact.along_line(step)));
    let series = vec![
        Series::new("", Mark::Line, Color::GREY, circle.iter().map(|contact| contact.point)),
        Series::strokes("", Mark::Thin, Color::INK, lines),
        Series::strokes("to the tangent line", Mark::Line, Color::BLUE, [nearest, aside].map(|at| [POINT, at.foot()])),
        Series::new("to the contact", Mark::Line, Color::RED, [POINT, aside.point]),
        Series::new("p", Mark::Dots, Color::INK, [POINT]),
        Series::new("nearest contact", Mark::Dots, Color::GREEN, [nearest.point]),
        Series::new("another contact", Mark::Dots, Color::GREY, [aside.point]),
    ];
    Chart { title: "The tangent lines at two contacts".into(), series, ends: Some([-1.15, 1.55]), ..Chart::default() }
}

fn distances(circle: &[Contact], nearest: Contact, aside: Contact, exact: f64) -> Chart {
    let curve = |distance: fn(&Contact) -> f64| circle.iter().map(move |contact| [contact.degrees, distance(contact)]);
    let series = vec![
        Series::new("| ‖p‖ − 1 |", Mark::Dashed, Color::INK, [[-180.0, exact], [180.0, exact]]),
        Series::new("", Mark::Line, Color::RED, curve(|contact| contact.to_point)),
        Series::new("", Mark::Line, Color::BLUE, curve(|contact| contact.to_line)),
        Series::new("", Mark::Dots, Color::GREEN, [[nearest.degrees, nearest.to_line]]),
        Series::new("", Mark::Dots, Color::GREY, [aside.to_line, aside.to_point].map(|far| [aside.degrees, far])),
    ];
    let (x_label, y_label) = ("angle of the contact, degrees", "distance from p");
    Chart { title: "As the contact moves round".into(), x_label, y_label, series, ..Chart::default() }
}
