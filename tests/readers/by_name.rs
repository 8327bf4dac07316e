//! Rows and columns find each other by name, wherever they have one.

use crate::fixtures::*;
use crate::pictures::grey;
use image::ImageFormat;
use ndarray::array;
use tangentprop::{Dataset, ReadOptions, read};

const RUNS: &str = "a,b,y\n1,2,0.5\n3,4,0.7\n";

fn dydx_of(data: &Dataset) -> String {
    format!("{data:?}").split("dydx: Some(").nth(1).unwrap().split(')').next().unwrap().into()
}

#[test]
fn pictures_find_their_labels_by_name_or_else_in_natural_order() {
    let folder = Folder::new();
    [1, 2, 10].into_iter().for_each(|at| _ = folder.write(&format!("shots/{at}.png"), grey(8, at, ImageFormat::Png)));
    let with = |text: &str| {
        read(folder.0.path().join("shots"), &ReadOptions { targets: Some(folder.write("y", text)), ..plain() })
    };
    for text in [
        "file,label\n10.png,ten\n1.png,one\n2.png,two\n",
        "label,name\nten,10\none,1\nnone,7\ntwo,2\n",
        "data\\shots\\10.png,ten\nshots/1.png,one\n./2.png,two\n",
        "one\ntwo\nten\n",
    ] {
        let loaded = with(text).unwrap();
        assert_eq!(loaded.data.inputs().column(0).to_vec(), [1.0, 2.0, 10.0]);
        assert_eq!(classes(&loaded.data), ["one", "two", "ten"], "{text}");
        assert_eq!(loaded.data.class_names().unwrap().len(), 3);
        assert!(loaded.pictures[2].ends_with("shots/10.png"));
    }
    refused(with("file,label\n10.png,1\n1.png,0\n3.png,1\n"), &["no row", "`2.png`"]);
    refused(with("file,label\na.png,1\nb.png,0\nc.png,1\n"), &["no row", "`1.png`"]);
    refused(with("file,label\n10.png,1\n1.png,0\n2.png,1\n2,0\n"), &["two rows", "`2`"]);
}

#[test]
fn an_id_is_neither_an_input_nor_a_target_and_matches_rows() {
    let expected = data(RUNS, &plain());
    for text in ["id,a,b,y\n7,1,2,0.5\n9,3,4,0.7\n", "a,b,SampleID,y\n1,2,r1,0.5\n3,4,r2,0.7\n"] {
        assert_same(&data(text, &plain()), &expected);
    }
    let last = "a,b,y,run\n1,2,0.5,1\n3,4,0.7,2\n";
    refused(load(last, &plain()), &["run is an id", "--target-column"]);
    assert_same(&data(last, &ReadOptions { target_columns: words("y"), ..plain() }), &expected);
    assert_eq!(data("Id,user_id,y\n0.1,4,0.5\n0.2,4,0.7\n", &plain()).input_names(), ["Id", "user_id"]);

    let folder = Folder::new();
    let options = ReadOptions {
        targets: Some(folder.write("y", "y,id\n0.7,9\n0.5,7\n")),
        dydx: Some(folder.write("dydx", "id,p,q\n9,3,4\n7,1,2\n")),
        ..plain()
    };
    let joined = data("id,a,b\n7,1,2\n9,3,4\n", &options);
    assert_eq!((joined.target_values(), dydx_of(&joined)), (expected.target_values(), "[1.0, 2.0, 3.0, 4.0]".into()));

    let counted = ReadOptions { targets: Some(folder.write("y", "1,0\n2,1\n3,0\n4,1\n")), ..plain() };
    refused(load(npy(&[4], &[0.0; 4]), &counted), &["column 1 counts", "--target-column"]);
}

#[test]
fn a_side_tables_columns_go_by_name() {
    let folder = Folder::new();
    let with = |text: &str, targets| {
        let options = ReadOptions { dydx: Some(folder.write("dydx", text)), target_columns: words(targets), ..plain() };
        load(if targets == "y" { "a,b,y\n1,2,0.5\n" } else { "a,b,d,lift\n1,2,0.5,3\n" }, &options)
    };
    for header in [
        "dy_db,dy_da",
        "DY_DB,DY_DA",
        "Dy Db,Dy Da",
        "dy/db,dy/da",
        "b,a",
        "grad_B,grad_A",
        "b_grad,a_grad",
        "∂y/∂b,∂y/∂a",
    ] {
        assert_eq!(dydx_of(&with(&format!("{header}\n2,1\n"), "y").unwrap().data), "[1.0, 2.0]", "{header}");
    }
    assert_eq!(dydx_of(&with("delta,vega\n1,2\n", "y").unwrap().data), "[1.0, 2.0]");
    assert_eq!(dydx_of(&with("dy_db\n2\n", "y").unwrap().data), "[NaN, 2.0]");
    let two = with("dlift_da,dd_da,dlift_db,dd_db\n3,1,4,2\n", "d,lift").unwrap();
    assert_eq!(dydx_of(&two.data), "[1.0, 2.0, 3.0, 4.0]");
    refused(with("dy_db,dy_dc\n2,1\n", "y"), &["dy_dc", "header"]);

    let tangents = ReadOptions { tangents: Some(folder.write("t", "b,a\n2,1\n")), ..plain() };
    assert_same(&data(RUNS, &tangents), &data(RUNS, &plain()).with_tangents(array![[1, 2]].view()).unwrap());
}

#[test]
fn derivative_columns_are_no_inputs_and_can_be_listed() {
    refused(load("a,b,y,dy/da,dy/db\n1,2,3,4,5\n", &plain()), &["dy/da", "--dydx-columns 'd{y}_d{x}'"]);
    let listing = |list: &str| ReadOptions { dydx_columns: Some(list.into()), ..plain() };
    let text = "X1,X2,Y1,J11,J12\n1,2,3,4,5\n";
    for (list, expected) in [("J11,J12", "[4.0, 5.0]"), ("J12,J11", "[5.0, 4.0]"), ("4-5", "[4.0, 5.0]")] {
        let read = data(text, &listing(list));
        assert_eq!((read.target_names(), dydx_of(&read)), (&["Y1".to_string()][..], expected.into()));
    }
    refused(load(text, &listing("J12")), &["lists 1 column", "need 3"]);
    refused(load(text, &listing("J11,J13")), &["no column `J13`"]);

    let like = ReadOptions { like: Some(data(text, &listing("4-5")).schema()), ..listing("d{y}_d{x}") };
    assert_eq!(load(text, &like).unwrap().unused_options, ["--dydx-columns"]);
}

#[test]
fn columns_may_be_given_as_ranges() {
    let text = "p,q,r,s-t,u,v\n1,2,3,4,0.5,0.7\n";
    for (ignore, targets) in [("2-3,s-t", "5-6"), ("q:s-t", "u..last")] {
        let read = data(text, &ReadOptions { ignore: words(ignore), target_columns: words(targets), ..plain() });
        assert_eq!((read.inputs(), read.target_values()), (array![[1.0]], Some(array![[0.5, 0.7]])));
    }
    refused(load(text, &ReadOptions { ignore: words("3-2"), ..plain() }), &["`3-2`", "backwards"]);
}
