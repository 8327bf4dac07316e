//! Draws lines, dots, rasters and text. Coordinates are in pixels from the top left.

use super::Color;
use ab_glyph::{Font, FontRef, OutlineCurve, ScaleFont};
use anyhow::{Context, Result};
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{ExtendedColorType, ImageEncoder};
use std::io::{self, Write};
use std::sync::LazyLock;
use tiny_skia::{FillRule, LineCap, LineJoin, Paint, PathBuilder, Pixmap, Rect, Stroke, StrokeDash, Transform};

pub const LINE_HEIGHT: f32 = 28.0;

static FONT: LazyLock<FontRef> =
    LazyLock::new(|| FontRef::try_from_slice(dejavu::sans::regular()).expect("the embedded font is valid"));

/// A text style: font size and colour.
#[derive(Clone, Copy)]
pub struct Text {
    size: f32,
    color: Color,
}

impl Text {
    pub const TITLE: Self = Self { size: 25.0, color: Color::INK };
    pub const LABEL: Self = Self { size: 20.0, color: Color::INK };
    pub const COUNT: Self = Self { size: 18.0, color: Color::INK };
    pub const NOTE: Self = Self { size: 18.0, color: Color::GREY };

    pub fn width(self, text: &str) -> f32 {
        text.chars().map(|letter| FONT.as_scaled(self.size).h_advance(FONT.glyph_id(letter))).sum()
    }

    /// The width of the widest of these texts.
    pub fn widest(self, texts: impl IntoIterator<Item: AsRef<str>>) -> f32 {
        texts.into_iter().map(|text| self.width(text.as_ref())).fold(0.0, f32::max)
    }
}

/// Which part of a text is placed at the given position.
#[derive(Clone, Copy, PartialEq)]
pub enum Anchor {
    Start,
    Middle,
    End,
    /// The middle, with the text running upwards.
    Upright,
}

#[derive(Clone, Copy)]
pub struct Area {
    pub corner: [f32; 2],
    pub size: [f32; 2],
}

impl Area {
    /// The point at these fractions of the area's width and height, measured from the bottom left.
    pub fn at(self, [across, up]: [f64; 2]) -> [f32; 2] {
        [self.corner[0] + across as f32 * self.size[0], self.corner[1] + (1.0 - up as f32) * self.size[1]]
    }
}

pub struct Canvas(Pixmap);

impl Canvas {
    pub fn new([width, height]: [f32; 2]) -> Result<Self> {
        let mut pixmap = Pixmap::new(width.ceil() as u32, height.ceil() as u32).context("the picture is too large")?;
        pixmap.fill(tiny_skia::Color::WHITE);
        Ok(Self(pixmap))
    }

    pub fn fill(&mut self, Area { corner: [left, top], size: [width, height] }: Area, color: Color) {
        if let Some(rect) = Rect::from_xywh(left.round(), top.round(), width.round(), height.round()) {
            self.0.fill_rect(rect, &paint(color), Transform::identity(), None);
        }
    }

    /// Draws a crisp horizontal or vertical line, one pixel wide.
    pub fn rule(&mut self, from: [f32; 2], to: [f32; 2], color: Color) {
        let corner = [0, 1].map(|axis| from[axis].min(to[axis]));
        self.fill(Area { corner, size: [0, 1].map(|axis| (to[axis] - from[axis]).abs() + 1.0) }, color);
    }

    pub fn frame(&mut self, area: Area, color: Color) {
        let corners = [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0], [0.0, 0.0]].map(|corner| area.at(corner));
        corners.windows(2).for_each(|side| self.rule(side[0], side[1], color));
    }

    /// Draws a line through the points. A point that is not finite leaves a gap.
    pub fn line(&mut self, points: &[[f32; 2]], color: Color, width: f32, dashed: bool) {
        let mut path = PathBuilder::new();
        for run in points.split(|[x, y]| !(x + y).is_finite()).filter(|run| !run.is_empty()) {
            path.move_to(run[0][0], run[0][1]);
            // The first point is included again, so that an isolated point is drawn as a dot.
            run.iter().for_each(|&[x, y]| path.line_to(x, y));
        }
        let dash = StrokeDash::new(vec![3.0 * width; 2], 0.0).filter(|_| dashed);
        let stroke = Stroke { width, dash, line_cap: LineCap::Round, line_join: LineJoin::Round, ..Stroke::default() };
        if let Some(path) = path.finish() {
            self.0.stroke_path(&path, &paint(color), &stroke, Transform::identity(), None);
        }
    }

    pub fn dot(&mut self, centre: [f32; 2], color: Color) {
        self.line(&[centre], Color::WHITE, 17.0, false);
        self.line(&[centre], color, 13.0, false);
    }

    /// Fills the area pixel by pixel. `color` gets each pixel's centre, as fractions of the area's width and height
    /// from the top left.
    pub fn raster(&mut self, area: Area, color: impl Fn([f64; 2]) -> Color) {
        let ([left, top], [width, height]) = (area.corner.map(|at| at as usize), area.size.map(|size| size as usize));
        let (share, stride) = (|at: usize, of: usize| (at as f64 + 0.5) / of as f64, 4 * self.0.width() as usize);
        for (y, row) in self.0.data_mut().chunks_exact_mut(stride).skip(top).take(height).enumerate() {
            for (x, pixel) in row.as_chunks_mut::<4>().0.iter_mut().skip(left).take(width).enumerate() {
                pixel[..3].copy_from_slice(&color([share(x, width), share(y, height)]).0);
            }
        }
    }

    /// Draws one line of text, centred vertically on `y`.
    pub fn text(&mut self, text: &str, [x, y]: [f32; 2], anchor: Anchor, style: Text) {
        let Some(path) = outline(text) else { return };
        let before = match anchor {
            Anchor::Start => 0.0,
            Anchor::Middle | Anchor::Upright => style.width(text) / 2.0,
            Anchor::End => style.width(text),
        };
        let scale = FONT.as_scaled(style.size).h_scale_factor();
        let place = Transform::from_scale(scale, -scale)
            .post_translate(-before.round(), (0.3 * style.size).round())
            .post_rotate(if anchor == Anchor::Upright { -90.0 } else { 0.0 })
            .post_translate(x.round(), y.round());
        self.0.fill_path(&path, &paint(style.color), FillRule::Winding, place, None);
    }

    pub fn write_png(&self, file: &mut dyn Write) -> io::Result<()> {
        let opaque: Vec<u8> = self.0.data().as_chunks::<4>().0.iter().flat_map(|pixel| &pixel[..3]).copied().collect();
        // Flat colours compress better without a PNG filter.
        PngEncoder::new_with_quality(file, CompressionType::Best, FilterType::NoFilter)
            .write_image(&opaque, self.0.width(), self.0.height(), ExtendedColorType::Rgb8)
            .map_err(io::Error::other)
    }
}

fn paint(Color([red, green, blue]): Color) -> Paint<'static> {
    let mut paint = Paint::default();
    paint.set_color_rgba8(red, green, blue, 255);
    paint
}

/// The outlines of the text's glyphs, in font units.
fn outline(text: &str) -> Option<tiny_skia::Path> {
    let (mut path, mut pen) = (PathBuilder::new(), 0.0);
    for glyph in text.chars().map(|letter| FONT.glyph_id(letter)) {
        let mut end = None;
        for curve in FONT.outline(glyph).into_iter().flat_map(|outline| outline.curves) {
            let (OutlineCurve::Line(from, to) | OutlineCurve::Quad(from, _, to) | OutlineCurve::Cubic(from, _, _, to)) =
                curve;
            if end.replace(to) != Some(from) {
                path.move_to(pen + from.x, from.y);
            }
            match curve {
                OutlineCurve::Line(..) => path.line_to(pen + to.x, to.y),
                OutlineCurve::Quad(_, a, _) => path.quad_to(pen + a.x, a.y, pen + to.x, to.y),
                OutlineCurve::Cubic(_, a, b, _) => path.cubic_to(pen + a.x, a.y, pen + b.x, b.y, pen + to.x, to.y),
            }
        }
        pen += FONT.h_advance_unscaled(glyph);
    }
    path.finish()
}
