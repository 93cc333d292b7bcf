//! A 1 kHz loop that holds a motor's speed for a second, with its timing monitored.
//!
//!     cargo run -p control-loop               # a healthy run
//!     cargo run -p control-loop -- --stall    # the loop hangs half-way, and the monitor says so meanwhile

use std::error::Error;
use std::process::ExitCode;
use std::time::Duration;

use rtrv_runtime::{Monitor, Runtime, thread};

mod contract {
    rtrv_runtime::include_spec!("control");
}
use contract::Event;

const PERIOD: Duration = Duration::from_millis(1);
const CYCLES: u32 = 1000;
const TARGET_RPM: f64 = 3000.0;

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let stall = std::env::args().any(|argument| argument == "--stall");

    // A product would leave out `allow_degraded`, and refuse to run without its priority.
    let runtime = Runtime::builder().allow_degraded(true).build()?;
    let monitor = runtime.monitor(&contract::SPEC)?;
    let control = std::thread::spawn(move || control(monitor, stall));

    // Printing is slow, so it is done here and not in the loop.
    let mut violations = 0;
    let mut finished = false;
    while !finished {
        finished = control.is_finished();
        while let Some(violation) = runtime.wait_violation(Duration::from_millis(50)) {
            println!("{violation}");
            violations += 1;
        }
    }

    let rpm = control.join().map_err(|_| "the control thread panicked")?;
    println!("{CYCLES} cycles, {rpm:.0} rpm, {violations} violations");
    Ok(if violations == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Runs the loop, and returns the motor's last speed.
fn control(mut monitor: Monitor<Event>, stall: bool) -> f64 {
    if let Err(error) = become_real_time() {
        eprintln!("running without real-time guarantees: {error}");
    }
    let (mut rpm, mut integral) = (0.0, 0.0);

    monitor.start();
    let start = monitor.runtime().now();
    for cycle in 1..=CYCLES {
        monitor.sleep_until(start + (cycle * PERIOD).into());

        let error = TARGET_RPM - rpm;
        monitor.event(Event::Sense);

        integral += error * PERIOD.as_secs_f64();
        let drive = 2.0 * error + 40.0 * integral;
        if stall && cycle == CYCLES / 2 {
            std::thread::sleep(Duration::from_millis(100));
        }

        // The motor: a first-order lag of 50 ms.
        rpm += (drive - rpm) / 50.0;
        monitor.event(Event::Actuate);
    }
    monitor.stop();
    rpm
}

fn become_real_time() -> Result<(), rtrv_runtime::Error> {
    thread::touch_stack(64 * 1024)?;
    thread::set_priority(80)?;
    thread::lock_memory()?;
    Ok(())
}
