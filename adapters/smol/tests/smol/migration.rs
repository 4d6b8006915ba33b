//! Rooms that outlive their hosts.

use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Context;
use std::time::{Duration, Instant};

use fdsync_smol::math::{Fixed, Vec3};
use fdsync_smol::*;
use serde::{Deserialize, Serialize};

use crate::kit::{KEY, grant};

const LOCAL: &str = "127.0.0.1:0";
const SETTINGS: RoomSettings = RoomSettings::new(3).with_late_join(1).with_store(4096);

schema! { const SCHEMA; struct Tally { COUNT: i64 [sum] } }

/// Counts its frames.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Age(u32);

impl Simulation for Age {
    type Input = ();
    type Command = ();
    type Effect = ();
    type Assets = ();
    type Choice = ();
    type Outcome = ();
    const NAME: &'static str = "age";
    const SCHEMA: Schema = SCHEMA;

    fn start(_: &Setup<'_, Self>, (): &()) -> Self {
        Self(0)
    }

    fn step(&mut self, _: &mut Frame<'_, Self>, (): &()) {
        self.0 += 1;
    }
}

#[track_caller]
fn run_until<S: Syncable>(
    sessions: &mut [&mut Session<S>],
    mut is_done: impl FnMut(&mut Session<S>) -> bool,
) {
    let give_up = Instant::now() + Duration::from_secs(60);
    let mut waiting = vec![true; sessions.len()];
    while waiting.contains(&true) {
        for (session, waits) in sessions.iter_mut().zip(&mut waiting) {
            let status = session.update().status();
            *waits = *waits && !is_done(session);
            assert!(Instant::now() < give_up, "stuck in {status:?}");
        }
        sessions[0].wait();
    }
}

fn ready<S: Syncable<Choice = ()>>(session: Result<Session<S>, Error>) -> Session<S> {
    let mut session = session.unwrap();
    session.client().ready(&()).unwrap();
    session
}

fn join<S: Syncable<Choice = ()>>(
    builder: SessionBuilder<S>,
    host: &Session<S>,
    user: &str,
) -> Session<S>
where
    Client<S>: Send,
{
    let token = mint_token(&KEY, &grant("den", user, SETTINGS)).unwrap();
    ready(builder.connect(reach(host), token))
}

fn reach<S: Syncable>(host: &Session<S>) -> SocketAddr {
    ([127, 0, 0, 1], host.host_addr().unwrap().port()).into()
}

fn host(builder: SessionBuilder<Age>) -> Session<Age> {
    ready(builder.with_migration(true).host(LOCAL, &KEY, &grant("den", "ann", SETTINGS)))
}

fn add_one(session: &mut Session<Age>) {
    let mut client = session.client();
    let mut store = client.store();
    store.create::<Tally>("tally");
    store.merge("tally", Tally::COUNT, &1);
    store.commit().unwrap();
}

fn has_count(count: i64) -> impl FnMut(&mut Session<Age>) -> bool {
    move |session| {
        let mut client = session.client();
        client.store().is_settled() && client.store().get("tally", Tally::COUNT) == Some(count)
    }
}

fn age(session: &mut Session<Age>) -> u32 {
    session.client().confirmed_state().map_or(0, |it| it.0)
}

#[test]
fn dropping_a_host_hands_the_match_and_the_store_to_each_guest_in_turn() {
    let mut ann = host(Session::builder());
    let mut bob = join(Session::builder(), &ann, "bob");
    run_until(&mut [&mut ann, &mut bob], |it| it.voters() == 2);
    let cat_grant = grant("den", "cat", SETTINGS);
    let mut cat = ready(Session::builder().connect_with_key(reach(&ann), &KEY, &cat_grant));
    run_until(&mut [&mut ann, &mut bob, &mut cat], |it| it.voters() == 3 && age(it) > 10);
    add_one(&mut ann);
    assert!(ann.is_hosting() && !bob.is_hosting());
    drop(ann);

    add_one(&mut cat);
    run_until(&mut [&mut bob, &mut cat], has_count(2));
    assert!(bob.is_hosting());
    assert_eq!(cat.host_addr().map(|it| it.port()), bob.local_addr().map(|it| it.port()));
    let before = age(&mut bob);
    drop(bob);

    // Only one who has the key can let in a user whom the room has never seen.
    run_until(&mut [&mut cat], |it| it.is_hosting());
    let mut dan = join(Session::builder(), &cat, "dan");
    run_until(&mut [&mut cat, &mut dan], |it| age(it) > before + 10 && has_count(2)(it));
    let stats = cat.client().stats();
    assert_eq!((stats.takeovers, stats.desyncs), (2, 0));
}

#[test]
fn closing_a_room_ends_it_for_all_even_for_guests_who_would_try_again() {
    let mut ann = host(Session::builder());
    let stubborn =
        || Session::builder().with_client_config(ClientConfig::new().with_rejoining(true));
    let [mut bob, mut cat] = ["bob", "cat"].map(|user| join(stubborn(), &ann, user));
    run_until(&mut [&mut ann, &mut bob, &mut cat], |it| it.voters() == 3);
    assert!(matches!(bob.close_room(), Err(Error::NotHosting)));
    ann.close_room().unwrap();
    drop(ann);
    // That comes well after an election would have been won.
    run_until(&mut [&mut bob, &mut cat], has_lost_host);
    assert!(!bob.is_hosting() && !cat.is_hosting());
}

fn has_lost_host(session: &mut Session<Age>) -> bool {
    let mut client = session.client();
    std::iter::from_fn(|| client.poll_event()).any(|it| matches!(it, Event::HostLost))
}

#[cfg(feature = "sqlite")]
#[test]
fn the_first_hosts_storage_has_what_was_committed_and_its_successor_has_what_was_stored() {
    let folder = crate::kit::empty_folder("migration");
    for count in 1..=2 {
        let mut ann = host(Session::builder().with_storage(SqliteStorage::open(&folder).unwrap()));
        let mut bob = join(Session::builder(), &ann, "bob");
        add_one(&mut bob);
        run_until(&mut [&mut ann, &mut bob], |it| it.voters() == 2 && has_count(count)(it));
        drop(ann);
        run_until(&mut [&mut bob], |it| it.is_hosting());
        assert_eq!(
            bob.edit_as_room(|store| store.get("tally", Tally::COUNT)).unwrap(),
            Some(count)
        );
    }
}

/// A socket that sends nothing once its cable is pulled.
struct Cable(async_io::Async<UdpSocket>, Arc<AtomicBool>);

impl Transport for Cable {
    fn receive(&mut self, buffer: &mut [u8]) -> Option<(SocketAddr, usize)> {
        self.0.get_ref().recv_from(buffer).ok().map(|(len, from)| (from, len))
    }

    fn send(&mut self, to: SocketAddr, datagram: &[u8]) {
        if !self.1.load(Ordering::Relaxed) {
            let _ = self.0.get_ref().send_to(datagram, to);
        }
    }

    fn wake_when_ready(&mut self, task: &mut Context<'_>) {
        if self.0.poll_readable(task).is_ready() {
            task.waker().wake_by_ref();
        }
    }

    fn local_addr(&self) -> Option<SocketAddr> {
        self.0.get_ref().local_addr().ok()
    }
}

#[test]
fn the_only_guest_of_a_silent_host_opens_a_new_room_from_its_own_state() {
    let is_pulled = Arc::new(AtomicBool::new(false));
    let socket = async_io::Async::new(UdpSocket::bind(LOCAL).unwrap()).unwrap();
    let builder = Session::<Age>::builder().with_migration(true);
    let mut ann = ready(builder.host_over(
        Cable(socket, is_pulled.clone()),
        &KEY,
        &grant("den", "ann", SETTINGS),
    ));
    let mut bob = join(Session::builder(), &ann, "bob");
    add_one(&mut bob);
    run_until(&mut [&mut ann, &mut bob], |it| it.voters() == 2 && has_count(1)(it) && age(it) > 60);
    is_pulled.store(true, Ordering::Relaxed);
    run_until(&mut [&mut bob], has_lost_host);
    assert!(!bob.is_hosting());

    let (before, key) = (age(&mut bob), generate_key().unwrap());
    let mut new =
        ready(Session::builder().host_from(&mut bob, LOCAL, &key, &grant("den", "bob", SETTINGS)));
    run_until(&mut [&mut new], |it| it.client().has_frame() && has_count(1)(it));
    let frames = new.client().confirmed_frame().0;
    assert!(age(&mut new) >= before + frames);
    assert_eq!(new.client().seat(), Some(Seat(1)));
}

impl Entity for Age {
    fn position(&self) -> Vec3 {
        Vec3::ZERO
    }

    fn blend(&self, _: &Self, _: Fixed) -> Self {
        *self
    }
}

/// A world that shows its age.
struct Tree(Age);

impl World for Tree {
    type Input = ();
    type Command = ();
    type Choice = ();
    type Assets = ();
    type Entity = Age;
    const NAME: &'static str = "tree";

    fn start(_: &Setup<StateSync<Self>>, (): &()) -> Self {
        Self(Age(0))
    }

    fn step(&mut self, _: &mut Frame<StateSync<Self>>, _: &Past<Age>, (): &()) {
        self.0.0 += 1;
    }

    fn publish(&self, out: &mut Publisher<'_, Age>) {
        out.add(EntityId(1), &self.0);
    }

    fn control(_: &mut Age, (): &(), (): &()) {}

    fn sight(&self, _: Option<Seat>) -> Sight {
        Sight::EVERYTHING
    }

    fn save(&self, saver: &mut StateSaver<'_>) {
        saver.write(&self.0);
    }

    fn restore(saved: SavedState<'_>, (): &()) -> Option<Self> {
        saved.read().map(Self)
    }
}

#[test]
fn a_world_goes_to_the_guest_who_has_an_authority_and_the_others_follow() {
    let builder = Session::<StateSync<Tree>>::builder;
    let seen = |it: &mut Session<StateSync<Tree>>| {
        it.client().view().newest().next().map_or(0, |it| it.1.0)
    };
    let grant = grant("den", "ann", RoomSettings::new(3).with_pacing(Pacing::STATE_SYNC));
    let mut ann = ready(builder().with_authority().with_migration(true).host(LOCAL, &KEY, &grant));
    let mut bob = join(builder(), &ann, "bob");
    let mut cat = join(builder().with_authority(), &ann, "cat");
    run_until(&mut [&mut ann, &mut bob, &mut cat], |it| seen(it) > 60);
    run_until(&mut [&mut ann, &mut cat], |it| it.voters() == 2);
    assert_eq!(bob.voters(), 0);
    let before = seen(&mut ann);
    drop(ann);
    run_until(&mut [&mut bob, &mut cat], |it| {
        assert!(seen(it) == 0 || seen(it) + 30 > before, "the world has begun again");
        it.client().stats().takeovers == 1 && seen(it) > before + 60
    });
    assert!(cat.is_hosting());
}
