//! Counts a thread's system calls, with the kernel as the witness.
//!
//! A short-lived thread gives itself a seccomp filter that announces each of its calls to a second thread,
//! which counts it and lets it go ahead. That needs Linux 5.5 and no privilege. It makes calls slow, so
//! nothing is timed meanwhile.

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use nix::libc;

/// Runs `work` on a new thread, where its argument gives the number of system calls that it has made.
/// It is `None` if the kernel cannot or may not count them.
pub(crate) fn with_call_count<R: Send>(work: impl FnOnce(&dyn Fn() -> u64) -> R + Send) -> Option<R> {
    // An older kernel would take the filter and then hold the thread for ever.
    if rtrv_host::machine::version() < Some((5, 5)) {
        return None;
    }
    let (listener, count) = (AtomicI32::new(-1), AtomicU64::new(0));
    let (ready, over) = (Barrier::new(2), AtomicBool::new(false));
    thread::scope(|scope| {
        scope.spawn(|| {
            ready.wait();
            serve(&listener, &count, &over);
        });
        ready.wait();
        let worker = scope.spawn(|| {
            // From here on every call waits for the other thread, so the descriptor goes through memory.
            listener.store(announce_calls()?, SeqCst);
            Some(work(&|| count.load(SeqCst)))
        });
        // The thread makes calls until its very end.
        let result = worker.join();
        over.store(true, SeqCst);
        result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Filters the calling thread alone, and returns the descriptor on which its calls are announced.
fn announce_calls() -> Option<i32> {
    nix::sys::prctl::set_no_new_privs().ok()?;
    let code = (libc::BPF_RET | libc::BPF_K) as u16;
    let mut always = libc::sock_filter { code, jt: 0, jf: 0, k: libc::SECCOMP_RET_USER_NOTIF };
    let program = libc::sock_fprog { len: 1, filter: &raw mut always };
    let (mode, flags) = (libc::SECCOMP_SET_MODE_FILTER, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER);
    // SAFETY: the program and its one instruction outlive the call, which copies them.
    let listener = unsafe { libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program) };
    (listener >= 0).then_some(listener as i32)
}

/// It must not allocate: the other thread may be inside the allocator when it makes a call.
fn serve(listener: &AtomicI32, count: &AtomicU64, over: &AtomicBool) {
    let rest = || thread::sleep(Duration::from_micros(100));
    while listener.load(SeqCst) < 0 {
        if over.load(SeqCst) && listener.load(SeqCst) < 0 {
            return;
        }
        rest();
    }
    // SAFETY: the descriptor is new, and the thread that made it has handed it over.
    let listener = unsafe { OwnedFd::from_raw_fd(listener.load(SeqCst)) };
    while !over.load(SeqCst) {
        let mut wanted = libc::pollfd { fd: listener.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: the pointer is to one valid entry.
        unsafe { libc::poll(&raw mut wanted, 1, 2) };
        if wanted.revents & libc::POLLIN == 0 { rest() } else { admit(&listener, count) }
    }
}

fn admit(listener: &OwnedFd, count: &AtomicU64) {
    // SAFETY: it holds only integers, and the kernel wants them zero.
    let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
    // SAFETY: the request's number encodes the size of the structure that the pointer is to.
    if unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call) } != 0 {
        return;
    }
    count.fetch_add(1, SeqCst);
    let flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
    let mut answer = libc::seccomp_notif_resp { id: call.id, val: 0, error: 0, flags };
    // SAFETY: as above.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw mut answer) };
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_counts_exactly_where_the_kernel_offers_to() {
        let counted = super::with_call_count(|calls| {
            let before = calls();
            (0..7).for_each(|_| _ = nix::unistd::getppid());
            calls() - before
        });
        let actions = std::fs::read_to_string("/proc/sys/kernel/seccomp/actions_avail").unwrap_or_default();
        let can_count = actions.contains("user_notif") && rtrv_host::machine::version() >= Some((5, 5));
        assert_eq!(counted, can_count.then_some(7));
    }
}
