//! A number among the bits of a frame, placed as in a DBC file.

use super::number::Number;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Bits {
    first_byte: usize,
    bytes: usize,
    /// How many bits of those bytes lie below the number.
    below: u32,
    pub length: u32,
    is_big_endian: bool,
    is_signed: bool,
}

impl Bits {
    /// Bits that no frame has.
    pub(crate) const NOWHERE: Self =
        Self { first_byte: 1 << 20, bytes: 8, below: 0, length: 64, is_big_endian: false, is_signed: false };

    /// Bit 0 is the lowest of byte 0. `start` is the number's lowest bit, or its highest if it is big-endian.
    pub(crate) fn new(start: u64, length: u64, is_big_endian: bool, is_signed: bool) -> Option<Self> {
        let length = u32::try_from(length).ok().filter(|length| (1..=64).contains(length))?;
        let (first_byte, bit) = (u16::try_from(start / 8).ok()?.into(), (start % 8) as u32);
        let before = if is_big_endian { 7 - bit } else { bit };
        let bytes = (before + length).div_ceil(8);
        let below = if is_big_endian { 8 * bytes - before - length } else { before };
        Some(Self { first_byte, bytes: bytes as usize, below, length, is_big_endian, is_signed })
    }

    /// `None` is for data that ends too soon.
    pub(crate) fn raw(self, data: &[u8]) -> Option<u64> {
        let bytes = data.get(self.first_byte..self.first_byte + self.bytes)?.iter();
        let append = |word: u128, &byte: &u8| word << 8 | u128::from(byte);
        let word = if self.is_big_endian { bytes.fold(0, append) } else { bytes.rev().fold(0, append) };
        Some((word >> self.below) as u64 & u64::MAX >> (64 - self.length))
    }

    pub(crate) fn number(self, data: &[u8]) -> Option<Number> {
        let (raw, unused) = (self.raw(data)?, 64 - self.length);
        Some(Number::Exact(
            if self.is_signed { ((raw << unused) as i64 >> unused).into() } else { raw.into() },
            0,
        ))
    }
}

/// The bytes of pairs of hexadecimal digits.
pub(crate) fn decode_hex(digits: &str, bytes: &mut Vec<u8>) -> Option<()> {
    for pair in digits.as_bytes().chunks(2) {
        let digit = |index: usize| char::from(*pair.get(index)?).to_digit(16);
        bytes.push((digit(0)? << 4 | digit(1)?) as u8);
    }
    Some(())
}
