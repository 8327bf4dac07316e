//! Letting a run save itself when it is asked to stop.

use std::sync::atomic::{AtomicBool, Ordering};

/// The exit status of a command that was interrupted.
pub const STATUS: u8 = 130;

static ASKED: AtomicBool = AtomicBool::new(false);

/// Whether a request to stop has come since [`catch`].
pub fn asked_to_stop() -> bool {
    ASKED.load(Ordering::Relaxed)
}

/// From now on, a first request to stop is only noted, and a second ends the process at once.
/// A signal that the parent had set to be ignored, as `nohup` does, stays ignored.
#[cfg(unix)]
pub fn catch() {
    extern "C" fn note(_: libc::c_int) {
        if ASKED.swap(true, Ordering::Relaxed) {
            // SAFETY: `_exit` may be called from a signal handler.
            unsafe { libc::_exit(STATUS.into()) }
        }
    }
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        // SAFETY: zeros are a valid `sigaction`, and `note` does only what a signal handler may.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            if action.sa_sigaction != libc::SIG_IGN {
                action.sa_sigaction = note as extern "C" fn(libc::c_int) as libc::sighandler_t;
                action.sa_flags = libc::SA_RESTART;
                libc::sigaction(signal, &action, std::ptr::null_mut());
            }
        }
    }
}

/// From now on, a first Ctrl-C is only noted, and a second ends the process at once.
#[cfg(not(unix))]
pub fn catch() {
    // Only the first call can set the handler.
    _ = ctrlc::set_handler(|| {
        if ASKED.swap(true, Ordering::Relaxed) {
            std::process::exit(STATUS.into());
        }
    });
}
