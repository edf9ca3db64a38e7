//! Brings a batch's sums of rows up to date: from scratch, or by the units that have flipped since,
//! whichever is less work.

use super::chain::Chain;
use super::model::Model;
use super::picks::{Picks, SPAN};
use super::rows::{Number, Row, Tile, WIDTH, Word};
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
    dispatch!(model.level, _ => catch_up(model, layer, &mut chains));
}

#[inline(always)]
fn catch_up<W: Word>(model: &Model<W>, layer: usize, chains: &mut [&mut Chain<W>]) {
    let (words, feeds) = (model.layers[layer].words.clone(), model.feeds(layer));
    let feeds = || feeds.iter().enumerate().filter_map(|(side, feed)| Some((side, feed.as_ref()?)));
    for chain in &mut *chains {
        let (mut on, mut flipped) = (0, 0);
        for (side, feed) in feeds() {
            for word in feed.source.clone() {
                on += chain.bits[word].count_ones();
                flipped += (chain.bits[word] ^ chain.summed[side][word]).count_ones();
            }
        }
        if chain.editions[layer] != model.edition || on < flipped {
            chain.editions[layer] = model.edition;
            chain.sums[words.clone()].fill(Row::zero());
            feeds().for_each(|(side, feed)| chain.summed[side][feed.source.clone()].fill(0));
        }
    }
    // For each stretch of a feed: where its rows begin, and those that each chain gains and loses.
    let mut stretches = Vec::new();
    let mut changes = [(); 2].map(|()| vec![[0; SPAN]; chains.len()]);
    for (side, feed) in feeds() {
        let count = feed.source.len().div_ceil((CACHE / size_of::<Tile<W>>()).min(SPAN));
        let length = feed.source.len().div_ceil(count);
        for first in feed.source.clone().step_by(length) {
            let source = first..feed.source.end.min(first + length);
            let [gains, losses] = &mut changes;
            for ((chain, gained), lost) in chains.iter_mut().zip(gains).zip(losses) {
                (*gained, *lost) = ([0; SPAN], [0; SPAN]);
                for (place, word) in source.clone().enumerate() {
                    let (now, then) = (chain.bits[word], &mut chain.summed[side][word]);
                    (gained[place], lost[place], *then) = (now & !*then, *then & !now, now);
                }
            }
            let [mut gained, mut lost] = [Picks::default(), Picks::default()];
            gained.choose(&changes[0], source.len());
            lost.choose(&changes[1], source.len());
            if !(gained.is_empty() && lost.is_empty()) {
                stretches.push((feed, first - feed.source.start, gained, lost));
            }
        }
    }
    let mut sums = Vec::with_capacity(chains.len());
    for (target, word) in words.enumerate().filter(|_| !stretches.is_empty()) {
        sums.clear();
        sums.extend(chains.iter().map(|chain| chain.sums[word]));
        for (feed, first, gained, lost) in &stretches {
            let rows = &feed.rows[(target * feed.source.len() + first) * WIDTH..];
            gained.fold(rows, &mut sums, Number::plus);
            lost.fold(rows, &mut sums, Number::minus);
        }
        chains.iter_mut().zip(&sums).for_each(|(chain, sum)| chain.sums[word] = *sum);
    }
}
