//! How the alarm thread sleeps: epoll over timerfds and an eventfd.
//!
//! Each descriptor is edge-triggered and never read. An edge stays in epoll's ready list until a wait takes
//! it, which makes a kick sticky.

use std::os::fd::AsFd;

use nix::errno::Errno;
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags, EpollTimeout};
use nix::sys::eventfd::{EfdFlags, EventFd};
use nix::sys::timerfd::{ClockId, Expiration, TimerFd, TimerFlags, TimerSetTimeFlags};
use rtrv_core::engine::NEVER;

use super::clock::timespec;
use crate::Error;

/// Polling at this period keeps alarms coming if the application has closed our descriptors.
const FALLBACK: std::time::Duration = std::time::Duration::from_millis(1);

pub(crate) struct Waiter {
    epoll: Epoll,
    kicks: EventFd,
    timer: Timer,
}

impl Waiter {
    pub fn new() -> Result<Self, Error> {
        let epoll = Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC).map_err(Error::system("create an epoll"))?;
        let kicks = EventFd::from_flags(EfdFlags::EFD_CLOEXEC | EfdFlags::EFD_NONBLOCK)
            .map_err(Error::system("create an eventfd"))?;
        watch(&epoll, &kicks)?;
        Ok(Self { timer: Timer::new(&epoll)?, epoll, kicks })
    }

    /// One more timer that ends a wait.
    pub fn timer(&self) -> Result<Timer, Error> {
        Timer::new(&self.epoll)
    }

    /// Ends the wait in progress, or else the next one.
    pub fn kick(&self) {
        _ = self.kicks.write(1);
    }

    /// Sleeps until `until` at the latest, and takes the kicks. Only the alarm thread calls it.
    pub fn wait(&self, until: u64) {
        let mut events = [EpollEvent::empty(); 16];
        let woken = self.timer.set(until).and_then(|()| self.epoll.wait(&mut events, EpollTimeout::NONE));
        if woken.is_err_and(|cause| cause != Errno::EINTR) {
            std::thread::sleep(FALLBACK);
        }
    }
}

fn watch(epoll: &Epoll, source: impl AsFd) -> Result<(), Error> {
    let edges = EpollEvent::new(EpollFlags::EPOLLIN | EpollFlags::EPOLLET, 0);
    epoll.add(source, edges).map_err(Error::system("watch a descriptor"))
}

pub(crate) struct Timer(TimerFd);

impl Timer {
    fn new(epoll: &Epoll) -> Result<Self, Error> {
        let timer =
            TimerFd::new(ClockId::CLOCK_MONOTONIC, TimerFlags::TFD_CLOEXEC | TimerFlags::TFD_NONBLOCK)
                .map_err(Error::system("create a timerfd"))?;
        watch(epoll, &timer)?;
        Ok(Self(timer))
    }

    /// Rings at `instant`, at once if that has passed.
    pub fn set(&self, instant: u64) -> nix::Result<()> {
        // To the kernel, zero means never.
        let time = timespec(if instant == NEVER { 0 } else { instant.max(1) });
        self.0.set(Expiration::OneShot(time), TimerSetTimeFlags::TFD_TIMER_ABSTIME)
    }
}
