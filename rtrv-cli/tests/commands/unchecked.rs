//! `rtrv check` passes only what it has checked.

use serde_json::json;

use crate::support::{Folder, assert_fields};

fn folder(monitor: &str) -> Folder {
    Folder::new().with("spec.rtrv", format!("use std; event begin, end; monitor {monitor};"))
}

const JOB: &str = "Job[2] = budget(begin, end, 0, 10ns)";

#[test]
fn a_run_in_which_no_monitor_took_an_event_is_bad_input() {
    let folder = folder("Job = budget(begin, end, 0, 10ns)");
    let cases = [
        ("0,/arm/begin\n", "", "--map"),
        ("0,/arm/begin\n", "--start 0ns --until 1s", "--map"),
        ("", "", "--start and --until"),
        ("0,begin\n", "--start 5ns", "within the run"),
        ("0,end\n", "--start-on begin --start 0ns --until 1s", "--start-on"),
    ];
    for (rows, flags, remedy) in cases {
        let answer = folder
            .check(rows, &format!("{flags} --junit out.xml"))
            .exits(2)
            .notes(&["nothing was checked", remedy]);
        assert_eq!(answer.stdout, "Job: unchecked\n");
        assert!(String::from_utf8(folder.read("out.xml")).unwrap().contains(r#"errors="1""#));
    }
    folder.check("", "--start 0ns --until 1s").exits(0);
}

#[test]
fn so_is_one_in_which_a_keyed_monitor_got_no_key() {
    let answer =
        folder(JOB).check("0,begin\n500,end\n", "--json").exits(2).notes(&["`Job`", "no event had a key"]);
    assert_fields(&answer.json()[0], json!({"verdict": "unchecked", "no_events": true}));
}

#[test]
fn so_is_one_with_a_line_that_looks_like_an_event_and_cannot_be_read() {
    let good = "  loop-18  [002] d..3. 100.000000: begin: \n";
    let folder = folder("Job = heartbeat(begin, 1s)").with("trace.txt", format!("{good}some remark\n"));
    folder.run("check spec.rtrv trace.txt").exits(0);
    folder.write("trace.txt", format!("{good}  loop 18 on 2 at 105.000000: begin: \n"));
    folder.run("check spec.rtrv trace.txt").exits(2).notes(&["trace.txt:2", "looks like an event"]);
}

#[test]
fn the_latency_format_of_trace_cmd_is_read() {
    let folder = folder("Slice[8] = responds_within(begin, end, 1ms)")
        .with("m.map", "on sched_switch -> end key prev_pid\non sched_switch -> begin key next_pid\n")
        .with(
            "trace.txt",
            "cpus=4\n    idle-47      2d..3. 100.000000: sched_switch:         idle:47 [120] R ==> loop:18 [0]\n    \
             loop-18      2d..3. 100.500000: sched_switch:         loop:18 [0] S ==> idle:47 [120]\n",
        );
    let answer = folder.run("check spec.rtrv trace.txt --map m.map --json").exits(1);
    assert_fields(&answer.json()[0], json!({"key": 18, "time_ns": 100_001_000_001u64}));
}

#[test]
fn a_warning_of_babeltrace_may_land_anywhere_in_a_line() {
    let line =
        |time: &str| format!("[{time}00000000] (+0.100000000) bot app:begin: {{ cpu_id = 0 }}, {{ n = 1 }}");
    let warning =
        "WARNING: Tracer discarded 12 events between [100.100000000] and [100.300000000] in trace \"x\".\n";
    let folder = folder("H = heartbeat(begin, 150ms)");
    let broken = line("100.1");
    for at in 0..=broken.len() {
        let (start, end) = broken.split_at(at);
        for last in [String::new(), line("100.2")] {
            folder.write("trace.txt", format!("{}\n{start}{warning}{end}\n{last}", line("100.0")));
            let answer = folder.run("check spec.rtrv trace.txt --until 100.24s").exits(0);
            let verdict =
                "H: ok, but the tracer lost at least 12 events in 1 place, and 1 deadline is still open";
            assert_eq!(answer.stdout.lines().next(), Some(verdict));
        }
    }
}

#[test]
fn a_key_that_found_no_room_is_not_blamed_for_the_rest_of_its_round() {
    let rows = "0,begin,1\n0,begin,2\n1,begin,3\n2,end,1\n3,end,2\n4,end,3\n5,end,4\n";
    let answer = folder(JOB).check(rows, "--json --start 0ns").exits(1);
    let found: Vec<_> =
        answer.json().iter().map(|line| (line["kind"].clone(), line["key"].clone())).collect();
    assert_eq!(found, [(json!("capacity"), json!(3)), (json!("event"), json!(4))]);
}

#[test]
fn a_key_that_begins_mid_job_is_still_watched() {
    let rows = "0,end,7\n10,begin,7\n50,end,7\n";
    let answer = folder(JOB).check(rows, "--json").exits(1).notes(&["--start-on begin"]);
    assert_fields(&answer.json()[1], json!({"kind": "deadline", "time_ns": 21}));
}

#[test]
fn a_start_up_bound_needs_a_start() {
    let folder = folder("Dog = watchdog(begin, 5ns, 100ns)");
    folder.check("50,begin\n", "").exits(0).notes(&["the start-up bound of `Dog` was not judged", "--start"]);
    folder.check("50,begin\n", "--start 0ns").exits(1);
    folder.write("spec.rtrv", "use std; event begin; monitor Dog[4] = watchdog(begin, 5ns, 100ns);");
    folder.check("50,begin,1\n", "--start 0ns").exits(0).notes(&["warning"]);
}
