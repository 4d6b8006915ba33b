//! Plays Tumble: against three bots, or with friends over UDP.

mod connect;
mod draw;
mod picture;
mod window;

use std::error::Error;
use std::process::ExitCode;

use clap::Parser;
use fdsync_smol::{Client, ClientConfig, Event, Memory, Seat, Session, Status};
use tumble::{Controls, Tumble, bot};

use self::connect::Mode;
use self::window::Window;

/// Blast pebbles up into the goal of your colour. Arrows fly, space blasts and Escape quits.
#[derive(Parser)]
struct Options {
    /// Without one, you play against three bots
    #[command(subcommand)]
    mode: Option<Mode>,
    /// Simulate only settled frames: less work, and more delay
    #[arg(long, global = true)]
    lockstep: bool,
    /// Open no window, and let a bot play until this second of the match
    #[arg(long, global = true, value_name = "SECOND")]
    bot_until: Option<u32>,
}

fn main() -> ExitCode {
    let Err(error) = play(&Options::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

fn play(options: &Options) -> Result<(), Box<dyn Error>> {
    let mut window: Option<Window> = options.bot_until.is_none().then(Window::open).transpose()?;
    let config: ClientConfig = match options.lockstep {
        true => ClientConfig::new().with_prediction_window(0),
        false => ClientConfig::new(),
    };
    let mut session: Session<Tumble> = connect::open(options.mode.as_ref(), config)?;
    while window.as_ref().is_none_or(Window::is_open) {
        session.wait();
        give_inputs(&mut session.client(), window.as_ref().map(Window::controls));
        let mut client = session.update();
        if let Status::Disconnected(reason) = client.status() {
            return Err(reason.to_string().into());
        }
        report(&mut client);
        let second: Option<u32> =
            client.settings().map(|it| client.confirmed_frame().0 / u32::from(it.rate()));
        match &mut window {
            Some(window) => window.show(client.state(), client.seat(), client.status())?,
            None if second >= options.bot_until => break,
            None => {}
        }
    }
    Ok(())
}

/// The keyboard has this machine's first seat, and bots have any others.
fn give_inputs(client: &mut Client<Tumble, impl Memory>, keyboard: Option<Controls>) {
    let seats: Vec<Seat> = client.seats().iter().collect();
    for (player, seat) in seats.into_iter().enumerate() {
        let by_bot = || client.state().map(|game| bot(game, seat));
        if let Some(controls) = keyboard.filter(|_| player == 0).or_else(by_bot) {
            client.input_player(player, controls);
        }
    }
}

/// Prints what happens, and every five seconds a hash to compare with the other players'.
fn report(client: &mut Client<Tumble, impl Memory>) {
    while let Some(event) = client.poll_event() {
        match event {
            Event::Restored(frame) => println!("frame {frame}: took the others' world"),
            Event::Joined { seat, frame } => println!("frame {frame}: seat {} joins", seat.0),
            Event::Left { seat, frame } => println!("frame {frame}: seat {} leaves", seat.0),
            Event::Desync { frame, .. } => println!("frame {frame}: the worlds differ"),
            _ => {}
        }
    }
    while let Some(frame) = client.poll_confirmed() {
        if frame.id().0.is_multiple_of(300) {
            println!("frame {}: {:016x}", frame.id(), frame.hash());
        }
    }
}
