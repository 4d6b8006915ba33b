//! The program's way to make a world for each room, and to destroy it.

use std::ffi::c_void;
use std::sync::Arc;

use crate::boundary::in_world;
use crate::result::Fallible;
use crate::result::FdsyncResult::{FdsyncErrorArgument, FdsyncErrorGame};

pub(crate) struct Factory {
    user: *mut c_void,
    create: unsafe extern "C" fn(*mut c_void) -> *mut c_void,
    destroy: unsafe extern "C" fn(*mut c_void, *mut c_void),
}

// SAFETY: the header says that the two functions are called on any thread.
unsafe impl Send for Factory {}
unsafe impl Sync for Factory {}

/// A world in the program's memory, which is destroyed with this.
pub(crate) struct MadeWorld {
    pub(crate) pointer: *mut c_void,
    factory: Arc<Factory>,
}

// SAFETY: the header says that a world is used by any thread, one at a time.
unsafe impl Send for MadeWorld {}

impl Factory {
    pub(crate) fn new(
        user: *mut c_void,
        create: Option<unsafe extern "C" fn(*mut c_void) -> *mut c_void>,
        destroy: Option<unsafe extern "C" fn(*mut c_void, *mut c_void)>,
    ) -> Fallible<Arc<Self>> {
        let both = create.zip(destroy).map(|(create, destroy)| Self { user, create, destroy });
        let missing = || FdsyncErrorArgument.because("it needs `create` and `destroy`");
        both.map(Arc::new).ok_or_else(missing)
    }

    pub(crate) fn make(self: &Arc<Self>) -> Fallible<MadeWorld> {
        let pointer = in_world(|| unsafe { (self.create)(self.user) });
        if pointer.is_null() {
            return Err(FdsyncErrorGame.because("`create` gave NULL"));
        }
        Ok(MadeWorld { pointer, factory: Arc::clone(self) })
    }
}

impl Drop for MadeWorld {
    fn drop(&mut self) {
        in_world(|| unsafe { (self.factory.destroy)(self.factory.user, self.pointer) });
    }
}
