//! From a path in the zone graph to a trail: confirmed, shortened, timed and replayed.

mod replay;
mod shorten;
mod timing;

use rtrv_compiler::system::Zone;
use rtrv_core::{Duration, Instant};

use crate::goal::{Effort, Target};
use crate::meter::{Flow, Meter};
use crate::space::{Move, Precision, Space};

/// A run from the initial state to the goal.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Trail {
    /// In their order. The run starts at time zero.
    pub steps: Vec<TimedStep>,
    /// When the goal is met, which may be after the last step.
    pub end: Instant,
    /// Each process and its location at the end.
    pub locations: Vec<(String, String)>,
    /// Each variable and its value at the end.
    pub variables: Vec<(String, i64)>,
    /// Each clock and its value at the end.
    pub clocks: Vec<(String, Duration)>,
}

/// One step of a trail.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TimedStep {
    /// When it is taken.
    pub time: Instant,
    /// Its name in a trace. A timeout has none.
    pub event: Option<String>,
    /// The processes that take part.
    pub edges: Vec<TakenEdge>,
}

/// What one process does in a step.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TakenEdge {
    /// The process.
    pub process: String,
    /// The location that it leaves.
    pub from: String,
    /// The location that it enters.
    pub to: String,
}

/// Some clock values at the goal that a run along `path` in whole nanoseconds ends with, if there are any.
pub(crate) fn confirm(
    space: &Space<'_>,
    target: &Target,
    path: &[Move],
    meter: &mut Meter<'_>,
) -> Flow<Option<Zone>> {
    let space = Space { precision: Precision::Whole, ..*space };
    let Some(mut node) = space.root()? else { return Ok(None) };
    for via in path {
        meter.work(2)?;
        let pieces = space.follow(&node, &space.system.steps(&node.state)?[via.step as usize])?;
        let Some((_, next)) = pieces.into_iter().find(|&(piece, _)| piece == via.piece) else {
            return Ok(None);
        };
        node = next;
    }
    target.witness(&space, &node, &space.system.steps(&node.state)?, Effort::Full, meter)
}

/// The trail for a confirmed path. None if it does not fit the range of timestamps.
pub(crate) fn finish(
    space: &Space<'_>,
    target: &Target,
    path: Vec<Move>,
    max_bytes: usize,
) -> Flow<Option<Trail>> {
    let space = Space { precision: Precision::Whole, ..*space };
    let path = shorten::shorten(&space, target, path, max_bytes)?;
    let meter = &mut Meter::new(None, max_bytes, None);
    let Some(goal) = confirm(&space, target, &path, meter)? else { return Ok(None) };
    let Some(times) = timing::earliest(&space, &path, goal)? else { return Ok(None) };
    replay::replay(&space, target, &path, &times, meter)
}
