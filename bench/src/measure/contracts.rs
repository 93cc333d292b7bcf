//! The six contracts in a 1 kHz loop: what an event costs, and what the whole process pays for a cycle.

use std::sync::mpsc;
use std::time::Duration;

use rtrv_runtime::Arming;
use serde::Serialize;

use crate::cycles::{Bare, BareArming, CONTRACTS, Cycle, Empty, Hot, Variant, Waker};
use crate::error::{Error, Result};
use crate::floors::ClockAndSwap;
use crate::os::{self, Timer};
use crate::session::{Session, Stage};
use crate::timing::Subject;

pub(crate) const LOOP: Stage = Stage { name: "six contracts in a loop", quick: 3500, full: 45_000 };
pub(crate) const HOT: Stage = Stage { name: "six contracts, hot", quick: 300, full: 3000 };
const PERIOD: u64 = 1_000_000;
/// Between a cycle's two events.
const WORK: u64 = 3000;
/// Cycles in a block, after those that do not count.
const BLOCK: u64 = 40;
const WARM_UP: u64 = 4;
const BARE: [&str; 3] = [
    "a thread that wakes every 7/8 of the deadline",
    "a timerfd, set at both events",
    "a timerfd, set before the sleep",
];

/// The figures of one contract. All but the CPU times are over the live floor.
#[derive(Serialize)]
pub(crate) struct Row {
    pub name: &'static str,
    pub is_keyed: bool,
    pub in_loop: f64,
    pub hot: f64,
    pub loaded_in_loop: f64,
    pub loaded_hot: f64,
    /// What it adds to a cycle of the whole process, with `sleep_until` and without.
    pub cpu_ns: f64,
    pub plain_sleep_cpu_ns: f64,
}

#[derive(Serialize)]
pub(crate) struct Contracts {
    /// One event's live floor, in the loop and hot.
    pub floor_ns: f64,
    pub hot_floor_ns: f64,
    pub rows: Vec<Row>,
    /// What each bare way of arming adds to a cycle. The first is the waking thread.
    pub bare_cpu_ns: Vec<(&'static str, f64)>,
    /// From a deadline to the handler, in a loop that uses `sleep_until`.
    pub alarm_delay_ns: f64,
}

type Make = Box<dyn Fn(&Session<'_>) -> Result<Box<dyn Cycle>>>;

/// A kind of loop, each cycle's ticks in its events, and each block's CPU time for a cycle.
struct Trial(Make, Vec<u64>, Vec<u64>);

fn median(values: &mut [u64]) -> f64 {
    values.sort_unstable();
    values.get(values.len() / 2).map_or(f64::NAN, |&middle| middle as f64)
}

/// The mean of the middle half, since a counter's ticks may be coarser than the differences sought.
fn middle_mean(values: &mut [u64]) -> f64 {
    values.sort_unstable();
    let middle = &values[values.len() / 4..values.len() - values.len() / 4];
    middle.iter().sum::<u64>() as f64 / middle.len() as f64
}

impl Trial {
    /// Each block has a runtime of its own, so that no other's alarm thread runs meanwhile.
    fn block(&mut self, work: u64, session: &mut Session<'_>) -> Result<()> {
        let mut cycle = (self.0)(session)?;
        self.1.reserve(BLOCK as usize);
        let (mut next, mut cpu_time) = (os::now(), 0);
        for index in 0..WARM_UP + BLOCK {
            if index == WARM_UP {
                cpu_time = os::cpu_time();
            }
            next += PERIOD;
            match cycle.timed(next, work) {
                Some(ticks) => self.1.extend((index >= WARM_UP).then_some(ticks)),
                None => {
                    cycle.restart();
                    next = os::now();
                }
            }
        }
        self.2.push((os::cpu_time() - cpu_time) / BLOCK);
        session.has_slept();
        Ok(())
    }
}

fn monitored(index: usize, variant: Variant, session: &Session<'_>) -> Result<Box<dyn Cycle>> {
    (CONTRACTS[index].monitor)(&session.runtime(Arming::Lazy, session.alarm_cpu).build()?, variant)
}

pub(crate) fn measure(session: &mut Session<'_>) -> Result<Contracts> {
    let mut makers: Vec<Make> = vec![
        Box::new(|_| Ok(Box::new(Empty))),
        Box::new(|_| Ok(Bare::boxed(BareArming::None))),
        Box::new(|session| {
            Ok(Bare::boxed(BareArming::Waking(Waker::spawn(session.alarm_cpu, session.priorities.high)?)))
        }),
        Box::new(|_| Ok(Bare::boxed(BareArming::AtEvents(Timer::new()?)))),
        Box::new(|_| Ok(Bare::boxed(BareArming::BeforeSleep(Timer::new()?)))),
    ];
    let first_contract = makers.len();
    for index in 0..CONTRACTS.len() {
        let variants = [Variant::Generated, Variant::Loaded, Variant::PlainSleep];
        makers.extend(
            variants.map(|variant| -> Make { Box::new(move |session| monitored(index, variant, session)) }),
        );
    }
    let mut trials: Vec<_> = makers.into_iter().map(|make| Trial(make, Vec::new(), Vec::new())).collect();
    let ticks_per_ns = os::ticks_per_ns();
    session.repeat(LOOP, |session| {
        trials.iter_mut().try_for_each(|trial| trial.block((WORK as f64 * ticks_per_ns) as u64, session))?;
        Ok(0.0)
    })?;
    let found: Vec<_> =
        trials.iter_mut().map(|trial| (middle_mean(&mut trial.1), median(&mut trial.2))).collect();
    let ((timing, _), (floor, floor_cpu)) = (found[0], found[1]);

    let mut groups = Vec::new();
    for (index, contract) in CONTRACTS.iter().enumerate().filter(|(_, contract)| !contract.is_periodic) {
        let hot = |variant| -> Result<Box<dyn Subject>> {
            Ok(Box::new(Hot(monitored(index, variant, session)?, 0)))
        };
        groups.push((
            [Box::new(ClockAndSwap::default()), hot(Variant::Generated)?, hot(Variant::Loaded)?],
            contract.name,
        ));
    }
    let (mut subjects, names): (Vec<_>, Vec<_>) = groups.into_iter().unzip();
    let hot = session.race(HOT, &mut subjects)?;
    drop(subjects);
    let hot_floor_ns = hot.iter().map(|[floor, ..]| *floor).fold(f64::NAN, f64::min);

    let row = |(contract, found): (&crate::cycles::Named, &[(f64, f64)])| {
        let [_, generated, loaded] =
            names.iter().position(|name| *name == contract.name).map_or([f64::NAN; 3], |at| hot[at]);
        Row {
            name: contract.name,
            is_keyed: contract.is_keyed,
            in_loop: (found[0].0 - timing) / (floor - timing),
            hot: generated / hot_floor_ns,
            loaded_in_loop: (found[1].0 - timing) / (floor - timing),
            loaded_hot: loaded / hot_floor_ns,
            cpu_ns: found[0].1 - floor_cpu,
            plain_sleep_cpu_ns: found[2].1 - floor_cpu,
        }
    };
    Ok(Contracts {
        floor_ns: (floor - timing) / ticks_per_ns / 2.0,
        hot_floor_ns,
        rows: CONTRACTS.iter().zip(found[first_contract..].chunks(3)).map(row).collect(),
        bare_cpu_ns: BARE
            .into_iter()
            .zip(&found[2..])
            .map(|(name, (_, cpu))| (name, cpu - floor_cpu))
            .collect(),
        alarm_delay_ns: alarm_delay(session)?,
    })
}

/// The loop keeps its contract for two cycles, and then hangs before its command.
fn alarm_delay(session: &mut Session<'_>) -> Result<f64> {
    let runtime = session.runtime(Arming::Lazy, session.alarm_cpu).build()?;
    let (mut cycle, (tell, told)) =
        ((CONTRACTS[0].monitor)(&runtime, Variant::Generated)?, mpsc::sync_channel(16));
    runtime.set_handler(move |miss| _ = tell.try_send(os::now() - miss.time().as_nanos()));
    let mut delays = Vec::new();
    for _ in 0..session.pick(40, 1000) {
        let began = os::now();
        if (1..=2).all(|count| cycle.timed(began + count * PERIOD, 0).is_some()) {
            cycle.sleep_until(began + 3 * PERIOD);
            cycle.event(false);
        }
        delays.push(told.recv_timeout(Duration::from_secs(5)).map_err(|_| Error::NoAlarm)?);
        cycle.restart();
    }
    session.has_slept();
    Ok(median(&mut delays))
}
