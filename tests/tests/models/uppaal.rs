use rtrv_compiler::{Compiler, Limit};

use crate::{Model, millis, refuses};

const LIFT: &str = include_str!("../../../examples/models/lift.xml");

/// A template from lines of `name | invariant | urgent`, and of `from -> to | select | guard | sync | update`.
fn template(name: &str, parameters: &str, declarations: &str, lines: &[&str]) -> String {
    let (mut locations, mut transitions, mut first) = (String::new(), String::new(), None);
    for line in lines {
        let parts: Vec<_> = line.split(" |").map(str::trim).collect();
        let label =
            |(kind, text): (&&str, &&str)| format!("<label kind=\"{kind}\">{}</label>\n", escape(text));
        let labels = |kinds: &[&str]| kinds.iter().zip(&parts[1..]).map(label).collect::<String>();
        match parts[0].split_once(" -> ") {
            Some((from, to)) => {
                let labels = labels(&["select", "guard", "synchronisation", "assignment"]);
                transitions += &format!(
                    "<transition><source ref=\"{from}\"/><target ref=\"{to}\"/>\n{labels}</transition>\n"
                );
            }
            None => {
                let (id, pace) = (parts[0], parts.get(2).map_or(String::new(), |pace| format!("<{pace}/>")));
                locations += &format!(
                    "<location id=\"{id}\"><name>{id}</name>\n{}{pace}</location>\n",
                    labels(&["invariant"])
                );
                first.get_or_insert(id);
            }
        }
    }
    let (parameters, declarations, first) = (escape(parameters), escape(declarations), first.unwrap());
    format!(
        "<template><name>{name}</name><parameter>{parameters}</parameter>\n<declaration>{declarations}</declaration>\n\
         {locations}<init ref=\"{first}\"/>\n{transitions}</template>\n"
    )
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}

fn nta(declarations: &str, templates: &[String], system: &str) -> String {
    let (declarations, system) = (escape(declarations), escape(system));
    format!(
        "<nta>\n<declaration>{declarations}</declaration>\n{}<system>{system}</system>\n</nta>\n",
        templates.concat()
    )
}

fn single(declarations: &str, lines: &[&str]) -> String {
    nta(declarations, &[template("P", "", "", lines)], "system P;")
}

fn fischer() -> String {
    let lines = [
        "idle",
        "asking | x <= WRITE",
        "waiting",
        "inside",
        "idle -> asking | | turn == 0 | | x := 0",
        "asking -> waiting | | | | x := 0, turn := me",
        "waiting -> asking | | turn == 0 | | x := 0",
        "waiting -> inside | | x > WAIT and turn == me",
        "inside -> idle | | | | turn := 0",
    ];
    let declarations = "const int WRITE = 2, WAIT = 2; typedef int[1,2] id_t; int[0,2] turn;";
    nta(declarations, &[template("P", "id_t me", "clock x;", &lines)], "system P;")
}

#[test]
fn a_queue_of_robots_is_served_in_order_and_at_once() {
    let lift = Model::new(millis(), LIFT);
    let names = "call[0] call[1] leave[0] leave[1] open[0] open[1] Robot0.Boarding_to_Riding Robot1.Boarding_to_Riding";
    assert_eq!(lift.events(), names);
    lift.judges(&[
        ("0 call[1] open[1] 1 call[0] 2 Robot1.Boarding_to_Riding 30 leave[1] open[0] 35", "ok"),
        ("0 call[1] call[0] open[0]", "event 2"),
        ("3 call[1] 4 open[1]", "deadline 3+1ns"),
        ("0 call[0] open[0] 1 Robot0.Boarding_to_Riding", "event 2"),
        ("0 call[0] open[0] 5 Robot0.Boarding_to_Riding 99", "deadline 30+1ns"),
    ]);
}

#[test]
fn constants_and_the_unit_can_be_set() {
    let lift = Model::new(Compiler::new().time_unit("2ms").set("N", 3).set("RIDE", 12), LIFT);
    lift.judges(&[("0 call[2] open[2] 4 Robot2.Boarding_to_Riding 99", "deadline 24+1ns")]);
    refuses(millis().set("RIDES", 1), LIFT, "cannot set `RIDES`", "");
    refuses(millis().set("RIDE", "1ms"), LIFT, "cannot set `RIDE` to `1ms`", "RIDE = 30");
    refuses(Compiler::new(), LIFT, "no unit", "x &gt;= 2");
    refuses(Compiler::new().time_unit("soon"), LIFT, "no unit of time", "");
    assert_eq!(Model::new(Compiler::new(), &single("chan a;", &["l", "l -> l | | | a!"])).events(), "a");
}

#[test]
fn picked_processes_keep_their_channels_as_events() {
    let robot = Model::new(millis().process("Robot(1)").final_location("Away"), LIFT);
    assert_eq!(robot.events(), "call[1] leave[1] open[1] Robot1.Boarding_to_Riding");
    robot.judges(&[
        ("0 call[1] 50 open[1]", "pending"),
        ("9", "ok"),
        ("0 call[1] 50 open[1] 60", "deadline 55+1ns"),
    ]);
    refuses(millis().process("P1"), &fischer(), "`P1` cannot be monitored without `P2`", "turn == 0");
    refuses(millis().process("Robot2"), LIFT, "no process `Robot2`", "");
    refuses(millis().final_location("Robot0.Gone"), LIFT, "no location or label", "");
}

#[test]
fn a_template_alone_needs_its_arguments() {
    refuses(millis().template("Robot"), LIFT, "`id` has no value", "<parameter>");
    refuses(millis().template("Robto"), LIFT, "unknown template", "");
    Model::new(millis().template("Robot").set("id", 1), LIFT)
        .judges(&[("0 call[1] 7 open[1] 8 leave[1]", "event 2")]);
}

#[test]
fn fischer_lets_only_the_last_writer_in() {
    let both = "0 P1.idle_to_asking P2.idle_to_asking 1 P1.asking_to_waiting 2 P2.asking_to_waiting";
    Model::new(millis(), &fischer()).judges(&[
        (&format!("{both} 5 P2.waiting_to_inside P2.inside_to_idle P1.waiting_to_asking"), "ok"),
        (&format!("{both} 5 P1.waiting_to_inside"), "event 4"),
        (&format!("{both} 4 P2.waiting_to_inside"), "event 4"),
        ("1 P1.idle_to_asking 9", "deadline 3+1ns"),
    ]);
}

#[test]
fn a_label_that_could_mean_two_edges_is_split() {
    let lines = [
        "w",
        "r",
        "w -> w | | | cd?",
        "w -> r | | | cd?",
        "r -> w | | x < 5 | cd?",
        "r -> r | | x >= 5 | cd?",
        "r -> r | i : int[1,2] | | put? | n = i",
        "w -> r | | n == 1 | put?",
        "w -> w | | n != 1 | put?",
    ];
    let model = Model::new(millis(), &single("chan cd, put; clock x; int n;", &lines));
    assert_eq!(model.events(), "cd cd.w_to_w cd.w_to_r put put.r_to_r[1] put.r_to_r[2]");
    model.judges(&[("0 cd.w_to_w cd.w_to_r put.r_to_r[1] cd put 6 cd cd", "ok"), ("0 cd", "event 0")]);
}

#[test]
fn a_broadcast_takes_along_whoever_can_hear_it_in_system_order() {
    let sender = template(
        "S",
        "",
        "",
        &["s", "s -> s | | | go! | n = 1", "s -> s | | n == 123 | all!", "s -> s | | n == 13 | one!"],
    );
    let hearer = template(
        "H",
        "const int digit, const int from",
        "",
        &["h", "h -> h | | x >= from | go? | n = n * 10 + digit"],
    );
    let text = nta(
        "broadcast chan go, all, one; int n; clock x;",
        &[sender, hearer],
        "B = H(3, 0); A := H(2, 5); system S, A, B;",
    );
    Model::new(millis(), &text).judges(&[
        ("4 go one 5 go all", "ok"),
        ("4 go all", "event 1"),
        ("5 go one", "event 1"),
    ]);
}

#[test]
fn committed_locations_go_first_and_urgent_ones_only_stop_time() {
    for (pace, verdict) in [("committed", "event 1"), ("urgent", "ok")] {
        let first = template("P", "", "", &["a", &format!("b | | {pace}"), "a -> b", "b -> a"]);
        let text = nta("", &[first, template("Q", "", "", &["q", "q -> q"])], "system P, Q;");
        Model::new(millis(), &text)
            .judges(&[("1 P.a_to_b Q.q_to_q P.b_to_a 2", verdict), ("1 P.a_to_b 2", "deadline 1+1ns")]);
    }
}

#[test]
fn references_alias_what_the_system_declares() {
    let lines = ["l", "l -> l | | !mine | flip! | mine = true, other = false"];
    let side = template("Side", "bool &mine, bool &other, broadcast chan &flip", "", &lines);
    let system = "bool held[2]; broadcast chan left, right; L = Side(held[0], held[1], left); R = Side(held[1], held[0], right); system L, R;";
    Model::new(millis(), &nta("", &[side], system))
        .judges(&[("0 left right left", "ok"), ("0 left right right", "event 2")]);
}

#[test]
fn expressions_and_functions_compute_what_uppaal_does() {
    let declarations = "chan a;
        typedef struct { int[0,9] low; bool flags[2]; } pair_t;
        const pair_t table[2] = { { 1, { true, false } }, { 7, { false, true } } };
        int cells[int[1,3]] = { 10, 20, 30 }; int i = 1;
        int twice(int v) { return v + v; }
        int gcd(int a, int b) { while (b != 0) { int r = a % b; a = b; b = r; } return a; }
        void swap(int &l, int &r) { int t = l; l = r; r = t; }
        int swapped() { int v[2] = { 1, 2 }; int k = 0; swap(v[k++], v[k]); return v[0] * 10 + v[1]; }
        int count() { int n = 0, k; for (k = 0; k < 4; k++) n += k; do n *= 2; while (n < 20); return n; }
        pair_t pick(int k) { pair_t copy = table[k]; copy.low++; return copy; }
        int first() { for (k : int[1,3]) if (cells[k] > 10) return k; return 0; }";
    let truths = [
        "twice(twice(i)) + twice(3) == 10",
        "gcd(cells[3], cells[2] + 4) == 6",
        "swapped() == 21 && count() == 24 && first() == 2",
        "pick(i).low == 8 && pick(i).flags[i] && pick(0) != table[0] && table[i] == table[1]",
        "(sum (k : int[1,3]) cells[k]) == 60",
        "forall (k : int[1,3]) exists (j : int[1,3]) cells[k] == 10 * j",
        "-7 / twice(i) == -3 && -7 % twice(i) == -1 && abs(-i) == 1",
        "(i <? 0) == 0 && (i >? 5) == 5 && (i << 3 ^ 1) == 9",
        "i == 0 imply cells[i] == 99",
        "not (i > 1) and (i ? 2 : 3) == 2",
    ];
    for truth in truths {
        for (guard, verdict) in [(truth.to_owned(), "ok"), (format!("!({truth})"), "event 0")] {
            let model =
                Model::new(millis(), &single(declarations, &["l", &format!("l -> l | | {guard} | a!")]));
            assert_eq!(model.judge("0 a"), verdict, "{guard}");
        }
    }
}

#[test]
fn clocks_take_any_value_and_any_index() {
    let lines = ["l | x[k] <= limit[k]", "l -> l | | x[1 - k] - x[k] >= 0 | turn! | k = 1 - k, x[k] = 2"];
    let model = Model::new(
        millis(),
        &single("chan turn; clock x[2]; int[0,1] k; const int limit[2] = { 4, 9 };", &lines),
    );
    model.judges(&[
        ("9", "deadline 4+1ns"),
        ("3 turn 99", "deadline 10+1ns"),
        ("3 turn 4 turn 99", "deadline 6+1ns"),
    ]);
    // With x[1] ahead of x[0], the next turn can never come.
    model.judges(&[("1 turn", "event 0")]);
}

#[test]
fn a_fault_in_an_update_is_a_violation_when_it_happens() {
    let model = Model::new(
        millis(),
        &single(
            "chan up, look; int[0,2] n; int v[2];",
            &["l", "l -> l | | | up! | n++", "l -> l | | | look! | v[n] = 0"],
        ),
    );
    model.judges(&[("0 up look up", "ok"), ("0 up up up", "event 2"), ("0 up up look", "event 2")]);
}

#[test]
fn old_syntax_is_read() {
    let lines = ["l | x <= delay", "l -> l | | x >= 1, seen < MOST | tick! | x := 0, seen := 1"];
    let old = template("P", "const delay, spare; int seen; chan tick", "clock x;", &lines);
    let text = nta(
        "const MOST 2, LEAST 0; int flag := 0; chan beat;",
        &[old],
        "A := P(3, LEAST, flag, beat); system A;",
    );
    Model::new(millis(), &text).judges(&[("1 beat 9", "deadline 4+1ns")]);
}

#[test]
fn monitaal_accepts_only_what_can_recur() {
    let answered =
        ["calm_a", "asked", "calm_a -> asked | | | ask! | x := 0", "asked -> calm_a | | x <= 30 | answer!"];
    // `once_a` can be reached, but never again.
    let passing =
        ["l_a", "once_a | x <= 5", "sink", "l_a -> once_a | | | go! | x := 0", "once_a -> sink | | | go!"];
    let text = nta(
        "",
        &[template("Answered", "", "", &answered), template("Passing", "", "", &passing)],
        "A = Gone(); system A;",
    );
    refuses(millis(), &text, "no template is chosen", "<system>");
    Model::new(millis().template("Answered"), &text).judges(&[
        ("0 ask 30 answer 99", "ok"),
        ("0 ask 5", "pending"),
        ("0 ask 99", "deadline 30+1ns"),
    ]);
    Model::new(millis().template("Passing"), &text).judges(&[("9", "ok"), ("9 go", "event 0")]);
    Model::new(millis().template("Passing").final_location("once_a"), &text).judges(&[("9 go", "ok")]);
}

#[test]
fn what_cannot_be_represented_is_refused_by_name_and_line() {
    let with = |declarations, line| single(declarations, &["l", line]);
    let cases = [
        (single("clock x;", &["l | x' == 0"]), "stopwatch", "x'"),
        (with("chan a, b;\nchan priority a < b;", "l -> l"), "priorities of channels", "priority"),
        (
            with("", "l -> l").replace("system P;", "Q = P(); system P &lt; Q;"),
            "priorities of processes",
            "<system>",
        ),
        (with("clock x, y;", "l -> l | | x + y < 3"), "sum of clocks", "x + y"),
        (with("clock x; int n;", "l -> l | | | | n = x"), "use of a clock", "n = x"),
        (with("clock x; urgent chan u;", "l -> l | | x > 1 | u!"), "urgent channel", "x > 1"),
        (with("\nint f(int n) { return f(n); }", "l -> l | | f(1)"), "recursion", "return"),
        (with("\ndouble d;", "l -> l | | d > 1"), "floating-point", "d > 1"),
        (with("int n;", "l -> l | | n = 1"), "cannot change", "n = 1"),
        (with("int count;", "l -> l | | cuont > 1"), "unknown name `cuont`", "cuont"),
        (with("int n;\nvoid f() { while (true) n = 0; }", "l -> l | | | | f()"), "limit", "while"),
        (with("", "l -> l").replace("<init", "<branchpoint id=\"b\"/><init"), "probabilistic", "branchpoint"),
        (
            with("chan a;", "l -> l | | | a!").replace("synchronisation", "synchronization"),
            "unknown kind",
            "a!",
        ),
        (with("", "l -> l").replace("</template>", "</templat>"), "well-formed", "templat>"),
        (
            format!("<!DOCTYPE nta [\n<!ENTITY e SYSTEM \"secret.txt\">]>\n{}", with("", "l -> l")),
            "never loaded",
            "ENTITY",
        ),
    ];
    for (text, words, place) in cases {
        refuses(millis(), &text, words, place);
    }
}

#[test]
fn a_search_is_warned_of_a_lone_process_that_would_block() {
    for (channel, is_warned) in [("chan a;", true), ("broadcast chan a;", false)] {
        let text = single(channel, &["l", "l -> l | | | a!"]);
        let system = Compiler::new().system("model", text.as_bytes(), None).unwrap();
        assert_eq!(system.warnings().to_string().contains(r#"`Compiler::template("P")`"#), is_warned);
    }
}

#[test]
fn a_limit_suggests_a_search() {
    let errors = millis().limit(Limit::States, 5).compile_str("lift.xml", LIFT).unwrap_err().to_string();
    assert!(errors.contains("Limit::States") && errors.contains("`rtrv search`"), "{errors}");
}
