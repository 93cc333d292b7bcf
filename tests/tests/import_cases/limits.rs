//! Small files that would take much time, memory or stack.

use rtrv_compiler::Limit;

use crate::{assert_refused, compiler, events, lone, network, template};

const PIECES: &str = "pieces in the model";

fn each(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect()
}

fn declaring(declarations: &str, update: &str) -> String {
    lone(declarations, &[["s", "t", "", "a!", update]])
}

/// A function `f` that loops for as long as one step may.
const SLOW: &str = "int f(int n) { int r; for (i : int[1, 90000]) r = n; return r; }";

/// Functions that call `f0` a million times, with `arguments` passed on.
fn fanned(parameters: &str, arguments: &str) -> String {
    each(6, |n| format!("void f{}({parameters}) {{ {} }}", n + 1, format!("f{n}({arguments});").repeat(10)))
}

#[test]
fn a_loop_with_long_rounds_is_stopped() {
    let function = "int v; void f() { for (i : int[1, 90000]) v = sum (j : int[1, 20000]) (v * j); }";
    assert_refused(&declaring(function, "f()"), "long rounds stop sooner");
}

#[test]
fn all_constants_share_one_allowance() {
    let constants = each(5000, |n| format!("const int K{n} = f({n});"));
    assert_refused(&declaring(&(SLOW.to_owned() + &constants), ""), "long rounds stop sooner");
}

#[test]
fn loops_in_guards_count_as_work() {
    let model = lone(&(SLOW.to_owned() + "int v;"), &[["s", "s", "f(v) < 30000", "a!", "v++"]]);
    let errors = compiler().limit(Limit::Work, 50).compile_str("model", &model).unwrap_err().to_string();
    assert!(errors.contains("Limit::Work"), "{errors}");
}

#[test]
fn telling_edges_apart_gives_up_in_time() {
    let slow_guards = [["s", "t", "f(v) == -1", "a!", ""], ["s", "u", "f(v) == -2", "a!", ""]];
    let model = lone(&(SLOW.to_owned() + "int[0,4000] v;"), &slow_guards);
    assert_eq!(events(&compiler(), &model), ["a.s_to_t", "a.s_to_u"]);
    let guard = each(3000, |n| format!("list[v] != {n} && ")) + "true";
    let model = lone("int v, list[60000];", &[["s", "t", &guard, "a!", ""], ["s", "u", &guard, "a!", ""]]);
    assert_eq!(events(&compiler(), &model), ["a.s_to_t", "a.s_to_u"]);
}

#[test]
fn an_array_from_a_function_is_worked_out_once() {
    let declarations = "typedef struct { int m[30000]; } box;
        box f() { box own; for (i : int[0, 29999]) own.m[i] = i; return own; } const box K = f();";
    assert_eq!(
        events(&compiler(), &lone(declarations, &[["s", "t", "K.m[29999] == 29999", "a!", ""]])),
        ["a"]
    );
}

#[test]
fn whatever_is_written_out_counts() {
    for body in ["return;", "typedef int t#;", "void g#() {}"] {
        let body = each(20_000, |n| body.replace('#', &n.to_string()));
        assert_refused(&declaring(&format!("void f0() {{ {body} }} {}", fanned("", "")), "f6()"), PIECES);
    }
    let record = format!("typedef struct {{ {} }} big; big v;", each(30_000, |n| format!("bool m{n};")));
    let functions = format!("void f0(big &p) {{ p.m29999 = 1; }} {}", fanned("big &p", "p"));
    assert_refused(&declaring(&(record + &functions), "f6(v)"), PIECES);
    assert_refused(&declaring("bool v;", "v = forall (i : int32_t) true"), PIECES);
}

#[test]
fn long_lists_are_refused() {
    let parameters = each(300, |n| format!("int[0,0] p{n},")) + "bool last";
    let edge = [["s", "s", "", "", ""]];
    assert_refused(&network("", &template("P", &parameters, &edge), "system P;"), "256 parameters");
    assert_refused(&network("", &template("P", "", &edge).repeat(1025), "system P;"), "1024 templates");
    let edges = each(65, |n| format!(r#""s" -> "s" [label = "e{n};reset(c{n})"];"#));
    assert_refused(&format!(r#"digraph g {{ "__init_s" -> "s"; {edges} }}"#), "64 clocks");
}

#[test]
fn a_broadcast_with_countless_outcomes_is_listed_in_part() {
    let receiver =
        template("R", "const int[1,1000] n", &[["s", "t", "", "go?", ""], ["s", "u", "", "go?", ""]]);
    let templates = receiver + &template("S", "", &[["s", "s", "", "go!", ""]]);
    let model = network("broadcast chan go;", &templates, "system S, R;");
    assert!(compiler().outline("model", model.as_bytes()).unwrap().unwrap().has_more_events);
    assert_refused(&model, "4096 events");
}

#[test]
fn the_steps_of_one_state_are_bounded_together() {
    let alternatives = "(forall (i : int[0,15]) x[i] != 5)";
    let long = format!("{alternatives} && forall (j : int[9,99999]) x[0] < j");
    assert_refused(&lone("clock x[16];", &[["s", "s", &long, "a!", ""]]), "ways to take one step");
    assert_refused(
        &lone("clock x[16];", &[["s", "s", alternatives, "a!", ""]; 3000]),
        "ways to take one step",
    );
    let processes = "process:P\nlocation:P:l{initial:}\nprocess:Q\nlocation:Q:l{initial:}\n";
    let (links, edges) = ("sync:P@a:Q@a\n".repeat(4000), "edge:P:l:l:a\nedge:Q:l:l:a\n".repeat(250));
    assert_refused(&format!("system:s\nevent:a\n{processes}{links}{edges}"), "ways to take one step");
}

#[test]
fn long_invariants_count_as_work() {
    let invariant = crate::label("invariant", "forall (i : int[1,100000]) x < i");
    let model = lone("clock x; int v;", &[["s", "s", "", "a!", "v++"]]);
    let model = model.replace("<location id='s'/>", &format!("<location id='s'>{invariant}</location>"));
    let errors = compiler().compile_str("model", &model).unwrap_err().to_string();
    assert!(errors.contains("Limit::Work"), "{errors}");
}

#[test]
fn a_converter_may_bracket_every_operand() {
    let guard = "(v && ".repeat(60) + "v" + &")".repeat(60);
    assert_eq!(events(&compiler(), &lone("int v;", &[["s", "s", &guard, "a!", ""]])), ["a"]);
    assert_refused(&declaring("int v;", &"(".repeat(100_000)), "128 levels");
}

#[test]
fn nothing_hides_deep_xml() {
    let deep = "<a>".repeat(200_000);
    for (start, cause) in [
        ("<nta>", "elements inside one another"),
        ("<nta><!--><![CDATA[ -->", "elements inside one another"),
        ("<!DOCTYPE nta [ <!-- ' --> ]><nta>", "inside a DOCTYPE"),
        ("<nta x='<'>", "not well-formed"),
    ] {
        assert_refused(&format!("{start}{deep}"), cause);
    }
}

#[test]
fn crowded_tags_are_refused() {
    assert_refused(&format!("<nta {}/>", each(100_000, |n| format!("a{n}='' "))), "bytes in one tag");
    assert_refused(&format!("<nta {}/>", each(100, |n| format!("xmlns:a{n}='u' "))), "64 namespaces");
}

#[test]
fn warnings_are_few() {
    let attributes = each(10_000, |n| format!(":k{n}:"));
    let model = format!("system:s\nprocess:P\nlocation:P:l{{initial:{attributes}}}");
    let warnings = compiler().outline("model", model.as_bytes()).unwrap().unwrap().warnings.to_string();
    assert_eq!(warnings.matches("means nothing here").count(), 50);
}
