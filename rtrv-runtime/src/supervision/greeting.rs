//! The first message on a socket: a version, the sender's clock, and a memfd.

use std::io::{self, ErrorKind};
use std::os::unix::net::UnixStream;
use std::time::{SystemTime, UNIX_EPOCH};

use rtrv_core::Duration;

use crate::os::{self, SealedMemory};

const BYTES: usize = 9;
/// Two clocks that are closer than this cannot be told apart.
const TOLERANCE: Duration = Duration::from_micros(500);

/// How far the wall clock is ahead of the monotonic one. A time namespace moves only the second.
fn clock_offset() -> u64 {
    let reading = |_| {
        let (before, wall, after) = (os::now(), SystemTime::now(), os::now());
        let wall = Duration::from(wall.duration_since(UNIX_EPOCH).unwrap_or_default());
        (after.since(before), wall.as_nanos().wrapping_sub(before.as_nanos()))
    };
    // A reading may be preempted.
    (0..8).map(reading).min().map_or(0, |(_, offset)| offset)
}

pub(crate) fn greeting(version: u8) -> [u8; BYTES] {
    let [a, b, c, d, e, f, g, h] = clock_offset().to_le_bytes();
    [version, a, b, c, d, e, f, g, h]
}

/// It never blocks, and gives `None` if the other end has closed without a word.
pub(crate) fn receive_greeting(
    stream: &UnixStream,
    version: u8,
    most_bytes: u64,
) -> io::Result<Option<SealedMemory>> {
    let mut bytes = [0; BYTES];
    let (count, descriptor) = os::receive_descriptor(stream, &mut bytes)?;
    let [found, offset @ ..] = bytes;
    if count == 0 {
        return Ok(None);
    }
    if found != version || count != BYTES {
        return Err(io::Error::other("its rtrv runtime is from another release"));
    }
    let apart = u64::from_le_bytes(offset).wrapping_sub(clock_offset()).cast_signed().unsigned_abs();
    if apart > TOLERANCE.as_nanos() {
        let apart = Duration::from_millis(apart.saturating_add(500_000) / 1_000_000);
        return Err(io::Error::other(format!(
            "its monotonic clock is {apart} from ours: run both in the same time namespace"
        )));
    }
    let memory =
        descriptor.and_then(SealedMemory::from_descriptor).filter(|memory| memory.bytes <= most_bytes);
    Ok(Some(memory.ok_or(ErrorKind::InvalidData)?))
}
