//! What differs between a swarm of frame sync and one of state sync.

use fdsync_core::math::Rng;
use fdsync_core::{FrameId, Pacing, Syncable};
use fdsync_lab::{Address, Heap, Match, MatchBuilder, ServerCore};

use super::game::{Brawl, Order, Rules};
use super::hand::Stick;

pub(super) trait Subject: Syncable<Input = Stick, Command = Order, Assets = Rules> {
    /// Whether every client has the state, so that it can be compared, corrupted and refereed.
    const SHARES_STATE: bool;

    fn any_rules(rng: &mut Rng) -> Rules;

    fn any_pacing(rng: &mut Rng) -> Pacing;

    fn complete(builder: MatchBuilder<Self, Heap>) -> MatchBuilder<Self, Heap> {
        builder
    }

    /// Has a server simulate it. With an `observer` that takes a referee too, where there can be one.
    fn serve(
        server: &mut ServerCore<Address>,
        rules: Rules,
        observer: Option<impl Fn(FrameId) + Send + Sync + 'static>,
    );

    /// The state that counts for a client: what it has confirmed, or else the authority's.
    fn truth(game: &mut Match<Self>, index: usize) -> Option<&Brawl>;

    fn corrupt(_game: &mut Match<Self>, _index: usize, _frame: FrameId) {
        panic!("this game's clients have no state")
    }

    fn number_of(effect: &Self::Effect) -> u32;

    /// Panics if a client is shown what it should never be.
    fn check_view(_game: &mut Match<Self>, _index: usize) {}

    /// Whether a client is shown what there is, once the honest players stand still.
    fn view_is_true(_game: &mut Match<Self>, _index: usize, _players: usize) -> bool {
        true
    }
}
