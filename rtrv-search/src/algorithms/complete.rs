//! Depth-first search, breadth-first search and A*: one loop with three orders.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Endless;
use crate::goal::Effort;
use crate::meter::Halt;
use crate::run::Run;
use crate::store::{Id, Store};

#[derive(Clone, Copy)]
pub(super) enum Order {
    Deepest,
    Shallowest,
    /// By depth plus the processes that are not yet blocked, and of equals the deepest.
    Cheapest,
}

pub(super) fn search(run: &mut Run<'_>, order: Order) -> Endless {
    run.effort = Effort::Full;
    run.reserve(4, 2)?;
    let mut store = Store::default();
    let root = store.insert(&run.root()?, None, &mut run.meter)?;
    let mut queue: BinaryHeap<(i64, u32, Reverse<Id>)> =
        root.map(|id| (0, 0, Reverse(id))).into_iter().collect();
    while let Some((_, depth, Reverse(parent))) = queue.pop() {
        let Some(node) = store.node(parent) else { continue };
        let visit = run.visit(node, || store.path(store.origin(parent)))?;
        run.successors(&visit, |run, via, node| {
            let (origin, depth) = (Some((parent, via)), depth + 1);
            let Some(id) = store.insert(&node, origin, &mut run.meter)? else { return Ok(()) };
            let priority = match order {
                Order::Deepest => i64::from(depth),
                Order::Shallowest => -i64::from(depth),
                Order::Cheapest => {
                    let visit = run.visit(node, || store.path(origin))?;
                    i64::from(run.nearness(&visit)?) - i64::from(depth)
                }
            };
            queue.push((priority, depth, Reverse(id)));
            Ok(())
        })?;
    }
    Err(if run.has_doubts { Halt::Doubtful } else { Halt::Exhausted { zones: store.zones() } })
}
