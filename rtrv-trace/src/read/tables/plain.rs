//! The fast way through a row of plain digits and names. It leaves any other row to the general reader.

use std::ops::Range;

use rtrv_core::Instant;

use super::rows::Rows;
use crate::read::error::MAX_LINE_BYTES;
use crate::read::times::Kind;

const POWERS: [u64; 10] =
    [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000, 1_000_000_000];
/// A one in each byte of a word.
const ONES: u64 = u64::MAX / 0xff;

#[derive(Clone, Copy)]
enum Role {
    Time,
    Event,
    Key,
    Other,
}

pub(crate) struct Layout {
    roles: Vec<Role>,
    delimiter: u8,
    mark: Option<u8>,
    scale: u64,
    /// Nanoseconds in the last digit of a fraction, by its length. Zero where that is not whole.
    fraction_scales: [u64; 10],
}

pub(crate) struct PlainRow {
    pub time: Instant,
    pub name: Range<usize>,
    pub key: Option<u64>,
    /// With the line ending.
    pub length: usize,
}

impl Layout {
    /// There is one once the rows have shown that their times are numbers of a known unit.
    pub(crate) fn new(rows: &Rows, delimiter: char) -> Option<Self> {
        (rows.kind == Some(Kind::Number) && rows.clock.style.shift == 0).then_some(())?;
        let mut roles = vec![Role::Other; rows.names.len()];
        roles[rows.columns.time?] = Role::Time;
        roles[rows.columns.event?] = Role::Event;
        if let Some(key) = rows.columns.key {
            roles[key] = Role::Key;
        }
        let scale = rows.unit()?.as_nanos();
        Some(Self {
            roles,
            delimiter: u8::try_from(delimiter).ok()?,
            mark: rows
                .mark
                .map(|mark| mark.symbol())
                .filter(|&mark| mark != delimiter)
                .map(|mark| mark as u8),
            scale,
            fraction_scales: POWERS.map(|power| if scale % power == 0 { scale / power } else { 0 }),
        })
    }

    /// The row that `bytes` begin with.
    #[inline(always)]
    pub(crate) fn row(&self, bytes: &[u8]) -> Option<PlainRow> {
        let (mut time, mut name, mut key, mut at) = (0, 0..0, None, 0);
        for (index, role) in self.roles.iter().enumerate() {
            if index > 0 {
                (*bytes.get(at)? == self.delimiter).then_some(())?;
                at += 1;
            }
            let mut is_quoted = false;
            if *bytes.get(at)? <= b'"' {
                at += usize::from(index > 0 && bytes[at] == b' ');
                is_quoted = *bytes.get(at)? == b'"';
                at += usize::from(is_quoted);
            }
            let start = at;
            match role {
                Role::Time => time = self.time(bytes, &mut at)?,
                Role::Key => key = Some(digits(bytes, &mut at)?).filter(|_| at > start),
                Role::Event => {
                    self.pass_name(bytes, &mut at)?;
                    (!matches!(bytes[start..], [b'/', b'/', ..] | [b'`', ..])).then_some(())?;
                    name = start..at;
                }
                Role::Other => {
                    let ends = |&byte: &u8| byte == self.delimiter || matches!(byte, 0..b' ' | b'"' | b'#');
                    at += bytes.get(at..)?.iter().position(ends)?;
                }
            }
            if is_quoted {
                (*bytes.get(at)? == b'"').then_some(())?;
                at += 1;
            }
        }
        at += usize::from(*bytes.get(at)? == b'\r');
        let is_plain = *bytes.get(at)? == b'\n' && at <= MAX_LINE_BYTES && !name.is_empty();
        is_plain.then_some(PlainRow { time: Instant::from_nanos(time), name, key, length: at + 1 })
    }

    #[inline(always)]
    fn time(&self, bytes: &[u8], at: &mut usize) -> Option<u64> {
        let start = *at;
        let mut nanos = digits(bytes, at).filter(|_| *at > start)?.checked_mul(self.scale)?;
        if Some(*bytes.get(*at)?) == self.mark {
            *at += 1;
            let start = *at;
            let fraction = digits(bytes, at)?;
            let scale = self.fraction_scales.get(*at - start).filter(|&&scale| scale > 0)?;
            nanos = nanos.checked_add(fraction * scale)?;
        }
        (nanos <= Instant::MAX.as_nanos()).then_some(nanos)
    }

    /// Passes ASCII from `-` on, which leaves out spaces, quotes and comment marks.
    #[inline(always)]
    fn pass_name(&self, bytes: &[u8], at: &mut usize) -> Option<()> {
        loop {
            let word = word(bytes, *at)?;
            let delimiters = (word ^ (ONES * u64::from(self.delimiter))).wrapping_sub(ONES);
            let stops = word | word.wrapping_sub(ONES * u64::from(b'-')) | delimiters;
            let count = bytes_before(stops);
            *at += count;
            if count < 8 {
                return Some(());
            }
        }
    }
}

/// Eight bytes. Near the end of the text, missing ones are zero, which no cell holds.
#[inline(always)]
fn word(bytes: &[u8], at: usize) -> Option<u64> {
    let rest = bytes.get(at..)?;
    Some(rest.first_chunk().map_or_else(|| short_word(rest), |&word| u64::from_le_bytes(word)))
}

#[cold]
fn short_word(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// How many bytes come before the first whose top bit is set. Carries spoil only those after it.
#[inline(always)]
fn bytes_before(stops: u64) -> usize {
    (stops & (ONES * 0x80)).trailing_zeros() as usize / 8
}

/// Reads digits eight at a time. No digits give zero.
#[inline(always)]
fn digits(bytes: &[u8], at: &mut usize) -> Option<u64> {
    let mut value = 0u64;
    loop {
        let word = word(bytes, *at)? ^ (ONES * u64::from(b'0'));
        let count = bytes_before(word | word.wrapping_add(ONES * (0x80 - 10)));
        // A branch of its own lets the processor fetch the next word without waiting for the count.
        if count == 8 {
            value = value.checked_mul(POWERS[8])?.checked_add(eight_digits(word))?;
            *at += 8;
            continue;
        }
        *at += count;
        return value.checked_mul(POWERS[count])?.checked_add(eight_digits(word << 8 << (56 - 8 * count)));
    }
}

/// The number whose digits are the word's bytes, from the lowest.
#[inline(always)]
fn eight_digits(word: u64) -> u64 {
    let pairs = (word.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}
