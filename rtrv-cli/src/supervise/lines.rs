//! Keeps the program's half lines out of the supervisor's JSON, where the two share standard output.
//!
//! The program writes to a pipe, and a process of its own passes whole lines on. A thread of the supervisor would
//! stall the program when the supervisor is stopped, and end it with SIGPIPE when that dies.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

/// The hidden command that runs [`pass_on`].
pub(crate) const COMMAND: &str = "whole-lines";
/// A longer line is passed on in pieces.
const LONGEST_LINE: u64 = 1 << 20;
/// How long the end waits for the last lines. A process that is left over may keep the pipe open for ever.
const PATIENCE: Duration = Duration::from_millis(500);

pub(crate) struct Lines(Child);

impl Lines {
    /// Starts that process, and gives `program` its pipe.
    pub(crate) fn before(program: &mut Command) -> io::Result<Self> {
        let mut command = Command::new("/proc/self/exe");
        // In a group of its own, it outlasts a Ctrl-C until the program has said all that it will.
        let mut child = command.arg0("rtrv").arg(COMMAND).stdin(Stdio::piped()).process_group(0).spawn()?;
        program.stdout(child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?);
        Ok(Self(child))
    }

    pub(crate) fn finish(mut self) {
        let limit = Instant::now() + PATIENCE;
        while self.0.try_wait().is_ok_and(|status| status.is_none()) && Instant::now() < limit {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

/// Copies standard input to standard output, with one write for each line.
pub(crate) fn pass_on() -> ExitCode {
    let (mut input, mut line) = (BufReader::new(io::stdin()), Vec::new());
    while input.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line).is_ok_and(|count| count > 0) {
        if !line.ends_with(b"\n") {
            line.push(b'\n');
        }
        if io::stdout().write_all(&line).is_err() {
            return ExitCode::FAILURE;
        }
        line.clear();
    }
    ExitCode::SUCCESS
}
