//! Shows that a monitor does the job, before it is timed.

use crate::job::{good_trace, Event, Monitor, LIMIT};

/// The error says what the monitor got wrong.
pub fn prove<M: Monitor>() -> Result<(), String> {
    // A fresh monitor, a used one, and one whose buffers have wrapped many times.
    for answered in [0, 1, 5000] {
        let (mut monitor, asked) = waiting::<M>(answered)?;
        require::<M>(!monitor.silence(asked + LIMIT - 1), "raised an alarm before the deadline")?;
        require::<M>(monitor.silence(asked + LIMIT + 1), "missed a response that never came")?;

        let (mut monitor, asked) = waiting::<M>(answered)?;
        require::<M>(respond(&mut monitor, asked + LIMIT + 1), "missed a response that came a unit late")?;

        let (mut monitor, asked) = waiting::<M>(answered)?;
        require::<M>(!respond(&mut monitor, asked + LIMIT), "refused a response at the deadline")?;
        require::<M>(!monitor.silence(asked + 10 * LIMIT), "raised an alarm with no request open")?;
    }
    Ok(())
}

/// A monitor that has seen `answered` good pairs and one more request, with that request's time.
fn waiting<M: Monitor>(answered: usize) -> Result<(M, u64), String> {
    let (mut monitor, mut asked) = (M::new(), 0);
    for event in good_trace(LIMIT).take(2 * answered + 1) {
        require::<M>(!monitor.event(monitor.input(event)), "raised an alarm on the good trace")?;
        asked = event.time;
    }
    Ok((monitor, asked))
}

fn respond(monitor: &mut impl Monitor, time: u64) -> bool {
    monitor.event(monitor.input(Event { time, is_request: false }))
}

fn require<M: Monitor>(holds: bool, fault: &str) -> Result<(), String> {
    if holds {
        Ok(())
    } else {
        Err(format!("{} {fault}", M::NAME))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// It allows `ALLOWED` units, and may look at the time only when an event comes.
    struct Faulty<const ALLOWED: u64, const HAS_TIMER: bool>(Option<u64>);

    impl<const ALLOWED: u64, const HAS_TIMER: bool> Monitor for Faulty<ALLOWED, HAS_TIMER> {
        const NAME: &str = "it";
        type Input = Event;

        fn new() -> Self {
            Self(None)
        }

        fn input(&self, event: Event) -> Event {
            event
        }

        fn event(&mut self, event: Event) -> bool {
            let asked = std::mem::replace(&mut self.0, event.is_request.then_some(event.time));
            asked.is_some_and(|asked| event.time > asked + ALLOWED)
        }

        fn silence(&mut self, time: u64) -> bool {
            HAS_TIMER && self.0.is_some_and(|asked| time > asked + ALLOWED)
        }
    }

    #[test]
    fn only_the_whole_job_passes() {
        assert_eq!(prove::<Faulty<100, true>>(), Ok(()));
        assert_eq!(prove::<Faulty<100, false>>().unwrap_err(), "it missed a response that never came");
        assert_eq!(prove::<Faulty<101, true>>().unwrap_err(), "it missed a response that never came");
        assert_eq!(prove::<Faulty<99, true>>().unwrap_err(), "it refused a response at the deadline");
    }
}
