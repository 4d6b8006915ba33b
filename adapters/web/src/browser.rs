//! The browser's clock, timers, randomness and memory.

use fdsync_core::{Instant, Memory, OutOfMemory, Span};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = performance, js_name = now)]
    fn milliseconds() -> f64;
    #[wasm_bindgen(js_namespace = crypto, js_name = getRandomValues)]
    fn fill_with_random(bytes: &mut [u8]);
    #[wasm_bindgen(js_name = setInterval)]
    fn set_interval(run: &Closure<dyn FnMut()>, milliseconds: f64) -> JsValue;
    #[wasm_bindgen(js_name = clearInterval)]
    fn clear_interval(id: &JsValue);
}

/// The time on the monotonic clock that all sessions of this page run on.
pub fn now() -> Instant {
    Instant::from_micros((milliseconds() * 1000.0) as u64)
}

pub(crate) fn entropy() -> [u8; 32] {
    let mut bytes = [0; 32];
    fill_with_random(&mut bytes);
    bytes
}

/// Runs a function again and again until it is dropped.
pub(crate) struct Interval {
    id: JsValue,
    _run: Closure<dyn FnMut()>,
}

impl Interval {
    pub(crate) fn start(period: Span, run: impl FnMut() + 'static) -> Self {
        let run = Closure::new(run);
        Self { id: set_interval(&run, period.as_millis() as f64), _run: run }
    }
}

impl Drop for Interval {
    fn drop(&mut self) {
        clear_interval(&self.id);
    }
}

/// Gives the core its tables from wasm's memory. They are freed with their client.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Heap;

impl Memory for Heap {
    type Table<T: 'static> = Box<[T]>;

    fn table<T: 'static>(
        &mut self,
        len: usize,
        fill: impl FnMut() -> T,
    ) -> Result<Box<[T]>, OutOfMemory> {
        // A browser may give a page far less than the limits allow.
        let mut table = Vec::new();
        table.try_reserve_exact(len).map_err(|_| OutOfMemory)?;
        table.resize_with(len, fill);
        Ok(table.into())
    }
}
