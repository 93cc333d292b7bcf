//! Which pattern is picked for what.

use fastrand::Rng;
use rtrv_learn::Margin;

use crate::{exponential, gaussian, learn, learn_with, table};

fn ticks(name: &str, count: u32, mut time: impl FnMut(f64) -> f64) -> Vec<(f64, String)> {
    (0..count).map(|step| (time(step.into()), name.to_owned())).collect()
}

#[test]
fn only_a_source_without_drift_gets_a_grid() {
    let random = &mut Rng::with_seed(1);
    let timer = table("event", ticks("tick", 2000, |step| 10.0 * step + 0.2 * random.f64()));
    learn(&timer).has(&["periodic_any_phase(tick", "TICK_PERIOD = 10ms; // 1999 gaps: median"]);
    let crystal = table("event", ticks("tick", 2000, |step| 10.0002 * step + 0.2 * random.f64()));
    let mut time = 0.0;
    let sleeper = table(
        "event",
        ticks("tick", 2000, |_| {
            time += 10.0 + 0.1 * gaussian(random);
            time
        }),
    );
    for learnt in [learn(&crystal), learn(&sleeper), learn_with(&[&timer, &crystal], Margin::OF_RUNS)] {
        learnt.has(&["gap_between(tick", "mean_rate(tick"]).lacks(&["periodic_any_phase"]);
        assert_eq!(learnt.violated(&table("event", ticks("tick", 2000, |step| 11.0 * step))), ["TickRate"]);
    }
}

#[test]
fn the_margin_is_a_share_of_the_worst() {
    let run = table("event", ticks("tick", 50, |step| 10.0 * step + if step == 20.0 { 2.0 } else { 0.0 }));
    for (margin, bound) in [("0%", "12ms"), ("50%", "18ms"), ("100", "24ms")] {
        let line =
            format!("TICK_GAP_MAX = {bound}; // 49 gaps: median 10ms, p99 12ms, worst 12ms; thin data");
        learn_with(&[&run], margin.parse().unwrap()).has(&[&line]);
    }
}

#[test]
fn a_sporadic_event_gets_a_least_gap_only_if_it_has_one() {
    let (random, mut time) = (&mut Rng::with_seed(2), 0.0);
    let spaced = ticks("press", 300, |_| {
        time += 50.0 + 200.0 * exponential(random);
        time
    });
    let random_ones = ticks("fault", 300, |_| 70_000.0 * random.f64());
    learn(&table(
        "event",
        [spaced, random_ones, ticks("boot", 1, |_| 0.0), ticks("a b", 20, |step| step)].concat(),
    ))
    .has(&["min_gap(press", "fault: 300 events, sporadic", "boot: 1 event, too few", "cannot declare"])
    .lacks(&["(fault", "heartbeat"]);
}

#[test]
fn a_busy_stream_without_a_period_must_not_stall() {
    let random = &mut Rng::with_seed(7);
    let mut run = |pause: f64| {
        table(
            "event",
            ticks("packet", 1000, |step| {
                1000.0 * random.f64() + if step < 500.0 { 0.0 } else { 1000.0 + pause }
            }),
        )
    };
    let learnt = learn(&run(0.0));
    assert_eq!((learnt.violated(&run(0.0)), learnt.violated(&run(100.0))), (vec![], vec!["PacketGap"]));
}

#[test]
fn sources_with_one_period_are_no_pair_and_one_may_stop() {
    let random = &mut Rng::with_seed(3);
    let left = ticks("left", 500, |step| 10.0 * step + 0.3 * random.f64());
    let right = ticks("right", 400, |step| 10.0 * step + 2.0 + 0.3 * random.f64());
    learn(&table("event", [&left[..400], &right].concat())).lacks(&["responds_within"]);
    learn(&table("event", [left, right].concat())).has(&["always right -> gap(right)"]);
}

#[test]
fn a_long_job_is_the_pair_and_its_pause_is_not() {
    let random = &mut Rng::with_seed(4);
    let jobs = [
        ticks("job_begin", 200, |step| 10.0 * step),
        ticks("job_end", 200, |step| 10.0 * step + 7.0 + random.f64()),
    ];
    learn(&table("event", jobs.concat()))
        .has(&["responds_within(job_begin, job_end"])
        .lacks(&["responds_within(job_end"]);
}

#[test]
fn keys_get_room_and_a_heartbeat_each_if_they_recur() {
    let random = &mut Rng::with_seed(5);
    let nodes = (0..5)
        .flat_map(|node| ticks(&format!("beat,{node}"), 100, |step| 100.0 * step + 7.0 * f64::from(node)));
    let calls = (0..2000).flat_map(|call| {
        let time = 4.0 * f64::from(call);
        [(time, format!("request,c{call}")), (time + 150.0 + 10.0 * random.f64(), format!("reply,c{call}"))]
    });
    let rows: Vec<_> = nodes.chain(calls).collect();
    let learnt = learn(&table("event,key", rows.clone()));
    learnt
        .has(&["[BEAT_KEYS] = heartbeat(beat", "REQUEST_TO_REPLY_KEYS = 256; // room for keys: at most 40"]);
    let without = |cells: &str| {
        table("event,key", rows.iter().filter(|(time, own)| own != cells || *time < 500.0).cloned())
    };
    assert_eq!(
        (learnt.violated(&without("beat,3")), learnt.violated(&without("reply,c900"))),
        (vec!["BeatGap"], vec!["RequestToReply"])
    );
    learn(&without("reply,c900"))
        .has(&["Only 1999 of 2000", "always reply -> once[0, REQUEST_TO_REPLY_MAX] request"]);
}

#[test]
fn a_field_gets_the_monitor_for_its_kind() {
    let (random, mut walk) = (&mut Rng::with_seed(6), 0.0);
    let rows = (0..1000_u32).map(|step| {
        walk += gaussian(random);
        let (time, rare) = (
            10.0 * f64::from(step),
            if step % 7 == 6 { (100 + step % 3).to_string() } else { String::new() },
        );
        let cells = format!(
            "{},{},{:.4},{walk:.4},{},{rare},NaN,up,{}",
            step % 15,
            998.0 + time,
            5.0 + gaussian(random),
            3 * step,
            step % 5 * 7
        );
        (time, cells)
    });
    learn(&table("seq,stamp_ms,noise,walk,odometer,rare,broken,mode,node_id", rows))
        .has(&[
            "SEQ_MODULUS = 15;",
            "STAMP_MS_AGE_MAX = 2.5ms;",
            "monitor SampleNoiseRange",
            "rare: int = 100",
        ])
        .has(&["`walk` goes from", "`odometer` goes from", "`broken` is not always"])
        .lacks(&["mode", "node_id"]);
}

#[test]
fn an_event_that_some_runs_lack_is_not_watched() {
    let (always, seldom) =
        (ticks("beat", 50, |step| 10.0 * step), ticks("extra", 50, |step| 10.0 * step + 1.0));
    learn_with(&[&table("event", [&always[..], &seldom].concat()), &table("event", always)], Margin::OF_RUNS)
        .has(&["2 runs", "gap_between(beat", "Some runs do not have it"])
        .lacks(&["event extra"]);
}

#[test]
fn events_may_share_a_fields_name_with_another_type() {
    let rows = [
        ticks("a,1,x", 20, |step| 10.0 * step),
        ticks("a,2,x", 20, |step| 10.0 * step + 5.0),
        ticks("b,2.5,x", 200, |step| step),
    ];
    learn(&table("event,value,note", rows.concat())).has(&["event a(value: float)", "event b(value: float)"]);
}
