//! Traces whose rows have named cells: CSV and JSON.

mod aligned;
mod cells;
pub(crate) mod csv;
mod header;
pub(crate) mod json;
mod numbers;
mod objects;
pub(crate) mod plain;
pub(crate) mod rows;
mod samples;
pub mod series;
mod split;
