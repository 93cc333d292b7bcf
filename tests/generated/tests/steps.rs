//! Generated Rust and generated C against the table, word for word, on the conformance cases and random specs.

use std::fmt::Write as _;
use std::process::Command;

use rtrv_compiler::Compiler;
use rtrv_core::internal::{self, Engine, Event, NativeStep, Silent, zeroed_words};
use rtrv_runtime::internal::{Payload, Steps};
use rtrv_runtime::{Duration, Instant, Options, Recovery, Runtime, Spec, SpecEvent, Table, Value};
use rtrv_tests::corpus::{self, Sample};
use rtrv_tests::subjects::send;
use rtrv_tests::trace::Trace;

include!(concat!(env!("OUT_DIR"), "/corpus.rs"));

fn words(engine: &Engine<'_>) -> Vec<Vec<u64>> {
    engine
        .monitors()
        .iter()
        .flat_map(|monitor| monitor.iter().map(|instance| instance.words().to_vec()))
        .collect()
}

fn events(table: Table<'_>, trace: &Trace) -> impl Iterator<Item = (Event, Instant, Vec<Value>)> {
    let event = move |row: &rtrv_tests::trace::Event| {
        Some((
            Event::new(table.event(&row.name)?, row.key),
            Instant::from_nanos(row.time_ns),
            row.values(table),
        ))
    };
    trace.events.iter().filter_map(event)
}

fn started(table: Table<'_>, steps: Vec<Option<NativeStep>>) -> Engine<'_> {
    let mut engine = Engine::new(table, zeroed_words).with_steps(steps);
    engine.command(internal::Command::Start, Instant::ZERO, &mut Silent);
    engine
}

/// A field's type in generated code.
trait Typed: Sized {
    fn of(value: Value) -> Option<Self>;
}

macro_rules! typed {
    ($($type:ty: $pattern:pat => $value:expr,)*) => {$(
        impl Typed for $type {
            fn of(value: Value) -> Option<Self> {
                if let $pattern = value { Some($value) } else { None }
            }
        }
    )*};
}

typed! {
    bool: Value::Bool(value) => value,
    i64: Value::Int(value) => value,
    f64: Value::Float(value) => value,
    Duration: Value::Time(nanos @ 0..) => Duration::from_nanos(nanos as u64),
    Instant: Value::Instant(value) => value,
}

fn step(engine: &mut Engine<'_>, event: Event, now: Instant, values: &[Value]) -> rtrv_runtime::Outcome {
    engine.payload.set(values.iter().copied());
    engine.event(event, now, &mut Silent)
}

type AllSteps = fn(Table<'_>, usize) -> Option<NativeStep>;
type MakeEvent = dyn Fn(u16, &[Value]) -> Option<Box<dyn AnyEvent>>;

/// [`SpecEvent`] for a trait object, so that the runtime's calls are compiled once, and not for each spec.
trait AnyEvent {
    fn properties(&self) -> (u16, bool, bool);
    fn write(&self, payload: &mut Payload);
    fn take(&self, steps: &mut Steps<'_>) -> Option<()>;
}

impl<E: SpecEvent> AnyEvent for E {
    fn properties(&self) -> (u16, bool, bool) {
        (self.number(), self.has_values(), self.has_steps())
    }

    fn write(&self, payload: &mut Payload) {
        self.write_values(payload);
    }

    fn take(&self, steps: &mut Steps<'_>) -> Option<()> {
        self.take_steps(steps)
    }
}

#[derive(Clone, Copy)]
struct Generated(&'static dyn AnyEvent);

impl SpecEvent for Generated {
    fn number(self) -> u16 {
        self.0.properties().0
    }

    fn has_values(self) -> bool {
        self.0.properties().1
    }

    fn has_steps(self) -> bool {
        self.0.properties().2
    }

    fn write_values(self, payload: &mut Payload) {
        self.0.write(payload);
    }

    fn take_steps(self, steps: &mut Steps<'_>) -> Option<()> {
        self.0.take(steps)
    }
}

/// Returns how many events the generated steps took.
fn compare(table: Table<'static>, steps: AllSteps, typed: &MakeEvent, sample: &Sample) -> usize {
    let spec = &Spec::<Generated>::generated(table.as_bytes()).with_steps(internal::layout::VERSION, steps);
    let (taken, loaded) = (
        std::sync::Arc::new(std::sync::atomic::AtomicUsize::new(0)),
        Spec::from_bytes(table.as_bytes()).unwrap(),
    );
    let counted = |step: NativeStep| -> NativeStep {
        let taken = taken.clone();
        std::sync::Arc::new(move |words, event, now, data| {
            step(words, event, now, data)
                && taken.fetch_add(1, std::sync::atomic::Ordering::Relaxed) < usize::MAX
        })
    };
    for trace in &sample.traces {
        let steps = spec.steps(table).into_iter().map(|step| step.map(counted)).collect();
        let (mut plain, mut native) = (started(table, Vec::new()), started(table, steps));
        for (event, now, values) in events(table, trace) {
            let outcomes = [&mut plain, &mut native].map(|engine| step(engine, event, now, &values));
            assert_eq!((outcomes[0], words(&plain)), (outcomes[1], words(&native)), "{}", sample.text);
        }

        // Live, generated code steps the shared words in place, and every other call must see that.
        let (runtime, clock) = Runtime::builder().build_manual().unwrap();
        let options = Options::default().recovery(Recovery::Restart);
        let (mut generated, mut plain) = (
            runtime.monitor_with(spec, options.clone()).unwrap(),
            runtime.monitor_with(&loaded, options).unwrap(),
        );
        generated.start();
        plain.start();
        for (index, (event, now, values)) in events(table, trace).enumerate() {
            let (number, key) = (event.number(), event.key());
            if index % 2 == 0 {
                clock.advance_to(now)
            } else {
                clock.advance_without_alarms(now.since(clock.now()))
            }
            let id = loaded.event(table.events().nth(number.into()).unwrap()).unwrap();
            // A typed event has all its values, so a row with an empty cell is left out.
            let Some(event) = typed(number, &values) else { continue };
            let event = Generated(Box::leak(event));
            let outcomes = [send(&mut generated, event, key, &[]), send(&mut plain, id, key, &values)];
            assert_eq!(
                (outcomes[0], generated.time_left(None)),
                (outcomes[1], plain.time_left(None)),
                "{}",
                sample.text
            );
            if index % 3 == 0 && values.is_empty() {
                assert_eq!(generated.acceptance(event, key), plain.acceptance(id, key), "{}", sample.text);
            }
        }
        clock.advance(Duration::from_nanos(trace.until_ns));
        assert_eq!(generated.verdict(), plain.verdict(), "{}", sample.text);
        let mut reports: Vec<_> =
            std::iter::from_fn(|| runtime.pop_violation()).map(|found| found.to_string()).collect();
        reports.sort();
        assert!(reports.chunks(2).all(|pair| pair.len() == 2 && pair[0] == pair[1]), "{reports:#?}");
    }
    taken.load(std::sync::atomic::Ordering::Relaxed)
}

#[test]
fn generated_rust_leaves_the_words_that_the_table_leaves() {
    let taken = compare_all(&corpus::samples());
    assert!(taken > 5000, "{taken}");
}

/// The C program gets each instance's words before an event, and prints them after it if its step took the event.
#[test]
fn generated_c_leaves_the_words_that_the_table_leaves() {
    let (mut program, mut calls, mut input, mut expected) =
        (String::new(), String::new(), String::new(), Vec::new());
    for (index, sample) in corpus::samples().iter().enumerate() {
        let compiled = Compiler::new().compile_str("s", &sample.text).unwrap();
        let (table, header) = (compiled.table(), compiled.c_header(&format!("s{index}"), &[]));
        if !header.contains(&format!("rtrv_generated_s{index}_step_0")) {
            continue;
        }
        program += &header;
        writeln!(calls, "case {index}: return rtrv_generated_s{index}_step_0(w, event, now, v, p, r);")
            .unwrap();
        let program = table.monitors().next().unwrap().program();
        for trace in &sample.traces {
            let mut engine = started(table, Vec::new());
            for (event, now, values) in
                events(table, trace).filter(|(event, ..)| program.table.sees(event.number()))
            {
                let (key, monitor) = (event.key().unwrap_or(0), &engine.monitors()[0]);
                let fresh = [0, key].into_iter().chain(std::iter::repeat(0)).take(program.words());
                let before =
                    monitor.get(key).map_or_else(|| fresh.collect(), |instance| instance.words().to_vec());
                let mut after = program.instance(before.clone());
                engine.payload.set(values.iter().copied());
                let (payload, samples) = (engine.payload.clone(), engine.samples(0).to_vec());
                let present = payload.present.unwrap();
                let given: Vec<_> = [present]
                    .into_iter()
                    .chain(payload.words[..2].iter().copied())
                    .chain(samples.iter().map(|sample| sample.get()))
                    .collect();
                let data =
                    internal::Data { fields: &payload.words, present, inherited: &[], samples: &samples };
                let outcome = after.apply_with(
                    internal::Input::Keyed(event.number(), key),
                    &data,
                    now,
                    Recovery::Latch,
                    &mut (),
                );
                let join = |words: &[u64]| words.iter().map(|word| format!(" {word}")).collect::<String>();
                writeln!(
                    input,
                    "{index} {} {} {} {}{}{}",
                    event.number(),
                    now.as_nanos(),
                    before.len(),
                    given.len(),
                    join(&before),
                    join(&given)
                )
                .unwrap();
                expected.push((outcome, join(after.words())));
                engine.event(event, now, &mut Silent);
            }
        }
    }
    write!(
        program,
        r#"#include <inttypes.h>
#include <stdio.h>
static int step(int spec, uint64_t *w, unsigned event, uint64_t now, const uint64_t *v, uint64_t p, uint64_t *r) {{ switch (spec) {{ {calls} default: return 0; }} }}
int main(void) {{
    int spec, count, more; unsigned event; uint64_t now, w[512];
    while (scanf("%d %u %" SCNu64 " %d %d", &spec, &event, &now, &count, &more) == 5) {{
        for (int i = 0; i < count + more; i++) if (scanf("%" SCNu64, &w[i]) != 1) return 1;
        if (step(spec, w, event, now, w + count + 1, w[count], w + count + 3)) for (int i = 0; i < count; i++) printf(" %" PRIu64, w[i]);
        puts("");
    }}
    return 0;
}}"#
    )
    .unwrap();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("main.c"), program + "\n").unwrap();
    std::fs::write(folder.path().join("input"), input).unwrap();
    let script = "cc -std=c99 -Wall -Wextra -pedantic -Wshadow -Wconversion -Werror -I \"$0\" main.c && ./a.out < input";
    let output = Command::new("sh")
        .args(["-c", script, concat!(env!("CARGO_MANIFEST_DIR"), "/../../rtrv-c/include")])
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let lines: Vec<_> = str::from_utf8(&output.stdout).unwrap().lines().collect();
    assert_eq!(lines.len(), expected.len());
    let taken = lines.into_iter().zip(expected).filter(|(line, _)| !line.is_empty());
    let same = taken.inspect(|(line, expected)| {
        assert_eq!((rtrv_runtime::Outcome::Accepted, *line), (expected.0, expected.1.as_str()))
    });
    assert!(same.count() > 5000);
}
