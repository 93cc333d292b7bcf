//! Reading and checking a CSV trace, against only splitting it with the `csv` crate.

use std::fmt::Write;
use std::hint::black_box;
use std::io::{self, BufRead, BufReader, Read};
use std::time::Instant;

use rtrv_core::{Table, Verdict};
use rtrv_trace::{Checker, Item, Options, ReadOptions, Trace};

const EVENTS: usize = 300_000;
const ROUNDS: usize = 41;
const TARGET: f64 = 1.5;
const NAMES: [&str; 3] = ["measure", "compute", "actuate"];
const SPEC: &str = include_str!("cycle.rtrv");

/// Cycles of a millisecond with jitter, an hour after boot.
fn trace(header: &str, row: fn(u64, &str) -> String) -> String {
    let (mut text, mut random) = (format!("{header}\n"), fastrand::Rng::with_seed(1));
    for (index, name) in (0..).zip(NAMES.iter().cycle().take(EVENTS)) {
        writeln!(text, "{}", row(3_600_000_000_000 + index * 333_333 + random.u64(..50_000), name)).unwrap();
    }
    text
}

/// The crate's fastest ordinary loop: one reused record, and no check for UTF-8.
fn split(text: &str) {
    let (mut reader, mut record) = (csv::Reader::from_reader(text.as_bytes()), csv::ByteRecord::new());
    let mut rows = 0;
    while reader.read_byte_record(&mut record).unwrap() {
        black_box(&record);
        rows += 1;
    }
    assert_eq!(rows, EVENTS);
}

fn read(text: &str) {
    let (mut trace, mut rows) = (Trace::new(text.as_bytes(), &ReadOptions::default()).unwrap(), 0);
    while let Some(item) = trace.next_item().unwrap() {
        black_box(item);
        rows += 1;
    }
    assert_eq!(rows, EVENTS);
}

fn check(input: impl BufRead, table: Table<'_>, events: usize) {
    let mut trace = Trace::new(input, &ReadOptions::default()).unwrap();
    let mut checker = Checker::new(table, Options::default()).unwrap();
    while let Some(Item::Event(event)) = trace.next_item().unwrap() {
        assert_eq!(checker.event(event).unwrap().count(), 0);
    }
    let summary = checker.finish();
    assert_eq!((summary.seen, summary.verdicts[0].1), (events as u64, Verdict::Ok));
}

/// A second of rows over and over, each time with the next second's number.
struct Seconds {
    rows: Vec<u8>,
    second: usize,
    count: usize,
}

impl Seconds {
    const ROWS: usize = 2_400;
    const ROW_BYTES: usize = "00000000000000,compute\n".len();

    fn new(count: usize) -> Self {
        let row = |index| format!("{:014},{}\n", index * 1_000_000_000 / Self::ROWS, NAMES[index % 3]);
        Self { rows: (0..Self::ROWS).map(row).collect::<String>().into_bytes(), second: 0, count }
    }
}

impl Read for Seconds {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.second == self.count {
            return Ok(0);
        }
        let digits = format!("{:05}", self.second);
        self.rows.chunks_mut(Self::ROW_BYTES).for_each(|row| row[..5].copy_from_slice(digits.as_bytes()));
        self.second += 1;
        buffer[..self.rows.len()].copy_from_slice(&self.rows);
        Ok(self.rows.len())
    }
}

/// Comes first, while the process's peak memory is still the reader's own.
fn growth(table: Table<'_>) {
    for seconds in [417, 41_667] {
        let input = BufReader::with_capacity(1 << 16, b"time_ns,event\n".chain(Seconds::new(seconds)));
        let (start, events) = (Instant::now(), seconds * Seconds::ROWS);
        check(input, table, events);
        let nanos = start.elapsed().as_nanos() as f64 / events as f64;
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap().trim();
        println!("{events:>10} events: {nanos:.1} ns each, peak memory {peak}");
    }
}

fn main() {
    let compiled = rtrv_compiler::Compiler::new().compile_str("cycle.rtrv", SPEC).unwrap();
    growth(compiled.table());
    let seconds =
        |time, name: &str| format!("{}.{:09},{name},loop", time / 1_000_000_000u64, time % 1_000_000_000);
    println!("ns per event, best of {ROUNDS} interleaved rounds; the target is a ratio of at most {TARGET}");
    println!("{:<10}{:>8}{:>8}{:>16}{:>8}", "trace", "split", "read", "read and check", "ratio");
    for (shape, text) in [
        ("plain", trace("time_ns,event", |time, name| format!("{time},{name}"))),
        ("seconds", trace("time_s,event,thread", seconds)),
        ("quoted", trace("\"time_ns\",\"event\"", |time, name| format!("\"{time}\",\"{name}\""))),
    ] {
        let jobs: [&dyn Fn(); 3] =
            [&|| split(&text), &|| read(&text), &|| check(text.as_bytes(), compiled.table(), EVENTS)];
        let mut best = [f64::MAX; 3];
        for _ in 0..ROUNDS {
            for (job, best) in jobs.iter().zip(&mut best) {
                let start = Instant::now();
                job();
                *best = best.min(start.elapsed().as_nanos() as f64 / EVENTS as f64);
            }
        }
        let [split, read, check] = best;
        println!("{shape:<10}{split:>8.1}{read:>8.1}{check:>16.1}{:>8.2}", check / split);
    }
}
