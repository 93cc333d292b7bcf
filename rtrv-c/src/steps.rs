//! The steps of generated headers, which announce themselves when their program is loaded.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_uint, c_void};
use std::sync::{Arc, Mutex, PoisonError};

use rtrv_runtime::Table;
use rtrv_runtime::internal::{NativeStep, Payload, STEP_LAYOUT};

/// Takes an event in the words of one instance. It returns 0 to decline.
type Step = unsafe extern "C" fn(
    words: *mut u64,
    event: c_uint,
    now: u64,
    fields: *const u64,
    present: u64,
    samples: *mut u64,
) -> c_int;

/// By the address of their table.
static ANNOUNCED: Mutex<BTreeMap<usize, Vec<Option<Step>>>> = Mutex::new(BTreeMap::new());

/// Keeps `count` steps for the table at this address, or forgets them if there are none.
///
/// # Safety
///
/// They were generated from that table, and last as long as it does.
pub(crate) unsafe fn announce(table: *const c_void, layout: c_uint, steps: *const c_void, count: usize) {
    let mut announced = ANNOUNCED.lock().unwrap_or_else(PoisonError::into_inner);
    if layout == STEP_LAYOUT && !steps.is_null() {
        // SAFETY: the caller's contract.
        announced.insert(table.addr(), unsafe { std::slice::from_raw_parts(steps.cast(), count) }.to_vec());
    } else {
        announced.remove(&table.addr());
        // An emptied map keeps its root, which a leak checker would report.
        if announced.is_empty() {
            announced.clear();
        }
    }
}

/// The step of one monitor, if its table has announced that.
pub(crate) fn find(table: Table<'_>, monitor: usize) -> Option<NativeStep> {
    let announced = ANNOUNCED.lock().unwrap_or_else(PoisonError::into_inner);
    let step = (*announced.get(&table.as_bytes().as_ptr().addr())?.get(monitor)?)?;
    let program = table.monitors().nth(monitor)?.program();
    let (lengths, fields) = (
        (program.words(), program.samples()),
        if program.value_words() == 0 { 0 } else { Payload::NONE.words.len() },
    );
    Some(Arc::new(move |words, event, now, data| {
        let (fits, samples) = (
            (words.len(), data.samples.len()) == lengths && data.fields.len() >= fields,
            data.samples.as_ptr(),
        );
        // SAFETY: the step was generated from this monitor, and touches only that many words. The samples are cells.
        fits && unsafe {
            step(
                words.as_mut_ptr(),
                event.into(),
                now,
                data.fields.as_ptr(),
                data.present,
                samples.cast_mut().cast(),
            )
        } != 0
    }))
}
