//! Files whose values are partly unknown, or that have slopes alone.

use crate::fixtures::*;
use ndarray::array;
use tangentprop::{Dataset, Labels, ReadOptions, Result};

const NAN: f64 = f64::NAN;

fn columns(dydx: &str) -> ReadOptions {
    ReadOptions { dydx_columns: Some(dydx.into()), ..plain() }
}

fn values_of(data: Dataset) -> String {
    format!("{:?}", data.target_values().unwrap().into_raw_vec_and_offset().0)
}

#[test]
fn a_missing_target_is_unknown_beside_derivatives() {
    let one = "a,y,dy_da\n1,,4\n2,NaN,5\n3,7,\n4,NA,6\n";
    for drop_incomplete in [false, true] {
        let options = ReadOptions { drop_incomplete, ..columns("d{y}_d{x}") };
        assert_eq!(values_of(data(one, &options)), "[NaN, NaN, 7.0, NaN]");
        assert_eq!(values_of(data("a,u,v,du_da,dv_da\n1,,2,4,\n2,1,,,\n", &options)), "[NaN, 2.0, 1.0, NaN]");
    }
    refused(load(one, &ReadOptions { ignore: words("dy_da"), ..plain() }), &["line 2", "a missing target"]);
    refused(load(one, &ReadOptions { labels: Labels::Optional, ..columns("d{y}_d{x}") }), &["a missing target"]);
    refused(load("a,y,dy_da\n1,2,3\n,,4\n", &columns("d{y}_d{x}")), &["line 3, column a", "a missing value"]);
}

#[test]
fn a_row_with_no_target_and_no_derivative_is_incomplete() {
    let (text, options) = ("a,y,dy_da\n1,,4\n2,,\n3,7,\n", columns("d{y}_d{x}"));
    refused(load(text, &options), &["line 3", "--drop-incomplete"]);
    assert_eq!(load(text, &ReadOptions { drop_incomplete: true, ..options }).unwrap().rows, Some(vec![0, 2]));
}

#[test]
fn a_table_of_slopes_alone_must_say_that_it_has_no_target() -> Result<()> {
    let text = "a,b,grad_b,grad_a\n1,2,6,5\n3,4,,7\n";
    let wanted = Dataset::unlabelled(array![[1.0, 2.0], [3.0, 4.0]].view())?
        .with_dydx(array![[5.0, 6.0], [7.0, NAN]].view())?
        .with_names(["a", "b"], [""; 0])?;
    for dydx in ["grad_{x}", "grad_a,grad_b"] {
        refused(load(text, &columns(dydx)), &["--target-column none"]);
        assert_same(&data(text, &ReadOptions { target_columns: words("none"), ..columns(dydx) }), &wanted);
    }
    let two = ReadOptions { target_columns: words("none"), ..columns("2-3") };
    assert_eq!(data("1,2,3\n4,5,6\n", &two).schema().outputs, 2);
    Ok(())
}

#[test]
fn arrays_and_side_files_may_leave_values_unknown() -> Result<()> {
    let (x, dydx) = (("x", npy(&[2, 1], &[1.0, 2.0])), ("dydx", npy(&[2, 2, 1], &[3.0, 4.0, 5.0, 6.0])));
    let y = ("y", npy(&[2, 2], &[NAN, 7.0, 8.0, NAN]));
    assert_eq!(values_of(data(npz(&[x.clone(), dydx.clone()]), &plain())), "[NaN, NaN, NaN, NaN]");
    assert_eq!(values_of(data(npz(&[x.clone(), y.clone(), dydx]), &plain())), "[NaN, 7.0, 8.0, NaN]");
    refused(load(npz(&[x.clone(), y]), &plain()), &["y: row 1", "NaN"]);

    let folder = Folder::new();
    let options = ReadOptions { dydx: Some(folder.write("dydx", "3\n4\n")), ..plain() };
    assert_eq!(values_of(data("a,y\n1,\n2,8\n", &options)), "[NaN, 8.0]");
    for targets in [npy(&[2], &[NAN, 8.0]), b"y\nNaN\n8\n".to_vec()] {
        let options = ReadOptions { targets: Some(folder.write("y", targets)), ..options.clone() };
        assert_eq!(values_of(data(&x.1, &options)), "[NaN, 8.0]");
    }
    let [tangents, slopes] =
        [("tangents", "1\n1\n"), ("slopes", "3,4\n5,6\n")].map(|(name, text)| Some(folder.write(name, text)));
    assert_eq!(data(&x.1, &ReadOptions { tangents, slopes, ..plain() }).schema().outputs, 2);
    Ok(())
}
