//! Three limits in one flag.

use super::bounded::Bounded;

/// A limit for each guest, for each address and for all, as `4,32,512`.
#[derive(Clone, Copy, serde::Deserialize)]
#[serde(from = "[Bounded<0, 1_000_000>; 3]")]
pub(crate) struct Quota(pub(crate) [u32; 3]);

impl From<[Bounded<0, 1_000_000>; 3]> for Quota {
    fn from(limits: [Bounded<0, 1_000_000>; 3]) -> Self {
        Self(limits.map(|it| it.0))
    }
}

impl std::str::FromStr for Quota {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read = |part: &str| part.trim().parse().ok().filter(|&it| it <= 1_000_000);
        let limits: Option<Vec<u32>> = text.split(',').map(read).collect();
        let limits = limits.and_then(|it| it.try_into().ok());
        limits.map(Self).ok_or(
            "expected three numbers up to 1000000, for a guest, an address and all, as 4,32,512",
        )
    }
}
