//! Prints a [`Spec`] as spec text.

use std::fmt::{self, Display, Formatter};

use super::{Comparison, Condition, Edge, Effect, Instance, Note, Operator, Spec, Term, Trigger};

impl Display for Operator {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Less => "<",
            Self::AtMost => "<=",
            Self::Equal => "==",
            Self::Unequal => "!=",
            Self::AtLeast => ">=",
            Self::Greater => ">",
        })
    }
}

impl Display for Spec {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        writeln!(out, "event {};", self.events.join(", "))?;
        let capacity = self.capacity.map(|capacity| format!("[{capacity}]")).unwrap_or_default();
        if let [instance] = self.instances.as_slice()
            && instance.union.is_empty()
        {
            write!(out, "monitor M{capacity} ")?;
            return Printer { spec: self, instance }.body(out);
        }
        let mut calls = Vec::new();
        for (number, instance) in self.instances.iter().enumerate() {
            let parameter = if instance.union.is_empty() { "" } else { "event either" };
            write!(out, "automaton P{number}({parameter}) ")?;
            Printer { spec: self, instance }.body(out)?;
            let union: Vec<_> = instance.union.iter().map(|&event| self.events[event].as_str()).collect();
            calls.push(format!("P{number}({})", union.join(" | ")));
        }
        writeln!(out, "monitor M{capacity} = {};", calls.join(" || "))
    }
}

/// Instances use the same names, so that a compiler that mixes up their scopes is caught.
struct Printer<'a> {
    spec: &'a Spec,
    instance: &'a Instance,
}

/// `keyword` and its items, or nothing if there are none.
fn clause(keyword: &str, items: impl IntoIterator<Item = String>) -> String {
    let items: Vec<_> = items.into_iter().collect();
    if items.is_empty() { String::new() } else { format!(" {keyword} {}", items.join(", ")) }
}

impl Printer<'_> {
    fn body(&self, out: &mut Formatter<'_>) -> fmt::Result {
        writeln!(out, "{{")?;
        for clock in self.instance.clocks.clone() {
            writeln!(out, "    clock {};", self.clock(clock))?;
        }
        for index in self.instance.variables.clone() {
            let variable = self.spec.variables[index];
            writeln!(out, "    var {}: 0..={} = {};", self.variable(index), variable.most, variable.initial)?;
        }
        for edge in &self.instance.outer_edges {
            writeln!(out, "    {}", self.edge(edge))?;
        }
        for (number, state) in self.instance.states.iter().enumerate() {
            let initial = if number == 0 { "initial " } else { "" };
            let is_final = if state.is_final { "final " } else { "" };
            let invariant =
                clause("invariant", state.invariant.iter().map(|invariant| self.condition(invariant)));
            writeln!(out, "    {initial}{is_final}state S{number}{invariant} {{")?;
            for edge in &state.edges {
                writeln!(out, "        {}", self.edge(edge))?;
            }
            writeln!(out, "    }}")?;
        }
        writeln!(out, "}}")
    }

    fn edge(&self, edge: &Edge) -> String {
        let trigger = match &edge.trigger {
            Trigger::On(events) => format!("on {}", self.events(events)),
            Trigger::At(clock, bound) => format!("at {} == {}", self.clock(*clock), self.bound(*bound)),
            Trigger::After(clock, bound) => format!("at {} > {}", self.clock(*clock), self.bound(*bound)),
        };
        let guard = clause("when", edge.guard.iter().map(|guard| self.condition(guard)));
        format!("{trigger}{guard}{};", self.effect(&edge.effect))
    }

    fn events(&self, events: &[usize]) -> String {
        let union = &self.instance.union;
        let united = !union.is_empty() && union.iter().all(|event| events.contains(event));
        let others = events.iter().filter(|event| !(united && union.contains(event)));
        let names = others.map(|&event| self.spec.events[event].as_str());
        united.then_some("either").into_iter().chain(names).collect::<Vec<_>>().join(", ")
    }

    fn effect(&self, effect: &Effect) -> String {
        let target = clause("->", effect.target.map(|target| format!("S{target}")));
        let resets = clause("reset", effect.resets.iter().map(|&clock| self.clock(clock)));
        let set = |&(variable, term)| format!("{} = {}", self.variable(variable), self.integer(term));
        let sets = clause("set", effect.sets.iter().map(set));
        let note = match &effect.note {
            None => String::new(),
            Some(Note::Warn(text)) => format!(" warn \"{text}\""),
            Some(Note::Fail(text)) => format!(" fail \"{text}\""),
        };
        format!("{target}{resets}{sets}{note}")
    }

    fn condition(&self, condition: &Condition) -> String {
        let factor = |inner: &Condition| match inner {
            Condition::Or(..) => format!("({})", self.condition(inner)),
            _ => self.condition(inner),
        };
        match condition {
            Condition::Clock(comparison) => self.comparison(comparison),
            Condition::Variable(variable, operator, term) => {
                format!("{} {operator} {}", self.variable(*variable), self.integer(*term))
            }
            Condition::Not(inner) => format!("!({})", self.condition(inner)),
            Condition::And(left, right) => format!("{} && {}", factor(left), factor(right)),
            Condition::Or(left, right) => format!("{} || {}", self.condition(left), self.condition(right)),
        }
    }

    fn comparison(&self, comparison: &Comparison) -> String {
        let clocks = comparison.clocks().map(|clock| self.clock(clock)).collect::<Vec<_>>().join(" - ");
        let (operator, bound) = (comparison.operator, self.bound(comparison.bound));
        if !comparison.mirrored {
            return format!("{clocks} {operator} {bound}");
        }
        let operator = match operator {
            Operator::Less => Operator::Greater,
            Operator::AtMost => Operator::AtLeast,
            Operator::AtLeast => Operator::AtMost,
            Operator::Greater => Operator::Less,
            symmetric => symmetric,
        };
        format!("{bound} {operator} {clocks}")
    }

    fn integer(&self, term: Term) -> String {
        match (term.variable.map(|variable| self.variable(variable)), term.constant) {
            (None, constant) => constant.to_string(),
            (Some(name), 0) => name,
            (Some(name), constant @ 1..) => format!("{name} + {constant}"),
            (Some(name), constant) => format!("{name} - {}", -constant),
        }
    }

    fn bound(&self, term: Term) -> String {
        match term.variable {
            None => self.duration(term.constant),
            Some(_) => format!("{} * ({})", self.duration(1), self.integer(term)),
        }
    }

    fn duration(&self, units: i8) -> String {
        let named = [(1_000_000_000, "s"), (1_000_000, "ms"), (1_000, "us")];
        let (size, name) =
            named.into_iter().find(|&(size, _)| self.spec.unit_ns.is_multiple_of(size)).unwrap_or((1, "ns"));
        format!("{}{name}", i128::from(units) * i128::from(self.spec.unit_ns / size))
    }

    fn clock(&self, clock: usize) -> String {
        format!("x{}", clock - self.instance.clocks.start)
    }

    fn variable(&self, variable: usize) -> String {
        format!("n{}", variable - self.instance.variables.start)
    }
}
