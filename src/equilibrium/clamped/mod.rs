//! Inference with each row's known cells clamped: its sum over its hidden and missing units, their
//! marginals, and draws of them. It is exact where that is cheap.

mod chains;
mod estimates;
mod feasible;
mod replicas;

pub(crate) use chains::{ClampedChains, Start};
pub(crate) use replicas::RowReplicas;

use super::{LogZDemand, log_z};
use crate::chains::Setup;
use crate::exact::{self, GapGroups, Plan};
use crate::run::Budget;
use crate::table::Cells;
use crate::{Device, Error, Machine, Observer, Result, States, Table, UNKNOWN, seed};
use estimates::RowEstimator;
use itertools::Itertools;
use rayon::prelude::*;
use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The work that the rows of a table share, unless there is a time limit.
pub(crate) const FULL_EFFORT: f64 = 6e10;

/// How some rows' results were found.
#[derive(Clone, Copy)]
pub(crate) struct Assurance {
    pub exact: bool,
    /// The rows whose chains did not converge.
    pub unconverged: usize,
}

/// For each row, the log of the sum of `exp(−E)` over its free units; −∞ if it has no feasible
/// completion.
pub(crate) struct LogSums {
    pub sums: Vec<f64>,
    /// The largest of their standard errors.
    pub error: f64,
    /// Whether some are only lower bounds, with no error.
    pub bound: bool,
}

/// What is inferred of each row's cells.
pub(crate) struct Marginals {
    /// Row after row, the chance that each of some slots is 1.
    pub chances: Vec<f32>,
    /// Each row's likeliest completion, of all units, where its cells cannot be chosen one by one.
    pub likeliest: Option<States>,
    pub assurance: Assurance,
}

/// The distinct rows of a table, with grey levels drawn once.
pub(crate) struct Inference<'a> {
    machine: &'a Machine,
    distinct: States,
    /// Which distinct row each row of the table is.
    places: Vec<usize>,
    seed: u64,
    device: Device,
}

impl<'a> Inference<'a> {
    pub fn new(machine: &'a Machine, table: &Table, seed: u64, device: Device) -> Result<Self> {
        table.check_fits(machine.graph())?;
        let drawn = (table.cells() == Cells::Grey).then(|| table.drawn(&mut seed::stream(seed, 0)));
        let rows = drawn.as_ref().unwrap_or(table).rows();
        let mut known = HashMap::new();
        let mut distinct = States::filled(0, rows.width(), 0);
        let place = |row| {
            *known.entry(row).or_insert_with(|| {
                distinct.push(row);
                distinct.len() - 1
            })
        };
        let places = rows.rows().map(place).collect();
        Ok(Self { machine, distinct, places, seed: seed::derive(seed, 1), device })
    }

    /// Some rows of the table, with a cell for every unit.
    pub fn full_rows(&self, rows: &[usize]) -> States {
        let graph = self.machine.graph();
        let visible = graph.visible();
        let widen =
            |&row: &usize| exact::full_row(graph, &visible, self.distinct.row(self.places[row]));
        States::from_rows(graph.units().len(), rows.iter().map(widen))
    }

    /// Exact sums share about `work`. A few other rows each get AIS, and many only a bound.
    pub fn log_sums(&self, work: f64, budget: Budget, observer: &dyn Observer) -> Result<LogSums> {
        let Self { machine, seed, device, .. } = *self;
        if !machine.factors().is_empty() {
            return self.feasible_sums(work, budget, observer);
        }
        let exactly =
            |plan: &Plan, row: &[u8]| Ok((plan.log_z(machine, row, &crate::Silent)?, 0.0));
        let mut bound = false;
        let found = self.each(work, observer, exactly, |rows| {
            let part = budget.work_left(1.0) / rows.len() as f64;
            bound = part < 20.0 * RowEstimator::least_work(machine, rows);
            if bound {
                let sweeps = RowReplicas::sweeps(machine.graph(), rows.len(), &budget, 1.0);
                let setup = Setup { seed, device, ..Setup::default() };
                let sums = RowReplicas::new(machine, rows.len(), sweeps, &setup, observer)?
                    .log_sums(rows)?;
                return Ok(sums.into_iter().map(|sum| (sum, 0.0)).collect());
            }
            let of_row = |row: usize| {
                let (budget, seed) = (Budget::new(part, None), seed::derive(seed, row as u64));
                let demand =
                    LogZDemand { rows: None, steps: None, chains: None, budget, seed, device };
                let here = |progress| observer.observe(progress);
                log_z(&machine.conditioned(rows.row(row))?, demand, &here)
                    .map(|ais| (ais.log_z, ais.error))
            };
            (0..rows.len()).into_par_iter().map(of_row).collect()
        })?;
        Ok(self.sums_of_rows(&found, bound))
    }

    /// From each distinct row's sum and its error.
    fn sums_of_rows(&self, found: &[(f64, f64)], bound: bool) -> LogSums {
        let error = found.iter().map(|&(_, error)| error).fold(0.0, f64::max);
        LogSums { sums: self.places.iter().map(|&place| found[place].0).collect(), error, bound }
    }

    /// For each row, the chance that each of `slots` is 1.
    pub fn marginals(&self, slots: &[usize], observer: &dyn Observer) -> Result<Marginals> {
        if !self.machine.factors().is_empty() || !self.machine.integers().is_empty() {
            return self.feasible_marginals(slots, observer);
        }
        let exactly = |plan: &Plan, row: &[u8]| {
            let means = plan.means(self.machine, row, &crate::Silent)?.slots;
            let chance = |&slot: &usize| self.machine.graph().chance(slot, means[slot]) as f32;
            Ok((slots.iter().map(chance).collect::<Vec<f32>>(), None))
        };
        let budget = Budget::of_job(FULL_EFFORT, observer);
        let found =
            self.each(exact::CHEAP.min(budget.work_left(0.04)), observer, exactly, |rows| {
                let estimates =
                    self.estimator(slots, 0, budget.part(1.0), observer).estimate(rows)?;
                Ok(estimates.into_iter().map(|own| (own.marginals, Some(own.converged))).collect())
            })?;
        let chances = self.places.iter().flat_map(|&place| &found[place].0).copied().collect();
        Ok(Marginals {
            chances,
            likeliest: None,
            assurance: self.assurance(|place| found[place].1),
        })
    }

    /// So many tables of the visible units, each with every gap drawn afresh.
    pub fn draws(&self, count: usize, observer: &dyn Observer) -> Result<(Vec<States>, Assurance)> {
        if !self.machine.factors().is_empty() {
            return self.feasible_draws(count, observer);
        }
        let (visible, mut repeats) =
            (self.machine.graph().visible(), vec![0usize; self.distinct.len()]);
        self.places.iter().for_each(|&place| repeats[place] += 1);
        let (mut drawn, mut verdicts) =
            (vec![Vec::new(); repeats.len()], vec![None; repeats.len()]);
        let open = (0..repeats.len()).filter(|&place| self.distinct.row(place).contains(&UNKNOWN));
        let (mut left, mut budget) = (open.clone().count(), Budget::of_job(FULL_EFFORT, observer));
        // Equal rows must not share their draws, so rows are taken by how often they repeat.
        let groups = open.into_group_map_by(|&place| repeats[place].next_power_of_two());
        for (copies, open) in groups.into_iter().sorted() {
            let rows = open.iter().map(|&place| self.distinct.row(place));
            let (distinct, seed) =
                (States::from_rows(visible.len(), rows), seed::derive(self.seed, copies as u64));
            let group = Self { distinct, places: Vec::new(), seed, ..*self };
            let exactly = |plan: &Plan, row: &[u8]| {
                let seed = row.iter().fold(seed, |seed, &cell| seed::derive(seed, cell.into()));
                Ok((plan.draw(self.machine, row, copies * count, seed, &crate::Silent)?, None))
            };
            let part = budget.part(open.len() as f64 / left as f64);
            let found = group.each(
                exact::CHEAP.min(budget.work_left(0.04).max(1e8)),
                observer,
                exactly,
                |rows| {
                    let estimates = group
                        .estimator(&[], copies * count, part.part(1.0), observer)
                        .estimate(rows)?;
                    Ok(estimates.into_iter().map(|own| (own.draws, Some(own.converged))).collect())
                },
            )?;
            for (&place, (draws, verdict)) in open.iter().zip(found) {
                drawn[place].extend(draws.columns(&visible).rows().map(<[u8]>::to_vec));
                verdicts[place] = verdict;
            }
            budget = budget.part(
                1.0 - open.len() as f64 / left as f64 * f64::from(observer.time_left().is_none()),
            );
            left -= open.len();
        }
        let mut tables = vec![States::filled(0, visible.len(), 0); count];
        for (table, &place) in itertools::iproduct!(0..count, &self.places) {
            tables[table].push(drawn[place].pop().as_deref().unwrap_or(self.distinct.row(place)));
        }
        Ok((tables, self.assurance(|place| verdicts[place])))
    }

    fn estimator<'b>(
        &'b self,
        slots: &'b [usize],
        draws: usize,
        budget: Budget,
        observer: &'b dyn Observer,
    ) -> RowEstimator<'b> {
        let Self { machine, seed, device, .. } = *self;
        RowEstimator { machine, slots, draws, budget, seed, device, observer }
    }

    /// From whether each distinct row's chains converged, if it had any.
    fn assurance(&self, verdict: impl Fn(usize) -> Option<bool>) -> Assurance {
        let verdicts = || self.places.iter().filter_map(|&place| verdict(place));
        Assurance {
            exact: verdicts().next().is_none(),
            unconverged: verdicts().filter(|converged| !converged).count(),
        }
    }

    /// A result for each distinct row. Exact sums share about `work`, and `by_chains` gets the rest.
    fn each<T: Send>(
        &self,
        work: f64,
        observer: &dyn Observer,
        exactly: impl Fn(&Plan, &[u8]) -> Result<T> + Sync,
        by_chains: impl FnOnce(&States) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        self.device.check()?;
        let groups = GapGroups::new(self.machine.graph(), &self.distinct);
        let (done, count) = (AtomicUsize::new(0), self.distinct.len() as f64);
        let results = groups.map((8.0 * work / count).max(1e5).min(work), |plan, row| {
            let fraction = done.fetch_add(1, Ordering::Relaxed) as f64 / count;
            if observer.stops("summing rows", fraction, None) {
                Err(Error::Interrupted)
            } else {
                exactly(plan, row)
            }
        })?;
        let left = (0..results.len())
            .filter(|&row| results[row].is_none())
            .map(|row| groups.full_row(row));
        let left = States::from_rows(self.machine.units().len(), left);
        let mut sampled = if left.is_empty() { Vec::new() } else { by_chains(&left)? }.into_iter();
        Ok(results.into_iter().filter_map(|result| result.or_else(|| sampled.next())).collect())
    }
}
