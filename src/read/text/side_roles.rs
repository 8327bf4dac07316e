//! Assigns column roles in a side table: a separate file that holds the examples' targets, derivatives or weights.

use super::columns::Columns;
use super::derivatives::arrange;
use super::layout::Layout;
use super::roles::{Roles, ignore_asked, target_names};
use super::survey::Expected;
use crate::Result;
use crate::data::matrix::Content;
use crate::data::schema::listed;
use crate::read::keys::Keys;
use crate::read::{ReadOptions, refuse};

impl Roles {
    /// Assigns the roles in a table that holds only targets.
    pub fn of_targets(layout: &Layout, keys: Option<&Keys>, options: &ReadOptions) -> Result<Self> {
        let mut columns = Columns::new(layout);
        let key = key_column(&columns, keys);
        // A position such as `first` refers to the main table, so only column names apply here.
        let ignore: Vec<_> = options.ignore.iter().filter(|word| columns.named(word).is_some()).cloned().collect();
        ignore_asked(&mut columns, &ignore, true)?;
        // One table may hold both the targets and the weights.
        let weights = options.weight_column.as_ref().and_then(|name| columns.named(name));
        columns.take(weights.filter(|_| layout.width > 1));
        let asked = columns.asked_targets(options)?;
        leave_out_ids(&mut columns, key);
        let (targets, like) =
            if asked.is_empty() { (columns.free(), None) } else { (asked.clone(), options.like.as_ref()) };
        if let Some(&counter) =
            targets.iter().find(|&&column| asked.is_empty() && targets.len() > 1 && layout.is_counter(column))
        {
            let title = layout.title(counter);
            refuse!("column {title} counts the rows, so it seems to be no target; choose with --target-column")
        }
        // A single column is unambiguous, so it takes the schema's target name whatever its header says.
        let like = like.or(options.like.as_ref().filter(|_| targets.len() == 1));
        Ok(Self { target_names: target_names(layout, &targets, like), targets, key, ..Self::default() })
    }

    /// Assigns the roles in a table of weights.
    pub fn of_weights(layout: &Layout, keys: Option<&Keys>, options: &ReadOptions) -> Result<Self> {
        let mut columns = Columns::new(layout);
        let key = key_column(&columns, keys);
        leave_out_ids(&mut columns, key);
        let weights = match (&options.weight_column, &columns.free()[..]) {
            (Some(word), _) => columns.find(word)?,
            (None, &[only]) => only,
            (None, free) => {
                refuse!(
                    "the weights could be any of the columns {}; choose with --weight-column",
                    listed(&layout.titles(free))
                )
            }
        };
        Ok(Self { weights: Some(weights), key, ..Self::default() })
    }

    /// Assigns the roles in a table whose rows hold vectors, such as tangents. `vectors` has their names, if any.
    pub fn of_array(layout: &Layout, content: Content, expected: Expected, vectors: &[String]) -> Result<Self> {
        let mut columns = Columns::new(layout);
        let key = key_column(&columns, expected.keys);
        leave_out_ids(&mut columns, key);
        let free = columns.free();
        let named: Vec<(usize, &str)> =
            free.iter().filter_map(|&at| Some((at, layout.names.get(at)?.as_str()))).collect();
        let roles = Self { key, ..Self::default() };
        match arrange(&named, expected.names, vectors)? {
            None => Ok(Self { inputs: free, ..roles }),
            // A slope with no column is unknown.
            Some(dydx) if content == Content::Slopes => Ok(Self { dydx, ..roles }),
            Some(arranged) => match arranged.iter().position(Option::is_none) {
                Some(at) => refuse!("a column for `{}` is missing", expected.names[at % expected.names.len()]),
                None => Ok(Self { inputs: arranged.into_iter().flatten().collect(), ..roles }),
            },
        }
    }
}

fn leave_out_ids(columns: &mut Columns, key: Option<usize>) {
    let ids: Vec<usize> = columns.ids().into_iter().chain(key).collect();
    if columns.free().iter().any(|column| !ids.contains(column)) {
        columns.take(ids);
    }
}

/// The column that says which example each row is for.
fn key_column(columns: &Columns, keys: Option<&Keys>) -> Option<usize> {
    let (layout, keys) = (columns.layout, keys.filter(|_| columns.layout.width > 1)?);
    if let Some(name) = &keys.column {
        return columns.named(name);
    }
    let names_pictures = |&column: &usize| {
        let found = layout.first_cells(column).filter(|cell| keys.find(&String::from_utf8_lossy(cell)).is_some());
        layout.all_differ(column) && 2 * found.count() >= layout.first_rows.len()
    };
    // If no column names the pictures, use an id column so that the mismatch is reported. A plain row counter is
    // skipped, because it identifies nothing.
    let ids = columns.ids();
    let by_contents = ids.iter().copied().chain(columns.free()).find(names_pictures);
    by_contents.or(ids.into_iter().find(|&id| !layout.is_counter(id)))
}
