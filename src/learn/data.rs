//! A part of a table: how much each of its rows counts. Rows are never copied.

use crate::machine::Graph;
use crate::statistics::resample;
use crate::table::Cells;
use crate::{Result, States, Table, seed};
use rand::RngExt;
use rand::seq::SliceRandom;
use std::collections::HashMap;

#[derive(Clone)]
pub(super) struct Data<'a> {
    pub table: &'a Table,
    /// Row numbers, each with a weight above 0.
    pub members: Vec<(usize, f64)>,
}

impl<'a> Data<'a> {
    pub fn whole(table: &'a Table) -> Self {
        let members = (0..table.rows().len()).map(|row| (row, table.weight(row)));
        Self { table, members: members.filter(|&(_, weight)| weight > 0.0).collect() }
    }

    /// The same without rows that have no known cell.
    pub fn known(table: &'a Table) -> Result<Self> {
        let mut data = Self::whole(table);
        data.members.retain(|&(row, _)| table.known_weight(row) > 0.0);
        match data.members.is_empty() {
            true => Err(crate::Error::invalid("every cell of the data is missing")),
            false => Ok(data),
        }
    }

    pub fn total(&self) -> f64 {
        self.members.iter().map(|(_, weight)| weight).sum()
    }

    /// The n of its sampling noise, which is infinite for an exact distribution.
    pub fn sample_size(&self) -> f64 {
        if self.table.is_distribution() { f64::INFINITY } else { self.total() }
    }

    /// Whether every row gives one state for every column.
    pub fn is_complete(&self) -> bool {
        self.table.cells() == Cells::States && !self.table.has_gaps()
    }

    /// The rows that give one state for every column.
    pub fn complete_rows(&self) -> Self {
        let is_complete = |&(row, _): &(usize, f64)| {
            self.table.cells() == Cells::States
                && !self.table.rows().row(row).contains(&crate::UNKNOWN)
        };
        Self {
            table: self.table,
            members: self.members.iter().copied().filter(is_complete).collect(),
        }
    }

    /// The same data with equal rows merged into one of their total weight.
    pub fn merged(&self) -> Self {
        let mut places = HashMap::new();
        let mut members: Vec<(usize, f64)> = Vec::new();
        for &(row, weight) in &self.members {
            let cells = (self.table.rows().row(row), self.table.rows().number_bits(row));
            let place = *places.entry(cells).or_insert_with(|| {
                members.push((row, 0.0));
                members.len() - 1
            });
            members[place].1 += weight;
        }
        Self { table: self.table, members }
    }

    /// What is left after a random `share` is held out, and that share. A row that counts many
    /// times is split as so many rows would be.
    /// In a time series, evenly spaced blocks are held out.
    pub fn split(
        &self,
        share: f64,
        block: Option<usize>,
        random: &mut seed::Random,
    ) -> (Self, Self) {
        let period = share.recip().round() as usize;
        self.divided(|row| {
            block.map_or_else(|| random.random_bool(share), |block| row / block % period == 1)
        })
    }

    /// The same for one of some folds, which keep each block of consecutive rows together.
    pub fn fold(
        &self,
        fold: usize,
        folds: usize,
        block: Option<usize>,
        random: &mut seed::Random,
    ) -> (Self, Self) {
        self.divided(|row| {
            fold == block.map_or_else(|| random.random_range(0..folds), |block| row / block % folds)
        })
    }

    fn divided(&self, mut is_held: impl FnMut(usize) -> bool) -> (Self, Self) {
        let (mut kept, mut held) = (Vec::new(), Vec::new());
        for &(row, weight) in &self.members {
            let pieces = if self.table.is_sampled() { 1.0 } else { weight.ceil().min(1e5) };
            let taken = (0..pieces as usize).filter(|_| is_held(row)).count() as f64;
            for (part, count) in [(&mut kept, pieces - taken), (&mut held, taken)] {
                part.extend((count > 0.0).then_some((row, weight * count / pieces)));
            }
        }
        (Self { table: self.table, members: kept }, Self { table: self.table, members: held })
    }

    /// About `count` distinct rows that stand for all. A row is kept in proportion to how rare its
    /// states are, so that every state is seen, and its weight makes up for that.
    pub fn thinned(&self, count: usize, random: &mut seed::Random) -> Self {
        if self.members.len() <= count {
            return self.clone();
        }
        let (counts, is_grey) = (self.table.counts(), self.table.cells() == Cells::Grey);
        let rarity = |row: usize| -> f64 {
            let cells = self.table.rows().row(row).iter().zip(&counts);
            cells
                .filter_map(|(&cell, counts)| counts.get(usize::from(cell)))
                .map(|count| count.recip())
                .sum()
        };
        let size =
            |&(row, weight): &(usize, f64)| if is_grey { weight } else { weight * rarity(row) };
        let all = if is_grey { self.clone() } else { self.merged() };
        let sizes: Vec<f64> = all.members.iter().map(size).collect();
        let scale = count as f64 / sizes.iter().sum::<f64>();
        let kept = all.members.iter().zip(sizes).filter_map(|(&(row, weight), size)| {
            let chance = (scale * size).min(1.0);
            random.random_bool(chance).then_some((row, weight / chance))
        });
        Self { table: self.table, members: kept.collect() }
    }

    /// `count` rows drawn by weight, in random order, that each count once.
    pub fn picked(&self, count: usize, random: &mut seed::Random) -> Self {
        let mut members = self.members.clone();
        members.shuffle(random);
        let weights: Vec<f64> = members.iter().map(|&(_, weight)| weight).collect();
        let mut places = resample(&weights, count, random.random());
        places.shuffle(random);
        Self {
            table: self.table,
            members: places.into_iter().map(|place| (members[place].0, 1.0)).collect(),
        }
    }

    /// These rows with a cell for every unit of a graph, and grey levels drawn once.
    pub fn clamps(&self, graph: &Graph, random: &mut seed::Random) -> Result<States> {
        Ok(graph.with_hidden_unknown(self.drawn(random)?.rows()))
    }

    /// These rows as a table of their own, with grey levels drawn once.
    pub fn drawn(&self, random: &mut seed::Random) -> Result<Table> {
        let rows = self.table.draw_rows(self.members.iter().map(|&(row, _)| row), random);
        let weights = self.members.iter().map(|&(_, weight)| weight).collect();
        Table::new(self.table.columns().to_vec(), rows, Cells::States)?.weighted(weights)
    }
}
