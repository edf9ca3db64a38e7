//! A machine on the device, which sibling chains share.

use super::context::Context;
use super::kernels::{Kernel, Params};
use super::plan::{self, SweepPlan};
use super::weights::{Planes, Scaling};
use crate::chains::Setup;
use crate::chains::parallel::{read, write};
use crate::machine::Graph;
use crate::{Error, Machine, Result};
use std::sync::{Arc, RwLock};

/// Mesa's software adapter silently ends a thread's loops after 65,535 iterations in all. With at
/// most these numbers of factors, in a field and in a term, no kernel takes so many.
const LONGEST_LOOPS_IN_SOFTWARE: [usize; 2] = [3000, 100];

pub(super) struct GpuModel {
    pub context: Arc<Context>,
    pub graph: Arc<Graph>,
    pub plan: SweepPlan,
    pub group: wgpu::BindGroup,
    pub offset: f64,
    /// The sum of the reference distribution's absolute biases.
    pub reference_bound: f64,
    /// About how many additions a sweep of one chain takes.
    pub sweep_cost: usize,
    /// The parameters that depend only on the graph.
    shape: Params,
    scaling: RwLock<Scaling>,
    weights: wgpu::Buffer,
    clause_weights: Vec<f32>,
    /// Bindings under which the couplings are the output.
    scattering: [wgpu::BindGroup; 2],
}

impl GpuModel {
    pub fn new(context: Arc<Context>, machine: &Machine, setup: &Setup) -> Result<Self> {
        let graph = machine.graph().clone();
        let weight_count = graph.term_count() + graph.clauses().len() + graph.slot_count();
        context.check_size(2 * size_of::<f32>() * weight_count)?;
        let Planes { numbers, scaling, large } = Planes::new(machine, setup);
        let (plan, tables) = plan::lay_out(&graph, !large);
        let too_long = || {
            std::iter::zip(tables.longest_loops(), LONGEST_LOOPS_IN_SOFTWARE)
                .any(|(own, most)| own > most)
        };
        if context.is_software() && too_long() {
            return Err(Error::invalid(format!(
                "this machine has a term too long, or a unit in too many terms, for the software adapter {:?}; use the CPU",
                context.adapter.name
            )));
        }

        let weights = context.filled(&numbers)?;
        let couplings = context
            .storage(size_of_val(&tables.weight_codes[..]) * scaling.field_planes as usize)?;
        let fixed = [
            context.filled(&tables.units)?,
            context.filled(&tables.slots)?,
            context.filled(&tables.panels)?,
            context.filled(&tables.links)?,
            context.filled(&tables.weight_codes)?,
            context.filled(&tables.terms.starts)?,
            context.filled(&tables.terms.items)?,
            weights.clone(),
        ];
        let group_with =
            |last| context.kernels.bind(0, &Vec::from_iter(fixed.iter().chain([last])));
        let unused = &context.storage(0)?;
        let reference = setup.reference.iter().flat_map(|reference| reference.biases());
        let model = Self {
            group: group_with(&couplings),
            scattering: [
                group_with(&weights),
                context.kernels.bind(1, &[unused, unused, unused, unused, &couplings, &weights]),
            ],
            shape: Params {
                tiled: (plan.tiles > 0).into(),
                averaged_slots: plan.averaged.slots.end as u32,
                summed_panels: plan.summed_panels as u32,
                padded_slots: plan.padded_slots as u32,
                weight_count: weight_count as u32,
                coupling_count: tables.weight_codes.len() as u32,
                ..Params::default()
            },
            offset: machine.offset(),
            reference_bound: reference.map(|bias| bias.abs()).sum(),
            sweep_cost: tables.weight_codes.len() + tables.terms.items.len(),
            scaling: RwLock::new(scaling),
            clause_weights: machine.clause_costs().iter().map(|&cost| -cost as f32).collect(),
            weights,
            context,
            graph,
            plan,
        };
        model.scatter_weights().map(|()| model)
    }

    pub fn scaling(&self) -> Scaling {
        *read(&self.scaling)
    }

    /// The parameters that depend on the graph and the weights.
    pub fn params(&self) -> Params {
        let Scaling { field_planes, tolerance, .. } = self.scaling();
        Params { planes: field_planes, tolerance, ..self.shape }
    }

    /// Uploads the weights once; the device copies each to the links or tiles that use it.
    pub fn set_weights(&self, weights: &[f32]) -> Result<()> {
        assert_eq!(weights.len(), self.graph.term_count(), "each term needs a weight");
        self.context.check()?;
        let scaling = self.scaling().replaced_by([weights, &self.clause_weights]);
        *write(&self.scaling) = scaling;
        self.context.write(&self.weights, 0, weights);
        self.context.write(&self.weights, weights.len(), &self.clause_weights);
        self.scatter_weights()
    }

    fn scatter_weights(&self) -> Result<()> {
        let (params, mut encoder) = (self.params(), self.context.encoder());
        let launch = Kernel::ScatterWeights
            .in_threads((params.planes * params.coupling_count) as usize, params);
        self.context.kernels.record(&mut encoder, self.scattering.each_ref(), [launch]);
        self.context.submit(encoder).map(drop)
    }
}

impl Drop for GpuModel {
    /// A driver may crash if the program ends while it works.
    fn drop(&mut self) {
        self.context.wait(None);
    }
}
