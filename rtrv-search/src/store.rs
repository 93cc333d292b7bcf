//! The nodes that a search has seen, and the way to each. A zone inside another of the same state is not kept.

use std::iter::successors;
use std::rc::Rc;

use rtrv_compiler::system::{State, Zone};
use rustc_hash::FxHashMap;

use crate::Limit;
use crate::meter::{Flow, GROWTH, Halt, Meter};
use crate::space::{BLOCK_BYTES, Move, Node, zone_bytes};

pub(crate) type Id = u32;

/// How a node was reached. The root has none.
pub(crate) type Origin = Option<(Id, Move)>;

/// This many tests of inclusion take about as long as making a node.
const TESTS_PER_OPERATION: usize = 16;

struct Entry {
    origin: Origin,
    state: Rc<[u8]>,
    /// None once a larger zone has taken its place.
    zone: Option<Zone>,
}

#[derive(Default)]
pub(crate) struct Store {
    entries: Vec<Entry>,
    /// For each packed state, the entries that still have a zone.
    states: FxHashMap<Rc<[u8]>, Vec<Id>>,
    zones: u64,
}

impl Store {
    pub(crate) fn zones(&self) -> u64 {
        self.zones
    }

    pub(crate) fn covers(&self, node: &Node, meter: &mut Meter<'_>) -> Flow<bool> {
        self.covers_packed(&pack(&node.state), &node.zone, meter)
    }

    fn covers_packed(&self, state: &[u8], zone: &Zone, meter: &mut Meter<'_>) -> Flow<bool> {
        let rivals = self.states.get(state).map_or(&[][..], Vec::as_slice);
        meter.work((rivals.len() / TESTS_PER_OPERATION) as u64)?;
        Ok(rivals.iter().flat_map(|&id| &self.entries[id as usize].zone).any(|rival| rival.includes(zone)))
    }

    /// Keeps `node` unless it is covered. The memory that it holds includes a place in the caller's queue.
    pub(crate) fn insert(&mut self, node: &Node, origin: Origin, meter: &mut Meter<'_>) -> Flow<Option<Id>> {
        let packed = pack(&node.state);
        if self.covers_packed(&packed, &node.zone, meter)? {
            return Ok(None);
        }
        let id = Id::try_from(self.entries.len()).map_err(|_| Halt::Spent(Limit::Memory))?;
        meter.hold(zone_bytes(&node.zone) + 3 * (size_of::<Entry>() + size_of::<(u64, Id, u32)>()))?;
        let state = match self.states.get_key_value(&packed[..]) {
            Some((state, _)) => state.clone(),
            None => {
                meter.hold(packed.len() + 3 * BLOCK_BYTES + GROWTH * size_of::<(Rc<[u8]>, Vec<Id>)>())?;
                Rc::from(packed)
            }
        };
        let rivals = self.states.entry(state.clone()).or_default();
        let before = rivals.len();
        rivals.retain(|&id| {
            self.entries[id as usize].zone.take_if(|rival| node.zone.includes(rival)).is_none()
        });
        let dropped = before - rivals.len();
        meter.bytes -= dropped * zone_bytes(&node.zone);
        self.zones = self.zones + 1 - dropped as u64;
        rivals.push(id);
        self.entries.push(Entry { origin, state, zone: Some(node.zone.clone()) });
        Ok(Some(id))
    }

    /// None if a later node covers it.
    pub(crate) fn node(&self, id: Id) -> Option<Node> {
        let entry = &self.entries[id as usize];
        Some(Node { zone: entry.zone.clone()?, state: unpack(&entry.state) })
    }

    pub(crate) fn origin(&self, id: Id) -> Origin {
        self.entries[id as usize].origin
    }

    /// The moves from the root to a node with this origin.
    pub(crate) fn path(&self, origin: Origin) -> Vec<Move> {
        let mut path: Vec<_> =
            successors(origin, |&(parent, _)| self.origin(parent)).map(|(_, via)| via).collect();
        path.reverse();
        path
    }
}

/// Seven bits to a byte, with the sign in the lowest bit, since most values are tiny.
fn pack(state: &[i64]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(state.len());
    for &value in state {
        let mut rest = ((value << 1) ^ (value >> 63)) as u64;
        while rest >= 0x80 {
            bytes.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        bytes.push(rest as u8);
    }
    bytes
}

fn unpack(bytes: &[u8]) -> State {
    let value = |bytes: &[u8]| {
        let bits = bytes.iter().rev().fold(0, |bits, byte| bits << 7 | u64::from(byte & 0x7f));
        (bits >> 1) as i64 ^ -((bits & 1) as i64)
    };
    bytes.split_inclusive(|&byte| byte < 0x80).map(value).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn packing_keeps_every_value() {
        let state = [0, 1, -1, 63, 64, -64, -65, 32_767, i64::MAX, i64::MIN];
        assert_eq!(*super::unpack(&super::pack(&state)), state);
    }
}
