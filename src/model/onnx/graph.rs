//! Builds an ONNX graph one operation at a time. Values are referred to by name.

use super::proto::{self, Attribute, Dimension, Length, Node, Tensor, TensorType, ValueInfo};

pub(super) struct Graph {
    proto: proto::Graph,
    /// Whether values in the user's units are f64. The network itself always computes in f32.
    double: bool,
}

impl Graph {
    pub fn new(double: bool) -> Self {
        Self { proto: proto::Graph { name: "model".into(), ..Default::default() }, double }
    }

    pub fn finish(self) -> proto::Graph {
        self.proto
    }

    /// Declares a graph input in the user's units. Its shape is the batch axis followed by `axes`.
    pub fn input(&mut self, name: &str, axes: &[usize]) -> String {
        self.proto.input.push(self.batch_of(name, axes));
        name.into()
    }

    /// Declares `value` as a graph output, with its type and shape as for [`Self::input`].
    pub fn output(&mut self, name: &str, axes: &[usize], value: &str) {
        self.add_node(name, "Identity", &[value], &[]);
        self.proto.output.push(self.batch_of(name, axes));
    }

    pub fn op(&mut self, kind: &str, inputs: &[&str]) -> String {
        self.op_with(kind, inputs, &[])
    }

    pub fn op_with(&mut self, kind: &str, inputs: &[&str], attributes: &[(&str, i64)]) -> String {
        let name = format!("{}_{}", kind.to_lowercase(), self.proto.node.len());
        self.add_node(&name, kind, inputs, attributes);
        name
    }

    /// Casts a value in the user's units to the network's f32, if the graph uses f64.
    pub fn narrow(&mut self, value: String) -> String {
        self.cast(value, proto::FLOAT)
    }

    /// Casts one of the network's f32 values to f64, if the graph uses f64.
    pub fn widen(&mut self, value: String) -> String {
        self.cast(value, proto::DOUBLE)
    }

    pub fn floats(&mut self, name: &str, axes: &[usize], values: &[f32]) -> String {
        self.constant(name, axes, proto::FLOAT, values.iter().flat_map(|value| value.to_le_bytes()).collect())
    }

    pub fn integers(&mut self, name: &str, values: &[i64]) -> String {
        let bytes = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        self.constant(name, &[values.len()], proto::INT64, bytes)
    }

    /// Adds a constant in the user's units, as f64 or f32 according to `self.double`.
    pub fn units(&mut self, name: &str, axes: &[usize], values: impl Iterator<Item = f64>) -> String {
        let values = values.take(axes.iter().product());
        if self.double {
            self.constant(name, axes, proto::DOUBLE, values.flat_map(f64::to_le_bytes).collect())
        } else {
            self.floats(name, axes, &values.map(|value| value as f32).collect::<Vec<_>>())
        }
    }

    fn cast(&mut self, value: String, to: i32) -> String {
        if self.double { self.op_with("Cast", &[&value], &[("to", to.into())]) } else { value }
    }

    /// Adds a constant, or reuses the existing one with this name.
    fn constant(&mut self, name: &str, axes: &[usize], data_type: i32, raw_data: Vec<u8>) -> String {
        if !self.proto.initializer.iter().any(|tensor| tensor.name == name) {
            let dims = axes.iter().map(|&axis| axis as i64).collect();
            self.proto.initializer.push(Tensor { dims, data_type, name: name.into(), raw_data });
        }
        name.into()
    }

    fn add_node(&mut self, name: &str, kind: &str, inputs: &[&str], attributes: &[(&str, i64)]) {
        let attribute = |&(name, i): &(&str, i64)| Attribute { name: name.into(), i, r#type: proto::INT_ATTRIBUTE };
        self.proto.node.push(Node {
            input: inputs.iter().map(|&input| input.into()).collect(),
            output: vec![name.into()],
            op_type: kind.into(),
            attribute: attributes.iter().map(attribute).collect(),
        });
    }

    fn batch_of(&self, name: &str, axes: &[usize]) -> ValueInfo {
        let lengths =
            [Length::Named("N".into())].into_iter().chain(axes.iter().map(|&axis| Length::Fixed(axis as i64)));
        let shape = proto::Shape { dim: lengths.map(|length| Dimension { value: Some(length) }).collect() };
        let elem_type = if self.double { proto::DOUBLE } else { proto::FLOAT };
        ValueInfo { name: name.into(), r#type: proto::Type { tensor_type: TensorType { elem_type, shape } } }
    }
}
