//! Sizes, times and rates as people read and write them.

use std::str::FromStr;

use rtrv_core::Duration;

const SIZES: [(&str, f64); 5] = [
    ("B", 1.0),
    ("KiB", 1024.0),
    ("MiB", 1_048_576.0),
    ("GiB", 1_073_741_824.0),
    ("TiB", 1_099_511_627_776.0),
];
const TIMES: [(&str, f64); 7] =
    [("ns", 1.0), ("us", 1e3), ("ms", 1e6), ("s", 1e9), ("min", 60e9), ("h", 3600e9), ("days", 86_400e9)];

/// How a series' values are printed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unit {
    /// In bytes, KiB and so on.
    Bytes,
    /// In ns, us and so on.
    Nanoseconds,
    /// Bare, in the column's own unit.
    #[default]
    Own,
    /// In the column's own unit, which has this name.
    Named(&'static str),
}

impl Unit {
    /// That of a column in which one is so many bytes, or so many nanoseconds, or a percent.
    pub(super) fn of_column(bytes: Option<f64>, nanos: Option<f64>, is_share: bool) -> Self {
        let named = |scales: &[(&'static str, f64)], one: Option<f64>| {
            scales.iter().find(|own| Some(own.1) == one).map(|own| own.0)
        };
        is_share
            .then_some("%")
            .or(named(&SIZES, bytes))
            .or(named(&TIMES, nanos))
            .map_or(Self::Own, Self::Named)
    }

    /// The multiple of the unit that suits values up to `size`, and its name.
    pub(super) fn scale(self, size: f64) -> (&'static str, f64) {
        let scales: &[_] = match self {
            Self::Bytes => &SIZES,
            Self::Nanoseconds => &TIMES,
            Self::Own => return ("", 1.0),
            Self::Named(name) => return (name, 1.0),
        };
        // 90 s and 65 h read better than 1.5 min and 2.7 days.
        let least = |name| match name {
            "days" => 5.0,
            "min" | "h" => 2.0,
            _ => 1.0,
        };
        *scales.iter().rfind(|&&(name, scale)| size.abs() >= least(name) * scale).unwrap_or(&scales[0])
    }

    /// A value, to about three digits.
    pub fn show(self, value: f64) -> String {
        let (name, scale) = self.scale(value);
        format!("{} {name}", significant(value / scale)).trim_end().to_owned()
    }

    /// A slope, for each second, minute or hour as suits a run of this length.
    pub fn rate(self, per_second: f64, run: Duration) -> String {
        let (per, nanos) = Self::Nanoseconds.scale((run.as_nanos() as f64).clamp(1e9, 7200e9));
        format!("{}/{per}", self.show(per_second * nanos / 1e9))
    }
}

/// A number with three significant digits, or with all of its whole part.
pub fn significant(value: f64) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        size if !(1e-4..1e12).contains(&size) => format!("{value:.2e}"),
        size => format!("{value:.*}", (2.0 - size.log10().floor()).max(0.0) as usize),
    }
}

/// A time, to about three digits.
pub fn rounded_time(nanos: u64) -> String {
    if nanos == 0 { "0 s".to_owned() } else { Unit::Nanoseconds.show(nanos as f64) }
}

/// The bytes in a unit of memory. As in `/proc`, a kB has 1,024.
pub(super) fn bytes_in(unit: &str) -> Option<f64> {
    let unit = unit.to_ascii_lowercase();
    let prefix = ["bytes", "byte", "ib", "b"].iter().find_map(|ending| unit.strip_suffix(ending))?;
    let power = ["", "k", "m", "g", "t"].iter().position(|&known| known == prefix)?;
    (unit != "ib").then_some(SIZES[power].1)
}

/// The nanoseconds in a unit of time.
pub(super) fn nanos_in(unit: &str) -> Option<f64> {
    let unit = unit.replace(['µ', 'μ', char::REPLACEMENT_CHARACTER], "u");
    TIMES.iter().find(|(name, _)| *name == unit).map(|&(_, nanos)| nanos)
}

fn amount(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|&number: &f64| (0.0..1e150).contains(&number))
}

/// The fraction that `15%` is.
pub fn parse_percent(text: &str) -> Result<f64, &'static str> {
    text.strip_suffix('%')
        .and_then(amount)
        .map(|percent| percent / 100.0)
        .ok_or("expected a share such as 15%")
}

/// The least slope that matters: `4096/h` in a series' own unit, or `1%/h` of its median.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LeastSlope {
    per_second: f64,
    is_percent: bool,
}

impl LeastSlope {
    pub(super) fn per_second(self, median: f64) -> f64 {
        self.per_second * if self.is_percent { median.abs() / 100.0 } else { 1.0 }
    }
}

impl FromStr for LeastSlope {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read = || {
            let (change, per) = text.split_once('/').or((text == "0").then_some((text, "s")))?;
            let per: Duration = per.parse().or_else(|_| format!("1{per}").parse()).ok()?;
            let (number, is_percent) =
                change.strip_suffix('%').map_or((change, false), |number| (number, true));
            let per_second = amount(number)? * 1e9 / per.as_nanos() as f64;
            per_second.is_finite().then_some(Self { per_second, is_percent })
        };
        read().ok_or("expected a change and a time, such as 4096/h or 1%/24h")
    }
}
