//! Chooses a table's target columns: those named in the options, those of the expected schema, or else the last one.

use super::columns::Columns;
use super::derivatives::is_pattern;
use super::layout::Kind;
use crate::data::schema::listed;
use crate::error::ensure;
use crate::read::{Labels, ReadOptions, refuse};
use crate::{Result, Schema, Task};
use std::collections::HashSet;

/// Names that mark a column as the target.
const TARGET_NAMES: [&str; 5] = ["label", "labels", "class", "target", "y"];
/// In a table with at least this many columns and no header, a first column that looks like classes is rarely an input.
const WIDE: usize = 64;

#[derive(Default)]
pub(super) struct TargetColumns {
    pub columns: Vec<usize>,
    /// Whether the last column became the target by default, because none was specified.
    pub by_default: bool,
}

impl From<Vec<usize>> for TargetColumns {
    fn from(columns: Vec<usize>) -> Self {
        Self { columns, by_default: false }
    }
}

impl Columns<'_> {
    /// Chooses the targets in a table of examples. `matched` means that the schema's inputs were already found by name.
    pub fn choose_targets(&self, matched: bool, options: &ReadOptions) -> Result<TargetColumns> {
        let (like, words, free) = (options.like.as_ref(), &options.target_columns, self.free());
        let required = options.labels == Labels::Required;
        let inputs = like.map(|like| like.inputs).or(options.shape.map(|shape| shape.inputs()));
        // How many columns there are besides the inputs, as far as that is known.
        let spare = free.len().saturating_sub(inputs.filter(|_| !matched).unwrap_or(0));
        let none = words.iter().any(|word| word == "none" && self.named(word).is_none());
        // If the inputs use up all the columns, keep looking for a required target only to give a precise error.
        let insisted = if like.is_some() { matched && required } else { !words.is_empty() };
        if options.targets.is_some() || none || (spare == 0 && !insisted) {
            return Ok(TargetColumns::default());
        }

        let by_place = like.filter(|like| !matched && like.target_positions.len() == spare);
        match self.asked_targets(options) {
            Ok(columns) if !columns.is_empty() => return Ok(columns.into()),
            // The options may be those of the training set, whose columns this table need not have or name.
            Err(error) if like.is_none() || (required && (by_place.is_none() || !self.layout.names.is_empty())) => {
                return Err(error);
            }
            _ => {}
        }
        if let Some(like) = by_place {
            return Ok(Vec::from_iter(like.target_positions.iter().filter_map(|&at| free.get(at).copied())).into());
        }
        let Some(like) = like.filter(|like| like.task.is_some()) else {
            return self.default_targets(&free, matched, inputs.is_some(), options);
        };
        if matched && !like.target_names.is_empty() {
            let missing = like.target_names.iter().filter(|name| self.free_named(name).is_none());
            let missing = listed(&missing.cloned().collect::<Vec<_>>());
            ensure!(!required, Data, "the target `{missing}` is missing; if it has another name, give --target-column");
            return Ok(TargetColumns::default());
        }
        match if like.task == Some(Task::Classify) { 1 } else { like.outputs } {
            count if count != spare => Ok(TargetColumns::default()),
            1 => self.default_targets(&free, matched, true, options),
            count => Ok(free[free.len() - count..].to_vec().into()),
        }
    }

    /// The columns that the options or the schema name; empty if neither does.
    pub fn asked_targets(&self, options: &ReadOptions) -> Result<Vec<usize>> {
        let words = || options.target_columns.iter().filter(|&word| word != "none" || self.named(word).is_some());
        if let Some(known) = options.like.as_ref().and_then(|like| self.known_targets(like)) {
            // Only a different column name overrides the schema. A position such as `first` referred to the training
            // set.
            let set: HashSet<&usize> = known.iter().collect();
            if words().filter_map(|word| self.named(word)).all(|column| set.contains(&column)) {
                return Ok(known);
            }
        }
        let (columns, mut seen) = (self.find_all(words().map(String::as_str))?, HashSet::new());
        for &column in &columns {
            let title = self.layout.title(column);
            ensure!(
                self.is_free(column),
                Data,
                "column `{title}` cannot be a target, since it is ignored or has another role"
            );
            ensure!(seen.insert(column), Data, "--target-column names column `{title}` twice");
        }
        Ok(columns)
    }

    /// Finds the schema's target columns by name, if all are present. One-hot columns are named after the classes.
    fn known_targets(&self, like: &Schema) -> Option<Vec<usize>> {
        let one_hot = like.target_names.is_empty() && like.target_positions.len() > 1;
        let names = if one_hot { &like.classes } else { &like.target_names };
        let found: Option<Vec<usize>> = names.iter().map(|name| self.free_named(name)).collect();
        found.filter(|columns| !columns.is_empty())
    }

    /// The default targets: the columns that have derivatives, or else the last column. Fails if that looks like a
    /// mistake. `counted` means that the number of inputs is known, so the one extra column must be the target.
    fn default_targets(
        &self,
        free: &[usize],
        matched: bool,
        counted: bool,
        options: &ReadOptions,
    ) -> Result<TargetColumns> {
        let mut free = free.to_vec();
        if let Some(pattern) = options.dydx_columns.as_deref().filter(|text| is_pattern(text)) {
            let derivatives = self.derivatives(pattern);
            let taken: HashSet<usize> = derivatives.iter().map(|found| found.column).collect();
            let outputs: HashSet<usize> = derivatives.iter().filter_map(|found| found.y).collect();
            free.retain(|column| !taken.contains(column) && (outputs.is_empty() || outputs.contains(column)));
            if !outputs.is_empty() {
                return Ok(free.into());
            }
            if let Some(found) = derivatives.iter().find(|found| Some(&found.x) == free.last()) {
                let [last, derivative] = [found.x, found.column].map(|column| self.layout.title(column));
                refuse!(
                    "the target is the last column by default, but {last} is an input, since {derivative} is a \
                     derivative by it; choose with --target-column, or for slopes alone give --target-column none"
                )
            }
        }
        // Id columns are skipped, but one in the last place is an error, since the user may have meant it as the
        // target.
        let last_id = free.last().copied().filter(|&last| self.layout.is_id(last) && !matched);
        free.retain(|&column| !self.layout.is_id(column));
        if let Some(id) = last_id.filter(|_| options.labels != Labels::Ignored) {
            let id = self.layout.title(id);
            refuse!("the target is the last column by default, but {id} is an id; choose with --target-column")
        }
        let (Some(&first), Some(&last)) = (free.first(), free.last()) else { return Ok(TargetColumns::default()) };
        let layout = self.layout;
        let named_so = |column| TARGET_NAMES.contains(&layout.title(column).to_lowercase().as_str());
        if named_so(last) || (matched && (free.len() == 1 || options.labels != Labels::Required)) {
            return Ok(vec![last].into());
        }
        let others = listed(&layout.titles(&free));
        ensure!(!matched, Data, "the target could be any of {others}; choose with --target-column");
        let labels_first = layout.names.is_empty()
            && free.len() >= WIDE
            && layout.kind(first) == Kind::Classes
            && matches!(layout.kind(last), Kind::Constant | Kind::Fractions);
        let (first_title, last_title) = (layout.title(first), layout.title(last));
        ensure!(
            !(labels_first || named_so(first)),
            Data,
            "the target is the last column by default, but column {first_title} looks more like it than column \
             {last_title}; give --target-column first or --target-column last"
        );
        ensure!(
            counted || options.labels != Labels::Ignored || layout.kind(last) == Kind::Classes,
            Data,
            "the last column, {last_title}, could be an input or a target to leave out; \
             give --target-column none or --target-column last"
        );
        Ok(TargetColumns { columns: vec![last], by_default: true })
    }
}
