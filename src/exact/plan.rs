//! The choice between enumeration and elimination.

use super::curvature::TermMoments;
use super::elimination::{JunctionTree, Passes};
use super::enumeration::Enumeration;
use super::sums::Means;
use crate::machine::Graph;
use crate::{Machine, Observer, Result, States};

/// An enumeration within this work, about a millisecond, is not worth planning to avoid.
const QUICK: f64 = (1 << 20) as f64;

/// How to sum over the free units of one graph, at temperature 1. It serves any weights, and any
/// row with the same free units. It takes numeric units only as an [`Integral`](super::Integral) leaves
/// them: free, and not linked to each other. Its draws leave those unknown.
#[derive(Clone, Debug)]
pub(crate) struct Plan(Method);

#[derive(Clone, Debug)]
enum Method {
    Enumeration(Enumeration),
    Elimination(JunctionTree),
}

impl Plan {
    /// The cheapest plan for the units that `row` leaves [`UNKNOWN`](crate::UNKNOWN), if its
    /// [`work`](Self::work) is within `limit`.
    pub fn new(graph: &Graph, row: &[u8], limit: f64) -> Option<Self> {
        match Enumeration::new(graph, row, limit).map(|plan| Self(Method::Enumeration(plan))) {
            Some(plan) if plan.work() <= QUICK || plan.is_closed_form() => Some(plan),
            Some(plan) => Self::eliminating(graph, row, plan.work()).or(Some(plan)),
            None => Self::eliminating(graph, row, limit),
        }
    }

    /// A plan that enumerates every free unit.
    pub fn enumerating_all(graph: &Graph, row: &[u8], limit: f64) -> Option<Self> {
        Enumeration::of_all(graph, row, limit).map(|plan| Self(Method::Enumeration(plan)))
    }

    pub(super) fn eliminating(graph: &Graph, row: &[u8], limit: f64) -> Option<Self> {
        let tree = graph.is_discrete().then(|| JunctionTree::new(graph, row, limit))?;
        tree.map(|tree| Self(Method::Elimination(tree)))
    }

    /// What one sum costs, in units of roughly a nanosecond.
    pub fn work(&self) -> f64 {
        match &self.0 {
            Method::Enumeration(plan) => plan.work(),
            Method::Elimination(tree) => tree.work,
        }
    }

    /// Whether no two free units share a term.
    pub fn is_closed_form(&self) -> bool {
        matches!(&self.0, Method::Enumeration(plan) if plan.is_closed_form())
    }

    /// Log Z over the units that `row` leaves free.
    pub fn log_z(&self, machine: &Machine, row: &[u8], observer: &dyn Observer) -> Result<f64> {
        match &self.0 {
            Method::Enumeration(plan) => plan.log_z(machine, row, observer),
            Method::Elimination(tree) => Passes { tree, machine, row }.log_z(observer),
        }
    }

    /// Means, given `row`.
    pub fn means(&self, machine: &Machine, row: &[u8], observer: &dyn Observer) -> Result<Means> {
        match &self.0 {
            Method::Enumeration(plan) => plan.means(machine, row, observer),
            Method::Elimination(tree) => Passes { tree, machine, row }.means(observer),
        }
    }

    /// Independent draws of all units, given `row`.
    pub fn draw(
        &self,
        machine: &Machine,
        row: &[u8],
        count: usize,
        seed: u64,
        observer: &dyn Observer,
    ) -> Result<States> {
        match &self.0 {
            Method::Enumeration(plan) => plan.draw(machine, row, count, seed, observer),
            Method::Elimination(tree) => Passes { tree, machine, row }.draw(count, seed, observer),
        }
    }

    /// A state of the lowest energy, given `row`.
    pub fn ground_state(&self, machine: &Machine, row: &[u8]) -> Vec<u8> {
        match &self.0 {
            Method::Enumeration(plan) => plan.ground_state(machine, row),
            Method::Elimination(tree) => Passes { tree, machine, row }.ground_state(),
        }
    }

    /// The `count` lowest states given `row`, best first. The plan must be one of
    /// [`enumerating_all`](Self::enumerating_all).
    pub fn lowest_states(&self, machine: &Machine, row: &[u8], count: usize) -> Vec<Vec<u8>> {
        self.enumeration().lowest_states(machine, row, count)
    }

    /// The moments of a binary machine's terms. The plan must be one of
    /// [`enumerating_all`](Self::enumerating_all), with no unit clamped.
    pub fn curvature(&self, machine: &Machine, observer: &dyn Observer) -> Result<TermMoments> {
        self.enumeration().curvature(machine, observer)
    }

    /// The chance of each number of units that are on, given `row`. The plan must be one of
    /// [`enumerating_all`](Self::enumerating_all), for binary units.
    pub fn count_chances(
        &self,
        machine: &Machine,
        row: &[u8],
        observer: &dyn Observer,
    ) -> Result<Vec<f64>> {
        self.enumeration().count_chances(machine, row, observer)
    }

    fn enumeration(&self) -> &Enumeration {
        match &self.0 {
            Method::Enumeration(plan) => plan,
            Method::Elimination(_) => panic!("every unit must be enumerated"),
        }
    }
}
