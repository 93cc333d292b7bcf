//! Compiles timing contracts into tables.
#![allow(dead_code)]

mod diagnostic;
mod expr;
mod model;
mod source;
