//! `heatbath fit`.

mod checkpoints;
mod summary;

use super::columns::Counted;
use super::compute::{Chained, timed};
use super::report::{Product, Report};
use super::shape::Shape;
use super::{Front, output, values};
use crate::formats::Reading;
use crate::learn::{self, Method, Selection};
use crate::{Error, Machine, Result, Table, formats};
use checkpoints::Saver;
use std::path::{Path, PathBuf};
use std::time::Duration;
use summary::{report, write_curve};

/// Past this many weights, the memory is stated before the start.
const MANY_WEIGHTS: usize = 10_000_000;

#[derive(clap::Args)]
pub(super) struct Options {
    /// A table as text or a workbook, an alignment, idx images, .npy or .npz
    data: PathBuf,
    /// The machine: .safetensors, .json, or .npz for a restricted one
    #[arg(short, long, value_name = "MODEL", required = true)]
    output: Option<PathBuf>,
    /// Overrides the automatic choice
    #[arg(long)]
    method: Option<Method>,
    /// Add X/2·Σw² to minus the log-likelihood summed over rows [default: chosen from the data]
    #[arg(long, value_name = "X")]
    l2: Option<f64>,
    /// Add X·Σ|w| likewise
    #[arg(long, value_name = "X")]
    l1: Option<f64>,
    /// Held-out rows, in place of a share of the data
    #[arg(long, value_name = "FILE")]
    valid: Option<PathBuf>,
    /// A budget, which the schedule fits itself to
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds)]
    time: Option<Duration>,
    /// Go on from the checkpoint that the same command left beside MODEL
    #[arg(long)]
    resume: bool,
    /// Write the exact loss as it falls, as CSV
    #[arg(long, value_name = "FILE")]
    curve: Option<PathBuf>,
    #[command(flatten)]
    shape: Shape,
    #[command(flatten)]
    inference: Inference,
    #[command(flatten)]
    by_hand: ByHand,
    #[command(flatten)]
    columns: Counted,
    #[command(flatten)]
    running: Chained,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Sparse graphs and errors")]
struct Inference {
    /// Choose a sparse graph along an L1 path, and fit only its edges
    #[arg(long)]
    sparse: bool,
    /// How that graph is chosen [default: ebic]
    #[arg(long, value_name = "RULE")]
    select: Option<Selection>,
    /// The extended BIC's γ; a larger one keeps fewer edges [default: 0.25]
    #[arg(long, value_name = "X")]
    gamma: Option<f64>,
    /// Take the errors, and each edge's stability, from so many refits to resampled rows
    #[arg(long, value_name = "N", value_parser = values::whole::<usize>)]
    bootstrap: Option<usize>,
    /// Resample blocks of so many consecutive rows, for a time series
    #[arg(long, value_name = "ROWS", value_parser = values::whole::<usize>)]
    block: Option<usize>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Learning by hand")]
struct ByHand {
    /// Plain gradient descent at this step, from small random weights
    #[arg(long, value_name = "X")]
    rate: Option<f64>,
    /// Let the rate fall as X / (1 + step / N)
    #[arg(long, value_name = "N")]
    rate_decay: Option<f64>,
    /// Exactly this many passes over the data
    #[arg(long, value_name = "N", value_parser = values::whole::<usize>)]
    epochs: Option<usize>,
    /// Rows in a step
    #[arg(long, value_name = "N", value_parser = values::whole::<usize>)]
    batch: Option<usize>,
    /// Free chains, or independent runs
    #[arg(long, value_name = "N", value_parser = values::whole::<usize>)]
    chains: Option<usize>,
    /// Sweeps of the free chains in a step
    #[arg(long, value_name = "N", value_parser = values::whole::<usize>)]
    sweeps: Option<usize>,
    /// Single-unit updates in each independent run
    #[arg(long, value_name = "N", value_parser = values::whole::<usize>)]
    updates: Option<usize>,
}

impl Options {
    pub fn run(self, front: &dyn Front) -> Result<Report> {
        let output = self.output.as_deref();
        let inputs = [self.data.as_path(), self.valid.as_ref().unwrap_or(&self.data)];
        output.iter().try_for_each(|output| formats::check_machine_path(output, true))?;
        output::check(output, &inputs)?;
        output::check_csv(self.curve.as_deref(), &inputs)?;
        let checkpoint = output.map(|output| output.with_added_extension("checkpoint.safetensors"));
        let checkpoint = checkpoint.as_deref();
        let (reading, settings) = self.read(front, checkpoint)?;
        let table = &reading.table;
        foresee(front, table, &settings, output)?;
        let saver = Saver::new(front, checkpoint, self.resume);
        let (fit, seconds) = timed(front, || learn::fit(table, &settings, &saver))?;

        let entropy = fit.log_likelihood.and_then(|_| table.entropy());
        let mut report = report(&reading, &fit, entropy, seconds);
        report.write(output, |path| formats::write_machine(path, &fit.machine))?;
        if self.curve.is_some() && fit.curve.is_empty() {
            report.warn("no curve was written: this fit had no exact loss to follow");
        } else {
            report.write(self.curve.as_deref(), |path| write_curve(path, &fit, entropy))?;
        }
        match checkpoint {
            Some(checkpoint) if front.interrupted() => {
                formats::write_machine(checkpoint, &fit.machine)?;
                report.warn("interrupted; this is the machine so far, and the same command with --resume goes on");
            }
            Some(checkpoint) if saver.has_file() => {
                std::fs::remove_file(checkpoint)
                    .unwrap_or_else(|error| report.warn(Error::io(checkpoint, error)));
            }
            _ => {}
        }
        report.attach("machine", Product::Machine(Box::new(fit.machine.into())));
        Ok(report)
    }

    fn read(
        &self,
        front: &dyn Front,
        checkpoint: Option<&Path>,
    ) -> Result<(Reading, learn::Settings)> {
        if self.resume && !checkpoint.is_some_and(Path::exists) {
            let cause = "there is no checkpoint; leave out --resume";
            return Err(
                checkpoint.map_or(Error::invalid(cause), |path| Error::content(path, None, cause))
            );
        }
        let shape = self.shape.settings(front, checkpoint.filter(|_| self.resume))?;
        let reading = self.columns.read_to_learn(front, &self.data, shape.from.as_ref())?;
        let table = &reading.table;
        let read_valid = |path: &PathBuf| {
            let mut columns =
                Machine::blank(crate::machine::Graph::new(table.columns().to_vec(), Vec::new())?);
            columns.origin.preprocessing = table.preprocessing.clone();
            self.columns.read_to_learn(front, path, Some(&columns)).map(|reading| reading.table)
        };
        let ByHand { rate, rate_decay, epochs, batch, chains, sweeps, updates } = self.by_hand;
        let Self { method, l2, l1, time, .. } = *self;
        let Inference { sparse, select, gamma, bootstrap, block } = self.inference;
        let (valid, seed) =
            (self.valid.as_ref().map(read_valid).transpose()?, self.running.compute.seed);
        let settings = learn::Settings {
            method,
            l2,
            l1,
            sparse: select.or(sparse.then(Selection::default)),
            gamma,
            bootstrap,
            block,
            rate,
            rate_decay,
            time,
            epochs,
            batch,
            chains,
            sweeps,
            updates,
            valid,
            seed,
            device: self.running.device,
            ..shape
        };
        Ok((reading, settings))
    }
}

/// Tells, before the start, what the machine's graph means for its file and for memory.
fn foresee(
    front: &dyn Front,
    table: &Table,
    settings: &learn::Settings,
    output: Option<&Path>,
) -> Result<()> {
    let graph = settings.graph(table)?;
    output
        .iter()
        .try_for_each(|output| formats::check_machine_path(output, graph.is_restricted()))?;
    if graph.term_count() > MANY_WEIGHTS {
        let (millions, gigabytes) =
            (graph.term_count() as f64 / 1e6, settings.memory(&graph) / 1e9);
        let note = format!("{millions:.0} million weights need about {gigabytes:.0} GB of memory");
        front.say("note", &note);
    }
    Ok(())
}
