use fdsync_core::Seat;
use fdsync_core::math::Rng;
use tumble::rapier2d::prelude::Vector;
use tumble::{Controls, Tumble, WINNING_SCORE, pit};

#[test]
fn the_last_pebble_wins_the_round_for_the_owner_of_the_goal() {
    let (mut game, rng) = (Tumble::default(), &mut Rng::new(0));
    let inputs = [Some(Controls::default()), Some(Controls::default()), None, None];
    game.play(inputs, 60, rng);
    game.players.iter_mut().flatten().for_each(|player| player.score = WINNING_SCORE - 1);
    let (pebble, in_goal) =
        (game.pebbles[0], Vector::new(pit::goal(Seat(1)).start + 1.0, pit::GOAL_LINE + 1.0));
    game.physics.bodies[pebble].set_translation(in_goal, true);
    game.play(inputs, 60, rng);

    let standings = game.players.map(|player| player.map(|it| (it.score, it.wins)));
    assert_eq!(standings, [Some((0, 0)), Some((0, 1)), None, None]);
    assert!(!game.pebbles.contains(&pebble) && game.physics.bodies.get(pebble).is_none());
}
