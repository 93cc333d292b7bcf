//! Runs one algorithm or all of them, each on a thread of its own, within one budget.

use std::time::{Duration, Instant};
use std::{io, panic, thread};

use crate::Search;
use crate::algorithms::Algorithm;
use crate::goal::Target;
use crate::meter::{Halt, Meter};
use crate::pacer::Pacer;
use crate::run::Run;
use crate::space::Space;

/// The work in a lap of a member with one share: a few milliseconds.
const LAP: u64 = 4_096;
/// As much as the main thread has for the same expressions.
const STACK_BYTES: usize = 8 << 20;
const PROGRESS_PERIOD: Duration = Duration::from_millis(200);

struct Member {
    algorithm: Algorithm,
    /// Its part of the time and the expansions.
    share: u64,
    /// Its part of the memory.
    room: u64,
}

/// Breadth-first search proves absence with the fewest zones, and the scouting beam finds the hardest deadlocks.
/// The former comes first, so that on a small model its trail is the one reported.
fn members(only: Option<Algorithm>) -> Vec<Member> {
    let member = |algorithm| match algorithm {
        Algorithm::Bfs => Member { algorithm, share: 12, room: 22 },
        Algorithm::Scout => Member { algorithm, share: 12, room: 1 },
        _ => Member { algorithm, share: 1, room: 1 },
    };
    let mut members: Vec<_> =
        only.as_ref().map_or(Algorithm::ALL, std::slice::from_ref).iter().copied().map(member).collect();
    members.sort_by_key(|member| std::cmp::Reverse(member.share));
    members
}

pub(crate) struct Race {
    /// The algorithm that decided, if one did.
    pub winner: Option<Algorithm>,
    pub halt: Halt,
    /// The winner's, or else everyone's. The losers' depend on when they were told.
    pub expansions: u64,
}

/// Member `index`'s part of `total`. The parts add up to it.
fn part(total: u64, weights: &[u64], index: usize) -> u64 {
    let sum = |count: usize| u128::from(weights[..count].iter().sum::<u64>());
    let first = |count| (u128::from(total) * sum(count)).div_ceil(sum(weights.len())) as u64;
    first(index + 1) - first(index)
}

pub(crate) fn race(
    search: &Search,
    space: &Space<'_>,
    target: &Target,
    began: Instant,
    progress: &mut dyn FnMut(u64),
) -> io::Result<Race> {
    let members = members(search.algorithm);
    let (shares, rooms): (Vec<_>, Vec<_>) = members.iter().map(|member| (member.share, member.room)).unzip();
    let pacer = Pacer::new(members.len());
    let lanes: Vec<_> = shares
        .iter()
        .enumerate()
        .map(|(index, share)| pacer.lane(index, share * LAP.div_ceil(space.cost())))
        .collect();
    let mut ends = thread::scope(|scope| {
        let start = |(index, lane)| {
            let states = search.max_states.map(|states| part(states, &shares, index));
            let bytes = usize::try_from(part(search.max_bytes, &rooms, index)).unwrap_or(usize::MAX);
            let algorithm: Algorithm = members[index].algorithm;
            let mut run = Run::new(space, target, Meter::new(states, bytes, Some(lane)), search.seed);
            thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || {
                let halt = algorithm.run(&mut run);
                (run.meter.finish(&halt), halt)
            })
        };
        let threads: io::Result<Vec<_>> = lanes.into_iter().enumerate().map(start).collect();
        let threads = threads.inspect_err(|_| pacer.call_time())?;
        let left = || search.max_time.saturating_sub(began.elapsed());
        while let Some(expansions) = pacer.wait(left().clamp(Duration::from_millis(1), PROGRESS_PERIOD)) {
            if left().is_zero() {
                pacer.call_time();
            }
            progress(expansions);
        }
        let ends =
            threads.into_iter().map(|thread| thread.join().unwrap_or_else(|why| panic::resume_unwind(why)));
        io::Result::Ok(ends.collect::<Vec<_>>())
    })?;
    if let Some(index) = pacer.winner() {
        let (expansions, halt) = ends.swap_remove(index);
        return Ok(Race { winner: Some(members[index].algorithm), halt, expansions });
    }
    // The limit to name is the one that stopped the first member, which could have gone on to a proof.
    let limit =
        ends.iter().find_map(|(_, halt)| if let Halt::Spent(limit) = halt { Some(*limit) } else { None });
    let expansions = ends.iter().map(|(expansions, _)| expansions).sum();
    Ok(Race { winner: None, halt: limit.map_or(Halt::GaveUp, Halt::Spent), expansions })
}
