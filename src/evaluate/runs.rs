//! Runs of annealed importance sampling along a path, forward and in reverse, in independent groups.

use super::path::Path;
use crate::chains::{
    self, BATCH, Betas, Chains, Lazy, Precision, ReferenceDistribution, Rule, Setup,
};
use crate::run::job::Job;
use crate::statistics::{relative_weights, resample, variance};
use crate::vector::add_multiple;
use crate::{Device, Error, Machine, Observer, Result, States, seed};
use rand::RngExt;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::sync::{Arc, MutexGuard};

/// The fewest forward runs in a group, and the most groups.
pub(super) const GROUP: usize = 2 * BATCH;
const MOST_GROUPS: usize = 64;

#[derive(Serialize, Deserialize)]
pub(crate) struct Runs<'a> {
    machine: Cow<'a, Machine>,
    base: ReferenceDistribution,
    /// Where reverse runs start; their unknown cells are drawn first.
    rows: Option<Cow<'a, States>>,
    device: Device,
    /// Runs go to a machine that may be rounded for speed; one last step leads to the true one.
    #[serde(skip)]
    origins: Lazy<[Box<dyn Chains>; 2]>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Group {
    path: Arc<Path>,
    first: usize,
    count: usize,
    seed: u64,
}

/// The runs' log weights, and the variance that each stretch of the path added to them.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Weights {
    pub forward: Vec<f64>,
    pub reverse: Vec<f64>,
    pub variances: Vec<f64>,
}

impl<'a> Runs<'a> {
    pub fn new(
        machine: &'a Machine,
        base: ReferenceDistribution,
        rows: Option<&'a States>,
        device: Device,
    ) -> Self {
        Self {
            machine: Cow::Borrowed(machine),
            base,
            rows: rows.map(Cow::Borrowed),
            device,
            origins: Lazy::default(),
        }
    }

    /// So many runs forward, and half as many in reverse.
    pub(super) fn along(
        &self,
        path: &Path,
        count: usize,
        random: &mut seed::Random,
        observer: &dyn Observer,
    ) -> Result<Weights> {
        let size = self.device.chains_per_task(count.div_ceil(MOST_GROUPS).next_multiple_of(GROUP));
        let path = Arc::new(path.clone());
        let group = |first: usize| Group {
            path: path.clone(),
            first,
            count: size.min(count - first),
            seed: random.random(),
        };
        if observer.workers().is_none() {
            drop(self.origins());
        }
        let mut all = Weights::default();
        for group in
            self.spread(&(0..count).step_by(size).map(group).collect::<Vec<_>>(), observer)?
        {
            all.variances.resize(group.variances.len(), 0.0);
            add_multiple(&mut all.variances, group.forward.len() as f64, &group.variances);
            all.forward.extend(group.forward);
            all.reverse.extend(group.reverse);
        }
        Ok(all)
    }

    fn origins(&self) -> MutexGuard<'_, [Box<dyn Chains>; 2]> {
        self.origins.get(|| {
            let setup =
                Setup { base: Some(self.base.clone()), device: self.device, ..Setup::default() };
            let precise = chains::start(&self.machine, 1, &setup).expect("device");
            let rough =
                chains::start(&self.machine, 1, &Setup { precision: Precision::Rough, ..setup })
                    .expect("device");
            let alike =
                rough.summed_out() == precise.summed_out() && !rough.summed_out().is_empty();
            [if alike { rough } else { precise.sibling(1, 0).expect("device") }, precise]
        })
    }

    fn chains(&self, precise: bool, count: usize, seed: u64) -> Box<dyn Chains> {
        self.origins()[usize::from(precise)].sibling(count, seed).expect("device")
    }

    fn weigh(
        &self,
        Group { path, first, count, seed }: &Group,
        observer: &dyn Observer,
    ) -> Result<Weights> {
        let (count, mut random) = (*count, seed::stream(*seed, 0));
        let mut chains = self.chains(false, count, random.random());
        chains.set_states(&self.base.draw(count, random.random()));
        let (mut forward, mut variances) = (vec![self.base.log_z(); count], Vec::new());
        for stretch in path.stretches() {
            let mut gains = vec![0.0; count];
            stretch
                .into_iter()
                .try_for_each(|at| step(&mut *chains, path, at, at + 1, &mut gains, observer))?;
            variances.push(variance(&gains));
            add_multiple(&mut forward, 1.0, &gains);
        }
        add_multiple(&mut forward, 1.0, &self.rounding(&mut *chains));

        let mut back = self.chains(false, count.div_ceil(2), random.random());
        match &self.rows {
            Some(rows) => {
                back.clamp(&States::from_rows(
                    rows.width(),
                    rows.rows().cycle().skip(first / 2).take(back.count()),
                ));
                back.sweep(Rule::HeatBath, Betas::unit(10));
                back.set_states(&back.states(0..back.count()).expect("device"));
            }
            None => {
                let ends = chains.states(0..count).expect("device");
                let picks = resample(&relative_weights(&forward), back.count(), random.random());
                back.set_states(&States::from_rows(
                    ends.width(),
                    picks.iter().map(|&pick| ends.row(pick)),
                ));
            }
        }
        back.sweep(Rule::HeatBath, Betas::unit(path.steps().div_ceil(20).min(500)));
        let mut reverse = vec![-self.base.log_z(); back.count()];
        add_multiple(&mut reverse, -1.0, &self.rounding(&mut *back));
        for (stretch, added) in path.stretches().zip(&mut variances).rev() {
            let mut gains = vec![0.0; back.count()];
            stretch
                .rev()
                .try_for_each(|at| step(&mut *back, path, at + 1, at, &mut gains, observer))?;
            // Where forward runs miss a change of phase, reverse runs still show it.
            *added += variance(&gains);
            add_multiple(&mut reverse, 1.0, &gains);
        }
        Ok(Weights { forward, reverse, variances })
    }

    /// What each chain's log weight gains from the rounded machine to the true one.
    fn rounding(&self, chains: &mut dyn Chains) -> Vec<f64> {
        let mut precise = self.chains(true, chains.count(), 0);
        precise.set_states(&chains.states(0..chains.count()).expect("device"));
        let mut gains = precise.log_weights(&[1.0]).expect("device");
        add_multiple(&mut gains, -1.0, &chains.log_weights(&[1.0]).expect("device"));
        gains
    }
}

impl Job for Runs<'_> {
    const NAME: &'static str = "importance runs";
    type Task = Group;
    type Outcome = Weights;

    fn perform(&self, group: &Group, observer: &dyn Observer) -> Result<Weights> {
        self.device.run(|| self.weigh(group, observer))
    }
}

fn step(
    chains: &mut dyn Chains,
    path: &Path,
    from: usize,
    to: usize,
    log_weights: &mut [f64],
    observer: &dyn Observer,
) -> Result<()> {
    let [before, after] =
        [from, to].map(|step| chains.log_weights(&path.betas[step..=step]).expect("device"));
    for ((sum, before), after) in log_weights.iter_mut().zip(before).zip(after) {
        *sum += after - before;
    }
    chains.sweep(Rule::HeatBath, Betas::PerSweep(&path.betas[to..=to]));
    let along = to as f64 / path.steps() as f64;
    let fraction = if to > from { along / 1.5 } else { 1.0 - along / 3.0 };
    if observer.stops("estimating log Z", fraction, None) {
        Err(Error::Interrupted)
    } else {
        Ok(())
    }
}
