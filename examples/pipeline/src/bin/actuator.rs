//! Acts on each frame whose number comes on standard input.

use std::error::Error;

use rtrv_runtime::Producer;

mod contract {
    rtrv_runtime::include_spec!("pipeline");
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut producer = Producer::connect("pipeline", &contract::SPEC)?;
    for line in std::io::stdin().lines() {
        let frame: u64 = line?.parse()?;
        producer.event_keyed(contract::Event::Actuate { torque: (frame as f64 / 10.0).sin() }, frame);
    }
    Ok(())
}
