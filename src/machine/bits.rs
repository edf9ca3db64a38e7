//! Terms over 0/1 units, as the same energy over ±1 units.

use super::{Builder, Literal};

/// A product of k bits is 2ᵏ products of spins; a longer one is better kept as one clause.
const LONGEST_EXPANDED: usize = 5;

impl Builder {
    /// Adds `−weight · Π b` to the energy, where a binary unit's b is 1 if it is on and otherwise 0.
    ///
    /// ```
    /// use heatbath::machine::{Builder, Spelling, Unit};
    ///
    /// let mut builder = Builder::new(Unit::numbered(3, &Spelling::bits()));
    /// builder.add_bits(&[0, 1, 2], 2.0);
    /// let machine = builder.build()?;
    /// assert_eq!([machine.energy(&[1, 1, 1]), machine.energy(&[1, 0, 1])], [-2.0, 0.0]);
    /// # Ok::<(), heatbath::Error>(())
    /// ```
    ///
    /// # Panics
    /// If a unit does not exist.
    pub fn add_bits(&mut self, units: &[u32], weight: f64) -> &mut Self {
        if units.len() > LONGEST_EXPANDED {
            let any_off: Vec<_> = units.iter().map(|&unit| Literal { unit, state: 0 }).collect();
            return self.add_clause(&any_off, -weight);
        }
        // A bit is (1 + spin)/2.
        let subsets = 1u32 << units.len();
        for subset in 0..subsets {
            let (mut members, mut count) = ([0; LONGEST_EXPANDED], 0);
            for (place, &unit) in units.iter().enumerate() {
                members[count] = unit;
                count += (subset >> place & 1) as usize;
            }
            self.add(&members[..count], weight / f64::from(subsets));
        }
        self
    }
}
