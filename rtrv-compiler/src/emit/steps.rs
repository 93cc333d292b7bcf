//! A monitor's quick step as straight-line source code, in Rust or C.
//!
//! It works on the same words as the table's quick step, and leaves the same words behind. It declines whatever
//! that declines, and a few rare cases more. Only numbers from the table go into it, never a name.

use std::collections::BTreeSet;

use rtrv_core::Table;
use rtrv_core::internal::format::{Cell, Op, flag, kind, word};
use rtrv_core::internal::{NEVER, Program, layout};

use super::expressions::Expressions;

/// The most leaves in the code of one monitor, and of a spec. Others keep to their table, so that builds stay quick.
const MONITOR_LEAVES: usize = 600;
const SPEC_LEAVES: usize = 1500;
/// So many nodes of code on values count as a leaf.
const NODES_IN_A_LEAF: usize = 16;

/// What differs between the languages. Both have the helpers `add`, `sub`, `least` and `reaches`, and for values
/// `after`, `input`, `push`, `compute`, `real` and `finite`.
pub(super) trait Syntax {
    /// The name of a function of ours.
    fn name(&self, name: &str) -> String;
    fn number(&self, value: u64) -> String;
    fn truth(&self, value: bool) -> &'static str;
    /// A function of the `words` words `w`, of `now`, and for a step of `event`, its fields `v`, which of those are
    /// present `p`, and the samples `r`. A step returns a truth value. `f` points at a word that is zero at first.
    fn function(&self, name: &str, words: usize, is_step: bool, body: &str) -> String;
    /// Each case must end in a jump.
    fn select(&self, value: &str, cases: &[(u64, String)]) -> String;
    fn define(&self, name: &str, value: &str) -> String;
    fn forever(&self, body: &str) -> String;
    /// An expression for `then` unless `condition` is zero.
    fn choose(&self, condition: &str, then: &str, otherwise: &str) -> String;
}

/// The code of one monitor.
pub(super) struct Step {
    /// The name of its step, and the text of that and of its helpers.
    pub name: String,
    pub code: String,
    /// An expression in `w` for its deadline.
    pub deadline: String,
}

/// One for each monitor that is small enough, reports nothing at a timeout, and has not both keys and values.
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
type Leaf<'w, 'a> = &'w dyn Fn(&mut Writer<'a>, Cell, Op) -> Option<String>;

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

    fn has_values(&self) -> bool {
        self.program.value_words() > 0
    }

    fn accept(&self) -> String {
        let check = if self.has_values() {
            format!("if (*f != 0) {{ {} }}\n", self.give(false))
        } else {
            String::new()
        };
        check + &self.give(true)
    }

    /// Code on values in a step of the part that begins at the word `part`, as a value or else as statements.
    fn code(&mut self, node: u32, part: usize, is_value: bool) -> Option<String> {
        if node == 0 {
            return Some(String::new());
        }
        self.left =
            self.left.checked_sub(usize::from(self.program.node(node)?.size).div_ceil(NODES_IN_A_LEAF))?;
        let expressions = Expressions { program: &self.program, syntax: self.syntax, part };
        if is_value { expressions.value(node) } else { expressions.statement(node) }
    }

    fn plus(&self, instant: &str, offset: u64) -> String {
        match offset {
            NEVER => self.syntax.number(NEVER),
            _ => self.call(
                if self.has_values() { "after" } else { "add" },
                &format!("{instant}, {}", self.syntax.number(offset)),
            ),
        }
    }

    fn least(&self, values: impl Iterator<Item = String>) -> String {
        let least = values.reduce(|least, next| self.call("least", &format!("{least}, {next}")));
        least.unwrap_or_else(|| self.syntax.number(NEVER))
    }

    fn monitor(&mut self, events: usize) -> Option<Step> {
        let (program, is_keyed) = (self.program, self.program.table.capacity().is_some());
        (!(program.warns_in_silence() || is_keyed && self.has_values())).then_some(())?;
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
        for event in (0..events as u16).filter(|&event| program.table.sees(event)) {
            let [set, sample] = program.code_of(event);
            let first = self.code(set, 0, false)? + &self.code(sample, 0, false)?;
            let Some(route) = program.route(event) else {
                cases.push((event.into(), first + &self.accept()));
                continue;
            };
            let part = parts.get(usize::from(route.part))?;
            let edge = |writer: &mut Self, cell, op| {
                writer.edge(part, cell, op, if is_keyed { &release } else { "" })
            };
            cases.push((
                event.into(),
                first + &self.by_row(part, route.column.into(), "now", &edge)? + &self.give(false),
            ));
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
        let columns: Vec<_> = (1..=program.timeouts())
            .chain(events.map(|route| route.column.into()))
            .chain(Some(program.boot_column(index)).filter(|&column| column != 0))
            .collect();
        let cells_of =
            |row: u32| columns.iter().filter_map(move |column| program.cell_at(row as usize + column));
        let (mut rows, mut open, mut work) = (BTreeSet::from([first]), Vec::from_iter(cells_of(first)), 0);
        while let Some(cell) = open.pop() {
            work += 1;
            (work < 8 * MONITOR_LEAVES).then_some(())?;
            match program.op(cell)? {
                op if op.kind == kind::FAN => open.extend(program.fan(op)?.1.iter().map(Cell::decode)),
                op if op.kind == kind::TEST => open.extend(program.branches(op)?),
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
        if op.kind == kind::TEST {
            let (test, [otherwise, then]) =
                (self.code(op.span as u32, part.start, true)?, self.program.branches(op)?);
            let (then, otherwise) =
                (self.tree(part, then, now, leaf)?, self.tree(part, otherwise, now, leaf)?);
            return Some(format!("if ({test} != 0) {{\n{then}}} else {{\n{otherwise}}}\n"));
        }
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

    fn fire(&mut self, part: &Part, cell: Cell, op: Op) -> Option<String> {
        let action = self.code(if op.kind == kind::GENERAL { op.action() } else { 0 }, part.start, false)?;
        let resets = (0..u32::BITS as usize).filter(|clock| op.resets >> clock & 1 == 1);
        let stamps = [word::SINCE].into_iter().chain(resets.map(|clock| word::CLOCKS + clock));
        let stamps: String = stamps.map(|word| format!("{} = now; ", part.word(word))).collect();
        Some(format!(
            "{} = {}; {}\n{action}",
            part.word(word::ROW),
            self.syntax.number(cell.target.into()),
            stamps.trim_end()
        ))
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

    fn edge(&mut self, part: &Part, cell: Cell, op: Op, release: &str) -> Option<String> {
        if op.kind == kind::REJECT || (op.kind == kind::GENERAL && op.warnings() != 0) {
            return Some(self.give(false));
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
        Some(guard + &self.fire(part, cell, op)? + &next + release + &self.accept())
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
            let dues: Vec<_> = all.iter().map(|(_, op)| self.plus(&part.word(op.clock), op.first)).collect();
            let take = |(&(cell, op), due): (&(Cell, Op), &String)| {
                Some(format!("if ({due} <= now) {{\n{}continue;\n}}\n", self.fire(part, cell, op)?))
            };
            let taken: String = all.iter().zip(&dues).map(take).collect::<Option<_>>()?;
            timeouts.extend(
                (!all.is_empty())
                    .then(|| (row.into(), format!("{taken}return {};\n", self.least(dues.into_iter())))),
            );
            flags.push((
                row.into(),
                format!("return {};\n", self.syntax.number(program.cell_at(row as usize)?.target.into())),
            ));
        }
        let line = |writer: &mut Self, _, op: Op| {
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
