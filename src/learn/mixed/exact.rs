//! The exact likelihood, with real units integrated out and the others enumerated.

use super::gaussian::Gaussian;
use super::hessian::Hessian;
use super::layout::Layout;
use super::learner::Learner;
use super::newton::{Loss, Point};
use super::translation::Translation;
use crate::exact::{Integral, Moments};
use crate::learn::Data;
use crate::vector::{add_multiple, dot};
use crate::{Machine, Observer, Result, Table, UNKNOWN};
use faer::Mat;
use itertools::Itertools;
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::sync::Arc;

/// So many patterns of gaps are summed at once.
const PATTERNS: usize = 64;

pub(super) struct Exact<'a> {
    layout: Arc<Layout>,
    gram: Arc<Mat<f64>>,
    translation: &'a Translation,
    table: &'a Table,
    /// The complete rows' part of the data's means.
    counted: Moments,
    /// For each pattern of gaps, its rows with their shares of the data.
    patterns: Vec<(Integral, Vec<(usize, f64)>)>,
    free: Integral,
}

impl<'a> Exact<'a> {
    /// Nothing if the rows' gaps would take more than this work.
    pub fn new(
        learner: &Learner,
        (translation, machine, free): (&'a Translation, &Machine, Integral),
        &Data { table, ref members }: &Data<'a>,
        mut work: f64,
    ) -> Option<Self> {
        let (rows, mut by_gaps) = (table.rows(), BTreeMap::<_, Vec<_>>::new());
        for &(row, weight) in members {
            let gaps = rows.row(row).iter().positions(|&cell| cell == UNKNOWN).collect_vec();
            by_gaps.entry(gaps).or_default().push((row, weight / learner.rows.total));
        }
        let (complete, mut patterns) = (by_gaps.remove(&Vec::new()), Vec::new());
        for members in by_gaps.into_values() {
            let integral = Integral::new(machine, &rows.numbers(members[0].0), work)?;
            work -= members.len() as f64 * (integral.work() + 5.0 * machine.weights().len() as f64);
            patterns.push((work > 0.0).then_some((integral, members))?);
        }
        let mut counted = zero(machine);
        for (row, share) in complete.unwrap_or_default() {
            let slots = machine.slot_values(&rows.numbers(row));
            machine.graph().add_mean_products(&slots, share, &mut counted.terms);
            for unit in rows.numeric_columns() {
                counted.squares[*unit] += share * slots[machine.graph().slots(*unit).start].powi(2);
            }
        }
        let (layout, gram) = (learner.layout.clone(), learner.rows.gram.clone());
        Some(Self { layout, gram, translation, table, counted, patterns, free })
    }
}

impl Loss for Exact<'_> {
    fn at(&self, coefficients: &[f64], observer: &dyn Observer) -> Result<Option<Point>> {
        let gaussian =
            Gaussian::of(&self.layout.matrix(coefficients), self.layout.basis.real.clone());
        let (Some(gaussian), Ok(machine)) = (gaussian, self.translation.machine(coefficients))
        else {
            return Ok(None);
        };
        let mut excess =
            self.free.moments(&machine, &vec![f64::NAN; machine.units().len()], observer)?;
        let precisions = machine.potentials().iter().map(|own| own.precision).collect_vec();
        let Moments { terms, squares, .. } = &self.counted;
        excess.log_z -=
            dot(machine.weights(), terms) - 0.5 * dot(&precisions, &squares[..precisions.len()]);
        add(&mut excess, -1.0, &self.counted);
        let of_pattern = |(integral, members): &(Integral, Vec<(usize, f64)>)| {
            let (weighted, mut sum) = (integral.weighted(&machine, observer)?, zero(&machine));
            for &(row, share) in members {
                add(&mut sum, share, &weighted.moments(&self.table.rows().numbers(row), observer)?);
            }
            Ok(sum)
        };
        for patterns in self.patterns.chunks(PATTERNS) {
            let sums: Vec<Moments> = patterns.par_iter().map(of_pattern).collect::<Result<_>>()?;
            sums.iter().for_each(|sum| add(&mut excess, -1.0, sum));
        }
        Ok(Some(Point {
            loss: excess.log_z,
            slopes: self.translation.slopes(&excess.terms, &excess.squares),
            hessian: Hessian::of_likelihood(&self.layout.basis, gaussian, &self.gram),
        }))
    }
}

fn zero(machine: &Machine) -> Moments {
    let (terms, squares) = (vec![0.0; machine.weights().len()], vec![0.0; machine.units().len()]);
    Moments { log_z: 0.0, terms, squares }
}

fn add(sum: &mut Moments, share: f64, part: &Moments) {
    sum.log_z += share * part.log_z;
    add_multiple(&mut sum.terms, share, &part.terms);
    add_multiple(&mut sum.squares, share, &part.squares);
}
