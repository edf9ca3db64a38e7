//! A machine's pairs as a weighted graph, in ±1 or 0/1 coding.

use super::origin::finite_at;
use super::{Edge, Kind, Machine, Unit};
use crate::{Error, Result};
use itertools::Itertools;
use std::collections::BTreeMap;
use std::str::FromStr;

/// The values that a binary unit takes in a product. It parses from `spin` or `binary`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Coding {
    /// −1 and +1, as the machine has it.
    #[default]
    Spin,
    /// 0 and 1, in which a coupling is a conditional log odds ratio.
    Binary,
}

impl Coding {
    /// `±1` or `0/1`.
    pub fn values(self) -> &'static str {
        match self {
            Self::Spin => "±1",
            Self::Binary => "0/1",
        }
    }
}

impl FromStr for Coding {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match &*name.to_lowercase() {
            "spin" | "±1" | "pm1" => Ok(Self::Spin),
            "binary" | "0/1" | "01" => Ok(Self::Binary),
            _ => Err(Error::invalid("the coding is spin (±1) or binary (0/1)")),
        }
    }
}

/// Named nodes and weighted links. An error that is unknown is infinite.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Network {
    /// The nodes.
    pub nodes: Vec<Node>,
    /// The two nodes of each link, the lower number first.
    pub links: Vec<[u32; 2]>,
    /// Each link's weight.
    pub weights: Vec<f64>,
    /// Each link's standard error.
    pub errors: Option<Vec<f64>>,
    /// Each link's [stability](super::Origin::stability), or NaN where it is unknown.
    pub stability: Option<Vec<f64>>,
    /// Whether each link's weight is only a size. It may be empty where none is.
    pub unsigned: Vec<bool>,
}

/// A slot, or a whole unit.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// Its name.
    pub name: String,
    /// Whether data never shows it.
    pub hidden: bool,
    /// A slot's bias and its standard error.
    pub bias: Option<[f64; 2]>,
}

impl Node {
    pub(crate) fn of(unit: &Unit) -> Self {
        Self { name: unit.name.clone(), hidden: unit.hidden, bias: None }
    }
}

impl Network {
    /// A node for each unit, and a link for each of the [edges](Machine::edges), times some `scale`.
    pub(crate) fn of_edges(machine: &Machine, scale: impl Fn(&Edge) -> f64) -> Self {
        let edges = machine.edges();
        Self {
            nodes: machine.units().iter().map(Node::of).collect(),
            links: edges.iter().map(|edge| edge.units).collect(),
            weights: edges.iter().map(|edge| edge.weight * scale(edge)).collect(),
            errors: Some(edges.iter().map(|edge| edge.error * scale(edge)).collect()),
            stability: None,
            unsigned: edges.iter().map(|edge| !edge.is_signed).collect(),
        }
    }

    /// A node for each slot, and a link for each pair with a weight.
    ///
    /// In 0/1 coding, longer terms add to the pairs and biases within them. The error of such a sum
    /// would need covariances, so it is unknown. Constraints, and soft factors that are not
    /// clauses of one or two literals, are no links and are left out.
    pub fn of(machine: &Machine, coding: Coding) -> Self {
        let lowered = machine.lowered();
        let machine = lowered.as_deref().unwrap_or(machine);
        let (graph, origin) = (machine.graph(), &machine.origin);
        let error = |term: usize| machine.error(term).unwrap_or(f64::INFINITY);
        let recoded = |slot: u32| {
            coding == Coding::Binary && graph.units()[graph.unit_of(slot)].kind() == Kind::Binary
        };
        // A spin is 2·bit − 1: a kept slot doubles a weight, and a dropped one turns its sign.
        let scale = |slots: &[u32]| f64::from(1 << slots.iter().filter(|&&s| recoded(s)).count());
        let mut biases = Vec::new();
        let mut network = Self {
            errors: origin.errors.as_ref().map(|_| Vec::new()),
            stability: origin.stability.as_ref().map(|_| Vec::new()),
            ..Self::default()
        };
        let mut additions = BTreeMap::new();
        graph.for_each_term(|term, slots| {
            let weight = machine.weights()[term];
            match *slots {
                [_] => biases.push([weight, error(term)].map(|value| scale(slots) * value)),
                [a, b] => {
                    let stability = machine.stability(term).unwrap_or(f64::NAN);
                    let [weight, error] = [weight, error(term)].map(|value| scale(slots) * value);
                    network.push([a, b], weight, error, stability);
                }
                _ => {}
            }
            if coding == Coding::Spin {
                return;
            }
            let share = |kept: &[u32]| {
                let dropped = slots.len() - kept.len();
                let sign = if dropped.is_multiple_of(2) { 1.0 } else { -1.0 };
                let can_drop = slots.iter().all(|slot| recoded(*slot) || kept.contains(slot));
                (dropped > 0 && can_drop).then(|| sign * scale(kept) * weight)
            };
            for (place, &a) in slots.iter().enumerate() {
                if let Some(share) = share(&[a]) {
                    biases[a as usize] = [biases[a as usize][0] + share, f64::INFINITY];
                }
                for &b in &slots[place + 1..] {
                    if let Some(share) = share(&[a, b]) {
                        *additions.entry([a, b]).or_insert(0.0) += share;
                    }
                }
            }
        });
        network.absorb(additions);
        let node = |(slot, bias): (u32, [f64; 2])| Node {
            name: graph.slot_name(slot),
            hidden: graph.units()[graph.unit_of(slot)].hidden,
            bias: Some(bias),
        };
        Self { nodes: (0..).zip(biases).map(node).collect(), ..network }
    }

    fn push(&mut self, link: [u32; 2], weight: f64, error: f64, stability: f64) {
        self.links.push(link);
        self.weights.push(weight);
        self.errors.iter_mut().for_each(|errors| errors.push(error));
        self.stability.iter_mut().for_each(|shares| shares.push(stability));
    }

    fn absorb(&mut self, mut additions: BTreeMap<[u32; 2], f64>) {
        for (link, ends) in self.links.iter().enumerate() {
            let Some(addition) = additions.remove(ends) else { continue };
            self.weights[link] += addition;
            self.errors.iter_mut().for_each(|errors| errors[link] = f64::INFINITY);
            self.stability.iter_mut().for_each(|shares| shares[link] = f64::NAN);
        }
        for (link, weight) in additions {
            self.push(link, weight, f64::INFINITY, f64::NAN);
        }
    }

    /// A link's standard error, if it is known and finite.
    pub fn error(&self, link: usize) -> Option<f64> {
        finite_at(&self.errors, link)
    }

    /// Whether a link's weight has a sign.
    pub fn is_signed(&self, link: usize) -> bool {
        self.unsigned.get(link) != Some(&true)
    }

    /// A link's stability, if it is known.
    pub fn stability(&self, link: usize) -> Option<f64> {
        finite_at(&self.stability, link)
    }

    /// The numbers of up to `count` links, from the largest weight of either sign down.
    pub fn strongest(&self, count: usize) -> Vec<usize> {
        let larger = |&a: &usize, &b: &usize| {
            self.weights[b].abs().total_cmp(&self.weights[a].abs()).then(a.cmp(&b))
        };
        (0..self.links.len()).k_smallest_by(count, larger).collect()
    }
}
