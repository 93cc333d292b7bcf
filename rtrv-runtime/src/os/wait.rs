//! How the alarm side waits: in an epoll over timerfds and an eventfd, on a futex, or spinning.
//!
//! Each descriptor is edge-triggered and never read. An edge stays in epoll's ready list until a wait takes
//! it. A forked child shares these descriptors with its parent, so there they are left alone.

use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;

use nix::errno::Errno;
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags, EpollTimeout};
use nix::sys::eventfd::{EfdFlags, EventFd};
use nix::sys::timerfd::{ClockId, Expiration, TimerFd, TimerFlags, TimerSetTimeFlags};
use rtrv_core::internal::NEVER;

use super::clock::{now, timespec};
use super::{Origin, futex};
use crate::Error;
use crate::sync::{FutexWord, Relaxed, SeqCst};

/// Polling at this period keeps alarms coming if the application has closed our descriptors.
const FALLBACK: std::time::Duration = std::time::Duration::from_millis(1);
const EDGES_AT_ONCE: usize = 16;
/// The most monitors with a timer of their own. The alarm side's one timer serves all others.
const TIMERS: usize = 64;

/// KICK: `kicked` and `asleep` are sequentially consistent, so either a kick sees the sleeper or the sleeper
/// sees the kick. Only the sleeper writes `asleep`: a kicker that is preempted holds up no other.
pub(crate) struct Waiter {
    kicked: FutexWord,
    asleep: FutexWord,
    /// Without them, it sleeps on `kicked`.
    descriptors: Option<Arc<Descriptors>>,
}

impl Waiter {
    pub(crate) fn with_futex() -> Self {
        Self { kicked: FutexWord::new(0), asleep: FutexWord::new(1), descriptors: None }
    }

    /// Whoever waits on `descriptors` themselves, and never calls [`wait`](Self::wait), counts as asleep.
    pub(crate) fn with_descriptors(descriptors: Arc<Descriptors>) -> Self {
        Self { descriptors: Some(descriptors), ..Self::with_futex() }
    }

    fn descriptors(&self) -> Option<&Descriptors> {
        self.descriptors.as_deref()
    }

    /// One more timer that ends a wait, if there is a descriptor to spare.
    pub(crate) fn timer(&self) -> Option<Timer> {
        let descriptors = self.descriptors().filter(|all| Arc::strong_count(&all.timer.count) <= TIMERS)?;
        Timer::new(&descriptors.epoll, Arc::clone(&descriptors.timer.count)).ok()
    }

    /// Ends the wait or spin in progress, or else the next one.
    pub(crate) fn kick(&self) {
        self.kicked.store(1, SeqCst);
        if self.asleep.load(SeqCst) != 0 {
            self.descriptors().map_or_else(|| futex::wake_all(&self.kicked), Descriptors::kick);
        }
    }

    /// Sleeps until `until` at the latest, and takes the kicks. Only the alarm thread calls it.
    pub(crate) fn wait(&self, until: u64) {
        self.asleep.store(1, SeqCst);
        if self.kicked.load(SeqCst) == 0 {
            match self.descriptors() {
                Some(descriptors) => descriptors.wait(until),
                None => futex::wait(&self.kicked, 0, until),
            }
        }
        self.asleep.store(0, SeqCst);
        self.kicked.swap(0, SeqCst);
    }

    /// Like [`wait`](Self::wait), without leaving the CPU.
    pub(crate) fn spin(&self, until: u64) {
        while self.kicked.load(Relaxed) == 0 && now().as_nanos() < until {
            std::hint::spin_loop();
        }
        self.kicked.swap(0, SeqCst);
    }
}

pub(crate) struct Descriptors {
    epoll: Epoll,
    kicks: EventFd,
    pub timer: Timer,
}

impl Descriptors {
    pub(crate) fn new() -> Result<Arc<Self>, Error> {
        let epoll = Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC).map_err(Error::system("create an epoll"))?;
        let kicks = EventFd::from_flags(EfdFlags::EFD_CLOEXEC | EfdFlags::EFD_NONBLOCK)
            .map_err(Error::system("create an eventfd"))?;
        watch(&epoll, &kicks)?;
        Ok(Arc::new(Self { timer: Timer::new(&epoll, Arc::default())?, epoll, kicks }))
    }

    pub(crate) fn kick(&self) {
        if !self.timer.origin.is_inherited() {
            _ = self.kicks.write(1);
        }
    }

    fn wait(&self, until: u64) {
        let woken = self.timer.set(until).and_then(|()| self.take_edges(EpollTimeout::NONE));
        if woken.is_err_and(|cause| cause != Errno::EINTR) {
            std::thread::sleep(FALLBACK);
        }
    }

    /// Takes every kick and ring so far. One left behind would give an edge-triggered loop no new edge.
    pub(crate) fn clear(&self) {
        while self.take_edges(EpollTimeout::ZERO) == Ok(EDGES_AT_ONCE) {}
    }

    fn take_edges(&self, timeout: EpollTimeout) -> nix::Result<usize> {
        self.timer.check_origin()?;
        self.epoll.wait(&mut [EpollEvent::empty(); EDGES_AT_ONCE], timeout)
    }
}

impl AsFd for Descriptors {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.epoll.0.as_fd()
    }
}

fn watch(epoll: &Epoll, source: impl AsFd) -> Result<(), Error> {
    let edges = EpollEvent::new(EpollFlags::EPOLLIN | EpollFlags::EPOLLET, 0);
    epoll.add(source, edges).map_err(Error::system("watch a descriptor"))
}

pub(crate) struct Timer {
    descriptor: TimerFd,
    origin: Origin,
    /// Shared by the timers of one epoll.
    count: Arc<()>,
}

impl Timer {
    fn new(epoll: &Epoll, count: Arc<()>) -> Result<Self, Error> {
        let descriptor =
            TimerFd::new(ClockId::CLOCK_MONOTONIC, TimerFlags::TFD_CLOEXEC | TimerFlags::TFD_NONBLOCK)
                .map_err(Error::system("create a timerfd"))?;
        watch(epoll, &descriptor)?;
        Ok(Self { descriptor, origin: Origin::here(), count })
    }

    fn check_origin(&self) -> nix::Result<()> {
        if self.origin.is_inherited() { Err(Errno::EPERM) } else { Ok(()) }
    }

    /// Rings at `instant`, at once if that has passed.
    pub(crate) fn set(&self, instant: u64) -> nix::Result<()> {
        self.check_origin()?;
        // To the kernel, zero means never.
        let time = timespec(if instant == NEVER { 0 } else { instant.max(1) });
        self.descriptor.set(Expiration::OneShot(time), TimerSetTimeFlags::TFD_TIMER_ABSTIME)
    }
}
