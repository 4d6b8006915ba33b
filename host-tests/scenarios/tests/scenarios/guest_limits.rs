use std::cell::RefCell;
use std::rc::Rc;

use super::guests::*;
use super::prelude::*;

type Tape = Rc<RefCell<Vec<(usize, usize, Vec<u8>)>>>;

fn tape(town: &mut Town) -> Tape {
    let tape = Tape::default();
    let shared = tape.clone();
    town.tap(move |from, to, bytes| shared.borrow_mut().push((from, to, bytes.into())));
    tape
}

fn create(seats: u8) -> lobby::RoomRequest {
    Create(RoomSettings::new(seats).into())
}

#[test]
fn an_address_that_guesses_is_refused_even_the_right_code_and_others_are_not() {
    let mut town = town();
    let code = open(&mut town, 0, create(4));
    let guess = |town: &mut Town, index| ask(town, index, Join("222-222".parse().unwrap()));
    let answers = Vec::from_iter((100..115).map(|index| guess(&mut town, index)));
    let wrong = answers.iter().filter(|&&it| it == refused(Disconnect::WrongCode)).count();
    assert!(
        (10..=11).contains(&wrong) && answers[14] == refused(Disconnect::TooManyGuesses),
        "{answers:?}"
    );
    assert_eq!(ask(&mut town, 100, Join(code.clone())), refused(Disconnect::TooManyGuesses));
    assert_eq!(ask(&mut town, 1, Join(code.clone())), Status::Lobby);
    town.run_for(secs(10));
    assert_eq!(ask(&mut town, 100, Join(code)), Status::Lobby);
}

#[test]
fn rooms_are_limited_for_a_guest_for_an_address_and_in_all() {
    let mut town = Town::new(LobbyConfig::new().with_max_rooms(1, 2, 4), rtt(60), 0);
    let code = open(&mut town, 0, create(2));
    ask(&mut town, 1, Join(code));
    assert_eq!(ask(&mut town, 0, create(2)), refused(Disconnect::TooManyRooms));
    let answers = [100, 101, 102, 2, 3].map(|index| ask(&mut town, index, create(2)));
    let (fine, too_many) = (Status::Lobby, refused(Disconnect::TooManyRooms));
    assert_eq!(answers, [fine, fine, too_many, fine, refused(Disconnect::ServerFull)]);
}

#[test]
fn a_guest_can_open_one_room_after_another_without_end() {
    let mut town = town();
    for _ in 0..10 {
        open(&mut town, 0, create(2));
        town.quit(0);
        town.run_for(secs(3));
    }
}

#[test]
fn the_operator_limits_games_seats_stores_and_the_relay() {
    let (config, settings) = (LobbyConfig::new, RoomSettings::new(4));
    for (config, request, status) in [
        (config().with_game("counter"), create(2), Status::Lobby),
        (config().with_game("race 1"), create(2), refused(Disconnect::GameNotAllowed)),
        (config().with_game("counter 2"), create(2), refused(Disconnect::OtherGameVersion)),
        (config().with_max_seats(3), Quick(settings), refused(Disconnect::SettingsNotAllowed)),
        (
            config(),
            Create(settings.with_store(8 << 20).into()),
            refused(Disconnect::SettingsNotAllowed),
        ),
    ] {
        assert_eq!(ask(&mut Town::new(config, rtt(60), 0), 0, request), status);
    }
    let mut town = Town::new(config().with_relay_rates(0, 0, 0), rtt(60), 0);
    town.visit(0, Host(settings.into()));
    town.run_for(secs(1));
    assert_eq!(town.client(0).status(), refused(Disconnect::SettingsNotAllowed));
}

#[test]
fn the_relay_passes_on_no_more_than_its_limit() {
    let mut town =
        Town::new(LobbyConfig::new().with_relay_rates(1_000, 1_000_000, 1_000_000), rtt(60), 0);
    let code = open(&mut town, 0, Host(RoomSettings::new(2).into()));
    town.visit(1, Join(code));
    (0..2).for_each(|index| town.client(index).ready(&0).unwrap());
    town.run_for(secs(20));
    let stats = town.server().stats();
    assert!(
        (20_000..=2 * (21_000 + 1_200)).contains(&stats.relayed_bytes) && stats.relay_drops > 0,
        "{stats:?}"
    );
}

#[test]
fn no_datagram_shows_a_token_a_name_or_what_a_room_says_of_itself() {
    for request in [Create, Host] {
        let mut town = town();
        let tape = tape(&mut town);
        let code = open(
            &mut town,
            0,
            request(RoomOptions::new(RoomSettings::new(2)).with_property("map", "secret caves")),
        );
        town.visit(1, Join(code));
        town.client(1).set_name("secret bob").unwrap();
        play(&mut town, &[0, 1]);
        let user = town.client(0).players().next().unwrap().user.to_string();
        for secret in ["secret", "counter", &user] {
            let shows = |it: &(usize, usize, Vec<u8>)| {
                it.2.windows(secret.len()).any(|it| it == secret.as_bytes())
            };
            assert!(!tape.borrow().iter().any(shows), "{secret}");
        }
    }
}

#[test]
fn what_a_stranger_plays_back_earns_fewer_bytes_than_it_took_and_changes_nothing() {
    let mut town = town();
    let tape = tape(&mut town);
    let code = open(
        &mut town,
        0,
        Host(RoomOptions::new(RoomSettings::new(2).with_direct_paths(true)).listed()),
    );
    town.visit(1, Join(code));
    open(&mut town, 2, create(2));
    town.list(&Rules::default(), [].into()).unwrap();
    play(&mut town, &[0, 1]);
    let mut rng = math::Rng::new(0);
    for (_, _, mut datagram) in tape.take().into_iter().filter(|it| it.1 == Town::SERVER).take(120)
    {
        for _ in 0..2 {
            town.inject(9, &datagram);
            town.run_for(millis(40));
            let answered: usize =
                tape.take().iter().filter(|it| it.1 == 9).map(|it| it.2.len()).sum();
            assert!(answered <= datagram.len(), "{answered} bytes for {datagram:x?}");
            fdsync_scenarios::garble(&mut datagram, &mut rng);
        }
    }
    assert_eq!(town.server().stats().codes, 2);
    play(&mut town, &[0, 1]);
}

#[test]
fn deleting_a_stored_room_frees_its_place_in_the_limit() {
    use fdsync_lab::{Storage, StoredKind};
    let mut town = Town::new(LobbyConfig::new().with_max_stored_rooms(1, 9, 9), rtt(60), 0);
    let turns =
        || Create(RoomSettings::new(1).with_pacing(Pacing::Turns).with_endless_hold().into());
    let code = open(&mut town, 0, turns());
    town.client(0).ready(&0).unwrap();
    town.run_for(secs(2));
    town.kill(0);
    for _ in 0..2 {
        town.run_for(secs(200));
        assert_eq!(ask(&mut town, 0, turns()), refused(Disconnect::TooManyRooms));
    }
    let room = town
        .disk()
        .list()
        .unwrap()
        .into_iter()
        .find(|it| it.kind == StoredKind::Journal)
        .unwrap()
        .room;
    fdsync_lab::delete_room(town.disk(), &room).unwrap();
    town.run_for(secs(122));
    assert_eq!(ask(&mut town, 0, Join(code)), refused(Disconnect::WrongCode));
    assert_eq!(ask(&mut town, 0, turns()), Status::Lobby);
}

#[test]
fn one_address_cannot_fill_the_queue_for_a_quick_match() {
    let mut town = Town::new(LobbyConfig::new().with_requests_per_minute(1000), rtt(0), 0);
    let mut wait = |index: usize| {
        town.visit(index, Quick(RoomSettings::new(2).with_hold_secs(index as u16)));
        town.run_for(millis(10));
        town.client(index).status()
    };
    assert!((100..164).all(|index| wait(index) == Status::Connecting));
    assert_eq!([wait(164), wait(1)], [refused(Disconnect::TooManyRooms), Status::Connecting]);
}
