//! The paragraph that says how a machine was made.

use super::words::{counted, grouped, rounded};
use crate::Machine;
use crate::machine::{Alphabet, Coding};
use itertools::Itertools;

/// The model and its fit in a few sentences, from the machine's notes, for a paper's methods.
pub(super) fn method(machine: &Machine, coding: Coding) -> String {
    let notes = Notes(machine);
    let version = format!("Software: heatbath {}.", env!("CARGO_PKG_VERSION"));
    let sentences = [
        Some(model(machine, coding)),
        notes.threshold(),
        notes.reweighting(),
        notes.fit(),
        notes.penalty(),
        notes.selection(),
        notes.convergence(),
        notes.errors(),
        Some(version),
    ];
    sentences.into_iter().flatten().join(" ")
}

fn model(machine: &Machine, coding: Coding) -> String {
    let (graph, hidden) = (machine.graph(), machine.graph().hidden().len());
    let kind = match (hidden, graph.is_pairwise(), graph.is_binary()) {
        _ if graph.is_restricted() => "a restricted Boltzmann machine",
        (0, true, _) if machine.couplings().is_empty() => "one of independent units",
        (0, true, true) => "a fully visible pairwise Boltzmann machine (an Ising model)",
        (0, true, false) => "a fully visible pairwise Boltzmann machine (a Potts model)",
        (_, false, _) => "a Boltzmann machine with terms of higher order",
        _ => "a Boltzmann machine",
    };
    let noun = if Alphabet::of(machine.units()).is_some() { "site" } else { "visible unit" };
    let mut size = counted(graph.units().len() - hidden, noun);
    if hidden > 0 {
        size += &format!(" and {} hidden", grouped(hidden as f64));
    }
    let values = [
        graph
            .units()
            .iter()
            .any(|unit| !unit.is_categorical())
            .then(|| format!("binary units are coded {}", coding.values())),
        (!graph.is_binary()).then(|| "each state of a categorical unit is a 0/1 indicator".into()),
    ];
    let values: String = values.into_iter().flatten().map(|text| format!("; {text}")).collect();
    let temperature = Notes(machine).number("temperature");
    let over =
        temperature.map(|value| format!(", over the temperature {value}")).unwrap_or_default();
    let clauses = if graph.clauses().is_empty() {
        ""
    } else {
        ", less the cost of each clause that x breaks"
    };
    format!(
        "The model is {kind}, with {size}. Up to a constant, log P(x) is the sum of each weight \
         times the product of its units{clauses}{over}{values}."
    )
}

#[derive(Clone, Copy)]
struct Notes<'a>(&'a Machine);

impl<'a> Notes<'a> {
    fn text(self, name: &str) -> Option<String> {
        self.0.origin.notes().remove(name)
    }

    fn value(self, name: &str) -> Option<f64> {
        self.text(name)?.parse().ok()
    }

    fn number(self, name: &str) -> Option<String> {
        self.value(name).map(|value| rounded(value, 3))
    }

    fn threshold(self) -> Option<String> {
        Some(format!("Numbers of {} and above were taken as on.", self.text("threshold")?))
    }

    fn reweighting(self) -> Option<String> {
        let percent = rounded(100.0 * self.value("identity")?, 3);
        Some(format!("Rows that agreed in {percent}% of their columns or more shared one weight."))
    }

    fn fit(self) -> Option<String> {
        let sampled = |how| format!("stochastic maximum likelihood with {how}");
        let how = match &*self.text("method")? {
            "exact" => "maximum likelihood, with exact sums over all states".into(),
            "pcd" => sampled("persistent Markov chains"),
            "tempering" => sampled("parallel tempering"),
            "restarts" => sampled("chains that start afresh"),
            "anneal" => sampled("annealed chains"),
            "cd" => "contrastive divergence".into(),
            "pseudolikelihood" => "maximum pseudolikelihood".into(),
            "hebb" => "Hebb’s rule".into(),
            other => format!("the method “{other}”"),
        };
        let noun = if self.text("identity").is_some() { "effective rows" } else { "rows" };
        let rows = self.value("rows").map(|rows| format!(" to {} {noun}", grouped(rows)));
        let seed = self.text("seed").map(|seed| format!(" (seed {seed})"));
        Some(format!(
            "The model was fitted{} by {how}{}.",
            rows.unwrap_or_default(),
            seed.unwrap_or_default()
        ))
    }

    fn penalty(self) -> Option<String> {
        let term = |name: &str, form: fn(String) -> String| {
            self.value(name).filter(|&size| size > 0.0).and(self.number(name)).map(form)
        };
        let l2 = term("l2", |size| format!("an L2 penalty of {size}/2 · Σw²"));
        let l1 = term("l1", |size| format!("an L1 penalty of {size} · Σ|w|"))
            .filter(|_| self.text("selection").is_none());
        let penalties = l2.into_iter().chain(l1).join(" and ");
        if penalties.is_empty() {
            return self.value("l2").map(|_| "The couplings were not penalised.".into());
        }
        let chosen = match self.text("penalty").as_deref() {
            Some("evidence") => ", chosen to maximise the evidence",
            Some("held-out") => ", chosen by the likelihood of held-out rows",
            Some("rule") => ", which is the default for such a fit",
            _ => "",
        };
        Some(format!("The loss, summed over rows, had {penalties} on the couplings{chosen}."))
    }

    fn selection(self) -> Option<String> {
        let selection = self.text("selection")?;
        let by = match &*selection {
            "ebic" => "the extended Bayesian information criterion",
            "cv" => "cross-validation",
            other => other,
        };
        let at = self.number("l1").map(|size| format!(" (at {size} · Σ|w|)")).unwrap_or_default();
        Some(format!(
            "The edges were chosen along an L1 path by {by}{at}, and then fitted again without that penalty."
        ))
    }

    fn convergence(self) -> Option<String> {
        let converged = self.text("converged")? == "true";
        let verdict = if converged { "converged" } else { "is not known to have converged" };
        Some(format!("The fit {verdict}."))
    }

    fn errors(self) -> Option<String> {
        self.0.origin.errors.as_ref()?;
        let from = match &*self.text("errors")? {
            "curvature" => "the curvature of the log-likelihood at the optimum".into(),
            "conditional-curvature" => {
                "the curvature of each unit’s conditional log-likelihood".into()
            }
            "bootstrap" => {
                let refits =
                    self.value("bootstrap").map(|count| grouped(count) + " ").unwrap_or_default();
                let blocks = self.value("block").filter(|&rows| rows > 1.0);
                let rows = blocks
                    .map_or("rows".into(), |rows| format!("blocks of {} rows", grouped(rows)));
                format!(
                    "{refits}bootstrap refits to resampled {rows}; a weight’s stability is the share of refits that gave it the same sign"
                )
            }
            other => other.into(),
        };
        Some(format!("Standard errors are from {from}."))
    }
}
