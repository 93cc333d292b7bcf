//! Sending events to `rtrv serve`.

use std::ffi::{c_char, c_int};

use rtrv_runtime::{self as rust, Producer};

use crate::boundary::{create, destroy, instant, print_to, required, string};
use crate::spec::{Event, SpecHandle};
use crate::status::{Result, Status, guard_number};
use crate::value::Value;

/// Sends events to the monitors of `rtrv serve`. One thread at a time may use it.
pub struct ProducerHandle {
    producer: Producer<Event>,
    event_count: u32,
}

/// What became of an event that was sent.
#[repr(C)]
pub enum Delivery {
    /// The server will judge it.
    Sent = 0,
    /// No server is connected, or this is a forked child.
    Unwatched = 1,
    /// The ring was full. The server counts that, and qualifies its verdict.
    Lost = 2,
    /// Its values do not have the types of its fields, so it was not sent.
    Mistyped = 3,
}

#[inline(always)]
fn send(
    handle: Option<&mut ProducerHandle>,
    event: c_int,
    action: impl FnOnce(&mut Producer<Event>, Event) -> Result<rust::Delivery>,
) -> c_int {
    guard_number(|| {
        let ProducerHandle { producer, event_count } = required(handle)?;
        Ok(match action(producer, Event::checked(event, *event_count)?)? {
            rust::Delivery::Sent => Delivery::Sent,
            rust::Delivery::Lost => Delivery::Lost,
            rust::Delivery::Mistyped => Delivery::Mistyped,
            _ => Delivery::Unwatched,
        } as c_int)
    })
}

/// Connects to the server called `server`. Reports call this producer `name`, or by its program's name if that is
/// null. A server that is not running is no error, and is found when it starts. One that refuses is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_producer_connect(
    server: *const c_char,
    name: *const c_char,
    spec: Option<&SpecHandle>,
    producer: Option<&mut *mut ProducerHandle>,
) -> Status {
    create(producer, || {
        // SAFETY: the caller's contract.
        let (server, name) = unsafe { (string(server)?.to_string_lossy(), string(name).ok()) };
        let spec = required(spec)?;
        let producer = match name {
            Some(name) => Producer::connect_as(&server, &name.to_string_lossy(), &spec.spec())?,
            None => Producer::connect(&server, &spec.spec())?,
        };
        Ok(ProducerHandle { producer, event_count: spec.event_count() })
    })
}

/// Tells the server that the producer leaves, and frees it. What it has sent is still judged.
#[unsafe(no_mangle)]
pub extern "C" fn rtrv_producer_destroy(producer: Option<Box<ProducerHandle>>) {
    destroy(producer);
}

/// Sends an event, stamped now. Returns an rtrv_delivery or an error. It never allocates or blocks.
#[unsafe(no_mangle)]
pub extern "C" fn rtrv_producer_event(producer: Option<&mut ProducerHandle>, event: c_int) -> c_int {
    send(producer, event, |producer, event| Ok(producer.event(event)))
}

/// Like rtrv_producer_event, for the instance of `key`.
#[unsafe(no_mangle)]
pub extern "C" fn rtrv_producer_event_keyed(
    producer: Option<&mut ProducerHandle>,
    event: c_int,
    key: u64,
) -> c_int {
    send(producer, event, |producer, event| Ok(producer.event_keyed(event, key)))
}

/// Like rtrv_producer_event, for one that happened at `stamp_ns`. `key` may be null. It counts in the order of the
/// stamps if it is sent within the server's grace period.
#[unsafe(no_mangle)]
pub extern "C" fn rtrv_producer_event_at(
    producer: Option<&mut ProducerHandle>,
    event: c_int,
    key: Option<&u64>,
    stamp_ns: i64,
) -> c_int {
    send(producer, event, |producer, event| Ok(producer.event_at(event, key.copied(), instant(stamp_ns)?)))
}

/// Like rtrv_producer_event, with one of `count` values for each field of the event, in their order. `key` and
/// `stamp_ns` may be null. A generated header has a typed function for each event with fields, which calls this.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_producer_event_with(
    producer: Option<&mut ProducerHandle>,
    event: c_int,
    key: Option<&u64>,
    stamp_ns: Option<&i64>,
    values: *const Value,
    count: usize,
) -> c_int {
    send(producer, event, |producer, event| {
        let stamp = stamp_ns.copied().map(instant).transpose()?;
        // SAFETY: the caller's contract.
        Ok(producer.event_with(event, key.copied(), stamp, unsafe { Value::list(values, count) }?))
    })
}

/// Whether a server has accepted it, and is still there. It is false for null, and makes no system call.
#[unsafe(no_mangle)]
pub extern "C" fn rtrv_producer_is_watched(producer: Option<&ProducerHandle>) -> bool {
    producer.is_some_and(|handle| handle.producer.is_watched())
}

/// How many of its events have found the ring full.
#[unsafe(no_mangle)]
pub extern "C" fn rtrv_producer_lost(producer: Option<&ProducerHandle>) -> u64 {
    producer.map_or(0, |handle| handle.producer.lost())
}

/// Writes why it is not watched, as snprintf would. The text is empty if it is, or if the server is only missing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rtrv_producer_refusal(
    producer: Option<&ProducerHandle>,
    buffer: *mut c_char,
    size: usize,
) -> c_int {
    // SAFETY: the caller's contract.
    guard_number(|| unsafe {
        print_to(buffer, size, required(producer)?.producer.refusal().unwrap_or_default())
    })
}
