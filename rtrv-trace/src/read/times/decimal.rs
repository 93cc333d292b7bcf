//! Decimal numbers as people write them, read without a float.

/// What stands between the whole part and the fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mark {
    Point,
    Comma,
}

impl Mark {
    pub(crate) fn symbol(self) -> char {
        if self == Self::Point { '.' } else { ',' }
    }
}

/// What a number shows of its file's decimal mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Evidence {
    None,
    Shows(Mark),
    /// As in `1,234`, this is either the decimal mark or a thousands separator.
    Ambiguous(Mark),
}

/// A number without a sign, split from what follows it.
#[derive(Clone, Copy)]
pub(crate) struct Decimal<'a> {
    mantissa: &'a str,
    exponent: Option<i32>,
    has_capital_e: bool,
    pub suffix: &'a str,
}

/// A number times a scale, rounded to a whole number. It saturates.
pub(crate) struct Scaled {
    pub value: u128,
    pub is_rounded: bool,
    pub significant_digits: usize,
    /// An exponent stands for digits of the whole part that are not written.
    pub is_coarse: bool,
    /// It is coarse in the way of a program that prints too few digits.
    pub has_lost_digits: bool,
}

fn is_separator(c: char) -> bool {
    matches!(c, '.' | ',' | ' ' | '\u{a0}' | '\u{202f}' | '\u{2009}' | '\'' | '’' | '_')
}

impl<'a> Decimal<'a> {
    pub(crate) fn split(text: &'a str) -> Option<Self> {
        let text = text.strip_prefix('+').unwrap_or(text);
        let end = text.find(|c: char| !c.is_ascii_digit() && !is_separator(c)).unwrap_or(text.len());
        let (mantissa, mut suffix) = (text[..end].trim_end(), &text[end..]);
        let (mut exponent, has_capital_e) = (None, suffix.starts_with('E'));
        if let Some(rest) = suffix.strip_prefix(['e', 'E']) {
            let length = rest.find(|c| !matches!(c, '0'..='9' | '+' | '-')).unwrap_or(rest.len());
            exponent = Some(rest[..length].parse::<i16>().ok()?.into());
            suffix = rest[length..].trim_start();
        }
        let has_digit = mantissa.bytes().any(|byte| byte.is_ascii_digit());
        has_digit.then_some(Self { mantissa, exponent, has_capital_e, suffix })
    }

    pub(crate) fn evidence(&self) -> Evidence {
        let written = if self.mantissa.contains('.') { Mark::Point } else { Mark::Comma };
        match (self.parts(Mark::Point).is_some(), self.parts(Mark::Comma).is_some()) {
            (true, false) => Evidence::Shows(Mark::Point),
            (false, true) => Evidence::Shows(Mark::Comma),
            (true, true) if self.mantissa.contains(['.', ',']) => Evidence::Ambiguous(written),
            _ => Evidence::None,
        }
    }

    /// The whole part and the fraction, if the number is well formed with this mark.
    fn parts(&self, mark: Mark) -> Option<(&'a str, &'a str)> {
        let (whole, fraction) = self.mantissa.split_once(mark.symbol()).unwrap_or((self.mantissa, ""));
        let is_whole = whole.chars().find(|&c| is_separator(c)).is_none_or(|separator| {
            let mut groups = whole.split(separator);
            let (first, last) = (groups.next().unwrap_or_default(), groups.next_back().unwrap_or_default());
            // India groups by two above the thousands.
            let middle = |group: &str| group.len() == 3 || group.len() == 2 && separator == ',';
            self.exponent.is_none()
                && whole.chars().all(|c| c.is_ascii_digit() || c == separator)
                && (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && last.len() == 3
                && groups.all(middle)
        });
        (is_whole && !fraction.contains(['.', ','])).then_some((whole, fraction))
    }

    /// The nearest float, for a value that is not a time.
    pub(crate) fn float(&self, mark: Mark) -> Option<f64> {
        let (whole, fraction) = self.parts(mark)?;
        let digits: String = whole.chars().chain(fraction.chars()).filter(char::is_ascii_digit).collect();
        let decimals = fraction.bytes().filter(u8::is_ascii_digit).count() as i32;
        format!("{digits}e{}", self.exponent.unwrap_or(0) - decimals).parse().ok()
    }

    /// The digits and the number of decimals, unless there are too many or an exponent hides some.
    pub(crate) fn exact(&self, mark: Mark) -> Option<(i128, u32)> {
        let (whole, fraction) = self.parts(mark)?;
        let mut digits = whole.bytes().chain(fraction.bytes()).filter(u8::is_ascii_digit);
        let digits =
            digits.try_fold(0_i128, |sum, digit| sum.checked_mul(10)?.checked_add((digit - b'0').into()))?;
        let decimals =
            fraction.bytes().filter(u8::is_ascii_digit).count() as i32 - self.exponent.unwrap_or(0);
        match u32::try_from(decimals) {
            Ok(decimals) => Some((digits, decimals)),
            Err(_) if self.scaled(mark, 1)?.has_lost_digits => None,
            Err(_) => Some((digits.checked_mul(10_i128.checked_pow(decimals.unsigned_abs())?)?, 0)),
        }
    }

    pub(crate) fn scaled(&self, mark: Mark, scale: u64) -> Option<Scaled> {
        let (whole, fraction) = self.parts(mark)?;
        let digits =
            || whole.bytes().chain(fraction.bytes()).filter(u8::is_ascii_digit).map(|byte| byte - b'0');
        let count = digits().count();
        // The power of ten of the last digit.
        let place = i64::from(self.exponent.unwrap_or(0))
            - fraction.bytes().filter(u8::is_ascii_digit).count() as i64;
        let below_point = place.min(0).unsigned_abs() as usize;
        let (mut carry, mut dropped, mut is_rounded) = (0, 0, false);
        for digit in digits().rev().chain(std::iter::repeat(0)).take(below_point) {
            carry += u128::from(digit) * u128::from(scale);
            (carry, dropped) = (carry / 10, carry % 10);
            is_rounded |= dropped != 0;
        }
        let value = digits()
            .take(count.saturating_sub(below_point))
            .fold(0u128, |sum, digit| sum.saturating_mul(10).saturating_add(digit.into()))
            .saturating_mul(10u128.saturating_pow(place.max(0) as u32))
            .saturating_mul(scale.into())
            .saturating_add(carry + u128::from(dropped >= 5));
        let significant_digits = digits().skip_while(|&digit| digit == 0).count();
        let is_coarse = place > 0 && value > 0;
        // Spreadsheets cut numbers short from 1E+11 on, `%g` keeps six digits, and a float fifteen.
        let fills_its_digits = significant_digits >= 6 && digits().next_back() != Some(0);
        let is_large = self.exponent >= Some(if self.has_capital_e { 11 } else { 15 });
        let has_lost_digits = is_coarse && (fills_its_digits || is_large);
        Some(Scaled { value, is_rounded, significant_digits, is_coarse, has_lost_digits })
    }
}
