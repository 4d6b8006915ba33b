//! What lets a successor recognise a token without the key that it was minted with.

use super::crypto::{KeyedHash, Purpose, Secret};
use super::grant::Grant;

/// The first bytes of a token's nonce.
pub(crate) type TokenId = [u8; 8];

/// Stands for one token at a [`Gate::inherited`](crate::Gate::inherited). A gate with the key
/// does not take it, so it lets nobody pose as the user there.
#[derive(Clone)]
pub struct Verifier {
    pub(crate) token_id: TokenId,
    pub(crate) secret: Secret,
    pub(crate) grant: Grant,
}

impl Verifier {
    /// The [id](crate::Token::id) of its token.
    pub fn token_id(&self) -> TokenId {
        self.token_id
    }
}

/// One way: it does not give the token's secret away.
pub(super) fn verifier_secret(of_token: &Secret) -> Secret {
    KeyedHash::new(of_token, Purpose::Verifier).output()
}

impl core::fmt::Debug for Verifier {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Verifier").field("grant", &self.grant).finish_non_exhaustive()
    }
}
