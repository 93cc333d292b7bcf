//! Simulated users. Each is one thread, which is how the harness counts them.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use super::scratch_in;

/// How often their number may change.
const STEP: Duration = Duration::from_secs(1);
const LONGEST_THOUGHT_MILLIS: u64 = 200;
const PATIENCE: Duration = Duration::from_secs(60);
const LARGEST_FILE: usize = 64 << 10;

/// What the users share.
struct Host {
    door: Mutex<TcpListener>,
    commands: Vec<Vec<String>>,
    errors: AtomicU32,
}

impl Host {
    fn new(commands: Vec<Vec<String>>) -> io::Result<Self> {
        Ok(Self { door: TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.into(), commands, errors: 0.into() })
    }

    /// Both ends of a connection over loopback.
    fn log_in(&self) -> io::Result<[TcpStream; 2]> {
        let door = self.door.lock().unwrap_or_else(PoisonError::into_inner);
        let terminal = TcpStream::connect_timeout(&door.local_addr()?, PATIENCE)?;
        loop {
            let (shell, peer) = door.accept()?;
            if peer == terminal.local_addr()? {
                shell.set_read_timeout(Some(PATIENCE))?;
                return Ok([terminal, shell]);
            }
        }
    }

    /// Logs in, and runs a random sequence of commands.
    fn session(&self, directory: &Path, random: &mut Rng, leaves: &AtomicBool) -> io::Result<()> {
        let ([mut terminal, mut shell], mut file) = (self.log_in()?, scratch_in(directory)?);
        for _ in (0..random.u32(10..30)).take_while(|_| !leaves.load(Relaxed)) {
            let mut choice = random.u64(..).to_le_bytes();
            terminal.write_all(&choice)?;
            shell.read_exact(&mut choice)?;
            let mut choice = Rng::with_seed(u64::from_le_bytes(choice));
            match choice.choice(&self.commands).and_then(|words| words.split_first()) {
                Some((program, arguments)) => execute(program, arguments, directory)?,
                None => edit(&mut file, &mut choice)?,
            }
            thread::sleep(Duration::from_millis(random.u64(..LONGEST_THOUGHT_MILLIS)));
        }
        Ok(())
    }

    fn serve(&self, directory: &Path, mut random: Rng, leaves: &AtomicBool) {
        while !leaves.load(Relaxed) {
            if let Err(cause) = self.session(directory, &mut random, leaves) {
                _ = writeln!(io::stderr(), "a simulated user failed: {cause}");
                self.errors.fetch_add(1, Relaxed);
                thread::sleep(Duration::from_millis(LONGEST_THOUGHT_MILLIS));
            }
        }
    }
}

fn execute(program: &str, arguments: &[String], directory: &Path) -> io::Result<()> {
    let status =
        Command::new(program).args(arguments).current_dir(directory).stdout(Stdio::null()).status()?;
    if status.success() { Ok(()) } else { Err(io::Error::other(format!("`{program}` ended with {status}"))) }
}

/// Writes the file anew, sorted or not, and checks it.
fn edit(file: &mut File, random: &mut Rng) -> io::Result<()> {
    let (mut written, mut read) = (vec![0; random.usize(..LARGEST_FILE)], Vec::new());
    random.fill(&mut written);
    if random.bool() {
        written.sort_unstable();
    }
    file.set_len(0)?;
    file.rewind()?;
    file.write_all(&written)?;
    file.rewind()?;
    file.read_to_end(&mut read)?;
    if read == written { Ok(()) } else { Err(io::Error::other("a file was read back changed")) }
}

pub(super) fn verify(directory: &Path, remote: Option<&Path>) -> io::Result<()> {
    [directory].into_iter().chain(remote).try_for_each(|directory| scratch_in(directory).map(drop))?;
    let logged_in = Host::new(Vec::new()).and_then(|host| host.log_in());
    logged_in.map(drop).map_err(|cause| io::Error::other(format!("cannot connect over loopback: {cause}")))
}

pub(super) fn run(
    counts: impl Iterator<Item = usize>,
    seed: u64,
    commands: Vec<Vec<String>>,
    remote: Option<PathBuf>,
    max_errors: u32,
) -> io::Result<()> {
    // Each user holds three descriptors.
    _ = getrlimit(Resource::RLIMIT_NOFILE)
        .and_then(|(_, most)| setrlimit(Resource::RLIMIT_NOFILE, most, most));
    let (host, mut random) = (Arc::new(Host::new(commands)?), Rng::with_seed(seed));
    let mut users: Vec<Arc<AtomicBool>> = Vec::new();
    for count in counts {
        users.drain(count.min(users.len())..).for_each(|leaves| leaves.store(true, Relaxed));
        while users.len() < count {
            let directory = remote.clone().filter(|_| users.len() % 3 == 2).unwrap_or_else(|| ".".into());
            let (host, random, leaves) = (Arc::clone(&host), random.fork(), Arc::default());
            users.push(Arc::clone(&leaves));
            thread::Builder::new()
                .name("user".into())
                .spawn(move || host.serve(&directory, random, &leaves))?;
        }
        thread::sleep(STEP);
        let errors = host.errors.load(Relaxed);
        if errors > max_errors {
            return Err(io::Error::other(format!(
                "the users' errors, {errors}, are over the {max_errors} allowed"
            )));
        }
    }
    Ok(())
}
