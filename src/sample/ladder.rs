//! Chains at a ladder of temperatures that exchange states: non-reversible parallel tempering,
//! with rungs spaced for equal rejection (Syed, Bouchard-Côté, Deligiannidis and Doucet 2022).
//!
//! A ladder of one rung is plain sweeps.

use crate::chains::{BATCH, Betas, Chains, Rule};
use crate::{States, seed};
use rand::{Rng, RngExt};

const MAX_RUNGS: usize = 128;

pub(crate) struct Ladder {
    /// Rung after rung, from β = 1 down.
    pub chains: Box<dyn Chains>,
    betas: Vec<f64>,
    clamps: States,
    /// Whether each chain's state has been at β = 0, where it forgot how it began.
    renewed: Vec<bool>,
    /// For each neighbouring pair of rungs, the summed chance of refusal and the number of tries.
    refusals: Vec<[f64; 2]>,
    exchanges: usize,
    random: seed::Random,
}

/// All that it takes to go on from a ladder somewhere else.
#[derive(serde::Serialize, serde::Deserialize)]
pub(super) struct Snapshot {
    betas: Vec<f64>,
    clamps: States,
    states: States,
}

impl Snapshot {
    /// The ladder, on so many chains as `start` is asked for.
    pub fn resume(&self, start: impl FnOnce(usize) -> Box<dyn Chains>, seed: u64) -> Ladder {
        let mut ladder = Ladder::plain(start(self.states.len()), self.clamps.row(0), seed);
        (ladder.betas, ladder.refusals) =
            (self.betas.clone(), vec![[0.0; 2]; self.betas.len() - 1]);
        ladder.restart_from(&self.states);
        ladder
    }
}

impl Ladder {
    pub(super) fn snapshot(&self) -> Snapshot {
        Snapshot {
            betas: self.betas.clone(),
            clamps: self.clamps.clone(),
            states: self.chains.states(0..self.chains.count()).expect("device"),
        }
    }

    /// One rung, with `clamps` held in every chain.
    pub fn plain(mut chains: Box<dyn Chains>, clamps: &[u8], seed: u64) -> Self {
        let clamps = States::from_rows(clamps.len(), [clamps]);
        chains.clamp(&clamps);
        let renewed = vec![false; chains.count()];
        let random = seed::stream(seed, 0);
        Self {
            chains,
            betas: vec![1.0],
            clamps,
            renewed,
            refusals: Vec::new(),
            exchanges: 0,
            random,
        }
    }

    /// The number of chains on a rung.
    pub fn width(&self) -> usize {
        self.chains.count() / self.betas.len()
    }

    pub fn rungs(&self) -> usize {
        self.betas.len()
    }

    pub fn batches(&self) -> usize {
        self.chains.count().div_ceil(BATCH)
    }

    /// The states at β = 1.
    pub fn cold_states(&self) -> States {
        self.chains.states(0..self.width()).expect("device")
    }

    /// The share of the states at β = 1 that have been at β = 0.
    pub fn renewed_share(&self) -> f64 {
        let cold = &self.renewed[..self.width()];
        cold.iter().filter(|&&renewed| renewed).count() as f64 / cold.len() as f64
    }

    /// Sweeps every rung, with an exchange between neighbours before each sweep.
    pub fn advance(&mut self, sweeps: usize) {
        if self.rungs() == 1 {
            return self.chains.sweep(Rule::HeatBath, Betas::unit(sweeps));
        }
        let betas = self.for_batches(&self.betas);
        for _ in 0..sweeps {
            // Exchange comes first, since it leaves summed-out units stale until they are redrawn.
            self.exchange();
            self.chains.sweep(Rule::HeatBath, Betas::PerBatch(&betas, 1));
            let hottest = self.renewed.len() - self.width();
            self.renewed[hottest..].fill(true);
        }
    }

    fn for_batches(&self, betas: &[f64]) -> Vec<f64> {
        betas.iter().flat_map(|&beta| std::iter::repeat_n(beta, self.width() / BATCH)).collect()
    }

    fn exchange(&mut self) {
        let width = self.width();
        let colder_rungs = (self.exchanges % 2..self.rungs() - 1).step_by(2);
        self.exchanges += 1;
        let mut crossed = self.betas.clone();
        colder_rungs.clone().for_each(|rung| crossed.swap(rung, rung + 1));
        let [own, crossed] = [self.for_batches(&self.betas), self.for_batches(&crossed)]
            .map(|betas| self.chains.log_weights(&betas).expect("device"));
        let mut parents: Vec<usize> = (0..own.len()).collect();
        for rung in colder_rungs {
            for (cold, hot) in
                (rung * width..(rung + 1) * width).map(|chain| (chain, chain + width))
            {
                let chance = (crossed[cold] - own[cold] + crossed[hot] - own[hot]).min(0.0).exp();
                self.refusals[rung][0] += 1.0 - chance;
                self.refusals[rung][1] += 1.0;
                if self.random.random::<f64>() < chance {
                    parents.swap(cold, hot);
                    self.renewed.swap(cold, hot);
                }
            }
        }
        self.chains.select(&parents);
    }

    /// Turns plain chains into a ladder of `width` chains a rung, a multiple of [`BATCH`]. Rungs
    /// fall by equal ratios to `hottest`, and the last is β = 0.
    pub fn raise(&mut self, width: usize, hottest: f64) {
        let steps = (-2.0 * hottest.log2()).clamp(4.0, 48.0) as usize;
        let betas = (0..=steps).map(|step| hottest.min(0.25).powf(step as f64 / steps as f64));
        self.rebuild(betas.chain([0.0]).collect(), width);
    }

    /// Moves the rungs, and changes their number, so that about half of all exchanges succeed.
    pub fn respace(&mut self) {
        if self.exchanges < 2 {
            return;
        }
        let barriers: Vec<f64> =
            self.refusals.iter().map(|[sum, tries]| sum / tries + 1e-3).collect();
        let total: f64 = barriers.iter().sum();
        let gaps = ((2.2 * total).ceil() as usize).clamp(2, MAX_RUNGS - 1);
        let (mut rung, mut passed) = (0, 0.0);
        let inner = (1..gaps).map(|gap| {
            let goal = total * gap as f64 / gaps as f64;
            while passed + barriers[rung] < goal {
                passed += barriers[rung];
                rung += 1;
            }
            self.betas[rung]
                + (self.betas[rung + 1] - self.betas[rung]) * (goal - passed) / barriers[rung]
        });
        self.rebuild([1.0].into_iter().chain(inner).chain([0.0]).collect(), self.width());
    }

    /// Fills each new rung from the nearest old one.
    fn rebuild(&mut self, betas: Vec<f64>, width: usize) {
        let old_width = self.width();
        let mut states = States::filled(0, self.clamps.width(), 0);
        let mut renewed = Vec::new();
        for (rung, beta) in betas.iter().enumerate() {
            let distance = |old: &usize| (self.betas[*old] - beta).abs();
            let nearest =
                (0..self.rungs()).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(0);
            let old =
                self.chains.states(nearest * old_width..(nearest + 1) * old_width).expect("device");
            for chain in (0..width).map(|place| (rung * width + place) % old_width) {
                states.push(old.row(chain));
                renewed.push(self.renewed[nearest * old_width + chain]);
            }
        }
        self.chains = self.chains.sibling(states.len(), self.random.next_u64()).expect("device");
        self.refusals = vec![[0.0; 2]; betas.len() - 1];
        (self.betas, self.renewed, self.exchanges) = (betas, renewed, 0);
        self.restart_from(&states);
    }

    /// Sets the chains to these states, which repeat if they are fewer.
    pub fn restart_from(&mut self, states: &States) {
        self.chains.set_states(states);
        self.chains.clamp(&self.clamps);
    }
}
