//! `heatbath fit`.

use super::Front;
use super::options::{Columns, Compute, check_csv_output, check_output, seconds};
use super::report::{Product, Report, counted, number, with_error};
use super::shape::Shape;
use crate::formats::Reading;
use crate::learn::{self, Fit, Method, Penalty, Selection};
use crate::{Error, Machine, Observer, Progress, Result, formats};
use serde_json::json;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

const BETWEEN_CHECKPOINTS: Duration = Duration::from_secs(15);

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub(super) struct Options {
    /// A table, idx images, .npy or .npz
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
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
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
    columns: Columns,
    #[command(flatten)]
    compute: Compute,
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
    #[arg(long, value_name = "N")]
    bootstrap: Option<usize>,
    /// Resample blocks of so many consecutive rows, for a time series
    #[arg(long, value_name = "ROWS")]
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
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// Rows in a step
    #[arg(long, value_name = "N")]
    batch: Option<usize>,
    /// Free chains, or independent runs
    #[arg(long, value_name = "N")]
    chains: Option<usize>,
    /// Sweeps of the free chains in a step
    #[arg(long, value_name = "N")]
    sweeps: Option<usize>,
    /// Single-unit updates in each independent run
    #[arg(long, value_name = "N")]
    updates: Option<usize>,
}

impl Options {
    pub fn run(self, front: &dyn Front) -> Result<Report> {
        let output = self.output.as_deref();
        if let Some(output) = output {
            formats::check_machine_path(output, true)?;
            check_output(output, &[&self.data, self.valid.as_ref().unwrap_or(&self.data)])?;
        }
        self.curve.iter().try_for_each(|curve| check_csv_output(curve, &[&self.data]))?;
        let checkpoint = output.map(|output| output.with_added_extension("checkpoint.safetensors"));
        let checkpoint = checkpoint.as_deref();
        let (reading, settings) = self.read(front, checkpoint)?;
        let table = &reading.table;

        let restricted = match &settings.from {
            Some(machine) => machine.graph().is_restricted(),
            None => {
                settings.hidden.len() == 1
                    && !settings.connect_all
                    && settings.order.is_none_or(|order| order == 2)
            }
        };
        output.iter().try_for_each(|output| formats::check_machine_path(output, restricted))?;
        let saver =
            Saver { front, path: checkpoint, last: Mutex::new((Instant::now(), self.resume)) };
        let (fit, seconds) = self.compute.timed(front, || learn::fit(table, &settings, &saver))?;

        output.iter().try_for_each(|output| formats::write_machine(output, &fit.machine))?;
        let entropy = fit.log_likelihood.and_then(|_| table.entropy());
        let mut report = report(&reading, &fit, entropy, seconds);
        output.iter().for_each(|output| report.line("wrote", output.display()));
        match &self.curve {
            Some(_) if fit.curve.is_empty() => {
                report.warn("no curve was written: this fit had no exact loss to follow")
            }
            Some(path) => write_curve(path, &fit, entropy)?,
            None => {}
        }
        match checkpoint {
            Some(checkpoint) if front.interrupted() => {
                formats::write_machine(checkpoint, &fit.machine)?;
                report.warn("interrupted; this is the machine so far, and the same command with --resume goes on");
            }
            Some(checkpoint) if saver.last.lock().is_ok_and(|last| last.1) => {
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
            columns.origin.notes = table.notes.clone();
            self.columns.read_to_learn(front, path, Some(&columns)).map(|reading| reading.table)
        };
        let ByHand { rate, rate_decay, epochs, batch, chains, sweeps, updates } = self.by_hand;
        let Self { method, l2, l1, time, .. } = *self;
        let Inference { sparse, select, gamma, bootstrap, block } = self.inference;
        let (valid, seed) = (self.valid.as_ref().map(read_valid).transpose()?, self.compute.seed);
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
            device: self.compute.device,
            ..shape
        };
        Ok((reading, settings))
    }
}

fn write_curve(path: &Path, fit: &Fit, entropy: Option<f64>) -> Result<()> {
    let record = |&(step, loss): &(usize, f64)| {
        vec![
            step.to_string(),
            format!("{loss:?}"),
            entropy.map_or(String::new(), |entropy| format!("{:?}", loss - entropy)),
        ]
    };
    formats::write_records(
        path,
        ["step", "loss", "kl"].map(String::from).into(),
        fit.curve.iter().map(record),
    )
}

fn report(reading: &Reading, fit: &Fit, entropy: Option<f64>, seconds: f64) -> Report {
    let rows = reading.table.rows().len();
    let mut report = Report::new(json!({
        "method": fit.method,
        "rows": rows,
        "units": fit.machine.units().len(),
        "hidden": fit.machine.graph().hidden().len(),
        "converged": fit.converged,
        "l2": fit.l2,
        "penalty": fit.penalty.to_string(),
        "couplings": fit.machine.couplings().iter().filter(|&&weight| weight != 0.0).count(),
        "errors": fit.machine.origin.notes.get("errors"),
        "steps": fit.steps,
        "seconds": seconds,
    }));
    report.reading(reading);
    report.line("machine", crate::report::shape(fit.machine.graph()));
    let verdict = if fit.converged { "converged" } else { "not known to have converged" };
    report.line("method", format!("{}, {}: {verdict}", fit.method, counted(fit.steps, "step")));
    report.line("penalty", penalty(fit));
    errors(fit, &reading.table).into_iter().for_each(|errors| report.line("errors", errors));
    if let Some(correlation) = fit.correlation {
        report.field("correlation", correlation);
        report.line(
            "fresh samples",
            format!("two-site correlations follow the data's with Pearson {correlation:.3}, less their own noise"),
        );
    }
    if let Some(log_likelihood) = fit.log_likelihood {
        report.field("log_likelihood", log_likelihood);
        report.line("log-likelihood", format!("{} nats per row", with_error(log_likelihood, 0.0)));
    }
    if let Some((log_likelihood, entropy)) = fit.log_likelihood.zip(entropy) {
        report.field("kl", -log_likelihood - entropy);
        report.line(
            "KL divergence",
            format!("{:.6} from the rows' own distribution", (-log_likelihood - entropy).max(0.0)),
        );
    }
    if let Some(held_out) = fit.held_out {
        report.field("held_out", held_out.log_likelihood);
        report.field("held_out_error", held_out.error);
        report.line(
            "held out",
            format!("{} nats per row", with_error(held_out.log_likelihood, held_out.error)),
        );
    }
    report.line("time", format!("{seconds:.2} s"));
    fit.warnings.iter().for_each(|warning| report.warn(warning));
    report
}

fn penalty(fit: &Fit) -> String {
    let how = match fit.penalty {
        Penalty::Given => "",
        Penalty::Evidence => ", chosen by the evidence",
        Penalty::HeldOut => ", chosen on held-out rows",
        Penalty::Rule => ", as is usual for such a machine",
    };
    let l1 = fit.machine.origin.notes.get("l1").map_or(String::new(), |l1| format!("l1 {l1}, "));
    format!("{l1}l2 {}{how}", number(fit.l2))
}

fn errors(fit: &Fit, table: &crate::Table) -> Option<String> {
    let notes = &fit.machine.origin.notes;
    let source = match notes.get("bootstrap") {
        Some(refits) => format!("from {refits} bootstrap refits"),
        None => notes.get("errors").map(|_| "from the curvature")?.into(),
    };
    Some(match notes.get("block") {
        Some(block) => format!("{source}, in blocks of {block} rows"),
        None if table.neighbours_are_alike() => format!(
            "{source}, for independent rows; neighbouring rows are alike, so add --block if they are a time series"
        ),
        None => source,
    })
}

/// Writes checkpoints beside the output, which is not touched until there is a result.
struct Saver<'a> {
    front: &'a dyn Front,
    path: Option<&'a Path>,
    /// When one was last written, and whether the file is this run's.
    last: Mutex<(Instant, bool)>,
}

impl Observer for Saver<'_> {
    fn observe(&self, progress: Progress) -> ControlFlow<()> {
        self.front.observe(progress)
    }

    fn workers(&self) -> Option<&dyn crate::Workers> {
        self.front.workers()
    }

    fn checkpoint(&self, machine: &Machine) {
        let (Some(path), Ok(mut last)) = (self.path, self.last.lock()) else { return };
        if last.0.elapsed() >= BETWEEN_CHECKPOINTS {
            let written = formats::write_machine(path, machine);
            *last = (Instant::now(), last.1 || written.is_ok());
            written.unwrap_or_else(|error| {
                self.front.say("warning", &format!("no checkpoint was saved: {error}"))
            });
        }
    }
}
