//! In state sync too, what a player gives counts once or is reported.

use fdsync_core::math::{Fixed, Vec3};
use serde::{Deserialize, Serialize};

use super::prelude::*;
use super::samples::Delta;

#[derive(Clone, Serialize, Deserialize)]
struct Nothing;

impl Entity for Nothing {
    fn position(&self) -> Vec3 {
        Vec3::ZERO
    }

    fn blend(&self, _: &Self, _: Fixed) -> Self {
        Self
    }
}

/// Counts deltas and commands until its last frame.
#[derive(Default)]
struct Till {
    deltas: u32,
    commands: usize,
}

impl World for Till {
    type Input = Delta;
    type Command = ();
    type Choice = ();
    type Assets = ();
    type Entity = Nothing;
    const NAME: &'static str = "till";

    fn start(_: &Setup<StateSync<Self>>, (): &()) -> Self {
        Self::default()
    }

    fn step(&mut self, frame: &mut Frame<StateSync<Self>>, _: &Past<Nothing>, (): &()) {
        self.deltas += frame.inputs().map(|(_, delta)| delta.0).sum::<u32>();
        self.commands += frame.commands().count();
        if (frame.id(), frame.rate()) == (FrameId(301), 60) {
            frame.end(());
        }
    }

    fn control(_: &mut Nothing, _: &Delta, (): &()) {}

    fn publish(&self, _: &mut Publisher<Nothing>) {}

    fn sight(&self, _: Option<Seat>) -> Sight {
        Sight::EVERYTHING
    }
}

fn till(fps: u16, link: Conditions) -> Match<StateSync<Till>> {
    let mut game = Match::players(2)
        .with_settings(|room| room.with_pacing(Pacing::STATE_SYNC))
        .with_link(link)
        .with_authority()
        .start();
    game.device(0).set_render_rate(fps);
    game
}

#[test]
fn a_world_counts_every_delta_at_any_render_rate() {
    for fps in [10, 15, 20, 1_000] {
        // At 10 frames a second, lost packets can make a delta too old to give again.
        let may_lose = if fps == 10 { 3 } else { 0 };
        for (link, may_lose) in [(rtt(10), 0), (rtt(150).with_loss_percent(10), may_lose)] {
            let mut game = till(fps, link);
            let mut left = 0..3 * u32::from(fps);
            game.device(0).script(move |cue| cue.client.input(Delta(left.next().is_some().into())));
            game.run_for(secs(4));
            let lost = game.events(0).iter().map(|event| match event {
                Event::InputLost { input, .. } => input.0.0,
                _ => 0,
            });
            let lost: u32 = lost.sum();
            assert_eq!(game.world().deltas + lost, 3 * u32::from(fps), "{link:?}");
            assert!(lost <= may_lose, "{lost} at {fps} frames a second");
        }
    }
}

#[test]
fn no_command_is_told_to_have_landed_after_the_world_has_ended() {
    let mut game = till(0, rtt(60));
    game.device(0).script(|cue| _ = cue.client.command(&()));
    game.run_for(secs(7));
    let stepped = game.world().commands;
    let events = || game.events(0).iter();
    let landed = events().filter(|it| matches!(it, Event::CommandLanded { .. })).count();
    assert_eq!(landed, stepped);
    assert!(events().any(|it| matches!(it, Event::CommandLost { may_have_landed: false, .. })));
}

#[test]
fn a_world_runs_the_last_command_of_its_last_player_and_of_a_room_that_closes() {
    for closes in [false, true] {
        let mut game = till(0, rtt(60));
        game.client(1).leave();
        game.device(0).script(|cue| _ = cue.client.command(&()));
        game.run_for(secs(1));
        let now = game.now();
        if closes {
            game.room().close(now)
        } else {
            game.client(0).leave()
        }
        game.run_for(secs(1));
        let landed = game.events(0).iter().filter(|it| matches!(it, Event::CommandLanded { .. }));
        assert_eq!(landed.count(), game.world().commands);
    }
}

#[test]
fn a_slow_loop_on_a_slow_clock_is_in_time_though_updates_are_few() {
    let pacing = Pacing::StateSync { updates_per_sec: 10, max_visible: 40, max_entity: 8 };
    let mut game: Match<StateSync<Till>> = Match::players(1)
        .with_settings(|room| room.with_rate(120).with_pacing(pacing))
        .with_link(rtt(20))
        .with_authority()
        .start();
    game.device(0).set_render_rate(20);
    game.device(0).set_drift_ppm(-9_000);
    game.run_for(secs(5));
    let missed = game.room().stats().missing_inputs;
    game.run_for(secs(10));
    assert_eq!(game.room().stats().missing_inputs, missed);
}
