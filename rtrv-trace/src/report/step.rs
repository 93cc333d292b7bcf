//! One step of an instance, with the stay in a state that it ends.

use rtrv_core::internal::{NEVER, Program};
use rtrv_core::{Instant, Outcome, Window};

/// The most windows that are shown for one event in one stay.
const WINDOWS: usize = 4;

/// What ends a stay.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    Event(u16, Outcome),
    Timeout,
    Deadline,
    Start,
    Pause,
    Resume,
    Stop,
    /// The run is over.
    End,
}

impl Cause {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Event(_, Outcome::Accepted) => "accepted",
            Self::Event(_, Outcome::Violation) => "violation",
            Self::Event(_, Outcome::Skipped) => "skipped",
            Self::Event(..) => "ignored",
            Self::Timeout => "timeout",
            Self::Deadline => "deadline",
            Self::Start => "start",
            Self::Pause => "pause",
            Self::Resume => "resume",
            Self::Stop => "stop",
            Self::End => "end",
        }
    }
}

/// What an instance does during a stay.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Stopped,
    Watching,
    Paused,
    Violated,
}

impl Mode {
    pub(super) fn of(program: &Program<'_>, words: &[u64], paused: bool) -> Self {
        match (program.instance(words).is_stopped(), program.instance(words).is_broken(), paused) {
            (true, ..) => Self::Stopped,
            (_, true, _) => Self::Violated,
            (.., true) => Self::Paused,
            _ => Self::Watching,
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Stopped => "stopped",
            Self::Watching => "watching",
            Self::Paused => "paused",
            Self::Violated => "violated",
        }
    }
}

/// Since it holds the whole stay, a step can be drawn without its neighbours.
pub(super) struct Step {
    /// Its place among all steps, from 1.
    pub number: u64,
    pub monitor: usize,
    pub key: Option<u64>,
    pub from: u64,
    pub time: u64,
    pub cause: Cause,
    pub slack: Option<u64>,
    pub mode: Mode,
    /// The instance during the stay. Names and windows are worked out only for the steps that are shown.
    pub words: Box<[u64]>,
}

impl Step {
    pub(super) fn state(&self, program: &Program<'_>) -> String {
        if self.mode != Mode::Watching {
            return format!("({})", self.mode.name());
        }
        let instance = program.instance(&self.words);
        // The states of a formula are the compiler's own.
        if program.table.is_formula() {
            return if instance.deadline() == NEVER { "holds" } else { "waiting" }.to_owned();
        }
        let parts = instance.states().map(|(name, variables)| match variables {
            "" => name.to_owned(),
            _ => format!("{name} ({variables})"),
        });
        parts.collect::<Vec<_>>().join(" || ")
    }

    pub(super) fn deadline(&self, program: &Program<'_>) -> Option<u64> {
        Some(program.instance(&self.words).deadline()).filter(|&deadline| deadline != NEVER)
    }

    /// When `event` would have been accepted, had nothing else happened.
    pub(super) fn windows(&self, program: &Program<'_>, event: u16) -> impl Iterator<Item = Window> {
        let after = move |now| program.instance(&self.words).window(event, now);
        let first = (self.mode == Mode::Watching).then(|| after(Instant::from_nanos(self.from))).flatten();
        std::iter::successors(first, move |last| after(last.until?)).take(WINDOWS)
    }
}
