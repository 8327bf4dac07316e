//! Which of a table's columns are inputs, targets, derivatives and weights.

use super::columns::Columns;
use super::derivatives::is_pattern;
use super::layout::Layout;
use super::target_columns::TargetColumns;
use crate::data::schema::{counted, listed};
use crate::error::ensure;
use crate::read::{ReadOptions, refuse};
use crate::{Result, Schema};
use std::collections::{HashMap, HashSet};

/// The columns that have each role, numbered from 0. Columns with no role are not read.
#[derive(Default)]
pub(super) struct Roles {
    pub inputs: Vec<usize>,
    pub targets: Vec<usize>,
    /// The column of each of the K×D derivatives, or `None` if the table lacks it. Empty if there are no derivatives.
    pub dydx: Vec<Option<usize>>,
    /// Whether a missing target is unknown, and does not make its row incomplete.
    pub allows_unknown_values: bool,
    pub weights: Option<usize>,
    /// The id column, if rows of other tables may need to be matched to it.
    pub key: Option<usize>,
    /// Whether the last column became the target by default, because none was specified.
    pub by_default: bool,
    /// Spelled as in the expected schema if the columns were matched to one. Empty if the table has no header.
    pub input_names: Vec<String>,
    pub target_names: Vec<String>,
}

impl Roles {
    /// Assigns the roles in the main table, which holds the examples.
    pub fn of_examples(layout: &Layout, options: &ReadOptions) -> Result<Self> {
        let (mut columns, like) = (Columns::new(layout), options.like.as_ref());
        let ids = columns.ids();
        ignore_asked(&mut columns, &options.ignore, like.is_some())?;
        let matched = like.filter(|like| !like.input_names.is_empty() && !layout.names.is_empty());
        let named_inputs = matched.map(|like| take_inputs(&mut columns, like)).transpose()?;
        let list = options.dydx_columns.as_deref().filter(|text| !is_pattern(text));
        let listed_dydx = match list.map(|list| columns.find_all(list.split(','))) {
            // The options may be those of the training set, whose derivatives this table need not have.
            Some(Err(_)) if like.is_some() => Vec::new(),
            found => found.transpose()?.unwrap_or_default(),
        };
        columns.take(listed_dydx.iter().copied());
        let weights = columns.take_weights(matched.is_some(), options)?;
        let spare_ids = spare_ids(&columns, options);
        // An id in the last column stays until the targets are chosen, so that a default target that is an id can be
        // reported.
        let is_default = options.target_columns.is_empty() && like.is_none();
        spare_ids.iter().filter(|&&id| !is_default || id + 1 < layout.width).for_each(|&id| columns.ignore(id));
        let TargetColumns { columns: targets, by_default } = columns.choose_targets(matched.is_some(), options)?;
        columns.take(targets.iter().chain(&spare_ids).copied());
        // With no target column, the derivative columns say how many outputs there are.
        let counts_outputs = targets.is_empty() && options.allows_unknown_values(true);
        let outputs: Vec<Option<usize>> =
            if counts_outputs { vec![None] } else { targets.iter().copied().map(Some).collect() };
        let derivatives = match options.dydx_columns.as_deref().filter(|text| is_pattern(text)) {
            Some(pattern) => take_derivatives(&mut columns, pattern, &outputs, like.is_some())?,
            None => HashMap::new(),
        };
        if named_inputs.is_none() {
            columns.refuse_derivatives()?;
        }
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
        let count = if counts_outputs { listed_dydx.len().div_ceil(inputs.len()) } else { targets.len() };
        let wanted = count * inputs.len();
        ensure!(
            listed_dydx.is_empty() || count == 0 || listed_dydx.len() == wanted,
            Data,
            "--dydx-columns lists {}, but {} and {} need {wanted}: each input's in turn, for each target in turn{}",
            counted(listed_dydx.len(), "column"),
            counted(count, "target"),
            counted(inputs.len(), "input"),
            if by_default { "; if no column is a target, give --target-column none" } else { "" }
        );
        let listed_dydx = listed_dydx.into_iter().take(wanted).map(Some);
        let pairs = outputs.iter().flat_map(|&y| inputs.iter().map(move |&x| (y, x)));
        let by_name = pairs.filter(|_| !derivatives.is_empty()).map(|pair| derivatives.get(&pair).copied());
        let dydx: Vec<Option<usize>> = by_name.chain(listed_dydx).collect();
        Ok(Self {
            allows_unknown_values: options.allows_unknown_values(!dydx.is_empty()),
            dydx,
            // Scores and predictions take no account of weights.
            weights: weights.filter(|_| options.trained_schema().is_none()),
            key: ids.first().copied().filter(|_| options.has_side_files()),
            input_names: matched.map_or_else(|| layout.names_of(&inputs), |like| like.input_names.clone()),
            target_names: target_names(layout, &targets, like),
            inputs,
            targets,
            by_default,
        })
    }

    /// The positions of the targets, counting only input and target columns.
    pub fn target_positions(&self) -> Vec<usize> {
        let mut all = [&self.inputs[..], &self.targets].concat();
        all.sort_unstable();
        self.targets.iter().map(|target| all.partition_point(|column| column < target)).collect()
    }

    /// Notes for the user that list the columns, one line per role.
    pub fn notes(&self, layout: &Layout) -> Vec<String> {
        let dydx: Vec<usize> = self.dydx.iter().flatten().copied().collect();
        let (weights, mut unread) = (Vec::from_iter(self.weights), Columns::new(layout));
        unread.take(self.inputs.iter().chain(&self.targets).chain(&dydx).chain(&weights).copied());
        let ignored = unread.free();
        let roles = [
            ("input", &self.inputs),
            ("target", &self.targets),
            ("derivative", &dydx),
            ("weight", &weights),
            ("ignored", &ignored),
        ];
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

/// Ignores the columns given in `--ignore`. With `lenient`, absent columns are not an error, since a test set, for
/// example, may lack columns that were ignored in the training set.
pub(super) fn ignore_asked(columns: &mut Columns, words: &[String], lenient: bool) -> Result<()> {
    for word in words {
        match columns.find_all([word.as_str()]) {
            Err(_) if lenient => {}
            found => found?.into_iter().for_each(|column| columns.ignore(column)),
        }
    }
    Ok(())
}

/// The id columns that can be left out: those that are neither named as targets nor needed as the schema's inputs.
fn spare_ids(columns: &Columns, options: &ReadOptions) -> Vec<usize> {
    let like = options.like.as_ref();
    if like.is_some_and(|like| like.input_names.is_empty() && columns.free().len() <= like.inputs) {
        return Vec::new();
    }
    let known = like.map_or(&[][..], |like| &like.target_names);
    let targets: HashSet<usize> =
        options.target_columns.iter().chain(known).filter_map(|name| columns.named(name)).collect();
    columns.ids().into_iter().filter(|id| !targets.contains(id)).collect()
}

pub(super) fn target_names(layout: &Layout, targets: &[usize], like: Option<&Schema>) -> Vec<String> {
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
    let wanted: HashSet<&String> = like.input_names.iter().collect();
    let is_wanted = |name: &&String| wanted.contains(name);
    if let Some(twin) = columns.free().into_iter().map(|column| &names[column]).find(is_wanted) {
        refuse!("two columns are named `{twin}`")
    }
    Ok(inputs)
}

/// Finds the targets' derivative columns, keyed by the columns of y and x. Derivatives of ignored columns are ignored.
/// A target of `None` is the only output, where that has no column.
fn take_derivatives(
    columns: &mut Columns,
    pattern: &str,
    targets: &[Option<usize>],
    optional: bool,
) -> Result<HashMap<(Option<usize>, usize), usize>> {
    ensure!(
        pattern.contains("{x}") && (pattern.contains("{y}") || targets.len() <= 1),
        Setting("dydx_columns"),
        "the pattern of the derivative columns needs {{x}}, and with several targets {{y}}, as in 'd{{y}}_d{{x}}'; `{pattern}` lacks one"
    );
    // Take every derivative column, so that the derivatives of an output that is not a target do not become inputs.
    let all = columns.derivatives(pattern);
    columns.take(all.iter().map(|found| found.column));
    if let Some(y) = all.iter().filter_map(|found| found.y).find(|&y| columns.is_free(y)) {
        let y = columns.layout.title(y);
        ensure!(optional, Data, "column {y} has derivatives, so it is no input; add it to --target-column or --ignore");
    }
    let is_target: HashSet<_> = targets.iter().collect();
    let by_pair = all.iter().map(|found| ((found.y.or(targets.first().copied().flatten()), found.x), found.column));
    let found: HashMap<_, _> = by_pair.filter(|((y, _), _)| is_target.contains(y)).collect();
    ensure!(
        optional || found.keys().any(|&(_, x)| columns.is_free(x)),
        Data,
        "no column is named like `{pattern}`, with {{y}} a target ({}) and {{x}} an input; see --target-column. \
         For slopes alone, give --target-column none, and a list of columns or a pattern without {{y}}",
        listed(&columns.layout.titles(&Vec::from_iter(targets.iter().flatten().copied())))
    );
    Ok(found)
}
