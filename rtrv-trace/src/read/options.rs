//! How to read a trace.

use std::path::PathBuf;

use rtrv_core::Duration;

use super::bag::Definitions;
use super::can::dbc::Dbc;
use super::format::Format;
use super::mapping::Mapping;
use super::notation::Notation;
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
    /// Where it lies, if that is known. A bag's folder needs this, and its file is then read without a copy.
    pub path: Option<PathBuf>,
    /// What a CAN log's frames mean. The first file with an identifier counts.
    pub dbc: Vec<Dbc>,
    /// The types that a bag does not define.
    pub definitions: Definitions,
    /// The reader tells this how the trace writes its keys and times.
    pub notation: Notation,
}
