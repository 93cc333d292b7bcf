//! What rules mean, what a mapping refuses, and plain logs.

use rtrv_trace::{Format, Mapping};

use crate::{assert_refused, options, read, try_read};

const LINE: &str = "a-1 [000] 1.000000: e: n=010 low=-3 mask=0x1F bare=1f word=R+ heat=36.5";

#[test]
fn conditions_hold_exactly_to_their_bounds() {
    for (holds, fails) in [
        ("n == 10", "n == '10'"),
        ("n != 11", "n != 0xA"),
        ("n <= 10 && n >= 10", "n < 10"),
        ("n > 9 && n < 11", "n > 10"),
        ("low in -3..=-3", "low in -2..=5"),
        ("n not in 0..=9", "n not in 0..=10"),
        ("word in {S, 'R+', 0}", "word in {R, 0}"),
        ("n in {R, 10}", "n not in {R, 10}"),
        ("mask & 0x10 != 0", "mask & 0x20 != 0"),
        ("hex(bare) >> 4 + 1 == 2", "hex(n) == 10"),
        ("heat > 36.49 && heat == 36.50", "heat > 36.5"),
        ("low < -2.5", "low < -3.5"),
        (r"word ~ '^R\+$'", "word !~ 'R'"),
        ("has n && lacks other", "has other && other == 1"),
        ("other|n == 10", "low|n == 10"),
    ] {
        read(LINE, &format!("on e when {holds} -> yes\non e when {fails} -> no")).gives(&["1000000000 yes"]);
    }
}

#[test]
fn a_line_gives_events_in_the_order_of_the_rules() {
    let mapping =
        "\u{feff}on e->b key n - 7 // why\r\n\r\non * -> a key mask & 0xF; # why\r\non f, e -> $word";
    read(LINE, mapping).gives(&["1000000000 b 3", "1000000000 a 15", "1000000000 R+"]);
}

#[test]
fn groups_of_a_condition_are_fields() {
    let mapping = r"on tracing_mark_write when common_text ~ '(?<what>\w+) #(?<n>\d+)' -> $what key n";
    read("a-1 [000] 1.000000: tracing_mark_write: begin #4", mapping).gives(&["1000000000 begin 4"]);
}

#[test]
fn a_field_that_is_missing_or_unfit_names_both_lines() {
    let text = format!("# tracer: nop\n\n{LINE}");
    for (rule, words) in [
        ("on e -> e key pid|tid", "line 2 of the mapping needs the field `pid|tid`"),
        ("on e when other != 1 -> e", "`other`"),
        ("on e -> $other", "`other`"),
        ("on e -> e time other in ms", "`other`"),
        ("on e when bare == 31 -> e", "hex(bare)"),
        ("on e when word < 3 -> e", "needs a number"),
        ("on e -> e key n - 11", "the key `-1`"),
        ("on e -> e key heat", "whole number"),
        ("on e -> e time n", "no unit"),
    ] {
        assert_refused(&text, &format!("\n{rule}"), 3, words);
    }
}

#[test]
fn idle_rules_and_unmatched_lines_are_noted() {
    let read = read(&format!("{LINE}\n{LINE}\na-1 [000] 2.000000: f: n=1"), "on f -> f\non g -> g");
    let expected =
        "2 lines matched no rule of the mapping: `e` (2)\nthe rule on line 2 of the mapping never matched";
    assert_eq!(read.notes, expected);
}

#[test]
fn a_wrong_mapping_is_refused_with_line_and_cause() {
    for (text, words) in [
        ("when a -> b", "expected `on`, `pattern` or `time`, found `when`"),
        ("on a -> b kye pid", "found `kye`"),
        ("on a -> b key x key y", "one `key`"),
        ("on a", "`->`"),
        ("on a -> b:c", "found `:c`"),
        ("on a when x = 1 -> b", "`==`"),
        ("on a when x in 5..=1 -> b", "empty"),
        ("on a when x in 1..5 -> b", "found `1..5`"),
        ("on a when x in {1, 2 -> b", "`}`"),
        ("on a -> b key job(id)", "no rule carries a key to `job`"),
        ("on a -> b key id carry next", "as in `job(id)`"),
        ("on a -> b set x = bits(data, 0, 65)", "1 to 64 bits"),
        ("on a when x == 1A0 -> b", "found `1A0`"),
        ("on a when x & 1 == R -> b", "text"),
        ("on a when x ~ '(' -> b", "regular expression"),
        ("on a when x == 'R -> b", "not closed"),
        ("time t in days", "a unit"),
        ("pattern '(?<event>.*)'", "(?<time>"),
        ("pattern '(?<time>.*)'", "(?<event>"),
        ("on a -> b\npattern '(?<time>.*)'", "`on *`"),
    ] {
        let error = Mapping::parse(&format!("# first\n{text}")).unwrap_err();
        assert!(error.line() == 2 && error.to_string().contains(words), "{text}: {error}");
    }
    assert!(Mapping::parse("# nothing").unwrap_err().to_string().contains("empty"));
    assert_eq!(Mapping::parse("time a\ntime b").unwrap_err().line(), 2);
}

const LOG: &str = r"pattern '^\[(?<time>.*)\] (?<event>\w+)( (?<key>\w+))?'";

#[test]
fn a_log_needs_only_a_pattern() {
    let read = read("[1.5] a 0x10\nnoise\n[2 s] b", &format!("{LOG}\ntime time in ms")).is(Format::Log);
    assert_eq!(read.notes, "1 line did not fit the mapping's pattern; the first is `noise`");
    read.gives(&["1500000 a 16", "2000000000 b"]);
    assert_refused("noise\n[15] a", LOG, 2, "no unit");
}

#[test]
fn a_logs_times_are_dates_or_times_of_day() {
    read("[2023-11-14T23:13:20.000341201+01:00] a", LOG).gives(&["1700000000000341201 a"]);
    let expected = ["86399500000000 a", "86400250000000 b", "86399900000000 c", "86401000000000 d"];
    let text = "[23:59:59,500] a\n[00:00:00.25] b\n[23:59:59.9] c\n[00:00:01] d";
    read(text, LOG).gives(&expected).notes("midnight");
}

#[test]
fn a_pattern_and_a_log_go_together() {
    for (format, mapping) in [(Format::Log, ""), (Format::Log, "on a -> b"), (Format::Perf, LOG)] {
        let mut options = options(mapping);
        options.format = Some(format);
        assert!(try_read(LINE, &options).unwrap_err().to_string().contains("`pattern`"));
    }
}

#[test]
fn rules_apply_to_tables_and_json() {
    let mapping = "on * when level > 2 -> high key node\non absent -> absent";
    let json = "{\"time_ms\":1,\"level\":3,\"node\":7}\n{\"time_ms\":2,\"level\":1,\"node\":7}";
    for text in ["time_ms,level,node\n1,3,7\n2,1,7", json] {
        read(text, mapping).gives(&["1000000 high 7"]).notes("1 line matched no rule").notes("never matched");
    }
}
