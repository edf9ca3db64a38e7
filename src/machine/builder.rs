//! Makes a machine from terms given one at a time.

use super::shapes::all_pairs;
use super::slots::Layout;
use super::{Block, Graph, Literal, Machine, Unit};
use crate::Result;

/// Collects terms in any order; repeats add up, and dense patterns become dense blocks.
///
/// ```
/// use heatbath::machine::{Builder, Spelling, Unit};
///
/// // E(x) = −x₁x₂
/// let mut builder = Builder::new(Unit::numbered(2, &Spelling::spins()));
/// builder.add(&[0, 1], 1.0);
/// assert_eq!(builder.build()?.energy(&[1, 1]), -1.0);
/// # Ok::<(), heatbath::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Builder {
    units: Vec<Unit>,
    layout: Layout,
    offset: f64,
    biases: Vec<f64>,
    pairs: Vec<([u32; 2], f64)>,
    products: Vec<(Vec<u32>, f64)>,
    clauses: Vec<(Vec<Literal>, f64)>,
}

impl Builder {
    /// Starts with no terms.
    pub fn new(units: Vec<Unit>) -> Self {
        let layout = Layout::new(&units);
        let biases = vec![0.0; layout.start(units.len()) as usize];
        Self {
            units,
            layout,
            offset: 0.0,
            biases,
            pairs: Vec::new(),
            products: Vec::new(),
            clauses: Vec::new(),
        }
    }

    /// The slot of a categorical unit's state, or a binary unit's only one.
    pub fn slot(&self, unit: usize, state: u8) -> u32 {
        self.layout.start(unit) + u32::from(state) * u32::from(self.units[unit].is_categorical())
    }

    /// Adds `−weight · Π x` to the energy, over some [slots](Graph::slots), which are the units' own
    /// numbers where all are binary. A binary unit named twice cancels, since x² = 1; two states of
    /// one unit never hold together; and no slots at all make a constant.
    ///
    /// # Panics
    /// If a slot does not exist.
    pub fn add(&mut self, slots: &[u32], weight: f64) -> &mut Self {
        assert!(slots.iter().all(|&slot| (slot as usize) < self.biases.len()), "no such unit");
        let same_unit = |a: u32, b: u32| self.layout.unit_of(a) == self.layout.unit_of(b);
        match *slots {
            [] => self.offset -= weight,
            [slot] => self.biases[slot as usize] += weight,
            [a, b] if !same_unit(a, b) => self.pairs.push(([a.min(b), a.max(b)], weight)),
            _ => {
                let mut sorted = slots.to_vec();
                sorted.sort_unstable();
                let stays = |run: &&[u32]| run.len() % 2 == 1 || self.layout.is_indicator(run[0]);
                let left: Vec<u32> =
                    sorted.chunk_by(|a, b| a == b).filter(stays).map(|run| run[0]).collect();
                if left.windows(2).any(|pair| same_unit(pair[0], pair[1])) {
                    return self;
                }
                if left.len() < 3 {
                    return self.add(&left, weight);
                }
                self.products.push((left, weight));
            }
        }
        self
    }

    /// Adds `cost` to the energy of states in which none of the literals holds. The units must be binary. A clause of up to
    /// two literals becomes plain terms.
    ///
    /// # Panics
    /// If a unit does not exist.
    pub fn add_clause(&mut self, literals: &[Literal], cost: f64) -> &mut Self {
        let mut clause = literals.to_vec();
        clause.sort_unstable();
        clause.dedup();
        let sign = |literal: Literal| crate::states::spin(literal.state);
        match clause[..] {
            _ if clause.windows(2).any(|pair| pair[0].unit == pair[1].unit) => self,
            [] => self.add_offset(cost),
            [a] => self.add_offset(cost / 2.0).add(&[a.unit], sign(a) * cost / 2.0),
            [a, b] => {
                self.add_offset(cost / 4.0).add(&[a.unit, b.unit], -sign(a) * sign(b) * cost / 4.0);
                self.add(&[a.unit], sign(a) * cost / 4.0).add(&[b.unit], sign(b) * cost / 4.0)
            }
            _ => {
                assert!(
                    clause.iter().all(|literal| (literal.unit as usize) < self.units.len()),
                    "no such unit"
                );
                self.clauses.push((clause, cost));
                self
            }
        }
    }

    /// Adds a constant to the energy.
    pub fn add_offset(&mut self, energy: f64) -> &mut Self {
        self.offset += energy;
        self
    }

    /// The machine, or what is wrong with it.
    pub fn build(mut self) -> Result<Machine> {
        // One word compares faster than two, and leaves the merge nothing to sort.
        self.pairs.sort_by_key(|&([a, b], _)| (u64::from(a) << 32) | u64::from(b));
        let (edges, couplings) = merge_repeats(self.pairs);
        let (products, product_weights) = merge_repeats(self.products);
        let complete = all_pairs(&self.layout, self.units.len());
        let is_complete = edges.len() == complete.iter().map(Block::term_count).sum::<usize>();
        let mut blocks = layers(&edges, &self.layout)
            .or(is_complete.then_some(complete))
            .unwrap_or(vec![Block::Edges(edges)]);
        blocks.push(Block::Products(products));
        let weights = [self.biases, couplings, product_weights].concat();
        Machine::new(Graph::new(self.units, blocks)?, weights, self.offset)?
            .with_clauses(self.clauses)
    }
}

fn merge_repeats<K: Ord>(mut terms: Vec<(K, f64)>) -> (Vec<K>, Vec<f64>) {
    terms.sort_by(|a, b| a.0.cmp(&b.0));
    terms.dedup_by(|later, first| {
        let same = later.0 == first.0;
        if same {
            first.1 += later.1;
        }
        same
    });
    terms.into_iter().unzip()
}

/// The sorted edges as a stack of layers of whole units, in the same order.
fn layers(edges: &[[u32; 2]], layout: &Layout) -> Option<Vec<Block>> {
    let mut below = 0..edges.first()?[1];
    let mut blocks = Vec::new();
    let mut rest = edges;
    while !rest.is_empty() {
        let width = rest.iter().take_while(|edge| edge[0] == below.start).count();
        let above = below.end..below.end + width as u32;
        let pairs = below.clone().flat_map(|i| above.clone().map(move |j| [i, j]));
        let count = below.len() * width;
        let is_last = |slot: u32| layout.start(layout.unit_of(slot) + 1) == slot + 1;
        let whole = is_last(below.end - 1) && is_last(above.end - 1);
        if width == 0 || !whole || !rest.iter().take(count).copied().eq(pairs) {
            return None;
        }
        rest = &rest[count..];
        blocks.push(Block::Between(below, above.clone()));
        below = above;
    }
    // A path is a stack of one-unit layers, but nothing is gained by seeing it so.
    (blocks.len() * 4 <= edges.len().max(4)).then_some(blocks)
}
