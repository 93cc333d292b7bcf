//! The two schedules of Faught (1997), at 25%.

use std::collections::BTreeSet;
use std::path::Path;

use rtrv_core::Duration;
use rtrv_endurance::soak::timetable::{How, Slot, Turn};
use rtrv_endurance::soak::{Plan, groups};

const MINUTE: u64 = 60_000_000_000;

fn example(name: &str) -> Plan {
    Plan::open(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/soak").join(name), None).unwrap()
}

fn clock(time: Duration) -> String {
    assert_eq!(time.as_nanos() % MINUTE, 0);
    format!("{}:{:02}", time.as_nanos() / MINUTE / 60, time.as_nanos() / MINUTE % 60)
}

/// Every turn that begins in the first cycle.
fn turns(plan: &Plan) -> Vec<String> {
    let cycle = plan.timetable.cycle;
    let of_slot = |slot: &Slot| {
        let group = slot.group.map_or(String::new(), |group| format!(" {}", plan.groups[group].name));
        let all = std::iter::successors(Some(slot.turn(cycle, Duration::ZERO)), |turn| {
            Some(slot.turn(cycle, turn.end?))
        });
        let describe = |turn: Turn| {
            let times =
                turn.end.map_or("always".to_owned(), |end| format!("{}-{}", clock(turn.start), clock(end)));
            format!(
                "{}{group} {times}{}",
                plan.loads[slot.load].name,
                if turn.is_shortened { " short" } else { "" }
            )
        };
        all.take_while(|turn| turn.start < cycle).map(describe).collect::<Vec<_>>()
    };
    plan.timetable.slots.iter().flat_map(of_slot).collect()
}

fn times_with(plan: &Plan, count: usize) -> Vec<String> {
    let mixes = plan.timetable.mixes().into_iter().filter(|mix| mix.loads.len() == count);
    mixes.map(|mix| format!("{}-{}", clock(mix.start), clock(mix.end))).collect()
}

fn different_mixes(plan: &Plan) -> usize {
    plan.timetable.mixes().into_iter().map(|mix| mix.loads).collect::<BTreeSet<_>>().len()
}

#[test]
fn version_1_has_every_subset_of_its_timed_loads() {
    let plan = example("cho-1.toml");
    assert_eq!(clock(plan.timetable.cycle), "6:00");
    assert_eq!(
        turns(&plan),
        [
            "shell_stress always",
            "numeric_app 0:30-2:00",
            "numeric_app 3:00-4:45",
            "vmstress 1:00-4:00",
            "SPECint 0:00-2:45 short",
            "SPECint 5:00-8:45",
        ]
    );
    let changes = plan.timetable.mixes().into_iter().skip(1).map(|mix| mix.start.as_nanos() / MINUTE);
    assert_eq!(changes.collect::<Vec<_>>(), [30, 60, 120, 165, 180, 240, 285, 300]);
    assert_eq!(different_mixes(&plan), 8);
    assert_eq!(times_with(&plan, 1), ["4:45-5:00"]);
    assert_eq!(times_with(&plan, 4), ["1:00-2:00"]);
}

#[test]
fn version_2_has_ten_mixes_in_three_groups() {
    let plan = example("cho-2.toml");
    assert_eq!(
        turns(&plan),
        [
            "shell_stress System always",
            "pong System 0:30-2:30",
            "pong System 3:30-5:30",
            "gsmstress Stress 0:00-2:30",
            "ftpstress Stress 3:00-5:30",
            "g92 Appl 0:00-1:00",
            "g92 Appl 4:30-5:30",
            "Naspar Appl 1:30-4:00",
        ]
    );
    assert_eq!(different_mixes(&plan), 10);
    assert_eq!(times_with(&plan, 1), ["5:30-6:00"]);

    let divide = |cpus: &[usize]| groups::divide(&plan.groups, cpus);
    assert_eq!(divide(&[0, 1, 2, 3, 4, 5, 6, 7]).unwrap(), [&[0, 1, 2, 3][..], &[4, 5], &[6, 7]]);
    assert_eq!(divide(&[1, 2, 3, 5, 7, 8, 9]).unwrap(), [&[1, 2, 3, 5, 7][..], &[8], &[9]]);
    assert_eq!(divide(&[0, 1, 2]).unwrap(), [[0], [1], [2]]);
    assert!(divide(&[0, 1]).unwrap_err().contains("3 CPU groups"));
}

#[test]
fn any_shares_give_each_group_a_cpu_and_each_cpu_a_group() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let group = |_| groups::Group { name: String::new(), share: 1 << random.u8(..12) };
        let all: Vec<_> = (0..5).map(group).collect();
        let cpus: Vec<_> = (0..random.usize(5..20)).collect();
        let parts = groups::divide(&all, &cpus).unwrap();
        assert!(parts.iter().all(|part| !part.is_empty()) && parts.concat() == cpus, "{all:?} {parts:?}");
    }
}

#[test]
fn the_first_cycle_looks_like_every_other() {
    const CYCLE: u64 = 7;
    let nanos = Duration::from_nanos;
    for (delay, timeout) in (0..CYCLE).flat_map(|delay| (1..=CYCLE).map(move |timeout| (delay, timeout))) {
        let slot =
            Slot { load: 0, group: None, delay: nanos(delay), timeout: nanos(timeout), how: How::Pass };
        for time in 0..3 * CYCLE {
            let turn = slot.turn(nanos(CYCLE), nanos(time));
            assert_eq!(
                turn.start <= nanos(time),
                (time + CYCLE - delay) % CYCLE < timeout,
                "{slot:?} {time}"
            );
            assert!(turn.end > Some(nanos(time)));
        }
    }
}
