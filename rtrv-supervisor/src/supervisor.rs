//! Starts the application or the server, and everything that watches it.

use std::io::{self, PipeReader};
use std::net::{SocketAddr, TcpListener};
use std::os::unix::net::UnixListener;
use std::process::Command;
use std::sync::Arc;

use nix::sys::resource::{Resource, getrlimit};
use rtrv_runtime::internal::{Address, Invitation, Server, ServerOptions};
use rtrv_runtime::{Runtime, Spec, Watchdog};

use crate::app::{App, Ending};
use crate::error::Error;
use crate::handle::Handle;
use crate::hook::WATCHDOG_VARIABLES;
use crate::listener::{self, Listener};
use crate::producers::Producers;
use crate::reactor::Reactor;
use crate::relay::{QUEUE_CAPACITY, Relay};
use crate::report::{self, Inbox, Outbox, Report};
use crate::run::Run;
use crate::settings::Settings;
use crate::signals::Caught;
use crate::sockets::Name;
use crate::worker::{self, Worker};
use crate::{control, files, metrics_server};

const LEAST_REGION_BYTES: u64 = 1 << 20;

/// A running application and its supervision, or a server. Dropping it leaves the application running.
pub struct Supervisor {
    handle: Handle,
    inbox: Inbox,
    metrics_address: Option<SocketAddr>,
    control: Option<UnixListener>,
    workers: Vec<Worker>,
    name: Option<Name>,
}

/// What a supervisor and a server both need, and can fail to get before any program is started.
struct Setup {
    settings: Settings,
    reports: (Outbox, Inbox),
    reactor: Reactor,
    metrics: Option<TcpListener>,
    name: Option<Name>,
    control: Option<UnixListener>,
    runtime: Runtime,
    caught: Option<Caught>,
    watchdog: Option<Watchdog>,
}

impl Setup {
    fn new(settings: Settings) -> Result<Self, Error> {
        let reports = report::channel();
        let notices = reports.0.clone();
        let reactor = Reactor::start(&settings, move |text| notices.send(Report::Notice(text)))?;
        settings.record.iter().chain(&settings.metrics_file).try_for_each(|path| files::check(path))?;
        let mut name =
            settings.name.as_ref().map(|name| Name::take(name, settings.group.as_deref())).transpose()?;
        let control = name.as_mut().map(Name::listen_for_control).transpose()?;
        let listen = |address| TcpListener::bind(address).map_err(|cause| Error::Listen(address, cause));
        let metrics = settings.metrics_address.map(listen).transpose()?;
        let runtime = settings.alarms.clone().queue_capacity(QUEUE_CAPACITY).build()?;
        let caught = settings.forward_signals.then(Caught::new).transpose()?;
        Ok(Self { settings, reports, reactor, metrics, name, control, runtime, caught, watchdog: None })
    }

    fn keep_earlier_runs(&self) -> Result<(), Error> {
        self.settings.record.as_deref().map_or(Ok(()), files::keep_earlier_runs)
    }

    /// Starts the command and the threads. `listen` runs on one until its pipe is closed and it has nothing left to
    /// wait for.
    fn launch(
        self,
        (mut command, server): (Option<Command>, Option<Arc<Server>>),
        listen: impl FnOnce(Handle, PipeReader) + Send + 'static,
    ) -> Result<Supervisor, Error> {
        let Self {
            settings,
            reports: (outbox, inbox),
            reactor,
            metrics,
            name,
            control,
            runtime,
            caught,
            watchdog,
        } = self;
        let (orders, received) = files::channel(&settings);
        let own_name = name.as_ref().map(|name| name.address.name.clone());
        let (handle, (ended, end)) = (Handle::new(server, own_name, runtime, outbox, orders)?, io::pipe()?);
        let spawn = |mut command: Command| {
            WATCHDOG_VARIABLES
                .iter()
                .filter(|_| watchdog.is_some())
                .for_each(|name| _ = command.env_remove(name));
            let child = rtrv_host::launch::hand_over(&mut command).and_then(|()| command.spawn());
            let child = child.map_err(|cause| Error::Spawn(command.get_program().into(), cause))?;
            Ok::<_, Error>(handle.0.app.get_or_init(|| App::new(child)))
        };
        command.take_if(|_| handle.server().is_none()).map(spawn).transpose()?;
        let own = handle.clone();
        let listener = (worker::spawn("rtrv-listener", move || listen(own, ended))?, end);
        // A server's command comes later, so that its first alarms do not wait for producers that were there before.
        handle.server().map(Server::wait_until_open);
        command.map(spawn).transpose()?;
        let metrics_address = metrics.as_ref().map(TcpListener::local_addr).transpose()?;
        let workers = [
            caught.map(|caught| caught.forward(handle.clone())).transpose()?,
            metrics.map(|metrics| metrics_server::start(metrics, handle.clone())).transpose()?,
        ];
        let files = files::start(&settings, handle.clone(), received)?;
        let is_ending = Arc::default();
        let relay = Relay { handle: handle.clone(), reactor, is_ending: Arc::clone(&is_ending) };
        let relay = (worker::spawn("rtrv-relay", move || relay.serve())?, is_ending);
        let run = Run { handle: handle.clone(), watchdog, listener, relay, files };
        worker::spawn("rtrv-wait", move || run.until_the_end())?;
        Ok(Supervisor {
            handle,
            inbox,
            metrics_address,
            control,
            workers: workers.into_iter().flatten().collect(),
            name,
        })
    }
}

impl Supervisor {
    /// Checks the settings, and then starts `command` under supervision.
    pub fn start(mut command: Command, settings: Settings) -> Result<Self, Error> {
        let (socket, name) = listener::bind()?;
        command.env(Invitation::VARIABLE, invitation(&settings, name)?.encode());
        let mut setup = Setup::new(settings)?;
        let Settings { region_bytes, linger, feed_watchdog, .. } = setup.settings;
        setup.watchdog = if feed_watchdog { setup.runtime.feed_watchdog()? } else { None };
        setup.keep_earlier_runs()?;
        setup.launch((Some(command), None), move |handle, ended| {
            let Some(app) = handle.0.app.get() else { return };
            Listener { socket, ended, handle: &handle, app, region_bytes, linger }.serve();
        })
    }

    /// Starts the monitors of `spec`, for the events of the producers that connect to [`Settings::name`]. They run
    /// until `command` ends, or without one until [`Handle::stop`] or a signal.
    pub fn serve(spec: &Spec, mut command: Option<Command>, settings: Settings) -> Result<Self, Error> {
        let mut setup = Setup::new(settings)?;
        let Settings { recovery, grace, poll, records, feed_watchdog, .. } = setup.settings;
        let name = setup.name.as_mut().ok_or(rtrv_runtime::Error::Settings("a server needs a name"))?;
        let (has_group, folder) = (name.group.is_some(), name.address.folder.clone());
        let server =
            Arc::new(Server::start(&setup.runtime, spec, ServerOptions { recovery, grace, poll, records })?);
        let socket = name.listen_for_producers()?;
        if let Some(folder) = name.obstacle() {
            let text =
                format!("the group cannot enter {}: give a name with another folder", folder.display());
            setup.reports.0.send(Report::Notice(text));
        }
        setup.watchdog = if feed_watchdog { server.feed_watchdog()? } else { None };
        setup.keep_earlier_runs()?;
        command.iter_mut().for_each(|command| _ = command.env(Address::VARIABLE, &folder));
        setup.launch((command, Some(Arc::clone(&server))), move |handle, ended| {
            Producers::new(socket, has_group, handle, server).serve(&ended);
        })
    }

    /// Has `answer` reply to each control operation, if there is a [`Settings::name`]. It gets the caller's process
    /// ID and request.
    #[doc(hidden)]
    pub fn control(&mut self, answer: impl FnMut(u32, &[u8]) -> Vec<u8> + Send + 'static) -> io::Result<()> {
        self.workers.extend(self.control.take().map(|socket| control::start(socket, answer)).transpose()?);
        Ok(())
    }

    /// A view of the application for other threads.
    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    /// Where the metrics are served, with the port that was chosen for port 0.
    pub fn metrics_address(&self) -> Option<SocketAddr> {
        self.metrics_address
    }

    /// Where it can be reached by name.
    #[doc(hidden)]
    pub fn address(&self) -> Option<&Address> {
        self.name.as_ref().map(|name| &name.address)
    }

    /// Gives each report to `report`, until the application and its attached processes have ended and the files are
    /// saved. No reaction waits for `report`. While it is slow, reports queue up, and any that are lost are a fault.
    pub fn run(mut self, report: impl FnMut(Report)) -> Ending {
        self.inbox.by_ref().for_each(report);
        self.handle.wait()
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
    let is_named = settings.name.is_some();
    let has_metrics = settings.metrics_file.is_some() || settings.metrics_address.is_some();
    Ok(Invitation {
        socket,
        region_bytes,
        records: if settings.record.is_some() || is_named { records } else { 0 },
        margins: settings.margins || has_metrics || is_named,
    })
}
