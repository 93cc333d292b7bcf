//! The violation handler.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::thread::sleep;

use rtrv_runtime::{Duration, Instant, Kind, Recovery, Runtime, Shared, Violation};

use crate::common::rig::{Rig, lenient, rigs};
use crate::common::{PATIENCE, job, ms};
use crate::probe::{own_task, picky};

/// Sets a handler, and counts the calls that it has finished.
fn counted(
    runtime: &Runtime,
    mut handler: impl FnMut(Violation<'static>) + Send + 'static,
) -> Arc<AtomicU64> {
    let calls = Arc::new(AtomicU64::new(0));
    let own = Arc::clone(&calls);
    runtime.set_handler(move |violation| {
        handler(violation);
        own.fetch_add(1, SeqCst);
    });
    calls
}

#[test]
fn a_handler_may_give_events_reset_and_stop() {
    let spec = job("", "1ms");
    let open = spec.event("open").unwrap();
    for mut rig in rigs() {
        let monitor = Shared::new(rig.started(&spec, Recovery::Latch)).unwrap();
        let (own, mut misses) = (monitor.clone(), 0);
        let calls = counted(&rig.runtime, move |_| {
            misses += 1;
            own.reset();
            if misses < 3 { _ = own.event(open) } else { own.stop() }
        });
        monitor.event(open);
        rig.run_until(|| calls.load(SeqCst) == 3);
        rig.runtime.clear_handler();
        assert!(rig.wait(ms(5)).is_none());
        assert_eq!((calls.load(SeqCst), Arc::strong_count(&calls), rig.runtime.handler_panics()), (3, 1, 0));
    }
}

#[test]
fn a_panic_is_counted_and_alarms_go_on() {
    let ((picky, bad), spec) = (picky(), job("", "1ms"));
    for mut rig in rigs() {
        let calls = counted(&rig.runtime, |violation| {
            if violation.kind() != Kind::Deadline {
                std::panic::resume_unwind(Box::new("a faulty handler"));
            }
        });
        rig.started(&picky, Recovery::Latch).event(bad);
        let mut monitor = rig.started(&spec, Recovery::Latch);
        monitor.event(spec.event("open").unwrap());
        rig.run_until(|| calls.load(SeqCst) == 1);
        assert_eq!(rig.runtime.handler_panics(), 1);
    }
}

#[test]
fn a_slow_handler_that_feeds_itself_does_not_starve_the_scans() {
    let ((picky, bad), spec) = (picky(), job("", "2ms"));
    for mut rig in rigs() {
        let (mut feeder, (sender, misses)) = (rig.started(&picky, Recovery::Latch), mpsc::channel());
        feeder.event(bad);
        rig.runtime.set_handler(move |violation| {
            if violation.kind() == Kind::Deadline {
                return sender.send(()).unwrap();
            }
            sleep(Duration::from_micros(200).into());
            feeder.start();
            feeder.event(bad);
        });
        let mut monitor = rig.started(&spec, Recovery::Latch);
        monitor.event(spec.event("open").unwrap());
        rig.run_until(|| misses.try_recv().is_ok());
        rig.runtime.clear_handler();
        assert_eq!(rig.runtime.pop_violation().unwrap().event(), Some("bad"));
    }
}

#[test]
fn teardown_waits_for_the_call_in_progress_and_none_follows() {
    let (spec, bad) = picky();
    for explicit in [true, false] {
        let (rig, (entered, entries)) = (Rig::threaded(lenient()), mpsc::channel());
        (0..200).for_each(|_| _ = rig.started(&spec, Recovery::Latch).event(bad));
        let calls = counted(&rig.runtime, move |_| {
            entered.send(()).unwrap();
            sleep(ms(20).into());
        });
        entries.recv().unwrap();
        let kept = explicit.then(|| rig.runtime.clone()).inspect(Runtime::clear_handler);
        drop(rig);
        let finished = calls.load(SeqCst);
        assert_eq!((Arc::strong_count(&calls), 1 + entries.iter().count() as u64), (1, finished));
        if let Some(runtime) = kept {
            assert_eq!(std::iter::from_fn(|| runtime.pop_violation()).count() as u64, 200 - finished);
        }
    }
}

#[test]
fn a_handler_may_drop_the_last_handle() {
    let (spec, bad) = picky();
    for rig in rigs() {
        let mut monitor = rig.started(&spec, Recovery::Latch);
        monitor.event(bad);
        rig.started(&spec, Recovery::Latch).event(bad);
        let (Rig { runtime, event_loop }, (give, take), (tell, tasks)) =
            (rig, mpsc::channel(), mpsc::channel());
        runtime.set_handler(move |_| {
            drop(take.recv());
            tell.send(own_task()).unwrap();
        });
        give.send((runtime, monitor)).unwrap();
        drop(give);
        let is_threaded = event_loop.map(|mut own| own.descriptor.service()).is_none();
        let task = tasks.recv_timeout(PATIENCE.into()).unwrap();
        assert_eq!(tasks.recv_timeout(PATIENCE.into()), Err(mpsc::RecvTimeoutError::Disconnected));
        let has_ended = |_| {
            sleep(ms(1).into());
            !task.exists()
        };
        assert!(!is_threaded || (0..20_000).any(has_ended));
    }
}

#[test]
fn a_handler_may_replace_itself() {
    let ((runtime, clock), (spec, bad)) = (Runtime::builder().build_manual().unwrap(), picky());
    let (mut monitor, (first, order)) = (runtime.monitor(&spec).unwrap(), mpsc::channel());
    let (own, own_clock) = (runtime.clone(), clock.clone());
    runtime.set_handler(move |_| {
        let second = first.clone();
        own.set_handler(move |_| second.send(2).unwrap());
        own_clock.advance(ms(1));
        first.send(1).unwrap();
    });
    for _ in 0..3 {
        monitor.start();
        monitor.event(bad);
    }
    assert!(runtime.pop_violation().is_none());
    clock.advance(ms(0));
    drop((runtime, monitor));
    assert_eq!(order.iter().collect::<Vec<_>>(), [1, 2, 2]);
}

#[test]
fn the_manual_clock_runs_the_handler_at_each_deadline_of_a_long_jump() {
    let spec = job("", "40s");
    let open = spec.event("open").unwrap();
    for start in [0, (1 << 32) - 1, (1000 << 32) - 1, (1_000_000 << 32) - 1].map(Instant::from_nanos) {
        let ((runtime, clock), (sender, times)) =
            (Runtime::builder().build_manual().unwrap(), mpsc::channel());
        clock.advance_to(start);
        let mut monitor = runtime.monitor(&spec).unwrap();
        monitor.start();
        monitor.event(open);
        runtime.set_handler(move |miss| {
            sender.send([miss.time(), monitor.runtime().now()]).unwrap();
            monitor.start();
            monitor.event(open);
        });
        clock.advance(Duration::from_secs(120));
        runtime.clear_handler();
        let expected = [40, 80, 120].map(|seconds| [start + Duration::from_secs(seconds); 2]);
        assert_eq!(times.iter().collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_handler_that_feeds_itself_does_not_hang_the_manual_clock() {
    let ((runtime, clock), (spec, bad)) = (Runtime::builder().build_manual().unwrap(), picky());
    let mut monitor = runtime.monitor(&spec).unwrap();
    let mut violate = move || {
        monitor.start();
        monitor.event(bad);
    };
    violate();
    let calls = counted(&runtime, move |_| violate());
    clock.advance(ms(1));
    runtime.clear_handler();
    assert_eq!(calls.load(SeqCst), 256 + 64);
}
