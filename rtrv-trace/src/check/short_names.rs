//! From a short name to its event's number, without a hash of each byte.

use rtrv_core::Table;

/// A name of up to 16 bytes as its length, its beginning and its end, which may overlap.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Print(usize, u64, u64);

impl Print {
    #[inline(always)]
    fn of(name: &[u8]) -> Option<Self> {
        let (head, tail) = match *name {
            [] => return None,
            _ if name.len() > 16 => return None,
            _ if name.len() >= 8 => {
                (u64::from_le_bytes(*name.first_chunk()?), u64::from_le_bytes(*name.last_chunk()?))
            }
            _ if name.len() >= 4 => (
                u32::from_le_bytes(*name.first_chunk()?).into(),
                u32::from_le_bytes(*name.last_chunk()?).into(),
            ),
            [first, ..] => {
                (first.into(), u16::from_le_bytes([name[name.len() / 2], name[name.len() - 1]]).into())
            }
        };
        Some(Self(name.len(), head, tail))
    }

    #[inline(always)]
    fn hash(self) -> usize {
        ((self.1 ^ self.2.rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize
    }
}

/// An open-addressed table that is at most a quarter full.
pub(crate) struct ShortNames(Box<[(Print, u16)]>);

impl ShortNames {
    pub(super) fn new(table: Table<'_>) -> Self {
        let size = (4 * table.events().len()).next_power_of_two();
        let mut entries = vec![(Print::default(), 0); size];
        for (name, event) in table.events().zip(0..) {
            if let Some(print) = Print::of(name.as_bytes()) {
                let free = (print.hash()..)
                    .map(|place| place % size)
                    .find(|&place| entries[place].0 == Print::default());
                entries[free.unwrap_or_default()] = (print, event);
            }
        }
        Self(entries.into())
    }

    #[inline(always)]
    pub(super) fn get(&self, name: &str) -> Option<u16> {
        let print = Print::of(name.as_bytes())?;
        let mut place = print.hash();
        loop {
            match *self.0.get(place & (self.0.len() - 1))? {
                (found, event) if found == print => return Some(event),
                (Print(0, ..), _) => return None,
                _ => place += 1,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Print;

    #[test]
    fn every_byte_of_a_name_counts() {
        for length in 1..=16 {
            let name = vec![b'a'; length];
            for at in 0..length {
                let mut other = name.clone();
                other[at] = b'b';
                assert!(Print::of(&name) != Print::of(&other), "byte {at} of {length}");
            }
        }
        assert!(Print::of(&[b'a'; 17]).is_none());
    }
}
