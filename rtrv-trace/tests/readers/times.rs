use rtrv_core::Duration;
use rtrv_trace::ReadOptions;

use super::{notes, read, read_with, refuses};

fn table(header: &str, delimiter: char, times: &[&str]) -> String {
    let rows: String = times.iter().map(|time| format!("\"{time}\"{delimiter}a\n")).collect();
    format!("{header}{delimiter}event\n{rows}")
}

fn times(header: &str, delimiter: char, times: &[&str]) -> Vec<u64> {
    read(table(header, delimiter, times)).unwrap().iter().map(|row| row.0).collect()
}

#[test]
fn times_are_exact() {
    for (header, text, nanos) in [
        ("time_s", "1700000000.000341201", 1_700_000_000_000_341_201),
        ("time_s", "1.700000000000341201E+09", 1_700_000_000_000_341_201),
        ("time_s", "0.30000000000000004", 300_000_000),
        ("time_s", "0.7999999999999999", 800_000_000),
        ("time_s", "5.551115123125783e-17", 0),
        ("time_ns", "300000000.00000006", 300_000_000),
        ("time_ns", "1.2e7", 12_000_000),
        ("time_ns", "1.234.567", 1_234_567),
        ("time_ns", "12,34,567", 1_234_567),
        ("time_ms", "1.234,5", 1_234_500_000),
        ("time_ms", "1\u{202f}234.5", 1_234_500_000),
        ("time_ms", "+.5", 500_000),
        ("time_ms", "-0.0", 0),
        ("time_ms", "2 s", 2_000_000_000),
        ("Time [mS]", "2", 2_000_000),
        ("timestampUs", "2", 2_000),
        ("Elapsed time in minutes", "0.25", 15_000_000_000),
        ("time", "16.5 ms", 16_500_000),
        ("time", "2023-11-14T22:13:20.000341201Z", 1_700_000_000_000_341_201),
        ("time", "2023-11-15 03:43:20,5+05:30", 1_700_000_000_500_000_000),
        ("time", "20231114T141320-0800", 1_700_000_000_000_000_000),
        ("time", "2024-02-29 00:00:00", 1_709_164_800_000_000_000),
        ("time", "2100-03-01 00:00 UTC", 4_107_542_400_000_000_000),
        ("time", "1:02:03.5", 3_723_500_000_000),
    ] {
        assert_eq!(times(header, ',', &[text]), [nanos], "{text}");
    }
    assert_eq!(read("Date,Time,Event\n1970-01-02,00:00:01,a\n").unwrap()[0].0, 86_401_000_000_000);
}

#[test]
fn a_doubtful_time_is_refused() {
    for (header, text, cause) in [
        ("time", "5", "--time-unit"),
        ("time (ticks)", "5", "--time-unit"),
        ("time_ns", "1.5", "not a whole number"),
        ("time_ns", "1.234", "thousands separator"),
        ("time_ms", "1,234", "thousands separator"),
        ("time", "1969-12-31T23:59:59Z", "before 1970"),
        ("time_ns", "1.7E+18", "lost its last digits"),
        ("time_us", "1.23457e+06", "lost its last digits"),
        ("time_s", "1700000000000", "too large"),
        ("time_s", "1 2", "not a number"),
        ("time_s", "5 m", "not a number"),
        ("time", "01/02/2024 10:00:00", "year first"),
        ("time", "01.02.2024 10:00:00", "year first"),
        ("time", "2023-02-29T10:00:00", "ISO 8601"),
        ("time", "2024-02-01 10:00:00 CET", "ISO 8601"),
        ("time", "13:20.5", "ISO 8601"),
    ] {
        for part in [text, cause] {
            refuses(table(header, ',', &[text]), 2, part);
        }
    }
    refuses(table("time", ',', &["2024-02-01 10:00:00Z", "2024-02-01 10:00:01"]), 3, "without a zone");
    refuses(table("time_ms", ';', &["0,5", "1.5"]), 3, "decimal mark");
}

#[test]
fn other_rows_settle_an_ambiguous_separator() {
    assert_eq!(times("time_us", '\t', &["0,5", "1,234"]), [500, 1_234]);
    assert_eq!(times("time_us", '\t', &["1,234", "2,345", "12,5"]), [1_234, 2_345, 12_500]);
    assert_eq!(times("time_us", '\t', &["1,234", "1,000,000"]), [1_234_000, 1_000_000_000]);
    assert_eq!(times("time_us", ';', &["1.234", "1.234,5"]), [1_234_000, 1_234_500]);
    assert_eq!(times("time_us", ';', &["1.234", "1235"]), [1_234, 1_235_000]);
    assert_eq!(times("time_us", ',', &["1.234"]), [1_234]);
    refuses(table("time_us", ';', &["1.234", "2.345"]), 2, "thousands separator");
}

#[test]
fn assumptions_are_noted() {
    assert!(notes("time_ms;event\n1,234;a\n").contains("`1,234` on line 2"));
    assert_eq!(notes("time_ms;event\n1,234;a\n1,5;a\n"), "");
    assert!(notes("time_s,event\n0.5,a\n0.5166666666667,a\n").contains("nanosecond: 1"));
    assert!(notes("time_ns,event\n1.23E+07,a\n").contains("lost digits"));
}

#[test]
fn the_option_gives_a_unit_but_overrules_none() {
    let mut options = ReadOptions::default();
    options.time_unit = Some(Duration::from_millis(1));
    let first = |text: &str| read_with(text.as_bytes(), &options).map(|(rows, _)| rows[0].0);
    assert_eq!(first("time,event\n2,a\n").unwrap(), 2_000_000);
    assert_eq!(first("time_ms,event\n2,a\n").unwrap(), 2_000_000);
    assert_eq!(first("time,event\n2us,a\n").unwrap(), 2_000);
    assert!(first("time_us,event\n2,a\n").unwrap_err().to_string().contains("--time-unit says 1ms"));
}
