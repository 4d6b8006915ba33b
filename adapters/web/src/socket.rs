//! A WebSocket that carries datagrams, and connects again whenever it has one to send.

use fdsync_core::{Instant, MAX_DATAGRAM, Span, millis, secs};
use wasm_bindgen::prelude::*;
use web_sys::js_sys::{self, ArrayBuffer, Uint8Array};
use web_sys::{BinaryType, MessageEvent, WebSocket};

use crate::Error;

const RETRY: Span = millis(250);
/// For the handshake, and then between messages. A room sends five times a second, so after this
/// the stream is dead, as after a change of network.
const SILENCE_LIMIT: Span = secs(5);
/// A browser never takes a message back, so past this many waiting bytes new ones are dropped.
const MAX_QUEUED: u32 = 8 * MAX_DATAGRAM as u32;

pub(crate) struct Socket {
    url: String,
    stream: WebSocket,
    on_message: Closure<dyn FnMut(MessageEvent)>,
    dialed_at: Instant,
    heard_at: Option<Instant>,
}

impl Socket {
    pub(crate) fn open(
        now: Instant,
        url: &str,
        mut receive: impl FnMut(&mut [u8]) + 'static,
    ) -> Result<Self, Error> {
        // A browser would take anything else for a path on the page's own server.
        if !url.starts_with("ws://") && !url.starts_with("wss://") {
            return Err(Error::Url(url.into()));
        }
        let on_message = Closure::new(move |message: MessageEvent| {
            let Ok(bytes) = message.data().dyn_into::<ArrayBuffer>() else { return };
            if let Some(datagram) = [0; MAX_DATAGRAM].get_mut(..bytes.byte_length() as usize) {
                Uint8Array::new(&bytes).copy_to(datagram);
                receive(datagram);
            }
        });
        let stream = dial(url, &on_message)?;
        Ok(Self { url: url.into(), stream, on_message, dialed_at: now, heard_at: None })
    }

    pub(crate) fn note_arrival(&mut self, now: Instant) {
        self.heard_at = Some(now);
    }

    /// A datagram that finds no open stream is lost, and the client sends another.
    pub(crate) fn send(&mut self, now: Instant, datagram: &[u8]) {
        let state = self.stream.ready_state();
        let is_silent = now - self.heard_at.unwrap_or(self.dialed_at) >= SILENCE_LIMIT;
        if is_silent || (state == WebSocket::CLOSED && now - self.dialed_at >= RETRY) {
            self.close();
            (self.dialed_at, self.heard_at) = (now, None);
            if let Ok(stream) = dial(&self.url, &self.on_message) {
                self.stream = stream;
            }
        } else if state == WebSocket::OPEN && self.stream.buffered_amount() <= MAX_QUEUED {
            let _ = self.stream.send_with_u8_array(datagram);
        }
    }

    /// What has been sent still goes out.
    fn close(&self) {
        self.stream.set_onmessage(None);
        let _ = self.stream.close();
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.close();
    }
}

fn dial(url: &str, on_message: &Closure<dyn FnMut(MessageEvent)>) -> Result<WebSocket, Error> {
    let refused = |error: JsValue| error.unchecked_into::<js_sys::Error>().message().into();
    let stream = WebSocket::new(url).map_err(|error| Error::Refused(refused(error)))?;
    stream.set_binary_type(BinaryType::Arraybuffer);
    stream.set_onmessage(Some(on_message.as_ref().unchecked_ref()));
    Ok(stream)
}
