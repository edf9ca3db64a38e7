//! Persistent contrastive divergence, PCD (Younes 1989; Tieleman 2008): the negative phase comes from
//! chains that go on from step to step. They may be tempered (Desjardins et al. 2010).

use super::Jumps;
use crate::chains::{self, BATCH, Chains};
use crate::equilibrium::Tempering;
use crate::learn::plan::GradientPlan;
use crate::machine::Graph;
use crate::statistics::largest;
use crate::{Machine, Result, States, UNKNOWN};

/// The temperatures are spaced anew after every so many steps.
const RESPACING_INTERVAL: usize = 100;

pub(in crate::learn) struct Persistent {
    tempering: Tempering,
    least_sweeps: usize,
    steps_per_sweep: Option<usize>,
}

impl Persistent {
    /// Untempered, in whatever states `chains` have.
    pub fn new(chains: Box<dyn Chains>, plan: &GradientPlan, seed: u64) -> Self {
        let tempering = Tempering::plain(chains, seed);
        Self { tempering, least_sweeps: plan.sweeps, steps_per_sweep: plan.steps_per_sweep }
    }

    /// The sweeps in a step, counted from 0.
    pub fn sweeps(&self, step: usize) -> usize {
        self.least_sweeps.max(self.steps_per_sweep.map_or(0, |steps| step / steps))
    }

    /// The number of chains at β = 1.
    pub fn width(&self) -> usize {
        self.tempering.width()
    }

    /// Offers each of them a jump.
    pub fn jump(&mut self, jumps: &mut Jumps) -> Result<()> {
        let (mut states, count) = (self.states()?, self.tempering.chains.count());
        jumps.apply(&mut states)?;
        let unchanged = vec![UNKNOWN; states.width()];
        (states.len()..count).for_each(|_| states.push(&unchanged));
        self.tempering.chains.set_states(&states);
        Ok(())
    }

    pub fn subtract_means(&mut self, step: usize, sums: &mut [f32]) -> Result<()> {
        self.tempering.advance(self.sweeps(step))?;
        let width = self.tempering.width();
        self.tempering.chains.add_term_sums(&vec![-1.0 / width as f32; width], sums)
    }

    /// Lets the temperatures follow the weights, after so many steps.
    pub fn adapt(&mut self, steps: usize) -> Result<()> {
        if steps.is_multiple_of(RESPACING_INTERVAL) {
            self.tempering.respace()?;
        }
        Ok(())
    }

    /// Goes on with at least `width` chains at each temperature, down to a β at which no field of
    /// the machine holds its unit.
    pub fn temper(&mut self, machine: &Machine, width: usize) -> Result<()> {
        let hottest = 0.2 / largest(&machine.typical_fields());
        self.tempering.add_rungs(width.next_multiple_of(BATCH), hottest)
    }

    /// The states at β = 1.
    pub fn states(&self) -> Result<States> {
        self.tempering.cold_states()
    }

    /// Goes on in siblings of other chains.
    pub fn move_to(&mut self, origin: &dyn Chains, seed: u64) -> Result<()> {
        let chains = &mut self.tempering.chains;
        let states = chains.states(0..chains.count())?;
        *chains = origin.sibling(states.len(), seed)?;
        chains.set_states(&states);
        Ok(())
    }

    pub fn restart_from(&mut self, states: &States) {
        self.tempering.chains.set_states(states);
    }

    /// An exchange costs about as much as a sweep, and so do the sums.
    pub fn work(&self, graph: &Graph, step: usize) -> f64 {
        let passes = self.sweeps(step) * self.tempering.rungs().min(2) + 1;
        passes as f64 * chains::sweep_work(graph) * self.tempering.batches() as f64
    }
}
