//! Waking in time for deadlines that do not exist yet.
//!
//! A request sets a deadline and its response clears it. An alarm side that slept whenever it saw none would
//! need a kick for every request. So while a monitor is busy, it sleeps for less than such a deadline's lead.

use rtrv_core::internal::NEVER;

/// The shortest stride, in nanoseconds. It bounds the CPU time that this takes.
const SHORTEST: u64 = 100_000;
/// Strides without activity before the alarm side goes idle.
const PATIENCE: u64 = 16;

#[derive(Default)]
pub(super) struct Prediction {
    /// Set by the least lead since it was last idle.
    stride: Option<u64>,
    active_at: u64,
    activity: u64,
}

impl Prediction {
    /// When to look again. `activity` is any number that changes when the owner commits.
    pub(super) fn next(&mut self, now: u64, activity: u64, lead: Option<u64>) -> u64 {
        if activity != self.activity || lead.is_some() {
            (self.activity, self.active_at) = (activity, now);
        }
        // The margin is for an event that read the clock just before we did.
        let wanted = lead.map(|lead| (lead - lead / 8).max(SHORTEST));
        let least = self.stride.into_iter().chain(wanted).min();
        self.stride = least.filter(|stride| now.saturating_sub(self.active_at) / PATIENCE < *stride);
        self.stride.map_or(NEVER, |stride| now.saturating_add(stride))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_the_least_lead_while_busy_and_then_goes_idle() {
        let mut prediction = Prediction::default();
        assert_eq!(prediction.next(0, 1, None), NEVER);
        assert_eq!(prediction.next(0, 2, Some(800_000)), 700_000);
        assert_eq!(prediction.next(1_000_000_000, 3, Some(8_000_000)), 1_000_700_000);
        let wakes = std::iter::successors(Some(1_000_700_000), |&now| {
            Some(prediction.next(now, 3, None)).filter(|&next| next != NEVER)
        });
        assert_eq!(wakes.count() as u64, PATIENCE);
        assert_eq!(prediction.next(2_000_000_000, 4, Some(1)), 2_000_000_000 + SHORTEST);
    }
}
