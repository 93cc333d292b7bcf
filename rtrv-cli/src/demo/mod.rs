//! `rtrv demo`.

mod manager;
mod round;

use std::fmt::Display;
use std::path::PathBuf;
use std::process::ExitCode;
use std::thread;

use clap::Args;
use rtrv_compiler::Compiler;
use rtrv_runtime::{Duration, Kind, Runtime, Spec, Violation};

use self::manager::Manager;
use self::round::{Judgement, LIMIT, Plan, Round};
use crate::console::{self, Color};
use crate::failure::{Failure, Result};
use crate::report::{Origin, Report};
use crate::save::save;

const SPEC: &str = include_str!("resource-manager.rtrv");
const PLANS: [Plan; 5] = [Plan::Use, Plan::Reject, Plan::Use, Plan::DoomedAccept, Plan::Silence];
/// Between rounds, so that people can follow.
const PAUSE: Duration = Duration::from_millis(150);
/// How often a round is tried on a machine that keeps holding it up.
const ATTEMPTS: u64 = 40;

const AFTER_HELP: &str = "\
Example:
  rtrv demo

Exit status: 0 if both planted faults were caught, 1 if not, 2 if it could not run.";

/// Monitor a live threaded program, and catch two planted faults
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Arguments {
    /// Print only the JSON lines of `rtrv check`, with each round as a run
    #[arg(long)]
    json: bool,
    /// Save the flight recorder to this file, for `rtrv check specs/resource-manager.rtrv FILE`
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
}

pub(crate) fn run(arguments: &Arguments) -> Result<ExitCode> {
    let compiled = Compiler::new().compile_str("resource-manager.rtrv", SPEC).map_err(Failure::Spec)?;
    let spec = Spec::from_bytes(compiled.bytes()).map_err(Failure::new)?;
    let runtime = Runtime::builder().allow_degraded(true).build().map_err(Failure::new)?;
    let mut demo = Demo {
        manager: Manager::spawn(&runtime, spec)?,
        monitor: compiled.table().monitors().next().map_or("", |monitor| monitor.name()),
        report: Report::new(arguments.json),
        json: arguments.json,
        events: 0,
    };
    demo.introduce(&runtime)?;

    let mut succeeded = true;
    for (number, plan) in (1..).zip(PLANS) {
        thread::sleep(PAUSE.into());
        demo.say(format_args!("Round {number}, {}", plan.title()))?;
        succeeded &= match demo.play(plan)? {
            Judgement::AsPlanned => true,
            Judgement::HeldUp => !plan.is_fault(),
            Judgement::Wrong => false,
        };
        demo.say("")?;
    }
    if succeeded {
        demo.say("Both planted faults were caught.")?;
    }
    if let Some((path, recording)) = arguments.record.as_ref().zip(demo.manager.observer.recording()) {
        save(path, &recording).map_err(|error| Failure::at(path.display(), error))?;
        demo.say(format_args!("The flight recorder is saved in {}.", path.display()))?;
    }
    Ok(ExitCode::from(u8::from(!succeeded)))
}

struct Demo<'t> {
    manager: Manager,
    monitor: &'t str,
    report: Report,
    json: bool,
    /// The events so far, over all rounds.
    events: u64,
}

impl Demo<'_> {
    /// Narration, which JSON goes without.
    fn say(&mut self, text: impl Display) -> Result<()> {
        if self.json { Ok(()) } else { self.report.output.line(text) }
    }

    fn introduce(&mut self, runtime: &Runtime) -> Result<()> {
        if runtime.is_degraded() {
            console::note(
                "running degraded, without the privileges for SCHED_FIFO: verdicts are exact, but alarms may \
                 come later under load. Run as root, or grant CAP_SYS_NICE or `ulimit -r 90`.",
            );
        }
        let policy = |priority: Option<u8>| {
            priority.map_or("ordinary priority".to_owned(), |priority| format!("SCHED_FIFO {priority}"))
        };
        let (manager, alarms) = (policy(self.manager.priority), policy(runtime.priority()));
        self.say(
            "The contract: a resource is used over 5ms after it is granted, and within 20ms of the request.",
        )?;
        self.say(format_args!("The manager thread runs at {manager}, the alarm thread at {alarms}."))?;
        self.say("Violations are dated on the machine's monotonic clock.")?;
        self.say("")
    }

    /// Plays a round until the machine lets it run as planned.
    fn play(&mut self, plan: Plan) -> Result<Judgement> {
        for attempt in 1..=ATTEMPTS {
            let round = self.manager.play(plan)?;
            self.events += round.offsets.len() as u64;
            let judgement = round.judge();
            if judgement == Judgement::Wrong {
                console::notice(
                    Color::Red,
                    "error",
                    "the monitor's answer is not the one that this round deserves",
                );
            }
            if judgement != Judgement::HeldUp {
                return self.show(&round, judgement).map(|()| judgement);
            }
            let found = round.violations.first().map_or("nothing".to_owned(), |violation| {
                format!("a real {} violation in {}", violation.kind(), violation.state())
            });
            let next = if attempt < ATTEMPTS { "trying again" } else { "giving up on this round" };
            console::note(format_args!(
                "this machine held the round up ({}), and the monitor found {found}; {next}",
                timeline(&round)
            ));
            // A growing pause keeps the retries out of step with periodic noise.
            thread::sleep(Duration::from_millis(3 * attempt).into());
        }
        Ok(Judgement::HeldUp)
    }

    fn show(&mut self, round: &Round<'_>, judgement: Judgement) -> Result<()> {
        self.say(format_args!("  {}", timeline(round)))?;
        for violation in &round.violations {
            // The doomed `accept` is the last event of its round.
            let planted = judgement == Judgement::AsPlanned;
            let index = (planted && violation.kind() == Kind::Event).then(|| self.events - 1);
            self.report.violation(violation, Origin::at(index))?;
            if planted {
                self.say(moral(round, violation))?;
            }
        }
        self.report.verdict(self.monitor, round.verdict)
    }
}

fn timeline(round: &Round<'_>) -> String {
    let steps = round.plan.steps().iter().zip(&round.offsets);
    steps.map(|((_, name), &offset)| format!("{name} at {}", rounded(offset))).collect::<Vec<_>>().join(", ")
}

fn moral(round: &Round<'_>, violation: &Violation<'_>) -> String {
    match violation.late() {
        Some(late) => format!("  Caught in silence: the alarm came {} after the deadline.", rounded(late)),
        None => {
            let lead = (round.began + LIMIT).since(violation.time());
            format!("  Caught {} before any timeout could have fired.", rounded(lead))
        }
    }
}

/// Cut to three digits.
fn rounded(span: Duration) -> Duration {
    let nanos = span.as_nanos();
    Duration::from_nanos(nanos - nanos % 10u64.pow(nanos.checked_ilog10().unwrap_or(0).saturating_sub(2)))
}
