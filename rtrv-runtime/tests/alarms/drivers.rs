//! What every driver and alarm promises, and what is special to each.

use std::thread::{scope, sleep};

use nix::libc;
use nix::sys::epoll::EpollFlags;
use rtrv_runtime::internal::is_preempt_rt;
use rtrv_runtime::{Alarm, Arming, Builder, Driver, Duration, Kind, Outcome, Recovery, Runtime, thread};

use crate::common::rig::{EventLoop, POLL, Rig, kinds, lenient, own_cpus, rigs};
use crate::common::{PATIENCE, events, field, is_mostly, job, ms};
use crate::probe::{alarm_task, cpu_ticks, descriptor_fields, own_task, picky, skip, sleeps};

#[test]
fn a_second_of_silence_gives_one_report_each_and_an_idle_alarm_side() {
    let check = |mut rig: Rig| {
        let task = alarm_task(&mut rig);
        let cases = [("", Recovery::Latch), ("", Recovery::Restart), ("[8]", Recovery::Restart)];
        let before = rig.runtime.now();
        let monitors = cases.map(|(keys, recovery)| {
            let spec = job(keys, "10ms");
            let mut monitor = rig.started(&spec, recovery);
            monitor.event_keyed(spec.event("open").unwrap(), 3);
            monitor
        });
        let after = rig.runtime.now();
        for _ in cases {
            let miss = rig.wait(PATIENCE).unwrap();
            assert_eq!((miss.kind(), miss.event()), (Kind::Deadline, None));
            assert!((before + ms(10)..=after + ms(10)).contains(&miss.time()));
            assert!(miss.time() + miss.late().unwrap() <= rig.runtime.now());
        }
        let wakes = |rig: &Rig| rig.event_loop.as_ref().map_or_else(|| sleeps(&task), |own| own.wakes);
        let (began, woken, ticks) = (rig.runtime.now(), wakes(&rig), cpu_ticks(&task));
        assert!(rig.wait(ms(1000)).is_none());
        let (woken, took) = (wakes(&rig) - woken, rig.runtime.now().since(began));
        let period = if rig.runtime.arming() == POLL { ms(20) } else { ms(100) };
        // It takes up to 17 strides for each monitor to go idle.
        // On PREEMPT_RT a timerfd's wake-up also sleeps on the locks of the kernel thread that it comes from.
        let each = if is_preempt_rt() && rig.runtime.alarm() == Some(Alarm::Timerfd) { 4 } else { 1 };
        assert!(woken <= each * (took.as_nanos() / period.as_nanos() + 55), "{woken} {:?}", rig.runtime);
        assert!(rig.event_loop.is_some() || cpu_ticks(&task) - ticks < 20, "{:?}", rig.runtime);
        drop(monitors);
        assert!(rig.runtime.pop_violation().is_none());
    };
    scope(|scope| rigs().for_each(|rig| _ = scope.spawn(move || check(rig))));
}

/// Unwoken, the alarm side would next look 100 ms after it was built. So no alarm would be prompt.
#[test]
fn a_new_earlier_deadline_wakes_every_kind() {
    let (slow, fast) = (job("", "1h"), job("", "1ms"));
    for kind in kinds() {
        let is_prompt = || {
            let (born, mut rig) = (std::time::Instant::now(), Rig::new(kind.clone()));
            let [mut far, mut near] = [&slow, &fast].map(|spec| rig.started(spec, Recovery::Latch));
            far.event(slow.event("open").unwrap());
            assert!(rig.wait(ms(5)).is_none());
            near.event(fast.event("open").unwrap());
            assert_eq!(rig.wait(PATIENCE).unwrap().kind(), Kind::Deadline);
            born.elapsed() < ms(90).into()
        };
        assert!(is_mostly(is_prompt), "{kind:?}");
    }
}

#[test]
fn events_aimed_at_their_deadlines_get_one_verdict_with_every_kind() {
    let (spec, mut random) = (job("", "100us"), fastrand::Rng::with_seed(4));
    let [open, close] = events(&spec, ["open", "close"]);
    for mut rig in rigs() {
        let mut monitor = rig.started(&spec, Recovery::Latch);
        for _ in 0..100 {
            let (before, mut reports) = (rig.runtime.now(), 0);
            monitor.event(open);
            let aim = rig.runtime.now() + Duration::from_nanos(random.u64(80_000..130_000));
            while rig.runtime.now() < aim {
                reports += rig.event_loop.as_mut().and_then(|own| own.descriptor.service()).iter().count();
            }
            let late = monitor.event(close) == Outcome::Violation;
            assert!(!late || rig.runtime.now().since(before) >= Duration::from_micros(100), "a false alarm");
            monitor.stop();
            reports += std::iter::from_fn(|| rig.runtime.pop_violation()).count();
            assert_eq!(reports, usize::from(late), "{:?}", rig.runtime);
            monitor.start();
        }
    }
}

#[test]
fn the_descriptor_is_readable_while_a_violation_is_queued() {
    let (spec, bad) = picky();
    for trigger in [EpollFlags::empty(), EpollFlags::EPOLLET] {
        let (runtime, descriptor) = Runtime::builder().build_descriptor().unwrap();
        let (mut own, mut monitor) = (EventLoop::new(descriptor, trigger), runtime.monitor(&spec).unwrap());
        for _ in 0..3 {
            monitor.start();
            monitor.event(bad);
        }
        for _ in 0..3 {
            assert!(own.is_ready_within(0));
            assert_eq!(own.descriptor.service().unwrap().event(), Some("bad"));
        }
        assert!((0..100).any(|_| own.descriptor.service().is_none() && !own.is_ready_within(0)));
    }
}

#[test]
fn unread_violations_at_ten_kilohertz_keep_the_first_and_count_the_rest() {
    let (spec, bad) = picky();
    for rig in rigs() {
        let mut monitor = rig.started(&spec, Recovery::Latch);
        monitor.event(bad);
        let (after_first, mut due) = (rig.runtime.now(), rig.runtime.now());
        for _ in 1..600 {
            due = due + Duration::from_micros(100);
            sleep(due.since(rig.runtime.now()).into());
            monitor.start();
            assert_eq!(monitor.event(bad), Outcome::Violation);
        }
        let kept: Vec<_> =
            std::iter::from_fn(|| rig.runtime.pop_violation()).map(|kept| kept.time()).collect();
        assert_eq!((kept.len(), rig.runtime.dropped_violations()), (256, 344));
        assert!(kept[0] <= after_first && kept.is_sorted());
    }
}

#[test]
fn polling_keeps_events_from_waking_anyone() {
    let writes = || field("/proc/thread-self/io", "syscw:");
    let ((picky, bad), spec) = (picky(), job("", "1us"));
    let rig = Rig::threaded(lenient().alarm(Alarm::Timerfd).arming(Arming::Poll(ms(10_000))));
    let [mut wrong, mut late] = [&picky, &spec].map(|spec| rig.started(spec, Recovery::Latch));
    let before = writes();
    late.event(spec.event("open").unwrap());
    wrong.event(bad);
    assert_eq!(writes(), before);

    // A reader that is asleep hears of it from the poll, long before its own timeout.
    let rig = Rig::threaded(lenient().arming(POLL));
    let began = rig.runtime.now();
    scope(|scope| {
        scope.spawn(|| assert!(rig.runtime.wait_violation(PATIENCE).is_some()));
        sleep(ms(30).into());
        rig.started(&picky, Recovery::Latch).event(bad);
    });
    assert!(rig.runtime.now().since(began) < PATIENCE);
}

#[test]
fn a_kick_cuts_a_spin_short() {
    let [first, .., last] = own_cpus()[..] else { return skip("spinning: it needs two CPUs") };
    let (slow, fast) = (job("", "10ms"), job("", "1us"));
    let rig = Rig::threaded(lenient().cpu(last).spin(ms(10)));
    thread::pin_to_cpu(first).unwrap();
    let overtakes = |_| {
        sleep(ms(20).into());
        let [mut far, mut near] = [&slow, &fast].map(|spec| rig.started(spec, Recovery::Latch));
        let spin_ends = rig.runtime.now() + ms(10);
        far.event(slow.event("open").unwrap());
        sleep(ms(1).into());
        near.event(fast.event("open").unwrap());
        let [miss, _] = [(); 2].map(|()| rig.runtime.wait_violation(PATIENCE).unwrap());
        miss.time() + miss.late().unwrap() < spin_ends
    };
    assert!((0..100).any(overtakes));
}

#[test]
fn no_wait_uses_the_wall_clock() {
    let futex_operation = |task: &std::path::Path| {
        let text = std::fs::read_to_string(task.join("syscall")).ok()?;
        let words: Vec<_> = text.split_whitespace().collect();
        let is_futex = words.first()?.parse() == Ok(libc::SYS_futex);
        is_futex.then(|| i32::from_str_radix(&words[2][2..], 16).unwrap())
    };
    let eager = Rig::threaded(lenient().alarm(Alarm::Timerfd).arming(Arming::Eager));
    let _monitor = eager.started(&job("", "1s"), Recovery::Latch);
    let clocks = descriptor_fields("clockid:");
    assert!(clocks.len() >= 2 && clocks.iter().all(|clock| clock.parse() == Ok(libc::CLOCK_MONOTONIC)));

    if std::fs::read("/proc/self/syscall").is_err() {
        return skip("looking at futex waits: this kernel does not show system calls");
    }
    let mut rig = Rig::threaded(lenient().alarm(Alarm::Futex));
    let tasks = [alarm_task(&mut rig), own_task()];
    let monotonic = Some(libc::FUTEX_WAIT_BITSET | libc::FUTEX_PRIVATE_FLAG);
    scope(|scope| {
        let look = |_| {
            sleep(ms(5).into());
            tasks.iter().all(|task| futex_operation(task) == monotonic)
        };
        let onlooker = scope.spawn(move || (0..2000).any(look));
        while !onlooker.is_finished() {
            rig.runtime.wait_violation(ms(20));
        }
        assert!(onlooker.join().unwrap());
    });
}

#[test]
fn what_is_in_force_can_be_read() {
    let read = |runtime: Runtime| (runtime.driver(), runtime.alarm(), runtime.arming(), runtime.spin());
    let (futex, timerfd) = (Some(Alarm::Futex), Some(Alarm::Timerfd));
    let polled = || lenient().arming(POLL);
    assert_eq!(read(polled().alarm(Alarm::Futex).build().unwrap()), (Driver::Thread, futex, POLL, None));
    for alarm in [timerfd, futex] {
        let runtime = polled().alarm(alarm.unwrap()).build_descriptor().unwrap().0;
        assert_eq!(read(runtime), (Driver::Descriptor, alarm, POLL, None));
    }
    assert_eq!(read(polled().build_manual().unwrap().0), (Driver::Manual, None, Arming::Lazy, None));
    if let [_, .., last] = own_cpus()[..] {
        assert_eq!(lenient().cpu(last).spin(ms(1)).build().unwrap().spin(), Some(ms(1)));
    }
}

#[test]
fn contradictory_settings_name_their_remedy() {
    let own = own_cpus()[0];
    thread::pin_to_cpu(own).unwrap();
    let threaded = |builder: Builder| builder.build().unwrap_err().to_string();
    let threadless = |builder: Builder| builder.build_descriptor().unwrap_err().to_string();
    for (error, words) in [
        (threaded(lenient().alarm(Alarm::Futex).arming(Arming::Eager)), "choose `Alarm::Timerfd`"),
        (threaded(lenient().spin(ms(1))), "name one with `cpu`"),
        (threaded(lenient().spin(ms(1)).cpu(own)), "name another with `cpu`"),
        (threaded(lenient().spin(ms(1)).arming(Arming::Eager)), "leave out `spin`"),
        (threaded(lenient().spin(ms(0))), "from 1us to 10ms"),
        (threaded(lenient().spin(ms(11))), "from 1us to 10ms"),
        (threaded(lenient().arming(Arming::Poll(ms(0)))), "from 50us to 10s"),
        (threadless(lenient().arming(Arming::Poll(ms(10_001)))), "from 50us to 10s"),
        (threadless(lenient().priority(5)), "leave them out"),
        (threadless(lenient().cpu(own)), "leave them out"),
        (threadless(lenient().spin(ms(1))), "leave them out"),
    ] {
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn eager_arming_takes_few_descriptors_for_many_monitors_and_watches_them_all() {
    let (spec, rig) = (job("", "20ms"), Rig::threaded(lenient().alarm(Alarm::Timerfd).arming(Arming::Eager)));
    let mut monitors: Vec<_> = (0..1200).map(|_| rig.started(&spec, Recovery::Latch)).collect();
    assert!(std::fs::read_dir("/proc/self/fd").unwrap().count() < 800);
    monitors.iter_mut().for_each(|monitor| _ = monitor.event(spec.event("open").unwrap()));
    assert!((0..1200).all(|_| rig.runtime.wait_violation(PATIENCE).is_some()));
}

#[test]
fn a_warning_on_a_timeout_wakes_a_reader_in_silence() {
    let spec = crate::common::compile(
        r#"event done; monitor M { clock x; initial state Early { at x == 5ms -> Late warn "slow"; }
            state Late invariant x < 1h { on done -> Early reset x; } }"#,
    );
    for arming in crate::common::ARMINGS {
        let rig = Rig::threaded(lenient().arming(arming));
        let _monitor = rig.started(&spec, Recovery::Latch);
        assert_eq!(rig.runtime.wait_warning(PATIENCE).unwrap().text(), "slow");
    }
}

#[test]
fn a_loop_that_sleeps_through_its_monitor_leaves_the_alarm_thread_asleep_and_still_gets_its_alarm() {
    for (keys, arming) in [("", Arming::Lazy), ("", Arming::Eager), ("[4]", Arming::Lazy)] {
        let spec = job(keys, "20ms");
        let [open, close] = events(&spec, ["open", "close"]);
        let is_quiet_and_prompt = || {
            let mut rig = Rig::threaded(lenient().alarm(Alarm::Timerfd).arming(arming));
            let (task, mut monitor) = (alarm_task(&mut rig), rig.started(&spec, Recovery::Latch));
            let writes = || field("/proc/thread-self/io", "syscw:");
            let (mut next, mut before) = (rig.runtime.now(), None);
            for cycle in 0..22 {
                // The first cycles may find the alarm thread with a plan of its own.
                before = before.or((cycle == 2).then(|| (sleeps(&task), writes())));
                next = next + ms(3);
                monitor.sleep_until(next);
                monitor.event_keyed(open, cycle);
                monitor.event_keyed(close, cycle);
            }
            let is_quiet =
                before.is_some_and(|(slept, written)| sleeps(&task) <= slept + 1 && writes() == written);
            monitor.event_keyed(open, 0);
            monitor.sleep_until(rig.runtime.now());
            // On PREEMPT_RT the call only sleeps.
            rig.wait(PATIENCE).unwrap().late().unwrap() < ms(5) && (is_quiet || is_preempt_rt())
        };
        assert!(is_mostly(is_quiet_and_prompt), "{keys} {arming}");
    }
}
