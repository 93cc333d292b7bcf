//! A frame with two axes, and the marks in it.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::axis::Axis;

const TOP: f64 = 24.0;
const ROW: f64 = 18.0;
/// More than a digit or an ordinary letter takes at the text's size of 12 pixels.
const LETTER: f64 = 8.0;

type Point = (f64, f64);

/// Any text, made safe for an element or an attribute of SVG or HTML.
pub fn escape(text: &str) -> String {
    quick_xml::escape::escape(text.replace(char::is_control, " ")).into_owned()
}

fn width_of(text: &str) -> f64 {
    LETTER * text.chars().count() as f64
}

/// A chart that is being drawn. Its margins grow to hold their text.
pub struct Chart {
    across: Axis,
    upwards: Axis,
    /// The frame's left, right and lower edge, in pixels.
    left: f64,
    right: f64,
    bottom: f64,
    /// The whole picture's.
    size: Point,
    legend_rows: f64,
    /// What the frame cuts off at its edges, and what it does not.
    inside: String,
    outside: String,
}

impl Chart {
    /// A frame of `width` by `height` pixels, with its grid and labels.
    pub fn new(across: Axis, upwards: Axis, (width, height): Point) -> Self {
        let title_room = |axis: &Axis| if axis.title.is_empty() { 0.0 } else { ROW };
        let label_room = upwards.ticks.iter().map(|(_, label)| width_of(label)).fold(3.0 * LETTER, f64::max);
        let left = title_room(&upwards) + label_room + LETTER;
        let right = left + width;
        let bottom = TOP + height;
        let size = (right + 4.0 * LETTER, bottom + 1.5 * ROW + title_room(&across));
        let mut chart = Self {
            across,
            upwards,
            left,
            right,
            bottom,
            size,
            legend_rows: 0.0,
            inside: String::new(),
            outside: String::new(),
        };
        for (value, label) in std::mem::take(&mut chart.across.ticks) {
            let x = chart.x(value);
            chart.inside += &path("grid", &[(x, TOP), (x, bottom)]);
            chart.text("", (x, bottom + ROW), "middle", &label);
        }
        for (value, label) in std::mem::take(&mut chart.upwards.ticks) {
            let y = chart.y(value);
            chart.inside += &path("grid", &[(left, y), (right, y)]);
            chart.text("", (left - 6.0, y + 4.0), "end", &label);
        }
        chart.text("", (left.midpoint(right), bottom + 2.0 * ROW), "middle", chart.across.title);
        chart.outside += "<g transform='rotate(-90)'>";
        chart.text("", (-TOP.midpoint(bottom), ROW - 4.0), "middle", chart.upwards.title);
        chart.outside += "</g>\n";
        chart
    }

    fn x(&self, value: f64) -> f64 {
        self.left + (self.right - self.left) * self.across.share(value)
    }

    fn y(&self, value: f64) -> f64 {
        self.bottom - (self.bottom - TOP) * self.upwards.share(value)
    }

    fn text(&mut self, class: &str, (x, y): Point, anchor: &str, text: &str) {
        if !text.is_empty() {
            let text = escape(text);
            _ = writeln!(
                self.outside,
                "<text class='{class}' x='{x:.1}' y='{y:.1}' text-anchor='{anchor}'>{text}</text>"
            );
        }
    }

    /// A line through `points`, or the area within them.
    pub fn line(&mut self, class: &str, points: &[Point]) {
        let pixels: Vec<_> = points.iter().map(|&(x, y)| (self.x(x), self.y(y))).collect();
        self.inside += &path(class, &pixels);
    }

    /// A circle at each point.
    pub fn dots(&mut self, class: &str, points: &[Point]) {
        for &(x, y) in points {
            self.outside +=
                &format!("<circle class='{class}' cx='{:.1}' cy='{:.1}' r='3'/>\n", self.x(x), self.y(y));
        }
    }

    /// Any number of points in bounded size: one stroke for each column of pixels, from its least to its greatest.
    pub fn scatter(&mut self, class: &str, points: impl Iterator<Item = Point>) {
        let mut columns = BTreeMap::new();
        for (x, y) in points {
            let y = self.y(y).clamp(0.0, self.size.1);
            let (top, bottom) = columns.entry(self.x(x).round() as i32).or_insert((y, y));
            (*top, *bottom) = (y.min(*top), y.max(*bottom));
        }
        let strokes: String =
            columns.iter().map(|(x, (top, bottom))| format!("M{x},{top:.1}V{bottom:.1}")).collect();
        _ = writeln!(self.inside, "<path class='{class}' d='{strokes}'/>");
    }

    /// A vertical line at `value`, with its label so many rows down from the top.
    pub fn marker(&mut self, class: &str, value: f64, label: &str, row: u8) {
        let x = self.x(value);
        let y = TOP - 6.0 + ROW * f64::from(row);
        self.outside += &path(class, &[(x, self.bottom), (x, y - 10.0)]);
        let (x, anchor) =
            if x > self.left.midpoint(self.right) { (x - 5.0, "end") } else { (x + 5.0, "start") };
        self.text(class, (x, y), anchor, label);
    }

    /// Adds a row to the legend, right of the frame.
    pub fn legend(&mut self, class: &str, name: &str) {
        let y = TOP + 8.0 + ROW * self.legend_rows;
        self.legend_rows += 1.0;
        self.outside += &path(class, &[(self.right + 14.0, y), (self.right + 34.0, y)]);
        self.text("", (self.right + 40.0, y + 4.0), "start", name);
        self.size.0 = self.size.0.max(self.right + 40.0 + width_of(name));
    }

    /// Writes a heading above the frame.
    pub fn heading(&mut self, text: &str) {
        self.text("heading", (self.left, TOP - 8.0), "start", text);
    }

    /// Adds a line of text at the foot.
    pub fn caption(&mut self, text: &str) {
        self.size = (self.size.0.max(self.left + 0.75 * width_of(text)), self.size.1 + ROW);
        self.text("caption", (self.left, self.size.1 - 8.0), "start", text);
    }

    /// The picture. `title` is for screen readers, and `style` is CSS for a chart that stands in no page.
    pub fn svg(&self, title: &str, style: &str) -> String {
        let Self { left, right, bottom, size, inside, outside, .. } = self;
        let (width, height) = (right - left, bottom - TOP);
        format!(
            "<svg xmlns='http://www.w3.org/2000/svg' role='img' aria-label='{}' viewBox='0 0 {} {}' font-size='12'>\n\
             <style>{style}</style>\n\
             <svg x='{left}' y='{TOP}' width='{width}' height='{height}' viewBox='{left} {TOP} {width} {height}'>\n\
             {inside}</svg>\n{outside}</svg>\n",
            escape(title),
            size.0,
            size.1
        )
    }
}

fn path(class: &str, pixels: &[Point]) -> String {
    let corners = pixels
        .iter()
        .zip(0..)
        .map(|((x, y), index)| format!("{}{x:.1},{y:.1}", if index == 0 { 'M' } else { 'L' }));
    format!("<path class='{class}' d='{}'/>\n", corners.collect::<String>())
}
