//! What the alarm side does between two waits, whoever drives it.

use std::sync::Arc;

use rtrv_core::Duration;

use crate::hub::{Hub, Plan};

/// The longest wait. It bounds the lateness of an alarm whose owner was stopped before it could kick.
const LONGEST_WAIT: Duration = Duration::from_millis(100);
const SHORTEST_WAIT: Duration = Duration::from_micros(20);
/// After this many calls in a row the handler rests, so that one which feeds itself leaves CPU time over.
pub(crate) const CALLS_IN_A_ROW: usize = 64;
const REST: Duration = Duration::from_micros(200);

/// A hub has one at most, since only one party may write its bell.
pub(crate) struct Sentry {
    pub hub: Arc<Hub>,
    rests_until: u64,
}

impl Sentry {
    pub fn new(hub: Arc<Hub>) -> Self {
        Self { hub, rests_until: 0 }
    }

    /// Reports the misses that are due and runs the handler, with a scan after each call. The caller has just
    /// taken its kicks. It must come back at the next kick, or as the plan says.
    pub fn turn(&mut self) -> Plan {
        self.hub.stop_listening();
        let mut plan = self.look();
        if !self.hub.handler.is_set() {
            return plan;
        }
        let mut calls = 0;
        while self.hub.now().as_nanos() >= self.rests_until && self.hub.handle_one() {
            plan = self.look();
            calls += 1;
            if calls == CALLS_IN_A_ROW {
                self.rests_until = (self.hub.now() + REST).as_nanos();
                break;
            }
        }
        if !self.hub.listen() {
            plan.wake_at = plan.wake_at.min(self.rests_until);
        }
        plan
    }

    fn look(&self) -> Plan {
        let hub = &*self.hub;
        let mut plan = Plan::IDLE;
        plan.wake_at = match hub.poll_period {
            // The bell stays as it was made, late for nothing, so no event kicks.
            Some(period) => {
                plan = hub.survey();
                hub.pass_on_news();
                plan.wake_at.min((hub.now() + period).as_nanos())
            }
            None => {
                let latest = (hub.now() + LONGEST_WAIT).as_nanos();
                let scan = || {
                    plan = hub.survey();
                    plan.wake_at.min(latest)
                };
                match &hub.shared_bell {
                    // Words that keep changing under a supervisor must not keep it from sleeping.
                    Some(bell) => bell.round(scan).max((hub.now() + SHORTEST_WAIT).as_nanos()),
                    None => hub.bell.round(scan),
                }
            }
        };
        plan
    }
}
