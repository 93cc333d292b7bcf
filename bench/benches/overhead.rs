//! The step and the lazy live event, each beside its floor.
//!
//! Criterion times one after the other. The ratios printed at the end come from interleaved rounds, which a
//! busy machine disturbs less; the filter `ratios` runs only those.

use std::time::Duration;

use criterion::{Criterion, Throughput};
use rtrv_bench::{
    BATCH, ClockAndSwap, Dfa, Keyed, Live, Locked, Step, Subject, Workload, interleave, value_costs,
    wake_up_cost,
};
use rtrv_runtime::{Arming, Options, Runtime};

const ROUNDS: usize = 2000;

fn compare(
    criterion: &mut Criterion,
    name: &str,
    mut ours: impl Subject,
    mut floor: impl Subject,
) -> [f64; 2] {
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(BATCH as u64));
    group.bench_function("rtrv", |bencher| bencher.iter(|| ours.batch()));
    group.bench_function("floor", |bencher| bencher.iter(|| floor.batch()));
    group.finish();
    interleave([&mut ours, &mut floor], ROUNDS)
}

fn main() -> Result<(), rtrv_runtime::Error> {
    let brief = Criterion::default().warm_up_time(Duration::from_millis(300));
    let mut criterion = brief.measurement_time(Duration::from_secs(1)).configure_from_args();
    let runtime = Runtime::builder().allow_degraded(true).arming(Arming::Lazy).build()?;
    let mut rows = vec![];
    for workload in [Workload::request_response(), Workload::synthetic(2, 2), Workload::synthetic(8, 2)] {
        let (step, live) = (format!("step/{}", workload.name), format!("live/{}", workload.name));
        rows.push((compare(&mut criterion, &step, Step::new(&workload), Dfa::new(&workload)), step, 3.0));
        let monitor = Live::new(&runtime, &workload, Options::default())?;
        rows.push((compare(&mut criterion, &live, monitor, ClockAndSwap::default()), live, 1.25));
    }
    for (tp_max, target) in [(16, 6.0), (1024, 15.0)] {
        let workload = Workload::synthetic(8, tp_max);
        let name = format!("step/{}", workload.name);
        rows.push((compare(&mut criterion, &name, Step::new(&workload), Dfa::new(&workload)), name, target));
    }
    let monitor = Live::new(&runtime, &Workload::synthetic(8, 16), Options::default())?;
    rows.push((
        compare(&mut criterion, "live/br8-tp16", monitor, ClockAndSwap::default()),
        "live/br8-tp16".into(),
        1.25,
    ));
    let live = |options| Live::new(&runtime, &Workload::request_response(), options);
    let floor = ClockAndSwap::default;
    let (shared, observed) =
        (Locked::new(live(Options::default())?)?, live(Options::default().margins(true).record(3 << 12))?);
    rows.push((compare(&mut criterion, "shared", shared, floor()), "shared".into(), 1.75));
    rows.push((compare(&mut criterion, "observed", observed, floor()), "recorder and margins".into(), 1.6));
    rows.push((
        compare(&mut criterion, "keyed", Keyed::new(&runtime, 10_000)?, floor()),
        "10,000 keys".into(),
        2.5,
    ));
    let [bare, compared, windowed] = value_costs(&runtime, ROUNDS)?;
    rows.push(([compared, bare], "two fields, compared".into(), 1.15));
    rows.push(([windowed, bare], "a window of 1,000".into(), 1.3));
    criterion.final_summary();
    println!("{:<24} {:>8} {:>8} {:>6} {:>7}", "ns per event", "rtrv", "floor", "ratio", "target");
    for ([ours, floor], name, target) in rows {
        println!("{name:<24} {ours:>8.2} {floor:>8.2} {:>6.2} {target:>7.2}", ours / floor);
    }
    for keys in [1_000, 10_000, 100_000] {
        println!("an alarm scan with {keys} live keys: {:.0} ns", wake_up_cost(keys)?);
    }
    Ok(())
}
