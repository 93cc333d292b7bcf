//! From a recording to verdicts and forecasts.

use rtrv_core::{Duration, Instant};

use super::recording::{duration, points, seconds};
use super::stats::{Line, Point, Sen};
use super::trend::gaps;
use super::window::{Transient, onset, sufficient_end};
use super::{Forecast, LeastSlope, Recording, Role, Series, Trend, Verdict, rounded_time};

/// How far the paper lets the slope of a shorter run be off, for memory.
pub(crate) const MEMORY_TOLERANCE: f64 = 0.01;
/// And for a response time.
pub(crate) const TIME_TOLERANCE: f64 = 0.15;

/// The user's choices.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// How the start-up is cut.
    pub transient: Transient,
    /// The least slope that matters: by default, each series' own.
    pub least_slope: Option<LeastSlope>,
    /// How far a shorter run's slope may be off, as a fraction: by default the paper's.
    pub tolerance: Option<f64>,
    /// The free bytes at which the OOM killer starts.
    pub floor: f64,
}

/// What one series shows.
#[derive(Clone, Debug)]
pub struct Finding<'r> {
    /// The series.
    pub series: &'r Series,
    /// The first sample after the start-up transient.
    pub settled: usize,
    /// The first sample that counts: that one, or a later one at which aging sets in.
    pub start: usize,
    /// The tests of the samples from there on, if there are enough.
    pub trend: Option<Trend>,
    /// What they come to.
    pub verdict: Verdict,
    /// The least slope that mattered, for each second.
    pub least_slope: f64,
    /// How far a shorter run's slope was allowed to be off.
    pub tolerance: f64,
    /// The shortest run that shows the trend, with its transient.
    pub sufficient: Option<Duration>,
    /// When the trend reaches the series' limit, if it leads there.
    pub forecast: Option<Forecast>,
    /// What was skipped or assumed, and what is odd about the sampling.
    pub notes: Vec<String>,
}

/// When the trends of all processes together use up the free memory.
#[derive(Clone, Debug)]
pub struct Exhaustion {
    /// The findings that were added up, by position.
    pub sources: Vec<usize>,
    /// Of the free bytes. There is none unless the slopes add up to more than 0.
    pub forecast: Option<Forecast>,
}

/// What a recording shows.
#[derive(Clone, Debug)]
pub struct Analysis<'r> {
    /// The recording.
    pub recording: &'r Recording,
    /// One for each series but the counters.
    pub findings: Vec<Finding<'r>>,
    /// If both free and used memory were recorded.
    pub exhaustion: Option<Exhaustion>,
}

fn sampling_notes(points: &[Point]) -> impl Iterator<Item = String> {
    let shown = |seconds| rounded_time(duration(seconds).as_nanos());
    let gaps: Vec<_> =
        gaps(points).map(|index| (points[index].t - points[index - 1].t, points[index - 1].t)).collect();
    let longest = gaps.iter().max_by(|a, b| a.0.total_cmp(&b.0)).map(|&(length, from)| {
        format!(
            "gaps in the samples: {}, the longest being {} from {}",
            gaps.len(),
            shown(length),
            shown(from)
        )
    });
    let repeats = points.windows(2).filter(|pair| pair[0].t == pair[1].t).count();
    let repeated = (repeats > 0).then(|| {
        format!("samples that repeat a time: {repeats}; if they are of different things, give each a column")
    });
    longest.into_iter().chain(repeated)
}

/// Where aging sets in, and its trend. A trend that begins late has too few pairs to move the whole run's slope.
fn late_trend(points: &[Point], role: Role, among: usize) -> Option<(usize, Trend)> {
    let start = onset(points)?;
    let (early, late) = points.split_at(start);
    let trend = Trend::test_among(late, among).filter(|trend| trend.verdict(late, 0.0) == Verdict::Trend)?;
    let slope = trend.sen.line.slope;
    // A rise that has levelled off again is a step.
    let goes_on = Line::fit(&late[late.len() / 2..])?.slope / slope > 0.25;
    let is_steeper = Line::fit(early)?.slope / slope < 0.5;
    (role.is_worsened_by(slope) && goes_on && is_steeper).then_some((start, trend))
}

impl<'r> Finding<'r> {
    /// Judges one series.
    pub fn new(series: &'r Series, options: &Options) -> Self {
        Self::among(series, options, 1)
    }

    /// Judges one of `among` series, which share the chance of a false alarm.
    fn among(series: &'r Series, options: &Options, among: usize) -> Self {
        let all = points(&series.samples);
        let settled = options.transient.end(&all);
        // Among many series, some noise has a stretch that is in order, and a cut that is chosen to fit finds it.
        let if_cut = among * among.min(all.len().max(1));
        let (start, trend) = match late_trend(&all[settled..], series.role, if_cut) {
            Some((onset, trend)) => (settled + onset, Some(trend)),
            None => (settled, Trend::test_among(&all[settled..], if settled > 0 { if_cut } else { among })),
        };
        let (steady, is_memory) = (&all[start..], matches!(series.role, Role::Memory(_) | Role::Free(_)));
        let mut finding = Self {
            series,
            settled,
            start,
            trend,
            verdict: Verdict::TooFew,
            least_slope: 0.0,
            tolerance: options.tolerance.unwrap_or(if is_memory { MEMORY_TOLERANCE } else { TIME_TOLERANCE }),
            sufficient: None,
            forecast: None,
            notes: series.notes.iter().cloned().chain(sampling_notes(&all)).collect(),
        };
        let Some(trend) = &finding.trend else { return finding };
        let (line, first) = (trend.sen.line, steady[0].t);
        finding.least_slope = match options.least_slope {
            Some(least) => least.per_second(line.through.y),
            None => series.least_change / (steady[steady.len() - 1].t - first),
        };
        finding.verdict = trend.verdict(steady, finding.least_slope);
        if finding.verdict == Verdict::Trend {
            let end = sufficient_end(steady, finding.tolerance);
            finding.sufficient = end.map(|end| series.samples[start + end].0.since(Instant::ZERO));
            let leads_there = |limit: &f64| match series.role {
                Role::Other | Role::Cache | Role::Counter => (limit - line.at(first)) * line.slope >= 0.0,
                role => role.is_worsened_by(line.slope),
            };
            let limit = series.limit.or(match series.role {
                Role::Slack => Some(0.0),
                Role::Free(bytes) => Some(options.floor / bytes),
                _ => None,
            });
            finding.forecast =
                limit.filter(leads_there).map(|limit| Forecast::new(&trend.sen, steady, limit));
        }
        finding
    }

    /// The line, if the verdict is a trend.
    pub fn real_trend(&self) -> Option<Sen> {
        self.trend.as_ref().filter(|_| self.verdict == Verdict::Trend).map(|trend| trend.sen)
    }

    /// Whether the application under test is getting worse in this.
    pub fn is_aging(&self) -> bool {
        let Series { role, limit, is_load, .. } = *self.series;
        let is_worse = |sen: Sen| {
            if limit.is_some() { self.forecast.is_some() } else { role.is_worsened_by(sen.line.slope) }
        };
        !is_load && self.real_trend().is_some_and(is_worse)
    }

    /// When the transient ends, if there is one.
    pub fn transient(&self) -> Option<Instant> {
        (self.settled > 0).then(|| self.series.samples[self.settled].0)
    }

    /// When the trend sets in, if that is later than the end of the start-up.
    pub fn onset(&self) -> Option<Instant> {
        (self.start > self.settled).then(|| self.series.samples[self.start].0)
    }

    /// The time from the first sample to the last.
    pub fn span(&self) -> Duration {
        let samples = &self.series.samples;
        samples.last().map_or(Duration::ZERO, |last| last.0.since(samples[0].0))
    }
}

impl Exhaustion {
    /// A slope that is not a trend counts as 0, and so does that of a process that has gone.
    fn new(recording: &Recording, findings: &[Finding<'_>], floor: f64) -> Option<Self> {
        let end = seconds(recording.end());
        let (mut sources, mut used, mut start, mut is_known) = (Vec::new(), [0.0; 3], Instant::ZERO, false);
        for (position, finding) in findings.iter().enumerate() {
            let (Role::Memory(bytes), false) = (finding.series.role, finding.series.overlaps) else {
                continue;
            };
            is_known |= finding.verdict.is_known();
            let is_alive = finding.series.samples.last().is_some_and(|last| seconds(last.0) >= 0.9 * end);
            let Some(sen) = finding.real_trend().filter(|_| is_alive) else { continue };
            used.iter_mut()
                .zip([sen.low, sen.line.slope, sen.high])
                .for_each(|(sum, slope)| *sum += slope * bytes);
            start = start.max(finding.series.samples[finding.start].0);
            sources.push(position);
        }
        let free = points(&recording.free[recording.free.partition_point(|sample| sample.0 < start)..]);
        let line = Line { slope: -used[1], through: *free.first().filter(|_| is_known)? };
        let sen = Sen { line, low: -used[2], high: -used[0] };
        Some(Self { sources, forecast: (used[1] > 0.0).then(|| Forecast::new(&sen, &free, floor)) })
    }
}

impl<'r> Analysis<'r> {
    /// Judges every series, and names each to `begin` first.
    pub fn new(recording: &'r Recording, options: &Options, mut begin: impl FnMut(&Series)) -> Self {
        let judged =
            recording.series.iter().filter(|series| series.role != Role::Counter || series.limit.is_some());
        // A series that is constant, or whose trend is never aging, cannot raise a false alarm.
        let may_age = |series: &&Series| {
            !series.is_load
                && series.role != Role::Cache
                && series.samples.windows(2).any(|pair| pair[0].1 != pair[1].1)
        };
        let among = judged.clone().filter(may_age).count().max(1);
        let findings: Vec<_> = judged
            .inspect(|series| begin(series))
            .map(|series| Finding::among(series, options, among))
            .collect();
        Self { recording, exhaustion: Exhaustion::new(recording, &findings, options.floor), findings }
    }

    /// Whether any series is aging.
    pub fn is_aging(&self) -> bool {
        self.findings.iter().any(Finding::is_aging)
    }

    /// Whether any series of the application could be judged.
    pub fn is_known(&self) -> bool {
        self.findings.iter().any(|finding| !finding.series.is_load && finding.verdict.is_known())
    }
}
