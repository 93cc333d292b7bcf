//! The view of a supervised application that threads share.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use nix::unistd::Pid;
use rtrv_runtime::internal::{Lock, Server, Standing};
use rtrv_runtime::{Instant, Margins, Observer, Runtime, Spec, Verdict};

use crate::app::{App, Ending, Signal};
use crate::error::Error;
use crate::files::Orders;
use crate::registry::Registry;
use crate::report::{Outbox, Report};
use crate::roster::Member;

/// A view of a supervised application, for any thread. It stays valid after the application has ended.
#[derive(Clone)]
pub struct Handle(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    /// A server need not have one, and starts it only when it is ready.
    pub app: OnceLock<App>,
    pub server: Option<Arc<Server>>,
    pub name: Option<String>,
    /// It inherits priority: the listener must not wait behind an ordinary thread that is starved.
    pub registry: Lock<Registry>,
    runtime: Runtime,
    pub outbox: Outbox,
    pub files: Orders,
    stopped: OnceLock<()>,
    impatient: AtomicBool,
    /// Whether this process has had a signal that asks it to end.
    pub is_told_to_end: AtomicBool,
    pub is_over: AtomicBool,
}

impl Handle {
    pub(crate) fn new(
        server: Option<Arc<Server>>,
        name: Option<String>,
        runtime: Runtime,
        outbox: Outbox,
        files: Orders,
    ) -> Result<Self, Error> {
        let mut registry = Registry::default();
        server.iter().for_each(|server| registry.serve(server.observer()));
        let (registry, (app, stopped, impatient, is_told_to_end, is_over)) =
            (Lock::new(registry)?, Default::default());
        Ok(Self(Arc::new(Shared {
            app,
            server,
            name,
            registry,
            runtime,
            outbox,
            files,
            stopped,
            impatient,
            is_told_to_end,
            is_over,
        })))
    }

    /// The application's process ID, or that of a server without one.
    pub fn pid(&self) -> u32 {
        self.0.app.get().map_or(std::process::id(), |app| app.pid.as_raw().cast_unsigned())
    }

    /// Sends the application a signal, and tells whether it was there to get it.
    pub fn signal(&self, signal: Signal) -> bool {
        self.0.app.get().is_some_and(|app| app.signal(signal))
    }

    /// Ends a server that runs no command.
    pub fn stop(&self) {
        self.0.stopped.get_or_init(|| ());
    }

    /// Waits until the application is dead, or a server without one is stopped.
    pub(crate) fn wait(&self) -> Ending {
        let stopped = || {
            self.0.stopped.wait();
            Ending::Exited(0)
        };
        self.0.app.get().map_or_else(stopped, App::wait)
    }

    fn is_app(&self, pid: Pid) -> bool {
        self.0.app.get().is_some_and(|app| app.pid == pid)
    }

    /// Signals one process of the application, unless it has gone.
    pub(crate) fn signal_process(&self, pid: Pid, signal: Signal) {
        if self.is_app(pid) {
            self.signal(signal);
        } else if !self.0.registry.with(|registry| registry.expect(signal.0, |other| other == pid)).is_empty()
        {
            signal.send_to(pid);
        }
    }

    /// Signals the attached processes that have outlived the first.
    pub(crate) fn signal_attached(&self, signal: Signal) {
        let others = self.0.registry.with(|registry| registry.expect(signal.0, |pid| !self.is_app(pid)));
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

    /// Whether it has started any, or a server's monitors have had an event.
    pub fn has_watched(&self) -> bool {
        let is_watched = |server: &Server| {
            let earlier = self.0.registry.with(|registry| registry.margins());
            earlier.iter().any(|it| it.accepted > 0)
                || server.standings().iter().any(|it| it.verdict != Verdict::Unwatched)
        };
        self.server().map_or_else(|| self.0.registry.with(|registry| registry.has_started()), is_watched)
    }

    /// How many violations there have been.
    pub fn violations(&self) -> u64 {
        self.0.outbox.counts.violations.load(Relaxed)
    }

    /// How many faults there have been. After one, violations may be missing.
    pub fn faults(&self) -> u64 {
        self.0.outbox.counts.faults.load(Relaxed)
    }

    /// How the application ended, if only the reports are left to take and a signal has asked this process to end.
    pub fn hurried_ending(&self) -> Option<Ending> {
        (self.0.is_over.load(Relaxed) && self.0.is_told_to_end.load(Relaxed)).then(|| self.wait())
    }

    /// The server, if it is one.
    #[doc(hidden)]
    pub fn server(&self) -> Option<&Server> {
        self.0.server.as_deref()
    }

    /// Where each monitor stands, with its process unless it is a server's.
    #[doc(hidden)]
    pub fn standings(&self, with_last_events: bool) -> Vec<(Option<u32>, Standing)> {
        if let Some(server) = self.server() {
            return server.standings().into_iter().map(|standing| (None, standing)).collect();
        }
        let of_one = |(pid, observer): (Pid, Observer)| {
            let standings = observer.standings(with_last_events).into_iter();
            standings.map(move |standing| (Some(pid.as_raw().cast_unsigned()), standing))
        };
        self.0.registry.with(|registry| registry.attached()).into_iter().flat_map(of_one).collect()
    }

    /// A server's producers: those that are connected, and of every other name the last.
    #[doc(hidden)]
    pub fn producers(&self) -> Vec<Member> {
        let accounts = self.server().map(|server| server.accounts(false)).unwrap_or_default();
        self.0.registry.with(|registry| {
            accounts.into_iter().for_each(|(number, account)| registry.roster.count(number, account));
            registry.roster.current()
        })
    }

    /// How many events a server's producers have lost.
    pub fn lost_events(&self) -> u64 {
        self.0.registry.with(|registry| registry.roster.lost)
    }

    /// Has a server judge by `spec` from now on. After an error nothing has changed.
    #[doc(hidden)]
    pub fn reload(&self, spec: &Spec) -> Result<(), String> {
        let server = self.server().ok_or("only a server has a spec to reload")?;
        let ((until, open), observer) = (server.reload(spec)?, server.observer());
        self.tell_given_up(open);
        self.close_served(until);
        self.0.registry.with(|registry| registry.serve(observer));
        self.tell_faults();
        Ok(())
    }

    /// Has one of a server's monitors begin afresh, or all. Returns whether there is such a monitor.
    #[doc(hidden)]
    pub fn reset(&self, monitor: Option<&str>) -> bool {
        self.server().and_then(|server| server.reset(monitor)).map(|open| self.tell_given_up(open)).is_some()
    }

    fn tell_given_up(&self, open: u64) {
        if open > 0 {
            self.0.outbox.send(Report::Notice(format!(
                "running deadlines that were given up, and raise no alarm: {open}"
            )));
        }
    }

    /// Saves what a server's monitors have recorded and counted, which have been stopped at `until`.
    pub(crate) fn close_served(&self, until: Instant) {
        let closed = self.0.registry.with(|registry| registry.close_served(until));
        closed.into_iter().for_each(|closed| self.0.files.close(closed));
    }

    pub(crate) fn tell_faults(&self) {
        let faults = self.0.registry.with(|registry| std::mem::take(&mut registry.faults));
        faults.into_iter().for_each(|fault| self.0.outbox.send(Report::Fault(fault)));
    }

    /// Reports a control operation of the process `pid`.
    #[doc(hidden)]
    pub fn log_control(&self, operation: String, pid: u32, time: Instant, result: Result<(), String>) {
        self.0.outbox.force(Report::Control(operation, pid, time, result));
    }
}
