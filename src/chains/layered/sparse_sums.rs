//! The product of a sparse 0/1 matrix and the weights, for when few units are on or have flipped.
//!
//! It takes a short span of weight rows at a time, which stays in the L1 cache for all the sums.

use super::rows::{Number, Row, WIDTH};

/// The most words of bits in a span, so that a byte numbers its rows.
pub(super) const SPAN: usize = 4;

/// The positions of each byte's set bits, one to a byte.
static PLACES: [u64; 256] = {
    let mut table = [0; 256];
    let mut byte = 1;
    while byte < 256 {
        table[byte] = table[byte & (byte - 1)] << 8 | byte.trailing_zeros() as u64;
        byte += 1;
    }
    table
};

/// The rows that go into each sum.
#[derive(Default)]
pub(super) struct SparseSums {
    /// Each sum's count of rows, and its number. Sorting by count makes the loops' ends
    /// predictable.
    lists: Vec<(u16, u16)>,
    rows: Vec<u8>,
}

impl SparseSums {
    /// For each sum, selects the rows whose bits are set in its first `words` words.
    #[inline(always)]
    pub fn select(&mut self, sets: &[[u64; SPAN]], words: usize) {
        let size = |set: &[u64; SPAN]| set.iter().map(|bits| bits.count_ones() as u16).sum();
        self.lists.clear();
        self.lists.extend(sets.iter().map(size).zip(0..).filter(|&(size, _)| size > 0));
        self.lists.sort_unstable_by_key(|list| list.0);
        let total: usize = self.lists.iter().map(|list| usize::from(list.0)).sum();
        self.rows.resize(total + 8, 0);
        let mut end = 0;
        for &(_, sum) in &self.lists {
            for (word, bits) in sets[usize::from(sum)].iter().enumerate().take(words) {
                for (eighth, byte) in bits.to_le_bytes().into_iter().enumerate() {
                    let first = (word * WIDTH + 8 * eighth) as u64 * 0x0101_0101_0101_0101;
                    let places = PLACES[usize::from(byte)] + first;
                    self.rows[end..end + 8].copy_from_slice(&places.to_le_bytes());
                    end += byte.count_ones() as usize;
                }
            }
        }
    }

    /// Adds each sum's rows to it, or takes them from it, as `combine` does.
    #[inline(always)]
    pub fn fold<T: Number>(
        &self,
        rows: &[Row<T>],
        sums: &mut [Row<T>],
        combine: impl Fn(T, T) -> T + Copy,
    ) {
        let mut selected = &self.rows[..];
        for &(size, sum) in &self.lists {
            let (mut own, rest) = selected.split_at(size.into());
            let mut total = sums[usize::from(sum)];
            // A 16-bit row is so few vectors that a second accumulator is needed to hide latency.
            if size_of::<T>() == 2 {
                let mut other = Row::zero();
                while let [first, second, later @ ..] = own {
                    total.merge(&rows[usize::from(*first)], combine);
                    other.merge(&rows[usize::from(*second)], combine);
                    own = later;
                }
                total.merge(&other, T::plus);
            }
            for &row in own {
                total.merge(&rows[usize::from(row)], combine);
            }
            (sums[usize::from(sum)], selected) = (total, rest);
        }
    }
}
