//! What the cross-crate tests share.

pub mod conformance;
pub mod corpus;
pub mod forge;
pub mod generate;
pub mod reference;
pub mod spec;
pub mod subjects;
pub mod trace;
