//! A campaign's runs and tests, as text or JSON.

use std::path::Path;

use rtrv_core::Duration;
use rtrv_endurance::aging::{Forecast, chance, rounded_time, significant};
use rtrv_endurance::campaign::{Effect, Request, Run, Setup, Step, Study};
use serde_json::{Value, json};

use crate::console::{Color, Output, counted};
use crate::failure::Result;

pub(super) struct Results<'s> {
    setup: &'s Setup,
    output: Output,
    is_json: bool,
}

fn rounded(span: Duration) -> String {
    rounded_time(span.as_nanos())
}

fn levels(setup: &Setup, combination: &[usize]) -> String {
    setup.levels(combination).map(|(name, level)| format!("{name}={level}")).collect::<Vec<_>>().join(" ")
}

fn step_name(step: Step) -> &'static str {
    match step {
        Step::Harshest => "harshest",
        Step::Gentlest => "gentlest",
        Step::Sized => "sized",
    }
}

pub(super) fn title(setup: &Setup, request: &Request) -> String {
    format!("{} ({})", levels(setup, &request.combination), step_name(request.step))
}

fn effect_json(effect: &Effect) -> Value {
    let test = effect.test.as_ref().map(|test| {
        json!({
            "mean_ranks": test.mean_ranks,
            "sum_of_squares": test.sum_of_squares,
            "degrees_of_freedom": test.degrees_of_freedom,
            "mean_square": test.mean_square(),
            "chi_squared": test.chi_squared,
            "p": test.p,
        })
    });
    json!({
        "kind": "effect",
        "indicator": effect.indicator,
        "factor": effect.factor,
        "levels": effect.levels,
        "blocks": effect.blocks,
        "effect": effect.test.as_ref().map(|test| test.is_significant()),
        "friedman": test,
    })
}

fn effect_text(effect: &Effect) -> (Color, String) {
    let Some(test) = &effect.test else {
        let cause =
            if effect.levels.len() < 2 { "only one level is left" } else { "no block has every level" };
        return (Color::Yellow, format!("cannot tell: {cause}"));
    };
    let (color, verdict) =
        if test.is_significant() { (Color::Red, "an effect") } else { (Color::Green, "no effect shown") };
    let (blocks, chi_squared) = (counted(effect.blocks as u64, "block"), significant(test.chi_squared));
    (
        color,
        format!(
            "{verdict} ({} levels in {blocks}, chi2 = {chi_squared}, {})",
            effect.levels.len(),
            chance(test.p)
        ),
    )
}

impl<'s> Results<'s> {
    pub(super) fn new(setup: &'s Setup, is_json: bool) -> Self {
        Self { setup, output: Output::new(), is_json }
    }

    fn levels_json(&self, combination: &[usize]) -> Value {
        self.setup.levels(combination).collect()
    }

    pub(super) fn run(&mut self, run: &Run, log: &Path) -> Result<()> {
        if self.is_json {
            let indicators = run.indicators().map(|(name, own)| {
                let sufficient = own.sufficient.map(Duration::as_nanos);
                json!({"series": name, "trend": own.is_trend, "slope_per_s": own.slope, "sufficient_ns": sufficient})
            });
            return self.output.json(&json!({
                "kind": "run",
                "step": step_name(run.request.step),
                "levels": self.levels_json(&run.request.combination),
                "log": log.to_string_lossy(),
                "length_ns": run.length.as_nanos(),
                "aging": (run.request.step != Step::Sized).then_some(run.shows_aging),
                "failure": run.failure,
                "indicators": Value::from_iter(indicators),
                "first_miss": run.first_miss.map(Forecast::json),
                "exhaustion": run.exhaustion.map(Forecast::json),
            }));
        }
        let (color, verdict) = match run.request.step {
            Step::Sized => (Color::Cyan, "ran for"),
            _ if run.shows_aging => (Color::Red, "aging after"),
            _ => (Color::Green, "no aging in"),
        };
        let title = title(self.setup, &run.request);
        self.output.headline(
            color,
            format_args!("{title}: {verdict} {}, in {}", rounded(run.length), log.display()),
        )?;
        let trends = run.indicators().filter(|(_, own)| own.is_trend);
        let trends = trends.map(|(name, own)| {
            format!("{name} changes by {}", own.unit.rate(own.slope, self.setup.longest_run))
        });
        let first_miss = run.first_miss.map(|forecast| format!("forecast: first deadline miss {forecast}"));
        let exhaustion = run.exhaustion.map(|forecast| format!("forecast: memory runs out {forecast}"));
        let mut lines = run.failure.clone().into_iter().chain(trends).chain(first_miss).chain(exhaustion);
        lines.try_for_each(|line| self.output.line(format_args!("  {line}")))
    }

    pub(super) fn study(&mut self, study: &Study) -> Result<()> {
        let saving = Duration::from_nanos(study.exhaustive.as_nanos().saturating_sub(study.total.as_nanos()));
        if self.is_json {
            study.effects.iter().try_for_each(|effect| self.output.json(&effect_json(effect)))?;
            return self.output.json(&json!({
                "kind": "summary",
                "aging": study.gentlest.is_some(),
                "gentlest": study.gentlest.as_ref().map(|combination| self.levels_json(combination)),
                "runs": study.runs.len(),
                "sized_ns": study.sized.map(Duration::as_nanos),
                "total_ns": study.total.as_nanos(),
                "bound_ns": study.bound.as_nanos(),
                "saving_ns": saving.as_nanos(),
            }));
        }
        for effect in &study.effects {
            let (color, text) = effect_text(effect);
            self.output.headline(color, format_args!("{} by {}: {text}", effect.indicator, effect.factor))?;
        }
        let Some(gentlest) = &study.gentlest else {
            return self
                .output
                .headline(Color::Green, "Healthy: not even the harshest combination shows aging");
        };
        self.output.headline(Color::Red, format_args!("Aging: from {} up", levels(self.setup, gentlest)))?;
        self.output.line(format_args!(
            "  {} took {}, against {} for every combination at full length",
            counted(study.runs.len() as u64, "run"),
            rounded(study.total),
            rounded(study.exhaustive)
        ))?;
        let leaks =
            study.runs.iter().flat_map(|run| run.memory.values()).any(|own| own.is_trend && own.slope > 0.0);
        if leaks { self.output.line("  memory grows: `rtrv leaks` can say what holds it") } else { Ok(()) }
    }
}
