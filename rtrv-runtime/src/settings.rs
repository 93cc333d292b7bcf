//! The kinds of driver, alarm and arming, and which of them go together.

use std::fmt;

use rtrv_core::Duration;

use crate::Error;

/// What runs the alarm side. It follows from the call that ends the [`Builder`](crate::Builder).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Driver {
    /// The runtime's own alarm thread.
    Thread,
    /// The application's event loop, through a [`Descriptor`](crate::Descriptor).
    Descriptor,
    /// A [`ManualClock`](crate::ManualClock).
    Manual,
}

/// What the alarm side sleeps on. Both take absolute times on CLOCK_MONOTONIC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Alarm {
    /// A timerfd. On PREEMPT_RT it expires in a kernel thread of low priority, which others can hold up.
    Timerfd,
    /// A futex wait. It cannot be armed eagerly, and a descriptor gets a thread for it.
    Futex,
}

/// How the alarm side learns of a new deadline. Verdicts are the same in every case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Arming {
    /// An event publishes its deadline in memory, and enters the kernel only if the alarm thread would sleep
    /// through it. That thread wakes about once for each deadline's length.
    Lazy,
    /// An event that changes its deadline sets a timerfd, and the alarm thread sleeps until there is a miss.
    /// A spec with keys is armed lazily all the same, and so are a runtime's `Monitor`s beyond the first 64.
    Eager,
    /// The alarm side looks at this period, from 50 µs to 10 s, and at the deadlines that it has seen. An
    /// event never enters the kernel, and a report can be up to one period late.
    Poll(Duration),
}

impl fmt::Display for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Thread => "thread",
            Self::Descriptor => "descriptor",
            Self::Manual => "manual",
        })
    }
}

impl fmt::Display for Alarm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Timerfd => "timerfd",
            Self::Futex => "futex",
        })
    }
}

impl fmt::Display for Arming {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lazy => f.pad("lazy"),
            Self::Eager => f.pad("eager"),
            Self::Poll(period) => f.pad(&format!("poll every {period}")),
        }
    }
}

/// What the application has asked for.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Settings {
    pub priority: Option<u8>,
    pub cpu: Option<usize>,
    pub allow_degraded: bool,
    pub alarm: Option<Alarm>,
    pub arming: Option<Arming>,
    pub spin: Option<Duration>,
}

impl Settings {
    /// Refuses what cannot work, for a caller that may run on `own_cpus`.
    pub(crate) fn check(&self, driver: Driver, own_cpus: &[usize]) -> Result<(), Error> {
        let outside = |span: Option<Duration>, least, most| {
            span.is_some_and(|span| span < Duration::from_micros(least) || span > Duration::from_millis(most))
        };
        let (threadless, spins) = (driver != Driver::Thread, self.spin.is_some());
        let (futex, eager) = (self.alarm == Some(Alarm::Futex), self.arming == Some(Arming::Eager));
        let faults = [
            (outside(self.poll_period(), 50, 10_000), "the poll period must be from 50us to 10s"),
            (outside(self.spin, 1, 10), "the time to spin must be from 1us to 10ms"),
            (
                threadless && (spins || self.priority.is_some() || self.cpu.is_some()),
                "a descriptor has no alarm thread for `priority`, `cpu` or `spin` to apply to: leave them out \
                 and schedule your own loop, or use `build`",
            ),
            (eager && futex, "eager arming sets timerfds: choose `Alarm::Timerfd` or `Arming::Lazy`"),
            (eager && spins, "eager arming cannot wake early: leave out `spin`, or choose `Arming::Lazy`"),
            (spins && self.cpu.is_none(), "spinning needs a CPU of its own: name one with `cpu`"),
            (
                spins && self.cpu.is_some_and(|cpu| own_cpus == [cpu]),
                "spinning on the caller's only CPU would make it miss its deadlines: name another with `cpu`, \
                 or leave out `spin`",
            ),
        ];
        faults.into_iter().find(|&(found, _)| found).map_or(Ok(()), |(_, text)| Err(Error::Settings(text)))
    }

    pub(crate) fn poll_period(&self) -> Option<Duration> {
        if let Some(Arming::Poll(period)) = self.arming { Some(period) } else { None }
    }

    pub(crate) fn alarm(&self, preempt_rt: bool) -> Alarm {
        self.alarm.unwrap_or(if preempt_rt { Alarm::Futex } else { Alarm::Timerfd })
    }

    pub(crate) fn arming(&self, alarm: Alarm, shares_cpu: bool) -> Arming {
        match self.arming.unwrap_or(if shares_cpu { Arming::Eager } else { Arming::Lazy }) {
            Arming::Eager if alarm == Alarm::Futex => Arming::Lazy,
            other => other,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn preempt_rt_gets_a_futex_and_lazy_arming_unless_a_timerfd_is_named() {
        let on_preempt_rt = |alarm, arming| {
            let settings = Settings { alarm, arming, ..Settings::default() };
            (settings.alarm(true), settings.arming(settings.alarm(true), true))
        };
        assert_eq!(on_preempt_rt(None, None), (Alarm::Futex, Arming::Lazy));
        assert_eq!(on_preempt_rt(None, Some(Arming::Eager)), (Alarm::Futex, Arming::Lazy));
        assert_eq!(on_preempt_rt(Some(Alarm::Timerfd), None), (Alarm::Timerfd, Arming::Eager));
        assert_eq!(Settings::default().alarm(false), Alarm::Timerfd);
    }
}
