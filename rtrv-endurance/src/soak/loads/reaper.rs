//! Ends the run's process groups if the harness is killed. Its input has a line for each group that begins, and
//! the negated number for each that is over.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

pub(super) fn run(grace: rtrv_core::Duration) {
    let mut groups = BTreeSet::new();
    for number in std::io::stdin().lines().map_while(|line| line.ok()?.parse::<i32>().ok()) {
        match number {
            2.. => groups.insert(number),
            _ => groups.remove(&number.saturating_neg()),
        };
    }
    let mut signal = |signal: Option<Signal>| {
        groups.retain(|&group| killpg(Pid::from_raw(group), signal).is_ok());
        !groups.is_empty()
    };
    signal(Some(Signal::SIGTERM));
    signal(Some(Signal::SIGCONT));
    let start = Instant::now();
    while signal(None) && start.elapsed() < grace.into() {
        std::thread::sleep(Duration::from_millis(10));
    }
    signal(Some(Signal::SIGKILL));
}
