//! Looking at monitors from other threads: margins, recordings and systemd's watchdog.

mod background;
pub(crate) mod evidence;
mod margins;
mod observer;
mod saver;
mod watchdog;

pub use margins::Margins;
pub use observer::Observer;
pub(crate) use saver::Saver;
pub use watchdog::Watchdog;
