//! `rtrv search`, with its trails judged by `rtrv check`.

use std::process::Command;

use serde_json::json;

use crate::support::{Folder, assert_fields};

/// Each takes one lock and then the other, in opposite orders.
const LOCKS: &str = "system:locks
event:lock
event:unlock
int:1:0:1:0:a
int:1:0:1:0:b
process:P
clock:1:x
location:P:idle{initial:}
location:P:half
location:P:both{labels: p_works}
edge:P:idle:half:lock{provided: a==0 && x>2 : do: a=1}
edge:P:half:both:lock{provided: b==0 : do: b=1}
edge:P:both:idle:unlock{do: a=0; b=0; x=0}
process:Q
location:Q:idle{initial:}
location:Q:half
location:Q:both{labels: q_works}
edge:Q:idle:half:lock{provided: b==0 : do: b=1}
edge:Q:half:both:lock{provided: a==0 : do: a=1}
edge:Q:both:idle:unlock{do: a=0; b=0}
";

fn locks() -> Folder {
    Folder::new().with("m.tck", LOCKS)
}

/// Saves the trail and also what is printed, and returns what `rtrv check` says of each with the options advised.
fn round_trip(folder: &Folder, model: &str, goal: &str) -> serde_json::Value {
    let printed = folder.run(&format!("search {model} {goal} -o saved.csv")).exits(1).stdout;
    folder.write("printed.csv", &printed);
    let (_, options) = printed.rsplit_once(" add ").unwrap();
    let [saved, printed] = ["saved.csv", "printed.csv"].map(|trace| {
        let answer = folder.run(&format!("check {model} {trace} --strict --json {options}"));
        assert_ne!(answer.status, Some(2), "{answer:#?}");
        answer.json()
    });
    assert_eq!(saved, printed);
    saved.last().unwrap().clone()
}

#[test]
fn a_trail_is_a_trace_of_the_same_model_with_or_without_a_unit() {
    let folder = locks();
    for (model, time) in [("m.tck --time-unit 10us", "20001"), ("m.tck", "2.000001")] {
        assert_fields(&round_trip(&folder, model, ""), json!({"verdict": "ok"}));
        let saved = String::from_utf8(folder.read("saved.csv")).unwrap();
        assert_eq!(
            saved.lines().skip(1).filter(|row| row.starts_with(&format!("{time},"))).count(),
            2,
            "{saved}"
        );
    }
}

#[test]
fn check_sees_the_violation_that_a_trail_ends_in() {
    let ending = |spec: &str, goal| round_trip(&Folder::new().with("s.rtrv", spec), "s.rtrv", goal);
    let late = json!({"verdict": "violation", "kind": "deadline", "time_ns": 7_000_001});
    let body = "{ clock x; initial final state A { on go when x >= 1ms -> B reset x; }
        state B { at x == 2ms -> C reset x; } state C { on stop when x <= 4ms -> A; } }";
    assert_fields(&ending(&format!("event go, stop; monitor M {body}"), ""), late);
    let keyed = ending(&format!("event go, stop; monitor M[4] {}", body.replace("x >= 1ms", "true")), "");
    assert_fields(&keyed, json!({"verdict": "violation", "time_ns": 6_000_001, "key": 0}));
    let silent = "event go; monitor M { clock x; initial state A { on go when x < 1ms reset x; } }";
    assert_fields(&ending(silent, "--deadlock"), json!({"verdict": "ok"}));
}

#[test]
fn json_has_the_steps_and_the_last_state() {
    let lines =
        locks().run("search m.tck --time-unit ms --reach p_works --reach Q.idle --json").exits(1).json();
    let [line] = &lines[..] else { panic!("{lines:?}") };
    let expected = json!({
        "goal": "reach", "names": ["p_works", "Q.idle"], "verdict": "found", "algorithm": "bfs", "end_ns": 2_000_001,
        "locations": {"P": "both", "Q": "idle"}, "variables": {"a": 1, "b": 1}, "clocks_ns": {"x": 2_000_001},
    });
    assert_fields(line, expected);
    assert_fields(&line["steps"][1], json!({"edges": [{"process": "P", "from": "half", "to": "both"}]}));
}

#[test]
fn a_process_may_be_named_as_in_uppaal() {
    let model = "<nta><template><name>P</name><parameter>const int[1,2] a, const int[1,2] b</parameter>
        <location id='s'/><location id='t'/><init ref='s'/><transition><source ref='s'/><target ref='t'/></transition>
        </template><system>system P;</system></nta>";
    let lines =
        Folder::new().with("m.xml", model).run("search m.xml --reach P(1,2).t,P2_1.t --json").exits(1).json();
    assert_fields(&lines[0]["locations"], json!({"P1_1": "s", "P1_2": "t", "P2_1": "t"}));
}

#[test]
fn none_exists_is_told_from_none_found() {
    let folder = locks().with("old.csv", "kept");
    let search = |flags: &str| {
        folder.run(&format!("search m.tck --reach p_works,q_works -o old.csv {flags}")).exits(0)
    };
    assert!(search("").stdout.contains("no trail to p_works and q_works exists"));
    assert_fields(&search("--json").json()[0], json!({"verdict": "none_exists", "zones": 6}));
    let stdout = search("--algorithm GA --max-states 500").stdout;
    assert!(stdout.contains("found within the budget") && stdout.contains("raise --max-states"), "{stdout}");
    for (flag, value) in [("--max-states", "3"), ("--max-time", "1ms"), ("--max-memory", "1KiB")] {
        let answer = search(&format!("--json --algorithm random {flag} {value}"));
        assert_fields(&answer.json()[0], json!({"verdict": "none_found", "limit": flag}));
    }
    assert!(folder.run("search m.tck --timelock").exits(0).stdout.contains("no timelock exists"));
    assert_eq!(folder.read("old.csv"), b"kept");
}

#[test]
fn the_memory_budget_holds_under_a_limit_that_the_system_enforces() {
    let spec = "event e; monitor M { var n: 0..=1_000_000_000 = 0; initial state S { on e set n = n + 1; } }";
    let folder = Folder::new().with("s.rtrv", spec);
    let script = "ulimit -d 49152 && exec \"$0\" search s.rtrv --algorithm bfs --max-memory 24MiB";
    let mut shell = Command::new("sh");
    let output =
        shell.args(["-c", script, env!("CARGO_BIN_EXE_rtrv")]).current_dir(folder.path("")).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("raise --max-memory"), "{output:?}");
}

#[test]
fn a_fault_in_the_model_is_shown_where_it_is() {
    let model = "<nta><declaration>int cells[2]; int next;</declaration>
        <template><name>P</name><location id='a'/><init ref='a'/><transition><source ref='a'/><target ref='a'/>
        <label kind='assignment'>cells[next] = 1, next++</label>
        </transition></template><system>system P;</system></nta>";
    Folder::new().with("m.xml", model).run("search m.xml").refuses(&["the index 2 is outside", "m.xml:3:"]);
}

#[test]
fn bad_requests_are_refused() {
    let two = "use std; event e; monitor A = heartbeat(e, 1s); monitor B = min_gap(e, 1s);";
    let folder = locks().with("two.rtrv", two);
    folder.run("search m.tck --reach P.boht").refuses(&["`P.boht`", "did you mean `P.both`?"]);
    folder.run("search m.tck --reach p_works,").refuses(&["no location or label is called ``"]);
    folder.run("search m.tck --reach p_works --timelock").refuses(&["cannot be used with"]);
    folder.run("search m.tck --max-memory 12").refuses(&["--max-memory", "MiB"]);
    folder.run("search m.tck -o m.tck").refuses(&["overwrite the model"]);
    folder.run("search m.tck -o missing/t.csv").refuses(&["missing/t.csv"]);
    folder.write("never.rtrv", "event e; monitor M { clock x; initial state S invariant x < 0 { on e; } }");
    folder.run("search never.rtrv").refuses(&["never.rtrv", "initial state"]);
    folder.run("search two.rtrv").refuses(&["--monitor"]);
    folder.run("search two.rtrv --monitor B").exits(0);
}
