//! The view of a supervised application that threads share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use rtrv_runtime::supervisor::Post;
use rtrv_runtime::{Margins, Observer, Runtime};

use crate::Signal;
use crate::app::App;

/// A view of a supervised application, for any thread. It stays valid after the application has ended.
#[derive(Clone)]
pub struct Handle(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub app: App,
    pub post: Post,
    pub faults: AtomicU64,
    impatient: AtomicBool,
}

impl Handle {
    pub(crate) fn new(app: App, post: Post) -> Self {
        Self(Arc::new(Shared { app, post, faults: AtomicU64::new(0), impatient: AtomicBool::new(false) }))
    }

    /// The application's process ID.
    pub fn pid(&self) -> u32 {
        self.0.app.pid.as_raw().cast_unsigned()
    }

    /// Sends the application a signal, and tells whether it was there to get it.
    pub fn signal(&self, signal: Signal) -> bool {
        self.0.app.signal(signal)
    }

    /// Gives up waiting, once the application is dead, for its deadlines and for the commands run on violations.
    pub fn stop_waiting(&self) {
        self.0.impatient.store(true, Relaxed);
    }

    pub(crate) fn is_impatient(&self) -> bool {
        self.0.impatient.load(Relaxed)
    }

    /// The supervisor's own runtime, for its clock and the settings in force. Leave its violations unread.
    pub fn runtime(&self) -> &Runtime {
        self.0.post.runtime()
    }

    /// One for each `Monitor` that the application has made, oldest first, dropped ones too.
    pub fn observers(&self) -> Vec<Observer> {
        self.0.post.observers()
    }

    /// The supervisor's own figures and all margins, as OpenMetrics text.
    pub fn open_metrics(&self) -> String {
        let observers = self.observers();
        let family = |name: &str, kind: &str, help: &str, value: u64| {
            let suffix = if kind == "counter" { "_total" } else { "" };
            format!("# TYPE rtrv_{name} {kind}\n# HELP rtrv_{name} {help}\nrtrv_{name}{suffix} {value}\n")
        };
        let dropped = self.runtime().dropped_violations();
        [
            family("app_up", "gauge", "Whether the application exists.", self.0.app.is_alive().into()),
            family("attached_monitors", "counter", "Monitors that it has made.", observers.len() as u64),
            family("faults", "counter", "Faults of supervision.", self.0.faults.load(Relaxed)),
            family("dropped_violations", "counter", "Violations that found the queue full.", dropped),
            Margins::open_metrics(observers.iter().flat_map(Observer::margins)),
        ]
        .concat()
    }
}
