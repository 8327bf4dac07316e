//! Which of a table's columns are inputs, targets and derivatives.

use super::layout::Layout;
use crate::data::files::{Labels, ReadOptions, refuse};
use crate::data::schema::{counted, listed};
use crate::error::ensure;
use crate::{Result, Schema, Task};
use std::collections::HashMap;

/// Columns by their roles, each counted from 0. Any other is not read.
#[derive(Debug, Default)]
pub(super) struct Roles {
    pub inputs: Vec<usize>,
    pub targets: Vec<usize>,
    /// K×D, with `None` where the table has no such column; or empty.
    pub dydx: Vec<Option<usize>>,
    /// Whether the last column is the target only because nothing said otherwise.
    pub by_default: bool,
}

/// A table's columns, and those among them that have no role yet.
pub(super) struct Columns<'a> {
    layout: &'a Layout,
    by_name: HashMap<&'a str, usize>,
    free: Vec<bool>,
}

impl<'a> Columns<'a> {
    pub fn new(layout: &'a Layout) -> Self {
        let by_name = layout.names.iter().map(String::as_str).zip(0..layout.width).rev().collect();
        Self { layout, by_name, free: (0..layout.width).map(|column| column > 0 || !layout.indexed).collect() }
    }

    /// The roles in a table of examples.
    pub fn examples(mut self, options: &ReadOptions) -> Result<Roles> {
        let like = options.like.as_ref();
        for word in &options.ignore {
            match self.find(word) {
                // A companion of the training set need not have the columns that were ignored there.
                Err(_) if like.is_some() => {}
                found => self.take(&[found?]),
            }
        }
        let named_like = like.filter(|like| !like.input_names.is_empty() && !self.layout.names.is_empty());
        let named_inputs = named_like.map(|like| self.take_inputs(like)).transpose()?;
        let mut roles = Roles::default();
        let expected_inputs = like.map(|like| like.inputs).or(options.shape.map(|shape| shape.inputs()));
        let spare = match expected_inputs {
            Some(inputs) if named_inputs.is_none() => self.free().count().saturating_sub(inputs),
            _ => self.free().count(),
        };
        let none = options.target_columns.iter().any(|word| word == "none" && !self.by_name.contains_key("none"));
        // Where the inputs use up the columns, a target is looked for only to say what is wrong.
        let insisted = match like {
            Some(_) => named_inputs.is_some() && options.labels == Labels::Required,
            None => !options.target_columns.is_empty(),
        };
        if options.targets.is_none() && !none && (spare > 0 || insisted) {
            self.choose_targets(&mut roles, spare, named_inputs.is_some(), options)?;
        }
        self.take(&roles.targets);
        let derivatives = match &options.dydx_columns {
            Some(pattern) => self.take_derivatives(pattern, &roles.targets, like.is_some())?,
            None => HashMap::new(),
        };
        roles.inputs = named_inputs.unwrap_or_else(|| self.free().collect());
        ensure!(
            !roles.inputs.is_empty(),
            Data,
            "no column is left for the inputs; if the targets are elsewhere, give --targets"
        );
        if !derivatives.is_empty() {
            let pairs = roles.targets.iter().flat_map(|&y| roles.inputs.iter().map(move |&x| (y, x)));
            roles.dydx = pairs.map(|pair| derivatives.get(&pair).copied()).collect();
        }
        if let Some(expected) = like.map(|like| like.inputs).filter(|&inputs| inputs != roles.inputs.len()) {
            let (found, targets) =
                (counted(roles.inputs.len(), "input column"), counted(roles.targets.len(), "target"));
            refuse!(
                "the table has {found} and {targets}, but {expected} inputs are expected; see --ignore COLUMN and --target-column"
            )
        }
        Ok(roles)
    }

    /// The roles in a table that holds only targets.
    pub fn targets(self, options: &ReadOptions) -> Result<Roles> {
        let known = options.like.as_ref().and_then(|like| self.find_targets(like));
        let chosen = options.target_columns.iter().filter(|&word| word != "none").map(|word| self.find(word));
        let mut targets = known.map_or_else(|| chosen.collect(), Ok)?;
        if targets.is_empty() {
            targets = self.free().collect();
        }
        Ok(Roles { targets, ..Roles::default() })
    }

    /// The roles in a table that holds one array.
    pub fn array(self) -> Roles {
        Roles { inputs: self.free().collect(), ..Roles::default() }
    }

    /// `spare` columns are there besides the inputs, as far as their number is known.
    fn choose_targets(&self, roles: &mut Roles, spare: usize, matched: bool, options: &ReadOptions) -> Result<()> {
        let like = options.like.as_ref().filter(|like| like.task.is_some());
        let required = options.labels == Labels::Required;
        let free: Vec<usize> = self.free().collect();
        if let Some(targets) = like.and_then(|like| self.find_targets(like)) {
            roles.targets = targets;
        } else if !options.target_columns.is_empty() {
            match options.target_columns.iter().map(|word| self.find_free(word)).collect() {
                Err(_) if like.is_some() && !required => {}
                found => roles.targets = found?,
            }
        } else if let Some(like) = like {
            let one_column = like.task == Some(Task::Classify) && spare == 1;
            if matched && !like.target_names.is_empty() {
                let names = listed(&like.target_names);
                ensure!(
                    !required,
                    Data,
                    "the target column `{names}` is missing; if it has another name, give --target-column"
                );
            } else if !matched && like.target_positions.len() == spare {
                roles.targets = like.target_positions.iter().filter_map(|&at| free.get(at).copied()).collect();
            } else if one_column || spare == like.outputs {
                roles.targets = free[free.len() - spare..].to_vec();
            }
        } else {
            let differentiated = options.dydx_columns.as_ref().and_then(|pattern| {
                let has_derivative = |&y: &usize| free.iter().any(|&x| self.derivative(pattern, y, x).is_some());
                let is_derivative = |y: &usize| free.iter().any(|&x| self.derivative(pattern, *y, x) == Some(*y));
                free.iter().copied().rev().find(|y| has_derivative(y) && !is_derivative(y))
            });
            roles.targets = Vec::from_iter(differentiated.or(free.last().copied()));
            roles.by_default = true;
        }
        Ok(())
    }

    /// The schema's target columns by name, if all are here. One-hot columns are named after the classes.
    fn find_targets(&self, like: &Schema) -> Option<Vec<usize>> {
        let one_hot = like.target_names.is_empty() && like.target_positions.len() > 1;
        let names = if one_hot { &like.classes } else { &like.target_names };
        let found: Option<Vec<usize>> = names.iter().map(|name| self.named(name).filter(|&at| self.free[at])).collect();
        found.filter(|columns| !columns.is_empty())
    }

    fn take_inputs(&mut self, like: &Schema) -> Result<Vec<usize>> {
        let (mut inputs, mut missing) = (Vec::new(), Vec::new());
        for name in &like.input_names {
            match self.named(name).filter(|&column| self.free[column]) {
                Some(column) => {
                    self.free[column] = false;
                    inputs.push(column);
                }
                None => missing.push(name.clone()),
            }
        }
        let (missing, present) = (listed(&missing), listed(&self.layout.names));
        ensure!(missing.is_empty(), Data, "input columns are missing or ignored: {missing}; the table has {present}");
        if let Some(twin) = self.free().find(|&column| like.input_names.contains(&self.layout.names[column])) {
            refuse!("two columns are named `{}`", self.layout.names[twin])
        }
        Ok(inputs)
    }

    /// Finds the columns that `pattern` names, by their y and x. That of an ignored column is ignored too.
    fn take_derivatives(
        &mut self,
        pattern: &str,
        targets: &[usize],
        optional: bool,
    ) -> Result<HashMap<(usize, usize), usize>> {
        ensure!(
            pattern.contains("{x}") && (pattern.contains("{y}") || targets.len() <= 1),
            Setting,
            "--dydx-columns needs {{x}}, and with several targets {{y}}, as in 'd{{y}}_d{{x}}'; `{pattern}` lacks one"
        );
        let width = self.layout.width;
        let pairs = (0..width).filter(|&y| !self.free[y]).flat_map(|y| (0..width).map(move |x| (y, x)));
        let found: HashMap<_, _> = pairs.filter_map(|(y, x)| Some(((y, x), self.derivative(pattern, y, x)?))).collect();
        ensure!(
            optional || found.keys().any(|&(y, x)| targets.contains(&y) && self.free[x]),
            Data,
            "no column is named like `{pattern}`, with {{y}} a target ({}) and {{x}} an input; see --target-column",
            listed(&self.layout.titles(targets))
        );
        self.take(&found.values().copied().collect::<Vec<_>>());
        Ok(found.into_iter().filter(|((y, _), _)| targets.contains(y)).collect())
    }

    fn derivative(&self, pattern: &str, y: usize, x: usize) -> Option<usize> {
        let name = pattern.replace("{y}", self.layout.names.get(y)?).replace("{x}", self.layout.names.get(x)?);
        self.by_name.get(name.as_str()).copied().filter(|&column| self.free[column])
    }

    fn free(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.free.len()).filter(|&column| self.free[column])
    }

    fn take(&mut self, columns: &[usize]) {
        columns.iter().for_each(|&column| self.free[column] = false);
    }

    /// The column of this name, or else the only one that differs from it just in case, spaces and underscores.
    fn named(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied().or_else(|| {
            let plain = |name: &str| name.trim().to_lowercase().replace([' ', '_'], "");
            let wanted = plain(name);
            let mut alike = (0..self.layout.names.len()).filter(|&column| plain(&self.layout.names[column]) == wanted);
            alike.next().filter(|_| alike.next().is_none())
        })
    }

    /// Resolves a name, a number from 1, `first` or `last`.
    fn find(&self, word: &str) -> Result<usize> {
        let width = self.layout.width;
        let found = self.named(word).or_else(|| match word.trim() {
            "first" => self.free().next(),
            "last" => self.free().next_back(),
            number => number.parse::<usize>().ok()?.checked_sub(1).filter(|&column| column < width),
        });
        match found {
            Some(column) => Ok(column),
            None if self.layout.names.is_empty() => {
                refuse!("there is no column `{word}`; with no header, give first, last or a number from 1 to {width}")
            }
            None => refuse!("there is no column `{word}`; the table has {}", listed(&self.layout.names)),
        }
    }

    fn find_free(&self, word: &str) -> Result<usize> {
        let column = self.find(word)?;
        ensure!(self.free[column], Data, "column `{word}` cannot be a target, since it is ignored or an input");
        Ok(column)
    }
}

impl Layout {
    /// A column's name, or else its number from 1; either way, what the options take.
    pub fn title(&self, column: usize) -> String {
        self.names.get(column).filter(|name| !name.is_empty()).cloned().unwrap_or_else(|| (column + 1).to_string())
    }

    pub fn titles(&self, columns: &[usize]) -> Vec<String> {
        columns.iter().map(|&column| self.title(column)).collect()
    }

    /// Empty where the table has no header.
    pub fn names_of(&self, columns: &[usize]) -> Vec<String> {
        if self.names.is_empty() { Vec::new() } else { self.titles(columns) }
    }
}

impl Roles {
    /// Where the targets stand among the input and target columns.
    pub fn target_positions(&self) -> Vec<usize> {
        let before = |target: &usize| self.inputs.iter().chain(&self.targets).filter(|&column| column < target).count();
        self.targets.iter().map(before).collect()
    }

    /// A line for each role that some column has.
    pub fn notes(&self, layout: &Layout) -> Vec<String> {
        let dydx: Vec<usize> = self.dydx.iter().flatten().copied().collect();
        let mut unread: Vec<bool> = (0..layout.width).map(|column| column > 0 || !layout.indexed).collect();
        self.inputs.iter().chain(&self.targets).chain(&dydx).for_each(|&column| unread[column] = false);
        let ignored: Vec<usize> = (0..layout.width).filter(|&column| unread[column]).collect();
        let roles = [("input", &self.inputs), ("target", &self.targets), ("derivative", &dydx), ("ignored", &ignored)];
        let note = |(role, columns): (&str, &Vec<usize>)| {
            format!("{role} column{}: {}", if columns.len() > 1 { "s" } else { "" }, listed(&layout.titles(columns)))
        };
        let mut notes: Vec<String> = roles.into_iter().filter(|(_, columns)| !columns.is_empty()).map(note).collect();
        if layout.indexed {
            notes.push("left out the first column, an index with no name".into());
        }
        if dydx.len() < self.dydx.len() {
            notes.push(format!(
                "{} of {} derivatives have no column, and are unknown",
                self.dydx.len() - dydx.len(),
                self.dydx.len()
            ));
        }
        notes
    }
}
