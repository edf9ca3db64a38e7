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
use crate::statistics::{log_mean_exp, relative_weights};
use crate::vector::{add_multiple, dot};
use crate::{Device, Error, Message, Observer, Result, Setting, exact, message};
use faer::Mat;
use itertools::{Itertools, izip};

const MOST_ROUNDS: usize = 40;
const MOST_STEPS: usize = 10;
const FEWEST_DRAWS: usize = 2048;
/// So many draws serve until the misfit is below this.
const FIRST_DRAWS: usize = 4096;
const GROSS_MISFIT: f64 = 0.25;
/// Reweighting is trusted while the draws are worth this share of their number.
const LEAST_WORTH: f64 = 0.05;
/// The first damping, over the curvature of independent units, and what is left of it after a round
/// of all the draws.
const DAMPING: f64 = 4.0;
const DAMPING_DECAY: f64 = 0.4;
/// The most that a round may change the log probability of independent units, as a variance. Draws that
/// are all in one well cannot tell how far is too far.
const TRUST_REGION: f64 = 0.1;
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
    let (all, mut damping) = (defaults::draws(rows, layout.width), DAMPING);
    let mut count = FIRST_DRAWS.min(all);
    for round in 0.. {
        let machine = translation.machine(&learner.coefficients)?;
        let (clamps, seed) = (&exact::all_free(machine.graph()), learner.fresh_seed());
        let demand = Demand {
            clamps,
            count,
            fewest: FEWEST_DRAWS,
            method: None,
            budget: budget.part(0.25),
            seed,
            device,
        };
        let samples = equilibrium::draw(&machine, demand, observer)?;
        if samples.states.is_empty() || observer.stops("checking", budget.fraction(), None) {
            return Err(Error::Interrupted);
        }
        let members = (0..samples.states.len()).map(|row| (row, 1.0)).collect_vec();
        let draws = Rows::new(&layout.basis, &samples.states, &members, 1);
        let (data, start, noise) =
            (learner.rows.gram.clone(), learner.coefficients.clone(), samples.effective.recip());
        let curvatures = curvatures(learner, draws.len());
        let loss = Reweighted {
            layout: &layout,
            draws: &draws,
            data: &data,
            start: &start,
            curvatures,
            damping,
        };
        let (misfit, matches) = loss.check(learner, noise + verdict.noise, rows);
        if std::env::var_os("HB_TRACE").is_some() {
            eprintln!(
                "TRACE {round} {:?} n {count} eff {:.0} conv {} spacing {} {:?} misfit {misfit:.3} {matches}",
                budget.elapsed(),
                samples.effective,
                samples.converged,
                samples.spacing,
                samples.moves
            );
        }
        verdict.misfit = Some(misfit);
        verdict.failure = match (samples.converged, matches) {
            (true, true) => None,
            (true, false) => Some("fresh samples do not match the data".into()),
            (false, _) => Some("fresh samples did not mix, so the fit is unchecked".into()),
        };
        budget.spend(
            samples.work + MOST_STEPS as f64 * 0.1 * (draws.len() * layout.width.pow(2)) as f64,
        );
        let (has_passed, is_late) =
            (verdict.failure.is_none(), round >= MOST_ROUNDS || budget.fraction() > 0.9);
        if if has_passed { count == all } else { is_late } {
            break;
        }
        if !matches {
            let goal = Goal {
                decrement: 0.1 * noise * layout.pairs.len().max(1) as f64 / (1.0 + damping),
                steps: MOST_STEPS,
            };
            let steps = minimise(
                &loss,
                &layout,
                &learner.penalties,
                &mut learner.coefficients,
                goal,
                observer,
            )?;
            learner.steps += steps.losses.len() - 1;
            verdict.noise = (verdict.noise * damping * damping + noise) / (1.0 + damping).powi(2);
            damping *= if count == all { DAMPING_DECAY } else { 1.0 };
        } else if count == all && !samples.converged {
            break;
        }
        count = if matches || misfit < GROSS_MISFIT { all } else { count };
    }
    let advised = |failure| {
        message![failure, "; give a longer ", Setting::Time, ", or a larger ", Setting::L2]
    };
    Ok(Verdict { failure: verdict.failure.map(advised), ..verdict })
}

/// Each coefficient's, if the units were independent. A state that is rarer than one of so many draws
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
    /// The data's Gram matrix.
    data: &'a Mat<f64>,
    start: &'a [f64],
    /// The damping times these holds the coefficients near that start.
    curvatures: Vec<f64>,
    damping: f64,
}

impl Reweighted<'_> {
    /// The largest misfit, and whether each is within the `noise` of the draws and that of the data.
    fn check(&self, learner: &Learner, noise: f64, rows: f64) -> (f64, bool) {
        let (layout, draws, basis) = (self.layout, self.draws, &self.layout.basis);
        let mut slopes = layout.slopes((0.5 * (&*draws.gram - self.data)).as_ref());
        learner.penalties.add_slopes(layout, self, self.start, &mut slopes);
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
            matches &= gap
                <= deviation * (ERRORS * noise.sqrt() + rows.sqrt().recip())
                    + EVENTS * noise * peak(a) * peak(b);
            misfit = misfit.max(gap / deviation);
        }
        (misfit, matches)
    }
}

impl Loss for Reweighted<'_> {
    fn damping(&self, coefficient: usize) -> f64 {
        self.damping * self.curvatures[coefficient]
    }

    fn at(&self, coefficients: &[f64], _: &dyn Observer) -> Result<Option<Point>> {
        let (layout, features, count) = (self.layout, &self.draws.features, self.draws.len());
        let Some(gaussian) = Gaussian::of(&layout.matrix(coefficients), layout.basis.real.clone())
        else {
            return Ok(None);
        };
        let step =
            coefficients.iter().zip(self.start).map(|(now, start)| now - start).collect_vec();
        let pulls = step.iter().zip(&self.curvatures).map(|(step, own)| step * own).collect_vec();
        if dot(&pulls, &step) > TRUST_REGION {
            return Ok(None);
        }
        let change = layout.matrix(&step);
        let logs = in_parts(count, Vec::new, |logs, rows| {
            let (fields, mut own) =
                (features.subrows(rows.start, rows.len()) * &change, vec![0.0; rows.len()]);
            for feature in 0..layout.width {
                let values = &features.col_as_slice(feature)[rows.clone()];
                izip!(&mut own, values, fields.col_as_slice(feature))
                    .for_each(|(log, value, field)| *log += 0.5 * value * field);
            }
            logs.extend(own);
        });
        let logs = logs.concat();
        let mut weights = relative_weights(&logs);
        let total: f64 = weights.iter().sum();
        weights.iter_mut().for_each(|weight| *weight /= total);
        if dot(&weights, &weights) * LEAST_WORTH * count as f64 > 1.0 {
            return Ok(None);
        }
        let seen = layout.slopes((0.5 * self.data).as_ref());
        let mut slopes = layout.slopes((0.5 * gram(features.as_ref(), &weights)).as_ref());
        add_multiple(&mut slopes, -1.0, &seen);
        add_multiple(&mut slopes, self.damping, &pulls);
        let loss =
            log_mean_exp(&logs) - dot(&step, &seen) + 0.5 * self.damping * dot(&pulls, &step);
        Ok(Some(Point {
            loss,
            slopes,
            hessian: Hessian::of_likelihood(&layout.basis, gaussian, self.data),
        }))
    }
}
