//! Follows a check step by step. It works on copies, so it cannot change a verdict.

use std::collections::BTreeMap;
use std::io::{self, Write};

use rtrv_core::internal::{Input, InstanceRef, Program};
use rtrv_core::{Instant, Kind, MonitorTable, Outcome, Recovery, Table};
use rustc_hash::FxHashMap;

use super::context::{Context, Trail};
use super::findings::{Findings, Listed};
use super::perfetto::Perfetto;
use super::step::{Cause, Mode, Step};
use super::tally::{Closest, Counts, Tally};
use super::{Ending, Provenance, RunReport, Sequel, Wording, junit, page_data};
use crate::{Finding, Notation};

/// Only a damaged checkpoint could lead to a longer run of timeouts.
const MOST_TIMEOUTS: usize = 1 << 24;

/// An instance, as of its last step.
struct Lane {
    words: Vec<u64>,
    since: u64,
    paused: bool,
    trail: Trail,
    /// The trace's line for its last event.
    line: Option<u64>,
}

/// What the reports need of a run, in memory that does not grow with the trace.
#[derive(Default)]
pub struct Journal<'t> {
    lanes: FxHashMap<(usize, usize), Lane>,
    log: Log<'t>,
    has_page: bool,
    /// The findings of the step in progress, each with the trace's line for the event in hand.
    pending: Vec<(Finding<'t>, Option<u64>)>,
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
    pub notation: Notation,
}

impl<'t> Journal<'t> {
    /// One that keeps only findings, which costs a check nothing.
    pub fn new(notation: Notation) -> Self {
        Self { log: Log { notation, ..Log::default() }, ..Self::default() }
    }

    /// Also keeps the steps that a page shows.
    pub fn with_page(self) -> Self {
        Self { has_page: true, ..self }
    }

    /// Also streams Chrome trace events to `output` as the run goes on.
    pub fn with_perfetto(mut self, output: impl Write + Send + 'static) -> Self {
        self.log.perfetto = Some(Perfetto::new(Box::new(output), self.log.notation.clone()));
        self
    }

    pub(crate) fn wants_steps(&self) -> bool {
        self.has_page || self.log.perfetto.is_some()
    }

    /// Ends the run. `quote` fetches the text of some of the trace's lines. It fails if the trace events could not be written.
    pub fn finish(
        mut self,
        ending: Ending,
        provenance: &Provenance<'_>,
        quote: impl FnOnce(&mut BTreeMap<u64, String>),
    ) -> io::Result<RunReport> {
        let mut lanes: Vec<_> = self.lanes.drain().collect();
        lanes.sort_by_key(|(place, _)| *place);
        for ((monitor, _), mut lane) in lanes {
            let program = self.log.programs[monitor];
            let instance = program.instance(&lane.words);
            let (key, is_stopped, since) = (instance.key(), instance.is_stopped(), instance.since());
            if instance.is_broken() && key.is_none() {
                self.log.tallies[monitor].latched_at = Some(since);
            }
            self.list(Some(&mut lane), |finding| finding.instance() == (monitor, key));
            if !is_stopped {
                self.log.step(&program, &mut lane, key, ending.span.1.as_nanos(), Cause::End, None);
            }
        }
        self.list(None, |_| true);
        if let Some(perfetto) = self.log.perfetto.take() {
            perfetto.finish(&ending, provenance, self.log.origin.unwrap_or(ending.span.0.as_nanos()))?;
        }
        let both = [&self.log.violations, &self.log.warnings].map(|findings| (findings, findings.listed()));
        let excerpts = ending
            .judgements
            .iter()
            .map(|own| both.each_ref().map(|(all, listed)| junit::Excerpt::of(all, listed, own.monitor)));
        let page = if self.has_page {
            page_data::of_run(&self.log, &ending, quote)
        } else {
            serde_json::Value::Null
        };
        Ok(RunReport { excerpts: excerpts.collect(), page, ending })
    }

    /// Begins a run of `table`. Whatever comes before `from` is not part of it.
    pub(crate) fn begin(&mut self, table: Table<'t>, from: Option<Instant>) {
        self.log.programs = table.monitors().map(MonitorTable::program).collect();
        self.log.tallies = table.monitors().map(|_| Tally::default()).collect();
        self.log.events = table.events().collect();
        // Without steps the first one is not seen, and a finding may be dated before any that is.
        self.log.origin = from.map(Instant::as_nanos).or((!self.wants_steps()).then_some(0));
    }

    /// An instance is about to step at `now`. This notes each timeout and deadline up to then.
    pub(crate) fn before(&mut self, program: &Program<'t>, slot: usize, words: &[u64], now: Instant) {
        let now = now.as_nanos();
        self.log.origin.get_or_insert(now);
        if !self.wants_steps() {
            return;
        }
        let lane = self.lanes.entry((program.table.index(), slot)).or_insert_with(|| Lane {
            words: Vec::new(),
            since: program.instance(words).since(),
            paused: false,
            trail: Trail::new(program.table.capacity().unwrap_or(1)),
            line: None,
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
        instance: InstanceRef<'_, 't>,
        slot: usize,
        (now, line): (Instant, Option<u64>),
        (input, outcome): (Input, Outcome),
        slack: Option<u64>,
    ) {
        let (program, place) = (instance.program(), (instance.monitor(), slot));
        let Some(lane) = self.lanes.get_mut(&place) else { return };
        let cause = match input {
            Input::Event(event) | Input::Keyed(event, _) => Some(Cause::Event(event, outcome)),
            Input::Set(_) | Input::Hold(..) | Input::Check(_) | Input::Tick => None,
            Input::Start | Input::StartPaused | Input::Resync => Some(Cause::Start),
            Input::Pause => Some(Cause::Pause),
            Input::Resume(_) => Some(Cause::Resume),
            Input::Stop | Input::Forget => Some(Cause::Stop),
        };
        if let Some(cause) = cause {
            lane.paused |= cause == Cause::Resume;
            self.log.step(program, lane, instance.key(), now.as_nanos(), cause, slack);
            lane.paused = cause == Cause::Pause || (lane.paused && matches!(cause, Cause::Event(..)));
        }
        instance.words().clone_into(&mut lane.words);
        for (finding, line) in self.pending.drain(..) {
            self.log.list(&finding, line, Some(lane));
        }
        if matches!(cause, Some(Cause::Event(_, Outcome::Accepted))) {
            lane.line = line;
        }
    }

    /// `line` is that of the event in hand.
    pub(crate) fn finding(&mut self, finding: &Finding<'t>, line: Option<u64>) {
        let takes_step = !matches!(finding, Finding::Violation { violation, .. } if violation.state().is_empty() && violation.kind() == Kind::Capacity);
        if self.wants_steps() && takes_step {
            self.pending.push((*finding, line));
        } else {
            self.log.list(finding, line, None);
        }
    }

    /// Lists those of the findings that have come after the last step which are `wanted`.
    fn list(&mut self, mut lane: Option<&mut Lane>, wanted: impl Fn(&Finding<'t>) -> bool) {
        for (finding, line) in self.pending.extract_if(.., |(finding, _)| wanted(finding)) {
            self.log.list(&finding, line, lane.as_deref_mut());
        }
    }
}

impl<'t> Log<'t> {
    fn list(&mut self, finding: &Finding<'t>, line: Option<u64>, lane: Option<&mut Lane>) {
        let (time, (monitor, key)) = (finding.time().as_nanos(), finding.instance());
        let origin = *self.origin.get_or_insert(time);
        let Some(offset) = time.checked_sub(origin) else { return };
        let (findings, counts, has_event) = match finding {
            Finding::Violation { violation, sequel, .. } => {
                let has_event = violation.event().is_some() && !matches!(sequel, Sequel::Unanswered(_));
                (&mut self.violations, Counts::VIOLATION, has_event)
            }
            Finding::Warning { index, .. } => (&mut self.warnings, Counts::WARNING, index.is_some()),
        };
        // An event that finds no place takes no step, and is counted here.
        let events = u64::from(lane.is_none() && !finding.is_repeated());
        // One instance's step may end another's wait.
        let program = &self.programs[monitor];
        let lane = lane.filter(|lane| !finding.is_repeated() || program.instance(&lane.words).key() == key);
        let listed = || Listed {
            finding: *finding,
            wording: Wording::new(finding, &self.notation),
            lines: [line.filter(|_| has_event), lane.as_ref().and_then(|lane| lane.line)],
            trail: lane.as_ref().map(|lane| lane.trail.last()).unwrap_or_default(),
        };
        if findings.add(finding, offset, listed) {
            self.context.keep_neighbours(time);
            lane.into_iter().for_each(|lane| self.context.keep_trail(&mut lane.trail));
        }
        if !finding.is_repeated() {
            self.tallies[monitor].count(offset, Counts { events, ..counts });
        }
        if let Some(perfetto) = self.perfetto.as_mut().filter(|_| !finding.is_awaiting(finding)) {
            perfetto.finding(finding, origin);
        }
    }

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
        if let Cause::Event(_, outcome) = cause {
            let unjudged = u64::from(mode == Mode::Violated && outcome == Outcome::Ignored);
            tally.count(offset, Counts { unjudged, ..Counts::EVENT });
        }
        if slack.is_some_and(|slack| tally.measure(Closest { slack, time, key })) {
            self.context.replace_closest(monitor, &lane.trail);
        }
    }
}
