//! Follows a check step by step. It works on copies, so it cannot change a verdict.

use std::io::{self, Write};

use rtrv_core::internal::{Input, Program};
use rtrv_core::{Instant, Kind, MonitorTable, Outcome, Recovery, Table};
use rustc_hash::FxHashMap;

use super::context::{Context, Trail};
use super::findings::Findings;
use super::perfetto::Perfetto;
use super::step::{Cause, Mode, Step};
use super::tally::{Closest, Counts, Tally};
use super::{Ending, Report};
use crate::Finding;

/// Only a damaged checkpoint could lead to a longer run of timeouts.
const MOST_TIMEOUTS: usize = 1 << 24;

/// An instance, as of its last step.
struct Lane {
    words: Vec<u64>,
    since: u64,
    paused: bool,
    trail: Trail,
}

/// What the reports need of a run, in memory that does not grow with the trace.
#[derive(Default)]
pub struct Journal<'t> {
    lanes: FxHashMap<(usize, usize), Lane>,
    pub(super) log: Log<'t>,
}

/// Where steps and findings go.
#[derive(Default)]
pub(super) struct Log<'t> {
    pub programs: Vec<Program<'t>>,
    pub events: Vec<&'t str>,
    /// The first instant that counts. It is that of the first step, unless a recording has wrapped.
    pub origin: Option<u64>,
    pub steps: u64,
    pub tallies: Vec<Tally>,
    pub context: Context,
    pub violations: Findings<'t>,
    pub warnings: Findings<'t>,
    perfetto: Option<Perfetto>,
    /// The step in progress has a finding that is listed.
    blamed: bool,
}

impl<'t> Journal<'t> {
    /// Also streams Chrome trace events to `output` as the run goes on.
    pub fn with_perfetto(mut self, output: impl Write + Send + 'static) -> Self {
        self.log.perfetto = Some(Perfetto::new(Box::new(output)));
        self
    }

    /// Ends the run. It fails if the trace events could not be written.
    pub fn finish<'a>(mut self, run: Ending<'a>) -> io::Result<Report<'a, 't>> {
        let mut lanes: Vec<_> = self.lanes.drain().collect();
        lanes.sort_by_key(|(place, _)| *place);
        for ((monitor, _), mut lane) in lanes {
            let program = self.log.programs[monitor];
            if !program.instance(&lane.words).is_stopped() {
                let key = program.instance(&lane.words).key();
                self.log.step(&program, &mut lane, key, run.span.1.as_nanos(), Cause::End, None);
            }
        }
        self.log.violations.listed.sort_by_key(Finding::time);
        self.log.warnings.listed.sort_by_key(Finding::time);
        if let Some(perfetto) = self.log.perfetto.take() {
            perfetto.finish(&run, self.log.origin.unwrap_or(run.span.0.as_nanos()))?;
        }
        Ok(Report { journal: self, run })
    }

    /// Begins a run of `table`. Whatever comes before `from` is not part of it.
    pub(crate) fn begin(mut self, table: Table<'t>, from: Option<Instant>) -> Box<Self> {
        self.log.programs = table.monitors().map(MonitorTable::program).collect();
        self.log.tallies = table.monitors().map(|_| Tally::default()).collect();
        self.log.events = table.events().collect();
        self.log.origin = from.map(Instant::as_nanos);
        Box::new(self)
    }

    /// An instance is about to step at `now`. This notes each timeout and deadline up to then.
    pub(crate) fn before(&mut self, program: &Program<'t>, slot: usize, words: &[u64], now: Instant) {
        let now = now.as_nanos();
        self.log.origin.get_or_insert(now);
        let lane = self.lanes.entry((program.table.index(), slot)).or_insert_with(|| Lane {
            words: Vec::new(),
            since: program.instance(words).since(),
            paused: false,
            trail: Trail::new(program.table.capacity().unwrap_or(1)),
        });
        words.clone_into(&mut lane.words);
        for _ in 0..MOST_TIMEOUTS {
            let due = program.instance(&lane.words).due();
            if due > now {
                break;
            }
            let cause =
                if due < program.instance(&lane.words).deadline() { Cause::Timeout } else { Cause::Deadline };
            self.log.step(program, lane, program.instance(words).key(), due, cause, None);
            program.instance(&mut lane.words).apply(
                Input::Tick,
                Instant::from_nanos(due),
                Recovery::Latch,
                &mut (),
            );
            if program.instance(&lane.words).due() <= due {
                break;
            }
        }
    }

    /// That instance has stepped.
    pub(crate) fn after(
        &mut self,
        program: &Program<'t>,
        slot: usize,
        words: &[u64],
        now: Instant,
        (input, outcome): (Input, Outcome),
    ) {
        let Some(lane) = self.lanes.get_mut(&(program.table.index(), slot)) else { return };
        let cause = match input {
            Input::Event(event) | Input::Keyed(event, _) => Some(Cause::Event(event, outcome)),
            Input::Set(_) | Input::Hold(..) | Input::Check(_) | Input::Tick => None,
            Input::Start | Input::StartPaused | Input::Resync => Some(Cause::Start),
            Input::Pause => Some(Cause::Pause),
            Input::Resume(_) => Some(Cause::Resume),
            Input::Stop | Input::Forget => Some(Cause::Stop),
        };
        if let Some(cause) = cause {
            let (now, deadline) = (now.as_nanos(), program.instance(&lane.words).deadline());
            let has_slack = matches!(cause, Cause::Event(_, Outcome::Accepted))
                && program.instance(words).deadline() > deadline;
            let slack = has_slack.then(|| deadline.saturating_sub(now + 1));
            lane.paused |= cause == Cause::Resume;
            self.log.step(program, lane, program.instance(words).key(), now, cause, slack);
            lane.paused = cause == Cause::Pause || (lane.paused && matches!(cause, Cause::Event(..)));
        }
        if std::mem::take(&mut self.log.blamed) {
            self.log.context.keep_trail(&mut lane.trail);
        }
        words.clone_into(&mut lane.words);
    }

    pub(crate) fn finding(&mut self, finding: &Finding<'t>) {
        let (log, time, (monitor, _)) = (&mut self.log, finding.time().as_nanos(), finding.instance());
        let origin = *log.origin.get_or_insert(time);
        let Some(offset) = time.checked_sub(origin) else { return };
        let (findings, counts, has_instance) = match finding {
            Finding::Violation { violation, .. } => {
                (&mut log.violations, Counts::VIOLATION, violation.kind() != Kind::Capacity)
            }
            Finding::Warning { .. } => (&mut log.warnings, Counts::WARNING, true),
        };
        // An event that finds no place takes no step, and is counted here.
        log.tallies[monitor].count(offset, Counts { events: u64::from(!has_instance), ..counts });
        if findings.add(finding) {
            log.context.keep_neighbours(time);
            log.blamed |= has_instance;
        }
        if let Some(perfetto) = &mut log.perfetto {
            perfetto.finding(finding, origin);
        }
    }
}

impl<'t> Log<'t> {
    /// Ends the stay of `lane` at `time`.
    fn step(
        &mut self,
        program: &Program<'t>,
        lane: &mut Lane,
        key: Option<u64>,
        time: u64,
        cause: Cause,
        slack: Option<u64>,
    ) {
        let (since, origin) = (std::mem::replace(&mut lane.since, time), self.origin.unwrap_or(time));
        let Some(offset) = time.checked_sub(origin) else { return };
        let (monitor, mode) = (program.table.index(), Mode::of(program, &lane.words, lane.paused));
        let from = if mode == Mode::Stopped { time } else { since.clamp(origin, time) };
        self.steps += 1;
        let words = lane.words.as_slice().into();
        let step = Step { number: self.steps, monitor, key, from, time, cause, slack, mode, words };
        if let Some(perfetto) = &mut self.perfetto {
            perfetto.step(&step, program, &self.events, origin);
        }
        self.context.add(step, &mut lane.trail);
        let tally = &mut self.tallies[monitor];
        if matches!(cause, Cause::Event(..)) {
            tally.count(offset, Counts::EVENT);
        }
        if slack.is_some_and(|slack| tally.measure(Closest { slack, time, key })) {
            self.context.replace_closest(monitor, &lane.trail);
        }
    }
}
