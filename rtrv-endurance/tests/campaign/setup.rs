//! Faults in a campaign's file.

use crate::support::{PAPER, open};

#[test]
fn a_fault_is_named_with_its_line() {
    let many = format!("{:?}", Vec::from_iter(0..201));
    for (old, new, line, cause) in [
        ("version = 1", "version = 2\nnew = 1", 2, "version 2"),
        ("seed", "sead", 13, "unknown field `sead`"),
        ("\"100h\"", "100", 6, "units"),
        ("\"15h\"", "\"51h\"", 7, "half of `longest_run`"),
        ("\"15h\"", "\"2h\"", 7, "3 of the plan's heartbeats of 1h"),
        ("\"15%\"", "0.15", 10, "such as 15%"),
        ("\"L\"", "\"T\"", 20, "`T` is taken"),
        ("\"L\"", "\"L=1\"", 20, "environment variable"),
        ("\"L\"", "\"stress_factor\"", 21, "1 to 10"),
        ("[1, 10, 100, 1000]", "[1, '1']", 21, "all different"),
        ("[1, 10, 100, 1000]", &many, 15, "limit of 1000"),
        ("seed = 1", "combinations = [[800, 2]]", 13, "`2` is no level of `L`"),
        ("seed = 1", "combinations = [[800]]", 13, "one level for each factor"),
        ("seed = 1", "reset = 'reboot now'", 13, "no shell"),
    ] {
        let fault = open(&PAPER.replace(old, new)).unwrap_err().to_string();
        assert!(fault.contains(&format!("campaign.toml:{line}: ")) && fault.contains(cause), "{fault}");
    }
}
