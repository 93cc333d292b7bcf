//! The alarm thread: where it runs, and its loop.

use std::sync::{Arc, Barrier, Mutex, PoisonError};
use std::thread::JoinHandle;

use rtrv_core::Duration;

use crate::hub::Hub;
use crate::sync::{Acquire, AtomicBool, Release};
use crate::{Builder, Error, os, thread};

/// The longest wait. It bounds the lateness of an alarm whose owner was stopped before it could kick.
const LONGEST_WAIT: Duration = Duration::from_millis(100);
/// Small, so that it counts for little against a limit on locked memory.
const STACK: usize = 256 * 1024;
const STACK_TOUCHED: usize = 32 * 1024;

/// How the thread is scheduled, as read back from the kernel.
#[derive(Default)]
pub(crate) struct Placement {
    pub priority: Option<u8>,
    pub cpus: Vec<usize>,
    pub degraded: bool,
}

/// Ends the thread when dropped.
pub(crate) struct AlarmThread {
    control: Arc<Control>,
    handle: Option<JoinHandle<()>>,
}

/// The thread reports through this rather than a channel, which it would have to free.
struct Control {
    hub: Arc<Hub>,
    placed: Mutex<Result<Placement, Error>>,
    started: Barrier,
    stopping: AtomicBool,
}

impl AlarmThread {
    pub fn spawn(hub: Arc<Hub>, wishes: Builder) -> Result<(Self, Placement), Error> {
        let placed = Mutex::new(Ok(Placement::default()));
        let control =
            Arc::new(Control { hub, placed, started: Barrier::new(2), stopping: AtomicBool::new(false) });
        let own = Arc::clone(&control);
        let builder = std::thread::Builder::new().name("rtrv-alarm".into()).stack_size(STACK);
        let handle = os::without_signals(|| builder.spawn(move || own.run(&wishes)))?;
        let thread = Self { control, handle: Some(handle.map_err(Error::system("start the alarm thread"))?) };
        thread.control.started.wait();
        let placement = thread.control.swap_placed(Ok(Placement::default()))?;
        Ok((thread, placement))
    }
}

impl Drop for AlarmThread {
    fn drop(&mut self) {
        // STOP, release: pairs with `run`.
        self.control.stopping.store(true, Release);
        self.control.hub.waiter().map(os::Waiter::kick);
        _ = self.handle.take().map(JoinHandle::join);
    }
}

impl Control {
    fn swap_placed(&self, new: Result<Placement, Error>) -> Result<Placement, Error> {
        std::mem::replace(&mut self.placed.lock().unwrap_or_else(PoisonError::into_inner), new)
    }

    fn run(&self, wishes: &Builder) {
        _ = self.swap_placed(place(wishes));
        self.started.wait();
        let hub = &*self.hub;
        // STOP, acquire.
        while let Some(waiter) = hub.waiter().filter(|_| !self.stopping.load(Acquire)) {
            let latest = (hub.now() + LONGEST_WAIT).as_nanos();
            waiter.wait(hub.bell.round(|| hub.scan().min(latest)));
        }
    }
}

/// Gives the calling thread its CPUs and priority.
fn place(wishes: &Builder) -> Result<Placement, Error> {
    match wishes.cpu {
        Some(cpu) => os::pin_to_cpu(cpu)?,
        None => leave_pinned_cpu()?,
    }
    let degraded = match os::set_priority(wishes.priority) {
        Err(Error::PriorityDenied(_)) if wishes.allow_degraded => {
            // A lower real-time priority is still better than none.
            _ = os::set_priority(os::priority_limit().min(wishes.priority).max(os::priority().unwrap_or(0)));
            true
        }
        other => other.map(|()| false)?,
    };
    // This only saves page faults at the first alarm.
    _ = thread::touch_stack(STACK_TOUCHED);
    Ok(Placement { priority: os::priority(), cpus: os::allowed_cpus()?, degraded })
}

/// A pinned creator has passed its one CPU on to us. Moves to the process's others, if it has any.
fn leave_pinned_cpu() -> Result<(), Error> {
    if let [pinned] = *os::allowed_cpus()? {
        let others: Vec<_> = os::launch_cpus().into_iter().filter(|&cpu| cpu != pinned).collect();
        // Without a usable one we stay, and arming is then eager.
        _ = os::set_cpus(&others);
    }
    Ok(())
}
