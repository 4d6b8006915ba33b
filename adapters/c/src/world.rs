//! A C world of state sync: its description, and one that a room simulates.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ffi::{c_char, c_void};
use std::sync::Arc;

use crate::boundary::{array, sized, text};
use crate::factory::{Factory, MadeWorld};
use crate::frame::FdsyncFrame;
use crate::handles::FdsyncSession;
use crate::result::FdsyncResult::FdsyncErrorArgument;
use crate::result::{Fallible, Health};
use crate::schema::{FdsyncField, NamedSchema};
use crate::store_event::OwnedStoreEvent;

/// Where a world lists its entities, with fdsync_publish.
pub struct FdsyncPublisher(());

/// From where, and how far, a member sees.
#[repr(C)]
pub struct FdsyncSight {
    /// The entity that the player controls, predicts and sees from, or FDSYNC_NO_ENTITY.
    pub own: u32,
    /// Where a member without one sees from.
    pub centre: [f32; 3],
    /// How far: up to 32,767.
    pub radius: f32,
}

/// A game of state sync, which only a host or a server simulates. It is copied when a session or a
/// server begins. A program that only joins needs none of the functions but `predict`.
///
/// The functions run on any thread, also between updates. One world is used by one thread at a time,
/// and several worlds at once. They cannot use a session or a server.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct FdsyncWorld {
    /// Set it to sizeof(FdsyncWorld), and all that you do not use to zero.
    pub size: u32,
    /// Its name and version. A room refuses a client with another.
    pub name: *const c_char,
    /// A hash of the maps and tables that the rules depend on, or 0. Likewise.
    pub assets_hash: u64,
    /// The caller's, and passed to `predict`, `create` and `destroy`. It may be NULL.
    pub user: *mut c_void,
    /// Advances the player's group by one frame on their client, ahead of the server: see
    /// fdsync_frame_group. It runs many times for each frame, so it may change nothing else. With
    /// NULL nothing moves until the server says so.
    pub predict: Option<unsafe extern "C" fn(user: *mut c_void, frame: *mut FdsyncFrame)>,
    /// Makes a world for one match, or gives NULL, which closes the room. `start` or `load` follows.
    /// With it, `destroy`, `start`, `step` and `publish` are needed.
    pub create: Option<unsafe extern "C" fn(user: *mut c_void) -> *mut c_void>,
    /// Frees one.
    pub destroy: Option<unsafe extern "C" fn(user: *mut c_void, world: *mut c_void)>,
    /// Makes the world that of frame 0.
    pub start: Option<unsafe extern "C" fn(world: *mut c_void, frame: *mut FdsyncFrame)>,
    /// Advances it by one frame. It need not be deterministic.
    pub step: Option<unsafe extern "C" fn(world: *mut c_void, frame: *mut FdsyncFrame)>,
    /// Lists its entities after each frame. One that is left out has ceased to be.
    pub publish: Option<unsafe extern "C" fn(world: *mut c_void, publisher: *mut FdsyncPublisher)>,
    /// Says what the player in a seat controls and sees, or with FDSYNC_NO_SEAT a spectator. `sight`
    /// begins as everything, with no entity of their own.
    pub sight: Option<unsafe extern "C" fn(world: *mut c_void, seat: u32, sight: *mut FdsyncSight)>,
    /// Returns false to hide an entity that is within sight, as for a fog of war.
    pub may_see: Option<unsafe extern "C" fn(world: *mut c_void, seat: u32, entity: u32) -> bool>,
    /// Returns true for an entity that a player predicts besides their own: up to 63.
    pub predicts: Option<unsafe extern "C" fn(world: *mut c_void, seat: u32, entity: u32) -> bool>,
    /// How many times nearer than it is an entity counts when more is in sight than fits: 1 to 255.
    pub importance: Option<unsafe extern "C" fn(world: *mut c_void, seat: u32, entity: u32) -> u32>,
    /// Tells it its room's name, right after `start` or `load`.
    pub enter_room: Option<unsafe extern "C" fn(world: *mut c_void, room: *const c_char)>,
    /// Tells it who has a seat: before the step in which they join, and after `start` or `load`.
    pub welcome: Option<unsafe extern "C" fn(world: *mut c_void, seat: u32, user: *const c_char)>,
    /// As in FdsyncGame, every 3 s and up to 64 MiB. With `load`, the world outlives its host or its
    /// server.
    pub save:
        Option<unsafe extern "C" fn(world: *mut c_void, buffer: *mut c_void, size: usize) -> usize>,
    /// Fills a new world with what `save` wrote, perhaps in an earlier build. False closes the room.
    pub load:
        Option<unsafe extern "C" fn(world: *mut c_void, data: *const c_void, len: usize) -> bool>,
    /// As `save`, for the record of a seat's user, such as an inventory. With `load_user`, a server
    /// keeps one for each user across its rooms.
    pub save_user: Option<
        unsafe extern "C" fn(
            world: *mut c_void,
            seat: u32,
            buffer: *mut c_void,
            size: usize,
        ) -> usize,
    >,
    /// Gives it that record soon after they join, or NULL for a new user. False puts them out.
    pub load_user: Option<
        unsafe extern "C" fn(
            world: *mut c_void,
            seat: u32,
            data: *const c_void,
            len: usize,
        ) -> bool,
    >,
    /// Lends it the room's store after each update. `room` is valid for the call, takes the
    /// fdsync_store_ calls and no others, and may write every field.
    pub visit_store: Option<unsafe extern "C" fn(world: *mut c_void, room: *mut FdsyncSession)>,
    /// The fields of the store.
    pub fields: *const FdsyncField,
    /// How many there are; 0 for no store.
    pub field_count: usize,
}

/// The assets of a [`SyncedWorld`].
pub(crate) struct WorldRules {
    /// Its `name` and `fields` dangle.
    pub(crate) functions: FdsyncWorld,
    pub(crate) name: String,
    pub(crate) fields: Arc<NamedSchema>,
    /// Nothing in a program that only joins.
    pub(crate) factory: Option<Arc<Factory>>,
    /// That of `predict`.
    pub(crate) health: Arc<Health>,
}

// SAFETY: the header says that the functions are called on any thread.
unsafe impl Send for WorldRules {}
unsafe impl Sync for WorldRules {}

impl WorldRules {
    pub(crate) unsafe fn new(world: *const FdsyncWorld) -> Fallible<Arc<Self>> {
        let it = unsafe { sized(world, "world") }?;
        let simulates = [it.destroy.is_some(), it.start.and(it.step).and(it.publish).is_some()];
        let flaw = if it.create.is_some() && simulates != [true; 2] {
            Some("a world with `create` needs destroy, start, step and publish")
        } else if it.save.is_some() != it.load.is_some() {
            Some("a world needs both of `save` and `load`, or neither")
        } else if it.save_user.is_some() != it.load_user.is_some() {
            Some("a world needs both of `save_user` and `load_user`, or neither")
        } else {
            None
        };
        flaw.map_or(Ok(()), |flaw| Err(FdsyncErrorArgument.because(flaw)))?;
        Ok(Arc::new(Self {
            functions: it,
            name: unsafe { text(it.name, "name") }?.into(),
            fields: unsafe { NamedSchema::new(array(it.fields, it.field_count, "fields")?) }?,
            factory: it.create.map(|_| Factory::new(it.user, it.create, it.destroy)).transpose()?,
            health: Arc::default(),
        }))
    }
}

/// One match's world. Whether a server keeps its users' records is part of a world's type.
pub(crate) struct SyncedWorld<const KEEPS_RECORDS: bool = false> {
    pub(crate) rules: Arc<WorldRules>,
    pub(crate) world: MadeWorld,
    pub(crate) buffer: RefCell<Vec<u8>>,
    /// The store's events that its last visit has left.
    pub(crate) unpolled: VecDeque<OwnedStoreEvent>,
}
