//! The options that say where work runs.

use super::{Front, values};
use crate::{Device, Error, Result};
use std::time::Instant;

#[derive(clap::Args)]
#[command(next_help_heading = "Running")]
pub(super) struct Compute {
    /// The same seed gives the same result, on any number of threads
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = values::whole::<u64>)]
    pub seed: u64,
    /// Threads to use [default: all cores]
    #[arg(id = "threads", long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    _threads: Option<u16>,
}

/// The same, for a command whose chains can leave the CPU.
#[derive(clap::Args)]
pub(super) struct Chained {
    #[command(flatten)]
    pub compute: Compute,
    /// Where chains run
    #[arg(long, default_value = "cpu", ignore_case = true, help_heading = "Running")]
    pub device: Device,
}

/// Runs a whole command, reading and writing too, on the threads that its line asks for. A device
/// that is missing is refused first.
pub(super) fn as_asked<T: Send>(
    line: &clap::ArgMatches,
    command: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    let options = line.subcommand().map_or(line, |(_, options)| options);
    if let Ok(Some(device)) = options.try_get_one::<Device>("device") {
        device.check()?;
    }
    let Ok(Some(&threads)) = options.try_get_one::<u16>("threads") else { return command() };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build();
    pool.map_err(|error| Error::invalid(format!("{error}; ask for fewer --threads")))?
        .install(command)
}

/// Does long work, and gives the seconds that it took.
pub(super) fn timed<T: Send>(
    front: &dyn Front,
    work: impl FnOnce() -> Result<T> + Send,
) -> Result<(T, f64)> {
    front.begin();
    let started = Instant::now();
    // On a thread of the pool, each parallel step is spared a hand-over.
    let result = rayon::scope(|_| work());
    front.end();
    Ok((result?, started.elapsed().as_secs_f64()))
}
