//! Files as instruments, data frames, system logs and tracers' options leave them.

use rtrv_trace::{Format, Item, Trace};

use crate::{assert_fields, assert_refused, options, read};

/// The last event's time, and how the trace would write that.
#[track_caller]
fn last_time(text: &str, mapping: &str) -> (u64, Option<String>) {
    let (mut trace, mut times) = (Trace::new(text.as_bytes(), &options(mapping)).unwrap(), Vec::new());
    while let Some(Item::Event(event)) = trace.next_item().unwrap() {
        times.push(event.time);
    }
    let last = times[times.len() - 1];
    (last.since(times[0]).as_nanos(), trace.notation().time(last))
}

#[test]
fn a_time_is_read_alike_in_a_column_and_through_a_mapping() {
    for (first, second, apart, shown) in [
        ("-0.001", "-2.5e-4", 750_000, Some("-250us")),
        ("-20", "0,5", 20_500_000_000, Some("500ms")),
        ("1", "2", 1_000_000_000, None),
        ("0 days 23:59:59", "1 days 00:00:00.050000", 1_050_000_000, Some("1d 00:00:00.05")),
        ("-1 day, 23:59:59.5", "0:00:01", 1_500_000_000, Some("00:00:01")),
        ("23:59:59,500", "00:00:00,250", 750_000_000, Some("1d 00:00:00.25")),
        ("Dec 31 23:59:59", "Jan  1 00:00:00.5", 1_500_000_000, Some("Jan 01 00:00:00.5")),
        ("Feb 28 23:59:59", "Mar 01 00:00:01", 2_000_000_000, Some("Mar 01 00:00:01")),
        ("Feb 29 23:59:59", "Mar 01 00:00:01", 2_000_000_000, Some("Mar 01 00:00:01")),
        (
            "2024-03-01T14:30:05+01:00",
            "2024-03-01T14:30:05.25+01:00",
            250_000_000,
            Some("2024-03-01T14:30:05.25+01:00"),
        ),
        ("2024-03-01 14:30:05", "2024-03-01 14:30:06", 1_000_000_000, Some("2024-03-01T14:30:06")),
    ] {
        let (rows, expected) = (format!("{first};a\n{second};a\n"), (apart, shown.map(str::to_owned)));
        assert_eq!(last_time(&format!("time_s;event\n{rows}"), ""), expected);
        assert_eq!(last_time(&format!("seen;what\n{rows}"), "time seen in s\non * -> a"), expected);
        assert_eq!(last_time(&rows, "pattern '(?<time>.*);(?<event>.*)'\ntime time in s"), expected);
    }
    assert_refused("time_s,event\n0,a\n-1,a", "", 3, "negative");
}

#[test]
fn a_rule_reads_numbers_as_a_table_does() {
    let text = "time_ns;v\n0;0,1\n1;4,5\n2;1.5e-05\n3;\n4;1e300\n5;NaN\n6;-inf\n7;1 234,5\n8;+3";
    read(text, "on * when v >= 3 -> high\non * when v < 2e-5 -> low")
        .gives(&["1 high", "2 low", "4 high", "6 low", "7 high", "8 high"]);
    assert_refused("time_ns;v\n0;1,234", "on * when v > 3 -> a", 2, "thousands separator");
}

#[test]
fn a_mapping_is_told_when_it_must_name_the_time() {
    read("frame.time_epoch\tip.src\n1.500000000\t192.0.2.1", "on * -> a").gives(&["1500000000 a"]);
    assert_refused("seen\tip.src\n1.5\t192.0.2.1", "on * -> a", 1, "`time FIELD`");
}

#[test]
fn a_system_calls_numbers_are_hexadecimal_and_its_errors_negative() {
    let mapping =
        "on sys_enter_write when fd == 16 && count == 3 -> write\non sys_exit_write when ret == -11 -> again";
    for (start, lines) in [
        (
            "a-1 [001] ..... 1.000000:",
            ["sys_write(fd: 10, buf: 7ffd1000, count: 3)", "sys_write -> 0xfffffffffffffff5"],
        ),
        (
            "a-1 [001] ..... 1.000000:",
            [r#"sys_write(fd: 0x10, buf: 0x7ffd (61:3d) "a=1, fd: 2", count: 3)"#, "sys_write -> 0xfffffff5"],
        ),
        (
            "a 1 [001] 1.000000:",
            [
                "syscalls:sys_enter_write: fd: 0x00000010, count: 0x03",
                "syscalls:sys_exit_write: 0xfffffffffffffff5",
            ],
        ),
    ] {
        read(&lines.map(|line| format!("{start} {line}\n")).concat(), mapping)
            .gives(&["1000000000 write", "1000000000 again"]);
    }
}

#[test]
fn tracers_options_change_no_field() {
    let line =
        "<idle>-0 [001] d..3. 51.968760: sched_waking: comm=ksoftirqd/1 pid=0x23 (35) prio=0xffffffff (-1)";
    assert_fields(line, &[("pid", "35"), ("prio", "-1"), ("comm", "ksoftirqd/1")]);
    let line = "cyclictest 21551   999.777739826: PERF_RECORD_SWITCH OUT preempt   ";
    read(line, "").is(Format::Perf).gives(&["999777739826 PERF_RECORD_SWITCH"]);
    assert_fields(line, &[("direction", "OUT"), ("preempt", "1"), ("common_pid", "21551")]);
}

#[test]
fn a_systrace_page_holds_its_trace_among_long_scripts() {
    let script =
        format!("<script>{}/^# tracer: /</script>\n{}", "x".repeat(200_000), "<p>x</p>\n".repeat(200));
    let page = format!(
        "<!DOCTYPE html>\n{script}<script>\n# tracer: nop\n a-1 [000] 1.000000: beat: x\n  </script>\n{script}"
    );
    read(&page, "").is(Format::Ftrace).gives(&["1000000000 beat"]).read_every_line();
    assert_refused(&format!("<html>\n{script}"), "", 1, "holds no trace");
}

#[test]
fn a_tools_own_binary_file_is_refused_with_the_way_to_its_text() {
    for (start, words) in [
        ("\x17\x08Dtracing6\0", "trace-cmd report -t"),
        ("PERFILE2\0", "perf script"),
        ("#ROSBAG V2.0\n", "ROS 1"),
    ] {
        assert_refused(start, "", 0, words);
    }
}
