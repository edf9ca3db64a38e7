//! Clauses, which cost energy when none of their literals holds.

/// A unit in a state.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub struct Literal {
    /// The unit's number.
    pub unit: u32,
    /// 1 for on, and 0 for off.
    pub state: u8,
}

/// Whether none of the literals holds in a state of all the units.
pub(crate) fn is_broken(clause: &[Literal], state: &[u8]) -> bool {
    clause.iter().all(|literal| state[literal.unit as usize] != literal.state)
}
