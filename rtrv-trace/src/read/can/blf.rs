//! Vector's binary log: objects, most often inside containers that zlib has packed.

use std::fmt::Write;
use std::io::{self, BufRead};
use std::ops::Range;

use flate2::bufread::ZlibDecoder;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use rtrv_core::Instant;

use super::bus::Bus;
use super::frame::{EXTENDED_FLAG, Frame, ID_MASK, Kind, Role};
use crate::ReadOptions;
use crate::read::bytes::{append, u16_at, u32_at, u64_at, unpack};
use crate::read::magic;
use crate::read::times::Style;
use crate::read::translator::Translator;

const SIGNATURE: &[u8] = b"LOBJ";
/// An object's signature, header size, header version, size and type.
const BASE_BYTES: usize = 16;
/// Up to the start time's end.
const FILE_HEADER_BYTES: u64 = 56;
const MAX_OBJECT_BYTES: u64 = 64 << 20;

const CAN_MESSAGE: u32 = 1;
const CAN_ERROR: u32 = 2;
const CONTAINER: u32 = 10;
const CAN_ERROR_EXT: u32 = 73;
const CAN_MESSAGE_2: u32 = 86;
const OVERRUN: u32 = 91;
const FD_MESSAGE: u32 = 100;
const FD_MESSAGE_64: u32 = 101;
const FD_ERROR_64: u32 = 104;
const DATA_LOST_BEGIN: u32 = 125;

pub(crate) struct Blf<R> {
    input: R,
    bus: Bus,
    /// Nanoseconds since 1970.
    start: u64,
    read: u64,
    stated_length: u64,
    packed: Vec<u8>,
    /// Unpacked objects, of which the last may go on in the next container.
    objects: Vec<u8>,
    at: usize,
    channel: (u16, String),
    /// How many objects have been read.
    pub count: u64,
    is_cut: bool,
}

impl<R: BufRead> Blf<R> {
    pub(crate) fn new(mut input: R, options: &ReadOptions) -> Result<Self, String> {
        let mut header = Vec::new();
        append(&mut input, FILE_HEADER_BYTES, &mut header).map_err(unreadable)?;
        let length =
            u32_at(&header, 4).map(u64::from).filter(|length| (FILE_HEADER_BYTES..1 << 16).contains(length));
        let length = length
            .filter(|_| header.starts_with(magic::BLF))
            .ok_or("this is not a BLF file: its header is wrong")?;
        if !append(&mut input, length - FILE_HEADER_BYTES, &mut header).map_err(unreadable)? {
            return Err("the BLF file is cut short inside its header".to_owned());
        }
        Ok(Self {
            input,
            bus: Bus::new(options),
            start: start_time(&header).unwrap_or(0),
            read: length,
            stated_length: u64_at(&header, 16).unwrap_or(0),
            packed: Vec::new(),
            objects: Vec::new(),
            at: 0,
            channel: (0, "0".to_owned()),
            count: 0,
            is_cut: false,
        })
    }

    /// Reads one object. Returns false at the end.
    pub(crate) fn next(&mut self, translator: &mut Translator) -> Result<bool, String> {
        let object = loop {
            if let Some(object) = self.whole_object()? {
                break &self.objects[object];
            }
            if !self.refill()? {
                let is_torn = self.objects.len() - self.at >= BASE_BYTES;
                if is_torn && !self.is_cut {
                    return Err(damaged("its last object is longer than the file"));
                }
                return Ok(false);
            }
        };
        self.count += 1;
        let of_type = u32_at(object, 12).unwrap_or(0);
        match of_type {
            // A request to send is not on the bus yet.
            FD_MESSAGE_64 if body(object).and_then(|body| body.get(34)) == Some(&2) => {}
            OVERRUN | DATA_LOST_BEGIN => translator.batch.push_lost(None),
            CAN_MESSAGE | CAN_MESSAGE_2 | FD_MESSAGE | FD_MESSAGE_64 | CAN_ERROR | CAN_ERROR_EXT
            | FD_ERROR_64 => {
                let mut padded = [0; 64];
                let (channel, frame) =
                    frame(of_type, object, &mut padded).ok_or_else(|| damaged("a frame is too short"))?;
                let time = time(object, self.start).ok_or_else(|| damaged("a frame's time is too large"))?;
                if channel != self.channel.0 {
                    self.channel.0 = channel;
                    self.channel.1.clear();
                    _ = write!(self.channel.1, "{channel}");
                }
                self.bus.take(
                    &Frame { interface: &self.channel.1, ..frame },
                    (Ok(time), Style::default()),
                    translator,
                )?;
            }
            _ => {}
        }
        Ok(true)
    }

    pub(crate) fn notes(&self) -> impl Iterator<Item = String> {
        let cut =
            format!("the file is cut short or was never closed: this is what its {} bytes hold", self.read);
        self.is_cut.then_some(cut).into_iter().chain(self.bus.notes())
    }

    fn whole_object(&mut self) -> Result<Option<Range<usize>>, String> {
        let rest = &self.objects[self.at..];
        if rest.len() < BASE_BYTES {
            return Ok(None);
        }
        // Each writer pads in its own way.
        let padding = (0..8).find(|&at| rest[at..].starts_with(SIGNATURE));
        let start = self.at + padding.ok_or_else(|| damaged("no object begins where the last one ends"))?;
        let Some(base) = self.objects.get(start..start + BASE_BYTES) else { return Ok(None) };
        let end = start + size(base)?;
        Ok((end <= self.objects.len()).then(|| {
            self.at = end;
            start..end
        }))
    }

    /// Appends the file's next object, unpacked. Returns false at its end.
    #[inline(never)]
    fn refill(&mut self) -> Result<bool, String> {
        self.objects.drain(..std::mem::take(&mut self.at));
        self.packed.clear();
        let mut is_whole = self.fetch(BASE_BYTES)?;
        for _ in 0..8 {
            if is_whole && !self.packed.starts_with(SIGNATURE) {
                self.packed.remove(0);
                is_whole = self.fetch(1)?;
            }
        }
        let is_unclosed = self.read > self.stated_length.saturating_add(8);
        // A crash may leave zeros where the data was to go.
        if !is_whole || is_unclosed && self.packed.iter().all(|&byte| byte == 0) {
            self.is_cut |= is_unclosed || self.read + 8 < self.stated_length;
            return Ok(false);
        }
        if !self.packed.starts_with(SIGNATURE) {
            return Err(damaged("no object begins where the last one ends"));
        }
        if !self.fetch(size(&self.packed)? - BASE_BYTES)? {
            if self.read == self.stated_length {
                return Err(damaged("an object is longer than the file"));
            }
            self.is_cut = true;
        }
        let (stated, before) = (u32_at(&self.packed, 24).unwrap_or(0), self.objects.len());
        match (u32_at(&self.packed, 12), u16_at(&self.packed, 16), self.packed.get(32..).unwrap_or_default())
        {
            (Some(CONTAINER), None | Some(0), contents) => self.objects.extend(contents),
            (Some(CONTAINER), Some(2), contents) => {
                let unpacked = unpack(ZlibDecoder::new(contents), MAX_OBJECT_BYTES, &mut self.objects);
                unpacked.map_err(|error| damaged(&format!("in a container, {error}")))?;
                if !self.is_cut && self.objects.len() - before < stated as usize {
                    return Err(damaged("a container holds less than it says"));
                }
            }
            (Some(CONTAINER), Some(method), _) => {
                return Err(damaged(&format!("a container is packed by method {method}")));
            }
            _ => self.objects.extend(&self.packed),
        }
        Ok(true)
    }

    fn fetch(&mut self, length: usize) -> Result<bool, String> {
        let before = self.packed.len();
        let is_whole = append(&mut self.input, length as u64, &mut self.packed).map_err(unreadable)?;
        self.read += (self.packed.len() - before) as u64;
        Ok(is_whole)
    }
}

fn size(base: &[u8]) -> Result<usize, String> {
    match u32_at(base, 8).unwrap_or(0).into() {
        size @ 16..=MAX_OBJECT_BYTES => Ok(size as usize),
        size => Err(damaged(&format!("an object claims {size} bytes, and the limit is {MAX_OBJECT_BYTES}"))),
    }
}

/// The header names no zone, so it counts as UTC.
fn start_time(header: &[u8]) -> Option<u64> {
    let part = |index: usize| i8::try_from(u16_at(header, 40 + 2 * index)?).ok();
    let (year, nanos) =
        (u16_at(header, 40)?.try_into().ok()?, i32::from(u16_at(header, 54)?).checked_mul(1_000_000)?);
    let civil = DateTime::new(year, part(1)?, part(3)?, part(4)?, part(5)?, part(6)?, nanos).ok()?;
    Offset::UTC.to_timestamp(civil).ok()?.as_nanosecond().try_into().ok()
}

fn time(object: &[u8], start: u64) -> Option<Instant> {
    let unit = if u32_at(object, 16)? == 1 { 10_000 } else { 1 };
    let nanos = u64_at(object, 24)?.checked_mul(unit)?.checked_add(start)?;
    (nanos <= Instant::MAX.as_nanos()).then(|| Instant::from_nanos(nanos))
}

fn body(object: &[u8]) -> Option<&[u8]> {
    object.get(usize::from(u16_at(object, 4)?).max(32)..)
}

/// A frame and its channel. `padded` takes data whose last zeros were left out.
fn frame<'a>(of_type: u32, object: &'a [u8], padded: &'a mut [u8; 64]) -> Option<(u16, Frame<'a>)> {
    let body = body(object)?;
    let header = object.len() - body.len();
    let channel = if matches!(of_type, FD_MESSAGE_64 | FD_ERROR_64) {
        (*body.first()?).into()
    } else {
        u16_at(body, 0)?
    };
    let (kind, is_sent, is_remote, code, data) = match of_type {
        CAN_MESSAGE | CAN_MESSAGE_2 => {
            let (flags, code) = (*body.get(2)?, *body.get(3)?);
            (
                Kind::Classic,
                flags & 1 != 0,
                flags & 0x80 != 0,
                code,
                body.get(8..8 + usize::from(code.min(8)))?,
            )
        }
        FD_MESSAGE => {
            let (flags, code, fd_flags, length) =
                (*body.get(2)?, *body.get(3)?, *body.get(13)?, *body.get(14)?);
            let kind = if fd_flags & 1 != 0 { Kind::Fd(fd_flags >> 1 & 3) } else { Kind::Classic };
            (kind, flags & 1 != 0, flags & 0x80 != 0, code, body.get(20..20 + usize::from(length.min(64)))?)
        }
        FD_MESSAGE_64 => {
            let (flags, direction, extension) =
                (u32_at(body, 12)?, *body.get(34)?, usize::from(*body.get(35)?));
            let end = if extension > 0 { extension.min(object.len()) } else { object.len() };
            let stored = object.get(header + 40..end).unwrap_or_default();
            let data = &mut padded[..usize::from(body[2].min(64))];
            data.iter_mut().zip(stored).for_each(|(byte, stored)| *byte = *stored);
            let kind = if flags & 0x1000 != 0 { Kind::Fd((flags >> 13 & 3) as u8) } else { Kind::Classic };
            (kind, direction != 0, flags & 0x10 != 0, body[1], &*data)
        }
        _ => return Some((channel, Frame { role: Role::Error, ..Frame::default() })),
    };
    let (role, data) = if is_remote { (Role::Remote(code.min(8)), &[][..]) } else { (Role::Data, data) };
    let id = u32_at(body, 4)? & (ID_MASK | EXTENDED_FLAG);
    Some((channel, Frame { interface: "", id, role, kind, is_sent: Some(is_sent), data }))
}

fn damaged(cause: &str) -> String {
    format!("the BLF file is damaged: {cause}")
}

fn unreadable(error: io::Error) -> String {
    format!("cannot read the trace: {error}")
}
