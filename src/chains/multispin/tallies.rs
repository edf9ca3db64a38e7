//! Byte fields by counting. With a unit's 64 states spread over 64 half-bytes, a link is one plain
//! addition, and up to 15 links of equal weight are counted before their weight is looked at.

use super::fields::Source;
use super::wiring::Wiring;
use fearless_simd::{i8x64, i16x32, mask8x32, prelude::*, u8x16, u8x32};

/// Members are numbered in 16 bits. Past that, half-bytes would leave the cache that bits fit.
const MAX_UNITS: usize = u16::MAX as usize;
/// What a group costs beyond its members, and what a link costs when it is read from bits.
const GROUP_COST: usize = 4;
const PLAIN_COST: usize = 4;
/// What a link costs beyond that in 16 bits.
const WIDE_COST: usize = 5;
/// With a root mean square field of up to this, a unit seldom defies a field of 127.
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

/// Each unit's links, in groups of one step and one size.
pub(super) struct Tallies {
    pub size: usize,
    units: Vec<Entry>,
    /// For each group its step and then its members. Spare places name a unit that is never on.
    groups: Vec<u16>,
}

#[derive(Clone, Copy)]
struct Entry {
    groups: [u32; 2],
    /// The field when every neighbour is off.
    rest: i16,
    /// If the field can pass a byte, how many groups at a time cannot; otherwise 0.
    burst: u16,
}

impl Tallies {
    /// The groups, if they are less work than plain links, and if typical fields fit a byte with
    /// room to spare. Weights are whole multiples of `scale`, and reaches are counted in it.
    pub fn new(wiring: &Wiring, weights: &[f64], scale: f64, reaches: &[f32]) -> Option<Self> {
        let (units, whole) =
            (wiring.unit_count(), |term: usize| (weights[term] / scale).round() as i32);
        if units > MAX_UNITS || !wiring.graph.is_pairwise() {
            return None;
        }
        let is_wide = |unit: usize| reaches[unit] > 127.5;
        let mut links = Vec::with_capacity(units);
        for unit in 0..units {
            let own = wiring.pairs.row(unit).map(|(other, term)| (2 * whole(term as usize), other));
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
        let plain = PLAIN_COST * wiring.pairs.indices().len()
            + if wide { WIDE_COST * (wiring.pairs.indices().len() + 8 * units) } else { 0 };
        let size = [3, 7, 15]
            .into_iter()
            .min_by_key(|&size| cost(size))
            .filter(|&size| cost(size) < plain)?;
        let mut tallies = Self { size, units: Vec::new(), groups: Vec::new() };
        for (unit, own) in links.iter().enumerate() {
            let (first, mut heaviest) = (tallies.groups.len(), 1);
            let fitting = |step: i32| {
                if is_wide(unit) { size.min(127 / step.unsigned_abs() as usize) } else { size }
            };
            for group in alike(unit).flat_map(|run| run.chunks(fitting(run[0].0))) {
                heaviest = heaviest.max(group.len() * group[0].0.unsigned_abs() as usize);
                tallies.groups.push(u16::from(group[0].0 as u8));
                let members =
                    group.iter().map(|link| link.1 as u16).chain(std::iter::repeat(units as u16));
                tallies.groups.extend(members.take(size));
            }
            tallies.units.push(Entry {
                groups: [first, tallies.groups.len()].map(|place| (place / (size + 1)) as u32),
                rest: (whole(unit) - own.iter().map(|link| link.0 / 2).sum::<i32>()) as i16,
                burst: if is_wide(unit) { (127 / heaviest) as u16 } else { 0 },
            });
        }
        Some(tallies)
    }
}

/// Multispin 0 to 31 in the low halves, and the others in the high halves.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub(super) struct Spread([u8; 32]);

#[inline(always)]
fn spread<S: Simd>(simd: S, mask: u64) -> Spread {
    let low: u8x32<S> = mask8x32::from_bitmask(simd, mask).to_vector().bitcast();
    let high: u8x32<S> = mask8x32::from_bitmask(simd, mask >> 32).to_vector().bitcast();
    Spread(((low & 0x01) | (high & 0x10)).to_array())
}

/// Every unit's states, and last those of the unit that is never on.
#[inline(always)]
pub(super) fn spread_all<S: Simd>(simd: S, masks: &[u64]) -> Vec<Spread> {
    let mut states = vec![Spread::default(); masks.len() + 1];
    for (state, &mask) in states.iter_mut().zip(masks) {
        *state = spread(simd, mask);
    }
    states
}

/// Fields from groups that take `PLACES` numbers each.
pub(super) struct Counter<'a, const PLACES: usize> {
    units: &'a [Entry],
    groups: &'a [[u16; PLACES]],
    states: &'a mut [Spread],
}

impl<'a, const PLACES: usize> Counter<'a, PLACES> {
    pub fn new(tallies: &'a Tallies, states: &'a mut [Spread]) -> Self {
        Self { units: &tallies.units, groups: tallies.groups.as_chunks().0, states }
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

impl<const PLACES: usize> Source<i8> for Counter<'_, PLACES> {
    #[inline(always)]
    fn field<S: Simd>(&self, simd: S, _: &[u64], unit: usize) -> i8x64<S> {
        let Entry { groups: [first, last], rest, burst } = self.units[unit];
        let groups = &self.groups[first as usize..last as usize];
        if burst == 0 {
            return self.sum(simd, rest as u8, groups);
        }
        let [mut low, mut high] = [i16x32::splat(simd, rest); 2];
        for groups in groups.chunks(burst.into()) {
            let (more_low, more_high) = self.sum(simd, 0, groups).widen();
            (low, high) = (low + more_low, high + more_high);
        }
        low.max(-127).min(127).narrow(high.max(-127).min(127))
    }

    #[inline(always)]
    fn note<S: Simd>(&mut self, simd: S, unit: usize, mask: u64) {
        self.states[unit] = spread(simd, mask);
    }
}
