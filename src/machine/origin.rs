//! What a machine remembers of where it came from.

use super::Machine;
use std::collections::BTreeMap;

/// Whether the user's own objective is the energy or its negative.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Sense {
    /// The objective is the energy.
    #[default]
    Minimise,
    /// The objective is minus the energy, as a cut is.
    Maximise,
}

impl Sense {
    /// Turns an energy into an objective, or an objective into an energy.
    pub fn convert(self, value: f64) -> f64 {
        match self {
            Self::Minimise => value,
            Self::Maximise => 0.0 - value,
        }
    }
}

/// What a machine remembers of its origin. None of it changes an energy.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Origin {
    /// How the user's objective relates to the energy.
    pub sense: Sense,
    /// The cost of a hard clause, which outweighs all soft ones together: a state breaks none
    /// exactly when its energy is below this.
    pub hard_cost: Option<f64>,
    /// How often each slot was 1 in the data that the machine learned from.
    pub base_rates: Option<Vec<f64>>,
    /// The height and width of the image that the visible units form.
    pub image: Option<[usize; 2]>,
    /// One standard error for each weight, biases first; infinite where the data gives none.
    pub errors: Option<Vec<f64>>,
    /// For each weight, the share of bootstrap refits that gave it the same sign, and not zero.
    pub stability: Option<Vec<f64>>,
    /// The learning curve: a figure that should fall, after so many steps. The note `curve` names it.
    pub curve: Vec<(usize, f64)>,
    /// How the machine was made: method, penalty, seed and the like.
    pub notes: BTreeMap<String, String>,
}

impl Origin {
    /// Forgets what held only for the old weights, before learning from rows that form `image`.
    pub(crate) fn start_again(&mut self, image: Option<[usize; 2]>) {
        self.image = image.or(self.image);
        (self.errors, self.stability, self.curve) = Default::default();
    }
}

pub(super) fn finite_at(values: &Option<Vec<f64>>, place: usize) -> Option<f64> {
    values.as_ref()?.get(place).copied().filter(|value| value.is_finite())
}

impl Machine {
    /// A term's standard error, if it is known and finite.
    pub fn error(&self, term: usize) -> Option<f64> {
        finite_at(&self.origin.errors, term)
    }

    /// A term's [stability](Origin::stability), if it is known.
    pub fn stability(&self, term: usize) -> Option<f64> {
        finite_at(&self.origin.stability, term)
    }
}
