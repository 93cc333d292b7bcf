//! `rtrv compile` and the compile options.

use std::fs::{self, Permissions};
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
use std::thread;

use nix::sys::stat::Mode;
use rtrv_core::Table;

use crate::support::{Folder, MANAGER};

#[test]
fn it_writes_a_table_and_prints_its_sizes() {
    let folder = Folder::new();
    let lines = folder.run("compile spec.rtrv -o out.rtt --json").exits(0).json();
    let bytes = folder.read("out.rtt");
    let sizes = Table::from_bytes(&bytes).unwrap().monitors().next().unwrap().statistics();
    let fields = serde_json::json!({
        "monitor": "ResourceManager", "clocks": 2, "nodes": sizes.nodes, "lines": sizes.lines, "br": sizes.br,
        "tp_max": sizes.tp_max, "table_bytes": sizes.table_bytes,
    });
    crate::support::assert_fields(&lines[0], fields);
    folder.run("compile out.rtt").refuses(&["out.rtt: ", "compiled table"]);
}

#[test]
fn a_bad_spec_names_its_place_and_leaves_the_output_alone() {
    let cases = [
        ("initial state S { on a -> ; }", "expected"),
        ("initial state S { on a -> Nowhere; }", "Nowhere"),
        ("initial state S { on a when x <= 2ms reset x; on a when x >= 2ms; }", "overlap"),
        ("initial state S invariant x <= 1ms { on a; }", "unsatisfiable"),
    ];
    for (body, cause) in cases {
        let spec = format!("event a;\nmonitor M {{ clock x; {body} }}\n");
        let folder = Folder::new().with("spec.rtrv", spec).with("out.rtt", "precious");
        folder.run("compile spec.rtrv -o out.rtt").refuses(&["spec.rtrv:2", cause]);
        assert_eq!(folder.read("out.rtt"), b"precious");
        assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 2);
        folder.check("", "").refuses(&["spec.rtrv:2", cause]);
    }
}

#[test]
fn no_file_of_the_spec_is_overwritten_under_any_name() {
    let folder = Folder::new().with("top.rtrv", "use \"spec.rtrv\";");
    symlink("spec.rtrv", folder.path("alias")).unwrap();
    for arguments in ["spec.rtrv -o ./spec.rtrv", "spec.rtrv -o alias", "top.rtrv -o spec.rtrv"] {
        folder.run(&format!("compile {arguments}")).refuses(&["overwrite the spec"]);
    }
    assert_eq!(folder.read("spec.rtrv"), MANAGER.as_bytes());
}

#[test]
fn links_and_permissions_survive() {
    let folder = Folder::new();
    symlink("real.rtt", folder.path("link.rtt")).unwrap();
    folder.run("compile spec.rtrv -o link.rtt").exits(0);
    let mode = |name| fs::metadata(folder.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!(mode("real.rtt"), mode("spec.rtrv"));
    fs::set_permissions(folder.path("real.rtt"), Permissions::from_mode(0o640)).unwrap();
    folder.run("compile spec.rtrv -o link.rtt").exits(0);
    assert!(folder.path("link.rtt").is_symlink());
    assert_eq!(mode("real.rtt"), 0o640);
    folder.run("compile spec.rtrv -o absent/out.rtt").refuses(&["cannot write absent/out.rtt"]);
}

#[test]
fn a_pipe_is_written_and_not_replaced() {
    let folder = Folder::new();
    let pipe = folder.path("pipe");
    nix::unistd::mkfifo(&pipe, Mode::S_IRWXU).unwrap();
    let reader = thread::spawn(move || fs::read(pipe).unwrap());
    folder.run("compile spec.rtrv -o pipe").exits(0);
    assert!(fs::metadata(folder.path("pipe")).unwrap().file_type().is_fifo());
    let table = reader.join().unwrap();
    assert!(Table::from_bytes(&table).is_ok());
    assert_eq!(folder.command("compile spec.rtrv -o /dev/stdout").output().unwrap().stdout, table);
}

#[test]
fn the_options_reach_the_compiler() {
    let folder = Folder::new();
    let rows = "0,request\n16000000,accept\n";
    folder.check(rows, "").exits(1);
    folder.check(rows, "--set LIMIT=25ms").exits(0);
    folder.run("info spec.rtrv --set LIMITS=25ms").refuses(&["LIMITS"]);
    folder.run("compile spec.rtrv --set LIMIT").refuses(&["NAME=VALUE"]);
    let flag = "--max-states";
    folder.run(&format!("compile spec.rtrv {flag} 1")).refuses(&["limit", flag]);

    folder.write("spec.rtrv", format!("{MANAGER}event unseen;"));
    folder.run("compile spec.rtrv").exits(0).notes(&["warning", "unseen"]);
    folder.run("compile spec.rtrv -o out.rtt --deny-warnings").refuses(&["unseen"]);
    assert!(!folder.path("out.rtt").exists());
}
