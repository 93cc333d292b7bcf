//! Pipes, terminals and long input.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::process::Stdio;

use crate::support::Folder;

#[test]
fn a_closed_pipe_leaves_the_exit_status_right() {
    let spec = r#"event a, b; monitor M { initial state S { on a warn "seen"; on b fail "never"; } }"#;
    let folder = Folder::new().with("spec.rtrv", spec).with("good", "time_ns,event\n0,a\n1,other\n");
    folder.write("bad", "time_ns,event\n0,a\n1,b\n");
    let cases =
        [("check spec.rtrv good", 0), ("check spec.rtrv bad", 1), ("info spec.rtrv", 0), ("info absent", 2)];
    for (arguments, status) in cases {
        let closed = || io::pipe().unwrap().1;
        let found = folder.command(arguments).stdout(closed()).stderr(closed()).status().unwrap();
        assert_eq!(found.code(), Some(status), "{arguments}");
    }
}

#[test]
fn only_a_terminal_gets_colour() {
    let folder = Folder::new();
    assert!(!folder.check("0,used\n", "").exits(1).stdout.contains('\x1b'));
    for (no_color, coloured) in [("", true), ("1", false)] {
        let terminal = nix::pty::openpty(None, None).unwrap();
        let mut command = folder.command("check spec.rtrv trace.csv");
        command.env("NO_COLOR", no_color).env("TERM", "xterm").stdout(terminal.slave).status().unwrap();
        let mut first = [0];
        File::from(terminal.master).read_exact(&mut first).unwrap();
        assert_eq!(first == [0x1b], coloured);
    }
}

#[test]
fn memory_does_not_grow_with_the_trace() {
    let folder = Folder::new();
    let mut command = folder.command("check spec.rtrv -");
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let mut input = BufWriter::new(child.stdin.take().unwrap());
    writeln!(input, "time_ns,event").unwrap();
    // More is written than a pipe holds, so the child is well into the trace when its memory is read.
    let [early, late] = [0..20_000, 20_000..300_000].map(|times| {
        times.for_each(|time| writeln!(input, "{time},request\n{time},name{time}\n{time},reject").unwrap());
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        peak.trim_end_matches("kB").trim().parse::<u64>().unwrap()
    });
    drop(input);
    assert!(child.wait().unwrap().success());
    assert!(late < early + 512, "from {early} kB to {late} kB");
}
