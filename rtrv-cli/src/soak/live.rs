//! A run, with its status line.

use std::collections::HashSet;
use std::ops::ControlFlow;

use rtrv_core::Duration;
use rtrv_endurance::soak::judge::Outcome;
use rtrv_endurance::soak::log::Record;
use rtrv_endurance::soak::{self, News, Options, Plan, Progress};

use super::outcome;
use super::times::{clock, rough, whole_seconds};
use crate::console::{self, Color, Output, counted};
use crate::failure::{Failure, Result};

struct Status<'p> {
    plan: &'p Plan,
    /// In the last heartbeat.
    slack: Option<Duration>,
    /// What has had its notice. A run of days must not repeat itself.
    told: HashSet<(&'static str, String)>,
}

/// Whether the run passed.
pub(super) fn run(plan: &Plan, options: &Options, json: bool) -> Result<bool> {
    let mut status = Status { plan, slack: None, told: HashSet::new() };
    let log = soak::run(plan, options, |news| {
        status.hear(news);
        ControlFlow::Continue(())
    });
    console::end_progress();
    let outcome = Outcome::of(&log.map_err(Failure::new)?, false);
    let mut output = Output::new();
    if json {
        output.json(&outcome::json(&options.log, &outcome))?;
    } else {
        outcome::describe(&mut output, &options.log, &outcome)?;
    }
    Ok(outcome.passed())
}

impl Status<'_> {
    fn hear(&mut self, news: News<'_>) {
        match news {
            News::Verifying(name) => console::progress(format_args!("verifying {name}")),
            News::Progress(progress) => console::progress(self.line(progress)),
            News::Record(Record::Heartbeat(beat)) => {
                self.slack = beat.monitors.iter().filter_map(|monitor| monitor.least_slack).min();
            }
            News::Record(Record::Violation(violation)) => {
                let text = format!("{}, at {} of the run", violation.monitor, rough(violation.time));
                self.tell(Color::Red, "violation", &violation.monitor, &text);
            }
            News::Record(Record::LoadEnded(end)) if !end.passed => {
                let text = format!("the load `{}` {}; the run goes on", end.load, end.detail);
                self.tell(Color::Yellow, "warning", &end.load, &text);
            }
            News::Record(Record::Note { text, .. }) => {
                self.tell(Color::Cyan, "note", &text.replace(|c: char| c.is_ascii_digit(), ""), text);
            }
            News::Record(Record::End(_)) => console::progress("stopping"),
            News::Record(_) => {}
        }
    }

    fn tell(&mut self, color: Color, label: &'static str, subject: &str, text: &str) {
        if self.told.insert((label, subject.to_owned())) {
            console::end_progress();
            console::notice(color, label, text);
        }
    }

    fn line(&self, Progress { time, loads, violations }: &Progress) -> String {
        let parts = [
            Some(
                clock(whole_seconds(*time))
                    + &self.plan.goal.map_or(String::new(), |goal| format!(" of {}", clock(goal))),
            ),
            Some(format!("cycle {}", time.as_nanos() / self.plan.timetable.cycle.as_nanos() + 1)),
            Some(counted(*violations, "violation")),
            self.slack.map(|slack| format!("slack {}", rough(slack))),
            (!loads.is_empty()).then(|| loads.join(" ")),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}
