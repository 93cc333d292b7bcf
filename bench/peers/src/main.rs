//! Times rtrv's step beside other runtime-verification libraries. README.md has the method.

mod job;
mod monitors;
mod proof;
mod timing;

use std::process::ExitCode;

use job::{Monitor, LIMIT};
use monitors::{CompiledLola, HandWritten, InterpretedLola, R2u2, Rtrv};
use timing::{Cost, Turn, BATCH, ROUNDS};

/// The least that the fastest library should cost, in steps of rtrv.
const TARGET: f64 = 25.0;

struct Entrant {
    name: &'static str,
    turn: fn(u64) -> Turn,
}

/// The only way to be timed is to pass the proof.
fn enter<M: Monitor + 'static>() -> Result<Entrant, String> {
    proof::prove::<M>()?;
    println!("{}: reports a missing or late response, and is quiet on the good trace", M::NAME);
    Ok(Entrant { name: M::NAME, turn: timing::turn::<M> })
}

fn run() -> Result<(), String> {
    let entrants = [
        enter::<HandWritten>()?,
        enter::<Rtrv>()?,
        enter::<CompiledLola>()?,
        enter::<InterpretedLola>()?,
        enter::<R2u2>()?,
    ];
    println!("\nNanoseconds for an event, over {ROUNDS} interleaved rounds of {BATCH} events.");
    for (title, longest_gap) in [("Events 1 to 100 units apart", LIMIT), ("An event at every unit", 1)] {
        let costs = timing::interleave(entrants.iter().map(|entrant| (entrant.turn)(longest_gap)).collect());
        print(title, &entrants.iter().map(|entrant| entrant.name).zip(costs).collect::<Vec<_>>());
    }
    Ok(())
}

fn print(title: &str, rows: &[(&str, Cost)]) {
    println!("\n{title:<30}{:>10}{:>10}", "best", "median");
    for (name, Cost { best, median }) in rows {
        println!("  {name:<28}{best:>10.2}{median:>10.2}");
    }
    print_ratio("best", rows, |cost| cost.best);
    print_ratio("median", rows, |cost| cost.median);
}

fn print_ratio(label: &str, rows: &[(&str, Cost)], pick: fn(&Cost) -> f64) {
    let [_hand_written, (_, step), libraries @ ..] = rows else { unreachable!() };
    let (name, fastest) = libraries.iter().min_by(|(_, a), (_, b)| pick(a).total_cmp(&pick(b))).unwrap();
    let ratio = pick(fastest) / pick(step);
    let verdict = if ratio >= TARGET { "met" } else { "MISSED" };
    println!("Fastest library over rtrv, {label}: {ratio:.1} ({name}); target at least {TARGET}: {verdict}");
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
