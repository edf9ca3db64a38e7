//! Whether two groups' networks differ, overall and edge by edge, by permutation.

use crate::machine::Unit;

/// Two groups' networks, and how far chance explains their differences.
#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    /// The columns that were compared.
    pub units: Vec<Unit>,
    /// The first group and the second.
    pub groups: [Group; 2],
    /// Every pair of units, in rising order.
    pub edges: Vec<EdgeDifference>,
    /// Tests whether the networks differ at all. It is the least of the edges' adjusted p-values.
    pub p_value: f64,
    /// Tests whether their global strengths differ.
    pub strength_p_value: f64,
    /// The number of permutations that were made.
    pub permutations: usize,
}

/// One of the groups of a [`Comparison`].
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    /// Its value in the grouping column.
    pub name: String,
    /// The number of its rows, which for survey weights is the effective one.
    pub rows: f64,
    /// Its global strength: the sum of its edges' absolute weights.
    pub strength: f64,
}

/// One pair of units in both groups. Weights are standardised by all rows together.
#[derive(Clone, Debug, PartialEq)]
pub struct EdgeDifference {
    /// The unit with the lower number.
    pub a: usize,
    /// The other one.
    pub b: usize,
    /// Whether weights have a sign. Otherwise each is the size of a table.
    pub is_signed: bool,
    /// The edge in each group.
    pub weights: [f64; 2],
    /// Their standard errors.
    pub errors: [f64; 2],
    /// The second weight less the first or, without signs, the size of the tables' difference.
    pub difference: f64,
    /// Its standard error.
    pub error: f64,
    /// Adjusted for the number of pairs.
    pub p_value: f64,
    /// For a pair that was chosen before the data was seen.
    pub unadjusted_p_value: f64,
}
