//! `fdsync serve`

mod logs;
mod settings;

use std::net::SocketAddr;
use std::path::PathBuf;

use async_signal::{Signal, Signals};
use fdsync_smol::{Certificate, Referee, Server, ServerEvent, WebSocketListener};
use serde::Serialize;
use smol::Timer;
use smol::future::or;
use smol::stream::StreamExt;
use tracing::{error, info, warn};

use self::logs::{Logs, log_event};
use self::settings::Settings;
use crate::Fallible;
use crate::desync_dir::DesyncDir;
use crate::games::{Game, Simulated, with_front};
use crate::interrupt::catch_signals;
use crate::monitor::{Monitor, SAMPLE_INTERVAL};
use crate::output::Output;

/// Windows has no `SIGTERM`, so there the first Ctrl-C drains.
const DRAIN: Signal = if cfg!(unix) { Signal::Term } else { Signal::Int };

#[derive(clap::Args)]
pub(crate) struct Serve {
    /// A TOML file whose keys are these flags, with _ for -. Flags win over it
    #[arg(long, value_name = "F")]
    config: Option<PathBuf>,
    #[command(flatten)]
    flags: Settings,
}

/// A server and all that it was set up with.
struct Service {
    server: Server,
    settings: Settings,
    certificate: Option<Certificate>,
    monitor: Option<Monitor>,
    addresses: Addresses,
    is_stopping: bool,
}

#[derive(Serialize)]
struct Addresses {
    listen: SocketAddr,
    ws: Option<String>,
    metrics: Option<String>,
}

enum Happening {
    Signal(Signal),
    ReloadDue,
    SampleDue,
    Event(Option<ServerEvent>),
}

impl Serve {
    pub(super) fn run(self, output: Output) -> Fallible {
        let settings = self.settings()?;
        let (format, level) = (settings.log_format, settings.log_level);
        let _logs = Logs::start(format.unwrap_or_default(), level.unwrap_or_default())?;
        let signals = catch_signals(&[Signal::Int, Signal::Term, Signal::Hup])?;
        let mut service = Service::start(settings)?;
        let Addresses { listen, ws, metrics } = &service.addresses;
        let others =
            String::from_iter(ws.iter().chain(metrics).map(|url| format!("\nlistening on {url}")));
        output.print(format_args!("listening on {listen}{others}"), &service.addresses)?;
        smol::block_on(self.serve(&mut service, signals));
        info!("stopped");
        Ok(())
    }

    fn settings(&self) -> Fallible<Settings> {
        self.flags.clone().over(self.config.as_deref())
    }

    async fn serve(&self, service: &mut Service, mut signals: Signals) {
        let mut samples = service
            .monitor
            .as_ref()
            .map_or_else(Timer::never, |_| Timer::interval(SAMPLE_INTERVAL));
        let mut reloads =
            service.settings.reload_interval().map_or_else(Timer::never, Timer::interval);
        loop {
            let signal = async {
                match signals.find_map(Result::ok).await {
                    Some(signal) => Happening::Signal(signal),
                    None => std::future::pending().await,
                }
            };
            let sample = async {
                samples.next().await;
                Happening::SampleDue
            };
            let reload = async {
                reloads.next().await;
                Happening::ReloadDue
            };
            let event = async { Happening::Event(service.server.next_event().await) };
            match or(or(signal, sample), or(reload, event)).await {
                Happening::Event(Some(event)) => log_event(&event),
                Happening::Event(None) => return,
                Happening::SampleDue => service.sample(),
                Happening::ReloadDue | Happening::Signal(Signal::Hup) => {
                    if let Err(cause) = self.settings().and_then(|it| service.reload(&it)) {
                        error!(cause = cause.to_string(), "not reloaded");
                    }
                }
                Happening::Signal(signal) => service.stop(signal == DRAIN),
            }
        }
    }
}

impl Service {
    fn start(settings: Settings) -> Fallible<Self> {
        let (listen, keys) = (settings.listen()?.resolve()?, settings.keys()?);
        let mut server = Server::bind(listen, keys[0].clone(), settings.server_config())?;
        server.set_keys(&keys)?;
        let (certificate, mut ws) = (settings.certificate()?, None);
        if let Some(address) = &settings.ws {
            // Each stream takes a file descriptor. Short of them, new streams wait.
            let _ = rlimit::increase_nofile_limit(u64::MAX);
            let config = settings.websocket_config(certificate.clone());
            let listener = WebSocketListener::bind(address.resolve()?, config)?;
            let scheme = if certificate.is_some() { "wss" } else { "ws" };
            ws = Some(format!("{scheme}://{}", listener.local_addr()));
            server.add_transport(listener);
        }
        let monitor =
            settings.metrics.as_ref().map(|at| Monitor::start(at.resolve()?)).transpose()?;
        if let Some(archive) = settings.archive() {
            server.record(archive)?;
        }
        Game::worlds().try_for_each(|world| server.add_world(world))?;
        if settings.referee == Some(true) {
            let folder = settings.desync_dir.clone().map(DesyncDir::create).transpose()?;
            for game in Game::all() {
                with_front!(game, F => server.add_referee(referee::<F>(folder.clone()))?, else {});
            }
        } else if settings.desync_dir.is_some() {
            warn!("without --referee the server has no state to write desync reports of");
        }
        let metrics = monitor.as_ref().map(|monitor| format!("http://{}", monitor.address()));
        let addresses = Addresses { listen: server.local_addr(), ws, metrics };
        Ok(Self { server, settings, certificate, monitor, addresses, is_stopping: false })
    }

    fn sample(&mut self) {
        if let Some(monitor) = &self.monitor {
            monitor.sample(&mut self.server);
        }
    }

    /// Only keys and the certificate change while the server runs.
    fn reload(&mut self, settings: &Settings) -> Fallible {
        let keys = settings.keys()?;
        self.server.set_keys(&keys)?;
        info!(keys = keys.len(), "keys reloaded");
        if let Some(certificate) = &self.certificate {
            certificate.reload()?;
            info!("certificate reloaded");
        }
        Ok(())
    }

    /// A second signal does not wait for the matches.
    fn stop(&mut self, is_patient: bool) {
        if !std::mem::replace(&mut self.is_stopping, true) && is_patient {
            let limit = self.settings.drain_limit();
            info!(seconds = limit.as_secs(), "draining");
            self.server.drain(limit);
        } else {
            info!("closing every room");
            self.server.shut_down();
        }
        self.monitor.iter().for_each(Monitor::mark_stopping);
    }
}

fn referee<F: Simulated>(desync_dir: Option<DesyncDir>) -> Referee<F::Game> {
    let referee = Referee::new(());
    let Some(folder) = desync_dir else { return referee };
    referee.with_observer(move |room, client| {
        let room = room.as_str();
        match folder.save(client, &format!("referee of {room}")) {
            Some(Ok(path)) => info!(room, path = &*path.to_string_lossy(), "desync report"),
            Some(Err(cause)) => warn!(room, cause, "no desync report"),
            None => {}
        }
    })
}
