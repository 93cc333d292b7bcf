//! Samples, their line and its forecast, in SVG.

use rtrv_chart::{Axis, Chart};
use rtrv_core::Instant;

use crate::aging::amount::{Unit, rounded_time};
use crate::aging::forecast::Forecast;
use crate::aging::recording::seconds;
use crate::aging::stats::{Line, Point};

pub(super) struct Plot<'a> {
    pub points: &'a [Point],
    /// The samples before this one are the start-up.
    pub start: usize,
    pub unit: Unit,
    pub line: Option<Line>,
    /// With one, the plot reaches as far as it does.
    pub forecast: Option<Forecast>,
    pub first_miss: Option<Instant>,
}

impl Plot<'_> {
    /// It is empty if there is nothing to draw.
    pub(super) fn svg(&self, title: &str) -> String {
        let (start_up, steady) = self.points.split_at(self.start);
        let (first, last) = match steady {
            [first, .., last] => (first.t, last.t),
            [only] if self.forecast.is_some() => (only.t, only.t),
            _ => return String::new(),
        };
        // A far end of the range would leave no room for the rest.
        let horizon = self.forecast.and_then(|forecast| {
            let time = seconds(forecast.time?);
            Some(forecast.latest.map_or(f64::MAX, seconds).min(1.5 * time))
        });
        let times = [self.points[0].t, last].into_iter().chain(horizon).chain(self.first_miss.map(seconds));
        let across = Axis::linear(times, |longest| {
            let (name, nanos) = Unit::Nanoseconds.scale(longest * 1e9);
            (name, nanos / 1e9)
        });
        // The start-up may dwarf the rest, so it runs off the chart.
        let values = steady.iter().map(|point| point.y).chain(self.forecast.map(|forecast| forecast.limit));
        let (begin, end) = across.range;
        let mut chart =
            Chart::new(across, Axis::linear(values, |size| self.unit.scale(size)), (472.0, 220.0));
        chart.scatter("cut", start_up.iter().map(|point| (point.t, point.y)));
        chart.scatter("samples", steady.iter().map(|point| (point.t, point.y)));
        let on = |line: Line, t: f64| (t, line.at(t));
        if let Some(Forecast { line, worst, best, limit, .. }) = self.forecast {
            chart.line("range", &[on(worst, last), on(worst, end), on(best, end), on(best, last)]);
            chart.line("guess", &[on(line, last), on(line, end)]);
            chart.line("limit", &[(begin, limit), (end, limit)]);
        }
        if let Some(line) = self.line {
            chart.line("fit", &[on(line, first), on(line, last)]);
        }
        let forecast =
            self.forecast.and_then(|forecast| forecast.time).filter(|&time| seconds(time) >= first);
        for (time, label, row) in [(forecast, "forecast", 0), (self.first_miss, "first miss", 1)] {
            if let Some(time) = time {
                chart.marker(
                    "limit",
                    seconds(time),
                    &format!("{label} {}", rounded_time(time.as_nanos())),
                    row,
                );
            }
        }
        chart.svg(title, "")
    }
}
