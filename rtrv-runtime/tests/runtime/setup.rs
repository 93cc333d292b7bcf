//! Settings, their errors, and the thread helpers.

use std::thread::spawn;

use rtrv_runtime::{Arming, Error, Runtime, Spec, TableError, thread};

use crate::common::job;
use crate::common::rig::own_cpus;

#[test]
fn the_priority_is_granted_or_its_lack_is_told() {
    let lenient = Runtime::builder().priority(42).allow_degraded(true).build().unwrap();
    match Runtime::builder().priority(42).build() {
        Ok(strict) => assert_eq!((strict.priority(), lenient.is_degraded()), (Some(42), false)),
        Err(error) => {
            assert!(error.to_string().contains("RLIMIT_RTPRIO"), "{error}");
            assert!(lenient.is_degraded() && lenient.priority() < Some(42));
        }
    }
}

#[test]
fn a_pinned_caller_does_not_pin_the_alarm_thread() {
    let cpus = own_cpus();
    let checks = move || {
        let (&own, others) = cpus.split_last().unwrap();
        thread::pin_to_cpu(own).unwrap();
        assert_eq!(own_cpus(), [own]);
        let builder = Runtime::builder().allow_degraded(true).alarm(rtrv_runtime::Alarm::Timerfd);
        let (beside, same) = (builder.clone().build().unwrap(), builder.cpu(own).build().unwrap());
        assert_eq!((same.cpus(), same.arming()), (&[own][..], Arming::Eager));
        let expected = if others.is_empty() { (same.cpus(), Arming::Eager) } else { (others, Arming::Lazy) };
        assert_eq!((beside.cpus(), beside.arming()), expected);
    };
    spawn(checks).join().unwrap();
}

#[test]
fn bad_settings_are_errors_even_when_degraded() {
    let builder = || Runtime::builder().allow_degraded(true);
    for (builder, words) in [
        (builder().priority(0), "from 1 to 99, not 0"),
        (builder().priority(100), "from 1 to 99, not 100"),
        (builder().cpu(usize::MAX), "is not available"),
        (builder().cpu(1023), "CPU 1023"),
        (builder().queue_capacity(0), "queue capacity"),
        (builder().queue_capacity(usize::MAX), "queue capacity"),
    ] {
        let error = builder.build().unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn touching_more_stack_than_there_is_fails_cleanly() {
    let checks = || {
        let Err(Error::OutOfRange { most, .. }) = thread::touch_stack(usize::MAX) else { panic!("accepted") };
        assert!(most > 1 << 19);
        thread::touch_stack(most - 1024).unwrap();
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(checks).unwrap().join().unwrap();
}

#[test]
fn a_bad_table_is_refused() {
    let spec = job("", "1ms");
    let (_, cut) = spec.table().unwrap().as_bytes().split_last().unwrap();
    assert!(matches!(Spec::from_bytes(cut), Err(Error::Table(TableError::Length { .. }))));
    assert_eq!(spec.event("opne"), None);
    let error = Spec::load("Cargo.toml").unwrap_err().to_string();
    assert!(error.starts_with("Cargo.toml: not an rtrv table"), "{error}");
}
