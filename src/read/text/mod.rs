//! Reads delimited text such as CSV. `records` splits the text into rows and cells, and `survey` detects the `layout`
//! from the first lines. `roles` assigns a role to each of the `columns`. `cells`, `row` and `table` then parse one
//! value, one row and the whole table.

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
mod weight_column;

pub(super) use survey::Expected;
pub(super) use table::TextTable;
