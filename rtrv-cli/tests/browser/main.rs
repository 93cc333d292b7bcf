//! The page of `rtrv check --report`, in a real browser.

mod chromium;
mod review;

use std::fs;
use std::io::{self, Write};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use chromium::Chromium;

const MARKUP: &str = "</script><!--<img src=x onerror=window.ran=1>";
const TRACE: &str = "<img src=y>\u{1b}&amp;.csv";
/// It is odd and beyond 2^53, so that no float can hold it.
const START: u64 = 1_700_000_000_000_000_001;

fn write_page(folder: &TempDir) {
    let spec = format!(
        "event go, stop;
         /// {MARKUP} @req <b>R</b>
         monitor constructor[4] {{
             clock x;
             initial state Idle {{ on go -> Busy reset x; }}
             state Busy invariant x < 5ms {{ on stop -> Idle; on go fail \"{MARKUP}\"; }}
         }}"
    );
    let (key, [one, two, three]) = (u64::MAX, [2_000, 2_500, 3_000].map(|micros| START + micros * 1_000));
    let rows = format!("{START},go,{key}\n{one},go,7\n{two},stop,7\n{two},</script>,\n{three},go,{key}\n");
    fs::write(folder.path().join("<b>.rtrv"), spec).unwrap();
    fs::write(folder.path().join(TRACE), format!("time_ns,event,key\n{rows}")).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_rtrv"));
    command.args(["check", "<b>.rtrv", TRACE, "--report", "page.html"]).current_dir(folder);
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{output:?}");
}

#[track_caller]
fn assert_shows(browser: &mut Chromium, selector: &str, words: &str) {
    let text = browser.evaluate(&format!("document.querySelector('{selector}').textContent"));
    assert!(text.as_str().unwrap().contains(words), "{selector} lacks {words}: {text}");
}

/// Where key 7's state is drawn: its left edge, top edge and width.
fn bar(browser: &mut Chromium) -> [f64; 3] {
    let script = "{ const box = document.querySelector('.lane .watching').getBoundingClientRect();
                    [box.x, box.y, box.width + 1] }";
    serde_json::from_value(browser.evaluate(script)).unwrap()
}

fn mouse(browser: &mut Chromium, kind: &str, x: f64, y: f64) {
    browser.call(
        "Input.dispatchMouseEvent",
        json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1}),
    );
}

fn browser() -> Option<Chromium> {
    let browser = Chromium::start();
    if browser.is_none() {
        assert!(
            std::env::var_os("RTRV_REQUIRE_BROWSER").is_none(),
            "Chromium is required, and was not found"
        );
        // The test harness would hide what `eprintln!` prints.
        io::stderr().write_all(b"skipped a browser test: no chromium on PATH\n").unwrap();
    }
    browser
}

#[track_caller]
fn assert_no_errors(browser: &Chromium) {
    let announced = |method| browser.events.iter().filter(move |event: &&Value| event["method"] == method);
    let errors: Vec<_> = announced("Runtime.exceptionThrown").chain(announced("Log.entryAdded")).collect();
    assert!(errors.is_empty(), "{errors:#?}");
    assert_eq!(announced("Network.requestWillBeSent").count(), 1, "only the page itself is loaded");
}

#[test]
fn a_page_of_hostile_names_shows_them_as_text_and_zooms() {
    let Some(mut browser) = browser() else { return };
    let (browser, folder) = (&mut browser, TempDir::new().unwrap());
    write_page(&folder);
    browser.open(&folder.path().join("page.html"), "");

    assert_shows(browser, "h1", "<img src=y>\\u{1b}&amp;.csv against <b>.rtrv");
    assert_shows(browser, "#verdicts", "constructorviolated");
    assert_shows(browser, "#notes", "</script>");
    assert_shows(browser, "#requirements", &format!("<b>R</b>violatedconstructor (2 triggers): {MARKUP}"));
    assert_shows(browser, "#provenance", "<b>.rtrv");
    assert_shows(browser, "#detail p", MARKUP);
    assert_shows(browser, "#detail pre", &format!("on go fail \"{MARKUP}\";"));
    assert_shows(browser, "#detail", "1700000000003000001 ns");
    assert_shows(browser, ".lane:last-child", "constructor[18446744073709551615]");
    assert_shows(browser, ".lane:last-child .window", "stop allowed from 1700000000.000000001s");
    assert_shows(browser, ".lane:last-child .due", "deadline 1700000000.005000001s");
    assert_shows(browser, "#histograms .amount", "1 event with");
    let made =
        browser.evaluate("[document.querySelectorAll('img, b').length, document.scripts.length, window.ran]");
    assert_eq!(made, json!([0, 2, null]));

    let [.., width] = bar(browser);
    browser.evaluate("document.getElementById('zoom-in').click()");
    let [x, y, zoomed] = bar(browser);
    assert!((zoomed / width - 2.0).abs() < 0.02, "{width} became {zoomed}");
    for (kind, offset) in [("mousePressed", 10.0), ("mouseMoved", 110.0), ("mouseReleased", 110.0)] {
        mouse(browser, kind, x + offset, y + 5.0);
    }
    let [dragged, _, whole] = bar(browser);
    assert!((dragged + whole - (x + zoomed) - 100.0).abs() < 2.0, "{x} became {dragged}");

    assert_no_errors(browser);
}
