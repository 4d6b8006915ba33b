//! Who a client is, and what it brings.

use core::fmt::Write;

use fdsync_core::{ClientConfig, Grant, Key, Name, RoomSettings, Syncable, Token};

use crate::Conditions;

pub(crate) const KEY: Key = Key::from_bytes(*b"this key of the lab is no secret");

pub(super) fn room_name() -> Name {
    "lab".parse().expect("a short name is valid")
}

fn user_name(client: usize) -> Name {
    let mut name = heapless::String::<{ Name::MAX_BYTES }>::new();
    write!(name, "client-{client}").expect("any number fits");
    name.parse().expect("a short name is valid")
}

/// One client before it connects. By default client 3 is the user `client-3`, with a good token for
/// one seat in the room `lab`.
#[must_use]
pub struct Guest<S: Syncable> {
    pub(super) config: ClientConfig,
    pub(super) link: Conditions,
    pub(super) assets: S::Assets,
    pub(super) choice: S::Choice,
    pub(super) local_players: u8,
    pub(super) is_ready: bool,
    /// What its device has of its store, if it keeps that there.
    #[cfg(feature = "std")]
    pub(super) saved_copy: Option<Vec<u8>>,
    key: Key,
    grant: Option<Grant>,
    token: Option<Token>,
}

impl<S: Syncable> Guest<S> {
    pub(super) fn new(config: ClientConfig, link: Conditions, assets: S::Assets) -> Self {
        Self {
            config,
            link,
            assets,
            choice: S::Choice::default(),
            local_players: 1,
            is_ready: true,
            #[cfg(feature = "std")]
            saved_copy: None,
            key: KEY,
            grant: None,
            token: None,
        }
    }

    /// Changes the client's configuration.
    pub fn with_client_config(mut self, change: impl FnOnce(ClientConfig) -> ClientConfig) -> Self {
        self.config = change(self.config);
        self
    }

    /// The conditions of its link.
    pub fn with_link(mut self, conditions: Conditions) -> Self {
        self.link = conditions;
        self
    }

    /// Its assets. With another `assets_hash` it plays another game; with the same hash and other
    /// contents it diverges.
    pub fn with_assets(mut self, assets: S::Assets) -> Self {
        self.assets = assets;
        self
    }

    /// What its players ready up with.
    pub fn with_choice(mut self, choice: S::Choice) -> Self {
        self.choice = choice;
        self
    }

    /// How many seats it takes; none for a spectator. Beside a grant or a token of the test's own,
    /// this says only how many players to ready up.
    pub fn with_local_players(mut self, count: u8) -> Self {
        self.local_players = count;
        self
    }

    /// Has it connect without readying up.
    pub fn unready(mut self) -> Self {
        self.is_ready = false;
        self
    }

    /// Has it keep its store and its waiting commits on its device, so that they outlast a
    /// [restart](crate::Device::restart).
    #[cfg(feature = "std")]
    pub fn with_saved_copy(mut self) -> Self {
        self.saved_copy = Some(Vec::new());
        self
    }

    /// Mints its token from this grant.
    pub fn with_grant(mut self, grant: Grant) -> Self {
        self.grant = Some(grant);
        self
    }

    /// Mints its token with this key instead of the room's.
    pub fn with_key(mut self, key: Key) -> Self {
        self.key = key;
        self
    }

    /// Gives it this token instead of minting one.
    pub fn with_token(mut self, token: Token) -> Self {
        self.token = Some(token);
        self
    }

    pub(super) fn names_another_room(&self) -> bool {
        self.grant.as_ref().is_some_and(|grant| *grant.room() != room_name())
    }

    pub(super) fn issue_token(
        &self,
        client: usize,
        settings: RoomSettings,
        entropy: [u8; 32],
    ) -> Token {
        self.token.clone().unwrap_or_else(|| {
            let grant = self.grant.clone().unwrap_or_else(|| {
                Grant::new(room_name(), user_name(client), settings)
                    .with_local_players(self.local_players)
            });
            super::set_up("a token", self.key.mint(&grant, entropy))
        })
    }
}
