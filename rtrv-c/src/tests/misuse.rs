//! Bad arguments, and callers built against an older or a newer header.

use std::ffi::c_char;

use super::*;
use crate::boundary::print;
use crate::driver::*;
use crate::observer::*;
use crate::queue::*;
use crate::report::*;
use crate::status::guard;

const HEARTBEAT: &str = "use std; event beat; monitor Alive = watchdog(beat, 10ms, 10ms);";

fn missed_heartbeat() -> Box<RuntimeHandle> {
    let runtime = manual_runtime();
    let mut monitor = monitor_with(&runtime, &spec(HEARTBEAT), MonitorOptions::default()).unwrap();
    assert_eq!(unsafe { rtrv_monitor_start(&mut *monitor) }, RTRV_OK);
    assert_eq!(unsafe { rtrv_runtime_advance(&*runtime, 20_000_000) }, RTRV_OK);
    runtime
}

#[test]
fn null_handles_are_errors() {
    let (monitor, violation, mut number) = (ptr::null_mut(), &mut unsafe { mem::zeroed() }, 0);
    let results = unsafe {
        [
            rtrv_monitor_event(monitor, 0),
            rtrv_monitor_event_keyed(monitor, 0, 0),
            rtrv_monitor_event_at(monitor, 0, None, 0),
            rtrv_monitor_verdict(monitor),
            rtrv_monitor_acceptance(monitor, 0, None, None),
            rtrv_monitor_start(monitor) as c_int,
            rtrv_monitor_time_left(monitor, None, Some(&mut number)) as c_int,
            rtrv_monitor_create_sized(None, None, ptr::null(), 0, Some(&mut ptr::null_mut())) as c_int,
            rtrv_runtime_create_sized(ptr::null(), 0, None) as c_int,
            rtrv_runtime_pop_violation_sized(None, violation, size_of::<Violation>()) as c_int,
            rtrv_runtime_service_sized(ptr::null(), violation, size_of::<Violation>()) as c_int,
            rtrv_runtime_advance(ptr::null(), 1) as c_int,
            rtrv_runtime_set_handler(Some(&manual_runtime()), None, ptr::null_mut(), None) as c_int,
            rtrv_runtime_descriptor(None),
            rtrv_spec_event(Some(&spec(HEARTBEAT)), ptr::null()),
            rtrv_spec_from_bytes(ptr::null(), 8, Some(&mut ptr::null_mut())) as c_int,
            rtrv_violation_format(None, ptr::null_mut(), 0),
            rtrv_open_metrics(&ptr::null_mut(), 1, ptr::null_mut(), 0),
            rtrv_observer_take_save_error(None) as c_int,
        ]
    };
    assert_eq!(results, results.map(|_| RTRV_ERROR_NULL as c_int));
    rtrv_monitor_destroy(None);
}

#[test]
fn a_null_destination_loses_no_report() {
    let runtime = missed_heartbeat();
    let status =
        unsafe { rtrv_runtime_pop_violation_sized(Some(&runtime), ptr::null_mut(), size_of::<Violation>()) };
    assert_eq!((status, violations(&runtime).len()), (RTRV_ERROR_NULL, 1));
}

#[test]
fn unknown_events_and_negative_times_are_errors() {
    let (runtime, spec) = (manual_runtime(), spec(HEARTBEAT));
    let monitor = &mut *monitor_with(&runtime, &spec, MonitorOptions::default()).unwrap();
    unsafe {
        for event in [-1, 1, 1 << 16, c_int::MIN] {
            assert_eq!(rtrv_monitor_event(monitor, event), RTRV_ERROR_UNKNOWN_EVENT as c_int);
        }
        assert_eq!(rtrv_spec_event(Some(&spec), c"boat".as_ptr()), RTRV_ERROR_UNKNOWN_NAME as c_int);
        assert_eq!(message(RTRV_ERROR_UNKNOWN_NAME), "the spec has no event `boat`");
        assert_eq!(rtrv_monitor_event_at(monitor, 0, None, -1), RTRV_ERROR_NEGATIVE_TIME as c_int);
        assert_eq!(rtrv_runtime_advance(&*runtime, -1), RTRV_ERROR_NEGATIVE_TIME);
        let waited = rtrv_runtime_wait_violation_sized(Some(&runtime), -1, &mut mem::zeroed(), 8);
        assert_eq!(waited, RTRV_ERROR_NEGATIVE_TIME);
    }
    assert_eq!(rtrv_runtime_descriptor(Some(&runtime)), RTRV_ERROR_DRIVER as c_int);
}

#[test]
fn bad_options_are_named() {
    type Change = fn(&mut RuntimeOptions);
    let faults: [(Change, &str); 10] = [
        (|options| options.driver = 3, "`driver` is 3"),
        (|options| options.alarm = -1, "`alarm` is -1"),
        (|options| options.arming = 4, "`arming` is 4"),
        (|options| options.priority = 257, "from 1 to 99, not 257"),
        (|options| options.priority = 100, "from 1 to 99, not 100"),
        (|options| options.cpu = -2, "no CPU has the number -2"),
        (|options| options.spin_ns = -1, "negative"),
        (|options| options.queue_capacity = u32::MAX, "queue capacity"),
        (|options| (options.arming, options.poll_period_ns) = (1, 100_000), "only with RTRV_ARMING_POLL"),
        (|options| (options.arming, options.alarm) = (2, 2), "RTRV_ALARM_TIMERFD or RTRV_ARMING_LAZY"),
    ];
    for (change, words) in faults {
        let mut options = RuntimeOptions::default();
        change(&mut options);
        let said = message(runtime_with(options).err().unwrap());
        assert!(said.contains(words), "{said}");
    }
    let refusal = |options| monitor_with(&manual_runtime(), &spec(HEARTBEAT), options).err();
    assert_eq!(refusal(MonitorOptions { recovery: 2, ..Default::default() }), Some(RTRV_ERROR_INVALID));
    assert_eq!(
        refusal(MonitorOptions { grace_ns: -1, ..Default::default() }),
        Some(RTRV_ERROR_NEGATIVE_TIME)
    );
}

#[test]
fn a_bad_file_is_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let name = std::ffi::CString::new(file.path().to_str().unwrap()).unwrap();
    let load = || made(|out| unsafe { rtrv_spec_load(name.as_ptr(), out) }).err().unwrap();
    let empty = load();
    drop(file);
    assert!(message(empty).starts_with(name.to_str().unwrap()));
    assert_eq!((empty, load()), (RTRV_ERROR_TABLE, RTRV_ERROR_FILE));
}

#[test]
fn options_may_be_shorter_or_longer() {
    #[repr(C)]
    struct Newer(RuntimeOptions, u64);
    let create = |arming, extra, size| {
        let options =
            Newer(RuntimeOptions { driver: Driver::Manual as c_int, arming, ..Default::default() }, extra);
        made(|out| unsafe { rtrv_runtime_create_sized((&raw const options).cast(), size, out) }).err()
    };
    assert_eq!(create(99, 1, mem::offset_of!(RuntimeOptions, arming)), None);
    assert_eq!(create(0, 0, size_of::<Newer>()), None);
    assert_eq!(create(0, 1, size_of::<Newer>()), Some(RTRV_ERROR_INVALID));
}

#[test]
fn results_may_be_shorter_or_longer() {
    const WORDS: usize = size_of::<Violation>() / 8;
    let popped = |size| {
        let mut words = [u64::MAX; WORDS + 2];
        let status = unsafe {
            rtrv_runtime_pop_violation_sized(Some(&missed_heartbeat()), words.as_mut_ptr().cast(), size)
        };
        (status, words[0], words[1] == u64::MAX, words[WORDS], words[WORDS + 1])
    };
    assert_eq!(popped(8), (RTRV_OK, 10_000_001, true, u64::MAX, u64::MAX));
    assert_eq!(popped(8 * (WORDS + 1)), (RTRV_OK, 10_000_001, false, 0, u64::MAX));
}

#[test]
fn a_report_outlives_its_spec_and_monitor() {
    let runtime = missed_heartbeat();
    let (found, mut buffer) = (violations(&runtime).remove(0), [1 as c_char; 12]);
    assert_eq!((string(found.monitor), string(found.event)), ("Alive".into(), String::new()));
    unsafe {
        assert!(rtrv_violation_format(Some(&found), buffer.as_mut_ptr(), buffer.len()) > 12);
        assert_eq!(CStr::from_ptr(buffer.as_ptr()), c"Alive: dead");
        let blank = rtrv_violation_format(Some(&mem::zeroed()), buffer.as_mut_ptr(), buffer.len());
        assert_eq!(blank, RTRV_ERROR_NOT_A_REPORT as c_int);
    }
}

#[test]
fn text_is_cut_between_characters_and_stays_cut() {
    let (mut buffer, pieces) = ([b'?'; 3], ["aµ", "b"]);
    assert_eq!(print(&mut buffer, format_args!("{}{}", pieces[0], pieces[1])), 4);
    assert_eq!(&buffer, b"a\0?");
}

#[test]
fn a_panic_becomes_an_error() {
    assert_eq!(guard(|| panic!("on purpose")), RTRV_ERROR_INTERNAL);
}
