//! The ratios that rtrv is held to.

use serde::Serialize;

use crate::figures::Figures;
use crate::measure::{delay, events};

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Bound {
    AtMost(f64),
    AtLeast(f64),
}

#[derive(Serialize)]
pub(crate) struct Target {
    pub measure: String,
    #[serde(flatten)]
    pub bound: Bound,
    pub figure: f64,
    pub result: &'static str,
}

impl Target {
    fn new(measure: impl Into<String>, bound: Bound, figure: f64) -> Self {
        let result = match bound {
            _ if !figure.is_finite() => "not measured",
            Bound::AtMost(most) if figure <= most => "met",
            Bound::AtLeast(least) if figure >= least => "met",
            _ => "missed",
        };
        Self { measure: measure.into(), bound, figure, result }
    }
}

/// The headline figures. The first three are at Br 8 and TP_max 2.
#[derive(Serialize)]
pub(crate) struct Ratios {
    step_over_floor: f64,
    live_over_floor: f64,
    paper_over_live: f64,
    alarm_over_floor: f64,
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

    fn delay_over_floor(&self, kind: delay::Kind) -> f64 {
        let median =
            |kind| worst(self.delay_idle.iter().filter(|r| r.kind == kind).map(|r| r.times.median_ns));
        median(kind) / median(delay::Kind::Bare)
    }

    /// Of medians, each less that of the timing itself.
    fn cold_over_floor(&self) -> f64 {
        let of_kind = |kind| self.periodic.iter().filter(move |row| row.kind == kind);
        let median = |kind| worst(of_kind(kind).map(|row| row.times.median_ns));
        let (timing, floor) = (median(events::Kind::Timing), median(events::Kind::Floor));
        // The first lazy row has its alarm thread on another CPU, if there is one.
        let cpu = of_kind(events::Kind::Lazy).next().and_then(|row| row.alarm_cpu);
        let lazy = of_kind(events::Kind::Lazy).filter(|row| row.alarm_cpu == cpu);
        let lazy = worst(lazy.map(|row| row.times.median_ns));
        if floor > timing { (lazy - timing) / (floor - timing) } else { f64::NAN }
    }

    pub(crate) fn ratios(&self) -> Ratios {
        let headline = || self.live.iter().filter(|point| (point.model.br, point.model.tp_max) == (8, 2));
        Ratios {
            step_over_floor: self.step_over_floor(2),
            live_over_floor: worst(headline().map(|point| point.lazy_ns / point.floor_ns)),
            paper_over_live: worst(headline().map(|point| point.paper_ns / point.lazy_ns)),
            alarm_over_floor: self.delay_over_floor(delay::Kind::Lazy),
        }
    }

    pub(crate) fn targets(&self) -> Vec<Target> {
        use Bound::{AtLeast, AtMost};
        let step = |tp_max, name, most| {
            Target::new(
                format!("Step over the DFA floor, TP_max {name}"),
                AtMost(most),
                self.step_over_floor(tp_max),
            )
        };
        let by_br = [2, 16].map(|tp_max| self.step(64, tp_max, 1).step_ns / self.step(2, tp_max, 1).step_ns);
        let live = worst(self.live.iter().map(|point| point.lazy_ns / point.floor_ns));
        let (ratios, spinning) = (self.ratios(), self.delay_over_floor(delay::Kind::Spinning));
        vec![
            step(2, "2", 3.0),
            step(16, "16", 6.0),
            step(1024, "1,024", 15.0),
            Target::new("Step at Br 64 over Br 2", AtMost(1.1), worst(by_br)),
            Target::new("Lazy live event over the live floor", AtMost(1.25), live),
            Target::new("The same after a 1 ms sleep", AtMost(2.0), self.cold_over_floor()),
            Target::new("The paper's path over our live event", AtLeast(100.0), ratios.paper_over_live),
            Target::new("Alarm delay over a bare timerfd, median", AtMost(1.1), ratios.alarm_over_floor),
            Target::new("The same, spinning", AtMost(0.1), spinning),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_is_met_up_to_its_bound_and_never_by_a_missing_figure() {
        let results = |bound| [1.9, 2.0, 2.1, f64::NAN].map(|figure| Target::new("", bound, figure).result);
        assert_eq!(results(Bound::AtMost(2.0)), ["met", "met", "missed", "not measured"]);
        assert_eq!(results(Bound::AtLeast(2.0)), ["missed", "met", "met", "not measured"]);
        assert_eq!(worst([1.0, 3.0, 2.0]), 3.0);
        assert!(
            worst([1.0, f64::NAN, 2.0]).is_nan() && worst([f64::NAN, 2.0]).is_nan() && worst([]).is_nan()
        );
    }
}
