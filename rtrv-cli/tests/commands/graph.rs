//! `rtrv graph`.

use std::fs;

use serde_json::json;

use crate::support::{Folder, assert_fields};

const MARKS: &str = r#"event a, b, c, stop;
monitor Marks {
    clock x;
    var n: 0..=2 = 0;
    initial state A { on a -> B reset x; on b warn "<b>&amp;\\N"; on c fail "never"; }
    on stop -> Done;
    state B invariant x <= 1s {
        on b when n < 1 && (x < 3ms || x > 5ms) set n = (n /* } */ + 1) % 3;
        at x > 9ms -> A;
    }
    final state Done {}
}"#;

const THREE_CLOCKS: &str = "event a, b, c;
monitor Three {
    clock x, y, z;
    initial state A { on a -> B reset y; }
    state B { on b -> C reset z; }
    state C { on c when x < 20ms && y > 5ms && z > 3ms -> D; }
    final state D {}
}";

#[track_caller]
fn draw(folder: &Folder, flags: &str, expected: &[&str]) -> String {
    let picture = folder.run(&format!("graph spec.rtrv {flags}")).exits(0).stdout;
    expected.iter().for_each(|text| assert!(picture.contains(text), "expected {text} in {picture}"));
    picture
}

#[test]
fn the_pictures_in_the_docs_are_current() {
    let folder = Folder::new();
    for view in ["automaton", "abstraction", "zones"] {
        assert_eq!(draw(&folder, &format!("--view {view} -o out.svg"), &[]), "");
        let path = format!("{}/../docs/images/resource-manager-{view}.svg", env!("CARGO_MANIFEST_DIR"));
        let remedy = format!("rtrv graph specs/resource-manager.rtrv --view {view} -o {path}");
        assert!(fs::read(&path).unwrap() == folder.read("out.svg"), "out of date; run {remedy}");
    }
}

#[test]
fn the_abstraction_shows_look_ahead_and_deadlines() {
    let expected = [
        r"accept\nwhen x < 15ms\nreset y",
        r"Granted\nnext node at y > 5ms\ndeadline at x >= 20ms",
        "peripheries",
    ];
    draw(&Folder::new(), "--view abstraction", &expected);
}

#[test]
fn every_kind_of_edge_is_marked_and_text_stays_text() {
    let folder = Folder::new().with("spec.rtrv", MARKS);
    let expected = [
        "var n: 0..=2 = 0",
        r"B\nx <= 1s",
        r"when n < 1 &amp;&amp; (x < 3ms || x > 5ms)\nset n = (n + 1) % 3",
        r#"label="at x > 9ms""#,
        r#"g0_0 -> g0_3 [label="c\nfail \"never\"""#,
        r#"warn \"<b>&amp;amp;\\"#,
    ];
    assert_eq!(draw(&folder, "", &expected).matches("(outer edge)").count(), 2);
    assert!(!draw(&folder, "--format svg", &["&lt;b&gt;&amp;amp;"]).contains("<b>"));
}

#[test]
fn a_product_has_its_instances_and_no_final_marks() {
    let spec = "use std; event a, b; monitor M = heartbeat(a, 1s) || min_gap(b, 2ms);";
    let folder = Folder::new().with("spec.rtrv", spec);
    draw(&folder, "", &["heartbeat(a, 1s)", "min_gap(b, 2ms)", "x >= 2ms"]);
    assert!(!draw(&folder, "--view abstraction", &["deadline at heartbeat.x > 1s"]).contains("peripheries"));
}

#[test]
fn a_projection_says_what_it_hides() {
    let folder = Folder::new().with("spec.rtrv", THREE_CLOCKS);
    draw(&folder, "--view zones --state C --clocks x,y", &["leaves out z", "live or doomed"]);
    assert!(!draw(&folder, "--view zones --state B", &["doomed:"]).contains("live or doomed"));
    folder.run("graph spec.rtrv --view zones").refuses(&["--state", "`B`, `C`"]);
    folder.run("graph spec.rtrv --view zones --state C").refuses(&["--clocks", "`x`, `y`, `z`"]);
}

#[test]
fn a_spec_that_does_not_compile_still_has_an_automaton() {
    let folder = Folder::new();
    let answer =
        folder.run("graph spec.rtrv --set LIMIT=1ms --max-states 1 --json").exits(0).notes(&["limit"]);
    assert_fields(&answer.json()[0], json!({ "compiles": false, "format": "dot" }));
    folder.write("spec.rtrv", THREE_CLOCKS.replace("20ms", "4ms"));
    draw(&folder, "", &["x < 4ms"]);
    folder.run("graph spec.rtrv --view abstraction").refuses(&["unsatisfiable", "--view automaton"]);
    folder.run("graph spec.rtrv --deny-warnings").refuses(&["unsatisfiable"]);
}

#[test]
fn a_large_abstraction_is_refused_until_it_is_narrowed() {
    let spec = "event a; monitor M { var n: 0..=100 = 0; initial state S { on a set n = (n + 1) % 101; } }";
    let folder = Folder::new().with("spec.rtrv", spec);
    folder.run("graph spec.rtrv --view abstraction").refuses(&["101 states", "limit of 100", "--state"]);
    assert!(!draw(&folder, "--view abstraction --state n=7", &["n = 7", "n = 8"]).contains("n = 9"));
    folder.run("graph spec.rtrv --view zones").refuses(&["no clock"]);
}

#[test]
fn bad_requests_are_refused() {
    let two = "use std; event a; monitor A = heartbeat(a, 1s); monitor B = min_gap(a, 1ms);";
    let folder = Folder::new().with("two.rtrv", two);
    folder.run("compile spec.rtrv -o spec.rtt").exits(0);
    for (arguments, words) in [
        ("two.rtrv", "--monitor from `A`, `B`"),
        ("two.rtrv --monitor C", "no monitor `C`"),
        ("spec.rtt", "needs the spec"),
        ("spec.rtrv -o out.png", ".png"),
        ("spec.rtrv --format dot -o spec.rtrv", "overwrite"),
        ("spec.rtrv --view zones --format dot", "SVG"),
        ("spec.rtrv --view zones --state Nowhere", "`Granted`"),
        ("spec.rtrv --view zones --clocks x,x", "different"),
    ] {
        folder.run(&format!("graph {arguments}")).refuses(&[words]);
    }
}
