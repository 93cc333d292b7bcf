//! `rtrv leaks`.

#[path = "../../../rtrv-endurance/tests/leaks/builder.rs"]
mod builder;

use serde_json::json;

use self::builder::{leak_and_queue, series};
use crate::support::{Folder, assert_fields};

const XML: &str = include_str!("../../../rtrv-endurance/tests/leaks/samples/controller.xml");

/// The names say nothing of the contents: `1`, `2`, `3` and `run`.
fn folder() -> Folder {
    let folder = Folder::new().with("run", XML);
    (1..).zip(series(3, leak_and_queue)).for_each(|(number, text)| folder.write(&format!("{number}"), text));
    folder
}

#[test]
fn a_leak_is_named_and_a_queue_only_under_verbose() {
    let folder = folder();
    let answer = folder.run("leaks 1 2 3").exits(1);
    let expected = "\
leak 1: global.history grew by 2,160 bytes in 20 objects
  bytes   0 → 1,080 → 2,160
  newest  10 × Record
1 leak root in 3 snapshots
1 candidate dismissed; --verbose says why
";
    assert_eq!((answer.stdout.as_str(), answer.stderr.as_str()), (expected, ""));
    assert!(folder.run("leaks 1 2 3 --verbose").stdout.contains("dismissed: global.queue, since it let go"));
    let lines = folder.run("leaks 1 2 3 --json").exits(1).json();
    assert_fields(&lines[0], json!({"kind": "leak", "path": "global.history", "bytes": 2160, "objects": 20}));
    assert_fields(&lines[1], json!({"kind": "summary", "leaks": 1, "dismissed": 1}));
    assert_fields(
        &folder.run("leaks 1 2 3 --json -v").json()[1],
        json!({"kind": "dismissed", "name": "global.queue"}),
    );
}

#[test]
fn the_status_follows_the_leaks_and_not_how_many_are_shown() {
    let folder = folder();
    assert!(
        folder.run("leaks 1 2 3 --top 0").exits(1).stdout.starts_with("1 leak root in 3 snapshots, of which")
    );
    assert!(folder.run("leaks 1 2 3 --min-bytes 2161").exits(0).stdout.starts_with("no leak"));
    folder.run("leaks 3 1").exits(1).notes(&["in the order 1, 3", "three or more, after warm-up"]);
}

#[test]
fn a_name_cannot_steer_the_terminal() {
    let folder = Folder::new().with("run", XML.replace("lose_buffer", "&#27;[2J"));
    let stdout = folder.run("leaks run -v").exits(1).stdout;
    assert!(stdout.contains("\\u{1b}[2J") && !stdout.contains('\x1b'));
}

#[test]
fn valgrinds_reports_are_chosen_by_name() {
    let folder = folder();
    let has = |flags: &str| {
        let stdout = folder.run(&format!("leaks run {flags}")).exits(1).stdout;
        assert!(
            stdout.starts_with("run: 7,500 bytes (5,580 direct, 1,920 indirect) definitely lost\n"),
            "{stdout}"
        );
        ["3,000 bytes in 30 blocks, in lose_buffer (controller.c:", "cause: strdup", "100% from main"]
            .map(|words| stdout.contains(words))
    };
    assert_eq!(has(""), [true, false, true]);
    assert_eq!(has("--report detailed"), [true, true, false]);
    assert_eq!(has("--report source"), [false, false, true]);
    let lines = folder.run("leaks run --json --report detailed").json();
    assert_fields(
        &lines[0],
        json!({"kind": "process", "lost_bytes": 7500, "listed_bytes": 9564, "cut": false}),
    );
    let stack = lines[1]["stack"].as_array().unwrap().iter().map(|frame| &frame["function"]);
    assert_eq!(Vec::from_iter(stack), ["main", "lose_buffer", "malloc"]);
}

#[test]
fn a_cut_file_gives_what_it_holds_and_says_so() {
    let cut_at = |words| Folder::new().with("run", &XML[..XML.find(words).unwrap()]).run("leaks run");
    let answer = cut_at("cycles 30").exits(1).notes(&["run:", "cut short", "not of the exit"]);
    assert!(answer.stdout.starts_with("run: 5,000 bytes"));
    let answer = cut_at("cycles 10").exits(2).notes(&["holds no leak check", "cannot tell"]);
    assert!(answer.stdout.starts_with("run: no leak check before the file is cut short"));
}

#[test]
fn other_files_are_refused() {
    let folder = folder().with("empty", "").with("text", "==7== Memcheck, a memory error detector\n");
    folder.run("leaks 1").refuses(&["one snapshot"]);
    folder.run("leaks 1 2 run").refuses(&["1: this seems to be a heap snapshot"]);
    folder.run("leaks spec.rtrv").refuses(&["spec.rtrv: this is neither"]);
    folder.run("leaks empty").refuses(&["empty: the file is empty"]);
    folder.run("leaks text").refuses(&["--xml=yes"]);
    folder.run("leaks missing").refuses(&["missing: No such file"]);
}

#[test]
fn total_memory_is_split_into_lost_and_intentional_with_their_trends() {
    // Each cycle loses 250 bytes and keeps 100 more, at two cycles a second.
    let rows = (0..=15).map(|second| format!("{second},{},{}\n", 2 * second, 50_000 + 700 * second));
    let folder = folder().with("memory", format!("time_s,cycles,rss_bytes\n{}", String::from_iter(rows)));
    let lines = folder.run("leaks memory run --work cycles --report integrated --json").exits(1).json();
    assert_fields(&lines[1], json!({"process": "controller", "last_sample": 16, "period_ns": 1_000_000_000}));
    assert_fields(&lines[1]["lost"], json!({"first_bytes": 0, "last_bytes": 7500, "trend": null}));
    assert_fields(
        &lines[1]["intentional"],
        json!({"last_bytes": 53_000, "trend": true, "slope_per_s": 200.0}),
    );
    let answer = folder.run("leaks run memory").exits(1).notes(&["assumed that both runs did the same work"]);
    assert!(
        answer.stdout.contains("IMC intentional  50,000 to 53,000 bytes; rises by 200 B/s"),
        "{answer:?}"
    );
}

#[test]
fn samples_that_cannot_tell_say_why() {
    let folder = folder().with("small", "time_s,rss_kb\n0,1\n1,NaN\n2,2\n").with("bare", "time_s,rss\n0,1\n");
    let answer = folder.run("leaks run small").exits(1).notes(&["negative at sample 2", "missing values"]);
    assert!(answer.stdout.contains("too few samples"), "{answer:?}");
    folder.run("leaks run bare").refuses(&["bare: ", "`rss_kb`"]);
    folder.run("leaks run spec.rtrv").refuses(&["spec.rtrv:", "as a table of total memory"]);
    folder.run("leaks run small --work jobs").refuses(&["no series is called `jobs`"]);
    folder.run("leaks run --report integrated").refuses(&["needs a soak log"]);
    folder.run("leaks run run small").refuses(&["one XML file"]);
    folder.run("leaks 1 2 --report base").refuses(&["for Valgrind's XML"]);
}

/// A whole run with this option, and these elements after its end.
fn run_with(option: &str, elements: &str) -> crate::support::Answer {
    let xml = format!(
        "<valgrindoutput><protocolversion>6</protocolversion><tool>memcheck</tool><args><vargv><arg>{option}</arg></vargv>\
         <argv><exe>./q</exe></argv></args><status><state>FINISHED</state></status>{elements}</valgrindoutput>"
    );
    Folder::new().with("run", xml).run("leaks run --json")
}

#[test]
fn suppressions_summaries_and_hidden_records_give_no_false_pass() {
    let record = |kind: &str, number: u32| {
        format!(
            "<error><kind>Leak_{kind}</kind><xwhat><text>in loss record {number} of 2</text><leakedbytes>100</leakedbytes>\
             <leakedblocks>1</leakedblocks></xwhat><stack><frame><ip>0x{number}</ip></frame></stack></error><suppression/>"
        )
    };
    let records = record("DefinitelyLost", 1) + &record("PossiblyLost", 2);
    let descriptor = "<error><kind>FdNotClosed</kind><fd>3</fd><what>Open file descriptor 3</what></error>";
    let summary = |bytes: u64| {
        format!("<leak_summary><definitely_lost><bytes>{bytes}</bytes></definitely_lost></leak_summary>")
    };
    for (option, elements, lost) in [
        ("--gen-suppressions=all", records.clone(), 100),
        ("--track-fds=yes", format!("{descriptor}{records}{}", summary(100)), 100),
        ("--xtree-leak=yes", summary(200), 200),
        ("--xtree-leak=yes", summary(0), 0),
        ("--show-leak-kinds=none", "<all_heap_blocks_freed>true</all_heap_blocks_freed>".to_owned(), 0),
        ("--show-leak-kinds=none</arg><arg>--show-leak-kinds=possible,definite", String::new(), 0),
    ] {
        let lines = run_with(option, &elements).exits(i32::from(lost > 0)).json();
        assert_eq!(
            (&lines[0]["lost_bytes"], lines[0]["checks"].as_array().unwrap().len()),
            (&json!(lost), 1),
            "{option}"
        );
    }
    for option in ["--xtree-leak=yes", "--show-leak-kinds=none", "--show-leak-kinds=possible"] {
        assert!(
            run_with(option, "").exits(2).notes(&["cannot tell", option]).json()[0]["lost_bytes"].is_null()
        );
    }
}
