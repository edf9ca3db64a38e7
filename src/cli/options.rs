//! Options that several commands share.

use super::Front;
use crate::formats::{self, Reading, TableOptions};
use crate::machine::Alphabet;
use crate::{Error, Machine, Result};
use std::path::Path;
use std::time::{Duration, Instant};

#[derive(clap::Args)]
#[command(next_help_heading = "Running")]
pub(super) struct Compute {
    /// The same seed gives the same result, on any number of threads
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Threads to use [default: all cores]
    #[arg(id = "threads", long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    _threads: Option<u16>,
    /// Where chains run
    #[arg(long, default_value = "cpu", ignore_case = true)]
    pub device: crate::Device,
}

impl Compute {
    /// Refuses another device, for a command that sweeps no chains.
    pub fn check_on_cpu(&self, command: &str) -> Result<()> {
        match self.device == crate::Device::Cpu {
            true => Ok(()),
            false => {
                Err(Error::invalid(format!("{command} runs only on the CPU; leave out --device")))
            }
        }
    }

    /// Runs a whole command, reading and writing too, on the threads that its line asks for.
    pub fn on_threads<T: Send>(
        line: &clap::ArgMatches,
        command: impl FnOnce() -> Result<T> + Send,
    ) -> Result<T> {
        let threads = line.subcommand().and_then(|(_, line)| line.try_get_one("threads").ok()?);
        let Some(&threads): Option<&u16> = threads else { return command() };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build();
        pool.map_err(|error| Error::invalid(format!("{error}; ask for fewer --threads")))?
            .install(command)
    }

    /// Does the work, and gives the seconds that it took.
    pub fn timed<T: Send>(
        &self,
        front: &dyn Front,
        work: impl FnOnce() -> Result<T> + Send,
    ) -> Result<(T, f64)> {
        self.device.check()?;
        front.begin();
        let started = Instant::now();
        let result = rayon::scope(|_| work());
        front.end();
        Ok((result?, started.elapsed().as_secs_f64()))
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Reading data")]
pub(super) struct Columns {
    /// Leave out these columns; without a header they are named 1, 2, …
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    drop: Vec<String>,
    /// Keep only these columns
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    columns: Vec<String>,
    /// The file has a row, not a column, for each unit
    #[arg(long)]
    transpose: bool,
    /// The column that says how many times each row counts
    #[arg(long, value_name = "COLUMN")]
    weights: Option<String>,
    /// Numbers are on at X and above
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    threshold: Option<f64>,
    /// Give each value of these columns, or of all, a state [default: those with 3 to 20 values]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    categorical: Vec<String>,
    /// A workbook's sheet, by name or number [default: the fullest]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// An alignment's letters [default: told from them]
    #[arg(long, ignore_case = true)]
    alphabet: Option<Alphabet>,
    /// Keep an alignment's columns where this sequence has a residue, under its numbers
    #[arg(long, value_name = "ID")]
    focus: Option<String>,
    /// Rows that agree in this share of columns count as one [default: 0.8 when an alignment is fitted]
    #[arg(long, value_name = "X|off", value_parser = identity)]
    identity: Option<f64>,
}

fn identity(text: &str) -> std::result::Result<f64, &'static str> {
    let share = match text.trim_end_matches('%').parse::<f64>() {
        Ok(percent) if text.ends_with('%') || percent > 1.0 => percent / 100.0,
        Ok(share) => share,
        Err(_) if text.eq_ignore_ascii_case("off") => 0.0,
        Err(_) => f64::NAN,
    };
    (0.0..=1.0).contains(&share).then_some(share).ok_or("give a share such as 0.8 or 80%, or off")
}

impl Columns {
    /// Reads a table, in the order and spelling of `machine` if there is one.
    pub fn read(
        &self,
        front: &dyn Front,
        path: &Path,
        machine: Option<&Machine>,
    ) -> Result<Reading> {
        self.read_as(front, path, machine, false)
    }

    /// Like [`read`](Self::read), where every visible unit needs a column.
    pub fn read_whole(
        &self,
        front: &dyn Front,
        path: &Path,
        machine: Option<&Machine>,
    ) -> Result<Reading> {
        Self::check_whole(path, self.read(front, path, machine)?)
    }

    /// Like [`read_whole`](Self::read_whole), and an alignment is reweighted.
    pub fn read_to_learn(
        &self,
        front: &dyn Front,
        path: &Path,
        machine: Option<&Machine>,
    ) -> Result<Reading> {
        Self::check_whole(path, self.read_as(front, path, machine, true)?)
    }

    fn read_as(
        &self,
        front: &dyn Front,
        path: &Path,
        machine: Option<&Machine>,
        learning: bool,
    ) -> Result<Reading> {
        let options = TableOptions {
            drop: self.drop.clone(),
            columns: self.columns.clone(),
            transpose: self.transpose,
            weights: self.weights.clone(),
            threshold: self.threshold,
            categorical: self.categorical.clone(),
            sheet: self.sheet.clone(),
            alphabet: self.alphabet,
            focus: self.focus.clone(),
            identity: self.identity,
            learning,
        };
        let reading = front.read_table(path, &options, machine)?;
        reading.notes.iter().for_each(|note| front.say("note", note));
        Ok(reading)
    }

    fn check_whole(path: &Path, reading: Reading) -> Result<Reading> {
        match &reading.absent[..] {
            [] => Ok(reading),
            [first, others @ ..] => {
                let more = if others.is_empty() {
                    String::new()
                } else {
                    format!(" or {} more", others.len())
                };
                let message = format!(
                    "there is no column for the machine's unit {first:?}{more}; add it, with empty cells if it is unknown"
                );
                Err(Error::content(path, None, message))
            }
        }
    }
}

pub(super) fn seconds(text: &str) -> std::result::Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero()).ok_or("a time must be a number of seconds above 0")
}

/// Checks, before long work, that a result can be written and would replace none of the inputs.
pub(super) fn check_output(output: &Path, inputs: &[&Path]) -> Result<()> {
    let place = output.canonicalize().ok().filter(|place| place.is_file());
    if place.is_some() && inputs.iter().any(|input| input.canonicalize().ok() == place) {
        return Err(Error::content(
            output,
            None,
            "this file is also an input; name another output",
        ));
    }
    formats::check_writable(output)
}

pub(super) fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// Like [`check_output`], for a result that is written as CSV.
pub(super) fn check_csv_output(output: &Path, inputs: &[&Path]) -> Result<()> {
    const OTHERS: [&str; 9] =
        ["html", "json", "npy", "npz", "png", "safetensors", "tsv", "xls", "xlsx"];
    if OTHERS.iter().any(|other| has_extension(output, other)) {
        return Err(Error::content(
            output,
            None,
            "this result is written as CSV; end the name in .csv",
        ));
    }
    check_output(output, inputs)
}
