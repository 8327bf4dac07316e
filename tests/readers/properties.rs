//! Each parser gives back what was written, and no damage makes it panic.

use crate::fixtures::*;
use crate::pictures::encoded;
use image::{GrayImage, ImageFormat};
use ndarray::{Array2, ArrayD};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use tangentprop::{Dataset, Labels, ReadOptions};

fn array() -> impl Strategy<Value = ArrayD<u8>> {
    vec(1..6usize, 1..5).prop_flat_map(|axes| {
        vec(any::<u8>(), axes.iter().product::<usize>())
            .prop_map(move |values| ArrayD::from_shape_vec(axes.clone(), values).unwrap())
    })
}

/// The array as IDX, as `.npy` in both orders and as `.npz`, each plain and gzipped.
fn encodings(array: &ArrayD<u8>) -> Vec<Vec<u8>> {
    let (axes, values) = (array.shape(), array.as_slice().unwrap());
    let by_columns: Vec<u8> = array.t().iter().flat_map(|&value| i16::from(value).to_be_bytes()).collect();
    let by_rows = npy_of("|u1", false, axes, values);
    let files = [idx(axes, values), npy_of(">i2", true, axes, &by_columns), npz(&[("x", by_rows.clone())]), by_rows];
    files.into_iter().flat_map(|bytes| [gzip(&bytes), bytes]).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn arrays_come_back(array in array(), file: Index) {
        assert_same(&data(file.get(&encodings(&array)), &unlabelled()), &Dataset::unlabelled(array.view()).unwrap());
    }

    #[test]
    fn reading_per_class_is_selecting_afterwards(array in array(), file: Index, labels in vec(0..3u8, 5)) {
        let (labels, folder) = (&labels[..array.shape()[0]], Folder::new());
        let targets = Some(folder.write("y", idx(&[labels.len()], labels)));
        let read = data(file.get(&encodings(&array)), &ReadOptions { targets, per_class: Some(1), ..plain() });
        assert_same(&read, &Dataset::classes(array.view(), labels).unwrap().per_class(1).unwrap());
    }

    #[test]
    fn cut_off_arrays_are_refused(array in array(), file: Index, cut: Index) {
        let bytes = file.get(&encodings(&array)).clone();
        prop_assert!(load(&bytes[..cut.index(bytes.len())], &unlabelled()).is_err());
    }

    #[test]
    fn damaged_arrays_never_panic(array in array(), file: Index, changes in vec(any::<(Index, u8)>(), 1..4)) {
        let mut bytes = file.get(&encodings(&array)).clone();
        changes.into_iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = byte);
        let _ = load(bytes, &unlabelled());
    }

    #[test]
    fn odd_npy_headers_never_panic(
        description in "[<>|]?[biufUSé][0-9]{0,3}",
        fortran: bool,
        axes in vec(select(vec![0, 1, 2, 1 << 31, usize::MAX]), 0..4),
        bytes in vec(any::<u8>(), 0..9),
    ) {
        let array = npy_of(&description, fortran, &axes, &bytes);
        let _ = load(&array, &unlabelled());
        let _ = load(npz(&[("x", npy(&[1], &[0.0])), ("y", array)]), &plain());
    }

    #[test]
    fn pictures_come_back_and_damaged_ones_never_panic(
        (width, pixels) in (1..6u32).prop_flat_map(|width| (Just(width), vec(any::<u8>(), 3 * width as usize))),
        (at, byte) in any::<(Index, u8)>(),
    ) {
        let picture = GrayImage::from_raw(width, 3, pixels.clone()).unwrap();
        let read = data(encoded(picture.clone(), ImageFormat::Png), &unlabelled());
        prop_assert!(read.inputs().iter().copied().eq(pixels.into_iter().map(f64::from)));
        for format in [ImageFormat::Png, ImageFormat::Jpeg] {
            let mut bytes = encoded(picture.clone(), format);
            *at.get_mut(&mut bytes) = byte;
            let _ = load(bytes, &unlabelled());
        }
    }

    #[test]
    fn tables_come_back(
        (rows, width, eighths) in (1..8usize, 2..6usize).prop_flat_map(|(rows, width)| {
            (Just(rows), Just(width), vec(-9000..9000i32, rows * width))
        }),
        separator in select(vec![",", ", ", ";", "\t", " ", "   ", "|"]),
        line_end in select(vec!["\n", "\r\n", "\r", "\n\n"]),
        (titled, named, decimal_comma) in any::<(bool, bool, bool)>(),
    ) {
        let values = Array2::from_shape_fn((rows, width), |(row, column)| f64::from(eighths[row * width + column]) / 8.0);
        let mark = if decimal_comma && !separator.contains(',') { "," } else { "." };
        let mut lines = Vec::from_iter((titled && named).then(|| "Results".to_owned()));
        lines.extend(named.then(|| (0..width).map(|at| format!("c{at}")).collect::<Vec<_>>().join(separator)));
        for row in values.rows() {
            lines.push(row.iter().map(|value| format!("{value:.4}").replace('.', mark)).collect::<Vec<_>>().join(separator));
        }
        let read = data(lines.join(line_end), &unlabelled());
        prop_assert_eq!(read.input_names().len(), if named { width } else { 0 });
        prop_assert_eq!(read.inputs(), values);
    }

    #[test]
    fn any_text_never_panics(
        text in "(0|1|2|1.5|a|b|da_db|NA|é|[,,,; \t\"#]|\n|\r){0,30}",
        target_columns in vec("first|last|none|a|2", 0..3),
        ignore in vec("first|b|3", 0..2),
        labels in select(vec![Labels::Required, Labels::Optional, Labels::Ignored]),
        (drop_incomplete, derivatives, as_targets) in any::<(bool, bool, bool)>(),
        like in proptest::option::of((select(vec!["b,y\n1,2", "1,2,3", "a,b,y\n1,2,0.5"]), any::<bool>())),
    ) {
        let folder = Folder::new();
        let options = ReadOptions {
            target_columns,
            ignore,
            labels,
            drop_incomplete,
            dydx_columns: derivatives.then(|| "d{y}_d{x}".into()),
            like: like.map(|(text, labelled)| data(text, &if labelled { plain() } else { unlabelled() }).schema()),
            ..plain()
        };
        let _ = load(&text, &options);
        let side = Some(folder.write("side", &text));
        let (targets, tangents) = if as_targets { (side, None) } else { (None, side) };
        let _ = load("1,2\n", &ReadOptions { targets, tangents, ..plain() });
    }
}
