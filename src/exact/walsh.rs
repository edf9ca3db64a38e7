//! The Walsh–Hadamard transform, which turns weights into energies and probabilities into moments.

/// Replaces `values[x]` by `Σ values[m] · (−1)^|m ∩ x|`. The length is a power of two.
#[inline(always)]
pub(super) fn transform(values: &mut [f64]) {
    let (eights, rest) = values.as_chunks_mut::<8>();
    if eights.is_empty() {
        let length = rest.len();
        return (0..length.ilog2()).for_each(|bit| butterflies(rest, 1 << bit));
    }
    for eight in eights {
        let x = *eight;
        let x: [f64; 8] = std::array::from_fn(|k| x[k ^ 1] + x[k] * [1.0, -1.0][k & 1]);
        let x: [f64; 8] = std::array::from_fn(|k| x[k ^ 2] + x[k] * [1.0, -1.0][k >> 1 & 1]);
        *eight = std::array::from_fn(|k| x[k ^ 4] + x[k] * [1.0, -1.0][k >> 2]);
    }
    let (eights, _) = values.as_chunks_mut::<8>();
    for bit in 0..eights.len().ilog2() {
        for block in eights.chunks_exact_mut(2 << bit) {
            let (low, high) = block.split_at_mut(1 << bit);
            for (low, high) in low.iter_mut().zip(high) {
                let (a, b) = (*low, *high);
                *low = std::array::from_fn(|k| a[k] + b[k]);
                *high = std::array::from_fn(|k| a[k] - b[k]);
            }
        }
    }
}

fn butterflies(values: &mut [f64], half: usize) {
    for block in values.chunks_exact_mut(2 * half) {
        let (low, high) = block.split_at_mut(half);
        low.iter_mut().zip(high).for_each(|(a, b)| (*a, *b) = (*a + *b, *a - *b));
    }
}

/// The product of the units in `mask`, in the state whose `off` bits are the units at −1.
#[inline(always)]
pub(super) fn sign(mask: u64, off: u64) -> f64 {
    f64::from_bits(1f64.to_bits() | u64::from((mask & off).count_ones()) << 63)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equals_the_plain_sum() {
        for bits in 0..7 {
            let values: Vec<f64> = (0..1u64 << bits).map(|k| (k * k % 7) as f64 - 2.5).collect();
            let mut fast = values.clone();
            transform(&mut fast);
            for (state, got) in (0..).zip(fast) {
                let parts = (0..).zip(&values).map(|(mask, value)| value * sign(mask, state));
                assert_eq!(got, parts.sum::<f64>());
            }
        }
    }
}
