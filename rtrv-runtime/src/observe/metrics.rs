//! Margins and other figures as text for Prometheus.

use std::fmt::{Display, Write};

use rtrv_core::Duration;

use super::margins::Margins;

/// The two differ in how a counter's family is named, and in how the text ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// For a scraper that asks for it.
    OpenMetrics,
    /// Prometheus's text format 0.0.4, which node_exporter reads from files.
    Text,
}

/// Metrics that are being written, a family at a time.
pub struct Metrics {
    dialect: Dialect,
    /// Those that every series has.
    labels: String,
    text: String,
}

/// Exact, without a float.
fn seconds(span: Duration) -> String {
    let span = std::time::Duration::from(span);
    let fraction = format!("{:09}", span.subsec_nanos());
    format!("{}.{:0<1}", span.as_secs(), fraction.trim_end_matches('0'))
}

impl Metrics {
    /// Every series gets `labels`.
    pub fn new(dialect: Dialect, labels: &[(&str, &str)]) -> Self {
        Self { dialect, labels: Self::labels(labels), text: String::new() }
    }

    /// Labels as they stand between braces.
    pub fn labels(pairs: &[(&str, &str)]) -> String {
        let escape = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        pairs
            .iter()
            .map(|(name, value)| format!("{name}=\"{}\"", escape(value)))
            .collect::<Vec<_>>()
            .join(",")
    }

    /// A counter, with the labels and the value of each series. Its name gets `rtrv_` and `_total`.
    pub fn counter(&mut self, name: &str, help: &str, series: impl IntoIterator<Item = (String, u64)>) {
        let total = format!("{name}_total");
        self.family(if self.dialect == Dialect::Text { &total } else { name }, "counter", help);
        series.into_iter().for_each(|(labels, value)| self.sample(&total, &labels, value));
    }

    /// A gauge, likewise.
    pub fn gauge(
        &mut self,
        name: &str,
        help: &str,
        series: impl IntoIterator<Item = (String, impl Display)>,
    ) {
        self.family(name, "gauge", help);
        series.into_iter().for_each(|(labels, value)| self.sample(name, &labels, value));
    }

    fn family(&mut self, name: &str, kind: &str, help: &str) {
        _ = writeln!(self.text, "# TYPE rtrv_{name} {kind}");
        if self.dialect == Dialect::OpenMetrics && name.ends_with("_seconds") {
            _ = writeln!(self.text, "# UNIT rtrv_{name} seconds");
        }
        _ = writeln!(self.text, "# HELP rtrv_{name} {help}");
    }

    fn sample(&mut self, name: &str, labels: &str, value: impl Display) {
        let all: Vec<_> = [&self.labels, labels].into_iter().filter(|labels| !labels.is_empty()).collect();
        let labels = if all.is_empty() { String::new() } else { format!("{{{}}}", all.join(",")) };
        _ = writeln!(self.text, "rtrv_{name}{labels} {value}");
    }

    /// Adds the families of `all`, in which no name of a monitor and its spec comes twice. Returns the text.
    pub fn finish(mut self, all: &[Margins<'_>]) -> String {
        let labels =
            |margins: &Margins<'_>| Self::labels(&[("spec", margins.spec), ("monitor", margins.monitor)]);
        let each = |value: fn(&Margins<'_>) -> u64| all.iter().map(move |one| (labels(one), value(one)));
        self.counter("events", "Events accepted.", each(|margins| margins.accepted));
        self.counter("skipped_events", "Events skipped after a restart.", each(|margins| margins.skipped));
        self.counter("stale_events", "Events whose stamps could not count.", each(|margins| margins.stale));
        self.counter("violations", "Violations of the contract.", each(|margins| margins.violations));
        self.counter(
            "triggers",
            "Times that the contract was put to the test.",
            each(|margins| margins.triggered),
        );
        self.gauge("open_deadlines", "Deadlines that are running.", each(|margins| margins.open));
        self.counter("warnings", "Edges with a warning taken.", each(|margins| margins.warnings));
        let least = all.iter().filter_map(|margins| Some((labels(margins), seconds(margins.least_slack?))));
        self.gauge("least_slack_seconds", "The least slack so far.", least);
        let early =
            all.iter().filter_map(|margins| Some((labels(margins), seconds(margins.least_early_slack?))));
        self.gauge("least_early_slack_seconds", "The least time by which a lower bound was cleared.", early);
        self.family("slack_seconds", "histogram", "How much later an event could have come.");
        for margins in all {
            let (labels, mut total) = (labels(margins), 0u64);
            for (bound, count) in margins.slack_histogram() {
                total = total.wrapping_add(count);
                let bound = bound.map_or("+Inf".to_owned(), seconds);
                self.sample("slack_seconds_bucket", &format!("{labels},le=\"{bound}\""), total);
            }
            self.sample("slack_seconds_count", &labels, total);
            self.sample("slack_seconds_sum", &labels, seconds(margins.total_slack));
        }
        self.text + if self.dialect == Dialect::OpenMetrics { "# EOF\n" } else { "" }
    }
}

impl Margins<'_> {
    /// The OpenMetrics text for `all`. Monitors of one name from specs of one name are added together.
    pub fn open_metrics(all: impl IntoIterator<Item = Self>) -> String {
        Metrics::new(Dialect::OpenMetrics, &[]).finish(&Self::merged(all))
    }
}
