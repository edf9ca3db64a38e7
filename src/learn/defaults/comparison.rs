//! The automatic choices of a [comparison of two groups](crate::learn::compare()).

/// Enough to place a p-value of 0.05 within 0.007.
pub const PERMUTATIONS: usize = 1000;
/// Four blocks in each group can be dealt in 70 ways, which is the fewest that can give a p-value
/// under 0.05.
pub const LEAST_BLOCKS: usize = 4;

/// The rows that a group needs: more than one column's regression has coefficients, and 20 by rule of
/// thumb.
pub fn least_rows(columns: usize) -> usize {
    (columns + 2).max(20)
}

/// The rows that are permuted together, where errors would take blocks of the `usual` length. Those
/// lose a tenth of a variance, which nearly doubles the false alarms of a maximum over many pairs. So
/// they are up to four times as long, while the shorter group keeps ten.
pub fn block_length(usual: usize, shorter_group: usize) -> usize {
    (shorter_group / 10).clamp(usual, 4 * usual)
}
