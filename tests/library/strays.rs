//! A value that stands for "missing" is named, and a long tail is not.

use crate::fixtures::*;
use ndarray::{Array2, s};
use tangentprop::*;

/// Two inputs, a target and its two slopes.
fn dataset(table: &Array2<f64>) -> Dataset {
    let data = Dataset::values(table.slice(s![.., ..2]), table.column(2)).unwrap();
    data.with_dydx(table.slice(s![.., 3..])).unwrap().with_names(["a", "b"], ["y"]).unwrap()
}

fn refusal(data: Dataset) -> Option<String> {
    small().start(data).err().map(|error| error.to_string())
}

#[test]
fn a_stray_is_named_with_its_place() {
    let places = [(1, "column `b` of its inputs"), (2, "column `y` of its targets"), (3, "column 1 of its dydx")];
    let strays = [(-9999.0, "-9999", 1.0), (-9999.0, "-9999", 2000.0), (1e30, "1e30", 1.0), (4321.0, "4321", 1.0)];
    for ((column, place), (value, text, size)) in places.into_iter().flat_map(|at| strays.map(|stray| (at, stray))) {
        for rows in [&[17][..], &[17, 40, 299]] {
            let mut table = size * random((300, 5), 1);
            table[[0, 3]] = f64::NAN;
            rows.iter().for_each(|&row| table[[row, column]] = value);
            let message = refusal(dataset(&table)).unwrap();
            assert!(message.contains(&format!("{text} in row 18, {place}")), "{message}");
            assert_eq!(refusal(dataset(&table).with_any_scale()), None);
        }
    }
}

#[test]
fn a_stray_is_found_among_zeros_in_images_and_in_a_test_set() {
    let mut table = random((300, 5), 1).mapv(|value| (value - 0.8).max(0.0));
    let model = small().epochs(1).fit(dataset(&table)).unwrap();
    table[[5, 2]] = -9999.0;
    assert!(refusal(dataset(&table)).unwrap().contains("row 6"));
    assert!(model.evaluate(&dataset(&table)).unwrap_err().to_string().contains("row 6"));

    let mut pixels = random((20, 8, 8), 1);
    pixels[[2, 1, 0]] = -9999.0;
    let data = Dataset::classes(pixels.view(), (0..20).map(|at| at % 2)).unwrap();
    assert!(refusal(data).unwrap().contains("row 3, column 9"));
}

#[test]
fn long_tails_and_sparse_columns_train() {
    let laws: [fn(f64) -> f64; 7] = [
        |share| share.recip(),
        |share| share.powi(-2).floor(),
        |share| (2.0 * (share / (1.0 - share)).ln()).exp(),
        |share| (std::f64::consts::PI * share).tan(),
        |share| (share.recip() - 30.0).max(0.0),
        |share| f64::from(share < 0.01),
        |share| 10f64.powf((8.0 * share).floor()),
    ];
    for (at, law) in laws.into_iter().enumerate() {
        for (rows, seed) in [12, 60, 1000].into_iter().flat_map(|rows| (0..10).map(move |seed| (rows, seed))) {
            let table = random((rows, 5), seed).mapv(|value| law(0.5 + 0.499_999 * value));
            assert_eq!(refusal(dataset(&table)), None, "law {at}, {rows} rows, seed {seed}");
        }
    }
}
