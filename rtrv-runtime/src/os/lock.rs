//! A lock with priority inheritance.

use std::cell::UnsafeCell;
use std::io;
use std::mem::MaybeUninit;

use nix::libc;

use super::Origin;
use crate::Error;

/// A thread that waits for it lends its priority to the holder. Uncontended, it makes no system call.
pub struct Lock<T> {
    /// Boxed, because a pthread mutex must not move.
    mutex: Box<UnsafeCell<libc::pthread_mutex_t>>,
    value: UnsafeCell<T>,
    origin: Origin,
}

// SAFETY: the value is reached only in `run_locked`, by one thread at a time.
unsafe impl<T: Send> Sync for Lock<T> {}

impl<T> Lock<T> {
    /// A lock around `value`.
    pub fn new(value: T) -> Result<Self, Error> {
        let mutex = Box::new(UnsafeCell::new(libc::PTHREAD_MUTEX_INITIALIZER));
        let mut attributes = MaybeUninit::uninit();
        // SAFETY: the attributes are initialised before use and destroyed after; nobody else has the mutex.
        let status = unsafe {
            libc::pthread_mutexattr_init(attributes.as_mut_ptr());
            let status = match libc::pthread_mutexattr_setprotocol(
                attributes.as_mut_ptr(),
                libc::PTHREAD_PRIO_INHERIT,
            ) {
                0 => libc::pthread_mutex_init(mutex.get(), attributes.as_ptr()),
                refused => refused,
            };
            libc::pthread_mutexattr_destroy(attributes.as_mut_ptr());
            status
        };
        if status != 0 {
            return Err(Error::System(
                "make a priority-inheritance lock",
                io::Error::from_raw_os_error(status),
            ));
        }
        Ok(Self { mutex, value: UnsafeCell::new(value), origin: Origin::here() })
    }

    /// Runs `action` under the lock, which it must not take again.
    pub fn with<R>(&self, action: impl FnOnce(&mut T) -> R) -> R {
        self.lock();
        // SAFETY: we have just locked it.
        unsafe { self.run_locked(action) }
    }

    /// Like [`with`](Self::with), but a forked child that finds the lock held gives up. The holder may be a
    /// thread that the child does not have, and the value half changed.
    #[inline]
    pub fn try_with<R>(&self, action: impl FnOnce(&mut T) -> R) -> Option<R> {
        // SAFETY: the mutex is initialised.
        if unsafe { libc::pthread_mutex_trylock(self.mutex.get()) } != 0 {
            if self.origin.is_inherited() {
                return None;
            }
            self.lock();
        }
        // SAFETY: we have just locked it, one way or the other.
        Some(unsafe { self.run_locked(action) })
    }

    fn lock(&self) {
        // SAFETY: the mutex is initialised. Locking fails only if the kernel is short of memory for a while.
        while unsafe { libc::pthread_mutex_lock(self.mutex.get()) } != 0 {
            std::thread::sleep(std::time::Duration::from_micros(100));
        }
    }

    /// Runs `action` and unlocks.
    ///
    /// # Safety
    ///
    /// The calling thread has locked the mutex for this call.
    #[inline]
    unsafe fn run_locked<R>(&self, action: impl FnOnce(&mut T) -> R) -> R {
        let _held = Held(&self.mutex);
        // SAFETY: we hold the mutex until `_held` is dropped, and the reference cannot leave `action`.
        action(unsafe { &mut *self.value.get() })
    }
}

impl<T> Drop for Lock<T> {
    fn drop(&mut self) {
        // SAFETY: the mutex is initialised, and `&mut self` shows that nobody holds it.
        unsafe { libc::pthread_mutex_destroy(self.mutex.get()) };
    }
}

struct Held<'l>(&'l UnsafeCell<libc::pthread_mutex_t>);

impl Drop for Held<'_> {
    fn drop(&mut self) {
        // SAFETY: this thread locked the mutex just before making `self`.
        unsafe { libc::pthread_mutex_unlock(self.0.get()) };
    }
}
