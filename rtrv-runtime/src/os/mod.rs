//! Linux. This is the only module with `unsafe`.

mod clock;
mod futex;
#[cfg_attr(all(test, loom), allow(dead_code))]
mod lock;
mod memory;
mod process;
mod schedule;
mod shared;
mod signal;
mod wait;

pub(crate) use clock::now;
#[cfg(not(all(test, loom)))]
pub(crate) use lock::Lock;
pub(crate) use memory::{lock_memory, may_lock_without_limit, stack_left};
pub(crate) use process::{Origin, is_preempt_rt, thread_id};
pub(crate) use schedule::{
    allowed_cpus, become_ordinary, launch_cpus, pin_to_cpu, priority, priority_limit, set_cpus, set_priority,
    shed_timer_slack, without_signals,
};
pub(crate) use shared::{SealedMemory, Words, adopt, identity, page_bytes, set_inherited};
pub(crate) use signal::Signal;
pub(crate) use wait::{Descriptors, Timer, Waiter};
