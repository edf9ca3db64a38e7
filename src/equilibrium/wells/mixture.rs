//! A mixture of independent units, to draw from and to evaluate.

use crate::equilibrium::moves::Marginal;
use crate::machine::{Component, Graph};
use crate::statistics::{largest, log_mean_exp};
use crate::vector::{add_multiple, widest};
use crate::{Result, States, UNKNOWN, seed};
use itertools::Itertools;
use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use rayon::prelude::*;

/// Every state is given at least this chance, over the number of units. So no state is impossible,
/// and yet only a few draws in a hundred are spoilt by it.
const LEAST_CHANCE: f64 = 0.02;
/// So many units' log chances are added in single precision.
const UNITS_PER_SUM: usize = 64;
/// Components are padded to whole vectors.
const LANES: usize = 16;

/// `q(x) = Σ share · Π chance(xᵢ)`, over some of a machine's units.
pub(crate) struct Mixture {
    components: Vec<Component>,
    log_shares: Vec<f64>,
    chooser: WeightedIndex<f64>,
    units: Vec<usize>,
    /// The number of each of those units' first state, and last the count of all their states.
    starts: Vec<usize>,
    /// For each component, the chance of each state.
    chances: Vec<Vec<f32>>,
    /// For each state, its log chance under each component.
    log_chances: Vec<f32>,
    /// Each component's likeliest state of all the units.
    modes: States,
}

impl Mixture {
    /// The components' shares need not add up to 1, but some must be above 0.
    pub fn new(graph: &Graph, units: &[usize], components: Vec<Component>) -> Self {
        let total: f64 = components.iter().map(|own| own.share).sum();
        let floor = LEAST_CHANCE / units.len().max(1) as f64;
        let chances_of = |rates: &[f32], unit: usize| match rates[graph.slots(unit)] {
            [on] => vec![1.0 - on, on],
            ref rates => rates.to_vec(),
        };
        let smoothed = |own: &Component| {
            let of_unit = |&unit: &usize| {
                let chances = chances_of(&own.rates, unit);
                let extra = floor / chances.len() as f64;
                let sum = floor + f64::from(chances.iter().sum::<f32>());
                chances.into_iter().map(move |chance| ((f64::from(chance) + extra) / sum) as f32)
            };
            units.iter().flat_map(of_unit).collect_vec()
        };
        let chances: Vec<Vec<f32>> = components.par_iter().map(smoothed).collect();
        let width = components.len().next_multiple_of(LANES);
        let mut log_chances = vec![0.0; chances[0].len() * width];
        for (state, logs) in log_chances.chunks_mut(width).enumerate() {
            logs.iter_mut().zip(&chances).for_each(|(log, own)| *log = own[state].ln());
        }
        let mut starts = vec![0];
        for &unit in units {
            starts.push(starts[starts.len() - 1] + graph.units()[unit].state_count());
        }
        Self {
            log_shares: components.iter().map(|own| (own.share / total).ln()).collect(),
            chooser: WeightedIndex::new(components.iter().map(|own| own.share))
                .expect("some share is above 0"),
            modes: States::from_rows(
                graph.units().len(),
                components.iter().map(|own| own.likeliest(graph)),
            ),
            units: units.into(),
            components,
            starts,
            chances,
            log_chances,
        }
    }

    pub fn components(&self) -> &[Component] {
        &self.components
    }

    /// The work of drawing or evaluating one state.
    pub fn work(&self) -> f64 {
        let count = self.components.len() as f64;
        self.units.len() as f64 * (2.0 + count / 16.0)
            + 5.0 * count
            + self.modes.width() as f64 / 8.0
    }

    /// Independent draws. The other units are in their component's likeliest states.
    pub fn draw(&self, count: usize, seed: u64) -> States {
        let mut states = States::filled(count, self.modes.width(), 0);
        let rows = states.cells_mut().par_chunks_mut(self.modes.width()).enumerate();
        rows.with_min_len(self.rows_per_task()).for_each(|(row, state)| {
            let mut random = seed::stream(seed, row as u64);
            let component = random.sample(&self.chooser);
            state.copy_from_slice(self.modes.row(component));
            for (&unit, states) in self.units.iter().zip(self.starts.windows(2)) {
                let mut draw: f64 = random.random();
                let passed = self.chances[component][states[0]..states[1] - 1].iter().map(|&own| {
                    draw -= f64::from(own);
                    u8::from(draw >= 0.0)
                });
                state[unit] = passed.sum();
            }
        });
        states
    }

    fn rows_per_task(&self) -> usize {
        (2e4 / self.work()) as usize + 1
    }

    /// What `read` makes of each state's log probabilities under the components, without shares.
    fn map_densities<T: Send>(
        &self,
        states: &States,
        read: impl Fn(&mut [f64]) -> T + Sync,
    ) -> Vec<T> {
        let width = self.components.len().next_multiple_of(LANES);
        let of_state = |row: usize| {
            let (state, mut logs, mut sums) =
                (states.row(row), vec![0.0; width], vec![0f32; width]);
            for (units, starts) in
                self.units.chunks(UNITS_PER_SUM).zip(self.starts.chunks(UNITS_PER_SUM))
            {
                widest(
                    #[inline(always)]
                    || {
                        for (lane, sums) in sums.chunks_exact_mut(LANES).enumerate() {
                            let mut own = [0.0; LANES];
                            let cells = units.iter().zip(starts);
                            for (&unit, start) in cells.filter(|(unit, _)| state[**unit] != UNKNOWN)
                            {
                                let first =
                                    (start + usize::from(state[unit])) * width + lane * LANES;
                                add_multiple(
                                    &mut own,
                                    1.0,
                                    &self.log_chances[first..first + LANES],
                                );
                            }
                            sums.copy_from_slice(&own);
                        }
                    },
                );
                logs.iter_mut().zip(&sums).for_each(|(log, &sum)| *log += f64::from(sum));
            }
            read(&mut logs[..self.components.len()])
        };
        (0..states.len()).into_par_iter().with_min_len(self.rows_per_task()).map(of_state).collect()
    }

    /// Each state's `log q`, with its [`UNKNOWN`] units summed out.
    pub fn log_densities(&self, states: &States) -> Vec<f64> {
        let log_count = (self.components.len() as f64).ln();
        self.map_densities(states, |logs| {
            add_multiple(logs, 1.0, &self.log_shares);
            log_mean_exp(logs) + log_count
        })
    }

    /// Each state's importance weight `exp(−E) / q`, as a log.
    pub fn log_importances(
        &self,
        states: &mut States,
        marginal: &mut Marginal,
    ) -> Result<Vec<f64>> {
        let densities = self.log_densities(states);
        let mut logs = marginal.log_weights(states)?;
        add_multiple(&mut logs, -1.0, &densities);
        Ok(logs)
    }

    /// For each state, the component under which it is likeliest, and its log probability there.
    pub fn nearest(&self, states: &States) -> Vec<(usize, f64)> {
        self.map_densities(states, |logs| {
            let best = largest(logs);
            (logs.iter().position(|&log| log == best).unwrap_or(0), best)
        })
    }
}
