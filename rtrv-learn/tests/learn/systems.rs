//! Seeded systems with jitter and drift: a sensor, a control loop, a pipeline of frames and a sporadic command.

use fastrand::Rng;

use crate::{exponential, gaussian, learn, table};

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    None,
    Stall,
    SlowFrame,
    LostFrame,
    LostSample,
}

/// The seed of a system fixes its periods and its kind of noise. That of a run fixes phases, drifts and all the rest.
fn run(system: u64, seed: u64, fault: Fault) -> String {
    let (mut design, random) = (Rng::with_seed(system), &mut Rng::with_seed(1000 * system + seed));
    // Each has a mean of about 1.
    let noise = |random: &mut Rng| match system % 4 {
        0 => 2.0 * random.f64(),
        1 => (1.0 + gaussian(random) / 3.0).abs(),
        2 => exponential(random),
        _ => (gaussian(random) / 2.0).exp(),
    };
    let length = 10_000.0;
    let mut source = |period: f64, random: &mut Rng| -> Vec<f64> {
        let (jitter, sleeps) = (period * (0.005 + 0.025 * design.f64()), design.bool());
        let period = period * (1.0 + 400e-6 * (random.f64() - 0.5));
        let mut point = period * random.f64();
        let times = std::iter::repeat_with(|| {
            let time = point + jitter * noise(random);
            point = period + if sleeps { time } else { point };
            time
        });
        times.take_while(|&time| time < length).collect()
    };
    let (samples, cycles, frames) = (source(10.0, random), source(10.0, random), source(33.3, random));
    let mut rows = Vec::new();
    for (number, &time) in
        samples.iter().enumerate().filter(|&(number, _)| (fault, number) != (Fault::LostSample, 500))
    {
        rows.push((time, format!("sample,,{},{:.3}", number % 256, 20.0 + gaussian(random))));
    }
    for &time in cycles.iter().filter(|&&time| fault != Fault::Stall || !(5000.0..5030.0).contains(&time)) {
        rows.extend([
            (time, "cycle,,,".to_owned()),
            (time + 1.0 + 0.3 * noise(random), "command,,,".to_owned()),
        ]);
    }
    for (key, &time) in frames.iter().enumerate() {
        let detected = time
            + 30.0
            + 3.0 * noise(random)
            + if (fault, key) == (Fault::SlowFrame, 100) { 70.0 } else { 0.0 };
        let stages = [(time, "capture"), (detected, "detect"), (detected + 4.0 + noise(random), "actuate")];
        let reached = if (fault, key) == (Fault::LostFrame, 100) { 1 } else { 3 };
        rows.extend(stages[..reached].iter().map(|(time, event)| (*time, format!("{event},{key},,"))));
    }
    rows.extend((0..60).map(|_| (length * random.f64(), "button,,,".to_owned())));
    table("event,key,seq,level", rows.into_iter().filter(|&(time, _)| time < length))
}

#[test]
fn a_spec_from_one_run_passes_the_others_and_catches_each_fault() {
    let (systems, runs) = (std::env::var("RTRV_LEARN_SYSTEMS").map_or(4, |count| count.parse().unwrap()), 25);
    let mut passed = [0; 4];
    for system in 0..systems {
        let learnt = learn(&run(system, 0, Fault::None));
        passed[system as usize % 4] += (1..=runs)
            .filter(|&seed| learnt.violated(&run(system, seed, Fault::None)).is_empty())
            .count() as u64;
        for (fault, monitor) in [
            (Fault::Stall, "Cycle"),
            (Fault::SlowFrame, "CaptureToDetect"),
            (Fault::LostFrame, "CaptureToActuate"),
            (Fault::LostSample, "SampleSeqOrder"),
        ] {
            let violated = learnt.violated(&run(system, 99, fault));
            assert!(
                violated.iter().any(|name| name.starts_with(monitor)),
                "{monitor}: {violated:?}\n{}",
                learnt.text
            );
        }
    }
    println!(
        "of {} runs each with uniform, normal, exponential and log-normal noise, these passed: {passed:?}",
        systems * runs / 4
    );
    assert!(100 * passed.iter().sum::<u64>() >= 95 * systems * runs);
}
