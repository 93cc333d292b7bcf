//! Sleeping on a word. The word is private to the process, so a forked child cannot reach a sleeper.

use nix::libc;

use super::clock::timespec;
use crate::sync::FutexWord;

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
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), operation, value, until, unused, u32::MAX) };
}
