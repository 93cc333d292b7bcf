//! When a run began to go wrong. A system may be half dead long before its last heartbeat.

use std::collections::HashMap;

use rtrv_core::Duration;

use crate::soak::log::{Heartbeat, Log};

/// So many abnormal heartbeats in a row begin a decline, and so many normal ones end it.
const IN_A_ROW: usize = 3;
/// What is normal for a phase is the median of its first few healthy cycles, which a slow decline cannot drag down.
const BASELINE_CYCLES: usize = 5;
/// The load average lags by minutes, so it says nothing of the phases of a shorter cycle.
const LOAD_AVERAGE_CYCLE: Duration = Duration::from_secs(600);

/// A change for the worse that lasted to the end of the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decline {
    /// The first of the abnormal heartbeats.
    pub onset: Duration,
    /// What changed, in words.
    pub sign: &'static str,
}

struct Sign {
    words: &'static str,
    value: fn(&Heartbeat) -> Option<f64>,
    /// Given the value and the baseline. There is no answer where the baseline is too small to tell.
    is_abnormal: fn(f64, f64) -> Option<bool>,
}

fn halved(value: f64, baseline: f64, least: f64) -> Option<bool> {
    (baseline >= least).then_some(value < baseline / 2.0)
}

const SIGNS: [Sign; 3] = [
    Sign {
        words: "the simulated users fell below half",
        value: |beat| Some(beat.users.into()),
        is_abnormal: |value, baseline| halved(value, baseline, 2.0),
    },
    Sign {
        words: "the application's events fell below half",
        value: |beat| Some(beat.monitors.iter().map(|monitor| monitor.events as f64).sum()),
        is_abnormal: |value, baseline| halved(value, baseline, 8.0),
    },
    Sign {
        words: "the busy CPUs fell below half",
        value: |beat| beat.busy_cpus,
        is_abnormal: |value, baseline| halved(value, baseline, 0.25),
    },
];

const LOAD_AVERAGE_SIGNS: [Sign; 2] = [
    Sign {
        words: "the load average fell below half",
        value: |beat| beat.load_average,
        is_abnormal: |value, baseline| halved(value, baseline, 1.0),
    },
    Sign {
        words: "the load average more than doubled",
        value: |beat| beat.load_average,
        is_abnormal: |value, baseline| Some(value > 2.0 * baseline.max(1.0)),
    },
];

/// Compares each heartbeat with the same phase of earlier cycles.
pub fn decline(log: &Log) -> Option<Decline> {
    let slow = if log.header.cycle >= LOAD_AVERAGE_CYCLE { &LOAD_AVERAGE_SIGNS[..] } else { &[] };
    let found = SIGNS
        .iter()
        .chain(slow)
        .filter_map(|sign| Some(Decline { onset: onset(log, sign)?, sign: sign.words }));
    found.min_by_key(|decline| decline.onset)
}

fn onset(log: &Log, sign: &Sign) -> Option<Duration> {
    let [cycle, period] =
        [log.header.cycle, log.header.heartbeat].map(|span| u128::from(span.as_nanos().max(1)));
    let phases = ((cycle + period / 2) / period).max(1);
    let mut baselines: HashMap<u128, Vec<f64>> = HashMap::new();
    let (mut onset, mut previous) = (None, 0);
    // Whether the last heartbeats were abnormal, how many were so in a row, and the first of them.
    let mut streak = (false, 0, Duration::ZERO);
    for beat in log.heartbeats() {
        let time = u128::from(beat.time.as_nanos());
        // The last interval is cut short by the end of the run.
        let is_whole = time.saturating_sub(std::mem::replace(&mut previous, time)) >= period * 3 / 4;
        let Some(value) = (sign.value)(beat).filter(|_| is_whole) else { continue };
        let baseline = baselines.entry((time * phases + cycle / 2) / cycle % phases).or_default();
        let answer = median(baseline).and_then(|baseline| (sign.is_abnormal)(value, baseline));
        if answer != Some(true) && baseline.len() < BASELINE_CYCLES {
            baseline.insert(baseline.partition_point(|&other| other < value), value);
        }
        let Some(is_abnormal) = answer else { continue };
        streak = match streak {
            (same, count @ 1.., since) if same == is_abnormal => (same, count + 1, since),
            _ => (is_abnormal, 1, beat.time),
        };
        if streak.1 == IN_A_ROW {
            onset = is_abnormal.then(|| onset.unwrap_or(streak.2));
        }
    }
    onset
}

fn median(sorted: &[f64]) -> Option<f64> {
    Some((sorted.get(sorted.len() / 2)? + sorted[(sorted.len() - 1) / 2]) / 2.0)
}
