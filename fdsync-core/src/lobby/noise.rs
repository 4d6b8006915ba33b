//! Noise's IK handshake from snow, on the caller's entropy.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;

use serde::Serialize;
use serde::de::DeserializeOwned;
use snow::params::{CipherChoice, DHChoice, HashChoice};
use snow::resolvers::{CryptoResolver, DefaultResolver};
use snow::types::{Cipher, Dh, Hash, Random};
use snow::{Builder, HandshakeState};

use crate::link::Entropy;
use crate::link::crypto::Secret;
use crate::settings::MAX_DATAGRAM;
use crate::wire::datagram::Cookie;

const PATTERN: &str = "Noise_IK_25519_ChaChaPoly_BLAKE2s";

struct Resolver(Secret);

impl CryptoResolver for Resolver {
    fn resolve_rng(&self) -> Option<Box<dyn Random>> {
        Some(Box::new(Entropy::new(self.0)))
    }

    fn resolve_dh(&self, choice: &DHChoice) -> Option<Box<dyn Dh>> {
        DefaultResolver.resolve_dh(choice)
    }

    fn resolve_hash(&self, choice: &HashChoice) -> Option<Box<dyn Hash>> {
        DefaultResolver.resolve_hash(choice)
    }

    fn resolve_cipher(&self, choice: &CipherChoice) -> Option<Box<dyn Cipher>> {
        DefaultResolver.resolve_cipher(choice)
    }
}

impl Random for Entropy {
    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), snow::Error> {
        for chunk in bytes.chunks_mut(size_of::<Secret>()) {
            chunk.iter_mut().zip(self.draw::<32>()).for_each(|(to, from)| *to = from);
        }
        Ok(())
    }
}

pub(super) fn public_key(secret: &Secret) -> [u8; 32] {
    let public = DefaultResolver.resolve_dh(&DHChoice::Curve25519).and_then(|mut dh| {
        dh.set(secret);
        dh.pubkey().try_into().ok()
    });
    public.unwrap_or_default()
}

pub(super) struct Handshake(Box<HandshakeState>);

impl Handshake {
    /// With `responder`, that of the one who asks. The cookie is its prologue, so that a request is
    /// of no use from another address or at a later time.
    pub(super) fn new(
        own: &Secret,
        responder: Option<&[u8; 32]>,
        cookie: Cookie,
        entropy: Secret,
    ) -> Option<Self> {
        let prologue = [&b"fdsync lobby 1"[..], &cookie.issued_ms, &cookie.mac].concat();
        let builder = Builder::with_resolver(PATTERN.parse().ok()?, Box::new(Resolver(entropy)));
        let builder = builder.prologue(&prologue).ok()?.local_private_key(own).ok()?;
        let state = match responder {
            Some(key) => builder.remote_public_key(key).ok()?.build_initiator(),
            None => builder.build_responder(),
        };
        Some(Self(Box::new(state.ok()?)))
    }

    pub(super) fn write(&mut self, payload: &impl Serialize) -> Option<Vec<u8>> {
        let (payload, mut message) =
            (postcard::to_extend(payload, Vec::new()).ok()?, vec![0; MAX_DATAGRAM]);
        let len = self.0.write_message(&payload, &mut message).ok()?;
        message.truncate(len);
        Some(message)
    }

    /// A message that is not authentic changes nothing.
    pub(super) fn read<T: DeserializeOwned>(&mut self, message: &[u8]) -> Option<T> {
        let mut payload = [0; MAX_DATAGRAM];
        let len = self.0.read_message(message, &mut payload).ok()?;
        postcard::from_bytes(payload.get(..len)?).ok()
    }

    pub(super) fn remote_key(&self) -> Option<[u8; 32]> {
        self.0.get_remote_static()?.try_into().ok()
    }
}
