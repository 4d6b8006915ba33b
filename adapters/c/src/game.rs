//! A C game: its description, and the calls of its functions.

use std::ffi::{c_char, c_void};
use std::sync::{Arc, Mutex, OnceLock};

use fdsync_smol::{GameError, GameSpec, SchemaRef};

use crate::boundary::{array, enter, text, value};
use crate::result::FdsyncResult::*;
use crate::result::{Failure, Fallible};
use crate::schema::{FdsyncField, NamedSchema};
use crate::values::{Bytes, Controls};

/// Names the layout of this header's structs.
pub const FDSYNC_VERSION: u32 = 1;

/// A game. It is copied when a session begins.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct FdsyncGame {
    /// Set it to FDSYNC_VERSION.
    pub version: u32,
    /// Its name and version. A room refuses a client with another.
    pub name: *const c_char,
    /// A hash of the maps and tables that the rules depend on, or 0. Likewise.
    pub assets_hash: u64,
    /// The caller's, and passed to the functions below. It must outlive the session, and no other
    /// session may have it. Only these functions may change what `save` writes. It may be NULL.
    pub world: *mut c_void,
    /// Makes the world that of frame 0, whatever it held. `frame` is valid for the call.
    pub start: Option<unsafe extern "C" fn(world: *mut c_void, frame: *mut FdsyncFrame)>,
    /// Advances the world by one frame, depending on nothing but the two. Likewise.
    pub step: Option<unsafe extern "C" fn(world: *mut c_void, frame: *mut FdsyncFrame)>,
    /// Returns the size of the world's state, and writes it if that is at most `size`. Otherwise it
    /// is called again with more. The bytes are hashed, so they hold no padding and no pointer.
    pub save:
        Option<unsafe extern "C" fn(world: *mut c_void, buffer: *mut c_void, size: usize) -> usize>,
    /// Replaces the world with what `save` wrote, perhaps on another player's machine: check it,
    /// and return false to refuse it, which ends the session. `data` is valid for the call.
    pub load:
        Option<unsafe extern "C" fn(world: *mut c_void, data: *const c_void, len: usize) -> bool>,
    /// The fields of the store.
    pub fields: *const FdsyncField,
    /// How many there are; 0 for no store.
    pub field_count: usize,
}

/// One logic frame, lent to `start` or `step` for that call. Sets of seats have bit N for seat N.
#[repr(C)]
pub struct FdsyncFrame {
    /// Its number: 0 in `start`.
    pub id: u32,
    /// Logic frames a second.
    pub rate: u32,
    /// The seats whose players are in the match.
    pub seats: u32,
    /// Those who enter the match in this frame, or return to it. In `start`, everyone.
    pub joined: u32,
    /// Those who were in the frame before and are not in this one.
    pub left: u32,
    /// The library's.
    pub inner: *mut c_void,
    /// Those of `joined` who are the user that had their seat last in this match.
    pub returned: u32,
}

/// The assets of a [`CWorld`].
pub(crate) struct CGame {
    fingerprint: u64,
    world: *mut c_void,
    start: unsafe extern "C" fn(*mut c_void, *mut FdsyncFrame),
    step: unsafe extern "C" fn(*mut c_void, *mut FdsyncFrame),
    save: unsafe extern "C" fn(*mut c_void, *mut c_void, usize) -> usize,
    load: unsafe extern "C" fn(*mut c_void, *const c_void, usize) -> bool,
    max_snapshot: usize,
    held: Mutex<WorldBytes>,
    failure: OnceLock<Failure>,
    pub(crate) fields: NamedSchema,
}

// SAFETY: `world` is only passed to the game's functions, under the session's lock. The session's
// background thread never calls them.
unsafe impl Send for CGame {}
unsafe impl Sync for CGame {}

#[derive(Default)]
struct WorldBytes {
    /// What the world last saved or loaded, unless it has changed since.
    state: Option<Bytes>,
    buffer: Vec<u8>,
}

impl CGame {
    pub(crate) unsafe fn new(game: *const FdsyncGame, max_snapshot: u32) -> Fallible<Arc<Self>> {
        // First and alone, since another version's struct may be shorter.
        let version = *unsafe { value(game.cast::<u32>(), "game") }?;
        if version != FDSYNC_VERSION {
            let cause = format!("the game's `version` is {version}, and must be FDSYNC_VERSION");
            return Err(FdsyncErrorArgument.because(cause));
        }
        let game = unsafe { *game };
        let (Some(start), Some(step), Some(save), Some(load)) =
            (game.start, game.step, game.save, game.load)
        else {
            return Err(FdsyncErrorArgument.because("a game needs start, step, save and load"));
        };
        let name = unsafe { text(game.name, "name") }?;
        Ok(Arc::new(Self {
            fingerprint: xxhash_rust::xxh3::xxh3_64_with_seed(name.as_bytes(), game.assets_hash),
            world: game.world,
            start,
            step,
            save,
            load,
            max_snapshot: max_snapshot as usize,
            held: Mutex::default(),
            failure: OnceLock::new(),
            fields: unsafe { NamedSchema::new(array(game.fields, game.field_count, "fields")?) }?,
        }))
    }

    /// Fails if the game has ever failed.
    pub(crate) fn check(&self) -> Fallible {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// The world's state, which costs nothing if it has been saved already.
    pub(crate) fn state(&self) -> Result<Bytes, GameError> {
        self.attempt(|held| held.state.clone().map_or_else(|| self.save(held), Ok))
    }

    pub(crate) unsafe fn start(&self, frame: *mut FdsyncFrame) -> Result<(), GameError> {
        self.change(|| unsafe { (self.start)(self.world, frame) })
    }

    pub(crate) unsafe fn step(&self, frame: *mut FdsyncFrame) -> Result<(), GameError> {
        self.change(|| unsafe { (self.step)(self.world, frame) })
    }

    /// Costs nothing if the world has that state already.
    pub(crate) fn restore(&self, state: &Bytes) -> Result<(), GameError> {
        self.attempt(|held| self.load(held, state))
    }

    /// After one failure the game is not called again.
    fn attempt<T>(&self, act: impl FnOnce(&mut WorldBytes) -> Fallible<T>) -> Result<T, GameError> {
        let result = self.check().and_then(|()| act(&mut *enter(&self.held)?));
        result.map_err(|failure| {
            self.failure.get_or_init(|| failure);
            GameError
        })
    }

    fn change(&self, change: impl FnOnce()) -> Result<(), GameError> {
        self.attempt(|held| {
            held.state = None;
            change();
            Ok(())
        })
    }

    fn load(&self, held: &mut WorldBytes, state: &Bytes) -> Fallible {
        if held.state.as_ref().is_some_and(|held| Arc::ptr_eq(&held.0, &state.0)) {
            return Ok(());
        }
        held.state = Some(state.clone());
        let len = state.0.len();
        if unsafe { (self.load)(self.world, state.0.as_ptr().cast(), len) } {
            return Ok(());
        }
        Err(FdsyncErrorLoad.because(format_args!("the game's `load` refused {len} bytes")))
    }

    fn save(&self, WorldBytes { state, buffer }: &mut WorldBytes) -> Fallible<Bytes> {
        let save = |buffer: &mut [u8]| unsafe {
            (self.save)(self.world, buffer.as_mut_ptr().cast(), buffer.len())
        };
        let mut len = save(buffer);
        if (buffer.len() + 1..=self.max_snapshot).contains(&len) {
            buffer.resize(len, 0);
            len = save(buffer);
        }
        let saved = buffer.get(..len).ok_or_else(|| {
            let max = self.max_snapshot;
            let cause =
                format!("`save` wants {len} bytes, and FDSYNC_CLIENT_MAX_SNAPSHOT is {max}");
            FdsyncErrorTooLarge.because(cause)
        })?;
        Ok(state.insert(saved.into()).clone())
    }
}

/// Stands for the world, which is in the C program's memory.
#[derive(Clone)]
pub(crate) struct CWorld;

impl GameSpec for CWorld {
    type Input = Controls;
    type Command = Bytes;
    type Effect = Bytes;
    type Assets = Arc<CGame>;
    type Choice = Bytes;
    type Outcome = Bytes;

    /// The game's own name is in its hash. No Rust game is then taken for it, whose bytes differ.
    fn name(_: &Arc<CGame>) -> &str {
        "C game 1"
    }

    fn assets_hash(game: &Arc<CGame>) -> u64 {
        game.fingerprint
    }

    fn schema(game: &Arc<CGame>) -> SchemaRef<'_> {
        (&game.fields.schema).into()
    }
}
