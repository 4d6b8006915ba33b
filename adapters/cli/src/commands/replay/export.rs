//! `fdsync replay export`

use std::io::{self, BufWriter, Write};

use clap::ValueEnum;
use fdsync_games::arena::{Arena, Controls};
use fdsync_smol::{ConfirmedFrame, FrameId, Seat};
use serde::Serialize;

use crate::Fallible;
use crate::output::{Output, check_printed};
use crate::playback::{Playback, PlaybackFlags};

#[derive(clap::Args)]
pub(crate) struct Export {
    #[command(flatten)]
    playback: PlaybackFlags,
    /// What to print
    #[arg(long, default_value = "jsonl")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// One JSON object a line
    Jsonl,
    /// One row a frame, with two columns for each seat
    Csv,
    /// The lines of `jsonl` as an array in one object, for `--json`.
    #[value(skip)]
    Object,
}

#[derive(Serialize)]
struct Line<'a> {
    frame: FrameId,
    hash: String,
    /// By seat.
    inputs: Vec<Option<&'a Controls>>,
}

impl Export {
    pub(super) fn run(self, output: Output) -> Fallible {
        let format = if output.json { Format::Object } else { self.format };
        let mut playback = Playback::open(self.playback)?;
        let seats = playback.replay.reader().settings().seats();
        let mut out = BufWriter::new(io::stdout().lock());
        let (opening, separator, closing) = match format {
            Format::Jsonl => (String::new(), "\n", "\n"),
            Format::Csv => (csv_heading(seats), "\n", "\n"),
            Format::Object => ("{\"frames\":[".into(), ",", "]}\n"),
        };
        let mut before = opening.as_str();
        while let Some(frame) = playback.replay.frame() {
            let line = Line::of(&frame, seats);
            let text = match format {
                Format::Csv => line.csv(),
                Format::Jsonl | Format::Object => serde_json::to_string(&line)?,
            };
            if let Err(error) = write!(out, "{before}{text}") {
                return check_printed(Err(error));
            } else if !playback.step(|_, _| {})? {
                break;
            }
            before = separator;
        }
        check_printed(write!(out, "{closing}").and_then(|()| out.flush()))
    }
}

fn csv_heading(seats: u8) -> String {
    let columns = (0..seats).map(|seat| format!(",direction_{seat},dash_{seat}"));
    format!("frame,hash{}\n", String::from_iter(columns))
}

impl<'a> Line<'a> {
    fn of(frame: &ConfirmedFrame<'a, Arena>, seats: u8) -> Self {
        let input = |seat| Some(frame.inputs().find(|&(of, _)| of == Seat(seat))?.1);
        let inputs = (0..seats).map(input).collect();
        Self { frame: frame.id(), hash: format!("{:016x}", frame.hash()), inputs }
    }

    fn csv(&self) -> String {
        let columns = self.inputs.iter().map(|input| match input {
            Some(Controls { direction, dash }) => format!(",{direction:?},{dash}"),
            None => ",,".into(),
        });
        format!("{},{}{}", self.frame, self.hash, String::from_iter(columns))
    }
}
