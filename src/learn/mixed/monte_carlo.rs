//! Monte Carlo maximum likelihood (Geyer and Thompson 1992). Fresh draws check the machine. If it fails,
//! they are reweighted to stand for its neighbours, the best of which is checked in turn.
//!
//! The start is good but for a few directions, such as the depth of a well of rows that give one answer
//! throughout. The likelihood curves sharply in those, so a damped step mends them and takes little
//! of the draws' noise into the others.

use super::gaussian::Gaussian;
use super::hessian::Hessian;
use super::layout::Layout;
use super::learner::Learner;
use super::newton::{Goal, Loss, Point, minimise};
use super::rows::{Rows, gram, in_parts};
use super::translation::Translation;
use crate::equilibrium::{self, Demand};
use crate::learn::defaults::mixed as defaults;
use crate::run::Budget;
use crate::statistics::{largest, relative_weights};
use crate::vector::{add_multiple, dot};
use crate::{Device, Error, Message, Observer, Result, Setting, exact, message};
use faer::Mat;
use itertools::{Itertools, izip};

const MOST_ROUNDS: usize = 40;
const MOST_STEPS: usize = 15;
const FEWEST_DRAWS: usize = 2048;
/// The first damping, over the curvature of independent units, and what a round leaves of it.
const DAMPING: f64 = 4.0;
const DAMPING_DECAY: f64 = 0.5;
/// The data's rows stand for this share of the draws. Otherwise nothing would limit the rise of a well
/// that holds some rows and no draw. The optimum does not move, since there both have the same means.
const DATA_SHARE: f64 = 0.15;
/// A mean may be off by so many standard errors of the draws, and by so many of its largest events.
const ERRORS: f64 = 5.0;
const EVENTS: f64 = 6.0;

/// How the last round ended.
#[derive(Default)]
pub(super) struct Verdict {
    pub failure: Option<Message>,
    /// The most that a coefficient's mean is off, in its standard deviations.
    pub misfit: Option<f64>,
    /// The variance that draws have added to each coefficient, over that of one row.
    pub noise: f64,
}

/// `rows` is the n of the data's sampling noise.
pub(super) fn learn(
    learner: &mut Learner,
    translation: &Translation,
    (rows, device): (f64, Device),
    observer: &dyn Observer,
) -> Result<Verdict> {
    let (layout, mut verdict) = (learner.layout.clone(), Verdict::default());
    let mut budget = Budget::of_job(defaults::DRAWS_WORK, observer);
    let (count, mut damping) = (defaults::draws(rows, layout.width), DAMPING);
    for round in 0.. {
        let machine = translation.machine(&learner.coefficients)?;
        let (clamps, seed) = (&exact::all_free(machine.graph()), learner.fresh_seed());
        let (fewest, part) = (FEWEST_DRAWS, budget.part(0.25));
        let demand = Demand { clamps, count, fewest, method: None, budget: part, seed, device };
        let samples = equilibrium::draw(&machine, demand, observer)?;
        if samples.states.is_empty() || observer.stops("checking", budget.fraction(), None) {
            return Err(Error::Interrupted);
        }
        let members = (0..samples.states.len()).map(|row| (row, 1.0)).collect_vec();
        let draws = Rows::new(&layout.basis, &samples.states, &members, 1);
        let loss = Reweighted {
            layout: &layout,
            draws: &draws,
            data: &learner.rows,
            start: learner.coefficients.clone(),
            dampings: curvatures(learner, draws.len()).iter().map(|own| damping * own).collect(),
        };
        let noise = samples.effective.recip();
        let (misfit, matches) = loss.check(learner, noise + verdict.noise, rows);
        let failure = match (samples.converged, matches) {
            (true, true) => None,
            (true, false) => Some("fresh samples do not match the data"),
            (false, _) => Some("fresh samples did not mix, so the fit is unchecked"),
        };
        let advice = || message!["; give a longer ", Setting::Time, ", or a larger ", Setting::L2];
        verdict.failure = failure.map(|failure| message![failure, advice()]);
        verdict.misfit = Some(misfit);
        let step_work = 0.1 * ((draws.len() + learner.rows.len()) * layout.width.pow(2)) as f64;
        budget.spend(samples.work + MOST_STEPS as f64 * step_work);
        if matches || round == MOST_ROUNDS || budget.fraction() > 0.9 {
            break;
        }
        // That is a tenth of what the draws' noise is worth in the leading coefficients.
        let decrement = 0.1 * noise * layout.pairs.len().max(1) as f64 / (1.0 + damping);
        let (goal, coefficients) =
            (Goal { decrement, steps: MOST_STEPS }, &mut learner.coefficients);
        let minimum = minimise(&loss, &layout, &learner.penalties, coefficients, goal, observer)?;
        learner.steps += minimum.losses.len() - 1;
        verdict.noise = (verdict.noise * damping * damping + noise) / (1.0 + damping).powi(2);
        damping = (damping * DAMPING_DECAY).max(0.05 * DAMPING);
    }
    Ok(verdict)
}

/// Each coefficient's, if the units were independent. A state that is rarer than a few of so many draws
/// counts as one that is not, since they say nothing of it.
fn curvatures(learner: &Learner, draws: usize) -> Vec<f64> {
    let (basis, scales) = (&learner.layout.basis, learner.scales());
    let of = |(&[a, b], scale): (&[usize; 2], f64)| {
        (basis.variance(a) * basis.variance(b)).max(4.0 / draws as f64) / (scale * scale)
    };
    learner.layout.entries.iter().zip(scales).map(of).collect()
}

/// Minus the log-likelihood per row, less its value at the coefficients that the draws come from.
struct Reweighted<'a> {
    layout: &'a Layout,
    draws: &'a Rows,
    data: &'a Rows,
    start: Vec<f64>,
    /// An L2 penalty on each coefficient's distance from that start.
    dampings: Vec<f64>,
}

impl Reweighted<'_> {
    /// The largest misfit, and whether each is within the `noise` of the draws and that of the data.
    fn check(&self, learner: &Learner, noise: f64, rows: f64) -> (f64, bool) {
        let (layout, draws, basis) = (self.layout, self.draws, &self.layout.basis);
        let mut slopes = layout.slopes((0.5 * (&*draws.gram - &*self.data.gram)).as_ref());
        learner.penalties.add_slopes(layout, self, &self.start, &mut slopes);
        let squares =
            Mat::from_fn(draws.len(), layout.width, |i, j| draws.features[(i, j)].powi(2));
        let fourth = gram(squares.as_ref(), &draws.weights);
        let peak = |feature: usize| {
            basis.features[feature].values.iter().fold(1.0, |top: f64, own| top.max(own.abs()))
        };
        let (mut misfit, mut matches) = (0f64, true);
        for (&[a, b], slope) in layout.entries.iter().zip(slopes) {
            let if_independent = basis.variance(a) * basis.variance(b);
            let deviation =
                (fourth[(a, b)] - draws.gram[(a, b)].powi(2)).max(if_independent).sqrt();
            let gap = slope.abs() * if a == b { 2.0 } else { 1.0 };
            let allowed = deviation * (ERRORS * noise.sqrt() + rows.sqrt().recip());
            matches &= gap <= allowed + EVENTS * noise * peak(a) * peak(b);
            misfit = misfit.max(gap / deviation);
        }
        (misfit, matches)
    }
}

impl Loss for Reweighted<'_> {
    fn damping(&self, coefficient: usize) -> f64 {
        self.dampings[coefficient]
    }

    fn at(&self, coefficients: &[f64], _: &dyn Observer) -> Result<Option<Point>> {
        let (layout, basis) = (self.layout, &self.layout.basis);
        let Some(gaussian) = Gaussian::of(&layout.matrix(coefficients), basis.real.clone()) else {
            return Ok(None);
        };
        let step =
            coefficients.iter().zip(&self.start).map(|(now, start)| now - start).collect_vec();
        let change = layout.matrix(&step);
        let parts = [(self.draws, 1.0 - DATA_SHARE), (self.data, DATA_SHARE)];
        let logs = parts.map(|(rows, share)| log_weights(rows, share, &change)).concat();
        let mut weights = relative_weights(&logs);
        let total: f64 = weights.iter().sum();
        weights.iter_mut().for_each(|weight| *weight /= total);
        let (of_draws, of_data) = weights.split_at(self.draws.len());
        let model = gram(self.draws.features.as_ref(), of_draws)
            + gram(self.data.features.as_ref(), of_data);
        let seen = layout.slopes((0.5 * &*self.data.gram).as_ref());
        let excess = layout.slopes((0.5 * (model - &*self.data.gram)).as_ref());

        let mut slopes =
            step.iter().zip(&self.dampings).map(|(step, own)| step * own).collect_vec();
        let (damped, scale) = (0.5 * dot(&slopes, &step), (1.0 - DATA_SHARE).recip());
        add_multiple(&mut slopes, scale, &excess);
        let loss = damped + scale * (largest(&logs) + total.ln() - dot(&step, &seen));
        Ok(Some(Point {
            loss,
            slopes,
            hessian: Hessian::of_likelihood(basis, gaussian, &self.data.gram),
        }))
    }
}

/// The log of each row's weight, where together they had this share before a change in Θ.
fn log_weights(rows: &Rows, share: f64, change: &Mat<f64>) -> Vec<f64> {
    let parts = in_parts(rows.len(), Vec::new, |logs, chunk| {
        let fields = rows.features.subrows(chunk.start, chunk.len()) * change;
        let mut own =
            rows.weights[chunk.clone()].iter().map(|weight| (share * weight).ln()).collect_vec();
        for feature in 0..change.ncols() {
            let values = &rows.features.col_as_slice(feature)[chunk.clone()];
            izip!(&mut own, values, fields.col_as_slice(feature))
                .for_each(|(log, value, field)| *log += 0.5 * value * field);
        }
        logs.extend(own);
    });
    parts.concat()
}
