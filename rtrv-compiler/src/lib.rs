//! Compiles timing contracts into tables.
#![allow(dead_code)]

mod diagnostic;
mod expr;
mod front;
mod model;
mod render;
mod source;
