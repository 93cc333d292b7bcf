//! Starts the application, and everything that watches it.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::process::Command;
use std::sync::Arc;

use nix::sys::resource::{Resource, getrlimit};
use rtrv_runtime::internal::{Invitation, Lock};

use crate::app::{App, Ending};
use crate::error::Error;
use crate::handle::Handle;
use crate::hook::WATCHDOG_VARIABLES;
use crate::listener::{self, Listener};
use crate::reactor::Reactor;
use crate::registry::Registry;
use crate::relay::{QUEUE_CAPACITY, Relay};
use crate::report::{self, Inbox, Report};
use crate::run::Run;
use crate::settings::Settings;
use crate::signals::Caught;
use crate::worker::{self, Worker};
use crate::{files, metrics_server};

const LEAST_REGION_BYTES: u64 = 1 << 20;

/// A running application and its supervision. Dropping it leaves the application running.
pub struct Supervisor {
    handle: Handle,
    inbox: Inbox,
    metrics_address: Option<SocketAddr>,
    _workers: [Option<Worker>; 2],
}

impl Supervisor {
    /// Checks the settings, and then starts `command` under supervision.
    pub fn start(mut command: Command, settings: Settings) -> Result<Self, Error> {
        let counts = Arc::default();
        let (outbox, inbox) = report::channel(&counts);
        let notices = outbox.clone();
        let reactor = Reactor::start(&settings, move |text| notices.send(Report::Notice(text)))?;
        settings.record.iter().chain(&settings.metrics_file).try_for_each(|path| files::check(path))?;
        let listen = |address| TcpListener::bind(address).map_err(|cause| Error::Listen(address, cause));
        let metrics = settings.metrics_address.map(listen).transpose()?;
        let metrics_address = metrics.as_ref().map(TcpListener::local_addr).transpose()?;

        let (socket, name) = listener::bind()?;
        command.env(Invitation::VARIABLE, invitation(&settings, name)?.encode());
        let runtime = settings.alarms.clone().queue_capacity(QUEUE_CAPACITY).build()?;
        let watchdog = if settings.feed_watchdog { runtime.feed_watchdog()? } else { None };
        if watchdog.is_some() {
            WATCHDOG_VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
        }
        let caught = settings.forward_signals.then(Caught::new).transpose()?;
        let registry = Lock::new(Registry::default())?;
        settings.record.as_deref().map(files::keep_earlier_runs).transpose()?;
        let child = command.spawn().map_err(|cause| Error::Spawn(command.get_program().into(), cause))?;

        let handle = Handle::new(App::new(child), runtime, registry, counts);
        let _workers = [
            caught.map(|caught| caught.forward(handle.clone())).transpose()?,
            metrics.map(|metrics| metrics_server::start(metrics, handle.clone())).transpose()?,
        ];
        let files = files::start(&settings, handle.clone(), outbox.clone())?;
        let Settings { region_bytes, linger, .. } = settings;
        let ((ended, end), is_ending) = (io::pipe()?, Arc::default());
        let shared = || (handle.clone(), outbox.clone(), files.1.clone());
        let listener = {
            let (handle, outbox, files) = shared();
            Listener { socket, ended, handle, outbox, files, region_bytes, linger }
        };
        let relay = {
            let (handle, outbox, files) = shared();
            Relay { handle, reactor, files, outbox, is_ending: Arc::clone(&is_ending) }
        };
        let listener = (worker::spawn("rtrv-listener", move || listener.serve())?, end);
        let relay = (worker::spawn("rtrv-relay", move || relay.serve())?, is_ending);
        let run = Run { handle: handle.clone(), outbox, watchdog, listener, relay, files };
        worker::spawn("rtrv-wait", move || run.until_the_end())?;
        Ok(Self { handle, inbox, metrics_address, _workers })
    }

    /// A view of the application for other threads.
    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    /// Where the metrics are served, with the port that was chosen for port 0.
    pub fn metrics_address(&self) -> Option<SocketAddr> {
        self.metrics_address
    }

    /// Gives each report to `report`, until the application and its attached processes have ended and the files are
    /// saved. No reaction waits for `report`. While it is slow, reports queue up, and any that are lost are a fault.
    pub fn run(mut self, report: impl FnMut(Report)) -> Ending {
        self.inbox.by_ref().for_each(report);
        self.handle.0.app.wait()
    }
}

fn invitation(settings: &Settings, socket: String) -> Result<Invitation, Error> {
    let Settings { region_bytes, records, .. } = *settings;
    // The application inherits the limit, and its region is a file.
    let (limit, _) = getrlimit(Resource::RLIMIT_FSIZE).map_err(io::Error::from)?;
    if region_bytes as nix::libc::rlim_t > limit {
        #[allow(clippy::useless_conversion, reason = "a limit has 32 bits on some machines")]
        return Err(Error::FileSizeLimit { limit: limit.into(), region_bytes });
    }
    if region_bytes < LEAST_REGION_BYTES || records > Invitation::MOST_RECORDS {
        let text = "the shared region must have 1 MiB at least, and a recording 12,582,912 records at most";
        return Err(rtrv_runtime::Error::Settings(text).into());
    }
    let margins = settings.margins || settings.metrics_file.is_some() || settings.metrics_address.is_some();
    Ok(Invitation {
        socket,
        region_bytes,
        records: if settings.record.is_some() { records } else { 0 },
        margins,
    })
}
