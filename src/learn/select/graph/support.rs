//! The graph of the couplings that are not zero.

use crate::machine::{Block, Graph};
use crate::{Machine, Result};
use std::collections::HashSet;

/// The machine without its couplings of zero, in the same order. With `whole_tables`, categorical
/// units that are coupled at all keep every weight between them.
pub(super) fn on_own_graph(machine: &Machine, whole_tables: bool) -> Result<Machine> {
    let (graph, mut linked) = (machine.graph(), HashSet::new());
    let units = |slots: &[u32]| slots.iter().map(|&slot| graph.unit_of(slot)).collect::<Vec<_>>();
    let whole_tables = whole_tables && !graph.is_binary();
    graph.for_each_term(|term, slots| {
        linked.extend((whole_tables && machine.weights()[term] != 0.0).then(|| units(slots)))
    });
    let (mut blocks, mut weights) = (Vec::new(), machine.biases().to_vec());
    for (block, mut terms) in graph.numbered_blocks() {
        let mut kept = Vec::new();
        block.for_each_term(|slots| {
            let weight = machine.weights()[terms.next().unwrap_or_default()];
            if weight != 0.0 || (whole_tables && linked.contains(&units(slots))) {
                kept.push(slots.to_vec());
                weights.push(weight);
            }
        });
        match (block, blocks.last_mut()) {
            (Block::Products(_), _) => blocks.push(Block::Products(kept)),
            (_, Some(Block::Edges(edges))) => edges.extend(kept.concat().as_chunks::<2>().0),
            _ => blocks.push(Block::Edges(kept.concat().as_chunks().0.to_vec())),
        }
    }
    Machine::new(Graph::new(graph.units().to_vec(), blocks)?, weights, machine.offset())
}
