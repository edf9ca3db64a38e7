//! The one annealing loop: sweeps along a schedule, with pauses to look at the clock.

/// The work between two pauses.
const STRETCH: f64 = 1e7;

/// So many sweeps, and the β of each.
pub(super) struct Course<B> {
    pub sweeps: usize,
    pub beta: B,
}

impl<B: Fn(usize) -> f64> Course<B> {
    /// Hands `advance` the βs of each stretch of at most `longest` sweeps, with the sweeps made by
    /// its end unless it is the last. If that returns true, a quench ends the course early. Gives the
    /// sweeps made.
    pub fn follow(
        &self,
        sweep_work: f64,
        longest: usize,
        mut advance: impl FnMut(&[f64], Option<usize>) -> bool,
    ) -> usize {
        const QUENCH: [f64; 2] = [f64::INFINITY; 2];
        let stretch = ((STRETCH / sweep_work).ceil() as usize).min(longest);
        for first in (0..self.sweeps).step_by(stretch) {
            let next = self.sweeps.min(first.saturating_add(stretch));
            let betas: Vec<f64> = (first..next).map(&self.beta).collect();
            if advance(&betas, (next < self.sweeps).then_some(next)) {
                advance(&QUENCH, None);
                return next + QUENCH.len();
            }
        }
        self.sweeps
    }
}
