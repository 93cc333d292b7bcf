use std::io::{self, BufReader, Read, Write};

use flate2::write::GzEncoder;
use rtrv_trace::{MAX_LINE_BYTES, ReadOptions, Trace, decompressed};

use super::{read, read_with, refuses, sample};

/// A pipe whose writer has nothing more to say yet.
struct Silent;

impl Read for Silent {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        panic!("the reader waited for more than it needs")
    }
}

#[test]
fn an_event_comes_as_soon_as_its_line_ends() {
    for text in [
        "time_ms,event\n1.234,a\n",
        "time_ms\tevent\r\n1.234\ta\r\n",
        "title\rtime_ms;event\r1,234;a\r",
        "{\"time_ms\":1,\"event\":\"a\"}\n",
    ] {
        let input = decompressed(text.as_bytes().chain(Silent)).unwrap();
        assert!(Trace::new(input, &ReadOptions::default()).unwrap().next_item().unwrap().is_some());
    }
}

#[test]
fn gzip_is_undone_and_a_cut_file_is_refused() {
    let members = ["time_ms,event,key\n0,open,7\n", "1.5,flush,\n"].map(|text| {
        let mut encoder = GzEncoder::new(Vec::new(), Default::default());
        encoder.write_all(text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    });
    let bytes = members.concat();
    let unzip = |bytes: &[u8]| {
        read_with(decompressed(bytes[..1].chain(&bytes[1..])).unwrap(), &ReadOptions::default())
    };
    assert_eq!(Ok(unzip(&bytes).unwrap().0), sample());
    assert!(unzip(&bytes[..bytes.len() - 9]).is_err());
}

#[test]
fn the_line_limit_is_exact_and_ends_an_endless_line() {
    for ending in ["", "\n", "\r\n"] {
        let trace = |length| format!("time_ns,event\n0,a\n1,{}{ending}", "a".repeat(length - 2));
        assert_eq!(read(trace(MAX_LINE_BYTES)).unwrap().len(), 2);
        refuses(trace(MAX_LINE_BYTES + 1), 3, "limit");
    }
    for (start, filler) in [("time_ns,event\n", b'1'), ("time_ns,event\n1,\"", b'\n')] {
        let endless = BufReader::new(start.as_bytes().chain(io::repeat(filler)));
        let error = read_with(endless, &ReadOptions::default()).unwrap_err();
        assert!(error.to_string().contains("limit of 65536 bytes"), "{error}");
    }
}
