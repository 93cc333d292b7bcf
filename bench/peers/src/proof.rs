//! Shows that a monitor does its job, before it is timed.

use crate::job::{good_trace, Event, Monitor, LIMIT};

/// The error says what the monitor got wrong.
pub type Proof = fn() -> Result<(), String>;

/// The mean of the last 100 speeds may reach 4, and no more.
pub fn mean<M: Monitor>() -> Result<(), String> {
    let (mut monitor, asked) = waiting::<M>(5000)?;
    let mut sample = |time, speed| monitor.event(monitor.input(Event { time, is_request: false, speed }));
    require::<M>(!(1..=100).any(|step| sample(asked + step, 3.0)), "refused a mean of 3")?;
    require::<M>(!(101..=150).any(|step| sample(asked + step, 5.0)), "refused a mean of 4")?;
    require::<M>(sample(asked + 151, 5.0), "missed a mean above 4")
}

/// A response needs a request at most 100 units before it, and no speed above 4 since.
pub fn since<M: Monitor>() -> Result<(), String> {
    for (gap, speed, is_bad) in [(LIMIT, 4.0, false), (LIMIT + 1, 4.0, true), (1, 4.5, true)] {
        let (mut monitor, asked) = waiting::<M>(5000)?;
        let found = monitor.event(monitor.input(Event { time: asked + gap, is_request: false, speed }));
        require::<M>(found == is_bad, &format!("misjudged a response after {gap} units at speed {speed}"))?;
    }
    Ok(())
}

/// A request, whose speed is above 3, is followed within 100 units by a response, whose speed is not.
pub fn deadline<M: Monitor>() -> Result<(), String> {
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
    monitor.event(monitor.input(Event { time, is_request: false, speed: 3.0 }))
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
        assert_eq!(deadline::<Faulty<100, true>>(), Ok(()));
        assert_eq!(deadline::<Faulty<100, false>>().unwrap_err(), "it missed a response that never came");
        assert_eq!(deadline::<Faulty<101, true>>().unwrap_err(), "it missed a response that never came");
        assert_eq!(deadline::<Faulty<99, true>>().unwrap_err(), "it refused a response at the deadline");
    }
}
