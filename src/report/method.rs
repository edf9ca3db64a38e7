//! The paragraph that says how a machine was made.

use super::words::{counted, grouped, rounded};
use crate::Machine;
use crate::machine::{Alphabet, Coding, Kind, Method, Penalty, Selection, Training, Uncertainty};
use itertools::Itertools;

/// The model and its fit in a few sentences, from its provenance, for a paper's methods.
pub(super) fn method(machine: &Machine, coding: Coding) -> String {
    let (data, training) = (&machine.origin.preprocessing, &machine.origin.training);
    let verdict = |passed| if passed { "converged" } else { "is not known to have converged" };
    let sentences = [
        Some(model(machine, coding)),
        data.threshold.map(|on| format!("Numbers of {on} and above were taken as on.")),
        (!data.thresholds.is_empty()).then(|| {
            let own = data.thresholds.iter().map(|(name, on)| format!("{name} at {on}"));
            format!("These columns had a threshold of their own: {}.", own.format(", "))
        }),
        data.identity.map(|share| rounded(100.0 * share, 3)).map(|percent| {
            format!("Rows that agreed in {percent}% of their columns or more shared one weight.")
        }),
        estimator(training, data.identity.is_some() || training.sampling_weights),
        design(training),
        penalty(training),
        selection(training),
        training.converged.map(|passed| format!("The fit {}.", verdict(passed))),
        standard_errors(training).filter(|_| machine.origin.errors.is_some()),
        Some(format!("Software: heatbath {}.", env!("CARGO_PKG_VERSION"))),
    ];
    sentences.into_iter().flatten().join(" ")
}

fn model(machine: &Machine, coding: Coding) -> String {
    let (graph, hidden) = (machine.graph(), machine.graph().hidden().len());
    let has = |is_one: fn(Kind) -> bool| graph.units().iter().any(|unit| is_one(unit.kind()));
    let kind = match (hidden, graph.is_pairwise(), graph.is_binary()) {
        (0, true, _) if machine.has_population() => "a K-pairwise model (Tkačik et al. 2014)",
        _ if machine.constraint_numbers().next().is_some() => {
            "a Boltzmann machine with constraints"
        }
        _ if graph.is_restricted() => "a restricted Boltzmann machine",
        (0, true, _) if machine.couplings().is_empty() => "one of independent units",
        (0, true, true) => "a fully visible pairwise Boltzmann machine (an Ising model)",
        (0, true, _) if !has(|kind| kind != Kind::Real) => "a Gaussian graphical model",
        (0, true, _) if has(|kind| kind.is_numeric() || kind == Kind::Ordered) => {
            "a fully visible pairwise Boltzmann machine (a mixed graphical model)"
        }
        (0, true, false) => "a fully visible pairwise Boltzmann machine (a Potts model)",
        (_, false, _) => "a Boltzmann machine with terms of higher order",
        _ => "a Boltzmann machine",
    };
    let noun = if Alphabet::of(machine.units()).is_some() { "site" } else { "visible unit" };
    let mut size = counted(graph.units().len() - hidden, noun);
    if hidden > 0 {
        size += &format!(" and {} hidden", grouped(hidden as f64));
    }
    let mut terms = String::new();
    if !graph.clauses().is_empty() {
        terms += ", less the cost of each clause that x breaks";
    }
    if machine.has_population() {
        terms += ", plus a weight for the number of units that are on";
    }
    if has(Kind::is_continuous) {
        terms += ", less a quadratic potential for each continuous unit";
    }
    if machine.constraint_numbers().any(|number| !machine.factors()[number].is_hard()) {
        terms += ", less the cost of each soft constraint that x breaks";
    }
    if machine.origin.temperature.value() != 1.0 {
        terms +=
            &format!(", over the temperature {}", rounded(machine.origin.temperature.value(), 3));
    }
    if machine.factors().iter().any(|factor| factor.is_hard()) {
        terms += "; a state that breaks a hard constraint has no probability";
    }
    if has(|kind| kind == Kind::Binary) {
        terms += &format!("; binary units are coded {}", coding.values());
    }
    type IsOne = fn(Kind) -> bool;
    let kinds: [(IsOne, &str); 5] = [
        (|kind| kind == Kind::Categorical, "each state of a categorical unit is a 0/1 indicator"),
        (
            |kind| kind == Kind::Ordered,
            "an ordered unit has a weight for each state, and its coupling is their linear trend, \
             per standard deviation of its score",
        ),
        (|kind| kind == Kind::Real, "a real unit is Gaussian given the others"),
        (|kind| kind == Kind::Rectified, "a rectified unit is a Gaussian cut off at its centre"),
        (|kind| matches!(kind, Kind::Binomial(_)), "a binomial unit counts its trials that are on"),
    ];
    for (_, meaning) in kinds.into_iter().filter(|&(is_one, _)| has(is_one)) {
        terms += &format!("; {meaning}");
    }
    format!(
        "The model is {kind}, with {size}. Up to a constant, log P(x) is the sum of each weight \
         times the product of its units{terms}."
    )
}

fn estimator(training: &Training, reweighted: bool) -> Option<String> {
    let how = match training.method? {
        Method::Exact => "maximum likelihood, with exact sums over all states",
        Method::Pcd => "stochastic maximum likelihood with persistent Markov chains",
        Method::Tempering => "stochastic maximum likelihood with parallel tempering",
        Method::Restarts => "stochastic maximum likelihood with chains that start afresh",
        Method::Anneal => "stochastic maximum likelihood with annealed chains",
        Method::Cd => "contrastive divergence",
        Method::Pseudolikelihood => "maximum pseudolikelihood",
        Method::MonteCarlo => "Monte Carlo maximum likelihood",
        Method::Hebb => "Hebb’s rule",
    };
    let noun = if reweighted { "effective rows" } else { "rows" };
    let rows = training.rows.map_or(String::new(), |rows| format!(" to {} {noun}", grouped(rows)));
    let seed = training.seed.map_or(String::new(), |seed| format!(" (seed {seed})"));
    Some(format!("The model was fitted{rows} by {how}{seed}."))
}

fn design(training: &Training) -> Option<String> {
    let kind = match (training.time_series, training.sampling_weights) {
        (true, true) => "were taken for a time series, and had survey weights",
        (true, false) => "were taken for a time series",
        (false, true) => "had survey weights",
        (false, false) => return None,
    };
    let worth = grouped(training.independent_rows?);
    Some(format!("The rows {kind}, and so were worth about {worth} independent ones."))
}

fn penalty(training: &Training) -> Option<String> {
    if training.adaptive_prior {
        let prior = "The prior on the couplings was a scale mixture of normals, fitted to maximise \
                     the evidence, so each had an L2 penalty of its own.";
        return Some(prior.into());
    }
    let size = |size: Option<f64>| size.filter(|&size| size > 0.0).map(|size| rounded(size, 3));
    let l2 = size(training.l2).map(|size| format!("an L2 penalty of {size}/2 · Σw²"));
    let l1 = size(training.l1).map(|size| format!("an L1 penalty of {size} · Σ|w|"));
    let penalties = l2.into_iter().chain(l1.filter(|_| training.selection.is_none())).join(" and ");
    if penalties.is_empty() {
        return training.l2.map(|_| "The couplings were not penalised.".into());
    }
    let chosen = match training.penalty {
        Some(Penalty::Evidence) => ", chosen to maximise the evidence",
        Some(Penalty::HeldOut) => ", chosen by the likelihood of held-out rows",
        Some(Penalty::Rule) => ", which is the default for such a fit",
        Some(Penalty::Given) | None => "",
    };
    Some(format!("The loss, summed over rows, had {penalties} on the couplings{chosen}."))
}

fn selection(training: &Training) -> Option<String> {
    let by = match training.selection? {
        Selection::Ebic => "the extended Bayesian information criterion",
        Selection::Cv => "cross-validation",
    };
    let at = training.l1.map_or(String::new(), |l1| format!(" (at {} · Σ|w|)", rounded(l1, 3)));
    Some(format!(
        "The edges were chosen along an L1 path by {by}{at}, and then fitted again without that \
         penalty."
    ))
}

fn standard_errors(training: &Training) -> Option<String> {
    let from = match training.errors? {
        Uncertainty::Curvature => "the curvature of the log-likelihood at the optimum".into(),
        Uncertainty::ConditionalCurvature => {
            "the curvature of each unit’s conditional log-likelihood".into()
        }
        Uncertainty::Bootstrap => {
            let refits =
                training.bootstrap.map_or(String::new(), |count| grouped(count as f64) + " ");
            let rows = match training.block {
                Some(rows @ 2..) => format!("blocks of {} rows", grouped(rows as f64)),
                _ => "rows".into(),
            };
            format!(
                "{refits}bootstrap refits to resampled {rows}; a weight’s stability is the share \
                 of refits that gave it the same sign"
            )
        }
    };
    let is_corrected = training.independent_rows.is_some() && training.bootstrap.is_none();
    let effects = if is_corrected { ", with each weight’s design effect" } else { "" };
    let shrinkage = match training.penalty {
        Some(Penalty::Evidence) => {
            " They include what the prior may have taken from a real coupling."
        }
        _ => "",
    };
    Some(format!("Standard errors are from {from}{effects}.{shrinkage}"))
}
