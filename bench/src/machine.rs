//! What the figures were measured on.

use rtrv_host::machine;
use serde::Serialize;

use crate::os::Priorities;

#[derive(Serialize)]
pub(crate) struct Machine {
    pub kernel: String,
    pub preempt_rt: bool,
    pub cpu: String,
    pub hypervisor: bool,
    pub clock_source: String,
    pub policy: String,
    pub app_cpu: usize,
    pub alarm_cpu: usize,
    /// Whether this program is a release build.
    pub optimised: bool,
}

impl Machine {
    pub(crate) fn describe(priorities: Priorities, app_cpu: usize, alarm_cpu: usize) -> Self {
        Self {
            kernel: machine::kernel(),
            preempt_rt: machine::is_preempt_rt(),
            cpu: machine::cpu_model(),
            hypervisor: machine::is_virtual(),
            clock_source: machine::clock_source(),
            policy: match priorities.are_real_time() {
                true => format!("SCHED_FIFO {}, alarms at {}", priorities.low, priorities.high),
                false => "SCHED_OTHER".into(),
            },
            app_cpu,
            alarm_cpu,
            optimised: !cfg!(debug_assertions),
        }
    }
}
