//! The back end for machines with categorical units, of any graph.
//!
//! A unit's fields are a sum of one weight row for each neighbour: the row of that neighbour's
//! state. Both rules draw by the heat bath.

mod model;
mod team;
mod terms;
mod wiring;

use super::energies::{Energies, heated};
use super::fixed::Word;
use super::parallel::{TEAM, read, teams_per_task, write};
use super::{BATCH, Betas, Chains, Precision, Rule, Setup};
use crate::machine::Graph;
use crate::{Machine, Result, States};
use fearless_simd::{Level, dispatch};
use model::Model;
use rayon::prelude::*;
use std::ops::Range;
use std::sync::{Arc, RwLock};
use team::Team;

/// So many teams go through the weights together.
const FLOCK: usize = 32;
/// Past this many units, 16-bit weights would be too coarse even for learning.
const MOST_UNITS_IN_16_BITS: usize = 500;

struct Panels<W> {
    model: Arc<RwLock<Model<W>>>,
    teams: Vec<Team>,
    count: usize,
    energies: Energies,
}

pub(super) fn sweep_work(graph: &Graph) -> f64 {
    let states = graph.slot_count() as f64 / graph.units().len().max(1) as f64;
    let dense: usize = wiring::strips(graph).iter().map(|strip| strip.partners.len()).sum();
    let mut listed = 0;
    wiring::for_each_listed(graph, |_, slots| listed += slots.len().pow(2));
    BATCH as f64
        * (graph.slot_count() as f64
            + 4.0 * graph.units().len() as f64
            + dense as f64 * (1.0 + states / 20.0))
        + 8.0 * listed as f64
}

pub(super) fn start(
    machine: &Machine,
    count: usize,
    setup: &Setup,
    level: Level,
) -> Box<dyn Chains> {
    match setup.precision {
        Precision::Rough if machine.units().len() <= MOST_UNITS_IN_16_BITS => {
            Box::new(Panels::<i16>::new(machine, count, setup, level))
        }
        _ => Box::new(Panels::<i32>::new(machine, count, setup, level)),
    }
}

impl<W: Word> Panels<W> {
    fn new(machine: &Machine, count: usize, setup: &Setup, level: Level) -> Self {
        let model = Model::new(machine, setup.base.as_ref(), level);
        Self::sharing(Arc::new(RwLock::new(model)), count, setup.seed)
    }

    fn sharing(model: Arc<RwLock<Model<W>>>, count: usize, seed: u64) -> Self {
        let graph = read(&model).graph.clone();
        let teams = (0..count.div_ceil(TEAM)).map(|index| Team::new(&graph, seed, index)).collect();
        Self { model, teams, count, energies: Energies::default() }
    }

    fn write(&mut self, rows: &States, hold: bool) {
        assert_eq!(rows.width(), read(&self.model).graph.units().len(), "a row needs every unit");
        self.energies.forget();
        for (index, team) in self.teams.iter_mut().enumerate() {
            team.write(rows.cycled_from(index * TEAM), hold);
        }
    }

    fn prepare(&self) {
        let is_ready = |model: &Model<W>| {
            model.tables.as_ref().is_some_and(|tables| tables.edition == model.edition)
        };
        if !is_ready(&read(&self.model)) {
            write(&self.model).prepare();
        }
    }

    fn flock(&self, work: f64) -> usize {
        teams_per_task(self.teams.len(), FLOCK, work)
    }

    fn energy_pairs(&mut self) -> &[[f64; 2]] {
        let model = &*read(&self.model);
        let flocks = self.teams.par_chunks(self.flock(model.sweep_work));
        self.energies.get(model.edition, self.count, || {
            flocks.flat_map_iter(|teams| terms::energies(model, teams)).collect()
        })
    }
}

impl<W: Word> Chains for Panels<W> {
    fn count(&self) -> usize {
        self.count
    }

    fn sibling(&self, count: usize, seed: u64) -> Result<Box<dyn Chains>> {
        // Siblings may be swept side by side, and none may then wait for another to make the tables.
        self.prepare();
        Ok(Box::new(Self::sharing(self.model.clone(), count, seed)))
    }

    fn set_weights(&mut self, weights: &[f32]) {
        let model = &mut *write(&self.model);
        model.weights.iter_mut().zip(weights).for_each(|(own, &weight)| *own = weight.into());
        model.edition += 1;
    }

    fn states(&self, chains: Range<usize>) -> Result<States> {
        let cells = chains.clone().flat_map(|chain| self.teams[chain / TEAM].state(chain % TEAM));
        Ok(States::new(chains.len(), read(&self.model).graph.units().len(), cells.collect()))
    }

    fn set_states(&mut self, rows: &States) {
        self.write(rows, false);
    }

    fn clamp(&mut self, rows: &States) {
        self.write(rows, true);
    }

    fn select(&mut self, parents: &[usize]) {
        assert_eq!(parents.len(), self.count, "each chain needs a parent");
        let old: Vec<_> = self.teams.iter().map(|team| team.cells.clone()).collect();
        for (chain, parent) in parents.iter().enumerate().filter(|(chain, parent)| chain != *parent)
        {
            for (cells, old) in self.teams[chain / TEAM].cells.iter_mut().zip(&old[parent / TEAM]) {
                cells[chain % TEAM] = old[parent % TEAM];
            }
        }
        self.energies.forget();
    }

    fn sweep(&mut self, _: Rule, heat: Betas) {
        self.prepare();
        self.energies.forget();
        let model = &*read(&self.model);
        let tables = model.tables.as_ref().expect("they were prepared");
        let size = self.flock(model.sweep_work * heat.sweeps() as f64);
        self.teams.par_chunks_mut(size).enumerate().for_each(|(flock, teams)| {
            let fields = &mut [[0.0; TEAM]; _];
            for (sweep, place) in itertools::iproduct!(0..heat.sweeps(), 0..tables.panels.len()) {
                for (team, index) in teams.iter_mut().zip(flock * size..) {
                    let beta = heat.beta(sweep, index * TEAM / BATCH);
                    dispatch!(model.level, simd => team.update(simd, (model, tables), place, beta, fields));
                }
            }
        });
    }

    fn energies(&mut self) -> Result<Vec<f64>> {
        Ok(self.energy_pairs().iter().map(|[_, energy]| *energy).collect())
    }

    fn summed_out(&self) -> Vec<usize> {
        Vec::new()
    }

    fn log_weights(&mut self, betas: &[f64]) -> Result<Vec<f64>> {
        Ok(heated(self.energy_pairs(), betas))
    }

    fn conditionals(&mut self) -> Result<Vec<f32>> {
        self.prepare();
        let model = &*read(&self.model);
        let tables = model.tables.as_ref().expect("they were prepared");
        let slots = model.graph.slot_count();
        let mut rates = vec![0.0; self.count * slots];
        rates.par_chunks_mut((TEAM * slots).max(1)).zip(&self.teams).for_each(|(rates, team)| {
            dispatch!(model.level, simd => team.conditionals(simd, (model, tables), rates));
        });
        Ok(rates)
    }

    fn add_term_sums(&mut self, weights: &[f32], sums: &mut [f32]) -> Result<()> {
        let model = &*read(&self.model);
        for (teams, weights) in self.teams.chunks(2 * FLOCK).zip(weights.chunks(2 * FLOCK * TEAM)) {
            terms::add_sums(model, teams, weights, sums);
        }
        Ok(())
    }
}
