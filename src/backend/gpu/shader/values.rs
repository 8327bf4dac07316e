//! Converts the host's values to WGSL constants and uniform settings.

/// A value that can be written as a WGSL constant expression.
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
        constructor(&format!("vec{N}"), self)
    }
}

impl<T: Literal + Default> Literal for Vec<T> {
    /// WGSL has no empty arrays, so an empty list gets one entry.
    fn literal(&self) -> String {
        if self.is_empty() { constructor("array", &[T::default()]) } else { constructor("array", self) }
    }
}

/// A value that a kernel reads from a uniform buffer, so that a change to it needs no new compilation.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Setting {
    pub wgsl_type: String,
    pub words: Vec<u32>,
}

impl From<f32> for Setting {
    fn from(value: f32) -> Self {
        Self { wgsl_type: "f32".into(), words: vec![value.to_bits()] }
    }
}

impl From<usize> for Setting {
    fn from(value: usize) -> Self {
        Self { wgsl_type: "u32".into(), words: vec![value as u32] }
    }
}

/// Makes a WGSL array. Each entry is a `vec4f` if `N` is 4, and otherwise a matrix with `N / 4` columns of four.
impl<const N: usize> From<Vec<[f32; N]>> for Setting {
    fn from(mut entries: Vec<[f32; N]>) -> Self {
        entries.resize(entries.len().max(1), [0.0; N]);
        let entry = if N == 4 { "vec4f".into() } else { format!("mat{}x4f", N / 4) };
        let words = entries.as_flattened().iter().map(|value| value.to_bits()).collect();
        Self { wgsl_type: format!("array<{entry}, {}>", entries.len()), words }
    }
}
