//! The distribution of the number of units that are on.

use super::enumeration::Enumeration;
use super::expansion::WalshExpansion;
use super::sums::{PARTS, ScaledSums};
use crate::machine::count_of;
use crate::vector::widest;
use crate::{Error, Machine, Observer, Result};
use rayon::prelude::*;

impl Enumeration {
    pub fn count_chances(
        &self,
        machine: &Machine,
        row: &[u8],
        observer: &dyn Observer,
    ) -> Result<Vec<f64>> {
        let expansion = WalshExpansion::new(self, machine, row);
        let (most, parts) = (count_of(row) + self.enumerated.len(), expansion.pages.min(PARTS));
        let sum_part = |part: u64| {
            let mut scaled = ScaledSums::new(row.len() + 2);
            let mut weights = vec![0.0; expansion.page_len()];
            for (done, page) in (part..expansion.pages).step_by(parts as usize).enumerate() {
                if done % 16 == 15 && observer.stops("summing states", 0.0, None) {
                    return Err(Error::Interrupted);
                }
                let factor = scaled.rescale(widest(
                    #[inline(always)]
                    || expansion.weights(page, &mut weights),
                ));
                for (weight, state) in weights.iter().zip(expansion.first_state(page)..) {
                    scaled.sums[1 + most - state.count_ones() as usize] += factor * weight;
                }
            }
            scaled.sums[0] = scaled.sums[1..].iter().sum();
            Ok(scaled)
        };
        Ok(ScaledSums::total((0..parts).into_par_iter().map(sum_part).collect::<Result<_>>()?).1)
    }
}
