//! Captures a frame every 20 ms, and writes its number to standard output.

use std::error::Error;
use std::time::Duration;

use rtrv_runtime::Producer;

mod contract {
    rtrv_runtime::include_spec!("pipeline");
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut producer = Producer::connect("pipeline", &contract::SPEC)?;
    if !producer.is_watched() {
        eprintln!("camera: no server is watching yet");
    }
    for frame in 0..50 {
        std::thread::sleep(Duration::from_millis(20));
        producer.event_keyed(contract::Event::Capture, frame);
        println!("{frame}");
    }
    Ok(())
}
