//! Which steps a network has, what they are called, and what they do to clocks.

use crate::{compiled, compiler, events, lone, network, template, violation, violation_in};

/// A TChecker model with the events `a`, `b` and `c`, and the clocks `x` and `y`. Blanks part its lines.
fn tchecker(lines: &str) -> String {
    format!("system:s event:a event:b event:c clock:1:x clock:1:y {lines}").replace(' ', "\n")
}

#[test]
fn a_copied_clock_outlives_the_reset_of_its_original() {
    let model = tchecker(
        "process:P location:P:s{initial:} location:P:t location:P:u{invariant:y<=20} location:P:v
         edge:P:s:t:a{do:y=x+3} edge:P:t:u:b{do:x=0} edge:P:u:v:c{provided:y-x==9&&x>=2}",
    );
    assert_eq!(violation(&model, &[(4, "a"), (6, "b"), (8, "c")]), None);
    assert_eq!(violation(&model, &[(4, "a"), (6, "b"), (7, "c")]), Some(7));
    assert_eq!(violation(&model, &[(4, "a"), (6, "b")]), Some(17));
}

#[test]
fn clocks_that_follow_one_another_differ_by_a_constant() {
    let model = |difference: u32| {
        tchecker(&format!(
            "process:P location:P:s{{initial:}} location:P:t edge:P:s:t:a{{do:y=x+3}}
             edge:P:t:t:b{{provided:y-x=={difference}}}"
        ))
    };
    assert_eq!(violation(&model(3), &[(1, "a"), (2, "b")]), None);
    assert_eq!(violation(&model(4), &[(1, "a"), (2, "b")]), Some(2));
}

#[test]
fn an_invariant_must_hold_on_entry() {
    let model = tchecker(
        "process:P location:P:s{initial:} location:P:low{invariant:x>=5} location:P:high{invariant:x<=3}
         edge:P:s:low:a edge:P:s:high:b{do:x=4} edge:P:high:s:c",
    );
    assert_eq!(violation(&model, &[(5, "a")]), None);
    assert_eq!(violation(&model, &[(4, "a")]), Some(4));
    assert_eq!(violation(&model, &[(1, "b"), (1, "c")]), Some(1));
}

#[test]
fn edges_that_do_the_same_may_overlap() {
    let model = lone(
        "clock x;",
        &[["s", "t", "x < 5 || x < 3", "a!", "x = 0"], ["s", "t", "x > 2 && x < 9", "a!", "x = 0"]],
    );
    assert_eq!(violation(&model, &[(4, "a")]), None);
    assert_eq!(violation(&model, &[(9, "a")]), Some(9));
}

#[test]
fn opposite_guards_need_no_tags_however_wide_their_variables() {
    let declarations = "clock x; int v, w, list[9]; bool f() { return v > w; }";
    let count = |[one, other]: [&str; 2]| {
        events(&compiler(), &lone(declarations, &[["s", "t", one, "a!", ""], ["s", "u", other, "a!", ""]]))
            .len()
    };
    for guards in
        [["v < w", "w <= v"], ["f()", "!f()"], ["list[v]", "list[v] == 0"], ["x < v", "x >= v && w"]]
    {
        assert_eq!(count(guards), 1, "{guards:?}");
    }
    for guards in [["v < w", "w > v"], ["v <= w", "v >= w"], ["x <= v", "x >= v"], ["!f()", "f() == 0"]] {
        assert_eq!(count(guards), 2, "{guards:?}");
    }
}

#[test]
fn a_numbered_tag_does_not_take_the_name_of_another() {
    let model =
        lone("int v;", &[["s", "t", "", "", "v = 1"], ["s", "t", "", "", "v = 2"], ["s", "t_2", "", "", ""]]);
    assert_eq!(events(&compiler(), &model), ["P.s_to_t", "P.s_to_t_2", "P.s_to_t_2_2"]);
}

#[test]
fn a_hopeless_edge_leaves_the_plain_name_to_its_rival() {
    let model = lone(
        "",
        &[
            ["idle_a", "wait", "", "a!", "x := 0"],
            ["wait", "sink", "", "b!", ""],
            ["wait", "idle_a", "x <= 30", "b!", ""],
            ["sink", "sink", "", "b!", ""],
        ],
    );
    assert_eq!(violation(&model, &[(1, "a"), (31, "b")]), None);
    assert_eq!(violation(&model, &[(1, "a"), (32, "b")]), Some(31));
}

#[test]
fn a_property_that_guesses_gets_a_warning() {
    let model =
        lone("", &[["s", "s", "", "a!", ""], ["s", "t_a", "", "a!", ""], ["t_a", "t_a", "", "a!", ""]]);
    let warnings = compiled(&compiler(), &model).warnings().to_string();
    assert!(warnings.contains("in `s`, `a` could mean more than one edge"), "{warnings}");
}

#[test]
fn a_template_that_reads_shared_variables_gets_a_warning() {
    let templates = template("P", "", &[["s", "s", "v == 0", "a!", ""]])
        + &template("Q", "", &[["s", "s", "", "a?", "v = 1"]]);
    let model = network("chan a; int v;", &templates, "system P, Q;");
    let warns =
        |name| compiled(&compiler().template(name), &model).warnings().to_string().contains("`v` is shared");
    assert_eq!([warns("P"), warns("Q")], [true, false]);
}

#[test]
fn an_urgent_broadcast_stops_time_for_a_process_on_its_own() {
    let model =
        |channel| lone("urgent broadcast chan go;", &[["s", "t", "", "a!", ""], ["t", "u", "", channel, ""]]);
    assert_eq!(violation(&model("go!"), &[(1, "a"), (1, "go")]), None);
    assert_eq!(violation(&model("go!"), &[(1, "a"), (2, "go")]), Some(1));
    assert_eq!(violation(&model("go?"), &[(1, "a"), (2, "go")]), None);
}

#[test]
fn a_broadcast_takes_receivers_by_their_guards_and_in_order() {
    let sender = template("S", "", &[["s", "t", "", "go!", "v = 1"], ["t", "u", "v == 132", "all!", ""]]);
    let receiver = template("R", "const int n", &[["s", "t", "v == 0 && x >= n", "go?", "v = 10 * v + n"]]);
    let model = network(
        "broadcast chan go, all; int v; clock x;",
        &(sender + &receiver),
        "A = R(2); B = R(3); system B, S, A;",
    );
    assert_eq!(violation(&model, &[(3, "go"), (4, "all")]), None);
    assert_eq!(violation(&model, &[(2, "go"), (4, "all")]), Some(4));
}

#[test]
fn an_unseen_process_may_be_the_committed_one() {
    let model = tchecker(
        "process:P location:P:s{initial:} edge:P:s:s:a process:Q location:Q:s{initial:} edge:Q:s:s:a
         process:K location:K:s{initial::committed:} location:K:t edge:K:s:t:c
         process:U location:U:s{initial::committed:} location:U:t edge:U:s:t:a
         sync:P@a:Q@a sync:P@a:Q@a:U@a",
    );
    let seen = compiler().process("P,Q,K");
    assert_eq!(events(&seen, &model), ["a", "c"]);
    assert_eq!(violation_in(&compiled(&seen, &model), &[(0, "a"), (0, "c")]), None);
}
