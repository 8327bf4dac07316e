//! What an ONNX file declares. `scripts/check_export.py` runs such files, which takes a runtime.
#![cfg(feature = "onnx")]

use ndarray::Array2;
use prost::Message;
use tangentprop::{Dataset, Device, Model, Trainer};

#[derive(Message)]
struct File {
    #[prost(message, required, tag = "7")]
    graph: Graph,
    #[prost(btree_map = "string, string", tag = "14")]
    metadata: std::collections::BTreeMap<String, String>,
}

#[derive(Message)]
struct Graph {
    #[prost(message, repeated, tag = "11")]
    inputs: Vec<Value>,
    #[prost(message, repeated, tag = "12")]
    outputs: Vec<Value>,
}

#[derive(Message)]
struct Value {
    #[prost(string, tag = "1")]
    name: String,
}

/// Two columns: one that varies by `spread` about `centre`, and an ordinary one.
fn columns(centre: f64, spread: f64) -> Array2<f64> {
    Array2::from_shape_fn((6, 2), |(row, column)| [centre + spread * (row % 3) as f64, row as f64][column])
}

fn fit(data: Dataset) -> Model {
    Trainer::new(&Device::cpu()).hidden([3]).epochs(2).fit(data).unwrap()
}

fn classifier() -> Model {
    let data = Dataset::classes(columns(0.0, 1.0).view(), ["oak", "elm"].repeat(3)).unwrap();
    fit(data.with_names(["height", "girth"], ["tree"]).unwrap())
}

#[test]
fn the_file_names_its_values_columns_and_classes() {
    let model = classifier();
    for (with_jacobian, values) in [(false, &["x", "y"][..]), (true, &["x", "y", "jacobian"])] {
        let File { graph, metadata } = File::decode(&*model.to_onnx(with_jacobian).unwrap()).unwrap();
        assert_eq!(graph.inputs.iter().chain(&graph.outputs).map(|value| &value.name).collect::<Vec<_>>(), values);
        assert_eq!(metadata["task"], r#""classify""#);
        assert_eq!(metadata["classes"], r#"["elm","oak"]"#);
        assert_eq!(metadata["input_names"], r#"["height","girth"]"#);
        assert_eq!(metadata["target_names"], r#"["tree"]"#);
    }
}

#[test]
fn doubles_are_used_only_where_floats_would_lose_something() {
    let needs_f64 = |x: Array2<f64>, y: Array2<f64>| fit(Dataset::values(x.view(), y.view()).unwrap()).needs_f64();
    let (years, far, constant) = (|| columns(2000.0, 10.0), || columns(1e9, 1.0), columns(1e9, 0.0));
    assert!(!needs_f64(years(), years()));
    assert!(!needs_f64(constant, years()));
    assert!(needs_f64(far(), years()));
    assert!(needs_f64(years(), far()));
    assert!(needs_f64(columns(0.0, 1e-25), columns(0.0, 1e25)), "the Jacobian would overflow");
}

#[test]
#[cfg(feature = "cli")]
fn the_command_writes_that_file_and_no_other_kind() {
    let (model, folder) = (classifier(), tempfile::tempdir().unwrap());
    model.save(folder.path().join("model")).unwrap();
    let export = |name: &str| {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_tangentprop"));
        command.args(["export", "model", "--jacobian", "-o", name]).current_dir(&folder).output().unwrap()
    };
    assert!(export("model.onnx").status.success());
    assert_eq!(std::fs::read(folder.path().join("model.onnx")).unwrap(), model.to_onnx(true).unwrap());
    assert!(String::from_utf8_lossy(&export("model.pt").stderr).contains("must end in .onnx"));
}
