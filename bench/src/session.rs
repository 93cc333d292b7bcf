//! The thread that measures: its CPU and priority, its rests, and its share of the time.

use std::fmt;
use std::thread;
use std::time::{Duration, Instant};

use rtrv_runtime::thread::pin_to_cpu;
use rtrv_runtime::{Alarm, Arming, Builder, Runtime};

use crate::error::{Error, Result};
use crate::machine::Machine;
use crate::os::{self, Priorities};
use crate::timing::{Subject, turn};

/// The longest that the thread works without a rest, but for the turn in progress.
const STINT: Duration = Duration::from_millis(4);
const BETWEEN_PROGRESS: Duration = Duration::from_millis(100);

/// How to measure.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// Take under 20 s, with fewer samples.
    pub quick: bool,
    /// The CPU for the measured thread; by default the last allowed.
    pub cpu: Option<usize>,
    /// The CPU for alarm threads; by default the last other one.
    pub alarm_cpu: Option<usize>,
}

/// How far the measurements are. It prints as a bar.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    fraction: f64,
    stage: &'static str,
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bar = "#".repeat((self.fraction * 30.0) as usize);
        write!(f, "[{bar:<30}] {:3.0}% {}", self.fraction * 100.0, self.stage)
    }
}

pub(crate) type OnProgress<'p> = &'p (dyn Fn(Progress) + Sync);

/// A part of a run, with the most milliseconds that it may take.
#[derive(Clone, Copy)]
pub(crate) struct Stage {
    pub name: &'static str,
    pub quick: u64,
    pub full: u64,
}

pub(crate) struct Session<'p> {
    pub priorities: Priorities,
    pub cpu: usize,
    /// The same as `cpu` if there is no other.
    pub alarm_cpu: usize,
    /// What was skipped or degraded, and why.
    pub notes: Vec<String>,
    /// Turns of batches that did not count.
    pub spoiled_turns: u64,
    quick: bool,
    on_progress: OnProgress<'p>,
    /// The time allowed to all stages, and to those that are over.
    total: Duration,
    spent: Duration,
    rested_at: Instant,
}

impl<'p> Session<'p> {
    /// Runs `work`, which goes through `stages`, on a thread of its own, so that the caller's stays as it is.
    pub(crate) fn run<R: Send>(
        settings: Settings,
        stages: &[Stage],
        on_progress: OnProgress<'p>,
        work: impl FnOnce(&mut Self) -> Result<R> + Send,
    ) -> Result<R> {
        let measure = || work(&mut Self::enter(settings, stages, on_progress)?);
        thread::scope(|scope| scope.spawn(measure).join()).unwrap_or_else(|p| std::panic::resume_unwind(p))
    }

    fn enter(settings: Settings, stages: &[Stage], on_progress: OnProgress<'p>) -> Result<Self> {
        let allowed = core_affinity::get_core_ids().ok_or(Error::NoCpu)?;
        let last_but = |taken| allowed.iter().copied().rfind(|core| Some(core.id) != taken);
        // A CPU that the user names is set through the runtime, which reads it back and says why it is refused.
        settings.alarm_cpu.map(pin_to_cpu).transpose()?;
        let cpu = match (settings.cpu, last_but(settings.alarm_cpu)) {
            (Some(cpu), _) => pin_to_cpu(cpu).map(|()| cpu)?,
            (None, Some(core)) => {
                core_affinity::set_for_current(core).then_some(core.id).ok_or(Error::NoCpu)?
            }
            (None, None) => settings.alarm_cpu.ok_or(Error::NoCpu)?,
        };
        let mut session = Self {
            priorities: Priorities::claim(),
            cpu,
            alarm_cpu: settings.alarm_cpu.or(last_but(Some(cpu)).map(|core| core.id)).unwrap_or(cpu),
            notes: Vec::new(),
            spoiled_turns: 0,
            quick: settings.quick,
            on_progress,
            total: Duration::ZERO,
            spent: Duration::ZERO,
            rested_at: Instant::now(),
        };
        session.total = stages.iter().map(|&stage| session.allowance(stage)).sum();
        if cfg!(debug_assertions) {
            session.note("This is a debug build: its figures mean nothing. Build with --release.");
        }
        if !session.priorities.are_real_time() {
            session
                .note("SCHED_FIFO is denied, so all threads are ordinary and tails show the machine's load.");
        }
        Ok(session)
    }

    pub(crate) fn note(&mut self, note: &str) {
        if !self.notes.iter().any(|known| known == note) {
            self.notes.push(note.into());
        }
    }

    pub(crate) fn machine(&self) -> Machine {
        Machine::describe(self.priorities, self.cpu, self.alarm_cpu)
    }

    pub(crate) fn has_two_cpus(&self) -> bool {
        self.cpu != self.alarm_cpu
    }

    pub(crate) fn pick<T>(&self, quick: T, full: T) -> T {
        if self.quick { quick } else { full }
    }

    fn allowance(&self, stage: Stage) -> Duration {
        Duration::from_millis(self.pick(stage.quick, stage.full))
    }

    /// The settings of a runtime whose alarm thread is on `cpu`.
    pub(crate) fn runtime(&self, arming: Arming, cpu: usize) -> Builder {
        let builder = Runtime::builder().priority(self.priorities.high.max(1)).allow_degraded(true);
        let builder = builder.cpu(cpu).arming(arming);
        if arming == Arming::Eager { builder.alarm(Alarm::Timerfd) } else { builder }
    }

    /// Does untimed work, such as compiling, at ordinary priority.
    pub(crate) fn unhurried<R>(&mut self, work: impl FnOnce() -> R) -> Result<R> {
        // Lowering an inherited policy, such as SCHED_IDLE, to the ordinary one may be refused.
        _ = os::set_priority(0);
        let result = work();
        if self.priorities.are_real_time() {
            os::set_priority(self.priorities.low)?;
        }
        self.rested_at = Instant::now();
        Ok(result)
    }

    /// After a stint, sleeps for a quarter as long. The kernel throttles real-time threads at 95% by default.
    pub(crate) fn rest(&mut self) {
        let busy = self.rested_at.elapsed();
        if busy >= STINT {
            thread::sleep(busy / 4);
            self.rested_at = Instant::now();
        }
    }

    /// Notes that the thread has mostly slept since its last rest.
    pub(crate) fn has_slept(&mut self) {
        self.rested_at = Instant::now();
    }

    /// Repeats `round` until it has done the whole of its work, a fraction that it returns, or time is up.
    pub(crate) fn repeat(
        &mut self,
        stage: Stage,
        mut round: impl FnMut(&mut Self) -> Result<f64>,
    ) -> Result<()> {
        let (began, allowance, mut next_progress) = (Instant::now(), self.allowance(stage), Duration::ZERO);
        loop {
            let done = round(self)?.max(began.elapsed().div_duration_f64(allowance));
            if done >= 1.0 {
                self.spent += allowance;
                return Ok(());
            }
            if began.elapsed() >= next_progress {
                next_progress = began.elapsed() + BETWEEN_PROGRESS;
                let fraction = (self.spent + allowance.mul_f64(done)).div_duration_f64(self.total);
                (self.on_progress)(Progress { fraction, stage: stage.name });
            }
        }
    }

    /// Each subject's nanoseconds for an event: its best turn, with all taking turns until time is up.
    pub(crate) fn race<const N: usize>(
        &mut self,
        stage: Stage,
        groups: &mut [[Box<dyn Subject>; N]],
    ) -> Result<Vec<[f64; N]>> {
        let mut best = vec![[f64::NAN; N]; groups.len()];
        self.repeat(stage, |session| {
            for (subject, best) in groups.iter_mut().flatten().zip(best.iter_mut().flatten()) {
                match turn(subject.as_mut()) {
                    Some(time) => *best = time.min(*best),
                    None => session.spoiled_turns += 1,
                }
                session.rest();
            }
            Ok(0.0)
        })?;
        if best.iter().flatten().any(|best| best.is_nan()) {
            self.note("Some figures are missing: every turn had a refused event, as on a coarse clock.");
        }
        Ok(best)
    }
}
