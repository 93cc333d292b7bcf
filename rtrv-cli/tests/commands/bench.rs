//! `rtrv bench`: the shape of its results and their arithmetic, never a time.

use crate::support::Folder;

#[test]
fn the_quick_experiment_has_its_ratios_targets_and_files() {
    let folder = Folder::new();
    let [report] = &folder.run("bench --quick --json --out results/new").exits(0).json()[..] else {
        panic!()
    };
    for ratio in ["step_over_floor", "live_over_floor", "paper_over_live", "alarm_over_floor"] {
        assert!(report["ratios"][ratio].as_f64().is_some_and(|ratio| ratio > 0.0), "{ratio} in {report}");
    }
    for fact in ["kernel", "cpu", "clock_source", "policy"] {
        assert!(report["machine"][fact].is_string(), "{fact}");
    }
    for (parameter, most) in [("br", 64), ("tp_max", 1024), ("clocks", 16)] {
        let values = report["steps"].as_array().unwrap().iter().map(|point| point[parameter].as_u64());
        assert_eq!(values.max(), Some(Some(most)));
    }
    for row in report["periodic"].as_array().unwrap() {
        assert!(row["p999_ns"].is_null(), "too few samples: {row}");
    }
    let actions = std::fs::read_to_string("/proc/sys/kernel/seccomp/actions_avail").unwrap_or_default();
    let paper = report["hot"].as_array().unwrap().iter().find(|row| row["kind"] == "paper").unwrap();
    if actions.contains("user_notif") && rtrv_host::machine::version() >= Some((5, 5)) {
        assert!(paper["system_calls_per_event"].as_f64() >= Some(3.0), "{paper}");
    } else {
        assert!(report["notes"].to_string().contains("System calls are not counted"), "{report}");
    }
    let page = include_str!("../../../docs/performance.md");
    assert_eq!(report["targets"].as_array().unwrap().len(), 15);
    assert_eq!(report["contracts"]["rows"].as_array().unwrap().len(), 6);
    assert!(report["ratios"]["process_cpu_over_waking"].is_number(), "{report}");
    for target in report["targets"].as_array().unwrap() {
        assert!(page.contains(&format!("| {} |", target["measure"].as_str().unwrap())), "{target}");
    }

    let text = |name: &str| String::from_utf8(folder.read(&format!("results/new/{name}"))).unwrap();
    assert_eq!(serde_json::from_str::<serde_json::Value>(&text("bench.json")).unwrap(), *report);
    assert!(text("bench.csv").starts_with("table,row,column,value\nmachine,Kernel,,"));
    assert_eq!(text("step-by-tp-max.svg").matches("<circle").count(), 5 * 10);
}

#[test]
fn a_table_with_keys_and_two_monitors_gets_its_worst_case_and_rate() {
    let spec = "use std; event request, response, unseen;
        monitor Answer[8] = responds_within(request, response, 2ms); monitor Alive = heartbeat(request, 1h);";
    let folder = Folder::new().with("spec.rtrv", spec);
    folder.run("compile spec.rtrv -o spec.rtt").exits(0);
    let report = &folder.run("bench spec.rtt --quick --json").exits(0).json()[0];
    let number = |name: &str| report[name].as_f64().unwrap_or_else(|| panic!("{name} in {report}"));
    assert!((number("live_ns") - number("protocol_ns") - number("clock_read_ns")).abs() < 1e-6);
    assert!((number("events_per_second_at_one_percent") * number("live_ns") - 1e7).abs() < 1e-3);
    let stated = folder.run("info spec.rtt --json").json()[0]["monitors"].clone();
    let comparisons = |monitor: usize| stated[monitor]["max_comparisons"].as_f64().unwrap();
    assert_eq!(number("max_comparisons"), comparisons(0) + comparisons(1));
    assert_eq!(report["unused_events"], serde_json::json!(["unseen"]));
    assert!(!report["notes"].to_string().contains("refused"), "{report}");
}

#[test]
fn bad_input_is_refused_before_any_measurement() {
    let folder = Folder::new().with("file", "");
    folder.run("bench missing.rtrv").refuses(&["missing.rtrv"]);
    folder.run("bench --out file/results").refuses(&["file/results"]);
    folder.run("bench --cpu 99999").refuses(&["99999"]);
    folder.run("bench --alarm-cpu 99999").refuses(&["99999"]);
    folder.run("bench --set LIMIT=1ms").refuses(&["need a SPEC"]);
    folder.write("spec.rtrv", "event late; monitor M { initial state S { on late fail \"never\"; } }");
    folder.run("bench spec.rtrv").refuses(&["accepts no event"]);
}
