//! Finds the flows and distances of a quadratic assignment in its pair terms.
//!
//! In the form of Koopmans and Beckmann, groups i and j at places a and b cost `Aᵢⱼ·Bₐᵦ + Aⱼᵢ·Bᵦₐ`.
//! That is one product of two symmetric matrices, plus one of two antisymmetric ones.

use super::groups::{Grid, NONE};
use crate::anneal::program::Program;
use itertools::iproduct;

/// A pair may differ from the products by this share of the largest one.
const SLACK: f64 = 1e-6;

/// Two square matrices, row after row, whose diagonals are 0.
pub(super) struct Product {
    pub flows: Vec<f64>,
    pub distances: Vec<f64>,
}

pub(super) struct Kronecker {
    pub grid: Grid,
    /// The cost of each cell by itself.
    pub linear: Vec<f64>,
    /// The symmetric product, and then the antisymmetric one, as far as they are needed.
    pub products: Vec<Product>,
}

impl Kronecker {
    pub fn of(program: &Program, grid: Grid) -> Option<Self> {
        let cost = |&cell: &u32| if cell == NONE { 0.0 } else { program.linear[cell as usize] };
        let mut found =
            Self { linear: grid.cells.iter().map(cost).collect(), grid, products: Vec::new() };
        let (largest, mut pivot) = found.worst_miss(program);
        for sign in [1.0, -1.0] {
            let Some(cells) = pivot else { break };
            found.products.push(found.product_through(program, cells, sign)?);
            let (miss, cells) = found.worst_miss(program);
            pivot = cells.filter(|_| miss > SLACK * largest);
        }
        // The products must also give 0 for the pairs that the program lacks.
        let square = |matrix: &[f64]| matrix.iter().map(|own| own * own).sum::<f64>();
        let modelled: f64 =
            found.products.iter().map(|own| square(&own.flows) * square(&own.distances)).sum();
        let is_full = !found.grid.allowed.contains(&false);
        (pivot.is_none() && (!is_full || modelled <= 1.001 * square(program.pairs.values())))
            .then_some(found)
    }

    /// What groups i and j cost together at places a and b.
    pub fn pair(&self, [i, a]: [usize; 2], [j, b]: [usize; 2]) -> f64 {
        let size = self.grid.size;
        self.products.iter().map(|own| own.flows[i * size + j] * own.distances[a * size + b]).sum()
    }

    /// The largest difference from a pair that can be on together, and its two cells.
    fn worst_miss(&self, program: &Program) -> (f64, Option<[[usize; 2]; 2]>) {
        let (position, mut worst) =
            (|at: usize| self.grid.positions[at].map(|own| own as usize), (0.0, None));
        for (first, own) in (0..program.len()).map(|at| (at, position(at))) {
            for (second, weight) in program.pairs.row(first).filter(|pair| pair.0 as usize > first)
            {
                let other = position(second as usize);
                let miss = (weight - self.pair(own, other)).abs();
                if miss > worst.0 && own[0] != other[0] && own[1] != other[1] {
                    worst = (miss, Some([own, other]));
                }
            }
        }
        worst
    }

    /// The symmetric product, or with a `sign` of −1 the antisymmetric one, that is right wherever
    /// the two groups or the two places are those of the pivot.
    fn product_through(
        &self,
        program: &Program,
        [[i, a], [j, b]]: [[usize; 2]; 2],
        sign: f64,
    ) -> Option<Product> {
        let size = self.grid.size;
        // The pairs between two lines of the grid, which lie along `axis`.
        let block = |axis: usize, [first, second]: [usize; 2]| {
            let mut block = vec![0.0; size * size];
            let on_line =
                self.grid.positions.iter().enumerate().filter(|own| own.1[axis] as usize == first);
            for (variable, own) in on_line {
                for (partner, weight) in program.pairs.row(variable) {
                    let other = self.grid.positions[partner as usize];
                    if other[axis] as usize == second {
                        block[own[1 - axis] as usize * size + other[1 - axis] as usize] += weight;
                    }
                }
            }
            let part = |(x, y)| {
                if x == y { 0.0 } else { 0.5 * (block[x * size + y] + sign * block[y * size + x]) }
            };
            iproduct!(0..size, 0..size).map(part).collect::<Vec<f64>>()
        };
        let (flows, distances) = (block(1, [a, b]), block(0, [i, j]));
        let pivot = Some(flows[i * size + j]).filter(|&pivot| pivot != 0.0)?;
        Some(Product { flows: flows.iter().map(|flow| flow / pivot).collect(), distances })
    }
}
