//! The ratios that rtrv is held to.

use serde::Serialize;

use crate::figures::Figures;
use crate::measure::contracts::Row;
use crate::measure::delay;

#[derive(Serialize)]
pub(crate) struct Target {
    pub measure: String,
    pub at_most: f64,
    pub figure: f64,
    pub result: &'static str,
}

impl Target {
    fn new(measure: impl Into<String>, at_most: f64, figure: f64) -> Self {
        let result = match () {
            () if !figure.is_finite() => "not measured",
            () if figure <= at_most => "met",
            () => "missed",
        };
        Self { measure: measure.into(), at_most, figure, result }
    }
}

/// The headline figures. The first three are at Br 8 and TP_max 2.
#[derive(Serialize)]
pub(crate) struct Ratios {
    step_over_floor: f64,
    live_over_floor: f64,
    paper_over_live: f64,
    alarm_over_floor: f64,
    /// The CPU time that rtrv adds to a cycle of the `response` loop, over what a bare waking thread adds.
    process_cpu_over_waking: f64,
}

/// The greatest, or NaN if any is missing.
fn worst(ratios: impl IntoIterator<Item = f64>) -> f64 {
    let greater = |most: f64, next: f64| if most.is_nan() || next <= most { most } else { next };
    ratios.into_iter().reduce(greater).unwrap_or(f64::NAN)
}

impl Figures {
    fn step_over_floor(&self, tp_max: u32) -> f64 {
        let point = self.step(8, tp_max, 1);
        point.step_ns / point.floor_ns
    }

    fn delay(&self, kind: delay::Kind) -> f64 {
        worst(self.delay_idle.iter().filter(|row| row.kind == kind).map(|row| row.times.median_ns))
    }

    fn delay_over_floor(&self, kind: delay::Kind) -> f64 {
        self.delay(kind) / self.delay(delay::Kind::Bare)
    }

    pub(crate) fn ratios(&self) -> Ratios {
        let headline = || self.live.iter().filter(|point| (point.model.br, point.model.tp_max) == (8, 2));
        Ratios {
            step_over_floor: self.step_over_floor(2),
            live_over_floor: worst(headline().map(|point| point.lazy_ns / point.floor_ns)),
            paper_over_live: worst(headline().map(|point| point.paper_ns / point.lazy_ns)),
            alarm_over_floor: self.delay_over_floor(delay::Kind::Lazy),
            process_cpu_over_waking: self.contracts.rows[0].cpu_ns / self.contracts.bare_cpu_ns[0].1,
        }
    }

    pub(crate) fn targets(&self) -> Vec<Target> {
        let step = |tp_max, name, most| {
            Target::new(format!("Step over the DFA floor, TP_max {name}"), most, self.step_over_floor(tp_max))
        };
        let by_br = [2, 16].map(|tp_max| self.step(64, tp_max, 1).step_ns / self.step(2, tp_max, 1).step_ns);
        let live = worst(self.live.iter().map(|point| point.lazy_ns / point.floor_ns));
        let (ratios, spinning) = (self.ratios(), self.delay_over_floor(delay::Kind::Spinning));
        let of_rows = |figure: fn(&Row) -> f64, is_keyed: Option<bool>| {
            let rows = self
                .contracts
                .rows
                .iter()
                .filter(|row| is_keyed.is_none_or(|is_keyed| row.is_keyed == is_keyed));
            // A periodic contract has no hot figure.
            rows.map(figure).fold(f64::NAN, f64::max)
        };
        vec![
            Target::new(
                "An event in the loop over the live floor, without keys",
                2.0,
                of_rows(|row| row.in_loop, Some(false)),
            ),
            Target::new("The same with keys", 2.5, of_rows(|row| row.in_loop, Some(true))),
            Target::new(
                "A hot event over the live floor, without keys",
                1.3,
                of_rows(|row| row.hot, Some(false)),
            ),
            Target::new("The same, hot with keys", 1.75, of_rows(|row| row.hot, Some(true))),
            Target::new(
                "A loaded table over generated steps, in the loop",
                1.5,
                of_rows(|row| row.loaded_in_loop / row.in_loop, None),
            ),
            Target::new("The same, hot", 1.5, of_rows(|row| row.loaded_hot / row.hot, None)),
            Target::new("CPU time for a cycle over a waking thread's", 0.4, ratios.process_cpu_over_waking),
            step(2, "2", 3.0),
            step(16, "16", 6.0),
            step(1024, "1,024", 15.0),
            Target::new("Step at Br 64 over Br 2", 1.1, worst(by_br)),
            Target::new("The paper's model, live, over the live floor", 1.25, live),
            Target::new("Alarm delay over a bare timerfd, median", 1.1, ratios.alarm_over_floor),
            Target::new(
                "The same after `sleep_until`",
                1.1,
                self.contracts.alarm_delay_ns / self.delay(delay::Kind::Bare),
            ),
            Target::new("The same, spinning", 0.1, spinning),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_is_met_up_to_its_bound_and_never_by_a_missing_figure() {
        let results = |bound| [1.9, 2.0, 2.1, f64::NAN].map(|figure| Target::new("", bound, figure).result);
        assert_eq!(results(2.0), ["met", "met", "missed", "not measured"]);
        assert_eq!(worst([1.0, 3.0, 2.0]), 3.0);
        assert!(
            worst([1.0, f64::NAN, 2.0]).is_nan() && worst([f64::NAN, 2.0]).is_nan() && worst([]).is_nan()
        );
    }
}
