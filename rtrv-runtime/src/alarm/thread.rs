//! The alarm thread: its start, its loop and its end.

use std::os::unix::thread::JoinHandleExt;
use std::sync::{Arc, Barrier, Mutex, PoisonError};
use std::thread::JoinHandle;

use super::alarm_loop::AlarmLoop;
use super::handler_mask::HandlerMask;
use super::placement::Placement;
use super::spin::{Pause, Spinner};
use super::state::RuntimeState;
use crate::Error;
use crate::os::{self, Origin};
use crate::protocol::Plan;
use crate::settings::Settings;
use crate::sync::{Acquire, AtomicBool, Release};

/// Ends the thread when dropped.
pub(crate) struct AlarmThread {
    control: Arc<Control>,
    handle: Option<JoinHandle<()>>,
    kick: Box<dyn Fn() + Send + Sync>,
    origin: Origin,
}

/// The thread reports through this rather than a channel, which it would have to free.
struct Control {
    placed: Mutex<Result<Placement, Error>>,
    started: Barrier,
    stopping: AtomicBool,
}

impl AlarmThread {
    pub(crate) fn spawn(state: Arc<RuntimeState>, settings: Settings) -> Result<(Self, Placement), Error> {
        let mut alarm_loop = AlarmLoop::new(Arc::clone(&state), Some(HandlerMask::new()));
        let mut spinner = settings.spin.map(Spinner::new);
        let turn = move || {
            let plan = alarm_loop.turn();
            let Some(waiter) = alarm_loop.state.waiter() else { return };
            match &mut spinner {
                Some(spinner) => wait_or_spin(waiter, spinner, plan),
                None => waiter.wait(plan.wake_at),
            }
        };
        Self::start("rtrv-alarm", settings, turn, move || state.kick())
    }

    /// Returns once the thread is placed. It then repeats `turn`, whose wait `kick` must cut short.
    pub(super) fn start(
        name: &str,
        settings: Settings,
        turn: impl FnMut() + Send + 'static,
        kick: impl Fn() + Send + Sync + 'static,
    ) -> Result<(Self, Placement), Error> {
        let placed = Mutex::new(Ok(Placement::default()));
        let control =
            Arc::new(Control { placed, started: Barrier::new(2), stopping: AtomicBool::new(false) });
        let shared = Arc::clone(&control);
        let handle = Some(os::spawn(name, move || shared.run(&settings, turn))?);
        let thread = Self { control, handle, kick: Box::new(kick), origin: Origin::here() };
        thread.control.started.wait();
        let placement = thread.control.swap_placed(Ok(Placement::default()))?;
        placement.avoid_deadline_caller();
        Ok((thread, placement))
    }
}

impl Drop for AlarmThread {
    fn drop(&mut self) {
        let Some(handle) = self.handle.take() else { return };
        // STOP, release: pairs with `run`.
        self.control.stopping.store(true, Release);
        if self.origin.is_inherited() {
            // The thread is the parent's: there is nothing here to join or detach.
            return std::mem::forget(handle);
        }
        (self.kick)();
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

    fn run(&self, settings: &Settings, mut turn: impl FnMut()) {
        let placed = Placement::take(settings);
        let is_placed = placed.is_ok();
        _ = self.swap_placed(placed);
        self.started.wait();
        // STOP, acquire.
        while is_placed && !self.stopping.load(Acquire) {
            turn();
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
