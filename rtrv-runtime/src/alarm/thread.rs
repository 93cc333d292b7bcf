//! The alarm thread: where it runs, and its loop.

use std::os::unix::thread::JoinHandleExt;
use std::sync::{Arc, Barrier, Mutex, PoisonError};
use std::thread::JoinHandle;

use super::alarm_loop::AlarmLoop;
use super::spin::{Pause, Spinner};
use super::state::RuntimeState;
use crate::protocol::Plan;
use crate::settings::Settings;
use crate::sync::{Acquire, AtomicBool, Release};
use crate::{Error, os, thread};

const DEFAULT_PRIORITY: u8 = 90;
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
    state: Arc<RuntimeState>,
    placed: Mutex<Result<Placement, Error>>,
    started: Barrier,
    stopping: AtomicBool,
}

impl AlarmThread {
    pub(crate) fn spawn(state: Arc<RuntimeState>, settings: Settings) -> Result<(Self, Placement), Error> {
        let placed = Mutex::new(Ok(Placement::default()));
        let control =
            Arc::new(Control { state, placed, started: Barrier::new(2), stopping: AtomicBool::new(false) });
        let shared = Arc::clone(&control);
        let builder = std::thread::Builder::new().name("rtrv-alarm".into()).stack_size(STACK);
        let handle = os::without_signals(|| builder.spawn(move || shared.run(&settings)))?;
        let thread = Self { control, handle: Some(handle.map_err(Error::system("start the alarm thread"))?) };
        thread.control.started.wait();
        let placement = thread.control.swap_placed(Ok(Placement::default()))?;
        Ok((thread, placement))
    }
}

impl Drop for AlarmThread {
    fn drop(&mut self) {
        let Some(handle) = self.handle.take() else { return };
        // STOP, release: pairs with `run`.
        self.control.stopping.store(true, Release);
        if self.control.state.origin.is_inherited() {
            // The thread is the parent's: there is nothing here to join or detach.
            return std::mem::forget(handle);
        }
        self.control.state.kick();
        // If the handler has dropped the last handle, the thread ends when that returns.
        if handle.as_pthread_t() as usize as u64 != os::thread_id() {
            _ = handle.join();
        }
    }
}

impl Control {
    fn swap_placed(&self, new: Result<Placement, Error>) -> Result<Placement, Error> {
        std::mem::replace(&mut self.placed.lock().unwrap_or_else(PoisonError::into_inner), new)
    }

    fn run(&self, settings: &Settings) {
        let placed = place(settings);
        let is_placed = placed.is_ok();
        _ = self.swap_placed(placed);
        self.started.wait();
        let Some(waiter) = self.state.waiter().filter(|_| is_placed) else { return };
        let (mut alarm_loop, mut spinner) =
            (AlarmLoop::new(Arc::clone(&self.state)), settings.spin.map(Spinner::new));
        // STOP, acquire.
        while !self.stopping.load(Acquire) {
            let plan = alarm_loop.turn();
            match &mut spinner {
                Some(spinner) => wait_or_spin(waiter, spinner, plan),
                None => waiter.wait(plan.wake_at),
            }
        }
    }
}

fn wait_or_spin(waiter: &os::Waiter, spinner: &mut Spinner, plan: Plan) {
    let began = os::now().as_nanos();
    match spinner.pause(began, plan) {
        Pause::Sleep(until) => waiter.wait(until),
        Pause::Spin(until) => {
            waiter.spin(until);
            spinner.charge(began, os::now().as_nanos().min(until));
        }
    }
}

/// Gives the calling thread its CPUs and priority.
fn place(settings: &Settings) -> Result<Placement, Error> {
    match settings.cpu {
        Some(cpu) => os::pin_to_cpu(cpu)?,
        None => leave_pinned_cpu()?,
    }
    os::shed_timer_slack();
    let priority = settings.priority.unwrap_or(DEFAULT_PRIORITY);
    let degraded = match os::set_priority(priority) {
        Err(Error::PriorityDenied(_)) if settings.allow_degraded => {
            // A lower real-time priority is still better than none.
            _ = os::set_priority(os::priority_limit().min(priority).max(os::priority().unwrap_or(0)));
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
