//! Puts a kernel's WGSL together: its constants, the shared files that it uses, and its own file.

use std::collections::HashMap;
use std::fmt::Write;

/// The text of these files under `shaders/`, and the last one's name.
macro_rules! wgsl {
    ($($shared:literal),* ; $name:literal) => {
        $crate::backend::gpu::source::Source::new($name, &[
            $(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/shared/", $shared, ".wgsl")),)*
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/", $name, ".wgsl")),
        ])
    };
}
pub(crate) use wgsl;

/// A value that can be written as a WGSL constant.
pub(crate) trait Literal {
    fn literal(&self) -> String;
}

impl Literal for usize {
    fn literal(&self) -> String {
        format!("{self}u")
    }
}

impl Literal for bool {
    fn literal(&self) -> String {
        self.to_string()
    }
}

impl Literal for f32 {
    fn literal(&self) -> String {
        format!("{:e}f", f64::from(*self))
    }
}

fn constructor<T: Literal>(name: &str, parts: &[T]) -> String {
    format!("{name}({})", parts.iter().map(T::literal).collect::<Vec<_>>().join(", "))
}

impl<T: Literal, const N: usize> Literal for [T; N] {
    fn literal(&self) -> String {
        constructor(&if N == 12 { "mat3x4f".into() } else { format!("vec{N}") }, self)
    }
}

impl<T: Literal> Literal for Vec<T> {
    fn literal(&self) -> String {
        constructor("array", self)
    }
}

/// Holds that a kernel validates, and translates for Vulkan, Metal and DX12.
#[cfg(test)]
pub(crate) fn assert_portable(text: &str) {
    use naga::back::{hlsl, msl, spv};
    let module = naga::front::wgsl::parse_str(text).unwrap_or_else(|error| panic!("{}", error.emit_to_string(text)));
    let mut validator = naga::valid::Validator::new(naga::valid::ValidationFlags::all(), Default::default());
    let info = validator.validate(&module).unwrap_or_else(|error| panic!("{}", error.emit_to_string(text)));
    assert!(!spv::write_vec(&module, &info, &Default::default(), None).unwrap().is_empty());
    let metal = msl::Options { lang_version: (2, 0), ..Default::default() };
    assert!(msl::write_string(&module, &info, &metal, &Default::default()).unwrap().0.contains("kernel"));
    let mut direct = String::new();
    hlsl::Writer::new(&mut direct, &Default::default(), &Default::default()).write(&module, &info, None).unwrap();
    assert!(direct.contains("numthreads"));
}

pub(crate) struct Source {
    pub name: &'static str,
    files: Vec<&'static str>,
    constants: String,
    literals: HashMap<String, String>,
}

impl Source {
    pub fn new(name: &'static str, files: &[&'static str]) -> Self {
        Self { name, files: files.to_vec(), constants: String::new(), literals: HashMap::new() }
    }

    pub fn with(mut self, name: &str, value: impl Literal) -> Self {
        let literal = value.literal();
        writeln!(self.constants, "const {name} = {literal};").expect("writing to a string");
        self.literals.insert(name.into(), literal);
        self
    }

    /// Numbers the variants, under their names in capitals.
    pub fn with_variants(self, variants: &[impl std::fmt::Debug]) -> Self {
        let name = |variant| format!("{variant:?}").to_uppercase();
        variants.iter().enumerate().fold(self, |source, (number, variant)| source.with(&name(variant), number))
    }

    pub fn text(&self) -> String {
        let mut text = self.constants.clone();
        self.unroll(&self.files.iter().flat_map(|file| file.lines()).collect::<Vec<_>>(), &mut text);
        text
    }

    /// The text with its loops left as they are, for sizes too large to unroll.
    pub fn rolled_text(&self) -> String {
        self.constants.clone() + &self.files.concat()
    }

    /// Writes `for (var i = START; i < END; i++) { // unroll` as one block for each i.
    fn unroll(&self, mut lines: &[&str], text: &mut String) {
        while let [line, rest @ ..] = lines {
            lines = rest;
            if !line.ends_with("{ // unroll") {
                text.extend([line, "\n"]);
                continue;
            }
            let indent = &line[..line.len() - line.trim_start().len()];
            let length = rest.iter().position(|line| line.strip_prefix(indent) == Some("}")).expect("a closing brace");
            let words: Vec<&str> = line.split_whitespace().map(|word| word.trim_end_matches(';')).collect();
            let bound = |word: &str| -> usize {
                let literal = self.literals.get(word).map_or(word, String::as_str);
                literal.trim_end_matches('u').parse().expect("a constant bound")
            };
            for index in bound(words[4])..bound(words[7]) {
                writeln!(text, "{indent}{{ const {} = {index}u;", words[2]).expect("writing to a string");
                self.unroll(&rest[..=length], text);
            }
            lines = &rest[length + 1..];
        }
    }
}
