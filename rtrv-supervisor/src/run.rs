//! The course of one supervised run: wait for its end, and wind up. It waits for no printing.

use std::io::PipeWriter;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::JoinHandle;

use rtrv_runtime::{Duration, Watchdog};

use crate::files::Orders;
use crate::handle::Handle;
use crate::hook::Hook;
use crate::report::{Outbox, Report};

/// How often the end of a wait is looked for.
const GLANCE: Duration = Duration::from_millis(5);
/// How long the commands run on violations may hold the end up.
const HOOK_PATIENCE: Duration = Duration::from_secs(5);

pub(crate) struct Run {
    pub handle: Handle,
    pub outbox: Outbox,
    pub watchdog: Option<Watchdog>,
    /// Each thread, with what tells it to end.
    pub listener: (JoinHandle<()>, PipeWriter),
    pub relay: (JoinHandle<()>, Arc<AtomicBool>),
    pub files: (JoinHandle<()>, Orders),
    pub hook: Option<Hook>,
}

impl Run {
    pub(crate) fn until_the_end(self) {
        let Self { handle, outbox, watchdog, listener, relay, files, hook } = self;
        let now = || handle.runtime().now();
        outbox.force(Report::Ended(handle.0.app.wait(), now()));
        drop(listener.1);
        _ = listener.0.join();
        drop(watchdog);
        relay.1.store(true, SeqCst);
        _ = relay.0.join();
        if !handle.has_watched() {
            let what = if handle.monitors_made() == 0 { "ever attached" } else { "was ever started" };
            outbox.force(Report::Notice(format!("no monitor {what}, so nothing was checked")));
        }
        files.1.finish();
        _ = files.0.join();
        let unfinished = || hook.as_ref().map_or(0, Hook::unfinished);
        let limit = now() + HOOK_PATIENCE;
        while unfinished() > 0 && now() < limit && !handle.is_impatient() {
            std::thread::sleep(GLANCE.into());
        }
        if let count @ 1.. = unfinished() {
            outbox.force(Report::Notice(format!(
                "not waiting for the command on violations; unfinished runs: {count}"
            )));
        }
        hook.iter().for_each(Hook::abandon);
        handle.0.is_over.store(true, SeqCst);
        outbox.close();
    }
}
