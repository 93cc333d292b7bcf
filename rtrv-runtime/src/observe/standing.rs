//! Where each monitor stands, as another thread or process can see it.

use std::collections::BTreeMap;

use rtrv_core::internal::NEVER;
use rtrv_core::internal::record::Content;
use rtrv_core::{Duration, Instant, MonitorTable, Recovery, Table, Verdict};

use super::margins::Margins;
use super::observer::Observer;
use crate::protocol::Status;

/// One monitor at one instant.
#[derive(Clone, Debug)]
pub struct Standing {
    /// The monitor.
    pub table: MonitorTable<'static>,
    /// The spec that it is in.
    pub spec: Table<'static>,
    /// Its counts.
    pub margins: Margins<'static>,
    /// Its verdict.
    pub verdict: Verdict,
    /// Whether a violation stands until it is reset.
    pub is_latched: bool,
    /// How many of its instances are in each state.
    pub states: BTreeMap<String, u64>,
    /// How long silence may go on.
    pub time_left: Option<Duration>,
    /// Its last event, if that is known.
    pub last_event: Option<(&'static str, Instant)>,
}

impl Observer {
    /// Each monitor's standing. It visits every key, and `with_last_events` the flight recorder too.
    #[doc(hidden)]
    pub fn standings(&self, with_last_events: bool) -> Vec<Standing> {
        let (table, region, now) = (self.0.table, &self.0.region, self.0.state.now());
        let standing = |(table, margins): (MonitorTable<'static>, Margins<'static>)| {
            let is_latched = region.status() == Status::Latched && margins.violations > 0;
            let verdict = match region.status() {
                Status::Stopped => Verdict::Unwatched,
                _ if is_latched => Verdict::Violated,
                _ if margins.stale > 0 => Verdict::Incomplete,
                _ => Verdict::Ok,
            };
            Standing {
                table,
                spec: self.0.table,
                margins,
                verdict,
                is_latched,
                states: BTreeMap::new(),
                time_left: None,
                last_event: None,
            }
        };
        let mut all: Vec<_> = table.monitors().zip(self.margins()).map(standing).collect();
        region.visit(now, |instance| {
            let Some(standing) = all.get_mut(instance.monitor()).filter(|_| !instance.is_stopped()) else {
                return;
            };
            standing.verdict = standing.verdict.max(instance.verdict());
            standing.is_latched |= instance.is_broken() && region.recovery == Recovery::Latch;
            let names: Vec<_> = instance.states().map(|(name, _)| name).collect();
            let is_spent = instance.is_broken() && instance.key().is_some();
            *standing
                .states
                .entry(if is_spent { "violation".to_owned() } else { names.join(", ") })
                .or_default() += 1;
            let deadline = Some(instance.deadline()).filter(|&deadline| deadline != NEVER);
            let left = deadline.map(|deadline| Instant::from_nanos(deadline).since(now));
            standing.time_left = standing.time_left.into_iter().chain(left).min();
        });
        for entry in self.0.ring.iter().filter(|_| with_last_events).flat_map(|ring| ring.copy(region).0) {
            if let (Content::Step(input, time), Some(standing)) =
                (entry.content, all.get_mut(usize::from(entry.monitor)))
                && let Some(name) = input.event().and_then(|event| table.events().nth(event.into()))
            {
                standing.last_event = Some((name, time));
            }
        }
        all
    }
}
