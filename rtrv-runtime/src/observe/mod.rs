//! Looking at monitors from other threads: margins, recordings and systemd's watchdog.

pub(crate) mod background;
pub(crate) mod evidence;
mod margins;
mod metrics;
mod observer;
mod saver;
mod standing;
mod watchdog;

pub use margins::Margins;
pub use metrics::{Dialect, Metrics};
pub use observer::Observer;
pub(crate) use saver::Saver;
pub use standing::Standing;
pub use watchdog::Watchdog;
