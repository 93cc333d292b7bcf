//! Findings as JSON, one object for each series.

use rtrv_core::{Duration, Instant};
use serde_json::{Value, json};

use super::stats::MannKendall;
use super::{Analysis, Finding, Forecast, Unit, Verdict};

fn verdict_name(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::TooFew => "too_few",
        Verdict::Gap => "gap",
        Verdict::Constant => "constant",
        Verdict::Noise => "noise",
        Verdict::Wandering => "wandering",
        Verdict::Steps => "steps",
        Verdict::Negligible => "negligible",
        Verdict::Trend => "trend",
    }
}

fn test(test: MannKendall) -> Value {
    json!({"s": test.s, "variance": test.variance, "z": test.z(), "p": test.p(), "tau": test.tau()})
}

impl Forecast {
    /// The limit and the three times.
    pub fn json(self) -> Value {
        json!({
            "limit": self.limit,
            "time_ns": self.time.map(Instant::as_nanos),
            "earliest_ns": self.earliest.map(Instant::as_nanos),
            "latest_ns": self.latest.map(Instant::as_nanos),
        })
    }
}

fn finding(finding: &Finding<'_>, exhaustion: Option<Forecast>) -> Value {
    let (series, trend) = (finding.series, finding.trend.as_ref());
    let unit = match series.unit {
        Unit::Bytes => Some("bytes"),
        Unit::Nanoseconds => Some("ns"),
        Unit::Own | Unit::Named(_) => None,
    };
    json!({
        "series": series.name,
        "trend": finding.verdict == Verdict::Trend,
        "aging": finding.is_aging(),
        "verdict": verdict_name(finding.verdict),
        "message": finding.message(),
        "unit": unit,
        "samples": series.samples.len(),
        "slope_per_s": trend.map(|trend| trend.sen.line.slope),
        "slope_interval_per_s": trend.map(|trend| [trend.sen.low, trend.sen.high]),
        "intercept": trend.map(|trend| trend.sen.line.at(0.0)),
        "transient_ns": finding.transient().map(Instant::as_nanos),
        "onset_ns": finding.onset().map(Instant::as_nanos),
        "sufficient_ns": finding.sufficient.map(Duration::as_nanos),
        "forecast": finding.forecast.map(Forecast::json),
        "exhaustion": exhaustion.map(Forecast::json),
        "first_miss_ns": series.first_miss.map(Instant::as_nanos),
        "tests": trend.map(|trend| json!({
            "autocorrelation": trend.autocorrelation,
            "corrected": test(trend.corrected),
            "monotone": trend.is_monotone,
            "mann_kendall": test(trend.plain),
            "hamed_rao": test(trend.hamed_rao[0]),
            "hamed_rao_lag3": test(trend.hamed_rao[1]),
            "uncorrected_interval_per_s": [trend.plain_sen.low, trend.plain_sen.high],
        })),
        "notes": finding.notes,
    })
}

impl Analysis<'_> {
    /// One object for each series. Memory's exhaustion stands in those of the series that cause it.
    pub fn json(&self) -> impl Iterator<Item = Value> {
        self.findings.iter().enumerate().map(|(position, own)| {
            let exhaustion = self.exhaustion.as_ref().filter(|all| all.sources.contains(&position));
            finding(own, exhaustion.and_then(|all| all.forecast))
        })
    }
}
