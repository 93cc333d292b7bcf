//! A message of a DBC file, and the values of its signals in a frame.

use std::ops::RangeInclusive;

use rtrv_core::Duration;
use rustc_hash::FxHashMap;

use super::frame::Frame;
use crate::read::bits::Bits;
use crate::read::datum::Datum;
use crate::read::number::Number;
use crate::read::record::Fields;
use crate::read::values::Detail;

/// The place of a multiplexer, and the raw values of that for which a signal is sent.
pub(super) type Selector = (usize, Vec<RangeInclusive<u64>>);

/// A kind of frame, which is an event.
#[derive(Debug)]
#[non_exhaustive]
pub struct Message {
    /// What a spec calls it.
    pub name: String,
    /// Its `GenMsgCycleTime`, if it is sent all the time.
    pub cycle: Option<Duration>,
    /// Its fields.
    pub signals: Vec<Signal>,
    pub(super) positions: FxHashMap<String, usize>,
}

/// A value in a frame, which is a field.
#[derive(Debug)]
#[non_exhaustive]
pub struct Signal {
    /// What a spec calls it.
    pub name: String,
    /// Its width and range.
    pub detail: Detail,
    pub(super) bits: Bits,
    pub(super) is_float: bool,
    /// The factor and the offset, unless they are 1 and 0.
    pub(super) scale: Option<(Number, Number)>,
    pub(super) selector: Option<Selector>,
}

impl Signal {
    /// Whether all its values are integers of 64 bits.
    pub fn is_whole(&self) -> bool {
        let is_whole = |(factor, offset): (Number, Number)| factor.whole().and(offset.whole()).is_some();
        !self.is_float && self.bits.length < 64 && self.scale.is_none_or(is_whole)
    }

    /// Whether some frames of its message lack it.
    pub fn is_multiplexed(&self) -> bool {
        self.selector.is_some()
    }

    fn value(&self, data: &[u8]) -> Option<Number> {
        let raw = match (self.is_float, self.bits.length) {
            (false, _) => self.bits.number(data)?,
            (true, 32) => Number::Float(f32::from_bits(self.bits.raw(data)? as u32).into()),
            (true, _) => Number::Float(f64::from_bits(self.bits.raw(data)?)),
        };
        Some(self.scale.map_or(raw, |(factor, offset)| raw.times(factor).plus(offset)))
    }
}

impl Message {
    /// `None` is for a frame that is too short.
    fn datum(&self, signal: &Signal, data: &[u8]) -> Option<Datum<'static>> {
        let mut inner = signal;
        while let Some((place, values)) = &inner.selector {
            inner = &self.signals[*place];
            // A multiplexer that is itself left out may lie beyond the frame's end.
            if !inner.bits.raw(data).is_some_and(|raw| values.iter().any(|values| values.contains(&raw))) {
                return Some(Datum::Empty);
            }
        }
        signal.value(data).map(Datum::Number)
    }
}

/// A frame's signals, and beneath them its own fields.
pub(super) struct Decoded<'a>(pub &'a Message, pub &'a Frame<'a>);

impl Fields for Decoded<'_> {
    fn get(&self, name: &str) -> Result<Option<Datum<'_>>, String> {
        let Self(message, frame) = self;
        let alike = || message.signals.iter().position(|signal| signal.name.eq_ignore_ascii_case(name));
        match message.positions.get(name) {
            Some(&place) => Ok(message.datum(&message.signals[place], frame.data)),
            None => Ok(frame.get(name)?.or_else(|| message.datum(&message.signals[alike()?], frame.data))),
        }
    }

    fn list(&self, each: &mut dyn FnMut(&str, Detail)) {
        self.0.signals.iter().for_each(|signal| each(&signal.name, signal.detail));
    }
}
