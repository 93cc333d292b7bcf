//! A supervisor's or a server's metrics.

use std::collections::BTreeMap;

use rtrv_runtime::internal::{Dialect, Metrics};

use crate::handle::Handle;

impl Handle {
    /// The supervisor's own figures and all margins, as OpenMetrics text.
    pub fn open_metrics(&self) -> String {
        self.metrics(Dialect::OpenMetrics, None)
    }

    /// Every series is labelled with the supervisor's name, or else with `stand_in`.
    pub(crate) fn metrics(&self, dialect: Dialect, stand_in: Option<&str>) -> String {
        let name = self.0.name.as_deref().or(stand_in).map(|name| ("supervisor", name));
        let mut metrics = Metrics::new(dialect, name.as_slice());
        let one = |value: u64| [(String::new(), value)];
        if let Some(app) = self.0.app.get() {
            metrics.gauge("app_up", "Whether the application exists.", one(app.is_alive().into()));
        }
        if self.0.server.is_some() {
            let mut connected = BTreeMap::new();
            for member in self.producers() {
                let count =
                    connected.entry(Metrics::labels(&[("producer", &member.producer.name)])).or_insert(0);
                *count += u64::from(member.is_connected);
            }
            metrics.gauge("producers", "Connected producers of this name.", connected);
            metrics.counter("lost_events", "Events that found their ring full.", one(self.lost_events()));
        } else {
            metrics.counter("attached_monitors", "Monitors that it has made.", one(self.monitors_made()));
        }
        metrics.counter("faults", "Faults of supervision.", one(self.faults()));
        let dropped = self.runtime().dropped_violations();
        metrics.counter("dropped_violations", "Violations that found the queue full.", one(dropped));

        let margins = self.0.registry.with(|registry| registry.margins());
        let labels = |spec, monitor| Metrics::labels(&[("spec", spec), ("monitor", monitor)]);
        let mut latched: BTreeMap<_, _> = margins.iter().map(|it| (labels(it.spec, it.monitor), 0)).collect();
        for standing in self.standings(false).into_iter().filter(|(_, it)| it.is_latched).map(|(_, it)| it) {
            latched.insert(labels(standing.margins.spec, standing.margins.monitor), 1);
        }
        metrics.gauge("latched", "Whether a violation stands until the monitor is reset.", latched);
        metrics.finish(&margins)
    }
}
