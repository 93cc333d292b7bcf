//! A CAN log that is text.

use std::sync::LazyLock;

use regex_lite::Regex;
use rtrv_core::{Duration, Instant};

use super::asc::{self, Asc, Line};
use super::bus::Bus;
use super::candump;
use super::dbc::Dbc;
use crate::read::times::clock::{Clock, Stamp};
use crate::read::times::{self, Style};
use crate::read::translator::Translator;
use crate::read::unread::Unread;
use crate::{Format, ReadOptions};

const NO_TIME: &str = "these lines of candump's have no times: record with `candump -l` or `candump -ta`";
const DELTAS: &str = "the time falls, so these are the deltas of `candump -td`, which must not be sorted: record with \
    `candump -l`, or name the format `candump-deltas` to add them up";
/// Deltas fall within so many frames. Later, that is disorder between interfaces.
const FRAMES_THAT_TELL: u64 = 100;

/// The format of a line that only a CAN log has.
pub(crate) fn recognise(line: &str) -> Option<Format> {
    if candump::dropped(line).is_some() || candump::frame(&plain(line), &mut Vec::new()).is_some() {
        return Some(Format::Candump);
    }
    asc::is_its(line).then_some(Format::Asc)
}

/// Without the colours of `-c`, or the hard spaces of a web page.
fn plain(line: &str) -> std::borrow::Cow<'_, str> {
    static COLOUR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*m").expect("a valid expression"));
    if line.contains(['\x1b', '\u{a0}']) {
        COLOUR.replace_all(line, "").replace('\u{a0}', " ").into()
    } else {
        line.into()
    }
}

pub(crate) struct CanLog {
    format: Format,
    asc: Asc,
    bus: Bus,
    files: Vec<Dbc>,
    clock: Clock,
    data: Vec<u8>,
    latest: Instant,
    frames: u64,
    /// The first time was the zero that both `-td` and `-tz` begin with.
    may_be_deltas: bool,
    pub unread: Unread,
    is_cut: bool,
}

impl CanLog {
    pub(crate) fn new(format: Format, options: &ReadOptions) -> Self {
        let (asc, clock, data, unread) = Default::default();
        let (bus, files) = (Bus::new(options), options.dbc.clone());
        Self {
            format,
            asc,
            bus,
            files,
            clock,
            data,
            latest: Instant::ZERO,
            frames: 0,
            may_be_deltas: false,
            unread,
            is_cut: false,
        }
    }

    /// A line `is_unfinished` if the file ends inside it.
    pub(crate) fn parse(
        &mut self,
        number: u64,
        line: &str,
        is_unfinished: bool,
        translator: &mut Translator,
    ) -> Result<(), String> {
        let unknown = match self.format {
            Format::Asc => self.asc_line(line, translator)?,
            _ => self.candump_line(&plain(line), translator)?,
        };
        if let Some(looks_like_frame) = unknown {
            self.is_cut = is_unfinished;
            self.unread.count(number, line, looks_like_frame && !is_unfinished);
        }
        Ok(())
    }

    /// Of a line that it cannot read, it returns whether that looks like a frame.
    fn asc_line(&mut self, line: &str, translator: &mut Translator) -> Result<Option<bool>, String> {
        match self.asc.read(line, &mut self.data, &self.files) {
            Line::Timed(time, frame) => {
                let time = times::seconds(time)?;
                self.latest = if self.asc.is_relative { after(self.latest, time)? } else { time };
                if let Some(frame) = frame {
                    self.bus.take(&frame, (Ok(self.latest), Style::default()), translator)?;
                }
            }
            Line::Resumed => translator.batch.push_lost(None),
            Line::Header => {}
            Line::Unknown(looks_like_frame) => return Ok(Some(looks_like_frame)),
        }
        Ok(None)
    }

    fn candump_line(&mut self, line: &str, translator: &mut Translator) -> Result<Option<bool>, String> {
        let Some((stamp, frame)) = candump::frame(line, &mut self.data) else {
            let dropped = candump::dropped(line).inspect(|&count| translator.batch.push_lost(count));
            // `-e` explains an error frame on indented lines.
            let is_known = dropped.is_some() || line.starts_with(['\t', '#']) || line.trim().is_empty();
            return Ok((!is_known)
                .then(|| line.trim_start().starts_with('(') || line.contains('#') || line.contains("  [")));
        };
        let mut time = self.clock.read(stamp, None)?.map_err(|_| NO_TIME);
        if let Ok(time) = &mut time {
            self.may_be_deltas |=
                self.frames == 0 && matches!(stamp, Stamp::Seconds(text) if text.starts_with("000."));
            if self.format == Format::CandumpDeltas {
                *time = after(self.latest, *time)?;
            } else if self.may_be_deltas && *time < self.latest && self.frames < FRAMES_THAT_TELL {
                return Err(DELTAS.to_owned());
            }
            (self.latest, self.frames) = (*time, self.frames + 1);
        }
        if candump::is_overflow(&frame) {
            translator.batch.push_lost(None);
        }
        self.bus.take(&frame, (time, self.clock.style), translator).map(|()| None)
    }

    pub(crate) fn notes(&self) -> impl Iterator<Item = String> {
        let cut = self.is_cut.then(|| "the log is cut short inside its last line".to_owned());
        self.unread
            .note(&format!("could not be read as {}", self.format))
            .into_iter()
            .chain(cut)
            .chain(self.bus.notes())
    }
}

fn after(latest: Instant, delta: Instant) -> Result<Instant, String> {
    let sum = latest + Duration::from_nanos(delta.as_nanos());
    (sum < Instant::MAX).then_some(sum).ok_or_else(|| "the sum of the relative times is too large".to_owned())
}
