//! Regions of the data, each described by the mean of its rows' conditionals.

use super::bisection;
use crate::chains::{self, BATCH, Chains};
use crate::equilibrium::clamped::{ClampedChains, Start};
use crate::learn::{Data, Problem};
use crate::machine::{Component, Graph};
use crate::vector::add_singles;
use crate::{Result, States, UNKNOWN, seed};
use itertools::Itertools;
use rand::Rng;

/// The rows that are read in one refresh, and the most such pages.
const PAGE: usize = 1024;
const MOST_PAGES: usize = 4;
/// Wide rows get fewer pages, so that their slots are about so many in all.
const MOST_VALUES: usize = 4_000_000;
/// Free units that depend on each other are annealed for so many sweeps.
const ANNEALING_SWEEPS: usize = 10;

pub(super) struct Regions {
    clamped: ClampedChains,
    /// Rows with a cell for every unit, and the region of each. The next page to be read is first.
    pages: Vec<(States, Vec<usize>)>,
    burn_in: (Start<'static>, usize),
    /// Each region's weight of recent rows, and the mean of their conditionals.
    regions: Vec<Component>,
}

impl Regions {
    /// At most `count` of them, read by siblings of `origin`.
    pub fn new(
        problem: &Problem,
        origin: &dyn Chains,
        data: &Data,
        count: usize,
        random: &mut seed::Random,
    ) -> Result<Self> {
        let (graph, slots) = (problem.graph(), problem.means.len());
        let pages = (MOST_VALUES / slots / PAGE).clamp(1, MOST_PAGES);
        let rows = by_known_cells(data).picked(pages * PAGE, random).clamps(graph, random)?;
        let visible = graph.slots_of(&graph.visible());
        // A missing cell is put at its column's mean.
        let point = |row: &[u8]| {
            let values = graph.known_values(row);
            let value = |&slot: &usize| match row[graph.unit_of(slot as u32)] {
                UNKNOWN => 0.0,
                _ => (values[slot] - problem.means[slot]) as f32,
            };
            visible.iter().map(value).collect_vec()
        };
        let labels = bisection::labels(&rows.rows().map(point).collect_vec(), count, random);
        let page = |(page, labels): (usize, &[usize])| {
            (
                States::from_rows(rows.width(), rows.rows().skip(page * PAGE).take(PAGE)),
                labels.into(),
            )
        };
        let is_shallow =
            !problem.has_hidden() || graph.layers().is_some_and(|layers| layers.len() == 2);
        Ok(Self {
            clamped: ClampedChains::new(origin.sibling(PAGE, random.next_u64())?),
            pages: labels.chunks(PAGE).enumerate().map(page).collect(),
            burn_in: match is_shallow && !data.table.has_gaps() {
                true => (Start::Present, 1),
                false => (Start::Annealed, ANNEALING_SWEEPS),
            },
            regions: vec![Component { share: 0.0, rates: vec![0.0; slots] }; count],
        })
    }

    pub fn move_to(&mut self, origin: &dyn Chains, seed: u64) -> Result<()> {
        self.clamped.chains = origin.sibling(PAGE, seed)?;
        Ok(())
    }

    /// Leaves the rows read so far this share of their weight.
    pub fn fade(&mut self, share: f64) {
        self.regions.iter_mut().for_each(|region| region.share *= share);
    }

    /// Reads the next page at the present weights, and gives its rows' states.
    pub fn refresh(&mut self) -> Result<States> {
        self.pages.rotate_left(1);
        let ((rows, labels), (start, sweeps)) = (&self.pages[0], self.burn_in);
        let states = self.clamped.draw(rows, start, sweeps)?;
        // Without the clamps, known cells have conditionals too, which vary less than they do.
        self.clamped.chains.set_states(&states);
        let conditionals = self.clamped.chains.conditionals()?;
        let mut counts = vec![0.0; self.regions.len()];
        labels.iter().for_each(|&label| counts[label] += 1.0);
        for (region, count) in self.regions.iter_mut().zip(counts) {
            region.share += count;
            let old = (1.0 - count / region.share.max(f64::MIN_POSITIVE)) as f32;
            region.rates.iter_mut().for_each(|rate| *rate *= old);
        }
        for (&label, rates) in labels.iter().zip(conditionals.chunks(conditionals.len() / PAGE)) {
            let region = &mut self.regions[label];
            add_singles(&mut region.rates, region.share.recip() as f32, rates);
        }
        Ok(states)
    }

    /// Those that have rows, with shares that add up to 1.
    pub fn components(&self) -> impl Iterator<Item = Component> {
        let total: f64 = self.regions.iter().map(|region| region.share).sum();
        self.regions.iter().filter(|region| region.share > 0.0).map(move |region| Component {
            share: region.share / total,
            rates: region.rates.iter().map(|rate| rate.min(1.0)).collect(),
        })
    }

    /// The work of a refresh.
    pub fn work(&self, graph: &Graph) -> f64 {
        let sweeps = (self.burn_in.1 + 2) as f64 * chains::sweep_work(graph) / BATCH as f64;
        PAGE as f64 * (sweeps + 2.0 * graph.slot_count() as f64)
    }
}

/// The same rows, each weighted by its known cells: one that is mostly gaps lies in no one region.
fn by_known_cells<'a>(data: &Data<'a>) -> Data<'a> {
    if !data.table.has_gaps() {
        return data.clone();
    }
    let known = |row| data.table.rows().row(row).iter().filter(|&&cell| cell != UNKNOWN).count();
    let reweighted = |&(row, weight): &(usize, f64)| (row, weight * known(row).max(1) as f64);
    Data { table: data.table, members: data.members.iter().map(reweighted).collect() }
}
