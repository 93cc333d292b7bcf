//! `rtrv doctor`, on whatever host runs the tests.

use crate::support::Folder;

#[test]
fn it_succeeds_and_prints_every_documented_check() {
    let folder = Folder::new();
    let (text, json) = (folder.run("doctor").exits(0).stdout, folder.run("doctor --json").exits(0).json());
    let [report] = &json[..] else { panic!("expected one object: {json:?}") };
    let checks = report["checks"].as_array().unwrap();
    assert_eq!(checks.len(), 16);
    for check in checks {
        let name = check["check"].as_str().unwrap();
        assert!(text.contains(&format!(" {name}: ")), "{name} in {text}");
        assert!(include_str!("../../../docs/commands.md").contains(&format!("| `{name}` |")), "{name}");
        assert_eq!(check["remedy"].is_string(), check["status"] == "warning", "{check}");
    }
    assert_eq!(report["warnings"], checks.iter().filter(|check| check["status"] == "warning").count());
    let delays = ["median_ns", "p99_ns", "max_ns"].map(|name| report["wake_up"][name].as_u64().unwrap());
    assert!(delays.is_sorted(), "{report}");
}
