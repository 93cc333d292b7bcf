//! The CSV reader on good and bad files.

use std::io::{self, BufRead, BufReader, Read};

use rtrv_trace::{CsvReader, MAX_LINE_BYTES, ReadError};

fn read(input: impl BufRead) -> Result<Vec<(u64, String, Option<u64>)>, ReadError> {
    let (mut reader, mut events) = (CsvReader::new(input)?, Vec::new());
    while let Some(event) = reader.next_event()? {
        events.push((event.time.as_nanos(), event.name.to_owned(), event.key));
    }
    Ok(events)
}

#[test]
fn ordinary_ways_of_saving_make_no_difference() {
    let expected = [(0, "open".to_owned(), Some(7)), (12, "flush".to_owned(), None)];
    for text in [
        "time_ns,event,key\n0,open,7\n12,flush,\n",
        "time_ns,event,key\n0,open,7\n12,flush",
        "\u{feff}time_ns,event,key\r\n0,open,7\r\n12,flush,\r\n",
        "\u{feff}\n \ntime_ns , event,\tkey\n\n 0, open\u{a0}, 7 \n\r\n12 ,flush, \n\n",
        "\"Time_ns\",\"Event\",\"Key\",\n\"0\", \"open\",\"7\",\n12,\"flush\",\"\",\n",
    ] {
        assert_eq!(read(BufReader::with_capacity(2, text.as_bytes())).unwrap(), expected, "{text:?}");
    }
}

#[test]
fn the_largest_values_and_quoted_commas_are_read() {
    let text = format!("time_ns,event,key\n{},\"a,b\",{}\n", i64::MAX, u64::MAX);
    assert_eq!(read(text.as_bytes()).unwrap(), [(i64::MAX as u64, "a,b".to_owned(), Some(u64::MAX))]);
}

#[test]
fn a_fault_has_its_line_and_cause() {
    let cases: [(&[u8], u64, &str); 18] = [
        (b"", 1, "empty"),
        (b"0,request\n", 1, "found `0,request`"),
        (b"\ntime_ms,event\n", 2, "header"),
        (b"time_ns\n", 1, "header"),
        (b"time_ns,event,value\n", 1, "header"),
        (b"time_ns,event\r0,a\r", 1, "header"),
        (b"\xff\xfet\0i\0", 1, "UTF-8"),
        (b"time_ns,event\n\n1.5,a\n", 3, "`1.5` is not a whole number"),
        (b"time_ns,event\n,a\n", 2, "not a whole number"),
        (b"time_ns,event\n-1,a\n", 2, "negative"),
        (b"time_ns,event\n9223372036854775808,a\n", 2, "too large"),
        (b"time_ns,event\n1\n", 2, "no event"),
        (b"time_ns,event\n1,a,7\n", 2, "more cells"),
        (b"time_ns,event\n1,\"a\n", 2, "quotation mark"),
        (b"time_ns,event\n1,a\"b\"\n", 2, "quotation mark"),
        (b"time_ns,event\n1,a\n2,\xe9\n", 3, "UTF-8"),
        (b"time_ns,event,key\n1,a,-1\n", 2, "key `-1`"),
        (b"time_ns,event,key\n1,a,18446744073709551616\n", 2, "key"),
    ];
    for (text, line, cause) in cases {
        let error = read(text).unwrap_err();
        assert!(error.line() == line && error.to_string().contains(cause), "{cause}: {error:?}");
    }
}

#[test]
fn the_line_limit_is_exact_and_ends_an_endless_line() {
    for ending in ["", "\n", "\r\n"] {
        let trace = |length| format!("time_ns,event\n1,{}{ending}", "a".repeat(length - 2));
        assert_eq!(read(trace(MAX_LINE_BYTES).as_bytes()).unwrap().len(), 1);
        assert_eq!(read(trace(MAX_LINE_BYTES + 1).as_bytes()).unwrap_err().line(), 2);
    }
    let endless = BufReader::new(b"time_ns,event\n".chain(io::repeat(b'1')));
    assert!(read(endless).unwrap_err().to_string().contains("limit of 65536 bytes"));
}
