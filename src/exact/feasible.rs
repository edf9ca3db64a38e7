//! Exact sums over the feasible states of a machine with factors.

use super::diagram::Diagram;
use super::{Plan, all_free};
use crate::machine::program::Program;
use crate::machine::{Graph, completed};
use crate::{Error, Machine, Observer, Result, States, UNKNOWN, seed};
use itertools::Itertools;

/// Penalised states together hold this many nats less than any feasible one: less than rounding.
const MARGIN: f64 = 40.0;

/// A formula of more variables that is too tangled for elimination seldom has a small diagram, so
/// the search for one gets only this share of the work.
const LARGE_FORMULA: (usize, f64) = (64, 0.05);

/// The feasible completions of one row, at temperature 1.
pub(crate) struct FeasibleSum<'a> {
    graph: &'a Graph,
    row: &'a [u8],
    method: Method,
    /// −∞ if there are none, and then nothing else may be asked.
    pub log_z: f64,
}

/// How the free units are summed.
enum Method {
    /// There is one completion at most.
    Trivial,
    /// All factors are clauses, which enumeration and elimination take with a penalty; or the only one
    /// holds population weights, which enumeration takes.
    Planned(Box<Machine>, Box<Plan>),
    Diagram(Diagram),
}

/// A cost of a hard clause at which the states that break one do not count.
pub(super) fn prohibitive_cost(machine: &Machine) -> f64 {
    2.0 * machine.soft_energy_bound() + machine.biases().len() as f64 + MARGIN
}

/// Whether a sum with that cost has a feasible state in it.
pub(super) fn has_feasible(machine: &Machine, log_z: f64) -> bool {
    log_z > -machine.soft_energy_bound() * (1.0 + 1e-12) - MARGIN / 2.0
}

/// The error of a machine that was shown to have no feasible state, given `row`.
pub(crate) fn infeasible(machine: &Machine, row: &[u8]) -> Error {
    Error::invalid(match row.iter().any(|&cell| cell != UNKNOWN) {
        true => format!("the state that is clamped {}; clamp fewer units", machine.fault_of(row)),
        false => "no state is feasible: the constraints contradict each other; `anneal` names \
                  those that its best state breaks"
            .into(),
    })
}

impl<'a> FeasibleSum<'a> {
    /// The sum over the units that `row` leaves [`UNKNOWN`], unless it takes more work than `limit`.
    pub fn new(
        machine: &'a Machine,
        row: &'a [u8],
        limit: f64,
        observer: &dyn Observer,
    ) -> Result<Option<Self>> {
        let sum = |method, log_z| Self { graph: machine.graph(), row, method, log_z };
        if !row.contains(&UNKNOWN) {
            return Ok(Some(sum(Method::Trivial, -machine.energy(row))));
        }
        if machine.broken_by_known_cells(row).is_some() {
            return Ok(Some(sum(Method::Trivial, f64::NEG_INFINITY)));
        }
        let smaller = machine.conditioned(row)?;
        let free = all_free(smaller.graph());
        if smaller.has_only_population() {
            if let Some(plan) = Plan::enumerating_all(smaller.graph(), &free, limit) {
                let log_z = plan.log_z(&smaller, &free, observer)?;
                return Ok(Some(sum(Method::Planned(smaller.into(), plan.into()), log_z)));
            }
            // The least diagram has a node for each unit and count, and each looks at every count.
            if (free.len() as f64).powi(3) > limit || smaller.couplings().len() > 4 * free.len() {
                return Ok(None);
            }
        }
        let penalised = smaller.penalised_at(prohibitive_cost(&smaller))?;
        let is_large_formula = penalised.is_some() && free.len() > LARGE_FORMULA.0;
        if let Some(penalised) = penalised
            && let Some(plan) = Plan::new(penalised.graph(), &free, limit)
        {
            let log_z = plan.log_z(&penalised, &free, observer)?;
            let log_z = if has_feasible(&smaller, log_z) { log_z } else { f64::NEG_INFINITY };
            return Ok(Some(sum(
                Method::Planned(penalised.into_owned().into(), plan.into()),
                log_z,
            )));
        }
        let limit = if is_large_formula { limit * LARGE_FORMULA.1 } else { limit };
        // Fractions that were rounded have a tolerance far above that rounding; whole numbers have none.
        let rounds_whole_numbers = smaller.factors().iter().any(|own| own.whole().unit > 1.0);
        let program = Program::of(&*smaller.lowered()?).ok().filter(|_| !rounds_whole_numbers);
        let diagram = program.map(|program| Diagram::new(&program, limit, observer)).transpose()?;
        Ok(diagram.flatten().map(|diagram| {
            let log_z = diagram.log_z;
            sum(Method::Diagram(diagram), log_z)
        }))
    }

    pub fn is_empty(&self) -> bool {
        self.log_z == f64::NEG_INFINITY
    }

    pub fn work(&self) -> f64 {
        match &self.method {
            Method::Trivial => 0.0,
            Method::Planned(_, plan) => plan.work(),
            Method::Diagram(diagram) => diagram.work,
        }
    }

    /// Independent draws of all units. If the observer stops it, there may be fewer.
    pub fn draw(&self, count: usize, seed: u64, observer: &dyn Observer) -> Result<States> {
        let width = self.row.len();
        Ok(match &self.method {
            Method::Trivial => States::new(count, width, self.row.repeat(count)),
            Method::Planned(machine, plan) => {
                let free = plan.draw(machine, &all_free(machine.graph()), count, seed, observer)?;
                completed(self.row, &free)
            }
            Method::Diagram(diagram) => {
                let mut random = seed::stream(seed, 0);
                let stops = |done: usize| {
                    done % 1024 == 1023
                        && observer.stops("drawing states", done as f64 / count as f64, None)
                };
                let draws = (0..count).take_while(|&done| !stops(done));
                States::from_rows(width, draws.map(|_| self.state(&diagram.draw(&mut random))))
            }
        })
    }

    /// A completion of the lowest energy.
    pub fn likeliest(&self) -> Vec<u8> {
        match &self.method {
            Method::Trivial => self.row.into(),
            Method::Planned(machine, plan) => {
                let free = plan.ground_state(machine, &all_free(machine.graph()));
                completed(self.row, &States::from_rows(free.len(), [free])).cells().into()
            }
            Method::Diagram(diagram) => self.state(&diagram.likeliest()),
        }
    }

    /// Each slot's chance of being 1.
    pub fn chances(&self, observer: &dyn Observer) -> Result<Vec<f64>> {
        let of_free = match &self.method {
            Method::Trivial => Vec::new(),
            Method::Planned(machine, plan) => {
                let means = plan.means(machine, &all_free(machine.graph()), observer)?.slots;
                (0..).zip(means).map(|(slot, mean)| machine.graph().chance(slot, mean)).collect()
            }
            Method::Diagram(diagram) => diagram.chances(),
        };
        let mut chances =
            self.graph.known_values(self.row).iter().map(|own| own.max(0.0)).collect_vec();
        let free = self.row.iter().positions(|&cell| cell == UNKNOWN).collect_vec();
        self.graph
            .slots_of(&free)
            .into_iter()
            .zip(of_free)
            .for_each(|(slot, own)| chances[slot] = own);
        Ok(chances)
    }

    /// The state of all units, from the 0 or 1 of each free slot.
    fn state(&self, mut bits: &[u8]) -> Vec<u8> {
        let cell = |(unit, &cell): (usize, &u8)| match cell {
            UNKNOWN => crate::machine::state_in(
                bits.split_off(..self.graph.slots(unit).len()).expect("a bit for each slot"),
            ),
            _ => cell,
        };
        self.row.iter().enumerate().map(cell).collect()
    }
}
