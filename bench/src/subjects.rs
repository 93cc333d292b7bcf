//! rtrv's own paths.

use std::hint::black_box;

use rtrv_core::internal::{Input, Program};
use rtrv_runtime::{
    Error, EventId, Instant, Monitor, Options, Outcome, Recovery, Runtime, Shared, SpecEvent,
};

use crate::timing::{BATCH, Path, Subject};
use crate::workload::Workload;

/// The table's step alone, on a running instance with made-up time.
pub struct Step {
    program: Program<'static>,
    words: Vec<u64>,
    trace: Vec<(EventId, u32)>,
    now: u64,
}

impl Step {
    /// A started instance of the workload's monitor.
    pub fn new(workload: &Workload) -> Self {
        let program = workload.monitor().program();
        let mut words = vec![0; program.words()];
        program.instance(&mut words[..]).apply(Input::Start, Instant::ZERO, Recovery::Latch, &mut ());
        Self { program, words, trace: workload.trace.clone(), now: 0 }
    }
}

impl Subject for Step {
    fn batch(&mut self) {
        let (program, mut now) = (self.program, self.now);
        let mut instance = program.instance(black_box(&mut *self.words));
        for &(event, gap) in &self.trace {
            now += u64::from(gap);
            assert!(
                instance.accept_event(event.number(), Instant::from_nanos(now)) == Some(Outcome::Accepted)
            );
        }
        self.now = now;
    }
}

/// [`Monitor::event_keyed`] with every key live and beating in a shuffled order.
pub struct Keyed {
    monitor: Monitor,
    beat: EventId,
    keys: Vec<u64>,
    next: usize,
}

impl Keyed {
    /// Heartbeats for this many random keys.
    pub fn new(runtime: &Runtime, keys: usize) -> Result<Self, Error> {
        let spec = Workload::heartbeats(keys);
        let (beat, mut monitor) = (spec.trace[0].0, runtime.monitor(&spec.spec)?);
        let mut random = fastrand::Rng::with_seed(1);
        let mut keys: Vec<_> = (0..keys).map(|_| random.u64(..)).collect();
        monitor.start();
        keys.iter().for_each(|&key| _ = monitor.event_keyed(beat, key));
        random.shuffle(&mut keys);
        Ok(Self { monitor, beat, keys, next: 0 })
    }
}

impl Subject for Keyed {
    fn batch(&mut self) {
        for _ in 0..BATCH {
            assert!(self.monitor.event_keyed(self.beat, self.keys[self.next]) == Outcome::Accepted);
            self.next = if self.next + 1 == self.keys.len() { 0 } else { self.next + 1 };
        }
    }
}

/// [`Monitor::event`] on the real clock, with the alarm thread watching.
pub struct Live {
    monitor: Monitor,
    events: Vec<EventId>,
    chosen: EventId,
    refused: u64,
}

impl Live {
    /// A monitor of the workload's spec. Its events must be valid when they come back to back.
    pub fn new(runtime: &Runtime, workload: &Workload, options: Options) -> Result<Self, Error> {
        let events = workload.trace.iter().map(|&(event, _)| event).collect();
        Ok(Self {
            monitor: runtime.monitor_with(&workload.spec, options)?,
            events,
            chosen: workload.trace[0].0,
            refused: 0,
        })
    }

    /// With the default options.
    pub(crate) fn plain(runtime: &Runtime, workload: &Workload) -> Result<Self, Error> {
        Self::new(runtime, workload, Options::default())
    }
}

impl Subject for Live {
    fn batch(&mut self) {
        // Any time may have passed since the last batch. The start is charged to the events.
        self.monitor.start();
        self.refused += u64::from(!self.events.iter().all(|&e| self.monitor.event(e) == Outcome::Accepted));
    }

    fn refused(&self) -> u64 {
        self.refused
    }
}

impl Path for Live {
    fn start(&mut self) {
        self.monitor.start();
    }

    fn choose(&mut self, index: usize) {
        self.chosen = self.events[index % BATCH];
    }

    fn event(&mut self) -> bool {
        self.monitor.event(self.chosen) == Outcome::Accepted
    }
}

/// [`Shared::event`] with no other thread contending.
pub struct Locked {
    monitor: Shared,
    events: Vec<EventId>,
    refused: u64,
}

impl Locked {
    /// Puts a live subject's monitor under a lock.
    pub fn new(Live { monitor, events, refused, .. }: Live) -> Result<Self, Error> {
        Ok(Self { monitor: Shared::new(monitor)?, events, refused })
    }
}

impl Subject for Locked {
    fn batch(&mut self) {
        self.monitor.start();
        self.refused += u64::from(!self.events.iter().all(|&e| self.monitor.event(e) == Outcome::Accepted));
    }

    fn refused(&self) -> u64 {
        self.refused
    }
}

/// The median nanoseconds of an alarm scan while this many keys beat in turn, well within their deadline.
pub fn wake_up_cost(keys: usize) -> Result<f64, Error> {
    const EVENTS_BETWEEN: usize = 16;
    const EVENTS: usize = 400_000;
    let (workload, (runtime, clock)) = (Workload::heartbeats(keys), Runtime::builder().build_manual()?);
    let (beat, mut monitor) = (workload.trace[0].0, runtime.monitor(&workload.spec)?);
    let (gap, mut costs) = (std::time::Duration::from_secs(30) / keys as u32, Vec::new());
    monitor.start();
    for index in 0..EVENTS {
        clock.advance_without_alarms(gap);
        assert!(monitor.event_keyed(beat, (index % keys) as u64) == Outcome::Accepted);
        if index % EVENTS_BETWEEN == 0 {
            let start = std::time::Instant::now();
            clock.advance(std::time::Duration::ZERO);
            costs.push(start.elapsed());
        }
    }
    costs.sort_unstable();
    Ok(costs[costs.len() / 2].as_nanos() as f64)
}
