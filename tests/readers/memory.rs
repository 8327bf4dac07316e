use crate::fixtures::*;
use ndarray::{Array, ArrayD, array};
use tangentprop::{Dataset, Shape};

fn two_by_two() -> Dataset {
    Dataset::values(array![[1.0, 2.0], [3.0, 4.0]].view(), array![0.5, 1.5].view()).unwrap()
}

#[test]
fn geometry_comes_from_the_axes() {
    let shape = |axes: &[usize]| Dataset::unlabelled(ArrayD::<u8>::zeros(axes).view()).unwrap().shape();
    assert_eq!(shape(&[2, 9]), None);
    assert_eq!(shape(&[2, 6, 5]), Some(Shape::image(6, 5, 1)));
    assert_eq!(shape(&[2, 1, 6, 5]), Some(Shape::image(6, 5, 1)));
    assert_eq!(shape(&[2, 6, 5, 3]), Some(Shape::image(6, 5, 3)));
    assert_eq!(shape(&[2, 50, 3]), Some(Shape::signal(50, 3)));
    assert_eq!(shape(&[2, 3, 8, 8]), None);
    refused(two_by_two().with_shape(Shape::image(3, 3, 1)), &["3x3", "9", "2"]);
}

#[test]
fn any_memory_order_and_large_offsets_lose_nothing() {
    let x = Array::from_shape_fn((2, 600), |(column, row)| [1e9, 0.0][column] + (row % 3) as f64 - 1.0);
    assert_eq!(Dataset::unlabelled(x.t()).unwrap().inputs(), x.t());
}

#[test]
fn classes_are_canonical_and_ascending() {
    let x = Array::<f32, _>::zeros(5);
    let numeric = Dataset::classes(x.view(), ["10", "6.0000", " 6", "-0.0", "9"]).unwrap();
    assert_eq!(numeric.class_names().unwrap(), ["0", "6", "9", "10"]);
    assert_eq!(classes(&numeric.per_class(1).unwrap()), ["10", "6", "0", "9"]);
    let mixed = Dataset::classes(x.view(), &array!["b", "10", "a ", "9", "a"]).unwrap();
    assert_eq!(mixed.class_names().unwrap(), ["10", "9", "a", "b"]);
}

#[test]
fn unusable_arrays_are_refused() {
    refused(Dataset::unlabelled(array![[0.0, 1.0], [f64::NAN, 2.0]].view()), &["x: row 2, column 1", "NaN"]);
    refused(Dataset::unlabelled(array![[0.0, 1e39]].view()), &["column 2", "range"]);
    refused(Dataset::unlabelled(Array::<f32, _>::zeros((0, 3)).view()), &["empty", "0×3"]);
    refused(Dataset::classes(array![1, 2].view(), [1]), &["2 examples", "1 targets"]);
    refused(two_by_two().with_tangents(Array::<f32, _>::zeros((2, 2, 3)).view()), &["2×2×3", "2×L×2"]);
    refused(two_by_two().with_tangents(array![[f32::NAN, 0.0]].view()), &["tangents", "NaN"]);
    refused(two_by_two().with_slopes(array![1, 2].view()), &["tangents"]);
    refused(two_by_two().with_dydx(array![[1.0, f64::INFINITY], [1.0, 1.0]].view()), &["dydx", "inf"]);
    refused(two_by_two().with_names(["a", "a"], ["y"]), &["`a`"]);
    refused(two_by_two().select(&[2]), &["index 2"]);
}

#[test]
fn later_tangents_join_the_earlier_with_zero_slopes() -> tangentprop::Result<()> {
    let stepwise = two_by_two()
        .with_tangents(array![[1, 2], [3, 4]].view())?
        .with_slopes(array![7.0, f64::NAN].view())?
        .with_tangents(array![[[5, 6]]].view())?;
    let swapped = Dataset::values(array![[3, 4], [1, 2]].view(), array![1.5, 0.5].view())?;
    let expected = swapped
        .with_tangents(array![[[3, 4], [5, 6]], [[1, 2], [5, 6]]].view())?
        .with_slopes(array![[f64::NAN, 0.0], [7.0, 0.0]].view())?;
    assert_same(&stepwise.select(&[1, 0])?, &expected);
    Ok(())
}

#[test]
fn transformations_give_their_tangents() -> tangentprop::Result<()> {
    let expected = two_by_two().with_tangents(array![[2, 0], [4, 0]].view())?;
    assert_same(&two_by_two().with_transformed(array![[2, 2], [5, 4]].view(), 0.5)?, &expected);
    let shear = |x: &[f64], xi: f64, out: &mut [f64]| out[0] += xi * x[1] + xi * xi;
    assert_same(&two_by_two().with_transformation(0.5, shear)?, &expected);
    refused(two_by_two().with_transformed(array![[1.000001, 2.0], [3.000001, 4.0]].view(), 1e-6), &["larger step"]);
    Ok(())
}
