//! Which rows of a table are of the same thing: a process, a container, a device.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

/// Columns that tell processes and threads apart.
const IDS: &[&str] = &["pid", "tgid", "tid", "lwp", "spid", "processid"];
/// Columns that name what was measured.
const NAMES: &[&str] = &[
    "command",
    "comm",
    "cmd",
    "args",
    "process",
    "processname",
    "program",
    "name",
    "container",
    "containername",
    "pod",
    "service",
    "host",
    "hostname",
    "node",
    "monitor",
    "task",
    "thread",
    "topic",
    "metric",
    "series",
    "iface",
    "dev",
    "device",
    "filesystem",
];
/// Numbers that may tell things apart, or may count the rows.
const NUMBERS: &[&str] = &["id", "key", "instance", "cpu", "core"];
/// A column with more different cells labels nothing.
const MAX_LABELS: usize = 100_000;

/// The cells of a column that may say what each row is of.
pub(super) struct Labels {
    /// The column's name, without case or punctuation.
    name: String,
    numbers: FxHashMap<String, u32>,
    texts: Vec<String>,
    /// One for each row. It is empty once the column has shown that it is no label.
    cells: Vec<u32>,
    is_open: bool,
}

impl Labels {
    pub(super) fn new(name: String) -> Self {
        Self { name, numbers: FxHashMap::default(), texts: Vec::new(), cells: Vec::new(), is_open: true }
    }

    fn is_among(&self, names: &[&str]) -> bool {
        names.contains(&self.name.as_str())
    }

    pub(super) fn push(&mut self, cell: &str, is_text: bool) {
        if !self.is_open {
            return;
        }
        let is_whole = || cell.parse::<i64>().is_ok();
        let may_label =
            is_text || self.is_among(IDS) || self.is_among(NAMES) || self.is_among(NUMBERS) && is_whole();
        // A container's hexadecimal ID may look like a number now and then.
        self.is_open = (may_label || !self.cells.is_empty()) && self.texts.len() < MAX_LABELS;
        if !self.is_open {
            return self.cells.clear();
        }
        let number = self.numbers.get(cell).copied().unwrap_or_else(|| {
            self.texts.push(cell.to_owned());
            *self.numbers.entry(cell.to_owned()).or_insert(self.texts.len() as u32 - 1)
        });
        self.cells.push(number);
    }

    fn text(&self, row: usize) -> &str {
        &self.texts[self.cells[row] as usize]
    }

    /// Whether its cells differ and come again. One that is new in every row tells nothing apart.
    fn recurs(&self) -> bool {
        self.texts.len() > 1 && 10 * self.texts.len() < 9 * self.cells.len()
    }

    /// Whether the rows go through its cells in turn, as a sampler goes through its subjects.
    fn cycles(&self) -> bool {
        let count = self.texts.len();
        let in_turn = self.cells.iter().zip(self.cells.iter().skip(count)).filter(|(a, b)| a == b).count();
        self.recurs() && 10 * in_turn >= 9 * (self.cells.len() - count)
    }
}

/// The rows of one thing.
pub(super) struct Group {
    /// It is empty if the whole table is of one thing.
    pub label: String,
    pub rows: Vec<usize>,
}

/// The groups, in the order of their first rows, and the columns that tell them apart.
/// `is_crowded` says that the rows come in bursts, several at about one time.
pub(super) fn split(columns: &[&Labels], rows: usize, is_crowded: bool) -> (Vec<Group>, Vec<usize>) {
    let those = |is_meant: &dyn Fn(&Labels) -> bool| -> Vec<usize> {
        (0..columns.len())
            .filter(|&column| !columns[column].cells.is_empty() && is_meant(columns[column]))
            .collect()
    };
    let ids = those(&|column| column.is_among(IDS) && column.recurs());
    let names = those(&|column| {
        column.is_among(NAMES) && (column.recurs() || !ids.is_empty() && !column.name.contains("host"))
    });
    let hosts = those(&|column| column.name.contains("host") && column.recurs());
    // A process may change its name, so the name only describes it.
    let mut by = if ids.is_empty() { names.clone() } else { [&ids[..], &hosts].concat() };
    if by.is_empty() && is_crowded {
        by.extend(those(&Labels::cycles).into_iter().max_by_key(|&column| columns[column].texts.len()));
    }
    let mut groups = BTreeMap::<Vec<u32>, Vec<usize>>::new();
    for row in 0..rows {
        groups.entry(by.iter().map(|&column| columns[column].cells[row]).collect()).or_default().push(row);
    }
    let group = |rows: Vec<usize>| {
        let texts = |shown: &[usize]| -> Vec<String> {
            let text = |&column: &usize| {
                let (column, last) = (columns[column], rows[rows.len() - 1]);
                let prefix = if column.is_among(NUMBERS) { column.name.as_str() } else { "" };
                format!("{prefix}{}", column.text(last).trim_start_matches("|__"))
            };
            shown.iter().map(text).filter(|text| text != "-").collect()
        };
        let label = match (texts(&ids).join("/"), texts(&names).join(" ")) {
            _ if ids.is_empty() => texts(&by).join(" "),
            (id, name) if name.is_empty() => format!("pid {id}"),
            (id, name) => format!("{}[{id}]", crate::excerpt::excerpt(&name)),
        };
        Group { label, rows }
    };
    let mut groups: Vec<_> = groups.into_values().map(group).collect();
    groups.sort_by_key(|group| group.rows[0]);
    (groups, by)
}
