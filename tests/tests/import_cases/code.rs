//! What declarations, expressions and functions compute.

use crate::{assert_refused, lone, network, template, violation};

/// After `update`, `guard` must be true, and its negation false.
#[track_caller]
fn assert_holds(declarations: &str, update: &str, guard: &str) {
    let run = |guard: &str| {
        let model = lone(
            declarations,
            &[["s", "t", "", "a!", update], ["t", "u", guard, "b!", ""], ["v", "v", "", "b!", ""]],
        );
        violation(&model, &[(1, "a"), (2, "b")])
    };
    assert_eq!((run(guard), run(&format!("!({guard})"))), (None, Some(2)));
}

fn updating(declarations: &str, update: &str) -> String {
    lone(declarations, &[["s", "t", "", "a!", update]])
}

#[test]
fn powers_bind_tightly_and_from_the_left() {
    assert_holds("const int N = 1 + 2 * 2 ** 3; int v[2 ** 2];", "v[3] = N", "v[3] == 17");
    assert_holds("int v = 2, w;", "w = v ** 3 ** 2, v = -v ** 2", "w == 64 && v == 4");
    assert_holds("int v, w;", "w = 7 ** v++", "w == 1 && v == 1");
    assert_eq!(violation(&updating("int v = -1;", "v = 2 ** v"), &[(1, "a")]), Some(1));
}

#[test]
fn a_choice_may_yield_a_struct_or_an_array() {
    let types =
        "typedef struct { int m; bool n; } pair; const pair K = {1, true}; pair p = {7, false}, q; int i;";
    assert_holds(types, "q = i == 0 ? K : p", "q == K && (i > 0 ? K : p).m == 7");
    assert_holds(types, "q = i++ == 1 ? K : p", "q.m == 7 && !q.n && i == 1");
    assert_holds("int[0,1] c[2]; int d[2] = {5, 6}, e[2], i;", "e = i ? c : d", "e[1] == 6");
}

#[test]
fn nested_calls_keep_their_own_locals() {
    let functions = "typedef struct { int m; } box; int v;
        int less(int p, int q) { int r = p; r -= q; return r; }
        box wrap(int m) { box own; own.m = m; return own; }
        int count() { int n; for (i : int[1,3]) n += i; return n; }";
    assert_holds(functions, "v = less(less(9, 1), less(5, 2))", "v == 5");
    assert_holds(
        functions,
        "v = less(wrap(4).m, wrap(1).m) + count() + count()",
        "v == 15 && wrap(1) != wrap(2)",
    );
}

#[test]
fn a_function_sees_the_names_where_it_is_declared() {
    let functions = "int v = 1, w; int read() { return v; } void hide() { int v = 5; w = read() * 10 + v; }";
    assert_holds(functions, "hide()", "w == 15");
}

#[test]
fn a_reference_is_fixed_when_it_is_passed() {
    assert_holds("int i, v[2]; void set(int &r) { i = 1; r = 9; }", "set(v[i])", "v[0] == 9 && v[1] == 0");
}

#[test]
fn a_result_must_be_in_its_range() {
    let model = |value: i32| updating("int v; int[0,3] f(int n) { return n; }", &format!("v = f({value})"));
    assert_eq!(violation(&model(3), &[(1, "a")]), None);
    assert_eq!(violation(&model(4), &[(1, "a")]), Some(1));
}

#[test]
fn a_false_assertion_is_a_violation() {
    let model = lone("int v; void f() { assert(++v < 3); }", &[["s", "s", "", "a!", "f()"]]);
    assert_eq!(violation(&model, &[(1, "a"), (2, "a"), (3, "a")]), Some(3));
}

#[test]
fn an_instance_may_get_a_struct_from_a_function() {
    let declarations =
        "chan a; typedef struct { int m; } box; box wrap(int m) { box own = {m}; return own; }";
    for parameter in ["const box p", "box p"] {
        let process = template("P", parameter, &[["s", "t", "p.m == 4", "a!", ""]]);
        assert_eq!(
            violation(&network(declarations, &process, "A = P(wrap(4)); system A;"), &[(1, "a")]),
            None
        );
    }
}

#[test]
fn old_constants_may_be_made_of_others() {
    assert_holds("const N 3; const M N + 1, L M; const K N; int[0,M] v := L;", "v := v - K", "v == 1");
}

#[test]
fn what_cannot_be_represented_is_refused_only_where_it_is_used() {
    let declarations = r#"const double RATE = 2.5e-3; typedef double real; real r; struct { real d; } record;
        hybrid clock cost; const string PATH = "a // b"; clock x; int v;
        double twice(double d) { return 2.0 * d; } void leave() { while (true) break; }"#;
    assert_holds(declarations, "v = 1", "v == 1");
    for (update, cause) in [
        ("v = RATE", "floating-point numbers"),
        ("r = 1", "floating-point numbers"),
        ("record.d = 1", "floating-point numbers"),
        ("twice(1)", "floating-point numbers"),
        ("x = 0.5", "floating-point numbers"),
        ("v = fint(sqrt(v))", "floating-point numbers (`fint`)"),
        ("cost = 0", "hybrid clocks"),
        ("v = PATH", "strings"),
        ("leave()", "`break`"),
        ("x = x + (v - 1)", "setting a clock back"),
        ("x -= 1", "setting a clock back"),
    ] {
        assert_refused(&updating(declarations, update), cause);
    }
    assert_refused(&updating(r#"import "lib.so" { int f(); };"#, ""), "external functions");
}

#[test]
fn an_array_may_end_at_the_largest_integer() {
    let array = "const int TOP = 9223372036854775807; int[0,1] v[int[TOP - 1, TOP]], i;";
    assert_holds(array, "v[TOP - i] = 1", "v[TOP] == 1");
}

#[test]
fn in_tchecker_one_cell_is_an_array_too() {
    let model = "system:s\nevent:a\nint:1:0:5:0:$v\nclock:1:x\nprocess:P\nlocation:P:l{initial:}\n\
                 edge:P:l:l:a{provided: $v[0] < 2 && x[0] >= 1 : do: $v[0] = $v + 1; x[0] = 0}";
    assert_eq!(violation(model, &[(1, "a"), (2, "a"), (3, "a")]), Some(3));
    assert_eq!(violation(model, &[(1, "a"), (1, "a")]), Some(1));
}

#[test]
fn a_kernel_invariant_on_the_wrong_line_is_not_dropped() {
    let model = r#"digraph g { "__init_s" -> "s"; "s" [label = "s;clk < 1ms"]; "s" -> "s" [label = "a;reset(clk)"]; }"#;
    assert_refused(model, "the first line of a state's label is its name");
}

#[test]
fn a_choice_can_be_assigned_to_and_passed_by_reference() {
    assert_holds(
        "int v = 1, w; int[0,9] u;",
        "(v > 0 ? w : u) = 50, (v < 0 ? w : u) += 3",
        "w == 50 && u == 3",
    );
    assert_holds("int v, w, u;", "(v == 0 ? w : u)++, (v == 1 ? w : u)--", "w == 1 && u == -1");
    assert_holds("int v, p[2], q[2];", "(v == 0 ? p : q)[1] = 4", "p[1] == 4 && q[1] == 0");
    assert_holds("int v = 1, w, u; void f(int &r) { r = 7; }", "f(v == 0 ? w : u)", "w == 0 && u == 7");
    assert_refused(&updating("int v;", "(v == 0 ? 1 : v) = 2"), "expected a variable");
}

#[test]
fn a_name_may_hold_a_hash_and_a_line_may_be_continued() {
    assert_holds("int v#1 = 1 + \\\n2;", "v#1++", "v#1 == 4");
}

#[test]
fn a_refusal_names_its_true_cause() {
    let many = network(
        "typedef int[0,1999] id_t;",
        &template("T", "const id_t id", &[["s", "s", "", "", ""]]),
        "system T;",
    );
    assert_refused(&many, "over the limit of 1024 processes");
    assert_refused(&many.replace("const id_t", "const int"), "needs an argument");
    let edges = [["ok_a", "ok_a", "", "a!", ""], ["ok_a", "ok_a", "", "", ""]];
    let monitaal = network("", &template("P", "", &edges), "system P;")
        .replace("id='ok_a'/>", "id='ok_a'><name>ok_a</name></location>");
    let unlabelled = monitaal.replace("<label kind='synchronisation'></label>", "");
    assert_refused(&unlabelled, "this edge has no event");
    assert_refused(
        "system:s\nevent:a\nprocess:P\nclock:1:y\nlocation:P:l{initial:}\nedge:P:l:l:a{do:y:=0}",
        "write `=`",
    );
}

#[test]
fn a_selected_index_picks_one_row_of_an_array_of_channels() {
    let model = |size: u32| {
        let edges = template("P", "", &[["s", "s", "", "c[v][o]!", "v = o"]]);
        let edges =
            edges.replace("</transition>", "<label kind='select'>o : int[0,N-1]</label></transition>");
        network(&format!("const int N = {size}; chan c[N][N]; int[0,N-1] v;"), &edges, "system P;")
    };
    assert_eq!(violation(&model(60), &[(1, "c[0][7]"), (2, "c[7][3]"), (3, "c[7][3]")]), Some(3));
    assert_refused(&model(256).replace("v = o", &["v = o"; 30].join(", ")), "narrow the `select`");
}
