//! A machine in single precision, with its units in independent groups.
//!
//! A continuous unit is measured in the standard deviations of its first potential, so that data in any
//! units fits in `f32`.

use crate::Machine;
use crate::chains::ReferenceDistribution;
use crate::machine::{Adjacency, Graph, Kind};
use crate::vector::singles;
use fearless_simd::Level;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// What the kernels need of a unit.
pub(super) struct Site {
    pub kind: Kind,
    pub slots: Range<usize>,
    pub centre: f64,
    /// It is 0 unless the unit is continuous.
    pub precision: f32,
    /// A binomial unit has one for each count.
    pub log_multiplicities: Vec<f32>,
}

/// Units with no coupling between them.
pub(super) struct Group {
    pub units: Vec<usize>,
    pub is_summed_out: bool,
}

/// The couplings of two neighbouring layers, as a matrix with a row for each slot of the lower.
pub(super) struct Dense {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    pub terms: Range<usize>,
}

pub(super) struct Model {
    pub level: Level,
    pub graph: Arc<Graph>,
    pub sites: Vec<Site>,
    /// What one of each slot is in the machine's own units.
    pub deviations: Vec<f64>,
    pub weights: Vec<f32>,
    pub offset: f64,
    /// The reference distribution's biases.
    pub reference: Vec<f32>,
    /// The layers, if the graph is a stack. Otherwise one large group, and each other unit by itself.
    pub groups: Vec<Group>,
    /// One above each layer but the last.
    pub dense: Vec<Dense>,
    /// Whether each slot is in a group that is summed out.
    pub is_summed_out: Vec<bool>,
    /// It counts the changes of weights.
    pub version: u64,
    links: OnceLock<Adjacency<u32>>,
}

impl Model {
    pub fn new(machine: &Machine, reference: Option<&ReferenceDistribution>, level: Level) -> Self {
        let graph = machine.graph().clone();
        let deviation = |slot| machine.potential(graph.unit_of(slot)).precision.sqrt().recip();
        let deviations: Vec<f64> = (0..graph.slot_count() as u32).map(deviation).collect();
        let mut weights = machine.weights().to_vec();
        graph.scale_terms(&deviations, &mut weights);
        let biases = reference.map_or(&[][..], ReferenceDistribution::biases);
        let bias =
            |(slot, own): (usize, &f64)| biases.get(slot).map_or(0.0, |bias| bias * own) as f32;
        let (groups, dense) = match graph.layers() {
            Some(layers) => stack(&graph, layers),
            None => (independent_set(&graph), Vec::new()),
        };
        let mut is_summed_out = vec![false; deviations.len()];
        for group in groups.iter().filter(|group| group.is_summed_out) {
            group.units.iter().for_each(|&unit| is_summed_out[graph.slots(unit)].fill(true));
        }
        Self {
            sites: (0..graph.units().len()).map(|unit| Site::new(machine, unit)).collect(),
            reference: deviations.iter().enumerate().map(bias).collect(),
            weights: singles(&weights),
            offset: machine.offset(),
            version: 0,
            links: OnceLock::new(),
            level,
            graph,
            deviations,
            groups,
            dense,
            is_summed_out,
        }
    }

    /// Takes the terms' weights, and any precisions after them.
    pub fn load(&mut self, parameters: &[f32]) {
        let (weights, precisions) = parameters.split_at(self.weights.len());
        self.weights.copy_from_slice(weights);
        self.graph.scale_terms(&singles(&self.deviations), &mut self.weights);
        for (unit, &precision) in self.graph.real_visible().zip(precisions) {
            let site = &mut self.sites[unit];
            site.precision = precision * self.deviations[site.slots.start].powi(2) as f32;
        }
        self.version += 1;
    }

    /// For each slot, its neighbours and the terms that join it to them.
    pub fn links(&self) -> &Adjacency<u32> {
        self.links.get_or_init(|| Adjacency::of_pairs(&self.graph, |term| term as u32))
    }

    /// The numbers of the groups that are summed out, or of the others.
    pub fn side(&self, is_summed_out: bool) -> impl Iterator<Item = usize> {
        (0..self.groups.len())
            .filter(move |&group| self.groups[group].is_summed_out == is_summed_out)
    }
}

impl Site {
    fn new(machine: &Machine, unit: usize) -> Self {
        let (kind, law) = (machine.units()[unit].kind(), machine.conditional(unit));
        let counts = if let Kind::Binomial(trials) = kind { 0..trials + 1 } else { 0..0 };
        Self {
            kind,
            slots: machine.graph().slots(unit),
            centre: machine.potential(unit).centre,
            precision: f32::from(kind.is_continuous()),
            log_multiplicities: counts.map(|own| law.log_multiplicity(own.into()) as f32).collect(),
        }
    }
}

/// Sums out the even layers or the odd ones, whichever have more real units.
fn stack(graph: &Graph, layers: Vec<Range<usize>>) -> (Vec<Group>, Vec<Dense>) {
    let reals = |parity| {
        let units = layers.iter().skip(parity).step_by(2).flat_map(Clone::clone);
        units.filter(|&unit| graph.units()[unit].kind() == Kind::Real).count()
    };
    let parity = usize::from(reals(1) > reals(0));
    let group = |(depth, layer): (usize, &Range<usize>)| Group {
        units: layer.clone().collect(),
        is_summed_out: depth % 2 == parity,
    };
    let slots =
        |layer: &Range<usize>| graph.slots(layer.start).start..graph.slots(layer.end - 1).end;
    let dense = layers.windows(2).zip(graph.numbered_blocks()).map(|(pair, (_, terms))| Dense {
        rows: slots(&pair[0]),
        columns: slots(&pair[1]),
        terms,
    });
    (layers.iter().enumerate().map(group).collect(), dense.collect())
}

/// Sums out a greedy independent set, which takes real units first.
fn independent_set(graph: &Graph) -> Vec<Group> {
    let (neighbours, count) = (Adjacency::of_units(graph), graph.units().len());
    let (mut order, mut is_taken) = (Vec::from_iter(0..count), vec![false; count]);
    order.sort_by_key(|&unit| graph.units()[unit].kind() != Kind::Real);
    for unit in order {
        is_taken[unit] = neighbours.neighbours(unit).iter().all(|&other| !is_taken[other as usize]);
    }
    let (units, rest): (Vec<_>, Vec<_>) = (0..count).partition(|&unit| is_taken[unit]);
    let alone = rest.into_iter().map(|unit| Group { units: vec![unit], is_summed_out: false });
    [Group { units, is_summed_out: true }].into_iter().chain(alone).collect()
}
