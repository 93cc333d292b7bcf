//! Runs each library's own compiler on its spec.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use rtlola2rust::{MainFunction, NoStdInfo, RustFormatter};
use rtlola_streamir::ParserConfig;
use serde_json::Value;

fn main() {
    println!("cargo::rerun-if-changed=specs");
    let folder = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    for job in ["response", "held", "mean", "since"] {
        compile_rtrv(&folder, job);
        compile_rtlola(&folder, job);
    }
    compile_r2u2(&folder, "response");
    compile_r2u2(&folder, "since");
}

fn compile_rtrv(folder: &Path, job: &str) {
    let compiled = rtrv_compiler::Compiler::new().compile_file(format!("specs/{job}.rtrv"));
    let compiled = compiled.unwrap_or_else(|errors| panic!("{errors}"));
    // The step is called on its own here, without the clock and the commit that surround it in an application.
    let code = compiled
        .rust_source(&[])
        .replace("mod rtrv_steps", "pub mod rtrv_steps")
        .replace("fn step_0", "pub fn step_0");
    let words = compiled.table().monitors().next().unwrap().program().words();
    fs::write(folder.join(format!("{job}.rtrv.rs")), format!("{code}pub const WORDS: usize = {words};"))
        .unwrap();
}

/// What `rtlola2rust --optimize --no-std` does, with the smallest buffers that the job allows.
fn compile_rtlola(folder: &Path, job: &str) {
    let config = ParserConfig::from_path(format!("specs/{job}.lola").into()).unwrap();
    let program = rtlola_streamir::optimize_all(rtlola_streamir::parse(&config).unwrap()).unwrap();
    let buffers = NoStdInfo {
        max_instances: HashMap::new(),
        // With the default, 0 for this spec, the deadline is never scheduled.
        max_spawned: 1,
        max_closed: 1,
        // A late response yields the deadline's verdict and its own.
        max_verdict_periodic: 2,
        max_dynamic_deadlines: 1,
        max_dynamic_instances: 1,
        max_queue_size: 1,
    };
    let verdicts = vec![program.stream_by_name("late").unwrap()];
    let formatter =
        RustFormatter::new(&program, folder.into(), true, MainFunction::NoMain, verdicts, Some(buffers));
    rtlola_streamir::translate(program, formatter).unwrap();
    // It becomes a module, which cannot have a crate's attribute.
    let code = fs::read_to_string(folder.join("main.rs")).unwrap();
    fs::write(folder.join(format!("{job}.lola.rs")), code.replace("#![no_std]", "")).unwrap();
}

/// `r2u2_cli` embeds Python to run the compiler C2PO. Running that script directly needs no libpython.
fn compile_r2u2(folder: &Path, job: &str) {
    // Cargo unpacks it with the other packages, but does not list one that has no library.
    let script = package_folder("r2u2_core").with_file_name("r2u2_cli-4.2.4").join("compiler/c2po.py");
    let mut python = Command::new("python3");
    python.arg("-B").arg(script).args([
        "--spec",
        &format!("specs/{job}.c2po"),
        "--map",
        &format!("specs/{job}.map"),
    ]);
    run(python.args(["--no-aux", "--output"]).arg(folder.join(format!("{job}.bin"))));
}

fn package_folder(name: &str) -> PathBuf {
    let metadata = run(Command::new(env!("CARGO")).args(["metadata", "--locked", "--format-version=1"]));
    let metadata: Value = serde_json::from_slice(&metadata).unwrap();
    let package = metadata["packages"].as_array().unwrap().iter().find(|package| package["name"] == name);
    Path::new(package.unwrap()["manifest_path"].as_str().unwrap()).parent().unwrap().into()
}

fn run(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}
