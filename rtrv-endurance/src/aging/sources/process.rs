//! A recording of a running process, from `/proc`.

use std::sync::atomic::{AtomicBool, Ordering};
use std::{io, thread, time};

use nix::unistd::Pid;
use rtrv_core::{Duration, Instant};
use rtrv_host::Memory;
use rtrv_host::processes::Process;
use rtrv_trace::series::MAX_VALUES;

use super::memory_series;
use crate::aging::{Recording, Role, Series, rounded_time};

const SHORTEST_PERIOD: Duration = Duration::from_millis(1);
/// A request to stop is noticed within this time.
const LONGEST_SLEEP: Duration = Duration::from_millis(100);

/// When samples are taken, in nanoseconds.
#[derive(Clone, Copy)]
pub struct Schedule {
    length: u64,
    period: u64,
}

impl Schedule {
    /// Without a `length` it has no end. The default `period` is a second, or less to give 50 samples.
    pub fn new(length: Option<Duration>, period: Option<Duration>) -> Result<Self, String> {
        let nanos = length.map_or(u64::MAX, Duration::as_nanos);
        let period =
            period.unwrap_or(Duration::from_nanos(nanos / 50).clamp(SHORTEST_PERIOD, Duration::from_secs(1)));
        if period < SHORTEST_PERIOD {
            return Err(format!("the time between samples is under the limit of {SHORTEST_PERIOD}"));
        }
        if length.is_some() && !(4..MAX_VALUES as u64).contains(&(nanos / period.as_nanos())) {
            return Err(format!("there must be from 5 to {MAX_VALUES} samples"));
        }
        Ok(Self { length: nanos, period: period.as_nanos() })
    }
}

/// Why a process cannot be watched.
#[derive(Debug, thiserror::Error)]
pub enum WatchError {
    /// It is not there, or is hidden.
    #[error("there is no such process")]
    Missing,
    /// It has nothing to watch.
    #[error("it has no memory of its own: it has exited, or is a kernel thread")]
    Empty,
    /// Its files cannot be read.
    #[error("cannot read its memory: {0}")]
    Io(#[from] io::Error),
}

/// Takes samples of one process's memory.
pub struct Watch {
    process: Process,
    is_tree: bool,
    memory: Memory<'static>,
    started: time::Instant,
    recording: Recording,
}

impl Watch {
    /// Takes the first sample. With `is_tree`, the process's descendants count too.
    pub fn new(pid: u32, is_tree: bool) -> Result<Self, WatchError> {
        let process =
            Process::open(Pid::from_raw(pid.cast_signed())).map_err(|error| match error.kind() {
                io::ErrorKind::NotFound => WatchError::Missing,
                _ => error.into(),
            })?;
        let name = format!("{}[{pid}]", process.name()?);
        let mut series = vec![memory_series(format!("{name} {}memory", if is_tree { "tree " } else { "" }))];
        series.extend(process.address_space().map(|limit| Series {
            role: Role::AddressSpace,
            limit: Some(limit as f64),
            ..memory_series(format!("{name} address space"))
        }));
        let recording = Recording { series, ..Recording::default() };
        let memory = process.memory();
        let mut watch = Self { process, is_tree, memory, started: time::Instant::now(), recording };
        watch.record(Instant::ZERO).map(|()| watch)
    }

    /// Samples until the schedule ends, the process has gone or `stop` is set. `on_sample` sees the memory so far.
    pub fn run(&mut self, schedule: Schedule, stop: &AtomicBool, mut on_sample: impl FnMut(&Series)) {
        let started = time::Instant::now();
        let elapsed = || Duration::from(started.elapsed()).as_nanos();
        let is_stopped = || stop.load(Ordering::Relaxed);
        for _ in 1..MAX_VALUES {
            on_sample(&self.recording.series[0]);
            // Samples that were slept through are not made up for.
            let due = (elapsed() / schedule.period + 1).saturating_mul(schedule.period);
            if due > schedule.length {
                return;
            }
            while let (left @ 1.., false) = (due.saturating_sub(elapsed()), is_stopped()) {
                thread::sleep(Duration::from_nanos(left).min(LONGEST_SLEEP).into());
            }
            if is_stopped() || !self.sample() {
                return;
            }
        }
    }

    /// Takes a sample. Returns false once the process has gone.
    pub fn sample(&mut self) -> bool {
        let now = Instant::ZERO + self.started.elapsed().into();
        let is_alive = self.record(now).is_ok();
        if !is_alive {
            self.recording.notes.push(format!("the process ended within {}", rounded_time(now.as_nanos())));
        }
        is_alive
    }

    /// What has been sampled.
    pub fn recording(&mut self) -> &mut Recording {
        &mut self.recording
    }

    fn record(&mut self, now: Instant) -> Result<(), WatchError> {
        let usage = self.process.usage().ok_or(WatchError::Empty)?;
        let mut used = usage.resident + usage.swapped;
        if self.is_tree {
            let others = self
                .process
                .descendants()
                .into_iter()
                .flat_map(|pid| Process::open(pid)?.proportional_bytes());
            used = self.process.proportional_bytes()? + others.sum::<u64>();
        }
        for (series, value) in self.recording.series.iter_mut().zip([used, usage.mapped]) {
            series.samples.push((now, value as f64));
        }
        self.recording.free.extend(self.memory.free().map(|free| (now, free as f64)));
        Ok(())
    }
}
