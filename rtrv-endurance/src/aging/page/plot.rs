//! Samples, their line and its forecast, in SVG.

use std::collections::BTreeMap;
use std::fmt::Write;

use rtrv_core::Instant;

use crate::aging::recording::seconds;
use crate::aging::stats::{Line, Point};
use crate::aging::{Forecast, Unit, rounded_time};

const SIZE: (f64, f64) = (580.0, 270.0);
const ACROSS: (f64, f64) = (84.0, 556.0);
const UPWARDS: (f64, f64) = (244.0, 24.0);

/// Maps a range of values onto a range of pixels.
#[derive(Clone, Copy)]
struct Axis {
    values: (f64, f64),
    pixels: (f64, f64),
}

impl Axis {
    fn around(values: impl Iterator<Item = f64>, pixels: (f64, f64)) -> Self {
        let (low, high) =
            values.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
        let margin = match (high - low, low.abs()) {
            (0.0, 0.0) => 1.0,
            (0.0, level) => 0.01 * level,
            (spread, level) => (0.03 * spread).max(1e-12 * level),
        };
        Self { values: (low - margin, high + margin), pixels }
    }

    fn pixel(&self, value: f64) -> f64 {
        let share = (value - self.values.0) / (self.values.1 - self.values.0);
        self.pixels.0 + share * (self.pixels.1 - self.pixels.0)
    }

    /// Round values with their pixels. `per_value` is how many of `unit` a value is.
    fn ticks(&self, unit: Unit, per_value: f64) -> impl Iterator<Item = (f64, String)> {
        let (name, scale) = unit.scale(self.values.0.abs().max(self.values.1.abs()) * per_value);
        let (low, high) = (self.values.0 * per_value / scale, self.values.1 * per_value / scale);
        let power = 10f64.powf(((high - low) / 6.0).log10().floor());
        let step =
            [1.0, 2.0, 5.0].into_iter().find(|step| 6.0 * step * power >= high - low).unwrap_or(10.0) * power;
        let decimals = (-step.log10().floor()).max(0.0) as usize;
        ((low / step).ceil() as i64..=(high / step).floor() as i64).map(move |index| {
            let value = index as f64 * step;
            let label = Some(format!("{value:.decimals$} {name}")).filter(|label| label.len() < 14);
            (self.pixel(value * scale / per_value), label.unwrap_or_else(|| format!("{value:.3e}")))
        })
    }
}

pub(super) struct Plot<'a> {
    /// Not empty.
    pub points: &'a [Point],
    /// The samples before this one are the start-up.
    pub start: usize,
    pub unit: Unit,
    pub line: Option<Line>,
    /// With one, the plot reaches as far as it does.
    pub forecast: Option<Forecast>,
    pub first_miss: Option<Instant>,
}

struct Canvas {
    svg: String,
    x: Axis,
    y: Axis,
}

impl Canvas {
    fn path(&mut self, class: &str, pixels: &[(f64, f64)]) {
        let corners: Vec<_> = pixels.iter().map(|(x, y)| format!("{x:.1},{y:.1}")).collect();
        _ = writeln!(self.svg, "<path class='{class}' d='M{}'/>", corners.join("L"));
    }

    /// `text` is never the user's.
    fn text(&mut self, class: &str, (x, y): (f64, f64), anchor: &str, text: &str) {
        _ = writeln!(
            self.svg,
            "<text class='{class}' x='{x:.1}' y='{y:.1}' text-anchor='{anchor}'>{text}</text>"
        );
    }

    fn grid(&mut self, unit: Unit) {
        let (across, upwards) = (self.x, self.y);
        for (x, label) in across.ticks(Unit::Nanoseconds, 1e9) {
            self.path("grid", &[(x, UPWARDS.0), (x, UPWARDS.1)]);
            self.text("", (x, UPWARDS.0 + 18.0), "middle", &label);
        }
        for (y, label) in upwards.ticks(unit, 1.0) {
            self.path("grid", &[(ACROSS.0, y), (ACROSS.1, y)]);
            self.text("", (ACROSS.0 - 6.0, y + 4.0), "end", &label);
        }
    }

    /// One stroke for each column of pixels, from its least sample to its greatest, so that size is bounded.
    fn samples(&mut self, class: &str, points: &[Point]) {
        let mut columns = BTreeMap::new();
        for point in points {
            let y = self.y.pixel(point.y);
            let (top, bottom) = columns.entry(self.x.pixel(point.t).round() as i32).or_insert((y, y));
            (*top, *bottom) = (y.min(*top), y.max(*bottom));
        }
        let strokes: String =
            columns.iter().map(|(x, (top, bottom))| format!("M{x},{top:.1}V{bottom:.1}")).collect();
        _ = writeln!(self.svg, "<path class='{class}' d='{strokes}'/>");
    }

    fn on(&self, line: Line, t: f64) -> (f64, f64) {
        (self.x.pixel(t), self.y.pixel(line.at(t)))
    }

    /// Draws in a frame that hides whatever leaves the axes.
    fn clipped(&mut self, draw: impl FnOnce(&mut Self)) {
        let (x, y, width, height) = (ACROSS.0, UPWARDS.1, ACROSS.1 - ACROSS.0, UPWARDS.0 - UPWARDS.1);
        _ = writeln!(
            self.svg,
            "<svg x='{x}' y='{y}' width='{width}' height='{height}' viewBox='{x} {y} {width} {height}'>"
        );
        draw(self);
        self.svg += "</svg>\n";
    }

    fn mark(&mut self, time: Instant, label: &str, y: f64) {
        let x = self.x.pixel(seconds(time));
        self.path("limit", &[(x, UPWARDS.0), (x, y - 10.0)]);
        let (x, anchor) = if x > SIZE.0 / 2.0 { (x - 5.0, "end") } else { (x + 5.0, "start") };
        self.text("mark", (x, y), anchor, &format!("{label} {}", rounded_time(time.as_nanos())));
    }
}

impl Plot<'_> {
    /// `title` is already escaped.
    pub fn svg(&self, title: &str) -> String {
        let (first, last) = (self.points[self.start].t, self.points[self.points.len() - 1].t);
        // A far end of the range would leave no room for the rest.
        let horizon = self.forecast.and_then(|forecast| {
            let time = seconds(forecast.time?);
            Some(forecast.latest.map_or(f64::MAX, seconds).min(1.5 * time))
        });
        let times = [self.points[0].t, last].into_iter().chain(horizon).chain(self.first_miss.map(seconds));
        let values =
            self.points.iter().map(|point| point.y).chain(self.forecast.map(|forecast| forecast.limit));
        let mut canvas = Canvas {
            svg: format!("<svg role='img' aria-label='{title}' viewBox='0 0 {} {}'>\n", SIZE.0, SIZE.1),
            x: Axis::around(times, ACROSS),
            y: Axis::around(values, UPWARDS),
        };
        canvas.grid(self.unit);
        canvas.samples("cut", &self.points[..self.start]);
        canvas.samples("samples", &self.points[self.start..]);
        canvas.clipped(|canvas| {
            if let Some(Forecast { line, worst, best, limit, .. }) = self.forecast {
                let (end, level) = (canvas.x.values.1, canvas.y.pixel(limit));
                let corners = [(worst, last), (worst, end), (best, end), (best, last)];
                canvas.path("range", &corners.map(|(line, t)| canvas.on(line, t)));
                canvas.path("guess", &[canvas.on(line, last), canvas.on(line, end)]);
                canvas.path("limit", &[(ACROSS.0, level), (ACROSS.1, level)]);
            }
            if let Some(line) = self.line {
                canvas.path("fit", &[canvas.on(line, first), canvas.on(line, last)]);
            }
        });
        if let Some(time) =
            self.forecast.and_then(|forecast| forecast.time).filter(|&time| seconds(time) >= first)
        {
            canvas.mark(time, "forecast", UPWARDS.1 - 6.0);
        }
        if let Some(time) = self.first_miss {
            canvas.mark(time, "first miss", UPWARDS.1 + 14.0);
        }
        canvas.svg + "</svg>\n"
    }
}
