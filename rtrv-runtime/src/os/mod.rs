//! Linux. This is the only module with `unsafe`.

mod clock;
mod exit;
mod futex;
mod lock;
mod mask;
mod memory;
mod process;
mod schedule;
mod shared;
mod signal;
mod socket;
mod spawn;
mod wait;

pub(crate) use clock::{now, sleep_until};
pub(crate) use exit::AtExit;
pub use lock::Lock;
pub(crate) use mask::Mask;
pub(crate) use memory::{lock_memory, may_lock_without_limit, stack_left};
pub use process::is_preempt_rt;
pub(crate) use process::{Origin, PerProcess, task_id, thread_id};
pub use schedule::is_entitled_to;
pub(crate) use schedule::{
    allowed_cpus, become_ordinary, is_deadline_scheduled, keep_priority_from_children, launch_cpus,
    may_run_on, pin_to_cpu, priority, priority_limit, set_cpus, set_cpus_of, set_deadline, set_priority,
    shed_timer_slack,
};
pub(crate) use shared::{SealedMemory, Words, page_bytes};
pub(crate) use signal::Signal;
pub(crate) use socket::{
    close_in_forked_children, has_hung_up, peer_of_same_user, receive_descriptor, send, send_descriptor,
};
pub(crate) use spawn::spawn;
pub(crate) use wait::{Descriptors, Timer, Waiter};
