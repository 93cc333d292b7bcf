//! Which process, thread and kernel this is.

use std::ffi::CStr;
use std::num::NonZeroUsize;
use std::sync::OnceLock;

use nix::libc;
use nix::sys::mman::{MapFlags, ProtFlags, mmap_anonymous, munmap};

use crate::sync::{FutexWord, Relaxed};

/// Remembers the process ID in a page that the kernel wipes at a fork. Linux before 4.14 has none.
static KNOWN_ID: OnceLock<Option<&'static FutexWord>> = OnceLock::new();

/// The process that made something. A forked child has its descriptors and locks, but not its threads.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    process: u32,
    known: &'static FutexWord,
}

impl Origin {
    pub(crate) fn here() -> Self {
        static NEVER_KNOWN: FutexWord = FutexWord::new(0);
        let known = KNOWN_ID
            .get_or_init(word_wiped_by_fork)
            .inspect(|known| known.store(std::process::id(), Relaxed));
        Self { process: std::process::id(), known: known.unwrap_or(&NEVER_KNOWN) }
    }

    /// For what works as well in a forked child, and so never counts as inherited.
    pub(crate) fn anywhere() -> Self {
        static SAME: FutexWord = FutexWord::new(1);
        Self { process: 1, known: &SAME }
    }

    /// Whether the caller is in a child of that process. It is safe in a signal handler.
    #[inline(always)]
    pub(crate) fn is_inherited(self) -> bool {
        self.known.load(Relaxed) != self.process && self.is_another()
    }

    #[cold]
    fn is_another(self) -> bool {
        std::process::id() != self.process
    }
}

/// A value that each process makes for itself. A forked child leaves its parent's alone.
pub(crate) struct PerProcess<T>(OnceLock<(Origin, T, OnceLock<Box<Self>>)>);

impl<T> PerProcess<T> {
    pub(crate) const fn new() -> Self {
        Self(OnceLock::new())
    }

    pub(crate) fn get(&self) -> Option<&T> {
        let (origin, value, child) = self.0.get()?;
        if origin.is_inherited() { child.get()?.get() } else { Some(value) }
    }

    pub(crate) fn get_or_init(&self, make: impl Fn() -> T) -> &T {
        let (origin, value, child) = self.0.get_or_init(|| (Origin::here(), make(), OnceLock::new()));
        if origin.is_inherited() {
            child.get_or_init(|| Box::new(Self::new())).get_or_init(make)
        } else {
            value
        }
    }
}

fn word_wiped_by_fork() -> Option<&'static FutexWord> {
    let length = NonZeroUsize::new(size_of::<FutexWord>())?;
    let access = ProtFlags::PROT_READ | ProtFlags::PROT_WRITE;
    // SAFETY: the kernel picks a fresh, zeroed page. It is unmapped only if no reference to it is made.
    unsafe {
        let page = mmap_anonymous(None, length, access, MapFlags::MAP_PRIVATE).ok()?;
        if libc::madvise(page.as_ptr(), length.get(), libc::MADV_WIPEONFORK) != 0 {
            _ = munmap(page, length.get());
            return None;
        }
        Some(page.cast().as_ref())
    }
}

/// A number other than zero that no other living thread of this process has.
pub(crate) fn thread_id() -> u64 {
    // SAFETY: it has no preconditions.
    unsafe { libc::pthread_self() as usize as u64 }
}

/// The kernel's number for the calling thread.
pub(crate) fn task_id() -> i32 {
    nix::unistd::gettid().as_raw()
}

/// Whether the kernel is PREEMPT_RT. It asks `uname`, since a service may be kept from seeing /proc/sys.
pub fn is_preempt_rt() -> bool {
    // SAFETY: the fields are arrays of characters, which end in a zero whether written or not.
    let version = unsafe {
        let mut names: libc::utsname = std::mem::zeroed();
        libc::uname(&mut names);
        CStr::from_ptr(names.version.as_ptr()).to_string_lossy().into_owned()
    };
    // Only some distributions have the file. The version is cut at 64 bytes.
    names_preempt_rt(&version)
        || std::fs::read("/sys/kernel/realtime").is_ok_and(|flag| flag.starts_with(b"1"))
}

fn names_preempt_rt(version: &str) -> bool {
    version.contains("PREEMPT_RT") || version.contains("PREEMPT RT")
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_real_time_kernel_is_taken_for_one() {
        let versions = ["#1 SMP PREEMPT_RT Debian", "#2 SMP PREEMPT RT Tue", "#1 SMP PREEMPT_DYNAMIC", ""];
        assert_eq!(versions.map(super::names_preempt_rt), [true, true, false, false]);
    }
}
