//! Binary files, by their first bytes.

use std::path::Path;

use rtrv_core::internal::record;

use crate::Format;

pub(super) const ZSTD: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
pub(super) const SQLITE: &[u8] = b"SQLite format 3\0";
pub(super) const BLF: &[u8] = b"LOGG";

const CTF: &str =
    "a CTF trace is read through its text: `babeltrace2 --clock-seconds DIR 2>&1 | rtrv check SPEC -`";
const PCAP: &str = "this is a packet capture: make a table of it with `tshark -r FILE -T fields -E header=y \
    -e frame.time_epoch -e ip.src`, and name its events in a mapping";

/// What is not read, and the way from there.
const OTHERS: [(&[u8], &str); 13] = [
    (
        b"\x17\x08Dtracing",
        "this is trace-cmd's own file: `trace-cmd report -t trace.dat | rtrv check spec.rtrv -`",
    ),
    (b"PERFILE2", "this is perf's own file: `perf script --ns --show-lost-events | rtrv check spec.rtrv -`"),
    (b"#ROSBAG V", "this is a ROS 1 bag: convert it with `rosbags-convert --src FILE --dst FOLDER`"),
    (b"\xc1\x1f\xfc\xc1", CTF),
    (b"\x57\x1d\xd1\x75", CTF),
    (b"/* CTF 1", CTF),
    (b"\xd4\xc3\xb2\xa1", PCAP),
    (b"\x4d\x3c\xb2\xa1", PCAP),
    (b"\xa1\xb2\xc3\xd4", PCAP),
    (b"MDF     ", "this is an MDF file: export its CAN frames as BLF or ASC, or its signals as CSV"),
    (
        b"LPKSHHRH",
        "this is a journal file: print it with `journalctl -o short-precise`, and describe its lines in a mapping",
    ),
    (b"PK\x03\x04", "this is a zip archive or a workbook: unpack it, or save the sheet as CSV"),
    (b"\xfd7zXZ\0", "this file is packed by xz: unpack it with `xz -d`"),
];

/// `None` is for text.
pub(super) fn recognise(start: &[u8]) -> Result<Option<Format>, &'static str> {
    if start.starts_with(mcap::MAGIC) || start.starts_with(SQLITE) {
        Ok(Some(Format::Bag))
    } else if start.starts_with(&record::MAGIC) {
        Ok(Some(Format::Recording))
    } else if start.starts_with(BLF) && start.get(6..8) == Some(&[0, 0]) {
        Ok(Some(Format::Blf))
    } else if start.starts_with(b"\n\r\r\n") && start.get(7) == Some(&0) {
        Err(PCAP)
    } else {
        OTHERS.iter().find(|(magic, _)| start.starts_with(magic)).map_or(Ok(None), |&(_, remedy)| Err(remedy))
    }
}

/// Why a folder without a bag's files is no trace.
pub(super) fn refuse_folder(folder: &Path) -> String {
    format!(
        "this folder holds no .mcap or .db3 file, so it is no ROS 2 bag: name one of its files, or if it is a CTF trace \
         of LTTng's, use `babeltrace2 --clock-seconds {} 2>&1 | rtrv check SPEC -`",
        folder
            .to_str()
            .filter(|name| name.chars().all(|each| each.is_alphanumeric() || "/._-".contains(each)))
            .unwrap_or("DIR")
    )
}
