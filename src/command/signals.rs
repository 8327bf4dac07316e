//! Catches Ctrl-C and termination signals, so that a run can save its state before it stops.

use std::sync::atomic::{AtomicBool, Ordering};

/// The exit status of a command that was interrupted.
pub const STATUS: u8 = 130;

static ASKED: AtomicBool = AtomicBool::new(false);

/// Whether a stop signal has arrived since [`catch`] was called.
pub fn asked_to_stop() -> bool {
    ASKED.load(Ordering::Relaxed)
}

/// Installs handlers so that the first stop signal only sets a flag, and a second one ends the process immediately. A
/// signal that the parent process set to be ignored, as `nohup` does, stays ignored.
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

/// Installs a handler so that the first Ctrl-C only sets a flag, and a second one ends the process immediately.
#[cfg(not(unix))]
pub fn catch() {
    // Only the first call can set the handler.
    _ = ctrlc::set_handler(|| {
        if ASKED.swap(true, Ordering::Relaxed) {
            std::process::exit(STATUS.into());
        }
    });
}
