//! `rtrv aging`, on what samplers print.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Folder, assert_fields};

fn rows(count: u64, row: impl Fn(u64) -> String) -> String {
    (0..count).map(|index| row(index) + "\n").collect()
}

fn judge(text: &str, flags: &str) -> Vec<Value> {
    let answer = Folder::new().with("s", text).run(&format!("aging s --json {flags}"));
    assert!(answer.status < Some(2), "{answer:#?}\n{text}");
    answer.json()
}

/// The names and slopes of the series that are aging.
fn aging(text: &str, flags: &str) -> Vec<(String, f64)> {
    let pair = |line: &Value| {
        (line["series"].as_str().unwrap().to_owned(), line["slope_per_s"].as_f64().unwrap().round())
    };
    judge(text, flags).iter().filter(|line| line["aging"] == true).map(pair).collect()
}

#[track_caller]
fn only(text: &str, flags: &str, name: &str, slope: f64) {
    assert_eq!(aging(text, flags), [(name.to_owned(), slope)], "{text}");
}

#[test]
fn rows_of_several_things_are_split() {
    let three = |t| {
        format!("{t}.00,101,{},planner\n{t}.01,102,500000,camera\n{t}.02,103,8000,logger", 20_000 + 100 * t)
    };
    let table = format!("time_s,pid,rss_kb,command\n{}", rows(30, three));
    only(&table, "", "planner[101] rss_kb", 100.0);
    assert!(judge(&table, "--limit rss_kb=30000")[0]["forecast"]["time_ns"] == 100_000_000_000u64);
    only(
        &format!("time_s,who,rss_kb\n{}", rows(30, |t| format!("{t},a,{}\n{t},b,9999", 7 * t))),
        "",
        "a rss_kb",
        7.0,
    );
    let restart = format!(
        "time_s,pid,rss_kb\n{}",
        rows(40, |t| format!("{t},{},{}", 7 + t / 20, 1000 + 500 * (t / 20) + t % 2))
    );
    assert_eq!(aging(&restart, ""), []);
    only(&rows(20, |t| format!(r#"{{"time_s":{t},"mem":{{"rss_kb":{}}}}}"#, 5 * t)), "", "mem.rss_kb", 5.0);
}

#[test]
fn sysstat_is_read_in_each_of_its_forms() {
    let (banner, names) = (
        "Linux 6.1.0 (bot) \t03/01/26 \t_x86_64_\t(2 CPU)\n\n",
        "UID  PID  minflt/s  VSZ  RSS  %MEM  Command",
    );
    let cells = |t: u64| format!("0  9796  {}.00  52400  {}  0.03  loop --rate 5", 250 - t, 8000 + 1000 * t);
    // Both pass midnight.
    let of_day = |t: u64| if t < 10 { format!("23:59:5{t}") } else { format!("00:00:0{}", t - 10) };
    let of_twelve = |t: u64| if t < 10 { format!("11:59:5{t} PM") } else { format!("12:00:0{} AM", t - 10) };
    for text in [
        format!("{banner}# Time {names}\n{}", rows(20, |t| format!("{} {}", 1_772_359_200 + t, cells(t)))),
        format!(
            "{banner}23:59:49 {names}\n{}Average: {}\n",
            rows(20, |t| format!("{} {}", of_day(t), cells(t))),
            cells(5)
        ),
        banner.to_owned()
            + &rows(20, |t| {
                format!(
                    "{0} PID %usr CPU Command\n{0} 9796 1.00 {t} loop\n\n{0} {names}\n{0} {1}\n",
                    of_twelve(t),
                    cells(t)
                )
            }),
    ] {
        only(&text, "", "RSS", 1000.0);
    }
    let sadf = |free: fn(u64) -> u64, available: fn(u64) -> u64| {
        let row = |t| {
            format!(
                "bot;1;2026-03-01 00:00:{t:02} UTC;{};{};{};{}",
                free(t),
                available(t),
                2000 - available(t),
                1000 - free(t)
            )
        };
        let network = rows(20, |t| {
            format!("bot;1;2026-03-01 00:00:{t:02} UTC;lo;0.00\nbot;1;2026-03-01 00:00:{t:02} UTC;eth0;3.00")
        });
        format!(
            "# hostname;interval;timestamp;kbmemfree;kbavail;kbmemused;kbcached\n{}# hostname;interval;timestamp;IFACE;rxkB/s\n{network}",
            rows(20, row)
        )
    };
    assert_eq!(aging(&sadf(|t| 500 + t, |t| 900 + t), ""), []);
    assert_eq!(aging(&sadf(|t| 500 - t, |_| 900), ""), [], "the page cache fills");
    assert_eq!(
        aging(&sadf(|t| 500 - t, |t| 900 - t), ""),
        [("kbavail".to_owned(), -1.0), ("kbmemused".to_owned(), 1.0)]
    );
}

#[test]
fn ps_top_vmstat_and_docker_are_read() {
    let ps = |t: u64| {
        format!(
            "  PID   RSS     TIME COMMAND\n   11 {} 00:00:{t:02} planner -v\n   12   900 00:00:00 sh",
            500 + 3 * t
        )
    };
    only(
        &rows(20, |t| format!("Sun Mar  1 10:00:{t:02} UTC 2026\n{}", ps(t))),
        "",
        "planner -v[11] RSS",
        3.0,
    );
    only(&rows(20, ps), "--every 500ms", "planner -v[11] RSS", 6.0);
    Folder::new().with("s", rows(20, ps)).run("aging s").refuses(&["s:2", "--every"]);
    only(
        &format!("time,rss_kb\n{}", rows(9, |t| format!("Sun Mar  1 10:00:0{t} UTC 2026,{}", 100 * t))),
        "",
        "rss_kb",
        100.0,
    );
    Folder::new()
        .with("s", "time,rss_kb\nSun Mar  1 10:00:00 CET 2026,1\n")
        .run("aging s")
        .refuses(&["s:2", "ISO 8601"]);

    let top = |t: u64| {
        let resident = if t < 10 { (1_038_336 + 1024 * t).to_string() } else { format!("{}m", 1014 + t) };
        format!(
            "top - 04:53:{t:02} up 1:04, 0 user\nTasks: 1 total\nMiB Mem : 24102.7 total\n\n PID USER PR RES S TIME+ COMMAND\n 23 root rt {resident} S 0:0{}.00 loop\n",
            t / 2
        )
    };
    only(&rows(20, top), "", "RES", 1_048_576.0);
    let vmstat = |lost: u64| {
        let row = |t| format!(" 3 0 {} 20 {} 2026-12-30 04:53:{t:02}", 9000 - (10 + lost) * t, 100 + 10 * t);
        format!("procs ---memory--- ---timestamp---\n r swpd free buff cache UTC\n{}", rows(20, row))
    };
    assert_eq!(aging(&vmstat(0), ""), []);
    only(&vmstat(4), "", "free", -4.0);

    let docker = |t: u64| {
        let used =
            if t < 8 { format!("{}MiB", 128 * t + 128) } else { format!("{:.4}GiB", (t + 1) as f64 / 8.0) };
        format!(
            "{}\nCONTAINER ID   NAME   CPU %   MEM USAGE / LIMIT   NET I/O   PIDS\n\
             4f2a9c1b7d3e   web   0.15%   {used} / 8GiB   {}kB / 0B   4\nb71c   db   1.00%   80MiB / 8GiB   {t}MB / 1kB   9",
            1_772_359_200 + t,
            90 * t
        )
    };
    only(&rows(20, docker), "", "web MEM USAGE / LIMIT", 134_217_728.0);
}

#[test]
fn counters_stamps_and_keys_are_no_resources() {
    let header =
        "%time,field.header.seq,field.header.stamp,sim_time_s,frame_count,rx_bytes,field.latency_us,fd_count";
    let row = |t: u64| {
        format!(
            "{0},{t},{0},{t},{1},{2},{3},{t}",
            1_700_000_000_000_000_000 + t * 1_000_000_000,
            30 * t,
            900 * t,
            50 + t * 2 % 5
        )
    };
    let table = format!("{header}\n{}", rows(20, row));
    only(&table, "--time-unit ns", "fd_count", 1.0);
    only(&table, "--time-unit ns --column frame_count", "frame_count", 30.0);
    let trace = format!("time_ns,event,key\n{}", rows(20, |t| format!("{t},capture,{t}")));
    Folder::new().with("s", trace).run("aging s").refuses(&["trace of events"]);
    Folder::new()
        .with("s", format!("time_s,seqno\n{}", rows(9, |t| format!("{t},{t}"))))
        .run("aging s")
        .refuses(&["counter"]);
}

#[test]
fn views_of_one_memory_are_not_added_but_two_processes_are() {
    for (header, seconds) in [
        ("rss_kb,vsz_kb", 1024),
        ("heap_kb,pss_kb", 1024),
        ("mem_used_kb,app_rss_kb", 1024),
        ("a_rss_kb,b_rss_kb", 512),
        ("rss_kb,swap_kb", 512),
    ] {
        let table = format!(
            "time_s,{header}\n{}",
            rows(12, |t| format!("{t},{},{}", 20_000 + 1024 * t, 90_000 + 1024 * t))
        );
        let end = judge(&table, "--free 1GiB").iter().find_map(|line| line["exhaustion"]["time_ns"].as_u64());
        assert_eq!(end, Some((11 + seconds) * 1_000_000_000), "{header}");
    }
}

#[test]
fn aging_that_begins_late_gives_the_forecast_its_slope() {
    let table = format!(
        "time_s,rss_kb\n{}",
        rows(1440, |t| format!("{t},{}", 100_000 + 1024 * t.saturating_sub(1140)))
    );
    let line = &judge(&table, "--free 1GiB")[0];
    assert_fields(line, json!({"aging": true, "slope_per_s": 1024.0}));
    assert!(line["onset_ns"].as_u64().unwrap().abs_diff(1_140_000_000_000) < 5_000_000_000, "{line}");
    assert_eq!(line["exhaustion"]["time_ns"], (1439 + 1024) * 1_000_000_000u64);
}

/// `.ci/aging` installs them.
#[test]
#[ignore = "it needs sysstat and procps"]
fn real_samplers_are_read_of_this_process() {
    let (folder, pid) = (Folder::new(), std::process::id());
    let record = |name: &str, script: &str| {
        let mut command = Command::new("sh");
        command.args(["-c", &format!("({script}) >{name}")]).current_dir(folder.path("."));
        command.env("LC_ALL", "C").spawn().unwrap()
    };
    let mut samplers = [
        record("plain", &format!("pidstat -r -u -p {pid} 1 14")),
        record("epoch", &format!("pidstat -h -H -r -p {pid},1 1 14")),
        record("human", &format!("pidstat --human -r -l -p {pid} 1 14")),
        record(
            "ps",
            &format!("for _ in $(seq 14); do date -u; ps -o pid,rss,time,args -p {pid}; sleep 1; done"),
        ),
        record("top", &format!("top -b -d 1 -n 14 -p {pid}")),
        record("sadf", "sar -o sa 1 14 >/dev/null && sadf -d sa -- -r -u"),
    ];
    let mut leak = Vec::new();
    while samplers.iter_mut().any(|sampler| sampler.try_wait().unwrap().is_none()) {
        leak.push(vec![1u8; 1 << 19]);
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    for (name, column) in
        [("plain", "RSS"), ("epoch", "RSS"), ("human", "RSS"), ("ps", "RSS"), ("top", "RES")]
    {
        let lines = folder.run(&format!("aging {name} --json --keep-transient")).exits(1).json();
        let is_found =
            |line: &Value| line["series"].as_str().unwrap().ends_with(column) && line["aging"] == true;
        assert!(lines.iter().any(is_found), "{name}: {lines:?}");
    }
    let lines = folder.run("aging sadf --json").json();
    assert!(
        ["kbavail", "%idle"]
            .iter()
            .all(|name| lines.iter().any(|line| line["series"] == *name && line["samples"] == 14))
    );
}
