//! FDSync for engines in C, C++ and C#. `include/fdsync.h` is made from this crate, so the comments
//! on what it exports speak C.
//!
//! | Module | Job |
//! |---|---|
//! | `result`, `boundary` | Error codes; checking pointers and stopping panics |
//! | `values`, `schema`, `game`, `frame`, `rollback` | A C game as a `Rollback` game, and what its functions see |
//! | `options`, `open` | Settings, tokens and the ways to begin |
//! | `guest`, `room_list`, `lobby` | The ways in through a lobby service, and what a room's owner can do |
//! | `session`, `play`, `event`, `store`, `store_event` | The game loop's side |

#![expect(unreachable_pub, reason = "cbindgen exports only what is `pub`")]
#![expect(clippy::enum_variant_names, reason = "C has one namespace for all variants")]

mod boundary;
mod event;
mod frame;
mod game;
mod guest;
mod lobby;
mod open;
mod options;
mod play;
mod result;
mod rollback;
mod room_list;
mod schema;
mod session;
mod store;
mod store_event;
mod values;
