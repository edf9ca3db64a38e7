//! What each change of one unit does to a row's probability.

use crate::exact::FeasibleSum;
use crate::machine::{Adjacency, Factor, conditional_means, real, state_log_weights};
use crate::table::Cells;
use crate::{Error, Machine, Observer, Result, States, Table, UNKNOWN, exact};
use itertools::Itertools;

/// The most work, in terms times mutants, where each mutant needs a sum of its own.
const MAX_WORK: f64 = 4e9;

/// One unit in another state.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mutation {
    /// The unit's number in the machine.
    pub unit: usize,
    /// Its state in the row.
    pub from: u8,
    /// Its state in the mutant.
    pub to: u8,
    /// The mutant's log probability less the row's, in nats; −∞ if it is not feasible.
    pub change: f64,
}

/// Every single mutation of a row of the visible units, at the machine's
/// [own temperature](crate::machine::Origin::temperature).
///
/// Hidden units and [`UNKNOWN`] cells are summed out exactly. Where none of them are linked to each
/// other, as in a restricted machine, the whole scan takes a few passes over the weights.
pub fn scan(machine: &Machine, row: &[u8], observer: &dyn Observer) -> Result<Vec<Mutation>> {
    let (graph, visible) = (machine.graph(), machine.graph().visible());
    let columns = visible.iter().map(|&unit| machine.units()[unit].clone()).collect_vec();
    Table::new(columns, States::from_rows(row.len(), [row]), Cells::States)?;
    let machine = &*machine.at_temperature(None)?;
    let state = exact::full_row(graph, &visible, row);
    let mut mutations = Vec::new();
    for (unit, &from) in state.iter().enumerate().filter(|(_, cell)| **cell != UNKNOWN) {
        let others = (0..machine.units()[unit].state_count() as u8).filter(|&to| to != from);
        mutations.extend(others.map(|to| Mutation { unit, from, to, change: 0.0 }));
    }
    let infeasible =
        || Error::invalid(format!("the row {}; give a feasible one", machine.fault_of(&state)));
    if let Some(links) = links_to_free_units(machine, &state) {
        if machine.broken(&state).next().is_some() {
            return Err(infeasible());
        }
        by_fields(machine, &state, &links, &mut mutations);
        add_factors(machine, &state, &mut mutations);
        return Ok(mutations);
    }

    let too_linked = || {
        Error::invalid(
            "the hidden and unknown units are linked to each other, and too many to sum for each \
             mutant; give every cell of the row, or fit at most one hidden layer",
        )
    };
    if mutations.len() as f64 * (machine.weights().len() + row.len()) as f64 > MAX_WORK {
        return Err(too_linked());
    }
    let count = mutations.len() as f64;
    let limit = exact::CHEAP * 8.0 / (count + 1.0);
    let plan = machine.factors().is_empty().then(|| exact::Plan::new(graph, &state, limit));
    let plan = plan.map(|plan| plan.ok_or_else(too_linked)).transpose()?;
    let log_sum = |row: &[u8], observer: &dyn Observer| match &plan {
        Some(plan) => plan.log_z(machine, row, observer),
        None => Ok(FeasibleSum::new(machine, row, limit, observer)?.ok_or_else(too_linked)?.log_z),
    };
    let own =
        Some(log_sum(&state, observer)?).filter(|own| own.is_finite()).ok_or_else(infeasible)?;
    for (place, mutation) in mutations.iter_mut().enumerate() {
        if observer.stops("summing mutants", place as f64 / count, None) {
            return Err(Error::Interrupted);
        }
        let mut mutant = state.clone();
        mutant[mutation.unit] = mutation.to;
        mutation.change = log_sum(&mutant, &crate::Silent)? - own;
    }
    Ok(mutations)
}

/// For each known slot, the free slots that it is coupled to, and how strongly; or nothing, if a
/// free unit is in any other kind of term.
fn links_to_free_units(machine: &Machine, state: &[u8]) -> Option<Adjacency<f64>> {
    let graph = machine.graph();
    let is_free = |slot: u32| state[graph.unit_of(slot)] == UNKNOWN;
    let mut apart = !graph.clauses().iter().flatten().any(|literal| is_free(literal.unit));
    apart &= !machine.factors().iter().flat_map(Factor::members).any(|member| is_free(member.0));
    graph.for_each_term(|_, slots| {
        let free = slots.iter().filter(|&&slot| is_free(slot)).count();
        apart &= free == 0 || (free == 1 && slots.len() <= 2);
    });
    apart.then(|| {
        Adjacency::new(graph.slot_count(), |entries| {
            graph.for_each_term(|term, slots| match *slots {
                [a, b] if is_free(a) != is_free(b) => {
                    let (known, free) = if is_free(a) { (b, a) } else { (a, b) };
                    entries.push(known as usize, free, machine.weights()[term]);
                }
                _ => {}
            })
        })
    })
}

fn by_fields(machine: &Machine, state: &[u8], links: &Adjacency<f64>, mutations: &mut [Mutation]) {
    let graph = machine.graph();
    let (_, fields) = machine.mean_fields(&graph.known_values(state));
    let log_sum = |unit: usize| conditional_means(&mut fields[graph.slots(unit)].to_vec());
    let log_sums = (0..state.len()).map(log_sum).collect_vec();
    let mut moved = fields.clone();
    for Mutation { unit, from, to, change } in mutations {
        let gains = state_log_weights(&fields[graph.slots(*unit)]);
        *change = gains[usize::from(*to)] - gains[usize::from(*from)];
        let mut touched = Vec::new();
        for (state, sign) in [(*to, 1.0), (*from, -1.0)] {
            let (slot, value) = graph.active(*unit, state);
            for (free, weight) in links.row(slot) {
                moved[free as usize] += sign * value * weight;
                touched.push(graph.unit_of(free));
            }
        }
        for free in touched.into_iter().sorted().dedup() {
            *change += conditional_means(&mut moved[graph.slots(free)]) - log_sums[free];
            moved[graph.slots(free)].copy_from_slice(&fields[graph.slots(free)]);
        }
    }
}

/// Adds what each mutation changes in the factors, which have no free unit.
fn add_factors(machine: &Machine, state: &[u8], mutations: &mut [Mutation]) {
    let graph = machine.graph();
    for factor in machine.factors() {
        let sum = factor.sum(graph, state);
        for members in factor.members().chunk_by(|a, b| graph.unit_of(a.0) == graph.unit_of(b.0)) {
            let part = |cell: u8| {
                let on = members.iter().find(|own| graph.state_of(own.0).unwrap_or(1) == cell);
                on.map(|own| own.1).unwrap_or_default()
            };
            let unit = graph.unit_of(members[0].0);
            let first = mutations.partition_point(|own| own.unit < unit);
            for own in mutations[first..].iter_mut().take_while(|own| own.unit == unit) {
                let moved = sum - part(own.from) + part(own.to);
                own.change -= match factor.is_hard() && !factor.distance(moved).is_zero() {
                    true => f64::INFINITY,
                    false => real(factor.soft_cost(moved) - factor.soft_cost(sum)),
                };
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Silent;
    use crate::machine::{Graph, Spelling, Unit};
    use crate::statistics::log_mean_exp;
    use crate::testing::{spins, stack, weighted, with_random_clauses};

    fn log_sum(machine: &Machine, state: &[u8], temperature: f64) -> f64 {
        let choices = machine.units().iter().zip(state).map(|(unit, &cell)| match cell {
            UNKNOWN => 0..unit.state_count() as u8,
            _ => cell..cell + 1,
        });
        let states = choices.multi_cartesian_product();
        log_mean_exp(&states.map(|state| -machine.energy(&state) / temperature).collect_vec())
    }

    #[test]
    fn every_change_is_that_of_enumeration() {
        let three = Spelling::categorical(["x", "y", "z"]).unwrap();
        let mut mixed = Unit::numbered(4, &three);
        mixed[1].spelling = Spelling::bits();
        let made = |graph: Result<Graph>| weighted(graph.unwrap(), 1.0, 3);
        for (mut machine, row, count) in [
            (made(Graph::up_to_order(mixed.clone(), 3)), [2, 0, 1, 0], 7),
            (made(Graph::layered(mixed.clone(), &[3])), [2, 0, 1, 0], 7),
            (made(Graph::complete(mixed)), [2, 1, UNKNOWN, 0], 5),
            (with_random_clauses(&made(Graph::complete(spins(4))), 9, 4, 1), [1, 0, 1, 1], 4),
            (stack(&[4, 3, 2], 1.0, 4), [1, 0, UNKNOWN, 1], 3),
        ] {
            machine.origin.temperature = crate::Temperature::new(2.0).unwrap();
            let state = exact::full_row(machine.graph(), &[0, 1, 2, 3], &row);
            let mutations = scan(&machine, &row, &Silent).unwrap();
            assert_eq!(mutations.len(), count);
            for Mutation { unit, to, change, .. } in mutations {
                let mut mutant = state.clone();
                mutant[unit] = to;
                let wanted = log_sum(&machine, &mutant, 2.0) - log_sum(&machine, &state, 2.0);
                assert!((change - wanted).abs() < 1e-10, "{change} for {wanted}");
            }
        }
    }

    #[test]
    fn a_large_deep_machine_is_refused() {
        let refusal = scan(&stack(&[4, 50, 50], 1.0, 1), &[0; 4], &Silent).unwrap_err();
        assert!(refusal.to_string().contains("one hidden layer"));
    }
}
