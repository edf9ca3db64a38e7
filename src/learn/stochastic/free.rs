//! Term means with every unit running free.

use super::clamped::Clamped;
use super::runs::Runs;
use crate::chains::{Betas, Rule};
use crate::exact::{self, Plan};
use crate::sample::Ladder;
use crate::{Machine, Result, Silent, States, UNKNOWN};

pub(super) enum Free {
    Exact(Plan),
    Runs(Runs),
    /// Chains that go on from step to step (Younes 1989, Tieleman 2008), plain or tempered.
    Persistent {
        ladder: Box<Ladder>,
        sweeps: usize,
    },
    /// So many sweeps from the batch's own rows (Hinton 2002).
    Contrastive {
        sweeps: usize,
    },
}

impl Free {
    /// `machine` is read only by the exact kind and by runs.
    pub fn subtract_means(
        &mut self,
        machine: &Machine,
        clamped: &mut Clamped,
        sums: &mut [f32],
    ) -> Result<()> {
        let all_free = || States::filled(1, machine.units().len(), UNKNOWN);
        match (self, clamped) {
            (Self::Exact(plan), _) => {
                let means = plan.means(machine, &exact::all_free(machine.graph()), &Silent)?;
                sums.iter_mut()
                    .zip(means.terms(machine))
                    .for_each(|(sum, mean)| *sum -= mean as f32);
            }
            (Self::Runs(runs), _) => runs.add_means(machine, &all_free(), -1.0, sums),
            (Self::Persistent { ladder, sweeps }, _) => {
                ladder.advance(*sweeps).expect("device");
                let width = ladder.width();
                ladder
                    .chains
                    .add_term_sums(&vec![-1.0 / width as f32; width], sums)
                    .expect("device");
            }
            (Self::Contrastive { sweeps }, Clamped::Batches(batches)) => {
                let chains = &mut batches.chains;
                chains.sweep(Rule::HeatBath, Betas::unit(1));
                chains.set_states(&all_free());
                chains.sweep(Rule::HeatBath, Betas::unit(*sweeps));
                chains
                    .add_term_sums(
                        &batches.weights.iter().map(|weight| -weight).collect::<Vec<_>>(),
                        sums,
                    )
                    .expect("device");
            }
            (Self::Contrastive { .. }, _) => {
                unreachable!("contrastive divergence is given batches")
            }
        }
        Ok(())
    }
}
