//! What a replica group holds for each of its chains, side by side.

use super::GROUP;
use crate::machine::{Graph, MAX_STATES};

/// Each unit's state in each chain of a replica group.
pub(super) type Cells = [[u8; GROUP]];
/// A number for each slot of an independent set, in each chain of a replica group.
pub(super) type SetFields = [[f32; GROUP]; MAX_STATES];

/// The product of some slots in each chain of a replica group.
#[inline(always)]
pub(super) fn features(graph: &Graph, slots: &[u32], cells: &Cells) -> [f32; GROUP] {
    let mut features = [1.0; GROUP];
    for &slot in slots {
        let (one, otherwise) = graph.state_of(slot).map_or((1, -1.0), |state| (state, 0.0));
        for (feature, &cell) in features.iter_mut().zip(&cells[graph.unit_of(slot)]) {
            *feature *= if cell == one { 1.0 } else { otherwise };
        }
    }
    features
}
