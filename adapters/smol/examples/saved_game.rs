//! A strategy game in lockstep, whose armies grow. Two players save it, and go on another evening
//! with the other as the host, which changes their seats.

use std::error::Error;
use std::{env, fs, process, thread};

use fdsync_smol::math::{Vec2, fixed};
use fdsync_smol::{
    ClientConfig, Event, Frame, FrameId, Grant, Name, RoomSettings, Session, Setup, Simulation,
    Status, generate_key, mint_token,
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

/// Seats go by order of arrival, so a save says who had which.
#[derive(Serialize, Deserialize)]
struct Save {
    users: Vec<Name>,
    realm: Realm,
}

/// Waits for the other player, and readies up to go on from the save if there is one.
/// Returns the users by seat.
fn muster(session: &mut Session<Realm>, save: Option<Save>) -> Fallible<Vec<Name>> {
    while session.update().players().count() < 2 {
        if let Status::Disconnected(reason) = session.client().status() {
            return Err(reason.into());
        }
        session.wait();
    }
    let mut client = session.client();
    let users = Vec::from_iter(client.players().map(|player| player.user.clone()));
    if let Some(mut save) = save {
        if save.users != users {
            save.realm.armies.reverse();
        }
        client.start_from(save.realm);
    }
    client.ready(&())?;
    Ok(users)
}

/// One player's program. It plays for an evening, and returns the game and its own army's size.
fn play(session: &mut Session<Realm>, recruits: u8, save: Option<Save>) -> Fallible<(Save, usize)> {
    let users = muster(session, save)?;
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
                    let realm = client.confirmed_state().ok_or("no state")?.clone();
                    let army = realm.armies[client.seat().ok_or("no seat")?.index()].len();
                    return Ok((Save { users, realm }, army));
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

/// Each player is a name and how many units they train. Only the guest brings a save.
fn evening(
    host: (&str, u8),
    guest: (&str, u8),
    save: Option<Save>,
) -> Fallible<(Save, [usize; 2])> {
    let key = generate_key()?;
    let grant = |user: &str| -> Fallible<Grant> {
        Ok(Grant::new("realm".parse()?, user.parse()?, SETTINGS))
    };
    let builder = || Session::<Realm>::builder().with_client_config(LOCKSTEP);
    let mut hosting = builder().host("127.0.0.1:0", &key, &grant(host.0)?)?;
    let address = hosting.local_addr().ok_or("no socket")?;
    let mut joining = builder().connect(address, mint_token(&key, &grant(guest.0)?)?)?;

    // The host's session outlives both programs, since dropping it closes the room.
    let (by_host, by_guest) = thread::scope(|scope| {
        let by_host = scope.spawn(|| play(&mut hosting, host.1, None));
        let by_guest = play(&mut joining, guest.1, save);
        (by_host.join().expect("the host's thread panicked"), by_guest)
    });
    let ((host_save, host_army), (save, guest_army)) = (by_host?, by_guest?);
    assert_eq!(host_save.realm, save.realm);
    println!("{} has {host_army} units, and {} has {guest_army}", host.0, guest.0);
    Ok((save, [host_army, guest_army]))
}

fn main() -> Fallible<()> {
    let (ann, bob) = (("ann", 200), ("bob", 30));
    let (save, armies) = evening(ann, bob, None)?;
    assert_eq!(armies, [200, 30]);

    let file = env::temp_dir().join(format!("fdsync-realm-{}.json", process::id()));
    fs::write(&file, serde_json::to_vec(&save)?)?;
    let save = serde_json::from_slice(&fs::read(&file)?)?;
    fs::remove_file(file)?;

    let (_, armies) = evening(bob, ann, Some(save))?;
    assert_eq!(armies, [60, 400]);
    Ok(())
}
