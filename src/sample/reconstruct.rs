//! One step from the data to the hidden units, and back.

use crate::chains::{self, Setup};
use crate::equilibrium::clamped::{ClampedChains, Start};
use crate::{Machine, Result, States, Table, seed};

/// For each row, the hidden units' states after a sweep with the row clamped, and then the visible
/// units' states after a sweep with those clamped. In a restricted machine it is one Gibbs step.
pub fn reconstruct(machine: &Machine, table: &Table, seed: u64) -> Result<[States; 2]> {
    let (graph, count) = (machine.graph(), table.rows().len());
    table.check_fits(graph)?;
    chains::check_count(count, graph.slot_count())?;
    let setup = Setup { seed, ..Setup::default() };
    let mut chains =
        ClampedChains::new(chains::start(&*machine.at_temperature(None)?, count, &setup)?);
    let mut given = |held: &[usize], rows: &States| {
        let rows = rows.widened(held, graph.units().len(), graph.numeric().collect());
        chains.draw(&rows, Start::Present, 1)
    };
    let (visible, hidden) = (graph.visible(), graph.hidden());
    let data = table.drawn(&mut seed::stream(seed, u64::MAX));
    let hidden_states = given(&visible, data.rows())?.columns(&hidden);
    let visible_states = given(&hidden, &hidden_states)?.columns(&visible);
    Ok([hidden_states, visible_states])
}
