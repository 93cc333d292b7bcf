//! Little-endian numbers in a binary file.

use std::io::{self, Read};

/// The most bytes of a chunk or a message, packed or unpacked.
pub(super) const MAX_RECORD_BYTES: u64 = 256 << 20;

pub(super) fn u16_at(bytes: &[u8], at: usize) -> Option<u16> {
    bytes.get(at..)?.first_chunk().copied().map(u16::from_le_bytes)
}

pub(super) fn u32_at(bytes: &[u8], at: usize) -> Option<u32> {
    bytes.get(at..)?.first_chunk().copied().map(u32::from_le_bytes)
}

pub(super) fn u64_at(bytes: &[u8], at: usize) -> Option<u64> {
    bytes.get(at..)?.first_chunk().copied().map(u64::from_le_bytes)
}

/// Appends up to `length` bytes, and returns whether there were that many. A stream that breaks off has just ended.
pub(super) fn append(input: impl Read, length: u64, bytes: &mut Vec<u8>) -> io::Result<bool> {
    match input.take(length).read_to_end(bytes) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(false),
        read => Ok(read? as u64 == length),
    }
}

/// Appends what a decompressor gives, which must be no more than `limit` bytes.
pub(super) fn unpack(decompressor: impl Read, limit: u64, bytes: &mut Vec<u8>) -> io::Result<()> {
    if append(decompressor, limit + 1, bytes)? {
        return Err(io::Error::other(format!("it unpacks to more than {limit} bytes")));
    }
    Ok(())
}
