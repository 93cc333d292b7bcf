//! Stored tables: those of every format version still open, and no forged one can make a step misbehave.

use rtrv_compiler::Compiler;
use rtrv_core::{Instant, Table, TableError};
use rtrv_tests::forge::{exercise, reseal};
use rtrv_trace::{Checker, Event, Finding, Options};

const SPEC: &str = include_str!("../samples/every-op.rtrv");
/// One for each released format. They are never written again.
const SAMPLES: [&[u8]; Table::VERSION as usize] =
    [include_bytes!("../samples/every-op.v1.rtt"), include_bytes!("../samples/every-op.v2.rtt")];

fn compile(spec: &str) -> Vec<u8> {
    Compiler::new().compile_str("every-op.rtrv", spec).unwrap().into_bytes()
}

#[test]
fn every_format_version_gives_the_same_findings() {
    for bytes in SAMPLES.into_iter().chain([&compile(SPEC)[..]]) {
        let mut options = Options::default();
        options.until = Some(Instant::MAX);
        let mut checker = Checker::new(Table::from_bytes(bytes).unwrap(), options).unwrap();
        let mut found = Vec::new();
        for (micros, name, key) in [
            (0, "open", 1),
            (0, "open", 2),
            (0, "open", 3),
            (500, "work", 1),
            (1500, "work", 2),
            (5000, "work", 3),
        ] {
            found.extend(
                checker.event(Event::new(Instant::from_nanos(micros * 1000), name, Some(key))).unwrap(),
            );
        }
        found.extend(checker.finish().findings);
        let gist = |finding: &Finding<'_>| match finding {
            Finding::Violation { violation: v, .. } => {
                format!("{} {} {} line {}", v.time(), v.kind(), v.state(), v.line().number)
            }
            Finding::Warning { warning, .. } => format!("{} {}", warning.time(), warning.text()),
        };
        let expected = [
            "500us working",
            "1.5ms event Open line 10",
            "3.500001ms deadline Working line 14",
            "5ms working",
            "30ms deadline Working line 14",
            "60ms deadline retries.Running line 23",
        ];
        assert_eq!(found.iter().map(gist).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn output_is_the_same_from_run_to_run() {
    assert_eq!(compile(SPEC), compile(SPEC));
}

/// A host that gets other bytes has found a bug. After a change to the compiler's output, pin them anew.
#[test]
fn output_is_the_same_on_every_host() {
    // Bounds beyond 32 bits, a difference of clocks, a variable, keys and text that is not ASCII.
    let wide = "event a, b, c;
        monitor Wide[70000] {
            clock x, y;
            var n: 0..=3 = 0;
            initial final state Idle { on a -> Busy reset x; }
            state Busy invariant x < 90000s {
                on b when n < 3 && x > 5s reset y set n = n + 1;
                on c when x - y > 4294967297ns -> Idle set n = 0 warn \"très tard\";
            }
        }";
    // FNV-1a, which shares nothing with the table's own checksum.
    let mix = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let digest = |bytes: Vec<u8>| (bytes.len(), bytes.iter().fold(0xcbf2_9ce4_8422_2325, mix));
    let pinned = [(4176, 0x7dab_2812_299d_fe2f), (1960, 0x0652_1906_3a29_c6b5)];
    assert_eq!([SPEC, wide].map(compile).map(digest), pinned);
}

#[test]
fn the_fingerprint_ignores_only_comments_and_spacing() {
    let fingerprint = |spec: &str| Table::from_bytes(&compile(spec)).unwrap().fingerprint();
    assert_eq!(
        fingerprint(&format!("// more\n{}", SPEC.replace("    ", "\t"))),
        Table::from_bytes(SAMPLES[0]).unwrap().fingerprint()
    );
    assert_ne!(fingerprint(&SPEC.replace("20ms", "21ms")), fingerprint(SPEC));
}

#[test]
fn a_forged_table_is_refused_or_steps_safely() {
    let (original, mut rng) = (compile(SPEC), fastrand::Rng::with_seed(7));
    let (mut refused, mut stepped) = (0, 0);
    for seed in 0..6000 {
        let mut bytes = original.clone();
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..bytes.len());
            bytes[at] = [0, 1, 0x7f, 0xff, bytes[at].wrapping_add(1), rng.u8(..)][rng.usize(..6)];
        }
        reseal(&mut bytes);
        match Table::from_bytes(&bytes) {
            Ok(table) => stepped += usize::from(exercise(table, seed) > 0),
            Err(error) => refused += usize::from(matches!(error, TableError::Invalid(_))),
        }
    }
    assert!(
        refused > 500 && stepped > 500 && refused + stepped == 6000,
        "{refused} refused, {stepped} stepped"
    );
}
