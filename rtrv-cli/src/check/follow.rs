//! `rtrv check --follow`.

use std::ops::ControlFlow;

use clap::Args;
use rtrv_core::{Duration, Table};
use rtrv_supervisor::{Reactor, Settings};
use rtrv_trace::{Feed, Finding, Followed, News, ReadOptions, Watch};

use super::run::Run;
use crate::console;
use crate::failure::{Failure, Result};
use crate::reactions::{Reactions, check_monitors};

#[derive(Args)]
pub(super) struct Following {
    /// Keep reading as the file grows, and judge silence by this machine's clock, until Ctrl-C or --until
    #[arg(long)]
    follow: bool,
    /// With --follow: how long a line may take to arrive
    #[arg(long, value_name = "TIME", requires = "follow", default_value = "500ms")]
    grace: Duration,
    #[command(flatten)]
    reactions: Reactions,
    /// The process that --signal goes to
    #[arg(long, value_name = "PID", requires = "follow", value_parser = clap::value_parser!(i32).range(1..))]
    pid: Option<i32>,
}

impl Following {
    /// There is one if the trace is followed.
    pub(super) fn reactor(&self, table: Table<'_>) -> Result<Option<Reactor>> {
        if !self.follow {
            let reacts = self.reactions.runs() || self.reactions.signals();
            return if reacts { Err(Failure::new("--run and --signal need --follow")) } else { Ok(None) };
        }
        if self.reactions.signals() && self.pid.is_none() {
            return Err(Failure::new("--signal needs --pid: a trace does not say which process wrote it"));
        }
        let mut settings = Settings::default();
        self.reactions.apply(&mut settings)?;
        check_monitors(settings.reactions.keys(), table)?;
        let mut reactor = Reactor::start(&settings, console::note).map_err(Failure::new)?;
        if let Some(pid) = self.pid {
            reactor.aim_at(pid).map_err(|error| Failure::at(format_args!("--pid {pid}"), error))?;
        }
        Ok(Some(reactor))
    }
}

impl Run<'_> {
    /// Checks a trace as it grows. Returns whether it has a violation.
    pub(super) fn follow(
        mut self,
        source: Followed,
        watch: &Watch,
        options: &ReadOptions,
        mut reactor: Reactor,
    ) -> Result<bool> {
        let (arguments, mut checker) = (self.arguments, self.checker()?);
        let Following { grace, ref reactions, .. } = arguments.following;
        let reacts = reactions.runs() || reactions.signals();
        let open = || source.into_trace(options);
        let feed = Feed { reorder: arguments.reorder, until: arguments.until };
        let fed = feed.follow(open, &mut checker, (watch, grace), |news, fed| {
            self.note_losses(fed);
            if let News::Found(&Finding::Violation { violation, .. }, _)
            | News::Foreseen(&Finding::Violation { violation, .. }) = news
                && !watch.is_in_history()
            {
                reactor.react(violation);
            }
            let printed = self.tell(news);
            if reacts && printed.is_ok() { ControlFlow::Continue(()) } else { self.flow(printed) }
        });
        let violated = self.finish(checker, fed);
        reactor.finish(|| false);
        violated
    }

    fn tell(&mut self, news: News<'_, '_>) -> Result<()> {
        match news {
            News::Found(finding, line) => self.finding(finding, line),
            News::Foreseen(finding) => {
                let violated = self.violated;
                self.finding(finding, None).map(|()| self.violated = violated)
            }
            News::Confirmed(finding) => {
                self.violated |= matches!(finding, Finding::Violation { .. });
                Ok(())
            }
            News::Withdrawn(finding) => self.report.withdrawal(finding),
        }
    }
}
