//! A stack of layers, with its weights in tiles of fixed-point words.

use super::rows::{Fixed, Row, Tile, WIDTH, transpose};
use crate::chains::ReferenceDistribution;
use crate::{Machine, vector};
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use rayon::prelude::*;
use std::ops::Range;

/// Each layer begins a new word of state bits.
pub(super) struct Layer {
    pub units: Range<usize>,
    pub words: Range<usize>,
}

/// The weights between two layers. In each copy, the tiles that feed one word are adjacent.
pub(super) struct Couplings<W> {
    pub terms: Range<usize>,
    /// A row for each lower unit.
    up: Vec<Tile<W>>,
    /// A row for each upper unit.
    down: Vec<Tile<W>>,
}

/// The input to a layer from one of its two neighbours.
#[derive(Clone)]
pub(super) struct Feed<'a, W> {
    /// 0 from below, and 1 from above.
    pub side: usize,
    tiles: &'a [Tile<W>],
    pub source: Range<usize>,
}

impl<'a, W> Feed<'a, W> {
    /// What feeds one word of the other layer: a tile for each word of the source.
    #[inline(always)]
    pub fn tiles_of(&self, target: usize) -> &'a [Tile<W>] {
        &self.tiles[target * self.source.len()..][..self.source.len()]
    }
}

/// A field is `size · (baseline + step · Σ row)`, over the neighbours that are on. The rounded
/// weights are used everywhere, so that fields and energies agree exactly.
pub(super) struct Stack<W> {
    pub layers: Vec<Layer>,
    pub links: Vec<Couplings<W>>,
    /// Keeps the f32 numbers in range, whatever the scale of the weights.
    pub size: f64,
    pub step: f32,
    pub baselines: Vec<Row<f32>>,
    /// The sum of all couplings.
    pub coupling_sum: f64,
    pub reference: Vec<Row<f32>>,
    /// The bits of each word that stand for no unit.
    pub padding: Vec<u64>,
    pub offset: f64,
    /// Counts changes of weights, from 1.
    pub version: u64,
    pub level: Level,
    pub sweep_work: f64,
}

impl<W: Fixed> Stack<W> {
    pub fn new(machine: &Machine, reference: Option<&ReferenceDistribution>, level: Level) -> Self {
        let graph = machine.graph();
        let (mut layers, mut padding) = (Vec::new(), Vec::new());
        for units in graph.layers().expect("the graph is a stack of layers") {
            let first = padding.len();
            let left = units.clone().step_by(WIDTH).map(|unit| (units.end - unit).min(WIDTH));
            padding.extend(left.map(|count| u64::MAX.unbounded_shl(count as u32)));
            layers.push(Layer { units, words: first..padding.len() });
        }
        let link = |((_, terms), pair): ((_, Range<usize>), &[Layer])| {
            let tiles = vec![[Row::zero(); WIDTH]; pair[0].words.len() * pair[1].words.len()];
            Couplings { terms, up: tiles.clone(), down: tiles }
        };
        let size =
            machine.weights().iter().fold(f64::MIN_POSITIVE, |top, weight| top.max(weight.abs()));
        let mut model = Self {
            links: graph.numbered_blocks().zip(layers.windows(2)).map(link).collect(),
            layers,
            size,
            step: 1.0,
            baselines: Vec::new(),
            coupling_sum: 0.0,
            reference: vec![Row::zero(); padding.len()],
            padding,
            offset: machine.offset(),
            version: 0,
            level,
            sweep_work: super::sweep_work(graph),
        };
        if let Some(reference) = reference {
            model.reference = model.in_rows(&vector::singles(reference.biases()));
        }
        let scaled: Vec<_> =
            machine.weights().iter().map(|weight| (weight / size) as f32).collect();
        model.load(&scaled);
        model
    }

    pub fn unit_count(&self) -> usize {
        self.layers[self.layers.len() - 1].units.end
    }

    /// The units of each word.
    pub fn word_units(&self) -> impl Iterator<Item = Range<usize>> {
        self.layers.iter().flat_map(|Layer { units, .. }| {
            units.clone().step_by(WIDTH).map(|first| first..units.end.min(first + WIDTH))
        })
    }

    fn in_rows(&self, numbers: &[f32]) -> Vec<Row<f32>> {
        self.word_units().map(|units| Row::padded(&numbers[units])).collect()
    }

    /// What feeds a layer from below and from above.
    #[inline(always)]
    pub fn feeds(&self, layer: usize) -> impl Iterator<Item = Feed<'_, W>> {
        let feed = |side, tiles, source: usize| Feed {
            side,
            tiles,
            source: self.layers[source].words.clone(),
        };
        let from_below =
            layer.checked_sub(1).map(|below| feed(0, &self.links[below].up[..], below));
        let from_above = self.links.get(layer).map(|link| feed(1, &link.down[..], layer + 1));
        from_below.into_iter().chain(from_above)
    }

    /// Takes weights in units of `size`.
    pub fn load(&mut self, weights: &[f32]) {
        let (level, units) = (self.level, self.unit_count());
        let mut totals = vec![[0.0; 2]; units];
        for (link, pair) in self.links.iter().zip(self.layers.windows(2)) {
            let columns = pair[1].units.len();
            let bands = weights[link.terms.clone()].par_chunks(WIDTH * columns);
            let bands = bands.zip(totals[pair[0].units.clone()].par_chunks_mut(WIDTH));
            let of_band =
                |(band, totals)| dispatch!(level, simd => add_up_band(simd, band, columns, totals));
            for [sums, sizes] in bands.map(of_band).collect::<Vec<_>>() {
                for ((total, sum), size) in
                    totals[pair[1].units.clone()].iter_mut().zip(sums).zip(sizes)
                {
                    *total = [total[0] + f64::from(sum), total[1] + f64::from(size)];
                }
            }
        }
        // Twice the larger of a unit's positive and negative totals bounds its sum of rows.
        let bound = totals.iter().fold(1e-20, |top: f64, [sum, size]| top.max(size + sum.abs()));
        let links = self.layers.iter().map(|layer| layer.units.len()).max().unwrap_or(0);
        self.step = bound as f32 / (W::LARGEST - links as f32);
        self.coupling_sum = totals.iter().map(|[sum, _]| sum / 2.0).sum();
        let baselines =
            weights.iter().zip(totals).map(|(&bias, [sum, _])| (f64::from(bias) - sum) as f32);
        self.baselines = self.in_rows(&baselines.collect::<Vec<_>>());

        let gain = 2.0 / self.step;
        for (link, pair) in self.links.iter_mut().zip(self.layers.windows(2)) {
            let (columns, tiles) = (pair[1].units.len(), pair[1].words.len());
            let bands = weights[link.terms.clone()].par_chunks(WIDTH * columns);
            let mut ups: Vec<Vec<_>> = pair[0].words.clone().map(|_| Vec::new()).collect();
            for (tile, band) in link.up.iter_mut().zip((0..ups.len()).cycle()) {
                ups[band].push(tile);
            }
            let bands = bands.zip(ups).zip(link.down.par_chunks_mut(tiles));
            bands.for_each(|((band, up), down)| dispatch!(level, _ => tile_band(band, columns, gain, up, down)));
        }
        self.version += 1;
    }
}

/// Adds each row's sum and absolute sum to its totals, and returns those of the columns.
#[inline(always)]
fn add_up_band<S: Simd>(
    simd: S,
    band: &[f32],
    columns: usize,
    totals: &mut [[f64; 2]],
) -> [Vec<f32>; 2] {
    let (mut sums, mut sizes) = (vec![0.0; columns], vec![0.0; columns]);
    for (row, total) in band.chunks_exact(columns).zip(totals) {
        for ((sum, size), weight) in sums.iter_mut().zip(&mut sizes).zip(row) {
            *sum += weight;
            *size += weight.abs();
        }
        let (whole, rest) = row.as_chunks::<16>();
        let [mut sum, mut size] = [f32x16::splat(simd, 0.0); 2];
        for weights in whole {
            sum += f32x16::from_slice(simd, weights);
            size += f32x16::from_slice(simd, weights).abs();
        }
        total[0] += f64::from(sum.reduce_sum() + rest.iter().sum::<f32>());
        total[1] +=
            f64::from(size.reduce_sum() + rest.iter().map(|weight| weight.abs()).sum::<f32>());
    }
    [sums, sizes]
}

#[inline(always)]
fn tile_band<W: Fixed>(
    band: &[f32],
    columns: usize,
    gain: f32,
    mut up: Vec<&mut Tile<W>>,
    down: &mut [Tile<W>],
) {
    for (row, weights) in band.chunks_exact(columns).enumerate() {
        let (whole, rest) = weights.as_chunks::<WIDTH>();
        for (tile, weights) in up.iter_mut().zip(whole) {
            tile[row].round(weights, gain);
        }
        if let Some(tile) = up.get_mut(whole.len()) {
            tile[row].round(rest, gain);
        }
    }
    let mut spare = [Row::zero(); WIDTH];
    for (up, down) in up.iter().zip(down) {
        transpose(up, down, &mut spare);
    }
}
