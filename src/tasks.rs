//! What a worker of a cluster does with a parcel of tasks.

use crate::run::job::{Job, damaged};
use crate::{Observer, Result, anneal, equilibrium, learn};

/// Does a parcel of tasks that [`Workers::map`](crate::Workers::map) was given, and gives the bytes
/// that it is to return. The bytes must come from the same version of this crate.
///
/// ```
/// use heatbath::machine::{Builder, Spelling, Unit};
/// use heatbath::{Observer, Progress, Result, Silent, Workers, anneal};
///
/// /// A cluster of one worker, which is this process.
/// struct Here;
///
/// impl Workers for Here {
///     fn count(&self) -> usize {
///         1
///     }
///
///     fn map(&self, job: &[u8], parcels: Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>> {
///         parcels.iter().map(|parcel| heatbath::perform(job, parcel, &Silent)).collect()
///     }
/// }
///
/// impl Observer for Here {
///     fn observe(&self, progress: Progress) -> std::ops::ControlFlow<()> {
///         Silent.observe(progress)
///     }
///
///     fn workers(&self) -> Option<&dyn Workers> {
///         Some(self)
///     }
/// }
///
/// let machine = Builder::new(Unit::numbered(50, &Spelling::spins())).build()?;
/// let settings = anneal::Settings { reads: Some(200), sweeps: Some(10), ..Default::default() };
/// let [spread, alone] = [&Here as _, &Silent as _].map(|by| anneal::anneal(&machine, &settings, by));
/// assert_eq!(spread?.state, alone?.state);
/// # Ok::<(), heatbath::Error>(())
/// ```
pub fn perform(job: &[u8], parcel: &[u8], observer: &dyn Observer) -> Result<Vec<u8>> {
    let ((version, name), job) = postcard::take_from_bytes::<(&str, &str)>(job).map_err(damaged)?;
    let perform = match name {
        _ if version != env!("CARGO_PKG_VERSION") => {
            return Err(damaged(format!("it is from version {version}")));
        }
        anneal::ReadsJob::NAME => anneal::ReadsJob::perform_parcel,
        anneal::SearchJob::NAME => anneal::SearchJob::perform_parcel,
        equilibrium::Drawing::NAME => equilibrium::Drawing::perform_parcel,
        equilibrium::ais::AisRuns::NAME => equilibrium::ais::AisRuns::perform_parcel,
        learn::Refits::NAME => learn::Refits::perform_parcel,
        learn::Folds::NAME => learn::Folds::perform_parcel,
        learn::Permutations::NAME => learn::Permutations::perform_parcel,
        _ => return Err(damaged(name)),
    };
    perform(job, parcel, observer)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::Graph;
    use crate::testing::*;
    use crate::{Progress, Silent, Table, Workers, evaluate, sample};
    use std::sync::Mutex;

    /// Does the parcels backwards, and notes each job and how many parcels it had.
    #[derive(Default)]
    struct Backwards(Mutex<Vec<(Vec<u8>, usize)>>);

    impl Workers for Backwards {
        fn count(&self) -> usize {
            2
        }

        fn map(&self, job: &[u8], parcels: Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>> {
            self.0.lock().unwrap().push((job.to_vec(), parcels.len()));
            let done = parcels.iter().rev().map(|parcel| perform(job, parcel, &Silent));
            Ok(done.collect::<Result<Vec<_>>>()?.into_iter().rev().collect())
        }
    }

    impl Observer for Backwards {
        fn observe(&self, progress: Progress) -> std::ops::ControlFlow<()> {
            Silent.observe(progress)
        }

        fn workers(&self) -> Option<&dyn Workers> {
            Some(self)
        }
    }

    #[track_caller]
    fn assert_spread_and_unchanged<T: PartialEq>(job: impl Fn(&dyn Observer) -> T) {
        let workers = Backwards::default();
        assert!(job(&workers) == job(&Silent));
        let calls = workers.0.into_inner().unwrap();
        assert!(
            calls.iter().any(|call| call.1 > 1) && calls.iter().all(|call| call.0 == calls[0].0)
        );
    }

    #[test]
    fn every_kind_of_job_gives_the_same_result_on_workers() {
        let machine = &weighted(Graph::complete(mixed(&[1, 1, 3, 1, 1, 1])).unwrap(), 0.5, 1);
        let reads = anneal::Settings {
            reads: Some(300),
            sweeps: Some(3),
            keep: Some(5),
            ..Default::default()
        };
        assert_spread_and_unchanged(|by| {
            anneal::anneal(machine, &reads, by)
                .map(|best| (best.others, best.run_energies))
                .unwrap()
        });
        let draws = sample::Settings {
            count: 9000,
            method: Some(sample::Method::Tempering),
            ..Default::default()
        };
        assert_spread_and_unchanged(|by| sample::sample(machine, &draws, by).unwrap().states);
        let runs = evaluate::Settings { sweeps: Some(20), chains: Some(500), ..Default::default() };
        assert_spread_and_unchanged(|by| evaluate::score(machine, None, &runs, by).unwrap().log_z);

        let pairs = weighted(Graph::complete(spins(5)).unwrap(), 0.5, 1);
        let data =
            &Table::from_bits(sample::sample(&pairs, &Default::default(), &Silent).unwrap().states)
                .unwrap();
        for (bootstrap, sparse) in [(Some(6), None), (None, Some(learn::Selection::Cv))] {
            let settings = learn::Settings { bootstrap, sparse, ..Default::default() };
            assert_spread_and_unchanged(|by| learn::fit(data, &settings, by).unwrap().machine);
        }
        let settings = learn::CompareSettings { permutations: Some(20), ..Default::default() };
        assert_spread_and_unchanged(|by| learn::compare(data, 0, &settings, by).unwrap());
    }

    #[test]
    fn a_timed_search_runs_on_every_worker_and_keeps_the_best() {
        let (machine, workers) =
            (weighted(Graph::complete(spins(40)).unwrap(), 1.0, 1), Backwards::default());
        let settings = anneal::Settings {
            time: Some(std::time::Duration::from_millis(30)),
            ..Default::default()
        };
        let best = anneal::anneal(&machine, &settings, &workers).unwrap();
        assert_eq!(workers.0.into_inner().unwrap()[0].1, 2);
        assert!(
            best.energy == machine.energy(&best.state)
                && best.run_energies.iter().all(|&energy| energy > best.energy - 1e-9)
        );
    }

    #[test]
    fn bytes_of_another_version_are_refused() {
        let job = postcard::to_allocvec(&("0.0.0", "reads")).unwrap();
        assert!(perform(&job, &[], &Silent).unwrap_err().to_string().contains("same heatbath"));
    }
}
