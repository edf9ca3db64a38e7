//! Learning a machine from data.

use super::checkpoints::Checkpointer;
use super::invocation::Invocation;
use super::{Architecture, Compute, Dataset, Host, Input, Outcome, Summarise, Summary};
use super::{identity, output};
use crate::formats::{self, Reading, TableOptions};
use crate::learn::{self, Fit, Method, Penalty, Selection};
use crate::machine::{Graph, Kind};
use crate::report::words::{counted, grouped, number, on_rows, with_error};
use crate::{Error, Machine, Result, Setting, Table, message, report};
use serde_json::json;
use std::path::{Path, PathBuf};

/// What to [`fit()`]. [`learn::Settings`] says more of each choice.
#[derive(Clone, Debug, Default)]
pub struct FitRequest {
    /// The data.
    pub data: Input<Dataset>,
    /// A file for the machine. Checkpoints are kept beside it, and only if there is one.
    pub output: Option<PathBuf>,
    /// Overrides the automatic choice.
    pub method: Option<Method>,
    /// The L2 penalty; by default it is chosen from the data.
    pub l2: Option<f64>,
    /// The L1 penalty.
    pub l1: Option<f64>,
    /// Validation rows, in place of a share of the data.
    pub valid: Option<Input<Dataset>>,
    /// Go on from the checkpoint that the same request left.
    pub resume: bool,
    /// A CSV file for the exact loss as it falls.
    pub curve: Option<PathBuf>,
    /// The machine to learn.
    pub architecture: Architecture,
    /// The kind of its hidden units; by default binary.
    pub hidden_units: Option<Kind>,
    /// Also learn a weight for each number of units that are on.
    pub population: bool,
    /// Sparse graphs and standard errors.
    pub inference: InferenceOptions,
    /// The optimiser's settings.
    pub training: TrainingOptions,
    /// How the data is read.
    pub table: TableOptions,
    /// The seed, time, threads and device.
    pub compute: Compute,
}

/// How a fit selects its graph, and finds its standard errors.
#[derive(Clone, Copy, Debug, Default)]
pub struct InferenceOptions {
    /// Choose a sparse graph along an L1 path, and fit only its edges.
    pub sparse: bool,
    /// How that graph is chosen. It implies `sparse`.
    pub select: Option<Selection>,
    /// The extended BIC's γ.
    pub gamma: Option<f64>,
    /// Take the errors from so many refits to resampled rows.
    pub bootstrap: Option<usize>,
    /// Resample blocks of so many consecutive rows; by default a time series has its own.
    pub block: Option<usize>,
}

/// Overrides of the optimiser's automatic choices.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TrainingOptions {
    /// Plain gradient descent at this step.
    pub rate: Option<f64>,
    /// The rate at step t is `rate / (1 + t / rate_decay)`.
    pub rate_decay: Option<f64>,
    /// Exactly this many passes over the data.
    pub epochs: Option<usize>,
    /// Rows in a step.
    pub batch: Option<usize>,
    /// Free chains, or independent runs.
    pub chains: Option<usize>,
    /// Sweeps of the free chains in a step.
    pub sweeps: Option<usize>,
    /// Single-unit updates in each independent run.
    pub updates: Option<usize>,
}

/// What [`fit()`] learned.
#[derive(Clone, Debug)]
pub struct FitResult {
    /// The machine, and how its fit went.
    pub fit: Fit,
    /// The data, as it was read.
    pub reading: Reading,
    /// The KL divergence from the rows' own distribution, where it is known exactly.
    pub kl: Option<f64>,
}

/// Learns a machine. If the host stops it, the machine so far is the result and a checkpoint, but it
/// replaces no finished machine in the output.
pub fn fit(request: &FitRequest, host: &dyn Host) -> Result<Outcome<FitResult>> {
    request.compute.run(host, |call| {
        let (output, curve) = (request.output.as_deref(), request.curve.as_deref());
        let inputs = [request.data.path(), request.valid.as_ref().and_then(Input::path)];
        output.iter().try_for_each(|output| formats::check_machine_path(output, true))?;
        output::check(output, &inputs)?;
        output::check_csv(curve, &inputs)?;
        let (mut reading, mut settings) = request.read(None, host)?;
        let mut checkpointer =
            Checkpointer::new(host, output, identity::of(&reading.table, &settings));
        if request.resume {
            let saved = checkpointer.resume()?;
            if !saved.units().iter().filter(|unit| !unit.hidden).eq(reading.table.columns()) {
                (reading, settings) = request.read(Some(&saved), host)?;
            }
            settings = settings.resumed_from(saved);
        }
        if let Some(path) = output.filter(|path| formats::check_machine_path(path, false).is_err())
        {
            formats::check_holds(path, &*settings.graph(&reading.table)?)?;
        }
        let mut fit = call.self_timed(|| learn::fit(&reading.table, &settings, &checkpointer))?;

        call.note_override(request.method.is_some() || request.training != Default::default());
        for warning in fit.warnings.iter().cloned() {
            match fit.failed_check.as_ref() == Some(&warning) {
                true => call.fail_check(warning),
                false => call.warn(warning),
            }
        }
        let is_finished = fit.machine.origin.checkpoint.is_none();
        if !is_finished {
            checkpointer.mark(&mut fit.machine);
        }
        if let Some(mean) = fit.log_likelihood.as_mut().filter(|_| reading.table.has_gaps()) {
            let known = (0..reading.table.rows().len()).map(|row| reading.table.known_weight(row));
            *mean *= reading.table.total_weight() / known.sum::<f64>();
        }
        let entropy = fit.log_likelihood.and_then(|_| reading.table.entropy());
        if is_finished || checkpointer.keep(&fit.machine, call)? {
            call.write(output, |path| formats::write_machine(path, &fit.machine))?;
            write_curve(curve, &fit, entropy, call)?;
        }
        if is_finished {
            checkpointer.finish(call);
        }
        let kl = fit.log_likelihood.zip(entropy).map(|(likelihood, entropy)| -likelihood - entropy);
        Ok(FitResult { fit, reading, kl })
    })
}

impl FitRequest {
    /// Reads the data, in the spelling of a checkpoint if one is given.
    fn read(&self, saved: Option<&Machine>, host: &dyn Host) -> Result<(Reading, learn::Settings)> {
        let start = self.architecture.settings()?;
        let reading = self.data.read_to_learn(&self.table, saved.or(start.from.as_ref()), host)?;
        if saved.is_none() && start.from.is_none() {
            let is_chosen =
                self.method.is_some() || start.order.is_some() || !start.hidden.is_empty();
            super::input::check_orientation(&reading, &self.table, is_chosen, host)?;
        }
        let valid = self.valid.as_ref().map(|valid| self.read_valid(valid, &reading.table, host));
        let Self { method, l2, l1, hidden_units, population, compute, .. } = *self;
        let Compute { time, device, .. } = compute;
        let InferenceOptions { sparse, select, gamma, bootstrap, block } = self.inference;
        let TrainingOptions { rate, rate_decay, epochs, batch, chains, sweeps, updates } =
            self.training;
        let settings = learn::Settings {
            hidden_units,
            population,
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
            valid: valid.transpose()?,
            seed: self.compute.fixed_seed(),
            device,
            ..start
        };
        Ok((reading, settings))
    }

    /// Reads validation rows in the data's order and spelling.
    fn read_valid(&self, valid: &Input<Dataset>, data: &Table, host: &dyn Host) -> Result<Table> {
        let mut columns = Machine::blank(Graph::new(data.columns().to_vec(), Vec::new())?);
        columns.origin.preprocessing = data.preprocessing.clone();
        match valid.read_to_learn(&self.table, Some(&columns), host) {
            // With no file to name, the error must say which of the two tables it is about.
            Err(Error::Invalid(cause)) if valid.path().is_none() => {
                Err(Error::invalid(message!["in ", Setting::Valid, ", ", cause]))
            }
            reading => Ok(reading?.table),
        }
    }
}

fn write_curve(
    path: Option<&Path>,
    fit: &Fit,
    entropy: Option<f64>,
    call: &mut Invocation,
) -> Result<()> {
    if path.is_some() && fit.curve.is_empty() {
        call.warn("no curve was written: this fit had no exact loss to follow");
        return Ok(());
    }
    let record = |&(step, loss): &(usize, f64)| {
        let kl = entropy.map(|entropy| format!("{:?}", loss - entropy));
        vec![step.to_string(), format!("{loss:?}"), kl.unwrap_or_default()]
    };
    let (header, records) =
        (["step", "loss", "kl"].map(String::from), fit.curve.iter().map(record));
    call.write(path, |path| formats::write_records(path, header.into(), records)).map(drop)
}

impl Summarise for FitResult {
    fn summarise(&self, summary: &mut Summary) {
        let Self { fit, reading, kl } = self;
        let (machine, training) = (&fit.machine, &fit.machine.origin.training);
        let hidden = machine.units().iter().find(|unit| unit.hidden);
        summary.extend(json!({
            "method": fit.method,
            "rows": reading.table.rows().len(),
            "units": machine.units().len(),
            "hidden": machine.graph().hidden().len(),
            "hidden_units": hidden.map(|unit| unit.kind().to_string()),
            "converged": fit.converged,
            "misfit": fit.misfit,
            "l2": fit.l2,
            "penalty": fit.penalty.to_string(),
            "adaptive_prior": training.adaptive_prior,
            "time_series": training.time_series,
            "independent_rows": training.independent_rows,
            "couplings": machine.couplings().iter().filter(|&&weight| weight != 0.0).count(),
            "errors": training.errors.map(|source| source.to_string()),
            "steps": fit.steps,
        }));
        summary.extend(json!(reading.facts()));
        summary.messages("notes", &reading.notes);
        summary.lines(reading.summary());
        if let Some(rows) = training.independent_rows.filter(|_| training.time_series) {
            let worth = format!("worth about {} independent ones", grouped(rows));
            summary.line(
                "time series",
                format!("neighbouring rows depend on each other, and are {worth}"),
            );
        }
        let population = if machine.has_population() { ", and population weights" } else { "" };
        summary.line("machine", report::shape(machine.graph()) + population);
        let verdict = match (fit.converged, &fit.failed_check) {
            (true, _) => "converged",
            (false, Some(_)) => "NOT converged",
            (false, None) => "not known to have converged",
        };
        summary
            .line("method", format!("{}, {}: {verdict}", fit.method, counted(fit.steps, "step")));
        summary.line("penalty", self.penalty());
        self.errors().into_iter().for_each(|errors| summary.line("errors", errors));
        if let Some(misfit) = fit.misfit {
            let gap = format!("{misfit:.3} standard deviations");
            summary.line("misfit", format!("in fresh draws, no term's mean is off by over {gap}"));
        }
        if let Some(r) = fit.correlation {
            summary.field("correlation", r);
            let text = format!("two-site correlations follow the data's with Pearson {r:.3}");
            summary.line("fresh samples", text + ", less their own noise");
        }
        if let Some(mean) = fit.log_likelihood {
            summary.extend(json!({"log_likelihood": mean, "training_rows": true}));
            summary.line("log-likelihood", with_error(mean, 0.0) + " nats per row" + on_rows(true));
        }
        if let Some(kl) = *kl {
            summary.field("kl", kl);
            let text = format!("{:.6} from the rows' own distribution", kl.max(0.0));
            summary.line("KL divergence", text);
        }
        if let Some(held_out) = fit.held_out {
            let (mean, error) = (held_out.log_likelihood, held_out.error);
            summary.extend(json!({"held_out": mean, "held_out_error": error}));
            summary.line("held out", with_error(mean, error) + " nats per row");
        }
    }
}

impl FitResult {
    fn penalty(&self) -> String {
        if self.fit.machine.origin.training.adaptive_prior {
            return "an l2 for each coupling, chosen by the evidence".into();
        }
        let how = match self.fit.penalty {
            Penalty::Given => "",
            Penalty::Evidence => ", chosen by the evidence",
            Penalty::HeldOut => ", chosen on held-out rows",
            Penalty::Rule => ", the default for such a fit",
        };
        let l1 = self.fit.machine.origin.notes().get("l1").map(|l1| format!("l1 {l1}, "));
        format!("{}l2 {}{how}", l1.unwrap_or_default(), number(self.fit.l2))
    }

    /// Where the standard errors come from, if there are any.
    fn errors(&self) -> Option<String> {
        let training = &self.fit.machine.origin.training;
        let source = match training.bootstrap {
            Some(refits) => format!("from {refits} bootstrap refits"),
            None => training.errors.map(|_| "from the curvature")?.into(),
        };
        Some(match (training.block, training.independent_rows) {
            (Some(block), _) => format!("{source}, in blocks of {block} rows"),
            (None, Some(_)) if training.time_series => source + ", allowing for the time series",
            (None, Some(_)) => source + ", allowing for the survey weights",
            (None, None) => source,
        })
    }
}
