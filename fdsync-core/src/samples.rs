//! The last few measurements of something, for percentiles.

#[derive(Clone)]
pub(crate) struct Samples<const N: usize>(heapless::HistoryBuf<u16, N>);

impl<const N: usize> Default for Samples<N> {
    fn default() -> Self {
        Self(heapless::HistoryBuf::new())
    }
}

impl<const N: usize> Samples<N> {
    pub(crate) fn record(&mut self, value: u64) {
        self.0.write(value.try_into().unwrap_or(u16::MAX));
    }

    pub(crate) fn is_full(&self) -> bool {
        self.0.is_full()
    }

    /// The least sample that `percent` of them do not exceed; zero if there are none.
    pub(crate) fn percentile(&self, percent: usize) -> u16 {
        let needed = (self.0.len() * percent).div_ceil(100).max(1);
        // Bisecting on the value needs neither a copy nor the code of a sort.
        let (mut low, mut high) = (0, self.0.iter().copied().max().unwrap_or(0));
        while low < high {
            let middle = low.midpoint(high);
            if self.0.iter().filter(|&&sample| sample <= middle).count() >= needed {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        low
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_of_the_newest_samples() {
        let mut samples = Samples::<100>::default();
        (0..=200).rev().for_each(|value| samples.record(value));
        assert_eq!([0, 50, 95, 100].map(|percent| samples.percentile(percent)), [0, 49, 94, 99]);
    }
}
