//! Chains for pairwise machines with numeric units, in any mix of kinds: 64 side by side, in `f32`.
//! Between the layers of a stack, fields and term sums are matrix products.
//!
//! Below β = 1 a continuous unit keeps its whole potential, which is the reference's too. Free real
//! units that are summed out are integrated out before the rest is tempered. Otherwise the couplings
//! that they induce would fall as β², and the biases that balance those only as β.

mod batch;
mod laws;
mod model;
mod sums;
mod sweep;

use super::parallel::{batches_per_task, read, write};
use super::rng::RngState;
use super::{BATCH, Betas, Chains, Rule, Setup};
use crate::machine::{Graph, Kind};
use crate::{Machine, Result, States};
use batch::Batch;
use fearless_simd::Level;
use itertools::{Itertools, izip};
use model::Model;
use rayon::prelude::*;
use std::ops::Range;
use std::sync::{Arc, RwLock};
use sums::Columns;

struct Continuous {
    model: Arc<RwLock<Model>>,
    count: usize,
    batches: Vec<Batch>,
    /// The rows that are held, with all their digits.
    clamps: Option<States>,
    columns: Columns,
}

pub(super) fn sweep_work(graph: &Graph) -> f64 {
    let of_unit = |unit: &crate::machine::Unit| match unit.kind() {
        Kind::Rectified => 400,
        Kind::Binomial(trials) => 60 + 20 * usize::from(trials),
        _ => 40 + 20 * unit.slot_count(),
    };
    (2000 + graph.units().iter().map(of_unit).sum::<usize>() + 6 * graph.size()) as f64
}

pub(super) fn start(
    machine: &Machine,
    count: usize,
    setup: &Setup,
    level: Level,
) -> Box<dyn Chains> {
    let model = Model::new(machine, setup.reference.as_ref(), level);
    Box::new(Continuous::sharing(Arc::new(RwLock::new(model)), count, setup.seed))
}

impl Continuous {
    fn sharing(model: Arc<RwLock<Model>>, count: usize, seed: u64) -> Self {
        let batch = |number| Batch::new(&read(&model), RngState::new(seed, number));
        let batches = (0..count.div_ceil(BATCH)).map(batch).collect();
        let mut chains = Self { model, count, batches, clamps: None, columns: Columns::default() };
        chains.map(0.1, |model, _, batch| batch.draw_reference(model));
        chains
    }

    /// Does a job, which is worth about so many sweeps, on each batch with its number.
    fn map<T: Send>(
        &mut self,
        sweeps: f64,
        job: impl Fn(&Model, usize, &mut Batch) -> T + Sync,
    ) -> Vec<T> {
        let model = &*read(&self.model);
        let least = batches_per_task(sweeps * 2.0 * model.weights.len() as f64);
        let batches = self.batches.par_iter_mut().enumerate().with_min_len(least);
        batches.map(|(number, batch)| job(model, number, batch)).collect()
    }

    fn write(&mut self, rows: &States, clamp: bool) {
        assert_eq!(rows.width(), read(&self.model).sites.len(), "a row needs every unit");
        self.map(0.2, |model, number, batch| batch.write(model, rows, number * BATCH, clamp));
        self.clamps = clamp.then(|| rows.clone());
    }

    fn run(&mut self, betas: Betas, may_collapse: bool) {
        self.map(betas.sweeps() as f64, |model, number, batch| {
            let betas = (0..betas.sweeps()).map(|sweep| betas.beta(sweep, number));
            batch.sweep(model, betas, may_collapse);
        });
    }

    fn weigh(&mut self, betas: &[f64], is_marginal: bool) -> Vec<f64> {
        let batches = self.map(0.5, |model, number, batch| {
            batch.log_weights(model, betas[number % betas.len()], is_marginal)
        });
        batches.as_flattened()[..self.count].to_vec()
    }
}

impl Chains for Continuous {
    fn count(&self) -> usize {
        self.count
    }

    fn sibling(&self, count: usize, seed: u64) -> Result<Box<dyn Chains>> {
        Ok(Box::new(Self::sharing(self.model.clone(), count, seed)))
    }

    fn set_weights(&mut self, weights: &[f32]) {
        write(&self.model).load(weights);
    }

    fn states(&self, chains: Range<usize>) -> Result<States> {
        let model = &*read(&self.model);
        let row = |chain: usize| {
            let (batch, lane) = (&self.batches[chain / BATCH], chain % BATCH);
            let mut row = match &self.clamps {
                Some(clamps) => clamps.numbers(chain % clamps.len()),
                None => vec![f64::NAN; model.sites.len()],
            };
            let free = row.iter_mut().zip(&model.sites).filter(|(number, _)| number.is_nan());
            free.for_each(|(number, site)| *number = batch.number(model, site, lane));
            row
        };
        Ok(States::from_numbers(
            model.sites.iter().map(|site| site.kind.is_numeric()),
            chains.map(row),
        ))
    }

    fn set_states(&mut self, rows: &States) {
        self.write(rows, false);
    }

    fn clamp(&mut self, rows: &States) {
        self.write(rows, true);
    }

    fn select(&mut self, parents: &[usize]) {
        assert_eq!(parents.len(), self.count, "each chain needs a parent");
        // The fields are scratch space until they are refreshed, and here hold the old states.
        for batch in &mut self.batches {
            batch.fields.copy_from_slice(&batch.values);
            batch.fresh = None;
        }
        let (values, old): (Vec<_>, Vec<_>) =
            self.batches.iter_mut().map(|batch| (&mut *batch.values, &*batch.fields)).unzip();
        for (values, parents, first) in izip!(values, parents.chunks(BATCH), (0..).step_by(BATCH)) {
            for (lane, &parent) in
                parents.iter().enumerate().filter(|&(lane, &own)| own != first + lane)
            {
                let slots =
                    values.chunks_exact_mut(BATCH).zip(old[parent / BATCH].chunks_exact(BATCH));
                slots.for_each(|(values, old)| values[lane] = old[parent % BATCH]);
            }
        }
    }

    fn sweep(&mut self, _: Rule, betas: Betas) {
        self.run(betas, true);
    }

    fn sweep_plainly(&mut self, sweeps: usize) {
        self.run(Betas::unit(sweeps), false);
    }

    fn energies(&mut self) -> Result<Vec<f64>> {
        Ok(self.weigh(&[1.0], false).into_iter().map(|log_weight| -log_weight).collect())
    }

    fn summed_out(&self) -> Vec<usize> {
        let model = read(&self.model);
        model.side(true).flat_map(|group| model.groups[group].units.clone()).collect_vec()
    }

    fn log_weights(&mut self, betas: &[f64]) -> Result<Vec<f64>> {
        Ok(self.weigh(betas, true))
    }

    fn conditionals(&mut self) -> Result<Vec<f32>> {
        let count = self.count;
        let batches = self.map(1.0, |model, number, batch| {
            let slots = model.deviations.len();
            let mut rows = vec![0.0; slots * BATCH.min(count - number * BATCH)];
            for group in 0..model.groups.len() {
                batch.for_each_mean(model, group, true, |slot, means| {
                    let is_binary =
                        model.sites[model.graph.unit_of(slot as u32)].kind == Kind::Binary;
                    let deviation = model.deviations[slot] as f32;
                    for (row, mean) in rows.chunks_exact_mut(slots).zip(means) {
                        row[slot] = if is_binary { 0.5 + 0.5 * mean } else { mean * deviation };
                    }
                });
            }
            rows
        });
        Ok(batches.concat())
    }

    fn add_term_sums(&mut self, weights: &[f32], sums: &mut [f32]) -> Result<()> {
        self.columns.add_sums(&read(&self.model), &mut self.batches, weights, sums);
        Ok(())
    }
}
