//! The view of a supervised application that threads share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use nix::unistd::Pid;
use rtrv_runtime::internal::Lock;
use rtrv_runtime::{Margins, Observer, Runtime};

use crate::app::{App, Ending, Signal};
use crate::registry::Registry;
use crate::report::Counts;

/// A view of a supervised application, for any thread. It stays valid after the application has ended.
#[derive(Clone)]
pub struct Handle(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub app: App,
    /// It inherits priority: the listener must not wait behind an ordinary thread that is starved.
    pub registry: Lock<Registry>,
    runtime: Runtime,
    pub counts: Arc<Counts>,
    impatient: AtomicBool,
    /// Whether this process has had a signal that asks it to end.
    pub is_told_to_end: AtomicBool,
    pub is_over: AtomicBool,
}

impl Handle {
    pub(crate) fn new(app: App, runtime: Runtime, registry: Lock<Registry>, counts: Arc<Counts>) -> Self {
        let (impatient, is_told_to_end, is_over) = Default::default();
        Self(Arc::new(Shared { app, registry, runtime, counts, impatient, is_told_to_end, is_over }))
    }

    /// The application's process ID.
    pub fn pid(&self) -> u32 {
        self.0.app.pid.as_raw().cast_unsigned()
    }

    /// Sends the application a signal, and tells whether it was there to get it.
    pub fn signal(&self, signal: Signal) -> bool {
        self.0.app.signal(signal)
    }

    /// Signals one process of the application, unless it has gone.
    pub(crate) fn signal_process(&self, pid: Pid, signal: Signal) {
        if pid == self.0.app.pid {
            self.signal(signal);
        } else if !self.0.registry.with(|registry| registry.expect(signal.0, |other| other == pid)).is_empty()
        {
            signal.send_to(pid);
        }
    }

    /// Signals the attached processes that have outlived the first.
    pub(crate) fn signal_attached(&self, signal: Signal) {
        let others = self.0.registry.with(|registry| registry.expect(signal.0, |pid| pid != self.0.app.pid));
        others.into_iter().for_each(|pid| _ = signal.send_to(pid));
    }

    /// Gives up waiting, once the application is dead, for its other processes and for the commands run on violations.
    pub fn stop_waiting(&self) {
        self.0.impatient.store(true, Relaxed);
    }

    pub(crate) fn is_impatient(&self) -> bool {
        self.0.impatient.load(Relaxed)
    }

    /// The supervisor's own runtime, for its clock and the settings in force. Leave its violations unread.
    pub fn runtime(&self) -> &Runtime {
        &self.0.runtime
    }

    /// One for each `Monitor` that the application has now. Drop them soon: they keep its room from being used again.
    pub fn observers(&self) -> Vec<Observer> {
        self.0.registry.with(|registry| registry.observers().map(|(_, observer)| observer.clone()).collect())
    }

    /// The margins of all monitors, dropped ones too, added up by name. The least slack then begins anew.
    pub fn take_margins(&self) -> Vec<Margins<'static>> {
        self.0.registry.with(Registry::take_margins)
    }

    /// How many `Monitor`s the application has made.
    pub fn monitors_made(&self) -> u64 {
        self.0.registry.with(|registry| registry.made())
    }

    /// Whether it has started any.
    pub fn has_watched(&self) -> bool {
        self.0.registry.with(|registry| registry.has_started())
    }

    /// How many violations there have been.
    pub fn violations(&self) -> u64 {
        self.0.counts.violations.load(Relaxed)
    }

    /// How many faults there have been. After one, violations may be missing.
    pub fn faults(&self) -> u64 {
        self.0.counts.faults.load(Relaxed)
    }

    /// How the application ended, if only the reports are left to take and a signal has asked this process to end.
    pub fn hurried_ending(&self) -> Option<Ending> {
        (self.0.is_over.load(Relaxed) && self.0.is_told_to_end.load(Relaxed)).then(|| self.0.app.wait())
    }

    /// The supervisor's own figures and all margins, as OpenMetrics text.
    pub fn open_metrics(&self) -> String {
        let family = |name: &str, kind: &str, help: &str, value: u64| {
            let suffix = if kind == "counter" { "_total" } else { "" };
            format!("# TYPE rtrv_{name} {kind}\n# HELP rtrv_{name} {help}\nrtrv_{name}{suffix} {value}\n")
        };
        let dropped = self.runtime().dropped_violations();
        [
            family("app_up", "gauge", "Whether the application exists.", self.0.app.is_alive().into()),
            family("attached_monitors", "counter", "Monitors that it has made.", self.monitors_made()),
            family("faults", "counter", "Faults of supervision.", self.faults()),
            family("dropped_violations", "counter", "Violations that found the queue full.", dropped),
            Margins::open_metrics(self.0.registry.with(|registry| registry.margins())),
        ]
        .concat()
    }
}
