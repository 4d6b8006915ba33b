//! Figures beside their targets, and the tables that show them.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::{Context, Result};
use comfy_table::{CellAlignment, Table, presets};

use crate::chart::{Bar, Chart, Panel};

/// What the parts of the benchmark have found so far.
#[derive(Default)]
pub struct Findings {
    /// The part that is running.
    pub part: String,
    lines: Vec<Line>,
    pub panels: Vec<Panel>,
}

struct Line {
    part: String,
    name: String,
    measured: String,
    /// The target, and whether it is met.
    verdict: Option<(String, bool)>,
}

impl Findings {
    /// A figure that has no target.
    pub fn note(&mut self, name: &str, measured: String) {
        self.add(name, measured, None);
    }

    pub fn at_most(&mut self, name: &str, value: f64, limit: f64, show: fn(f64) -> String) {
        self.add(name, show(value), Some((format!("at most {}", show(limit)), value <= limit)));
    }

    pub fn at_least(&mut self, name: &str, value: f64, limit: f64, show: fn(f64) -> String) {
        self.add(name, show(value), Some((format!("at least {}", show(limit)), value >= limit)));
    }

    pub fn holds(&mut self, name: &str, is_met: bool) {
        self.add(name, if is_met { "yes" } else { "no" }.into(), Some(("yes".into(), is_met)));
    }

    pub fn plot(&mut self, chart: Chart, title: &str, bars: impl IntoIterator<Item = Bar>) {
        self.panels.push(Panel { chart, title: title.into(), bars: bars.into_iter().collect() });
    }

    pub fn misses(&self) -> usize {
        self.lines.iter().filter(|line| matches!(line.verdict, Some((_, false)))).count()
    }

    pub fn print(&self) -> Result<()> {
        let row = |Line { part, name, measured, verdict }: &Line| {
            let (target, verdict) = match verdict {
                Some((target, true)) => (target.as_str(), "met"),
                Some((target, false)) => (target.as_str(), "MISSED"),
                None => ("", ""),
            };
            vec![format!("{part}: {name}"), measured.clone(), target.into(), verdict.into()]
        };
        print_table(&["Figure", "Measured", "Target", "Verdict"], self.lines.iter().map(row))
    }

    fn add(&mut self, name: &str, measured: String, verdict: Option<(String, bool)>) {
        self.lines.push(Line { part: self.part.clone(), name: name.into(), measured, verdict });
    }
}

/// In Markdown, with names in the first column and figures in the rest.
pub fn print_table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Result<()> {
    let mut table = Table::new();
    table.load_preset(presets::ASCII_MARKDOWN).set_header(header).add_rows(rows);
    table.column_iter_mut().skip(1).for_each(|it| it.set_cell_alignment(CellAlignment::Right));
    print_line(table)
}

/// Unlike `println!`, it does not panic once the reader has gone.
pub fn print_line(text: impl Display) -> Result<()> {
    writeln!(io::stdout(), "{text}").context("cannot print")
}

pub fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

/// Of no values it is not a number, which meets no target.
pub fn greatest(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(f64::NAN, f64::max)
}

pub fn least(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(f64::NAN, f64::min)
}

pub fn percent(share: f64) -> String {
    format!("{:.2}%", share * 100.0)
}

pub fn decimal(value: f64) -> String {
    format!("{value:.2}")
}

/// With commas between the thousands.
pub fn whole(value: f64) -> String {
    thousands::Separable::separate_with_commas(&value.round())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_past_its_limit_or_never_measured_is_a_miss() {
        let mut findings = Findings::default();
        findings.at_most("on the limit", 1.0, 1.0, whole);
        findings.at_least("on the limit", 1.0, 1.0, whole);
        findings.note("without one", whole(9.0));
        assert_eq!(findings.misses(), 0);
        findings.at_most("over", 1.1, 1.0, whole);
        findings.at_least("under", 0.9, 1.0, whole);
        findings.at_most("nothing", greatest([].into_iter()), 1.0, whole);
        findings.holds("false", false);
        assert_eq!(findings.misses(), 4);
    }
}
