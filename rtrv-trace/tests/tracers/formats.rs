//! The shapes of each tracer's lines. All are made up.

use rtrv_core::Duration;
use rtrv_trace::Format;

use crate::{assert_fields, assert_refused, options, read, try_read};

#[test]
fn ftrace_columns_vary_by_version_and_option() {
    let text = "# tracer: nop
#           TASK-PID     CPU#  |||||  TIMESTAMP  FUNCTION
       my rt-1-4211    [002] d..2.  5120.000341: a: x=1
       my rt-1-4211  [002] d..2  5120.000341: b: x=1
          <idle>-0       (-------) [001] d..2.  5120.000352: c: x=1
            bash-7       (      6) [001]  5120.000353: schedule <-do_idle
            bash-7       [001] .....  5120.000354: <stack trace>
 => schedule
            bash-7       [001] .....  5120.000355: sys_read(fd: 3, count: 0x10)
            bash-7       [001] .....  5120.000356: sys_read -> 0x1";
    read(text, "on * -> e key common_pid").is(Format::Ftrace).read_every_line().gives(&[
        "5120000341000 e 4211",
        "5120000341000 e 4211",
        "5120000352000 e 0",
        "5120000353000 e 7",
        "5120000355000 e 7",
        "5120000356000 e 7",
    ]);
    let mapping = "on c -> idle key common_cpu\non schedule -> call key common_tgid
        on sys_enter_read -> enter key count\non sys_exit_read -> exit key ret";
    let expected =
        ["5120000352000 idle 1", "5120000353000 call 6", "5120000355000 enter 16", "5120000356000 exit 1"];
    read(text, mapping).gives(&expected);
}

#[test]
fn task_names_hold_anything() {
    for name in [
        "my rt-1",
        "a-1 [002] b",
        "k/u8:1",
        "x: [y]",
        "a pid=1",
        "a prev_pid=1",
        "a ==> b",
        "a:1 [2] S",
        "é (1)",
    ] {
        let raw = format!(
            "sched_switch: prev_comm={name} prev_pid=42 prev_prio=120 prev_state=R+ ==> \
             next_comm={name} next_pid=88 next_prio=-1"
        );
        let plugin = format!("sched_switch:         {name}:42 [120] R+ ==> {name}:88 [-1]");
        for line in [
            format!("{name:>16}-42      [002] d..2.  1.000352: {raw}"),
            format!("{name:>16}-42    [002]  1.000352: {plugin}"),
            format!("{name:>16}    42 [002]  1.000352: sched:{raw}"),
            format!("{name:>16}    42 [002]  1.000352: sched:{plugin}"),
        ] {
            assert_fields(&line, &[("common_comm", name), ("prev_comm", name), ("next_comm", name)]);
            assert_fields(&line, &[("common_pid", "42"), ("prev_pid", "42"), ("next_pid", "88")]);
            assert_fields(&line, &[("prev_state", "R+"), ("next_prio", "-1")]);
        }
        let line = format!("a-1 [000] 1.000000: sched_waking: comm={name} pid=88 prio=9 target_cpu=001");
        assert_fields(&line, &[("comm", name), ("pid", "88"), ("target_cpu", "001")]);
    }
}

#[test]
fn kernel_values_lose_their_decoration() {
    assert_fields("a-1 [000] 1.000000: e: vec=1 [action=TIMER]", &[("vec", "1"), ("action", "TIMER")]);
    assert_fields("a-1 [000] 1.000000: e: runtime=5 [ns] file=\"a b\"", &[("runtime", "5"), ("file", "a b")]);
    let plugin = "a-1 [000] 1.000000: sched_wakeup:   k/u8:1:77 [120] success=1 CPU:003";
    assert_fields(plugin, &[("comm", "k/u8:1"), ("pid", "77"), ("prio", "120"), ("target_cpu", "003")]);
}

#[test]
fn every_marker_of_loss_is_an_item() {
    let ftrace = "# tracer: nop\n# entries-in-buffer/entries-written: 5/5   #P:4
# entries-in-buffer/entries-written: 5/12   #P:4
CPU:2 [LOST 310 EVENTS]\nCPU:2 [LOST EVENTS]\n##### CPU 3 buffer started ####";
    read(ftrace, "").gives(&["lost 7", "lost 310", "lost", "lost"]);
    let report = "CPU:2 [310 EVENTS DROPPED]\nCPU:2 [EVENTS DROPPED]\nrt: CPU:0 [4 EVENTS DROPPED]";
    read(report, "").is(Format::TraceCmd).gives(&["lost 310", "lost", "lost 4"]);
    read("   a  1 [002]  1.000352: PERF_RECORD_LOST lost 9", "").is(Format::Perf).gives(&["lost 9"]);
    let babeltrace =
        "WARNING: Tracer discarded 12 events between [09:15:02.000341200] and [09:15:03.000341200] in trace
WARNING: Tracer may have discarded events between [1.000000000] and [2.000000000]
WARNING: Tracer discarded 2 packets between [1.000000000] and [2.000000000]";
    read(babeltrace, "").is(Format::Babeltrace).gives(&["lost 12", "lost", "lost"]);
    let candump = "DROPCOUNT: dropped 3 CAN frames on 'can0' socket (total drops 8)";
    read(candump, "").is(Format::Candump).gives(&["lost 3"]);
    read("a-1 [000] 1.000000: mark: CPU:2 [LOST 3 EVENTS]", "").gives(&["1000000000 mark"]);
}

#[test]
fn a_count_is_no_time_without_a_unit() {
    for text in ["   a-1 [000] d..2.   5000: e: at=7", "[00000000000000005000] (+????????????) e: { at = 7 }"]
    {
        assert_refused(text, "", 1, "--time-unit");
        assert_refused(text, "on e -> e", 1, "counter");
        read(text, "on e -> e time at in us").gives(&["7000 e"]);
        let mut options = options("");
        options.time_unit = Some(Duration::from_nanos(2));
        try_read(text, &options).unwrap().gives(&["10000 e"]);
    }
}

#[test]
fn the_latency_format_is_refused() {
    assert_refused("# tracer: nop\n#\n# nop latency trace v1.1.5 on 6.1.0", "", 3, "latency-format");
}

#[test]
fn trace_cmd_has_instances_differences_and_nanoseconds() {
    let line = "rt:          my rt-1-4211  [002]  1700000000.000352917: (+1200)  e:   x=1";
    let text = format!("version = 6\nCPU 1 is empty\ncpus=4\n{line}");
    read(&text, "").is(Format::TraceCmd).read_every_line().gives(&["1700000000000352917 e"]);
    assert_fields(line, &[("common_instance", "rt"), ("common_comm", "my rt-1"), ("x", "1")]);
}

#[test]
fn perf_has_threads_periods_modifiers_and_call_chains() {
    let text = "perf-exec     0     0.000000: PERF_RECORD_COMM: perf-exec:7/7
         my rt-1  4200/4211  [002]  5120.000352917: cpu-clock:
my rt-1  4211  5120.000353:     250000 cycles:ppp: 
\t           14813 main+0x13 (/bin/app)

             :-1    -1 [002]  5120.000354: app:push: n=1";
    let expected = ["5120000352917 cpu_clock", "5120000353000 cycles", "5120000354000 push"];
    read(text, "").is(Format::Perf).read_every_line().gives(&expected).notes("--show-lost-events");
    let mapping =
        "on cpu-clock -> a key common_tgid\non cycles -> b key common_period\non app:push -> c key n";
    read(text, mapping).gives(&["5120000352917 a 4200", "5120000353000 b 250000", "5120000354000 c 1"]);
}

#[test]
fn names_that_merge_are_noted() {
    let text = "a 1 1.000000: x:start: n=1\na 1 2.000000: y:start: n=1";
    read(text, "").notes("`x:start` and `y:start` were both read as `start`");
    read(text, "on y:start -> e").gives(&["2000000000 e"]);
}

#[test]
fn babeltrace_values_nest() {
    let line = r#"[1.000000000] (+?.?????????) box:my app:(4200) app:tick: { cpu_id = 1 }, { tid = 1 }, { tid = 2, v = [ [0] = 1, [1] = -2 ], s = "a\", b = }: {", p = { x = 0x1F, none = [ ] }, state = ( "ON" : container = 3 ), u = { 4 } }"#;
    read(line, "").is(Format::Babeltrace).gives(&["1000000000 tick"]).notes("2>&1");
    assert_fields(line, &[("common_host", "box"), ("cpu_id", "1"), ("tid", "2"), ("v[1]", "-2"), ("u", "4")]);
    assert_fields(line, &[("s", "a\", b = }: {"), ("p.x", "0x1F"), ("state", "3"), ("state.label", "ON")]);
}

#[test]
fn babeltrace_may_lack_a_host_a_delta_fields_or_a_clock() {
    let text = "[1700000000.000341200] a:b c: { n = 1 }\n[1700000000.000341201] box my event: \n\
                [1700000000.000341202] my event: { }";
    let expected = ["1700000000000341200 x", "1700000000000341201 y", "1700000000000341202 y"];
    read(text, "on 'a:b c' -> x\non 'my event' -> y").gives(&expected);
    read("[2023-11-14 22:13:20.000341200] (+?.?????????) e: { }", "").gives(&["1700000000000341200 e"]);
    assert_refused("e: { at = 7 }", "", 1, "no time");
    read("e: { at = 7 }", "time at in ms\non e -> e").gives(&["7000000 e"]);
}

#[test]
fn babeltrace_passes_midnight_but_not_a_change_of_zone() {
    let after = |next: &str| format!("[23:59:59.000000000] (+?.?????????) a: {{ }}\n{next} b: {{ }}");
    let first = "86399000000000 a";
    read(&after("[00:00:01.000000000] (+2.000000000)"), "").gives(&[first, "86401000000000 b"]);
    read(&after("[00:00:01.000000000] (+86402.000000000)"), "").gives(&[first, "172801000000000 b"]);
    read(&after("[00:00:01.000000000]"), "").gives(&[first, "86401000000000 b"]).notes("midnight");
    read(&after("[00:00:01.000000000] (+0.500000000)"), "").gives(&[first, "86401000000000 b"]);
    for jump in
        ["[01:00:01.000000000] (+2.000000000)", "[23:00:01.000000000] (+2.000000000)", "[23:00:01.000000000]"]
    {
        assert_refused(&after(jump), "", 2, "--clock-seconds");
    }
}

#[test]
fn can_frames_come_in_every_kind() {
    for (frame, event, fields) in [
        (
            "1A0#0102AABB",
            "frame 416",
            &[("id", "0x1A0"), ("len", "4"), ("data[2]", "170"), ("extended", "0")][..],
        ),
        ("000001A0#", "frame 2147484064", &[("id", "0x1A0"), ("len", "0"), ("extended", "1")]),
        ("18FEF100#R", "remote_frame 2566844672", &[("id", "0x18FEF100"), ("len", "0")]),
        ("1A0#R8_9 T", "remote_frame 416", &[("len", "8"), ("direction", "T")]),
        ("20000004#0004000000000000", "error_frame", &[("id", "0x4"), ("extended", "0")]),
        (
            "1A0##1AABB R",
            "frame 416",
            &[("kind", "fd"), ("flags", "1"), ("data", "AABB"), ("direction", "R")],
        ),
        ("1A0#1122334455667788_E", "frame 416", &[("len", "8"), ("data[7]", "136")]),
        (
            "45123#81:00:12345678#1122",
            "frame 291",
            &[("kind", "xl"), ("vcid", "69"), ("flags", "129"), ("len", "2")],
        ),
    ] {
        let line = format!("(1700000000.000341917)   can0 {frame}");
        read(&line, "").is(Format::Candump).gives(&[&format!("1700000000000341917 {event}")]);
        assert_fields(&line, fields);
        assert_fields(&line, &[("interface", "can0")]);
    }
}

#[test]
fn unreadable_lines_are_counted() {
    let text = "(1.000000) can0 1A0#\n(2.000000) can0 1A0#123\n(3.000000) can0 1A#12\n(4.0";
    let note = "3 lines could not be read as candump; the first is `(2.000000) can0 1A0#123`";
    read(text, "").gives(&["1000000000 frame 416"]).notes(note);
    let deep = format!("[1.000000000] e: {{ }}\n[2.000000000] e: {}", "{ a = ".repeat(5000));
    read(&deep, "").gives(&["1000000000 e"]).notes("1 line could not");
}

#[test]
fn a_line_cut_anywhere_is_no_panic() {
    for line in [
        "  é-1 (  1) [002] d..2. 1.000352: (+1) sched_switch: prev_comm=é prev_pid=1 [a=é] ==> é:1 [1]",
        "  é 1/2 [002] 1.000352: 5 sched:sched_wakeup: é:1 [1] CPU:1",
        "[09:15:02.000352917] (+0.000011717) é:(1) é: { é = [ [0] = ( \"é\\é\" : container = 1 ) ] }",
        "(1.000000) é 1A0##1AABB R",
    ] {
        let mut options = options("");
        options.format = Some(read(line, "").format);
        for (at, _) in line.char_indices() {
            for text in [&line[..at], &line[at..], &format!("{}é{}", &line[..at], &line[at..])] {
                assert!(try_read(text, &options).map_or(0, |read| read.items.len()) <= 1);
            }
        }
    }
}
