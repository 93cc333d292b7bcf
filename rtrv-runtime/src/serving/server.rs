//! The monitors of `rtrv serve`, for the threads that connect producers, report and control.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, ErrorKind};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use rtrv_core::internal::{Event, Payload};
use rtrv_core::{Duration, Instant, Kind, Recovery, Table, Value, Verdict, Violation, Warning};

use super::blame::{Blame, Sender};
use super::connection::RETRY;
use super::judge::{self, Judge, Outlet};
use super::merge::{MOST_SOURCES, Merge};
use super::ring::{Host, Ring, Writer};
use super::source::{Account, Source};
use super::wire::{Description, MOST_DESCRIPTION_BYTES, VERSION};
use crate::alarm::RuntimeState;
use crate::observe::{Observer, Standing, Watchdog};
use crate::os::{self, Lock};
use crate::protocol::heap_words;
use crate::supervision::receive_greeting;
use crate::sync::Relaxed;
use crate::{Error, Options, Runtime, Spec};

/// After the start, the producers that were waiting have so many of their retries to connect.
const RETRIES_AT_START: u64 = 6;
const MOST_BYTES: u64 = MOST_DESCRIPTION_BYTES as u64 + (3 << 20);
/// While the queue of violations is full, the merge waits for its reader: so often, and so long each time.
const WAITS: usize = 10_000;
const WAIT: Duration = Duration::from_micros(100);

/// How a server judges.
#[derive(Clone, Copy, Debug)]
pub struct ServerOptions {
    /// What a monitor does after a violation.
    pub recovery: Recovery,
    /// How long an event with a supplied stamp may take to be sent.
    pub grace: Duration,
    /// The longest time between two looks for events, while they come.
    pub poll: Duration,
    /// The least that the flight recorder keeps.
    pub records: usize,
}

/// What a server has found.
#[expect(clippy::large_enum_variant, reason = "it is passed on at once")]
pub enum Finding {
    /// A contract was broken.
    Violation(Violation<'static>, Option<Blame>),
    /// A `warn` edge was taken.
    Warning(Warning<'static>),
}

/// A producer's first message.
pub struct Hello {
    description: Description,
    ring: Ring,
}

impl Hello {
    /// It never blocks, and gives `None` if the producer has gone without a word.
    pub fn receive(stream: &UnixStream) -> io::Result<Option<Self>> {
        let Some(memory) = receive_greeting(stream, VERSION, MOST_BYTES)? else { return Ok(None) };
        let words = memory.map(0, (memory.bytes / 8) as usize, true)?;
        let (description, ring) = Description::decode(&words).ok_or(ErrorKind::InvalidData)?;
        Ok(Some(Self { description, ring }))
    }

    /// What it calls itself.
    pub fn name(&self) -> &str {
        &self.description.name
    }
}

/// One spec's monitors, which the alarm thread of a runtime feeds from the producers' rings.
pub struct Server {
    runtime: Runtime,
    /// The one whose clock follows the events.
    inner: Runtime,
    shared: Arc<Shared>,
    options: ServerOptions,
    started: Instant,
    /// Held while the producers or the spec change, so that nothing is allocated or freed under the merge's lock.
    roster: Lock<Roster>,
}

struct Shared {
    merge: Lock<Merge>,
    /// How many violations wait in the runtime's queue.
    unread: AtomicUsize,
}

struct Roster {
    table: Table<'static>,
    observer: Observer,
    /// In the order of the merge's sources, after the server's own.
    producers: Vec<(u32, Description)>,
    own: Writer,
}

struct Queues<'a>(&'a RuntimeState, &'a AtomicUsize);

impl Outlet for Queues<'_> {
    fn violation(&self, violation: Violation<'static>, blame: Option<Blame>) {
        let Self(state, unread) = self;
        let is_full = |_: &usize| unread.load(Relaxed) + 1 >= state.violations.capacity().0;
        (0..WAITS).take_while(is_full).for_each(|_| os::sleep_until(os::now() + WAIT));
        let is_silent = violation.kind() == Kind::Deadline && violation.event().is_none();
        let violation = if is_silent { violation.noticed_at(os::now()) } else { violation };
        unread.fetch_add(1, Relaxed);
        unread.fetch_sub((!state.violations.push((violation, Blame::pack(blame)))).into(), Relaxed);
        state.news.notify();
    }

    fn warning(&self, warning: Warning<'static>) {
        self.0.warnings.push(warning);
        self.0.news.notify();
    }
}

/// Whoever writes to the server's own ring has a round made at once.
struct NoKicks;

impl Host for NoKicks {
    fn now(&self) -> Instant {
        os::now()
    }

    fn kick(&self) {}
}

/// The ring for the server's own events.
fn own_source(table: Table<'_>) -> Result<(Writer, Source), Error> {
    let fields = Description::new("", table).fields();
    let slots = Ring::usual_slots(fields);
    let ring = Ring::new(heap_words(Ring::words(slots, fields))?, slots, fields);
    ring.attach();
    Ok((
        Writer::new(ring.clone()),
        Source::new(Sender::default(), ring, (0..).take(table.events().len()).collect()),
    ))
}

impl Server {
    /// The most producers at a time.
    pub const MOST_PRODUCERS: usize = MOST_SOURCES - 1;

    /// Starts the monitors. `runtime` must serve nothing else.
    pub fn start(runtime: &Runtime, spec: &Spec, options: ServerOptions) -> Result<Self, Error> {
        let (inner, table) = (judge::runtime()?, spec.table()?);
        let (mut judge, (own, source)) =
            (Judge::new(&inner, spec, options.of_monitor())?, own_source(table)?);
        let (unread, started) = (AtomicUsize::new(0), os::now());
        judge.advance(started, &Queues(&runtime.state, &unread));
        judge.start();
        let roster =
            Lock::new(Roster { table, observer: judge.monitor.observer(), producers: Vec::new(), own })?;
        let opens_at = started + Duration::from_nanos(RETRIES_AT_START * RETRY.as_nanos());
        let mut merge = Merge::new(judge, options.grace, options.poll, opens_at);
        merge.sources.push(source);
        let shared = Arc::new(Shared { merge: Lock::new(merge)?, unread });
        let own = Arc::clone(&shared);
        let task = move |state: &RuntimeState| {
            own.merge.with(|merge| merge.round(os::now, &Queues(state, &own.unread))).as_nanos()
        };
        runtime
            .state
            .task
            .set(Arc::new(task))
            .map_err(|_| Error::Settings("the runtime has a server already"))?;
        runtime.state.kick();
        Ok(Self { runtime: runtime.clone(), inner, shared, options, started, roster })
    }

    fn with<R>(&self, action: impl FnOnce(&mut Merge, &Queues<'_>) -> R) -> R {
        self.shared.merge.with(|merge| action(merge, &Queues(&self.runtime.state, &self.shared.unread)))
    }

    /// Runs `action` once everything up to now has been judged.
    fn settled<R>(&self, action: impl FnOnce(&mut Merge, &Queues<'_>) -> R) -> R {
        self.wait_until_open();
        let result = self.with(|merge, queues| {
            merge.round(os::now, queues);
            action(merge, queues)
        });
        self.runtime.state.kick();
        result
    }

    /// Returns when the producers that were waiting for it have had time to connect.
    pub fn wait_until_open(&self) {
        os::sleep_until(self.with(|merge, _| merge.opens_at));
    }

    /// Judges everything up to now.
    pub fn catch_up(&self) {
        self.settled(|_, _| ());
    }

    /// Merges a producer's events from now on, under a `number` above zero. An error says why it is refused.
    pub fn add(&self, Hello { description, ring }: Hello, number: u32) -> Result<(), String> {
        let name = BuildHasherDefault::<DefaultHasher>::new().hash_one(&description.name) as u32;
        self.roster.with(|roster| {
            if roster.producers.len() == Self::MOST_PRODUCERS {
                return Err(format!("{} producers are connected already", Self::MOST_PRODUCERS));
            }
            let source = Source::new(Sender { number, name }, ring, description.numbers_in(roster.table)?);
            let past = source.past(self.started);
            self.with(|merge, queues| {
                merge.judge.join(source.among(past.events), &past, queues);
                merge.sources.push(source);
            });
            roster.producers.push((number, description));
            Ok(())
        })?;
        self.wake();
        Ok(())
    }

    /// Acts on a producer's kick.
    pub fn wake(&self) {
        self.with(|merge, _| merge.active_at = Some(os::now()));
        self.runtime.state.kick();
    }

    /// What each producer has done, by its number. With `are_current`, that includes all that they have sent by now.
    pub fn accounts(&self, are_current: bool) -> Vec<(u32, Account)> {
        let mut all = Vec::with_capacity(MOST_SOURCES);
        self.with(|merge, queues| {
            let is_open = os::now() >= merge.opens_at;
            (are_current && is_open).then(|| merge.round(os::now, queues));
            let account = |source: &Source| {
                let account = source.account();
                (
                    source.sender.number,
                    Account { is_drained: account.is_drained && are_current && is_open, ..account },
                )
            };
            all.extend(merge.sources.iter().skip(1).map(account));
        });
        are_current.then(|| self.runtime.state.kick());
        all
    }

    /// Forgets a producer, and whatever of it has not been merged.
    pub fn remove(&self, number: u32) {
        self.roster.with(|roster| {
            if let Some(index) = roster.producers.iter().position(|&(other, _)| other == number) {
                roster.producers.remove(index);
                drop(self.with(|merge, _| merge.sources.remove(index + 1)));
            }
        });
    }

    /// The oldest unread finding, waiting up to `timeout` for one, or until `is_ending`.
    pub fn next_finding(&self, timeout: Duration, is_ending: impl Fn() -> bool) -> Option<Finding> {
        let state = &self.runtime.state;
        let next = || {
            let violation = state.violations.pop().inspect(|_| _ = self.shared.unread.fetch_sub(1, Relaxed));
            let violation =
                violation.map(|(violation, word)| Finding::Violation(violation, Blame::unpack(word)));
            violation.or_else(|| state.warnings.pop().map(Finding::Warning))
        };
        state.news.wait(os::now() + timeout, || next().map(Some).or(is_ending().then_some(None))).flatten()
    }

    /// The spec in force.
    pub fn table(&self) -> Table<'static> {
        self.roster.with(|roster| roster.table)
    }

    /// A view of its monitors.
    pub fn observer(&self) -> Observer {
        self.roster.with(|roster| roster.observer.clone())
    }

    /// As [`Runtime::feed_watchdog`], for its monitors.
    pub fn feed_watchdog(&self) -> Result<Option<Watchdog>, Error> {
        self.inner.feed_watchdog()
    }

    /// Where each monitor stands now.
    pub fn standings(&self) -> Vec<Standing> {
        let (observer, known) = self.roster.with(|roster| {
            let mut known = Vec::with_capacity(roster.table.monitors().len());
            self.settled(|merge, queues| {
                merge.judge.survey(|verdict, last| known.push((verdict, last)), queues)
            });
            (roster.observer.clone(), known)
        });
        let mut standings = observer.standings(false);
        for (standing, (verdict, last_event)) in standings.iter_mut().zip(known) {
            (standing.verdict, standing.last_event) = (verdict, last_event);
            standing.is_latched = verdict == Verdict::Violated && self.options.recovery == Recovery::Latch;
        }
        standings
    }

    /// Sends an event of the server's own, stamped now. Its values must fit its fields.
    pub fn emit(
        &self,
        event: impl FnOnce(Table<'static>) -> Result<(u16, Vec<Value>), String>,
        key: Option<u64>,
    ) -> Result<(), String> {
        self.roster.with(|roster| {
            let ((event, values), mut payload) = (event(roster.table)?, Payload::NONE);
            payload.set(values);
            roster.own.send(Event::new(event, key), None, Some(&payload), &NoKicks);
            self.settled(|_, _| Ok(()))
        })
    }

    /// The name of each monitor that has deadlines running, and how many.
    fn open_deadlines(&self) -> Vec<(&'static str, u64)> {
        self.catch_up();
        self.observer().margins().map(|it| (it.monitor, it.open)).filter(|&(_, open)| open > 0).collect()
    }

    /// Has the monitor of this name begin afresh, or all. Returns how many deadlines that has given up, if there is
    /// such a monitor.
    pub fn reset(&self, name: Option<&str>) -> Option<u64> {
        let (open, is_chosen) = (self.open_deadlines(), |other| name.is_none_or(|name| name == other));
        let count = self.settled(|merge, queues| {
            let chosen = merge.judge.table.monitors().filter(|monitor| is_chosen(monitor.name()));
            let had_deadlines = |name| open.iter().any(|it| it.0 == name);
            chosen.map(|monitor| merge.judge.restart(monitor, had_deadlines(monitor.name()), queues)).count()
        });
        (count > 0).then(|| open.iter().filter(|it| is_chosen(it.0)).map(|it| it.1).sum())
    }

    /// Ends the monitors, and starts those of `spec`. Returns the instant of that, and how many deadlines it has
    /// given up. After an error nothing has changed.
    pub fn reload(&self, spec: &Spec) -> Result<(Instant, u64), String> {
        let text = |error: Error| error.to_string();
        let (table, mut judge) = (
            spec.table().map_err(text)?,
            Judge::new(&self.inner, spec, self.options.of_monitor()).map_err(text)?,
        );
        let (observer, (own, mut own_source)) = (judge.monitor.observer(), own_source(table).map_err(text)?);
        // Its own ring goes with the old spec, and events may be waiting out the grace period there.
        while let Some(due) =
            self.settled(|merge, _| merge.sources.first().and_then(Source::due).filter(|_| !merge.has_ended))
        {
            os::sleep_until((due + self.options.grace).min(os::now() + RETRY));
        }
        let open = self.open_deadlines();
        self.roster.with(|roster| {
            let numbers = |(_, description): &(u32, Description)| {
                let unfit = |cause| format!("the producer `{}` would be refused: {cause}", description.name);
                description.numbers_in(table).map_err(unfit)
            };
            let mut numbers = roster.producers.iter().map(numbers).collect::<Result<Vec<_>, _>>()?;
            let now = self.settled(|merge, queues| {
                merge.judge.monitor.stop();
                merge.judge.pass_on(None, queues);
                judge.history.inherit(&merge.judge.history);
                std::mem::swap(&mut merge.judge, &mut judge);
                if let Some((own, others)) = merge.sources.split_first_mut() {
                    std::mem::swap(own, &mut own_source);
                    others
                        .iter_mut()
                        .zip(&mut numbers)
                        .for_each(|(source, new)| std::mem::swap(&mut source.numbers, new));
                }
                merge.judge.start();
                for monitor in table.monitors() {
                    merge.judge.restart(monitor, open.iter().any(|it| it.0 == monitor.name()), queues);
                }
                merge.judge.now()
            });
            (roster.table, roster.observer, roster.own) = (table, observer, own);
            Ok((now, open.iter().map(|it| it.1).sum()))
        })
    }

    /// Judges what is left, and nothing after that. Returns the last instant that was judged. While a producer
    /// `is_left`, silence is known only up to a grace period ago.
    pub fn finish(&self, is_left: bool) -> Instant {
        self.with(|merge, queues| {
            merge.finish(is_left, os::now, queues);
            merge.judge.now()
        })
    }
}

impl ServerOptions {
    fn of_monitor(self) -> Options {
        Options::default().recovery(self.recovery).margins(true).record(self.records)
    }
}
