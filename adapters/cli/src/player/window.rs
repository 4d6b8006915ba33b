//! A window and its keyboard.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;

use fdsync_games::arena::{Controls, Direction};
use minifb::{InputCallback, Key, ScaleMode, WindowOptions};

use super::picture::{HEIGHT, Picture, SCALE, WIDTH};
use crate::Fallible;

pub(super) struct Window {
    window: minifb::Window,
    keyboard: Keyboard,
}

/// What the keys have asked for since the last picture.
#[derive(Default)]
pub(super) struct Wishes {
    pub(super) controls: Controls,
    pub(super) toggles_panel: bool,
    pub(super) toggles_pause: bool,
    pub(super) quits: bool,
    pub(super) tapped: HashSet<Key>,
}

/// minifb's own key states miss a tap that begins and ends between two pictures.
#[derive(Clone, Default)]
struct Keyboard(Rc<RefCell<Keys>>);

#[derive(Default)]
struct Keys {
    held: HashSet<Key>,
    tapped: HashSet<Key>,
}

impl InputCallback for Keyboard {
    fn add_char(&mut self, _: u32) {}

    fn set_key_state(&mut self, key: Key, is_down: bool) {
        let keys = &mut *self.0.borrow_mut();
        if !is_down {
            keys.held.remove(&key);
        } else if keys.held.insert(key) {
            keys.tapped.insert(key);
        }
    }
}

impl Window {
    pub(super) fn open() -> Result<Self, minifb::Error> {
        let scale_mode = ScaleMode::AspectRatioStretch;
        let options = WindowOptions { resize: true, scale_mode, ..WindowOptions::default() };
        let mut window =
            minifb::Window::new("FDSync arena", WIDTH * SCALE, HEIGHT * SCALE, options)?;
        // The session paces the loop.
        window.set_target_fps(0);
        let keyboard = Keyboard::default();
        window.set_input_callback(Box::new(keyboard.clone()));
        Ok(Self { window, keyboard })
    }

    pub(super) fn take_wishes(&mut self) -> Wishes {
        // Showing a picture reads the keys too, but that was before the wait for this frame.
        self.window.update();
        let Keys { held, tapped } = &mut *self.keyboard.0.borrow_mut();
        let either =
            |keys: [Key; 2]| keys.iter().any(|key| held.contains(key) || tapped.contains(key));
        let direction = Direction::from_keys(
            either([Key::Left, Key::A]),
            either([Key::Right, Key::D]),
            either([Key::Up, Key::W]),
            either([Key::Down, Key::S]),
        );
        Wishes {
            controls: Controls { direction, dash: tapped.contains(&Key::Space) },
            toggles_panel: tapped.contains(&Key::Tab),
            toggles_pause: tapped.contains(&Key::P),
            quits: tapped.contains(&Key::Escape) || !self.window.is_open(),
            tapped: std::mem::take(tapped),
        }
    }

    pub(super) fn show(&mut self, picture: &Picture) -> Fallible {
        Ok(self.window.update_with_buffer(&picture.0, WIDTH, HEIGHT)?)
    }
}
