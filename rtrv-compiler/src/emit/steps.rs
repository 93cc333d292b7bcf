//! A monitor's quick step as straight-line source code, in Rust or C.
//!
//! It works on the same words as the table's quick step, and leaves the same words behind. It declines whatever
//! that declines, and a few rare cases more. Only numbers from the table go into it, never a name.

use std::collections::BTreeSet;

use rtrv_core::Table;
use rtrv_core::internal::format::{Cell, Op, flag, kind, word};
use rtrv_core::internal::{NEVER, Program, layout};

/// The most leaves in the code of one monitor, and of a spec. Others keep to their table, so that builds stay quick.
const MONITOR_LEAVES: usize = 600;
const SPEC_LEAVES: usize = 1500;

/// What differs between the languages. Both have the helpers `add`, `sub`, `least` and `reaches`.
pub(super) trait Syntax {
    /// The name of a function of ours.
    fn name(&self, name: &str) -> String;
    fn number(&self, value: u64) -> String;
    fn truth(&self, value: bool) -> &'static str;
    /// A function of the `words` words `w`, of `now`, and for a step of `event`. A step returns a truth value.
    fn function(&self, name: &str, words: usize, is_step: bool, body: &str) -> String;
    /// Each case must end in a jump.
    fn select(&self, value: &str, cases: &[(u64, String)]) -> String;
    fn define(&self, name: &str, value: &str) -> String;
    fn forever(&self, body: &str) -> String;
}

/// The code of one monitor.
pub(super) struct Step {
    /// The name of its step, and the text of that and of its helpers.
    pub name: String,
    pub code: String,
    /// An expression in `w` for its deadline.
    pub deadline: String,
}

/// One for each monitor that is small enough and has no warning on a timeout.
pub(super) fn steps(table: Table<'_>, syntax: &dyn Syntax) -> Vec<Option<Step>> {
    let mut left = SPEC_LEAVES;
    let step = |program: Program<'_>| {
        let mut writer = Writer { program, syntax, left: left.min(MONITOR_LEAVES) };
        let (before, step) = (writer.left, writer.monitor(table.events().len())?);
        left -= before - writer.left;
        Some(step)
    };
    table.monitors().map(|monitor| monitor.program()).map(step).collect()
}

struct Writer<'a> {
    program: Program<'a>,
    syntax: &'a dyn Syntax,
    /// The leaves that may still be written.
    left: usize,
}

/// One part of the monitor.
struct Part {
    index: usize,
    /// Its first word.
    start: usize,
    rows: BTreeSet<u32>,
}

impl Part {
    fn word(&self, word: impl Into<usize>) -> String {
        format!("w[{}]", self.start + word.into())
    }
}

/// The edge or line at the end of a tree.
type Leaf<'w, 'a> = &'w dyn Fn(&Writer<'a>, Cell, Op) -> Option<String>;

impl<'a> Writer<'a> {
    fn call(&self, name: &str, arguments: &str) -> String {
        format!("{}({arguments})", self.syntax.name(name))
    }

    fn helper(&self, job: &str, part: &Part) -> String {
        format!("{job}_{}_{}", self.program.table.index(), part.index)
    }

    fn give(&self, value: bool) -> String {
        format!("return {};\n", self.syntax.truth(value))
    }

    fn plus(&self, instant: &str, offset: u64) -> String {
        match offset {
            NEVER => self.syntax.number(NEVER),
            _ => self.call("add", &format!("{instant}, {}", self.syntax.number(offset))),
        }
    }

    fn least(&self, values: impl Iterator<Item = String>) -> String {
        let least = values.reduce(|least, next| self.call("least", &format!("{least}, {next}")));
        least.unwrap_or_else(|| self.syntax.number(NEVER))
    }

    fn monitor(&mut self, events: usize) -> Option<Step> {
        let (program, is_keyed) = (self.program, self.program.table.capacity().is_some());
        (!program.warns_in_silence()).then_some(())?;
        let parts = (0..program.parts()).map(|index| self.part(index, events)).collect::<Option<Vec<_>>>()?;
        let (mut code, mut body, mode) = (String::new(), String::new(), format!("w[{}]", layout::MODE));
        let (running, stopped) = (self.syntax.number(layout::RUNNING), self.syntax.number(layout::STOPPED));
        if is_keyed {
            let starts: String = parts.iter().map(|part| self.start(part)).collect();
            body += &format!("if ({mode} == {stopped}) {{\n{mode} = {running};\n{starts}}}\n");
        }
        body += &format!("if ({mode} != {running}) {{ {} }}\n", self.give(false));
        for part in &parts {
            code += &self.helpers(part)?;
            body += &self.catch_up(part, is_keyed);
        }
        let flags: Vec<_> =
            parts.iter().map(|part| self.call(&self.helper("flags", part), "w, now")).collect();
        let done = self.syntax.number((flag::HOME | flag::DONE).into());
        let release = format!("if (({} & {done}) != 0) {{ {mode} = {stopped}; }}\n", flags.join(" & "));
        let mut cases = Vec::new();
        for (event, route) in
            (0..events).filter_map(|event| Some((event as u64, program.route(event as u16)?)))
        {
            let part = parts.get(usize::from(route.part))?;
            let edge = |writer: &Self, cell, op| {
                Some(writer.edge(part, cell, op, if is_keyed { &release } else { "" }))
            };
            cases.push((event, self.by_row(part, route.column.into(), "now", &edge)? + &self.give(false)));
        }
        body += &(self.syntax.select("event", &cases) + &self.give(false));
        let name = self.syntax.name(&format!("step_{}", program.table.index()));
        code += &self.syntax.function(&name, program.words(), true, &body);
        Some(Step { name, code, deadline: self.least(parts.iter().map(|part| part.word(word::DEADLINE))) })
    }

    /// Finds the rows that a part can reach.
    fn part(&self, index: usize, events: usize) -> Option<Part> {
        let (program, first) = (&self.program, self.program.first_row(index)?);
        let routes = (0..events).filter_map(|event| program.route(event as u16));
        let events = routes.filter(|route| usize::from(route.part) == index);
        let columns: Vec<_> =
            (1..=program.timeouts()).chain(events.map(|route| route.column.into())).collect();
        let cells_of =
            |row: u32| columns.iter().filter_map(move |column| program.cell_at(row as usize + column));
        let (mut rows, mut open, mut work) = (BTreeSet::from([first]), Vec::from_iter(cells_of(first)), 0);
        while let Some(cell) = open.pop() {
            work += 1;
            (work < 8 * MONITOR_LEAVES).then_some(())?;
            match program.op(cell)? {
                op if op.kind == kind::FAN => open.extend(program.fan(op)?.1.iter().map(Cell::decode)),
                op if op.kind <= kind::GENERAL && rows.insert(cell.target) => {
                    open.extend(cells_of(cell.target))
                }
                _ => {}
            }
        }
        Some(Part { index, start: layout::BLOCKS + index * program.block_words(), rows })
    }

    /// The trees in one column of the part's rows. Each either returns or falls through.
    fn by_row(&mut self, part: &Part, column: usize, now: &str, leaf: Leaf<'_, 'a>) -> Option<String> {
        let mut cases = Vec::new();
        for &row in &part.rows {
            let cell = self.program.cell_at(row as usize + column)?;
            if self.program.op(cell)?.kind != kind::REJECT {
                cases.push((row.into(), self.tree(part, cell, now, leaf)?));
            }
        }
        Some(self.syntax.select(&part.word(word::ROW), &cases))
    }

    fn tree(&mut self, part: &Part, cell: Cell, now: &str, leaf: Leaf<'_, 'a>) -> Option<String> {
        let op = self.program.op(cell)?;
        if op.kind != kind::FAN && op.kind != kind::PICK {
            self.left = self.left.checked_sub(1)?;
            return leaf(self, cell, op);
        }
        let origin = if op.other == 0 { now.to_owned() } else { part.word(op.other) };
        let (value, (bounds, cells)) =
            (self.call("sub", &format!("{origin}, {}", part.word(op.clock))), self.program.fan(op)?);
        let mut branches = cells
            .iter()
            .map(|cell| self.tree(part, Cell::decode(cell), now, leaf))
            .collect::<Option<Vec<_>>>()?;
        Some(self.search(&value, bounds, &mut branches))
    }

    fn search(&self, value: &str, bounds: &[[u8; 8]], branches: &mut [String]) -> String {
        let middle = bounds.len() / 2;
        let Some(bound) = bounds.get(middle) else { return branches.concat() };
        let test =
            self.call("reaches", &format!("{value}, {}", self.syntax.number(u64::from_le_bytes(*bound))));
        let (below, above) = branches.split_at_mut(middle + 1);
        let (below, above) =
            (self.search(value, &bounds[..middle], below), self.search(value, &bounds[middle + 1..], above));
        format!("if ({test}) {{\n{above}}} else {{\n{below}}}\n")
    }

    fn fire(&self, part: &Part, cell: Cell, op: Op) -> String {
        let resets = (0..u32::BITS as usize).filter(|clock| op.resets >> clock & 1 == 1);
        let stamps = [word::SINCE].into_iter().chain(resets.map(|clock| word::CLOCKS + clock));
        let stamps: String = stamps.map(|word| format!("{} = now; ", part.word(word))).collect();
        format!(
            "{} = {}; {}\n",
            part.word(word::ROW),
            self.syntax.number(cell.target.into()),
            stamps.trim_end()
        )
    }

    /// Works out when a part that has just come to its row is due.
    fn enter(&self, part: &Part) -> String {
        let (due, deadline) = (part.word(word::DUE), part.word(word::DEADLINE));
        let [settle, line] = ["settle", "line"].map(|job| self.call(&self.helper(job, part), "w, now"));
        format!(
            "{due} = {settle}; {deadline} = {line};\n{due} = {};\n",
            self.least([due.clone(), deadline.clone()].into_iter())
        )
    }

    fn edge(&self, part: &Part, cell: Cell, op: Op, release: &str) -> String {
        if op.kind == kind::REJECT || (op.kind == kind::GENERAL && op.last != 0) {
            return self.give(false);
        }
        let value = self.call("sub", &format!("now, {}", part.word(op.clock)));
        let (value, span) = (
            self.call("sub", &format!("{value}, {}", self.syntax.number(op.first))),
            self.syntax.number(op.span),
        );
        let guard = if op.span == u64::MAX {
            String::new()
        } else {
            format!("if ({value} > {span}) {{ {} }}\n", self.give(false))
        };
        let (due, deadline) = (part.word(word::DUE), part.word(word::DEADLINE));
        let simple =
            || format!("{due} = {}; {deadline} = {due};\n", self.plus(&part.word(op.other), op.last));
        let next = if op.kind == kind::GENERAL { self.enter(part) } else { simple() };
        guard + &self.fire(part, cell, op) + &next + release + &self.give(true)
    }

    fn start(&self, part: &Part) -> String {
        let stamps: String = (word::SINCE..self.program.block_words())
            .map(|word| format!("{} = now; ", part.word(word)))
            .collect();
        let first = self.syntax.number(self.program.first_row(part.index).unwrap_or_default().into());
        format!("{stamps}{} = {first};\n{}", part.word(word::ROW), self.enter(part))
    }

    /// Takes the timeouts that are due. One may release a key, which is left to the table.
    fn catch_up(&self, part: &Part, is_keyed: bool) -> String {
        let (due, deadline) = (part.word(word::DUE), part.word(word::DEADLINE));
        if is_keyed || self.program.timeouts() == 0 {
            return format!("if (now >= {due}) {{ {} }}\n", self.give(false));
        }
        let next =
            self.least([self.call(&self.helper("settle", part), "w, at"), deadline.clone()].into_iter());
        let at = self.syntax.define("at", &due);
        format!(
            "if (now >= {deadline}) {{ {} }}\nwhile (now >= {due}) {{ {at} {due} = {next}; }}\n",
            self.give(false)
        )
    }

    /// `settle` takes the timeouts that are due at `now` and gives the next, `line` gives the deadline, and
    /// `flags` the row's flags.
    fn helpers(&mut self, part: &Part) -> Option<String> {
        let (program, never) = (self.program, format!("return {};\n", self.syntax.number(NEVER)));
        let (mut timeouts, mut flags) = (Vec::new(), Vec::new());
        for &row in &part.rows {
            let cells = (1..=program.timeouts()).filter_map(|column| program.cell_at(row as usize + column));
            let all: Vec<_> = cells
                .map_while(|cell| Some((cell, program.op(cell).filter(|op| op.kind == kind::GENERAL)?)))
                .collect();
            self.left = self.left.checked_sub(all.len())?;
            let due = |op: Op| self.plus(&part.word(op.clock), op.first);
            let take = |&(cell, op): &(Cell, Op)| {
                format!("if ({} <= now) {{ {} continue; }}\n", due(op), self.fire(part, cell, op))
            };
            let next = self.least(all.iter().map(|&(_, op)| due(op)));
            timeouts.extend((!all.is_empty()).then(|| {
                (row.into(), format!("{}return {next};\n", all.iter().map(take).collect::<String>()))
            }));
            flags.push((
                row.into(),
                format!("return {};\n", self.syntax.number(program.cell_at(row as usize)?.target.into())),
            ));
        }
        let line = |writer: &Self, _, op: Op| {
            let terms: Vec<_> = if op.kind == kind::SIMPLE {
                vec![(op.other.into(), op.last)]
            } else {
                writer.program.terms(op)?.collect()
            };
            let ends =
                terms.into_iter().map(|(clock, offset)| writer.plus(&part.word(clock as usize), offset));
            Some(format!("return {};\n", writer.least(ends)))
        };
        let row = part.word(word::ROW);
        let bodies = [
            (
                "settle",
                if timeouts.is_empty() {
                    never.clone()
                } else {
                    self.syntax.forever(&(self.syntax.select(&row, &timeouts) + &never))
                },
            ),
            ("line", self.by_row(part, 0, &part.word(word::SINCE), &line)? + &never),
            (
                "flags",
                if program.table.capacity().is_some() {
                    self.syntax.select(&row, &flags) + &never
                } else {
                    String::new()
                },
            ),
        ];
        let function = |(job, body): (&str, String)| {
            self.syntax.function(&self.syntax.name(&self.helper(job, part)), program.words(), false, &body)
        };
        Some(bodies.into_iter().filter(|(_, body)| !body.is_empty()).map(function).collect())
    }
}

/// Indents code by its braces.
pub(super) fn indented(code: &str, mut depth: usize) -> String {
    let mut text = String::new();
    for line in code.replace(";\n }", "; }").replace(";\n continue", "; continue").lines() {
        let margin = "    ".repeat(depth - usize::from(line.starts_with('}')));
        text += &format!("{}\n", (margin + line).trim_end());
        depth = depth + line.matches('{').count() - line.matches('}').count();
    }
    text
}
