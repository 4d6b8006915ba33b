//! The colours.

use embedded_graphics::pixelcolor::Rgb565;
use embedded_graphics::prelude::RgbColor;
use fdsync_core::Seat;

pub(crate) const NIGHT: Rgb565 = rgb(0x0c0e18);
pub(crate) const FLOOR: Rgb565 = rgb(0x182038);
pub(crate) const GRID: Rgb565 = rgb(0x222c48);
pub(crate) const TRIM: Rgb565 = rgb(0x48587f);
pub(crate) const MUTED: Rgb565 = rgb(0x8894b8);
pub(crate) const STEEL: Rgb565 = rgb(0xc8d0e0);
pub(crate) const BRIGHT: Rgb565 = rgb(0xffffff);
pub(crate) const LAVA: Rgb565 = rgb(0xa82014);
pub(crate) const DANGER: Rgb565 = rgb(0xf04420);
pub(crate) const GLOW: Rgb565 = rgb(0xffc040);
pub(crate) const GOOD: Rgb565 = rgb(0x60e080);

/// None is red, which means danger.
const SEATS: [Rgb565; 8] = [
    rgb(0x38c8ff),
    rgb(0xffdc38),
    rgb(0xff70c0),
    rgb(0x68e058),
    rgb(0xa880ff),
    rgb(0xff9848),
    rgb(0xa8ffe8),
    rgb(0x5078ff),
];

pub(crate) fn of_seat(seat: Seat) -> Rgb565 {
    SEATS.get(seat.index()).copied().unwrap_or(MUTED)
}

/// Halfway between two colours. It stands in for transparency, which needs a frame buffer.
pub(crate) fn mix(a: Rgb565, b: Rgb565) -> Rgb565 {
    Rgb565::new(a.r().midpoint(b.r()), a.g().midpoint(b.g()), a.b().midpoint(b.b()))
}

pub(crate) const fn rgb(hex: u32) -> Rgb565 {
    let [_, red, green, blue] = hex.to_be_bytes();
    Rgb565::new(red >> 3, green >> 2, blue >> 3)
}
