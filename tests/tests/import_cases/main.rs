//! Corner cases of imported models: what their code computes, what their steps mean, and what is refused.

mod code;
mod limits;
mod steps;

use rtrv_compiler::{Compiled, Compiler};
use rtrv_tests::subjects::check;
use rtrv_tests::trace::{Event, Trace};

const MS: u64 = 1_000_000;

fn compiler() -> Compiler {
    Compiler::new().time_unit("1ms")
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}

fn label(kind: &str, text: &str) -> String {
    format!("<label kind='{kind}'>{}</label>", escaped(text))
}

/// A template that starts in the first location named. Each edge is its source, target, guard, channel and update.
fn template(name: &str, parameters: &str, edges: &[[&str; 5]]) -> String {
    let mut names: Vec<_> = edges.iter().flat_map(|edge| [edge[0], edge[1]]).collect();
    let start = names[0];
    names.sort_unstable();
    names.dedup();
    let locations: String = names.iter().map(|name| format!("<location id='{name}'/>")).collect();
    let transition = |[source, target, guard, channel, update]: &[&str; 5]| {
        let labels =
            label("guard", guard) + &label("synchronisation", channel) + &label("assignment", update);
        format!("<transition><source ref='{source}'/><target ref='{target}'/>{labels}</transition>\n")
    };
    let (parameters, transitions) = (escaped(parameters), edges.iter().map(transition).collect::<String>());
    format!(
        "<template><name>{name}</name><parameter>{parameters}</parameter>{locations}<init ref='{start}'/>\n\
         {transitions}</template>"
    )
}

fn network(declarations: &str, templates: &str, system: &str) -> String {
    let (declarations, system) = (escaped(declarations), escaped(system));
    format!("<nta><declaration>{declarations}</declaration>\n{templates}<system>{system}</system></nta>")
}

/// An UPPAAL model of one process, with the channels `a` and `b`.
fn lone(declarations: &str, edges: &[[&str; 5]]) -> String {
    network(&format!("chan a, b; {declarations}"), &template("P", "", edges), "system P;")
}

#[track_caller]
fn compiled(compiler: &Compiler, model: &str) -> Compiled {
    compiler.compile_str("model", model).unwrap_or_else(|errors| panic!("{errors}"))
}

/// The millisecond of the violation in a run of 100, if it has one.
#[track_caller]
fn violation_in(compiled: &Compiled, events: &[(u64, &str)]) -> Option<u64> {
    let event = |&(time, name): &(u64, &str)| Event {
        time_ns: time * MS,
        name: name.to_owned(),
        key: None,
        cells: vec![],
    };
    let trace = Trace { events: events.iter().map(event).collect(), until_ns: 100 * MS };
    check(compiled.table(), &trace).violations.first().map(|violation| violation.time_ns / MS)
}

#[track_caller]
fn violation(model: &str, events: &[(u64, &str)]) -> Option<u64> {
    let known = self::events(&compiler(), model);
    assert!(events.iter().all(|(_, name)| known.iter().any(|own| own == name)), "the events are {known:?}");
    violation_in(&compiled(&compiler(), model), events)
}

#[track_caller]
fn events(compiler: &Compiler, model: &str) -> Vec<String> {
    let outline = compiler.outline("model", model.as_bytes()).unwrap_or_else(|errors| panic!("{errors}"));
    outline.unwrap().events
}

/// The model must be refused for `cause`, with a place in the file.
#[track_caller]
fn assert_refused(model: &str, cause: &str) {
    let Err(errors) = compiler().compile_str("model", model) else { panic!("expected: {cause}") };
    let text = errors.to_string();
    assert!(text.contains(cause) && text.contains("model:"), "expected: {cause}\n{text:.2000}");
}
