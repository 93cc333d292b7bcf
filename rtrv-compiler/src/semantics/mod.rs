//! What a model means: the one definition that compiling, importing and searching share.

pub(crate) mod cases;
pub(crate) mod edge;
pub(crate) mod evaluate;
pub(crate) mod guard;
