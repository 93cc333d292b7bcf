//! The clock, and how promptly a timer wakes a thread.

use std::time::Duration;

use super::answer::Answer;
use super::probes::{Probes, WakeUp};
use crate::files::{Known, Root, Unknown};
use crate::machine::CLOCK_SOURCE;

const GOOD_P99: Duration = Duration::from_micros(100);
const GOOD_MAX: Duration = Duration::from_millis(1);
const CLOCK_REMEDY: &str = "choose the CPU's counter (tsc, arch_sys_counter) with clocksource= at boot; if \
                            available_clocksource lacks it, dmesg may say why";

pub(super) fn clock_source(root: Root<'_>) -> Known<Answer> {
    let name = root.read(CLOCK_SOURCE)?;
    match name.as_str() {
        "tsc"
        | "kvm-clock"
        | "hyperv_clocksource_tsc_page"
        | "arch_sys_counter"
        | "riscv_clocksource"
        | "timebase"
        | "tod" => Ok(Answer::fine(name)),
        "hpet" | "acpi_pm" | "pit" => Ok(Answer::warning(format!("{name}, a slow device"), CLOCK_REMEDY)),
        "jiffies" | "refined-jiffies" => {
            Ok(Answer::warning(format!("{name}, which moves only at the kernel's tick"), CLOCK_REMEDY))
        }
        _ => Err(Unknown(format!("`{name}` is not a source that rtrv knows; see clock_read"))),
    }
}

/// The source's name does not settle this: a hypervisor or the C library can force a system call.
pub(super) fn clock_read(probes: &Probes) -> Known<Answer> {
    let (read, call) = (probes.clock_read, probes.system_call);
    let costs = format!("{} ns, against {} ns for a system call", read.as_nanos(), call.as_nanos());
    if read < call * 9 / 10 {
        Ok(Answer::fine(format!("stays out of the kernel: {costs}")))
    } else if read > call * 11 / 10 {
        Ok(Answer::warning(format!("enters the kernel, or is as slow: {costs}"), CLOCK_REMEDY))
    } else {
        Err(Unknown(format!("too close to tell whether it enters the kernel: {costs}")))
    }
}

pub(super) fn wake_up(probes: &Probes) -> Known<Answer> {
    let WakeUp { samples, median, p99, max } = probes.wake_up.clone()?;
    let policy = match probes.priority {
        Ok(Some(priority)) => format!("at SCHED_FIFO {priority}"),
        _ => "at ordinary priority".to_owned(),
    };
    let [median_micros, p99_micros, max_micros] = [median, p99, max].map(|delay| delay.as_micros());
    Ok(Answer::fine_if(
        p99 <= GOOD_P99 && max <= GOOD_MAX,
        format!(
            "median {median_micros} µs, p99 {p99_micros} µs, max {max_micros} µs in {samples} sleeps {policy}"
        ),
        "expect alarms this late, or fix the other warnings and turn off deep idle states (`cpupower idle-set \
         -D 10`); in a virtual machine, give it CPUs of its own",
    ))
}
