//! The code in a table: trees of operations on words. It has no loops, so a tree's size bounds its cost.

/// The most nodes in one tree.
pub const MAX_SIZE: usize = 16_384;
/// The most levels in one tree, which bounds the stack that it takes.
pub const MAX_DEPTH: usize = 100;

/// The values of [`Node::op`], in the order of how many operands they have.
pub mod op {
    /// Its argument.
    pub const CONSTANT: u8 = 0;
    /// The value that its argument numbers.
    pub const LOAD: u8 = 1;
    /// The event's field that its argument numbers.
    pub const INPUT: u8 = 2;
    /// Whether that field has a value.
    pub const PRESENT: u8 = 3;
    /// The instant of the step.
    pub const NOW: u8 = 4;
    /// Whether the event has a key.
    pub const KEYED: u8 = 5;
    /// Sets the value that its argument numbers, unless computing that was a fault.
    pub const STORE: u8 = 6;
    /// Gives a clock this value. Its argument is the clock's word.
    pub const SHIFT: u8 = 7;
    /// Adds a sample to the [`Ring`](crate::values::Ring) that its argument encodes.
    pub const PUSH: u8 = 8;
    /// Its operand, whose arithmetic faults get the fault record that its argument numbers.
    pub const BLAME: u8 = 9;
    /// A fault with that record. Its operand is the value to show.
    pub const FAIL: u8 = 10;
    /// Of an integer.
    pub const NEGATE: u8 = 11;
    /// Of a truth value.
    pub const NOT: u8 = 12;
    /// Of all bits.
    pub const COMPLEMENT: u8 = 13;
    /// The bits that are set.
    pub const COUNT_ONES: u8 = 14;
    /// Of an integer.
    pub const ABS: u8 = 15;
    /// Of an integer.
    pub const TO_FLOAT: u8 = 16;
    /// Of a float.
    pub const FLOAT_NEGATE: u8 = 17;
    /// Of a float.
    pub const FLOAT_ABS: u8 = 18;
    /// Both in turn.
    pub const THEN: u8 = 19;
    /// Of integers, as are those that follow.
    pub const ADD: u8 = 20;
    /// The first less the second.
    pub const SUBTRACT: u8 = 21;
    /// Their product.
    pub const MULTIPLY: u8 = 22;
    /// Towards zero.
    pub const DIVIDE: u8 = 23;
    /// Rounds down.
    pub const DIVIDE_DOWN: u8 = 24;
    /// It has the sign of the first.
    pub const REMAINDER: u8 = 25;
    /// It is a fault to lose a bit.
    pub const SHIFT_LEFT: u8 = 26;
    /// It keeps the sign.
    pub const SHIFT_RIGHT: u8 = 27;
    /// Of all bits.
    pub const AND: u8 = 28;
    /// Of all bits.
    pub const OR: u8 = 29;
    /// Of all bits.
    pub const XOR: u8 = 30;
    /// The lesser.
    pub const MIN: u8 = 31;
    /// The greater.
    pub const MAX: u8 = 32;
    /// Whether the first is the lesser.
    pub const LESS: u8 = 33;
    /// Whether they are equal.
    pub const EQUAL: u8 = 34;
    /// Of floats, as are those that follow.
    pub const FLOAT_ADD: u8 = 35;
    /// The first less the second.
    pub const FLOAT_SUBTRACT: u8 = 36;
    /// Their product.
    pub const FLOAT_MULTIPLY: u8 = 37;
    /// The first over the second.
    pub const FLOAT_DIVIDE: u8 = 38;
    /// The lesser.
    pub const FLOAT_MIN: u8 = 39;
    /// The greater.
    pub const FLOAT_MAX: u8 = 40;
    /// Whether the first is the lesser.
    pub const FLOAT_LESS: u8 = 41;
    /// Whether they are equal, which a NaN never is.
    pub const FLOAT_EQUAL: u8 = 42;
    /// The second if the first is not zero, and else the third. The other is not computed.
    pub const IF: u8 = 43;
}

/// How many operands `op` has.
pub fn arity(op: u8) -> usize {
    [op::STORE, op::THEN, op::IF].into_iter().filter(|&first| op >= first).count()
}

/// One operation. Node 0 is the constant 0, and so stands for no code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Node {
    /// One of [`op`].
    pub op: u8,
    /// The levels in its tree.
    pub depth: u8,
    /// The nodes in its tree.
    pub size: u16,
    /// Earlier nodes. With fewer than two operands, the last two of these hold its argument.
    pub operands: [u32; 3],
}

impl Node {
    /// The size of a node.
    pub const SIZE: usize = 16;

    /// Reads a node.
    #[inline(always)]
    pub fn decode(bytes: &[u8; Self::SIZE]) -> Self {
        let all = u128::from_le_bytes(*bytes);
        let operands = [32, 64, 96].map(|shift| (all >> shift) as u32);
        Self { op: all as u8, depth: (all >> 8) as u8, size: (all >> 16) as u16, operands }
    }

    /// Writes a node.
    pub fn encode(self) -> [u8; Self::SIZE] {
        let [a, b, c] = self.operands.map(u128::from);
        let head = u128::from(self.op) | u128::from(self.depth) << 8 | u128::from(self.size) << 16;
        (head | a << 32 | b << 64 | c << 96).to_le_bytes()
    }

    /// Its argument.
    #[inline(always)]
    pub fn argument(self) -> u64 {
        let [_, low, high] = self.operands;
        u64::from(low) | u64::from(high) << 32
    }
}

/// The sum, difference or product of two floats, be it finite or not.
#[inline(always)]
pub fn real(op: u8, left: u64, right: u64) -> u64 {
    let (x, y) = (f64::from_bits(left), f64::from_bits(right));
    match op {
        op::FLOAT_ADD => x + y,
        op::FLOAT_SUBTRACT => x - y,
        _ => x * y,
    }
    .to_bits()
}

/// The result of an arithmetic `op`. There is none for an overflow, a division by zero or a NaN.
#[inline(always)]
pub fn compute(op: u8, left: u64, right: u64) -> Option<u64> {
    let (a, b, x, y) = (left as i64, right as i64, f64::from_bits(left), f64::from_bits(right));
    let bits = || u32::try_from(b).ok().filter(|&bits| bits < i64::BITS);
    let float = |result: f64| {
        let is_sound = result.is_finite() || (result.is_infinite() && (x.is_infinite() || y.is_infinite()));
        is_sound.then_some(result.to_bits() as i64)
    };
    let result = match op {
        op::NEGATE => a.checked_neg(),
        op::NOT => Some((a == 0).into()),
        op::COMPLEMENT => Some(!a),
        op::COUNT_ONES => Some(a.count_ones().into()),
        op::ABS => a.checked_abs(),
        op::TO_FLOAT => Some((a as f64).to_bits() as i64),
        op::FLOAT_NEGATE => Some(a ^ i64::MIN),
        op::FLOAT_ABS => Some(a & i64::MAX),
        op::ADD => a.checked_add(b),
        op::SUBTRACT => a.checked_sub(b),
        op::MULTIPLY => a.checked_mul(b),
        op::DIVIDE => a.checked_div(b),
        op::DIVIDE_DOWN => Some(a.checked_div(b)? - i64::from(a.checked_rem(b)? != 0 && (a < 0) != (b < 0))),
        op::REMAINDER => a.checked_rem(b),
        op::SHIFT_LEFT => i64::try_from(i128::from(a) << bits()?).ok(),
        op::SHIFT_RIGHT => Some(a >> bits()?),
        op::AND => Some(a & b),
        op::OR => Some(a | b),
        op::XOR => Some(a ^ b),
        op::MIN => Some(a.min(b)),
        op::MAX => Some(a.max(b)),
        op::LESS => Some((a < b).into()),
        op::EQUAL => Some((a == b).into()),
        op::FLOAT_ADD..=op::FLOAT_MULTIPLY => float(f64::from_bits(real(op, left, right))),
        op::FLOAT_DIVIDE => float(x / y).filter(|_| y != 0.0),
        op::FLOAT_MIN => Some(if y < x { b } else { a }),
        op::FLOAT_MAX => Some(if x < y { b } else { a }),
        op::FLOAT_LESS => Some((x < y).into()),
        op::FLOAT_EQUAL => Some((x == y).into()),
        _ => None,
    };
    result.map(|result| result as u64)
}
