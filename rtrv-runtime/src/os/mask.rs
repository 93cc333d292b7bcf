//! Which signals the runtime's threads block.

use std::fs::File;
use std::io::Read;
use std::mem::MaybeUninit;

use nix::libc;
use nix::sys::signal::{SigSet, SigmaskHow, Signal};

/// A thread raises these itself. Blocked, they would kill the process without running its handler.
const SYNCHRONOUS: [Signal; 6] =
    [Signal::SIGSEGV, Signal::SIGBUS, Signal::SIGFPE, Signal::SIGILL, Signal::SIGTRAP, Signal::SIGSYS];

/// A set of signals: bit 0 stands for signal 1.
#[derive(Clone, Copy)]
pub(crate) struct Mask(u128);

impl Mask {
    fn of(set: &libc::sigset_t) -> Self {
        // SAFETY: the set is initialised, and each number is a signal's.
        let members = (1..=libc::SIGRTMAX()).filter(|&number| unsafe { libc::sigismember(set, number) } == 1);
        Self(members.map(|number| 1 << (number - 1)).sum())
    }

    fn to_set(self) -> SigSet {
        let mut set = *SigSet::empty().as_ref();
        for number in (1..=libc::SIGRTMAX()).filter(|number| self.0 >> (number - 1) & 1 == 1) {
            // SAFETY: the set is initialised.
            unsafe { libc::sigaddset(&mut set, number) };
        }
        // SAFETY: likewise.
        let mut set = unsafe { SigSet::from_sigset_t_unchecked(set) };
        SYNCHRONOUS.into_iter().for_each(|signal| set.remove(signal));
        set
    }

    pub(crate) const ALL: Self = Self(u128::MAX);

    pub(crate) fn of_this_thread() -> Self {
        SigSet::thread_get_mask().map_or(Self::ALL, |set| Self::of(set.as_ref()))
    }

    /// It does not allocate. There is none without /proc, or while the C library has blocked all for a moment.
    pub(crate) fn of_main_thread() -> Option<Self> {
        /// The first real-time signal, which only the C library can block.
        const RESERVED: u128 = 1 << 31;
        let mut text = [0; 4096];
        let length = File::open("/proc/self/status").and_then(|mut file| file.read(&mut text)).ok()?;
        let mut lines = text.get(..length)?.split(|&byte| byte == b'\n');
        let digits = lines.find_map(|line| line.strip_prefix(b"SigBlk:\t"))?;
        u128::from_str_radix(str::from_utf8(digits).ok()?, 16)
            .ok()
            .filter(|bits| bits & RESERVED == 0)
            .map(Self)
    }

    /// The signals that wait for a thread to take them, of those that the caller blocks.
    pub(crate) fn pending() -> Self {
        let mut set = MaybeUninit::zeroed();
        // SAFETY: the pointer is valid for a write, and a set is valid whether written or still zero.
        Self::of(&unsafe {
            libc::sigpending(set.as_mut_ptr());
            set.assume_init()
        })
    }

    pub(crate) fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Runs `action` with these blocked and no others. A thread or process that it starts is born that way.
    pub(crate) fn during<R>(self, action: impl FnOnce() -> R) -> R {
        // These fail only for an unknown `SigmaskHow`.
        let before = self.to_set().thread_swap_mask(SigmaskHow::SIG_SETMASK);
        let result = action();
        _ = before.map(|before| before.thread_set_mask());
        result
    }
}
