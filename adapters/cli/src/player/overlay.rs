//! What a player sees of any game: its picture, the panel and a caption.

use embedded_graphics::mono_font::MonoTextStyle;
use embedded_graphics::mono_font::ascii::FONT_5X8;
use embedded_graphics::pixelcolor::Rgb565;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::Rectangle;
use embedded_graphics::text::{Alignment, Text};
use fdsync_games::arena::{self, Panel, Paths};
use fdsync_smol::{CatchUp, Client, FrameId, RoomCode, Span, Status};

use crate::games::{Drawn, Frontend};
use crate::window::{Picture, SIZE};

#[derive(Default)]
pub(super) struct Overlay {
    pub(super) panel: Panel,
    pub(super) shows_panel: bool,
    pub(super) code: Option<RoomCode>,
    pub(super) uses_relay: bool,
}

/// Folds a new time into one on the panel, which would flicker past reading otherwise.
pub(super) fn smooth(shown: &mut Span, measured: Span) {
    *shown = (*shown * 7 + measured) / 8;
}

impl Overlay {
    pub(super) fn draw<F: Frontend>(
        &self,
        frontend: &F,
        client: &mut Client<F::Game>,
        picture: &mut Picture,
    ) -> Drawn {
        frontend.draw(client, picture)?;
        if self.shows_panel {
            Panel { stats: client.stats(), ..self.panel }.draw(picture)?;
            let others = client.players().filter(|it| !client.seats().contains(it.seat));
            let others = others.map(|it| (it.seat, it.name, client.direct_rtt(it.seat)));
            Paths::new(others, self.uses_relay).draw(picture)?;
        }
        // Every match begins with a moment of catching up.
        let is_starting = client.has_frame() && client.frame() == FrameId(0);
        let is_behind = client.status() != Status::Playing && !is_starting;
        let progress = client.catch_up().filter(|_| is_behind).map(describe);
        let code = self.code.as_ref().map(|code| format!("Room code: {code}"));
        caption(picture, &progress.or(code).unwrap_or_default(), F::KEYS)
    }
}

/// Fills the two lines under the game.
pub(super) fn caption(picture: &mut Picture, status: &str, keys: &str) -> Drawn {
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
