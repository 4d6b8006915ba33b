//! The settings that a seed picks.

use fdsync_core::math::Rng;
use fdsync_core::{ClientConfig, InputDelay, Instant, Pacing, RoomSettings, Span, millis, secs};
use fdsync_lab::{Capacity, Conditions, Heap, Match};

use super::Swarm;
use super::crashes::CrashingServer;
use super::faults::Vandal;
use super::game::Rules;
use super::peers::PeerFaults;
use super::server::{NEIGHBOURS, ServerSide};
use super::story::Story;
use super::subject::Subject;
use super::watch::Watch;

pub(super) fn one_of<T: Copy, const N: usize>(rng: &mut Rng, options: [T; N]) -> T {
    options[rng.below(N as u32) as usize]
}

pub(super) fn any_link(rng: &mut Rng) -> Conditions {
    Conditions::new()
        .with_rtt(millis(rng.below(250).into()))
        .with_jitter(millis(rng.below(80).into()))
        .with_loss_percent(rng.below(25) as u8)
        .with_burst(1 + rng.below(3) as u16)
        .with_duplicate_percent(rng.below(10) as u8)
}

pub(super) fn any_mtu(rng: &mut Rng) -> u16 {
    one_of(rng, [1_500, 1_500, 1_200, 576, 400, 250])
}

/// With 0 it renders at each tick.
pub(super) fn any_render_rate(rng: &mut Rng) -> u16 {
    one_of(rng, [0, 0, 10, 20, 45, 144, 500])
}

/// In turns a move takes its whole budget, which the path must carry.
pub(super) fn least_mtu(settings: &RoomSettings) -> u16 {
    if settings.pacing() == Pacing::Turns { 400 } else { 0 }
}

pub(super) fn any_delay(rng: &mut Rng) -> InputDelay {
    let frames = rng.below(5) as u8;
    if rng.chance(1, 4) {
        InputDelay::Adaptive { min: frames, max: 8 }
    } else {
        InputDelay::Fixed(frames)
    }
}

fn any_settings<S: Subject>(rng: &mut Rng, seats: u8, players: u8) -> RoomSettings {
    let settings = RoomSettings::new(seats)
        .with_spectators(1)
        .with_rate(one_of(rng, [10, 20, 20, 30, 60, 120]))
        .with_pacing(S::any_pacing(rng))
        .with_max_datagram(one_of(rng, [200, 500, 1_200]))
        .with_input_budget(one_of(rng, [16, 256]))
        .with_max_command(one_of(rng, [80, 600]))
        .with_checkpoint_interval(one_of(rng, [10, 20, 24]))
        .with_silence_secs(one_of(rng, [2, 5]))
        .with_store(one_of(rng, [1024, 8192]));
    // The spare seat is a vandal's, who could pause the match for ever.
    if seats > players { settings.with_late_join(players).with_pausing(false) } else { settings }
}

fn any_config(rng: &mut Rng, (settings, rules): (RoomSettings, Rules), window: u8) -> ClientConfig {
    let config = ClientConfig::new()
        .with_room_limits(settings)
        .with_max_snapshot(rules.max_snapshot())
        .with_max_local_players(1)
        .with_connect_timeout(secs(120))
        .with_prediction_window(window)
        .with_rollback_ring(one_of(rng, [1, 4, 32]))
        .with_buffered_frames(one_of(rng, [48, 128]))
        .with_input_delay(any_delay(rng));
    config.with_snapshot_compression(rng.chance(1, 3) || rules.swells)
}

pub(super) fn set_up<S: Subject>(seed: u64, has_crashes: bool) -> Swarm<S> {
    let rng = &mut Rng::new(seed);
    let (players, has_referee) = (2 + rng.below(4) as u8, S::SHARES_STATE && rng.chance(1, 2));
    // Without a referee, a vandal who is the only one connected has the last word.
    let has_vandal = (has_referee || !S::SHARES_STATE) && rng.chance(1, 3);
    // One could also disown its inputs in a takeover.
    let has_vandal = has_vandal && !has_crashes;
    let settings = any_settings::<S>(rng, players + u8::from(has_vandal), players);
    let (rules, mut peers) = (S::any_rules(rng), PeerFaults::of(seed));
    let rules = Rules { swells: S::SHARES_STATE && seed % 16 == 5, ..rules };
    let settings = settings.with_direct_paths(peers.is_some());
    let mut story = Story::default();
    story.tell(
        Instant::ZERO,
        format_args!("{players} players, referee: {has_referee}, vandal: {has_vandal}"),
    );
    story.tell(Instant::ZERO, format_args!("{settings:?}"));
    let history = one_of(rng, [128, 256, 600]);
    let config = any_config(rng, (settings, rules), 8);
    let windows = Vec::from_iter((0..players).map(|_| one_of(rng, [0, 2, 8, 16])));
    let mut builder = Match::players_in(Heap, settings.seats(), rules)
        .with_capacity(Capacity::SMALL.with_spare_clients(2 + NEIGHBOURS).with_datagrams(4096))
        .with_seed(seed)
        .with_settings(|_| settings)
        .with_room_config(|room| {
            room.with_history(history).with_max_snapshot(8_000).with_max_entities(32)
        })
        .with_client_config(|_| config)
        .with_clients(players.into());
    let links = Vec::from_iter((0..players).map(|_| any_link(rng)));
    for (index, &window) in windows.iter().enumerate() {
        let (config, link) = (any_config(rng, (settings, rules), window), links[index]);
        builder =
            builder.with_guest(index, |guest| guest.with_client_config(|_| config).with_link(link));
    }
    if let Some(peers) = &mut peers {
        builder = builder.with_peer_links(peers.any_link());
    }
    let mut server = ServerSide::of(seed, settings).filter(|_| !has_crashes);
    let crashing = has_crashes.then(|| CrashingServer::new(rules, !has_referee, rng));
    let mut game = match (&mut server, crashing) {
        (Some(server), _) => server.serve(builder, (rules, has_referee), &mut story).lobby(),
        (None, Some(server)) => server.serve(builder).lobby(),
        (None, None) => S::complete(builder).lobby(),
    };
    if rng.chance(1, 2) {
        game.add_spectator();
    }
    let referee = has_referee.then(|| game.add_referee());
    let (players, honest) = (usize::from(players), game.clients());
    game.start_match();
    let vandal = has_vandal.then(|| Vandal::join(&mut game, rules, rng));
    server.iter_mut().for_each(|server| server.open_other_rooms(&mut game));
    let watch = Watch::new(&windows, honest, settings, !rules.schema.is_empty());
    watch.have_players_fidget(&mut game);
    let mtus = Vec::from_iter((0..honest).map(|_| any_mtu(rng).max(least_mtu(&settings))));
    for (index, link) in links.into_iter().enumerate() {
        let hertz = any_render_rate(rng);
        story
            .tell(game.now(), format_args!("{index} has {hertz} fps, MTU {}, {link}", mtus[index]));
        game.device(index).set_render_rate(hertz);
        game.link(index).set(link.with_mtu(mtus[index]));
    }
    Swarm {
        mtus,
        held_up: Vec::new(),
        game,
        rng: Rng::new(!seed),
        watch,
        story,
        players,
        honest,
        referee,
        vandal,
        server,
        crashing,
        peers,
        is_busy: true,
        longest_wait: Span::ZERO,
    }
}
