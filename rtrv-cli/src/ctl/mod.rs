//! `rtrv ctl`.

pub(crate) mod answer;
mod message;
pub(crate) mod source;
pub(crate) mod status;

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::ExitCode;

use clap::Args;
use rtrv_runtime::Duration;
use rtrv_runtime::internal::Address;
use rtrv_supervisor::{CONTROL, numbered};

use self::message::{Reply, Request};
use crate::console::{self, Output};
use crate::failure::{Failure, Result};

/// How long an answer may take, and one for which a spec is compiled.
const PATIENCE: Duration = Duration::from_secs(5);
const PATIENCE_WITH_A_RELOAD: Duration = Duration::from_secs(600);
const SHORTEST_PERIOD: Duration = Duration::from_millis(10);

const AFTER_HELP: &str = "\
Examples:
  rtrv ctl arm status --watch
  rtrv ctl arm emit estop

Exit status: 0 if it was done, whatever the verdicts, and else 2.";

/// Ask a running server or supervisor how it is, or control it
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Arguments {
    /// What was given to `rtrv serve --name` or `rtrv supervise --name`
    name: String,
    /// Print a JSON line for each monitor, producer or file
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    request: Request,
}

pub(crate) fn run(Arguments { name, json, request }: &Arguments) -> Result<ExitCode> {
    let (address, mut output) = (Address::of(name).map_err(Failure::new)?, Output::new());
    loop {
        let (reply, recordings) = ask(&address, request)?;
        let period = if let Request::Status { watch } = request { *watch } else { None };
        match request {
            Request::Status { .. } if *json => {
                reply.monitors.iter().try_for_each(|line| output.json(line))?
            }
            Request::Producers if *json => reply.producers.iter().try_for_each(|line| output.json(line))?,
            Request::Status { .. } => {
                period.map_or(Ok(()), |_| output.next_page())?;
                let mut lines = status::monitor_table(&reply.monitors, reply.now_ns);
                if !reply.producers.is_empty() {
                    lines.extend([String::new()].into_iter().chain(status::producer_table(&reply.producers)));
                }
                lines.iter().try_for_each(|line| output.line(line))?;
            }
            Request::Producers => {
                status::producer_table(&reply.producers).iter().try_for_each(|line| output.line(line))?
            }
            Request::Save { file } => save(file, &recordings, *json, &mut output)?,
            _ if *json => {
                output.json(&serde_json::json!({"done": request.to_string(), "time_ns": reply.now_ns}))?
            }
            _ => {}
        }
        match period.filter(|_| !output.is_closed()) {
            Some(period) => std::thread::sleep(period.max(SHORTEST_PERIOD).into()),
            None => return Ok(ExitCode::SUCCESS),
        }
    }
}

fn save(file: &Path, recordings: &[Vec<u8>], json: bool, output: &mut Output) -> Result<()> {
    for (bytes, number) in recordings.iter().zip(1..) {
        let path = numbered(file, number, "");
        rtrv_host::save::save(&path, bytes).map_err(|error| Failure::at(path.display(), error))?;
        if json {
            output.json(&serde_json::json!({"saved": path.to_string_lossy()}))?;
        } else if number > 1 {
            console::note(format_args!("another monitor's recording is in {}", path.display()));
        }
    }
    Ok(())
}

/// Returns the reply, and its recordings.
fn ask(address: &Address, request: &Request) -> Result<(Reply, Vec<Vec<u8>>)> {
    let (Address { name, folder }, path) = (address, address.file(CONTROL));
    let (mut reply, recordings) = exchange(&path, request).map_err(|error| match error.kind() {
        ErrorKind::NotFound | ErrorKind::ConnectionRefused => Failure::new(format_args!(
            "no server or supervisor called `{name}` is running in {}",
            folder.display()
        )),
        ErrorKind::PermissionDenied => {
            Failure::at(path.display(), "permission denied: only the user that it runs as may control it")
        }
        ErrorKind::WouldBlock => Failure::at(name, "it does not answer: it may be stopped"),
        ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset | ErrorKind::BrokenPipe => {
            Failure::at(name, "it has ended, or runs as another user")
        }
        _ => Failure::at(path.display(), error),
    })?;
    let Some(error) = reply.error.take() else { return Ok((reply, recordings)) };
    let mut lines = error.lines();
    let failure = Failure::at(name, lines.next().unwrap_or_default());
    lines.for_each(console::detail);
    Err(failure)
}

fn exchange(path: &Path, request: &Request) -> io::Result<(Reply, Vec<Vec<u8>>)> {
    let mut stream = UnixStream::connect(path)?;
    let patience = if matches!(request, Request::Reload { .. }) { PATIENCE_WITH_A_RELOAD } else { PATIENCE };
    stream.set_read_timeout(Some(patience.into()))?;
    stream.write_all(&serde_json::to_vec(request)?)?;
    stream.shutdown(Shutdown::Write)?;
    let (mut stream, mut line) = (BufReader::new(stream), Vec::new());
    stream.read_until(b'\n', &mut line)?;
    let reply: Reply = serde_json::from_slice(&line)?;
    let recording = |&length: &usize| {
        let mut bytes = Vec::new();
        let count = stream.by_ref().take(length as u64).read_to_end(&mut bytes)?;
        if count == length { Ok(bytes) } else { Err(ErrorKind::UnexpectedEof.into()) }
    };
    let recordings = reply.recordings.iter().map(recording).collect::<io::Result<_>>()?;
    Ok((reply, recordings))
}
