//! Which runs are asked for, and what is made of them.

use rtrv_endurance::campaign::{Request, Run, Setup, Step, Study, study};

use crate::support::{App, PAPER, hours, open};

const HEALTHY: App = App { nanos_per_hour: 0, bytes_per_hour: 0, crash_hour: None, stop_hour: None };

fn simulate(setup: &Setup, app: impl Fn(&[usize]) -> App) -> Study {
    study(setup, |request| Run::of(setup, request, &app(&request.combination).log(request))).unwrap()
}

fn aging(nanos_per_hour: usize) -> App {
    App { nanos_per_hour: nanos_per_hour as u64, ..HEALTHY }
}

fn made(study: &Study, step: Step) -> Vec<&[usize]> {
    study.runs.iter().filter(|run| run.request.step == step).map(|run| &run.request.combination[..]).collect()
}

#[test]
fn the_papers_campaign_takes_its_597_hours() {
    let setup = open(PAPER).unwrap();
    let study = study(&setup, |request| {
        let app = match request.step {
            Step::Harshest => App { bytes_per_hour: 60 << 20, crash_hour: Some(65), ..HEALTHY },
            _ => App { bytes_per_hour: 6 << 20, stop_hour: Some(75), ..aging(180) },
        };
        let mut run = Run::of(&setup, request, &app.log(request))?;
        // The paper's series are unpublished, so its two durations stand in for those of the simulation.
        run.response.sufficient = Some(hours(25.41));
        run.memory.get_mut("server memory").unwrap().sufficient = Some(hours(2.5));
        Ok::<_, String>(run)
    });
    let study = study.unwrap();
    assert_eq!((study.sized, made(&study, Step::Sized).len()), (Some(hours(25.41)), 18));
    assert_eq!((study.total, study.exhaustive), (hours(597.38), hours(2000.0)));
    assert_eq!(study.bound, hours(2.0 * 100.0 + 18.0 * 25.41));
    assert_eq!(format!("{:.2}", study.exhaustive.as_nanos() as f64 / study.total.as_nanos() as f64), "3.35");
    let exhaustion = study.runs[0].exhaustion.unwrap();
    assert_eq!(
        exhaustion.time.unwrap().as_nanos() / hours(1.0).as_nanos(),
        ((4 << 20) - 149_932) / (60 << 10)
    );
}

#[test]
fn aging_is_declared_at_the_first_check_over_the_threshold() {
    let setup = open(PAPER).unwrap();
    let request = Request { combination: vec![0, 0], step: Step::Gentlest, length: setup.longest_run };
    // The mean of hours 61 to 75 is 10,800 ns above the first, and that of 46 to 60 is 8,100 ns above.
    for (hour, expected) in [(74, Err("the run was cut short".to_owned())), (75, Ok(true))] {
        let log = App { stop_hour: Some(hour), ..aging(180) }.log(&request);
        assert_eq!(Run::of(&setup, &request, &log).map(|run| run.shows_aging), expected);
    }
}

#[test]
fn a_healthy_harshest_run_ends_the_study() {
    let study = simulate(&open(PAPER).unwrap(), |_| aging(100));
    assert_eq!((study.runs.len(), study.gentlest, study.total), (1, None, hours(100.0)));
}

#[test]
fn gentle_pairs_without_aging_are_struck() {
    let study = simulate(&open(PAPER).unwrap(), |levels| aging(if levels[0] >= 2 { 1000 } else { 0 }));
    assert_eq!(made(&study, Step::Gentlest), [[0, 0], [1, 1], [2, 2]]);
    let mut sized = made(&study, Step::Sized);
    sized.sort();
    assert_eq!(sized, [[2, 3], [3, 2], [3, 3], [4, 2]]);
    // An exact line is significant from its fifth sample, but no run is shorter than ten heartbeats.
    assert_eq!((study.sized, study.total), (Some(hours(10.0)), hours(4.0 * 100.0 + 4.0 * 10.0)));
    assert_eq!(study.bound, hours(4.0 * 100.0 + 16.0 * 10.0));
    assert_eq!(
        (&study.effects[0].levels[..], study.effects[0].blocks),
        (&["600", "400", "300"].map(String::from)[..], 2)
    );
}

#[test]
fn a_factor_that_runs_out_holds_its_last_level() {
    let setup = open(&PAPER.replace("[1, 10, 100, 1000]", "[1, 10]")).unwrap();
    let study = simulate(&setup, |levels| aging(if levels == [4, 1] { 1000 } else { 0 }));
    assert_eq!(made(&study, Step::Gentlest), [[0, 0], [1, 1], [2, 1], [3, 1]]);
    assert_eq!((study.runs.len(), study.gentlest), (5, Some(vec![4, 1])));
    assert!(study.effects.iter().all(|effect| effect.test.is_none()));
}

#[test]
fn each_factor_is_tested_against_each_indicator() {
    let app = |levels: &[usize]| App {
        bytes_per_hour: (1 + levels[1] as u64) << 20,
        ..aging(1000 * (1 + levels[0]))
    };
    let study = simulate(&open(PAPER).unwrap(), app);
    let found = study.effects.iter().map(|effect| {
        format!("{} {} {:.4}", effect.indicator, effect.factor, effect.test.as_ref().unwrap().p)
    });
    assert_eq!(
        found.collect::<Vec<_>>(),
        [
            "response time T 0.0030",
            "response time L 1.0000",
            "server memory T 1.0000",
            "server memory L 0.0018"
        ]
    );
}

#[test]
fn the_order_is_random_and_follows_the_seed() {
    let order = |seed| {
        let study = simulate(&open(&PAPER.replace("seed = 1", seed)).unwrap(), |_| aging(1000));
        made(&study, Step::Sized).into_iter().map(<[_]>::to_vec).collect::<Vec<_>>()
    };
    assert_eq!(order("seed = 1"), order("seed = 1"));
    assert!(order("seed = 1") != order("seed = 2") && !order("seed = 1").is_sorted());
}

#[test]
fn a_designed_subset_is_tested_in_its_complete_blocks() {
    let setup =
        open(&PAPER.replace("seed = 1", "combinations = [[1000, 10], [1000, 100], [1000, 1000]]")).unwrap();
    let study = simulate(&setup, |_| aging(1000));
    assert_eq!((study.runs.len(), study.exhaustive), (5, hours(500.0)));
    let tested: Vec<_> =
        study.effects[..2].iter().map(|effect| (effect.blocks, effect.test.is_some())).collect();
    assert_eq!(tested, [(0, false), (1, true)]);
}

#[test]
fn a_run_that_shows_nothing_is_refused_with_the_cause() {
    for ((old, new), app, cause) in [
        (("", ""), App { crash_hour: Some(40), ..HEALTHY }, "ended after 40.0 h, with no sign of aging"),
        (("\"Reply\"", "\"Replay\""), HEALTHY, "no monitor `Replay`, only `Reply`"),
        (("10ms", "1ms"), HEALTHY, "a slack of 9ms, so its `deadline` cannot be 1ms"),
    ] {
        let setup = open(&PAPER.replace(old, new)).unwrap();
        let fault = study(&setup, |request| Run::of(&setup, request, &app.log(request))).unwrap_err();
        assert!(fault.contains(cause), "{fault}");
    }
}
