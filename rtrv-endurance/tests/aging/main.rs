//! The statistics against reference values, and the verdicts and forecasts built on them.

mod forecasts;
mod reference;
mod selection;
mod support;
mod verdicts;
mod watching;
