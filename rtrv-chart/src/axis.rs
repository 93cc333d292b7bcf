//! A range of values, with its labelled ticks.

/// One direction of a chart.
pub struct Axis {
    /// The values at its two ends.
    pub range: (f64, f64),
    /// What it shows. It may be empty.
    pub title: &'static str,
    pub(crate) ticks: Vec<(f64, String)>,
    is_logarithmic: bool,
}

fn extremes(values: impl Iterator<Item = f64>) -> Option<(f64, f64)> {
    values.map(|value| (value, value)).reduce(|(low, high), (value, _)| (low.min(value), high.max(value)))
}

impl Axis {
    /// Holds all `values`. Given the largest size, `unit` names the ticks' unit and says how much one of it is.
    pub fn linear(values: impl Iterator<Item = f64>, unit: impl Fn(f64) -> (&'static str, f64)) -> Self {
        let (low, high) = extremes(values).unwrap_or_default();
        let margin = match (high - low, low.abs()) {
            (0.0, 0.0) => 1.0,
            (0.0, level) => 0.01 * level,
            (spread, level) => (0.03 * spread).max(1e-12 * level),
        };
        let range = (low - margin, high + margin);
        let (name, scale) = unit(range.0.abs().max(range.1.abs()));
        let least_step = (range.1 - range.0) / scale / 6.0;
        let power = 10f64.powf(least_step.log10().floor());
        let step =
            power * [1.0, 2.0, 5.0].into_iter().find(|step| step * power >= least_step).unwrap_or(10.0);
        let decimals = (-step.log10().floor()).max(0.0) as usize;
        let tick = |index: i64| {
            let value = index as f64 * step;
            let number = match (1e-9..1e15).contains(&step) {
                true => format!("{value:.decimals$}"),
                false => format!("{value:.3e}"),
            };
            (value * scale, format!("{number} {name}").trim_end().to_owned())
        };
        let indices = (range.0 / scale / step).ceil() as i64..=(range.1 / scale / step).floor() as i64;
        Self { range, title: "", ticks: indices.map(tick).collect(), is_logarithmic: false }
    }

    /// Spans the powers of ten around `values`, which are above 0.
    pub fn logarithmic(title: &'static str, values: impl Iterator<Item = f64>) -> Self {
        let (low, high) = extremes(values.map(f64::log10)).unwrap_or_default();
        let low = low.floor() as i32;
        let high = (high.ceil() as i32).max(low + 1);
        let decade = |power: i32| {
            let multiples: &[f64] = if power < high && high - low <= 3 { &[1.0, 2.0, 5.0] } else { &[1.0] };
            let values = multiples.iter().map(move |multiple| multiple * 10f64.powi(power));
            values.map(move |value| (value, format!("{value:.*}", (-power).max(0) as usize)))
        };
        let range = (10f64.powi(low), 10f64.powi(high));
        Self { range, title, ticks: (low..=high).flat_map(decade).collect(), is_logarithmic: true }
    }

    /// Has these labels at the values 0, 1, 2 and so on.
    pub fn categories(title: &'static str, labels: &[String]) -> Self {
        let ticks = (0..).map(f64::from).zip(labels.iter().cloned()).collect();
        Self { range: (-0.5, labels.len() as f64 - 0.5), title, ticks, is_logarithmic: false }
    }

    /// From 0 at its start to 1 at its end.
    pub(crate) fn share(&self, value: f64) -> f64 {
        let place = |value: f64| if self.is_logarithmic { value.log10() } else { value };
        (place(value) - place(self.range.0)) / (place(self.range.1) - place(self.range.0))
    }
}
