//! Repeats the experiment of Chicano, Ferreira and Alba on dining philosophers, and times the default search.
//!
//! Arguments pick rows by part of their name: `cargo bench -p rtrv-search -- "once 12" default`.
//! `--seeds=5` makes it quick, and `--only=ga,sa` picks columns.

#[path = "../tests/search/philosophers.rs"]
mod philosophers;

use std::error::Error;
use std::num::NonZero;
use std::time::{Duration, Instant};

use philosophers::{Meals, Table};
use rtrv_compiler::Compiler;
use rtrv_compiler::system::System;
use rtrv_search::{Algorithm, Goal, Search, Verdict};

const SEEDS: u64 = 100;
const EXPANSIONS: u64 = 200_000;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The hit rate with the mean length of the shortened trails, and the time of the slowest run.
fn measure(system: &System, search: &Search, seeds: u64) -> Result<(String, Duration)> {
    let (mut hits, mut steps, mut slowest) = (0, 0, Duration::ZERO);
    for seed in 0..seeds {
        let began = Instant::now();
        if let Verdict::Found(trail) = search.clone().seed(seed).run(system, |_| {})?.verdict {
            (hits, steps) = (hits + 1, steps + trail.steps.len() as u64);
        }
        slowest = slowest.max(began.elapsed());
    }
    let length = (steps + hits / 2).checked_div(hits).map(|mean| format!(" ({mean})")).unwrap_or_default();
    Ok((format!("{}{length}", hits * 100 / seeds), slowest))
}

fn main() -> Result<()> {
    let filters: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let option = |name| std::env::args().find_map(|argument| argument.strip_prefix(name).map(str::to_owned));
    let seeds = option("--seeds=").map_or(Ok(SEEDS), |text| text.parse().map(NonZero::get))?;
    let mut algorithms = Algorithm::ALL.to_vec();
    if let Some(only) = option("--only=") {
        algorithms.retain(|algorithm| only.split(',').any(|name| name == algorithm.name()));
    }
    let is_wanted = |name: &str| filters.is_empty() || filters.iter().any(|filter| name.contains(filter));
    let load = |file, text: &str| Compiler::new().system(file, text.as_bytes(), None);
    let names: Vec<_> = algorithms.iter().map(|algorithm| algorithm.name()).collect();
    println!("| Hit rate in % (steps) | {} |\n|---{}|", names.join(" | "), "|---".repeat(names.len()));
    for (kind, meals, sizes) in
        [("ever", Meals::Endless, [4, 12, 20, 28, 36]), ("once", Meals::One, [4, 8, 12, 16, 20])]
    {
        for seats in sizes.into_iter().filter(|seats| is_wanted(&format!("{kind} {seats}"))) {
            let system = load("table.tck", &Table { seats, meals, is_timed: false }.tchecker(false))?;
            let cell = |&algorithm: &Algorithm| {
                let search = Search::new(Goal::Deadlock).max_time(Duration::MAX).max_bytes(u64::MAX);
                let search = search.algorithm(algorithm).max_states(EXPANSIONS);
                Ok(measure(&system, &search, if algorithm.is_stochastic() { seeds } else { 1 })?.0)
            };
            println!(
                "| {kind} {seats} | {} |",
                algorithms.iter().map(cell).collect::<Result<Vec<_>>>()?.join(" | ")
            );
        }
    }
    println!("\n| 36 who eat once | Hit rate in % (steps) | Slowest |\n|---|---|---|");
    for (kind, is_timed) in [("untimed", false), ("timed", true)] {
        for (name, file, text) in (Table { seats: 36, meals: Meals::One, is_timed }).writings() {
            if is_wanted(&format!("default {name}, {kind}")) {
                let (rate, slowest) = measure(&load(file, &text)?, &Search::new(Goal::Deadlock), seeds)?;
                println!("| {name}, {kind} | {rate} | {} ms |", slowest.as_millis());
            }
        }
    }
    Ok(())
}
