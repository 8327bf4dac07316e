//! The examples' weights, from a column or from a file.

use crate::fixtures::*;
use tangentprop::{Labels, Part, ReadOptions};

const TABLE: &str = "a,b,y,w\n1,2,0.5,3\n3,4,0.7,0.25\n";
const BARE: &str = "1,3,2,0.5\n3,0.25,4,0.7\n";

fn column(word: &str) -> ReadOptions {
    ReadOptions { weight_column: Some(word.into()), ..plain() }
}

#[test]
fn a_weight_column_is_neither_an_input_nor_the_default_target() {
    let expected = data("a,b,y\n1,2,0.5\n3,4,0.7\n", &plain()).with_weights(ndarray::array![3.0, 0.25].view()).unwrap();
    for word in ["w", "W", "4", "last"] {
        let loaded = load(TABLE, &column(word)).unwrap();
        assert_same(&loaded.data, &expected);
        noted(&loaded, "weight column: w");
        assert!(loaded.unused_options.is_empty());
    }
}

#[test]
fn weights_follow_the_rows_that_are_kept() {
    let folder = Folder::new();
    let text = "id,a,w,pet\n11,1,1,cat\n12,NA,2,dog\n13,3,3,cat\n14,4,4,dog\n15,5,5,dog\n";
    let keeping = |options| ReadOptions { drop_incomplete: true, per_class: Some(1), ..options };
    assert_eq!(data(text, &keeping(column("w"))).weights().unwrap(), [1.0, 4.0]);
    let values = [1.0, 2.0, 3.0, 4.0, 5.0];
    for (bytes, options) in [
        (npy(&[5], &values), plain()),
        (npz(&[("other", npy(&[1], &[0.0])), ("weights", npy(&[5, 1], &values))]), plain()),
        ("1\n2\n3\n4\n5\n".into(), plain()),
        ("weight\n1\n2\n3\n4\n5\n".into(), plain()),
        ("weight,id\n5,15\n4,14\n9,99\n3,13\n2,12\n1,11\n".into(), plain()),
        ("id,note,trust\n15,e,5\n14,d,4\n13,c,3\n12,b,2\n11,a,1\n".into(), column("trust")),
    ] {
        let loaded = load(text, &ReadOptions { weights: Some(folder.write("w", bytes)), ..keeping(options) }).unwrap();
        assert_eq!(loaded.data.weights().unwrap(), [1.0, 4.0]);
        assert!(loaded.unused_options.is_empty());
    }
    let gap = data("a,w,y\n1,,0.5\n2,3,0.7\n4,5,0.2\n", &ReadOptions { drop_incomplete: true, ..column("w") });
    assert_eq!(gap.weights().unwrap(), [3.0, 5.0]);
}

#[test]
fn one_table_may_hold_the_targets_and_the_weights() {
    let folder = Folder::new();
    let both = Some(folder.write("both", "y,w\n0.5,3\n0.7,1\n"));
    let read = data(npy(&[2], &[1.0, 2.0]), &ReadOptions { targets: both.clone(), weights: both, ..column("w") });
    assert_eq!((read.target_names(), read.weights().unwrap()), (&words("y")[..], &[3.0, 1.0][..]));
}

#[test]
fn another_table_may_have_or_lack_the_weight_column() {
    for (training, word, lacking) in [
        (TABLE, "w", "y,b,a\n0.5,2,1\n0.7,4,3\n"),
        (TABLE, "last", "a,b,y\n1,2,0.5\n3,4,0.7\n"),
        (TABLE, "w", "1,2,0.5\n3,4,0.7\n"),
        (BARE, "2", "1,2,0.5\n3,4,0.7\n"),
    ] {
        let expected = data(training, &column(word));
        let like = |labels, part| ReadOptions { like: Some(expected.schema()), labels, part, ..column(word) };
        for (text, options, weights) in [
            (training, like(Labels::Required, Part::Train), expected.weights()),
            (training, like(Labels::Required, Part::Test), None),
            (training, like(Labels::Ignored, Part::Train), None),
            (lacking, like(Labels::Required, Part::Train), None),
            (lacking, like(Labels::Ignored, Part::Train), None),
        ] {
            let read = data(text, &options);
            assert_eq!((read.inputs(), read.weights()), (expected.inputs(), weights), "{text}");
            assert!(options.labels == Labels::Ignored || read.target_values() == expected.target_values());
        }
    }
}

#[test]
fn bad_weights_are_refused_with_their_place() {
    let with_cell = |cell: &str| load(format!("a,w,y\n1,0,0.5\n2,{cell},0.7\n3,0,0.1\n"), &column("w"));
    refused(with_cell("-1"), &["line 3, column w", "0 or more"]);
    refused(with_cell("heavy"), &["line 3, column w", "a number"]);
    refused(with_cell(""), &["line 3, column w", "--drop-incomplete"]);
    refused(with_cell("1e60"), &["line 3, column w", "finite"]);
    refused(with_cell("0"), &["every weight is 0"]);
    refused(load(TABLE, &column("mass")), &["no column `mass`"]);
    refused(load(TABLE, &ReadOptions { ignore: words("w"), ..column("w") }), &["`w` cannot hold the weights"]);
    refused(load(TABLE, &ReadOptions { target_columns: words("w"), ..column("w") }), &["`w` cannot be a target"]);

    let folder = Folder::new();
    let with_file =
        |bytes: Vec<u8>| load(TABLE, &ReadOptions { weights: Some(folder.write("masses", bytes)), ..plain() });
    refused(with_file(npy(&[2], &[1.0, -2.0])), &["masses", "row 2", "0 or more"]);
    refused(with_file(npy(&[2], &[1.0, f64::NAN])), &["masses", "row 2", "finite"]);
    refused(with_file(npy(&[3], &[1.0; 3])), &["masses", "rows in weights is 3"]);
    refused(with_file(npy(&[2, 2], &[1.0; 4])), &["masses", "2×2"]);
    refused(with_file("w\n1\n-2\n".into()), &["masses", "line 3"]);
    refused(with_file("p,q\n1,2\n3,4\n".into()), &["masses", "p, q", "--weight-column"]);
}
