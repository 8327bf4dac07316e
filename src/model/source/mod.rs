//! Exports a model as source code. This file has what the languages share: names, and the comment on the columns.

mod c;
mod wgsl;

use crate::{Schema, Task};

/// With any suffix, a name stays within the 63 characters that C and Fortran tell apart.
const MOST_NAME_LEN: usize = 40;

/// The start of every name in a file: `wing_2` for `Wing-2`. It has no `_` at either end, and no two in a row, because
/// C, C++ and WGSL reserve such names.
fn identifier(name: &str) -> String {
    let short: String = name.chars().take(MOST_NAME_LEN).collect::<String>().to_ascii_lowercase();
    let mut words: Vec<&str> =
        short.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.first().is_none_or(|word| word.starts_with(|c: char| c.is_ascii_digit())) {
        words.insert(0, "model");
    }
    words.join("_")
}

/// A user's text in quotes, for a comment. Only characters that cannot end a comment, or a string that the source is
/// pasted into, are kept; any other is written as its number. That takes no backslash, which such a string would undo.
fn quoted(text: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || " _-+.,:;()[]/%=^".contains(c);
    let escaped = text.chars().map(|c| if is_plain(c) { c.into() } else { format!("<U+{:04X}>", u32::from(c)) });
    format!("\"{}\"", escaped.collect::<String>())
}

/// Lines of comment that say what `x` and `y` hold.
fn describe_columns(schema: &Schema) -> String {
    let list = |array: &str, names: &[String]| -> String {
        names.iter().enumerate().map(|(at, name)| format!("//     {array}[{at}]  {}\n", quoted(name))).collect()
    };
    let layout = schema.shape.map_or(String::new(), |shape| {
        format!("// They have the shape {shape}, and run row by row with a point's channels side by side.\n")
    });
    let (outputs, names) = match schema.task {
        Some(Task::Classify) => ("the logit of each class", &schema.classes),
        _ => ("the values, in the units of the targets", &schema.target_names),
    };
    format!(
        "// x has the inputs, in the units of the training data.\n{layout}{}// y has {outputs}.\n{}",
        list("x", &schema.input_names),
        list("y", names)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_becomes_an_identifier() {
        let names = ["Wing-2.v1", "3d", "__a__b_", "翼", ""].map(identifier);
        assert_eq!(names, ["wing_2_v1", "model_3d", "a_b", "model", "model"]);
    }

    #[test]
    fn text_cannot_leave_its_comment() {
        assert_eq!(quoted("α [m/s]"), "\"α [m/s]\"");
        let escaped = "\"<U+002A>/<U+000A><U+2028><U+202E><U+0060><U+003F><U+003F>/<U+005C>\"";
        assert_eq!(quoted("*/\n\u{2028}\u{202e}`??/\\"), escaped);
    }
}
