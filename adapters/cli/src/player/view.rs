//! What a player sees: the lobby or the match, and the panel.

use std::convert::Infallible;

use embedded_graphics::mono_font::MonoTextStyle;
use embedded_graphics::mono_font::ascii::FONT_5X8;
use embedded_graphics::pixelcolor::Rgb565;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::Rectangle;
use embedded_graphics::text::{Alignment, Text};
use fdsync_games::arena::{self, Arena, Lobby, LobbyPlayer, Panel, Scene, Sparks};
use fdsync_smol::math::Fixed;
use fdsync_smol::{CatchUp, Client, FrameId, Seats, Span, Status};

use super::picture::{Picture, SIZE};

const KEYS: &str = "Arrows/WASD steer   Space dash   Tab panel   P pause   Esc quit";

#[derive(Default)]
pub(super) struct View {
    pub(super) sparks: Sparks,
    pub(super) panel: Panel,
    pub(super) shows_panel: bool,
    /// A bot's ball is not marked as "you".
    pub(super) is_bots: bool,
}

/// Folds a new time into one on the panel, which would flicker past reading otherwise.
pub(super) fn smooth(shown: &mut Span, measured: Span) {
    *shown = (*shown * 7 + measured) / 8;
}

impl View {
    pub(super) fn draw(
        &self,
        client: &Client<Arena>,
        picture: &mut Picture,
    ) -> Result<(), Infallible> {
        let local = if self.is_bots { Seats::NONE } else { client.seats() };
        let mut lobby = Lobby { local, banner: banner(client), ..Lobby::default() };
        for player in client.players() {
            if let Some(place) = lobby.players.get_mut(player.seat.index()) {
                *place =
                    Some(LobbyPlayer { name: Some(player.user.as_str()), ready: player.ready });
            }
        }
        if let Some(current) = client.state().filter(|_| client.status() != Status::Lobby) {
            let scene = Scene {
                // Pictures are drawn as logic frames fall due, so blending would only add lag.
                previous: current,
                current,
                blend: Fixed::ONE,
                local,
                names: lobby.players.map(|player| player?.name),
                banner: lobby.banner,
                sparks: &self.sparks,
            };
            scene.draw(picture)?;
        } else {
            lobby.needed = client.settings().map_or(0, |settings| settings.seats());
            lobby.draw(picture)?;
        }
        if self.shows_panel {
            Panel { stats: client.stats(), ..self.panel }.draw(picture)?;
        }
        let progress = client.catch_up().filter(|_| lobby.banner.is_some()).map(describe);
        caption(picture, &progress.unwrap_or_default(), KEYS)
    }
}

/// Fills the two lines under the game.
pub(super) fn caption(picture: &mut Picture, status: &str, keys: &str) -> Result<(), Infallible> {
    let corner = Point::new(0, arena::SIZE.height as i32);
    picture.fill_solid(&Rectangle::new(corner, SIZE), Rgb565::BLACK)?;
    for (text, y, color) in [(status, 9, Rgb565::WHITE), (keys, 18, Rgb565::CSS_LIGHT_SLATE_GRAY)] {
        let place = corner + Point::new(SIZE.width as i32 / 2, y);
        let style = MonoTextStyle::new(&FONT_5X8, color);
        Text::with_alignment(text, place, style, Alignment::Center).draw(picture)?;
    }
    Ok(())
}

fn describe(CatchUp { bytes_received, bytes_total, frames_behind, .. }: CatchUp) -> String {
    if bytes_received < bytes_total {
        format!("snapshot: {bytes_received} of {bytes_total} bytes")
    } else if frames_behind > 0 {
        format!("{frames_behind} frames to go")
    } else {
        "waiting for the room".into()
    }
}

fn banner(client: &Client<Arena>) -> Option<&'static str> {
    match client.status() {
        Status::Connecting => Some("Connecting"),
        // Every match begins with a moment of this.
        Status::Syncing if client.state().is_some() && client.frame() == FrameId(0) => None,
        Status::Syncing => Some("Catching up"),
        Status::Paused => Some("Paused"),
        Status::Reconnecting => Some("Reconnecting"),
        _ => None,
    }
}
