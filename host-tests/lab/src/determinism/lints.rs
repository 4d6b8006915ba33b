//! What one machine cannot show by playing, and is looked for in the fields instead.

use super::findings::NAMED;
use super::{Hazard, Warning};
use crate::fields::Packed;
use crate::fields::hazards::Hazards;

/// A larger state is not searched in every frame: one of four times this size, in every fourth.
pub(super) const LARGE_BYTES: usize = 256 << 10;

#[derive(Default)]
pub(super) struct Lints {
    hazards: Hazards,
    /// The frames since the last search, if there was one.
    frames_since: Option<usize>,
}

impl Lints {
    /// Counts a frame whose state has this size, and says whether to search it.
    pub(super) fn is_due(&mut self, bytes: usize) -> bool {
        let frames = self.frames_since.map(|frames| frames + 1);
        let waited = frames.filter(|&frames| frames < bytes.div_ceil(LARGE_BYTES));
        self.frames_since = Some(waited.unwrap_or(0));
        waited.is_none()
    }

    pub(super) fn search(&mut self, root: &str, value: &Packed) {
        self.hazards.search(root, value);
    }

    pub(super) fn warnings(self, allows_floats: bool) -> Vec<Warning> {
        let mut found = self.hazards.found;
        found.retain(|&(_, hazard)| !(allows_floats && hazard == Hazard::Float));
        // A physics engine has floats in hundreds of fields, and one NaN spreads to them all.
        let mut shared = vec![Hazard::Float, Hazard::Nan];
        shared.retain(|hazard| found.iter().filter(|(_, it)| it == hazard).count() > NAMED);

        let mut warnings = Vec::<Warning>::new();
        for (path, hazard) in found {
            match warnings.iter_mut().find(|it| it.hazard == hazard && shared.contains(&hazard)) {
                Some(first) => first.other_paths.push(path),
                None => warnings.push(Warning { path, hazard, other_paths: Vec::new() }),
            }
        }
        warnings
    }
}
