//! What a reviewer does with a page: follows a link, clicks, sorts, prints, and reads it on a phone.

use std::fmt::Write;
use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::chromium::Chromium;
use crate::{assert_no_errors, assert_shows, browser, mouse};

const SPEC: &str = "use std;
event sense(speed: float), actuate;
/// Data is fresh. @req R-1
monitor Fresh[32] = budget(sense, actuate, 0, 800us);
monitor Slow = always sense -> speed < 3.0;
";
/// The job that is latest, long after the first 200 misses.
const WORST: u64 = 3_500;

/// A job each 2 ms from a whole date on. Every tenth misses, and one sample is too fast.
fn write_page(flags: &str) -> TempDir {
    let (folder, mut rows) = (TempDir::new().unwrap(), "time,event,key,speed\n".to_owned());
    let date = |micros: u64| format!("2024-03-01T14:30:{:02}.{:06}Z", micros / 1_000_000, micros % 1_000_000);
    for job in 0..4_000 {
        let took = if job == WORST {
            1_900
        } else if job % 10 == 0 && job > 0 {
            810 + job % 7
        } else {
            300 + job % 97
        };
        let (key, speed) = (job % 12, if job == 15 { 3.5 } else { (job % 5) as f64 / 2.0 });
        writeln!(
            rows,
            "{},sense,{key},{speed}\n{},actuate,{key},",
            date(job * 2_000),
            date(job * 2_000 + took)
        )
        .unwrap();
    }
    fs::write(folder.path().join("spec.rtrv"), SPEC).unwrap();
    fs::write(folder.path().join("run.csv"), rows).unwrap();
    fs::write(folder.path().join("good.csv"), "time_us,event,key,speed\n0,sense,1,1.0\n5,actuate,1,\n")
        .unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_rtrv"));
    command.args(["check", "spec.rtrv", "--report", "page.html"]).args(flags.split(' ')).current_dir(&folder);
    assert_eq!(command.output().unwrap().status.code(), Some(1));
    folder
}

fn text(browser: &mut Chromium, selector: &str) -> Value {
    browser.evaluate(&format!("document.querySelector('{selector}').textContent"))
}

/// Clicks with the mouse on the element that `script` gives.
fn click(browser: &mut Chromium, script: &str) {
    let middle = format!(
        "{{ const own = {script}; own.scrollIntoView({{block: 'center'}}); const box = own.getBoundingClientRect();
            [box.x + box.width / 2, box.y + box.height / 2] }}"
    );
    let [x, y]: [f64; 2] = serde_json::from_value(browser.evaluate(&middle)).unwrap();
    ["mousePressed", "mouseReleased"].into_iter().for_each(|kind| mouse(browser, kind, x, y));
}

#[test]
fn an_address_leads_to_the_violation_that_was_chosen() {
    let Some(mut browser) = browser() else { return };
    let (browser, folder) = (&mut browser, write_page("good.csv run.csv --restart"));
    let page = folder.path().join("page.html");
    browser.open(&page, "#trace=2");
    click(browser, "document.querySelectorAll('#findings button')[2]");
    assert_shows(browser, "#detail h3", "Fresh[8]: deadline violation at 2024-03-01T14:30:00.040800001Z");
    let (chosen, fragment) = (text(browser, "#detail"), browser.evaluate("location.hash"));
    browser.open(&page, fragment.as_str().unwrap());
    assert_eq!(text(browser, "#detail"), chosen);
    assert_shows(browser, "#detail p", "actuate must follow sense within 800us; it came 16us late");
    assert_shows(browser, "#detail", "run.csv:43  2024-03-01T14:30:00.040816Z,actuate,8,");
    assert_shows(browser, "#coverage", "Busy: x <= 800us");
    assert_no_errors(browser);
}

#[test]
fn a_click_on_a_mark_chooses_its_violation_and_the_worst_is_listed() {
    let Some(mut browser) = browser() else { return };
    let (browser, folder) = (&mut browser, write_page("run.csv --restart"));
    browser.open(&folder.path().join("page.html"), "");
    click(browser, "[...document.querySelectorAll('#overview .finding')].at(-1)");
    assert_shows(browser, "#detail h3", "14:30:07.9");
    click(browser, "document.getElementById('by-miss')");
    assert_shows(browser, "#findings button", "missed by 1.1ms");
    assert_shows(browser, "#detail h3", "14:30:07.000800001Z");
    assert_shows(browser, "#verdicts button", "-1.1ms");
    assert_shows(browser, "#histograms .violation", "-1.1ms");
    click(browser, "document.getElementById('next')");
    assert_shows(browser, "#position", "2 of");

    browser.open(&folder.path().join("page.html"), "#finding=2");
    assert_shows(browser, "#timeline .limit", "a limit of speed: 3.0");
    let plotted = browser.evaluate("[...document.querySelectorAll('#timeline .value')].some((own) => own.textContent.startsWith('speed = 3.5'))");
    assert_eq!(plotted, true);
    let lanes = browser.evaluate("[...document.querySelectorAll('.lane > .strong:not(.end)')].map((own) => own.textContent.match(/\\d+/)?.[0]).filter(Boolean).map(Number)");
    let lanes: Vec<u64> = serde_json::from_value(lanes).unwrap();
    assert!(lanes.len() > 4 && lanes.is_sorted(), "{lanes:?}");
    click(browser, "document.getElementById('zoom-out')");
    click(
        browser,
        "[...document.querySelectorAll('#timeline .finding')].find((own) => own.textContent.includes('00.0208'))",
    );
    assert_shows(browser, "#position", "1 of");
    assert_no_errors(browser);
}

#[test]
fn a_latched_stretch_is_marked_and_the_page_fits_a_phone_and_scrolls() {
    let Some(mut browser) = browser() else { return };
    let (browser, folder) = (&mut browser, write_page("run.csv --coverage"));
    browser.open(&folder.path().join("page.html"), "");
    assert_shows(browser, "#verdicts tr:last-child", "3,984 events not judged from +30ms on");
    assert_shows(browser, "#overview .unjudged", "Slow was not judged");
    let wheel = "document.getElementById('timeline').dispatchEvent(new WheelEvent('wheel', {deltaY: 9, clientX: 600, cancelable: true}))";
    assert_eq!(browser.evaluate(wheel), true, "the wheel is left to the page");
    browser.call(
        "Emulation.setDeviceMetricsOverride",
        json!({"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": false}),
    );
    assert_eq!(
        browser.evaluate("document.documentElement.scrollWidth <= document.documentElement.clientWidth"),
        true
    );
    assert_no_errors(browser);
}

#[test]
fn a_print_holds_the_chosen_violation_and_every_listed_one() {
    let Some(mut browser) = browser() else { return };
    let (browser, folder) = (&mut browser, write_page("run.csv --restart"));
    browser.open(&folder.path().join("page.html"), "#finding=3");
    let listed = browser.evaluate("document.querySelectorAll('#findings li').length");
    let pdf =
        browser.call("Page.printToPDF", json!({"paperWidth": 8.27, "paperHeight": 11.69}))["data"].take();
    fs::write(folder.path().join("pdf.txt"), pdf.as_str().unwrap()).unwrap();
    let extracted = Command::new("sh")
        .args(["-c", "base64 -d pdf.txt > page.pdf && pdftotext -raw page.pdf -"])
        .current_dir(&folder)
        .output()
        .unwrap();
    if !extracted.status.success() {
        return assert!(
            std::env::var_os("RTRV_REQUIRE_BROWSER").is_none(),
            "pdftotext is required: {extracted:?}"
        );
    }
    let printed = String::from_utf8(extracted.stdout).unwrap();
    assert!(printed.contains("Fresh[8]: deadline violation at 2024-03-01T14:30:00.040800001Z"), "{printed}");
    assert_eq!(printed.matches("Z · ").count(), listed);
    // The last label of the axis lies beyond the violation.
    let last = browser.evaluate("[...document.querySelectorAll('#axis text')].at(-1).textContent");
    assert!(printed.split("Timeline").nth(1).unwrap().contains(last.as_str().unwrap()), "{last}: {printed}");
}
