//! What is to be learned: the graph, where its weights start, and which of them may move.

use super::Settings;
use super::budget::Budget;
use super::data::Data;
use crate::machine::Graph;
use crate::{Machine, Result, Table, seed};
use rand::RngExt;

/// Small random weights lie within this of zero.
const JITTER: f64 = 0.01;
const PLAIN_JITTER: f64 = 0.1;
/// How far below the other states' biases an unseen one is kept.
const UNSEEN_DEPTH: f64 = 20.0;

/// Learning works at temperature 1, on the weights over T.
#[derive(Clone)]
pub(super) struct Problem {
    pub start: Machine,
    /// Each slot's mean in the data; for a hidden unit, that of even chances.
    pub means: Vec<f64>,
    pub learns_biases: bool,
    /// Whether the couplings came all alike, and so tell nothing.
    pub untrained: bool,
    /// Slots that never change in the data. They get a bias of half a count, and no couplings.
    pub constant: Vec<bool>,
    /// Those of them that are [unseen](super::unseen) states of units that do change.
    pub unseen: Vec<usize>,
    pub l1: f64,
    pub temperature: f64,
    pub warnings: Vec<crate::Message>,
    /// What the table wants its machines to remember.
    preprocessing: crate::machine::Preprocessing,
    pub device: crate::Device,
}

impl Problem {
    pub fn new(table: &Table, settings: &Settings) -> Result<Self> {
        let mut start = match &settings.from {
            Some(machine) => machine.at_temperature(Some(settings.temperature()))?.into_owned(),
            None => Machine::blank(settings.graph(table)?)
                .at_temperature(Some(settings.temperature()))?
                .into_owned(),
        };
        table.check_fits(start.graph())?;
        start.origin.forget_fit();
        start.origin.image = table.image.or(start.origin.image);
        if settings.by_runs() {
            start.graph().check_binary("learning by independent runs")?;
        }
        let evens = start.graph().even_chances().into_iter().enumerate();
        let mut problem = Self {
            means: evens.map(|(slot, chance)| start.graph().mean(slot, chance)).collect(),
            learns_biases: !settings.no_biases,
            untrained: start.couplings().windows(2).all(|pair| pair[0] == pair[1]),
            constant: vec![false; start.biases().len()],
            unseen: Vec::new(),
            l1: settings.l1.unwrap_or(0.0),
            temperature: settings.temperature().value(),
            warnings: Vec::new(),
            preprocessing: table.preprocessing.clone(),
            device: settings.device,
            start,
        };
        problem.survey(table, settings.rate.is_none() && !settings.no_biases);
        problem.place_start(settings);
        Ok(problem)
    }

    /// The same data's problem, on another graph of the same units.
    pub fn starting_from(&self, mut start: Machine) -> Self {
        start.origin.image = self.start.origin.image;
        Self { start, untrained: false, ..self.clone() }
    }

    pub fn graph(&self) -> &Graph {
        self.start.graph()
    }

    pub fn has_hidden(&self) -> bool {
        self.start.units().iter().any(|unit| unit.hidden)
    }

    /// Whether the term of these slots is learned.
    pub fn moves(&self, slots: &[u32]) -> bool {
        (self.learns_biases || slots.len() > 1)
            && !slots.iter().any(|&slot| self.constant[slot as usize])
    }

    /// How often each slot is 1 in the data.
    pub fn base_rates(&self) -> Vec<f64> {
        self.means.iter().enumerate().map(|(slot, &mean)| self.graph().chance(slot, mean)).collect()
    }

    /// The machine, remembering those rates.
    pub fn with_base(&self, mut machine: Machine) -> Machine {
        machine.origin.base_rates = Some(self.base_rates());
        machine
    }

    /// The penalty per row on the weights over T.
    pub fn decay(&self, l2: f64, data: &Data) -> f64 {
        l2 * self.temperature.powi(2) / data.total()
    }

    /// The L1 penalty likewise.
    pub fn pull(&self, data: &Data) -> f64 {
        self.l1 * self.temperature / data.total()
    }

    /// The user's machine, at the user's temperature. With a budget, it is a checkpoint.
    pub fn finish(
        &self,
        learned: &Machine,
        l2: f64,
        unfinished: Option<&Budget>,
    ) -> Result<Machine> {
        let mut machine = self.with_base(learned.scaled(self.temperature)?);
        let origin = &mut machine.origin;
        origin.preprocessing.clone_from(&self.preprocessing);
        origin.temperature = crate::Temperature::new(self.temperature)?;
        origin.training = crate::machine::Training { l2: Some(l2), ..Default::default() };
        origin.checkpoint = unfinished.map(Budget::checkpoint);
        Ok(machine)
    }

    /// The first few of some units' names, for a message.
    pub fn named(&self, units: &[usize]) -> String {
        let names: Vec<String> = units
            .iter()
            .take(12)
            .map(|&unit| format!("{:?}", self.start.units()[unit].name))
            .collect();
        match units.len() - names.len() {
            0 => names.join(", "),
            more => format!("{} and {more} more", names.join(", ")),
        }
    }

    fn survey(&mut self, table: &Table, freeze: bool) {
        let (mut constant, mut rare) = (Vec::new(), Vec::new());
        let many_rows = !table.is_distribution() && table.total_weight() >= 4.0;
        let half_count =
            if table.is_distribution() { 1e-6 } else { 0.5f64.min(table.total_weight() / 4.0) };
        for (unit, counts) in self.graph().visible().into_iter().zip(table.counts()) {
            let slots = self.graph().slots(unit);
            if slots.len() > 1 {
                let seen = counts.iter().filter(|&&count| count > 0.0).count();
                let total = counts.iter().sum::<f64>() + half_count * (counts.len() - seen) as f64;
                for (slot, count) in slots.zip(counts) {
                    self.means[slot] = if count > 0.0 { count } else { half_count } / total;
                    self.constant[slot] = freeze && (count == 0.0 || seen < 2);
                    self.unseen.extend((self.constant[slot] && seen > 1).then_some(slot));
                }
                constant.extend((seen < 2).then_some(unit));
                continue;
            }
            let (off, on) = (counts[0], counts[1]);
            self.means[slots.start] = (on.max(half_count) - off.max(half_count))
                / (on.max(half_count) + off.max(half_count));
            if off.min(on) == 0.0 {
                self.constant[slots.start] = freeze;
                constant.push(unit);
            } else if off.min(on) <= 1.0 && many_rows {
                rare.push(unit);
            }
        }
        if !constant.is_empty() {
            let remedy = if freeze {
                "; the unseen state gets half a count, and no couplings are learned"
            } else {
                ""
            };
            self.warnings.push(
                format!("the data shows at most one state of {}{remedy}", self.named(&constant))
                    .into(),
            );
        }
        if !rare.is_empty() {
            self.warnings.push(
                format!(
                    "only one row differs from the rest in {}, so those weights rest on that row",
                    self.named(&rare)
                )
                .into(),
            );
        }
    }

    fn place_start(&mut self, settings: &Settings) {
        let (graph, plain) = (self.start.graph().clone(), settings.rate.is_some());
        let couplings = self.start.couplings();
        let blank = self.start.weights().iter().all(|&weight| weight == 0.0);
        // Hidden units with equal weights would never come to differ.
        let placeholders = self.untrained && (!plain || couplings.first() == Some(&0.0));
        let weights = self.start.weights_mut();
        graph.for_each_term(|term, units| {
            let constant = units.iter().any(|&unit| self.constant[unit as usize]);
            if units.len() > 1 && constant {
                weights[term] = 0.0;
            } else if units.len() == 1 && (constant || (blank && !plain && self.learns_biases)) {
                let mean = self.means[term];
                weights[term] =
                    if graph.state_of(term as u32).is_some() { mean.ln() } else { mean.atanh() };
            }
        });
        for &slot in &self.unseen {
            let seen =
                graph.slots(graph.unit_of(slot as u32)).filter(|&other| !self.constant[other]);
            weights[slot] =
                seen.fold(f64::MIN, |top, other| top.max(weights[other])) - UNSEEN_DEPTH;
        }
        let mut random = seed::stream(settings.seed, 0);
        if plain && settings.from.is_none() {
            let size = PLAIN_JITTER / self.temperature;
            weights[graph.slot_count()..]
                .iter_mut()
                .for_each(|weight| *weight = random.random_range(-size..size));
        } else if placeholders {
            self.start = self.jittered(
                &self.start,
                if plain { PLAIN_JITTER } else { JITTER },
                !plain,
                &mut random,
            );
        }
    }

    /// Moves the hidden units' couplings at random. If `centred`, the biases keep each unit's
    /// field as it was while its neighbours are at their means.
    pub fn jittered(
        &self,
        machine: &Machine,
        size: f64,
        centred: bool,
        random: &mut seed::Random,
    ) -> Machine {
        let mut jittered = machine.clone();
        let weights = jittered.weights_mut();
        self.graph().for_each_term(|term, units| {
            if units.len() > 1
                && self.moves(units)
                && units.iter().any(|&unit| machine.units()[self.graph().unit_of(unit)].hidden)
            {
                let shift = random.random_range(-size..size);
                weights[term] += shift;
                if let (&[a, b], true) = (units, centred && self.learns_biases) {
                    weights[a as usize] -= shift * self.means[b as usize];
                    weights[b as usize] -= shift * self.means[a as usize];
                }
            }
        });
        jittered
    }
}
