//! The thread that answers control operations, one at a time.

use std::io::{self, PipeReader, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use crate::sockets;
use crate::worker::Worker;

const MOST_REQUEST_BYTES: u64 = 1 << 20;
/// How long a client may keep one read or write waiting.
const PATIENCE: Duration = Duration::from_secs(2);
/// After a failed `accept`, which would most likely fail again.
const REST: Duration = Duration::from_millis(50);

/// `answer` gets a client's process ID and all that it has written.
pub(crate) fn start(
    socket: UnixListener,
    mut answer: impl FnMut(u32, &[u8]) -> Vec<u8> + Send + 'static,
) -> io::Result<Worker> {
    let (closed, mut closer) = io::pipe()?;
    let work = move || {
        while wait(&socket, &closed) {
            match socket.accept() {
                Ok((stream, _)) => _ = attend(&stream, &mut answer),
                Err(_) => std::thread::sleep(REST),
            }
        }
    };
    Worker::spawn("rtrv-control", work, move || _ = closer.write(&[0]))
}

/// Waits for a client, and tells whether to go on.
fn wait(socket: &UnixListener, closed: &PipeReader) -> bool {
    let mut sources = [closed.as_fd(), socket.as_fd()].map(|source| PollFd::new(source, PollFlags::POLLIN));
    _ = poll(&mut sources, PollTimeout::NONE);
    sources[0].any() != Some(true)
}

fn attend(mut stream: &UnixStream, answer: &mut impl FnMut(u32, &[u8]) -> Vec<u8>) -> io::Result<()> {
    let (pid, true) = sockets::peer(stream)? else { return Ok(()) };
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.set_write_timeout(Some(PATIENCE))?;
    let mut request = Vec::new();
    stream.take(MOST_REQUEST_BYTES).read_to_end(&mut request)?;
    stream.write_all(&answer(pid.as_raw().cast_unsigned(), &request))
}
