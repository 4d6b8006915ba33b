//! A generator that a game keeps in its own state.

use fdsync_smol::math::Rng;

/// Seeded random numbers, the same on every machine and as Rust's `Rng`. It can be part of what `save`
/// writes. It is predictable, and so not for secrets.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct FdsyncRng {
    /// Where it stands.
    pub state: u64,
    /// Which of the sequences it follows.
    pub stream: u64,
}

/// Its parts show only through serde.
fn convert<T: serde::de::DeserializeOwned>(from: impl serde::Serialize) -> T {
    let converted = postcard::to_slice(&from, &mut [0; 20]).and_then(|it| postcard::from_bytes(it));
    converted.expect("both are any two u64")
}

impl From<Rng> for FdsyncRng {
    fn from(rng: Rng) -> Self {
        let (state, stream) = convert(rng);
        Self { state, stream }
    }
}

/// The generator for a seed. Neighbouring seeds give unrelated numbers.
#[unsafe(no_mangle)]
pub extern "C" fn fdsync_rng_new(seed: u64) -> FdsyncRng {
    Rng::new(seed).into()
}

/// A random number below `limit`, each equally likely, or of 32 bits if that is 0. With NULL it is 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fdsync_rng_below(rng: *mut FdsyncRng, limit: u32) -> u32 {
    let Some(kept) = (unsafe { rng.as_mut() }) else { return 0 };
    let mut rng: Rng = convert((kept.state, kept.stream));
    let number = if limit == 0 { rng.next_u32() } else { rng.below(limit) };
    *kept = rng.into();
    number
}
