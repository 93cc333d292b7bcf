//! Keeps one row of the timetable: starts its program, loops it, and stops it when its time is up.

use std::fs::File;
use std::process::Child;

use nix::sys::signal::Signal::SIGTERM;
use rtrv_core::Duration;
use rtrv_supervisor::Ending;

use super::family::{Family, Owner, ending};
use super::launch::Launcher;
use super::{after, system};
use crate::soak::log::{LoadEnd, Record};
use crate::soak::plan::{Program, Work};
use crate::soak::timetable::{How, Slot, Turn};

/// A program that fails is started no more often than this, or it would flood the log.
const RETRY: Duration = Duration::from_secs(1);

/// What the slots work with.
pub(super) struct Crew<'c> {
    pub launcher: &'c Launcher<'c>,
    pub family: Family,
    pub output: File,
    /// Waiting to be logged.
    pub records: Vec<Record>,
}

enum State {
    /// Its turn is still to come.
    Waiting,
    /// In its turn, with the next start at this time.
    Between(Duration),
    /// Since this time.
    Running(Child, Duration),
    /// It has had SIGTERM, and has until `limit`.
    Stopping { child: Child, limit: Duration, is_overdue: bool },
}

pub(super) struct Keeper<'p> {
    owner: Owner,
    slot: Slot,
    pub program: &'p Program,
    turn: Turn,
    state: State,
    /// Whether this turn has told of processes that its program left behind.
    has_told: bool,
}

impl<'p> Keeper<'p> {
    pub(super) fn new(index: usize, launcher: &Launcher<'p>) -> Self {
        let (plan, slot) = (launcher.plan, launcher.plan.timetable.slots[index]);
        let (program, turn) = (&plan.loads[slot.load], slot.turn(plan.timetable.cycle, Duration::ZERO));
        Self { owner: Owner::Slot(index), slot, program, turn, state: State::Waiting, has_told: false }
    }

    pub(super) fn is_active(&self) -> bool {
        matches!(self.state, State::Between(_) | State::Running(..))
    }

    pub(super) fn is_stopping(&self) -> bool {
        matches!(self.state, State::Stopping { .. })
    }

    /// A turn begins only once its own load's last turn is gone, and any that ends at the same instant.
    pub(super) fn waits_for(&self, other: &Self) -> bool {
        let follows = other.slot.load == self.slot.load || other.turn.end == Some(self.turn.start);
        matches!(self.state, State::Waiting) && other.is_stopping() && follows
    }

    /// Notices what has ended, and stops what is due to. `is_closing` says that the run is over.
    pub(super) fn tend(&mut self, now: Duration, is_closing: bool, crew: &mut Crew<'_>) {
        if let State::Running(child, since) = &mut self.state
            && let Some(ended) = poll(child)
        {
            let since = *since;
            self.exited(now, since, ended, crew);
        }
        let is_due = self.turn.end.is_some_and(|end| end <= now);
        self.state = match std::mem::replace(&mut self.state, State::Waiting) {
            State::Between(_) if is_due || is_closing => self.close(now, true, "its time is up", crew),
            State::Running(child, _) if is_due || is_closing => {
                crew.family.terminate(self.owner);
                let is_overdue = is_due && self.slot.how == How::Fail && !self.turn.is_shortened;
                State::Stopping { child, limit: after(now, crew.launcher.plan.grace), is_overdue }
            }
            State::Stopping { mut child, limit, is_overdue } => {
                match poll(&mut child).filter(|_| crew.family.is_gone(self.owner)) {
                    None if now < limit => State::Stopping { child, limit, is_overdue },
                    ended => {
                        crew.family.kill(self.owner);
                        // One that hangs in the kernel must not hang the harness.
                        _ = ended.is_none().then(|| std::thread::Builder::new().spawn(move || child.wait()));
                        let (passed, detail) = self.judge(ended, is_overdue, crew.launcher.plan.grace);
                        self.close(now, passed, &detail, crew)
                    }
                }
            }
            other => other,
        };
    }

    /// Starts the program if it is due.
    pub(super) fn start(&mut self, now: Duration, crew: &mut Crew<'_>) {
        if matches!(self.state, State::Waiting) {
            if self.turn.end.is_some_and(|end| end <= now) {
                let text = format!("`{}` missed a turn, as the harness was held up", self.program.name);
                crew.records.push(Record::Note { time: now, text });
                self.turn = self.slot.turn(crew.launcher.plan.timetable.cycle, now);
            }
            if self.turn.start <= now {
                crew.records.push(Record::LoadStarted { time: now, load: self.program.name.clone() });
                (self.state, self.has_told) = (State::Between(now), false);
            }
        }
        if matches!(self.state, State::Between(next) if next <= now) {
            let Crew { launcher, family, output, .. } = crew;
            let spawn = || family.spawn(&mut launcher.command(self.program, output)?, self.owner);
            match system::on_cpus(launcher.cpus(self.slot.group), spawn).and_then(|spawned| spawned) {
                Ok(child) => self.state = State::Running(child, now),
                Err(cause) => self.failed(now, now, &format!("cannot be started: {cause}"), crew),
            }
        }
    }

    fn exited(&mut self, now: Duration, since: Duration, ended: Ending, crew: &mut Crew<'_>) {
        let left = crew.family.kill(self.owner);
        if left > 0 && !std::mem::replace(&mut self.has_told, true) {
            let text = format!("`{}` exited and left processes behind; killed: {left}", self.program.name);
            crew.records.push(Record::Note { time: now, text });
        }
        match (ended, self.slot.how) {
            (Ending::Exited(0), How::Fail) => self.state = self.close(now, true, "finished in time", crew),
            (Ending::Exited(0), _) => self.state = State::Between(now),
            _ => self.failed(now, since, &ended.to_string(), crew),
        }
    }

    fn failed(&mut self, now: Duration, since: Duration, detail: &str, crew: &mut Crew<'_>) {
        self.state = if self.slot.how == How::Fail {
            self.close(now, false, detail, crew)
        } else {
            self.log(now, false, detail, crew);
            State::Between(after(since, RETRY))
        };
    }

    fn judge(&self, ended: Option<Ending>, is_overdue: bool, grace: Duration) -> (bool, String) {
        const TERM: i32 = SIGTERM as i32;
        let must_catch = self.slot.how == How::Pass && !matches!(self.program.work, Work::Builtin(_));
        match ended {
            _ if is_overdue => (false, format!("did not finish within its timeout of {}", self.slot.timeout)),
            None => (false, format!("was still there {grace} after SIGTERM, and was killed")),
            Some(Ending::Killed(TERM)) if must_catch => {
                (false, "died of SIGTERM, which it should catch; `how = \"kill\"` allows that".to_owned())
            }
            Some(ended) if [0, Ending::Killed(TERM).status()].contains(&ended.status()) => {
                (true, "stopped cleanly".to_owned())
            }
            Some(ended) => (false, format!("{ended} after SIGTERM")),
        }
    }

    fn close(&mut self, now: Duration, passed: bool, detail: &str, crew: &mut Crew<'_>) -> State {
        self.log(now, passed, detail, crew);
        self.turn = self.slot.turn(crew.launcher.plan.timetable.cycle, self.turn.end.unwrap_or(now));
        State::Waiting
    }

    fn log(&self, time: Duration, passed: bool, detail: &str, crew: &mut Crew<'_>) {
        let (load, detail) = (self.program.name.clone(), detail.to_owned());
        crew.records.push(Record::LoadEnded(LoadEnd { time, load, passed, detail }));
    }
}

fn poll(child: &mut Child) -> Option<Ending> {
    child.try_wait().map_or(Some(Ending::Unknown), |status| status.map(ending))
}
