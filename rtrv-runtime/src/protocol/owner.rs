//! The live host of the general step: step, commit, and only then report.

use rtrv_core::internal::{Data, Host, Input, InstanceMut, InstanceRef, Measure, Sink, Taken};
use rtrv_core::{Instant, Kind, MonitorTable, Outcome, Recovery, Violation, Warning};

use super::channel::Sender;
use super::committer::Committer;
use super::instance::{Claim, Side, Version};
use super::instruments::{Instrument, Instruments};
use super::link::Link;
use super::memory::{Memory, touched_words};
use super::region::Status;
use super::tally::Count;

#[repr(C)]
pub(super) struct Owner<L> {
    pub committer: Committer<L>,
    pub instruments: Box<Instruments>,
    /// Whether the call in progress has a supplied stamp, and not a reading of the clock.
    pub is_stamped: bool,
    /// Whether the owner sets its timer at the end of each call, and wakes nobody before that.
    pub is_eager: bool,
    /// Whether the alarm side has claimed a report, which it may still be making.
    pub is_overtaken: bool,
    pub scratch: Box<[u64]>,
    sender: Option<Sender>,
}

impl<L: Link> Owner<L> {
    pub(super) fn new(memory: Memory, link: L, margins: bool) -> Self {
        let Memory { region, channel, ring } = memory;
        Self {
            instruments: Box::new(Instruments::new(&region, ring, margins)),
            is_stamped: false,
            is_eager: false,
            is_overtaken: false,
            scratch: touched_words(region.widest()),
            sender: channel.map(|channel| Sender::new(channel, &region)),
            committer: Committer::new(region, link),
        }
    }

    /// When a step of `instance` counts. A report that the alarm side may have made must stand.
    fn instant_for(&self, instance: InstanceRef<'_, '_>, now: &mut Instant) -> Instant {
        let floor = self.committer.floor;
        if !self.is_stamped {
            *now = Instant::from_nanos(floor).max(*now);
        }
        // A supplied stamp is moved for this instance alone.
        let reported = if instance.quiet_until() <= floor { instance.deadline().min(floor) } else { 0 };
        Instant::from_nanos(reported).max(*now)
    }

    /// Tells the supervisor of a violation. A miss is known by the version that it ends.
    fn send(&mut self, source: usize, missed: Option<Version>, violation: &Violation<'static>) {
        if self.sender.as_mut().is_some_and(|sender| sender.send(source, missed, violation)) {
            self.committer.link.kick(Side::Supervisor);
        }
    }

    fn violation(&mut self, source: usize, kind: Kind, violation: Violation<'static>) {
        if kind != Kind::Deadline {
            self.send(source, None, &violation);
        }
        self.committer.region.tally.count(violation.monitor_index(), Count::Found);
        self.committer.link.violation(source, violation);
    }

    /// Sees to it that an owner that is killed loses no violation. Nothing can undo a miss, so that is sent before
    /// its step is committed. Any other is drafted.
    #[cold]
    fn send_ahead(
        &mut self,
        (monitor, slot): (usize, usize),
        version: Version,
        [miss, other]: &[Option<Violation<'static>>; 2],
    ) -> Option<()> {
        let region = &self.committer.region;
        let source = region.source(monitor, Some(slot));
        let is_claimed = region.locate(monitor, slot)?.claimed(Side::Supervisor, version).missed;
        if let Some(miss) = miss.as_ref().filter(|_| !is_claimed) {
            self.send(source, Some(version), miss);
        }
        self.sender.as_ref()?.draft(source, self.committer.next_generation(), other.as_ref()?)
    }

    /// Runs a committed step again from `version`, this time to report what the alarm side has not.
    #[cold]
    fn report(
        &mut self,
        slot: usize,
        after: InstanceRef<'_, 'static>,
        version: Version,
        (input, data, at): (Input, &Data<'_>, Instant),
    ) {
        let mut scratch = std::mem::take(&mut self.scratch);
        let (region, monitor) = (&self.committer.region, after.monitor());
        if let Some((shared, words)) =
            region.locate(monitor, slot).zip(scratch.get_mut(..after.words().len()))
        {
            shared.read(version, words);
            let claimed = shared.claim(Side::Runtime, version, Claim::ALL);
            let (source, recovery) = (region.source(monitor, Some(slot)), region.recovery);
            if claimed.missed {
                region.tally.count(monitor, Count::Settled);
            }
            self.is_overtaken |= claimed != Claim::default();
            let mut reports = Reports { owner: self, source, claimed };
            after.program().instance(words).apply_with(input, data, at, recovery, &mut reports);
        }
        self.scratch = scratch;
    }

    fn note_violation(&self) {
        if self.recovery() == Recovery::Latch {
            self.committer.region.set_status(Status::Latched);
        }
    }
}

impl<L: Link> Host<'static> for Owner<L> {
    fn recovery(&self) -> Recovery {
        self.committer.region.recovery
    }

    fn apply(
        &mut self,
        slot: usize,
        mut instance: InstanceMut<'_, 'static>,
        (input, data): (Input, &Data<'_>),
        now: &mut Instant,
    ) -> Outcome {
        let (monitor, is_event) = (instance.monitor(), matches!(input, Input::Event(_) | Input::Keyed(..)));
        if self.is_stamped && is_event && !instance.is_stopped() && now.as_nanos() < instance.since() {
            self.committer.region.tally.count(monitor, Count::Stale);
            return Outcome::Stale;
        }
        loop {
            let at = self.instant_for(instance.as_ref(), now);
            let mut found = Found {
                anything: false,
                kept: self.sender.as_ref().map(|_| [None; 2]),
                measure: Measure::NONE,
            };
            self.instruments.before(slot, instance.as_ref(), at);
            let outcome = instance.apply_with(input, data, at, self.recovery(), &mut found);
            self.instruments.measure = found.measure;
            self.instruments.after(slot, instance.as_ref(), (input, data), outcome, at);
            let Some(version) = self.committer.stage(slot, instance.as_ref(), true) else { return outcome };
            if let Some(kept) = found.kept.as_ref().filter(|_| found.anything) {
                self.send_ahead((monitor, slot), version, kept);
            }
            self.instruments.propose(self.committer.next_generation());
            if self.committer.commit([monitor].into_iter()) {
                self.instruments.committed(&self.committer.region.tally);
                if !self.is_eager {
                    self.committer.wake(at);
                }
                match outcome {
                    Outcome::Skipped => self.skipped(instance.program().table),
                    Outcome::Violation => self.note_violation(),
                    _ => {}
                }
                if found.anything {
                    self.report(slot, instance.as_ref(), version, (input, data, at));
                }
                return outcome;
            }
            self.instruments.withdraw();
            self.sender.iter().for_each(Sender::withdraw_draft);
            self.committer.restore(slot, instance.program().instance(instance.words_mut()));
            if !self.is_stamped {
                *now = self.committer.link.now();
            }
        }
    }

    fn over_capacity(&mut self, monitor: MonitorTable<'static>, event: u16, key: u64, now: Instant) {
        let source = self.committer.region.source(monitor.index(), None);
        let violation = Violation::over_capacity(monitor, now, event, key);
        self.sender.as_ref().and_then(|sender| sender.draft(source, 0, &violation));
        self.instruments.over_capacity(monitor.index(), event, key, now);
        self.note_violation();
        self.violation(source, Kind::Capacity, violation);
    }

    fn skipped(&mut self, monitor: MonitorTable<'static>) {
        self.committer.region.tally.count(monitor.index(), Count::Skipped);
    }
}

/// Notes that a step has something to report, should it be committed.
struct Found {
    anything: bool,
    /// Room for a miss and for another violation, if a supervisor wants them.
    kept: Option<[Option<Violation<'static>>; 2]>,
    measure: Measure,
}

impl Sink<'static> for Found {
    fn violation(&mut self, kind: Kind, build: impl FnOnce() -> Violation<'static>) {
        self.anything = true;
        if let Some([miss, other]) = &mut self.kept {
            *if kind == Kind::Deadline { miss } else { other } = Some(build());
        }
    }

    fn warning(&mut self, _: Warning<'static>) {
        self.anything = true;
    }

    fn edge(&mut self, taken: &Taken<'_, '_>) {
        self.measure.edge(taken);
    }
}

/// Passes on everything that the alarm side has not claimed.
struct Reports<'o, L> {
    owner: &'o mut Owner<L>,
    source: usize,
    claimed: Claim,
}

impl<L: Link> Sink<'static> for Reports<'_, L> {
    fn violation(&mut self, kind: Kind, build: impl FnOnce() -> Violation<'static>) {
        if !(self.claimed.missed && kind == Kind::Deadline) {
            self.owner.violation(self.source, kind, build());
        }
    }

    fn warning(&mut self, warning: Warning<'static>) {
        if let Some(left) = self.claimed.warnings.checked_sub(1) {
            self.claimed.warnings = left;
        } else {
            self.owner.committer.region.tally.count(warning.monitor_index(), Count::Warnings);
            self.owner.committer.link.warning(warning);
        }
    }
}
