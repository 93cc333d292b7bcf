//! Every pattern of `use std;` at 1 ns either side of each bound, over several rounds.
//!
//! Times are nanoseconds. The expected values follow from the meanings in docs/patterns.md.

mod messages;
mod requirements;
mod run;

use run::Run;

/// How far inside its bound each round's event comes, so that an error cannot hide behind a regular rhythm.
const MARGINS: [u64; 6] = [0, 1, 0, 0, 37, 1];

#[test]
fn heartbeat() {
    let mut run = Run::new("heartbeat(a, 1us)");
    run.may_rest();
    let mut now = 5_000;
    for margin in MARGINS {
        run.push("a", now);
        run.allows("a", now);
        run.due_by("a", now + 1_000);
        now += 1_000 - margin;
    }
}

#[test]
fn watchdog() {
    for (startup, first) in [(5_000, 5_000), (5_000, 0), (300, 299)] {
        let mut run = Run::new(&format!("watchdog(a, {startup}ns, 1us)"));
        run.due_by("a", startup);
        let mut now = first;
        for margin in MARGINS {
            run.push("a", now);
            run.due_by("a", now + 1_000);
            now += 1_000 - margin;
        }
    }
}

#[test]
fn periodic() {
    for jitter in [50, 499] {
        let mut run = Run::new(&format!("periodic(a, 1us, {jitter}ns)"));
        run.may_rest();
        run.push("a", 7_123);
        let offsets = [2 * jitter, 2 * jitter, 0, 0, 2 * jitter, jitter - 1, jitter, jitter + 1, 1, 0];
        for (round, offset) in (1..).zip(offsets) {
            let point = 7_123 + round * 1_000;
            run.not_before("a", point - jitter);
            run.due_by("a", point + jitter);
            run.push("a", point - jitter + offset);
            run.refuses("a", point - jitter + offset);
            run.refuses("a", point + jitter);
        }
    }
}

#[test]
fn min_gap() {
    let (mut run, mut now) = (Run::new("min_gap(a, 1us)"), 0);
    for margin in MARGINS {
        run.push("a", now);
        run.not_before("a", now + 1_000);
        run.may_rest();
        now += 1_000 + margin;
    }
}

#[test]
fn responds_within() {
    let (mut run, mut now) = (Run::new("responds_within(a, b, 1us)"), 5_000);
    for margin in MARGINS {
        run.push("b", now);
        run.may_rest();
        run.push("a", now);
        run.due_by("b", now + 1_000);
        run.push("a", now + 600);
        run.due_by("b", now + 1_000);
        now += 1_000 - margin;
        run.push("b", now);
    }
}

#[test]
fn budget() {
    let (mut run, mut now) = (Run::new("budget(a, b, 200ns, 1us)"), 5_000);
    for length in [200, 1_000, 201, 999, 200] {
        run.may_rest();
        run.refuses("b", now);
        run.push("a", now);
        run.refuses("a", now + 500);
        run.not_before("b", now + 200);
        run.due_by("b", now + 1_000);
        now += length;
        run.push("b", now);
    }
}

#[test]
fn quiet_after() {
    let (mut run, mut now) = (Run::new("quiet_after(a, b, 1us)"), 0);
    for margin in MARGINS {
        run.push("b", now);
        run.push("b", now);
        for trigger in [now, now + 600] {
            run.push("a", trigger);
            run.not_before("b", trigger + 1_000);
        }
        run.may_rest();
        now += 1_600 + margin;
    }
}

#[test]
fn sequence() {
    let (mut run, mut now) = (Run::new("sequence(a, b, c, 1us)"), 5_000);
    for margin in MARGINS {
        run.may_rest();
        let last = now + 1_000;
        for (name, time) in [("a", now), ("b", now + margin), ("c", last - margin)] {
            ["a", "b", "c"].iter().filter(|&&other| other != name).for_each(|other| run.refuses(other, time));
            if name != "a" {
                run.due_by(name, last);
            }
            run.push(name, time);
        }
        now = last;
    }
}

#[test]
fn rate_limit() {
    let mut run = Run::new("rate_limit(a, 3, 1us)");
    for start in [0, 100_123, 200_456] {
        // However long the rest was, the bucket holds three.
        (0..3).for_each(|index| run.push("a", start + index * 10));
        for (round, margin) in (1..).zip(MARGINS) {
            run.not_before("a", start + round * 1_000);
            run.push("a", start + round * 1_000 + margin);
        }
        run.push("a", start + 7_999);
        run.not_before("a", start + 8_000);
        (0..2).for_each(|_| run.push("a", start + 9_000));
        run.not_before("a", start + 10_000);
        run.may_rest();
    }
}

#[test]
fn count_per_window() {
    for (least, most) in [(1, 1), (2, 4), (3, 3)] {
        let mut run = Run::new(&format!("count_per_window(a, {least}, {most}, 1us)"));
        let rounds = [(0, most), (998, least), (1, least), (998, most), (0, least), (500, most)];
        for (start, (offset, count)) in (0..).step_by(1_000).zip(rounds) {
            for seen in 0..count {
                run.due_by("a", start + if seen < least { 999 } else { 1_999 });
                run.push("a", start + offset);
            }
            if count == most {
                run.not_before("a", start + 1_000);
            }
        }
    }
}

/// Plays every series of six met and missed jobs, as far as `tolerates` allows the misses (`true`) in it.
fn jobs(instance: &str, may_overtake: bool, tolerates: impl Fn(&[bool]) -> bool) {
    for series in 0..1 << MARGINS.len() {
        let (mut run, mut misses) = (Run::new(instance), Vec::new());
        for (round, margin) in MARGINS.into_iter().enumerate() {
            let release = round as u64 * 2_000;
            run.push("a", release);
            let may_miss = tolerates(&[&misses[..], &[true]].concat());
            if may_miss {
                run.may_rest();
                run.allows("a", release + 1_001);
            } else {
                run.due_by("b", release + 1_000);
            }
            if may_miss && may_overtake {
                run.allows("a", release + 1_000);
            } else {
                run.refuses("a", release + 1_000);
            }
            let missed = may_miss && series >> round & 1 == 1;
            misses.push(missed);
            run.push("b", if missed { release + 1_001 + margin } else { release + 1_000 - margin });
        }
    }
}

#[test]
fn m_of_k() {
    for (m, k) in [(2, 3), (2, 4), (2, 2), (0, 1)] {
        let tolerates = |misses: &[bool]| misses.iter().rev().take(k).filter(|&&miss| miss).count() <= k - m;
        jobs(&format!("m_of_k(a, b, 1us, {m}, {k})"), true, tolerates);
    }
}

#[test]
fn m_of_k_counts_an_overtaken_job_as_missed() {
    let mut run = Run::new("m_of_k(a, b, 1us, 2, 3)");
    for start in [0, 10_000, 20_000] {
        run.push("a", start);
        for release in [start + 1_000, start + 2_000] {
            run.push("a", release);
            run.due_by("b", release + 1_000);
            run.push("b", release + 1_000);
        }
    }
}

#[test]
fn misses_in_a_row() {
    for most in [0, 1, 3] {
        let tolerates = |misses: &[bool]| misses.iter().rev().take_while(|&&miss| miss).count() <= most;
        jobs(&format!("misses_in_a_row(a, b, 1us, {most})"), false, tolerates);
    }
}

#[test]
fn debounce() {
    let (mut run, mut now) = (Run::new("debounce(a, b, 1us)"), 0);
    for margin in MARGINS {
        run.refuses("b", now + 5_000);
        for raw in [now, now + 999] {
            run.push("a", raw);
            run.not_before("b", raw + 1_000);
        }
        run.may_rest();
        now += 1_999 + margin;
        run.push("b", now);
    }
}
