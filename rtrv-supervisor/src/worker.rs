//! A thread that ends with its owner.

use std::io;
use std::thread::{Builder, JoinHandle};

/// Dropping it asks the thread to end, and waits for that.
pub(crate) struct Worker(Option<(JoinHandle<()>, Stop)>);

type Stop = Box<dyn FnOnce() + Send>;

impl Worker {
    pub(crate) fn spawn(
        name: &str,
        work: impl FnOnce() + Send + 'static,
        stop: impl FnOnce() + Send + 'static,
    ) -> io::Result<Self> {
        Ok(Self(Some((spawn(name, work)?, Box::new(stop)))))
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if let Some((thread, stop)) = self.0.take() {
            stop();
            _ = thread.join();
        }
    }
}

pub(crate) fn spawn<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<JoinHandle<T>> {
    Builder::new().name(name.to_owned()).spawn(work)
}
