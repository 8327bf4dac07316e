//! Which of a table's columns are inputs, targets and derivatives.

use super::columns::Columns;
use super::layout::Layout;
use super::target_columns::TargetColumns;
use crate::data::files::{ReadOptions, refuse};
use crate::data::schema::{counted, listed};
use crate::error::ensure;
use crate::{Result, Schema};
use std::collections::HashMap;

/// Columns by their roles, each counted from 0. Any other is not read.
#[derive(Default)]
pub(super) struct Roles {
    pub inputs: Vec<usize>,
    pub targets: Vec<usize>,
    /// K×D, with `None` where the table has no such column; or empty.
    pub dydx: Vec<Option<usize>>,
    /// Whether the last column is the target only because nothing said otherwise.
    pub by_default: bool,
    /// As the schema to fit spells them, where columns were matched to it. Empty without a header.
    pub input_names: Vec<String>,
    pub target_names: Vec<String>,
}

impl Roles {
    /// In a table of examples.
    pub fn of_examples(layout: &Layout, options: &ReadOptions) -> Result<Self> {
        let (mut columns, like) = (Columns::new(layout), options.like.as_ref());
        for word in &options.ignore {
            match columns.find(word) {
                // A companion of the training set need not have the columns that were ignored there.
                Err(_) if like.is_some() => {}
                found => columns.ignore(found?),
            }
        }
        let matched = like.filter(|like| !like.input_names.is_empty() && !layout.names.is_empty());
        let named_inputs = matched.map(|like| take_inputs(&mut columns, like)).transpose()?;
        let TargetColumns { columns: targets, by_default } = columns.choose_targets(matched.is_some(), options)?;
        columns.take(targets.iter().copied());
        let derivatives = match &options.dydx_columns {
            Some(pattern) => take_derivatives(&mut columns, pattern, &targets, like.is_some())?,
            None => HashMap::new(),
        };
        let inputs = named_inputs.unwrap_or_else(|| columns.free());
        ensure!(
            !inputs.is_empty(),
            Data,
            "no column is left for the inputs; if the targets are elsewhere, give --targets"
        );
        if let Some(expected) = like.map(|like| like.inputs).filter(|&expected| expected != inputs.len()) {
            let (found, targets) = (counted(inputs.len(), "input column"), counted(targets.len(), "target"));
            refuse!(
                "the table has {found} and {targets}, but {expected} inputs are expected; \
                 see --ignore COLUMN and --target-column"
            )
        }
        let pairs = targets.iter().flat_map(|&y| inputs.iter().map(move |&x| (y, x)));
        Ok(Self {
            dydx: pairs.filter(|_| !derivatives.is_empty()).map(|pair| derivatives.get(&pair).copied()).collect(),
            input_names: matched.map_or_else(|| layout.names_of(&inputs), |like| like.input_names.clone()),
            target_names: target_names(layout, &targets, like),
            inputs,
            targets,
            by_default,
        })
    }

    /// In a table that holds only targets.
    pub fn of_targets(layout: &Layout, options: &ReadOptions) -> Result<Self> {
        let columns = Columns::new(layout);
        let asked = columns.asked_targets(options)?;
        let (targets, like) = if asked.is_empty() { (columns.free(), None) } else { (asked, options.like.as_ref()) };
        // A lone column cannot be mistaken for another, whatever it is called.
        let like = like.or(options.like.as_ref().filter(|_| targets.len() == 1));
        Ok(Self { target_names: target_names(layout, &targets, like), targets, ..Self::default() })
    }

    /// In a table that holds one array.
    pub fn of_array(layout: &Layout) -> Self {
        Self { inputs: Columns::new(layout).free(), ..Self::default() }
    }

    /// Where the targets stand among the input and target columns.
    pub fn target_positions(&self) -> Vec<usize> {
        let before = |target: &usize| self.inputs.iter().chain(&self.targets).filter(|&column| column < target).count();
        self.targets.iter().map(before).collect()
    }

    /// A line for each role that some column has.
    pub fn notes(&self, layout: &Layout) -> Vec<String> {
        let dydx: Vec<usize> = self.dydx.iter().flatten().copied().collect();
        let mut unread = Columns::new(layout);
        unread.take(self.inputs.iter().chain(&self.targets).chain(&dydx).copied());
        let ignored = unread.free();
        let roles = [("input", &self.inputs), ("target", &self.targets), ("derivative", &dydx), ("ignored", &ignored)];
        let note = |(role, columns): (&str, &Vec<usize>)| {
            format!("{role} column{}: {}", if columns.len() > 1 { "s" } else { "" }, listed(&layout.titles(columns)))
        };
        let mut notes: Vec<String> = roles.into_iter().filter(|(_, columns)| !columns.is_empty()).map(note).collect();
        let (unknown, all) = (self.dydx.len() - dydx.len(), self.dydx.len());
        if unknown > 0 {
            notes.push(format!("{unknown} of {all} derivatives have no column, and are unknown"));
        }
        notes
    }
}

fn target_names(layout: &Layout, targets: &[usize], like: Option<&Schema>) -> Vec<String> {
    let own = layout.names_of(targets);
    like.filter(|like| like.target_names.len() == own.len()).map_or(own, |like| like.target_names.clone())
}

fn take_inputs(columns: &mut Columns, like: &Schema) -> Result<Vec<usize>> {
    let (mut inputs, mut missing, names) = (Vec::new(), Vec::new(), &columns.layout.names);
    for name in &like.input_names {
        let found = columns.free_named(name);
        columns.take(found);
        found.map_or_else(|| missing.push(name.clone()), |column| inputs.push(column));
    }
    let (missing, present) = (listed(&missing), listed(names));
    ensure!(missing.is_empty(), Data, "input columns are missing or ignored: {missing}; the table has {present}");
    let is_wanted = |name: &&String| like.input_names.contains(name);
    if let Some(twin) = columns.free().into_iter().map(|column| &names[column]).find(is_wanted) {
        refuse!("two columns are named `{twin}`")
    }
    Ok(inputs)
}

/// Finds the targets' derivative columns, by their y and x. Those of ignored columns are ignored too.
fn take_derivatives(
    columns: &mut Columns,
    pattern: &str,
    targets: &[usize],
    optional: bool,
) -> Result<HashMap<(usize, usize), usize>> {
    ensure!(
        pattern.contains("{x}") && (pattern.contains("{y}") || targets.len() <= 1),
        Setting,
        "--dydx-columns needs {{x}}, and with several targets {{y}}, as in 'd{{y}}_d{{x}}'; `{pattern}` lacks one"
    );
    // Another output's derivatives are no inputs either.
    let mut found = columns.derivatives(pattern);
    columns.take(found.values().copied());
    if let Some(&(y, _)) = found.keys().filter(|&&(y, _)| pattern.contains("{y}") && columns.is_free(y)).min() {
        let y = columns.layout.title(y);
        ensure!(optional, Data, "column {y} has derivatives, so it is no input; add it to --target-column or --ignore");
    }
    found.retain(|(y, _), _| targets.contains(y));
    ensure!(
        optional || found.keys().any(|&(_, x)| columns.is_free(x)),
        Data,
        "no column is named like `{pattern}`, with {{y}} a target ({}) and {{x}} an input; see --target-column",
        listed(&columns.layout.titles(targets))
    );
    Ok(found)
}
