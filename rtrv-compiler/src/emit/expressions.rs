//! A table's code on values as source code, in Rust or C. It sets `*f` at a fault, and the step then declines.

use rtrv_core::internal::Program;
use rtrv_core::internal::code::op;

use super::steps::Syntax;

pub(super) struct Expressions<'a> {
    pub program: &'a Program<'a>,
    pub syntax: &'a dyn Syntax,
    /// The first word of the part that steps.
    pub part: usize,
}

impl Expressions<'_> {
    fn first_value(&self) -> usize {
        self.program.words() - self.program.value_words()
    }

    fn call(&self, name: &str, arguments: &str) -> String {
        format!("{}({arguments})", self.syntax.name(name))
    }

    pub(super) fn statement(&self, index: u32) -> Option<String> {
        let node = self.program.node(index)?;
        let [first, second, third] = node.operands;
        Some(match node.op {
            op::CONSTANT => String::new(),
            op::BLAME => self.statement(first)?,
            op::THEN => self.statement(first)? + &self.statement(second)?,
            op::IF => {
                let (then, otherwise) = (self.statement(second)?, self.statement(third)?);
                format!("if ({} != 0) {{\n{then}}} else {{\n{otherwise}}}\n", self.value(first)?)
            }
            op::FAIL => "*f = 1;\n".to_owned(),
            op::STORE => format!("w[{}] = {};\n", self.first_value() + second as usize, self.value(first)?),
            op::SHIFT => {
                format!(
                    "w[{}] = {};\n",
                    self.part + second as usize,
                    self.call("sub", &format!("now, {}", self.value(first)?))
                )
            }
            op::PUSH => {
                let (ring, values) = (self.syntax.number(node.argument()), self.first_value());
                self.call("push", &format!("{}, {ring}, w, {values}, r", self.value(first)?)) + ";\n"
            }
            _ => return None,
        })
    }

    /// A sum or difference of floats is finite only if its operands are, so one check at the end serves all.
    /// A product keeps its check, which stops a C compiler from fusing it with a sum and rounding otherwise.
    fn unchecked(&self, index: u32) -> Option<String> {
        let node = self.program.node(index)?;
        let [first, second, third] = node.operands;
        match node.op {
            op::FLOAT_ADD | op::FLOAT_SUBTRACT => {
                let (left, right) = (self.unchecked(first)?, self.unchecked(second)?);
                Some(self.call("real", &format!("{}, {left}, {right}", node.op)))
            }
            op::IF => Some(self.syntax.choose(
                &self.value(first)?,
                &self.unchecked(second)?,
                &self.unchecked(third)?,
            )),
            _ => self.value(index),
        }
    }

    pub(super) fn value(&self, index: u32) -> Option<String> {
        let node = self.program.node(index)?;
        let [first, second, third] = node.operands;
        Some(match node.op {
            op::CONSTANT => self.syntax.number(node.argument()),
            op::LOAD => format!("w[{}]", self.first_value() + second as usize),
            op::INPUT => self.call("input", &format!("v, {second}")),
            op::PRESENT => format!("(p >> {second} & 1)"),
            op::NOW => "now".to_owned(),
            op::BLAME => self.value(first)?,
            op::IF => self.syntax.choose(&self.value(first)?, &self.value(second)?, &self.value(third)?),
            ..op::NEGATE | op::THEN => return None,
            op::FLOAT_ADD | op::FLOAT_SUBTRACT => {
                self.call("finite", &format!("{}, f", self.unchecked(index)?))
            }
            other => {
                let right = if other > op::THEN { self.value(second)? } else { self.syntax.number(0) };
                self.call("compute", &format!("{other}, {}, {right}, f", self.value(first)?))
            }
        })
    }
}
