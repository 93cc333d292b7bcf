//! Replays a flight recording through the same step as the live monitor.

use std::collections::BTreeMap;
use std::fmt;

use rtrv_core::internal::record::{self, Content, Entry, Recording, RecordingError, mark};
use rtrv_core::internal::{Host, Input, NO_DATA, Program};
use rtrv_core::{Instant, MonitorTable, Recovery, Table, TableError, Verdict};

use super::collector::Collector;
use crate::Finding;
use crate::report::{Evidence, Instruments, Journal, Meter};

/// What a recording holds.
#[derive(Debug)]
#[non_exhaustive]
pub struct Replay<'t> {
    /// The live violations and warnings from the start of `span` on, in order of time.
    pub findings: Vec<Finding<'t>>,
    /// Each monitor's verdict. One may be [`Verdict::Violated`] by a violation from before `span`.
    pub verdicts: Vec<(MonitorTable<'t>, Verdict)>,
    /// For each of those, how much it was tested.
    pub evidence: Vec<Evidence>,
    /// The Unix time of instant zero in nanoseconds, if the recording says.
    pub epoch: Option<i64>,
    /// Whether it ran on the table inside the recording, which another release has laid out differently.
    pub is_on_own_table: bool,
    /// The first and last instant that it covers.
    pub span: (Instant, Instant),
    /// The events within `span`.
    pub events: u64,
    /// What the monitors did after a violation.
    pub recovery: Recovery,
    /// Whether older records had been overwritten.
    pub wrapped: bool,
    /// If the file was cut short: how many whole records it has, and how many it had.
    pub cut: Option<(u64, u64)>,
}

/// Why a recording cannot be replayed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum ReplayError {
    /// The file is no recording, or is damaged.
    Recording(RecordingError),
    /// The table inside it is.
    Table(TableError),
    /// It was made with another spec, in a file of this name.
    OtherSpec(String),
}

impl fmt::Display for ReplayError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Recording(cause) => cause.fmt(f),
            Self::Table(cause) => write!(f, "in the recording, {cause}"),
            Self::OtherSpec(file) => write!(
                f,
                "the recording was made with another spec, or other values of its constants; \
                 that spec's file was called `{}`",
                file.escape_debug()
            ),
        }
    }
}

impl std::error::Error for ReplayError {}

/// The recording in `bytes`, and the table that was running.
pub(super) fn open(bytes: &[u8]) -> Result<(Recording<'_>, Table<'_>), ReplayError> {
    let recording = Recording::from_bytes(bytes).map_err(ReplayError::Recording)?;
    Ok((recording, Table::from_bytes(recording.table).map_err(ReplayError::Table)?))
}

impl<'t> Replay<'t> {
    /// Whether a file that begins with `bytes` is a recording.
    pub fn is_recording(bytes: &[u8]) -> bool {
        bytes.starts_with(&record::MAGIC)
    }

    /// Replays the recording in `bytes`, which must have been made with the spec of `table`.
    pub fn new(table: Table<'t>, bytes: &'t [u8]) -> Result<Self, ReplayError> {
        Self::with_instruments(table, bytes, Instruments::default()).map(|(replay, _)| replay)
    }

    /// Like [`new`](Self::new), and gives back the journal of `instruments`.
    #[doc(hidden)]
    pub fn with_instruments(
        table: Table<'t>,
        bytes: &'t [u8],
        mut instruments: Instruments<'t>,
    ) -> Result<(Self, Option<Box<Journal<'t>>>), ReplayError> {
        let (recording, recorded) = open(bytes)?;
        // Checkpoints fit only the layout that was running, which a later compiler may not repeat.
        let is_alike = table.steps_like(recorded);
        let table = match (is_alike, table.fingerprint() == recorded.fingerprint()) {
            (true, _) => table,
            (false, true) => recorded,
            (false, false) => {
                let file = recorded.monitors().next().map_or("", |monitor| monitor.line().file);
                return Err(ReplayError::OtherSpec(file.to_owned()));
            }
        };
        let mut player = Player::new(table, &recording);
        let wrapped_at = Some(recording.header.from).filter(|&from| from > Instant::ZERO);
        instruments.journal.iter_mut().for_each(|journal| journal.begin(table, wrapped_at));
        instruments.watcher.take_if(|_| !is_alike);
        player.collector.instruments = instruments;
        for (index, entry) in recording.entries().enumerate() {
            let played = entry.and_then(|entry| player.play(entry).ok_or(RecordingError::Entry(index)));
            played.map_err(ReplayError::Recording)?;
        }
        Ok((
            Replay { is_on_own_table: !is_alike, ..player.finish(&recording) },
            player.collector.instruments.journal,
        ))
    }
}

struct Player<'t> {
    programs: Vec<Program<'t>>,
    /// The instances whose state is known, by monitor and slot.
    instances: BTreeMap<(usize, u32), Vec<u64>>,
    /// A checkpoint that is being put together.
    pieces: Vec<u64>,
    /// The data of the next step.
    data: Vec<u64>,
    collector: Collector<'t>,
    now: Instant,
    from: Instant,
    first: Option<Instant>,
    events: u64,
}

impl<'t> Player<'t> {
    fn new(table: Table<'t>, recording: &Recording<'_>) -> Self {
        Self {
            programs: table.monitors().map(MonitorTable::program).collect(),
            instances: BTreeMap::new(),
            pieces: Vec::new(),
            data: Vec::new(),
            collector: Collector::new(table.monitors().len(), recording.header.recovery),
            now: Instant::ZERO,
            from: recording.header.from,
            first: None,
            events: 0,
        }
    }

    /// `None` if the entry does not fit the table.
    fn play(&mut self, entry: Entry) -> Option<()> {
        let place = (usize::from(entry.monitor), entry.slot);
        let program =
            *self.programs.get(place.0).filter(|program| (entry.slot as usize) < program.slots())?;
        if let Some(time) = entry.content.time() {
            self.advance(entry, time);
        }
        match entry.content {
            Content::Checkpoint(offset, words) => {
                // The ring may have overwritten the first pieces.
                if usize::from(offset) != self.pieces.len() {
                    self.pieces.clear();
                }
                if usize::from(offset) == self.pieces.len() {
                    self.pieces.extend(words);
                }
                if self.pieces.len() >= program.words() {
                    self.instances.insert(place, self.pieces.drain(..).take(program.words()).collect());
                }
            }
            Content::Data(offset, words) => {
                self.data.truncate(offset.into());
                self.data.extend(words);
            }
            Content::OverCapacity(event, key, _) => {
                self.collector.over_capacity(program.table, event, key, self.now);
            }
            Content::Step(input, _) => {
                if entry.marks & mark::FRESH != 0 {
                    self.instances.insert(place, vec![0; program.words()]);
                }
                if let Some(words) = self.instances.get_mut(&place) {
                    let data = if input.event().is_some() { &self.data[..] } else { &[] };
                    record::with_data(data, program.instance(words), |instance, data| {
                        self.collector.apply(entry.slot as usize, instance, (input, data), &mut self.now);
                    });
                }
                self.data.clear();
            }
        }
        Some(())
    }

    /// Moves on to an entry's time, and counts it if it begins an event.
    fn advance(&mut self, entry: Entry, time: Instant) {
        self.now = time;
        let is_event = matches!(
            entry.content,
            Content::Step(Input::Event(_) | Input::Keyed(..) | Input::Check(_), _)
                | Content::OverCapacity(..)
        );
        if time >= self.from {
            if self.first.is_none() {
                // What came before was only replayed to find the instances' states.
                self.collector.meters.fill(Meter::new());
                self.first = Some(time);
            }
            self.events += u64::from(is_event && entry.marks & mark::SAME_EVENT == 0);
            self.collector.index = self.events.saturating_sub(1);
        }
    }

    fn finish(&mut self, recording: &Recording<'_>) -> Replay<'t> {
        let (header, whole, last) = (recording.header, recording.entries().len() as u64, self.now);
        let cut = (whole < recording.written).then_some((whole, recording.written));
        // Nothing is known of the time after a cut.
        self.now = if cut.is_some() { last.min(header.until) } else { header.until };
        let mut verdicts: Vec<_> = self.programs.iter().map(|program| (program.table, Verdict::Ok)).collect();
        let mut open = vec![0; verdicts.len()];
        for (&(monitor, slot), words) in &mut self.instances {
            let program = &self.programs[monitor];
            self.collector.apply(
                slot as usize,
                program.instance(words),
                (Input::Tick, &NO_DATA),
                &mut self.now,
            );
            verdicts[monitor].1 = verdicts[monitor].1.max(program.instance(&*words).verdict());
            open[monitor] += program.instance(words).open();
        }
        // Steps that were recorded while the ring was being copied count, but say nothing of the silent instances.
        let end = self.now;
        self.collector.end(end);
        let findings: Vec<_> =
            self.collector.drain().filter(|finding| finding.time() >= header.from).collect();
        for finding in &findings {
            if let Finding::Violation { violation, .. } = finding {
                verdicts[violation.monitor_index()].1 = Verdict::Violated;
            }
        }
        let wrapped = header.from > Instant::ZERO;
        let start = if wrapped { header.from } else { self.first.unwrap_or(end) };
        verdicts.retain(|(monitor, _)| self.collector.instruments.is_picked(monitor.index()));
        let evidence = |&(monitor, _): &(MonitorTable<'_>, _)| {
            self.collector.meters[monitor.index()].finish(monitor, open[monitor.index()])
        };
        Replay {
            findings,
            evidence: verdicts.iter().map(evidence).collect(),
            verdicts,
            epoch: header.epoch,
            is_on_own_table: false,
            span: (start, end.max(start)),
            events: self.events,
            recovery: header.recovery,
            wrapped,
            cut,
        }
    }
}
