//! Independent anneals along a given schedule, with the last state of every one.

use super::schedule::Cooling;
use crate::chains::{self, BATCH, Chains, Heat, Precision, Rule, Setup};
use crate::sample::MAX_CELLS;
use crate::{Error, Machine, Observer, Result, States, seed};
use rayon::prelude::*;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// The work between two looks at the clock and the observer.
const STRETCH: f64 = 1e7;

/// The inverse temperatures β of an anneal. Where the ends are not given, the weights decide them.
#[derive(Clone, Debug)]
pub enum Schedule {
    /// So many steps of one ratio. Without given ends, the last few are at zero temperature.
    Geometric(usize, Option<[f64; 2]>),
    /// So many steps of one size.
    Linear(usize, Option<[f64; 2]>),
    /// Each step's β.
    Listed(Vec<f64>),
}

impl Schedule {
    /// Its first and last β on a machine, apart from any steps at zero temperature.
    pub fn ends(&self, machine: &Machine) -> [f64; 2] {
        match self {
            Self::Geometric(_, ends) | Self::Linear(_, ends) => {
                ends.unwrap_or_else(|| Cooling::of(machine).ends())
            }
            Self::Listed(betas) => [betas.first(), betas.last()].map(|end| *end.unwrap_or(&0.0)),
        }
    }

    fn steps(&self) -> usize {
        match self {
            Self::Geometric(steps, _) | Self::Linear(steps, _) => *steps,
            Self::Listed(betas) => betas.len(),
        }
    }

    fn betas<'a>(&'a self, machine: &Machine) -> Box<dyn Fn(usize) -> f64 + Sync + 'a> {
        let steps = self.steps();
        let along =
            move |step: usize| if steps > 1 { step as f64 / (steps - 1) as f64 } else { 1.0 };
        match self {
            Self::Geometric(_, None) => {
                let cooling = Cooling::of(machine);
                Box::new(move |step| cooling.beta(step, steps))
            }
            &Self::Geometric(_, Some([first, last])) => {
                Box::new(move |step| first.powf(1.0 - along(step)) * last.powf(along(step)))
            }
            Self::Linear(..) => match self.ends(machine) {
                [first, last] if first == last => Box::new(move |_| last),
                [first, last] => Box::new(move |step| first + (last - first) * along(step)),
            },
            Self::Listed(betas) => Box::new(|step| betas[step]),
        }
    }

    fn check(&self) -> Result<()> {
        let all = |betas: &[f64], sound: fn(f64) -> bool| betas.iter().copied().all(sound);
        let fault = match self {
            Self::Geometric(_, Some(ends)) if !all(ends, |beta| beta > 0.0 && beta.is_finite()) => {
                "the ends of a geometric schedule must be finite and above 0"
            }
            Self::Linear(_, Some(ends)) if !all(ends, |beta| beta >= 0.0 && beta.is_finite()) => {
                "the ends of a linear schedule must be finite, and 0 or more"
            }
            Self::Listed(betas) if !all(betas, |beta| beta >= 0.0) => {
                "every beta of a schedule must be a number, 0 or more"
            }
            _ => return Ok(()),
        };
        Err(Error::invalid(fault))
    }
}

/// Independent anneals. They run in chunks of [`BATCH`], and a chunk's states depend only on the
/// seed and its own number, so chunks can run anywhere and in any order.
///
/// ```
/// use heatbath::Silent;
/// use heatbath::anneal::{Reads, Schedule};
/// use heatbath::machine::{Builder, Spelling, Unit};
///
/// let mut pair = Builder::new(Unit::numbered(2, &Spelling::spins()));
/// pair.add(&[0, 1], 1.0);
/// let reads = Reads::new(100, Schedule::Linear(50, Some([0.0, 10.0])));
/// let states = reads.run(&pair.build()?, 0..reads.chunks(), &Silent)?;
/// assert!(states.len() == 100 && states.rows().all(|x| x[0] == x[1]));
/// # Ok::<(), heatbath::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Reads {
    /// How many.
    pub count: usize,
    /// Their temperatures.
    pub schedule: Schedule,
    /// The sweeps at each of those.
    pub sweeps_per_step: usize,
    /// How a unit takes its next state.
    pub rule: Rule,
    /// Whether each update is of a unit picked at random. The reads of a chunk share the picks.
    pub random_order: bool,
    /// Where the first reads begin; the others begin at random.
    pub starts: States,
    /// After this long, reads under way are quenched, and no more begin.
    pub time: Option<Duration>,
    /// Without a time, the same seed gives the same states.
    pub seed: u64,
}

impl Reads {
    /// Metropolis sweeps in a fixed order, from random states.
    pub fn new(count: usize, schedule: Schedule) -> Self {
        Self {
            count,
            schedule,
            sweeps_per_step: 1,
            rule: Rule::Metropolis,
            random_order: false,
            starts: States::default(),
            time: None,
            seed: 0,
        }
    }

    /// The number of chunks.
    pub fn chunks(&self) -> usize {
        self.count.div_ceil(BATCH)
    }

    /// The last states of the reads in some chunks. The observer stops them as the time does; the
    /// first chunk always gives its states.
    pub fn run(
        &self,
        machine: &Machine,
        chunks: Range<usize>,
        observer: &dyn Observer,
    ) -> Result<States> {
        self.check(machine)?;
        let started = Instant::now();
        let (beta, sweep_work) =
            (self.schedule.betas(machine), chains::sweep_work(machine.graph()));
        let sweeps = self.schedule.steps().saturating_mul(self.sweeps_per_step);
        let stretch = (STRETCH / sweep_work).ceil() as usize;
        let chunks = chunks.start..chunks.end.min(self.chunks());
        let (done, stopped) = (AtomicUsize::new(0), AtomicBool::new(false));

        let cool = |sweep: &mut dyn FnMut(&[f64])| {
            for first in (0..sweeps).step_by(stretch) {
                let part = first..sweeps.min(first + stretch);
                if stopped.load(Relaxed) {
                    return sweep(&[f64::INFINITY; 2]);
                }
                sweep(&part.clone().map(|at| beta(at / self.sweeps_per_step)).collect::<Vec<_>>());
                let share = done.fetch_add(part.len(), Relaxed) as f64 / sweeps as f64;
                let late = self.time.is_some_and(|time| started.elapsed() >= time);
                let stops = observer.stops("annealing", share / chunks.len() as f64, None);
                stopped.fetch_or(stops || late, Relaxed);
            }
        };
        // A schedule of the user's own may be meant for sampling.
        let own = matches!(self.schedule, Schedule::Geometric(_, None));
        let precision = if own { Precision::Relative } else { Precision::Full };
        let setup = Setup { precision, ..Setup::default() };
        let origin = (!self.random_order).then(|| Mutex::new(chains::start(machine, 0, &setup)));
        let run_chunk = |chunk: usize| {
            let reads = chunk * BATCH..self.count.min((chunk + 1) * BATCH);
            let (count, seed) = (reads.len(), seed::derive(self.seed, chunk as u64));
            let Some(origin) = &origin else {
                let mut chains =
                    chains::start_stepwise(machine, count, &Setup { seed, ..setup.clone() });
                self.place(&mut *chains, reads);
                cool(&mut |betas| chains.scatter(self.rule, betas));
                return chains.states(0..count);
            };
            let mut chains = origin.lock().expect("no panic in a sibling").sibling(count, seed);
            self.place(&mut *chains, reads);
            cool(&mut |betas| chains.sweep(self.rule, Heat::Schedule(betas)));
            chains.states(0..count)
        };
        let begins = |&chunk: &usize| chunk == chunks.start || !stopped.load(Relaxed);
        let parts: Vec<States> =
            chunks.clone().into_par_iter().filter(begins).map(run_chunk).collect();
        Ok(States::from_rows(machine.units().len(), parts.iter().flat_map(States::rows)))
    }

    /// Puts those of the reads that have a start in it.
    fn place(&self, chains: &mut dyn Chains, reads: Range<usize>) {
        if reads.start < self.starts.len() {
            let mut states = chains.states(0..reads.len());
            for (chain, read) in reads.take_while(|&read| read < self.starts.len()).enumerate() {
                states.row_mut(chain).copy_from_slice(self.starts.row(read));
            }
            chains.set_states(&states);
        }
    }

    fn check(&self, machine: &Machine) -> Result<()> {
        let (count, units) = (self.count, machine.units().len());
        let fault = if !machine.graph().is_binary() {
            "reads along a given schedule need units of two states".into()
        } else if count == 0 || self.sweeps_per_step == 0 {
            "the reads, and the sweeps at each temperature, must be at least 1".into()
        } else if count.saturating_mul(units.max(8)) > MAX_CELLS {
            let most = MAX_CELLS / units.max(8);
            format!("{count} reads of {units} units do not fit in memory; ask for at most {most}")
        } else if self.starts.rows().any(|row| row.len() != units || row.iter().any(|&x| x > 1)) {
            format!("a start needs one of two states for each of the {units} units")
        } else {
            return self.schedule.check();
        };
        Err(Error::Invalid(fault))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;
    use crate::{Silent, UNKNOWN};
    use rand::RngExt;

    fn glass(units: usize) -> Machine {
        tangle(spins(units), 1, |random| random.random_range(-1.0..1.0))
    }

    #[test]
    fn a_steady_schedule_samples_under_each_rule_and_order() {
        let (machine, free) = (glass(5), [UNKNOWN; 5]);
        for rule in [Rule::HeatBath, Rule::Metropolis] {
            for random_order in [false, true] {
                let steady = Reads::new(10_000, Schedule::Listed(vec![0.4; 10]));
                let reads = Reads { rule, random_order, sweeps_per_step: 6, ..steady };
                let states = reads.run(&machine, 0..reads.chunks(), &Silent).unwrap();
                let misfit = misfit(&states, &free, &boltzmann(&machine, &free, 0.4).1);
                assert!(misfit < 4.0, "{rule:?}, random order {random_order}: {misfit}");
            }
        }
    }

    #[test]
    fn chunks_run_apart_give_the_same_states() {
        let machine = glass(30);
        let starts = States::filled(70, 30, 1);
        let reads = Reads { starts, ..Reads::new(150, Schedule::Linear(3, Some([0.1, 1.0]))) };
        let run = |chunks| reads.run(&machine, chunks, &Silent).unwrap();
        assert_eq!(run(0..3).cells(), [run(0..1).cells(), run(1..9).cells()].concat());
        assert_ne!(run(0..1).row(0), run(1..2).row(0));
    }

    #[test]
    fn schedules_pass_through_their_ends() {
        let betas = |schedule: Schedule| {
            (0..schedule.steps()).map(schedule.betas(&glass(3))).collect::<Vec<_>>()
        };
        let ends = Some([1.0, 9.0]);
        assert_close(&betas(Schedule::Geometric(3, ends)), &[1.0, 3.0, 9.0], 1e-12, "geometric");
        assert_close(&betas(Schedule::Linear(3, ends)), &[1.0, 5.0, 9.0], 1e-12, "linear");
        assert_close(&betas(Schedule::Linear(1, ends)), &[9.0], 1e-12, "one step");
    }
}
