//! A cut file gives what it holds and says so. A damaged one is refused.

use std::fs;
use std::io::Write;

use mcap::{Compression, WriteOptions};
use rtrv_trace::{Dbc, ReadOptions};

use crate::bags::{COUNTER, counted, mcap, ways};
use crate::can::{blf, container};
use crate::{assert_refused, read, reading, sample};

/// Every `step`th cut from `first` on gives a start of the whole, and never less than an earlier cut.
#[track_caller]
fn assert_cuts(bytes: &[u8], options: &ReadOptions, (first, step): (usize, usize)) {
    let (whole, mut before, mut is_partial) = (read(bytes, options).unwrap().0, 0, false);
    for length in (first..bytes.len() - 8).step_by(step) {
        let (items, notes) =
            read(&bytes[..length], options).unwrap_or_else(|cause| panic!("at {length}: {cause}"));
        assert!(
            whole.starts_with(&items) && items.len() >= before && notes.contains("cut short"),
            "at {length}: {notes}"
        );
        before = items.len();
        is_partial |= (1..whole.len()).contains(&before);
    }
    assert!(is_partial);
}

#[test]
fn a_cut_mcap_file_gives_what_it_holds() {
    for way in ways() {
        assert_cuts(&mcap(way, COUNTER, &counted("/a", 0..100)), &reading("a(n: int)"), (8, 37));
    }
}

#[test]
fn a_crash_may_leave_a_chunk_without_lengths_or_a_tail_of_zeros() {
    let bytes = mcap(WriteOptions::new().compression(None), COUNTER, &counted("/a", 0..50));
    let chunk = 17 + usize::from(bytes[9]);
    let end = chunk + 9 + u64::from_le_bytes(bytes[chunk + 1..chunk + 9].try_into().unwrap()) as usize;
    let mut unfinished = bytes[..end].to_vec();
    for (at, length) in [(1, 8), (25, 12), (41, 8)] {
        unfinished[chunk + at..][..length].fill(0xff);
    }
    for bytes in [unfinished, [&bytes[..end], &[0; 4096]].concat()] {
        let (items, notes) = read(bytes, &ReadOptions::default()).unwrap();
        assert!(items.len() == 50 && notes.contains("cut short"), "{notes}");
    }
}

#[test]
fn a_cut_sqlite_file_gives_what_it_holds() {
    let bytes = fs::read(sample("bag_db3/bag_db3.db3")).unwrap();
    assert_cuts(&bytes, &reading("imu_accel(vector_z: float)"), (7 * 4096, 1024));
}

#[test]
fn a_cut_blf_file_gives_what_it_holds() {
    assert_cuts(&fs::read(sample("veh.blf")).unwrap(), &ReadOptions::default(), (144, 7));
}

#[test]
fn a_blf_file_that_states_an_absurd_length_is_cut_short() {
    let mut bytes = fs::read(sample("veh.blf")).unwrap();
    bytes[16..24].fill(0xff);
    let (items, notes) = read(bytes, &ReadOptions::default()).unwrap();
    assert!(items.len() == 326 && notes.contains("cut short"), "{notes}");
}

#[test]
fn a_text_log_may_end_inside_a_line() {
    for name in ["veh.asc", "veh.log"] {
        let text = fs::read_to_string(sample(name)).unwrap();
        let cut = text.rfind("100 ").or(text.rfind("100#")).unwrap() + if name == "veh.asc" { 29 } else { 7 };
        let (items, notes) = read(&text[..cut], &ReadOptions::default()).unwrap();
        assert!(items.len() == 325 && notes.contains("cut short"), "{name}: {notes}");
        assert_refused(read(format!("{}\n{text}", &text[..cut]), &ReadOptions::default()), "is unread");
    }
}

#[test]
fn a_damaged_mcap_file_is_refused() {
    let bytes = mcap(WriteOptions::new().compression(None), COUNTER, &counted("/a", 0..50));
    let chunk = 17 + usize::from(bytes[9]);
    for (at, value, words) in [
        (chunk + 1, 1_u64 << 60, "claims 1152921504606846976 bytes"),
        (chunk + 1, 1 << 20, "beyond the file"),
        (chunk + 25, 1 << 40, "a chunk claims"),
        (chunk + 9, 1 << 40, "earlier than its chunk's start time"),
        (chunk + 500, 12345, "checksum"),
    ] {
        let mut bytes = bytes.clone();
        bytes[at..at + 8].copy_from_slice(&value.to_le_bytes());
        assert_refused(read(bytes, &ReadOptions::default()), words);
    }
}

#[test]
fn nothing_expands_beyond_what_it_states_or_the_limit() {
    for compression in [Compression::Zstd, Compression::Lz4] {
        let mut bytes =
            mcap(WriteOptions::new().compression(Some(compression)), COUNTER, &[("/a", 0, vec![0; 1 << 20])]);
        let chunk = 17 + usize::from(bytes[9]);
        bytes[chunk + 25..chunk + 33].copy_from_slice(&100_u64.to_le_bytes());
        assert_refused(read(bytes, &ReadOptions::default()), "unpacks to more than 100 bytes");
    }
    let mut packer = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(&vec![0; 65 << 20]).unwrap();
    assert_refused(
        read(blf(&container(2, &packer.finish().unwrap())), &ReadOptions::default()),
        "unpacks to more than",
    );
}

#[test]
fn a_damaged_blf_file_is_refused() {
    let bytes = fs::read(sample("veh.blf")).unwrap();
    for (at, value, words) in [
        (152, u32::MAX, "claims 4294967295 bytes"),
        (152, 0, "claims 0 bytes"),
        (152, 9999, "longer than the file"),
        (144, 7, "no object begins"),
        (900, 7, "damaged"),
        (4, u32::MAX >> 16, "header"),
    ] {
        let mut bytes = bytes.clone();
        bytes[at..at + 4].copy_from_slice(&value.to_le_bytes());
        assert_refused(read(bytes, &ReadOptions::default()), words);
    }
}

#[test]
fn a_definition_cannot_make_endless_work() {
    let chain = |levels: usize, members: &str| -> String {
        let level = |level: usize| {
            format!("\n===\nMSG: demo/T{level}\n{}", members.replace('T', &format!("T{}", level + 1)))
        };
        format!(
            "T0 first\nuint8 last{}\n===\nMSG: demo/T{levels}\n",
            (0..levels).map(level).collect::<String>()
        )
    };
    for (definition, words) in [
        ("Sample[] children\nuint8 last".to_owned(), "is recursive"),
        ("A a\n===\nMSG: demo/A\ndemo/msg/Sample back".to_owned(), "is recursive"),
        (chain(5000, "T inner"), "nested over 32 deep"),
        (chain(30, "T[4000000000] a\nT b"), "shorter than its definition says"),
        ("string[] names\nuint8 last".to_owned(), "shorter than its definition says"),
    ] {
        let bytes = mcap(WriteOptions::new(), ("ros2msg", &definition), &[("/a", 0, vec![0xff; 64])]);
        assert_refused(read(bytes, &reading("a(last: int)")), words);
    }
}

#[test]
fn a_wrong_dbc_file_is_refused_with_its_line() {
    let signal = |name: &str| format!(" SG_ {name} : 0|8@1+ (1,0) [0|0] \"\" X\n");
    let circle = format!(
        "BO_ 1 A: 8 X\n{}{}SG_MUL_VAL_ 1 P Q 0-0;\nSG_MUL_VAL_ 1 Q P 0-0;",
        signal("P m0M"),
        signal("Q m0M")
    );
    for (text, line, words) in [
        ("BO_ 1 A: 8 X\n SG_ S : 0|8@2+\n".to_owned(), 2, "is not a line of a DBC file"),
        ("BO_ 1 A: 8 X\n\nBO_ 1 B: 8 X".to_owned(), 3, "that of an earlier one"),
        (format!("BO_ 1 A: 8 X\n{}", signal("S m1")), 1, "has no multiplexer"),
        (circle, 1, "in a circle"),
        (String::new(), 0, "no message"),
    ] {
        let error = Dbc::parse(text.as_bytes()).unwrap_err();
        assert!(error.line() == line && error.to_string().contains(words), "{}: {error}", error.line());
    }
}
