//! Being a guest in the application's process: signals, stacks, locked memory, CPUs and priorities.

use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use nix::libc;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{SigHandler, SigSet, Signal, kill, signal};
use nix::unistd::{Pid, gettid};
use rtrv_runtime::thread::{self, Locked};
use rtrv_runtime::{Alarm, Arming, Error, Kind, Recovery};

use crate::common::rig::{POLL, Rig, lenient, own_cpus, rigs};
use crate::common::{PATIENCE, field, job, ms};
use crate::probe::{alarm_task, alone, in_handler, skip};

#[test]
#[allow(unsafe_code)]
fn signals_never_land_on_the_alarm_thread() {
    static LANDED_ON: AtomicI32 = AtomicI32::new(0);
    extern "C" fn note(_: libc::c_int) {
        LANDED_ON.store(gettid().as_raw(), SeqCst);
    }
    let check = |mut rig: Rig| {
        let alarm: i32 = alarm_task(&mut rig).file_name().unwrap().to_str().unwrap().parse().unwrap();
        LANDED_ON.store(0, SeqCst);
        // Sent to a thread's ID, it is the process's signal, but that thread has the first claim.
        kill(Pid::from_raw(alarm), Signal::SIGUSR1).unwrap();
        rig.run_until(|| LANDED_ON.load(SeqCst) != 0);
        assert_ne!(LANDED_ON.load(SeqCst), alarm);
    };
    alone(|| {
        // SAFETY: the handler makes one system call and one atomic store.
        unsafe { signal(Signal::SIGUSR1, SigHandler::Handler(note)) }.unwrap();
        rigs().filter(|rig| rig.event_loop.is_none()).for_each(check);
    });
}

fn blocked(status: impl AsRef<std::path::Path>) -> u64 {
    u64::from_str_radix(&field(status, "SigBlk:").unwrap(), 16).unwrap()
}

#[test]
fn the_alarm_thread_takes_the_signals_of_its_own_faults() {
    let mut rig = Rig::threaded(lenient());
    let task = alarm_task(&mut rig);
    let is_blocked = |signal: Signal| blocked(task.join("status")) >> (signal as i32 - 1) & 1 == 1;
    assert!(is_blocked(Signal::SIGTERM));
    assert!(![Signal::SIGSEGV, Signal::SIGBUS, Signal::SIGFPE, Signal::SIGILL].into_iter().any(is_blocked));
}

#[test]
fn a_handler_blocks_only_what_the_application_does() {
    let handlers_mask = || in_handler(&Rig::threaded(lenient()), || blocked("/proc/thread-self/status"));
    alone(|| {
        SigSet::empty().thread_set_mask().unwrap();
        // The harness's main thread blocks everything while it starts this one.
        assert!((0..1000).any(|_| handlers_mask() == blocked("/proc/self/status")));
        SigSet::from(Signal::SIGTERM).thread_block().unwrap();
        assert_eq!(handlers_mask(), blocked("/proc/self/status") | 1 << (Signal::SIGTERM as i32 - 1));
    });
}

#[test]
fn a_handler_has_its_whole_stack_beside_large_thread_local_variables() {
    thread_local!(static LARGE: std::cell::Cell<[u8; 200 << 10]> = const { std::cell::Cell::new([0; 200 << 10]) });
    LARGE.with(|large| _ = std::hint::black_box(large));
    // `touch_stack` leaves 32 KiB over.
    in_handler(&Rig::threaded(lenient()), || thread::touch_stack((256 - 32) << 10)).unwrap();
}

#[test]
#[allow(unsafe_code)]
fn a_small_limit_on_locked_memory_does_not_break_later_allocations() {
    alone(|| {
        let limit = getrlimit(Resource::RLIMIT_MEMLOCK).unwrap().1.min(8 << 20);
        setrlimit(Resource::RLIMIT_MEMLOCK, limit, limit).unwrap();
        // SAFETY: it has no preconditions. The limit does not bind root; for anyone else this changes nothing.
        unsafe { libc::setuid(65534) };
        let (mut rig, spec) = (Rig::threaded(lenient()), job("", "1ms"));
        let mut monitor = rig.started(&spec, Recovery::Latch);
        assert_eq!(field("/proc/self/status", "VmLck:").unwrap(), "0 kB");
        let locked = thread::lock_memory();
        assert!(matches!(locked, Ok(Locked::Current) | Err(Error::MemoryLockDenied)), "{locked:?}");
        // The threads' heaps reserve far more than the limit, which must not count.
        let bytes =
            |name| field("/proc/self/status", name).unwrap().replace(" kB", "").parse::<u64>().unwrap() << 10;
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        let ranges = maps.lines().filter(|line| !line.contains(" ---p ")).map(|line| {
            let ends: Vec<_> =
                line.split(['-', ' ']).take(2).map(|end| u64::from_str_radix(end, 16).unwrap()).collect();
            ends[1] - ends[0]
        });
        assert!(ranges.sum::<u64>() > limit || (locked.is_ok() && bytes("VmLck:") > 0), "{locked:?}");
        assert!(std::hint::black_box(&mut Vec::<u8>::new()).try_reserve(64 << 20).is_ok());
        monitor.event(spec.event("open").unwrap());
        assert_eq!(rig.wait(PATIENCE).unwrap().kind(), Kind::Deadline);
    });
}

#[test]
fn asking_for_a_cpu_gives_that_cpu_or_an_error() {
    let own = own_cpus();
    for cpu in (0..8).chain(own.last().copied()).chain([1023, 1024]) {
        match lenient().cpu(cpu).build() {
            Ok(runtime) => {
                let mut rig = Rig { runtime, event_loop: None };
                let actual = field(alarm_task(&mut rig).join("status"), "Cpus_allowed_list:").unwrap();
                assert_eq!((actual, rig.runtime.cpus()), (cpu.to_string(), &[cpu][..]));
            }
            Err(error) => {
                assert!(matches!(error, Error::CpuUnavailable(_)) && !own.contains(&cpu), "{error}")
            }
        }
    }
}

#[test]
fn an_app_that_spins_below_the_alarm_thread_on_its_cpu_gets_its_alarm() {
    let (spec, cpu) = (job("", "2ms"), *own_cpus().last().unwrap());
    let kinds = [(Alarm::Futex, Arming::Lazy), (Alarm::Futex, POLL)];
    let timerfds = [Arming::Lazy, Arming::Eager, POLL].map(|arming| (Alarm::Timerfd, arming));
    // On PREEMPT_RT a timerfd promises no such thing.
    let has_timerfds = lenient().build().unwrap().alarm() == Some(Alarm::Timerfd);
    for (alarm, arming) in kinds.into_iter().chain(timerfds.into_iter().filter(|_| has_timerfds)) {
        let rig = Rig::threaded(lenient().cpu(cpu).alarm(alarm).arming(arming));
        if rig.runtime.is_degraded() {
            return skip("spinning under SCHED_FIFO: it needs CAP_SYS_NICE or RLIMIT_RTPRIO");
        }
        let spin = || {
            let mut monitor = rig.started(&spec, Recovery::Latch);
            thread::pin_to_cpu(cpu).unwrap();
            thread::set_priority(10).unwrap();
            let end = rig.runtime.now() + ms(500);
            monitor.event(spec.event("open").unwrap());
            while rig.runtime.now() < end {
                if let Some(miss) = rig.runtime.pop_violation() {
                    return Some(miss.kind());
                }
            }
            rig.runtime.pop_violation().map(|miss| miss.kind())
        };
        let found = std::thread::scope(|scope| scope.spawn(spin).join().unwrap());
        assert_eq!(found, Some(Kind::Deadline), "{:?}", rig.runtime);
    }
}
