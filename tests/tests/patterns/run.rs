//! A legal run that grows, and probes of what may come next.

use rtrv_compiler::{Compiled, Compiler, Diagnostics};
use rtrv_tests::subjects::check;
use rtrv_tests::trace::{End, Event, Kind, Outcome, Trace, Violation};

/// Compiles one pattern over the events `a`, `b` and `c`.
pub(crate) fn compile(instance: &str) -> Result<Compiled, Diagnostics> {
    Compiler::new().compile_str("pattern.rtrv", &format!("use std; event a, b, c; monitor M = {instance};"))
}

/// Only [`Run::push`] adds to the run; every other method tries a continuation and forgets it.
pub(crate) struct Run {
    compiled: Compiled,
    events: Vec<Event>,
}

impl Run {
    pub(crate) fn new(instance: &str) -> Self {
        Self { compiled: compile(instance).unwrap(), events: Vec::new() }
    }

    #[track_caller]
    pub(crate) fn push(&mut self, name: &str, time: u64) {
        self.allows(name, time);
        self.events.push(event(name, time));
    }

    #[track_caller]
    pub(crate) fn allows(&self, name: &str, time: u64) {
        self.expect(Some(name), time, None);
    }

    #[track_caller]
    pub(crate) fn refuses(&self, name: &str, time_ns: u64) {
        let index = Some(self.events.len());
        self.expect(Some(name), time_ns, Some(Violation { time_ns, kind: Kind::Event, index, key: None }));
    }

    /// `first` is the earliest instant for the event.
    #[track_caller]
    pub(crate) fn not_before(&self, name: &str, first: u64) {
        self.refuses(name, first - 1);
        self.allows(name, first);
        self.allows(name, first + 1);
    }

    /// `last` is the latest instant for the event, and neither silence nor a late event hides a miss.
    #[track_caller]
    pub(crate) fn due_by(&self, name: &str, last: u64) {
        let missed = Violation { time_ns: last + 1, kind: Kind::Deadline, index: None, key: None };
        for name in [Some(name), None] {
            self.expect(name, last - 1, None);
            self.expect(name, last, None);
            self.expect(name, last + 1, Some(missed));
            self.expect(name, last + 1_000_000, Some(missed));
        }
    }

    #[track_caller]
    pub(crate) fn may_rest(&self) {
        self.expect(None, 1 << 60, None);
    }

    #[track_caller]
    fn expect(&self, name: Option<&str>, until_ns: u64, violation: Option<Violation>) {
        let events = self.events.iter().cloned().chain(name.map(|name| event(name, until_ns))).collect();
        let trace = Trace { events, until_ns };
        let end = violation.is_none().then_some(End::Ok);
        let expected = Outcome { violations: violation.into_iter().collect(), end, ..Outcome::default() };
        assert_eq!(check(self.compiled.table(), &trace), expected, "{}until {until_ns}", trace.csv());
    }
}

fn event(name: &str, time_ns: u64) -> Event {
    Event { time_ns, name: name.to_owned(), key: None, cells: vec![] }
}
