//! Turns states into pixels, the same for a window, a file and an LCD.

mod compose;
mod field;
mod layout;
mod lobby;
mod panel;
mod paths;
mod scene;
mod scoreboard;
mod sparks;

pub use lobby::{Lobby, LobbyPlayer};
pub use panel::Panel;
pub use paths::Paths;
pub use scene::Scene;
pub use sparks::Sparks;

pub use crate::paint::SIZE;
use crate::paint::{SCREEN, area, canvas, palette, text};
