//! The course of one run: wait for its end, and wind up. It waits for no printing.

use std::io::PipeWriter;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::JoinHandle;

use rtrv_runtime::Watchdog;
use rtrv_runtime::internal::wake_readers;

use crate::handle::Handle;
use crate::reactor::Reactor;
use crate::report::Report;

pub(crate) struct Run {
    pub handle: Handle,
    pub watchdog: Option<Watchdog>,
    /// Each thread, with what tells it to end.
    pub listener: (JoinHandle<()>, PipeWriter),
    pub relay: (JoinHandle<Reactor>, Arc<AtomicBool>),
    pub files: JoinHandle<()>,
}

impl Run {
    pub(crate) fn until_the_end(self) {
        let Self { handle, watchdog, listener, relay, files } = self;
        let (outbox, ending) = (&handle.0.outbox, handle.wait());
        if handle.0.app.get().is_some() {
            outbox.force(Report::Ended(ending, handle.runtime().now()));
        }
        drop(listener.1);
        _ = listener.0.join();
        drop(watchdog);
        relay.1.store(true, SeqCst);
        wake_readers(handle.runtime());
        let reactor = relay.0.join();
        let (is_server, margins) =
            (handle.0.server.is_some(), handle.0.registry.with(|registry| registry.margins()));
        if !handle.has_watched() {
            let what = match handle.monitors_made() {
                _ if is_server => "got an event",
                0 => "ever attached",
                _ => "was ever started",
            };
            outbox.force(Report::Notice(format!("no monitor {what}, so nothing was checked")));
        }
        for name in reactor.iter().flat_map(Reactor::monitors) {
            if margins.iter().all(|margins| margins.monitor != name) {
                outbox.force(Report::Fault(format!(
                    "a reaction names the monitor `{name}`, and there was none"
                )));
            }
        }
        handle.0.files.finish();
        _ = files.join();
        reactor.into_iter().for_each(|reactor| reactor.finish(|| handle.is_impatient()));
        handle.0.is_over.store(true, SeqCst);
        outbox.close();
    }
}
