//! What the figures were measured on.

use std::fs;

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

fn text_of(path: &str) -> String {
    fs::read_to_string(path).map_or_else(|_| "unknown".into(), |text| text.trim().into())
}

impl Machine {
    pub fn describe(priorities: Priorities, app_cpu: usize, alarm_cpu: usize) -> Self {
        let cpus = text_of("/proc/cpuinfo");
        let field = |name: &str| {
            let mut fields = cpus.lines().filter_map(|line| line.split_once(':'));
            fields.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
        };
        let cpu = ["model name", "Model", "Hardware", "cpu", "uarch"].into_iter().find_map(field);
        Self {
            kernel: text_of("/proc/sys/kernel/osrelease"),
            preempt_rt: text_of("/proc/sys/kernel/version").contains("PREEMPT_RT"),
            cpu: cpu.unwrap_or(std::env::consts::ARCH).into(),
            hypervisor: field("flags").is_some_and(|flags| flags.contains("hypervisor")),
            clock_source: text_of("/sys/devices/system/clocksource/clocksource0/current_clocksource"),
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
