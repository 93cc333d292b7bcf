//! Numbers in cells, fields and rules. They are exact wherever they can be.

use std::cmp::Ordering;
use std::fmt;

use super::times;
use super::times::decimal::{Decimal, Evidence, Mark};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Number {
    /// The digits, and how many of them are decimals.
    Exact(i128, u32),
    Float(f64),
}

impl Number {
    /// `None` is for text that is no number. `mark` is the file's decimal mark, if that is known.
    pub(crate) fn read(text: &str, mark: Option<Mark>) -> Result<Option<Self>, String> {
        if let Ok(plain) = text.parse::<i64>() {
            return Ok(Some(Self::Exact(plain.into(), 0)));
        }
        let (sign, size) = text.strip_prefix(['-', '−']).map_or((1_i8, text), |size| (-1, size));
        if size.starts_with("0x") || size.starts_with("0X") {
            return Ok(hex(size).map(|size| Self::Exact(i128::from(sign) * i128::from(size), 0)));
        }
        let float = |size: f64| Self::Float(f64::from(sign) * size);
        let Some(number) = Decimal::split(size) else {
            // An infinity or a NaN.
            return Ok(size.parse().ok().filter(|_| !size.starts_with('-')).map(float));
        };
        if !number.suffix.is_empty() {
            return Ok(None);
        }
        let mark = mark_of(size, mark)?;
        Ok(match number.exact(mark) {
            Some((digits, decimals)) => Some(Self::Exact(i128::from(sign) * digits, decimals)),
            None => number.float(mark).map(float),
        })
    }

    /// A number in a rule.
    pub(crate) fn literal(text: &str) -> Option<Self> {
        Self::read(text, None).ok()?.filter(|_| !text.starts_with(char::is_alphabetic))
    }

    /// Its value, if that is whole and all its digits are known.
    pub(crate) fn whole(self) -> Option<i128> {
        match self {
            Self::Exact(digits, 0) => Some(digits),
            Self::Exact(digits, decimals) => {
                10_i128.checked_pow(decimals).filter(|unit| digits % unit == 0).map(|unit| digits / unit)
            }
            Self::Float(_) => None,
        }
    }

    /// The nearest float.
    #[inline]
    pub(crate) fn float(self) -> f64 {
        match self {
            Self::Float(value) => value,
            // Both are exact as floats, so the division rounds only once.
            Self::Exact(digits, decimals @ 0..=18) if digits.unsigned_abs() < 1 << 53 => {
                digits as i64 as f64 / 10_i64.pow(decimals) as f64
            }
            Self::Exact(digits, decimals) => format!("{digits}e-{decimals}").parse().unwrap_or(f64::NAN),
        }
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        let exact =
            self.aligned(other).and_then(|(a, b, decimals)| Some(Self::Exact(a.checked_add(b)?, decimals)));
        exact.unwrap_or_else(|| Self::Float(self.float() + other.float()))
    }

    pub(crate) fn times(self, other: Self) -> Self {
        match (self, other) {
            (Self::Exact(a, of_a), Self::Exact(b, of_b)) => {
                a.checked_mul(b).map(|digits| Self::Exact(digits, of_a.saturating_add(of_b)))
            }
            _ => None,
        }
        .unwrap_or_else(|| Self::Float(self.float() * other.float()))
    }

    /// The digits of both with as many decimals, and that count.
    fn aligned(self, other: Self) -> Option<(i128, i128, u32)> {
        let (Self::Exact(a, of_a), Self::Exact(b, of_b)) = (self, other) else { return None };
        let decimals = of_a.max(of_b);
        let widened = |digits: i128, own| match decimals - own {
            0 => Some(digits),
            more => digits.checked_mul(10_i128.checked_pow(more)?),
        };
        Some((widened(a, of_a)?, widened(b, of_b)?, decimals))
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.aligned(*other).map(|(a, b, _)| a.cmp(&b)).or_else(|| self.float().partial_cmp(&other.float()))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Exact(digits, 0) => digits.fmt(f),
            Self::Exact(digits, decimals) => {
                let size = format!("{:01$}", digits.unsigned_abs(), decimals.min(60_000) as usize + 1);
                let (whole, fraction) = size.split_at(size.len().saturating_sub(decimals as usize));
                write!(f, "{}{whole}.{fraction}", if digits < 0 { "-" } else { "" })
            }
            Self::Float(value) => value.fmt(f),
        }
    }
}

/// Hexadecimal digits, with or without `0x`.
pub(crate) fn hex(text: &str) -> Option<u64> {
    let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text);
    u64::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
}

/// The decimal mark of a number. Without other evidence a point is one, and a comma is in doubt.
pub(crate) fn mark_of(text: &str, known: Option<Mark>) -> Result<Mark, String> {
    match times::evidence(text) {
        Evidence::Shows(mark) => Ok(mark),
        Evidence::Ambiguous(written) if written != known.unwrap_or(Mark::Point) => {
            Err(times::ambiguous(text, written))
        }
        Evidence::Ambiguous(written) => Ok(written),
        Evidence::None => Ok(Mark::Point),
    }
}
