//! Draws and log Z of machines with numeric units.
//!
//! Where it can be, the machine is [reduced](Reduction) to a discrete one, which gets all that such a
//! machine gets, jumps between wells included. Otherwise chains run on the machine itself.

use super::ais::Ais;
use super::chain_draws::{adapted, collected};
use super::log_z::unconstrained_log_z;
use super::{Demand, LogZDemand, Method, Samples};
use crate::exact::{self, Integral, Reduction, Shape};
use crate::machine::Component;
use crate::{Machine, Observer, Result, States, seed};
use itertools::Itertools;

/// So many of the data's rows stand for wells, in a machine that remembers none.
const ROWS_AS_WELLS: usize = 32;

/// Draws of the units that are NaN in a row of numbers.
pub(super) fn draw(
    machine: &Machine,
    row: &[f64],
    demand: Demand,
    observer: &dyn Observer,
) -> Result<Samples> {
    let Demand { count, method, seed, .. } = demand;
    let limit = exact::CHEAP.min(demand.budget.work_left(0.25));
    let integral = match method.filter(|_| row.iter().any(|number| number.is_nan())) {
        None => Integral::new(machine, row, limit),
        Some(Method::Exact) => Some(Integral::feasible(machine, row)?),
        Some(_) => None,
    };
    if let Some(integral) = integral {
        let states = integral.weighted(machine, observer)?.draw(row, count, seed, observer)?;
        return Ok(Samples::exact(states, integral.work()));
    }
    let sampled = |smaller: &Machine| {
        let free = Demand { clamps: &exact::all_free(smaller.graph()), ..demand };
        // The wells are those of the smaller machine.
        collected(&mut adapted(smaller, free.clone(), observer)?, free, observer)
            .map(|own| Samples { wells: Vec::new(), ..own })
    };
    match Shape::for_chains(machine.graph(), row, limit).filter(|_| method != Some(Method::Sweeps))
    {
        Some(shape) => {
            let reduction = Reduction::new(&shape, machine, observer)?;
            let mut reduced = reduction.given(row);
            reduced.remember_origin();
            let samples = sampled(&reduced.machine)?;
            let states = reduced.completed(&samples.states, seed::derive(!seed, 1), observer);
            Ok(Samples { effective: samples.effective.min(states.len() as f64), states, ..samples })
        }
        None => {
            let samples = sampled(&machine.conditioned_on(row)?)?;
            Ok(Samples { states: machine.graph().completed(row, &samples.states), ..samples })
        }
    }
}

pub(super) fn log_z(machine: &Machine, demand: LogZDemand, observer: &dyn Observer) -> Result<Ais> {
    let free = vec![f64::NAN; machine.units().len()];
    let limit = exact::CHEAP.min(demand.budget.work_left(0.25));
    let Some(shape) = Shape::for_chains(machine.graph(), &free, limit) else {
        return unconstrained_log_z(machine, demand, observer);
    };
    let reduction = Reduction::new(&shape, machine, observer)?;
    let mut reduced = reduction.given(&free);
    reduced.remember_origin();
    let rows = demand.rows.map(|rows| reduced.projected(rows, seed::derive(!demand.seed, 1)));
    if let Some(rows) = rows.as_ref().filter(|_| reduced.machine.origin.wells.is_empty()) {
        reduced.machine.origin.wells = as_wells(&reduced.machine, rows);
    }
    let demand = LogZDemand { rows: rows.as_ref(), ..demand };
    Ok(unconstrained_log_z(&reduced.machine, demand, observer)?.times(reduced.log_factor, 0.0))
}

/// Narrow wells about some different states, for chains to start in.
fn as_wells(machine: &Machine, states: &States) -> Vec<Component> {
    let (graph, even) = (machine.graph(), machine.graph().even_chances());
    let states = states.rows().unique().take(ROWS_AS_WELLS).collect_vec();
    let well = |state: &&[u8]| {
        let values = graph.known_values(state).into_iter().zip(&even);
        let rates = values.map(|(value, even)| (0.98 * value.max(0.0) + 0.02 * even) as f32);
        Component { share: 1.0 / states.len() as f64, rates: rates.collect() }
    };
    states.iter().map(well).collect()
}
