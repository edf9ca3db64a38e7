//! Brings a batch's sums of rows up to date: by the units that are on, by those that have flipped
//! since, or four rows at a time, whichever is least work. All three give the same sums.

use super::chain::Chain;
use super::fours::{self, Fours};
use super::model::Model;
use super::picks::{Picks, SPAN};
use super::rows::{Number, Row, Tile, Word};
use fearless_simd::dispatch;

/// So many bytes of weights stay in the fastest cache.
const CACHE: usize = 32 << 10;

/// Skips chains in which the whole layer is clamped, unless `even_if_held`.
pub(super) fn refresh<W: Word>(
    model: &Model<W>,
    layer: usize,
    chains: &mut [Chain<W>],
    even_if_held: bool,
) {
    let words = model.layers[layer].words.clone();
    let wanted = |chain: &&mut Chain<W>| {
        even_if_held || chain.held[words.clone()].iter().any(|&held| held != u64::MAX)
    };
    let mut chains: Vec<_> = chains.iter_mut().filter(wanted).collect();
    let picked = dispatch!(model.level, _ => drop_stale_sums(model, layer, &mut chains));
    let tiles: usize = model.feeds(layer).map(|feed| feed.source.len()).sum();
    if picked > tiles * fours::work(chains.len()) {
        dispatch!(model.level, _ => by_fours(model, layer, &mut chains));
    } else if picked > 0 {
        dispatch!(model.level, _ => by_picks(model, layer, &mut chains));
    }
}

/// Empties the sums that are less work to make again, and counts the rows that all sums then lack.
#[inline(always)]
fn drop_stale_sums<W: Word>(model: &Model<W>, layer: usize, chains: &mut [&mut Chain<W>]) -> usize {
    let mut picked = 0;
    for chain in chains {
        let (mut on, mut flipped) = (0, 0);
        for feed in model.feeds(layer) {
            for word in feed.source {
                on += chain.bits[word].count_ones();
                flipped += (chain.bits[word] ^ chain.summed[feed.side][word]).count_ones();
            }
        }
        if chain.editions[layer] != model.edition || on < flipped {
            chain.editions[layer] = model.edition;
            chain.sums[model.layers[layer].words.clone()].fill(Row::zero());
            model.feeds(layer).for_each(|feed| chain.summed[feed.side][feed.source].fill(0));
            flipped = on;
        }
        picked += flipped as usize;
    }
    picked
}

#[inline(always)]
fn by_fours<W: Word>(model: &Model<W>, layer: usize, chains: &mut [&mut Chain<W>]) {
    // For each word that feeds the layer, its bits in every chain.
    let mut sources = Vec::new();
    for feed in model.feeds(layer) {
        for word in feed.source {
            chains.iter_mut().for_each(|chain| chain.summed[feed.side][word] = chain.bits[word]);
            sources.extend(chains.iter().map(|chain| chain.bits[word]));
        }
    }
    let (mut fours, mut sums) = (Fours::new(), vec![Row::zero(); chains.len()]);
    for (target, word) in model.layers[layer].words.clone().enumerate() {
        let tiles = model.feeds(layer).flat_map(|feed| feed.tiles_of(target));
        for (tile, bits) in tiles.zip(sources.chunks(chains.len())) {
            fours.add(tile, bits, &mut sums);
        }
        for (chain, sum) in chains.iter_mut().zip(&mut sums) {
            chain.sums[word] = std::mem::replace(sum, Row::zero());
        }
    }
}

#[inline(always)]
fn by_picks<W: Word>(model: &Model<W>, layer: usize, chains: &mut [&mut Chain<W>]) {
    // For each stretch of a feed: where its tiles begin, and the rows that each chain gains and loses.
    let mut stretches = Vec::new();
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
            let [mut gained, mut lost] = [Picks::default(), Picks::default()];
            gained.choose(&changes[0], source.len());
            lost.choose(&changes[1], source.len());
            stretches.push((feed.clone(), first - feed.source.start, gained, lost));
        }
    }
    let mut sums = Vec::with_capacity(chains.len());
    for (target, word) in model.layers[layer].words.clone().enumerate() {
        sums.clear();
        sums.extend(chains.iter().map(|chain| chain.sums[word]));
        for (feed, first, gained, lost) in &stretches {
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

    fn plain_sum<W: Word>(model: &Model<W>, layer: usize, target: usize, bits: &[u64]) -> Row<W> {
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

    /// Each way goes on from what the other left.
    fn ways_agree<W: Word + PartialEq>(model: &Model<W>) {
        let random = &mut seed::stream(1, 0);
        let mut chains: Vec<_> = (0..5).map(|_| Chain::new(model, random)).collect();
        let chains = &mut chains.iter_mut().collect::<Vec<_>>();
        for in_fours in [false, false, true, false, true, true] {
            for (bits, padding) in
                chains.iter_mut().flat_map(|chain| chain.bits.iter_mut().zip(&model.padding))
            {
                *bits ^= random.next_u64() & random.next_u64() & !padding;
            }
            for layer in 0..model.layers.len() {
                drop_stale_sums(model, layer, chains);
                match in_fours {
                    true => dispatch!(model.level, _ => by_fours(model, layer, chains)),
                    false => dispatch!(model.level, _ => by_picks(model, layer, chains)),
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
    fn picks_and_fours_give_the_plain_sums_at_every_width() {
        let machine = testing::stack(&[300, 70, 130], 0.5, 1);
        for level in vector::levels() {
            ways_agree(&Model::<i16>::new(&machine, None, level));
            ways_agree(&Model::<i32>::new(&machine, None, level));
        }
    }
}
