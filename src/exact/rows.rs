//! Exact sums for many rows of data, each over its own hidden and missing units.

use super::Plan;
use crate::machine::Graph;
use crate::{Result, States, UNKNOWN};
use rayon::prelude::*;
use std::collections::HashMap;

/// A row of the `visible` units, with a cell for every unit.
pub(crate) fn full_row(graph: &Graph, visible: &[usize], cells: &[u8]) -> Vec<u8> {
    let mut row = super::all_free(graph);
    visible.iter().zip(cells).for_each(|(&unit, &cell)| row[unit] = cell);
    row
}

/// Rows of the visible units, grouped by their pattern of missing values, which decides the plan.
pub(crate) struct GapGroups<'a> {
    graph: &'a Graph,
    visible: Vec<usize>,
    rows: &'a States,
    groups: Vec<Vec<usize>>,
}

impl<'a> GapGroups<'a> {
    pub fn new(graph: &'a Graph, rows: &'a States) -> Self {
        let mut places = HashMap::new();
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for (index, row) in rows.rows().enumerate() {
            let gaps: Vec<u32> =
                (0..).zip(row).filter(|&(_, &cell)| cell == UNKNOWN).map(|(k, _)| k).collect();
            let place = *places.entry(gaps).or_insert_with(|| {
                groups.push(Vec::new());
                groups.len() - 1
            });
            groups[place].push(index);
        }
        Self { graph, visible: graph.visible(), rows, groups }
    }

    /// One row with a cell for every unit.
    pub fn full_row(&self, index: usize) -> Vec<u8> {
        full_row(self.graph, &self.visible, self.rows.row(index))
    }

    /// Applies `work` to each row whose plan is within `limit`, with a cell for every unit.
    pub fn map<T: Send>(
        &self,
        limit: f64,
        work: impl Fn(&Plan, &[u8]) -> Result<T> + Sync,
    ) -> Result<Vec<Option<T>>> {
        let of_group =
            |group: &Vec<usize>| match Plan::new(self.graph, &self.full_row(group[0]), limit) {
                Some(plan) => {
                    group.par_iter().map(|&index| work(&plan, &self.full_row(index))).collect()
                }
                None => Ok(Vec::new()),
            };
        let found: Vec<Vec<T>> = self.groups.par_iter().map(of_group).collect::<Result<_>>()?;
        let mut results: Vec<Option<T>> = (0..self.rows.len()).map(|_| None).collect();
        for (group, found) in self.groups.iter().zip(found) {
            group.iter().zip(found).for_each(|(&index, result)| results[index] = Some(result));
        }
        Ok(results)
    }
}
