//! Samples of a live process.

use std::io::Write;
use std::process::{Command, Stdio};

use rtrv_endurance::aging::{Recording, Role, Watch};

const FED: usize = 16 << 20;

/// Samples before and after `tail` reads a long line, which it has to keep, and once more when it has gone.
fn watch_hoarding(script: &str, is_tree: bool) -> Recording {
    let mut shell =
        Command::new("sh").args(["-c", script]).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let mut input = shell.stdin.take().unwrap();
    // It outgrows the pipe, so it has been read when this returns.
    let mut feed = || input.write_all(&vec![b'x'; FED]).unwrap();
    feed();
    let mut watch = Watch::new(shell.id(), is_tree).unwrap();
    feed();
    assert!(watch.sample());
    drop(input);
    shell.wait().unwrap();
    assert!(!watch.sample());
    std::mem::take(watch.recording())
}

/// As a share of what was fed.
fn growth(recording: &Recording, series: usize) -> f64 {
    let [before, after] = recording.series[series].samples[..] else { panic!("{recording:?}") };
    ((after.1 - before.1) / FED as f64).round()
}

#[test]
fn memory_and_a_limited_address_space_are_sampled() {
    let recording = watch_hoarding("ulimit -v 1000000; exec tail", false);
    assert_eq!((growth(&recording, 0), growth(&recording, 1)), (1.0, 1.0));
    assert_eq!((recording.series[1].role, recording.series[1].limit), (Role::AddressSpace, Some(1.024e9)));
    assert_eq!(recording.free.len(), 2);
}

#[test]
fn descendants_count_only_in_a_tree() {
    for (is_tree, expected) in [(false, 0.0), (true, 1.0)] {
        assert_eq!(growth(&watch_hoarding("(tail; :); :", is_tree), 0), expected);
    }
}
