//! The multi-snapshot method of Qian, Wang and Zhou, "A Lightweight Approach to Detect Memory Leaks in JavaScript".

mod families;
mod graph;
mod group;
mod growth;
mod ledger;
mod parse;
mod path;
mod places;
mod rank;
mod sections;
mod series;
mod snapshot;
mod tree;

pub use group::Funnel;
pub use growth::Dismissal;
pub use rank::{Analysis, Candidate, Heap, Options, analyse};
pub use series::Series;
