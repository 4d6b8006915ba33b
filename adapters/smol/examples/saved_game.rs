//! A strategy game in lockstep, whose armies grow. Two players save it, and go on another evening
//! with the other as the host, each in their old seat.

use std::error::Error;
use std::{env, fs, process, thread};

use fdsync_smol::math::{Vec2, fixed};
use fdsync_smol::{
    ClientConfig, Event, Frame, FrameId, Grant, RoomSettings, Seat, Session, Setup, Simulation,
    generate_key, mint_token,
};
use serde::{Deserialize, Serialize};

type Fallible<T> = Result<T, Box<dyn Error + Send + Sync>>;

const SETTINGS: RoomSettings = RoomSettings::new(2).with_rate(20);
const LOCKSTEP: ClientConfig = ClientConfig::new().with_prediction_window(0);
const BEDTIME: FrameId = FrameId(10);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Unit {
    position: Vec2,
    goal: Vec2,
}

#[derive(Serialize, Deserialize)]
enum Order {
    Train(u8),
    March(Vec2),
    /// Ends the evening, once both have given it.
    Adjourn,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Realm {
    /// By seat.
    armies: [Vec<Unit>; 2],
    has_adjourned: [bool; 2],
}

impl Realm {
    fn sizes(&self) -> [usize; 2] {
        self.armies.each_ref().map(Vec::len)
    }
}

impl Simulation for Realm {
    /// No order may be lost, so all are commands.
    type Input = ();
    type Command = Order;
    type Effect = ();
    type Assets = ();
    type Choice = ();
    type Outcome = ();

    const NAME: &'static str = "realm 1";

    fn start(_: &Setup<Self>, (): &()) -> Self {
        Self::default()
    }

    fn step(&mut self, frame: &mut Frame<Self>, (): &()) {
        for (seat, order) in frame.commands() {
            let army = &mut self.armies[seat.index()];
            match order {
                Order::Train(count) => army.extend((0..count).map(|_| {
                    let position = Vec2::from_angle(frame.rng().angle()) * fixed!(100);
                    Unit { position, goal: position }
                })),
                Order::March(goal) => army.iter_mut().for_each(|unit| unit.goal = goal),
                Order::Adjourn => self.has_adjourned[seat.index()] = true,
            }
        }
        for unit in self.armies.iter_mut().flatten() {
            unit.position += (unit.goal - unit.position).clamp_length(fixed!(1.5));
        }
        if self.has_adjourned == [true; 2] {
            self.has_adjourned = [false; 2];
            frame.end(());
        }
    }
}

/// One player's program. It plays for an evening, from the saved game if it has one.
fn play(session: &mut Session<Realm>, recruits: u8, saved: Option<Realm>) -> Fallible<Realm> {
    if let Some(realm) = saved {
        session.client().start_from(realm);
    }
    session.client().ready(&())?;
    let mut last_order = Some(Order::Adjourn);
    loop {
        session.wait();
        let mut client = session.update();
        while let Some(event) = client.poll_event() {
            match event {
                Event::MatchStarted => {
                    client.command(&Order::Train(recruits))?;
                    client.command(&Order::March(Vec2::ZERO))?;
                }
                Event::MatchEnded { .. } => {
                    return Ok(client.confirmed_state().ok_or("no state")?.clone());
                }
                Event::Disconnected(reason) => return Err(reason.into()),
                _ => {}
            }
        }
        if let Some(order) = last_order.take_if(|_| client.frame() >= BEDTIME) {
            client.command(&order)?;
        }
    }
}

struct Player {
    user: &'static str,
    seat: Seat,
    recruits: u8,
}

impl Player {
    fn grant(&self) -> Fallible<Grant> {
        Ok(Grant::new("realm".parse()?, self.user.parse()?, SETTINGS).with_seat(self.seat))
    }
}

/// Only the guest brings a saved game.
fn evening(host: &Player, guest: &Player, saved: Option<Realm>) -> Fallible<Realm> {
    let key = generate_key()?;
    let builder = || Session::<Realm>::builder().with_client_config(LOCKSTEP);
    let mut hosting = builder().host("127.0.0.1:0", &key, &host.grant()?)?;
    let address = hosting.local_addr().ok_or("no socket")?;
    let mut joining = builder().connect(address, mint_token(&key, &guest.grant()?)?)?;

    // The host's session outlives both programs, since dropping it closes the room.
    let (by_host, by_guest) = thread::scope(|scope| {
        let by_host = scope.spawn(|| play(&mut hosting, host.recruits, None));
        let by_guest = play(&mut joining, guest.recruits, saved);
        (by_host.join().expect("the host's thread panicked"), by_guest)
    });
    let realm = by_guest?;
    assert_eq!(by_host?, realm);
    println!("{} hosted, and the armies have {:?} units", host.user, realm.sizes());
    Ok(realm)
}

fn main() -> Fallible<()> {
    let ann = Player { user: "ann", seat: Seat(0), recruits: 200 };
    let bob = Player { user: "bob", seat: Seat(1), recruits: 30 };
    let realm = evening(&ann, &bob, None)?;
    assert_eq!(realm.sizes(), [200, 30]);

    let file = env::temp_dir().join(format!("fdsync-realm-{}.json", process::id()));
    fs::write(&file, serde_json::to_vec(&realm)?)?;
    let saved = serde_json::from_slice(&fs::read(&file)?)?;
    fs::remove_file(file)?;

    assert_eq!(evening(&bob, &ann, Some(saved))?.sizes(), [400, 60]);
    Ok(())
}
