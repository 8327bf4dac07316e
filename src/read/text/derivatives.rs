//! Recognises derivative columns by their names, and finds the target and input that each one refers to.

use super::columns::Columns;
use super::layout::plain;
use crate::Result;
use crate::error::ensure;
use crate::read::refuse;
use std::collections::HashMap;

/// A column that holds dy/dx, with the columns of y and x. `y` is `None` if the pattern has no `{y}`, which means the
/// table's only target.
#[derive(Clone, Copy)]
pub(super) struct Derivative {
    pub column: usize,
    pub y: Option<usize>,
    pub x: usize,
}

/// Whether the value of `--dydx-columns` is a pattern rather than a list of columns.
pub(super) fn is_pattern(text: &str) -> bool {
    text.contains(['{', '}'])
}

impl Columns<'_> {
    /// The free columns whose names match `pattern`. An exact match is tried first, to distinguish `t` from `T`.
    pub fn derivatives(&self, pattern: &str) -> Vec<Derivative> {
        let loose = plain(pattern);
        let derivative = |column: usize| {
            let name = &self.layout.names[column];
            let exact = fill(pattern, name, &|name| self.exactly_named(name));
            let (y, x) = exact.or_else(|| fill(&loose, &plain(name), &|name| self.loosely_named(name)))?;
            x.filter(|&x| x != column && y != Some(column)).map(|x| Derivative { column, y, x })
        };
        self.free().into_iter().filter(|_| !self.layout.names.is_empty()).filter_map(derivative).collect()
    }

    /// Fails if a free column is named like a derivative, so that it does not become an input by mistake.
    pub fn refuse_derivatives(&self) -> Result<()> {
        for pattern in ["d{y}_d{x}", "grad_{x}"] {
            if let Some(found) = self.derivatives(pattern).first() {
                refuse!(
                    "column {} is named as a derivative, so it is no input; train on such columns with \
                     --dydx-columns '{pattern}', leave them out with --ignore, or if they are inputs rename them",
                    self.layout.title(found.column)
                )
            }
        }
        Ok(())
    }
}

/// Matches `name` to `pattern`, in which `{y}` and `{x}` stand for column names. Returns those two columns.
fn fill(pattern: &str, name: &str, find: &dyn Fn(&str) -> Option<usize>) -> Option<(Option<usize>, Option<usize>)> {
    /// The longest column name that is tried, in bytes. The limit keeps the search short.
    const LONGEST_NAME: usize = 256;
    let Some(at) = ["{y}", "{x}"].iter().filter_map(|hole| pattern.find(hole)).min() else {
        return (pattern == name).then_some((None, None));
    };
    let name = name.strip_prefix(&pattern[..at])?;
    (1..=name.len().min(LONGEST_NAME)).rev().filter(|&end| name.is_char_boundary(end)).find_map(|end| {
        let column = find(&name[..end])?;
        let (y, x) = fill(&pattern[at + 3..], &name[end..], find)?;
        Some(if pattern[at..].starts_with("{y}") { (Some(column), x) } else { (y, Some(column)) })
    })
}

/// Orders the columns of a side table (one that accompanies the examples) into consecutive vectors, each with one slot
/// per name in `entries`, such as the input names. A column's name starts or ends with its entry's name, and the rest
/// identifies its vector. If `vectors` names the vectors, such as after the targets, they follow that order.
///
/// Returns the column for each slot, or `None` if no column's name contains an entry's name.
pub(super) fn arrange(
    columns: &[(usize, &str)],
    entries: &[String],
    vectors: &[String],
) -> Result<Option<Vec<Option<usize>>>> {
    // Exact spellings are kept too, since they are the only way to distinguish entries such as `t` and `T`.
    let mut known: HashMap<String, usize> = entries.iter().map(|name| plain(name)).zip(0..).collect();
    known.extend(entries.iter().cloned().zip(0..));
    let find = |name: &str| known.get(name).or_else(|| known.get(&plain(name))).copied();
    let is_mark = |letter: char| !letter.is_alphanumeric();
    let cuts = |name: &str| (0..=name.len()).filter(|&at| name.is_char_boundary(at)).collect::<Vec<_>>();
    let by_end = |name: &str| {
        let name = name.trim_end_matches([')', ']']);
        let parts = cuts(name).into_iter().map(|at| name.split_at(at));
        let mut parts = parts.filter(|(rest, _)| {
            matches!(*rest, "" | "g" | "G") || rest.ends_with(|end| is_mark(end) || matches!(end, 'd' | 'D'))
        });
        parts.find_map(|(rest, entry)| Some((plain(rest), find(entry)?)))
    };
    let by_start = |name: &str| {
        let mut parts =
            cuts(name).into_iter().rev().map(|at| name.split_at(at)).filter(|(_, rest)| rest.starts_with(is_mark));
        parts.find_map(|(entry, rest)| Some((plain(rest), find(entry)?)))
    };
    let readings = [&by_start as &dyn Fn(&str) -> _, &by_end]
        .map(|read| columns.iter().map(|(_, name)| read(name)).collect::<Vec<_>>());
    let reading = readings.into_iter().max_by_key(|reading| reading.iter().flatten().count()).expect("two readings");
    if reading.iter().all(Option::is_none) {
        return Ok(None);
    }

    let cure = "name each column after its own, or delete the header to match them by position";
    let vectors: Vec<String> = vectors.iter().map(|name| plain(name)).collect();
    let (mut arranged, mut places) = (Vec::new(), HashMap::new());
    for (&(column, name), read) in columns.iter().zip(reading) {
        let Some((rest, entry)) = read else {
            refuse!("column {name} is named after none of the data's columns; {cure}")
        };
        let next = places.len();
        let vector = *places.entry(rest).or_insert_with_key(|rest| {
            let named = (0..vectors.len()).filter(|&at| rest.contains(&vectors[at]));
            // In `dlift_d`, the target is `lift` and not `d` or `f`.
            named.max_by_key(|&at| (vectors[at].len(), vectors[at] != "d")).unwrap_or(next)
        });
        arranged.resize(arranged.len().max(vectors.len().max(vector + 1) * entries.len()), None);
        let is_new = arranged[vector * entries.len() + entry].replace(column).is_none();
        ensure!(is_new, Data, "column {name} and another are both for `{}`; {cure}", entries[entry]);
    }
    Ok(Some(arranged))
}
