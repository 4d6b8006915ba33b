//! What a page does for either game.

use std::convert::Infallible;

use embedded_graphics::prelude::Size;
use fdsync_web::{Client, Event, FrameId, Session, Simulation};
use wasm_bindgen::prelude::*;
use web_sys::HtmlCanvasElement;

use crate::canvas::Canvas;

pub(crate) struct Player<S: Simulation> {
    pub(crate) session: Session<S>,
    canvas: Canvas,
    /// The last confirmed frame and its hash.
    confirmed: Option<(FrameId, u64)>,
}

impl<S: Simulation<Assets = (), Choice = ()>> Player<S> {
    pub(crate) fn join(
        canvas: &HtmlCanvasElement,
        size: Size,
        mut session: Session<S>,
    ) -> Result<Self, JsError> {
        session.client().ready(&())?;
        Ok(Self { session, canvas: Canvas::new(canvas, size)?, confirmed: None })
    }

    /// Runs the frames that are due. It fails once the player is out of the room.
    pub(crate) fn update(&mut self, mut notice: impl FnMut(&Event<S>)) -> Result<(), JsError> {
        let mut client = self.session.update();
        while let Some(event) = client.poll_event() {
            match event {
                Event::Disconnected(reason) => return Err(reason.into()),
                Event::MatchEnded { .. } | Event::MatchLost if !client.seats().is_empty() => {
                    client.ready(&())?;
                }
                _ => notice(&event),
            }
        }
        while let Some(frame) = client.poll_confirmed() {
            self.confirmed = Some((frame.id(), frame.hash()));
        }
        Ok(())
    }

    /// Returns a line on how things stand.
    pub(crate) fn draw(
        &mut self,
        paint: impl FnOnce(&mut Client<S>, &mut Canvas) -> Result<(), Infallible>,
    ) -> Result<String, JsValue> {
        let mut client = self.session.client();
        let Ok(()) = paint(&mut client, &mut self.canvas);
        self.canvas.show()?;
        let (status, stats) = (client.status(), client.stats());
        let Some((frame, hash)) = self.confirmed else { return Ok(format!("{status:?}")) };
        Ok(format!(
            "{status:?} · frame {frame} · hash {hash:016x} · ping {} ms · reconnects {} · snapshots {} · desyncs {}",
            stats.rtt.as_millis(),
            stats.reconnects,
            stats.restores,
            stats.desyncs
        ))
    }
}
