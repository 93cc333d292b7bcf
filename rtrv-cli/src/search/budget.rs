//! The options that bound a search.

use clap::{ArgMatches, Args, Command, FromArgMatches};
use rtrv_compiler::Limit;
use rtrv_core::Duration;
use rtrv_host::size;
use rtrv_search::Search;

use crate::flags::of_limit;
const HEADING: &str = "Budget";

#[derive(Args)]
pub(super) struct Budget {
    #[command(flatten)]
    states: States,
    /// Search for this long at most
    #[arg(long, value_name = "TIME", default_value = "1min", help_heading = HEADING)]
    max_time: Duration,
    /// Hold this much memory at most, besides the model
    #[arg(long, value_name = "SIZE", default_value = "1GiB", value_parser = size::parse, help_heading = HEADING)]
    max_memory: u64,
}

impl Budget {
    pub(super) fn apply(&self, search: Search) -> Search {
        let search = search.max_time(self.max_time.into()).max_bytes(self.max_memory);
        self.states.0.into_iter().fold(search, Search::max_states)
    }
}

pub(super) fn flag(limit: rtrv_search::Limit) -> &'static str {
    match limit {
        rtrv_search::Limit::States => of_limit(Limit::States),
        rtrv_search::Limit::Time => "--max-time",
        rtrv_search::Limit::Memory => "--max-memory",
    }
}

/// Takes over the compile option that limits states, and hides the other limits, since nothing is compiled.
struct States(Option<u64>);

impl Args for States {
    fn augment_args(command: Command) -> Command {
        Limit::ALL.iter().fold(command, |command, &limit| {
            command.mut_arg(of_limit(limit), |option| match limit {
                Limit::States => {
                    option.help("Expand up to N states [default: no limit]").help_heading(HEADING)
                }
                _ => option.hide(true),
            })
        })
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for States {
    fn from_arg_matches(matches: &ArgMatches) -> clap::error::Result<Self> {
        Ok(Self(matches.get_one(of_limit(Limit::States)).copied()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> clap::error::Result<()> {
        self.0 = Self::from_arg_matches(matches)?.0.or(self.0);
        Ok(())
    }
}
