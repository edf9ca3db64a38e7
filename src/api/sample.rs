//! Draws from a machine.

use super::footprint::{Footprint, row_bytes};
use super::invocation::{effort, refuse};
use super::output::CellCost;
use super::{Assignment, Compute, Host, Input, Outcome, StateTable, Summarise, Summary};
use super::{output, states};
use crate::formats::{self, Loaded, ProblemOptions};
use crate::report::words::{counted, needs_time};
use crate::sample::{Method, Samples, Settings};
use crate::{Error, Machine, Result, Setting, Temperature, learn, message};
use itertools::Itertools;
use serde_json::json;
use std::path::PathBuf;

/// What to [`sample()`].
#[derive(Clone, Debug, Default)]
pub struct SampleRequest {
    /// The machine.
    pub model: Input<Loaded>,
    /// How many states: by default 1,000, or 100 for a sheet of images.
    pub count: Option<usize>,
    /// A CSV file, `.fasta` for sequences, or a `.png` sheet of images.
    pub output: Option<PathBuf>,
    /// By default the machine's own. At 0, only ground states are drawn.
    pub temperature: Option<Temperature>,
    /// Units to hold.
    pub clamp: Vec<Assignment>,
    /// Overrides the automatic choice.
    pub method: Option<Method>,
    /// Multiplies the work that chains may spend on mixing.
    pub effort: Option<f64>,
    /// How the machine is read.
    pub problem: ProblemOptions,
    /// The seed, time, threads and device.
    pub compute: Compute,
}

/// What [`sample()`] drew.
#[derive(Clone, Debug)]
pub struct SampleResult {
    /// The visible units in each draw.
    pub table: StateTable,
    /// All units in each draw, and how well the chains mixed.
    pub samples: Samples,
}

/// Draws states from the Boltzmann distribution.
pub fn sample(request: &SampleRequest, host: &dyn Host) -> Result<Outcome<SampleResult>> {
    let SampleRequest { count, temperature, method, compute, .. } = *request;
    let (device, output) = (compute.device, request.output.as_deref());
    let effort = effort(request.effort)?;
    refuse(count == Some(0), Setting::Count, "must be 1 or more")?;
    compute.run(host, |call| {
        let as_sheet = output.is_some_and(output::is_sheet);
        let as_fasta = output.is_some_and(formats::is_sequence_path);
        let check = if as_sheet || as_fasta { output::check } else { output::check_csv };
        check(output, &[request.model.path()])?;
        let machine = &request.model.load(&request.problem)?.machine;
        let visible = machine.graph().visible();
        as_fasta.then(|| formats::check_sequence_units(machine.units())).transpose()?;
        let shape = as_sheet.then(|| image_shape(machine, visible.len())).transpose()?;
        let asked = count.unwrap_or(if as_sheet { 100 } else { 1000 });
        let cost = CellCost::of_states(machine);
        let count = call.reserve(asked, cost.of_row(machine.units().len(), output));
        Footprint::EQUILIBRIUM.check_with_rows(machine, count, 3.0 * row_bytes(machine.units()))?;
        let states::Resolved { states: clamps, numbers } =
            states::resolve_all(machine, Setting::Clamp, &request.clamp)?;
        let seed = call.draw_seed(compute.seed);
        let settings =
            Settings { count, temperature, clamps, numbers, method, effort, seed, device };
        let samples = call.timed(|observer| {
            let samples = crate::sample::sample(machine, &settings, observer)?;
            if samples.states.is_empty() { Err(Error::Interrupted) } else { Ok(samples) }
        })?;

        call.count_made(samples.states.len(), asked, "samples");
        call.note_override(method.is_some() || request.effort.is_some());
        if !samples.converged {
            let doubt =
                needs_time("the chains did not mix, so the samples may have the wrong proportions");
            call.fail_check(match method {
                Some(_) => message![doubt, ", or leave out ", Setting::Method],
                None => doubt,
            });
        }
        if machine.origin.training.method == Some(learn::Method::Pseudolikelihood) {
            call.warn(message![
                "this machine was fitted by pseudolikelihood, whose samples can be far from the \
                 data; to generate, fit it again without ",
                Setting::Method,
            ]);
        }
        let table = StateTable::of(machine, &visible, samples.states.columns(&visible));
        call.write(output, |path| match shape {
            Some(shape) => formats::write_sheet(path, shape, &table.units, &table.states),
            None => table.write(path),
        })?;
        Ok(SampleResult { table, samples })
    })
}

fn image_shape(machine: &Machine, pixels: usize) -> Result<[usize; 2]> {
    let square = (pixels > 0 && pixels.isqrt().pow(2) == pixels).then(|| [pixels.isqrt(); 2]);
    let cause = format!("{pixels} visible units form no known image; write a .csv file instead");
    machine.origin.image.or(square).ok_or(Error::invalid(cause))
}

impl Summarise for SampleResult {
    fn summarise(&self, summary: &mut Summary) {
        let Samples { method, converged, r_hat, effective, spacing, ref moves, .. } = self.samples;
        let rows = self.table.states.len();
        summary.extend(json!({
            "rows": rows,
            "method": method,
            "moves": moves,
            "converged": converged,
            "r_hat": r_hat,
            "effective": effective,
            "spacing": spacing,
        }));
        summary.line("drew", format!("{} of {}", counted(rows, "sample"), self.table.width()));
        if method == Method::Exact {
            return summary.line("method", "exact, independent draws");
        }
        let tempering = if method == Method::Tempering { " with tempering" } else { "" };
        let spacing = counted(spacing, "sweep");
        summary.line("method", format!("heat bath{tempering}, {spacing} between draws"));
        if !moves.is_empty() {
            summary.line("moves", moves.iter().join(", "));
        }
        let mixing = match converged {
            true => {
                format!("converged: R-hat {r_hat:.3}, worth {effective:.0} independent samples")
            }
            false => format!("NOT converged: R-hat {r_hat:.3}"),
        };
        summary.line("mixing", mixing);
    }
}
