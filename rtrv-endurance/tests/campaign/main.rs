//! The five steps, on the logs of a simulated application.

mod folder;
mod setup;
mod steps;
mod support;
