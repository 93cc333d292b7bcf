//! Times rtrv's step beside other runtime-verification libraries. README.md has the method.

mod job;
mod monitors;
mod proof;
mod timing;

use std::process::ExitCode;

use job::{Monitor, LIMIT};
use monitors::{compiled_lola as lola, r2u2, rtrv, HandWritten, InterpretedLola};
use proof::Proof;
use timing::{Cost, Turn, BATCH, ROUNDS};

struct Entrant {
    name: &'static str,
    proof: Proof,
    turn: fn(u64) -> Turn,
}

/// rtrv comes first.
macro_rules! entrants {
    ($proof:ident: $($monitor:ty),*) => {
        vec![$(Entrant { name: <$monitor>::NAME, proof: proof::$proof::<$monitor>, turn: timing::turn::<$monitor> }),*]
    };
}

fn run() -> Result<(), String> {
    // Each with the least that the fastest library should cost, in steps of rtrv.
    let jobs = [
        (
            "A response",
            25.0,
            entrants!(deadline: rtrv::response::Entrant, HandWritten, lola::response::Entrant, InterpretedLola, r2u2::Entrant<r2u2::Response>),
        ),
        (
            "A threshold",
            10.0,
            entrants!(deadline: rtrv::held::Entrant, lola::held::Entrant, r2u2::Entrant<r2u2::Held>),
        ),
        ("A mean", 10.0, entrants!(mean: rtrv::mean::Entrant, lola::mean::Entrant)),
        (
            "A since",
            10.0,
            entrants!(since: rtrv::since::Entrant, lola::since::Entrant, r2u2::Entrant<r2u2::Since>),
        ),
    ];
    // The only way to be timed is to pass the proof.
    for (job, _, entrants) in &jobs {
        entrants
            .iter()
            .try_for_each(|entrant| (entrant.proof)())
            .map_err(|fault| format!("{job}: {fault}"))?;
    }
    println!("Nanoseconds for an event, over {ROUNDS} interleaved rounds of {BATCH} events.");
    for (job, target, entrants) in &jobs {
        for (density, longest_gap) in [("sparse", LIMIT), ("dense", 1)] {
            let costs =
                timing::interleave(entrants.iter().map(|entrant| (entrant.turn)(longest_gap)).collect());
            let rows: Vec<_> = entrants.iter().map(|entrant| entrant.name).zip(costs).collect();
            print(&format!("{job}, {density}"), *target, &rows);
        }
    }
    Ok(())
}

fn print(title: &str, target: f64, rows: &[(&str, Cost)]) {
    println!("\n{title:<30}{:>10}{:>10}", "best", "median");
    for (name, Cost { best, median }) in rows {
        println!("  {name:<28}{best:>10.2}{median:>10.2}");
    }
    print_ratio("best", target, rows, |cost| cost.best);
    print_ratio("median", target, rows, |cost| cost.median);
}

fn print_ratio(label: &str, target: f64, rows: &[(&str, Cost)], pick: fn(&Cost) -> f64) {
    let [(_, step), others @ ..] = rows else { unreachable!() };
    let libraries = others.iter().filter(|(name, _)| *name != HandWritten::NAME);
    let (name, fastest) = libraries.min_by(|(_, a), (_, b)| pick(a).total_cmp(&pick(b))).unwrap();
    let ratio = pick(fastest) / pick(step);
    let verdict = if ratio >= target { "met" } else { "MISSED" };
    println!("Fastest library over rtrv, {label}: {ratio:.1} ({name}); target at least {target}: {verdict}");
}

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(fault) => {
            eprintln!("error: {fault}");
            ExitCode::FAILURE
        }
    }
}
