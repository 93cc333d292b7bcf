//! Specs that are learnt from made-up runs, and checked against others.

mod patterns;
mod systems;

use std::ops::ControlFlow;

use rtrv_compiler::{Compiled, Compiler};
use rtrv_core::Verdict;
use rtrv_learn::{Margin, Survey};
use rtrv_trace::{Checker, Feed, Options, ReadOptions, Schema, Trace};

struct Learnt {
    text: String,
    compiled: Compiled,
}

/// It must compile without a warning, and the runs must meet it.
#[track_caller]
fn learn_with(runs: &[&str], margin: Margin) -> Learnt {
    let (mut survey, mut options) = (Survey::default(), ReadOptions::default());
    options.schema = Schema::everything();
    for run in runs {
        survey.add(&mut Trace::new(run.as_bytes(), &options).unwrap(), None).unwrap();
    }
    let text = survey.draft(margin).text;
    let compiled = Compiler::new().deny_warnings(true).compile_str("learnt", &text);
    let learnt = Learnt { compiled: compiled.unwrap_or_else(|errors| panic!("{text}\n{errors}")), text };
    runs.iter().for_each(|run| assert_eq!(learnt.violated(run), [""; 0], "{}", learnt.text));
    learnt
}

#[track_caller]
fn learn(run: &str) -> Learnt {
    learn_with(&[run], Margin::OF_RUNS)
}

impl Learnt {
    fn violated(&self, run: &str) -> Vec<&str> {
        let (table, mut options) = (self.compiled.table(), ReadOptions::default());
        options.schema = Schema::of(table);
        let (mut trace, mut checker) =
            (Trace::new(run.as_bytes(), &options).unwrap(), Checker::new(table, Options::default()).unwrap());
        Feed::default().run(&mut trace, &mut checker, |_, _, _| ControlFlow::<()>::Continue(())).unwrap();
        let verdicts = checker.finish().verdicts.into_iter();
        verdicts
            .filter(|(_, verdict)| *verdict == Verdict::Violated)
            .map(|(monitor, _)| monitor.name())
            .collect()
    }

    #[track_caller]
    fn has(&self, parts: &[&str]) -> &Self {
        parts.iter().for_each(|part| assert!(self.text.contains(part), "no `{part}` in\n{}", self.text));
        self
    }

    #[track_caller]
    fn lacks(&self, parts: &[&str]) -> &Self {
        parts.iter().for_each(|part| assert!(!self.text.contains(part), "`{part}` in\n{}", self.text));
        self
    }
}

/// Each row is a time in milliseconds, and the cells after it.
fn table(header: &str, rows: impl IntoIterator<Item = (f64, String)>) -> String {
    let mut rows: Vec<_> = rows.into_iter().collect();
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    let lines = rows.iter().map(|(millis, cells)| format!("{},{cells}\n", (1e9 + millis * 1e6) as u64));
    std::iter::once(format!("time_ns,{header}\n")).chain(lines).collect()
}

fn gaussian(random: &mut fastrand::Rng) -> f64 {
    (2.0 * exponential(random)).sqrt() * (std::f64::consts::TAU * random.f64()).cos()
}

fn exponential(random: &mut fastrand::Rng) -> f64 {
    -(1.0 - random.f64()).ln()
}
