//! What a 1 kHz loop does in one cycle: with each of the six contracts, and with the bare ways of arming.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, JoinHandle};

use rtrv_runtime::{Instant, Monitor, Outcome, Runtime, Spec, SpecEvent};

use crate::error::Result;
use crate::floors::ClockAndSwap;
use crate::os::{self, Timer};
use crate::timing::{BATCH, Path, Subject};

/// From `cycle` to the deadline of `command`, in every contract.
pub(crate) const LIMIT: u64 = 900_000;
const KEYS: u64 = 64;

pub(crate) trait Cycle {
    /// Reports the cycle's beginning, or its command. Returns whether that was accepted.
    fn event(&mut self, is_command: bool) -> bool;

    fn sleep_until(&mut self, instant: u64) {
        os::sleep_until(instant);
    }

    /// Begins afresh, with no deadline.
    fn restart(&mut self) {}

    /// Times a whole cycle. It is compiled for each type, as an application's loop would be.
    fn timed(&mut self, wakes_at: u64, work: u64) -> Option<u64> {
        self.sleep_until(wakes_at);
        let began = os::ticks();
        let is_begun = self.event(false);
        let first = os::ticks() - began;
        let until = os::ticks() + work;
        while os::ticks() < until {}
        let began = os::ticks();
        let is_commanded = self.event(true);
        let second = os::ticks() - began;
        (is_begun && is_commanded).then_some(first + second)
    }

    /// Returns how many events of a batch were not accepted.
    fn hot(&mut self) -> u64 {
        let refused =
            (0..BATCH / 2).map(|_| u64::from(!self.event(false)) + u64::from(!self.event(true))).sum();
        self.restart();
        refused
    }
}

/// Its events back to back.
pub(crate) struct Hot(pub Box<dyn Cycle>, pub u64);

impl Subject for Hot {
    fn batch(&mut self) {
        self.1 += self.0.hot();
    }

    fn refused(&self) -> u64 {
        self.1
    }
}

/// Where a monitor's steps come from, and how its loop sleeps.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Variant {
    Generated,
    Loaded,
    /// Generated steps, and a sleep that rtrv knows nothing of.
    PlainSleep,
}

pub(crate) trait Contract {
    const IS_KEYED: bool;
    type Event: SpecEvent + 'static;
    const EVENTS: [Self::Event; 2];
    fn spec() -> Spec<Self::Event>;
}

struct Monitored<E, F> {
    monitor: Monitor<E>,
    /// Gives the event, and whether it has a key.
    event: F,
    key: u64,
    carries_alarm: bool,
}

impl<E: SpecEvent, F: Fn(bool) -> (E, bool)> Cycle for Monitored<E, F> {
    #[inline(always)]
    fn event(&mut self, is_command: bool) -> bool {
        let (event, is_keyed) = (self.event)(is_command);
        if !is_keyed {
            return self.monitor.event(event) == Outcome::Accepted;
        }
        self.key += u64::from(!is_command);
        self.monitor.event_keyed(event, self.key % KEYS) == Outcome::Accepted
    }

    fn sleep_until(&mut self, instant: u64) {
        if self.carries_alarm {
            self.monitor.sleep_until(Instant::from_nanos(instant))
        } else {
            os::sleep_until(instant)
        }
    }

    fn restart(&mut self) {
        self.monitor.start();
    }
}

fn monitored<C: Contract>(runtime: &Runtime, variant: Variant) -> Result<Box<dyn Cycle>> {
    let carries_alarm = variant != Variant::PlainSleep;
    let mut cycle: Box<dyn Cycle> = if variant == Variant::Loaded {
        let spec = Spec::from_static(C::spec().table()?.as_bytes())?;
        let events = ["cycle", "command"].map(|name| spec.event(name).expect("an event of every contract"));
        let event = move |is_command: bool| (events[usize::from(is_command)], C::IS_KEYED);
        Box::new(Monitored { monitor: runtime.monitor(&spec)?, event, key: 0, carries_alarm })
    } else {
        let event = |is_command: bool| (C::EVENTS[usize::from(is_command)], C::IS_KEYED);
        Box::new(Monitored { monitor: runtime.monitor(&C::spec())?, event, key: 0, carries_alarm })
    };
    cycle.restart();
    Ok(cycle)
}

/// One of the six, by its name.
#[derive(Clone, Copy)]
pub(crate) struct Named {
    pub name: &'static str,
    pub is_keyed: bool,
    /// It cannot take its events back to back.
    pub is_periodic: bool,
    pub monitor: fn(&Runtime, Variant) -> Result<Box<dyn Cycle>>,
}

macro_rules! contracts {
    ($($module:ident = $name:literal, $is_keyed:literal, $is_periodic:literal;)*) => {
        $(mod $module {
            rtrv_runtime::include_spec!($name);

            impl super::Contract for Event {
                const IS_KEYED: bool = $is_keyed;
                type Event = Self;
                const EVENTS: [Self; 2] = [Self::Cycle, Self::Command];
                fn spec() -> rtrv_runtime::Spec<Self> {
                    SPEC
                }
            }
        })*
        pub(crate) const CONTRACTS: [Named; 6] =
            [$(Named { name: $name, is_keyed: $is_keyed, is_periodic: $is_periodic, monitor: monitored::<$module::Event> }),*];
    };
}

contracts! {
    response = "response", false, false;
    weakly = "weakly", false, false;
    readme = "readme", false, true;
    tutorial = "tutorial", false, true;
    keyed = "keyed", true, false;
    five = "five", false, false;
}

/// No events at all, so that timing it gives the cost of the timing.
pub(crate) struct Empty;

impl Cycle for Empty {
    #[inline(always)]
    fn event(&mut self, _: bool) -> bool {
        true
    }
}

/// The live floor at each event, with one way of keeping the deadline armed.
pub(crate) struct Bare {
    floor: ClockAndSwap,
    arming: BareArming,
}

pub(crate) enum BareArming {
    None,
    /// A thread that wakes every 7/8 of the deadline.
    Waking(#[expect(dead_code, reason = "it runs until it is dropped")] Waker),
    AtEvents(Timer),
    BeforeSleep(Timer),
}

impl Bare {
    pub(crate) fn boxed(arming: BareArming) -> Box<dyn Cycle> {
        Box::new(Self { floor: ClockAndSwap::default(), arming })
    }
}

impl Cycle for Bare {
    #[inline(always)]
    fn event(&mut self, is_command: bool) -> bool {
        if let BareArming::AtEvents(timer) = &self.arming {
            _ = timer.set(if is_command { 0 } else { os::now() + LIMIT });
        }
        self.floor.event()
    }

    fn sleep_until(&mut self, instant: u64) {
        if let BareArming::BeforeSleep(timer) = &self.arming {
            _ = timer.set(instant + LIMIT);
        }
        os::sleep_until(instant);
    }
}

pub(crate) struct Waker(Arc<AtomicBool>, Option<JoinHandle<()>>);

impl Waker {
    pub(crate) fn spawn(cpu: usize, priority: u8) -> Result<Self> {
        let (is_over, timer) = (Arc::new(AtomicBool::new(false)), Timer::new()?);
        let shared = Arc::clone(&is_over);
        let thread = thread::spawn(move || {
            _ = rtrv_runtime::thread::pin_to_cpu(cpu);
            _ = os::set_priority(priority);
            while !shared.load(Relaxed)
                && timer.set(os::now() + LIMIT / 8 * 7).and_then(|()| timer.wait()).is_ok()
            {}
        });
        Ok(Self(is_over, Some(thread)))
    }
}

impl Drop for Waker {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
        _ = self.1.take().map(JoinHandle::join);
    }
}
