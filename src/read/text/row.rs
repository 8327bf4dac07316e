//! Parses the cells of one row, and builds the error messages for bad cells.

use super::cells::{Cell, could_be_thousands, quoted, small_whole_number, text_of};
use super::layout::Layout;
use super::roles::Roles;
use crate::Result;
use crate::data::matrix::Content;
use crate::data::schema::counted;
use crate::error::ensure;
use crate::read::refuse;

/// Labels that mark the last row of a spreadsheet as a summary rather than an example.
const SUMMARIES: [&str; 5] = ["total", "totals", "grand total", "sum", "mean"];

/// What to do with a row that has a missing cell.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Missing {
    Drop,
    /// Fail, and suggest the options that would help, such as `--drop-incomplete`.
    Offer,
    /// Fail without suggesting those options, because they do not apply to this file.
    Refuse,
}

#[derive(Clone, Copy, PartialEq)]
enum Expect {
    Anything,
    Number,
    NumberOrUnknown,
    NumberOrClass,
    Weight,
}

pub(super) struct RowReader<'a> {
    /// The current row's value in each column. An entry is meaningless if its column is not read or holds a class name.
    pub numbers: Vec<f64>,
    /// If there is a single target column, its text as written and its parsed value.
    pub label: (String, Cell),
    /// The known class names, which override words for "missing" such as `NA`. `None` if any such word may be a class.
    pub classes: Option<&'a [String]>,
    layout: &'a Layout,
    expected: Vec<Expect>,
    missing: Missing,
    roles: &'a Roles,
    /// The number of the current row's targets and derivatives that are unknown.
    unknown_cells: usize,
    line: u64,
    /// A description and the line number of the first cell that is one of [`SUMMARIES`].
    first_summary: Option<(String, u64)>,
    /// Descriptions of the first cell with a decimal point and the first with a decimal comma. A file may not have
    /// both.
    first_point: Option<String>,
    first_comma: Option<String>,
    /// Whether the commas in numbers are known not to separate thousands.
    comma_is_decimal: bool,
}

impl<'a> RowReader<'a> {
    pub fn new(layout: &'a Layout, roles: &'a Roles, content: Content, missing: Missing) -> Self {
        let mut expected = vec![Expect::Anything; layout.width];
        let input = if content == Content::Slopes { Expect::NumberOrUnknown } else { Expect::Number };
        let target = match roles.targets.len() {
            1 => Expect::NumberOrClass,
            _ if roles.allows_unknown_values => Expect::NumberOrUnknown,
            _ => Expect::Number,
        };
        roles.inputs.iter().for_each(|&column| expected[column] = input);
        roles.targets.iter().for_each(|&column| expected[column] = target);
        roles.dydx.iter().flatten().for_each(|&column| expected[column] = Expect::NumberOrUnknown);
        roles.weights.iter().for_each(|&column| expected[column] = Expect::Weight);
        Self {
            numbers: vec![0.0; layout.width],
            label: (String::new(), Cell::Text),
            classes: Some(&[]),
            layout,
            expected,
            missing,
            roles,
            unknown_cells: 0,
            line: 0,
            first_summary: None,
            first_point: None,
            first_comma: None,
            comma_is_decimal: layout.separator == b';',
        }
    }

    /// Parses a row. Returns false if it has a missing cell and should be dropped.
    pub fn read<'c>(&mut self, cells: impl Iterator<Item = &'c [u8]>, line: u64) -> Result<bool> {
        (self.line, self.unknown_cells) = (line, 0);
        let (width, mut count, mut outcome) = (self.layout.width, 0, Ok(true));
        for (column, cell) in cells.enumerate() {
            if column < width || !cell.is_empty() {
                count = column + 1;
            }
            if column >= width {
                continue;
            }
            if let Some(value) = small_whole_number(cell).filter(|_| self.expected[column] != Expect::NumberOrClass) {
                self.numbers[column] = value;
                continue;
            }
            if matches!(self.expected[column], Expect::Anything | Expect::NumberOrClass)
                && self.first_summary.is_none()
                && SUMMARIES.iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
            {
                self.first_summary = Some((self.describe(column, cell), line));
            }
            if self.expected[column] != Expect::Anything && outcome.is_ok() {
                match self.read_cell(column, cell) {
                    Ok(true) => {}
                    incomplete_or_wrong => outcome = incomplete_or_wrong,
                }
            }
        }
        // Report a wrong cell count first, since it is the likely cause of any bad cell.
        ensure!(
            count == width,
            Data,
            "line {line} has {}, but the table has {}",
            counted(count, "cell"),
            counted(width, "column")
        );
        if !outcome? {
            return Ok(false);
        }
        let has_failed = self.has_nothing_to_fit();
        ensure!(
            !has_failed || self.missing == Missing::Drop,
            Data,
            "line {line} has no target and no derivative; leave out such rows with --drop-incomplete"
        );
        Ok(!has_failed)
    }

    /// Whether all of the row's targets and derivatives are missing, as those of a failed run are.
    fn has_nothing_to_fit(&self) -> bool {
        let Roles { targets, dydx, allows_unknown_values, .. } = self.roles;
        *allows_unknown_values
            && !targets.is_empty()
            && !dydx.is_empty()
            && self.unknown_cells == targets.len() + dydx.iter().flatten().count()
    }

    /// Parses a row whose cells are all empty. Returns false if it should be dropped.
    pub fn read_empty(&mut self, line: u64) -> Result<bool> {
        self.read(std::iter::repeat_n(&[][..], self.layout.width), line)
    }

    /// Checks for ambiguities that show only at the end of the file: a summary row, or commas that may mark thousands.
    pub fn finish(&self, rows: usize) -> Result<()> {
        if let Some((cell, _)) = self.first_summary.as_ref().filter(|(_, line)| *line == self.line && rows > 2) {
            refuse!("{cell}, so that row seems to sum up the table; delete it, or if it is an example move it up")
        }
        match &self.first_comma {
            Some(first) if !self.comma_is_decimal => {
                refuse!(
                    "{first}, whose comma could mark decimals or thousands; write decimal points, and no thousands marks"
                )
            }
            _ => Ok(()),
        }
    }

    pub fn place(&self, column: usize) -> String {
        format!("line {}, column {}", self.line, self.layout.title(column))
    }

    fn describe(&self, column: usize, cell: &[u8]) -> String {
        format!("{} is {}", self.place(column), if cell.is_empty() { "empty".into() } else { quoted(cell) })
    }

    fn read_cell(&mut self, column: usize, cell: &[u8]) -> Result<bool> {
        let expected = self.expected[column];
        let read =
            if expected == Expect::NumberOrClass { self.read_label(column, cell)? } else { Cell::read_as_number(cell) };
        let may_be_unknown = expected == Expect::NumberOrUnknown
            || expected == Expect::NumberOrClass && self.roles.allows_unknown_values;
        self.numbers[column] = match read {
            Cell::Number(value) | Cell::CommaNumber(value) => {
                ensure!(
                    (value as f32).is_finite(),
                    Data,
                    "{}; values must be finite and within ±3.4e38",
                    self.describe(column, cell)
                );
                ensure!(
                    expected != Expect::Weight || value >= 0.0,
                    Data,
                    "{}; a weight must be 0 or more",
                    self.describe(column, cell)
                );
                self.check_decimal_mark(column, cell, matches!(read, Cell::CommaNumber(_)))?;
                value
            }
            Cell::Missing if may_be_unknown => {
                self.unknown_cells += 1;
                f64::NAN
            }
            Cell::Missing if self.missing == Missing::Drop => return Ok(false),
            Cell::Text if expected == Expect::NumberOrClass => f64::NAN,
            Cell::Missing | Cell::Text => refuse!("{}", self.refusal(column, cell, read)),
        };
        Ok(true)
    }

    /// Stores the single target's cell in `self.label`, and returns the kind of cell to validate it as.
    fn read_label(&mut self, column: usize, cell: &[u8]) -> Result<Cell> {
        let text = text_of(cell, || self.place(column))?;
        ensure!(
            !text.contains('\n'),
            Data,
            "{}, which spans lines; is a quote left open?",
            self.describe(column, cell)
        );
        let may_be_class = !matches!(text, "" | "NaN") && self.missing != Missing::Drop;
        let (kept, counted) = match Cell::read(cell) {
            Cell::Number(value) if !(value as f32).is_finite() => (Cell::Text, Cell::Text),
            Cell::Missing if self.classes.is_some_and(|known| known.iter().any(|class| class == text)) => {
                (Cell::Text, Cell::Text)
            }
            Cell::Missing if self.classes.is_none() && may_be_class => (Cell::Missing, Cell::Text),
            read => (read, read),
        };
        self.label.0.clear();
        self.label.0.push_str(text);
        self.label.1 = kept;
        Ok(counted)
    }

    fn check_decimal_mark(&mut self, column: usize, cell: &[u8], has_comma: bool) -> Result<()> {
        if has_comma {
            self.comma_is_decimal |= !could_be_thousands(cell);
            if self.first_comma.is_none() {
                self.first_comma = Some(self.describe(column, cell));
            }
        } else if self.first_point.is_none() && cell.contains(&b'.') {
            self.first_point = Some(self.describe(column, cell));
        }
        if let (Some(point), Some(comma)) = (&self.first_point, &self.first_comma) {
            refuse!("{comma}, but {point}; write all numbers with one decimal mark, and no thousands marks")
        }
        Ok(())
    }

    fn refusal(&self, column: usize, cell: &[u8], read: Cell) -> String {
        let (what, title) = (self.describe(column, cell), self.layout.title(column));
        let title = if title.contains(|letter: char| !letter.is_alphanumeric() && letter != '_') {
            format!("'{title}'")
        } else {
            title
        };
        match (read, self.missing) {
            (Cell::Missing, Missing::Refuse) => format!("{what}, a missing value; this file must be complete"),
            (Cell::Missing, _) if self.expected[column] == Expect::NumberOrClass => {
                let otherwise = if cell.is_empty() { "" } else { ", or if it is a class give --task classify" };
                format!("{what}, a missing target; leave out such rows with --drop-incomplete{otherwise}")
            }
            (Cell::Missing, _) if self.expected[column] == Expect::Weight => {
                format!("{what}, a missing weight; leave out such rows with --drop-incomplete")
            }
            (Cell::Missing, _) => {
                format!(
                    "{what}, a missing value; leave out such rows with --drop-incomplete, or the column with --ignore {title}"
                )
            }
            _ if self.expected[column] == Expect::Weight => format!("{what}, but a weight must be a number"),
            (_, Missing::Refuse) => format!("{what}, not a number"),
            _ => format!(
                "{what}, not a number; correct it, leave the column out with --ignore {title}, \
                 or if it holds the classes give --target-column {title}"
            ),
        }
    }
}
