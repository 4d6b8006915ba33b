//! The window and its keyboard.

use fdsync_smol::{Seat, Status};
use minifb::{Key, WindowOptions};
use tumble::{Controls, Tumble};

use crate::draw;
use crate::picture::{HEIGHT, Picture, WIDTH};

pub struct Window {
    window: minifb::Window,
    picture: Picture,
}

impl Window {
    pub fn open() -> Result<Self, minifb::Error> {
        let mut window: minifb::Window =
            minifb::Window::new("Tumble", WIDTH, HEIGHT, WindowOptions::default())?;
        // The session paces the loop.
        window.set_target_fps(0);
        Ok(Self { window, picture: Picture::new() })
    }

    pub fn is_open(&self) -> bool {
        self.window.is_open() && !self.window.is_key_down(Key::Escape)
    }

    pub fn controls(&self) -> Controls {
        let held = |key: Key| i8::from(self.window.is_key_down(key));
        Controls {
            x: held(Key::Right) - held(Key::Left),
            y: held(Key::Up) - held(Key::Down),
            blasts: self.window.is_key_down(Key::Space),
        }
    }

    pub fn show(
        &mut self,
        game: Option<&Tumble>,
        own: Option<Seat>,
        status: Status,
    ) -> Result<(), minifb::Error> {
        draw::scene(&mut self.picture, game, own, status);
        self.window.update_with_buffer(self.picture.pixels(), WIDTH, HEIGHT)
    }
}
