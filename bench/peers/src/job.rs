//! The trace that all jobs share, and what an entrant does.

/// The most units from a request to its response. The specs say the same.
pub const LIMIT: u64 = 100;
/// For the monitors that keep real time, a unit is a millisecond.
pub const UNIT_NANOS: u64 = 1_000_000;

#[derive(Clone, Copy)]
pub struct Event {
    /// In units.
    pub time: u64,
    /// Otherwise it is a response.
    pub is_request: bool,
    /// In a good trace, between 3 and 4 at a request and below 3 at a response.
    pub speed: f64,
}

/// One way to do a job. Its methods return whether they found a violation.
pub trait Monitor {
    const NAME: &str;
    /// An event in the monitor's own terms. Making it is not timed.
    type Input: Copy;

    fn new() -> Self;
    fn input(&self, event: Event) -> Self::Input;
    fn event(&mut self, input: Self::Input) -> bool;
    /// Time reaches `time` with no event.
    fn silence(&mut self, time: u64) -> bool;
}

/// Requests and timely responses in turn, without end. Every such trace of one `longest_gap` is the same.
pub fn good_trace(longest_gap: u64) -> impl Iterator<Item = Event> {
    let (mut random, mut time) = (fastrand::Rng::with_seed(1), 0);
    [true, false].into_iter().cycle().map(move |is_request| {
        time += random.u64(1..=longest_gap);
        Event {
            time,
            is_request,
            speed: 2.0 + f64::from(u8::from(is_request)) + 0.25 * (1 + time % 3) as f64,
        }
    })
}
