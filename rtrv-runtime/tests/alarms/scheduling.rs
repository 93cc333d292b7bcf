//! SCHED_RESET_ON_FORK and SCHED_DEADLINE. Each test changes only its own thread.

use nix::libc;
use rtrv_runtime::{Error, Kind, Recovery, thread};

use crate::common::rig::{Rig, lenient, own_cpus};
use crate::common::{PATIENCE, field, job, ms};
use crate::probe::{alarm_task, in_handler, skip};

#[allow(unsafe_code)]
fn policy() -> libc::c_int {
    // SAFETY: it takes no pointer.
    unsafe { libc::syscall(libc::SYS_sched_getscheduler, 0) as libc::c_int }
}

#[allow(unsafe_code)]
fn set_attributes(policy: libc::c_int, flags: libc::c_int) {
    // SAFETY: the attributes hold only integers, and each call reads or writes no more than their size.
    unsafe {
        let mut attributes: libc::sched_attr = std::mem::zeroed();
        libc::syscall(libc::SYS_sched_getattr, 0, &raw mut attributes, size_of_val(&attributes), 0);
        (attributes.sched_policy, attributes.sched_flags) = (policy as u32, flags as u64);
        assert_eq!(libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0), 0);
    }
}

fn becomes_deadline_thread() -> bool {
    match thread::set_deadline(ms(20), ms(200), ms(200)) {
        Ok(()) => true,
        Err(error) => {
            assert!(matches!(error, Error::DeadlineDenied) || error.to_string().contains("too little time"));
            skip("SCHED_DEADLINE: it needs CAP_SYS_NICE, and all the CPUs");
            false
        }
    }
}

#[test]
fn a_new_priority_keeps_reset_on_fork() {
    set_attributes(libc::SCHED_OTHER, libc::SCHED_FLAG_RESET_ON_FORK);
    if thread::set_priority(2).is_err() {
        return skip("SCHED_FIFO: it needs CAP_SYS_NICE or RLIMIT_RTPRIO");
    }
    assert_eq!(policy(), libc::SCHED_FIFO | libc::SCHED_RESET_ON_FORK);
}

#[test]
fn what_a_handler_starts_has_no_real_time_priority() {
    let policies = || (policy(), std::thread::spawn(policy).join().unwrap());
    let (own, childs) = in_handler(&Rig::threaded(lenient()), policies);
    assert_eq!((own & libc::SCHED_RESET_ON_FORK, childs), (libc::SCHED_RESET_ON_FORK, libc::SCHED_OTHER));
}

#[test]
fn impossible_deadline_parameters_are_refused() {
    let error = thread::set_deadline(ms(2), ms(1), ms(10)).unwrap_err();
    assert!(error.to_string().contains("runtime <= deadline <= period"), "{error}");
}

#[test]
fn a_deadline_thread_makes_a_runtime_or_is_told_the_remedy() {
    if !becomes_deadline_thread() {
        return;
    }
    assert_eq!(policy(), libc::SCHED_DEADLINE | libc::SCHED_RESET_ON_FORK);
    let (mut rig, spec) = (Rig::threaded(lenient()), job("", "1ms"));
    let mut monitor = rig.started(&spec, Recovery::Latch);
    monitor.event(spec.event("open").unwrap());
    assert_eq!(rig.wait(PATIENCE).unwrap().kind(), Kind::Deadline);

    set_attributes(libc::SCHED_DEADLINE, 0);
    let error = lenient().build().unwrap_err().to_string();
    assert!(error.contains("SCHED_FLAG_RESET_ON_FORK: use `thread::set_deadline`"), "{error}");
}

#[test]
fn a_deadline_thread_never_has_the_alarm_threads_only_cpu_unnoticed() {
    let own = own_cpus();
    let mut rig = Rig::threaded(lenient().cpu(own[0]));
    let status = alarm_task(&mut rig).join("status");
    if rig.runtime.is_degraded() || !becomes_deadline_thread() {
        return;
    }
    assert_eq!(rig.runtime.cpus(), [own[0]]);
    rig.started(&job("", "1s"), Recovery::Latch);
    assert_eq!((rig.runtime.cpus(), rig.runtime.is_degraded()), (&own[..], own.len() == 1));
    assert_eq!(field(status, "Cpus_allowed:"), field("/proc/thread-self/status", "Cpus_allowed:"));
}
