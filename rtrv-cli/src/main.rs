//! The `rtrv` command: arguments and printing.

mod aging;
mod bench;
mod campaign;
mod check;
mod compile;
mod console;
mod ctl;
mod demo;
mod depfile;
mod doctor;
mod export;
mod failure;
mod flags;
mod graph;
mod info;
mod leaks;
mod learn;
mod manual;
mod model;
mod outline;
mod reactions;
mod report;
mod search;
mod serve;
mod simulate;
mod soak;
mod spec;
mod supervise;
mod test;
mod trace_writer;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use rtrv_host::save;

/// Checks that real-time programs keep their timing contracts.
#[derive(Parser)]
#[command(name = "rtrv", version, after_help = AFTER_HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

const AFTER_HELP: &str = "\
Examples:
  rtrv demo
  rtrv check contract.rtrv trace.csv

Exit status: 0 for no violation, 1 for a violation, 2 for bad input.";

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Manual(manual::Request),
    Compile(compile::Arguments),
    Check(check::Arguments),
    Learn(learn::Arguments),
    Test(test::Arguments),
    Export(export::Arguments),
    Simulate(simulate::Arguments),
    Info(info::Arguments),
    Graph(graph::Arguments),
    Search(search::Arguments),
    Demo(demo::Arguments),
    Supervise(supervise::Arguments),
    Serve(serve::Arguments),
    Ctl(ctl::Arguments),
    Soak(soak::Arguments),
    Aging(aging::Arguments),
    Campaign(campaign::Arguments),
    Leaks(leaks::Arguments),
    Doctor(doctor::Arguments),
    Bench(bench::Arguments),
    #[command(name = supervise::lines::COMMAND, hide = true)]
    WholeLines,
}

#[global_allocator]
static ALLOCATOR: rtrv_host::ExitWhenFull = rtrv_host::ExitWhenFull;

fn main() -> ExitCode {
    let result = match Arguments::parse().command {
        Command::Manual(request) => manual::run(&request, Arguments::command()),
        Command::Compile(arguments) => compile::run(&arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Learn(arguments) => learn::run(&arguments),
        Command::Test(arguments) => test::run(&arguments),
        Command::Export(arguments) => export::run(&arguments),
        Command::Simulate(arguments) => simulate::run(&arguments),
        Command::Info(arguments) => info::run(&arguments),
        Command::Graph(arguments) => graph::run(&arguments),
        Command::Search(arguments) => search::run(&arguments),
        Command::Demo(arguments) => demo::run(&arguments),
        Command::Supervise(arguments) => supervise::run(&arguments),
        Command::Serve(arguments) => serve::run(&arguments),
        Command::Ctl(arguments) => ctl::run(&arguments),
        Command::Soak(arguments) => soak::run(&arguments),
        Command::Aging(arguments) => aging::run(&arguments),
        Command::Campaign(arguments) => campaign::run(&arguments),
        Command::Leaks(arguments) => leaks::run(&arguments),
        Command::Doctor(arguments) => doctor::run(&arguments),
        Command::Bench(arguments) => bench::run(&arguments),
        Command::WholeLines => Ok(supervise::lines::pass_on()),
    };
    result.unwrap_or_else(failure::Failure::report)
}
