//! Single events, each between two clock reads: in a hot loop, and in a periodic application.

use std::thread;
use std::time::{Duration, Instant};

use rtrv_runtime::Arming;
use serde::Serialize;

use crate::error::Result;
use crate::floors::{ClockAndSwap, Nothing};
use crate::model::Model;
use crate::os;
use crate::percentiles::{Percentiles, Samples};
use crate::session::{Session, Stage};
use crate::subjects::Live;
use crate::timing::Path;
use crate::walk::Paper;
use crate::workload::Workload;

/// Events at the start of a block that do not count: the alarm thread is still finding its pace.
const WARM_UP: usize = 2;
/// A slow machine ends a block early.
const LONGEST_BLOCK: Duration = Duration::from_millis(120);

/// How an application sends its events.
#[derive(Clone, Copy)]
pub(crate) struct Regime {
    pub stage: Stage,
    /// The sleep before each event.
    sleep: Option<Duration>,
    /// The nanoseconds from an event to its deadline.
    limit: u64,
    /// The events that one path takes before it is the next one's turn.
    block: usize,
    /// The samples wanted of each path, in a quick run and a full one.
    samples: (usize, usize),
}

pub(crate) const HOT: Regime = Regime {
    stage: Stage { name: "single events, hot", quick: 1000, full: 6000 },
    sleep: None,
    limit: 1_000_000_000,
    block: 1000,
    samples: (20_000, 200_000),
};

pub(crate) const PERIODIC: Regime = Regime {
    stage: Stage { name: "a periodic application", quick: 4000, full: 120_000 },
    sleep: Some(Duration::from_millis(1)),
    limit: 3_000_000,
    block: 50,
    samples: (350, 10_000),
};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Timing,
    Floor,
    Lazy,
    Eager,
    Paper,
}

#[derive(Serialize)]
pub(crate) struct Row {
    pub name: String,
    pub kind: Kind,
    /// The CPU of the alarm thread, if the path has one.
    pub alarm_cpu: Option<usize>,
    #[serde(flatten)]
    pub times: Percentiles,
    pub system_calls_per_event: f64,
    /// A fraction of one CPU. A hot block is too short to show it.
    pub alarm_cpu_share: f64,
}

/// A path and what has been measured on it.
struct Trial {
    name: String,
    kind: Kind,
    alarm_cpu: Option<usize>,
    model: Model,
    workload: Workload,
    samples: Samples,
    alarm_time: u64,
    wall_time: u64,
}

impl Trial {
    /// Each block has a runtime of its own, so that no other path's alarm thread runs meanwhile.
    fn path(&self, session: &Session<'_>) -> Result<Box<dyn Path>> {
        let live = |arming| -> Result<Box<dyn Path>> {
            let runtime = session.runtime(arming, self.alarm_cpu.unwrap_or(session.cpu)).build()?;
            Ok(Box::new(Live::plain(&runtime, &self.workload)?))
        };
        match self.kind {
            Kind::Timing => Ok(Box::new(Nothing)),
            Kind::Floor => Ok(Box::new(ClockAndSwap::default())),
            Kind::Lazy => live(Arming::Lazy),
            Kind::Eager => live(Arming::Eager),
            Kind::Paper => Ok(Box::new(<Paper>::new(self.model, &self.workload, session.priorities)?)),
        }
    }

    fn time_block(&mut self, regime: Regime, session: &mut Session<'_>) -> Result<()> {
        let mut path = self.path(session)?;
        self.samples.values.reserve(regime.block);
        let (began, alarm_time) = (os::now(), os::cpu_time_of_others());
        block(path.as_mut(), regime, os::now, &mut self.samples);
        self.alarm_time += os::cpu_time_of_others().saturating_sub(alarm_time);
        self.wall_time += os::now() - began;
        if regime.sleep.is_some() {
            session.has_slept()
        } else {
            session.rest()
        }
        Ok(())
    }

    fn count_calls(&self, regime: Regime, session: &mut Session<'_>) -> Result<f64> {
        let (mut path, mut counts) = (self.path(session)?, Samples::default());
        if os::with_call_count(|calls| block(path.as_mut(), regime, calls, &mut counts)).is_none() {
            session.note("System calls are not counted: that needs Linux 5.5 and the seccomp call.");
        }
        if regime.sleep.is_some() {
            session.has_slept()
        } else {
            session.rest()
        }
        Ok(counts.values.iter().sum::<u64>() as f64 / counts.values.len() as f64)
    }

    fn finish(mut self, regime: Regime, session: &mut Session<'_>) -> Result<Row> {
        let share = self.alarm_cpu.and(regime.sleep).map(|_| self.alarm_time as f64 / self.wall_time as f64);
        Ok(Row {
            system_calls_per_event: self.count_calls(regime, session)?,
            times: session.unhurried(|| self.samples.summarise())?,
            name: self.name,
            kind: self.kind,
            alarm_cpu: self.alarm_cpu,
            alarm_cpu_share: share.unwrap_or(f64::NAN),
        })
    }
}

/// Sends a block of events, and notes how far `meter` moves during each.
fn block(path: &mut dyn Path, regime: Regime, meter: impl Fn() -> u64, samples: &mut Samples) {
    let began = Instant::now();
    path.start();
    for index in 0..WARM_UP + regime.block {
        path.choose(index);
        // A hot loop gives the alarm thread time to answer the start.
        if let Some(sleep) = regime.sleep.or((index == 0).then_some(Duration::from_micros(200))) {
            thread::sleep(sleep);
        }
        let before = meter();
        let accepted = path.event();
        let after = meter();
        if !accepted {
            path.start();
        }
        if index >= WARM_UP {
            samples.add(accepted.then_some(after - before));
        }
        if began.elapsed() > LONGEST_BLOCK {
            break;
        }
    }
}

fn trials(regime: Regime, session: &Session<'_>) -> Vec<Trial> {
    let trial = |name: String, kind, alarm_cpu, (br, tp_max)| {
        let model = Model { limit: regime.limit, ..Model::new(br, tp_max) };
        let (workload, samples) = (Workload::of(model), Samples::default());
        Trial { name, kind, alarm_cpu, model, workload, samples, alarm_time: 0, wall_time: 0 }
    };
    let live = |arming: &str, kind, cpu, size| {
        let place = if cpu == session.cpu { "same" } else { "other" };
        let suffix = if size == (8, 2) { "" } else { ", TP_max 16" };
        trial(format!("{arming}, {place} CPU{suffix}"), kind, Some(cpu), size)
    };
    let mut trials = vec![
        trial("timing alone".into(), Kind::Timing, None, (8, 2)),
        trial("live floor".into(), Kind::Floor, None, (8, 2)),
        live("lazy", Kind::Lazy, session.alarm_cpu, (8, 2)),
        live("lazy", Kind::Lazy, session.alarm_cpu, (8, 16)),
        live("eager", Kind::Eager, session.alarm_cpu, (8, 2)),
    ];
    if session.has_two_cpus() {
        trials.push(live("lazy", Kind::Lazy, session.cpu, (8, 2)));
        trials.push(live("eager", Kind::Eager, session.cpu, (8, 2)));
    }
    trials.push(trial("the paper's path".into(), Kind::Paper, None, (8, 2)));
    trials
}

pub(crate) fn measure(regime: Regime, session: &mut Session<'_>) -> Result<Vec<Row>> {
    let (mut trials, wanted) = (trials(regime, session), session.pick(regime.samples.0, regime.samples.1));
    session.repeat(regime.stage, |session| {
        trials.iter_mut().try_for_each(|trial| trial.time_block(regime, session))?;
        Ok(trials.iter().map(|trial| trial.samples.values.len()).min().unwrap_or(0) as f64 / wanted as f64)
    })?;
    trials.into_iter().map(|trial| trial.finish(regime, session)).collect()
}
