//! Reads a fuzzer's input as a series of choices, so that any bytes describe some tree of files.

pub(super) struct Choices<'a>(pub &'a [u8]);

impl Choices<'_> {
    /// A number below `limit`; 0 once the input has run out.
    pub(super) fn below(&mut self, limit: usize) -> usize {
        self.0.split_off_first().map_or(0, |byte| usize::from(*byte) % limit)
    }

    pub(super) fn one_of<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    pub(super) fn yes(&mut self) -> bool {
        self.below(2) == 1
    }
}

/// Gives `check` the same `count` random inputs on every run.
#[cfg(test)]
pub(super) fn check_seeded(count: u64, check: fn(&[u8])) {
    for seed in 0..count {
        let mut input = [0; 256];
        fastrand::Rng::with_seed(seed).fill(&mut input);
        assert!(std::panic::catch_unwind(|| check(&input)).is_ok(), "seed {seed} fails");
    }
}
