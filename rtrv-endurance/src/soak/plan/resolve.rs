//! Checks what a plan says, and fills in what it leaves out.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};
use std::path::Path;

use rtrv_core::Duration;
use serde::de::DeserializeOwned;
use toml::Spanned;

use super::syntax::{self, LoadKind};
use super::values::{CommandLine, Scale, Time};
use super::{Plan, Program, Work};
use crate::soak::Error;
use crate::soak::groups::Group;
use crate::soak::loads::Builtin;
use crate::soak::log::APP;
use crate::soak::scaling::StressFactor;
use crate::soak::timetable::{How, Slot, Timetable};

const VERSION: i64 = 1;
const MOST_SLOTS: usize = 256;
const MOST_GROUPS: usize = 256;
const LONGEST_NAME: usize = 64;
/// The harness keeps time no finer than this.
const SHORTEST: Duration = Duration::from_millis(10);
const LONGEST: Duration = Duration::from_secs(100_000 * 3600);

type Result<T> = std::result::Result<T, Error>;

struct Resolver<'p> {
    path: &'p Path,
    text: &'p str,
    groups: Vec<Group>,
}

pub(super) fn plan(path: &Path, text: &str, scale: Option<Scale>) -> Result<Plan> {
    let mut resolver = Resolver { path, text, groups: Vec::new() };
    let raw = resolver.syntax()?;
    raw.group.into_iter().try_for_each(|group| resolver.add_group(group))?;

    let scale = scale.or(raw.scale).unwrap_or(Scale::WHOLE);
    let whole_cycle = resolver.time(&raw.cycle, "the cycle")?.unwrap_or(Duration::from_secs(24 * 3600));
    let cycle = scale.of(whole_cycle);
    resolver.check_time(raw.cycle.map_or(0..0, |cycle| cycle.span()), cycle, "the scaled cycle")?;

    let (mut loads, mut slots) = (Vec::<Program>::new(), Vec::new());
    for load in raw.load {
        let (span, mut load) = (load.span(), load.into_inner());
        resolver.check_name(&load.name, loads.iter().map(|load| &*load.name).chain([APP]))?;
        let always = || vec![Spanned::new(span.clone(), syntax::Slot::default())];
        let rows = load.slots.take().unwrap_or_else(always);
        resolver.check(span.clone(), !rows.is_empty(), "a load that always runs leaves out `slots`")?;
        for row in rows {
            resolver.check(row.span(), slots.len() < MOST_SLOTS, "a plan has at most 256 slots")?;
            slots.push(resolver.slot(&row, &load, loads.len(), whole_cycle, scale)?);
        }
        loads.push(resolver.load(span, load)?);
    }

    let app = raw.app.ok_or_else(|| resolver.fault(0..0, "a plan needs an [app], the program under test"))?;
    let file = std::path::absolute(path).map_err(|cause| Error::File(path.to_owned(), cause))?;
    Ok(Plan {
        path: path.to_owned(),
        folder: file.parent().unwrap_or(&file).to_owned(),
        app_group: resolver.group(app.get_ref().group.as_ref())?,
        app: resolver.app(app.span(), app.into_inner())?,
        loads,
        timetable: Timetable { cycle, slots },
        heartbeat: resolver.time(&raw.heartbeat, "the heartbeat")?.unwrap_or(Duration::from_secs(300)),
        goal: resolver.time(&raw.goal, "the goal")?,
        grace: resolver.time(&raw.grace, "the grace")?.unwrap_or(Duration::from_secs(10)),
        stress_factor: raw.stress_factor.unwrap_or(StressFactor::OFFICIAL),
        seed: raw.seed.unwrap_or(1),
        stop_at_violation: raw.stop_at_violation,
        groups: resolver.groups,
    })
}

impl Resolver<'_> {
    fn line(&self, span: Range<usize>) -> usize {
        1 + self.text.bytes().take(span.start).filter(|&byte| byte == b'\n').count()
    }

    fn fault(&self, span: Range<usize>, cause: impl Into<String>) -> Error {
        Error::Plan(self.path.to_owned(), self.line(span), cause.into())
    }

    fn check(&self, span: Range<usize>, holds: bool, cause: impl Into<String>) -> Result<()> {
        if holds { Ok(()) } else { Err(self.fault(span, cause)) }
    }

    fn read<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(self.text)
            .map_err(|error| self.fault(error.span().unwrap_or(0..0), error.message().trim()))
    }

    fn syntax(&self) -> Result<syntax::Plan> {
        if crate::soak::log::is_soak_log(self.text.as_bytes()) {
            return Err(self.fault(0..0, "this is a soak log and no plan; `rtrv soak --judge` reads logs"));
        }
        if let Some(version) = self.read::<syntax::Versioned>()?.version {
            let cause = format!("this plan has version {version}, and this release reads version {VERSION}");
            self.check(version.span(), *version.get_ref() == VERSION, cause)?;
        }
        self.read()
    }

    fn check_time(&self, span: Range<usize>, time: Duration, what: &str) -> Result<()> {
        let cause = format!("{what} is {time}, and must be from {SHORTEST} to {LONGEST}");
        self.check(span, (SHORTEST..=LONGEST).contains(&time), cause)
    }

    fn time(&self, time: &Option<Spanned<Time>>, what: &str) -> Result<Option<Duration>> {
        let Some(time) = time else { return Ok(None) };
        self.check_time(time.span(), time.get_ref().0, what).map(|()| Some(time.get_ref().0))
    }

    fn number(&self, number: Option<Spanned<u32>>, range: RangeInclusive<u32>) -> Result<Option<u32>> {
        let Some(number) = number else { return Ok(None) };
        let cause = format!("expected a number from {} to {}", range.start(), range.end());
        self.check(number.span(), range.contains(number.get_ref()), cause).map(|()| Some(number.into_inner()))
    }

    fn check_name<'n>(&self, name: &Spanned<String>, mut taken: impl Iterator<Item = &'n str>) -> Result<()> {
        let text = name.get_ref();
        let is_plain = (1..=LONGEST_NAME).contains(&text.chars().count()) && !text.contains(char::is_control);
        self.check(name.span(), is_plain, "a name is 1 to 64 printable characters")?;
        self.check(name.span(), !taken.any(|other| other == text), format!("the name `{text}` is taken"))
    }

    fn add_group(&mut self, group: syntax::Group) -> Result<()> {
        self.check(group.name.span(), self.groups.len() < MOST_GROUPS, "a plan has at most 256 groups")?;
        self.check_name(&group.name, self.groups.iter().map(|group| &*group.name))?;
        self.groups.push(Group { name: group.name.into_inner(), share: group.share.map_or(1, u16::from) });
        Ok(())
    }

    fn group(&self, name: Option<&Spanned<String>>) -> Result<Option<usize>> {
        let Some(name) = name else { return Ok(None) };
        let found = self.groups.iter().position(|group| group.name == *name.get_ref());
        found.map(Some).ok_or_else(|| self.fault(name.span(), format!("no [[group]] has the name `{name}`")))
    }

    fn slot(
        &self,
        row: &Spanned<syntax::Slot>,
        load: &syntax::Load,
        index: usize,
        cycle: Duration,
        scale: Scale,
    ) -> Result<Slot> {
        let check = |holds, cause: &str| self.check(row.span(), holds, cause);
        let raw = row.get_ref();
        let [delay, timeout] =
            [raw.delay, raw.timeout].map(|time| time.map_or(Duration::ZERO, |time| time.0));
        let how = raw.how.or(load.how).unwrap_or_default();
        check(delay < cycle, &format!("the delay {delay} is not within the cycle of {cycle}"))?;
        check(timeout <= cycle, &format!("the timeout {timeout} is longer than the cycle of {cycle}"))?;
        if timeout == Duration::ZERO {
            check(delay == Duration::ZERO, "a slot without a timeout always runs, so it has no delay")?;
            check(how != How::Fail, "`how = \"fail\"` needs a slot with a timeout")?;
        } else {
            self.check_time(row.span(), scale.of(timeout), "the scaled timeout")?;
        }
        let group = self.group(raw.group.as_ref().or(load.group.as_ref()))?;
        Ok(Slot { load: index, group, delay: scale.of(delay), timeout: scale.of(timeout), how })
    }

    fn check_env(&self, span: Range<usize>, env: &BTreeMap<String, String>) -> Result<()> {
        let is_plain = |(name, value): (&String, &String)| {
            !name.is_empty() && !name.contains(['=', '\0']) && !value.contains('\0')
        };
        self.check(
            span,
            env.iter().all(is_plain),
            "a variable in `env` has an empty name, `=` in it, or a NUL",
        )
    }

    fn app(&self, span: Range<usize>, app: syntax::App) -> Result<Program> {
        self.check_env(span.clone(), &app.env)?;
        let work = match (app.command, app.builtin) {
            (Some(words), None) => {
                let stray = app.period.or(app.limit);
                let cause = "only `builtin = \"loop\"` has a period and a limit";
                stray.map_or(Ok(command(words)), |key| Err(self.fault(key.span(), cause)))?
            }
            (None, Some(syntax::AppKind::Loop)) => Work::Loop {
                period: self.time(&app.period, "the period")?.unwrap_or(SHORTEST),
                limit: self.time(&app.limit, "the limit")?.unwrap_or(Duration::from_millis(100)),
            },
            _ => return Err(self.fault(span, "the app needs either `command` or `builtin`")),
        };
        let (verify, line) = (app.verify.map(|words| words.0), self.line(span));
        Ok(Program { name: APP.to_owned(), work, verify, directory: app.directory, env: app.env, line })
    }

    fn load(&self, span: Range<usize>, mut load: syntax::Load) -> Result<Program> {
        self.check_env(span.clone(), &load.env)?;
        let work = match (load.command.take(), &load.test, load.builtin) {
            (Some(words), None, None) => command(words),
            (None, Some(_), None) if load.directory.is_none() => Work::Test,
            (None, Some(_), None) => return Err(self.fault(span, "a `test` runs in its own directory")),
            (None, None, Some(kind)) => Work::Builtin(self.builtin(kind, &mut load)?),
            _ => return Err(self.fault(span, "a load needs just one of `command`, `test` and `builtin`")),
        };
        let left_over = [
            (load.threads.map(|key| key.span()), "`threads`", "cpu"),
            (load.percent.map(|key| key.span()), "`percent`", "cpu"),
            (load.size.map(|key| key.span()), "`size`", "memory or disk"),
            (load.commands.map(|key| key.span()), "`commands`", "users"),
            (load.remote.map(|key| key.span()), "`remote`", "users"),
            (load.max_errors.map(|key| key.span()), "`max_errors`", "users"),
        ];
        if let Some((Some(span), key, owner)) = left_over.into_iter().find(|(span, ..)| span.is_some()) {
            return Err(self.fault(span, format!("{key} is only for the built-in {owner} load")));
        }
        Ok(Program {
            name: load.name.into_inner(),
            work,
            verify: load.verify.map(|words| words.0),
            directory: load.test.or(load.directory),
            env: load.env,
            line: self.line(span),
        })
    }

    /// Takes the keys that this kind has.
    fn builtin(&self, kind: LoadKind, load: &mut syntax::Load) -> Result<Builtin> {
        let mut size = || load.size.take().map(|size| size.get_ref().0);
        Ok(match kind {
            LoadKind::Cpu => Builtin::Cpu {
                threads: self.number(load.threads.take(), 1..=4096)?,
                percent: self.number(load.percent.take(), 1..=100)?.unwrap_or(100),
            },
            LoadKind::Memory => Builtin::Memory { most_bytes: size() },
            LoadKind::Disk => Builtin::Disk { bytes: size().unwrap_or(64 << 20) },
            LoadKind::Users => Builtin::Users {
                commands: load
                    .commands
                    .take()
                    .into_iter()
                    .flat_map(Spanned::into_inner)
                    .map(|words| words.0)
                    .collect(),
                remote: load.remote.take().map(Spanned::into_inner),
                max_errors: load.max_errors.take().map_or(10, Spanned::into_inner),
            },
        })
    }
}

fn command(words: CommandLine) -> Work {
    Work::Command(words.0.into_iter().map(Into::into).collect())
}
