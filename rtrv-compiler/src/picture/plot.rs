//! Zones over one or two clocks, drawn on axes.

use std::collections::BTreeSet;

use super::svg::{Canvas, MARGIN, Point};
use super::text::{self, GREY, INK, ROW_HEIGHT, Text};
use crate::analysis::wording::duration;
use crate::zone::{Bound, Constraint, Zone};

const WIDTH: f64 = 420.0;
const HEIGHT: f64 = 340.0;
/// The height for one clock.
const STRIP_HEIGHT: f64 = 48.0;
const BACKGROUND: &str = "#f3f4f6";

pub(super) struct Plot {
    pub title: Text,
    /// The names of clock 1, and of clock 2 if it is shown.
    pub axes: Vec<String>,
    /// Later ones are painted over earlier ones.
    pub layers: Vec<Layer>,
}

pub(super) struct Layer {
    pub zones: Vec<Zone>,
    pub paint: Paint,
    pub meaning: String,
}

pub(super) enum Paint {
    /// `edge` draws a zone that is too thin to show its fill.
    Area {
        fill: &'static str,
        edge: &'static str,
    },
    Hatch {
        color: &'static str,
        index: usize,
    },
}

struct Frame {
    /// The top left corner.
    origin: Point,
    size: Point,
    /// The greatest value on each axis.
    extent: [i64; 2],
}

impl Frame {
    fn at(&self, [x, y]: [i64; 2]) -> Point {
        let (right, up) = (x as f64 / self.extent[0] as f64, y as f64 / self.extent[1] as f64);
        (self.origin.0 + self.size.0 * right, self.origin.1 + self.size.1 * (1.0 - up))
    }
}

/// The corners of the part of `zone` within `extent`, anticlockwise. Some may coincide.
fn corners(zone: &Zone, extent: [i64; 2]) -> Option<[[i64; 2]; 6]> {
    let zone =
        zone.part_within(&[1, 2].map(|clock| Constraint::upper(clock, Bound::at_most(extent[clock - 1]))))?;
    let bound = |left, right| zone.bound(left, right).value();
    let (left, right, low, high) = (-bound(0, 1), bound(1, 0), -bound(0, 2), bound(2, 0));
    let (ahead, behind) = (bound(1, 2), bound(2, 1));
    Some([
        [left, low],
        [low + ahead, low],
        [right, right - ahead],
        [right, high],
        [high - behind, high],
        [left, left + behind],
    ])
}

impl Plot {
    pub(super) fn to_svg(&self) -> String {
        let extent = [self.extent(1), self.extent(2)];
        let ticks = [0, 1].map(|axis| self.ticks(axis, extent));
        let upright = ticks[1].iter().map(|&tick| text::width(&duration(tick))).fold(0.0, f64::max);
        let is_strip = self.axes.len() == 1;
        let top = self.title.height() + if is_strip { 2.0 } else { 3.5 } * MARGIN;
        let size = (WIDTH, if is_strip { STRIP_HEIGHT } else { HEIGHT });
        let frame = Frame { origin: ((2.0 * MARGIN + upright).round(), top), size, extent };
        let mut canvas = Canvas::default();
        canvas.rectangle(frame.origin, size, 0, "none", BACKGROUND);
        self.layers.iter().for_each(|layer| layer.draw(&mut canvas, &frame));
        canvas.rectangle(frame.origin, size, 0, GREY, "none");
        for (axis, name) in self.axes.iter().enumerate() {
            draw_axis(&mut canvas, &frame, axis, name, &ticks[axis]);
        }
        let (right, bottom) = self.draw_legend(&mut canvas, (frame.origin.0, top + size.1 + 2.5 * MARGIN));
        let names = self.axes.iter().map(|name| text::width(name)).fold(0.0, f64::max);
        let right = right.max(frame.origin.0 + WIDTH + MARGIN + names);
        canvas.finish(&self.title, (right + MARGIN, bottom + MARGIN / 2.0))
    }

    fn zones(&self) -> impl Iterator<Item = &Zone> {
        self.layers.iter().flat_map(|layer| &layer.zones)
    }

    /// A quarter more than the clock's largest bound, alone or against the other clock.
    fn extent(&self, clock: usize) -> i64 {
        let bounds = self.zones().flat_map(Zone::constraints);
        let own = bounds.filter(|bound| bound.left == clock || bound.right == clock);
        let largest = own.map(|bound| bound.bound.value().abs()).max().filter(|&value| value > 0);
        largest.map_or(1_000_000, |value| value + value / 4 + 1)
    }

    fn ticks(&self, axis: usize, extent: [i64; 2]) -> BTreeSet<i64> {
        let corners = self.zones().filter_map(|zone| corners(zone, extent)).flatten();
        let inner = corners.filter(|corner| corner[0] < extent[0] && corner[1] < extent[1]);
        inner.map(|corner| corner[axis]).chain([0]).collect()
    }

    /// Returns its bottom right corner.
    fn draw_legend(&self, canvas: &mut Canvas, (x, mut y): Point) -> Point {
        let entries = self.layers.iter().map(|layer| (layer.paint.fill(), layer.meaning.as_str()));
        let mut right = x;
        for (fill, meaning) in entries.chain([(BACKGROUND.to_owned(), "no run gets here")]) {
            let mut text = Text::default();
            text.add_wide(INK, meaning);
            canvas.rectangle((x, y + 1.0), (22.0, 14.0), 0, GREY, &fill);
            canvas.text(&text, (x + 30.0, y + text.height() / 2.0), "start");
            right = right.max(x + 30.0 + text.width());
            y += text.height() + 5.0;
        }
        (right, y)
    }
}

impl Paint {
    fn fill(&self) -> String {
        match self {
            Self::Area { fill, .. } => (*fill).to_owned(),
            Self::Hatch { index, .. } => format!("url(#hatch{index})"),
        }
    }
}

impl Layer {
    fn draw(&self, canvas: &mut Canvas, frame: &Frame) {
        if let Paint::Hatch { color, index } = self.paint {
            canvas.push(format!(
                r#"<pattern id="hatch{index}" width="9" height="9" patternUnits="userSpaceOnUse" patternTransform="rotate({})"><path d="M4.5,0 V9" stroke="{color}" stroke-opacity="0.55"/></pattern>"#,
                [-45, 45, 90, 0, -20][index % 5]
            ));
        }
        for corners in self.zones.iter().filter_map(|zone| corners(zone, frame.extent)) {
            let points = corners.map(|corner| frame.at(corner));
            let (color, width) = match self.paint {
                Paint::Area { edge, .. } if is_thin(&points) => (edge, 4.0),
                Paint::Area { fill, .. } => (fill, 0.5),
                Paint::Hatch { color, .. } => (color, 1.3),
            };
            canvas.push(format!(
                r#"<path d="M{} Z" fill="{}" stroke="{color}" stroke-width="{width}" stroke-linejoin="round" stroke-linecap="round"/>"#,
                points.map(|(x, y)| format!("{x:.1},{y:.1}")).join(" L"),
                self.paint.fill()
            ));
        }
    }
}

/// Whether it covers less than about a pixel for each pixel of its length.
fn is_thin(points: &[Point; 6]) -> bool {
    let sides = points.iter().zip(points.iter().cycle().skip(1));
    let area: f64 = sides.map(|(from, to)| from.0 * to.1 - to.0 * from.1).sum::<f64>().abs() / 2.0;
    area <= (points[3].0 - points[0].0) + (points[0].1 - points[3].1)
}

/// A tick gets its value unless that would run into the one before.
fn draw_axis(canvas: &mut Canvas, frame: &Frame, axis: usize, name: &str, ticks: &BTreeSet<i64>) {
    let mut taken = f64::NEG_INFINITY;
    for &tick in ticks {
        let mut label = Text::default();
        label.add(GREY, &if tick == 0 { "0".to_owned() } else { duration(tick) });
        let (x, y) = frame.at(if axis == 0 { [tick, 0] } else { [0, tick] });
        let (mark, place, anchor, along, room) = match axis {
            0 => ("v5", (x, y + 15.0), "middle", x, label.width() + 6.0),
            _ => ("h-5", (x - 9.0, y), "end", -y, ROW_HEIGHT - 2.0),
        };
        if along - room / 2.0 >= taken {
            canvas.stroke(&format!("M{x:.1},{y:.1} {mark}"), GREY, "");
            canvas.text(&label, place, anchor);
            taken = along + room / 2.0;
        }
    }
    let (left, top) = frame.origin;
    let place =
        if axis == 0 { (left + frame.size.0 + 9.0, top + frame.size.1) } else { (left - 4.0, top - 13.0) };
    canvas.text(&Text::heading(INK, name), place, "start");
}
