//! The browser's clock, timers, events, randomness and console.

use std::cell::Cell;

use fdsync_core::{Instant, Span};
use wasm_bindgen::prelude::*;
use web_sys::js_sys::{Date, Object, Reflect};

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = performance, js_name = now)]
    fn milliseconds() -> f64;
    #[wasm_bindgen(js_namespace = crypto, js_name = getRandomValues)]
    fn fill_with_random(bytes: &mut [u8]);
    #[wasm_bindgen(js_name = setTimeout)]
    fn set_timeout(run: &Closure<dyn FnMut()>, milliseconds: f64) -> JsValue;
    #[wasm_bindgen(js_name = clearTimeout)]
    fn clear_timeout(id: &JsValue);
    #[wasm_bindgen(js_namespace = console)]
    pub(crate) fn warn(message: &str);
    // They throw where the site may store nothing.
    #[wasm_bindgen(catch, js_namespace = localStorage, js_name = getItem)]
    pub(crate) fn stored_text(key: &str) -> Result<Option<String>, JsValue>;
    #[wasm_bindgen(catch, js_namespace = localStorage, js_name = setItem)]
    pub(crate) fn store_text(key: &str, text: &str) -> Result<(), JsValue>;
    // They throw outside a page and a worker, where there are no such events either.
    #[wasm_bindgen(catch, js_name = addEventListener)]
    fn add_listener(event: &str, run: &Closure<dyn FnMut()>) -> Result<(), JsValue>;
    #[wasm_bindgen(catch, js_name = removeEventListener)]
    fn remove_listener(event: &str, run: &Closure<dyn FnMut()>) -> Result<(), JsValue>;
}

/// A smaller jump of the calendar is taken for a correction of it.
const SHORTEST_SLEEP_MS: f64 = 2000.0;

thread_local! {
    /// How far the calendar was ahead of `performance.now` when they were last read.
    static LEAD_MS: Cell<f64> = const { Cell::new(f64::INFINITY) };
    static SLEPT_MS: Cell<f64> = const { Cell::new(0.0) };
}

/// The time on the monotonic clock that all sessions of this page run on. It goes on while the
/// machine sleeps, as the room's does.
pub fn now() -> Instant {
    // On most systems `performance.now` stands still in sleep, and only the calendar tells of it.
    let (calendar, awake) = (Date::now(), milliseconds());
    let jump = calendar - awake - LEAD_MS.replace(calendar - awake);
    if jump >= SHORTEST_SLEEP_MS {
        SLEPT_MS.set(SLEPT_MS.get() + jump);
    }
    Instant::from_micros(((awake + SLEPT_MS.get()) * 1000.0) as u64)
}

pub(crate) fn entropy() -> [u8; 32] {
    let mut bytes = [0; 32];
    fill_with_random(&mut bytes);
    bytes
}

/// An object of options with this one.
pub(crate) fn option(key: &str, value: &JsValue) -> Object {
    let options = Object::new();
    // A new object takes any key.
    let _ = Reflect::set(&options, &key.into(), value);
    options
}

/// Runs a function once after each start, unless it is dropped first.
pub(crate) struct Timer {
    id: JsValue,
    run: Closure<dyn FnMut()>,
}

impl Timer {
    pub(crate) fn new(run: impl FnMut() + 'static) -> Self {
        Self { id: JsValue::UNDEFINED, run: Closure::new(run) }
    }

    pub(crate) fn restart(&mut self, delay: Span) {
        clear_timeout(&self.id);
        self.id = set_timeout(&self.run, delay.as_millis() as f64);
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        clear_timeout(&self.id);
    }
}

/// Runs a function on an event of the page, until it is dropped.
pub(crate) struct Listener {
    event: &'static str,
    run: Closure<dyn FnMut()>,
}

impl Listener {
    pub(crate) fn new(event: &'static str, run: impl FnMut() + 'static) -> Self {
        let run = Closure::new(run);
        let _ = add_listener(event, &run);
        Self { event, run }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let _ = remove_listener(self.event, &self.run);
    }
}
