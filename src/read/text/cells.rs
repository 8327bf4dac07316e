//! Parses one cell of a text table as a number, a missing value or text.

/// How R, pandas, spreadsheets and databases write a missing value.
const MISSING: [&str; 8] = ["", "NA", "N/A", "#N/A", "<NA>", "NaN", "NULL", "?"];
/// These mean "missing" in a numeric column, but in a target column they could be class names.
const MISSING_NUMBER: [&str; 4] = ["None", "-", ".", "missing"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cell {
    Number(f64),
    /// A number with a decimal comma.
    CommaNumber(f64),
    Missing,
    Text,
}

impl Cell {
    pub fn read(cell: &[u8]) -> Self {
        match fast_float2::parse::<f64, _>(cell) {
            Ok(value) if value.is_nan() => Self::Missing,
            Ok(value) => Self::Number(value),
            Err(_) => Self::read_unusual(&String::from_utf8_lossy(cell)),
        }
    }

    fn read_unusual(cell: &str) -> Self {
        if is_one_of(cell.trim(), &MISSING) {
            return Self::Missing;
        }
        // Fortran writes a double's exponent with a D.
        let usual = cell.trim().replace('−', "-").replace(',', ".").replace("D+", "e+").replace("D-", "e-");
        match fast_float2::parse(usual) {
            Ok(value) if !cell.contains(',') => Self::Number(value),
            Ok(value) if !cell.starts_with(',') && !cell.ends_with(',') => Self::CommaNumber(value),
            _ => Self::Text,
        }
    }

    /// Reads a cell that cannot be a class name, so `true` and `false` are 1 and 0, and words such as `None` are
    /// missing.
    pub fn read_as_number(cell: &[u8]) -> Self {
        match Self::read(cell) {
            Self::Text if cell.eq_ignore_ascii_case(b"true") => Self::Number(1.0),
            Self::Text if cell.eq_ignore_ascii_case(b"false") => Self::Number(0.0),
            Self::Text if is_one_of(&String::from_utf8_lossy(cell), &MISSING_NUMBER) => Self::Missing,
            other => other,
        }
    }

    pub fn number(self) -> Option<f64> {
        if let Self::Number(value) | Self::CommaNumber(value) = self { Some(value) } else { None }
    }
}

/// A fast path for unsigned integers of up to nine digits, such as the pixels that fill most large tables.
pub(super) fn small_whole_number(cell: &[u8]) -> Option<f64> {
    let digits = (1..=9).contains(&cell.len()).then_some(cell)?;
    digits.iter().try_fold(0, |value, byte| Some(10 * value + char::from(*byte).to_digit(10)?)).map(f64::from)
}

fn is_one_of(cell: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(cell))
}

/// Whether the comma could be a thousands separator instead of a decimal mark, as in `1,234`.
pub(super) fn could_be_thousands(cell: &[u8]) -> bool {
    let digits = cell.strip_prefix(b"-").unwrap_or(cell);
    matches!(digits, [b'1'..=b'9', between @ .., b',', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9'] if between.len() <= 2)
}

/// Decodes a name or label. If it has undecodable bytes, the error uses `place` to say where the cell is.
pub(super) fn text_of(cell: &[u8], place: impl FnOnce() -> String) -> crate::Result<&str> {
    match std::str::from_utf8(cell) {
        Ok(text) if !text.contains(char::REPLACEMENT_CHARACTER) => Ok(text),
        _ => crate::read::refuse!(
            "{} is {}, which is not UTF-8 or the encoding that was named; save the file as UTF-8, or give its \
             encoding, such as --encoding windows-1252",
            place(),
            quoted(cell)
        ),
    }
}

/// Quotes a cell or line for a message, escaping control characters and truncating it if it is long.
pub(super) fn quoted(text: &[u8]) -> String {
    let readable = |chunk: std::str::Utf8Chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii());
    let text: String = text.utf8_chunks().map(readable).collect();
    let escaped = |letter: char| if letter.is_control() { letter.escape_debug().to_string() } else { letter.into() };
    let shown: String = text.chars().take(40).map(escaped).collect();
    format!("`{shown}{}`", if text.chars().nth(40).is_some() { "…" } else { "" })
}
