//! The Cholesky factor of a sparse matrix, stored by its envelope (George and Liu 1981).

use crate::machine::Adjacency;
use crate::vector::{add_multiple, dot, widest};
use crate::{Error, Observer, Result};
use std::ops::Range;

/// The lower triangle of a symmetric matrix, or its factor L. Each row is kept from its first entry
/// that is not 0 to the diagonal, and factoring fills in nothing outside that.
pub(super) struct Envelope<'a> {
    firsts: &'a [usize],
    starts: Vec<usize>,
    values: Vec<f64>,
}

impl<'a> Envelope<'a> {
    /// Zeros, in rows that begin at these columns.
    pub fn new(firsts: &'a [usize]) -> Self {
        let mut starts = vec![0];
        for (row, first) in firsts.iter().enumerate() {
            starts.push(starts[row] + row - first + 1);
        }
        Self { firsts, values: vec![0.0; starts[firsts.len()]], starts }
    }

    fn place(&self, a: usize, b: usize) -> usize {
        self.starts[a.max(b) + 1] - 1 - a.abs_diff(b)
    }

    pub fn at(&self, a: usize, b: usize) -> f64 {
        self.values[self.place(a, b)]
    }

    pub fn add(&mut self, a: usize, b: usize, value: f64) {
        let place = self.place(a, b);
        self.values[place] += value;
    }

    /// A row's entries left of the diagonal, and the one on it.
    #[inline(always)]
    fn row(&self, row: usize) -> (&[f64], f64) {
        let end = self.starts[row + 1] - 1;
        (&self.values[self.starts[row]..end], self.values[end])
    }

    /// Replaces the matrix by its factor.
    pub fn factor(&mut self, observer: &dyn Observer) -> Result<()> {
        for (row, &first) in self.firsts.iter().enumerate() {
            let fraction = row as f64 / self.firsts.len() as f64;
            if row % 64 == 63 && observer.stops("factoring", fraction, None) {
                return Err(Error::Interrupted);
            }
            let (earlier, rest) = self.values.split_at_mut(self.starts[row]);
            let (own, diagonal) = rest.split_at_mut(row - first);
            widest(
                #[inline(always)]
                || {
                    for column in first..row {
                        let from = first.max(self.firsts[column]);
                        let end = self.starts[column + 1] - 1;
                        let other = &earlier[end - (column - from)..end];
                        let sum = dot(&own[from - first..column - first], other);
                        own[column - first] = (own[column - first] - sum) / earlier[end];
                    }
                },
            );
            diagonal[0] = (diagonal[0] - dot(own, own)).sqrt();
            if !diagonal[0].is_normal() {
                return Err(Error::invalid(
                    "the machine cannot be normalised: one of its real units follows from the \
                     others, to within rounding; leave one of them out",
                ));
            }
        }
        Ok(())
    }

    /// The log of the factor's determinant.
    pub fn log_determinant(&self) -> f64 {
        (0..self.firsts.len()).map(|row| self.row(row).1.ln()).sum()
    }

    /// Multiplies by L⁻¹ a matrix with a line for each of some `rows`, which are linked to no others.
    pub fn forward(&self, rows: Range<usize>, matrix: &mut [f64]) {
        let width = matrix.len() / rows.len().max(1);
        widest(
            #[inline(always)]
            || {
                for (line, row) in rows.enumerate() {
                    let (left, diagonal) = self.row(row);
                    let (earlier, own) = matrix[..(line + 1) * width].split_at_mut(line * width);
                    let earlier = &earlier[(line - left.len()) * width..];
                    match own {
                        [] => return,
                        [one] => *one -= dot(left, earlier),
                        _ => (left.iter().zip(earlier.chunks(width)))
                            .for_each(|(entry, other)| add_multiple(own, -entry, other)),
                    }
                    own.iter_mut().for_each(|value| *value /= diagonal);
                }
            },
        )
    }

    /// The same by the transpose of L⁻¹.
    pub fn backward(&self, rows: Range<usize>, matrix: &mut [f64]) {
        let width = matrix.len() / rows.len().max(1);
        widest(
            #[inline(always)]
            || {
                for (line, row) in rows.enumerate().rev() {
                    let (left, diagonal) = self.row(row);
                    let (earlier, own) = matrix[..(line + 1) * width].split_at_mut(line * width);
                    let earlier = &mut earlier[(line - left.len()) * width..];
                    own.iter_mut().for_each(|value| *value /= diagonal);
                    match own {
                        [] => return,
                        [one] => add_multiple(earlier, -*one, left),
                        _ => (left.iter().zip(earlier.chunks_mut(width)))
                            .for_each(|(entry, other)| add_multiple(other, -entry, own)),
                    }
                }
            },
        )
    }

    /// The entries within the envelope of the inverse of L Lᵀ (Takahashi, Fagan and Chin 1973).
    pub fn inverse(&self) -> Self {
        let (mut inverse, mut below) = (Self::new(self.firsts), Vec::new());
        for column in (0..self.firsts.len()).rev() {
            below.retain(|&row: &usize| self.firsts[row] <= column);
            let diagonal = self.row(column).1;
            let ratios: Vec<f64> =
                below.iter().map(|&row| self.at(row, column) / diagonal).collect();
            let mut own = diagonal.powi(-2);
            for (&row, ratio) in below.iter().zip(&ratios) {
                let parts = below.iter().zip(&ratios);
                let sum: f64 = parts.map(|(&other, ratio)| ratio * inverse.at(row, other)).sum();
                inverse.add(row, column, -sum);
                own += ratio * sum;
            }
            inverse.add(column, column, own);
            below.push(column);
        }
        inverse
    }
}

/// The connected components of some `nodes`, each in the reverse Cuthill–McKee order, which keeps the
/// envelope narrow.
pub(super) fn components(links: &Adjacency, nodes: &[u32]) -> Vec<Vec<u32>> {
    let mut passes = vec![0u8; links.row_count()];
    let mut search = |start: u32, pass: u8| {
        let mut order = Vec::from_iter((passes[start as usize] < pass).then_some(start));
        passes[start as usize] = passes[start as usize].max(pass);
        let mut next = 0;
        while let Some(&node) = order.get(next) {
            let known = order.len();
            for &other in links.neighbours(node as usize) {
                if std::mem::replace(&mut passes[other as usize], pass) < pass {
                    order.push(other);
                }
            }
            order[known..].sort_by_key(|&other| links.span(other as usize).len());
            next += 1;
        }
        order
    };
    // A first search ends on the component's rim, where the second begins.
    let component = |&node: &u32| {
        let rim = search(node, 1).pop()?;
        Some(search(rim, 2).into_iter().rev().collect())
    };
    nodes.iter().filter_map(component).collect()
}
