//! Delimited text. `records` splits it, and `survey` finds its `layout` from the first lines. `roles` says what each
//! of the `columns` is for, and `cells`, `row` and `table` read one value, one row and all of them.

mod cells;
mod columns;
mod derivatives;
mod layout;
mod records;
mod roles;
mod row;
mod side_roles;
mod survey;
mod table;
mod target_columns;

pub(super) use survey::Expected;
pub(super) use table::TextTable;
