//! Serves the metrics over HTTP from one thread, which never waits for any one client.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, PipeReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::thread;
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use crate::handle::Handle;
use crate::worker::Worker;

/// One more takes the place of the oldest.
const MAX_CLIENTS: usize = 16;
const MAX_REQUEST_BYTES: usize = 8192;
/// For the request and the answer together.
const PATIENCE: Duration = Duration::from_secs(5);
/// After a failed `accept`, which would most likely fail again.
const REST: Duration = Duration::from_millis(50);
const SWEEP_MILLIS: u16 = 500;
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub(crate) fn start(listener: TcpListener, handle: Handle) -> io::Result<Worker> {
    listener.set_nonblocking(true)?;
    let (closed, mut closer) = io::pipe()?;
    Worker::spawn("rtrv-metrics", move || serve(&listener, &closed, &handle), move || _ = closer.write(&[0]))
}

fn serve(listener: &TcpListener, closed: &PipeReader, handle: &Handle) {
    let mut clients = VecDeque::new();
    while wait(listener, closed, &clients) {
        match listener.accept().and_then(|(stream, _)| Client::new(stream)) {
            Ok(client) => clients.push_back(client),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(_) => thread::sleep(REST),
        }
        clients.retain_mut(|client| {
            let is_waiting = client.advance(handle).is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
            is_waiting && client.since.elapsed() < PATIENCE
        });
        if clients.len() > MAX_CLIENTS {
            clients.pop_front();
        }
    }
}

/// Waits for something to do, and tells whether to go on.
fn wait(listener: &TcpListener, closed: &PipeReader, clients: &VecDeque<Client>) -> bool {
    let sources = [closed.as_fd(), listener.as_fd()].map(|source| PollFd::new(source, PollFlags::POLLIN));
    let mut all: Vec<_> = sources.into_iter().chain(clients.iter().map(Client::interest)).collect();
    _ = poll(&mut all, PollTimeout::from((!clients.is_empty()).then_some(SWEEP_MILLIS)));
    all[0].any() != Some(true)
}

struct Client {
    stream: TcpStream,
    since: Instant,
    request: Vec<u8>,
    /// What is left to send, once the request is whole.
    answer: Option<VecDeque<u8>>,
}

impl Client {
    fn new(stream: TcpStream) -> io::Result<Self> {
        stream.set_nonblocking(true)?;
        Ok(Self { stream, since: Instant::now(), request: Vec::new(), answer: None })
    }

    fn interest(&self) -> PollFd<'_> {
        PollFd::new(
            self.stream.as_fd(),
            if self.answer.is_some() { PollFlags::POLLOUT } else { PollFlags::POLLIN },
        )
    }

    /// Goes on until it is done or would have to wait.
    fn advance(&mut self, handle: &Handle) -> io::Result<()> {
        if self.answer.is_none() {
            self.read_request()?;
        }
        let answer = self.answer.get_or_insert_with(|| answer(&self.request, handle).into_bytes().into());
        while !answer.is_empty() {
            let sent = self.stream.write(answer.as_slices().0)?;
            answer.drain(..sent);
        }
        Ok(())
    }

    fn read_request(&mut self) -> io::Result<()> {
        let mut buffer = [0; 1024];
        while !self.request.split_inclusive(|&byte| byte == b'\n').any(|line| matches!(line, b"\r\n" | b"\n"))
        {
            let count = self.stream.read(&mut buffer)?;
            self.request.extend(&buffer[..count]);
            if count == 0 || self.request.len() > MAX_REQUEST_BYTES {
                return Err(ErrorKind::InvalidData.into());
            }
        }
        Ok(())
    }
}

fn answer(request: &[u8], handle: &Handle) -> String {
    let request = String::from_utf8_lossy(request);
    let mut words = request.split([' ', '?']);
    let (method, path) = (words.next(), words.next());
    let (status, kind, body) = match (method, path) {
        (Some("GET" | "HEAD"), Some("/" | "/metrics")) => ("200 OK", OPEN_METRICS, handle.open_metrics()),
        (Some("GET" | "HEAD"), _) => ("404 Not Found", "text/plain", "Try /metrics.\n".to_owned()),
        _ => ("405 Method Not Allowed", "text/plain", "Try GET.\n".to_owned()),
    };
    format!(
        "HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {}\r\nAllow: GET, HEAD\r\n\
         Connection: close\r\n\r\n{}",
        body.len(),
        if method == Some("HEAD") { "" } else { &body }
    )
}
