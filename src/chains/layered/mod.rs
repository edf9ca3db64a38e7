//! The back end for restricted and deep machines: a whole layer at once.
//!
//! States are bits, so a field is a sum of the weight rows of the units that are on. A sweep draws
//! the even layers and then the odd ones.

mod chain;
mod fields;
mod fours;
mod model;
mod picks;
mod rows;
mod terms;

use super::noise::Noise;
use super::parallel::{TEAM, read, teams_per_task, write};
use super::{BATCH, Betas, Chains, Precision, Rule, Setup};
use crate::machine::Graph;
use crate::{Machine, Result, States, seed};
use chain::Chain;
use fearless_simd::{Level, dispatch};
use model::Model;
use rayon::prelude::*;
use rows::{WIDTH, Word};
use std::ops::Range;
use std::sync::{Arc, RwLock};

/// Past this many units in a layer, 16-bit weights would be too coarse even for learning.
const WIDEST_IN_16_BITS: usize = 2048;
/// Past this sum of absolute weights, rounding could move a unit's log odds by 10⁻⁴.
const FULL_REACH: f64 = 512.0;

/// So many teams go through the weights together.
const FLOCK: usize = 16;

struct Layers<W> {
    model: Arc<RwLock<Model<W>>>,
    chains: Vec<Chain<W>>,
    noises: Vec<Noise>,
}

fn tiles(layers: &[Range<usize>]) -> usize {
    layers
        .windows(2)
        .map(|pair| pair[0].len().div_ceil(WIDTH) * pair[1].len().div_ceil(WIDTH))
        .sum()
}

/// Whether the graph is a stack of layers, wide enough to fill its tiles.
pub(super) fn suits(graph: &Graph) -> bool {
    let terms = graph.term_count();
    graph
        .layers()
        .is_some_and(|layers| terms > 1500 && tiles(&layers) * WIDTH * WIDTH <= 10 * terms)
}

/// Whether fixed point is fine enough for these weights.
pub(super) fn holds(machine: &Machine, precision: Precision) -> bool {
    precision != Precision::Full || machine.largest_field() < FULL_REACH
}

pub(super) fn sweep_work(graph: &Graph) -> f64 {
    let tiles = graph.layers().map_or(0, |layers| tiles(&layers));
    (BATCH * (100 + graph.units().len() / 3 + 30 * tiles)) as f64
}

pub(super) fn start(
    machine: &Machine,
    count: usize,
    setup: &Setup,
    level: Level,
) -> Box<dyn Chains> {
    let narrow =
        machine.graph().layers().iter().flatten().all(|layer| layer.len() <= WIDEST_IN_16_BITS);
    match setup.precision {
        Precision::Rough if narrow => Box::new(Layers::<i16>::new(machine, count, setup, level)),
        _ => Box::new(Layers::<i32>::new(machine, count, setup, level)),
    }
}

impl<W: Word> Layers<W> {
    fn new(machine: &Machine, count: usize, setup: &Setup, level: Level) -> Self {
        let model = Model::new(machine, setup.base.as_ref(), level);
        Self::sharing(Arc::new(RwLock::new(model)), count, setup.seed)
    }

    fn sharing(model: Arc<RwLock<Model<W>>>, count: usize, seed: u64) -> Self {
        let mut random = seed::stream(!seed, 0);
        let chains = (0..count).map(|_| Chain::new(&read(&model), &mut random)).collect();
        let noises = (0..count.div_ceil(TEAM)).map(|team| Noise::new(seed, team)).collect();
        Self { model, chains, noises }
    }

    fn write(&mut self, rows: &States, hold: bool) {
        let model = &*read(&self.model);
        assert_eq!(rows.width(), model.unit_count(), "a row needs every unit");
        dispatch!(model.level, simd => for (chain, row) in self.chains.iter_mut().zip(rows.cycled_from(0)) {
            chain.write(simd, model, row, hold);
        });
    }

    fn flock(&self, work: f64) -> usize {
        teams_per_task(self.noises.len(), FLOCK, work)
    }

    /// A figure for each chain of each batch, once the even layers' sums are up to date.
    fn measure(&mut self, figure: impl Fn(&Model<W>, usize, &Chain<W>) -> f64 + Sync) -> Vec<f64> {
        let model = &*read(&self.model);
        let (mut figures, size) =
            (vec![0.0; self.chains.len()], TEAM * self.flock(model.sweep_work));
        let flocks = self.chains.par_chunks_mut(size).zip(figures.par_chunks_mut(size));
        flocks.enumerate().for_each(|(flock, (chains, figures))| {
            (0..model.layers.len())
                .step_by(2)
                .for_each(|layer| fields::refresh(model, layer, chains, true));
            for ((result, chain), number) in figures.iter_mut().zip(chains).zip(flock * size..) {
                *result = figure(model, number / BATCH, chain);
            }
        });
        figures
    }
}

impl<W: Word> Chains for Layers<W> {
    fn count(&self) -> usize {
        self.chains.len()
    }

    fn sibling(&self, count: usize, seed: u64) -> Result<Box<dyn Chains>> {
        Ok(Box::new(Self::sharing(self.model.clone(), count, seed)))
    }

    fn set_weights(&mut self, weights: &[f32]) {
        let mut model = write(&self.model);
        model.size = 1.0;
        model.load(weights);
    }

    fn states(&self, chains: Range<usize>) -> Result<States> {
        let model = &*read(&self.model);
        let mut states = States::filled(chains.len(), model.unit_count(), 0);
        dispatch!(model.level, _ => for (row, chain) in self.chains[chains].iter().enumerate() {
            chain.read(model, states.row_mut(row));
        });
        Ok(states)
    }

    fn set_states(&mut self, rows: &States) {
        self.write(rows, false);
    }

    fn clamp(&mut self, rows: &States) {
        self.write(rows, true);
    }

    fn select(&mut self, parents: &[usize]) {
        assert_eq!(parents.len(), self.count(), "each chain needs a parent");
        let mut heirs = vec![0usize; parents.len()];
        parents.iter().for_each(|&parent| heirs[parent] += 1);
        let inherit = |&parent: &usize| {
            heirs[parent] -= 1;
            let chain = &mut self.chains[parent];
            if heirs[parent] == 0 { std::mem::take(chain) } else { chain.clone() }
        };
        self.chains = parents.iter().map(inherit).collect();
    }

    fn sweep(&mut self, rule: Rule, heat: Betas) {
        let model = &*read(&self.model);
        let (depth, size) =
            (model.layers.len(), self.flock(model.sweep_work * heat.sweeps() as f64));
        let flocks = self.chains.par_chunks_mut(TEAM * size).zip(self.noises.par_chunks_mut(size));
        flocks.enumerate().for_each(|(flock, (chains, noises))| {
            for sweep in 0..heat.sweeps() {
                for layer in (0..depth).step_by(2).chain((1..depth).step_by(2)) {
                    fields::refresh(model, layer, chains, false);
                    for ((chains, noise), team) in
                        chains.chunks_mut(TEAM).zip(&mut *noises).zip(flock * size..)
                    {
                        let beta = heat.beta(sweep, team * TEAM / BATCH);
                        dispatch!(model.level, simd => {
                            let mut flow = noise.open(simd);
                            for chain in chains {
                                chain.draw(simd, model, layer, rule, beta, &mut flow);
                            }
                            noise.close(flow);
                        });
                    }
                }
            }
        });
    }

    fn energies(&mut self) -> Result<Vec<f64>> {
        Ok(self
            .measure(|model, _, chain| dispatch!(model.level, simd => chain.energy(simd, model))))
    }

    fn summed_out(&self) -> Vec<usize> {
        read(&self.model).layers.iter().step_by(2).flat_map(|layer| layer.units.clone()).collect()
    }

    fn log_weights(&mut self, betas: &[f64]) -> Result<Vec<f64>> {
        Ok(self.measure(|model, batch, chain| {
            dispatch!(model.level, simd => chain.log_weight(simd, model, betas[batch % betas.len()]))
        }))
    }

    fn conditionals(&mut self) -> Result<Vec<f32>> {
        let model = &*read(&self.model);
        let units = model.unit_count();
        let mut rates = vec![0.0; self.chains.len() * units];
        let batches = self.chains.par_chunks_mut(BATCH).zip(rates.par_chunks_mut(BATCH * units));
        batches.for_each(|(chains, rates)| {
            (0..model.layers.len()).for_each(|layer| fields::refresh(model, layer, chains, false));
            dispatch!(model.level, simd => for (chain, rates) in chains.iter().zip(rates.chunks_mut(units)) {
                for (word, units) in model.word_units().enumerate() {
                    let chances = chain.chances(simd, model, word, true);
                    rates[units.clone()].copy_from_slice(&chances.0[..units.len()]);
                }
            });
        });
        Ok(rates)
    }

    fn add_term_sums(&mut self, weights: &[f32], sums: &mut [f32]) -> Result<()> {
        let model = &*read(&self.model);
        let size = TEAM * self.flock(model.sweep_work);
        let chains = &mut self.chains[..weights.len()];
        chains
            .par_chunks_mut(size)
            .for_each(|chains| fields::refresh(model, model.links.len(), chains, false));
        for (chains, weights) in chains.chunks(terms::GROUP).zip(weights.chunks(terms::GROUP)) {
            terms::add(model, chains, weights, sums);
        }
        Ok(())
    }
}
