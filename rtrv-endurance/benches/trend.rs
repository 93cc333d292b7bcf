//! Times Sen's slope with its interval and the Mann-Kendall test, in CPU time.
//!
//! `RTRV_SCIPY_PYTHON` may name a Python that has scipy, as `against-scipy` does. Its `theilslopes` then gets the same
//! 10,000 samples, and must agree and be at least 50 times slower.

use std::io::Write;
use std::process::{Command, Stdio};

use nix::sys::resource::{UsageWho, getrusage};
use nix::time::ClockId;
use rtrv_core::Instant;
use rtrv_endurance::aging::stats::{MannKendall, Point, Sen};
use rtrv_endurance::aging::{Finding, Options, Series};

const TARGET_RATIO: f64 = 50.0;
const THEILSLOPES: &str = "import sys, time, timeit, numpy, scipy.stats
t, y = numpy.loadtxt(sys.stdin, unpack=True)
fit = lambda: scipy.stats.theilslopes(y, t, 0.95)
best, found = min(timeit.repeat(fit, timer=time.process_time, number=1, repeat=3)), fit()
print(best, found.slope, found.low_slope, found.high_slope, scipy.__version__)";

fn series(count: u32, shape: fn(f64, f64) -> f64) -> Vec<Point> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..count).map(f64::from).map(|t| Point { t, y: shape(t, random.f64()) }).collect()
}

fn cpu_seconds() -> f64 {
    std::time::Duration::from(ClockId::CLOCK_PROCESS_CPUTIME_ID.now().unwrap()).as_secs_f64()
}

/// The best of three rounds.
fn measure(points: &[Point]) -> (f64, Sen) {
    let round = |_| {
        let start = cpu_seconds();
        let sen = Sen::fit(points, MannKendall::test(points).variance).unwrap();
        (cpu_seconds() - start, sen)
    };
    (0..3).map(round).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap()
}

fn compare(python: &std::ffi::OsStr, points: &[Point]) {
    let mut command = Command::new(python);
    let mut child =
        command.args(["-c", THEILSLOPES]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let rows: String = points.iter().map(|point| format!("{} {}\n", point.t, point.y)).collect();
    child.stdin.take().unwrap().write_all(rows.as_bytes()).unwrap();
    let answer = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    let (numbers, version) = answer.trim().rsplit_once(' ').expect("scipy gave no answer");
    let numbers: Vec<f64> = numbers.split(' ').map(|number| number.parse().unwrap()).collect();
    let (seconds, sen) = measure(points);
    for (own, theirs) in [sen.line.slope, sen.low, sen.high].into_iter().zip(&numbers[1..]) {
        assert!((own - theirs).abs() <= 1e-9 * theirs.abs(), "{own} is not scipy's {theirs}");
    }
    let ratio = numbers[0] / seconds;
    println!(
        "scipy {version}: {:.0} ms against {:.1} ms, a ratio of {ratio:.0}",
        1e3 * numbers[0],
        1e3 * seconds
    );
    assert!(ratio >= TARGET_RATIO, "the target is {TARGET_RATIO}");
}

fn main() {
    let noisy = |t, noise| 0.001 * t + 100.0 * noise;
    for count in [1_000, 10_000, 100_000, 1_000_000] {
        let shapes: [fn(f64, f64) -> f64; 3] =
            [noisy, |t, noise| 4096.0 * (t / 300.0 + noise).floor(), |t, _| 0.1 * t];
        let [noisy, paged, exact] = shapes.map(|shape| 1e3 * measure(&series(count, shape)).0);
        let peak = getrusage(UsageWho::RUSAGE_SELF).unwrap().max_rss() / 1024;
        println!(
            "{count} samples: noisy {noisy:.1} ms, in pages {paged:.1} ms, exact {exact:.1} ms; peak {peak} MiB"
        );
    }
    let samples = series(1_000_000, noisy)
        .into_iter()
        .map(|point| (Instant::from_nanos(point.t as u64 * 1_000_000_000), point.y));
    let (whole, start) = (Series { samples: samples.collect(), ..Series::default() }, cpu_seconds());
    let message = Finding::new(&whole, &Options::default()).message();
    println!(
        "the whole analysis of 1000000 samples: {:.1} s, to find that it {message}",
        cpu_seconds() - start
    );
    if let Some(python) = std::env::var_os("RTRV_SCIPY_PYTHON") {
        compare(&python, &series(10_000, noisy));
    }
}
