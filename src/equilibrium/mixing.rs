//! How well chains mix, from how their means differ: split R-hat and autocorrelation time.

use crate::States;
use crate::machine::Graph;
use crate::statistics::variance;

/// Each chain is watched for two halves of this many draws.
pub(super) const HALF: usize = 16;

/// Added to each unit's variance, so that one rare event cannot fail the check.
const VARIANCE_FLOOR: f64 = 0.002;

/// The two halves of each chain, as means of every slot, the energy, and the sum of the states.
pub(super) struct SplitChains<'a> {
    graph: &'a Graph,
    chains: usize,
    slots: usize,
    draws: usize,
    /// How often each slot was 1, in each half of each chain.
    on_counts: Vec<u8>,
    /// The two totals in each draw of each chain.
    totals: Vec<[f64; 2]>,
}

/// Integrated autocorrelation times, in draws, by the method of batch means.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mixing {
    /// The longest of all that is watched. It cannot show more than [`HALF`].
    pub slowest: f64,
    /// Their mean over the units, weighted by variance.
    pub typical: f64,
}

impl Mixing {
    pub const UNSEEN: Self = Self { slowest: HALF as f64, typical: HALF as f64 };

    pub fn is_good(self) -> bool {
        self.slowest <= 2.0 && self.typical <= 1.25
    }

    /// The spread over all chains against the spread within one (Gelman and Rubin 1992).
    pub fn r_hat(self) -> f64 {
        let half = HALF as f64;
        ((half - 1.0) / (half - self.slowest).max(1e-3)).sqrt()
    }
}

impl<'a> SplitChains<'a> {
    pub fn new(chains: usize, graph: &'a Graph) -> Self {
        let slots = graph.slot_count();
        Self {
            graph,
            chains,
            slots,
            draws: 0,
            on_counts: vec![0; 2 * chains * slots],
            totals: Vec::new(),
        }
    }

    pub fn record(&mut self, states: &States, energies: &[f64]) {
        let counts = &mut self.on_counts[self.draws / HALF * self.chains * self.slots..];
        if self.graph.is_binary() {
            counts.iter_mut().zip(states.cells()).for_each(|(count, cell)| *count += cell);
        } else {
            for (counts, state) in counts.chunks_mut(self.slots).zip(states.rows()) {
                for (slot, value) in
                    (0..).zip(state).map(|(unit, &cell)| self.graph.active(unit, cell))
                {
                    counts[slot] += u8::from(value > 0.0);
                }
            }
        }
        let on = |state: &[u8]| f64::from(state.iter().map(|&cell| u32::from(cell)).sum::<u32>());
        self.totals.extend(states.rows().zip(energies).map(|(state, &energy)| [energy, on(state)]));
        self.draws += 1;
    }

    /// Call after both halves. Energies within `rounding` of each other are equal.
    pub fn mixing(&self, rounding: f64) -> Mixing {
        let (half, halves) = (HALF as f64, 2.0 * self.chains as f64);
        let mut moments = vec![[0u32; 2]; self.slots];
        for counts in self.on_counts.chunks(self.slots.max(1)) {
            for ([sum, squares], &count) in moments.iter_mut().zip(counts) {
                *sum += u32::from(count);
                *squares += u32::from(count).pow(2);
            }
        }
        let (mut slowest, mut all_excess, mut all_variance) = (1f64, 0.0, VARIANCE_FLOOR);
        for [sum, squares] in moments {
            let mean = f64::from(sum) / halves / half;
            let variance = mean * (1.0 - mean);
            let excess =
                half * (f64::from(squares) / halves / half / half - mean * mean) - variance;
            slowest = slowest.max(1.0 + excess / (variance + VARIANCE_FLOOR));
            all_excess += excess;
            all_variance += variance;
        }
        for (which, floor) in [(0, rounding * rounding + f64::MIN_POSITIVE), (1, VARIANCE_FLOOR)] {
            let values: Vec<f64> = self.totals.iter().map(|totals| totals[which]).collect();
            let half_mean = |draws: &[f64], chain| {
                draws[chain..].iter().step_by(self.chains).sum::<f64>() / half
            };
            let halves = values.chunks(HALF * self.chains);
            let means: Vec<f64> = halves
                .flat_map(|draws| (0..self.chains).map(move |c| half_mean(draws, c)))
                .collect();
            slowest = slowest.max(half * variance(&means) / (variance(&values) + floor));
        }
        Mixing { slowest, typical: 1.0 + all_excess / all_variance }
    }
}
