//! Deals the rows of two groups out anew.

use crate::learn::defaults::comparison::{LEAST_BLOCKS, block_length};
use crate::table::Design;
use crate::{Error, Result, Setting, Table, message, seed};
use rand::RngExt;
use rand_distr::Hypergeometric;
use serde::{Deserialize, Serialize};

/// The rows of both groups, the first group's first, in pieces that change groups as one.
#[derive(Serialize, Deserialize)]
pub(super) struct Deck {
    pieces: Vec<Piece>,
    /// How many of them are the first group's.
    first: usize,
    /// The length of a block, if the rows are a time series.
    pub block: Option<usize>,
}

/// Consecutive rows, or one row that was counted several times, whose copies may part.
#[derive(Serialize, Deserialize)]
struct Piece {
    rows: usize,
    copies: u64,
}

impl Deck {
    /// A given `block` is used as it is; 1 says that the rows are independent.
    pub fn new(groups: &[Table; 2], names: &[String; 2], block: Option<usize>) -> Result<Self> {
        let lengths = groups.each_ref().map(|own| own.rows().len());
        let found = || groups.iter().filter_map(|own| Design::of(own, None)?.block).max();
        let found = || found().map(|found| block_length(found, lengths[0].min(lengths[1])));
        let block = block.or_else(found).filter(|&block| block > 1);
        let pieces = |place: usize| -> Result<Vec<Piece>> {
            let (group, length) = (&groups[place], lengths[place]);
            let Some(block) = block else {
                let copies = |row| if group.is_sampled() { 1 } else { group.weight(row) as u64 };
                return Ok((0..length).map(|row| Piece { rows: 1, copies: copies(row) }).collect());
            };
            let count = length / block;
            if count < LEAST_BLOCKS {
                let cause = format!(
                    "as a time series, the group {:?} has too few rows: {length}, where {LEAST_BLOCKS} \
                     blocks of {block} are needed; if the rows depend on fewer others, give a shorter ",
                    names[place]
                );
                return Err(Error::invalid(message![cause, Setting::Block]));
            }
            let rows = |at: usize| (at + 1) * length / count - at * length / count;
            Ok((0..count).map(|at| Piece { rows: rows(at), copies: 1 }).collect())
        };
        let (mut all, second) = (pieces(0)?, pieces(1)?);
        let first = all.len();
        all.extend(second);
        Ok(Self { pieces: all, first, block })
    }

    /// The share of each row that is in the first group.
    pub fn observed(&self) -> Vec<f64> {
        self.shares(|place, piece| if place < self.first { piece.copies } else { 0 })
    }

    /// The same after a permutation, in which each group keeps its number of pieces.
    pub fn dealt(&self, random: &mut seed::Random) -> Vec<f64> {
        let copies = |pieces: &[Piece]| pieces.iter().map(|piece| piece.copies).sum::<u64>();
        let (mut left, mut wanted) = (copies(&self.pieces), copies(&self.pieces[..self.first]));
        self.shares(|_, piece| {
            let taken = hypergeometric(left, wanted, piece.copies, random);
            (left, wanted) = (left - piece.copies, wanted - taken);
            taken
        })
    }

    fn shares(&self, mut taken: impl FnMut(usize, &Piece) -> u64) -> Vec<f64> {
        let of_piece = |(place, piece): (usize, &Piece)| {
            std::iter::repeat_n(taken(place, piece) as f64 / piece.copies as f64, piece.rows)
        };
        self.pieces.iter().enumerate().flat_map(of_piece).collect()
    }
}

/// How many of `count` things that are drawn from `all` are among the `marked` ones.
fn hypergeometric(all: u64, marked: u64, count: u64, random: &mut seed::Random) -> u64 {
    // The library's sampler can take time in proportion to `all` where any of the four parts is small.
    const ONE_BY_ONE: u64 = 10_000;
    let (few, many) = (marked.min(count), marked.max(count));
    if all - many < few {
        return few - hypergeometric(all, all - many, few, random);
    }
    let sampler = (few > ONE_BY_ONE).then(|| Hypergeometric::new(all, many, few).ok());
    match sampler.flatten() {
        Some(sampler) => random.sample(sampler),
        None => (0..few).fold(0, |taken, drawn| {
            taken + u64::from(random.random_range(0..all - drawn) < many - taken)
        }),
    }
}
