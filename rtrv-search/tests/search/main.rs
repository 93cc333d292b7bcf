//! The search as its callers see it.

mod algorithms;
mod brute_force;
mod goals;
mod network;
mod philosophers;
mod verdicts;

use rtrv_compiler::Compiler;
use rtrv_compiler::system::System;
use rtrv_search::{Goal, Search, Trail, Verdict};

fn load(file: &str, text: &str) -> System {
    Compiler::new().system(file, text.as_bytes(), None).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn reach(names: &[&str]) -> Goal {
    Goal::Reach(names.iter().map(|&name| name.to_owned()).collect())
}

fn verdict(system: &System, search: Search) -> Verdict {
    search.run(system, |_| {}).unwrap().verdict
}

#[track_caller]
fn trail(system: &System, search: Search) -> Trail {
    match verdict(system, search) {
        Verdict::Found(trail) => trail,
        other => panic!("{other:?}"),
    }
}
