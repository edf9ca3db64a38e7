//! The method of Four Russians (Arlazarov, Dinic, Kronrod and Faradžev 1970), for when many units
//! are on: all 16 sums of each four rows are tabulated, and each nibble of states looks one up.

use super::rows::{Number, Row, Tile};

/// So many tables stay in the L1 cache together.
const TABLES: usize = 8;

/// The work of so many sums over one tile, counted in additions of a row.
pub(super) fn work(sums: usize) -> usize {
    500 + 20 * sums
}

/// Room for the tables.
pub(super) struct FourRussians<T>([[Row<T>; 16]; TABLES]);

impl<T: Number> FourRussians<T> {
    #[inline(always)]
    pub fn new() -> Self {
        Self([[Row::zero(); 16]; TABLES])
    }

    /// Adds to each sum the rows whose bits are set in its word.
    #[inline(always)]
    pub fn add(&mut self, tile: &Tile<T>, words: &[u64], sums: &mut [Row<T>]) {
        for (part, quads) in tile.as_chunks::<4>().0.chunks_exact(TABLES).enumerate() {
            for (table, four) in self.0.iter_mut().zip(quads) {
                for (bit, &row) in four.iter().enumerate() {
                    for without in 0..1 << bit {
                        let mut with = table[without];
                        with.merge(&row, T::plus);
                        table[without + (1 << bit)] = with;
                    }
                }
            }
            for (sum, word) in sums.iter_mut().zip(words) {
                let (mut total, bits) = (*sum, word >> (4 * TABLES * part));
                for (place, table) in self.0.iter().enumerate() {
                    total.merge(&table[(bits >> (4 * place)) as usize & 15], T::plus);
                }
                *sum = total;
            }
        }
    }
}
