use crate::fixtures::*;
use ndarray::array;
use tangentprop::{Dataset, Labels, ReadOptions, Shape};

fn like(training: &Dataset, labels: Labels) -> ReadOptions {
    ReadOptions { like: Some(training.schema()), labels, ..plain() }
}

#[test]
fn a_simulators_table_works_as_it_is() {
    let text = "run_id,a,b,lift,drag,dlift_da,dlift_db,ddrag_db\nr1,1,2,3,4,5,,7\nr2,2,3,4,5,6,7,8\n";
    let options = ReadOptions {
        target_columns: words("lift,drag"),
        dydx_columns: Some("d{y}_d{x}".into()),
        ignore: words("run_id"),
        ..plain()
    };
    let loaded = load(text, &options).unwrap();
    assert_eq!(loaded.data.input_names(), ["a", "b"]);
    assert_eq!(loaded.data.target_values().unwrap(), array![[3.0, 4.0], [4.0, 5.0]]);
    assert!(format!("{:?}", loaded.data).contains("[5.0, NaN, NaN, 7.0, 6.0, 7.0, NaN, 8.0]"));
    noted(&loaded, "1 of 4 derivatives have no column");

    let by_default = ReadOptions { dydx_columns: options.dydx_columns.clone(), ..plain() };
    assert_eq!(data("x,y,dy_dx\n1,2,3\n", &by_default).target_names(), ["y"]);
    assert!(data("X,Y,dy dx\n1,2,3\n", &by_default).has_slopes());
    noted(&load("t,T,y,dy_dT\n1,2,3,4\n", &by_default).unwrap(), "1 of 2 derivatives have no column");
    let two = "x,u,v,du_dx,dv_dx\n1,2,3,4,5\n";
    assert_eq!(data(two, &by_default).target_names(), ["u", "v"]);
    refused(load(two, &ReadOptions { target_columns: words("v"), ..by_default.clone() }), &["u has derivatives"]);
    refused(load("x,y,slope\n1,2,3\n", &by_default), &["no column is named like"]);
    refused(load("x,y\n1,2\n", &options), &["no column `run_id`", "x, y"]);
}

#[test]
fn named_columns_are_matched_in_any_order() {
    let training = data("a,b,y\n1,2,0.5\n", &plain());
    let test = data("Y,extra,b,a\n3,x,2,1\n", &like(&training, Labels::Required));
    assert_eq!((test.inputs(), test.target_values()), (array![[1.0, 2.0]], Some(array![[3.0]])));
    let queries = data("b,a\n2,1\n", &like(&training, Labels::Optional));
    assert_eq!((queries.inputs(), queries.target_values()), (array![[1.0, 2.0]], None));
    assert_eq!(data("a,b,y\n1,2,?\n", &like(&training, Labels::Ignored)).len(), 1);
    refused(load("b,a\n2,1\n", &like(&training, Labels::Required)), &["`y` is missing"]);
    refused(load("a,c,y\n1,2,3\n", &like(&training, Labels::Optional)), &["missing", ": b;"]);
}

#[test]
fn unnamed_columns_are_matched_by_count_and_place() {
    let shape = Some(Shape::signal(2, 1));
    let training = data("7 1 2\n8 3 4\n", &ReadOptions { target_columns: words("first"), shape, ..plain() });
    let test = data("9.0000 5 6\n", &like(&training, Labels::Required));
    assert_eq!((test.inputs(), classes(&test), test.shape()), (array![[5.0, 6.0]], vec!["9"], shape));
    for text in ["5 6", "9 5 6"] {
        assert_eq!(data(text, &like(&training, Labels::Ignored)).inputs(), array![[5.0, 6.0]]);
    }
    refused(load("1 2 3 4\n", &like(&training, Labels::Optional)), &["4 input columns", "2 inputs"]);
    refused(load(npy(&[1, 3], &[0.0; 3]), &like(&training, Labels::Optional)), &["3 inputs", "2 are expected"]);
}

#[test]
fn one_hot_columns_name_their_classes() {
    let training = data("x,dog,cat\n1,1,0\n2,0,1\n", &ReadOptions { target_columns: words("2,3"), ..plain() });
    assert_eq!(classes(&training), ["dog", "cat"]);
    assert_eq!(classes(&data("cat,x,dog\n1,5,0\n", &like(&training, Labels::Required))), ["cat"]);
}

#[test]
fn matched_columns_take_the_schemas_names() {
    let training = data("a,b c,y\n1,2,0.5\n", &plain());
    let renamed = ReadOptions { target_columns: words("truth"), ..like(&training, Labels::Required) };
    assert_same(&data("A,B_C,Y\n1,2,0.5\n", &like(&training, Labels::Required)), &training);
    assert_eq!(data("a,b c,y,truth\n1,2,9,0.5\n", &renamed).target_values(), training.target_values());
    assert_eq!(data("a,b c,truth\n1,2,0.5\n", &renamed).target_names(), ["y"]);
    let last = ReadOptions { target_columns: words("last"), ..renamed };
    refused(load("id,a,b c\n7,1,2\n", &last), &["`b c` cannot be a target"]);
}

#[test]
fn the_training_sets_options_may_be_repeated_for_a_table_with_no_header() {
    let target_columns = words("v,u");
    let training = data("u,x,v\n1,2,3\n", &ReadOptions { target_columns: target_columns.clone(), ..plain() });
    let test = data("4,5,6\n", &ReadOptions { target_columns, ..like(&training, Labels::Required) });
    assert_eq!((test.inputs(), test.target_values()), (array![[5.0]], Some(array![[6.0, 4.0]])));
}

#[test]
fn an_encoders_schema_remembers_where_the_labels_stood() {
    let text = "7 1 2\n8 3 4\n";
    let unlabelled = data(text, &ReadOptions { target_columns: words("first"), labels: Labels::Ignored, ..plain() });
    let labelled = data(text, &like(&unlabelled, Labels::Required));
    assert_eq!((labelled.inputs(), classes(&labelled)), (unlabelled.inputs(), vec!["7", "8"]));
}

#[test]
fn a_doubtful_default_target_is_refused() {
    let images = Dataset::classes(array![[1, 2], [3, 4]].view(), [0, 1]).unwrap();
    let ignored = ReadOptions { labels: Labels::Ignored, ..plain() };
    for options in [&plain(), &ignored, &like(&images, Labels::Ignored)] {
        refused(load("label,p,q\n1,5,0\n2,6,3\n", options), &["column label", "--target-column first"]);
    }
    let wide: String = (0..3).map(|label| format!("{label}{}\n", " 0.5".repeat(64))).collect();
    refused(load(wide, &plain()), &["column 1", "--target-column first"]);
    refused(load("1,0.5\n2,0.7\n", &ignored), &["--target-column none"]);
    let encoder = data("a,b\n1,2\n", &unlabelled());
    refused(load("a,b,kind,id\n1,2,3,4\n", &like(&encoder, Labels::Required)), &["kind, id", "--target-column"]);
    assert_eq!(data("0.5,1\n0.7,2\n", &ignored).input_count(), 1);
}
