use rtrv_core::Duration;
use rtrv_endurance::soak::judge::{self, FailureKind, Lifetime, Mttf, Outcome, Release};
use rtrv_endurance::soak::log::{Cause, End, Header, Heartbeat, Log, Record, Violation};

fn hours(count: u64) -> Duration {
    Duration::from_secs(count * 3600)
}

fn in_hours(span: Duration) -> String {
    format!("{:.2}", span.as_nanos() as f64 / 3.6e12)
}

fn lifetimes(failed: &[u64], stopped: &[u64]) -> Vec<Lifetime> {
    let each =
        |times: &[u64], failed| times.iter().map(|&time| Lifetime { time: hours(time), failed }).collect();
    [each(failed, true), each(stopped, false)].map(|runs: Vec<_>| runs).concat()
}

#[test]
fn three_failures_give_the_reference_interval() {
    let mttf = Mttf::of(&lifetimes(&[14, 1, 43], &[]));
    let (low, high) = mttf.interval.unwrap();
    assert_eq!([mttf.estimate.unwrap(), low, high].map(in_hours), ["19.33", "8.03", "93.75"]);
}

#[test]
fn censored_runs_add_their_hours_and_no_failure() {
    let runs = lifetimes(&[14, 1, 43], &[48, 48]);
    let mttf = Mttf::of(&runs);
    let naive = Duration::from_nanos(mttf.total.as_nanos() / 5);
    assert_eq!([naive, mttf.estimate.unwrap(), mttf.lower_bound].map(in_hours), ["30.80", "51.33", "19.86"]);
    assert_eq!(mttf.interval, None);
    let curve = |runs: &[Lifetime]| {
        let points = judge::kaplan_meier(runs).into_iter();
        points.map(|(time, share)| format!("{time} {share:.3}")).collect::<Vec<_>>()
    };
    assert_eq!(curve(&runs), ["1h 0.800", "14h 0.600", "43h 0.400"]);
    // A run is at risk up to and at the time that it was stopped.
    assert_eq!(curve(&lifetimes(&[2, 2, 5], &[1, 2])), ["2h 0.500", "5h 0.000"]);
}

#[test]
fn without_a_failure_there_is_only_a_bound() {
    let mttf = Mttf::of(&lifetimes(&[], &[2996]));
    assert_eq!((mttf.estimate, mttf.interval, &*in_hours(mttf.lower_bound)), (None, None, "1000.09"));
    assert_eq!(Mttf::of(&[]).lower_bound, Duration::ZERO);
}

/// A heartbeat each hour with these load averages, in a cycle of four.
fn log(loads: &[u8], end: Option<Cause>) -> Log {
    let beat = |(hour, &load): (u64, &u8)| {
        Record::Heartbeat(Heartbeat {
            time: hours(hour),
            load_average: Some(load.into()),
            ..Heartbeat::default()
        })
    };
    let end =
        end.map(|cause| Record::End(End { time: hours(loads.len() as u64), cause, detail: String::new() }));
    let header = Header { cycle: hours(4), heartbeat: hours(1), stress_factor: 1, ..Header::default() };
    Log { header, records: (1..).zip(loads).map(beat).chain(end).collect(), is_torn: false }
}

/// The load swings far more within a cycle than a decline has to.
const CYCLE: [u8; 4] = [40, 4, 20, 8];

fn after_two_cycles(loads: &[u8], end: Option<Cause>) -> Outcome {
    Outcome::of(&log(&[&CYCLE, &CYCLE, loads].concat(), end), false)
}

fn kind(outcome: &Outcome) -> Option<FailureKind> {
    outcome.failure.as_ref().map(|failure| failure.kind)
}

#[test]
fn a_crash_is_dated_at_the_decline_before_it_and_both_times_are_kept() {
    for tail in [[40, 1, 5, 2, 9, 1], [40, 9, 50, 20, 90, 30]] {
        let outcome = after_two_cycles(&tail, None);
        assert_eq!((outcome.continuous, kind(&outcome)), (hours(10), Some(FailureKind::CutOff)));
        assert_eq!(outcome.failure.unwrap().time, hours(14));
    }
    let sudden = after_two_cycles(&[35, 5, 1, 1], None);
    assert_eq!((sudden.continuous, sudden.decline), (hours(12), None));
}

#[test]
fn a_slump_that_passes_is_no_decline_but_a_brief_rally_is_no_recovery() {
    assert_eq!(after_two_cycles(&[1, 1, 1, 8, 40, 4], Some(Cause::Goal)).decline, None);
    assert_eq!(after_two_cycles(&[1, 1, 1, 8, 40, 1, 1, 1], None).continuous, hours(9));
}

#[test]
fn a_long_decline_fails_a_run_that_reached_its_goal() {
    let long = after_two_cycles(&[1; 80], Some(Cause::Goal));
    assert_eq!((long.continuous, kind(&long)), (hours(9), Some(FailureKind::Decline)));
    let short = after_two_cycles(&[1; 3], Some(Cause::Goal));
    assert!(short.decline.is_some() && short.passed() && short.continuous == hours(11));
}

#[test]
fn the_earliest_violation_ends_continuous_operation() {
    let mut log = log(&CYCLE, Some(Cause::AppEnded));
    assert_eq!(kind(&Outcome::of(&log, false)), Some(FailureKind::AppEnded));
    let violation = |nanos| Violation { time: Duration::from_nanos(nanos), ..Violation::default() };
    log.records.extend([9, 7].map(violation).map(Record::Violation));
    let outcome = Outcome::of(&log, false);
    assert_eq!((outcome.continuous.as_nanos(), kind(&outcome)), (7, Some(FailureKind::Violation)));
}

#[test]
fn a_run_that_is_stopped_or_still_going_is_censored() {
    let mut stopped = log(&CYCLE, Some(Cause::Stopped));
    for outcome in [Outcome::of(&stopped, false), Outcome::of(&log(&CYCLE, None), true)] {
        assert_eq!(outcome.lifetime(), Lifetime { time: hours(4), failed: false });
        assert!(outcome.passed() && outcome.irregularities().is_empty());
    }
    stopped.header = Header { goal: Some(hours(5)), stress_factor: 2, uptime: hours(1), ..stopped.header };
    let outcome = Outcome::of(&stopped, false);
    assert!(!outcome.passed() && outcome.irregularities().len() == 2);
}

/// Each run is a build, a machine and its hours. It fails unless it lasts 10.
fn runs(all: &[(&str, &str, usize)]) -> Vec<Outcome> {
    let run = |(started, &(build, hardware, length)): (u64, &(&str, &str, usize))| {
        let mut log = log(&vec![1; length], (length >= 10).then_some(Cause::Goal));
        let (build, hardware) = (Some(build.to_owned()), hardware.to_owned());
        log.header = Header { build, hardware, started: hours(started), ..log.header };
        Outcome::of(&log, false)
    };
    // In any order, since their starts tell.
    (0..all.len() as u64).rev().zip(all.iter().rev()).map(run).collect()
}

#[test]
fn a_release_needs_rising_hours_and_the_goal_on_two_machines() {
    let release = |all: &[(&str, &str, usize)]| Release::of(&judge::builds(&runs(all)), hours(10));
    let good = release(&[("z", "x", 2), ("a", "x", 10), ("a", "y", 10), ("a", "y", 3)]);
    assert_eq!(good, Release { hours_rise: true, reached: 2, configurations: 2, fell_short: 1 });
    assert!(good.is_met());
    assert!(!release(&[("a", "x", 10), ("a", "x", 10), ("a", "y", 3)]).is_met());
    assert!(!release(&[("a", "x", 9), ("b", "x", 2), ("c", "x", 10), ("c", "y", 10)]).is_met());
}

#[test]
fn runs_under_other_loads_and_repeats_do_not_compare() {
    let fault = |change: fn(&mut Header)| {
        let mut all = runs(&[("a", "x", 1), ("a", "x", 2)]);
        change(&mut all[1].header);
        judge::check_comparable(&all).err().map(|(.., cause)| cause)
    };
    assert_eq!(fault(|_| {}), None);
    assert!(fault(|header| header.fingerprint.push('0')).unwrap().contains("different loads"));
    assert!(fault(|header| header.stress_factor = 2).unwrap().contains("stress factors"));
    assert!(fault(|header| header.started = hours(1)).unwrap().contains("same run"));
}
