//! Which event follows which, among those of one key or of none, and how soon.

use rtrv_trace::Recent;
use rustc_hash::FxHashMap;

use super::spread::{Line, Spread};
use super::subject::Subject;

/// The keys that are sure to be remembered, the events of each, and those without a key.
const KEYS: usize = 1 << 16;
const EVENTS_OF_A_KEY: usize = 16;
const KEYLESS_EVENTS: usize = 256;
const LIVE_PAIRS: usize = 8192;

/// The places of a trigger and a response, and whether they have keys.
pub(crate) type Link = (usize, usize, bool);

#[derive(Default)]
pub(crate) struct Pair {
    pub latencies: Spread,
    /// The response's gaps against the trigger's. They go together if one causes the other.
    pub gaps: Line,
    /// The triggers that were still open when a run ended, and the longest that one had waited.
    pub open: u64,
    pub longest_open: f64,
    /// The most triggers that were open at once.
    pub peak: u64,
}

/// The last time that a key had an event.
#[derive(Clone, Copy)]
struct Seen {
    subject: usize,
    time: u64,
    gap: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Pairs {
    /// From the earliest to the latest.
    keyless: Vec<Seen>,
    by_key: Recent<u64, Vec<Seen>, KEYS>,
    /// `None` is for a pair that has been ruled out.
    all: FxHashMap<Link, Option<Box<Pair>>>,
    live: usize,
}

impl Pairs {
    pub(crate) fn add(&mut self, subjects: &mut [Subject], subject: usize, key: Option<u64>, time: u64) {
        let (seen, room) = match key {
            Some(key) => (self.by_key.entry(key, Vec::new), EVENTS_OF_A_KEY),
            None => (&mut self.keyless, KEYLESS_EVENTS),
        };
        let place = seen.iter().rposition(|seen| seen.subject == subject);
        let before = place.map(|place| seen.remove(place));
        let gap = before.map(|before| time - before.time);
        if key.is_some() {
            subjects[subject].keys.add(gap, before.and_then(|before| before.gap));
        }
        if seen.len() == room {
            return;
        }
        for trigger in &seen[place.unwrap_or(0)..] {
            let is_affordable = self.live < LIVE_PAIRS;
            let slot = self.all.entry((trigger.subject, subject, key.is_some())).or_insert_with(|| {
                self.live += usize::from(is_affordable);
                is_affordable.then(Box::default)
            });
            let Some(pair) = slot else { continue };
            let open = subjects[trigger.subject].count - pair.latencies.count - pair.open;
            if open > 1 && key.is_none() {
                (*slot, self.live) = (None, self.live - 1);
                continue;
            }
            pair.peak = pair.peak.max(open);
            pair.latencies.add((time - trigger.time) as f64);
            if let Some((of_trigger, own)) = trigger.gap.zip(gap) {
                pair.gaps.add(of_trigger as f64, own as f64);
            }
        }
        seen.push(Seen { subject, time, gap });
    }

    pub(crate) fn end_run(&mut self, subjects: &mut [Subject], end: u64) {
        let mut responses = FxHashMap::<_, Vec<_>>::default();
        for (&(trigger, response, is_keyed), pair) in &mut self.all {
            responses
                .entry((trigger, is_keyed))
                .or_default()
                .extend(pair.as_mut().map(|pair| (response, pair)));
        }
        for (seen, is_keyed) in self.by_key.values().map(|seen| (seen, true)).chain([(&self.keyless, false)])
        {
            for (place, trigger) in seen.iter().enumerate() {
                let silence = (end - trigger.time) as f64;
                if is_keyed {
                    subjects[trigger.subject].keys.end(silence);
                }
                for (response, pair) in responses.get_mut(&(trigger.subject, is_keyed)).into_iter().flatten()
                {
                    if !seen[place..].iter().any(|later| later.subject == *response) {
                        (pair.open, pair.longest_open) = (pair.open + 1, pair.longest_open.max(silence));
                    }
                }
            }
        }
        let has_forgotten = self.by_key.has_forgotten();
        subjects.iter_mut().for_each(|subject| subject.keys.end_run(has_forgotten));
        (self.keyless, self.by_key) = Default::default();
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (Link, &Pair)> {
        self.all.iter().filter_map(|(&link, pair)| Some((link, pair.as_deref()?)))
    }
}
