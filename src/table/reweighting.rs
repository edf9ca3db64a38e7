//! Sequence reweighting: similar rows share one count, since relatives are not independent draws.

use super::{Cells, Table, Weighting};
use crate::{Error, Result, Setting, States, message, vector};
use rayon::prelude::*;

/// The limit on the rows, since every pair is compared.
const MOST_ROWS: usize = 1_000_000;
/// A row is compared with this many others at once, one in each SIMD lane.
const LANES: usize = 128;
/// Matches are counted in bytes over this many columns at a time. After each such chunk, a block
/// is abandoned if no lane can still reach the identity.
const CHUNK: usize = 64;
/// The rows that are compared with a block of lanes while it is in cache.
const ROWS_PER_TASK: usize = 128;

impl Table {
    /// Divides each row's weight by that of all the rows, itself among them, that agree with it in
    /// at least the share `identity` of the columns (Morcos et al. 2011). The
    /// [total weight](Self::total_weight) is then the effective number of rows.
    ///
    /// A missing cell agrees only with another. The time grows with the square of the rows.
    pub fn reweighted(self, identity: f64) -> Result<Self> {
        if !(identity > 0.0 && identity <= 1.0) {
            let rule = " must be a share above 0 and at most 1, or off";
            return Err(Error::invalid(message![Setting::Identity, rule]));
        }
        if self.cells == Cells::Grey {
            let cause = "grey levels cannot be reweighted; give ";
            return Err(Error::invalid(message![cause, Setting::Threshold.with("X")]));
        }
        if self.rows.len() > MOST_ROWS {
            let cause = format!(
                "reweighting compares every pair of rows, so it takes at most {MOST_ROWS}; thin \
                 them out, or give "
            );
            return Err(Error::invalid(message![cause, Setting::Identity.with("off")]));
        }
        // 0.7 × 10 is a little over 7.
        let needed = (identity * self.rows.width() as f64 - 1e-9).ceil() as u32;
        let own: Vec<f64> = (0..self.rows.len()).map(|row| self.weight(row)).collect();
        let near = weights_nearby(&self.rows, &own, needed);
        let share = |(&own, near): (&f64, f64)| if own > 0.0 { own / near } else { 0.0 };
        Ok(Self {
            weights: Some(own.iter().zip(near).map(share).collect()),
            weighting: Weighting::Relatives,
            ..self
        })
    }

    pub(crate) fn is_reweighted(&self) -> bool {
        self.weighting == Weighting::Relatives
    }
}

/// For each row, the total weight of the rows that match it in `needed` or more columns.
fn weights_nearby(rows: &States, weights: &[f64], needed: u32) -> Vec<f64> {
    let width = rows.width();
    let mut blocks = vec![[0; LANES]; rows.len().div_ceil(LANES) * width];
    for (index, row) in rows.rows().enumerate() {
        let block = &mut blocks[index / LANES * width..];
        block.iter_mut().zip(row).for_each(|(lanes, &cell)| lanes[index % LANES] = cell);
    }
    let mut sums = vec![0.0; rows.len()];
    let tasks =
        sums.par_chunks_mut(ROWS_PER_TASK).zip(rows.cells().par_chunks(ROWS_PER_TASK * width));
    tasks.for_each(|(sums, cells)| {
        vector::widest(
            #[inline(always)]
            || {
                for (block, weights) in blocks.chunks(width).zip(weights.chunks(LANES)) {
                    for (sum, row) in sums.iter_mut().zip(cells.chunks(width)) {
                        *sum += weight_in_block(row, block, weights, needed);
                    }
                }
            },
        )
    });
    sums
}

#[inline(always)]
fn weight_in_block(row: &[u8], block: &[[u8; LANES]], weights: &[f64], needed: u32) -> f64 {
    let (mut matches, mut best, mut left) = ([0u32; LANES], 0, row.len() as u32);
    for (cells, columns) in row.chunks(CHUNK).zip(block.chunks(CHUNK)) {
        let mut found = [0u8; LANES];
        for (&cell, column) in cells.iter().zip(columns) {
            for (found, &other) in found.iter_mut().zip(column) {
                *found = found.wrapping_add(u8::from(other == cell));
            }
        }
        left -= cells.len() as u32;
        if best + u32::from(found.iter().fold(0, |most, &found| found.max(most))) + left < needed {
            return 0.0;
        }
        best = 0;
        for (matches, found) in matches.iter_mut().zip(found) {
            *matches = matches.wrapping_add(found.into());
            best = best.max(*matches);
        }
    }
    let near = matches.iter().zip(weights).filter(|&(&count, _)| count >= needed);
    near.map(|(_, weight)| weight).sum()
}
