//! How to read a trace.

use rtrv_core::Duration;

use super::format::Format;
use super::mapping::Mapping;
use super::values::Schema;

/// What a trace does not say itself.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// Its format: by default, what its first lines show.
    pub format: Option<Format>,
    /// The unit of times that name none.
    pub time_unit: Option<Duration>,
    /// The same, but a trace that names another unit is not refused.
    pub default_unit: Option<Duration>,
    /// How its lines become events.
    pub mapping: Option<Mapping>,
    /// The fields whose values are read: by default, none.
    pub schema: Schema,
}
