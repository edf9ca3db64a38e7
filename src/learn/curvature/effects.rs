//! Each weight's design effect: how much more it varies, in a time series or under survey weights,
//! than the curvature says. It is that of the weight's slope in the pseudolikelihood, row by row.

use crate::learn::Problem;
use crate::learn::imputation::Imputation;
use crate::learn::prior::Factors;
use crate::{Machine, Result, Table};
use rayon::prelude::*;

/// They are those of a machine without hidden units, near these weights.
pub(in crate::learn) fn design_effects(
    problem: &Problem,
    table: &Table,
    machine: &Machine,
) -> Result<Factors> {
    let Some(design) = &problem.design else { return Ok(Factors::default()) };
    let graph = machine.graph();
    let slots = graph.slot_count();
    let sandwich = design.sandwich(graph.term_count(), slots);
    let state =
        |slot: usize| (graph.unit_of(slot as u32), graph.state_of(slot as u32).unwrap_or(1));
    let centred: Vec<Vec<f32>> = (0..slots)
        .into_par_iter()
        .map(|slot| sandwich.centred(table, state(slot).0, state(slot).1))
        .collect();
    let rows = sandwich.rows.iter().map(|&row| table.rows().row(row));
    let mut imputation = Imputation::in_order(graph, rows, problem.seed);
    imputation.draw(machine)?;
    let mut residuals = vec![Vec::new(); slots];
    imputation.for_each_page(machine, |rows, chances| {
        for (slot, residuals) in residuals.iter_mut().enumerate() {
            let (unit, state) = state(slot);
            residuals.extend(rows.clone().zip(chances.chunks(slots)).map(|(row, chances)| {
                f32::from(imputation.rows.row(row)[unit] == state) - chances[slot]
            }));
        }
        Ok(())
    })?;
    let mut terms = Vec::new();
    graph.for_each_term(|_, slots| terms.push(slots.to_vec()));
    let effect = |slots: &Vec<u32>| {
        // The product rule: each slot's residual in turn, times the others' centred values.
        let first = slots[0] as usize;
        let (mut product, mut slope) = (centred[first].clone(), residuals[first].clone());
        for slot in slots[1..].iter().map(|&slot| slot as usize) {
            for (product, slope, value, residual) in
                itertools::izip!(&mut product, &mut slope, &centred[slot], &residuals[slot])
            {
                (*slope, *product) = (*slope * value + *product * residual, *product * value);
            }
        }
        // A bias also follows what all units do together, which no residual shows.
        sandwich.effect(if slots.len() == 1 { product } else { slope }) as f32
    };
    Ok(Factors::new(terms.par_iter().map(effect).collect()))
}
