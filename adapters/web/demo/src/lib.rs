//! The demo games for `page/`, which gives them its canvas, its keys and its pointer.

#![forbid(unsafe_code)]

mod arena;
mod canvas;
mod player;
mod whiteboard;

pub use arena::ArenaPlayer;
pub use whiteboard::WhiteboardPlayer;
