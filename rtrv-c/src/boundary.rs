//! Checked conversions of what crosses the boundary: pointers, strings, times and structs that can grow.

use std::ffi::{CStr, OsStr, c_char, c_int};
use std::fmt::{self, Display, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{mem, ptr, slice};

use rtrv_runtime::{Duration, Instant};

use crate::status::Status::{RTRV_ERROR_INVALID, RTRV_ERROR_NEGATIVE_TIME, RTRV_ERROR_NULL};
use crate::status::{Result, Status, guard};

/// Stands for a time or a duration that is absent.
pub const RTRV_NO_TIME: i64 = -1;

/// UTF-8 inside a table, with no zero at its end: printf("%.*s", RTRV_TEXT(text)). `data` is never null.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Text {
    pub data: *const c_char,
    pub length: usize,
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        let data = if text.is_empty() { c"".as_ptr() } else { text.as_ptr().cast() };
        Self { data, length: text.len() }
    }
}

#[inline(always)]
pub(crate) fn required<T>(pointer: Option<T>) -> Result<T> {
    pointer.ok_or(RTRV_ERROR_NULL)
}

pub(crate) fn duration(nanos: i64) -> Result<Duration> {
    u64::try_from(nanos).map(Duration::from_nanos).or(Err(RTRV_ERROR_NEGATIVE_TIME))
}

pub(crate) fn instant(nanos: i64) -> Result<Instant> {
    duration(nanos).map(|since_zero| Instant::ZERO + since_zero)
}

pub(crate) fn duration_ns(span: Option<Duration>) -> i64 {
    span.map_or(RTRV_NO_TIME, |span| span.as_nanos().try_into().unwrap_or(i64::MAX))
}

pub(crate) fn instant_ns(time: Instant) -> i64 {
    duration_ns(Some(time.since(Instant::ZERO)))
}

pub(crate) fn priority(value: c_int) -> Result<u8> {
    let invalid =
        |_| RTRV_ERROR_INVALID.because(format_args!("the priority must be from 1 to 99, not {value}"));
    value.try_into().map_err(invalid)
}

pub(crate) fn cpu(value: c_int) -> Result<usize> {
    value.try_into().map_err(|_| RTRV_ERROR_INVALID.because(format_args!("no CPU has the number {value}")))
}

pub(crate) unsafe fn string<'a>(text: *const c_char) -> Result<&'a CStr> {
    // SAFETY: it is not null, so the caller vouches for it.
    required((!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }))
}

pub(crate) unsafe fn path<'a>(text: *const c_char) -> Result<&'a Path> {
    // SAFETY: the caller's contract.
    Ok(Path::new(OsStr::from_bytes(unsafe { string(text) }?.to_bytes())))
}

/// An empty array may be null.
pub(crate) unsafe fn array<'a, T>(first: *const T, count: usize) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    // SAFETY: it is not null, so the caller vouches for `count` items.
    required((!first.is_null()).then(|| unsafe { slice::from_raw_parts(first, count) }))
}

/// Gives the caller a new handle, or null if `make` fails.
pub(crate) fn create<T>(out: Option<&mut *mut T>, make: impl FnOnce() -> Result<T>) -> Status {
    guard(|| {
        let out = required(out)?;
        *out = ptr::null_mut();
        *out = Box::into_raw(Box::new(make()?));
        Ok(())
    })
}

pub(crate) fn destroy<T>(handle: Option<Box<T>>) {
    guard(|| {
        drop(handle);
        Ok(())
    });
}

/// Reads options from a caller whose struct has `size` bytes. What it lacks is zero, as is all of a null one.
///
/// Any bytes must be a valid `T`.
pub(crate) unsafe fn read_options<T>(options: *const T, size: usize) -> Result<T> {
    // SAFETY: the caller's contract.
    let bytes = unsafe { array(options.cast::<u8>(), size) }.unwrap_or_default();
    let (known, newer) = bytes.split_at(bytes.len().min(size_of::<T>()));
    if newer.iter().any(|&byte| byte != 0) {
        return Err(RTRV_ERROR_INVALID.because("an option is set that this librtrv is too old to know"));
    }
    // SAFETY: any bytes are a valid `T`, and `known` is no longer than one.
    unsafe {
        let mut options: T = mem::zeroed();
        (&raw mut options).cast::<u8>().copy_from_nonoverlapping(known.as_ptr(), known.len());
        Ok(options)
    }
}

/// Fills in a caller's struct of `size` bytes: it gets the fields that it has, and zeros for newer ones.
///
/// `make` runs only if there is somewhere to write, so a null pointer loses no report.
pub(crate) unsafe fn fill<T>(out: *mut T, size: usize, make: impl FnOnce() -> Result<T>) -> Result {
    let out = required(ptr::NonNull::new(out))?.as_ptr().cast::<u8>();
    let (value, known) = (make()?, size.min(size_of::<T>()));
    // SAFETY: the caller vouches for `size` bytes, and `value` has `known`.
    unsafe {
        out.copy_from_nonoverlapping((&raw const value).cast(), known);
        out.add(known).write_bytes(0, size - known);
    }
    Ok(())
}

/// Like `snprintf`, but it cuts only between characters.
pub(crate) fn print(buffer: &mut [u8], text: impl Display) -> usize {
    let mut printer = Printer { buffer, written: 0, needed: 0 };
    _ = write!(printer, "{text}");
    if let Some(end) = printer.buffer.get_mut(printer.written) {
        *end = 0;
    }
    printer.needed
}

pub(crate) unsafe fn print_to(buffer: *mut c_char, size: usize, text: impl Display) -> Result<c_int> {
    let buffer: &mut [u8] = match size {
        0 => &mut [],
        _ if buffer.is_null() => return Err(RTRV_ERROR_NULL),
        // SAFETY: it is not null, so the caller vouches for `size` bytes. They are only written.
        _ => unsafe { slice::from_raw_parts_mut(buffer.cast(), size) },
    };
    Ok(print(buffer, text).try_into().unwrap_or(c_int::MAX))
}

struct Printer<'b> {
    buffer: &'b mut [u8],
    written: usize,
    needed: usize,
}

impl Write for Printer<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.written == self.needed {
            let room = self.buffer.len().saturating_sub(self.written + 1);
            let fits = (0..=room.min(text.len())).rfind(|&end| text.is_char_boundary(end)).unwrap_or(0);
            let places = self.buffer.iter_mut().skip(self.written).take(fits);
            places.zip(text.bytes()).for_each(|(place, byte)| *place = byte);
            self.written += fits;
        }
        self.needed += text.len();
        Ok(())
    }
}
