//! One round of the server: seal every ring, merge their events by stamp, and plan the next look.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use rtrv_core::internal::{KeyRange, Payload};
use rtrv_core::{Duration, Instant};

use super::judge::{Judge, Outlet};
use super::source::{Next, Source};

/// The most producers at a time, and one for the server's own events.
pub(super) const MOST_SOURCES: usize = 256 + 1;
/// The shortest time between two looks for events. It bounds the CPU time that those take.
const SHORTEST_STRIDE: Duration = Duration::from_micros(100);
/// The server goes idle when no event has come for this long. So a producer with a period of a second never kicks.
const PATIENCE: Duration = Duration::from_millis(1100);
/// It also looks this long before a deadline, so that the round at the deadline finds its CPU awake and its caches warm.
const LEAD: Duration = Duration::from_micros(150);
/// A round rests for this share of its length, so that a flood leaves CPU time over.
const REST: u64 = 8;
/// The share of a ring, in 65,536ths, that should fill between two looks.
const FILL: u64 = 1 << 14;

pub(super) struct Merge {
    pub judge: Judge,
    pub sources: Vec<Source>,
    /// The next thing of each source that has one in this round.
    fronts: BinaryHeap<Reverse<(Instant, usize)>>,
    payload: Box<Payload>,
    grace: Duration,
    /// The longest time between two looks while producers are at work.
    poll: Duration,
    /// Nothing is judged before this, so that the producers that were waiting for a server can connect.
    pub opens_at: Instant,
    /// When an event or a kick last came, and when the last round began.
    pub active_at: Option<Instant>,
    looked_at: Instant,
    pub has_ended: bool,
}

impl Merge {
    pub(super) fn new(judge: Judge, grace: Duration, poll: Duration, opens_at: Instant) -> Self {
        Self {
            judge,
            sources: Vec::with_capacity(MOST_SOURCES),
            fronts: BinaryHeap::with_capacity(MOST_SOURCES),
            payload: Box::new(Payload::NONE),
            grace,
            poll,
            opens_at,
            active_at: None,
            looked_at: Instant::ZERO,
            has_ended: false,
        }
    }

    /// Judges all that is known by now. Returns when to do that again, unless a producer kicks.
    pub(super) fn round(&mut self, clock: impl Fn() -> Instant, outlet: &impl Outlet) -> Instant {
        let (now, judged) = (clock(), self.judge.now());
        if now < self.opens_at || self.has_ended {
            return if self.has_ended { Instant::MAX } else { self.opens_at };
        }
        let is_idle = self.active_at.is_none_or(|active| now.since(active) > PATIENCE);
        let fills = self.sources.iter_mut().map(|source| source.collect(judged, is_idle, &clock));
        let fill = fills.max().unwrap_or(0);
        self.merge_until((now - self.grace).max(judged), outlet);
        let alarm = self.judge.scan(outlet);
        let waiting = self.sources.iter().filter_map(Source::due).min();
        let since = now.since(std::mem::replace(&mut self.looked_at, now));
        if fill > 0 {
            self.active_at = Some(now);
        }
        let look = (fill > 0 || !is_idle).then(|| now + self.stride(since, fill));
        // Events that wait out the grace period are merged in batches.
        let waiting = waiting.map(|due| (due + self.grace).max(now + self.stride(since, 0)));
        let (alarm, end) = (alarm + self.grace, clock());
        let ahead = Some(alarm - LEAD).filter(|&ahead| alarm < Instant::MAX && end + LEAD < ahead);
        let next = look.into_iter().chain(waiting).chain(ahead).fold(alarm, Instant::min);
        next.max(end + Duration::from_nanos(end.since(now).as_nanos() / REST))
    }

    /// An event that has not been seen must not have its deadline before the next look, nor find its ring full.
    fn stride(&self, since: Duration, fill: u64) -> Duration {
        let lead = self.judge.shortest_deadline.as_nanos();
        let filling = since.as_nanos().saturating_mul(FILL).checked_div(fill).filter(|_| fill > FILL / 4);
        Duration::from_nanos((lead - lead / 8).min(filling.unwrap_or(u64::MAX)))
            .min(self.poll)
            .max(SHORTEST_STRIDE)
    }

    /// Judges what has been collected, and silence up to `horizon`.
    pub(super) fn merge_until(&mut self, horizon: Instant, outlet: &impl Outlet) {
        let Self { judge, sources, fronts, payload, .. } = self;
        let due = |source: &Source| source.due().filter(|&due| due <= horizon);
        fronts.extend(
            sources.iter().enumerate().filter_map(|(index, source)| Some(Reverse((due(source)?, index)))),
        );
        while let Some(mut front) = fronts.peek_mut() {
            let Reverse((time, index)) = *front;
            let Some(source) = sources.get_mut(index) else { break };
            judge.advance(time, outlet);
            match source.pop(payload) {
                Some(Next::Event(event, stamp)) => {
                    judge.event((event, stamp), payload, source.sender, outlet)
                }
                Some(Next::Loss(loss)) => {
                    judge.suspend(source.among(loss.events), loss.keys, loss.until, outlet);
                    judge.suspend(source.among(loss.keyless), KeyRange::ALL, loss.until, outlet);
                }
                None => {}
            }
            match due(source) {
                Some(next) => *front = Reverse((next, index)),
                None => _ = PeekMut::pop(front),
            }
        }
        fronts.clear();
        judge.advance(horizon, outlet);
        sources.iter_mut().for_each(Source::release);
    }

    /// Ends the run now, and the monitors stay as they are then. If no producer `is_left`, no event is on its way.
    pub(super) fn finish(&mut self, is_left: bool, clock: impl Fn() -> Instant, outlet: &impl Outlet) {
        (self.opens_at, self.grace) = (Instant::ZERO, if is_left { self.grace } else { Duration::ZERO });
        self.round(&clock, outlet);
        // Silence is known no further than the grace period allows, or than the last event.
        while let Some(due) =
            self.sources.iter().filter_map(Source::due).max().filter(|_| self.grace > Duration::ZERO)
        {
            self.merge_until(due, outlet);
        }
        self.judge.scan(outlet);
        self.has_ended = true;
    }
}
