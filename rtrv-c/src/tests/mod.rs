//! The exported functions, called as C would call them. `tests/wrapper.cpp` does the same with a compiler.
#![allow(clippy::undocumented_unsafe_blocks, reason = "each passes live handles and its own variables")]

mod conformance;
mod misuse;

use std::ffi::{CStr, c_int};
use std::{mem, ptr, slice};

use crate::boundary::Text;
use crate::monitor::*;
use crate::options::{Driver, MonitorOptions, RuntimeOptions};
use crate::queue::rtrv_runtime_pop_violation_sized;
use crate::report::Violation;
use crate::runtime::*;
use crate::spec::*;
use crate::status::Status::{self, *};
use crate::status::rtrv_error_message;

fn made<T>(make: impl FnOnce(Option<&mut *mut T>) -> Status) -> Result<Box<T>, Status> {
    let mut handle = ptr::dangling_mut();
    let status = make(Some(&mut handle));
    assert_eq!(handle.is_null(), status != RTRV_OK);
    if status == RTRV_OK { Ok(unsafe { Box::from_raw(handle) }) } else { Err(status) }
}

fn spec(text: &str) -> Box<SpecHandle> {
    let bytes = rtrv_compiler::Compiler::new().compile_str("case.rtrv", text).unwrap().into_bytes();
    made(|out| unsafe { rtrv_spec_from_bytes(bytes.as_ptr().cast(), bytes.len(), out) }).unwrap()
}

fn runtime_with(options: RuntimeOptions) -> Result<Box<RuntimeHandle>, Status> {
    made(|out| unsafe { rtrv_runtime_create_sized(&options, size_of_val(&options), out) })
}

fn manual_runtime() -> Box<RuntimeHandle> {
    runtime_with(RuntimeOptions { driver: Driver::Manual as c_int, ..Default::default() }).unwrap()
}

fn monitor_with(
    runtime: &RuntimeHandle,
    spec: &SpecHandle,
    options: MonitorOptions,
) -> Result<Box<MonitorHandle>, Status> {
    let size = size_of_val(&options);
    made(|out| unsafe { rtrv_monitor_create_sized(Some(runtime), Some(spec), &options, size, out) })
}

fn violations(runtime: &RuntimeHandle) -> Vec<Violation> {
    let pop = || unsafe {
        let mut violation = mem::zeroed();
        let status = rtrv_runtime_pop_violation_sized(Some(runtime), &mut violation, size_of::<Violation>());
        assert!(matches!(status, RTRV_OK | RTRV_NONE));
        (status == RTRV_OK).then_some(violation)
    };
    std::iter::from_fn(pop).collect()
}

fn message(status: Status) -> String {
    unsafe { CStr::from_ptr(rtrv_error_message(status as c_int)) }.to_str().unwrap().to_owned()
}

fn string(text: Text) -> String {
    String::from_utf8(unsafe { slice::from_raw_parts(text.data.cast(), text.length) }.to_vec()).unwrap()
}
