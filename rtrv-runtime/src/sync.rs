//! Every atomic and lock of this crate, so that the models can put loom's in their place.

pub(crate) use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};

/// The kernel reads this one, so it is never loom's.
pub(crate) type FutexWord = std::sync::atomic::AtomicU32;

#[cfg(not(all(test, loom)))]
pub(crate) use {
    crate::os::{Lock, thread_id},
    std::sync::Mutex,
    std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, fence},
};
#[cfg(all(test, loom))]
pub(crate) use {
    loom::sync::Mutex,
    loom::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, fence},
    modelled::{Lock, thread_id},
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
    /// Loom runs all its threads on one of the system's.
    pub(crate) fn thread_id() -> u64 {
        use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
        BuildHasherDefault::<DefaultHasher>::new().hash_one(loom::thread::current().id()) | 1
    }

    pub(crate) struct Lock<T>(loom::sync::Mutex<T>);

    impl<T> Lock<T> {
        pub(crate) fn new(value: T) -> Result<Self, crate::Error> {
            Ok(Self(loom::sync::Mutex::new(value)))
        }

        pub(crate) fn with<R>(&self, action: impl FnOnce(&mut T) -> R) -> R {
            action(&mut self.0.lock().unwrap())
        }

        pub(crate) fn try_with<R>(&self, action: impl FnOnce(&mut T) -> R) -> Option<R> {
            Some(self.with(action))
        }
    }
}
