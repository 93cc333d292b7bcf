//! Every atomic and lock of this crate, so that the models can put loom's in their place.

pub(crate) use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};

/// The kernel reads this one, so it is never loom's.
pub(crate) type FutexWord = std::sync::atomic::AtomicU32;

#[cfg(not(all(test, loom)))]
pub(crate) use {
    crate::os::Lock,
    std::sync::Mutex,
    std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, fence},
};
#[cfg(all(test, loom))]
pub(crate) use {
    loom::sync::Mutex,
    loom::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, fence},
    modelled::Lock,
};

/// Keeps the loads that follow from overtaking the read-modify-write just made.
///
/// On x86 a locked instruction is a full fence already.
#[inline(always)]
pub(crate) fn fence_after_swap() {
    if cfg!(all(any(target_arch = "x86", target_arch = "x86_64"), not(loom))) {
        std::sync::atomic::compiler_fence(SeqCst);
    } else {
        fence(SeqCst);
    }
}

#[cfg(all(test, loom))]
mod modelled {
    pub(crate) struct Lock<T>(loom::sync::Mutex<T>);

    impl<T> Lock<T> {
        pub fn new(value: T) -> Result<Self, crate::Error> {
            Ok(Self(loom::sync::Mutex::new(value)))
        }

        pub fn with<R>(&self, action: impl FnOnce(&mut T) -> R) -> R {
            action(&mut self.0.lock().unwrap())
        }

        pub fn try_with<R>(&self, action: impl FnOnce(&mut T) -> R) -> Option<R> {
            Some(self.with(action))
        }
    }
}
