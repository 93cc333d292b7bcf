//! When to wake early and spin.

use rtrv_core::Duration;

use crate::protocol::Plan;

/// How many whole spins may come in a row, before the limit of half the time applies.
const BURST: u64 = 4;

/// How to pass the time until an instant.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Pause {
    Sleep(u64),
    Spin(u64),
}

/// Spins only just before a deadline, and half the time at most: a real-time thread that never sleeps is
/// throttled by the kernel, and its alarms with it.
pub(crate) struct Spinner {
    lead: u64,
    /// When the spins so far are matched by as much time without.
    repaid_at: u64,
}

impl Spinner {
    pub(super) fn new(lead: Duration) -> Self {
        Self { lead: lead.as_nanos(), repaid_at: 0 }
    }

    pub(super) fn pause(&self, now: u64, plan: Plan) -> Pause {
        let affordable = self.repaid_at.saturating_sub(BURST * self.lead);
        let begin = plan.deadline.saturating_sub(self.lead).max(affordable);
        if now < begin {
            Pause::Sleep(plan.wake_at.min(begin))
        } else {
            Pause::Spin(plan.wake_at.min(plan.deadline))
        }
    }

    pub(super) fn charge(&mut self, began: u64, ended: u64) {
        self.repaid_at = self.repaid_at.max(began) + 2 * ended.saturating_sub(began);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_spins_only_just_before_a_deadline() {
        let spinner = Spinner::new(Duration::from_nanos(100));
        let due = Plan { wake_at: 1000, deadline: 1000 };
        assert_eq!(spinner.pause(899, due), Pause::Sleep(900));
        assert_eq!(spinner.pause(900, due), Pause::Spin(1000));
        assert_eq!(spinner.pause(990, Plan { wake_at: 1000, ..Plan::IDLE }), Pause::Sleep(1000));
    }

    #[test]
    fn deadlines_that_are_always_near_get_half_the_time() {
        let (mut spinner, mut now, mut spun) = (Spinner::new(Duration::from_nanos(100)), 0, 0);
        while now < 1_000_000 {
            now = match spinner.pause(now, Plan { wake_at: now + 80, deadline: now + 80 }) {
                Pause::Sleep(until) => until,
                Pause::Spin(until) => {
                    spinner.charge(now, until);
                    spun += until - now;
                    until
                }
            };
        }
        assert!((499_000..501_000).contains(&spun), "{spun}");
    }
}
