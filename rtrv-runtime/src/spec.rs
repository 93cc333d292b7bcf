//! A compiled spec together with the type of its events.

use std::cell::Cell;
use std::marker::PhantomData;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, fs, io};

use rtrv_core::Table;
use rtrv_core::internal::format::{VERSION, header};
use rtrv_core::internal::{NativeStep, Payload, layout};

use crate::Error;
use crate::protocol::Steps;

/// Declares `SPEC` and `enum Event` for a spec that `rtrv_compiler::build` compiled in `build.rs`.
///
/// The argument is the spec's file name without folder and extension. Give each spec a module of its own.
#[macro_export]
macro_rules! include_spec {
    ($name:literal) => {
        ::core::include!(::core::concat!(
            ::core::env!("OUT_DIR", "include_spec! needs a build.rs that calls rtrv_compiler::build"),
            "/",
            $name,
            ".rtrv.rs"
        ));
    };
}

/// The events of a spec: a generated `Event`, or [`EventId`].
pub trait SpecEvent: Copy {
    /// The event's position in [`Table::events`].
    fn number(self) -> u16;

    /// Whether it carries values.
    #[doc(hidden)]
    #[inline(always)]
    fn has_values(self) -> bool {
        false
    }

    /// Gives those, if it does.
    #[doc(hidden)]
    #[inline(always)]
    fn write_values(self, _: &mut Payload) {}

    /// Whether generated code has the steps of all the monitors that see it.
    #[doc(hidden)]
    #[inline(always)]
    fn has_steps(self) -> bool {
        false
    }

    /// Takes those steps. `None` leaves the event to the engine.
    #[doc(hidden)]
    fn take_steps(self, _: &mut Steps<'_>) -> Option<()> {
        None
    }
}

/// An event that [`Spec::event`] found by name. It means something only to that spec.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EventId(u16);

impl SpecEvent for EventId {
    #[inline]
    fn number(self) -> u16 {
        self.0
    }
}

/// A compiled spec whose events have type `E`.
///
/// Its table lasts as long as the process, which lets a report name things and still be plain data.
#[derive(Clone, Copy)]
pub struct Spec<E = EventId> {
    source: Source,
    /// Gives the generated step of each monitor that has one.
    steps: fn(Table<'_>, usize) -> Option<NativeStep>,
    events: PhantomData<fn(E)>,
}

#[derive(Clone, Copy)]
enum Source {
    Generated(&'static [u8]),
    Validated(Table<'static>),
}

impl<E> Spec<E> {
    /// For generated code. In a `static`, it fails the build if this runtime is too old for the table.
    #[doc(hidden)]
    pub const fn generated(bytes: &'static [u8]) -> Self {
        if let Some((_, &[a, b, c, d, ..])) = bytes.split_at_checked(header::VERSION) {
            require_format(u32::from_le_bytes([a, b, c, d]));
        }
        Self { source: Source::Generated(bytes), steps: |_, _| None, events: PhantomData }
    }

    /// For generated code: its steps, unless they are for another layout of an instance.
    #[doc(hidden)]
    pub const fn with_steps(self, layout: u32, steps: fn(Table<'_>, usize) -> Option<NativeStep>) -> Self {
        if layout == layout::VERSION { Self { steps, ..self } } else { self }
    }

    /// One for each monitor.
    #[doc(hidden)]
    pub fn steps(&self, table: Table<'_>) -> Vec<Option<NativeStep>> {
        (0..table.monitors().len()).map(|monitor| (self.steps)(table, monitor)).collect()
    }

    /// The table, with the names of its events and monitors. A generated one is validated on each call.
    pub fn table(&self) -> Result<Table<'static>, Error> {
        match self.source {
            Source::Generated(bytes) => Ok(Table::from_bytes(bytes)?),
            Source::Validated(table) => Ok(table),
        }
    }
}

impl Spec {
    /// Validates a table, such as one from `include_bytes!`.
    pub fn from_static(bytes: &'static [u8]) -> Result<Self, Error> {
        Ok(Self {
            source: Source::Validated(Table::from_bytes(bytes)?),
            steps: |_, _| None,
            events: PhantomData,
        })
    }

    /// Validates a table and keeps a copy that is never freed. Call it once for a spec, at start-up.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        Table::from_bytes(bytes)?;
        Self::from_static(bytes.to_vec().leak())
    }

    /// Like [`from_bytes`](Self::from_bytes), for a file that `rtrv compile` wrote.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let invalid = |cause| io::Error::new(io::ErrorKind::InvalidData, cause);
        let loaded = fs::read(&path).and_then(|bytes| Self::from_bytes(&bytes).map_err(invalid));
        loaded.map_err(|cause| Error::File(path.as_ref().to_owned(), cause))
    }

    /// The event called `name`. This is a search: do it at start-up.
    pub fn event(&self, name: &str) -> Option<EventId> {
        self.table().ok()?.event(name).map(EventId)
    }
}

impl<E> fmt::Debug for Spec<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Spec").field(&self.table()).finish()
    }
}

/// For generated code: a step over `N` words, as the engine takes it.
pub fn native_step<const N: usize>(
    step: impl Fn(&mut [u64; N], u16, u64, &[u64], u64, &[Cell<u64>]) -> bool + Send + Sync + 'static,
) -> NativeStep {
    Arc::new(move |words, event, now, data| {
        words.try_into().is_ok_and(|words| step(words, event, now, data.fields, data.present, data.samples))
    })
}

/// A constant cannot format numbers, so this spells the message out itself.
#[allow(clippy::panic, clippy::indexing_slicing, reason = "it runs in the compiler, to fail the build")]
const fn require_format(found: u32) {
    if found <= VERSION {
        return;
    }
    let pieces: [(&[u8], u32); 2] = [
        (b"upgrade rtrv-runtime to match rtrv-compiler: the table has format version ", found),
        (b", and this runtime reads up to version ", VERSION),
    ];
    let (mut message, mut length, mut piece) = ([0; 160], 0, 0);
    while piece < pieces.len() {
        let (text, number) = pieces[piece];
        message.split_at_mut(length).1.split_at_mut(text.len()).0.copy_from_slice(text);
        length += text.len();
        let mut scale = 10u32.pow(number.ilog10());
        while scale > 0 {
            message[length] = b'0' + (number / scale % 10) as u8;
            (length, scale) = (length + 1, scale / 10);
        }
        piece += 1;
    }
    if let Ok(message) = str::from_utf8(message.split_at(length).0) {
        panic!("{}", message);
    }
}
