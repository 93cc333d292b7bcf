//! Starts the application, and everything that watches it.

use std::net::{SocketAddr, TcpListener};
use std::process::Command;
use std::sync::mpsc::{self, Receiver};

use rtrv_runtime::Duration;
use rtrv_runtime::supervisor::{Post, Wishes};

use crate::app::App;
use crate::files::Files;
use crate::hook::{Hook, WATCHDOG_VARIABLES};
use crate::relay::{QUEUE_CAPACITY, Relay};
use crate::run::Run;
use crate::signals::Caught;
use crate::worker::{self, Worker};
use crate::{Ending, Error, Handle, Report, Settings, server};

/// The reports that can wait for the caller of [`Supervisor::run`].
const INBOX_CAPACITY: usize = 256;

/// A running application and its supervision. Dropping it leaves the application running.
pub struct Supervisor {
    pub(crate) handle: Handle,
    pub(crate) inbox: Receiver<Report>,
    pub(crate) relay: Relay,
    pub(crate) files: Files,
    pub(crate) hook: Option<Hook>,
    pub(crate) linger: Duration,
    pub(crate) records: bool,
    metrics_address: Option<SocketAddr>,
    _workers: [Option<Worker>; 2],
}

impl Supervisor {
    /// Checks the settings, and then starts `command` under supervision.
    pub fn start(mut command: Command, settings: Settings) -> Result<Self, Error> {
        settings.run.as_ref().map(|(program, _)| Hook::check(program)).transpose()?;
        settings.record.iter().chain(&settings.metrics_file).try_for_each(|path| Files::check(path))?;
        let listen = |address| TcpListener::bind(address).map_err(|cause| Error::Listen(address, cause));
        let listener = settings.metrics_address.map(listen).transpose()?;
        let metrics_address = listener.as_ref().map(TcpListener::local_addr).transpose()?;

        let post = Post::new(settings.alarms.clone().queue_capacity(QUEUE_CAPACITY), wishes(&settings))?;
        let watchdog = if settings.feed_watchdog { post.runtime().feed_watchdog()? } else { None };
        if watchdog.is_some() {
            WATCHDOG_VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
        }
        let caught = settings.forward_signals.then(Caught::new).transpose()?;
        let child =
            post.spawn(&mut command).map_err(|cause| Error::Spawn(command.get_program().into(), cause))?;

        let handle = Handle::new(App::new(child), post);
        let (outbox, inbox) = mpsc::sync_channel(INBOX_CAPACITY);
        let start_hook = |(program, arguments)| Hook::start(program, arguments, handle.pid(), &outbox);
        let supervisor = Self {
            relay: Relay::start(handle.clone(), settings.signal, outbox.clone())?,
            files: Files::start(&settings, handle.clone(), outbox.clone())?,
            hook: settings.run.map(start_hook).transpose()?,
            linger: settings.linger,
            records: settings.record.is_some(),
            _workers: [
                caught.map(|caught| caught.forward(handle.clone())).transpose()?,
                listener.map(|listener| server::start(listener, handle.clone())).transpose()?,
            ],
            handle: handle.clone(),
            metrics_address,
            inbox,
        };
        worker::spawn("rtrv-wait", move || {
            let ended = Report::Ended(handle.0.app.wait(), handle.runtime().now());
            drop(watchdog);
            _ = outbox.send(ended);
        })?;
        Ok(supervisor)
    }

    /// A view of the application for other threads.
    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    /// Where the metrics are served, with the port that was chosen for port 0.
    pub fn metrics_address(&self) -> Option<SocketAddr> {
        self.metrics_address
    }

    /// Gives each report to `report`, until the application has ended, its outstanding deadlines have passed
    /// and the files are saved. While `report` is slow, violations queue up, and any that are lost are a fault.
    pub fn run(self, report: impl FnMut(Report)) -> Ending {
        Run::new(&self, report).until_the_end()
    }
}

fn wishes(settings: &Settings) -> Wishes {
    let mut wishes = Wishes::default();
    wishes.records = if settings.record.is_some() { settings.records } else { 0 };
    wishes.margins =
        settings.margins || settings.metrics_file.is_some() || settings.metrics_address.is_some();
    wishes.region_bytes = settings.region_bytes;
    wishes
}
