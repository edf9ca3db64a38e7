//! A restricted machine with real visible units, as other programs write it over 0/1 hidden units:
//! `E = offset + Σ precision·(v − visible_bias)²/2 − h·hidden_bias − vᵀ weights h`.

use crate::machine::{Graph, Potential, Rbm};
use crate::{Machine, Result};

/// The arrays of a restricted machine whose units have these places among the arrays' own.
pub(super) fn arrays(machine: &Machine, order: &[usize], visible: usize) -> Result<Rbm> {
    let hidden = order.len() - visible;
    Graph::check_size(0, visible.saturating_mul(hidden))?;
    let mut places = vec![0; order.len()];
    order.iter().enumerate().for_each(|(place, &unit)| places[unit] = place);
    let mut couplings = vec![0.0; visible * hidden];
    machine.graph().for_each_term(|term, units| {
        if let [a, b] = *units {
            let (a, b) = (places[a as usize], places[b as usize]);
            couplings[a.min(b) * hidden + a.max(b) - visible] += 2.0 * machine.weights()[term];
        }
    });
    let mut biases: Vec<f64> = order.iter().map(|&unit| machine.biases()[unit]).collect();
    let (means, fields) = biases.split_at_mut(visible);
    let mut offset = machine.offset() + fields.iter().sum::<f64>();
    fields.iter_mut().for_each(|field| *field *= 2.0);
    for (mean, row, &unit) in itertools::izip!(means, couplings.chunks(hidden), order) {
        let Potential { centre, precision } = machine.potential(unit);
        // Completing the square turns the field at h = 0 into a shift of the mean.
        let field = *mean - 0.5 * row.iter().sum::<f64>();
        (*mean, offset) = (centre + field / precision, offset - 0.5 * field * field / precision);
        fields.iter_mut().zip(row).for_each(|(field, coupling)| *field -= coupling * centre);
    }
    Ok(Rbm { visible, biases, couplings, offset })
}

/// The inverse, for any centres of the visible units' potentials.
pub(super) fn machine(rbm: Rbm, graph: Graph, potentials: Vec<Potential>) -> Result<Machine> {
    let hidden = rbm.hidden();
    let Rbm { visible, mut biases, mut couplings, mut offset } = rbm;
    let (means, fields) = biases.split_at_mut(visible);
    for (mean, row, own) in itertools::izip!(means, couplings.chunks(hidden.max(1)), &potentials) {
        let field = own.precision * (*mean - own.centre);
        *mean = field + 0.5 * row.iter().sum::<f64>();
        offset += 0.5 * field * field / own.precision;
        fields.iter_mut().zip(row).for_each(|(field, coupling)| *field += coupling * own.centre);
    }
    fields.iter_mut().chain(&mut couplings).for_each(|weight| *weight *= 0.5);
    offset -= fields.iter().sum::<f64>();
    Machine::with_potentials(graph, [biases, couplings].concat(), offset, potentials)
}
