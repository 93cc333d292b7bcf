//! RTLola, run by `rtlola-interpreter` on the caller's thread.

use std::convert::Infallible;

use rtlola_interpreter::config::OfflineMode;
use rtlola_interpreter::input::ArrayFactory;
use rtlola_interpreter::monitor::TriggerMessages;
use rtlola_interpreter::time::{RelativeFloat, TimeRepresentation};
use rtlola_interpreter::{ConfigBuilder, Value};

use crate::job::{Event, Monitor, UNIT_NANOS};

/// The interpreter's own time, which it need not convert.
type Time = <RelativeFloat as TimeRepresentation>::InnerTime;
type Source = ArrayFactory<1, Infallible, [Value; 1]>;

pub struct InterpretedLola(rtlola_interpreter::Monitor<Source, OfflineMode<RelativeFloat>, TriggerMessages>);

fn any_trigger(verdicts: &[(Time, TriggerMessages)]) -> bool {
    verdicts.iter().any(|(_, messages)| !messages.is_empty())
}

impl Monitor for InterpretedLola {
    const NAME: &str = "rtlola-interpreter";
    type Input = (bool, Time);

    fn new() -> Self {
        let builder = ConfigBuilder::new().spec_str(include_str!("../../specs/interpreted.lola"));
        Self(builder.offline().with_array_events().with_verdict().monitor().unwrap())
    }

    fn input(&self, event: Event) -> Self::Input {
        (event.is_request, Time::from_nanos(event.time * UNIT_NANOS))
    }

    #[inline(always)]
    fn event(&mut self, (is_request, now): Self::Input) -> bool {
        let verdicts = self.0.accept_event([Value::Bool(is_request)], now).unwrap();
        any_trigger(&verdicts.timed) || !verdicts.event.is_empty()
    }

    fn silence(&mut self, time: u64) -> bool {
        any_trigger(&self.0.accept_time(Time::from_nanos(time * UNIT_NANOS)))
    }
}
