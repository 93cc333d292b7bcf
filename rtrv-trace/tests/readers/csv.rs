use super::{notes, read, refuses, sample};

#[test]
fn ordinary_ways_of_saving_make_no_difference() {
    for text in [
        "time_ns,event,key\n0,open,7\n1500000,flush,\n",
        "time_ns,event,key\n0,open,7\n1500000,flush",
        "time_ns,event,key\r0,open,7\r1500000,flush,\r\x1a",
        "time_ns,event,key\r\r\n0,open,7\r\r\n1500000,flush,\x1a",
        "\u{feff}time_ns,event,key\r\n0,open,7\r\n1500000,flush,\r\n",
        "\u{feff}\n \ntime_ns , event,\tkey\n\n 0, open\u{a0}, 7 \n\r\n1500000 ,flush, \n\n",
        "\"Time_ns\",\"Event\",\"Key\",\n\"0\", \"open\",\"7\",\n\"1,500,000\",\"flush\",\"\",\n",
        "Time (ms);Event;Key\n0;open;7,0\n1,5;flush;\n",
        "sep=;\nTIME_US;EVENT;KEY\n0;open;0x7\n1 500;flush;NA\n",
        "KEY\tTimestamp [µs]\tEvent Name\n007\t0\topen\n\t1'500\tflush\n",
        "| t/s | name | instance |\n|---|---|---|\n| 0 | open | 7.0 |\n| 1.5e-3 | flush | |\n",
        "Bench 3, Monday\n,,\n# by hand\ntimeMs,event,key\n,,\n0,open,'7\n# pause\n1.5,'flush',\n,,\n",
        "```csv\ntime,event,key\n[ms],-,-\n0,open,7\n1.5,flush,\n```\n",
        "time_ms,event,key\n-,-,-\n0,open,7\n1.5,flush,\n",
        "# time_ms,event,key\n0,open,=\"7\"\n1.5,flush,\n",
        ",note,time,event,key,\n0,\"a,\n\n\"\"b\"\"\",0 ms,open,7,\n#1,5\" disk,1500us,flush,,\n",
        "time_ms,event,key\n0,open,7\ntime_ms,event,key\n1.5,flush,\n",
        "time_ms,event,key\n0,open,7\n\u{feff}event;time_us\nflush;1500\n",
        "time_ms,event,key,name,type,response time (ms)\n0,open,7,a,b,9\n1.5,flush,,c,d,9\n",
    ] {
        assert_eq!(read(text), sample(), "{text:?}");
    }
}

#[test]
fn encodings_make_no_difference() {
    let text = "time (µs),event,key,note\r\n0,open,7,😀\r\n1500,flush,,é\r\n";
    for unit in [u16::to_le_bytes, u16::to_be_bytes] {
        let saved = |mark: &str| format!("{mark}{text}").encode_utf16().flat_map(unit).collect::<Vec<_>>();
        assert_eq!(read(saved("\u{feff}")), sample());
        refuses(saved(""), 1, "UTF-16 without a byte order mark");
    }
    assert_eq!(read(b"time (\xb5s),event,key,note\n0,open,7,\xe9\n1500,flush,,\x80\n"), sample());
    assert_eq!(read(b"time,event,key\n0\xb5s,open,7\n1500 \xb5s,flush,\n"), sample());
    refuses(b"time_ns,event\n2,\x80\xe9", 2, "Windows-1252");
    refuses(b"time_ns,event\n1\xa0500,open", 2, "Windows-1252");
}

#[test]
fn the_largest_values_and_quoted_commas_are_read() {
    let (time, key) = (i64::MAX as u64, u64::MAX);
    let rows = read(format!("time_ns,event,key\n{time},\"a,b\",{key}\n{time},c,{key}\n")).unwrap();
    assert_eq!(rows, [(time, "a,b".to_owned(), Some(key)), (time, "c".to_owned(), Some(key))]);
}

#[test]
fn a_faulty_header_has_its_line_and_cause() {
    refuses("", 1, "empty");
    refuses("0,request\n", 1, "found `0,request`");
    refuses("\ntime_ns\n", 2, "header");
    refuses("delta_time_ms,event\n", 1, "header");
    refuses("time_100ns,event\n", 1, "header");
    refuses("time_ms,timestamp,event\n", 1, "both `time_ms` and `timestamp`");
    refuses("time_ms,name,label\n", 1, "both `name` and `label`");
    refuses(b"\x7fELF\0\0", 1, "not text");
}

#[test]
fn a_faulty_row_has_its_line_and_cause() {
    for (row, cause) in [
        (",a,", "no time"),
        ("1", "no event"),
        ("1,,", "no event"),
        ("1,a,7,8", "more cells"),
        ("1,\"a\n2,b", "never closed"),
        ("1,\"a\n2,\"b\"", "quotation mark"),
        ("1,a\"b\",", "quotation mark"),
        ("1,a,-1", "key `-1`"),
        ("1,a,7.5", "key `7.5`"),
        ("1,a,1.23457E+15", "key `1.23457E+15`"),
        ("1,a,18446744073709551616", "key"),
        ("9223372036854775808,a,", "too large"),
        ("us,,", "this row says `us`"),
        ("#DIV/0!,a,", "`#DIV/0!` is not a number"),
        ("Total,2,", "`Total`"),
        ("#REF!,a,", "`#REF!`"),
        ("#####,a,", "`#####`"),
    ] {
        refuses(format!("time_ns,event,key\r\n0,a,1\r\n\r\n0,a,1\r\n{row}\r\n"), 5, cause);
    }
}

#[test]
fn what_is_passed_over_is_noted() {
    assert_eq!(notes("# comment\nsep=,\ntime_ms,event,note\n1,a,b\n"), "");
    assert!(notes("\n0,a\ntime_ms,event\n1,a\n").contains("`0,a` on line 2"));
    assert!(notes("time_ms,event,node_id\n1,a,3\n").contains("`node_id` was not read"));
}

#[test]
fn the_fast_way_agrees_with_the_general_one() {
    let mut random = fastrand::Rng::with_seed(7);
    let pieces =
        ["0", "7", "1234", "99999999", ".", ",", ";", "a", "é", "#", "'", "\"", " ", "-", "\r", "//", "|"];
    let mut accepted = 0;
    for round in 0..6000 {
        let mut cell = |usual: &str| match random.u8(..4) {
            0 => (0..random.u8(..4)).map(|_| pieces[random.usize(..pieces.len())]).collect(),
            1 => format!("{}\"{usual}\"", &" "[random.usize(..2)..]),
            _ => usual.to_owned(),
        };
        let (time, event, key, note) = (cell("123456789.25"), cell("a_long_name"), cell("12"), cell("x y"));
        let text = match round % 3 {
            0 => format!("time_ms,event,key,note\n0.5,a,1,x\n{time},{event},{key},{note}\n"),
            1 => format!("note|key|event|time_s\nx|1|a|0.5\n{note}|{key}|{event}|{time}\r\n"),
            _ => format!("event;time_us;key\na;0.5;1\n{event};{time};{key}\n"),
        };
        accepted += usize::from(read(text).is_ok());
    }
    assert!(accepted > 3000, "{accepted}");
}
