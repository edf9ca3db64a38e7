//! How often each column is in each of its states.

use super::{Cells, Table};
use crate::UNKNOWN;
use crate::machine::Kind;
use crate::vector::widest;
use itertools::izip;

/// The most rows whose grey levels sum within 16 bits.
const ROWS_AT_ONCE: usize = 256;

impl Table {
    /// The weight of the rows in which each column is in each of its states; for a numeric column, in
    /// which it is known.
    pub fn counts(&self) -> Vec<Vec<f64>> {
        if self.columns.iter().any(|unit| unit.kind() != Kind::Binary) {
            return self.categorical_counts();
        }
        let (width, full) =
            (self.columns.len(), if self.cells == Cells::Grey { u8::MAX } else { 1 });
        let (mut off, mut on) = (vec![0.0; width], vec![0.0; width]);
        let (mut offs, mut ons) = (vec![0u16; width], vec![0u16; width]);
        // Unweighted rows are summed in blocks as integers, which vectorises.
        let at_once = if self.weights.is_some() { 1 } else { ROWS_AT_ONCE };
        widest(
            #[inline(always)]
            || {
                for (index, rows) in self.rows.cells().chunks(at_once * width).enumerate() {
                    for row in rows.chunks(width) {
                        for (off, on, &cell) in izip!(&mut offs, &mut ons, row) {
                            *off = u16::wrapping_add(*off, full.saturating_sub(cell).into());
                            *on =
                                u16::wrapping_add(*on, if cell <= full { cell.into() } else { 0 });
                        }
                    }
                    let weight = self.weight(index * at_once) / f64::from(full);
                    for (sums, parts) in [(&mut off, &mut offs), (&mut on, &mut ons)] {
                        for (sum, part) in sums.iter_mut().zip(parts) {
                            *sum += weight * f64::from(std::mem::take(part));
                        }
                    }
                }
            },
        );
        off.into_iter().zip(on).map(|(off, on)| vec![off, on]).collect()
    }

    /// The weighted mean and standard deviation of the [numbers](crate::States::number) that a column
    /// shows.
    pub fn moments(&self, column: usize) -> [f64; 2] {
        self.moments_of(&[column])[0]
    }

    /// The same for several columns, in one pass over the rows.
    pub(crate) fn moments_of(&self, columns: &[usize]) -> Vec<[f64; 2]> {
        let mut sums = vec![[0.0f64; 3]; columns.len()];
        for row in (0..self.rows.len()).filter(|&row| self.weight(row) > 0.0) {
            let weight = self.weight(row);
            for ([total, mean, squares], &column) in sums.iter_mut().zip(columns) {
                let number = self.rows.number(row, column);
                // West's (1979) update loses no digits to a large mean.
                if !number.is_nan() {
                    let step = number - *mean;
                    *total += weight;
                    *mean += step * (weight / *total);
                    *squares += weight * step * (number - *mean);
                }
            }
        }
        let moments = |[total, mean, squares]: [f64; 3]| {
            [mean, (squares / total.max(f64::MIN_POSITIVE)).sqrt()]
        };
        sums.into_iter().map(moments).collect()
    }

    fn categorical_counts(&self) -> Vec<Vec<f64>> {
        let mut counts: Vec<_> =
            self.columns.iter().map(|unit| vec![0.0; unit.state_count()]).collect();
        for (index, row) in self.rows.rows().enumerate() {
            let known = counts.iter_mut().zip(row).filter(|(_, cell)| **cell != UNKNOWN);
            known.for_each(|(counts, &cell)| counts[usize::from(cell)] += self.weight(index));
        }
        counts
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::States;
    use crate::machine::{Spelling, Unit};
    use crate::testing::assert_close;

    #[test]
    fn many_rows_count_as_their_weights_do() {
        for (cells, pair, wanted) in [
            (Cells::States, [1, UNKNOWN], [0.0, 600.0, 0.0, 0.0]),
            (Cells::Grey, [51, 255], [480.0, 120.0, 0.0, 600.0]),
        ] {
            let table = |count: usize| {
                let rows = States::from_rows(2, vec![pair; count]);
                Table::new(Unit::numbered(2, &Spelling::bits()), rows, cells).unwrap()
            };
            for table in [table(600), table(2).weighted(vec![0.5, 599.5]).unwrap()] {
                assert_close(&table.counts().concat(), &wanted, 1e-9, "counts");
                assert_eq!(table.has_gaps(), cells == Cells::States);
            }
        }
    }
}
