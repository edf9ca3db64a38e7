//! The weight of any state, with every other layer of a layered machine summed out.

use crate::chains::{Betas, Chains, Rule};
use crate::exact::Plan;
use crate::machine::Graph;
use crate::{Machine, Result, Silent, States, UNKNOWN};
use itertools::Itertools;
use rayon::prelude::*;
use std::sync::Arc;

/// Weighs states for Metropolis moves and importance sampling. The fewer units a proposal has to
/// guess, the more often it is accepted, so the larger half of a layered machine is summed out.
pub(crate) struct Marginal {
    chains: Box<dyn Chains>,
    graph: Arc<Graph>,
    summed: Vec<usize>,
    /// The units that are not summed out.
    pub kept: Vec<usize>,
    /// A machine whose numeric units are the summed ones, and their sum in closed form.
    numeric: Option<(Machine, Plan)>,
}

impl Marginal {
    /// It shares the weights of `prototype`, and so follows them as they are learned.
    pub fn new(graph: &Arc<Graph>, prototype: &dyn Chains, seed: u64) -> Result<Self> {
        let layers = graph.layers().unwrap_or_default();
        let [even, odd] = [0, 1]
            .map(|first| layers.iter().skip(first).step_by(2).flat_map(Clone::clone).collect_vec());
        let summed = if odd.len() > even.len() { odd } else { even };
        let kept = (0..graph.units().len()).filter(|unit| summed.binary_search(unit).is_err());
        let chains = prototype.sibling(prototype.count(), seed)?;
        Ok(Self { chains, graph: graph.clone(), kept: kept.collect(), summed, numeric: None })
    }

    /// Sums out a machine's numeric units instead, if no two are linked and there are others.
    pub fn sum_numeric(&mut self, machine: &Machine) {
        (self.summed, self.kept) = (self.graph.numeric().collect(), self.graph.discrete());
        let mut row = vec![0; self.graph.units().len()];
        self.summed.iter().for_each(|&unit| row[unit] = UNKNOWN);
        let plan = Plan::new(&self.graph, &row, 0.0).filter(|_| !self.kept.is_empty());
        self.numeric = plan.map(|plan| (machine.clone(), plan));
    }

    /// Whether all units that it keeps are discrete, and it can sum the rest. Moves need that.
    pub fn can_weigh(&self) -> bool {
        self.graph.is_discrete() || self.numeric.is_some()
    }

    /// Sums nothing out, for a machine whose factors may tie the units of a layer to each other.
    pub fn keep_all(&mut self) {
        (self.summed, self.kept) = (Vec::new(), (0..self.graph.units().len()).collect());
    }

    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The cost of weighing a state, in sweeps.
    pub fn sweeps(&self) -> f64 {
        if self.numeric.is_none() && self.chains.summed_out() == self.summed { 2.0 } else { 8.0 }
    }

    /// The log of each state's `exp(−E)`, summed over the summed units. Afterwards those are either
    /// drawn given the rest, or are ones that the next sweep draws before it reads them. Numeric
    /// units are left as they were.
    pub fn log_weights(&mut self, states: &mut States) -> Result<Vec<f64>> {
        if let Some((machine, plan)) = &self.numeric {
            let summed = &self.summed;
            let of_state = |state: usize| {
                let mut row = states.row(state).to_vec();
                summed.iter().for_each(|&unit| row[unit] = UNKNOWN);
                plan.log_z(machine, &row, &Silent)
            };
            return (0..states.len()).into_par_iter().map(of_state).collect();
        }
        let (mut logs, native) = (Vec::new(), self.chains.summed_out() == self.summed);
        for page in &(0..states.len()).chunks(self.chains.count()) {
            let page = page.collect_vec();
            let mut rows = States::from_rows(states.width(), page.iter().map(|&at| states.row(at)));
            if native {
                self.chains.set_states(&rows);
                logs.extend(&self.chains.log_weights(&[1.0])?[..page.len()]);
            } else {
                logs.extend(self.by_conditionals(&mut rows)?);
                for (&at, row) in page.iter().zip(rows.rows()) {
                    states.row_mut(at).copy_from_slice(row);
                }
            }
        }
        Ok(logs)
    }

    /// For a back end that does not sum them out itself: `p(kept) = p(x) / p(summed | kept)`, at
    /// a draw of the summed units.
    fn by_conditionals(&mut self, rows: &mut States) -> Result<Vec<f64>> {
        for row in 0..rows.len() {
            self.summed.iter().for_each(|&unit| rows.row_mut(row)[unit] = UNKNOWN);
        }
        self.chains.clamp(rows);
        self.chains.sweep(Rule::HeatBath, Betas::unit(1));
        *rows = self.chains.states(0..rows.len())?;
        self.chains.set_states(rows);
        let (energies, conditionals) = (self.chains.energies()?, self.chains.conditionals()?);
        let log_weight = |((state, energy), rates): ((&[u8], f64), &[f32])| {
            let chance = |&unit: &usize| match self.graph.active(unit, state[unit]) {
                (slot, 1.0) => f64::from(rates[slot]).max(1e-9),
                (slot, _) => f64::from(1.0 - rates[slot]).max(1e-9),
            };
            // The product of so many chances cannot underflow, and needs only one log.
            let products = self.summed.chunks(30).map(|units| units.iter().map(chance).product());
            -energy - products.map(f64::ln).sum::<f64>()
        };
        let rates = conditionals.chunks(self.graph.slot_count());
        Ok(rows.rows().zip(energies).zip(rates).map(log_weight).collect())
    }
}
