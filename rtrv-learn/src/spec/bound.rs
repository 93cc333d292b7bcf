//! Bounds beyond what was seen, and the figures as a spec writes them.

use rtrv_core::Duration;

use crate::Margin;
use crate::survey::spread::Spread;

/// With fewer samples nothing is learnt.
pub(super) const ENOUGH: u64 = 10;
/// With fewer, a bound is marked as thin.
const PLENTY: u64 = 100;

/// A constant's value, and the comment beside it.
pub(super) struct Bound {
    pub value: String,
    pub basis: String,
}

/// Above all durations of `seen`, by the margin or else by what their tail calls for, which ends at `cap`.
pub(super) fn above(seen: &Spread, margin: Margin, cap: f64) -> f64 {
    let for_tail = seen.most() + margin.for_tail(seen.upper.scale(seen.count));
    up((seen.most() + margin.0 * seen.most().abs()).max(for_tail.min(cap)))
}

/// Below all durations of `seen`, whose lower tail has this `scale`. It may be negative.
pub(super) fn below(seen: &Spread, margin: Margin, scale: f64) -> f64 {
    -up((margin.0 * seen.least()).max(margin.for_tail(scale)) - seen.least())
}

/// Rounds up to three digits.
pub(super) fn up(value: f64) -> f64 {
    up_to(value, value.abs())
}

/// Rounds up to the third digit of `size`.
pub(super) fn up_to(value: f64, size: f64) -> f64 {
    if size == 0.0 {
        return value;
    }
    let power = size.log10().floor() as i32 - 2;
    let scaled = |digits: f64| format!("{digits}e{power}").parse().unwrap_or(value);
    let nearest = (value / 10_f64.powi(power)).round();
    if scaled(nearest) >= value { scaled(nearest) } else { scaled(nearest + 1.0).max(value) }
}

pub(super) fn duration(nanos: f64) -> String {
    format!("{}{}", if nanos <= -1.0 { "-" } else { "" }, Duration::from_nanos(nanos.abs().round() as u64))
}

/// A duration in a comment.
pub(super) fn rough(nanos: f64) -> String {
    duration(four_digits(nanos))
}

/// A float as a spec reads it.
pub(super) fn float(value: f64) -> String {
    format!("{:?}", value + 0.0)
}

pub(super) fn four_digits(value: f64) -> f64 {
    telling_digits(value, 0.0)
}

/// Four digits, or as many more as it takes to tell values apart that lie within `span`.
pub(super) fn telling_digits(value: f64, span: f64) -> f64 {
    let decimals = if span > 0.0 { 2.0 + (value.abs() / span).log10().ceil() } else { 0.0 };
    format!("{value:.*e}", decimals.clamp(3.0, 16.0) as usize).parse().unwrap_or(value)
}

impl Bound {
    pub(super) fn new(value: String, basis: impl Into<String>) -> Self {
        Self { value, basis: basis.into() }
    }

    /// An upper bound on the durations `seen`, which are called `what`.
    pub(super) fn upper(nanos: f64, seen: &Spread, what: &str, margin: Margin) -> Self {
        let widened = nanos > up(seen.most() + margin.0 * seen.most().abs());
        let stands_out =
            seen.most() > 1.8 * seen.quantile(0.95) && seen.upper.scale(seen.count) < seen.most() / 30.0;
        let remarks = [
            (widened, "; widened for a long tail"),
            (stands_out && seen.least() >= 0.0, "; the worst stands out: was that run good?"),
        ];
        let remarks: String =
            remarks.into_iter().filter_map(|(applies, remark)| applies.then_some(remark)).collect();
        Self::new(duration(nanos), format!("{}{remarks}", figures(seen, what, rough, true)))
    }

    pub(super) fn lower(nanos: f64, seen: &Spread, what: &str) -> Self {
        Self::new(duration(nanos), figures(seen, what, rough, false))
    }
}

/// The count, the median, and the 99th percentile and the worst on one side.
pub(super) fn figures(seen: &Spread, what: &str, show: impl Fn(f64) -> String, is_upper: bool) -> String {
    let (name, percentile, worst) = if is_upper {
        ("p99", seen.quantile(0.99), seen.most())
    } else {
        ("p1", seen.quantile(0.01), seen.least())
    };
    let thin = if seen.count < PLENTY { "; thin data" } else { "" };
    format!(
        "{} {what}: median {}, {name} {}, worst {}{thin}",
        seen.count,
        show(seen.quantile(0.5)),
        show(percentile),
        show(worst)
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_large_value_that_varies_little_keeps_the_digits_that_vary() {
        assert_eq!(super::telling_digits(101_323.456, 20.0), 101_323.5);
        assert_eq!(super::telling_digits(9.81234, 1.2), 9.812);
    }
}
