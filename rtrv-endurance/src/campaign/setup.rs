//! Step 1: the factors, their combinations and the thresholds, from a TOML file.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use rtrv_core::Duration;
use serde::Deserialize;
use toml::{Spanned, Value};

use super::Error;
use crate::aging::window::Transient;
use crate::aging::{MEMORY_TOLERANCE, TIME_TOLERANCE, parse_percent};
use crate::soak::Plan;
use crate::soak::plan::{CommandLine, Size, Time};
use crate::soak::scaling::{self, StressFactor};

const VERSION: i64 = 1;
const LARGEST_FILE: u64 = 1 << 20;
const MOST_FACTORS: usize = 8;
const MOST_COMBINATIONS: usize = 1000;
/// With fewer heartbeats in each, two checks would hold too few samples for a trend.
const LEAST_BEATS: u64 = 3;

/// For each factor, the position of a level.
pub type Combination = Vec<usize>;

/// One thing about the workload that is varied.
#[derive(Clone, Debug)]
pub struct Factor {
    /// The environment variable that tells the application and the loads.
    pub name: String,
    /// Its values, from the gentlest to the harshest.
    pub levels: Vec<String>,
}

/// A campaign that has been read and checked.
#[derive(Clone, Debug)]
pub struct Setup {
    /// Its file.
    pub path: PathBuf,
    /// What each run carries out.
    pub plan: Plan,
    /// The monitor whose deadline, less its mean slack, is the response time.
    pub monitor: String,
    /// That deadline.
    pub deadline: Duration,
    /// At least one.
    pub factors: Vec<Factor>,
    /// The paper's S.
    pub combinations: BTreeSet<Combination>,
    /// Its T_max.
    pub longest_run: Duration,
    /// Its H.
    pub check_every: Duration,
    /// Its th_c, as a fraction.
    pub tolerated_rise: f64,
    /// Its ε for memory.
    pub memory_tolerance: f64,
    /// Its ε for the response time.
    pub response_tolerance: f64,
    /// How each run's start-up is cut.
    pub transient: Transient,
    /// The free bytes at which the OOM killer starts.
    pub floor: u64,
    /// A command that stands for the reboot between runs.
    pub reset: Option<Vec<String>>,
    /// Seeds the order of the runs.
    pub seed: u64,
}

#[derive(Deserialize)]
#[serde(try_from = "Value")]
struct Share(f64);

impl TryFrom<Value> for Share {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        parse_percent(value.as_str().unwrap_or_default()).map(Self)
    }
}

#[derive(Deserialize)]
#[serde(try_from = "Value")]
struct Level(String);

impl TryFrom<Value> for Level {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value {
            Value::String(text) if !text.contains('\0') => Ok(Self(text)),
            Value::Integer(_) | Value::Float(_) | Value::Boolean(_) => Ok(Self(value.to_string())),
            _ => Err("a level is a number, or a string without a NUL"),
        }
    }
}

/// Read first, since another version may have any other keys.
#[derive(Deserialize)]
struct Versioned {
    version: Option<Spanned<i64>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    #[serde(rename = "version")]
    _version: Option<i64>,
    plan: PathBuf,
    monitor: String,
    deadline: Time,
    longest_run: Time,
    check_every: Spanned<Time>,
    tolerated_rise: Option<Share>,
    memory_tolerance: Option<Share>,
    response_tolerance: Option<Share>,
    #[serde(default)]
    transient: Transient,
    floor: Option<Size>,
    reset: Option<CommandLine>,
    seed: Option<u64>,
    combinations: Option<Spanned<Vec<Spanned<Vec<Level>>>>>,
    factor: Spanned<Vec<WrittenFactor>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenFactor {
    name: Spanned<String>,
    levels: Spanned<Vec<Level>>,
}

/// Where in the text, and what.
type Fault = (Range<usize>, String);

fn check(span: Range<usize>, holds: bool, cause: impl Into<String>) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err((span, cause.into())) }
}

fn read(text: &str) -> Result<Written, Fault> {
    let fault = |error: toml::de::Error| (error.span().unwrap_or(0..0), error.message().trim().to_owned());
    if let Some(version) = toml::from_str::<Versioned>(text).map_err(fault)?.version {
        let cause = format!("this campaign has version {version}, and this release reads version {VERSION}");
        check(version.span(), *version.get_ref() == VERSION, cause)?;
    }
    toml::from_str(text).map_err(fault)
}

fn factors(written: &Spanned<Vec<WrittenFactor>>) -> Result<Vec<Factor>, Fault> {
    let count = written.get_ref().len();
    check(
        written.span(),
        (1..=MOST_FACTORS).contains(&count),
        format!("a campaign has 1 to {MOST_FACTORS} factors"),
    )?;
    let mut factors = Vec::<Factor>::new();
    for WrittenFactor { name, levels } in written.get_ref() {
        let (span, name) = (name.span(), name.get_ref().clone());
        let is_variable = !name.is_empty() && !name.contains(['=', '\0']);
        check(span.clone(), is_variable, "a factor is named for an environment variable, without `=`")?;
        check(span, factors.iter().all(|other| other.name != name), format!("the name `{name}` is taken"))?;
        let (span, levels) =
            (levels.span(), Vec::from_iter(levels.get_ref().iter().map(|level| level.0.clone())));
        let are_distinct = levels.len() >= 2 && BTreeSet::from_iter(&levels).len() == levels.len();
        check(span.clone(), are_distinct, "a factor has two or more levels, all different")?;
        for level in levels.iter().filter(|_| name == scaling::VARIABLE) {
            level.parse::<StressFactor>().map_err(|cause| (span.clone(), cause.to_string()))?;
        }
        factors.push(Factor { name, levels });
    }
    Ok(factors)
}

fn combinations(written: &Written, factors: &[Factor]) -> Result<BTreeSet<Combination>, Fault> {
    let too_many =
        format!("over the limit of {MOST_COMBINATIONS} combinations: choose some with `combinations`");
    let Some(chosen) = &written.combinations else {
        let count = factors.iter().fold(1usize, |count, factor| count.saturating_mul(factor.levels.len()));
        check(written.factor.span(), count <= MOST_COMBINATIONS, too_many)?;
        return Ok(factors.iter().fold(BTreeSet::from([Vec::new()]), |starts, factor| {
            let extended = |level| starts.iter().map(move |start| [start, &[level][..]].concat());
            (0..factor.levels.len()).flat_map(extended).collect()
        }));
    };
    check(chosen.span(), chosen.get_ref().len() <= MOST_COMBINATIONS, too_many)?;
    let find = |levels: &Spanned<Vec<Level>>| {
        check(
            levels.span(),
            levels.get_ref().len() == factors.len(),
            "a combination has one level for each factor",
        )?;
        let position = |(Level(level), factor): (&Level, &Factor)| {
            let found = factor.levels.iter().position(|known| known == level);
            found.ok_or_else(|| (levels.span(), format!("`{level}` is no level of `{}`", factor.name)))
        };
        levels.get_ref().iter().zip(factors).map(position).collect()
    };
    chosen.get_ref().iter().map(find).collect()
}

impl Setup {
    /// Reads a campaign and its plan.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let mut text = String::new();
        let length = File::open(path).and_then(|file| file.take(LARGEST_FILE + 1).read_to_string(&mut text));
        if length.map_err(|cause| Error::File(path.to_owned(), cause))? as u64 > LARGEST_FILE {
            return Err(Error::Unusable(path.to_owned(), "a campaign is at most 1 MiB".to_owned()));
        }
        let fault = |(span, cause): Fault| {
            let line = 1 + text.bytes().take(span.start).filter(|&byte| byte == b'\n').count();
            Error::Setup(path.to_owned(), line, cause)
        };
        let written = read(&text).map_err(fault)?;
        let factors = factors(&written.factor).map_err(fault)?;
        let combinations = combinations(&written, &factors).map_err(fault)?;
        let plan = Plan::open(&path.with_file_name(&written.plan), None)?;
        let (longest_run, check_every) = (written.longest_run.0, written.check_every.get_ref().0);
        let fitting = LEAST_BEATS * plan.heartbeat.as_nanos()..=longest_run.as_nanos() / 2;
        let cause = format!(
            "`check_every` must be from {LEAST_BEATS} of the plan's heartbeats of {} to half of `longest_run`",
            plan.heartbeat
        );
        check(written.check_every.span(), fitting.contains(&check_every.as_nanos()), cause).map_err(fault)?;
        Ok(Self {
            path: path.to_owned(),
            plan,
            monitor: written.monitor,
            deadline: written.deadline.0,
            factors,
            combinations,
            longest_run,
            check_every,
            tolerated_rise: written.tolerated_rise.map_or(0.01, |share| share.0),
            memory_tolerance: written.memory_tolerance.map_or(MEMORY_TOLERANCE, |share| share.0),
            response_tolerance: written.response_tolerance.map_or(TIME_TOLERANCE, |share| share.0),
            transient: written.transient,
            floor: written.floor.map_or(0, |size| size.0),
            reset: written.reset.map(|words| words.0),
            seed: written.seed.unwrap_or(1),
        })
    }

    /// Each factor's name and level.
    pub fn levels<'s>(&'s self, combination: &'s [usize]) -> impl Iterator<Item = (&'s str, &'s str)> {
        self.factors.iter().zip(combination).map(|(factor, &level)| (&*factor.name, &*factor.levels[level]))
    }
}
