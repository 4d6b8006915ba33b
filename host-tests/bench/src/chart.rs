//! Draws bar charts, as SVG.

use std::path::Path;

use anyhow::{Context, Result};
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::findings::{decimal, greatest, whole};

const WIDTH: u32 = 760;
const HEADING: u32 = 44;
const ROW: u32 = 24;
const LABELS: u32 = 220;
const OURS: RGBColor = RGBColor(0x1f, 0x6f, 0xeb);
const THEIRS: RGBColor = RGBColor(0xa8, 0xb0, 0xba);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Chart {
    Bytes,
    Instructions,
    Fields,
}

/// Bars that share a scale.
pub struct Panel {
    pub chart: Chart,
    pub title: String,
    /// FDSync's is the first.
    pub bars: Vec<Bar>,
}

pub struct Bar {
    label: String,
    value: f64,
}

impl Bar {
    pub fn new(label: &str, value: f64) -> Self {
        Self { label: label.into(), value }
    }
}

/// Writes each chart that has a panel into `folder`.
pub fn draw_all(folder: &Path, panels: &[Panel]) -> Result<()> {
    for (chart, file, heading) in [
        (Chart::Bytes, "bytes.svg", "Wire bytes a second for one player"),
        (Chart::Instructions, "instructions.svg", "Instructions a frame for one player"),
        (Chart::Fields, "fields.svg", "A million writes among 10,000 objects"),
    ] {
        let panels: Vec<_> = panels.iter().filter(|panel| panel.chart == chart).collect();
        if !panels.is_empty() {
            let path = folder.join(file);
            draw(&path, heading, &panels).with_context(|| format!("cannot write {path:?}"))?;
        }
    }
    Ok(())
}

fn draw(path: &Path, heading: &str, panels: &[&Panel]) -> Result<()> {
    let height = |panel: &Panel| (panel.bars.len() as u32 + 1) * ROW + ROW / 2;
    let size = (WIDTH, HEADING + panels.iter().map(|panel| height(panel)).sum::<u32>());
    let page = SVGBackend::new(path, size).into_drawing_area();
    page.fill(&WHITE)?;
    let heading = format!("{heading} (shorter is better)");
    page.draw_text(&heading, &text(21, HPos::Left), (16, HEADING as i32 / 2))?;
    let mut rest = page.split_vertically(HEADING).1;
    for panel in panels {
        let (area, below) = rest.split_vertically(height(panel));
        draw_panel(&area.margin(0, ROW / 2, 0, 0), panel)?;
        rest = below;
    }
    Ok(page.present()?)
}

fn draw_panel(area: &DrawingArea<SVGBackend, Shift>, panel: &Panel) -> Result<()> {
    let bold = ("sans-serif", 17, FontStyle::Bold).into_text_style(area);
    area.draw_text(&panel.title, &bold.pos(Pos::new(HPos::Left, VPos::Center)), (16, 12))?;
    let longest = greatest(panel.bars.iter().map(|bar| bar.value));
    let (left, span) = (LABELS as i32, f64::from(WIDTH - LABELS - 90));
    for (row, Bar { label, value }) in (1..).zip(&panel.bars) {
        let middle = row * ROW as i32 + ROW as i32 / 2;
        let right = left + (span * value / longest).ceil() as i32;
        let color = if row == 1 { OURS } else { THEIRS };
        area.draw(&Rectangle::new([(left, middle - 9), (right, middle + 9)], color.filled()))?;
        area.draw_text(label, &text(16, HPos::Right), (left - 8, middle))?;
        let shown = if *value < 100.0 { decimal(*value) } else { whole(*value) };
        area.draw_text(&shown, &text(16, HPos::Left), (right + 8, middle))?;
    }
    Ok(())
}

fn text(size: u32, side: HPos) -> TextStyle<'static> {
    TextStyle::from(("sans-serif", size)).pos(Pos::new(side, VPos::Center))
}
