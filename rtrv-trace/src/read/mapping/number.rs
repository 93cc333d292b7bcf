//! Exact numbers, in rules and in fields.

use crate::read::scan::is_digits;

const DECIMALS: u32 = 18;

/// A number with up to 18 decimals, whose whole part fits 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Number(i128);

impl Number {
    pub(super) fn whole(value: i128) -> Option<Self> {
        value.checked_mul(10_i128.pow(DECIMALS)).map(Self)
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
        let Some((whole, fraction)) = text.split_once('.') else { return Self::whole(integer(text, 10)?) };
        let missing = DECIMALS.checked_sub(fraction.len().try_into().ok()?)?;
        if !is_digits(whole.strip_prefix('-').unwrap_or(whole)) || !is_digits(fraction) {
            return None;
        }
        let fraction = integer(fraction, 10)? * 10_i128.pow(missing);
        let Self(base) = Self::whole(integer(whole, 10)?)?;
        Some(Self(if whole.starts_with('-') { base - fraction } else { base + fraction }))
    }
}

/// A whole number in `radix`, or in hexadecimal after `0x`.
pub(super) fn integer(text: &str, radix: u32) -> Option<i128> {
    let (sign, text) = text.strip_prefix('-').map_or((1, text), |text| (-1, text));
    let hex = text.strip_prefix("0x").or(text.strip_prefix("0X"));
    Some(sign * i128::from(u64::from_str_radix(hex.unwrap_or(text), hex.map_or(radix, |_| 16)).ok()?))
}
