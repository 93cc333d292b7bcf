//! Memcheck's XML. The sample is Valgrind 3.19's for `programs/controller.c`, under `--show-leak-kinds=all`.

use rtrv_endurance::leaks::valgrind::{Run, Totals, libraries};

use crate::input;

pub(crate) const SAMPLE: &str = include_str!("samples/controller.xml");
const FINISHED: &str = "<status><state>FINISHED</state></status>";

pub(crate) fn read(text: &str) -> Run {
    Run::read(input("run.xml", text)).unwrap()
}

pub(crate) fn document(body: &str) -> String {
    format!("<valgrindoutput><tool>memcheck</tool>\n{body}</valgrindoutput>")
}

/// A definite leak, whose stack is `malloc`, then `site` in `library`, then `root`.
pub(crate) fn record(text: &str, bytes: u64, [library, site, root]: [&str; 3]) -> String {
    let frame = |name| format!("<frame><ip>{name}</ip><obj>{library}</obj><fn>{name}</fn></frame>");
    format!(
        "<error><kind>Leak_DefinitelyLost</kind><xwhat><text>{text}</text><leakedbytes>{bytes}</leakedbytes>\
         <leakedblocks>{}</leakedblocks></xwhat><stack>{}</stack></error>\n",
        bytes.min(1),
        ["malloc", site, root].map(frame).concat(),
    )
}

fn lost(run: &Run) -> Vec<u64> {
    run.checks.iter().map(|check| check.totals.lost_bytes).collect()
}

#[test]
fn indirect_bytes_and_repeated_checks_count_once() {
    let run = read(SAMPLE);
    assert_eq!((run.program(), run.signal.as_deref(), run.cut_at), ("controller", Some("SIGTERM"), None));
    assert_eq!(lost(&run), [2500, 5000, 7500, 7500]);
    let totals =
        Totals { lost_bytes: 7500, indirect_bytes: 1920, possibly_lost_bytes: 64, reachable_bytes: 2000 };
    assert_eq!((run.checks[3].totals, run.checks[3].at_exit), (totals, true));
    assert_eq!(run.checks[1].mark.as_deref(), Some("cycles 20"));
}

#[test]
fn each_error_has_its_cause_and_site() {
    let run = read(SAMPLE);
    let found = run.findings.iter().map(|finding| {
        (finding.cause().unwrap().name(), finding.site().unwrap().name(), finding.bytes(), finding.count)
    });
    let expected = [
        ("malloc", "lose_buffer", 3000, 1),
        ("calloc", "lose_list", 2880, 1),
        ("malloc", "driver_poll", 1440, 1),
        ("strdup", "lose_name", 180, 1),
        ("calloc", "lose_list", 1920, 1),
        ("malloc", "point_inside", 64, 1),
        ("malloc", "keep_table", 2000, 1),
        ("write", "write", 0, 30),
    ];
    assert_eq!(Vec::from_iter(found), expected);
    let found = libraries(&run.findings);
    let found =
        found.iter().map(|library| (library.library.as_str(), library.bytes, library.functions.len()));
    assert_eq!(Vec::from_iter(found), [("/app/controller", 6060, 3), ("/app/libdriver.so", 1440, 1)]);
}

#[test]
fn shares_and_sums_are_the_papers() {
    let twelve =
        (0..12).map(|site| record("", 1, ["lib", &format!("f{site}"), ["main", "clone"][site / 11]]));
    let found = libraries(&read(&document(&String::from_iter(twelve))).findings);
    let shares = found[0].sources.iter().map(|source| (source.function.as_str(), source.percent));
    assert_eq!((found[0].errors, Vec::from_iter(shares)), (12, vec![("main", 91), ("clone", 8)]));
    for (bytes, kilobytes) in [(&[3202, 29, 176, 7_212_140, 24][..], 7046), (&[362_082, 181_276, 276], 530)] {
        let records = bytes
            .iter()
            .map(|&bytes| record("", bytes, [&format!("lib{bytes}"), &format!("f{bytes}"), "main"]));
        let run = read(&document(&String::from_iter(records)));
        let found = libraries(&run.findings);
        assert_eq!((found.len(), lost(&run)[0] / 1024), (bytes.len(), kilobytes));
        assert_eq!(found.iter().map(|library| library.bytes).sum::<u64>(), lost(&run)[0]);
    }
}

#[test]
fn checks_are_told_apart_by_their_numbers_and_a_list_of_changes_keeps_the_rest() {
    let records = [
        ("10 bytes in loss record 2 of 1,005", 10, "a"),
        ("1,000 bytes in loss record 1,004 of 1,005", 1000, "b"),
        ("20 bytes in loss record 2 of 1,005", 20, "a"),
        ("1,000 bytes in loss record 3 of 1,005", 1000, "b"),
        (
            "2,000 (+1,000) (500 (+250) direct, 1,500 (+750) indirect) bytes in loss record 9 of 1,005",
            2000,
            "b",
        ),
        ("0 (-20) bytes in loss record 1 of 7", 0, "a"),
    ];
    let body = records.map(|(text, bytes, site)| record(text, bytes, ["lib", site, "main"])).concat();
    let run = read(&document(&body));
    assert_eq!((lost(&run), run.findings.len()), (vec![1010, 1020, 2020, 2000], 1));
    assert_eq!(run.checks[3].totals.indirect_bytes, 1500);
    assert_eq!(lost(&read(&document(&(body + FINISHED)))), [1010, 1020, 2020, 2000, 0]);
}

#[test]
fn redundant_entries_are_merged() {
    let error = "<error><kind>SyscallParam</kind><what>a &lt; &#98;</what></error>";
    let leak = record("", 8, ["lib", "f", "main"]);
    let run = read(&document(&[error, error, &leak, &leak].concat()));
    let found =
        run.findings.iter().map(|finding| (finding.description.as_str(), finding.count, finding.bytes()));
    assert_eq!(Vec::from_iter(found), [("", 2, 16), ("a < b", 2, 0)]);
}

#[test]
fn a_file_cut_anywhere_gives_its_whole_errors_and_never_less_than_a_shorter_one() {
    let (start, end) = (SAMPLE.find("<preamble>").unwrap(), SAMPLE.trim_end().len());
    let mut before = 0;
    for length in (start..end).step_by(37).chain(end - 20..end) {
        let run = read(&SAMPLE[..length]);
        let now = lost(&run).pop().unwrap_or(0);
        assert_eq!(run.cut_at, Some(SAMPLE[..length].lines().count() as u64));
        assert!(now >= before, "{length}");
        assert!(now.is_multiple_of(2500) || run.checks.last().unwrap().is_cut, "{length}");
        before = now;
    }
    assert_eq!(before, 7500);
}

#[test]
fn a_path_need_not_be_utf8() {
    let text = document(&record("", 8, ["caf?", "f", "main"]));
    let bytes: Vec<_> = text.bytes().map(|byte| if byte == b'?' { 0xe9 } else { byte }).collect();
    assert_eq!(libraries(&Run::read(input("run.xml", bytes)).unwrap().findings)[0].library, "caf\u{fffd}");
}

#[test]
fn bad_files_are_refused_with_line_and_cause() {
    for (text, words) in [
        (document(FINISHED) + "\n" + FINISHED, "run.xml:3: two processes wrote to this file"),
        (document(&FINISHED.repeat(2)), "--child-silent-after-fork=yes"),
        (document("").repeat(2), "a second run"),
        (
            format!("<!DOCTYPE a [<!ENTITY x SYSTEM 'other.xml'>]>{}", document("&x;")),
            "run.xml:1: Valgrind writes no DOCTYPE",
        ),
        (document("<pid>&x;</pid>"), "run.xml:2: ill-formed XML: an unknown entity"),
        (document("<pid></ppid>\n"), "run.xml:2: ill-formed XML"),
        (document(&"<a>".repeat(99)), "nested"),
        (document(&format!("<a>{}", "b".repeat(17 << 20))), "longer than 16 MiB"),
        (document("<tool>helgrind</tool>"), "comes from helgrind"),
        (
            document(&record("", 8, ["", "", ""]).replace(">8<", ">-8<")),
            "run.xml:2: <leakedbytes> is not a whole number",
        ),
        ("<html></html>".to_owned(), "<html> does not begin Valgrind's XML"),
        ("<?xml version='1.0'?>".to_owned(), "ends before it names Memcheck"),
    ] {
        let message = Run::read(input("run.xml", text)).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}
