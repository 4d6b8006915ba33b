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

const CARD: Rectangle = area(8, 8, 132, 134);
const INNER: Rectangle = area(13, 12, 122, 126);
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
    /// Paints over the top left of a picture.
    pub fn draw<D: DrawTarget<Color = Rgb565>>(&self, target: &mut D) -> Result<(), D::Error> {
        Canvas::on(target, CARD, |canvas| {
            canvas.card(CARD, palette::TRIM);
            let mut rows = Rows { canvas, y: INNER.top_left.y };
            rows.time("network", self.network);
            rows.time("logic", self.logic);
            rows.time("drawing", self.drawing);

            let stats = &self.stats;
            let loss = stats.loss_per_mille;
            rows.figure("RTT", Millis(stats.rtt));
            rows.figure("jitter", Millis(stats.jitter));
            rows.figure("loss", format_args!("{}.{} %", loss / 10, loss % 10));
            rows.figure("input delay", stats.input_delay);
            rows.figure("buffer depth", stats.buffer_depth);
            rows.figure("predicted", stats.predicted_frames);
            rows.figure("rollbacks", stats.rollbacks);
            rows.figure("resimulated", stats.resimulated_frames);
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
        let label = Text::new(label, palette::MUTED);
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
        let bar = area(INNER.top_left.x, self.y, INNER.size.width, 2);
        self.canvas.gauge(bar, time.as_micros(), FRAME_MICROS, color);
        self.y += 5;
    }
}

struct Millis(Span);

impl fmt::Display for Millis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:02} ms", self.0.as_millis(), self.0.as_micros() % 1000 / 10)
    }
}
