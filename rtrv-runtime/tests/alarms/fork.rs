//! What a child process can and cannot do to its parent's runtime.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};

use nix::libc;
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, alarm, fork};
use rtrv_runtime::{Arming, Error, Kind, Recovery, Shared};

use crate::common::rig::{Rig, lenient, rigs};
use crate::common::{PATIENCE, events, job};
use crate::probe::{alone, descriptor_fields, picky};

/// Runs `body` on a forked child's copy of `state`. A child that hangs is ended by SIGALRM.
#[allow(unsafe_code)]
fn in_child<T>(state: T, body: impl FnOnce(T)) -> T {
    // SAFETY: the child uses the allocator, which the C library keeps usable, and the code under test.
    let ForkResult::Parent { child } = unsafe { fork() }.unwrap() else {
        alarm::set(20);
        let failed = catch_unwind(AssertUnwindSafe(|| body(state))).is_err();
        // SAFETY: it has no preconditions.
        unsafe { libc::_exit(failed.into()) }
    };
    assert_eq!(waitpid(child, None), Ok(WaitStatus::Exited(child, 0)));
    state
}

#[test]
fn a_child_leaves_its_parents_timers_and_kicks_alone() {
    let (slow, fast, (picky, bad)) = (job("", "1h"), job("", "50ms"), picky());
    let [open, close] = events(&slow, ["open", "close"]);
    // The timers with most of an hour to go, and the kicks so far.
    let kernel_state = || {
        let is_far = |left: &String| left[1..].split(',').next().unwrap().parse::<u64>().unwrap() > 60;
        (
            descriptor_fields("it_value:").into_iter().filter(is_far).count(),
            descriptor_fields("eventfd-count:"),
        )
    };
    let check = |rig: Rig| {
        let mut monitors = [&slow, &fast, &picky].map(|spec| rig.started(spec, Recovery::Latch));
        monitors[0].event(open);
        monitors[2].event(bad);
        monitors[1].event(open);
        let before = kernel_state();
        assert_eq!(before.0, usize::from(rig.runtime.arming() == Arming::Eager));
        let (mut rig, _monitors) = in_child((rig, monitors), |(mut rig, mut monitors)| {
            assert!(
                rig.runtime.is_inherited() && matches!(rig.runtime.monitor(&slow), Err(Error::Inherited))
            );
            assert!(rig.event_loop.as_mut().and_then(|own| own.descriptor.service()).is_none());
            monitors[0].event(close);
            monitors[1].stop();
            monitors[2].start();
            monitors[2].event(bad);
            rig.runtime.set_handler(|_| ());
        });
        assert_eq!(kernel_state(), before, "{:?}", rig.runtime);
        assert!(!rig.runtime.is_inherited());
        assert_eq!(rig.wait(PATIENCE).unwrap().event(), Some("bad"));
        assert_eq!(rig.wait(PATIENCE).unwrap().kind(), Kind::Deadline);
    };
    alone(|| rigs().for_each(check));
}

#[test]
fn a_child_does_not_wait_for_threads_that_it_does_not_have() {
    alone(|| {
        let (rig, (spec, bad), stopping) =
            (Rig::threaded(lenient()), picky(), Arc::new(AtomicBool::new(false)));
        let ((entered, entries), (release, held)) = (mpsc::channel(), mpsc::channel::<()>());
        rig.runtime.set_handler(move |_| _ = entered.send(()).map(|()| held.recv()));
        let mut monitor = rig.started(&spec, Recovery::Latch);
        monitor.event(bad);
        entries.recv().unwrap();
        // Dropping a monitor walks this list under its lock.
        let _crowd: Vec<_> = (0..2000).map(|_| rig.started(&spec, Recovery::Latch)).collect();
        let (runtime, own_stopping, own_spec) = (rig.runtime.clone(), Arc::clone(&stopping), picky().0);
        let shared = Shared::new(rig.started(&job("[10000]", "1h"), Recovery::Latch)).unwrap();
        let own_shared = shared.clone();
        let churn = std::thread::spawn(move || {
            while !own_stopping.load(SeqCst) {
                drop(runtime.monitor(&own_spec));
                own_shared.verdict();
            }
        });
        for _ in 0..60 {
            monitor = in_child(monitor, |monitor| {
                shared.stop();
                monitor.runtime().clear_handler();
            });
        }
        stopping.store(true, SeqCst);
        drop(release);
        churn.join().unwrap();
    });
}

#[test]
fn a_child_may_build_a_runtime_of_its_own() {
    alone(|| {
        let spec = job("", "1ms");
        in_child(Rig::threaded(lenient()), |_inherited| {
            let mut rig = Rig::threaded(lenient());
            let mut monitor = rig.started(&spec, Recovery::Latch);
            monitor.event(spec.event("open").unwrap());
            assert_eq!(rig.wait(PATIENCE).unwrap().kind(), Kind::Deadline);
        });
    });
}

#[test]
fn no_descriptor_survives_exec() {
    let inherited = || {
        let listing = std::process::Command::new("ls").args(["-l", "/proc/self/fd/"]).output().unwrap();
        let text = String::from_utf8(listing.stdout).unwrap();
        assert!(text.contains("pipe:"), "{text}");
        text.matches("anon_inode").count()
    };
    alone(|| {
        let (before, spec) = (inherited(), job("", "1s"));
        let _all: Vec<_> = rigs().map(|rig| (rig.started(&spec, Recovery::Latch), rig)).collect();
        assert_eq!(inherited(), before);
    });
}
