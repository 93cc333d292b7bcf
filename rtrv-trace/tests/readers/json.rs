use super::{read, refuses, sample};

#[test]
fn ordinary_ways_of_writing_make_no_difference() {
    for (first, second) in [
        (r#"{"time_ns":0,"event":"open","key":7}"#, r#"{"time_ns":1500000,"event":"flush"}"#),
        (
            r#" { "Key": "7", "Event": "\u006fpen", "timeMs": 0.0 },"#,
            r#"{"event":"flush","key":null,"time_s":15e-4}"#,
        ),
        (
            r#"{"ts":"0 ms","event":{"name":"open","key":7.0},"a":[{}]}"#,
            r#"{"time":{"us":"1500"},"name":"flush"}"#,
        ),
    ] {
        assert_eq!(read(format!("{first}\n{second}\n")), sample(), "{first}");
        assert_eq!(read(format!("\u{feff}# run 3\r\n{first}\r\n\r\n{second}")), sample(), "{first}");
    }
}

#[test]
fn numbers_keep_all_their_digits() {
    let rows = read(r#"{"time_s":1700000000.000341201,"event":"a","key":18446744073709551615}"#).unwrap();
    assert_eq!(rows, [(1_700_000_000_000_341_201, "a".to_owned(), Some(u64::MAX))]);
    assert_eq!(read(r#"{"time_ms":1.234,"event":"a"}"#).unwrap()[0].0, 1_234_000);
}

#[test]
fn a_fault_has_its_line_and_cause() {
    for (line, cause) in [
        (r#"{"time":1,"event":"a"}"#, "--time-unit"),
        (r#"{"time_ms":null,"event":"a"}"#, "no time"),
        (r#"{"time_ms":"1,234","event":"a"}"#, "thousands"),
        (r#"{"time_ms":1}"#, "no `event`"),
        (r#"{"time_ms":1,"event":["a"]}"#, "not a name"),
        (r#"{"time_ms":1,"time_ms":2,"event":"a"}"#, "both"),
        (r#"{"time_ms":1,"event":"a","key":1.5}"#, "key `1.5`"),
        (r#"{"time_ms":1,"event":"a"}{"time_ms":2,"event":"a"}"#, "one whole JSON object"),
        (r#"{"time_ms":1,"eve"#, "one whole JSON object"),
    ] {
        refuses(format!("{{\"time_ms\":0,\"event\":\"a\"}}\n{line}\n"), 2, cause);
    }
}

#[test]
fn objects_may_be_in_an_array_and_span_lines() {
    let (object, indented) =
        (r#"{"time_ms":0,"event":"a","note":"]}\"{"}"#, "{\n \"time_ms\": 0,\n \"event\": \"a\"\n}");
    for (text, count) in [
        (format!("[{object}]"), 1),
        (format!("\u{feff}[\r\n{object},\r\n{indented}\r\n]\r\n"), 2),
        (format!("{indented}\n{indented}"), 2),
        (format!("[{}]", [object; 5000].join(",")), 5000),
    ] {
        assert_eq!(read(text), Ok(vec![(0, "a".to_owned(), None); count]));
    }
    refuses(format!("[\n{object},\n7]"), 3, "expected a JSON object");
    refuses(format!("[\n{object},\n{{\"time_ms\""), 3, "does not end");
}

#[test]
fn chromes_trace_events_count_in_microseconds() {
    let events = r#"{"name":"process_name","ph":"M","pid":1},{"name":"job","ph":"B","ts":1.5,"pid":1},
        {"name":"job","ph":"E","ts":4,"pid":1},{"ph":"E","ts":5,"pid":1}"#;
    let expected =
        [(1500, "job"), (4000, "job_end"), (5000, "end")].map(|(time, name)| (time, name.to_owned(), None));
    for text in [
        format!("[{events}"),
        format!(r#"{{"other":{{"a":[1]}}, "traceEvents" : [{events}], "more":[{{}}]}}"#),
    ] {
        assert_eq!(read(text), Ok(expected.to_vec()));
    }
}
