//! Where work runs: its device, long jobs that Ctrl-C can stop, and state that must not cross a fork.

use crate::errors::guarded;
use pyo3::prelude::*;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::Duration;
use tangentprop::{Device, Error};

/// How often Python gets to handle signals and show progress.
const POLL: Duration = Duration::from_millis(100);
/// A job that is asked to stop gets this long to do so, and is then left to end by itself.
const GRACE: Duration = Duration::from_millis(500);

/// A device's name, and the most threads to use.
#[derive(Clone, FromPyObject, PartialEq)]
pub struct Place(String, usize);

impl Place {
    pub fn device(&self) -> tangentprop::Result<Device> {
        Ok(Device::named(&self.0)?.with_threads(self.1))
    }
}

/// What a job shares with the thread that waits for it.
#[derive(Default)]
pub struct Watch {
    is_stopped: AtomicBool,
    /// The job's stage, and the share of it that is done.
    progress: Mutex<(&'static str, f64)>,
}

impl Watch {
    /// Reports progress. It fails if the job is to stop.
    pub fn report(&self, stage: &'static str, share: f64) -> tangentprop::Result<()> {
        *self.progress.lock().unwrap_or_else(PoisonError::into_inner) = (stage, share);
        if self.is_stopped.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }
}

/// Runs a job on a thread of its own, while this one handles signals and calls `show(stage, share)`.
pub fn watched<T: Send + 'static>(
    show: &Bound<PyAny>,
    job: impl FnOnce(&Watch) -> tangentprop::Result<T> + Send + 'static,
) -> PyResult<T> {
    let (py, watch, (sender, mut receiver)) = (show.py(), Arc::new(Watch::default()), mpsc::channel());
    let theirs = Arc::clone(&watch);
    // Nobody listens if the job was given up.
    std::thread::Builder::new().spawn(move || _ = sender.send(guarded(|| job(&theirs))))?;
    let mut wait = |time| {
        let receiver = &mut receiver;
        py.detach(move || receiver.recv_timeout(time).ok())
    };
    loop {
        if let Some(outcome) = wait(POLL) {
            return outcome;
        }
        let progress = *watch.progress.lock().unwrap_or_else(PoisonError::into_inner);
        if let Err(error) = py.check_signals().and_then(|()| show.call1(progress)) {
            watch.is_stopped.store(true, Ordering::Relaxed);
            wait(GRACE);
            return Err(error);
        }
    }
}

/// A copy of something that has been made ready for one place, in one process.
pub struct Ready<T>(Mutex<Option<(Place, u32, Arc<T>)>>);

impl<T> Ready<T> {
    pub fn none() -> Self {
        Self(Mutex::new(None))
    }

    /// The copy for this place, which `make` gives if there is none. Hold the GIL, so that no fork comes in between.
    pub fn get(&self, _: Python, place: Place, make: impl FnOnce(&Device) -> T) -> PyResult<Arc<T>> {
        let (mut kept, process) = (self.0.lock().unwrap_or_else(PoisonError::into_inner), std::process::id());
        if let Some((.., ready)) = kept.as_ref().filter(|kept| kept.0 == place && kept.1 == process) {
            return Ok(Arc::clone(ready));
        }
        let ready = Arc::new(guarded(|| Ok(make(&place.device()?)))?);
        release(kept.replace((place, process, Arc::clone(&ready))));
        Ok(ready)
    }
}

impl<T> Drop for Ready<T> {
    fn drop(&mut self) {
        release(self.0.get_mut().unwrap_or_else(PoisonError::into_inner).take());
    }
}

/// A forked process lacks its parent's threads, and dropping a copy would wait for them.
fn release<T>(kept: Option<(Place, u32, Arc<T>)>) {
    std::mem::forget(kept.filter(|kept| kept.1 != std::process::id()));
}
