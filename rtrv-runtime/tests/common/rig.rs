//! Every driver, alarm and arming behind one face.

use std::os::fd::AsFd;

use nix::sched::{CpuSet, sched_getaffinity};
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags};
use nix::unistd::Pid;
use rtrv_runtime::{
    Alarm, Arming, Builder, Descriptor, Duration, Monitor, Options, Recovery, Runtime, Spec, Violation,
};

use super::{PATIENCE, ms};

pub(crate) const POLL: Arming = Arming::Poll(Duration::from_millis(20));

pub(crate) fn own_cpus() -> Vec<usize> {
    let set = sched_getaffinity(Pid::from_raw(0)).unwrap();
    (0..CpuSet::count()).filter(|&cpu| set.is_set(cpu).unwrap()).collect()
}

pub(crate) fn lenient() -> Builder {
    Runtime::builder().allow_degraded(true)
}

/// An application's epoll loop, with one descriptor in it.
pub(crate) struct EventLoop {
    epoll: Epoll,
    pub descriptor: Descriptor,
    pub wakes: u64,
}

impl EventLoop {
    pub(crate) fn new(descriptor: Descriptor, trigger: EpollFlags) -> Self {
        let epoll = Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC).unwrap();
        epoll.add(descriptor.as_fd(), EpollEvent::new(EpollFlags::EPOLLIN | trigger, 0)).unwrap();
        Self { epoll, descriptor, wakes: 0 }
    }

    pub(crate) fn is_ready_within(&self, millis: u8) -> bool {
        self.epoll.wait(&mut [EpollEvent::empty()], millis) == Ok(1)
    }

    fn turn(&mut self) -> Option<Violation<'static>> {
        self.is_ready_within(1).then(|| self.wakes += 1)?;
        self.descriptor.service()
    }
}

pub(crate) struct Rig {
    pub runtime: Runtime,
    pub event_loop: Option<EventLoop>,
}

pub(crate) fn rigs() -> impl Iterator<Item = Rig> {
    kinds().into_iter().map(Rig::new)
}

/// Settings, and for a descriptor how its loop is triggered.
pub(crate) type Kind = (Builder, Option<EpollFlags>);

pub(crate) fn kinds() -> Vec<Kind> {
    let with = |alarm, arming| lenient().alarm(alarm).arming(arming);
    let timerfd = [Arming::Lazy, Arming::Eager, POLL].map(|arming| with(Alarm::Timerfd, arming));
    let mut threads = [&timerfd[..], &[with(Alarm::Futex, Arming::Lazy), with(Alarm::Futex, POLL)]].concat();
    match own_cpus()[..] {
        [_, .., last] => threads.extend(
            [Alarm::Timerfd, Alarm::Futex]
                .map(|alarm| with(alarm, Arming::Lazy).cpu(last).spin(Duration::from_micros(200))),
        ),
        _ => eprintln!("skipped spinning: it needs two CPUs"),
    }
    let triggers = |builder: Builder| {
        [EpollFlags::empty(), EpollFlags::EPOLLET].map(|flags| (builder.clone(), Some(flags)))
    };
    let descriptors = timerfd.into_iter().chain([with(Alarm::Futex, Arming::Lazy)]).flat_map(triggers);
    threads.into_iter().map(|builder| (builder, None)).chain(descriptors).collect()
}

impl Rig {
    pub(crate) fn new((builder, trigger): Kind) -> Self {
        let Some(trigger) = trigger else { return Self::threaded(builder) };
        let (runtime, descriptor) = builder.build_descriptor().unwrap();
        Self { runtime, event_loop: Some(EventLoop::new(descriptor, trigger)) }
    }

    pub(crate) fn threaded(builder: Builder) -> Self {
        Self { runtime: builder.build().unwrap(), event_loop: None }
    }

    pub(crate) fn started(&self, spec: &Spec, recovery: Recovery) -> Monitor {
        let mut monitor = self.runtime.monitor_with(spec, Options::default().recovery(recovery)).unwrap();
        monitor.start();
        monitor
    }

    /// Waits for a violation as an application with this driver would.
    pub(crate) fn wait(&mut self, timeout: Duration) -> Option<Violation<'static>> {
        let Some(event_loop) = &mut self.event_loop else { return self.runtime.wait_violation(timeout) };
        let end = self.runtime.now() + timeout;
        std::iter::repeat_with(|| event_loop.turn())
            .find(|found| found.is_some() || self.runtime.now() >= end)?
    }

    /// Lets the handler run until `is_done`.
    pub(crate) fn run_until(&mut self, mut is_done: impl FnMut() -> bool) {
        let end = self.runtime.now() + PATIENCE;
        while !is_done() {
            assert!(self.wait(ms(1)).is_none() && self.runtime.now() < end, "{:?}", self.runtime);
        }
    }
}
