//! A QUBO from which squares are taken out, and can be put back.

use crate::Machine;
use crate::machine::Builder;
use itertools::Itertools;
use std::cell::Cell;

/// Sums of coefficients stay far from overflow.
pub(super) const LARGEST_COEFFICIENT: f64 = 1e11;

/// The penalty `P(Σ aᵢxᵢ − b)²`.
pub(super) struct Square {
    /// The units in rising order, with their coefficients.
    pub members: Vec<(u32, i64)>,
    pub penalty: f64,
    pub target: i64,
    /// Whether slack bits gave it. Any other's target is a guess until all squares are known.
    pub has_slack: bool,
}

impl Square {
    /// The group of some units in rising order.
    pub fn one_hot(units: impl Iterator<Item = u32>, penalty: f64) -> Self {
        Self {
            members: units.map(|unit| (unit, 1)).collect(),
            penalty,
            target: 1,
            has_slack: false,
        }
    }

    /// The same square, with the sign that makes most coefficients positive.
    pub fn upright(mut self) -> Self {
        if self.members.iter().map(|member| member.1.signum()).sum::<i64>() < 0 {
            self.members.iter_mut().for_each(|member| member.1 = -member.1);
            self.target = -self.target;
        }
        self
    }

    pub fn units(&self) -> impl Iterator<Item = usize> + Clone {
        self.members.iter().map(|member| member.0 as usize)
    }

    /// Whether it counts the units that are on.
    pub fn is_count(&self) -> bool {
        self.members.iter().all(|member| member.1 == 1)
    }

    pub fn range(&self) -> [i64; 2] {
        sum_range(&self.members)
    }
}

/// The least and the greatest sum of some units with coefficients.
pub(super) fn sum_range(members: &[(u32, i64)]) -> [i64; 2] {
    members.iter().fold([0, 0], |[least, most], own| [least + own.1.min(0), most + own.1.max(0)])
}

/// A unit's neighbours in rising order, and their couplings, of which none is 0.
#[derive(Default)]
pub(super) struct Row {
    pub units: Vec<u32>,
    pub weights: Vec<f64>,
}

impl Row {
    pub fn iter(&self) -> impl Iterator<Item = (u32, f64)> + Clone {
        self.units.iter().copied().zip(self.weights.iter().copied())
    }

    pub fn get(&self, unit: u32) -> f64 {
        self.units.binary_search(&unit).map_or(0.0, |place| self.weights[place])
    }

    fn push(&mut self, unit: u32, weight: f64) {
        self.units.push(unit);
        self.weights.push(weight);
    }
}

/// `offset + Σ linearᵢxᵢ + Σ qᵢⱼxᵢxⱼ + the squares`, over bits.
pub(super) struct Qubo {
    pub offset: f64,
    pub linear: Vec<f64>,
    pub rows: Vec<Row>,
    pub squares: Vec<Square>,
    /// Whether its 1 is the machine's 0.
    pub is_flipped: bool,
    /// Whether a coupling was dropped as a residue of rounding.
    pub has_dropped: bool,
    /// For each unit, the most that rounding leaves of a coupling, and of its linear term.
    residues: Vec<[f64; 2]>,
    work_left: Cell<f64>,
}

impl Qubo {
    pub fn of(machine: &Machine, work: f64) -> Self {
        let (graph, weights) = (machine.graph(), machine.weights());
        let mut degrees = vec![0; graph.slot_count()];
        graph.for_each_term(|_, ends| ends.iter().for_each(|&unit| degrees[unit as usize] += 1));
        let with_room = |&room: &usize| Row {
            units: Vec::with_capacity(room),
            weights: Vec::with_capacity(room),
        };
        let mut rows = degrees.iter().map(with_room).collect_vec();
        graph.for_each_term(|term, ends| {
            if let (&[a, b], true) = (ends, weights[term] != 0.0) {
                rows[a as usize].push(b, -4.0 * weights[term]);
                rows[b as usize].push(a, -4.0 * weights[term]);
            }
        });
        let (mut offset, mut linear, mut residues) = (machine.offset(), Vec::new(), Vec::new());
        for (row, &bias) in rows.iter_mut().zip(machine.biases()) {
            if !row.units.is_sorted_by(|a, b| a < b) {
                let sorted = row.iter().sorted_by_key(|link| link.0);
                let add = |a: (u32, f64), b: (u32, f64)| match a.0 == b.0 {
                    true => Ok((a.0, a.1 + b.1)),
                    false => Err((a, b)),
                };
                (row.units, row.weights) = sorted.coalesce(add).filter(|own| own.1 != 0.0).unzip();
            }
            let (mut sum, mut size, mut largest) = (0.0, 2.0 * bias.abs(), 0.0);
            for &weight in &row.weights {
                (sum, size) = (sum + weight, size + weight.abs());
                largest = if weight.abs() > largest { weight.abs() } else { largest };
            }
            linear.push(-2.0 * bias - 0.5 * sum);
            offset += bias + sum / 8.0;
            // Whole numbers add up exactly as long as they fit, so none of them is a residue.
            let cap = if size < 2f64.powi(52) { 0.4 } else { f64::MAX };
            let roundings = 8.0 + row.units.len() as f64 / 4.0;
            residues
                .push([1e-14 * largest, f64::EPSILON * roundings * size].map(|own| own.min(cap)));
        }
        let (squares, work_left) = (Vec::new(), Cell::new(work));
        Self {
            offset,
            linear,
            rows,
            squares,
            is_flipped: false,
            has_dropped: false,
            residues,
            work_left,
        }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Counts some steps of about two nanoseconds, and says whether work is left.
    pub fn spend(&self, steps: usize) -> bool {
        self.work_left.set(self.work_left.get() - 2.0 * steps as f64);
        self.work_left.get() > 0.0
    }

    /// The most that rounding leaves of a unit's linear term.
    pub fn residue(&self, unit: usize) -> f64 {
        self.residues[unit][1]
    }

    /// A unit's linear term, or 0 if that is a residue of rounding.
    pub fn cost(&self, unit: usize) -> f64 {
        if self.linear[unit].abs() > self.residue(unit) { self.linear[unit] } else { 0.0 }
    }

    /// A penalty under this is so much weaker than another that it is taken for objective.
    pub fn faint_penalty(&self) -> f64 {
        1e-3 * self.squares.iter().map(|own| own.penalty).fold(0.0, f64::max)
    }

    /// The number of some squares that each unit is in.
    pub fn memberships<'a>(&self, squares: impl IntoIterator<Item = &'a Square>) -> Vec<usize> {
        let mut counts = vec![0; self.len()];
        squares.into_iter().flat_map(Square::units).for_each(|unit| counts[unit] += 1);
        counts
    }

    /// Moves a square out of the terms.
    pub fn take(&mut self, square: Square) {
        self.add_square(&square, -square.penalty);
        self.squares.push(square);
    }

    /// Moves the squares that are picked by their numbers back into the terms.
    pub fn put_back(&mut self, is_picked: impl Fn(usize) -> bool) {
        for (number, square) in std::mem::take(&mut self.squares).into_iter().enumerate() {
            match is_picked(number) {
                true => self.add_square(&square, square.penalty),
                false => self.squares.push(square),
            }
        }
    }

    /// Gives a square another target, and the linear terms the difference.
    pub fn set_target(&mut self, number: usize, target: i64) {
        let square = &mut self.squares[number];
        let (old, new) = (std::mem::replace(&mut square.target, target) as f64, target as f64);
        for &(unit, own) in &square.members {
            self.linear[unit as usize] += 2.0 * square.penalty * own as f64 * (new - old);
        }
        self.offset -= square.penalty * (new - old) * (new + old);
    }

    fn add_square(&mut self, square: &Square, weight: f64) {
        let (target, mut merged) = (square.target as f64, Row::default());
        self.offset += weight * target * target;
        for &(unit, own) in &square.members {
            let (row, own) = (&self.rows[unit as usize], own as f64);
            self.spend(row.units.len() + square.members.len());
            let (mut next, residue) = (0, self.residues[unit as usize][0]);
            for &(other, theirs) in square.members.iter().filter(|member| member.0 != unit) {
                while row.units.get(next).is_some_and(|&earlier| earlier < other) {
                    merged.push(row.units[next], row.weights[next]);
                    next += 1;
                }
                let mut sum = 2.0 * weight * (own * theirs as f64);
                if row.units.get(next) == Some(&other) {
                    sum += row.weights[next];
                    next += 1;
                }
                if sum.abs() > residue || sum.abs() > self.residues[other as usize][0] {
                    merged.push(other, sum);
                } else {
                    self.has_dropped |= sum != 0.0;
                }
            }
            merged.units.extend(&row.units[next..]);
            merged.weights.extend(&row.weights[next..]);
            std::mem::swap(&mut self.rows[unit as usize], &mut merged);
            merged.units.clear();
            merged.weights.clear();
            self.linear[unit as usize] += weight * own * (own - 2.0 * target);
        }
    }

    /// Exchanges 0 and 1 if the linear terms are smaller so, as they are where few units are on.
    pub fn prefer_few_on(&mut self) {
        let size = |linear: &[f64]| linear.iter().map(|own| own.abs()).sum::<f64>();
        if 1.5 * size(&self.flipped_linear()) < size(&self.linear) {
            self.flip();
        }
    }

    /// Exchanges 0 and 1.
    pub fn flip(&mut self) {
        let flipped = self.flipped_linear();
        self.offset += 0.5 * self.linear.iter().zip(&flipped).map(|(a, b)| a - b).sum::<f64>();
        (self.linear, self.is_flipped) = (flipped, !self.is_flipped);
        for square in &mut self.squares {
            square.target = square.range().iter().sum::<i64>() - square.target;
        }
    }

    fn flipped_linear(&self) -> Vec<f64> {
        let flipped = |(row, own): (&Row, &f64)| -own - row.weights.iter().sum::<f64>();
        self.rows.iter().zip(&self.linear).map(flipped).collect()
    }

    /// Gives a builder the terms of the units that are kept, at their new places.
    pub fn add_terms(&self, builder: &mut Builder, kept: &[usize], places: &[u32]) {
        let residue: f64 = self.residues.iter().map(|own| own[1]).sum();
        let is_residue = self.offset.abs() <= residue.min(0.4);
        let mut offset = if is_residue { 0.0 } else { self.offset };
        for &unit in kept {
            let (row, place) = (&self.rows[unit], places[unit]);
            for (other, weight) in row.iter().filter(|link| link.0 as usize > unit) {
                builder.add(&[place, places[other as usize]], -0.25 * weight);
            }
            let sum: f64 = row.weights.iter().sum();
            builder.add(&[place], -0.5 * self.cost(unit) - 0.25 * sum);
            offset += 0.5 * self.cost(unit) + sum / 8.0;
        }
        builder.add_offset(offset);
    }
}
