//! Total memory, split into lost and intentional.

use rtrv_core::Duration;
use rtrv_endurance::leaks::{Choices, Error, Input, Integrated, Native};
use rtrv_endurance::soak::log::{APP, Header, Heartbeat, Monitor, Process, Record, Writer};

use crate::input;
use crate::valgrind::{SAMPLE, document, read, record};

fn split(xml: &str, samples: Input, work: Option<&str>) -> Result<Integrated, Error> {
    let (run, choices) = (read(xml), Choices { work: work.map(str::to_owned), ..Choices::default() });
    Integrated::new(&run, &Native::read(samples, run.program(), &choices)?)
}

fn table(header: &str, rows: impl IntoIterator<Item = String>) -> Input {
    input("memory.csv", format!("{header}\n{}\n", Vec::from_iter(rows).join("\n")))
}

fn checks(kilobytes: &[f64]) -> String {
    let bytes = kilobytes.iter().map(|kilobytes| (kilobytes * 1024.0).round() as u64);
    document(&String::from_iter(bytes.map(|bytes| record("loss record 1 of 1", bytes, ["lib", "f", "main"]))))
}

fn lost(integrated: &Integrated) -> Vec<i64> {
    integrated.samples.iter().map(|sample| sample.lost_bytes).collect()
}

#[test]
fn the_papers_table_is_reproduced() {
    for (total, lost, intentional) in [
        ([140_120, 184_832, 229_268], [24_365.0, 48_495.0, 72_633.0], [115_755.0, 136_337.0, 156_635.0]),
        ([116_280, 128_052, 139_740], [2383.0, 4718.0, 7046.0], [113_897.0, 123_334.0, 132_694.0]),
        ([153_108, 202_768, 252_604], [178.0, 354.0, 530.0], [152_930.0, 202_414.0, 252_074.0]),
        ([140_336, 174_704, 210_240], [3.2; 3], [140_332.8, 174_700.8, 210_236.8]),
    ] {
        let rows = (1..).zip(total).map(|(hour, total)| format!("{},{total}", hour * 3600));
        let samples = split(&checks(&lost), table("time_s,tmc_kb", rows), None).unwrap().samples;
        let found = samples.iter().map(|sample| (sample.intentional_bytes() as f64 / 102.4).round() / 10.0);
        assert_eq!(Vec::from_iter(found), intentional);
    }
}

#[test]
fn the_papers_example_report_is_reproduced() {
    let rows = (0..36).map(|index| format!("{},{}", index * 300, 68_184 + (229_268 - 68_184) * index / 35));
    let integrated = split(&checks(&[72_633.0]), table("time_s,rss_kb", rows), None).unwrap();
    let ends = [0, 35].map(|index| integrated.samples[index]).map(|sample| {
        (
            sample.number,
            sample.total_bytes / 1024,
            sample.lost_bytes / 1024,
            sample.intentional_bytes() / 1024,
        )
    });
    assert_eq!(ends, [(1, 68_184, 0, 68_184), (36, 229_268, 72_633, 156_635)]);
    assert_eq!((integrated.period(), integrated.first_negative()), (Some(Duration::from_secs(300)), None));
    assert!(integrated.notes[0].contains("steady rate"));
}

#[test]
fn runs_are_aligned_by_work_and_nothing_is_made_up_beyond_the_last_check() {
    let samples = || {
        let rows =
            [(0, 0), (1, 4), (2, 5), (3, 30), (4, 31)].map(|(time, cycles)| format!("{time},{cycles},7"));
        table("time_s,cycles,rss_kb", rows)
    };
    let integrated = split(SAMPLE, samples(), Some("cycles")).unwrap();
    assert_eq!(lost(&integrated), [0, 1000, 1250, 7500]);
    assert_eq!(integrated.first_negative().map(|sample| sample.number), Some(4));
    assert!(integrated.notes[0].ends_with("cover: 1"));
    for (xml, words) in [
        (checks(&[1.0]), "--work needs"),
        (SAMPLE.replace("cycles 30", "cycles 3"), "goes down"),
        (SAMPLE[..SAMPLE.find("cycles 10").unwrap()].to_owned(), "no whole leak check"),
    ] {
        let message = split(&xml, samples(), Some("cycles")).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn a_soak_log_gives_the_process_of_that_name_and_a_monitors_events() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("log");
    let mut writer = Writer::create(&path, &Header::default()).unwrap();
    for (second, events) in (1..).zip([2, 8, 12]) {
        let process = |pid, name: &str| Process {
            owner: APP.to_owned(),
            pid,
            name: name.to_owned(),
            resident_bytes: u64::from(pid) * 10_000,
            swap_bytes: second,
        };
        let beat = Heartbeat {
            time: Duration::from_secs(second),
            processes: vec![process(1, "sh"), process(2, "controller")],
            monitors: vec![Monitor { monitor: "Loop".to_owned(), events, ..Monitor::default() }],
            ..Heartbeat::default()
        };
        writer.append(&Record::Heartbeat(beat)).unwrap();
    }
    let integrated = split(SAMPLE, Input::open(&path).unwrap(), Some("Loop")).unwrap();
    assert_eq!((lost(&integrated), integrated.samples[2].total_bytes), (vec![500, 2500, 5500], 20_003));
    let message = split(&checks(&[1.0]), Input::open(&path).unwrap(), None).unwrap_err().to_string();
    assert!(message.contains("--column"), "{message}");
}
