//! A model as a WGSL function, put into `function.wgsl.in`.
//!
//! The layers are written out as products of `mat4x4f` constants and *quads* of four units. A table that a loop indexes
//! would be shorter, but some compilers copy such a table for each invocation.

use super::{describe_columns, identifier};
use crate::error::ensure;
use crate::model::{Model, ModelDefinition};
use crate::network::{Dense, Network};
use crate::{Activation, Result};

/// The time to compile grows faster than the number of 4×4 blocks of weights, and is seconds for a few hundred.
const MOST_BLOCKS: usize = 1024;
/// A unit's sum is one expression, and compilers limit the depth of those.
const MOST_WIDTH: usize = 256;
/// The result must fit in the 8 KiB of variables that WGSL promises a function.
const MOST_JACOBIAN_LEN: usize = 1024;

impl Model {
    /// Returns WGSL with no bindings, to be pasted into a shader. It defines `NAME_predict(x)`, which gives `y` and
    /// `jacobian` in the user's units, where NAME is `name` made into a lower-case identifier.
    ///
    /// It refuses a model of more than about 16,000 weights, or one that [`needs_f64`](Self::needs_f64).
    pub fn to_wgsl(&self, name: &str) -> Result<String> {
        check_size(&self.definition)?;
        let definition = self.definition.folded()?;
        let ModelDefinition { preprocessing, schema, .. } = &definition;
        let inputs: Vec<_> = preprocessing.inputs.columns().take(schema.inputs).collect();
        let outputs: Vec<_> = preprocessing.targets.columns().take(schema.outputs).collect();
        let fits = |&(offset, scale): &(f64, f64)| (offset as f32).is_finite() && (scale as f32).is_normal();
        ensure!(
            !self.needs_f64() && inputs.iter().chain(&outputs).all(fits),
            Data,
            "WGSL computes in f32, which would lose an input or target of this model, such as a column of 1e9 ± 1; \
             train on values that are centred and nearer to 1 in size, or export it as C or ONNX"
        );

        let mut code = Code::default();
        code.start(&inputs, outputs.len());
        let members = definition.members().enumerate();
        let ends: Vec<_> = members.map(|(at, (weight, network))| code.add_member(at, weight, network)).collect();
        code.finish(&ends, &inputs, &outputs);
        let fields = [
            ("$inputs", inputs.len().to_string()),
            ("$outputs", outputs.len().to_string()),
            ("$scales", joined(outputs.iter().map(|&(_, scale)| number(scale)), ", ")),
            ("$values", code.values),
            ("$jacobian", code.jacobian),
            ("$activations", activations()),
            ("$weights", code.weights),
            ("$name", identifier(name)),
            ("$columns", describe_columns(schema)),
        ];
        Ok(fields
            .iter()
            .fold(include_str!("function.wgsl.in").into(), |text, (field, value)| text.replace(field, value)))
    }
}

fn check_size(definition: &ModelDefinition) -> Result<()> {
    let layers = || definition.members().flat_map(|(_, network)| &network.layers);
    let blocks: usize = layers().map(|layer| quads(layer.inputs()).len() * quads(layer.outputs()).len()).sum();
    let width = layers().map(|layer| layer.inputs().max(layer.outputs())).fold(0, usize::max);
    let sizes = [
        (width, MOST_WIDTH, "inputs or units in a layer"),
        (16 * blocks, 16 * MOST_BLOCKS, "weights, once each layer is padded to multiples of four"),
        (definition.schema.inputs * definition.schema.outputs, MOST_JACOBIAN_LEN, "entries in its Jacobian"),
    ];
    for (size, most, what) in sizes {
        ensure!(
            size <= most,
            Data,
            "the model is too large for a WGSL function: it has {size} {what}, and the limit is {most}; \
             train a smaller one, or export it as C or ONNX"
        );
    }
    Ok(())
}

/// The parts of the source that depend on the weights.
#[derive(Default)]
struct Code {
    values: String,
    /// The body of the loop over the outputs.
    jacobian: String,
    weights: String,
}

/// An expression for each quad of a member's weighted outputs, and of its weighted gradient by the inputs.
struct Ends {
    outputs: Vec<String>,
    gradient: Vec<String>,
}

impl Code {
    /// Defines the normalised inputs `z…`, and output k's unit vector `e…`.
    fn start(&mut self, inputs: &[(f64, f64)], outputs: usize) {
        for quad in quads(inputs.len()) {
            let x = vector(quad, |at| if at < inputs.len() { format!("x[{at}]") } else { "0.0".into() });
            let column = |at: usize| inputs.get(at).copied().unwrap_or((0.0, 1.0));
            let (offset, scale) = (vector(quad, |at| number(column(at).0)), vector(quad, |at| number(column(at).1)));
            self.values += &format!("    let z{quad} = ({x} - {offset})\n        / {scale};\n");
        }
        for quad in quads(outputs) {
            let first = 4 * quad;
            self.jacobian += &format!("        let e{quad} = vec4f(vec4u(0u, 1u, 2u, 3u) + {first}u == vec4u(k));\n");
        }
    }

    fn add_member(&mut self, member: usize, weight: f64, network: &Network) -> Ends {
        let (weight, last) = (number(weight), network.layers.len() - 1);
        let block = |depth: usize, row: usize, column: usize| format!("$name_w{member}_{depth}_{row}_{column}");
        let sum = |depth: usize, quad: usize| format!("a{member}_{depth}_{quad}");

        let mut z: Vec<String> = quads(network.inputs()).map(|quad| format!("z{quad}")).collect();
        for (depth, layer) in network.layers.iter().enumerate() {
            for row in quads(layer.outputs()) {
                let mut value = vector(row, |at| number(layer.bias.get(at).map_or(0.0, |&bias| bias.into())));
                for (column, z) in z.iter().enumerate() {
                    let block = block(depth, row, column);
                    self.weights += &format!("const {block} = {};\n", matrix(layer, row, column));
                    value += &format!("\n        + {block} * {z}");
                }
                if depth < last {
                    value = format!("$name_activate($name_{}, {value})", constant_for(network.activation));
                }
                self.values += &format!("    let {} = {value};\n", sum(depth, row));
            }
            let part = if depth < last { ".value" } else { "" };
            z = quads(layer.outputs()).map(|quad| sum(depth, quad) + part).collect();
        }

        let mut adjoints: Vec<String> = quads(network.outputs()).map(|quad| format!("e{quad}")).collect();
        for (depth, layer) in network.layers.iter().enumerate().rev() {
            let step_back = |column| {
                // A vector on the left of a matrix is multiplied by its transpose.
                let terms =
                    adjoints.iter().enumerate().map(|(row, from)| format!("{from} * {}", block(depth, row, column)));
                let factor = if depth > 0 { sum(depth - 1, column) + ".first" } else { weight.clone() };
                let name = format!("d{member}_{depth}_{column}");
                self.jacobian += &format!("        let {name} = {factor} * ({});\n", joined(terms, "\n            + "));
                name
            };
            adjoints = quads(layer.inputs()).map(step_back).collect();
        }
        Ends { outputs: z.iter().map(|z| format!("{weight} * {z}")).collect(), gradient: adjoints }
    }

    /// Sums the members, and stores the sums in the user's units.
    fn finish(&mut self, members: &[Ends], inputs: &[(f64, f64)], outputs: &[(f64, f64)]) {
        for (quad, columns) in outputs.chunks(4).enumerate() {
            let sum = joined(members.iter().map(|member| member.outputs[quad].clone()), "\n        + ");
            self.values += &format!("    let y{quad} = {sum};\n");
            for (lane, &(offset, scale)) in columns.iter().enumerate() {
                let (k, offset, scale) = (4 * quad + lane, number(offset), number(scale));
                self.values += &format!("    found.y[{k}] = y{quad}[{lane}] * {scale} + {offset};\n");
            }
        }
        for (quad, columns) in inputs.chunks(4).enumerate() {
            let sum = joined(members.iter().map(|member| member.gradient[quad].clone()), " + ");
            self.jacobian += &format!("        let g{quad} = {sum};\n");
            for (lane, &(_, scale)) in columns.iter().enumerate() {
                let (d, scale) = (4 * quad + lane, number(scale));
                self.jacobian +=
                    &format!("        found.jacobian[k][{d}] = g{quad}[{lane}] * (output_scales[k] / {scale});\n");
            }
        }
    }
}

/// The kernels' own activations, with the model's name before each name that they declare.
fn activations() -> String {
    let source = include_str!("../../../shaders/shared/activation.wgsl");
    let constants =
        Activation::ALL.map(|activation| format!("const {} = {}u;", constant_for(activation), activation as u32));
    let code = source.lines().filter(|line| !line.starts_with("//")).map(String::from);
    let code = joined(constants.into_iter().chain(code), "\n") + "\n";
    let is_between_names = |c: char| !c.is_alphanumeric() && c != '_';
    let declarations =
        code.lines().filter(|line| ["const ", "fn ", "struct "].iter().any(|word| line.starts_with(word)));
    let declared: Vec<&str> = declarations.filter_map(|line| line.split(is_between_names).nth(1)).collect();
    let rename = |piece: &str| match declared.contains(&piece.trim_end_matches(is_between_names)) {
        true => format!("$name_{piece}"),
        false => piece.into(),
    };
    code.split_inclusive(is_between_names).map(rename).collect()
}

fn constant_for(activation: Activation) -> String {
    activation.to_string().to_uppercase()
}

fn quads(width: usize) -> std::ops::Range<usize> {
    0..width.div_ceil(4)
}

fn number(value: f64) -> String {
    format!("{:?}", value as f32)
}

/// One quad of a list whose entries are given by their places.
fn vector(quad: usize, entry: impl Fn(usize) -> String) -> String {
    format!("vec4f({})", joined((4 * quad..4 * quad + 4).map(entry), ", "))
}

/// One block of a layer's weights, column by column, with zeros beyond the layer's edges.
fn matrix(layer: &Dense, row: usize, column: usize) -> String {
    let entry = |at: usize| {
        let (output, input) = (4 * row + at % 4, 4 * column + at / 4);
        let is_inside = output < layer.outputs() && input < layer.inputs();
        number(if is_inside { layer.weights[output * layer.inputs() + input].into() } else { 0.0 })
    };
    format!("mat4x4f({})", joined((0..16).map(entry), ", "))
}

fn joined(parts: impl Iterator<Item = String>, between: &str) -> String {
    parts.collect::<Vec<_>>().join(between)
}
