//! A line chart in SVG, with evenly spaced labels across and a logarithmic scale upwards.

const LEFT: f64 = 80.0;
const RIGHT: f64 = 590.0;
const TOP: f64 = 50.0;
const BOTTOM: f64 = 370.0;
/// Okabe and Ito's palette, which most colour-blind readers can tell apart.
const COLORS: [&str; 8] =
    ["#777777", "#0072b2", "#56b4e9", "#d55e00", "#e69f00", "#009e73", "#cc79a7", "#000000"];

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

fn text(x: f64, y: f64, attributes: &str, text: &str) -> String {
    let text =
        text.replace(char::is_control, " ").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    format!("<text x='{x:.1}' y='{y:.1}' {attributes}>{text}</text>\n")
}

fn rule(from: (f64, f64), to: (f64, f64), color: &str, width: f64) -> String {
    let path = format!("M{:.1} {:.1}L{:.1} {:.1}", from.0, from.1, to.0, to.1);
    format!("<path d='{path}' stroke='{color}' stroke-width='{width}'/>\n")
}

fn is_drawn(value: f64) -> bool {
    value.is_finite() && value > 0.0
}

impl Plot {
    /// The powers of ten that enclose every value.
    fn decades(&self) -> (i32, i32) {
        let logs = || self.lines.iter().flat_map(|line| &line.1).filter(|&&v| is_drawn(v)).map(|v| v.log10());
        let low = logs().reduce(f64::min).unwrap_or(0.0).floor() as i32;
        (low, (logs().reduce(f64::max).unwrap_or(0.0).ceil() as i32).max(low + 1))
    }

    fn x(&self, index: usize) -> f64 {
        LEFT + (RIGHT - LEFT) * (index as f64 + 0.5) / self.labels.len() as f64
    }

    fn y(&self, value: f64) -> f64 {
        let (low, high) = self.decades();
        BOTTOM - (BOTTOM - TOP) * (value.log10() - f64::from(low)) / f64::from(high - low)
    }

    fn axes(&self) -> String {
        let ((low, high), mut svg) = (self.decades(), String::new());
        for power in low..=high {
            let multiples: &[f64] = if power < high && high - low <= 3 { &[1.0, 2.0, 5.0] } else { &[1.0] };
            for value in multiples.iter().map(|multiple| multiple * 10f64.powi(power)) {
                let (y, decimals) = (self.y(value), (-power).max(0) as usize);
                svg += &rule((LEFT, y), (RIGHT, y), "#dddddd", 1.0);
                svg += &text(LEFT - 6.0, y + 4.0, "text-anchor='end'", &format!("{value:.decimals$}"));
            }
        }
        for (index, label) in self.labels.iter().enumerate() {
            svg += &text(self.x(index), BOTTOM + 18.0, "text-anchor='middle'", label);
        }
        svg += &text((LEFT + RIGHT) / 2.0, BOTTOM + 38.0, "text-anchor='middle'", self.across);
        svg + &text(-(TOP + BOTTOM) / 2.0, 16.0, "text-anchor='middle' transform='rotate(-90)'", self.upwards)
    }

    fn line(&self, position: usize, name: &str, values: &[f64]) -> String {
        let (color, legend) = (COLORS[position % COLORS.len()], TOP + 8.0 + 20.0 * position as f64);
        let drawn = values.iter().enumerate().filter(|&(_, &value)| is_drawn(value));
        let points: Vec<_> = drawn.map(|(index, &value)| (self.x(index), self.y(value))).collect();
        let segments = points.windows(2).map(|pair| rule(pair[0], pair[1], color, 2.0));
        let dots =
            points.iter().map(|(x, y)| format!("<circle cx='{x:.1}' cy='{y:.1}' r='3' fill='{color}'/>\n"));
        let key = rule((RIGHT + 14.0, legend), (RIGHT + 34.0, legend), color, 3.0);
        segments.chain(dots).chain([key, text(RIGHT + 40.0, legend + 4.0, "", name)]).collect()
    }

    pub fn svg(&self, caption: &[String]) -> String {
        let mut svg = String::from(
            "<svg xmlns='http://www.w3.org/2000/svg' width='830' height='460' viewBox='0 0 830 460' \
             font-family='sans-serif' font-size='12'>\n<rect width='830' height='460' fill='white'/>\n",
        );
        svg += &text(LEFT, 28.0, "font-size='16' font-weight='bold'", self.title);
        svg += &self.axes();
        svg.extend(self.lines.iter().enumerate().map(|(at, (name, values))| self.line(at, name, values)));
        for (row, line) in caption.iter().enumerate() {
            svg += &text(LEFT, 434.0 + 14.0 * row as f64, "font-size='10' fill='#555555'", line);
        }
        svg + "</svg>\n"
    }
}
