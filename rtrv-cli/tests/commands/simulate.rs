//! `rtrv simulate`, judged by `rtrv check`.

use std::collections::BTreeSet;

use crate::support::Folder;

const SPECS: [&str; 5] = ["resource-manager", "robot-loop", "frames", "goose", "canopen-nodes"];

fn compiled(name: &str) -> Folder {
    let (folder, spec) = (Folder::new(), format!("{}/../specs/{name}.rtrv", env!("CARGO_MANIFEST_DIR")));
    assert!(folder.command("compile -o s.rtt").arg(spec).output().unwrap().status.success());
    folder
}

#[test]
fn valid_and_boundary_traces_pass_and_a_fault_is_one_violation() {
    let mut kinds = BTreeSet::new();
    for folder in SPECS.map(compiled) {
        for seed in 0..6 {
            for mode in ["valid", "boundary"] {
                folder
                    .run(&format!("simulate s.rtt --mode {mode} --seed {seed} --events 60 -o t.csv"))
                    .exits(0);
                folder.run("check s.rtt t.csv --strict").exits(0);
            }
            folder
                .run(&format!("simulate s.rtt --mode fault --seed {seed} -o t.csv"))
                .exits(0)
                .notes(&["planted"]);
            let lines = folder.run("check s.rtt t.csv --strict --json").exits(1).json();
            let violations: Vec<_> = lines.iter().filter(|line| line["verdict"] == "violation").collect();
            let [violation] = violations[..] else { panic!("{lines:?}") };
            kinds.insert(violation["kind"].to_string());
        }
    }
    assert!(kinds.len() >= 2, "{kinds:?}");
}

#[test]
fn a_seed_fixes_the_trace_and_a_boundary_trace_is_on_the_bounds() {
    let folder =
        Folder::new().with("s.rtrv", "use std; event e; monitor M = heartbeat(e, 9us) || min_gap(e, 2us);");
    let trace = |flags: &str| folder.run(&format!("simulate s.rtrv --json {flags}")).exits(0).json();
    assert_eq!(trace("--seed 1"), trace("--seed 1"));
    assert_ne!(trace("--seed 1"), trace("--seed 2"));
    let times: Vec<_> =
        trace("--mode boundary").iter().map(|line| line["time_ns"].as_u64().unwrap()).collect();
    assert_eq!(times.windows(2).map(|pair| pair[1] - pair[0]).collect::<BTreeSet<_>>(), [2000, 9000].into());
}

#[test]
fn a_spec_that_allows_everything_has_no_fault_to_plant() {
    let folder = Folder::new().with("s.rtrv", "event e; monitor M { initial state S { on e; } }");
    folder.run("simulate s.rtrv --mode fault").refuses(&["no fault could be planted"]);
}
