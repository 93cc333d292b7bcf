//! One step of an instance, with the stay in a state that it ends.

use rtrv_core::engine::{NEVER, Program};
use rtrv_core::{Instant, Outcome, Window};

/// The most windows that are shown for one event in one stay.
const WINDOWS: usize = 4;

/// What ends a stay.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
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
    pub fn name(self) -> &'static str {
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
pub enum Mode {
    Stopped,
    Watching,
    Paused,
    Violated,
}

impl Mode {
    pub fn of(program: &Program<'_>, words: &[u64], paused: bool) -> Self {
        match (program.is_stopped(words), program.is_broken(words), paused) {
            (true, ..) => Self::Stopped,
            (_, true, _) => Self::Violated,
            (.., true) => Self::Paused,
            _ => Self::Watching,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Stopped => "stopped",
            Self::Watching => "watching",
            Self::Paused => "paused",
            Self::Violated => "violated",
        }
    }
}

/// Since it holds the whole stay, a step can be drawn without its neighbours.
pub struct Step {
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
    pub fn state(&self, program: &Program<'_>) -> String {
        if self.mode != Mode::Watching {
            return format!("({})", self.mode.name());
        }
        let parts = program.states(&self.words).map(|(name, variables)| match variables {
            "" => name.to_owned(),
            _ => format!("{name} ({variables})"),
        });
        parts.collect::<Vec<_>>().join(" || ")
    }

    pub fn deadline(&self, program: &Program<'_>) -> Option<u64> {
        Some(program.deadline(&self.words)).filter(|&deadline| deadline != NEVER)
    }

    /// When `event` would have been accepted, had nothing else happened.
    pub fn windows(&self, program: &Program<'_>, event: u16) -> impl Iterator<Item = Window> {
        let after = move |now| program.window(&self.words, event, now);
        let first = (self.mode == Mode::Watching).then(|| after(Instant::from_nanos(self.from))).flatten();
        std::iter::successors(first, move |last| after(last.until?)).take(WINDOWS)
    }
}
