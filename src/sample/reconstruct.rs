//! One step from the data to the hidden units, and back.

use crate::chains::{self, Betas, Rule, Setup};
use crate::{Machine, Result, States, Table, exact, seed};

/// For each row, the hidden units' states after a sweep with the row clamped, and then the visible
/// units' states after a sweep with those clamped. In a restricted machine it is one Gibbs step.
pub fn reconstruct(machine: &Machine, table: &Table, seed: u64) -> Result<[States; 2]> {
    let (graph, count) = (machine.graph(), table.rows().len());
    table.check_fits(graph)?;
    chains::check_count(count, graph.slot_count())?;
    let mut chains =
        chains::start(machine, count, &Setup { seed, ..Setup::default() }).expect("device");
    let mut respond = |held: &[usize], rows: &States, free: &[usize]| {
        let rows = rows.rows().map(|row| exact::widened(graph, held, row));
        chains.clamp(&States::from_rows(graph.units().len(), rows));
        chains.sweep(Rule::HeatBath, Betas::unit(1));
        chains.states(0..count).expect("device").columns(free)
    };
    let (visible, hidden) = (graph.visible(), graph.hidden());
    let data = table.drawn(&mut seed::stream(seed, u64::MAX));
    let hidden_states = respond(&visible, data.rows(), &hidden);
    let visible_states = respond(&hidden, &hidden_states, &visible);
    Ok([hidden_states, visible_states])
}
