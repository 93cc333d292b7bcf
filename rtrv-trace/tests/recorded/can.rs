//! CAN logs as candump and Vector's tools write them.

use rtrv_trace::{Dbc, Format, ReadOptions};

use crate::{assert_refused, mapped, read, reading, with_dbc};

const FRAME: &str = "frame(len: int, data_0: int, data_1: int)";

fn object(of_type: u32, header: &[u8], body: &[u8]) -> Vec<u8> {
    let (header_size, size) = (16 + header.len() as u32, (16 + header.len() + body.len()) as u32);
    let base = [header_size | 1 << 16, size, of_type].map(u32::to_le_bytes).concat();
    [b"LOBJ", &base[..], header, body, &vec![0; size as usize % 4]].concat()
}

pub(crate) fn container(method: u8, contents: &[u8]) -> Vec<u8> {
    object(10, &[], &[&[method][..], &[0; 15], contents].concat())
}

pub(crate) fn blf(objects: &[u8]) -> Vec<u8> {
    let mut header = [b"LOGG\x90".to_vec(), vec![0; 139]].concat();
    header[16..24].copy_from_slice(&(144 + objects.len() as u64).to_le_bytes());
    [&header, objects].concat()
}

#[test]
fn candump_is_read_with_any_of_its_options() {
    for line in [
        "(1.500000) can0 123#01A2",
        "(1.500000000) can0 123#01.A2 T",
        " (1.500000)  can0  123   [2]  01 A2",
        " (001.500000)  can0       123  [02]  01 A2",
        " (1970-01-01 00:00:01.500000)  can0  123   [2]  01 A2",
        "(1970-01-01 00:00:01.500000) can0 123#01A2",
        " (1.500000)  can0  TX B -  123  [02]  01 A2",
        " (1.500000)  can0  123   [2]  01 A2                     '# '",
        " (1.500000)  can0  123   [2]  00000001 10100010",
        " (1.500000)  can0  123   [2]  A2`01                     `..`",
        " (1.500000)  can0  123   {2}  01 A2",
        " (1.500000)  \x1b[1m\x1b[31mcan0\x1b[0m  123   [2]  01 A2\x1b[0m",
        " (1.500000)  can0  123 [0002] (00|80:00:00000000) 01 A2",
    ] {
        assert_eq!(
            read(line, &reading(FRAME)),
            Ok((vec!["1500000000 frame #123 2 1 162".to_owned()], String::new())),
            "{line}"
        );
    }
    assert_refused(read("  can0  123   [2]  01 A2", &reading(FRAME)), "record with `candump -l`");
}

#[test]
fn candump_shows_errors_and_losses() {
    let text = " (1.000000)  can0  0000070A   [3]  remote request
 (2.000000)  can0  20000004   [8]  00 04 00 00 00 00 00 00   ERRORFRAME\n\tcontroller-problem{rx-error-warning}
 (3.000000)  can0  20000004   [8]  00 01 00 00 00 00 00 00   ERRORFRAME
DROPCOUNT: dropped 3 CAN frames on 'can0' socket (total drops 3)";
    let items = [
        "1000000000 remote_frame #8000070A",
        "2000000000 error_frame",
        "lost",
        "3000000000 error_frame",
        "lost",
    ];
    assert_eq!(read(text, &ReadOptions::default()), Ok((items.map(str::to_owned).to_vec(), String::new())));
}

#[test]
fn deltas_are_refused_until_they_are_named() {
    let (text, mut options) =
        ("(000.000000) c 705#\n(000.240000) c 705#\n(000.100000) c 705#", ReadOptions::default());
    assert_refused(read(text, &options), "deltas");
    options.format = Some(Format::CandumpDeltas);
    assert_eq!(read(text, &options).unwrap().0[2], "340000000 frame #705");
}

#[test]
fn an_asc_log_has_frames_among_its_other_lines() {
    let text = "date Mit Mär 1 03:06:13.191 pm 2017\nbase hex  timestamps absolute\nno internal events logged\n// version 9.0.0
Begin Triggerblock Mit Mär 1 03:06:13.191 pm 2017\n   0.000000 Start of measurement
   0.1 CAN 1 Status:chip status error active\n   0.2 1  Statistic: D 0 R 0 XD 0 XR 0 E 0 O 0 B 0.00%
   1.0 1  18EBFF00x       Rx d 2 01 A0    Length = 273910 BitCount = 141 ID = 418119424x
   1.1 1  J1939TP FEE3p        6    0  0   -   Rx   d 23 A0 0F\n   1.2 1  10  TxRq d 2 01 02
   2.0 2  ABC  Tx   d 2 03 04  Length = 240015 BitCount = 124 ID = 16
   3.0 1  10  Rx r\n   4.0 2 ErrorFrame Flags = 0xe CodeExt = 0x20a2 Code = 0x82 ID = 0 DLC = 0
End TriggerBlock\nBegin Triggerblock
   5.0 CANFD   1 Rx  10  Name  1 0 9 12 05 06 00 00 00 00 00 00 00 00 00 00  102203 133 303000 e0006659 46500250
   6.0 CANFD   3 Tx  10x       0 0 5  0 140000 73 200050 7a60 46500250
   7.0 CANFD   5 Tx ErrorFrame Not Acknowledge error\nEnd TriggerBlock";
    let (items, notes) = read(text, &reading(FRAME)).unwrap();
    let expected = "1 frame #98EBFF00 2 1 160, 2 frame #10 2 3 4, 3 remote_frame #10, 4 error_frame, lost, \
                    5 frame #10 12 5 6, 6 remote_frame #80000010, 7 error_frame";
    assert_eq!((items.join(", ").replace("000000000 ", " ").as_str(), notes.as_str()), (expected, ""));

    let text =
        "base dec timestamps relative\n0.5 1 256 Rx d 2 16 255\n0.25 SV: 1 x\n0,25 1 Wheel Rx d 2 1 2\n";
    let options = with_dbc(reading("Wheel(data_1: int)"), "BO_ 256 Wheel: 2 X");
    assert_eq!(read(text, &options).unwrap().0, ["500000000 Wheel 255", "1000000000 Wheel 2"]);
}

#[test]
fn blf_objects_may_span_containers_or_stand_outside_them() {
    let at = |flags: u64, time: u64, more: usize| {
        [&flags.to_le_bytes()[..], &time.to_le_bytes(), &vec![0; more]].concat()
    };
    let mut wide = [vec![2, 9, 12, 0, 0x23, 1, 0, 0x80], vec![0; 32], vec![7, 8, 9]].concat();
    wide[13] = 0x30;
    let objects = [
        object(86, &at(1, 5, 0), b"\x01\0\0\x02\x23\x01\0\0\x01\x02\0\0\0\0\0\0\0\0\0\0\0\0\0\0"),
        object(65, &at(2, 0, 0), b"other"),
        object(101, &at(2, 60_000, 8), &wide),
        object(125, &at(2, 0, 0), &[0; 4]),
        object(104, &at(2, 70_000, 0), &[1; 44]),
    ]
    .concat();
    let expected = ["50000 frame #123 2 1 2", "60000 frame #80000123 12 7 8", "lost", "70000 error_frame"];
    for size in [1, 7, 50, 1000] {
        let packed: Vec<_> = objects.chunks(size).flat_map(|part| container(0, part)).collect();
        assert_eq!(
            read(blf(&packed), &reading(FRAME)),
            Ok((expected.map(str::to_owned).to_vec(), String::new())),
            "{size}"
        );
    }
    assert_eq!(read(blf(&objects), &reading(FRAME)).unwrap().0, expected);
}

const NESTED: &str = r#"BO_ 419363840 Paged: 4 X
 SG_ Page M : 0|4@1+ (1,0) [0|0] "" X
 SG_ Sub m1M : 4|4@1+ (1,0) [0|0] "" X
 SG_ Deep m2 : 8|8@1+ (0.01,0) [0|0] "°C" X
 SG_ Tail : 24|8@1- (1,0) [0|0] "" X
SG_MUL_VAL_ 419363840 Sub Page 1-1;
SG_MUL_VAL_ 419363840 Deep Sub 2-3, 7-7;"#;

#[test]
fn signals_are_exact_and_follow_their_multiplexers() {
    let text = ["712300FF", "41230000", "70230000", "3124"]
        .map(|data| format!("(1.0) a 18FEFC00#{data}\n"))
        .concat();
    let options = with_dbc(reading("Paged(Deep: float, Tail: int)"), NESTED);
    let values = ["0.35 -1", "- 0", "- 0", "0.36 -"].map(|values| format!("1000000000 Paged {values}"));
    assert_eq!(read(&text, &options).unwrap().0, values);
    let options =
        mapped(with_dbc(ReadOptions::default(), NESTED), "on Paged when Deep <= 0.35 -> low key id");
    assert_eq!(read(&text, &options).unwrap().0, ["1000000000 low #18FEFC00"]);
}

#[test]
fn a_dbc_file_may_be_for_one_bus() {
    let (text, mut options) =
        ("(1.0) a 001#\n(2.0) b 001#", with_dbc(ReadOptions::default(), "BO_ 1 One: 0 X"));
    assert!(read(text, &options).unwrap().1.contains("`One` comes on both `a` and `b`"));
    options.dbc[0].interface = Some("b".to_owned());
    assert_eq!(read(text, &options).unwrap().0, ["1000000000 frame #1", "2000000000 One"]);
    assert_refused(read("time_s,event\n1,a", &options), "a DBC file is for a CAN log");
}

#[test]
fn only_a_message_that_is_always_sent_has_a_cycle() {
    let text = r#"BO_ 1 A: 0 X
BO_ 2 B: 0 X
BO_ 3 C: 0 X
BA_DEF_ BO_ "GenMsgSendType" ENUM "Cyclic","IfActive";
BA_DEF_DEF_ "GenMsgCycleTime" 100;
BA_ "GenMsgCycleTime" BO_ 1 2.5;
BA_ "GenMsgSendType" BO_ 3 1;"#;
    let file = Dbc::parse(text.as_bytes()).unwrap();
    let cycles: Vec<_> =
        file.messages().iter().map(|message| message.cycle.map(|cycle| cycle.as_nanos())).collect();
    assert_eq!(cycles, [Some(2_500_000), Some(100_000_000), None]);
}
