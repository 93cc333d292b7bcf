//! The job with no library, for scale.

use crate::job::{Event, Monitor, LIMIT};

pub struct HandWritten {
    deadline: u64,
}

impl Monitor for HandWritten {
    const NAME: &str = "hand-written if";
    type Input = Event;

    fn new() -> Self {
        Self { deadline: u64::MAX }
    }

    fn input(&self, event: Event) -> Event {
        event
    }

    #[inline(always)]
    fn event(&mut self, event: Event) -> bool {
        let late = self.silence(event.time);
        self.deadline = if event.is_request { event.time + LIMIT } else { u64::MAX };
        late
    }

    fn silence(&mut self, time: u64) -> bool {
        time > self.deadline
    }
}
