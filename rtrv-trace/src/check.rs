//! Checks a stream of events against every monitor of a table.

use rtrv_core::engine::{Command, Engine, Machine, NEVER};
use rtrv_core::{Instant, MonitorTable, Recovery, Table, Verdict};
use rustc_hash::FxHashMap;

use crate::Event;
use crate::finding::{Collector, Finding};
use crate::skipped::Skipped;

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
}

/// Two instants are in the wrong order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum OrderError {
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
    numbers: FxHashMap<&'t str, u16>,
    options: Options,
    started: Option<Instant>,
    latest: Instant,
    events: u64,
    seen: u64,
    skipped: Skipped,
}

impl<'t> Checker<'t> {
    /// Prepares a run. It fails if the run would end before it starts.
    pub fn new(table: Table<'t>, options: Options) -> Result<Self, OrderError> {
        if let Some((start, until)) = options.start.zip(options.until).filter(|(start, until)| until < start)
        {
            return Err(OrderError::Span { start, until });
        }
        Ok(Self {
            engine: Engine::new(table, |words| vec![0; words]),
            collector: Collector::new(table.monitors().len(), options.recovery),
            numbers: table.events().zip(0..).collect(),
            options,
            started: None,
            latest: Instant::ZERO,
            events: 0,
            seen: 0,
            skipped: Skipped::default(),
        })
    }

    /// Takes the trace's next event, and returns what it and the silence before it led to.
    /// An event that is earlier than the last one is refused, and changes nothing.
    pub fn event(
        &mut self,
        event: Event<'_>,
    ) -> Result<impl Iterator<Item = Finding<'t>> + use<'_, 't>, OrderError> {
        if event.time < self.latest {
            return Err(OrderError::Backwards { previous: self.latest, time: event.time });
        }
        (self.latest, self.collector.index) = (event.time, self.events);
        self.events += 1;
        if self.options.start.is_some_and(|start| event.time < start) {
            self.skipped.before_start += 1;
        } else if let Some(until) = self.options.until.filter(|&until| until < event.time) {
            self.skipped.after_until += 1;
            self.advance(until);
        } else {
            self.step(event);
        }
        Ok(self.collector.drain())
    }

    /// Lets time pass until the end of the run.
    pub fn finish(mut self) -> Summary<'t> {
        let last = self.options.until.unwrap_or(self.latest.max(self.options.start.unwrap_or_default()));
        self.advance(last);
        let monitors = self.engine.machines().iter().zip(&self.collector.violations);
        let verdicts = monitors.map(|(machine, &violations)| {
            (machine.program().table, if violations > 0 { Verdict::Violated } else { machine.verdict() })
        });
        Summary {
            verdicts: verdicts.collect(),
            findings: self.collector.drain().collect(),
            span: (self.started.unwrap_or(last), last),
            events: self.events,
            seen: self.seen,
            skipped: Skipped { resyncing: self.collector.resyncing, ..self.skipped },
        }
    }

    fn step(&mut self, event: Event<'_>) {
        self.move_to(event.time);
        let Some(&number) = self.numbers.get(event.name) else {
            return self.skipped.count_undeclared(event.name);
        };
        self.seen += u64::from(self.engine.listeners(number).len() > 0);
        // The event goes ahead of the tick, so that an instance that was waiting for it can say how late it is.
        self.engine.event(number, event.key, &mut self.collector);
        self.tick();
    }

    fn advance(&mut self, now: Instant) {
        self.move_to(now);
        self.tick();
    }

    /// Sets the clock, and starts the monitors if this is the first instant to be reached.
    fn move_to(&mut self, now: Instant) {
        if self.started.is_none() {
            self.collector.now = *self.started.insert(self.options.start.unwrap_or(now));
            self.engine.command(Command::Start, &mut self.collector);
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
