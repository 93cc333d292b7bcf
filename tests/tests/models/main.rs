//! Models from UPPAAL, TChecker and the kernel: their events, their verdicts and what is refused.

mod agreement;
mod kernel;
mod public;
mod tchecker;
mod uppaal;

use rtrv_compiler::{Compiled, Compiler};
use rtrv_tests::subjects::check;
use rtrv_tests::trace::{End, Event, Kind, Trace};

const MS: u64 = 1_000_000;

fn millis() -> Compiler {
    Compiler::new().time_unit("1ms")
}

struct Model(Compiled);

impl Model {
    #[track_caller]
    fn new(compiler: Compiler, text: &str) -> Self {
        Self(compiler.compile_str("model", text).unwrap())
    }

    fn events(&self) -> String {
        self.0.table().events().collect::<Vec<_>>().join(" ")
    }

    /// The verdict on a run such as `0 a 5 b 9`: events after their milliseconds, and then its end.
    #[track_caller]
    fn judge(&self, run: &str) -> String {
        let (mut events, mut now) = (Vec::new(), 0);
        for word in run.split_whitespace() {
            match word.parse::<u64>() {
                Ok(millis) => now = millis * MS,
                Err(_) => {
                    assert!(self.0.table().event(word).is_some(), "no `{word}` among {}", self.events());
                    events.push(Event { time_ns: now, name: word.to_owned(), key: None, cells: vec![] });
                }
            }
        }
        let outcome = check(self.0.table(), &Trace { events, until_ns: now });
        match (outcome.violations.first(), outcome.end) {
            (Some(found), _) if found.kind == Kind::Event => format!("event {}", found.index.unwrap()),
            (Some(found), _) if found.time_ns % MS == 0 => format!("deadline {}", found.time_ns / MS),
            (Some(found), _) => format!("deadline {}+{}ns", found.time_ns / MS, found.time_ns % MS),
            (None, end) => if end == Some(End::Ok) { "ok" } else { "pending" }.to_owned(),
        }
    }

    #[track_caller]
    fn judges(&self, cases: &[(&str, &str)]) {
        for (run, verdict) in cases {
            assert_eq!(self.judge(run), *verdict, "on `{run}`");
        }
    }
}

/// Asserts that the first error has `words`, and points at the first line with `place`.
#[track_caller]
fn refuses(compiler: Compiler, text: &str, words: &str, place: &str) {
    let errors = compiler.compile_str("model", text).expect_err(text);
    let first = errors.iter().find(|found| found.is_error).unwrap();
    let line = text.lines().position(|line| line.contains(place)).filter(|_| !place.is_empty());
    assert!(first.message.contains(words), "expected `{words}` in {errors}");
    assert_eq!(first.line, line.map(|index| index + 1), "{errors}");
}
