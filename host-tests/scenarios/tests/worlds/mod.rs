//! State sync on virtual time. Each test is named for the rule that it holds the core to.

mod convoy;
mod crowds;
mod drawing;
mod effects;
mod endings;
mod groups;
mod interest;
mod large_entities;
mod lives;
mod meadow;
mod paths;
mod refusals;
mod saving;
mod shots;

mod prelude {
    pub(crate) use fdsync_core::math::*;
    pub(crate) use fdsync_core::*;
    pub(crate) use fdsync_lab::{Conditions, Direction, Heap, Match, MatchBuilder};

    pub(crate) use super::meadow::*;

    pub(crate) type Table = Match<StateSync<Meadow>>;

    pub(crate) fn rtt(ms: u64) -> Conditions {
        Conditions::new().with_rtt(millis(ms))
    }

    pub(crate) fn meadow(players: u8) -> MatchBuilder<StateSync<Meadow>, Heap> {
        let settings = |it: RoomSettings| it.with_pacing(Pacing::STATE_SYNC).with_spectators(2);
        let builder =
            Table::players(players).with_settings(settings).with_authority().with_link(rtt(100));
        builder.with_client_config(move |it| {
            it.with_room_limits(settings(RoomSettings::new(players)).with_store(4096))
        })
    }

    pub(crate) fn started(builder: MatchBuilder<StateSync<Meadow>, Heap>) -> Table {
        let mut game = builder.start();
        game.run_for(secs(1));
        game
    }

    /// The ids of the others that a client draws, in order.
    pub(crate) fn seen(game: &mut Table, index: usize) -> Vec<u32> {
        let mut ids: Vec<_> = game.client(index).view().others().map(|(id, _)| id.0).collect();
        ids.sort();
        ids
    }

    pub(crate) fn drawn(game: &mut Table, index: usize, id: u32) -> Option<Beast> {
        game.client(index).view().others().find(|it| it.0.0 == id).map(|it| it.1)
    }

    pub(crate) fn told(game: &mut Table, index: usize) -> Vec<ViewEvent> {
        let mut view = game.client(index).view();
        std::iter::from_fn(|| view.poll_event()).collect()
    }

    /// The bytes that reach a client in the next `span`.
    pub(crate) fn bytes_in(game: &mut Table, index: usize, span: Span) -> u64 {
        let before = game.link(index).traffic().wire_bytes_received;
        game.run_for(span);
        game.link(index).traffic().wire_bytes_received - before
    }

    /// Runs until a client has drawn its next frame.
    pub(crate) fn next_frame(game: &mut Table, index: usize) {
        let frame = game.client(index).frame();
        game.run_until(millis(50), |game| game.client(index).frame() > frame);
    }
}
