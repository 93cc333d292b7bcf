//! The records of an MCAP file, and the chunks that pack them.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::os::unix::fs::FileExt;

use mcap::records::op;

use crate::read::bytes::{MAX_RECORD_BYTES, append, u32_at, u64_at, unpack};

/// An opcode and a length.
const FRAME_BYTES: u64 = 9;
/// Records outside chunks are read about so many bytes at a time.
const RUN_BYTES: u64 = 1 << 20;

/// A chunk's body, or a run of records outside any.
#[derive(Clone, Copy)]
pub(super) struct Block {
    /// No message in it is earlier.
    pub start: u64,
    offset: u64,
    length: u64,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Run,
    Chunk,
    /// The file ends inside it.
    CutChunk,
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> String {
    format!("the MCAP data is damaged: {cause}")
}

/// Finds the blocks, and gives `define` each schema and channel outside chunks. It needs no index, which a crash
/// would not have left, and returns whether the file is cut short.
pub(super) fn scan(
    file: &File,
    blocks: &mut Vec<Block>,
    mut define: impl FnMut(u8, &[u8]) -> Result<(), String>,
) -> Result<bool, String> {
    let (end, mut tail) = (file.metadata().map_err(damaged)?.len(), [0; 8]);
    file.read_exact_at(&mut tail, end - 8).map_err(damaged)?;
    let is_closed = end > 8 && tail == mcap::MAGIC;
    let (mut input, mut offset, mut bytes) = (BufReader::new(file), 8, Vec::new());
    input.seek(io::SeekFrom::Start(offset)).map_err(damaged)?;
    loop {
        bytes.clear();
        append(&mut input, FRAME_BYTES, &mut bytes).map_err(damaged)?;
        // A crash may leave zeros where the data was to go.
        let Some((length, opcode)) =
            u64_at(&bytes, 1).zip(bytes.first().copied().filter(|&opcode| opcode != 0))
        else {
            return if is_closed {
                Err(damaged(format_args!("no record begins at byte {offset}")))
            } else {
                Ok(true)
            };
        };
        let body = offset + FRAME_BYTES;
        let is_unfinished = opcode == op::CHUNK && length == u64::MAX && !is_closed;
        let is_over = length > end - body;
        let is_too_long = length > MAX_RECORD_BYTES && (opcode != op::ATTACHMENT || is_over);
        if !is_unfinished && (is_too_long || is_over && is_closed) {
            return Err(damaged(format_args!(
                "the record at byte {offset} claims {length} bytes, which is beyond the file or the limit of {MAX_RECORD_BYTES}"
            )));
        }
        if is_over {
            let length = (end - body).min(MAX_RECORD_BYTES);
            blocks.extend((opcode == op::CHUNK).then_some(Block {
                start: 0,
                offset: body,
                length,
                kind: Kind::CutChunk,
            }));
            return Ok(true);
        }
        let wanted = if matches!(opcode, op::SCHEMA | op::CHANNEL) { length } else { length.min(14) };
        bytes.clear();
        append(&mut input, wanted, &mut bytes).map_err(damaged)?;
        input.seek_relative((length - wanted) as i64).map_err(damaged)?;
        let time = |at| {
            u64_at(&bytes, at)
                .ok_or_else(|| damaged(format_args!("the record at byte {offset} is too short")))
        };
        match (opcode, blocks.last_mut()) {
            (op::FOOTER, _) => return Ok(!is_closed),
            (op::SCHEMA | op::CHANNEL, _) => define(opcode, &bytes)?,
            (op::CHUNK, _) => blocks.push(Block { start: time(0)?, offset: body, length, kind: Kind::Chunk }),
            (op::MESSAGE, Some(run)) if run.kind == Kind::Run && body + length - run.offset < RUN_BYTES => {
                (run.start, run.length) = (run.start.min(time(6)?), body + length - run.offset);
            }
            (op::MESSAGE, _) => {
                blocks.push(Block { start: time(6)?, offset, length: FRAME_BYTES + length, kind: Kind::Run })
            }
            _ => {}
        }
        offset = body + length;
    }
}

/// Keeps its memory from block to block.
#[derive(Default)]
pub(super) struct Unpacker {
    packed: Vec<u8>,
    unpacked: Vec<u8>,
}

impl Unpacker {
    /// Gives `each` the opcode and the body of the block's records.
    pub(super) fn records(
        &mut self,
        file: &File,
        block: Block,
        mut each: impl FnMut(u8, &[u8]) -> Result<(), String>,
    ) -> Result<(), String> {
        let fault =
            |cause: &dyn std::fmt::Display| damaged(format_args!("near byte {}, {cause}", block.offset));
        self.packed.resize(block.length as usize, 0);
        file.read_exact_at(&mut self.packed, block.offset).map_err(|error| fault(&error))?;
        let mut rest = match block.kind {
            Kind::Run => &self.packed,
            _ => self.contents(block.kind == Kind::CutChunk).map_err(|error| fault(&error))?,
        };
        while let Some(&opcode) = rest.first() {
            let body = u64_at(rest, 1)
                .and_then(|length| rest[FRAME_BYTES as usize..].split_at_checked(length.try_into().ok()?));
            match body.filter(|_| opcode != 0) {
                Some((body, after)) => {
                    each(opcode, body)?;
                    rest = after;
                }
                None if block.kind == Kind::CutChunk => break,
                None => return Err(fault(&"a chunk does not hold whole records")),
            }
        }
        Ok(())
    }

    fn contents(&mut self, is_cut: bool) -> io::Result<&[u8]> {
        let Some((size, checksum, method, packed)) = header(&self.packed) else {
            return if is_cut {
                Ok(&[])
            } else {
                Err(io::Error::other("a chunk's header is longer than the chunk"))
            };
        };
        if size > MAX_RECORD_BYTES && !(is_cut && size == u64::MAX) {
            return Err(io::Error::other(format!(
                "a chunk claims {size} bytes, over the limit of {MAX_RECORD_BYTES}"
            )));
        }
        self.unpacked.clear();
        let mut through = |decompressor: &mut dyn Read| {
            unpack(decompressor, size.min(MAX_RECORD_BYTES), &mut self.unpacked)
        };
        let contents = match method {
            b"" => packed,
            b"zstd" => through(&mut zstd::Decoder::with_buffer(packed)?).map(|()| &*self.unpacked)?,
            b"lz4" => through(&mut lz4::Decoder::new(packed)?).map(|()| &*self.unpacked)?,
            _ => return Err(io::Error::other("a chunk is packed by neither zstd nor lz4")),
        };
        let is_intact = || {
            let mut sum = flate2::Crc::new();
            sum.update(contents);
            sum.sum() == checksum
        };
        if !is_cut && (contents.len() as u64 != size || checksum != 0 && !is_intact()) {
            return Err(io::Error::other("a chunk does not have its stated length or checksum"));
        }
        Ok(contents)
    }
}

/// A chunk's unpacked size, checksum and compression, and as much of its data as there is.
fn header(chunk: &[u8]) -> Option<(u64, u32, &[u8], &[u8])> {
    let (method, rest) = chunk.get(32..)?.split_at_checked(u32_at(chunk, 28)? as usize)?;
    let (length, packed) = (u64_at(rest, 0)?, rest.get(8..)?);
    Some((
        u64_at(chunk, 16)?,
        u32_at(chunk, 24)?,
        method,
        &packed[..length.min(packed.len() as u64) as usize],
    ))
}
