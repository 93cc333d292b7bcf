//! Work that must be done even if the process exits without dropping anything.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use nix::libc;

use super::process::{Origin, PerProcess};

type Actions = BTreeMap<usize, Arc<dyn Fn() + Send + Sync>>;

/// A forked child starts with none: its parent's are not its business.
static ACTIONS: PerProcess<Mutex<Actions>> = PerProcess::new();

fn actions() -> MutexGuard<'static, Actions> {
    let register = || {
        // SAFETY: `run` is an ordinary function, and does not unwind.
        unsafe { libc::atexit(run) };
        Mutex::default()
    };
    ACTIONS.get_or_init(register).lock().unwrap_or_else(PoisonError::into_inner)
}

extern "C" fn run() {
    if let Some(actions) = ACTIONS.get() {
        let all = std::mem::take(&mut *actions.lock().unwrap_or_else(PoisonError::into_inner));
        all.values().for_each(|action| action());
    }
}

/// Runs an action when the process calls `exit` or returns from `main`, unless it is dropped before.
pub(crate) struct AtExit(usize, Origin);

impl AtExit {
    pub(crate) fn new(action: impl Fn() + Send + Sync + 'static) -> Self {
        let mut actions = actions();
        let number = actions.last_key_value().map_or(0, |(last, _)| last + 1);
        actions.insert(number, Arc::new(action));
        Self(number, Origin::here())
    }
}

impl Drop for AtExit {
    fn drop(&mut self) {
        if !self.1.is_inherited() {
            let action = actions().remove(&self.0);
            drop(action);
        }
    }
}
