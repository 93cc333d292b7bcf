//! What `rtrv ctl` and a server say to each other: a request in JSON, and a line of JSON that bytes may follow.

use std::fmt;
use std::path::PathBuf;

use clap::Subcommand;
use rtrv_runtime::Duration;
use serde::{Deserialize, Serialize};

use super::status::{MonitorLine, ProducerLine};

#[derive(Clone, Subcommand, Serialize, Deserialize)]
pub(super) enum Request {
    /// Show where each monitor stands
    #[command(after_help = "Example:\n  rtrv ctl arm status --watch")]
    Status {
        /// Keep showing it, so often
        #[arg(long, value_name = "PERIOD", num_args = 0..=1, default_missing_value = "500ms")]
        #[serde(skip)]
        watch: Option<Duration>,
    },
    /// List a server's producers
    #[command(after_help = "Example:\n  rtrv ctl arm producers")]
    Producers,
    /// Save the flight recorder, for `rtrv check`
    #[command(after_help = "Example:\n  rtrv ctl arm save now.rtr")]
    Save {
        /// Where to. A supervisor's second recording goes to NAME-2.rtr, and so on
        #[serde(skip)]
        file: PathBuf,
    },
    /// Send a server an event
    #[command(after_help = "Example:\n  rtrv ctl arm emit sample --key 7 speed=2.5")]
    Emit {
        /// Its name
        event: String,
        /// Its key
        #[arg(long, value_name = "K")]
        key: Option<u64>,
        /// Its values. A field that is left out keeps the one that it has
        #[arg(value_name = "FIELD=VALUE")]
        fields: Vec<String>,
    },
    /// Have a server's monitors forget their violations, and begin afresh
    #[command(after_help = "Example:\n  rtrv ctl arm reset Latency")]
    Reset {
        /// Only this one
        monitor: Option<String>,
    },
    /// Have a server read its spec again, and begin afresh. It keeps the old one if the new one is bad
    #[command(after_help = "Example:\n  rtrv ctl arm reload --set LIMIT=40ms")]
    Reload {
        /// Override a constant until the next reload; may be repeated
        #[arg(long, value_name = "NAME=VALUE")]
        set: Vec<String>,
    },
}

/// As it is typed.
impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Status { .. } => f.write_str("status"),
            Self::Producers => f.write_str("producers"),
            Self::Save { .. } => f.write_str("save"),
            Self::Emit { event, key, fields } => {
                write!(f, "emit {event}")?;
                key.iter().try_for_each(|key| write!(f, " --key {key}"))?;
                fields.iter().try_for_each(|field| write!(f, " {field}"))
            }
            Self::Reset { monitor } => {
                f.write_str("reset")?;
                monitor.iter().try_for_each(|monitor| write!(f, " {monitor}"))
            }
            Self::Reload { set } => {
                f.write_str("reload")?;
                set.iter().try_for_each(|assignment| write!(f, " --set {assignment}"))
            }
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Reply {
    /// Why nothing was done. It may have several lines.
    pub error: Option<String>,
    pub now_ns: u64,
    pub monitors: Vec<MonitorLine>,
    pub producers: Vec<ProducerLine>,
    /// The length of each recording that follows.
    pub recordings: Vec<usize>,
}
