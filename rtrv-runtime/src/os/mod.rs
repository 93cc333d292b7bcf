//! Linux. This is the only module with `unsafe`.

mod clock;
mod exit;
mod futex;
mod lock;
mod memory;
mod process;
mod schedule;
mod shared;
mod signal;
mod socket;
mod wait;

pub(crate) use clock::{now, sleep_until};
pub(crate) use exit::AtExit;
pub use lock::Lock;
pub(crate) use memory::{lock_memory, may_lock_without_limit, stack_left};
pub(crate) use process::{Origin, PerProcess, is_preempt_rt, thread_id};
pub(crate) use schedule::{
    allowed_cpus, become_ordinary, launch_cpus, pin_to_cpu, priority, priority_limit, set_cpus, set_priority,
    shed_timer_slack, without_signals,
};
pub(crate) use shared::{SealedMemory, Words, page_bytes};
pub(crate) use signal::Signal;
pub(crate) use socket::{
    close_in_forked_children, has_hung_up, peer_of_same_user, receive_descriptor, send, send_descriptor,
};
pub(crate) use wait::{Descriptors, Timer, Waiter};
