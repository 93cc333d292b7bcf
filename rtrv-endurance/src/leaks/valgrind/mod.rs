//! Memcheck's XML, and the reports of Carrozza, Cotroneo, Natella, Pecchia and Russo, "Memory Leak Analysis of
//! Mission-Critical Middleware".

mod checks;
mod finding;
mod run;
mod source;
mod xml;

pub use checks::{Check, Totals};
pub use finding::{Finding, Frame, Leak};
pub use run::Run;
pub use source::{Library, Source, libraries};
