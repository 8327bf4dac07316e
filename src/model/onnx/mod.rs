//! Exports a model as an ONNX graph whose inputs and outputs are in the user's units.

mod graph;
mod proto;

use super::{Model, ModelDefinition};
use crate::error::ensure;
use crate::network::Network;
use crate::preprocess::Scaling;
use crate::{Activation, Result, Schema};
use graph::Graph;
use prost::Message;

/// The IR and opset versions of ONNX 1.12, which runtimes have supported since 2022.
const IR_VERSION: i64 = 8;
const OPSET: i64 = 17;

impl Model {
    /// Returns the bytes of an ONNX file that maps `x` (N×D) to the values or logits `y` (N×K), and optionally to their
    /// `jacobian` (N×K×D). All are in the user's units. They are f32, unless the model [`needs_f64`](Self::needs_f64).
    pub fn to_onnx(&self, with_jacobian: bool) -> Result<Vec<u8>> {
        let file = proto::Model {
            ir_version: IR_VERSION,
            producer_name: env!("CARGO_PKG_NAME").into(),
            producer_version: env!("CARGO_PKG_VERSION").into(),
            graph: graph_of(&self.definition.folded()?, self.needs_f64(), with_jacobian),
            opset_import: vec![proto::OperatorSet { domain: String::new(), version: OPSET }],
            metadata_props: metadata(self.schema()),
        };
        ensure!(i32::try_from(file.encoded_len()).is_ok(), Data, "the model is larger than ONNX's limit of 2 GiB");
        Ok(file.encode_to_vec())
    }
}

/// The names in the graph of a layer's weights W and its pre-activation a = Wz + b.
struct Layer {
    weights: String,
    sum: String,
}

fn graph_of(definition: &ModelDefinition, double: bool, with_jacobian: bool) -> proto::Graph {
    let (ModelDefinition { preprocessing, schema, .. }, mut graph) = (definition, Graph::new(double));
    let (inputs, outputs) = (schema.inputs, schema.outputs);

    let x = graph.input("x", &[inputs]);
    let [offset, scale] = offset_and_scale(&mut graph, "inputs", &preprocessing.inputs, inputs);
    let centred = graph.op("Sub", &[&x, &offset]);
    let normalised = graph.op("Div", &[&centred, &scale]);
    let z = graph.narrow(normalised);

    let (mut members, mut terms) = (Vec::new(), Vec::new());
    for (at, (_, network)) in definition.members().enumerate() {
        let layers = forward(&mut graph, network, &definition.array_prefix(at), &z);
        terms.push(layers[layers.len() - 1].sum.clone());
        members.push((network.activation, layers));
    }

    let z = weighted_sum(&mut graph, definition, terms);
    let z = graph.widen(z);
    let [offset, scale] = offset_and_scale(&mut graph, "targets", &preprocessing.targets, outputs);
    let scaled = graph.op("Mul", &[&z, &scale]);
    let y = graph.op("Add", &[&scaled, &offset]);
    graph.output("y", &[outputs], &y);

    if with_jacobian {
        let terms = members.iter().map(|(activation, layers)| jacobian(&mut graph, *activation, layers, &x)).collect();
        let jacobian = weighted_sum(&mut graph, definition, terms);
        let jacobian = graph.widen(jacobian);
        let factors = graph.units(
            "jacobian.scale",
            &[outputs, inputs],
            definition.preprocessing.jacobian_factors(outputs, inputs).into_iter(),
        );
        let restored = graph.op("Mul", &[&jacobian, &factors]);
        graph.output("jacobian", &[outputs, inputs], &restored);
    }
    graph.finish()
}

/// Adds a network that reads `input`. The names of its weights start with `prefix`.
fn forward(graph: &mut Graph, network: &Network, prefix: &str, input: &str) -> Vec<Layer> {
    let mut layers: Vec<Layer> = Vec::new();
    for [weights, bias] in network.state_dict(prefix).as_chunks().0 {
        let z = layers.last().map_or(input.into(), |below| activated(graph, network.activation, &below.sum));
        let [weights, bias] = [weights, bias].map(|(name, axes, values)| graph.floats(name, axes, values));
        layers.push(Layer { sum: graph.op_with("Gemm", &[&z, &weights, &bias], &[("transB", 1)]), weights });
    }
    layers
}

/// Adds the sum of one term for each member, times that member's weight.
fn weighted_sum(graph: &mut Graph, definition: &ModelDefinition, mut terms: Vec<String>) -> String {
    if !definition.is_committee() {
        return terms.remove(0);
    }
    for (at, (term, (weight, _))) in terms.iter_mut().zip(definition.members()).enumerate() {
        let weight = graph.floats(&format!("{}share", definition.array_prefix(at)), &[], &[weight as f32]);
        *term = graph.op("Mul", &[term, &weight]);
    }
    graph.op("Sum", &terms.iter().map(String::as_str).collect::<Vec<_>>())
}

fn offset_and_scale(graph: &mut Graph, name: &str, scaling: &Scaling, width: usize) -> [String; 2] {
    [
        graph.units(&format!("{name}.offset"), &[width], scaling.columns().map(|(offset, _)| offset)),
        graph.units(&format!("{name}.scale"), &[width], scaling.scales()),
    ]
}

/// Adds the N×K×D Jacobian in normalised units, accumulated backwards from the last layer: J ← J diag(σ′(a)) W.
fn jacobian(graph: &mut Graph, activation: Activation, layers: &[Layer], x: &str) -> String {
    let (last, hidden) = layers.split_last().expect("a network has layers");
    let (batch, ones) = (graph.op_with("Shape", &[x], &[("end", 1)]), graph.integers("two_ones", &[1, 1]));
    let copies = graph.op_with("Concat", &[&batch, &ones], &[("axis", 0)]);
    let mut jacobian = graph.op("Expand", &[&last.weights, &copies]);
    for layer in hidden.iter().rev() {
        let (slope, axis) = (slope(graph, activation, &layer.sum), graph.integers("output_axis", &[1]));
        let slope = graph.op("Unsqueeze", &[&slope, &axis]);
        let by_sums = graph.op("Mul", &[&jacobian, &slope]);
        jacobian = graph.op("MatMul", &[&by_sums, &layer.weights]);
    }
    jacobian
}

/// Adds the nodes for the activation σ(a).
fn activated(graph: &mut Graph, activation: Activation, a: &str) -> String {
    match activation {
        Activation::Silu => {
            let sigmoid = graph.op("Sigmoid", &[a]);
            graph.op("Mul", &[a, &sigmoid])
        }
        Activation::Tanh => graph.op("Tanh", &[a]),
        Activation::Sigmoid => graph.op("Sigmoid", &[a]),
        Activation::Softplus => graph.op("Softplus", &[a]),
        Activation::Relu => graph.op("Relu", &[a]),
        Activation::Sine => graph.op("Sin", &[a]),
    }
}

/// Adds the nodes for the activation's derivative σ′(a).
fn slope(graph: &mut Graph, activation: Activation, a: &str) -> String {
    match activation {
        Activation::Silu => {
            let (sigmoid, rise) = (graph.op("Sigmoid", &[a]), slope(graph, Activation::Sigmoid, a));
            let rise = graph.op("Mul", &[a, &rise]);
            graph.op("Add", &[&sigmoid, &rise])
        }
        Activation::Tanh => {
            let (tanh, one) = (graph.op("Tanh", &[a]), graph.floats("one", &[], &[1.0]));
            let square = graph.op("Mul", &[&tanh, &tanh]);
            graph.op("Sub", &[&one, &square])
        }
        Activation::Sigmoid => {
            let (sigmoid, one) = (graph.op("Sigmoid", &[a]), graph.floats("one", &[], &[1.0]));
            let rest = graph.op("Sub", &[&one, &sigmoid]);
            graph.op("Mul", &[&sigmoid, &rest])
        }
        Activation::Softplus => graph.op("Sigmoid", &[a]),
        Activation::Relu => {
            let ramp = graph.op("Relu", &[a]);
            graph.op("Sign", &[&ramp])
        }
        Activation::Sine => graph.op("Cos", &[a]),
    }
}

/// The model's schema as ONNX metadata entries. Each value is JSON.
fn metadata(schema: &Schema) -> Vec<proto::Entry> {
    use serde_json::json;
    let entries = [
        ("task", json!(schema.task)),
        ("classes", json!(schema.classes)),
        ("input_names", json!(schema.input_names)),
        ("target_names", json!(schema.target_names)),
        ("shape", json!(schema.shape.map(|shape| [shape.height, shape.width, shape.channels]))),
    ];
    entries.map(|(key, value)| proto::Entry { key: key.into(), value: value.to_string() }).into()
}
