//! The values that code can give, from the ranges of what it reads.

use rtrv_core::internal::code::op;

use super::computation::Computation;

const ANY: (i128, i128) = (i64::MIN as i128, i64::MAX as i128);

/// It may be wider than the truth.
#[derive(Clone, Copy)]
pub(crate) struct Interval {
    pub least: i64,
    pub most: i64,
    pub may_fault: bool,
}

impl Interval {
    /// `range` gives that of each value that is loaded.
    pub(crate) fn of(code: &Computation, range: &dyn Fn(usize) -> Option<(i64, i64)>) -> Self {
        let operands: Vec<_> = code.operands.iter().map(|operand| Self::of(operand, range)).collect();
        let ends = |index: usize| operands.get(index).map_or(ANY, |own| (own.least.into(), own.most.into()));
        let found = match code.op {
            op::CONSTANT => code.value().map(|value| (value.into(), value.into())),
            op::LOAD => {
                Some(range(code.argument as usize).map_or(ANY, |(least, most)| (least.into(), most.into())))
            }
            op::IF => Some((ends(1).0.min(ends(2).0), ends(1).1.max(ends(2).1))),
            op => result(op, ends(0), ends(1)),
        };
        let (least, most) = found.unwrap_or(ANY);
        let may_fault =
            found.is_none() || least < ANY.0 || most > ANY.1 || operands.iter().any(|own| own.may_fault);
        Self { least: least.clamp(ANY.0, ANY.1) as i64, most: most.clamp(ANY.0, ANY.1) as i64, may_fault }
    }
}

/// `None` if the operation may be a fault other than by its result's size.
fn result(op: u8, (a, b): (i128, i128), (c, d): (i128, i128)) -> Option<(i128, i128)> {
    let corners = |apply: fn(i128, i128) -> i128| {
        let all = [apply(a, c), apply(a, d), apply(b, c), apply(b, d)];
        all.into_iter().min().zip(all.into_iter().max())
    };
    let (divides, shifts) = (c > 0 || d < 0, c >= 0 && d < 64);
    let ones = |most: i128| ((most + 1) as u128).next_power_of_two() as i128 - 1;
    match op {
        op::ADD => corners(|x, y| x + y),
        op::SUBTRACT => corners(|x, y| x - y),
        op::MULTIPLY => corners(|x, y| x * y),
        op::MIN => corners(i128::min),
        op::MAX => corners(i128::max),
        op::DIVIDE => divides.then(|| corners(|x, y| x / y))?,
        op::DIVIDE_DOWN => divides.then(|| corners(|x, y| (x * y.signum()).div_euclid(y.abs())))?,
        op::REMAINDER => (c > 0).then(|| (a.min(0).max(1 - d), b.max(0).min(d - 1))),
        op::SHIFT_LEFT => shifts.then(|| corners(|x, y| x << y))?,
        op::SHIFT_RIGHT => shifts.then(|| corners(|x, y| x >> y))?,
        op::AND if a >= 0 || c >= 0 => Some((
            0,
            if a < 0 {
                d
            } else if c < 0 {
                b
            } else {
                b.min(d)
            },
        )),
        op::OR | op::XOR if a >= 0 && c >= 0 => Some((0, ones(b.max(d)))),
        op::NEGATE => Some((-b, -a)),
        op::ABS => Some((a.max(-b).max(0), b.max(-a))),
        op::COUNT_ONES => Some((0, 64)),
        op::NOT | op::LESS | op::EQUAL | op::FLOAT_LESS | op::FLOAT_EQUAL => Some((0, 1)),
        op::FAIL | op::FLOAT_ADD..=op::FLOAT_DIVIDE => None,
        _ => Some(ANY),
    }
}
