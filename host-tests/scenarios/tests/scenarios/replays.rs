use std::cell::RefCell;
use std::rc::Rc;

use super::prelude::*;

#[derive(Default)]
struct Tape {
    recorder: Recorder,
    bytes: Vec<u8>,
}

/// Records a client from its next rendered frame on.
fn record(game: &mut Table, index: usize) -> Rc<RefCell<Tape>> {
    let tape = Rc::<RefCell<Tape>>::default();
    let shared = tape.clone();
    game.device(index).script(move |cue| {
        let Tape { recorder, bytes } = &mut *shared.borrow_mut();
        cue.client.record(recorder, |more| bytes.extend(more));
        change_every_frame(cue);
    });
    tape
}

type Played<'a> = Replay<Counter, &'a [u8], Heap>;

fn open_with(bytes: &[u8], rules: Rules) -> Result<Played<'_>, ReplayError> {
    Replay::new(&mut Heap, ReplayReader::open(&mut Heap, bytes, 1 << 16)?, rules)
}

fn open(bytes: &[u8]) -> Result<Played<'_>, ReplayError> {
    open_with(bytes, Rules::default())
}

fn hashes(replay: &mut Played) -> Result<Vec<(FrameId, u64)>, ReplayError> {
    let mut hashes = Vec::new();
    while replay.step(|_, _| {})? {
        hashes.extend(replay.frame().map(|frame| (frame.id(), frame.hash())));
    }
    Ok(hashes)
}

/// A whole match with commands, a pause and a leave, and its first player's replay.
fn short_match(seconds: u64) -> (Table, Vec<u8>) {
    let mut game = Table::players(3).with_link(rtt(80).with_loss_percent(10)).lobby();
    all_fidget(&mut game);
    let tape = record(&mut game, 0);
    game.start_match();
    game.client(1).command(&Order::Load(vec![5; 700])).unwrap();
    game.run_for(secs(seconds));
    game.client(2).leave();
    for paused in [true, false] {
        game.client(0).set_paused(paused);
        game.run_for(millis(500));
    }
    game.client(1).command(&Order::End).unwrap();
    game.run_for(secs(2));
    let bytes = tape.take().bytes;
    (game, bytes)
}

#[test]
fn a_clients_replay_gives_the_live_hashes_and_state() {
    let (game, bytes) = short_match(12);
    let mut replay = open(&bytes).unwrap();
    assert_eq!(hashes(&mut replay).unwrap(), game.hashes(0));
    assert_eq!(replay.state(), Some(game.agreed_state()));
    let info = *replay.info();
    assert_eq!(
        (info.is_complete, info.last_frame.0, info.snapshots),
        (true, game.agreed_state().steps, 2)
    );
    assert!(replay.hashes_checked() > 30);
    assert!(
        replay
            .reader()
            .players()
            .map(|(_, name)| name.as_str())
            .eq(["client-0", "client-1", "client-2"])
    );
}

/// The file is of `short_match(7)`. A change to `Counter`'s rules would make it unplayable.
#[test]
fn a_replay_of_version_1_plays_whole_and_seeks_from_its_snapshot() {
    let mut replay = open(include_bytes!("counter-v1.fdsr")).unwrap();
    let (played, info) = (hashes(&mut replay).unwrap(), *replay.info());
    assert!(info.is_complete && info.hashes > 15);
    assert_eq!(replay.hashes_checked(), info.hashes + info.snapshots);
    let state = replay.state().unwrap();
    assert_eq!((&state.cargo[..], state.joins.len()), (&[5; 700][..], 3));
    assert!(matches!(state.leaves[..], [(_, Seat(2))]));

    replay.seek(FrameId(0)).unwrap();
    assert!(replay.seek(FrameId(400)).unwrap() < 200, "no snapshot was used");
    assert_eq!(replay.frame().unwrap().hash(), played[400].1);
}

#[test]
fn a_room_records_each_match_of_a_game_that_it_does_not_know() {
    let mut game = Table::players(2).with_link(rtt(80).with_loss_percent(10)).start();
    all_fidget(&mut game);
    let mut tapes = vec![Tape::default()];
    for _ in 0..2 {
        (0..2).for_each(|index| game.client(index).ready(&0).unwrap());
        for order in [Order::Add(1), Order::End] {
            game.client(0).command(&order).unwrap();
            game.run_until(secs(2), |game| {
                let Tape { recorder, bytes } = tapes.last_mut().unwrap();
                if game.room().record(recorder, |more| bytes.extend(more)) == Recording::Finished {
                    tapes.push(Tape::default());
                }
                false
            });
        }
    }
    let replayed: Vec<_> = tapes[..2]
        .iter()
        .flat_map(|tape| hashes(&mut open(&tape.bytes).unwrap()).unwrap())
        .collect();
    assert_eq!(replayed, game.hashes(1)[..replayed.len()]);
    assert_eq!(game.hashes(1)[replayed.len()].0, FrameId(0), "the third match follows");
    assert!(tapes[..2].iter().all(|tape| open(&tape.bytes).unwrap().info().is_complete));
}

#[test]
fn a_recording_that_starts_from_a_snapshot_or_skips_by_one_replays_exactly() {
    let mut game = Table::players(2).with_link(rtt(60)).start();
    all_fidget(&mut game);
    game.client(0).command(&Order::Load(vec![5; 16_000])).unwrap();
    game.run_for(secs(2));
    game.client(0).command(&Order::Load(vec![6; 16_000])).unwrap();
    game.run_for(millis(800));
    let spectator = game.add_spectator();
    let tape = record(&mut game, spectator);
    game.run_for(secs(3));
    game.link(spectator).cut_for(secs(20));
    game.run_for(secs(24));

    let bytes = tape.take().bytes;
    let mut replay = open(&bytes).unwrap();
    let replayed = hashes(&mut replay).unwrap();
    assert!(replayed[0].0.0 > 120 && replayed.len() > 300 && !replay.info().is_complete);
    assert!(
        replayed
            .iter()
            .all(|&(frame, hash)| game.hashes(0).get(frame.0 as usize) == Some(&(frame, hash)))
    );
    assert_eq!(replayed.windows(2).filter(|pair| pair[1].0 != pair[0].0 + 1).count(), 1);
    assert_eq!(replay.state().unwrap().cargo.len(), 32_000);
}

#[test]
fn a_client_that_was_healed_records_the_match_as_the_others_had_it() {
    let mut game = Table::players(3).with_link(rtt(60)).lobby();
    let tape = record(&mut game, 0);
    game.client(0).rehearse_desync(FrameId(290), |state| state.total = 1);
    game.start_match();
    game.run_for(secs(8));
    let replayed = hashes(&mut open(&tape.take().bytes).unwrap()).unwrap();
    assert_eq!(game.client(0).stats().restores, 1);
    assert_eq!(replayed[..450], game.hashes(1)[..450]);
}

#[test]
fn seeking_anywhere_simulates_at_most_ten_seconds() {
    let (game, bytes) = short_match(120);
    let (mut replay, live) = (open(&bytes).unwrap(), game.hashes(0));
    let mut rng = math::Rng::new(1);
    let random = (0..40).map(|_| rng.below(live.len() as u32));
    for frame in [7_000, 0, 299, 300, 301, 310, 1].into_iter().chain(random) {
        assert!(replay.seek(FrameId(frame)).unwrap() <= 600);
        assert_eq!(
            replay.frame().map(|frame| (frame.id(), frame.hash())),
            Some(live[frame as usize])
        );
    }
    replay.seek(FrameId(6_600)).unwrap();
    assert_eq!(hashes(&mut replay).unwrap(), live[6_601..]);
    replay.seek(FrameId(u32::MAX)).unwrap();
    assert_eq!(replay.state(), Some(game.agreed_state()));
}

#[test]
fn a_replay_cut_anywhere_plays_up_to_there_and_says_that_it_is_incomplete() {
    let (game, bytes) = short_match(1);
    let mut longest = 0;
    for len in (0..bytes.len()).step_by(7).chain([bytes.len() - 1]) {
        match open(&bytes[..len]) {
            Ok(mut replay) => {
                let replayed = hashes(&mut replay).unwrap();
                assert!(!replay.info().is_complete && replayed.len() >= longest);
                assert_eq!(replayed, game.hashes(0)[..replayed.len()]);
                longest = replayed.len();
            }
            Err(error) => {
                assert!(len < 140 && matches!(error, ReplayError::Empty | ReplayError::NotAReplay))
            }
        }
    }
    assert_eq!(longest, game.hashes(0).len());
}

#[test]
fn a_replay_with_a_changed_byte_plays_up_to_that_record_and_says_where_it_is() {
    let (game, bytes) = short_match(1);
    let (mut noticed, mut taken_for_zeros) = (0, 0);
    for at in 9..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[at] ^= 0x10;
        let offset = match open(&damaged) {
            Err(ReplayError::Damaged { offset }) if at < 140 => offset,
            other => {
                let mut replay = other.unwrap();
                let info = *replay.info();
                assert!(!info.is_complete, "byte {at}");
                // One damaged length in 256 passes its check, and may then look like a cut.
                let Some(damage) = info.damage else { continue };
                taken_for_zeros += u32::from(damage.is_zero_tail);
                if at % 50 == 0 {
                    let whole = info.last_frame.0 as usize + 1;
                    assert_eq!(hashes(&mut replay).unwrap(), game.hashes(0)[..whole]);
                }
                damage.offset
            }
        };
        assert!((offset..offset + 320).contains(&(at as u64)));
        noticed += 1;
    }
    assert!(noticed + 2 >= bytes.len() - 9 && taken_for_zeros <= 1);
}

#[test]
fn a_replay_whose_tail_is_zeros_or_garbage_plays_and_seeks_as_if_cut_there() {
    let (_, bytes) = short_match(6);
    for len in (200..bytes.len()).step_by(601).chain([bytes.len()]) {
        let mut cut = open(&bytes[..len]).unwrap();
        let expected = hashes(&mut cut).unwrap();
        for filler in [0, 0xff] {
            let padded = [&bytes[..len], &[filler; 4096]].concat();
            let mut replay = open(&padded).unwrap();
            let (info, damage) = (*replay.info(), replay.info().damage.unwrap());
            assert_eq!((damage.is_zero_tail, info.is_complete), (filler == 0, len == bytes.len()));
            assert!(damage.offset <= len as u64);
            assert_eq!(hashes(&mut replay).unwrap(), expected);
            replay.seek(FrameId(0)).unwrap();
            replay.seek(FrameId(u32::MAX)).unwrap();
            assert_eq!(replay.state(), cut.state());
        }
    }
}

#[test]
fn each_reason_that_a_replay_does_not_play_has_its_own_error() {
    let (_, mut bytes) = short_match(6);
    assert_eq!(open(b"PK\x03\x04 and so on").err(), Some(ReplayError::NotAReplay));
    assert_eq!(
        open_with(&bytes, Rules { hash: 1, ..Rules::default() }).err(),
        Some(ReplayError::OtherGame)
    );
    let mut other_rules = open_with(&bytes, Rules { hash: 0, faulty: 70..71 }).unwrap();
    assert_eq!(hashes(&mut other_rules), Err(ReplayError::Diverged(FrameId(80))));
    let mut cramped = Replay::new(
        &mut Heap,
        ReplayReader::open(&mut Heap, &bytes[..], 500).unwrap(),
        Rules::default(),
    )
    .unwrap();
    assert_eq!(hashes(&mut cramped), Err(ReplayError::StateTooLarge));
    bytes[8] = 3;
    assert_eq!(open(&bytes).err(), Some(ReplayError::NewerVersion(3)));
}
