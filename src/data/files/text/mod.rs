//! Delimited text. `records` splits it, `layout` finds the table in it, `columns` gives each column its role,
//! and `cells`, `row` and `table` read one value, one row and all of them.

mod cells;
mod columns;
mod layout;
mod records;
mod row;
mod table;

pub(super) use table::Table;
