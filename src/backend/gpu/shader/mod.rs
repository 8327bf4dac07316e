//! Assembles a kernel's WGSL from the files under `shaders/`.
//!
//! A file's header lists what it needs:
//!
//! | Line | Names |
//! |---|---|
//! | `uses` | Other files |
//! | `constants` | Values that the host writes into the text |
//! | `settings` | Values that the host puts in a uniform buffer |
//! | `buffers` | Buffers that it reaches through `read_NAME` and the like, wherever the host has put them |
//! | `calls` | Functions that another file supplies |
//!
//! A kernel can hold many *parts*: copies of files, each with constants of its own and a suffix on its names.

mod files;
#[cfg(test)]
mod tests;
mod unroll;
mod values;

#[cfg(test)]
pub(crate) use {files::file_names, tests::assert_portable};
pub(crate) use {unroll::SHORT_LOOP, values::Literal, values::Setting};

use crate::{Error, Result};
use files::{File, tokens};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// The accessors that a buffer can have; see `shaders/buffers/device.wgsl`.
const BUFFER_FUNCTIONS: [&str; 5] = ["row", "load", "value", "read", "write"];

/// The description of a kernel or a part: its files, and the constants, settings and buffers that they may need.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Source {
    files: Vec<&'static str>,
    constants: BTreeMap<String, String>,
    settings: BTreeMap<&'static str, Setting>,
    /// For each buffer name, the suffix of the accessors that it is bound to.
    buffers: BTreeMap<&'static str, String>,
    parts: Vec<Part>,
    code: String,
    keeps_loops: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Part {
    suffix: String,
    source: Source,
}

/// An assembled kernel, ready to compile.
#[derive(Clone, Debug, Default)]
pub(crate) struct Shader {
    /// The name of its main file.
    pub name: &'static str,
    pub text: String,
    /// The contents of the uniform buffer at group 1, binding 0.
    pub settings: Vec<u32>,
    pub files: BTreeSet<&'static str>,
}

impl Source {
    pub fn new(file: &'static str) -> Self {
        Self::default().and(file)
    }

    /// Adds a file to the same namespace as the files already added.
    pub fn and(mut self, file: &'static str) -> Self {
        self.files.push(file);
        self
    }

    pub fn with(mut self, name: &str, value: impl Literal) -> Self {
        self.constants.insert(name.into(), value.literal());
        self
    }

    /// Defines a constant for each enum variant, named in `UPPER_SNAKE_CASE`, whose value is its index in the list.
    pub fn with_variants(self, variants: &[impl std::fmt::Debug]) -> Self {
        variants.iter().enumerate().fold(self, |source, (number, variant)| {
            let name = format!("{variant:?}");
            let letters =
                name.chars().flat_map(|letter| letter.is_uppercase().then_some('_').into_iter().chain([letter]));
            source.with(&letters.skip(1).collect::<String>().to_uppercase(), number)
        })
    }

    pub fn setting(mut self, name: &'static str, value: impl Into<Setting>) -> Self {
        self.settings.insert(name, value.into());
        self
    }

    /// Binds the buffer `name` to the accessors that `part` defines.
    pub fn buffer(self, name: &'static str, part: Part) -> Self {
        self.buffer_functions(name, &part.suffix).including(part)
    }

    /// Binds the buffer `name` to accessors with this suffix that the kernel defines itself.
    pub fn buffer_functions(mut self, name: &'static str, suffix: &str) -> Self {
        self.buffers.insert(name, suffix.into());
        self
    }

    pub fn including(mut self, part: Part) -> Self {
        self.parts.push(part);
        self
    }

    /// Sets WGSL that the host has generated, to be appended to the kernel.
    pub fn with_code(self, code: String) -> Self {
        Self { code, ..self }
    }

    /// Turns off the unrolling of loops marked `// unroll`, for sizes at which they are too long.
    pub fn keeping_loops(self, keeps_loops: bool) -> Self {
        Self { keeps_loops, ..self }
    }

    /// Makes this source a part, whose names all get `suffix`. A kernel contains only one part for each suffix.
    pub fn named(self, suffix: impl ToString) -> Part {
        Part { suffix: suffix.to_string(), source: self }
    }

    pub fn shader(&self) -> Result<Shader> {
        let name = self.files[0].trim_start_matches("kernels/");
        let shader = Shader { name, ..Shader::default() };
        let mut writer =
            Writer { kernel: self, shader, constants: [].into(), members: Vec::new(), suffixes: [].into() };
        writer.write(self, "").map_err(|why| Error::Device(format!("the kernel `{name}` is faulty: {why}")))?;
        Ok(writer.finish())
    }
}

struct Writer<'a> {
    kernel: &'a Source,
    shader: Shader,
    constants: BTreeMap<String, &'a str>,
    /// The members of the WGSL struct `Settings`.
    members: Vec<String>,
    suffixes: BTreeSet<&'a str>,
}

impl<'a> Writer<'a> {
    /// Writes a source's parts and files. `ending` is appended to every name that does not come from a shared file.
    fn write(&mut self, source: &'a Source, ending: &str) -> Result<(), String> {
        for part in &source.parts {
            if self.suffixes.insert(&part.suffix) {
                self.write(&part.source, &format!("_{}", part.suffix))?;
            }
        }
        let (shared, own): (Vec<_>, Vec<_>) =
            File::with_all_used(source.files.iter().copied()).into_iter().partition(|file| file.is_shared());
        for file in shared {
            if !self.shader.files.contains(file.name) {
                self.write_files(&[file], self.kernel, "")?;
            }
        }
        self.write_files(&own, source, ending)
    }

    fn write_files(&mut self, files: &[File], source: &'a Source, ending: &str) -> Result<(), String> {
        let mut names: HashMap<String, String> = HashMap::new();
        for &file in files {
            let missing = |name| format!("{}.wgsl needs {name}", file.name);
            names.extend(file.declared().map(|name| (name.into(), format!("{name}{ending}"))));
            for name in file.header("constants") {
                let (owner, ending) =
                    if source.constants.contains_key(name) { (source, ending) } else { (self.kernel, "") };
                self.constants
                    .insert(format!("{name}{ending}"), owner.constants.get(name).ok_or_else(|| missing(name))?);
                names.insert(name.into(), format!("{name}{ending}"));
            }
            for name in file.header("settings") {
                let member = format!("{}{ending}", name.to_lowercase());
                if names.insert(name.into(), format!("settings.{member}")).is_none() {
                    let setting = source.settings.get(name).ok_or_else(|| missing(name))?;
                    self.members.push(format!("    @align(16) {member}: {},\n", setting.wgsl_type));
                    self.shader.settings.extend(&setting.words);
                    self.shader.settings.resize(self.shader.settings.len().next_multiple_of(4), 0);
                }
            }
            for name in file.header("buffers") {
                let suffix = source.buffers.get(name).ok_or_else(|| missing(name))?;
                names.extend(BUFFER_FUNCTIONS.map(|verb| (format!("{verb}_{name}"), format!("{verb}_{suffix}"))));
            }
        }
        let bound = |name: &str| {
            source.constants.get(name).or(self.kernel.constants.get(name))?.strip_suffix('u')?.parse::<usize>().ok()
        };
        for file in files {
            self.shader.files.insert(file.name);
            self.shader.text += &format!("\n// {}.wgsl\n", file.name);
            let mut is_member = false;
            for token in tokens(&unroll::unroll(file.text, &bound, source.keeps_loops)?) {
                self.shader.text += names.get(token).filter(|_| !is_member).map_or(token, String::as_str);
                is_member = token.ends_with('.');
            }
        }
        Ok(())
    }

    fn finish(self) -> Shader {
        let mut text: String =
            self.constants.iter().map(|(name, value)| format!("const {name} = {value};\n")).collect();
        if !self.members.is_empty() {
            text += &format!("struct Settings {{\n{}}}\n", self.members.concat());
            text += "@group(1) @binding(0) var<uniform> settings: Settings;\n";
        }
        Shader { text: text + &self.shader.text + &self.kernel.code, ..self.shader }
    }
}
