//! Inference with each row's known cells clamped: its sum over its hidden and missing units, their
//! marginals, and draws of them. It is exact where that is cheap.

mod chains;
mod replicas;

pub(crate) use chains::{ClampedChains, Start};
pub(crate) use replicas::RowReplicas;

use crate::chains::Setup;
use crate::exact::{self, GapGroups, Plan};
use crate::table::Cells;
use crate::{Device, Error, Machine, Observer, Result, States, Table, UNKNOWN, seed};
use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};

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

    /// For each row, the log of the sum of `exp(−E)` over its free units; and whether any of them
    /// is only a bound.
    pub fn log_sums(
        &self,
        work: f64,
        effort: f64,
        observer: &dyn Observer,
    ) -> Result<(Vec<f64>, bool)> {
        let exactly = |plan: &Plan, row: &[u8]| plan.log_z(self.machine, row, &crate::Silent);
        let (sums, bound) =
            self.each(work, effort, observer, exactly, |replicas, rows| replicas.log_sums(rows))?;
        Ok((self.places.iter().map(|&place| sums[place]).collect(), bound))
    }

    /// For each row, the chance that each of `slots` is 1; and whether all are exact.
    pub fn marginals(&self, slots: &[usize], observer: &dyn Observer) -> Result<(Vec<f32>, bool)> {
        let exactly = |plan: &Plan, row: &[u8]| {
            let means = plan.means(self.machine, row, &crate::Silent)?.slots;
            Ok(slots
                .iter()
                .map(|&slot| self.machine.graph().chance(slot, means[slot]) as f32)
                .collect::<Vec<f32>>())
        };
        let by_chains = |replicas: &mut RowReplicas, rows: &States| {
            let chosen = |rates: Vec<f32>| slots.iter().map(|&slot| rates[slot]).collect();
            Ok(replicas.marginals(rows)?.into_iter().map(chosen).collect())
        };
        let (rates, sampled) = self.each(exact::CHEAP, 1.0, observer, exactly, by_chains)?;
        Ok((self.places.iter().flat_map(|&place| &rates[place]).copied().collect(), !sampled))
    }

    /// So many tables of the visible units, each with every gap drawn afresh; and whether all draws
    /// are exact.
    pub fn draws(
        &self,
        count: usize,
        effort: f64,
        observer: &dyn Observer,
    ) -> Result<(Vec<States>, bool)> {
        let (visible, mut repeats) = (self.machine.graph().visible(), vec![0; self.distinct.len()]);
        self.places.iter().for_each(|&place| repeats[place] += 1);
        let mut tables = vec![States::filled(0, visible.len(), 0); count];
        // Equal rows must not share their draws, so rows that repeat go on to rounds of more draws.
        let (mut drawn, mut exact) = (vec![Vec::new(); repeats.len()], true);
        let is_open = |place: &usize| self.distinct.row(*place).contains(&UNKNOWN);
        let mut open: Vec<usize> = (0..repeats.len()).filter(is_open).collect();
        let mut wanted = 1;
        while !open.is_empty() {
            let distinct = States::from_rows(
                visible.len(),
                open.iter().map(|&place| self.distinct.row(place)),
            );
            let round = Self {
                distinct,
                places: Vec::new(),
                seed: seed::derive(self.seed, wanted as u64),
                ..*self
            };
            let exactly = |plan: &Plan, row: &[u8]| {
                let seed =
                    row.iter().fold(round.seed, |seed, &cell| seed::derive(seed, cell.into()));
                plan.draw(self.machine, row, wanted * count, seed, &crate::Silent)
            };
            let by_chains =
                |replicas: &mut RowReplicas, rows: &States| replicas.draws(rows, wanted * count);
            let (draws, sampled) =
                round.each(exact::CHEAP * effort, effort, observer, exactly, by_chains)?;
            for (&place, draws) in open.iter().zip(draws) {
                drawn[place].extend(draws.columns(&visible).rows().map(<[u8]>::to_vec));
            }
            open.retain(|&place| drawn[place].len() < repeats[place] * count);
            (wanted, exact) = (2 * wanted, exact && !sampled);
        }
        for (table, &place) in itertools::iproduct!(0..count, &self.places) {
            tables[table].push(drawn[place].pop().as_deref().unwrap_or(self.distinct.row(place)));
        }
        Ok((tables, exact))
    }

    /// A result for each distinct row, and whether chains were needed. Exact sums share about
    /// `work`, and `effort` multiplies what chains get.
    fn each<T: Send>(
        &self,
        work: f64,
        effort: f64,
        observer: &dyn Observer,
        exactly: impl Fn(&Plan, &[u8]) -> Result<T> + Sync,
        by_chains: impl Fn(&mut RowReplicas, &States) -> Result<Vec<T>>,
    ) -> Result<(Vec<T>, bool)> {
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
        let mut sampled = match left.len() {
            0 => Vec::new(),
            rows => {
                let setup = Setup { seed: self.seed, device: self.device, ..Setup::default() };
                by_chains(
                    &mut RowReplicas::new(self.machine, rows, effort, &setup, observer)?,
                    &left,
                )?
            }
        }
        .into_iter();
        let results = results.into_iter().filter_map(|result| result.or_else(|| sampled.next()));
        Ok((results.collect(), !left.is_empty()))
    }
}
