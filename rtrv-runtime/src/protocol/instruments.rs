//! What only some applications ask for: margins and the flight recorder.

use rtrv_core::internal::record::{Content, Entry, data_words, mark};
use rtrv_core::internal::{Data, Input, InstanceRef, Measure};
use rtrv_core::{Instant, Outcome};

use super::region::Region;
use super::ring::{Ring, RingWriter};
use super::tally::Tally;

/// Sees the steps that one commit will put in force. `()` does nothing, and costs nothing.
pub(super) trait Instrument {
    /// An instance is about to step at `now`.
    #[inline(always)]
    fn before(&mut self, _slot: usize, _instance: InstanceRef<'_, '_>, _now: Instant) {}
    /// Where its step is measured, if it is.
    #[inline(always)]
    fn measure(&mut self) -> Option<&mut Measure> {
        None
    }
    /// That instance has stepped.
    #[inline(always)]
    fn after(
        &mut self,
        _slot: usize,
        _instance: InstanceRef<'_, '_>,
        _: (Input, &Data<'_>),
        _: Outcome,
        _now: Instant,
    ) {
    }
    /// The steps are about to be committed as `generation`.
    #[inline(always)]
    fn propose(&mut self, _generation: u64) {}
    /// They are in force.
    #[inline(always)]
    fn committed(&mut self, _tally: &Tally) {}
    /// They will never be.
    fn withdraw(&mut self) {}
}

impl Instrument for () {}

pub(super) struct Instruments {
    pub writer: Option<RingWriter>,
    pub measures_margins: bool,
    /// The marks of the step in progress.
    marks: u8,
    /// Whether the call's event has an entry, and whether it had one before the commit in progress.
    is_recorded: [bool; 2],
    /// The deadline before the step in progress.
    deadline: u64,
    /// Whether that step may begin a key.
    may_inherit: bool,
    /// What the step in progress has tested.
    pub measure: Measure,
    /// Those of the commit in progress. There is room for one of each monitor.
    steps: Vec<Measured>,
    /// With margins, for each monitor and slot: the deadlines that are counted as running. A step may be undone and
    /// taken again, so its instance cannot tell.
    open: Vec<Box<[u16]>>,
}

struct Measured {
    monitor: usize,
    slot: usize,
    measure: Measure,
    open: u16,
    /// Its slack, if it has accepted an event.
    accepted: Option<Option<u64>>,
}

impl Instruments {
    pub(super) fn new(region: &Region, ring: Option<Ring>, measures_margins: bool) -> Self {
        let measured = region.programs().iter().filter(|_| measures_margins);
        Self {
            writer: ring.map(|ring| RingWriter::new(ring, region)),
            measures_margins,
            marks: 0,
            is_recorded: [false; 2],
            deadline: 0,
            may_inherit: false,
            measure: Measure::NONE,
            steps: Vec::with_capacity(region.places.len()),
            open: measured.map(|program| touched_counts(program.slots())).collect(),
        }
    }

    pub(super) fn is_idle(&self) -> bool {
        self.writer.is_none() && !self.measures_margins
    }

    /// Another call begins.
    #[inline(always)]
    pub(super) fn next_call(&mut self) {
        self.is_recorded = [false; 2];
    }

    /// [`mark::SAME_EVENT`], from the second entry of a call's event on.
    #[inline(always)]
    fn event_mark(&mut self) -> u8 {
        if std::mem::replace(&mut self.is_recorded[0], true) { mark::SAME_EVENT } else { 0 }
    }

    pub(super) fn over_capacity(&mut self, monitor: usize, event: u16, key: u64, now: Instant) {
        let (content, marks) = (Content::OverCapacity(event, key, now), self.event_mark());
        self.is_recorded[1] = true;
        if let Some(writer) = &mut self.writer {
            writer.add(Entry { monitor: monitor as u16, slot: 0, content, marks });
            writer.propose(None);
            writer.confirm();
        }
    }
}

/// Zeros whose pages are there, so that no event waits for one.
fn touched_counts(length: usize) -> Box<[u16]> {
    let mut counts: Box<[u16]> = vec![1; length].into();
    std::hint::black_box(&mut counts).fill(0);
    counts
}

#[inline(never)]
fn add_data(writer: &mut RingWriter, (monitor, slot): (u16, u32), mut words: impl Iterator<Item = u64>) {
    let pairs = std::iter::from_fn(|| Some([words.next()?, words.next().unwrap_or(0)]));
    for (pair, offset) in pairs.zip((0..).step_by(2)) {
        writer.add(Entry { monitor, slot, content: Content::Data(offset, pair), marks: 0 });
    }
}

impl Instrument for Instruments {
    #[inline(always)]
    fn propose(&mut self, generation: u64) {
        if let Some(writer) = &mut self.writer {
            writer.propose(Some(generation));
        }
    }

    #[inline(always)]
    fn before(&mut self, slot: usize, instance: InstanceRef<'_, '_>, now: Instant) {
        (self.deadline, self.measure) = (instance.deadline(), Measure::NONE);
        if let Some(writer) = &mut self.writer {
            self.may_inherit = instance.is_stopped() || instance.due() <= now.as_nanos();
            self.marks = writer.cover(slot, instance);
        }
    }

    #[inline(always)]
    fn measure(&mut self) -> Option<&mut Measure> {
        self.measures_margins.then_some(&mut self.measure)
    }

    #[inline(always)]
    fn after(
        &mut self,
        slot: usize,
        instance: InstanceRef<'_, '_>,
        (input, data): (Input, &Data<'_>),
        outcome: Outcome,
        now: Instant,
    ) {
        if !self.open.is_empty() && self.steps.len() < self.steps.capacity() {
            let has_slack = instance.deadline() > self.deadline;
            let slack = has_slack.then(|| self.deadline.saturating_sub(now.as_nanos() + 1));
            let accepted = (self.measures_margins && outcome == Outcome::Accepted).then_some(slack);
            self.measure.triggers += u32::from(instance.is_triggered_by(input));
            let measure = if self.measures_margins { self.measure } else { Measure::NONE };
            self.steps.push(Measured {
                monitor: instance.monitor(),
                slot,
                measure,
                open: instance.open() as u16,
                accepted,
            });
        }
        let is_event = input.event().is_some();
        let marks = self.marks | if is_event { self.event_mark() } else { 0 };
        if let Some(writer) = &mut self.writer {
            let (monitor, slot) = (instance.monitor() as u16, slot as u32);
            if is_event && instance.program().value_words() > 0 {
                let inherited = if self.may_inherit { data.inherited } else { &[] };
                add_data(writer, (monitor, slot), data_words(&Data { inherited, ..*data }, instance));
            }
            writer.add(Entry { monitor, slot, content: Content::Step(input, now), marks });
        }
    }

    #[inline(always)]
    fn committed(&mut self, tally: &Tally) {
        self.is_recorded[1] = self.is_recorded[0];
        if let Some(writer) = &mut self.writer {
            writer.confirm();
        }
        while let Some(Measured { monitor, slot, measure, open, accepted }) = self.steps.pop() {
            let counted = self.open.get_mut(monitor).and_then(|slots| slots.get_mut(slot));
            let before = counted.map_or(open, |counted| std::mem::replace(counted, open));
            tally.test(monitor, &measure, i64::from(open) - i64::from(before));
            accepted.inspect(|&slack| tally.accept(monitor, slack));
        }
    }

    fn withdraw(&mut self) {
        self.steps.clear();
        self.is_recorded[0] = self.is_recorded[1];
        if let Some(writer) = &mut self.writer {
            writer.withdraw();
        }
    }
}
