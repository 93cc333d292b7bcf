//! Findings in words, for the terminal and the page alike.

use std::fmt;

use rtrv_core::Instant;

use super::trend::LEAST_SAMPLES;
use super::{Analysis, Finding, Forecast, Role, Unit, Verdict, rounded_time};

/// `p = 0.03`, or a bound where the normal approximation says little.
pub fn chance(p: f64) -> String {
    if p < 1e-4 { "p < 0.0001".to_owned() } else { format!("p = {p:.4}") }
}

fn at(time: Option<Instant>) -> String {
    time.map_or("never".to_owned(), |time| rounded_time(time.as_nanos()))
}

/// Prints when, with the range.
impl fmt::Display for Forecast {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.time {
            None => write!(f, "in more than 292 years"),
            time => write!(f, "at {} ({} to {})", at(time), at(self.earliest), at(self.latest)),
        }
    }
}

fn when(forecast: &Forecast, end: Instant) -> String {
    match forecast.time.map(|time| time.since(end).as_nanos()) {
        None => forecast.to_string(),
        Some(0) => format!("{forecast}, which has passed"),
        Some(left) => format!("{forecast}, {} after the last sample", rounded_time(left)),
    }
}

impl Finding<'_> {
    /// The verdict and its cause.
    pub fn message(&self) -> String {
        let Some(trend) = &self.trend else {
            let steady = &self.series.samples[self.start..];
            let times = steady.chunk_by(|a, b| a.0 == b.0).count();
            let count =
                if times == steady.len() { times.to_string() } else { format!("{times} at different times") };
            return format!(
                "cannot tell: too few samples ({count}), and a trend needs at least {LEAST_SAMPLES}"
            );
        };
        let (unit, slope) = (self.series.unit, trend.sen.line.slope);
        let rate = |slope: f64| unit.rate(slope, self.span());
        let (moves, sign) = if trend.plain.s > 0 { ("rises", 1.0) } else { ("falls", -1.0) };
        let after = if self.settled > 0 { " after its start-up" } else { "" };
        match self.verdict {
            Verdict::TooFew => format!(
                "cannot tell: it {moves}, but {} samples are too few to rule out chance among so many series",
                self.series.samples.len() - self.start
            ),
            Verdict::Noise => format!("no trend{after}"),
            Verdict::Gap => {
                format!(
                    "cannot tell: it {moves} across a long gap, but not on either side, as after a restart"
                )
            }
            Verdict::Constant => {
                format!("no trend: constant at {}{after}", unit.show(trend.sen.line.through.y))
            }
            Verdict::Wandering => {
                format!("no trend{after}: it {moves} no more than autocorrelated noise does")
            }
            Verdict::Steps => {
                format!(
                    "no trend{after}: it {moves} in steps too rare to give a slope; a longer run may show one"
                )
            }
            Verdict::Negligible => format!(
                "no trend that matters: it {moves} by {}, and the least that counts is {}",
                rate(slope.abs()),
                rate(self.least_slope)
            ),
            Verdict::Trend => {
                let (one, other) = (trend.sen.low * sign, trend.sen.high * sign);
                let from =
                    self.onset().map(|onset| format!(" from {} on", at(Some(onset)))).unwrap_or_default();
                format!(
                    "{moves} by {} ({} to {}){from}",
                    rate(slope.abs()),
                    rate(one.min(other)),
                    rate(one.max(other))
                )
            }
        }
    }

    /// The forecast, and what came of it.
    pub fn outlook(&self) -> Vec<String> {
        let series = self.series;
        let forecast = self.forecast.zip(series.samples.last()).map(|(forecast, last)| {
            let event = match series.role {
                Role::Slack if forecast.limit == 0.0 => "first deadline miss".to_owned(),
                Role::Free(_) if series.limit.is_none() => "memory runs out".to_owned(),
                Role::AddressSpace => "address space runs out".to_owned(),
                _ => format!("reaches {}", series.unit.show(forecast.limit)),
            };
            format!("forecast: {event} {}", when(&forecast, last.0))
        });
        let unreached = series.limit.filter(|_| self.forecast.is_none() && self.verdict.is_known());
        let never = unreached.map(|limit| format!("forecast: no trend leads to {}", series.unit.show(limit)));
        let missed =
            series.first_miss.map(|time| format!("recorded: first deadline miss at {}", at(Some(time))));
        [forecast, never, missed].into_iter().flatten().collect()
    }

    /// The samples and the tests.
    pub fn evidence(&self) -> Vec<String> {
        let Some(trend) = self.trend.as_ref().filter(|_| self.verdict != Verdict::Constant) else {
            return Vec::new();
        };
        let mut run =
            format!("{} samples over {}", self.series.samples.len(), rounded_time(self.span().as_nanos()));
        if self.settled > 0 {
            run += &format!("; start-up cut until {}", at(self.transient()));
        }
        if let Some(length) = self.sufficient {
            let percent = (self.tolerance * 1e6).round() / 1e4;
            // The whole run is always within any tolerance of itself.
            run += &match self.series.samples.last().is_some_and(|last| last.0 <= Instant::ZERO + length) {
                true => format!("; no shorter run gives the slope within {percent}%"),
                false => format!(
                    "; a run of {} gives the slope within {percent}%",
                    rounded_time(length.as_nanos())
                ),
            };
        }
        let mut tests = format!(
            "Mann-Kendall tau = {:.2}, {}; corrected for autocorrelation {:.2}, {}",
            trend.plain.tau(),
            chance(trend.plain.p()),
            trend.autocorrelation.max(0.0),
            chance(trend.corrected.p())
        );
        if !trend.corrected.is_significant_among(trend.among) {
            if trend.is_monotone {
                tests += ", but it never turns back";
            } else if trend.corrected.is_significant() {
                tests += ", which chance gives among so many series";
            }
        }
        vec![run, tests]
    }
}

impl Analysis<'_> {
    fn names(&self, positions: impl Iterator<Item = usize>) -> String {
        positions.map(|position| self.findings[position].series.name.as_str()).collect::<Vec<_>>().join(", ")
    }

    /// When memory runs out, and why.
    pub fn memory_outlook(&self) -> Option<Vec<String>> {
        let exhaustion = self.exhaustion.as_ref()?;
        let Some(forecast) = &exhaustion.forecast else {
            return Some(vec!["never runs out at these trends".to_owned()]);
        };
        let end = self.recording.end();
        Some(vec![
            format!("runs out {}", when(forecast, end)),
            format!(
                "{} free, with a floor of {}, less {} for {}",
                Unit::Bytes.show(forecast.line.through.y),
                Unit::Bytes.show(forecast.limit),
                Unit::Bytes.rate(-forecast.line.slope, end.since(Instant::ZERO)),
                self.names(exhaustion.sources.iter().copied())
            ),
        ])
    }

    /// The whole run in one line.
    pub fn summary(&self) -> String {
        let which = |is_meant: fn(&Finding<'_>) -> bool| {
            self.names((0..self.findings.len()).filter(|&position| is_meant(&self.findings[position])))
        };
        let (aging, unknown) =
            (which(|finding| finding.is_aging()), which(|finding| !finding.verdict.is_known()));
        let run = rounded_time(self.findings.iter().map(Finding::span).max().unwrap_or_default().as_nanos());
        let missed = which(|finding| finding.series.first_miss.is_some());
        if self.is_aging() {
            format!("Aging: {aging}")
        } else if !missed.is_empty() {
            format!("No aging found: but {missed} ran out")
        } else if !unknown.is_empty() {
            format!("No aging found: but nothing can be told of {unknown}")
        } else {
            format!("Healthy: no aging in {run}")
        }
    }
}
