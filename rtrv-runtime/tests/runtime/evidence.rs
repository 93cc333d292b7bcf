//! Recordings that are saved after a violation are never lost or replaced.

use std::path::Path;
use std::time::Instant;
use std::{env, fs, process};

use rtrv_runtime::{ManualClock, Monitor, Options};

use crate::common::{PATIENCE, job, manual, ms};

/// A monitor that saves to `path`, and has had a violation after this many milliseconds.
fn violated(path: &Path, millis: u64, before: impl FnOnce()) -> (Monitor, ManualClock) {
    let spec = job("", "10ms");
    let (_runtime, clock, mut monitor) = manual(&spec, Options::default().save_on_violation(path));
    before();
    clock.advance(ms(millis));
    monitor.event(spec.event("close").unwrap());
    (monitor, clock)
}

fn names(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

fn until(holds: impl Fn() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < PATIENCE.into());
        std::thread::sleep(ms(2).into());
    }
}

#[test]
fn a_program_that_exits_on_its_violation_leaves_the_recording() {
    const FOLDER: &str = "RTRV_TEST_FOLDER";
    if let Some(folder) = env::var_os(FOLDER) {
        let _alive = violated(&Path::new(&folder).join("exit.rtr"), 1, || ());
        process::exit(3);
    }
    for _ in 0..5 {
        let folder = tempfile::tempdir().unwrap();
        let mut program = process::Command::new(env::current_exe().unwrap());
        let output =
            program.arg("a_program_that_exits_on_its_violation").env(FOLDER, folder.path()).output().unwrap();
        assert_eq!((output.status.code(), names(folder.path())), (Some(3), vec!["exit.rtr".to_owned()]));
    }
}

#[test]
fn a_failed_save_is_tried_again_with_what_was_recorded_then() {
    let folder = tempfile::tempdir().unwrap();
    let (inner, path) = (folder.path().join("inner"), folder.path().join("inner/job.rtr"));
    fs::create_dir(&inner).unwrap();
    let (monitor, clock) = violated(&path, 1, || fs::remove_dir(&inner).unwrap());
    until(|| monitor.observer().take_save_error().is_some());
    let expected = monitor.observer().recording().unwrap();
    clock.advance(ms(5));
    fs::create_dir(&inner).unwrap();
    until(|| path.exists());
    assert_eq!(fs::read(path).unwrap(), expected);
}

#[test]
fn monitors_and_runs_with_one_path_keep_their_files_up_to_twenty() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("job.rtr");
    let (mut first, _) = violated(&path, 1, || ());
    let expected = first.observer().recording().unwrap();
    until(|| path.exists());
    drop(violated(&path, 2, || ()));
    first.reset();
    first.event(job("", "10ms").event("close").unwrap());
    drop(first);
    assert_eq!(names(folder.path()), ["job-last.1.rtr", "job.1.rtr", "job.rtr"]);
    assert_eq!(fs::read(folder.path().join("job.1.rtr")).unwrap(), expected);

    (0..19).for_each(|_| drop(violated(&path, 3, || ())));
    assert_eq!(fs::read(folder.path().join("job.20.rtr")).unwrap(), expected);
    drop(violated(&path, 3, || ()));
    assert_eq!(names(folder.path()).len(), 21);
}
