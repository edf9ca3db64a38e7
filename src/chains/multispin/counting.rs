//! Byte-sized fields by counting neighbours that are on. With a unit's 64 states in 64 nibbles, a
//! link is one addition, and up to 15 links of equal weight are counted before one multiplication.

use super::fields::FieldSource;
use super::incidence::Incidence;
use fearless_simd::{i8x64, i16x32, mask8x32, prelude::*, u8x16, u8x32};

/// Members are numbered in 16 bits. With more units, the nibbles would also leave the cache.
const MAX_UNITS: usize = u16::MAX as usize;
/// The cost of a group beyond its members, and of a link that is read from a mask.
const GROUP_COST: usize = 4;
const PLAIN_COST: usize = 4;
/// The further cost of such a link in 16-bit fields.
const WIDE_COST: usize = 5;
/// Fields saturate at ±127. Up to this root mean square field, that seldom changes a draw.
const TYPICAL_FIELD: f64 = 60.0;

/// For each step, its multiples from 0 to 15.
static MULTIPLES: [[u8; 16]; 256] = {
    let mut table = [[0; 16]; 256];
    let mut entry = 0;
    while entry < 256 * 16 {
        table[entry / 16][entry % 16] = (entry / 16 * (entry % 16)) as u8;
        entry += 1;
    }
    table
};

/// Each unit's links, in groups of equal weight and `size` places.
pub(super) struct LinkGroups {
    pub size: usize,
    units: Vec<UnitGroups>,
    /// For each group, its step and then its members. Spare places name a unit that is never on.
    groups: Vec<u16>,
}

#[derive(Clone, Copy)]
struct UnitGroups {
    groups: [u32; 2],
    /// The field when every neighbour is off.
    baseline: i16,
    /// If the field can overflow a byte, how many groups can be summed without that; otherwise 0.
    groups_per_byte: u16,
}

impl LinkGroups {
    /// The groups, if they are less work than plain links and typical fields fit well in a byte.
    /// Weights are whole multiples of `scale`, which is also the unit of the fields' `bounds`.
    pub fn new(incidence: &Incidence, weights: &[f64], scale: f64, bounds: &[f32]) -> Option<Self> {
        let (units, whole) =
            (incidence.unit_count(), |term: usize| (weights[term] / scale).round() as i32);
        if units > MAX_UNITS || !incidence.graph.is_pairwise() {
            return None;
        }
        let is_wide = |unit: usize| bounds[unit] > 127.5;
        let mut links = Vec::with_capacity(units);
        for unit in 0..units {
            let own =
                incidence.pairs.row(unit).map(|(other, term)| (2 * whole(term as usize), other));
            let mut own: Vec<_> = own.filter(|&(step, _)| step != 0).collect();
            if is_wide(unit)
                && own.iter().map(|&(step, _)| f64::from(step / 2).powi(2)).sum::<f64>()
                    > TYPICAL_FIELD.powi(2)
            {
                return None;
            }
            own.sort_by_key(|link| link.0);
            links.push(own);
        }
        let alike = |unit: usize| links[unit].chunk_by(|a, b| a.0 == b.0);
        let runs: Vec<usize> = (0..units).flat_map(alike).map(<[_]>::len).collect();
        let cost = |size: usize| {
            runs.iter().map(|run| run.div_ceil(size) * (size + GROUP_COST)).sum::<usize>()
        };
        let wide = (0..units).any(is_wide);
        let plain = PLAIN_COST * incidence.pairs.indices().len()
            + if wide { WIDE_COST * (incidence.pairs.indices().len() + 8 * units) } else { 0 };
        let size = [3, 7, 15]
            .into_iter()
            .min_by_key(|&size| cost(size))
            .filter(|&size| cost(size) < plain)?;
        let mut groups = Self { size, units: Vec::new(), groups: Vec::new() };
        for (unit, own) in links.iter().enumerate() {
            let (first, mut heaviest) = (groups.groups.len(), 1);
            let fitting = |step: i32| {
                if is_wide(unit) { size.min(127 / step.unsigned_abs() as usize) } else { size }
            };
            for group in alike(unit).flat_map(|run| run.chunks(fitting(run[0].0))) {
                heaviest = heaviest.max(group.len() * group[0].0.unsigned_abs() as usize);
                groups.groups.push(u16::from(group[0].0 as u8));
                let members =
                    group.iter().map(|link| link.1 as u16).chain(std::iter::repeat(units as u16));
                groups.groups.extend(members.take(size));
            }
            groups.units.push(UnitGroups {
                groups: [first, groups.groups.len()].map(|place| (place / (size + 1)) as u32),
                baseline: (whole(unit) - own.iter().map(|link| link.0 / 2).sum::<i32>()) as i16,
                groups_per_byte: if is_wide(unit) { (127 / heaviest) as u16 } else { 0 },
            });
        }
        Some(groups)
    }
}

/// Lanes 0 to 31 in the low nibbles, and the others in the high ones.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub(super) struct Nibbles([u8; 32]);

#[inline(always)]
fn nibbles<S: Simd>(simd: S, mask: u64) -> Nibbles {
    let low: u8x32<S> = mask8x32::from_bitmask(simd, mask).to_vector().bitcast();
    let high: u8x32<S> = mask8x32::from_bitmask(simd, mask >> 32).to_vector().bitcast();
    Nibbles(((low & 0x01) | (high & 0x10)).to_array())
}

/// Every unit's states, and last those of the unit that is never on.
#[inline(always)]
pub(super) fn all_nibbles<S: Simd>(simd: S, masks: &[u64]) -> Vec<Nibbles> {
    let mut states = vec![Nibbles::default(); masks.len() + 1];
    for (state, &mask) in states.iter_mut().zip(masks) {
        *state = nibbles(simd, mask);
    }
    states
}

/// Fields from groups that take `PLACES` numbers each.
pub(super) struct CountedFields<'a, const PLACES: usize> {
    units: &'a [UnitGroups],
    groups: &'a [[u16; PLACES]],
    states: &'a mut [Nibbles],
}

impl<'a, const PLACES: usize> CountedFields<'a, PLACES> {
    pub fn new(groups: &'a LinkGroups, states: &'a mut [Nibbles]) -> Self {
        Self { units: &groups.units, groups: groups.groups.as_chunks().0, states }
    }

    #[inline(always)]
    fn sum<S: Simd>(&self, simd: S, first: u8, groups: &[[u16; PLACES]]) -> i8x64<S> {
        let [mut low, mut high] = [u8x32::splat(simd, first); 2];
        for group in groups {
            let mut counts = u8x32::splat(simd, 0);
            for &member in &group[1..] {
                counts += u8x32::from_slice(simd, &self.states[member as usize].0);
            }
            let multiples =
                u8x32::block_splat(u8x16::from_slice(simd, &MULTIPLES[group[0] as usize & 255]));
            low += multiples.swizzle_dyn_within_blocks(counts & 15);
            high += multiples.swizzle_dyn_within_blocks(counts >> 4);
        }
        low.combine(high).bitcast()
    }
}

impl<const PLACES: usize> FieldSource<i8> for CountedFields<'_, PLACES> {
    #[inline(always)]
    fn field<S: Simd>(&self, simd: S, _: &[u64], unit: usize) -> i8x64<S> {
        let UnitGroups { groups: [first, last], baseline, groups_per_byte } = self.units[unit];
        let groups = &self.groups[first as usize..last as usize];
        if groups_per_byte == 0 {
            return self.sum(simd, baseline as u8, groups);
        }
        let [mut low, mut high] = [i16x32::splat(simd, baseline); 2];
        for groups in groups.chunks(groups_per_byte.into()) {
            let (more_low, more_high) = self.sum(simd, 0, groups).widen();
            (low, high) = (low + more_low, high + more_high);
        }
        low.max(-127).min(127).narrow(high.max(-127).min(127))
    }

    #[inline(always)]
    fn set_state<S: Simd>(&mut self, simd: S, unit: usize, mask: u64) {
        self.states[unit] = nibbles(simd, mask);
    }
}
