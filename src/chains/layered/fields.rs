//! Brings cached local fields up to date: afresh from the units that are on, incrementally from
//! those that have flipped, or by the method of Four Russians, whichever is least work. In fixed
//! point all three give the same sums.

use super::chain::Chain;
use super::four_russians::{self, FourRussians};
use super::model::Stack;
use super::rows::{Fixed, Number, Row, Tile};
use super::sparse_sums::{SPAN, SparseSums};
use fearless_simd::dispatch;

/// The bytes of weights that stay in the L1 cache.
const CACHE: usize = 32 << 10;

/// Skips chains in which the whole layer is clamped, unless `even_if_clamped`.
pub(super) fn refresh<W: Fixed>(
    model: &Stack<W>,
    layer: usize,
    chains: &mut [Chain<W>],
    even_if_clamped: bool,
) {
    let words = model.layers[layer].words.clone();
    let wanted = |chain: &&mut Chain<W>| {
        even_if_clamped || chain.clamped[words.clone()].iter().any(|&clamped| clamped != u64::MAX)
    };
    let mut chains: Vec<_> = chains.iter_mut().filter(wanted).collect();
    let selected = dispatch!(model.level, _ => drop_stale_sums(model, layer, &mut chains));
    let tiles: usize = model.feeds(layer).map(|feed| feed.source.len()).sum();
    if selected > tiles * four_russians::work(chains.len()) {
        dispatch!(model.level, _ => by_four_russians(model, layer, &mut chains));
    } else if selected > 0 {
        dispatch!(model.level, _ => by_sparse_sums(model, layer, &mut chains));
    }
}

/// Zeroes the sums that are cheaper to recompute than to update, and counts the rows left to add.
#[inline(always)]
fn drop_stale_sums<W: Fixed>(
    model: &Stack<W>,
    layer: usize,
    chains: &mut [&mut Chain<W>],
) -> usize {
    let mut selected = 0;
    for chain in chains {
        let (mut on, mut flipped) = (0, 0);
        for feed in model.feeds(layer) {
            for word in feed.source {
                on += chain.bits[word].count_ones();
                flipped += (chain.bits[word] ^ chain.summed[feed.side][word]).count_ones();
            }
        }
        if chain.versions[layer] != model.version || on < flipped {
            chain.versions[layer] = model.version;
            chain.sums[model.layers[layer].words.clone()].fill(Row::zero());
            model.feeds(layer).for_each(|feed| chain.summed[feed.side][feed.source].fill(0));
            flipped = on;
        }
        selected += flipped as usize;
    }
    selected
}

#[inline(always)]
fn by_four_russians<W: Fixed>(model: &Stack<W>, layer: usize, chains: &mut [&mut Chain<W>]) {
    // For each word that feeds the layer, its bits in every chain.
    let mut sources = Vec::new();
    for feed in model.feeds(layer) {
        for word in feed.source {
            chains.iter_mut().for_each(|chain| chain.summed[feed.side][word] = chain.bits[word]);
            sources.extend(chains.iter().map(|chain| chain.bits[word]));
        }
    }
    let (mut tables, mut sums) = (FourRussians::new(), vec![Row::zero(); chains.len()]);
    for (target, word) in model.layers[layer].words.clone().enumerate() {
        let tiles = model.feeds(layer).flat_map(|feed| feed.tiles_of(target));
        for (tile, bits) in tiles.zip(sources.chunks(chains.len())) {
            tables.add(tile, bits, &mut sums);
        }
        for (chain, sum) in chains.iter_mut().zip(&mut sums) {
            chain.sums[word] = std::mem::replace(sum, Row::zero());
        }
    }
}

#[inline(always)]
fn by_sparse_sums<W: Fixed>(model: &Stack<W>, layer: usize, chains: &mut [&mut Chain<W>]) {
    // For each span of a feed: where its tiles begin, and the rows that each chain gains and loses.
    let mut spans = Vec::new();
    let mut changes = [(); 2].map(|()| vec![[0; SPAN]; chains.len()]);
    for feed in model.feeds(layer) {
        let count = feed.source.len().div_ceil((CACHE / size_of::<Tile<W>>()).min(SPAN));
        let length = feed.source.len().div_ceil(count);
        for first in feed.source.clone().step_by(length) {
            let source = first..feed.source.end.min(first + length);
            let [gains, losses] = &mut changes;
            for ((chain, gained), lost) in chains.iter_mut().zip(gains).zip(losses) {
                (*gained, *lost) = ([0; SPAN], [0; SPAN]);
                for (place, word) in source.clone().enumerate() {
                    let (now, then) = (chain.bits[word], &mut chain.summed[feed.side][word]);
                    (gained[place], lost[place], *then) = (now & !*then, *then & !now, now);
                }
            }
            let [mut gained, mut lost] = [SparseSums::default(), SparseSums::default()];
            gained.select(&changes[0], source.len());
            lost.select(&changes[1], source.len());
            spans.push((feed.clone(), first - feed.source.start, gained, lost));
        }
    }
    let mut sums = Vec::with_capacity(chains.len());
    for (target, word) in model.layers[layer].words.clone().enumerate() {
        sums.clear();
        sums.extend(chains.iter().map(|chain| chain.sums[word]));
        for (feed, first, gained, lost) in &spans {
            let rows = feed.tiles_of(target)[*first..].as_flattened();
            gained.fold(rows, &mut sums, Number::plus);
            lost.fold(rows, &mut sums, Number::minus);
        }
        chains.iter_mut().zip(&sums).for_each(|(chain, sum)| chain.sums[word] = *sum);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chains::layered::rows::WIDTH;
    use crate::{seed, testing, vector};
    use rand::Rng;

    fn plain_sum<W: Fixed>(model: &Stack<W>, layer: usize, target: usize, bits: &[u64]) -> Row<W> {
        let mut sum = Row::zero();
        for feed in model.feeds(layer) {
            for (tile, word) in feed.tiles_of(target).iter().zip(&bits[feed.source]) {
                for row in (0..WIDTH).filter(|row| word >> row & 1 == 1) {
                    sum.merge(&tile[row], W::plus);
                }
            }
        }
        sum
    }

    /// Each method starts from the sums that the other left.
    fn ways_agree<W: Fixed + PartialEq>(model: &Stack<W>) {
        let random = &mut seed::stream(1, 0);
        let mut chains: Vec<_> = (0..5).map(|_| Chain::new(model, random)).collect();
        let chains = &mut chains.iter_mut().collect::<Vec<_>>();
        for dense in [false, false, true, false, true, true] {
            for (bits, padding) in
                chains.iter_mut().flat_map(|chain| chain.bits.iter_mut().zip(&model.padding))
            {
                *bits ^= random.next_u64() & random.next_u64() & !padding;
            }
            for layer in 0..model.layers.len() {
                drop_stale_sums(model, layer, chains);
                match dense {
                    true => dispatch!(model.level, _ => by_four_russians(model, layer, chains)),
                    false => dispatch!(model.level, _ => by_sparse_sums(model, layer, chains)),
                }
                assert_eq!(drop_stale_sums(model, layer, chains), 0);
                for (target, word) in model.layers[layer].words.clone().enumerate() {
                    for chain in &*chains {
                        let plain = plain_sum(model, layer, target, &chain.bits);
                        assert!(chain.sums[word].0 == plain.0, "{:?}, layer {layer}", model.level);
                    }
                }
            }
        }
    }

    #[test]
    fn sparse_and_dense_sums_equal_the_plain_ones_at_every_width() {
        let machine = testing::stack(&[300, 70, 130], 0.5, 1);
        for level in vector::levels() {
            ways_agree(&Stack::<i16>::new(&machine, None, level));
            ways_agree(&Stack::<i32>::new(&machine, None, level));
        }
    }
}
