//! The cost of the user's own spec, on traces generated from its table.

use std::collections::HashMap;
use std::hint::black_box;
use std::rc::Rc;

use rtrv_core::internal::{Command, Engine, Event, Silent, zeroed_words};
use rtrv_core::{Duration, Instant, MonitorTable, Outcome, Table};
use rtrv_runtime::Value;
use rtrv_runtime::{EventId, ManualClock, Monitor, Runtime, Spec, SpecEvent};
use rtrv_trace::Generator;
use serde::Serialize;

use crate::error::{Error, Result};
use crate::floors::{ClockAndSwap, ClockRead, Dfa};
use crate::session::{Session, Stage};
use crate::timing::Subject;
use crate::workload::Workload;

pub(crate) const STAGE: Stage = Stage { name: "the spec's events", quick: 1000, full: 5000 };

const EVENTS: usize = 8192;
/// Shorter runs would time mostly starts, and one long run may settle in a corner of the spec.
const LONGEST_RUN: usize = 1024;
/// Nine batches of this many nanoseconds fit the clock's range.
const LONGEST_SPAN: u64 = 1 << 59;
/// Generating ends early after this long, since each run sets up every key's storage.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(3);

struct Item {
    starts_run: bool,
    gap: Duration,
    event: EventId,
    key: Option<u64>,
    /// With the event's instant in its own run.
    values: (Box<[Value]>, Instant),
}

impl Item {
    /// Its values, if it came at `now`.
    fn values(&self, now: Instant) -> impl Iterator<Item = Value> + Clone {
        self.values.0.iter().map(move |&value| match value {
            Value::Instant(stamp) => Value::Instant(now - self.values.1.since(stamp)),
            other => other,
        })
    }
}

/// Valid runs, end to end.
struct Trace {
    items: Vec<Item>,
    span: u64,
}

impl Trace {
    fn generate(spec: Spec, seed: u64) -> Result<Self> {
        let (table, began) = (spec.table()?, std::time::Instant::now());
        let events: HashMap<_, _> =
            table.events().filter_map(|name| Some((name, spec.event(name)?))).collect();
        let (mut trace, mut seeds) = (Self { items: Vec::new(), span: 0 }, fastrand::Rng::with_seed(seed));
        'runs: for _ in 0..EVENTS {
            let mut last = Instant::ZERO;
            let mut generator = Generator::new(table, seeds.u64(..));
            for index in 0..LONGEST_RUN {
                let Some(event) = generator.next() else { break };
                let gap = event.time.since(std::mem::replace(&mut last, event.time));
                if trace.items.len() == EVENTS || trace.span + gap.as_nanos() > LONGEST_SPAN {
                    break 'runs;
                }
                trace.span += gap.as_nanos();
                trace.items.push(Item {
                    starts_run: index == 0,
                    gap,
                    event: events[event.name],
                    key: event.key,
                    values: (generator.values().into(), event.time),
                });
            }
            if began.elapsed() > PATIENCE {
                break;
            }
        }
        if trace.items.is_empty() { Err(Error::NoEvents) } else { Ok(trace) }
    }
}

/// Something that takes a trace's events in made-up time.
trait Player {
    /// Gets ready for `span` nanoseconds to pass.
    fn prepare(&mut self, _span: u64) {}
    fn start(&mut self);
    fn event(&mut self, item: &Item) -> Outcome;
}

struct Replay<P> {
    trace: Rc<Trace>,
    player: P,
    refused: u64,
}

impl<P: Player + 'static> Replay<P> {
    fn boxed(trace: &Rc<Trace>, player: P) -> Box<dyn Subject> {
        Box::new(Self { trace: Rc::clone(trace), player, refused: 0 })
    }
}

impl<P: Player> Subject for Replay<P> {
    fn batch(&mut self) {
        for item in &self.trace.items {
            if item.starts_run {
                self.player.start();
            }
            self.refused += u64::from(self.player.event(item) != Outcome::Accepted);
        }
    }

    fn events(&self) -> usize {
        self.trace.items.len()
    }

    fn prepare(&mut self) {
        self.player.prepare(9 * self.trace.span);
    }

    fn refused(&self) -> u64 {
        self.refused
    }
}

/// The steps of all monitors that see an event, with the search for its key.
struct Steps {
    engine: Engine<'static>,
    now: Instant,
}

impl Player for Steps {
    fn prepare(&mut self, _: u64) {
        self.engine.command(Command::Stop, self.now, &mut Silent);
        self.now = Instant::ZERO;
    }

    fn start(&mut self) {
        self.engine.command(Command::Start, self.now, &mut Silent);
    }

    #[inline(always)]
    fn event(&mut self, item: &Item) -> Outcome {
        self.now = self.now + item.gap;
        if !item.values.0.is_empty() {
            self.engine.payload.set(item.values(self.now));
        }
        self.engine.event(Event::new(item.event.number(), item.key), self.now, &mut Silent)
    }
}

/// The live protocol on a manual clock; or, without `EVENTS`, only the moving of that clock.
struct Manual<const EVENTS: bool> {
    spec: Spec,
    monitor: Monitor,
    clock: ManualClock,
}

impl<const EVENTS: bool> Manual<EVENTS> {
    fn new(spec: Spec) -> Result<Self> {
        let (runtime, clock) = Runtime::builder().build_manual()?;
        Ok(Self { spec, monitor: runtime.monitor(&spec)?, clock })
    }
}

impl<const EVENTS: bool> Player for Manual<EVENTS> {
    fn prepare(&mut self, span: u64) {
        // The clock never goes back. Should a new one be refused, so are the events, and the turn is void.
        if Instant::MAX.since(self.clock.now()).as_nanos() <= span
            && let Ok(fresh) = Self::new(self.spec)
        {
            *self = fresh;
        }
        // A scan, so that events meet an alarm side that is awake in time, as in steady state.
        self.monitor.start();
        self.clock.advance(Duration::ZERO);
    }

    fn start(&mut self) {
        if EVENTS {
            self.monitor.start();
        }
    }

    #[inline(always)]
    fn event(&mut self, item: &Item) -> Outcome {
        self.clock.advance_without_alarms(item.gap);
        match item.key {
            _ if !EVENTS => black_box(Outcome::Accepted),
            key if !item.values.0.is_empty() => {
                self.monitor.event_with(item.event, key, None, item.values(self.clock.now()))
            }
            Some(key) => self.monitor.event_keyed(item.event, key),
            None => self.monitor.event(item.event),
        }
    }
}

/// What the table states about one monitor.
#[derive(Serialize)]
pub(crate) struct WorstCase {
    pub name: &'static str,
    pub br: u32,
    pub tp_max: u32,
    pub clocks: u32,
    pub keys: Option<u32>,
    pub table_bytes: usize,
    pub max_comparisons: u32,
    pub max_timeouts: u32,
}

impl WorstCase {
    fn of(monitor: MonitorTable<'static>) -> Self {
        let rtrv_core::Statistics { br, tp_max, clocks, table_bytes, max_comparisons, max_timeouts, .. } =
            monitor.statistics();
        let (name, keys) = (monitor.name(), monitor.capacity());
        Self { name, br, tp_max, clocks, keys, table_bytes, max_comparisons, max_timeouts }
    }
}

#[derive(Serialize)]
pub(crate) struct Cost {
    pub seed: u64,
    pub events: usize,
    pub runs: usize,
    /// The spec's events that the traces do not have.
    pub unused_events: Vec<&'static str>,
    pub monitors: Vec<WorstCase>,
    /// The most for one event, over all monitors that see it and one instance of each.
    pub max_comparisons: u64,
    pub step_ns: f64,
    pub step_floor_ns: f64,
    /// An event on the manual clock, less the moving of that clock.
    pub protocol_ns: f64,
    pub clock_read_ns: f64,
    /// The protocol and the clock read.
    pub live_ns: f64,
    pub live_floor_ns: f64,
    pub events_per_second_at_one_percent: f64,
    /// The share of a CPU that the alarm thread takes at most while events come, if the loop has a plain sleep.
    pub alarm_cpu_share: f64,
}

fn max_comparisons(table: Table<'_>) -> u64 {
    let costs: Vec<_> = table.monitors().map(|m| (m, u64::from(m.statistics().max_comparisons))).collect();
    let of_event =
        |event| costs.iter().filter(|(monitor, _)| monitor.sees(event)).map(|(_, cost)| cost).sum();
    (0..table.events().len() as u16).map(of_event).max().unwrap_or(0)
}

/// The measured cost of a wake-up that scans this spec, as often as its shortest deadline needs one.
fn alarm_cpu_share(spec: Spec, session: &mut Session<'_>) -> Result<f64> {
    const PERIOD: std::time::Duration = std::time::Duration::from_millis(1);
    let shortest = spec.table()?.monitors().map(|monitor| monitor.program().shortest_deadline()).min();
    let stride = shortest.map_or(0, |shortest| shortest / 8 * 7).clamp(100_000, 100_000_000);
    let runtime = session.runtime(rtrv_runtime::Arming::Poll(PERIOD.into()), session.alarm_cpu).build()?;
    let _monitor = runtime.monitor(&spec)?;
    let (cpu_time, wakes) = (crate::os::cpu_time_of_others(), session.pick(100, 1000));
    std::thread::sleep(wakes * PERIOD);
    session.has_slept();
    Ok(crate::os::cpu_time_of_others().saturating_sub(cpu_time) as f64 / f64::from(wakes) / stride as f64)
}

pub(crate) fn measure(spec: Spec, seed: u64, session: &mut Session<'_>) -> Result<Cost> {
    let table = spec.table()?;
    let (trace, subjects) = session.unhurried(|| -> Result<_> {
        let trace = Rc::new(Trace::generate(spec, seed)?);
        let steps = Steps { engine: Engine::new(table, zeroed_words), now: Instant::ZERO };
        let events = trace.items.iter().cycle().take(crate::BATCH).map(|item| (item.event, 0)).collect();
        let subjects: [Box<dyn Subject>; 6] = [
            Replay::boxed(&trace, steps),
            Box::new(Dfa::new(&Workload { name: String::new(), spec, trace: events })),
            Replay::boxed(&trace, Manual::<true>::new(spec)?),
            Replay::boxed(&trace, Manual::<false>::new(spec)?),
            Box::new(ClockRead),
            Box::new(ClockAndSwap::default()),
        ];
        Ok((trace, subjects))
    })??;
    let [step_ns, step_floor_ns, manual, moving, clock_read_ns, live_floor_ns] =
        session.race(STAGE, &mut [subjects])?[0];
    // The protocol includes the step, though a processor may hide some of it behind the moving of the clock.
    let protocol_ns = if manual - moving < step_ns { step_ns } else { manual - moving };
    let alarm_cpu_share = alarm_cpu_share(spec, session)?;
    let is_unused = |number: usize| trace.items.iter().all(|item| usize::from(item.event.number()) != number);
    session.unhurried(|| Cost {
        seed,
        events: trace.items.len(),
        runs: trace.items.iter().filter(|item| item.starts_run).count(),
        unused_events: table
            .events()
            .enumerate()
            .filter(|event| is_unused(event.0))
            .map(|event| event.1)
            .collect(),
        monitors: table.monitors().map(WorstCase::of).collect(),
        max_comparisons: max_comparisons(table),
        step_ns,
        step_floor_ns,
        protocol_ns,
        clock_read_ns,
        live_ns: protocol_ns + clock_read_ns,
        live_floor_ns,
        alarm_cpu_share,
        events_per_second_at_one_percent: 0.01 * 1e9 / (protocol_ns + clock_read_ns),
    })
}
