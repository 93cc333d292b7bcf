//! The application's violation handler: calling it, replacing it and ending it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use rtrv_core::Violation;

use crate::Error;
use crate::sync::{AtomicBool, AtomicU64, Lock, Relaxed, SeqCst, thread_id};

pub(crate) type Callback = Box<dyn FnMut(Violation<'static>) + Send>;

const NOBODY: u64 = 0;

pub(crate) struct Handler {
    slot: Lock<Slot>,
    is_set: AtomicBool,
    /// Held during a call, so that `replace` can wait for its end. The calling thread never takes it again.
    calling: Lock<()>,
    /// The thread that holds `calling`. Each thread only asks whether that is itself.
    caller: AtomicU64,
    panics: AtomicU64,
}

struct Slot {
    /// It is taken out for a call.
    callback: Option<Callback>,
    replacements: u64,
}

impl Handler {
    pub(crate) fn new() -> Result<Self, Error> {
        Ok(Self {
            slot: Lock::new(Slot { callback: None, replacements: 0 })?,
            is_set: AtomicBool::new(false),
            calling: Lock::new(())?,
            caller: AtomicU64::new(NOBODY),
            panics: AtomicU64::new(0),
        })
    }

    pub(crate) fn is_set(&self) -> bool {
        self.is_set.load(SeqCst)
    }

    pub(crate) fn panics(&self) -> u64 {
        self.panics.load(Relaxed)
    }

    /// When it returns, the old callback has ended and is dropped, unless it is the caller.
    pub(crate) fn replace(&self, mut callback: Option<Callback>) {
        self.slot.try_with(|slot| {
            self.is_set.store(callback.is_some(), SeqCst);
            slot.replacements += 1;
            std::mem::swap(&mut slot.callback, &mut callback);
        });
        if !self.is_caller() {
            self.calling.try_with(|()| ());
        }
    }

    /// Hands over the violation that `next` gives. Returns whether there was one, and a callback to take it.
    pub(crate) fn call(&self, next: impl FnOnce() -> Option<Violation<'static>>) -> bool {
        if !self.is_set() || self.is_caller() {
            return false;
        }
        let called = self.calling.try_with(|()| {
            self.caller.store(thread_id(), Relaxed);
            let called = self.lend(|callback| next().map(|violation| self.contain(|| callback(violation))));
            self.caller.store(NOBODY, Relaxed);
            called
        });
        called.flatten().is_some()
    }

    fn is_caller(&self) -> bool {
        self.caller.load(Relaxed) == thread_id()
    }

    /// Takes the callback out for `action`. Then it goes back, or is dropped if it was replaced meanwhile.
    fn lend(&self, action: impl FnOnce(&mut Callback) -> Option<()>) -> Option<()> {
        let (mut callback, before) = self.slot.try_with(|slot| (slot.callback.take(), slot.replacements))?;
        let result = callback.as_mut().and_then(action);
        self.slot.try_with(|slot| {
            if slot.replacements == before {
                slot.callback = callback.take();
            }
        });
        self.contain(|| drop(callback));
        result
    }

    /// Runs the application's code, and counts a panic.
    fn contain(&self, action: impl FnOnce()) {
        if let Err(payload) = catch_unwind(AssertUnwindSafe(action)) {
            self.panics.fetch_add(1, Relaxed);
            // The payload is the application's too.
            _ = catch_unwind(AssertUnwindSafe(|| drop(payload))).map_err(std::mem::forget);
        }
    }
}
