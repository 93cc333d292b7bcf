//! What a column's name says that it measures.

use crate::aging::Role;
use crate::aging::amount::{bytes_in, nanos_in};

const FREE: &[&str] = &["free", "available", "avail", "memfree", "memavailable", "swpfree", "idle"];
/// Names that `ps`, `top`, `pidstat`, `vmstat` and `/proc` give to kibibytes.
const IN_KIBIBYTES: &[&str] = &[
    "RSS",
    "RSZ",
    "RES",
    "PSS",
    "USS",
    "VSZ",
    "VIRT",
    "SHR",
    "swpd",
    "VmRSS",
    "VmSize",
    "VmData",
    "VmSwap",
    "VmHWM",
    "VmPeak",
    "RssAnon",
    "MemFree",
    "MemAvailable",
    "SwapFree",
    "Cached",
    "Buffers",
];
/// Memory that the kernel fills while nobody needs it.
const CACHES: &[&str] =
    &["kbcached", "kbbuffers", "kbactive", "kbinact", "kbdirty", "kbswpcad", "Cached", "Buffers"];
/// Views of the same memory, from the one that says best what it takes of the machine.
const VIEWS: [&[&str]; 5] = [
    &["pss"],
    &["rss", "rsz", "res", "resident", "working"],
    &["mem", "memory", "memused", "ram", "used", "usage", "total"],
    &[
        "uss", "anon", "anonpg", "private", "heap", "data", "stack", "shr", "shared", "external", "slab",
        "hwm", "peak", "max",
    ],
    &["vsz", "vsize", "vms", "virt", "virtual", "size", "commit"],
];
const SWAP: &[&str] = &["swap", "swpd", "swpused"];
const IN_USE: &[&str] = &[
    "cpu", "usr", "user", "system", "nice", "guest", "wait", "iowait", "steal", "minflt", "majflt", "cswch",
    "nvcswch", "fd", "fds", "thread", "threads", "nlwp", "pids", "handle", "handles", "socket", "sockets",
];
/// Words of a total that only ever grows.
const COUNTED: &[&str] = &[
    "count",
    "counter",
    "cnt",
    "total",
    "cumulative",
    "sum",
    "num",
    "number",
    "frame",
    "frames",
    "packets",
    "messages",
    "msgs",
    "requests",
    "events",
    "ticks",
    "cycles",
    "loops",
    "iterations",
    "samples",
    "step",
    "errors",
    "drops",
    "dropped",
    "misses",
    "violations",
    "switches",
    "faults",
    "minflt",
    "majflt",
    "interrupts",
];
/// Traffic and CPU time add up too, though they are in bytes and seconds.
const ADDED_UP: &[&str] = &[
    "rx",
    "tx",
    "sent",
    "recv",
    "received",
    "read",
    "write",
    "written",
    "io",
    "net",
    "transferred",
    "utime",
    "stime",
    "cputime",
    "cputimes",
];
/// A count of these is of what is held now.
const HELD: &[&str] = &[
    "fd",
    "fds",
    "file",
    "files",
    "thread",
    "threads",
    "handle",
    "handles",
    "socket",
    "sockets",
    "connection",
    "connections",
    "object",
    "objects",
    "process",
    "processes",
    "queue",
    "queued",
    "open",
    "active",
    "live",
    "pending",
    "backlog",
];
const STAMPS: &[&str] = &[
    "seq",
    "seqno",
    "seqnum",
    "sequence",
    "stamp",
    "timestamp",
    "ts",
    "epoch",
    "date",
    "uptime",
    "etime",
    "etimes",
];

/// A column's name, and its words in lower case.
pub(super) struct Name<'a> {
    text: &'a str,
    words: Vec<&'a str>,
}

impl<'a> Name<'a> {
    pub(super) fn new(text: &'a str, words: &'a [String]) -> Self {
        // sysstat writes the unit first, as in `kbmemfree`.
        let apart = |word: &'a String| match word.strip_prefix("kb") {
            Some(rest) if rest.len() > 3 && rest != "ytes" => vec!["kb", rest],
            _ => vec![word.as_str()],
        };
        Self { text, words: words.iter().flat_map(apart).collect() }
    }

    pub(super) fn has(&self, known: &[&str]) -> bool {
        self.words.iter().any(|word| known.contains(word))
    }

    /// The bytes in the unit that it names.
    pub(super) fn bytes(&self) -> Option<f64> {
        // `KiB` splits into two words at its capital, and a `b` alone may be anything.
        let joined = self
            .words
            .windows(2)
            .map(|pair| pair.concat())
            .filter(|pair| pair.ends_with("ib") || pair.len() == 2);
        let single = self.words.iter().filter(|word| word.len() > 1).map(|word| word.to_string());
        single
            .chain(joined)
            .find_map(|word| bytes_in(&word))
            .or(IN_KIBIBYTES.contains(&self.text).then_some(1024.0))
    }

    /// The nanoseconds in the unit that it names.
    pub(super) fn nanos(&self) -> Option<f64> {
        self.words.iter().rev().find_map(|word| nanos_in(word))
    }

    /// How well it says what the memory takes of the machine, from 0 for the best.
    pub(super) fn view(&self) -> Option<usize> {
        let is_plain = |rank: &usize| *rank != 2;
        let named = (0..VIEWS.len()).filter(|&rank| self.has(VIEWS[rank]));
        named.clone().filter(is_plain).max().or(named.max())
    }

    pub(super) fn is_share(&self) -> bool {
        self.text.contains('%') || self.has(&["percent", "perc", "pct"])
    }

    pub(super) fn is_swap(&self) -> bool {
        self.has(SWAP)
    }

    pub(super) fn is_cache(&self) -> bool {
        CACHES.contains(&self.text)
    }

    /// Whose memory it is: its words, less those for the view and the unit.
    pub(super) fn owner(&self) -> String {
        let is_general = |word: &str| {
            VIEWS
                .iter()
                .chain([&SWAP, &&["vm", "set", "ki", "mi", "gi", "k", "in", "system", "sys"][..]])
                .any(|known| known.contains(&word))
        };
        self.words.iter().copied().filter(|word| !is_general(word) && bytes_in(word).is_none()).collect()
    }

    pub(super) fn is_stamp(&self) -> bool {
        self.has(STAMPS) || self.text == "ELAPSED" || self.words.len() > 1 && self.words.last() == Some(&"id")
    }

    /// Whether it is a counter, given that it never falls.
    pub(super) fn may_count(&self, role: Role) -> bool {
        let is_traffic = self.has(ADDED_UP)
            || self.text.contains("I/O")
            || self.has(&["cpu"]) && self.has(&["time", "seconds", "total"]);
        let is_amount =
            matches!(role, Role::Memory(_) | Role::Response | Role::Slack | Role::Free(_) | Role::Spare);
        let is_rate = self.text.ends_with("/s") || self.has(&["per", "rate", "latency", "rtt", "response"]);
        let is_total = self.words.last() == Some(&"total")
            && self.view().is_none_or(|_| !self.has(&["heap", "mem", "memory", "rss"]));
        let is_held = self.has(HELD) || self.has(&["buffer", "buf", "rss", "heap", "mem", "memory"]);
        !is_rate
            && !is_held
            && (is_traffic && role != Role::Response || is_total || self.has(COUNTED) && !is_amount)
    }

    /// `bytes` and `is_time` say what the unit of its cells is, if they have one.
    pub(super) fn role(&self, bytes: Option<f64>, is_time: bool) -> Role {
        let is_time = is_time || self.has(&["ns", "us", "µs", "\u{fffd}s", "ms"]) && self.words.len() > 1;
        match bytes.or(self.bytes()).filter(|_| !self.is_share()) {
            _ if self.has(&["slack", "laxity"]) || self.has(&["margin"]) && is_time => Role::Slack,
            Some(_) if self.has(&["s", "sec", "per"]) => Role::Other,
            Some(_) if self.is_cache() => Role::Cache,
            Some(bytes) if self.has(FREE) => Role::Free(bytes),
            Some(bytes) => Role::Memory(bytes),
            None if self.has(FREE) => Role::Spare,
            None if is_time || self.has(&["rtt", "latency", "response"]) => Role::Response,
            None if self.has(IN_USE)
                || self.is_swap()
                || self.view().is_some() && !self.has(&["total", "max", "peak", "size", "data"]) =>
            {
                Role::InUse
            }
            None => Role::Other,
        }
    }
}
