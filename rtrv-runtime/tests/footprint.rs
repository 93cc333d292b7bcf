//! What the runtime does to its process. It is one test in a program of its own, since it counts everything.

mod common;

use std::alloc::{GlobalAlloc, Layout, System};
use std::fs;
use std::io::Write;
use std::os::unix::net::UnixListener;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use common::rig::{Rig, lenient, rigs};
use common::{PATIENCE, compile, events, field, job, live};
use rtrv_runtime::internal::{Hello, Server, ServerOptions};
use rtrv_runtime::{Alarm, Arming, Kind, Options, Outcome, Producer, Recovery, Shared, Value};

/// Counts allocations and frees on every thread.
struct Counting;

static CALLS: AtomicUsize = AtomicUsize::new(0);

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[allow(unsafe_code)]
// SAFETY: every call is passed on to the system's allocator as it is.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        CALLS.fetch_add(1, SeqCst);
        // SAFETY: the caller's promises are ours.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        CALLS.fetch_add(1, SeqCst);
        // SAFETY: the caller's promises are ours.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// It has no test harness, whose own thread would allocate.
fn main() {
    rigs().for_each(nothing_allocates_after_set_up);
    rigs().for_each(values_allocate_nothing);
    a_producer_and_its_server_allocate_nothing();
    requests_and_responses_need_no_kicks();
    the_thread_takes_no_signals_and_leaves_nothing_behind();
}

fn nothing_allocates_after_set_up(mut rig: Rig) {
    let spec = compile(
        r#"use std; event open, close, odd, bad;
        monitor Plain = responds_within(open, close, 2ms);
        monitor Keyed[4] = responds_within(open, close, 2ms);
        monitor Picky { initial state S { on odd warn "odd"; on bad fail "bad"; } }"#,
    );
    let [open, close, odd, bad] = events(&spec, ["open", "close", "odd", "bad"]);
    let runtime = rig.runtime.clone();
    let mut monitor = runtime.monitor(&spec).unwrap();
    let options =
        Options::default().recovery(Recovery::Restart).margins(true).record(100).grace(common::ms(1));
    let (full, stamp) =
        (Shared::new(runtime.monitor_with(&spec, options).unwrap()).unwrap(), || runtime.now());
    let observer = full.observer();
    let before = CALLS.load(SeqCst);
    monitor.start();
    monitor.event_keyed(open, 1);
    for _ in 0..2 {
        assert_eq!(rig.wait(PATIENCE).unwrap().kind(), Kind::Deadline);
    }
    full.start();
    for _ in 0..300 {
        for (event, key) in
            [open, close, odd, bad].into_iter().flat_map(|event| (0..5).map(move |key| (event, key)))
        {
            monitor.event_keyed(event, key);
            full.acceptance(event, Some(key));
            full.event_at(event, Some(key), stamp());
            full.time_left(None);
        }
        [Shared::pause, Shared::resume, Shared::reset].into_iter().for_each(|control| control(&full));
        assert!(observer.margins().any(|margins| margins.accepted > 0));
        monitor.start();
    }
    monitor.stop();
    assert!(runtime.dropped_violations() > 0 && runtime.pop_warning().is_some());
    assert!(before > 0);
    assert_eq!(CALLS.load(SeqCst), before, "{runtime:?}");

    static HANDLED: AtomicUsize = AtomicUsize::new(0);
    HANDLED.store(0, SeqCst);
    // It captures nothing, so boxing it takes no memory.
    runtime.set_handler(|_| _ = HANDLED.fetch_add(1, SeqCst));
    // The queue is full, and each instance may have one more in reserve.
    rig.run_until(|| HANDLED.load(SeqCst) >= 256);
    assert_eq!(CALLS.load(SeqCst), before, "{runtime:?}");
}

fn values_allocate_nothing(mut rig: Rig) {
    let spec = compile(
        "use std; event sample(speed: float), configure(timeout: 1ms..=3ms), beat;
        monitor Node[4] = heartbeat(beat, timeout) while speed < 9.0;
        monitor Mean[4] = always sample -> mean(sample, 1000, speed) < 4.0;
        monitor Held = always !historically[0, 1ms) speed > 3.0;",
    );
    let [sample, configure, beat] = events(&spec, ["sample", "configure", "beat"]);
    let runtime = rig.runtime.clone();
    let options = Options::default().recovery(Recovery::Restart).record(100);
    let mut monitors = [options.clone(), options.grace(common::ms(1))]
        .map(|options| runtime.monitor_with(&spec, options).unwrap());
    let before = CALLS.load(SeqCst);
    for monitor in &mut monitors {
        monitor.start();
        monitor.event_with(sample, None, None, [Value::Float(5.0)]);
        assert_eq!(rig.wait(PATIENCE).unwrap().values().next(), Some(("speed", Value::Float(5.0))));
    }
    for (round, which) in (0..3000).flat_map(|round| [(round, 0), (round, 1)]) {
        let (monitor, key) = (&mut monitors[which], Some(round % 5));
        monitor.event_with(configure, key, None, [Value::Time(round as i64 % 5 * 1_000_000)]);
        monitor.event_with(sample, key, Some(runtime.now()), [Value::Float((round % 11) as f64)]);
        monitor.event_keyed(beat, round % 5);
    }
    assert!(runtime.dropped_violations() > 0);
    assert_eq!(CALLS.load(SeqCst), before, "{runtime:?}");
}

fn a_producer_and_its_server_allocate_nothing() {
    let spec = compile(
        "use std; event open, close, sample(speed: float);
        monitor Job[4] = responds_within(open, close, 2ms);
        monitor Speed = always sample -> speed < 4.0;",
    );
    let [open, sample] = events(&spec, ["open", "sample"]);
    let (folder, runtime) = (tempfile::TempDir::new().unwrap(), live(Arming::Lazy));
    let (grace, poll) = (Default::default(), common::ms(1));
    let options = ServerOptions { recovery: Recovery::Restart, grace, poll, records: 100 };
    let server = Server::start(&runtime, &spec, options).unwrap();
    let socket = UnixListener::bind(folder.path().join("it.sock")).unwrap();
    let (mut producer, _stream) = std::thread::scope(|scope| {
        let connecting = scope.spawn(|| Producer::connect(folder.path().join("it").to_str().unwrap(), &spec));
        let (mut stream, _) = socket.accept().unwrap();
        let hello = std::iter::repeat_with(|| Hello::receive(&stream)).find_map(Result::ok);
        server.add(hello.flatten().unwrap(), 1).unwrap();
        stream.write_all(b"\n").unwrap();
        (connecting.join().unwrap().unwrap(), stream)
    });
    server.wait_until_open();
    // Until then the producer's thread may still be reading the answer, or freeing it.
    while !producer.is_watched() {}
    std::thread::sleep(common::ms(100).into());
    let before = CALLS.load(SeqCst);
    for key in 0..20 {
        producer.event_keyed(open, key);
        // After a violation, the monitor waits for a sample that fits.
        [1.0, 5.0]
            .into_iter()
            .for_each(|speed| _ = producer.event_with(sample, None, None, [Value::Float(speed)]));
        assert!((0..2).all(|_| server.next_finding(PATIENCE, || false).is_some()));
    }
    (0..50_000).for_each(|_| _ = producer.event_with(sample, None, None, [Value::Float(1.0)]));
    server.catch_up();
    assert_eq!(CALLS.load(SeqCst), before);
}

/// A kick is a `write`, and the kernel counts those.
fn requests_and_responses_need_no_kicks() {
    let writes = || field("/proc/thread-self/io", "syscw:").map(|count| count.parse::<u64>().unwrap());
    let (runtime, spec) = (live(Arming::Lazy), job("", "40ms"));
    let [open, close] = events(&spec, ["open", "close"]);
    let mut monitor = runtime.monitor(&spec).unwrap();
    // Each stretch outlasts the longest wait. A stall may cost one a kick, or a miss.
    let is_quiet = |_| {
        monitor.start();
        let (before, end) = (writes(), runtime.now() + common::ms(250));
        let mut accepted = true;
        while runtime.now() < end {
            accepted &= [open, close].map(|event| monitor.event(event)) == [Outcome::Accepted; 2];
            std::thread::sleep(common::ms(1).into());
        }
        accepted && writes() == before
    };
    match writes() {
        Some(_) => assert!((0..40).any(is_quiet)),
        None => eprintln!("skipped counting kicks: this kernel has no I/O accounting"),
    }
}

fn the_thread_takes_no_signals_and_leaves_nothing_behind() {
    let list = |folder| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let descriptors = || list("/proc/self/fdinfo").collect::<Vec<_>>();
    let blocked =
        |task: &std::path::Path| u128::from_str_radix(&field(task.join("status"), "SigBlk:").unwrap(), 16);
    let own = std::path::Path::new("/proc/thread-self");
    let (before, own_mask) = (descriptors(), blocked(own));

    let monitor = lenient()
        .alarm(Alarm::Timerfd)
        .arming(Arming::Eager)
        .build()
        .unwrap()
        .monitor(&job("", "1s"))
        .unwrap();
    let is_alarm = |task: &std::path::PathBuf| field(task.join("comm"), "rtrv-alarm").is_some();
    let alarm = list("/proc/self/task").filter(is_alarm).last().unwrap();
    assert_eq!(
        (blocked(&alarm).unwrap() as u32 & 0x7fff_ffff).count_ones(),
        23,
        "all but KILL, STOP and six faults"
    );
    assert_eq!(blocked(own), own_mask);
    let added = descriptors().into_iter().filter(|path| !before.contains(path));
    let flags: Vec<_> =
        added.filter_map(|path| i32::from_str_radix(&field(path, "flags:")?, 8).ok()).collect();
    assert!(flags.len() >= 3 && flags.iter().all(|flags| flags & nix::libc::O_CLOEXEC != 0), "{flags:?}");

    drop(monitor);
    assert_eq!(descriptors(), before);
}
