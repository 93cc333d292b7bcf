//! Sleeping on a word. The word is private to the process, so a forked child cannot reach a sleeper.

use nix::libc;

use super::clock::timespec;
use crate::sync::FutexWord;

/// A 32-bit target whose `time_t` has 64 bits needs `futex_time64`, but for x32. It is call 422 of each ABI, and
/// MIPS begins each at a multiple of 1,000.
const FUTEX: libc::c_long =
    if size_of::<libc::time_t>() > size_of::<libc::c_long>() && !cfg!(target_arch = "x86_64") {
        libc::SYS_futex / 1000 * 1000 + 422
    } else {
        libc::SYS_futex
    };

/// Sleeps while `word` is `expected`, until `until` on CLOCK_MONOTONIC at the latest. It may return early.
pub(super) fn wait(word: &FutexWord, expected: u32, until: u64) {
    call(word, libc::FUTEX_WAIT_BITSET, expected, timespec(until).as_ref());
}

pub(super) fn wake_all(word: &FutexWord) {
    call(word, libc::FUTEX_WAKE, i32::MAX as u32, std::ptr::null());
}

fn call(word: &FutexWord, operation: libc::c_int, value: u32, until: *const libc::timespec) {
    let (operation, unused) = (operation | libc::FUTEX_PRIVATE_FLAG, std::ptr::null::<u32>());
    // SAFETY: the word outlives the call, and so does the time unless it is null. Both are only read.
    unsafe { libc::syscall(FUTEX, word.as_ptr(), operation, value, until, unused, u32::MAX) };
}
