//! The figures behind a match, in a corner of the picture.

use core::fmt;

use embedded_graphics::pixelcolor::Rgb565;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::Rectangle;
use fdsync_core::{ClientStats, Span};

use super::canvas::Canvas;
use super::text::Text;
use super::{area, palette};
use crate::arena::RATE;

/// Beside the field, so that one can play with it open, and below the scores of four players.
const CARD: Rectangle = area(241, 129, 79, 111);
const INNER: Rectangle = area(244, 131, 73, 107);
const FRAME_MICROS: u32 = 1_000_000 / RATE as u32;

/// Where the time of a picture goes, and how the connection is doing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Panel {
    /// The client's figures.
    pub stats: ClientStats,
    /// Time per picture spent on sending and receiving.
    pub network: Span,
    /// Time per picture spent on logic frames, rollbacks included.
    pub logic: Span,
    /// Time per picture spent on drawing.
    pub drawing: Span,
}

impl Panel {
    /// Paints over the bottom right of a picture.
    pub fn draw<D: DrawTarget<Color = Rgb565>>(&self, target: &mut D) -> Result<(), D::Error> {
        Canvas::on(target, CARD, |canvas| {
            canvas.card(CARD, palette::TRIM);
            let mut rows = Rows { canvas, y: INNER.top_left.y };
            rows.time("net", self.network);
            rows.time("logic", self.logic);
            rows.time("draw", self.drawing);

            let stats = &self.stats;
            let loss = stats.loss_per_mille;
            rows.figure("RTT", Millis(stats.rtt));
            rows.figure("loss", format_args!("{}.{}%", loss / 10, loss % 10));
            rows.figure("delay", stats.input_delay);
            rows.figure("buffer", stats.buffer_depth);
            rows.figure("predicted", stats.predicted_frames);
            // The count outgrows the rest of the line within a minute.
            rows.figure("rollbacks", "");
            rows.figure("", stats.rollbacks);
        })
    }
}

struct Rows<'a, 'b> {
    canvas: &'a mut Canvas<'b>,
    y: i32,
}

impl Rows<'_, '_> {
    fn figure(&mut self, label: &str, value: impl fmt::Display) {
        let (left, width) = (Point::new(INNER.top_left.x, self.y), INNER.size.width);
        let label = Text::plain(label, palette::MUTED);
        label.draw(self.canvas, left);
        let value =
            Text::new(value, palette::BRIGHT).cut_to(width.saturating_sub(label.width() + 4));
        value.draw_before(self.canvas, left + Size::new(width + 1, 0));
        self.y += 10;
    }

    /// A figure over a bar that shows it as a share of one frame.
    fn time(&mut self, label: &str, time: Span) {
        self.figure(label, Millis(time));
        let color = if time.as_micros() < u64::from(FRAME_MICROS) {
            palette::GOOD
        } else {
            palette::DANGER
        };
        let bar = area(INNER.top_left.x, self.y, INNER.size.width, 1);
        self.canvas.gauge(bar, time.as_micros(), FRAME_MICROS, color);
        self.y += 2;
    }
}

/// A time in milliseconds, to three digits.
struct Millis(Span);

impl fmt::Display for Millis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let micros = self.0.as_micros() % 1000;
        match self.0.as_millis() {
            whole @ 0..10 => write!(f, "{whole}.{:02}ms", micros / 10),
            whole @ 10..100 => write!(f, "{whole}.{}ms", micros / 100),
            whole => write!(f, "{whole}ms"),
        }
    }
}
