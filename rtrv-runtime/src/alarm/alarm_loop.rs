//! What the alarm side does between two waits, whoever drives it.

use std::sync::Arc;

use rtrv_core::Duration;

use super::handler_mask::HandlerMask;
use super::state::RuntimeState;
use crate::protocol::Plan;

/// The longest wait. It bounds the lateness of an alarm whose owner was stopped before it could kick.
const LONGEST_WAIT: Duration = Duration::from_millis(100);
/// A server's producers kick before they publish, so it needs no such bound.
const LONGEST_WAIT_OF_A_SERVER: Duration = Duration::from_secs(10);
const SHORTEST_WAIT: Duration = Duration::from_micros(20);
/// After this many calls in a row the handler rests, so that one which feeds itself leaves CPU time over.
pub(crate) const CALLS_IN_A_ROW: usize = 64;
const REST: Duration = Duration::from_micros(200);

/// A runtime has one at most, since only one party may write the wake-up times.
pub(crate) struct AlarmLoop {
    pub state: Arc<RuntimeState>,
    rests_until: u64,
    /// Only the alarm thread has one. The application's threads keep their masks.
    mask: Option<HandlerMask>,
}

impl AlarmLoop {
    pub(super) fn new(state: Arc<RuntimeState>, mask: Option<HandlerMask>) -> Self {
        Self { state, rests_until: 0, mask }
    }

    /// Reports the misses that are due and runs the handler, with a scan after each call. The caller has just
    /// taken its kicks. It must come back at the next kick, or as the plan says.
    pub(super) fn turn(&mut self) -> Plan {
        self.state.stop_listening();
        let mut plan = self.round();
        if !self.state.handler.is_set() {
            return plan;
        }
        let mut calls = 0;
        while self.state.now().as_nanos() >= self.rests_until && self.handle_one() {
            plan = self.round();
            calls += 1;
            if calls == CALLS_IN_A_ROW {
                self.rests_until = (self.state.now() + REST).as_nanos();
                break;
            }
        }
        self.mask.iter_mut().for_each(HandlerMask::refresh);
        if !self.state.listen() {
            plan.wake_at = plan.wake_at.min(self.rests_until);
        }
        plan
    }

    fn handle_one(&self) -> bool {
        match &self.mask {
            Some(mask) => !self.state.violations.is_empty() && mask.during(|| self.state.handle_one()),
            None => self.state.handle_one(),
        }
    }

    fn round(&self) -> Plan {
        let began = self.state.now();
        let longest = self.state.task.get().map_or(LONGEST_WAIT, |_| LONGEST_WAIT_OF_A_SERVER);
        let mut plan = self.state.round((began + self.state.poll_period.unwrap_or(longest)).as_nanos());
        self.state.pass_on_news();
        // Words that keep changing must not keep this thread from sleeping.
        if plan.wake_at <= began.as_nanos() {
            plan.wake_at = (self.state.now() + SHORTEST_WAIT).as_nanos();
        }
        plan
    }
}
