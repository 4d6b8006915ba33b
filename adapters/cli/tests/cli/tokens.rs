//! Tokens whose game the command does not know.

use fdsync_smol::{Pacing, RoomSettings, Session, Status, parse_token};

use crate::kit::*;

/// A session in the room that a token with these flags opens.
fn enter(folder: &Folder, server: &str, flags: &str) -> Session<Idle> {
    let token = folder.run(&format!("token --key-file key --user ann {flags}")).stdout;
    let mut session = Session::builder().connect(server, parse_token(&token).unwrap()).unwrap();
    wait_until(|| session.update().status() == Status::Lobby);
    session
}

#[test]
fn an_own_games_room_has_the_librarys_defaults_and_what_the_flags_say() {
    let folder = Folder::new("own-game");
    let (_server, address) = folder.listen("serve --key-file key");
    let settings = |flags| *enter(&folder, &address, flags).client().settings().unwrap();
    assert_eq!(settings("--room plain --own-game 32"), RoomSettings::new(32));

    let flags = "--room tuned --own-game 4 --rate 20 --pacing optimistic --late-join 2 \
        --input-budget 64 --max-command 500 --store-kib 16 --max-value 1024";
    let tuned = RoomSettings::new(4)
        .with_rate(20)
        .with_pacing(Pacing::Optimistic)
        .with_late_join(2)
        .with_input_budget(64)
        .with_max_command(500)
        .with_store(16 << 10)
        .with_max_value(1024);
    assert_eq!(settings(flags), tuned);
}

#[test]
fn a_player_gets_in_although_anothers_wrong_guess_held_the_room() {
    let folder = Folder::new("wrong-guess");
    let server = folder.serve(LOCAL);
    let room = "--room den --players 1";
    let guess = enter(&folder, &server.udp, &format!("{room} --spectate"));
    let play = format!("play --server {} --key-file key --user bob {room}", server.udp);
    let player = folder.start(&format!("{play} --headless --frames 5 --json"));
    wait_until(|| server.metric(r#"refusals_total{reason="OtherGame"}"#) >= 1.);
    drop(guess);
    assert_eq!(player.finish().json()["frames"], 5);
}
