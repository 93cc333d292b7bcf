//! The steps that `rtrv search` takes, against the compiled table, on seeded random specs.

use rtrv_compiler::system::{Constraint, State, Step, System};
use rtrv_compiler::{Compiler, Limit};
use rtrv_core::internal::{Command, Engine, Event, Silent, zeroed_words};
use rtrv_core::{Instant, Outcome};
use rtrv_tests::generate::{self, Features};
use rtrv_tests::reference::Reference;
use rtrv_tests::subjects::check;

/// One run of the search's steps, with exact clock values.
struct Run<'s> {
    system: &'s System,
    state: State,
    clocks: Vec<i64>,
    now: u64,
}

impl Run<'_> {
    fn holds(&self, constraints: &[Constraint]) -> bool {
        constraints.iter().all(|constraint| constraint.holds_at(&self.clocks))
    }

    /// Takes the step for `event`, or without one a timeout. It is `None` if there is none, and false if it fails.
    fn step(&mut self, event: Option<&str>) -> Option<bool> {
        let is_meant =
            |step: &Step| self.system.event(&self.state, step).as_deref() == event && self.holds(&step.guard);
        let step = self.system.steps(&self.state).unwrap().into_iter().find(is_meant)?;
        let Some(arrival) = self.system.take(&self.state, &step).unwrap() else { return Some(false) };
        arrival
            .clocks
            .iter()
            .for_each(|update| self.clocks[update.clock] = self.clocks[update.from] + update.nanos);
        self.state = arrival.state;
        Some(self.system.stay(&self.state).unwrap().is_some_and(|stay| self.holds(&stay.invariant)))
    }

    /// Returns whether time can pass until then.
    fn wait(&mut self, until: u64) -> bool {
        loop {
            match self.step(None) {
                Some(true) => continue,
                Some(false) => return false,
                None if self.now == until => return true,
                None => {}
            }
            let stay = self.system.stay(&self.state).unwrap().unwrap();
            let timeouts =
                stay.horizon.iter().map(|bound| (bound.bound.value() - self.clocks[bound.left]) as u64);
            let delay = timeouts.fold(until - self.now, u64::min);
            self.clocks[1..].iter_mut().for_each(|clock| *clock += delay as i64);
            self.now += delay;
            if !self.holds(&stay.invariant) {
                return false;
            }
        }
    }
}

#[test]
fn the_search_can_take_what_the_table_accepts_and_ends_in_the_same_state() {
    let (mut accepted, mut refused, mut pruned) = (0, 0, 0);
    for seed in 0..400 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut spec = generate::spec(&mut rng, Features::Full);
        spec.capacity = None;
        let text = spec.to_string();
        let (Ok(reference), Ok(compiled)) =
            (Reference::new(&spec), Compiler::new().compile_str("random.rtrv", &text))
        else {
            continue;
        };
        let (table, system) =
            (compiled.table(), Compiler::new().system("random.rtrv", text.as_bytes(), None).unwrap());
        // So low a limit has the compiler follow the clocks while it explores.
        let timed = Compiler::new().limit(Limit::States, 5).compile_str("random.rtrv", &text).ok();
        for _ in 0..8 {
            let trace = generate::trace(&mut rng, &reference);
            if let Some(timed) = &timed {
                assert_eq!(check(timed.table(), &trace), check(table, &trace), "seed {seed}\n{text}");
                pruned += 1;
            }
            let mut run = Run {
                system: &system,
                state: system.initial(),
                clocks: vec![0; system.clocks().len() + 1],
                now: 0,
            };
            let mut engine = Engine::new(table, zeroed_words);
            engine.command(Command::Start, Instant::ZERO, &mut Silent);
            for event in &trace.events {
                let Some(number) =
                    table.event(&event.name).filter(|&number| engine.listeners(number).len() > 0)
                else {
                    continue;
                };
                let outcome =
                    engine.event(Event::new(number, None), Instant::from_nanos(event.time_ns), &mut Silent);
                let is_taken = run.wait(event.time_ns)
                    && run.step(Some(&event.name)) == Some(true)
                    && run.wait(event.time_ns);
                let context = || format!("seed {seed}, at {} ns\n{text}{}", event.time_ns, trace.csv());
                // The table also refuses what leads nowhere, which a single step cannot know.
                if outcome == Outcome::Violation {
                    refused += usize::from(!is_taken);
                    break;
                }
                assert!(is_taken, "{}", context());
                let states: Vec<_> = engine.monitors()[0].get(0).unwrap().states().collect();
                let words = |text: &str| {
                    text.split(", ").filter(|word| !word.is_empty()).map(str::to_owned).collect::<Vec<_>>()
                };
                let mut of_table: Vec<_> = states
                    .iter()
                    .flat_map(|(names, values)| [words(names), words(values)].concat())
                    .collect();
                let values = system.variables(&run.state).map(|(name, value)| format!("{name} = {value}"));
                let mut of_search: Vec<_> =
                    words(&system.describe_locations(&run.state)).into_iter().chain(values).collect();
                of_table.sort();
                of_search.sort();
                assert_eq!(of_search, of_table, "{}", context());
                accepted += 1;
            }
        }
    }
    assert!(accepted > 1000 && refused > 100 && pruned > 100, "{accepted}, {refused}, {pruned}");
}
