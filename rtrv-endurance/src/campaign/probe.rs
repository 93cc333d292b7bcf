//! The response time in each heartbeat, and step 2's rule for when it has risen.

use rtrv_core::Instant;

use super::Setup;
use crate::soak::log::Heartbeat;

/// So many heartbeats that show only other monitors mean a misspelt name, which must not cost a whole run.
const PATIENCE: usize = 5;

/// Follows a run, live or from its log.
pub(super) struct Probe<'s> {
    setup: &'s Setup,
    /// In nanoseconds.
    pub responses: Vec<(Instant, f64)>,
    /// The checks that are over, and the responses that they took.
    checked: (u64, usize),
    first_mean: Option<f64>,
    strangers: usize,
    pub has_risen: bool,
}

impl<'s> Probe<'s> {
    pub(super) fn new(setup: &'s Setup) -> Self {
        Self {
            setup,
            responses: Vec::new(),
            checked: (0, 0),
            first_mean: None,
            strangers: 0,
            has_risen: false,
        }
    }

    /// Fails if the heartbeat shows that the campaign's monitor or deadline is wrong.
    pub(super) fn add(&mut self, beat: &Heartbeat) -> Result<(), String> {
        self.measure(beat)?;
        let checks = beat.time.as_nanos() / self.setup.check_every.as_nanos();
        let fresh = &self.responses[self.checked.1..];
        if checks > self.checked.0 && !fresh.is_empty() {
            let mean = fresh.iter().map(|response| response.1).sum::<f64>() / fresh.len() as f64;
            self.has_risen |= mean > (1.0 + self.setup.tolerated_rise) * *self.first_mean.get_or_insert(mean);
        }
        if checks > self.checked.0 {
            self.checked = (checks, self.responses.len());
        }
        Ok(())
    }

    fn measure(&mut self, beat: &Heartbeat) -> Result<(), String> {
        let Setup { monitor: name, deadline, .. } = self.setup;
        let Some(monitor) = beat.monitors.iter().find(|monitor| monitor.monitor == *name) else {
            self.strangers += usize::from(self.responses.is_empty() && !beat.monitors.is_empty());
            let names: Vec<_> = beat.monitors.iter().map(|monitor| monitor.monitor.as_str()).collect();
            let cause = || format!("the application has no monitor `{name}`, only `{}`", names.join("`, `"));
            return if self.strangers < PATIENCE { Ok(()) } else { Err(cause()) };
        };
        if let Some(slack) = monitor.least_slack.filter(|slack| slack > deadline) {
            return Err(format!("`{name}` had a slack of {slack}, so its `deadline` cannot be {deadline}"));
        }
        let slack = match monitor.mean_slack {
            // A heartbeat in the middle of an event can overstate the mean.
            Some(slack) => slack.min(*deadline).as_nanos(),
            // Every reply was late, by an amount that nobody measured.
            None if monitor.violations > 0 => 0,
            None => return Ok(()),
        };
        self.responses.push((Instant::ZERO + beat.time, (deadline.as_nanos() - slack) as f64));
        Ok(())
    }
}
