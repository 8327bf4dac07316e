//! Folders of PNG and JPEG pictures, with a subfolder for each class.

use super::{Log, Rows, refuse};
use crate::data::Matrix;
use crate::data::matrix::{Content, MatrixBuilder};
use crate::data::schema::counted;
use crate::error::ensure;
use crate::{Error, Result, Shape};
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits, imageops};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

const NEARLY_WHITE: u16 = 0xf000;

pub(super) struct Pictures {
    pub paths: Vec<PathBuf>,
    /// The name of each picture's subfolder; empty where there are no subfolders.
    pub classes: Vec<String>,
}

impl Pictures {
    pub fn one(path: &Path) -> Self {
        Self { paths: vec![path.into()], classes: Vec::new() }
    }

    /// Lists a folder's pictures in the natural order of their names.
    pub fn list(folder: &Path, log: &mut Log) -> Result<Self> {
        let mut skipped = Vec::new();
        let (subfolders, loose) = contents(folder, &mut skipped)?;
        let mut pictures = Self { paths: Vec::new(), classes: Vec::new() };
        if subfolders.is_empty() {
            pictures.paths = loose;
        } else {
            skipped.extend(loose);
        }
        for subfolder in subfolders {
            let (deeper, paths) = contents(&subfolder, &mut skipped)?;
            let Some(class) = subfolder.file_name().and_then(|name| name.to_str()).map(String::from) else {
                refuse!("the name of the subfolder {subfolder:?} is not in UTF-8, so it cannot name a class; rename it")
            };
            ensure!(!paths.is_empty(), Data, "`{class}` holds no PNG or JPEG files; each subfolder must be one class");
            skipped.extend(deeper);
            pictures.classes.extend(std::iter::repeat_n(class, paths.len()));
            pictures.paths.extend(paths);
        }
        ensure!(
            !pictures.paths.is_empty(),
            Data,
            "the folder holds no PNG or JPEG files; to read a file in it, name that"
        );
        if let Some(first) = skipped.first() {
            let items = counted(skipped.len(), "item");
            log.notes.push(format!("left out {items} besides the pictures, such as {}", first.display()));
        }
        Ok(pictures)
    }

    /// Decodes the selected pictures to values from 0 to 255, resizing them to `shape` if it is given.
    pub fn read(&self, rows: &Rows, shape: Option<Shape>, log: &mut Log) -> Result<(Matrix, Shape)> {
        let shape = shape.map_or_else(|| self.common_shape(rows), Ok)?;
        let (Ok(width), Ok(height), 1 | 3) = (shape.width.try_into(), shape.height.try_into(), shape.channels) else {
            refuse!("pictures are read as grey (HxW) or colour (HxWx3), not as {shape}")
        };
        let mut builder = MatrixBuilder::new(Content::Positions, "the pictures", rows.count(), shape.inputs())?;
        let mut resized = 0;
        for row in rows.iter() {
            let path = &self.paths[row];
            refuse_cut_jpeg(path)?;
            let (decoder, orientation) = open(path)?;
            let mut picture = DynamicImage::from_decoder(decoder).map_err(undecodable(path))?;
            picture.apply_orientation(orientation);
            let mut pixels = over_white(picture);
            if pixels.dimensions() != (width, height) {
                pixels = imageops::resize(&pixels, width, height, imageops::FilterType::Triangle);
                resized += 1;
            }
            // Dividing by 257 maps 16-bit values to 0–255. The grey weights are those of ITU-R BT.601.
            let values: Vec<f32> = if shape.channels == 1 {
                let grey = |[r, g, b]: [f64; 3]| ((299.0 * r + 587.0 * g + 114.0 * b) / 257_000.0) as f32;
                pixels.pixels().map(|pixel| grey(pixel.0.map(f64::from))).collect()
            } else {
                pixels.iter().map(|&value| f32::from(value) / 257.0).collect()
            };
            builder.push(row, &values).map_err(Error::in_file(path))?;
            log.files.push(path.clone());
        }
        if resized > 0 {
            log.notes.push(format!("resized {} to {shape}", counted(resized, "picture")));
        }
        Ok((builder.finish()?, shape))
    }

    /// Reads the pictures' headers and returns their size, which must be the same for all. It is in colour if any one
    /// is.
    fn common_shape(&self, rows: &Rows) -> Result<Shape> {
        let mut common: Option<(Shape, &Path)> = None;
        for path in rows.iter().map(|row| &self.paths[row]) {
            let own = shape_of(path)?;
            let (shape, first) = common.get_or_insert((own, path));
            if (own.height, own.width) != (shape.height, shape.width) {
                let problem =
                    format!("it is {own}, but {} is {shape}; give --shape to resize them all", first.display());
                return Err(Error::file(path, problem));
            }
            shape.channels = shape.channels.max(own.channels);
        }
        common.map(|(shape, _)| shape).ok_or_else(|| Error::Data("there are no pictures".into()))
    }
}

/// Lists a folder's subfolders and pictures, sorted. Hidden items are ignored, and other files are added to `skipped`.
fn contents(folder: &Path, skipped: &mut Vec<PathBuf>) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let entries =
        folder.read_dir().and_then(Iterator::collect::<std::io::Result<Vec<_>>>).map_err(Error::io(folder))?;
    let visible = entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<PathBuf> = visible.map(std::fs::DirEntry::path).collect();
    paths.sort_by_cached_key(|path| (natural_key(path), path.clone()));
    let (mut subfolders, mut pictures) = (Vec::new(), Vec::new());
    for path in paths {
        match ImageFormat::from_path(&path) {
            _ if path.is_dir() => subfolders.push(path),
            Ok(ImageFormat::Png | ImageFormat::Jpeg) => pictures.push(path),
            _ => skipped.push(path),
        }
    }
    Ok((subfolders, pictures))
}

/// A sort key for natural order, which puts `2.png` before `10.png`.
fn natural_key(path: &Path) -> Vec<(usize, Vec<u8>)> {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    let key = |run: &[u8]| match run.iter().position(|&byte| byte != b'0') {
        _ if !run[0].is_ascii_digit() => (usize::MAX, run.to_vec()),
        Some(first) => (run.len() - first, run[first..].to_vec()),
        None => (0, Vec::new()),
    };
    name.chunk_by(|one, next| one.is_ascii_digit() == next.is_ascii_digit()).map(key).collect()
}

/// Fails on a truncated JPEG, which the decoder would silently fill in with grey.
fn refuse_cut_jpeg(path: &Path) -> Result<()> {
    let (mut file, mut bytes) = (File::open(path).map_err(Error::io(path))?, Vec::new());
    file.by_ref().take(2).read_to_end(&mut bytes).map_err(Error::io(path))?;
    if bytes != b"\xff\xd8" {
        return Ok(());
    }
    file.read_to_end(&mut bytes).map_err(Error::io(path))?;
    let mut rest = &bytes[2..];
    // Skip the segments before the first scan, since one may hold a thumbnail with its own end-of-image marker.
    while let &[0xff, 0xc0..=0xd9 | 0xdb..=0xfe, high, low, ..] = rest {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    let is_whole = rest.windows(2).rev().any(|marker| marker == b"\xff\xd9");
    if is_whole { Ok(()) } else { Err(Error::file(path, "the picture is cut off; replace it or remove it")) }
}

fn open(path: &Path) -> Result<(impl ImageDecoder, Orientation)> {
    let reader = ImageReader::open(path).and_then(ImageReader::with_guessed_format).map_err(Error::io(path))?;
    let mut decoder = reader.into_decoder().map_err(undecodable(path))?;
    Limits::default().reserve(decoder.total_bytes()).map_err(undecodable(path))?;
    let orientation = decoder.orientation().map_err(undecodable(path))?;
    Ok((decoder, orientation))
}

fn shape_of(path: &Path) -> Result<Shape> {
    use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
    let (decoder, orientation) = open(path)?;
    let (width, height) = decoder.dimensions();
    let sideways = matches!(orientation, Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH);
    let (height, width) = if sideways { (width, height) } else { (height, width) };
    Ok(Shape::image(height as usize, width as usize, if decoder.color_type().has_color() { 3 } else { 1 }))
}

/// Composites a picture over white. Simply dropping the alpha channel would turn a black drawing on a transparent
/// background all black. An all-white drawing would vanish on white, so it is made black first.
fn over_white(picture: DynamicImage) -> image::ImageBuffer<image::Rgb<u16>, Vec<u16>> {
    let mut pixels = picture.into_rgba16();
    let is_clear = |pixel: &image::Rgba<u16>| pixel[3] == 0;
    if pixels.pixels().any(is_clear)
        && pixels.pixels().all(|pixel| is_clear(pixel) || pixel.0[..3].iter().all(|&value| value >= NEARLY_WHITE))
    {
        pixels.pixels_mut().for_each(|pixel| pixel.0[..3].fill(0));
    }
    image::ImageBuffer::from_fn(pixels.width(), pixels.height(), |x, y| {
        let [red, green, blue, alpha] = pixels[(x, y)].0.map(u32::from);
        image::Rgb([red, green, blue].map(|value| (value * alpha / 0xffff + 0xffff - alpha) as u16))
    })
}

fn undecodable(path: &Path) -> impl Fn(ImageError) -> Error {
    move |cause| Error::file(path, format!("the picture is cut off, damaged or too large ({cause})"))
}
