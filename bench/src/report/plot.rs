//! A line chart in SVG, with evenly spaced labels across and a logarithmic scale upwards.

use rtrv_chart::{Axis, Chart};

/// The colours are Okabe and Ito's, which most colour-blind readers can tell apart.
const STYLE: &str = "svg { background: white; font-family: sans-serif } \
    path { fill: none; stroke: currentColor; stroke-width: 2 } circle { fill: currentColor } \
    .grid { color: #ddd; stroke-width: 1 } .heading { font-size: 16px; font-weight: bold } \
    .caption { font-size: 10px; fill: #555 } .c0 { color: #777 } .c1 { color: #0072b2 } .c2 { color: #56b4e9 } \
    .c3 { color: #d55e00 } .c4 { color: #e69f00 } .c5 { color: #009e73 } .c6 { color: #cc79a7 }";

pub(super) struct Plot {
    /// The file's name, without its extension.
    pub name: &'static str,
    pub title: &'static str,
    pub across: &'static str,
    pub upwards: &'static str,
    pub labels: Vec<String>,
    /// Each line's name, and its value at each label. Those that are not positive are left out.
    pub lines: Vec<(String, Vec<f64>)>,
}

impl Plot {
    pub(super) fn svg(&self, caption: &[String]) -> String {
        let is_drawn = |value: &f64| value.is_finite() && *value > 0.0;
        let values = self.lines.iter().flat_map(|(_, values)| values).copied().filter(is_drawn);
        let across = Axis::categories(self.across, &self.labels);
        let mut chart = Chart::new(across, Axis::logarithmic(self.upwards, values), (510.0, 320.0));
        chart.heading(self.title);
        for (position, (name, values)) in self.lines.iter().enumerate() {
            let class = format!("c{position}");
            let points: Vec<_> =
                (0..).map(f64::from).zip(values.iter().copied()).filter(|(_, y)| is_drawn(y)).collect();
            chart.line(&class, &points);
            chart.dots(&class, &points);
            chart.legend(&class, name);
        }
        caption.iter().for_each(|line| chart.caption(line));
        chart.svg(self.title, STYLE)
    }
}
