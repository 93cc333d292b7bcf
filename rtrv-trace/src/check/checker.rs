//! Checks a stream of events against every monitor of a table.

use rtrv_core::engine::{Command, Engine, Machine, NEVER};
use rtrv_core::{Instant, MonitorTable, Recovery, Table, Verdict};

use super::engine::Collector;
use super::engine::NoNewKeys;
use super::names::{Meaning, Names, nearest_event};
use super::shortcuts::Shortcuts;
use super::skipped::Skipped;
use crate::Event;
use crate::Finding;
use crate::excerpt::excerpt;
use crate::report::Journal;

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
    /// restarted since or the key has gone.
    pub verdicts: Vec<(MonitorTable<'t>, Verdict)>,
    /// The first and the last instant of the run.
    pub span: (Instant, Instant),
    /// All the trace's events.
    pub events: u64,
    /// The events that some monitor sees.
    pub seen: u64,
    /// The events that played no part.
    pub skipped: Skipped,
}

/// One run of a table's monitors over a trace. Its findings come in order of time.
pub struct Checker<'t> {
    engine: Engine<'t, Vec<Machine<'t, Vec<u64>>>>,
    collector: Collector<'t>,
    table: Table<'t>,
    names: Names<'t>,
    shortcuts: Shortcuts,
    /// Events before this instant may take a shortcut. It is zero until the run has started.
    shortcuts_end: u64,
    /// If there are any, only these start the run or a key.
    start_events: Vec<u16>,
    options: Options,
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
            engine: Engine::new(table, |words| vec![0; words]),
            collector: Collector::new(table.monitors().len(), options.recovery),
            table,
            names: Names::new(table),
            shortcuts: Shortcuts::new(table),
            shortcuts_end: 0,
            start_events: Vec::new(),
            options,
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
        if self.take_shortcut(event).is_none() {
            self.take_any(event.time, event.name, event.key)?;
        }
        Ok(self.collector.drain())
    }

    /// The commonest case: nothing is due, and the one monitor that sees the event accepts it.
    #[inline(always)]
    fn take_shortcut(&mut self, event: Event<'_>) -> Option<()> {
        if event.time < self.latest || event.time.as_nanos() >= self.shortcuts_end.min(self.collector.due) {
            return None;
        }
        let (monitor, column) = self.shortcuts.get(event.name)?;
        // With one monitor, the processor can fetch its state while the name is still being looked up.
        self.collector.due = if self.engine.machines().len() == 1 {
            self.take_column(0, column, event.time)?
        } else {
            self.take_column(monitor.into(), column, event.time)?.min(self.collector.due)
        };
        (self.latest, self.events, self.seen) = (event.time, self.events + 1, self.seen + 1);
        Some(())
    }

    /// Returns when that monitor is next due.
    #[inline(always)]
    fn take_column(&mut self, monitor: usize, column: u16, time: Instant) -> Option<u64> {
        let (program, words) = self.engine.only_instance(monitor)?;
        self.collector.cause = Some(self.events);
        program.try_column(words, column, time, &mut self.collector)?;
        Some(program.due(words))
    }

    /// It takes the event in pieces, so that the shortcut never has to put one in memory.
    #[inline(never)]
    fn take_any(&mut self, time: Instant, name: &str, key: Option<u64>) -> Result<(), CheckError> {
        let event = Event::new(time, name, key);
        if event.time < self.latest {
            return Err(CheckError::Backwards { previous: self.latest, time: event.time });
        }
        (self.latest, self.collector.index) = (event.time, self.events);
        self.events += 1;
        if self.options.start.is_some_and(|start| event.time < start) {
            self.skipped.before_start += 1;
        } else if let Some(until) = self.options.until.filter(|&until| until < event.time) {
            self.skipped.after_until += 1;
            if !self.is_waiting() {
                self.advance(until);
            }
        } else {
            self.step(event)?;
        }
        Ok(())
    }

    /// Fills a journal, if there is one. Call it before the first event.
    #[doc(hidden)]
    pub fn with_journal(mut self, journal: Option<Journal<'t>>) -> Self {
        self.collector.journal = journal.map(|journal| journal.begin(self.table, None));
        self
    }

    /// Lets time pass until the end of the run.
    pub fn finish(self) -> Summary<'t> {
        self.finish_with_journal().0
    }

    /// Like [`finish`](Self::finish), and gives the journal back.
    #[doc(hidden)]
    pub fn finish_with_journal(mut self) -> (Summary<'t>, Option<Journal<'t>>) {
        let last = self.options.until.unwrap_or(self.latest.max(self.options.start.unwrap_or_default()));
        if !self.is_waiting() {
            self.advance(last);
        }
        let monitors = self.engine.machines().iter().zip(&self.collector.violations);
        let verdicts = monitors.map(|(machine, &violations)| {
            (machine.program().table, if violations > 0 { Verdict::Violated } else { machine.verdict() })
        });
        let summary = Summary {
            verdicts: verdicts.collect(),
            findings: self.collector.drain().collect(),
            span: (self.started.unwrap_or(last), last),
            events: self.events,
            seen: self.seen,
            skipped: Skipped { resyncing: self.collector.resyncing, ..self.skipped },
        };
        (summary, self.collector.journal.map(|journal| *journal))
    }

    fn is_waiting(&self) -> bool {
        self.started.is_none() && !self.start_events.is_empty()
    }

    #[inline]
    fn step(&mut self, event: Event<'_>) -> Result<(), CheckError> {
        let number = match self.names.meaning(event.name) {
            Meaning::Declared(number) => Some(number),
            other => self.interpret(event.name, other)?,
        };
        let may_start =
            self.start_events.is_empty() || number.is_some_and(|number| self.start_events.contains(&number));
        if !may_start && self.started.is_none() {
            self.skipped.before_start_event += u64::from(number.is_some());
            return Ok(());
        }
        self.move_to(event.time);
        // The event goes ahead of the tick, so that an instance that was waiting for it can say how late it is.
        if let Some(number) = number {
            self.seen += u64::from(self.engine.listeners(number).len() > 0);
            if may_start {
                self.engine.event(number, event.key, &mut self.collector);
            } else {
                self.join(number, event.key);
            }
        }
        self.tick();
        Ok(())
    }

    #[inline(never)]
    fn join(&mut self, event: u16, key: Option<u64>) {
        let mut host = NoNewKeys { host: &mut self.collector, skipped: false };
        self.engine.event(event, key, &mut host);
        self.skipped.before_start_event += u64::from(host.skipped);
    }

    fn advance(&mut self, now: Instant) {
        self.move_to(now);
        self.tick();
    }

    /// Sets the clock, and starts the monitors if this is the first instant to be reached.
    fn move_to(&mut self, now: Instant) {
        if self.started.is_none() {
            self.collector.now = *self
                .started
                .insert(self.options.start.filter(|_| self.start_events.is_empty()).unwrap_or(now));
            self.engine.command(Command::Start, &mut self.collector);
            if self.collector.journal.is_none() {
                self.shortcuts_end = self.options.until.map_or(NEVER, |until| until.as_nanos() + 1);
            }
        }
        self.collector.now = now;
    }

    fn tick(&mut self) {
        if self.collector.due <= self.collector.now.as_nanos() {
            self.engine.command(Command::Tick, &mut self.collector);
            self.collector.due = self.engine.machines().iter().map(Machine::due).min().unwrap_or(NEVER);
        }
    }
}
