//! The course of one supervised run: wait for its end, and wind up. It waits for no printing.

use std::io::PipeWriter;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::JoinHandle;

use rtrv_runtime::Watchdog;

use crate::files::Orders;
use crate::handle::Handle;
use crate::reactor::Reactor;
use crate::report::{Outbox, Report};

pub(crate) struct Run {
    pub handle: Handle,
    pub outbox: Outbox,
    pub watchdog: Option<Watchdog>,
    /// Each thread, with what tells it to end.
    pub listener: (JoinHandle<()>, PipeWriter),
    pub relay: (JoinHandle<Reactor>, Arc<AtomicBool>),
    pub files: (JoinHandle<()>, Orders),
}

impl Run {
    pub(crate) fn until_the_end(self) {
        let Self { handle, outbox, watchdog, listener, relay, files } = self;
        let now = || handle.runtime().now();
        outbox.force(Report::Ended(handle.0.app.wait(), now()));
        drop(listener.1);
        _ = listener.0.join();
        drop(watchdog);
        relay.1.store(true, SeqCst);
        let reactor = relay.0.join();
        if !handle.has_watched() {
            let what = if handle.monitors_made() == 0 { "ever attached" } else { "was ever started" };
            outbox.force(Report::Notice(format!("no monitor {what}, so nothing was checked")));
        }
        files.1.finish();
        _ = files.0.join();
        reactor.into_iter().for_each(|reactor| reactor.finish(|| handle.is_impatient()));
        handle.0.is_over.store(true, SeqCst);
        outbox.close();
    }
}
