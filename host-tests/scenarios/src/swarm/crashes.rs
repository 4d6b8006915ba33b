//! Some seeds play on a server that is killed, or suspended for another, among their other faults.
//!
//! Every member comes back within the grace, so all of the [watch](super::watch)'s rules hold
//! throughout. Those who come too late are the [latecomers](super::latecomers)' business.

use fdsync_core::math::Rng;
use fdsync_core::{FrameId, RoomEvent, Span, Status, millis, secs};
use fdsync_lab::{
    Address, Conditions, Direction, Heap, Match, MatchBuilder, ServerConfig, ServerCore,
};

use super::Swarm;
use super::game::Rules;
use super::plan::one_of;
use super::subject::Subject;

#[derive(Clone, Copy)]
pub(super) struct CrashingServer {
    rules: Rules,
    has_referee: bool,
}

impl CrashingServer {
    pub(super) fn new(rules: Rules, may_referee: bool, rng: &mut Rng) -> Self {
        Self { rules, has_referee: may_referee && rng.chance(1, 2) }
    }

    pub(super) fn serve<S: Subject>(self, builder: MatchBuilder<S, Heap>) -> MatchBuilder<S, Heap> {
        builder.with_server(ServerConfig::new(), move |server| self.prepare::<S>(server))
    }

    fn prepare<S: Subject>(self, server: &mut ServerCore<Address>) {
        server.start_recording();
        S::serve(server, self.rules, self.has_referee.then_some(|_: FrameId| {}));
    }
}

impl<S: Subject> Swarm<S> {
    pub(super) fn replace_server(&mut self, server: CrashingServer) {
        self.bring_everyone_in();
        let Self { game, rng, .. } = self;
        game.disk().set_sync_time(millis(one_of(rng, [0, 3, 40])));
        // So that they hold different frames.
        for index in 0..self.honest {
            let way = one_of(rng, [Direction::Up, Direction::Down, Direction::Down]);
            game.link(index).cut_one_way_for(way, millis(one_of(rng, [0, 150, 600])));
        }
        let pause = millis(rng.below(500).into());
        self.play_until(pause, |_| false);
        let taken_over = |swarm: &Self| {
            let events = swarm.game.room_events().iter();
            events.filter(|it| matches!(it, RoomEvent::MatchTakenOver(_))).count()
        };
        let mut before = 0;
        for round in 0..1 + u32::from(self.rng.chance(1, 3)) {
            if round > 0 {
                let pause = millis(self.rng.below(900).into());
                self.play_until(pause, |_| false);
            }
            // A world that is killed goes back to its checkpoint.
            if !S::SHARES_STATE || self.rng.chance(1, 4) {
                let now = self.game.now();
                self.story.tell(now, "the server is suspended");
                self.game.server().suspend(now, secs(8));
                assert!(self.game.run_until(secs(5), |game| game.server().is_finished()));
            }
            self.story.tell(self.game.now(), "another server starts");
            before = taken_over(self);
            self.game.crash_server();
            server.prepare::<S>(self.game.server());
            // The watch looks at a world, which is restored for its first player.
            let is_open = |game: &mut Match<S>| {
                game.has_room()
                    && (S::SHARES_STATE || game.peek_room().connected_players().count() > 0)
            };
            assert!(self.game.run_until(secs(5), is_open), "nobody comes back");
        }
        self.converge(|swarm| taken_over(swarm) > before);
        assert_eq!(self.game.recordings().count().max(1), 1, "the recording goes on");
    }

    /// Ends what would keep a member away for longer than the grace. Pauses and freezes stay.
    fn bring_everyone_in(&mut self) {
        self.held_up.clear();
        for index in 0..self.honest {
            let link = Conditions::new()
                .with_rtt(millis(self.rng.below(120).into()))
                .with_jitter(millis(self.rng.below(40).into()))
                .with_loss_percent(self.rng.below(10) as u8)
                .with_duplicate_percent(self.rng.below(10) as u8);
            self.game.link(index).cut_for(Span::ZERO);
            self.game.link(index).set(link.with_mtu(self.mtus[index]));
            self.game.device(index).suspend_for(Span::ZERO);
            self.set_step_cost(index, 0);
        }
        self.converge(|swarm| {
            let is_in = |index| {
                !matches!(
                    swarm.game.peek(index).status(),
                    Status::Reconnecting | Status::Connecting
                )
            };
            (0..swarm.honest).all(is_in) && swarm.game.peek_room().stats().members >= swarm.honest
        });
        self.play_until(millis(400), |_| false);
    }
}
