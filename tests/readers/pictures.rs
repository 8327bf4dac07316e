use crate::fixtures::*;
use image::{DynamicImage, GrayImage, ImageFormat, Luma, Rgba, RgbaImage};
use tangentprop::{Labels, ReadOptions, Shape, read};

pub fn encoded(picture: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut bytes = std::io::Cursor::new(Vec::new());
    picture.into().write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

pub fn grey(width: u32, value: u8, format: ImageFormat) -> Vec<u8> {
    encoded(GrayImage::from_pixel(width, 6, Luma([value])), format)
}

#[test]
fn subfolders_are_classes() {
    let folder = Folder::new();
    folder.write("dog/1.PNG", grey(8, 10, ImageFormat::Png));
    folder.write("cat/1.jpg", grey(8, 128, ImageFormat::Jpeg));
    folder.write("cat/.DS_Store", "");
    folder.write("cat/list.txt", "");
    let loaded = read(folder.0.path(), &plain()).unwrap();
    assert_eq!(loaded.data.to_string(), "2 images of 6x8; 2 classes (cat, dog)");
    assert_eq!(loaded.data.inputs().column(0).to_vec(), [128.0, 10.0]);
    noted(&loaded, "list.txt");
    let flat = read(folder.0.path().join("dog"), &ReadOptions { labels: Labels::Optional, ..plain() }).unwrap();
    assert_eq!(flat.data.to_string(), "1 image of 6x8; no targets");

    folder.write("dog/2.png", grey(16, 20, ImageFormat::Png));
    refused(read(folder.0.path(), &plain()), &["2.png", "6x16", "--shape"]);
    let resized = read(folder.0.path(), &ReadOptions { shape: Some(Shape::image(3, 4, 3)), ..plain() }).unwrap();
    assert_eq!(resized.data.inputs().row(2).to_vec(), [20.0; 36]);

    folder.write("dog/2.png", &grey(8, 20, ImageFormat::Png)[..50]);
    refused(read(folder.0.path(), &plain()), &["2.png", "cut off"]);
}

#[test]
fn a_clear_ground_is_white() {
    let drawing = RgbaImage::from_fn(2, 1, |x, _| Rgba([9, 0, 0, 255 * x as u8]));
    let read = data(encoded(drawing, ImageFormat::Png), &unlabelled());
    assert_eq!(read.inputs().row(0).to_vec(), [255.0, 255.0, 255.0, 9.0, 0.0, 0.0]);
}

#[test]
fn white_ink_on_a_clear_ground_reads_as_black_ink_does() {
    let drawn = |ink| {
        data(
            encoded(RgbaImage::from_fn(3, 1, |x, _| Rgba([ink, ink, ink, 127 * x as u8])), ImageFormat::Png),
            &unlabelled(),
        )
    };
    assert_eq!(drawn(255).inputs(), drawn(0).inputs());
    assert_eq!(drawn(255).inputs()[[0, 8]], 1.0);
}

#[test]
fn a_jpeg_that_is_cut_off_anywhere_is_refused() {
    let whole = encoded(GrayImage::from_fn(32, 32, |x, y| Luma([(x * y * 7) as u8])), ImageFormat::Jpeg);
    (3..whole.len()).step_by(11).for_each(|length| refused(load(&whole[..length], &unlabelled()), &["cut off"]));
    assert_eq!(data([&whole[..], b"trailer"].concat(), &unlabelled()).inputs(), data(whole, &unlabelled()).inputs());
}
