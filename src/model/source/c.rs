//! A model as a C header: its tables and activations, put into the code in `header.h.in`.

use super::{describe_columns, identifier};
use crate::error::ensure;
use crate::model::{Model, ModelDefinition};
use crate::network::Network;
use crate::{Activation, Result};
use std::hash::{DefaultHasher, Hasher};

/// These make about 60 MB of source.
const MOST_PARAMETERS: usize = 1 << 22;
/// Half of the smallest stack that a thread commonly gets.
const MOST_STACK_BYTES: usize = 256 << 10;

impl Model {
    /// Returns a C99 header that needs only `<math.h>`, and can be called from C, C++ and Fortran. It defines
    /// `void NAME_predict(const double *x, double *y, double *jacobian)`, in the user's units, where NAME is `name` made
    /// into a lower-case identifier.
    pub fn to_c(&self, name: &str) -> Result<String> {
        let (definition, name) = (self.definition.folded()?, identifier(name));
        let (schema, networks) = (&definition.schema, || definition.members().map(|(_, network)| network));
        let parameters: usize = networks().map(Network::parameter_count).sum();
        let widest = networks().flat_map(Network::widths).fold(0, usize::max);
        let units = networks().map(|network| network.widths()[1..].iter().sum()).fold(0, usize::max);
        let stack = size_of::<f64>() * (schema.inputs + 2 * widest + units);
        ensure!(
            parameters <= MOST_PARAMETERS && stack <= MOST_STACK_BYTES && schema.inputs * schema.outputs < 1 << 31,
            Data,
            "the model is too large for a C header: it has {parameters} parameters and needs {} KiB of stack, and the \
             limits are {MOST_PARAMETERS} and {} KiB; export it as ONNX",
            stack.div_ceil(1024),
            MOST_STACK_BYTES >> 10
        );

        let definitions = [activations(&definition), scalings(&definition), members(&definition)].concat();
        // Two models of one name then clash when they are compiled, and neither silently stands in for the other.
        let mut checksum = DefaultHasher::new();
        checksum.write(definitions.as_bytes());
        let fields = [
            ("$GUARD", format!("TANGENTPROP_$NAME_{:016X}", checksum.finish())),
            ("$inputs", schema.inputs.to_string()),
            ("$outputs", schema.outputs.to_string()),
            ("$members", networks().count().to_string()),
            ("$widest", widest.to_string()),
            ("$units", units.to_string()),
            ("$definitions", definitions),
            ("$NAME", name.to_ascii_uppercase()),
            ("$name", name),
            ("$columns", describe_columns(schema)),
        ];
        Ok(fields.iter().fold(include_str!("header.h.in").into(), |text, (field, value)| text.replace(field, value)))
    }
}

/// A function for each activation that a member has.
fn activations(definition: &ModelDefinition) -> String {
    const LOGISTIC: &str = "const double decay = exp(-fabs(a)), s = (a < 0.0 ? decay : 1.0) / (1.0 + decay);";
    let function = |activation: Activation| {
        let lines: &[&str] = match activation {
            Activation::Silu => &[LOGISTIC, "*slope = s + a * s * (1.0 - s);", "return a * s;"],
            Activation::Tanh => &["const double t = tanh(a);", "*slope = 1.0 - t * t;", "return t;"],
            Activation::Sigmoid => &[LOGISTIC, "*slope = s * (1.0 - s);", "return s;"],
            Activation::Softplus => &[LOGISTIC, "*slope = s;", "return (a < 0.0 ? 0.0 : a) + log1p(decay);"],
            Activation::Relu => &["*slope = a > 0.0 ? 1.0 : 0.0;", "return a < 0.0 ? 0.0 : a;"],
            Activation::Sine => &["*slope = cos(a);", "return sin(a);"],
        };
        format!(
            "static inline double $name_{activation}(double a, double *slope) {{\n    {}\n}}\n\n",
            lines.join("\n    ")
        )
    };
    let is_used = |activation: &Activation| definition.members().any(|(_, network)| network.activation == *activation);
    Activation::ALL.into_iter().filter(is_used).map(function).collect()
}

fn scalings(ModelDefinition { preprocessing, schema, .. }: &ModelDefinition) -> String {
    let mut text = String::new();
    let sides = [("input", &preprocessing.inputs, schema.inputs), ("output", &preprocessing.targets, schema.outputs)];
    for (side, scaling, count) in sides {
        let (offsets, scales): (Vec<f64>, Vec<f64>) = scaling.columns().take(count).unzip();
        for (what, values) in [("offsets", offsets), ("scales", scales)] {
            text += &array("double", &format!("{side}_{what}"), 4, values.iter().map(|value| format!("{value:?}")));
        }
    }
    text
}

fn members(definition: &ModelDefinition) -> String {
    let (mut text, mut members) = (String::new(), Vec::new());
    for (member, (weight, network)) in definition.members().enumerate() {
        let mut layers = Vec::new();
        for (depth, layer) in network.layers.iter().enumerate() {
            let [weights, bias] = [("weights", &layer.weights), ("bias", &layer.bias)].map(|(what, values)| {
                let name = format!("{what}_{member}_{depth}");
                text += &array("float", &name, 8, values.iter().map(|value| format!("{value:?}f")));
                name
            });
            layers.push(format!("{{{}, {}, $name_{weights}, $name_{bias}}}", layer.inputs(), layer.outputs()));
        }
        members.push(format!("{{{weight:?}, $name_{}, {}, $name_layers_{member}}}", network.activation, layers.len()));
        text += &array("$name_layer", &format!("layers_{member}"), 1, layers.into_iter());
    }
    text + &array("$name_member", "members", 1, members.into_iter())
}

fn array(element: &str, name: &str, on_a_line: usize, values: impl Iterator<Item = String>) -> String {
    let spaced = |(at, value)| format!("{}{value},", if at % on_a_line == 0 { "\n    " } else { " " });
    format!("static const {element} $name_{name}[] = {{{}\n}};\n", values.enumerate().map(spaced).collect::<String>())
}
