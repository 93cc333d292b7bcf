//! Encodings, `use` and overrides.

use super::meaning::first_guard;
use super::{accepted, run};
use crate::front::{MAX_FILE_BYTES, decode};

#[test]
fn common_encodings_decode_alike() {
    let saved = "\u{feff}// Größe – µ\r\nconst A = 5µs;\r";
    let utf16 = |unit: fn(u16) -> [u8; 2]| saved.encode_utf16().flat_map(unit).collect::<Vec<_>>();
    for bytes in [saved.as_bytes(), &utf16(u16::to_le_bytes), &utf16(u16::to_be_bytes)] {
        assert_eq!(decode("a", bytes).as_deref(), Ok("// Größe – µ\nconst A = 5µs;\n"));
    }
    assert_eq!(decode("a", b"ev\x1a").as_deref(), Ok("ev"));
    assert!(decode("a", b"e\0v\0").unwrap_err().notes[0].contains("byte order mark"));
    let windows = |name: &[u8]| {
        let text =
            [b"// Gr\xf6\xdfe\r\nuse std; event ", name, b"; monitor M = min_gap(", name, b", 5\xb5s);"];
        crate::Compiler::new().compile_bytes("a", &text.concat())
    };
    assert!(windows(b"a").is_ok() && windows(b"gr\xf6").unwrap_err().to_string().contains("Windows-1252"));
    accepted("\u{feff}event a; // é\rmonitor M {\r\n\tinitial state S { on a; /* /* */ } }\r\n// end");
}

#[test]
fn binary_and_huge_files_are_refused() {
    for bytes in [&b"\x7fELF\0\0"[..], b"\x89PNG\r\n\x1a\n\0", b"e\0\0\0"] {
        assert!(decode("a", bytes).unwrap_err().message.contains("binary"));
    }
    assert!(decode("a", &vec![b' '; MAX_FILE_BYTES]).is_ok());
    assert!(decode("a", &vec![b' '; MAX_FILE_BYTES + 1]).unwrap_err().message.contains("limit"));
}

#[test]
fn a_file_is_found_beside_its_user_and_loaded_once() {
    let files = [
        ("lib/left.rtrv", r#"use "base.rtrv"; use std; event left;"#),
        ("lib/base.rtrv", "use std; event base;"),
        ("right.rtrv", r#"use "./lib/../lib/base.rtrv"; event right;"#),
    ];
    let text = r#"event first; use "lib/left.rtrv"; use "right.rtrv"; monitor M = min_gap(base, 1s);"#;
    let events: Vec<_> =
        run(text, &files, &[]).0.unwrap().events.into_iter().map(|event| event.name).collect();
    assert_eq!(events, ["first", "base", "left", "right"]);
}

#[test]
fn faults_of_use() {
    let text = "use \"a.rtrv\";\nuse \"missing.rtrv\";\nuse \"std\";";
    insta::assert_snapshot!(run(text, &[("a.rtrv", "use \"spec.rtrv\";\nevent a")], &[]).1);
}

const SETTABLE: &str = "const BASE = 1ns / 0; const LIMIT = BASE * 2; const NONE = 0; event a;
monitor M { const OWN = 1; const BOTH = 1; clock x; initial state S { on a when x < LIMIT * OWN * BOTH + NONE; } }
monitor N { const BOTH = 1; initial state S { on a; } }";

#[test]
fn overrides_replace_values() {
    for (settings, bound) in [
        (&[("BASE", "5 ns")][..], 10),
        (&[("BASE", "0")], 0),
        (&[("BASE", "1s"), ("BASE", "2ns"), ("NONE", "BASE + 1ns")], 7),
        (&[("BASE", "1ns"), ("OWN", "3"), ("M.BOTH", "OWN + 2")], 30),
    ] {
        let (spec, messages) = run(SETTABLE, &[], settings);
        assert_eq!(first_guard(&spec.expect(&messages)), format!("c0 < {bound}"));
    }
}

#[test]
fn faults_of_overrides() {
    let settings = [
        ("BAES", "1ms"),
        ("BOTH", "2"),
        ("BASE", "5"),
        ("BASE", "5 +"),
        ("BASE", ""),
        ("BASE", "1s;"),
        ("BASE", "LIMIT"),
    ];
    let messages = settings.map(|setting| format!("{setting:?}\n{}", run(SETTABLE, &[], &[setting]).1));
    insta::assert_snapshot!(messages.join("\n"));
}
