//! Networks of visible units of any kinds, with one signed coupling for each pair that can have one.
//!
//! Each unit becomes a few `contrasts`, and the machine a quadratic form in them: the `layout`. The
//! `composite` likelihood chooses the graph (`sparse`) and the prior (`evidence`), and gives a start.
//! From there the likelihood itself is climbed: `exact` where that is cheap, and else by `monte_carlo`.

mod composite;
mod contrasts;
mod errors;
mod evidence;
mod exact;
mod gaussian;
mod hessian;
mod layout;
mod learner;
mod monte_carlo;
mod newton;
mod noise;
mod quick;
mod rows;
mod sparse;
#[cfg(test)]
mod tests;
mod translation;

pub(super) use newton::Goal;
pub(crate) use quick::{QuickEdge, QuickFit};

use super::defaults::{self, mixed as choices};
use super::select::validation::Scorer;
use super::{Data, Fit, HeldOut, Method, Penalty, Settings, Stages, warnings};
use crate::exact::Integral;
use crate::machine::{Checkpoint, Training};
use crate::table::Design;
use crate::{Deadline, Error, Machine, Observer, Result, Setting, Table, message};
use contrasts::Basis;
use evidence::Evidence;
use itertools::Itertools;
use learner::Learner;
use newton::{Penalties, minimise};
use std::sync::Arc;
use std::time::Duration;
use translation::Translation;

/// Learns a machine, with its errors. If the observer stops it, the result is a checkpoint from which
/// a fit begins again.
pub(super) fn fit(
    table: &Table,
    settings: &Settings,
    design: Option<&Design>,
    observer: &dyn Observer,
) -> Result<Fit> {
    let deadline =
        |share: f64| settings.time.map(|time| Deadline::after(time.mul_f64(share), observer));
    let deadlines = [choices::TIME_SHARES[0], choices::TIME_SHARES[1], 1.0].map(deadline);
    let [choosing, learning, whole] =
        deadlines.each_ref().map(|own| own.as_ref().map_or(observer, |own| own as &dyn Observer));
    let units = settings.from.as_ref().map_or(table.columns(), Machine::units);
    settings.from.iter().try_for_each(|from| table.check_fits(from.graph()))?;
    let (basis, mut data) = (Arc::new(Basis::new(table, units)?), known_rows(table)?);
    let mut is_cut_short = false;
    let mut pairs = possible_pairs(settings, units.len());
    if let Some(plan) = defaults::graph_search(settings) {
        super::select::graph::check_counted(table)?;
        let mut learner = Learner::new(&basis, (&pairs, false), &data, settings.seed)?;
        let (scales, layout) = (learner.first_scales(false, choosing), learner.layout.clone());
        let scales = unless_stopped(scales, &mut is_cut_short)?.unwrap_or(learner.scales());
        let mut search =
            sparse::Search { learner, scales: &scales, data: &data, design, best: Vec::new() };
        unless_stopped(search.run(plan.judge, choosing), &mut is_cut_short)?;
        pairs = layout
            .pairs
            .iter()
            .zip(search.best)
            .filter(|own| own.1)
            .map(|own| own.0.units)
            .collect();
    }
    if design.is_none() && !table.rows().has_numbers() {
        data = data.merged();
    }
    let mut learner = Learner::new(&basis, (&pairs, true), &data, settings.seed)?;
    let translation = Translation::new(learner.layout.clone(), &pairs)?;
    let (mut evidence, given) = (Evidence::default(), defaults::given_l2(table, settings));
    let chosen = choose_penalties(&mut learner, &mut evidence, (given, settings), design, choosing);
    unless_stopped(chosen, &mut is_cut_short)?;

    let l2 = given.or(evidence
        .precision()
        .map(|own| super::select::two_digits(own / settings.temperature().value().powi(2))));
    let mut fit = Fit::new(
        translation.machine(&learner.coefficients)?,
        Method::Pseudolikelihood,
        l2.unwrap_or(defaults::WEAK_L2),
    );
    fit.penalty = if given.is_some() {
        Penalty::Given
    } else if l2.is_some() {
        Penalty::Evidence
    } else {
        Penalty::Rule
    };
    let climbed = climb(&mut fit, (&mut learner, &translation), &data, settings, learning);
    let of_draws = unless_stopped(climbed, &mut is_cut_short)?.unwrap_or(0.0);
    (fit.machine, fit.steps) = (translation.machine(&learner.coefficients)?, learner.steps);
    let is_interrupted = observer.stops("fitting", 1.0, None);
    if is_cut_short && !is_interrupted {
        fit.converged = false;
        fit.failed_check = Some(message![
            "the time ran out before the fit had converged; give a longer ",
            Setting::Time
        ]);
    }
    fit.warnings.extend(data_warnings(
        &learner,
        &data,
        given == Some(0.0) && settings.l1 <= Some(0.0),
    ));
    fit.warnings.extend(fit.failed_check.clone());
    fit.machine.origin.training = Training {
        l2: Some(fit.l2),
        adaptive_prior: fit.penalty == Penalty::Evidence,
        ..Training::default()
    };
    if fit.converged && !table.is_distribution() {
        let sources = errors::Sources { evidence: &evidence, design, of_draws };
        let attached = errors::attach(
            &mut fit.machine,
            (&learner, &translation),
            sources,
            defaults::ERRORS_WORK,
            whole,
        );
        if unless_stopped(attached, &mut false)? != Some(true) {
            fit.warnings.push(warnings::too_slow_for_errors());
        }
    }
    if let Some(rows) = &settings.valid {
        let scorer = Scorer {
            log_jacobian: 0.0,
            rows,
            seed: settings.seed,
            device: settings.device,
            fit_work: defaults::scoring_work,
        };
        let time = whole
            .time_left()
            .filter(|_| settings.time.is_some())
            .map(|time| time.max(Duration::from_millis(100)));
        let score = scorer.score(&fit.machine, &mut Stages::new(None, time, 0.0, observer))?;
        fit.held_out = score.as_ref().map(HeldOut::of);
    }
    fit.machine = fit.machine.scaled(settings.temperature().value())?;
    let origin = &mut fit.machine.origin;
    (origin.temperature, origin.image) = (settings.temperature(), table.image);
    origin.preprocessing.clone_from(&table.preprocessing);
    origin.checkpoint = is_interrupted.then_some(Checkpoint { spent: 0.0, in_last_stage: false });
    Ok(Fit { is_cut_short, ..fit })
}

/// Turns a stop into a flag, since the work so far stands.
fn unless_stopped<T>(result: Result<T>, is_stopped: &mut bool) -> Result<Option<T>> {
    match result {
        Err(Error::Interrupted) => {
            *is_stopped = true;
            Ok(None)
        }
        result => result.map(Some),
    }
}

/// The rows that have a weight and a known cell.
fn known_rows(table: &Table) -> Result<Data<'_>> {
    let mut data = Data::whole(table);
    data.members.retain(|&(row, _)| table.known_weight(row) > 0.0);
    match data.members.is_empty() {
        true => Err(Error::invalid("every cell of the data is missing")),
        false => Ok(data),
    }
}

/// The pairs of units that may be linked, in rising order.
fn possible_pairs(settings: &Settings, units: usize) -> Vec<[usize; 2]> {
    let Some(from) = &settings.from else {
        return (0..units).array_combinations().filter(|_| settings.order != Some(1)).collect();
    };
    let mut pairs = Vec::new();
    from.graph().for_each_link(|units| pairs.push([units[0] as usize, units[1] as usize]));
    pairs.into_iter().sorted_unstable().dedup().collect()
}

fn choose_penalties(
    learner: &mut Learner,
    evidence: &mut Evidence,
    (given, settings): (Option<f64>, &Settings),
    design: Option<&Design>,
    observer: &dyn Observer,
) -> Result<()> {
    let (temperature, l1) = (settings.temperature().value(), settings.l1.filter(|&l1| l1 > 0.0));
    let scales = learner.first_scales(given == Some(0.0) && l1.is_none(), observer)?;
    let Some(l2) = given else { return evidence.choose(learner, scales, design, observer) };
    learner.penalties =
        Penalties::uniform(&learner.layout, l2 * temperature.powi(2), &scales, learner.rows.total);
    l1.into_iter()
        .for_each(|l1| learner.penalties.set_l1(&learner.layout, l1 * temperature, &scales));
    Ok(())
}

/// Climbs the composite likelihood, and then the likelihood. Gives the variance that draws have added
/// to each coefficient, over that of the rows' sampling.
fn climb(
    fit: &mut Fit,
    (learner, translation): (&mut Learner, &Translation),
    data: &Data,
    settings: &Settings,
    observer: &dyn Observer,
) -> Result<f64> {
    let (layout, total) = (learner.layout.clone(), learner.rows.total);
    let is_gaussian = layout.basis.discrete().next().is_none();
    let is_likelihood = is_gaussian && !learner.rows.has_gaps();
    let is_last = is_likelihood || settings.method == Some(Method::Pseudolikelihood);
    let goal = choices::optimum(is_gaussian);
    let mut minimum =
        learner.learn(if is_last { goal } else { choices::trial(total) }, observer)?;
    let known_share = total / data.table.total_weight();
    let curve = |losses: &[f64], shift: f64| {
        losses.iter().map(|loss| known_share * (loss + shift)).enumerate().collect_vec()
    };
    if is_likelihood {
        fit.curve = curve(
            &minimum.losses,
            layout.basis.contrasts.iter().map(|own| own.moments[1].ln()).sum(),
        );
    } else if !is_last {
        let machine = translation.machine(&learner.coefficients)?;
        let free = vec![f64::NAN; machine.units().len()];
        let (free, work) = match settings.method {
            Some(Method::Exact) => {
                (Some(Integral::feasible(&machine, &free)?), crate::exact::FEASIBLE)
            }
            Some(_) => (None, 0.0),
            None => (Integral::new(&machine, &free, choices::EXACT_WORK), choices::EXACT_GAPS_WORK),
        };
        let rows = (data.table, &data.members[..]);
        let Some(loss) = free
            .and_then(|free| exact::Exact::new(learner, (translation, &machine, free), rows, work))
        else {
            if settings.method == Some(Method::Exact) {
                return Err(crate::exact::too_large(machine.graph()));
            }
            fit.method = Method::MonteCarlo;
            let verdict = monte_carlo::learn(
                learner,
                translation,
                (data.sample_size(), settings.device),
                observer,
            )?;
            (fit.converged, fit.misfit, fit.failed_check) =
                (verdict.failure.is_none(), verdict.misfit, verdict.failure);
            return Ok(verdict.noise * total);
        };
        minimum = minimise(
            &loss,
            &layout,
            &learner.penalties,
            &mut learner.coefficients,
            goal,
            observer,
        )?;
        learner.steps += minimum.losses.len() - 1;
        fit.curve = curve(&minimum.losses, 0.0);
    }
    if let Some(&(_, loss)) = fit.curve.last() {
        (fit.method, fit.log_likelihood) = (Method::Exact, Some(-loss));
    }
    fit.converged = minimum.converged;
    let failure = || message!["the fit did not reach an optimum; give a larger ", Setting::L2];
    fit.failed_check = (!minimum.converged).then(failure);
    Ok(0.0)
}

/// Of columns that are constant and, with no penalty, of pairs that lack one of their joint states.
fn data_warnings(learner: &Learner, data: &Data, is_unpenalised: bool) -> Vec<crate::Message> {
    let (basis, rows, counts) = (&learner.layout.basis, data.table.rows(), data.table.counts());
    let constant = (0..basis.units.len()).filter(|&unit| !basis.varies(unit)).collect_vec();
    let lacks_state = |&[i, j]: &[usize; 2]| {
        let seen = |unit: usize| counts[unit].iter().filter(|&&count| count > 0.0).count();
        let cells = data.members.iter().map(|&(row, _)| [rows.row(row)[i], rows.row(row)[j]]);
        let joint = cells.filter(|cells| !cells.contains(&crate::UNKNOWN)).unique();
        joint.take(seen(i) * seen(j)).count() < seen(i) * seen(j)
    };
    let pairs = learner.layout.pairs.iter().map(|pair| pair.units).filter(|_| is_unpenalised);
    let unbounded = pairs.filter(lacks_state).flatten().sorted_unstable().dedup().collect_vec();
    [
        warnings::constant(&basis.units, &constant, true),
        warnings::unbounded(&basis.units, &unbounded),
    ]
    .into_iter()
    .flatten()
    .collect()
}
