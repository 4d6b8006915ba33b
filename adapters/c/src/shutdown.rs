//! Ending all that the library does, before a program reloads its scripts or the library itself.

use crate::boundary::call;
use crate::handles;
use crate::result::FdsyncResult;

/// Frees every session, search and server that is open, the newest first, as their own functions
/// would. Afterwards no function of the program's is called, and new ones can be opened. Call it
/// before scripts are reloaded. After FDSYNC_ERROR_BUSY those that were in use are left.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_free_all() -> FdsyncResult {
    call(handles::release_all)
}

/// As fdsync_free_all, and then ends the library's last thread. After FDSYNC_OK, dlclose unloads the
/// library, and nothing can be opened until it has been loaded anew. No other thread may be in a call.
///
/// It gives FDSYNC_ERROR_TIMED_OUT if a name lookup or a disk holds a thread for over 5 s. Call it
/// again then. Only the shared library on Linux with glibc can end that last thread. Any other gives
/// FDSYNC_NONE once all is freed, goes on working, and must stay loaded.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_shutdown() -> FdsyncResult {
    call(|| {
        handles::release_all()?;
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        if glibc::fdsync_private_is_shared() {
            handles::close();
            return glibc::end_threads();
        }
        Err(crate::result::NOTHING)
    })
}

/// cbindgen:ignore
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod glibc {
    use std::panic::resume_unwind;
    use std::pin::Pin;
    use std::sync::Arc;
    use std::task::{Context, Wake, Waker};
    use std::thread;
    use std::time::{Duration, Instant};

    use async_io::Timer;

    use crate::result::Fallible;
    use crate::result::FdsyncResult::FdsyncErrorTimedOut;

    const PATIENCE: Duration = Duration::from_secs(5);
    const STEP: Duration = Duration::from_millis(2);

    unsafe extern "C" {
        pub(super) safe fn fdsync_private_is_shared() -> bool;
        safe fn fdsync_private_let_go() -> bool;
    }

    /// async-io has no call that ends its thread, so a waker unwinds it. It catches that, but not the
    /// second unwinding when it drops what it has caught. If a later version does, the thread stays,
    /// and so does the library.
    struct EndReactor;

    struct UnwindAgain;

    impl Wake for EndReactor {
        fn wake(self: Arc<Self>) {
            if thread::current().name() == Some("async-io") {
                resume_unwind(Box::new(UnwindAgain));
            }
        }
    }

    impl Drop for UnwindAgain {
        fn drop(&mut self) {
            resume_unwind(Box::new(()));
        }
    }

    pub(super) fn end_threads() -> Fallible {
        let (waker, began) = (Waker::from(Arc::new(EndReactor)), Instant::now());
        while !fdsync_private_let_go() {
            if began.elapsed() > PATIENCE {
                return Err(FdsyncErrorTimedOut.because("a thread of the library has not ended"));
            }
            let mut timer = Timer::after(STEP);
            let _ = Pin::new(&mut timer).poll(&mut Context::from_waker(&waker));
            thread::sleep(5 * STEP);
        }
        Ok(())
    }
}
