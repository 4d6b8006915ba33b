//! The listed rooms of a lobby service.

use std::ffi::{CString, c_char};
use std::sync::Mutex;

use fdsync_smol::RoomList;

use crate::boundary::{call, enter, out, text, value};
use crate::game::{CGame, CWorld, FdsyncGame};
use crate::guest::{FdsyncProperty, pairs};
use crate::result::FdsyncResult::{self, FdsyncErrorBusy};
use crate::result::{NOTHING, c_text};

/// A search for rooms, and what it has found.
pub struct FdsyncRoomList(Mutex<ListState>);

struct ListState {
    list: RoomList,
    /// They point into the next two.
    rooms: Option<Vec<FdsyncListedRoom>>,
    properties: Vec<Vec<FdsyncProperty>>,
    texts: Vec<CString>,
}

/// A room that anyone may join. Its pointers are valid until fdsync_free_rooms.
#[repr(C)]
pub struct FdsyncListedRoom {
    /// What to join it with.
    pub code: *const c_char,
    /// What its creator says of it, which nobody has checked.
    pub properties: *const FdsyncProperty,
    /// How many those are.
    pub property_count: usize,
    /// How many seats it has.
    pub seats: u32,
    /// How many of them a newcomer could take.
    pub free_seats: u32,
    /// Whether a match runs.
    pub is_playing: bool,
}

/// Begins to look for up to 50 rooms of the game that have every property of `filter`. `server` is
/// as in FdsyncGuest. `*list` is the caller's to free with fdsync_free_rooms, and NULL after an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_list_rooms(
    game: *const FdsyncGame,
    server: *const c_char,
    filter: *const FdsyncProperty,
    filter_count: usize,
    list: *mut *mut FdsyncRoomList,
) -> FdsyncResult {
    call(|| unsafe {
        out(list, "list")?(std::ptr::null_mut());
        let search = RoomList::new::<CWorld>(
            text(server, "server")?,
            &CGame::new(game, 64)?,
            &pairs(filter, filter_count)?,
        )?;
        let state =
            ListState { list: search, rooms: None, properties: Vec::new(), texts: Vec::new() };
        list.write(Box::into_raw(Box::new(FdsyncRoomList(Mutex::new(state)))));
        Ok(())
    })
}

/// Gives the rooms, or FDSYNC_NONE until the server has answered. It never waits, so call it once
/// per rendered frame.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_poll_rooms(
    list: *mut FdsyncRoomList,
    rooms: *mut *const FdsyncListedRoom,
    count: *mut usize,
) -> FdsyncResult {
    call(|| {
        let (give_rooms, give_count) = unsafe { (out(rooms, "rooms")?, out(count, "count")?) };
        let ListState { list, rooms, properties, texts } =
            &mut *enter(&unsafe { value(list, "list") }?.0)?;
        let found = list.poll().ok_or(NOTHING)??;
        let mut keep = |text: &str| texts.push_mut(c_text(text)).as_ptr();
        let lend = found.iter().map(|room| {
            let own = room
                .properties
                .iter()
                .map(|it| FdsyncProperty { name: keep(it.0), value: keep(it.1) });
            let own = properties.push_mut(own.collect());
            FdsyncListedRoom {
                code: keep(&room.code.to_string()),
                properties: own.as_ptr(),
                property_count: own.len(),
                seats: room.seats.into(),
                free_seats: room.free_seats.into(),
                is_playing: room.is_playing,
            }
        });
        let rooms = rooms.get_or_insert_with(|| lend.collect());
        give_rooms(rooms.as_ptr());
        give_count(rooms.len());
        Ok(())
    })
}

/// Ends a search, and frees what it has handed out. NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_free_rooms(list: *mut FdsyncRoomList) -> FdsyncResult {
    call(|| {
        let Some(handle) = (unsafe { list.as_ref() }) else { return Ok(()) };
        match enter(&handle.0).map(drop) {
            Err(failure) if failure.code == FdsyncErrorBusy => return Err(failure),
            _ => drop(unsafe { Box::from_raw(list) }),
        }
        Ok(())
    })
}
