//! What a table says about idle states and anchoring events, read from its bytes.

use rtrv_compiler::{Compiled, Compiler};
use rtrv_core::internal::format::{header, monitor, root, state, word};

fn compile(monitor: &str) -> Compiled {
    Compiler::new().compile_str("m.rtrv", &format!("use std; event a, b; {monitor}")).unwrap()
}

fn number(bytes: &[u8], at: usize) -> usize {
    u32::from_le_bytes(*bytes[at..].first_chunk().unwrap()) as usize
}

fn blob(table: &[u8], at: usize) -> &[u8] {
    &table[at + 4..][..number(table, at)]
}

fn list(table: &[u8], at: usize) -> Vec<usize> {
    blob(table, at).chunks(4).map(|item| number(item, 0)).collect()
}

fn first_monitor(table: &[u8]) -> Vec<usize> {
    list(table, list(table, list(table, number(table, header::ROOT))[root::MONITORS])[0])
}

/// Each state that is ever idle, with its clocks' numbers and offsets.
fn idle(monitor: &str) -> String {
    let table = &compile(monitor).into_bytes();
    let describe = |record: Vec<usize>| {
        let name = String::from_utf8_lossy(blob(table, record[state::NAME]));
        let pairs = blob(table, *record.get(state::IDLE)?).chunks(16);
        let pairs = pairs.map(|pair| format!(" {}+{}", number(pair, 0) - word::CLOCKS, number(pair, 8)));
        Some(format!("{name}{}", pairs.collect::<String>()))
    };
    let states = list(table, first_monitor(table)[monitor::STATES]);
    states.into_iter().filter_map(|at| describe(list(table, at))).collect::<Vec<_>>().join("; ")
}

#[test]
fn a_state_is_idle_once_its_bounds_have_passed() {
    assert_eq!(idle("monitor M[2] = min_gap(a, 7ns);"), "First; Later 0+7");
    assert_eq!(idle("monitor M[2] = quiet_after(a, b, 7ns);"), "Free; Triggered 0+7");
    let both = idle("monitor M[2] = min_gap(a, 7ns) || quiet_after(a, b, 9ns);");
    assert!(both.ends_with("min_gap.Later, quiet_after.Triggered 0+7 1+9"), "{both}");
    let strict = "monitor M[2] { clock x; initial state A { on a -> B reset x; on b; }
        state B { on a when x > 7ns reset x; on a when x <= 7ns -> A warn \"soon\"; on b; } }";
    assert_eq!(idle(strict), "A; B 0+8");
}

#[test]
fn a_state_that_can_be_told_from_a_fresh_one_is_never_idle() {
    assert_eq!(idle("monitor M = min_gap(a, 7ns);"), "");
    assert_eq!(idle("monitor M[2] = heartbeat(a, 7ns);"), "Unsupervised");
    assert_eq!(idle("monitor M[2] = debounce(a, b, 7ns);"), "Stable");
    assert_eq!(idle("monitor M[2] = watchdog(a, 7ns, 7ns);"), "");
    for later in [
        "state B { on a when x >= 7ns reset x warn \"again\"; }",
        "state B { on a when x >= 7ns; }",
        "state B { on a when x >= 7ns -> C; } state C { on a; }",
        "final state B { on a when x >= 7ns reset x; }",
    ] {
        let text = format!("monitor M[2] {{ clock x; initial state A {{ on a -> B reset x; }} {later} }}");
        assert!(!idle(&text).contains('B'), "{later}");
    }
}

#[test]
fn only_an_event_that_fixes_a_grid_is_an_anchor() {
    let anchors = |monitor| {
        let table = &compile(monitor).into_bytes();
        first_monitor(table).get(monitor::ANCHORS).filter(|&&at| at != 0).map(|&at| list(table, at))
    };
    assert_eq!(anchors("monitor M = periodic(b, 1ms, 50us);"), Some(vec![1]));
    assert_eq!(anchors("monitor M = responds_within(a, b, 1ms) || periodic(a, 2ms, 50us);"), Some(vec![0]));
    assert_eq!(anchors("monitor M = rate_limit(a, 3, 1ms) || heartbeat(b, 1s);"), None);
}

#[test]
fn a_start_up_bound_that_no_key_can_miss_is_a_warning() {
    let warns = |monitor| compile(monitor).warnings().to_string().contains("start-up bound of 500ms");
    assert!(warns("monitor M[2] = watchdog(a, 500ms, 100ms);"));
    assert!(!warns("monitor M = watchdog(a, 500ms, 100ms);"));
    assert!(!warns("monitor M[2] = watchdog(a, 500ms, 100ms) || min_gap(b, 1ms);"));
    assert!(!warns("monitor M[2] = watchdog(a, 500ms, 100ms) || quiet_after(b, a, 1ms);"));
}
