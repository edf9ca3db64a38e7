//! Orders of update other than the fixed sweep, for the textbook's experiments and for plain reads.

use super::{Betas, Chains, Rule};
use strum::{Display, EnumMessage, EnumString, VariantArray};

/// Which units an update changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumMessage, EnumString, VariantArray)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Order {
    /// One free unit, which each chain picks at random
    Random,
    /// Every free unit in turn: a sweep
    #[strum(to_string = "fixed", serialize = "sweep")]
    Fixed,
    /// Every free unit at once, which does not sample the Boltzmann distribution
    Synchronous,
}

/// Chains that can also be updated in random or synchronous order.
pub(crate) trait Stepwise: Chains {
    /// Makes one heat-bath update for each sweep of `betas`. The reference distribution counts only
    /// in the fixed order.
    fn update(&mut self, order: Order, betas: Betas);

    /// Random-scan sweeps: at each β, as many updates as there are units. The chains of a batch
    /// share the choice of unit, which is far faster than [`Order::Random`].
    fn random_sweeps(&mut self, rule: Rule, betas: &[f64]);
}
