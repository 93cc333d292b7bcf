//! Where recordings come from.

mod log;
mod names;
mod process;
mod table;

pub use process::{Schedule, Watch, WatchError};
pub use table::TableError;

use super::{Role, Series, Unit};

/// A process touches a few more pages now and then, without leaking.
const LEAST_GROWTH_BYTES: f64 = 65_536.0;

fn memory_series(name: String) -> Series {
    let (role, unit) = (Role::Memory(1.0), Unit::Bytes);
    Series { name, role, unit, least_change: LEAST_GROWTH_BYTES, ..Series::default() }
}
