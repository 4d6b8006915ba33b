//! Entities above the room's `max_entity`, and above a datagram.

use super::convoy::*;
use super::prelude::*;

fn laden(len: usize, seed: u64) -> Unit {
    let mut rng = Rng::new(seed);
    Unit { cargo: (0..len).map(|_| rng.next_u32() as u8).collect(), ..Unit::default() }
}

fn assert_sees_all(game: &mut Road, index: usize) {
    let units = game.world().units.clone();
    assert!(Shown::now(game, index).units == units);
}

#[test]
fn entities_of_every_size_arrive_and_follow_their_changes_over_a_bad_link() {
    for (seed, datagram) in [(0, 1_200), (1, 200), (2, 500)] {
        let builder = convoy(2).with_seed(seed).with_settings(|it| it.with_max_datagram(datagram));
        let mut game =
            under_way(builder.with_link(rtt(100).with_jitter(millis(50)).with_loss_percent(10)));
        let sizes = (FIRST_PROP..).zip([70, 250, 600, 1_150, 5_000, 16_000]);
        game.world().units.extend(sizes.map(|(id, len)| (id, laden(len, seed))));
        game.world().units.get_mut(&0).unwrap().cargo = laden(3_000, 9).cargo;
        let mut rng = Rng::new(seed);
        for _ in 0..40 {
            for unit in game.world().units.values_mut().filter(|it| !it.cargo.is_empty()) {
                let at = rng.below(unit.cargo.len() as u32) as usize;
                match rng.below(3) {
                    0 => unit.cargo.insert(at, 1),
                    _ => unit.cargo[at] ^= 1,
                }
            }
            game.run_for(millis(100));
        }
        game.run_for(secs(8));
        (0..2).for_each(|index| assert_sees_all(&mut game, index));
    }
}

#[test]
fn a_small_change_of_a_large_entity_takes_few_bytes() {
    let mut game = under_way(convoy(1));
    game.world().units.insert(FIRST_PROP, laden(16_000, 1));
    let mut bytes_in_a_second = |step: i32| {
        let before = game.link(0).traffic().wire_bytes_received;
        for _ in 0..20 {
            game.world().units.get_mut(&FIRST_PROP).unwrap().x += Fixed::from_int(step);
            game.run_for(millis(50));
        }
        game.link(0).traffic().wire_bytes_received - before
    };
    let [first, _, later] = [1, 1, 1].map(&mut bytes_in_a_second);
    assert!(first > 16_000 && later < 2_000, "{first} {later}");
}

#[test]
fn a_large_entity_that_keeps_changing_on_a_slow_link_holds_up_no_other() {
    let mut game = under_way(convoy(2));
    game.link(0).set(rtt(100).with_kbps(200));
    game.device(1).hold(1);
    let mut seen = std::collections::BTreeSet::new();
    for round in 0..100 {
        game.world().units.insert(FIRST_PROP, laden(16_000, round));
        game.run_for(millis(100));
        let shown = Shown::now(&mut game, 0);
        seen.extend(shown.units.get(&FIRST_PROP).map(|it| it.cargo[..8].to_vec()));
        let lag = game.world().units[&1].x - shown.units[&1].x;
        assert!(round < 30 || lag < fixed!(40), "{lag:?} frames behind in round {round}");
    }
    assert!(seen.len() >= 3, "{}", seen.len());
}

#[test]
fn the_last_state_of_a_large_entity_arrives_after_the_end_and_is_in_the_recording() {
    let mut game = under_way(convoy(1).with_link(rtt(100).with_loss_percent(10)));
    let (mut recorder, mut bytes) = (Recorder::new(), Vec::new());
    game.world().units.extend((0..3).map(|it| (FIRST_PROP + it, laden(15_000, it.into()))));
    for round in 0..60 {
        game.world().units.get_mut(&FIRST_PROP).unwrap().cargo[round * 9] ^= u8::from(round < 9);
        game.world().to_end_with = (round == 8).then(String::new);
        game.run_for(millis(50));
        game.room().record(&mut recorder, |more| bytes.extend(more));
    }
    assert_sees_all(&mut game, 0);
    let reader = ReplayReader::open(&mut Heap, &bytes[..], 1 << 20).unwrap();
    let mut replay = WorldReplay::<Convoy, _, _>::new(&mut Heap, reader, &()).unwrap();
    while replay.step().unwrap() {}
    assert!(
        replay.entities(Fixed::ONE).map(|(id, unit)| (id.0, unit)).eq(game.world().units.clone())
    );
    assert!(bytes.len() < 50_000, "{}", bytes.len());
}

#[test]
fn many_entities_of_a_datagram_each_share_blocks() {
    let mut game = under_way(convoy(1));
    game.world().units.extend((0..50).map(|it| (FIRST_PROP + it, laden(1_150, it.into()))));
    game.run_for(secs(2));
    assert_sees_all(&mut game, 0);
}

#[test]
fn no_size_of_entity_keeps_the_others_waiting_on_a_narrow_path() {
    for len in (100..800).step_by(70) {
        let mut game = under_way(convoy(1).with_room_config(|it| it.with_send_limit(12_000)));
        game.world()
            .units
            .extend([(FIRST_PROP, laden(len, 1)), (FIRST_PROP + 1, Unit::at(900, Sort::Prop))]);
        game.run_for(secs(1));
        assert_sees_all(&mut game, 0);
    }
}
