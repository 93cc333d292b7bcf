//! Checks a stream of events against every monitor of a table.

use rtrv_core::internal::{self, Command, Declined, Engine, FieldTypes, Instances, NEVER, zeroed_words};
use rtrv_core::{Instant, MonitorTable, Recovery, Table, Verdict};

use super::collector::Collector;
use super::names::{Meaning, Names, nearest_event};
use super::skipped::Skipped;
use crate::Event;
use crate::Finding;
use crate::excerpt::excerpt;
use crate::report::{Evidence, Instruments, Journal};

/// The span of a run, and what follows a violation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// When the monitors start: by default, at the first event.
    pub start: Option<Instant>,
    /// The last instant that the run includes: by default, the last event's.
    pub until: Option<Instant>,
    /// What a monitor does after a violation.
    pub recovery: Recovery,
    /// Whether an event that the spec does not declare, to the letter, is an error.
    pub strict: bool,
}

/// Why a run cannot be checked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CheckError {
    /// The run would end before it starts.
    #[error("the run would end at {until}, before its start at {start}")]
    Span {
        /// Its first instant.
        start: Instant,
        /// Its last instant.
        until: Instant,
    },
    /// An event is earlier than the one before it.
    #[error("time goes backwards, from {} ns to {} ns", previous.as_nanos(), time.as_nanos())]
    Backwards {
        /// The time of the event before.
        previous: Instant,
        /// This event's time.
        time: Instant,
    },
    /// The spec does not declare an event, and that is not let pass.
    #[error("the spec declares no event `{name}`{}", nearest.as_ref().map(|name| format!("; did you mean `{name}`?")).unwrap_or_default())]
    Undeclared {
        /// Its name.
        name: String,
        /// The declared name that is most like it.
        nearest: Option<String>,
    },
    /// An event's name differs only in case from several that the spec declares.
    #[error(
        "`{0}` could be any of several events whose names differ only in case: spell it as the spec does"
    )]
    Ambiguous(String),
    /// An event's values do not have the types of its fields.
    #[error("the values of `{0}` do not fit its fields")]
    Mistyped(String),
    /// Too many events lie within the window for reordering.
    #[error("the events within the window for reordering pass the limit of {} MiB: choose a shorter one", bytes >> 20)]
    Crowded {
        /// The limit.
        bytes: usize,
    },
}

/// How a run ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary<'t> {
    /// What the silence after the last event led to.
    pub findings: Vec<Finding<'t>>,
    /// Each monitor, in the spec's order. It is [`Verdict::Violated`] after any violation, even if it has
    /// restarted since or the key has gone, and [`Verdict::Unwatched`] if it has keys and no event had one.
    pub verdicts: Vec<(MonitorTable<'t>, Verdict)>,
    /// For each of those, how much it was tested.
    pub evidence: Vec<Evidence>,
    /// The first and the last instant of the run.
    pub span: (Instant, Instant),
    /// All the trace's events.
    pub events: u64,
    /// The events that some monitor sees.
    pub seen: u64,
    /// The events that played no part.
    pub skipped: Skipped,
    /// Whether anything was judged: some monitor took an event, or the silence of a stated span.
    pub is_checked: bool,
    /// The monitors with a bound on their first event, which cannot be judged without a stated start.
    pub unjudged_starts: Vec<MonitorTable<'t>>,
    /// If the first event of a monitor or a key did not fit, as when a trace begins mid-run: one that would have.
    pub likely_start_event: Option<&'t str>,
}

/// One run of a table's monitors over a trace. Its findings come in order of time.
pub struct Checker<'t> {
    engine: Engine<'t>,
    collector: Collector<'t>,
    table: Table<'t>,
    names: Names<'t>,
    types: FieldTypes,
    /// The monitors that had a deadline from their start, if that was only the first timestamp.
    unjudged_starts: Vec<MonitorTable<'t>>,
    /// If there are any, only these start the run or a key.
    start_events: Vec<u16>,
    options: Options,
    /// Whether every event must take the general step.
    wants_steps: bool,
    started: Option<Instant>,
    latest: Instant,
    events: u64,
    seen: u64,
    skipped: Skipped,
}

impl<'t> Checker<'t> {
    /// Prepares a run. It fails if the run would end before it starts.
    pub fn new(table: Table<'t>, options: Options) -> Result<Self, CheckError> {
        if let Some((start, until)) = options.start.zip(options.until).filter(|(start, until)| until < start)
        {
            return Err(CheckError::Span { start, until });
        }
        Ok(Self {
            engine: Engine::new(table, zeroed_words),
            collector: Collector::new(table.monitors().len(), options.recovery)
                .mid_run(options.start.is_none()),
            table,
            names: Names::new(table),
            types: FieldTypes::of(table),
            unjudged_starts: Vec::new(),
            start_events: Vec::new(),
            options,
            wants_steps: false,
            started: None,
            latest: Instant::ZERO,
            events: 0,
            seen: 0,
            skipped: Skipped::default(),
        })
    }

    /// For a trace that begins mid-run: skips everything before the first start event, and starts the monitors
    /// there. From then on only a start event starts a key's instance. There may be several.
    pub fn start_on(&mut self, event: &str) -> Result<(), CheckError> {
        self.start_events.push(self.table.event(event).ok_or_else(|| self.undeclared(event))?);
        Ok(())
    }

    #[cold]
    fn undeclared(&self, name: &str) -> CheckError {
        CheckError::Undeclared {
            name: excerpt(name).into_owned(),
            nearest: nearest_event(self.table, name).map(str::to_owned),
        }
    }

    /// The number of a name that is not declared to the letter, if it has one.
    #[inline(never)]
    fn interpret(&mut self, name: &str, meaning: Meaning) -> Result<Option<u16>, CheckError> {
        match meaning {
            Meaning::Declared(number) => Ok(Some(number)),
            _ if self.options.strict => Err(self.undeclared(name)),
            Meaning::Ambiguous => Err(CheckError::Ambiguous(excerpt(name).into_owned())),
            Meaning::OtherCase(number) => {
                self.skipped.count_other_case(name);
                Ok(Some(number))
            }
            Meaning::Undeclared => {
                self.skipped.count_undeclared(name);
                Ok(None)
            }
        }
    }

    /// Takes the trace's next event, and returns what it and the silence before it led to.
    /// An event that is earlier than the last one is refused, and changes nothing.
    #[inline(always)]
    pub fn event(
        &mut self,
        event: Event<'_>,
    ) -> Result<impl Iterator<Item = Finding<'t>> + use<'_, 't>, CheckError> {
        self.take(event).map(|_| self.findings())
    }

    /// Takes an event, and returns whether there are [`findings`](Self::findings).
    #[inline(always)]
    pub(super) fn take(&mut self, event: Event<'_>) -> Result<bool, CheckError> {
        if event.time < self.latest {
            return Err(CheckError::Backwards { previous: self.latest, time: event.time });
        }
        (self.latest, self.collector.index) = (event.time, self.events);
        self.events += 1;
        if self.options.start.is_some_and(|start| event.time < start) {
            self.before_start(event)?;
        } else if let Some(until) = self.options.until.filter(|&until| until < event.time) {
            self.skipped.after_until += 1;
            if !self.is_waiting() {
                self.advance(until);
            }
        } else {
            self.step(event)?;
        }
        Ok(self.collector.has_findings())
    }

    #[inline(always)]
    pub(super) fn findings(&mut self) -> impl Iterator<Item = Finding<'t>> + use<'_, 't> {
        self.collector.drain()
    }

    #[inline(never)]
    fn before_start(&mut self, event: Event<'_>) -> Result<(), CheckError> {
        self.skipped.before_start += 1;
        match self.names.meaning(event.name) {
            Meaning::Declared(number) | Meaning::OtherCase(number) => self.set_fields(number, event),
            _ => Ok(()),
        }
    }

    /// Takes an event of a recorded run that came before the call that started it, if only within that nanosecond.
    pub(super) fn early_event(&mut self, event: Event<'_>) -> Result<(), CheckError> {
        self.events += 1;
        self.before_start(event)
    }

    /// Call it before the first event.
    #[doc(hidden)]
    pub fn with_instruments(mut self, mut instruments: Instruments<'t>) -> Self {
        instruments.journal.iter_mut().for_each(|journal| journal.begin(self.table, None));
        self.engine.keep_monitors(|monitor| instruments.is_picked(monitor));
        (self.wants_steps, self.collector.instruments) = (instruments.want_steps(), instruments);
        self
    }

    /// Says on which line of its trace the next event is.
    #[inline(always)]
    pub(super) fn at_line(&mut self, line: u64) {
        self.collector.line = Some(line);
    }

    /// Repeats a control call of a recorded run, and returns what the silence before it led to.
    pub(super) fn control(&mut self, command: Command, now: Instant) -> Vec<Finding<'t>> {
        self.latest = self.latest.max(now);
        if self.started.is_some() {
            self.tick(now);
            self.engine.command(command, now, &mut self.collector);
        } else if command == Command::Start {
            self.start(now);
        }
        self.collector.drain().collect()
    }

    /// What silence up to `now` would lead to. It changes nothing.
    pub(super) fn foresee(&self, now: Instant) -> Vec<Finding<'t>> {
        let mut collector = Collector::new(self.table.monitors().len(), self.options.recovery);
        if self.started.is_some() && self.collector.due <= now.as_nanos() {
            let instances = self.engine.monitors().iter().flat_map(Instances::iter);
            for instance in instances.filter(|instance| instance.due() <= now.as_nanos()) {
                let mut copy = instance.program().instance(instance.words().to_vec());
                copy.apply(internal::Input::Tick, now, self.options.recovery, &mut collector);
            }
        } else if let Some(start) = self.stated_start().filter(|_| self.started.is_none()) {
            let mut engine = Engine::new(self.table, zeroed_words);
            collector.instruments.picked.clone_from(&self.collector.instruments.picked);
            engine.command(Command::Start, start, &mut collector);
            engine.command(Command::Tick, now, &mut collector);
        }
        collector.drain().collect()
    }

    /// When the monitors start, if no event has a say in that.
    pub(super) fn stated_start(&self) -> Option<Instant> {
        self.options.start.filter(|_| self.start_events.is_empty())
    }

    /// Makes `last` the run's last instant, and returns what the silence until then leads to.
    pub(super) fn end_at(&mut self, last: Instant) -> Vec<Finding<'t>> {
        self.options.until = Some(last);
        if !self.is_waiting() {
            self.advance(last);
        }
        self.collector.drain().collect()
    }

    /// Lets time pass until the end of the run.
    pub fn finish(self) -> Summary<'t> {
        self.finish_with_journal().0
    }

    /// Like [`finish`](Self::finish), and gives the journal back.
    #[doc(hidden)]
    pub fn finish_with_journal(mut self) -> (Summary<'t>, Option<Box<Journal<'t>>>) {
        self.collector.line = None;
        let last = self.options.until.unwrap_or(self.latest.max(self.options.start.unwrap_or_default()));
        if !self.is_waiting() {
            self.advance(last);
        }
        self.collector.end(last);
        let monitors = self.engine.monitors().iter().zip(&self.collector.meters);
        let picked = monitors
            .filter(|(monitor, _)| self.collector.instruments.is_picked(monitor.program().table.index()));
        let results = picked.map(|(monitor, meter)| {
            let verdict = if meter.violations > 0 { Verdict::Violated } else { monitor.verdict() };
            let (table, open) =
                (monitor.program().table, monitor.iter().map(|instance| instance.open()).sum());
            ((table, verdict), meter.finish(table, open))
        });
        let (verdicts, evidence) = results.unzip();
        let has_span = self.options.start.is_some() && self.options.until.is_some();
        let judges_silence = has_span && self.started.is_some() && self.skipped.undeclared == 0;
        let summary = Summary {
            verdicts,
            evidence,
            findings: self.collector.drain().collect(),
            span: (self.started.unwrap_or(last), last),
            events: self.events,
            seen: self.seen,
            is_checked: self.seen > 0 || judges_silence,
            unjudged_starts: self.unjudged_starts,
            likely_start_event: self.collector.likely_start_event,
            skipped: Skipped { resyncing: self.collector.resyncing, ..self.skipped },
        };
        (summary, self.collector.instruments.journal)
    }

    #[inline(never)]
    fn give_values(&mut self, number: u16, event: Event<'_>) -> Result<(), CheckError> {
        if !self.types.fit(number, event.values.iter().copied()) {
            return Err(CheckError::Mistyped(excerpt(event.name).into_owned()));
        }
        self.engine.payload.set(event.values.iter().copied());
        Ok(())
    }

    /// An event before the start only sets its fields.
    fn set_fields(&mut self, number: u16, event: Event<'_>) -> Result<(), CheckError> {
        if !event.values.is_empty() {
            self.give_values(number, event)?;
            self.engine.set_fields(internal::Event::new(number, event.key), event.time, &mut self.collector);
            self.engine.payload.present = None;
        }
        Ok(())
    }

    fn is_waiting(&self) -> bool {
        self.started.is_none() && !self.start_events.is_empty()
    }

    #[inline(always)]
    fn step(&mut self, event: Event<'_>) -> Result<(), CheckError> {
        let number = match self.names.meaning(event.name) {
            Meaning::Declared(number) => Some(number),
            other => self.interpret(event.name, other)?,
        };
        let may_start =
            self.start_events.is_empty() || number.is_some_and(|number| self.start_events.contains(&number));
        if !may_start && self.started.is_none() {
            self.skipped.before_start_event += u64::from(number.is_some());
            return number.map_or(Ok(()), |number| self.set_fields(number, event));
        }
        if self.started.is_none() {
            self.start(event.time);
        }
        // The event goes ahead of the tick, so that an instance that was waiting for it can say how late it is.
        if let Some(number) = number {
            self.seen += u64::from(self.engine.listeners(number).len() > 0);
            if !event.values.is_empty() {
                self.give_values(number, event)?;
            }
            let (now, event) = (event.time, internal::Event::new(number, event.key));
            self.collector.now = now;
            // A report needs every step, and only the general one can leave a key unstarted.
            let is_quick = may_start && !self.wants_steps;
            let accepted = if is_quick {
                self.engine.accept(event, now, &mut self.collector)
            } else {
                Err(Declined::default())
            };
            if let Err(declined) = accepted {
                (self.collector.is_joining, self.collector.has_skipped) = (!may_start, false);
                self.engine.judge(event, declined, now, &mut self.collector);
                self.skipped.before_start_event += u64::from(self.collector.has_skipped);
                self.collector.is_joining = false;
            }
            self.engine.payload.present = None;
        }
        self.tick(event.time);
        Ok(())
    }

    fn advance(&mut self, now: Instant) {
        if self.started.is_none() {
            self.start(now);
        }
        self.tick(now);
    }

    /// Starts the monitors, since `now` is the first instant to be reached.
    #[cold]
    fn start(&mut self, now: Instant) {
        let start = self.stated_start().unwrap_or(now);
        self.started = Some(start);
        self.engine.command(Command::Start, start, &mut self.collector);
        if self.options.start.is_none() && self.start_events.is_empty() {
            let is_bounded =
                |monitor: &&Instances<'t>| monitor.iter().any(|instance| instance.deadline() != NEVER);
            let bounded = self.engine.monitors().iter().filter(is_bounded);
            self.unjudged_starts = bounded.map(|monitor| monitor.program().table).collect();
        }
    }

    #[inline(always)]
    fn tick(&mut self, now: Instant) {
        if self.collector.due <= now.as_nanos() {
            self.catch_up(now);
        }
    }

    #[inline(never)]
    fn catch_up(&mut self, now: Instant) {
        // Most often an event has put that deadline off since.
        self.collector.due = self.due();
        if self.collector.due <= now.as_nanos() {
            self.engine.command(Command::Tick, now, &mut self.collector);
            self.collector.due = self.due();
        }
    }

    #[inline(always)]
    fn due(&self) -> u64 {
        self.engine.monitors().iter().fold(NEVER, |due, monitor| due.min(monitor.due()))
    }
}
