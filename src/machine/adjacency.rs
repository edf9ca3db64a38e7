//! Neighbour lists in compressed sparse row (CSR) form.

use super::Graph;
use itertools::Itertools;
use std::ops::Range;

/// For each row, such as a slot, a list of indices, such as its neighbours or the terms that it is
/// in. Each entry has a value, and a row keeps its entries in the order in which they were given.
#[derive(Clone, Debug, Default)]
pub(crate) struct Adjacency<T = ()> {
    /// Each row's first entry, and last the number of entries.
    starts: Vec<usize>,
    indices: Vec<u32>,
    values: Vec<T>,
}

/// Takes the entries of an [`Adjacency`] that is being built.
pub(crate) struct Entries<'a, T> {
    /// Where each row's next entry goes.
    cursors: &'a mut [usize],
    /// The indices and values, which the first pass, that only counts, does not have.
    columns: Option<(&'a mut [u32], &'a mut [T])>,
}

impl<T> Entries<'_, T> {
    /// Appends an entry to a row.
    #[inline(always)]
    pub fn push(&mut self, row: usize, index: u32, value: T) {
        let place = self.cursors[row];
        self.cursors[row] = place + 1;
        if let Some((indices, values)) = &mut self.columns {
            (indices[place], values[place]) = (index, value);
        }
    }
}

impl Entries<'_, ()> {
    /// Makes each of some rows a neighbour of all the others.
    #[inline]
    pub fn push_clique(&mut self, rows: &[u32]) {
        for (place, &a) in rows.iter().enumerate() {
            for &b in &rows[place + 1..] {
                self.push(a as usize, b, ());
                self.push(b as usize, a, ());
            }
        }
    }
}

impl<T: Clone + Default> Adjacency<T> {
    /// A counting sort by row. `list` is called twice, and must push the same entries both times.
    #[inline]
    pub fn new(rows: usize, list: impl Fn(&mut Entries<T>)) -> Self {
        // Each row's cursor lies one place late, so that it ends as the next row's start.
        let (mut starts, mut total) = (vec![0; rows + 1], 0);
        list(&mut Entries { cursors: &mut starts[1..], columns: None });
        starts.iter_mut().for_each(|start| total += std::mem::replace(start, total));
        let (mut indices, mut values) = (vec![0; total], vec![T::default(); total]);
        list(&mut Entries {
            cursors: &mut starts[1..],
            columns: Some((&mut indices, &mut values)),
        });
        Self { starts, indices, values }
    }

    /// For each slot, the other slot of each of its pair terms, in the order of the terms, with a
    /// value made from the term's number. Longer terms and clauses are left out.
    pub fn of_pairs(graph: &Graph, value: impl Fn(usize) -> T) -> Self {
        Self::new(
            graph.slot_count(),
            #[inline(always)]
            |entries| {
                graph.for_each_term(
                    #[inline(always)]
                    |term, slots| {
                        if let [a, b] = *slots {
                            entries.push(a as usize, b, value(term));
                            entries.push(b as usize, a, value(term));
                        }
                    },
                )
            },
        )
    }
}

impl Adjacency {
    /// The interaction graph: for each unit, the others that share a term or a clause with it,
    /// each once and in rising order.
    pub fn of_units(graph: &Graph) -> Self {
        let mut adjacency = Self::new(graph.units().len(), |entries| {
            graph.for_each_link(|units| entries.push_clique(units));
            for clause in graph.clauses() {
                entries.push_clique(&clause.iter().map(|literal| literal.unit).collect_vec());
            }
        });
        let Self { starts, indices, values } = &mut adjacency;
        let (mut first, mut kept) = (0, 0);
        for end in &mut starts[1..] {
            indices[first..*end].sort_unstable();
            let mut last = None;
            for entry in first..*end {
                if last.replace(indices[entry]) != Some(indices[entry]) {
                    indices[kept] = indices[entry];
                    kept += 1;
                }
            }
            first = std::mem::replace(end, kept);
        }
        indices.truncate(kept);
        values.truncate(kept);
        adjacency
    }
}

impl<T: Copy + Default + std::iter::Sum> Adjacency<T> {
    /// For each of so many indices, the rows that have it, in rising order.
    pub fn transposed(&self, indices: usize) -> Self {
        Self::new(indices, |entries| {
            for row in 0..self.row_count() {
                self.row(row)
                    .for_each(|(index, value)| entries.push(index as usize, row as u32, value));
            }
        })
    }

    /// The same with each row in rising order, and its entries of one index added up.
    pub fn merged(self) -> Self {
        if (0..self.row_count()).all(|row| self.neighbours(row).is_sorted_by(|a, b| a < b)) {
            return self;
        }
        Self::new(self.row_count(), |entries| {
            for row in 0..self.row_count() {
                let sorted = self.row(row).sorted_by_key(|entry| entry.0).collect_vec();
                for run in sorted.chunk_by(|a, b| a.0 == b.0) {
                    entries.push(row, run[0].0, run.iter().map(|entry| entry.1).sum());
                }
            }
        })
    }
}

impl<T> Adjacency<T> {
    pub fn row_count(&self) -> usize {
        self.starts.len().saturating_sub(1)
    }

    /// Where a row's entries lie in [`indices`](Self::indices) and [`values`](Self::values).
    #[inline(always)]
    pub fn span(&self, row: usize) -> Range<usize> {
        self.starts[row]..self.starts[row + 1]
    }

    /// Where the entries of a run of rows lie.
    #[inline(always)]
    pub fn span_of(&self, rows: Range<usize>) -> Range<usize> {
        self.starts[rows.start]..self.starts[rows.end]
    }

    /// The same as [`span`](Self::span), but empty for a row that does not exist. The default
    /// adjacency has no rows, and so stands for one without entries at no cost in memory.
    #[inline(always)]
    pub fn span_or_empty(&self, row: usize) -> Range<usize> {
        match self.starts.get(row..row + 2) {
            Some(&[start, end]) => start..end,
            _ => 0..0,
        }
    }

    /// The index of every entry, row after row.
    #[inline(always)]
    pub fn indices(&self) -> &[u32] {
        &self.indices
    }

    /// The value of every entry, row after row.
    #[inline(always)]
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// A row's indices.
    #[inline(always)]
    pub fn neighbours(&self, row: usize) -> &[u32] {
        &self.indices[self.span(row)]
    }

    /// A row's indices, each with its value.
    #[inline(always)]
    pub fn row(&self, row: usize) -> impl ExactSizeIterator<Item = (u32, T)> + Clone
    where
        T: Copy,
    {
        let span = self.span(row);
        self.indices[span.clone()].iter().copied().zip(self.values[span].iter().copied())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::{Block, Literal, Machine};
    use crate::testing::spins;

    #[test]
    fn pairs_keep_the_order_of_the_terms_and_units_are_sorted_without_repeats() {
        let blocks = vec![
            Block::Edges(vec![[1, 4], [0, 1], [1, 4]]),
            Block::Products(vec![vec![0, 1, 3]]),
            Block::Within(0..2),
        ];
        let clause = [0, 4, 5].map(|unit| Literal { unit, state: 1 }).to_vec();
        let machine = Machine::blank(Graph::new(spins(7), blocks).unwrap());
        let machine = machine.with_clauses(vec![(clause, 1.0)]).unwrap();

        let pairs = Adjacency::of_pairs(machine.graph(), |term| term);
        assert_eq!(pairs.row(1).collect_vec(), [(4, 7), (0, 8), (4, 9), (0, 11)]);
        let degrees = (0..pairs.row_count()).map(|slot| pairs.span(slot).len());
        assert_eq!(degrees.collect_vec(), [2, 4, 0, 0, 2, 0, 0]);

        let units = Adjacency::of_units(machine.graph());
        let expected: [&[u32]; 7] =
            [&[1, 3, 4, 5], &[0, 3, 4], &[], &[0, 1], &[0, 1, 5], &[0, 4], &[]];
        assert_eq!((0..7).map(|unit| units.neighbours(unit)).collect_vec(), expected);
    }
}
