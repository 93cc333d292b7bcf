//! Runs a table's code on an instance's values.

use super::code::{Node, compute, op};
use super::{Data, Ring};
use crate::step::{Program, get, set};

/// A value that could not be taken or computed.
#[derive(Clone, Copy)]
pub(crate) struct Fault {
    /// The number of its record.
    pub record: u32,
    pub value: u64,
}

pub(crate) struct Machine<'a> {
    code: &'a [[u8; Node::SIZE]],
    /// They begin with the part that steps, if one does.
    clocks: &'a mut [u64],
    values: &'a mut [u64],
    data: &'a Data<'a>,
    now: u64,
    pub is_keyed: bool,
    /// The first. The code goes on after it, since an event sets its other fields all the same.
    pub fault: Option<Fault>,
    faults: u32,
    blame: u32,
}

impl<'a> Machine<'a> {
    /// `words` end with the instance's values.
    pub(crate) fn new(program: &Program<'a>, words: &'a mut [u64], data: &'a Data<'a>, now: u64) -> Self {
        let first = words.len().saturating_sub(program.values.words);
        let (clocks, values) = words.split_at_mut_checked(first).unwrap_or_default();
        let code = program.values.code;
        Self { code, clocks, values, data, now, is_keyed: false, fault: None, faults: 0, blame: 0 }
    }

    /// The value of a tree. Leaves take no call.
    #[inline(always)]
    pub(crate) fn run(&mut self, node: u32) -> u64 {
        let Some(node) = self.code.get(node as usize).map(Node::decode) else { return 0 };
        match node.op {
            op::CONSTANT => node.argument(),
            op::LOAD => get(self.values, node.argument() as usize),
            op::INPUT => get(self.data.fields, node.argument() as usize),
            _ => self.operate(node),
        }
    }

    fn operate(&mut self, node: Node) -> u64 {
        let ([first, second, third], faults) = (node.operands, self.faults);
        match node.op {
            op::PRESENT => return self.data.present.checked_shr(second).unwrap_or(0) & 1,
            op::NOW => return self.now,
            op::KEYED => return self.is_keyed.into(),
            op::BLAME => self.blame = second,
            _ => {}
        }
        let value = self.run(first);
        match node.op {
            op::STORE if faults == self.faults => set(self.values, second as usize, value),
            op::STORE | op::BLAME => {}
            op::SHIFT => set(self.clocks, second as usize, self.now.wrapping_sub(value)),
            op::PUSH => Ring::decode(node.argument()).push(self.values, self.data.samples, value),
            op::FAIL => self.fail(second, value),
            op::THEN | op::IF => {
                return self.run(if node.op == op::THEN || value != 0 { second } else { third });
            }
            other => {
                let result = compute(other, value, if other > op::THEN { self.run(second) } else { 0 });
                if result.is_none() {
                    self.fail(self.blame, 0);
                }
                return result.unwrap_or(0);
            }
        }
        value
    }

    #[cold]
    fn fail(&mut self, record: u32, value: u64) {
        self.faults += 1;
        self.fault.get_or_insert(Fault { record, value });
    }
}
