//! Finds one field in a message that is encoded as CDR, and decodes nothing else.

use super::types::{Count, Item, Member, Struct};
use crate::read::datum::Datum;
use crate::read::number::Number;
use crate::read::scan::take_while;
use crate::read::values::Detail;

/// Longer arrays, such as covariances, are not listed.
const LISTED_ELEMENTS: usize = 4;
const LISTED_FIELDS: usize = 256;

/// One level of the way to a field: a member's place, and what of it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step(usize, Part);

#[derive(Clone, Copy, Debug)]
enum Part {
    Whole,
    Element(usize),
    Length,
}

/// The way to `pose.position.x` or `pose_position_x`, `ranges[0]` or `ranges_0`, and `ranges_len`.
pub(super) fn path(layout: &Struct, name: &str) -> Option<Vec<Step>> {
    let exact = layout.members.iter().position(|member| member.name == name && member.count == Count::One);
    let in_member =
        |place: usize| {
            let member = &layout.members[place];
            let mut rest = name.strip_prefix(&member.name)?;
            let part =
                match (member.count, rest) {
                    (Count::One, _) | (_, "") => Part::Whole,
                    (_, "_len" | ".len") => return Some(vec![Step(place, Part::Length)]),
                    _ => {
                        let (digits, after) =
                            take_while(rest.strip_prefix(['_', '['])?, |each| each.is_ascii_digit());
                        rest = after.strip_prefix(']').unwrap_or(after);
                        Part::Element(digits.parse().ok().filter(
                            |&index| !matches!(member.count, Count::Array(length) if index >= length),
                        )?)
                    }
                };
            let inner = match (&member.item, rest) {
                (Item::Unsigned(1), "") => Vec::new(),
                (Item::Struct(_), "") => return None,
                (_, "") if member.count != Count::One && matches!(part, Part::Whole) => return None,
                (_, "") => Vec::new(),
                (Item::Struct(inner) | Item::Instant(inner) | Item::Duration(inner), _) => {
                    path(inner, rest.strip_prefix(['_', '.'])?)?
                }
                _ => return None,
            };
            Some([Step(place, part)].into_iter().chain(inner).collect())
        };
    exact.into_iter().chain(0..layout.members.len()).find_map(in_member)
}

/// Adds the names of a type's fields. `visits` bounds the work on a type with very many.
pub(super) fn list(layout: &Struct, prefix: &str, names: &mut Vec<(String, Detail)>, visits: &mut usize) {
    for Member { name, item, count } in &layout.members {
        *visits += 1;
        if names.len() >= LISTED_FIELDS || *visits > 16 * LISTED_FIELDS {
            return;
        }
        let elements = match *count {
            Count::One => vec![format!("{prefix}{name}")],
            Count::Array(length @ ..=LISTED_ELEMENTS) => {
                (0..length).map(|index| format!("{prefix}{name}_{index}")).collect()
            }
            Count::Array(_) => Vec::new(),
            Count::Sequence => {
                names.push((format!("{prefix}{name}_len"), Detail::default()));
                Vec::new()
            }
        };
        for name in elements {
            match item {
                Item::Struct(inner) => list(inner, &format!("{name}_"), names, visits),
                Item::Unsigned(bytes) => {
                    names.push((name, Detail { bits: Some(8 * *bytes as u32), ..Detail::default() }))
                }
                _ => names.push((name, Detail::default())),
            }
        }
    }
}

pub(super) fn read<'a>(message: &'a [u8], layout: &Struct, path: &[Step]) -> Result<Datum<'a>, &'static str> {
    let Some((&[0, method @ (0 | 1 | 6 | 7), ..], data)) = message.split_first_chunk::<4>() else {
        return Err("it is not plain CDR");
    };
    let mut cursor = Cursor { data, at: 0, is_big_endian: method & 1 == 0, is_version_2: method > 1 };
    cursor.find(layout, path).ok_or("it is shorter than its definition says")
}

/// Each method gives `None` if the data ends too soon.
struct Cursor<'a> {
    data: &'a [u8],
    at: usize,
    is_big_endian: bool,
    is_version_2: bool,
}

impl<'a> Cursor<'a> {
    fn find(&mut self, layout: &Struct, path: &[Step]) -> Option<Datum<'a>> {
        let (&Step(place, part), inner_path) = path.split_first()?;
        self.skip_members(&layout.members[..place])?;
        let member = &layout.members[place];
        let length = self.length(member)?;
        match part {
            Part::Length => return Some(Datum::of_whole(length as u64)),
            Part::Whole if member.count != Count::One => return self.take(1, length).map(Datum::Bytes),
            Part::Whole => {}
            Part::Element(index) if index >= length => return Some(Datum::Empty),
            Part::Element(index) => self.skip(&member.item, index)?,
        }
        Some(match &member.item {
            Item::Struct(inner) => self.find(inner, inner_path)?,
            Item::Instant(inner) | Item::Duration(inner) if !inner_path.is_empty() => {
                self.find(inner, inner_path)?
            }
            Item::Instant(_) => Datum::Instant(self.nanos()?),
            Item::Duration(_) => Datum::Time(self.nanos()?),
            Item::Bool => Datum::Bool(self.word(1)? != 0),
            Item::Unsigned(bytes) => Datum::of_whole(self.word(*bytes)?),
            Item::Signed(bytes) => {
                Datum::of_whole((self.word(*bytes)? << (64 - 8 * bytes)) as i64 >> (64 - 8 * bytes))
            }
            Item::Float(4) => Datum::Number(Number::Float(f32::from_bits(self.word(4)? as u32).into())),
            Item::Float(_) => Datum::Number(Number::Float(f64::from_bits(self.word(8)?))),
            Item::WideString => Datum::Bytes(self.string(true)?),
            Item::String => {
                let bytes = self.string(false)?;
                str::from_utf8(bytes.strip_suffix(&[0]).unwrap_or(bytes))
                    .map_or(Datum::Bytes(bytes), Datum::of_text)
            }
        })
    }

    fn skip_members(&mut self, members: &[Member<Item>]) -> Option<()> {
        members
            .iter()
            .try_for_each(|member| self.length(member).and_then(|length| self.skip(&member.item, length)))
    }

    fn skip(&mut self, item: &Item, count: usize) -> Option<()> {
        match item {
            Item::Bool => self.take(1, count).map(drop),
            Item::Unsigned(bytes) | Item::Signed(bytes) | Item::Float(bytes) => {
                self.take(*bytes, count).map(drop)
            }
            Item::Instant(_) | Item::Duration(_) => self.take(4, count.checked_mul(2)?).map(drop),
            Item::String | Item::WideString => {
                (0..count).try_for_each(|_| self.string(matches!(item, Item::WideString)).map(drop))
            }
            // ROS gives a type without members one byte.
            Item::Struct(inner) if inner.members.is_empty() => self.take(1, count).map(drop),
            Item::Struct(inner) => (0..count).try_for_each(|_| self.skip_members(&inner.members)),
        }
    }

    /// Passes what stands before a member's elements, and returns how many there are.
    fn length(&mut self, member: &Member<Item>) -> Option<usize> {
        let is_primitive =
            matches!(member.item, Item::Bool | Item::Unsigned(_) | Item::Signed(_) | Item::Float(_));
        if self.is_version_2 && member.count != Count::One && !is_primitive {
            self.word(4)?;
        }
        match member.count {
            Count::One => Some(1),
            Count::Array(length) => Some(length),
            Count::Sequence => Some(self.word(4)? as usize),
        }
    }

    /// Fast CDR's first version counts wide characters, of four bytes each.
    fn string(&mut self, is_wide: bool) -> Option<&'a [u8]> {
        let length = self.word(4)? as usize;
        self.take(if is_wide && !self.is_version_2 { 4 } else { 1 }, length)
    }

    fn nanos(&mut self) -> Option<i128> {
        Some(i128::from(self.word(4)? as i32) * 1_000_000_000 + i128::from(self.word(4)?))
    }

    fn word(&mut self, bytes: usize) -> Option<u64> {
        let (bytes, append) =
            (self.take(bytes, 1)?.iter(), |word: u64, &byte: &u8| word << 8 | u64::from(byte));
        Some(if self.is_big_endian { bytes.fold(0, append) } else { bytes.rev().fold(0, append) })
    }

    /// No elements need no padding.
    fn take(&mut self, bytes: usize, count: usize) -> Option<&'a [u8]> {
        let alignment = if count == 0 { 1 } else { bytes.min(if self.is_version_2 { 4 } else { 8 }) };
        let start = (self.at + alignment - 1) & !(alignment - 1);
        self.at = start.checked_add(bytes.checked_mul(count)?)?;
        self.data.get(start..self.at)
    }
}
