//! Feeds systemd's watchdog while something is monitored and every contract holds.
//! See sd_notify(3) and sd_watchdog_enabled(3).

use std::ffi::OsString;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::sync::Arc;
use std::{env, fmt, io};

use rtrv_core::Duration;

use super::background::BackgroundThread;
use crate::Error;
use crate::alarm::RuntimeState;

/// Looks in each of systemd's periods. A violation costs one feeding, which alone must not be fatal.
const LOOKS: u64 = 4;
const SHORTEST_LOOK: Duration = Duration::from_millis(1);

/// Feeds systemd's watchdog until it is dropped. It comes from
/// [`Runtime::feed_watchdog`](crate::Runtime::feed_watchdog).
#[must_use = "dropping it stops the feeding"]
pub struct Watchdog {
    _thread: BackgroundThread,
    period: Duration,
}

impl Watchdog {
    pub(crate) fn from_environment(state: &Arc<RuntimeState>) -> Result<Option<Self>, Error> {
        let number = |name| env::var(name).ok()?.trim().parse::<u64>().ok();
        let is_ours = number("WATCHDOG_PID").is_none_or(|process| process == u64::from(std::process::id()));
        let period =
            number("WATCHDOG_USEC").filter(|&micros| micros > 0 && is_ours).map(Duration::from_micros);
        env::var_os("NOTIFY_SOCKET")
            .zip(period)
            .map(|(name, period)| Self::start(state, &name, period))
            .transpose()
    }

    fn start(state: &Arc<RuntimeState>, name: &OsString, period: Duration) -> Result<Self, Error> {
        if name.as_bytes().starts_with(b"vsock") {
            return Err(Error::Settings(
                "NOTIFY_SOCKET is a vsock address, and only a Unix socket can be fed: run the program as a \
                 service of the virtual machine's own systemd",
            ));
        }
        let open = || -> io::Result<_> {
            let address = match name.as_bytes().strip_prefix(b"@") {
                Some(abstract_name) => SocketAddr::from_abstract_name(abstract_name)?,
                None => SocketAddr::from_pathname(name)?,
            };
            let socket = UnixDatagram::unbound()?;
            socket.connect_addr(&address)?;
            socket.set_nonblocking(true).map(|()| (socket, address))
        };
        let (socket, address) = open().map_err(Error::system("reach NOTIFY_SOCKET"))?;
        let (state, interval) =
            (Arc::clone(state), Duration::from_nanos(period.as_nanos() / LOOKS).max(SHORTEST_LOOK));
        let thread = BackgroundThread::spawn("rtrv-watchdog", move |ending| {
            let mut known = state.reports();
            loop {
                let before = std::mem::replace(&mut known, state.reports());
                if known == before && state.is_healthy() {
                    // By address, since systemd makes its socket anew when it is re-executed.
                    _ = socket.send_to_addr(b"WATCHDOG=1", &address);
                }
                if ending.comes_within(interval) {
                    return;
                }
            }
        })?;
        Ok(Self { _thread: thread, period })
    }

    /// How long systemd waits for a feeding.
    pub fn period(&self) -> Duration {
        self.period
    }
}

impl fmt::Debug for Watchdog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Watchdog({})", self.period)
    }
}
