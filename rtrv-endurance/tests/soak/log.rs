use std::fs;

use rtrv_core::Duration;
use rtrv_endurance::soak::log::{Cause, Log, ReadError, Record, Writer, is_being_written, is_soak_log};

const SAMPLE: &str = include_str!("samples/v1.jsonl");

#[test]
fn version_1_is_read_and_written_back_byte_for_byte() {
    let log = Log::read(SAMPLE.as_bytes()).unwrap();
    assert_eq!(log.first_violation("Fresh").unwrap().time, Duration::from_nanos(1_750_000_001));
    assert_eq!(log.heartbeats().next().unwrap().free_bytes(), Some(1 << 30));
    assert_eq!(log.end().unwrap().cause, Cause::Violation);

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("log");
    let mut writer = Writer::create(&path, &log.header).unwrap();
    log.records.iter().for_each(|record| writer.append(record).unwrap());
    assert!(Writer::create(&path, &log.header).is_err());
    assert_eq!(fs::read_to_string(&path).unwrap(), SAMPLE);
    assert!(is_being_written(&path));
    drop(writer);
    assert!(!is_being_written(&path));
}

#[test]
fn every_truncation_keeps_every_finished_record() {
    for length in SAMPLE.find('\n').unwrap()..SAMPLE.len() {
        let log = Log::read(&SAMPLE.as_bytes()[..length]).unwrap();
        assert_eq!(log.records.len(), SAMPLE[..=length].matches('\n').count() - 1, "{length}");
        assert_eq!(log.is_torn, !SAMPLE[length - 1..=length].contains('\n'), "{length}");
    }
    assert!(Log::read(format!("{SAMPLE}\0\0\0\0 }}\n").as_bytes()).unwrap().is_torn);
}

#[test]
fn other_files_and_damage_are_named() {
    let read = |text: &str| Log::read(text.as_bytes());
    assert!(is_soak_log(&SAMPLE.as_bytes()[..32]) && !is_soak_log(b"{\"time_ns\":0}"));
    assert!(matches!(read("time,rss\n"), Err(ReadError::NotALog)));
    assert!(matches!(read(""), Err(ReadError::NotALog)));
    assert!(matches!(read("{\"rtrv_soak_log\":2}\n"), Err(ReadError::Version(2))));
    assert!(matches!(read(&SAMPLE.replace("\"a note\"", "a note")), Err(ReadError::Damaged(4, _))));
    assert_eq!(read(&SAMPLE.replace("\"note\"", "\"later\"")).unwrap().records[2], Record::Unknown);
}
