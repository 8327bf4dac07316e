//! Embeds the files under `shaders/`, and parses the headers that list their dependencies.

use std::collections::BTreeMap;
use std::sync::LazyLock;

macro_rules! embed {
    ($($name:literal)*) => {
        [$(($name, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/", $name, ".wgsl")))),*]
    };
}

pub(super) static FILES: LazyLock<BTreeMap<&str, File>> = LazyLock::new(|| {
    let texts = embed! {
        "project" "backward" "forward" "fused_layer" "fused_weight_grad" "gather" "image_tangents" "orthonormalize"
        "perturb" "cotangents" "loss_gradient" "sign_step" "warp"
        "buffers/device" "buffers/gathered" "buffers/registers" "buffers/table" "buffers/unused" "buffers/workgroup"
        "kernels/contract" "kernels/fused" "kernels/layer" "kernels/pair_products" "kernels/shortlist" "kernels/update"
        "kernels/weight_grad"
        "parts/example_weight" "parts/image" "parts/items" "parts/operand" "parts/partial_sums" "parts/product"
        "parts/rows" "parts/softmax"
        "shared/activation" "shared/block" "shared/entry" "shared/exchange" "shared/gradient" "shared/quads"
        "shared/random" "shared/team" "shared/terms" "shared/uniforms"
    };
    texts.into_iter().map(|(name, text)| (name, File { name, text })).collect()
});

/// The name of every file, without its extension.
#[cfg(test)]
pub(crate) fn file_names() -> impl Iterator<Item = &'static str> {
    FILES.keys().copied()
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct File {
    pub name: &'static str,
    pub text: &'static str,
}

impl File {
    /// These files and all their dependencies, with each file after those that it uses.
    pub fn with_all_used(names: impl IntoIterator<Item = &'static str>) -> Vec<Self> {
        fn add(name: &str, files: &mut Vec<File>) {
            if files.iter().all(|file| file.name != name) {
                FILES[name].header("uses").for_each(|used| add(used, files));
                files.push(FILES[name]);
            }
        }
        let mut files = Vec::new();
        names.into_iter().for_each(|name| add(name, &mut files));
        files
    }

    /// Whether a kernel contains only one copy of this file, however many of its parts use it.
    pub fn is_shared(self) -> bool {
        self.name.starts_with("shared/")
    }

    /// The names on its `// KIND: a, b` lines.
    pub fn header(self, kind: &'static str) -> impl Iterator<Item = &'static str> {
        let comments = self.text.lines().map_while(|line| line.strip_prefix("//"));
        let lists = comments.filter_map(move |line| line.trim().strip_prefix(kind)?.strip_prefix(':'));
        lists.flat_map(|list| list.split(',')).map(str::trim)
    }

    /// The names that it declares outside any function.
    pub fn declared(self) -> impl Iterator<Item = &'static str> {
        self.text.lines().filter(|line| !line.starts_with(' ')).filter_map(|line| {
            let plain = ["fn ", "const ", "struct "].into_iter().find_map(|keyword| line.strip_prefix(keyword));
            let rest = plain.or_else(|| Some(code_of(line).split_once("var<")?.1.split_once("> ")?.1))?;
            tokens(rest).next()
        })
    }
}

/// A line without its comment.
pub(super) fn code_of(line: &str) -> &str {
    line.split_once("//").map_or(line, |(code, _)| code)
}

/// Splits text into words and the runs of other characters between them.
pub(super) fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    let in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    std::iter::from_fn(move || {
        let is_word = in_word(text.chars().next()?);
        let token;
        (token, text) = text.split_at(text.find(|letter| in_word(letter) != is_word).unwrap_or(text.len()));
        Some(token)
    })
}
