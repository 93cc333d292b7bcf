//! Bags as the reference writer of MCAP, and old versions of ROS, leave them.

use std::collections::BTreeMap;
use std::fs;
use std::io::Cursor;

use mcap::records::MessageHeader;
use mcap::{Compression, WriteOptions};
use rtrv_trace::ReadOptions;
use tempfile::TempDir;

use crate::{assert_refused, drain, mapped, open, read, reading, sample};

pub(crate) const COUNTER: (&str, &str) = ("ros2msg", "uint32 n");

/// An MCAP file of one type. Each message is a topic, a time and CDR after its header.
pub(crate) fn mcap(
    options: WriteOptions,
    (syntax, definition): (&str, &str),
    messages: &[(&str, u64, Vec<u8>)],
) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    let mut writer = options.create(&mut bytes).unwrap();
    let schema = writer.add_schema("demo/msg/Sample", syntax, definition.as_bytes()).unwrap();
    for (topic, log_time, data) in messages {
        let channel_id = writer.add_channel(schema, topic, "cdr", &BTreeMap::new()).unwrap();
        let header =
            MessageHeader { channel_id, sequence: 0, log_time: *log_time, publish_time: log_time / 2 };
        writer.write_to_known_channel(&header, &[&[0, 1, 0, 0], &data[..]].concat()).unwrap();
    }
    writer.finish().unwrap();
    drop(writer);
    bytes.into_inner()
}

/// Messages whose value is their time.
pub(crate) fn counted(topic: &str, times: impl Iterator<Item = u32>) -> Vec<(&str, u64, Vec<u8>)> {
    times.map(|time| (topic, time.into(), time.to_le_bytes().to_vec())).collect()
}

pub(crate) fn ways() -> Vec<WriteOptions> {
    let chunked = |compression| WriteOptions::new().chunk_size(Some(600)).compression(compression);
    let bare = chunked(None).emit_summary_records(false).emit_summary_offsets(false);
    vec![
        chunked(None),
        chunked(Some(Compression::Zstd)),
        chunked(Some(Compression::Lz4)),
        bare,
        WriteOptions::new().use_chunks(false),
    ]
}

#[test]
fn messages_come_in_order_of_time_however_they_were_written() {
    // The second topic is declared in a chunk that is later in time than others of its messages.
    let messages = [counted("/a", (0..300).step_by(2)), counted("/b", (1..300).step_by(2).rev())].concat();
    let expected: Vec<_> = (0..300).map(|time| format!("{time} {} {time}", ["a", "b"][time % 2])).collect();
    for way in ways() {
        assert_eq!(
            read(mcap(way, COUNTER, &messages), &reading("a(n: int); b(n: int)")),
            Ok((expected.clone(), String::new()))
        );
    }
}

#[test]
fn a_split_bag_is_one_trace_and_must_be_whole() {
    let (folder, options) = (TempDir::new().unwrap(), reading("a(n: int)"));
    for part in 0..12 {
        // Each part overlaps the next.
        let times = (10 * part + 1..10 * part + 10).chain([10 * part + 20]).filter(|&time| time < 120);
        let bytes = mcap(WriteOptions::new(), COUNTER, &counted("/a", times));
        match part {
            3 => fs::write(folder.path().join("run_3.mcap.zstd"), zstd::encode_all(&bytes[..], 1).unwrap()),
            _ => fs::write(folder.path().join(format!("run_{part}.mcap")), bytes),
        }
        .unwrap();
    }
    let expected: Vec<_> =
        (1..120).filter(|&time| time != 10).map(|time| format!("{time} a {time}")).collect();
    assert_eq!(drain(open(folder.path(), &options)).unwrap().0, expected);

    let listed: String = (0..11).map(|part| format!("  - run_{part}.mcap\n")).collect();
    fs::write(
        folder.path().join("metadata.yaml"),
        format!("bag:\n  relative_file_paths:\n{listed}  version: 5"),
    )
    .unwrap();
    fs::copy(folder.path().join("run_0.mcap"), folder.path().join("copy.mcap")).unwrap();
    assert_eq!(drain(open(folder.path(), &options)).unwrap().0, expected);
    fs::remove_file(folder.path().join("run_5.mcap")).unwrap();
    assert_refused(
        drain(open(folder.path(), &options)),
        "`run_5.mcap` of the bag's metadata.yaml is missing",
    );
    assert_refused(drain(open(TempDir::new().unwrap().path(), &options)), "babeltrace2 --clock-seconds");
}

#[test]
fn idl_gives_the_layout_that_msg_gives() {
    let msg = "string<=8 name \"a#b\"\nuint8 MODE=1\nInner[<=2] inner\nfloat64[2] v\nbuiltin_interfaces/Duration wait
        ===\nMSG: demo/Inner\nint16 k 5\nbool ok";
    let idl = r#"================
        IDL: demo/msg/Sample
        #include "demo/msg/Inner.idl"
        module demo { module msg {
          typedef double double__2[2];
          module Sample_Constants { const uint8 MODE = 1; const string S = "a;}"; };
          @verbatim (language="comment", text="a ) \" b" "\n" "// c")
          struct Sample { // remark
            @default (value="a#b") string<8> name;
            sequence<demo::msg::Inner, 2> inner; /* more */
            double__2 v;
            builtin_interfaces::msg::Duration wait;
          };
        }; };
        ================
        IDL: demo/msg/Inner
        module demo { module msg { struct Inner { short k; boolean ok; }; }; };"#;
    let start = b"\x02\0\0\0x\0\0\0\x02\0\0\0\x05\0\0\0\xfe\xff\x01\0\0\0\0\0";
    let data =
        [&start[..], &1.5_f64.to_le_bytes(), &2.5_f64.to_le_bytes(), b"\xff\xff\xff\xff\x07\0\0\0"].concat();
    let options = reading(
        "a(inner_len: int, inner_1_k: int, inner_1_ok: bool, inner_2_k: int, v_1: float, wait: time, wait_sec: int)",
    );
    for definition in [("ros2msg", msg), ("ros2idl", idl)] {
        let bytes = mcap(WriteOptions::new(), definition, &[("/a", 8, data.clone())]);
        assert_eq!(read(&bytes, &options).unwrap().0, ["8 a 2 -2 1 - 2.5 -999999993 -1"]);
        let rule = "on /a when name == x && inner[0].k == 5 -> b key v[0] * 2 time common_publish_time";
        assert_eq!(read(&bytes, &mapped(ReadOptions::default(), rule)).unwrap().0, ["4 b #3"]);
        assert_refused(
            read(&bytes, &reading("a(inner_size: int)")),
            "no field `inner_size`; did you mean `inner_len`?",
        );
    }
}

#[test]
fn an_old_bag_gives_rates_and_with_a_folder_of_definitions_fields() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("old ?#%.db3");
    fs::write(&path, fs::read(sample("bag_db3/bag_db3.db3")).unwrap()).unwrap();
    rusqlite::Connection::open(&path)
        .unwrap()
        .execute_batch("DROP TABLE message_definitions; DROP INDEX timestamp_idx")
        .unwrap();
    assert_eq!(drain(open(&path, &ReadOptions::default())).unwrap().0.len(), 174);

    let mut options = reading("scan(header_stamp: instant, seq: int, range: float)");
    assert_refused(
        drain(open(&path, &options)),
        "the bag does not define `demo/Scan`; give a folder of .msg files",
    );
    fs::write(
        folder.path().join("Scan.msg"),
        "\u{feff}std_msgs/Header header\r\nuint32 seq\r\nfloat32 range\r\n",
    )
    .unwrap();
    options.definitions.add_folder(folder.path()).unwrap();
    assert_eq!(drain(open(&path, &options)), drain(open(&sample("bag_mcap"), &options)));
}

#[test]
fn what_a_killed_recorder_left_in_its_write_ahead_log_counts() {
    let (live, left) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    fs::write(live.path().join("a.db3"), fs::read(sample("bag_db3/bag_db3.db3")).unwrap()).unwrap();
    let database = rusqlite::Connection::open(live.path().join("a.db3")).unwrap();
    let more = "INSERT INTO messages SELECT id + 1000, topic_id, timestamp + 3000000000, data FROM messages";
    database.execute_batch(&format!("PRAGMA journal_mode = WAL; {more}")).unwrap();
    for name in ["a.db3", "a.db3-wal"] {
        fs::copy(live.path().join(name), left.path().join(name)).unwrap();
    }
    assert_eq!(drain(open(left.path(), &ReadOptions::default())).unwrap().0.len(), 2 * 174);
}

#[test]
fn topics_that_become_one_event_are_noted() {
    let messages = [counted("/a/b", 0..1), counted("/a_b", 1..2), counted("/3d", 2..3)].concat();
    let (items, notes) =
        read(mcap(WriteOptions::new(), COUNTER, &messages), &ReadOptions::default()).unwrap();
    assert_eq!(items, ["0 a_b", "1 a_b", "2 _3d"]);
    assert!(notes.contains("`/a/b` and `/a_b` were both read as `a_b`"), "{notes}");
}
