//! Tables, and who keeps their memory alive.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::sync::{Arc, Mutex, PoisonError};
use std::{fs, slice};

use rtrv_runtime::internal::STEP_LAYOUT;
use rtrv_runtime::{Error, Spec, SpecEvent, Table, TableError};

use crate::boundary::{Text, array, create, destroy, path, required, string};
use crate::status::Status::{self, RTRV_ERROR_TABLE, RTRV_ERROR_UNKNOWN_EVENT, RTRV_ERROR_UNKNOWN_NAME};
use crate::status::{Result, guard, guard_number};
use crate::steps;

/// A compiled spec. Any thread may use it.
pub struct SpecHandle {
    table: Table<'static>,
    /// What `table` really borrows, unless that is the application's own memory.
    copy: Option<Arc<[u8]>>,
}

/// An event's number, known to be in its spec.
#[derive(Clone, Copy)]
pub(crate) struct Event(u16);

impl Event {
    #[inline(always)]
    pub(crate) fn checked(number: c_int, count: u32) -> Result<Self> {
        if number.cast_unsigned() < count { Ok(Self(number as u16)) } else { Err(RTRV_ERROR_UNKNOWN_EVENT) }
    }
}

impl SpecEvent for Event {
    #[inline(always)]
    fn number(self) -> u16 {
        self.0
    }
}

/// The copies that a runtime's monitors have used. Queued reports point into them after their monitor is gone,
/// so every handle that can reach the runtime holds this, as its last field.
#[derive(Clone, Default)]
pub(crate) struct Tables(Arc<Mutex<Vec<Arc<[u8]>>>>);

impl Tables {
    pub(crate) fn keep(&self, spec: &SpecHandle) {
        let Some(copy) = &spec.copy else { return };
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !kept.iter().any(|other| Arc::ptr_eq(other, copy)) {
            kept.push(Arc::clone(copy));
        }
    }
}

impl SpecHandle {
    fn owning(copy: Arc<[u8]>) -> std::result::Result<Self, TableError> {
        // SAFETY: the bytes never move or change, and this handle or a `Tables` outlives each use of them.
        let bytes = unsafe { slice::from_raw_parts(copy.as_ptr(), copy.len()) };
        Ok(Self { table: Table::from_bytes(bytes)?, copy: Some(copy) })
    }

    /// Whatever is made from it must hold a [`Tables`] that keeps this spec.
    pub(crate) fn spec(&self) -> Spec<Event> {
        Spec::generated(self.table.as_bytes()).with_steps(STEP_LAYOUT, steps::find)
    }

    pub(crate) fn event_count(&self) -> u32 {
        self.table.events().len() as u32
    }
}

/// Validates a table that lasts as long as the process, such as the array from `rtrv compile --emit c`.
/// It makes no copy, and reports that point into it are valid for ever.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_spec_from_static(
    table: *const c_void,
    size: usize,
    spec: Option<&mut *mut SpecHandle>,
) -> Status {
    create(spec, || {
        // SAFETY: the caller's contract, which here lasts for ever.
        let bytes = unsafe { array(table.cast(), size) }?;
        Ok(SpecHandle { table: Table::from_bytes(bytes).map_err(Error::Table)?, copy: None })
    })
}

/// For the headers of `rtrv compile --emit c`, which call it when their program is loaded and unloaded.
// It stands beside `rtrv_spec_from_static`, so that a static link takes the two together.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_announce_steps(
    table: *const c_void,
    layout: c_uint,
    steps: *const c_void,
    count: usize,
) {
    // SAFETY: the caller's contract.
    unsafe { steps::announce(table, layout, steps, count) }
}

/// Validates a table and keeps a copy.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_spec_from_bytes(
    table: *const c_void,
    size: usize,
    spec: Option<&mut *mut SpecHandle>,
) -> Status {
    create(spec, || {
        // SAFETY: the caller's contract.
        let bytes: &[u8] = unsafe { array(table.cast(), size) }?;
        Ok(SpecHandle::owning(bytes.into()).map_err(Error::Table)?)
    })
}

/// Reads and validates a table that `rtrv compile` wrote.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_spec_load(file: *const c_char, spec: Option<&mut *mut SpecHandle>) -> Status {
    create(spec, || {
        // SAFETY: the caller's contract.
        let file = unsafe { path(file) }?;
        let bytes = fs::read(file).map_err(|cause| Error::File(file.to_owned(), cause))?;
        let unusable = |cause| RTRV_ERROR_TABLE.because(format_args!("{}: {cause}", file.display()));
        SpecHandle::owning(bytes.into()).map_err(unusable)
    })
}

/// Gives up the handle. Monitors made from it, and their reports, stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn rtrv_spec_destroy(spec: Option<Box<SpecHandle>>) {
    destroy(spec);
}

/// Returns the number of the event called `name`, or an error. This is a search: do it at start-up.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_spec_event(spec: Option<&SpecHandle>, name: *const c_char) -> c_int {
    guard_number(|| {
        // SAFETY: the caller's contract.
        let name = unsafe { string(name) }?.to_string_lossy();
        let unknown = || RTRV_ERROR_UNKNOWN_NAME.because(format_args!("the spec has no event `{name}`"));
        required(spec)?.table.event(&name).map(c_int::from).ok_or_else(unknown)
    })
}

/// Returns how many events the spec has, or an error. They are numbered from 0.
#[unsafe(no_mangle)]
pub extern "C" fn rtrv_spec_event_count(spec: Option<&SpecHandle>) -> c_int {
    guard_number(|| Ok(required(spec)?.event_count().cast_signed()))
}

/// Gives an event's name, which is valid as long as the spec.
#[unsafe(no_mangle)]
pub extern "C" fn rtrv_spec_event_name(
    spec: Option<&SpecHandle>,
    event: c_int,
    name: Option<&mut Text>,
) -> Status {
    guard(|| {
        let mut names = required(spec)?.table.events();
        let found = usize::try_from(event).ok().and_then(|index| names.nth(index));
        *required(name)? = found.ok_or(RTRV_ERROR_UNKNOWN_EVENT)?.into();
        Ok(())
    })
}
