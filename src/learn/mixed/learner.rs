//! A fit in progress, by the composite likelihood. Gaps are drawn and the coefficients refitted in turn
//! (Monte Carlo EM, Wei and Tanner 1990).

use super::composite::Composite;
use super::contrasts::Basis;
use super::layout::Layout;
use super::newton::{Goal, Loss, Minimum, Penalties, minimise};
use super::rows::Rows;
use crate::learn::defaults::WEAK_L2;
use crate::learn::defaults::mixed::{self as defaults, GAP_SWEEPS, GapPlan, between_draws};
use crate::learn::gradient::pseudolikelihood::MAX_SLOTS;
use crate::learn::{Data, warnings};
use crate::{Error, Observer, Result, Setting, Silent, message, seed};
use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, Side};
use itertools::Itertools;
use std::sync::Arc;

/// A real column whose variance, given the others, is under this share is a function of them.
const DETERMINED: f64 = 1e-8;

pub(super) struct Learner {
    pub layout: Arc<Layout>,
    pub rows: Rows,
    pub coefficients: Vec<f64>,
    pub penalties: Penalties,
    pub gaps: GapPlan,
    pub steps: usize,
    /// It moves on at each draw.
    pub seed: u64,
}

impl Learner {
    /// Starts from independent units, with no penalty. The pairs get `whole` tables, or else only their
    /// leading coefficients.
    pub fn new(
        basis: &Arc<Basis>,
        (pairs, whole): (&[[usize; 2]], bool),
        data: &Data,
        seed: u64,
    ) -> Result<Self> {
        let (gaps, count) = (defaults::gaps(data.table), basis.features.len());
        if count > MAX_SLOTS {
            return Err(Error::invalid(format!(
                "a network with ordered or real columns takes up to {MAX_SLOTS} columns or states in all"
            )));
        }
        let copied = data.members.len()
            + (gaps.copies - 1) * (data.members.len() - data.complete_rows().members.len());
        let numbers = count as f64 * (4 * copied + 50 * count) as f64;
        crate::memory::check(
            8.0 * numbers,
            "this fit",
            "use fewer columns or rows, or a computer with more",
        )?;
        let rows = Rows::new(basis, data.table.rows(), &data.members, gaps.copies);
        let layout = Arc::new(Layout::new(basis.clone(), pairs.iter().copied(), whole));
        let (coefficients, total) = (layout.independent(), rows.total);
        let penalties = Penalties { l2: vec![0.0; coefficients.len()], l1: Vec::new(), total };
        let mut learner = Self { layout, rows, coefficients, penalties, gaps, steps: 0, seed };
        learner.draw_gaps();
        Ok(learner)
    }

    /// The same fit on rows that each count so many times more.
    pub fn reweighted(&self, factors: &[f64]) -> Self {
        let rows = self.rows.reweighted(factors, self.layout.width);
        let penalties = Penalties { total: rows.total, ..self.penalties.clone() };
        let (layout, coefficients) = (self.layout.clone(), self.coefficients.clone());
        Self { layout, rows, coefficients, penalties, ..*self }
    }

    pub fn fresh_seed(&mut self) -> u64 {
        self.seed = seed::derive(self.seed, 1);
        self.seed
    }

    fn draw_gaps(&mut self) {
        if self.rows.has_gaps() {
            let (theta, seed) = (self.layout.matrix(&self.coefficients), self.fresh_seed());
            self.rows.draw_gaps(&self.layout.basis, &theta, GAP_SWEEPS, seed);
        }
    }

    /// Fits the rows as they are, with the draws that their gaps have now.
    pub fn minimise(&mut self, goal: Goal, observer: &dyn Observer) -> Result<Minimum> {
        let loss = Composite { layout: &self.layout, rows: &self.rows };
        let minimum =
            minimise(&loss, &self.layout, &self.penalties, &mut self.coefficients, goal, observer)?;
        self.steps += minimum.losses.len() - 1;
        Ok(minimum)
    }

    /// The same after some rounds of EM.
    pub fn learn(&mut self, goal: Goal, observer: &dyn Observer) -> Result<Minimum> {
        for _ in 0..if self.rows.has_gaps() { self.gaps.rounds } else { 0 } {
            self.minimise(between_draws(self.rows.total), observer)?;
            self.draw_gaps();
        }
        self.minimise(goal, observer)
    }

    /// The loss per row at any coefficients, without their penalties.
    pub fn loss_at(&self, coefficients: &[f64]) -> f64 {
        let point = Composite { layout: &self.layout, rows: &self.rows }.at(coefficients, &Silent);
        point.ok().flatten().map_or(f64::INFINITY, |point| point.loss)
    }

    /// The first [scales](Layout::scales), from the inverse of the rows' covariance. It refuses a real
    /// column that others determine, unless a penalty may make up for too few rows.
    pub fn first_scales(
        &mut self,
        is_unpenalised: bool,
        observer: &dyn Observer,
    ) -> Result<Vec<f64>> {
        let layout = self.layout.clone();
        let (basis, real) = (&layout.basis, layout.basis.real.clone());
        if real.is_empty() || layout.pairs.is_empty() {
            return Ok(self.scales());
        }
        let rows = self.rows.sources.iter().dedup().count();
        let precisions = |gram: &Mat<f64>, ridge: f64| {
            let matrix = gram.submatrix(0, 0, real.end, real.end)
                + ridge * Mat::<f64>::identity(real.end, real.end);
            let inverse = matrix.llt(Side::Lower).map(|factor| factor.inverse());
            real.clone()
                .map(|own| inverse.as_ref().map_or(1.0, |all| all[(own, own)] * (1.0 + ridge)))
                .collect_vec()
        };
        let least = 0.01 * DETERMINED;
        let determined = precisions(&self.rows.gram, least)
            .into_iter()
            .zip(real.clone())
            .filter(|own| own.0 * DETERMINED > 1.0);
        let determined = determined.map(|own| basis.features[own.1].unit).collect_vec();
        if !determined.is_empty() && rows > real.end {
            let names = warnings::named(&basis.units, &determined);
            let cause = format!(
                "other columns determine {names}, as parts do their total, so there is no density; leave one out with "
            );
            return Err(Error::invalid(message![cause, Setting::Drop]));
        }
        if !determined.is_empty() && is_unpenalised {
            let cause = format!(
                "{rows} rows are too few to give a covariance that has an inverse; leave out "
            );
            return Err(Error::invalid(message![cause, Setting::L2]));
        }
        let ridge = if rows > 3 * real.end { least } else { real.end as f64 / rows as f64 };
        // The first draws in the gaps hide how collinear the columns are.
        for _ in 0..2 * usize::from(self.rows.has_gaps()) {
            let scales = layout.scales(&precisions(&self.rows.gram, ridge));
            self.penalties = Penalties::uniform(&layout, WEAK_L2, &scales, self.rows.total);
            self.learn(between_draws(self.rows.total), observer)?;
        }
        Ok(layout.scales(&precisions(&self.rows.gram, ridge)))
    }

    /// What a prior measures each coefficient in, at the precisions that real units have now.
    pub fn scales(&self) -> Vec<f64> {
        self.layout.scales(&self.layout.precisions(&self.coefficients))
    }
}
