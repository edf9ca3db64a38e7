//! Imputation and denoising.

use super::footprint::{Footprint, row_bytes};
use super::invocation::{Invocation, exclude};
use super::output::CellCost;
use super::{Compute, Dataset, Host, Input, NumberTable, Outcome, ResultTable, StateTable};
use super::{RowVerdict, Summarise, Summary, output};
use crate::formats::{self, Loaded, ProblemOptions, Reading, TableOptions};
use crate::report::words::counted;
use crate::{Machine, Result, Setting, States, UNKNOWN, evaluate, learn, message};
use serde_json::json;
use std::path::PathBuf;

/// What to [`fill()`].
#[derive(Clone, Debug, Default)]
pub struct FillRequest {
    /// The machine.
    pub model: Input<Loaded>,
    /// Rows with missing cells, or without some of the machine's columns.
    pub data: Input<Dataset>,
    /// A CSV file, or `.fasta` for sequences.
    pub output: Option<PathBuf>,
    /// Also correct the known cells, each of which was flipped with this probability.
    pub noise: Option<f64>,
    /// Give each cell's probabilities, in place of its likeliest state.
    pub probabilities: bool,
    /// Give so many copies of the table, each with its gaps drawn afresh.
    pub imputations: Option<usize>,
    /// How the data is read.
    pub table: TableOptions,
    /// How the machine is read.
    pub problem: ProblemOptions,
    /// The seed, time, threads and device.
    pub compute: Compute,
}

/// What [`fill()`] made.
#[derive(Clone, Debug)]
pub struct FillResult {
    /// The completed rows or their probabilities. Imputations follow one another.
    pub table: ResultTable,
    /// The rows of the data.
    pub rows: usize,
    /// Its missing cells.
    pub filled: usize,
    /// Those of them that are in real columns.
    pub filled_real: usize,
    /// Whether each cell of the data was missing, row after row.
    pub gaps: Vec<bool>,
    /// Each unit's column in the data, from 0.
    pub sources: Vec<Option<usize>>,
    /// How many of the likeliest states the machine expects to be wrong; none for imputations.
    pub expected_wrong: Option<f64>,
    /// The number of copies, if imputations were asked for.
    pub imputations: Option<usize>,
    /// Whether it is exact, or from chains that converged.
    pub verdict: RowVerdict,
}

/// Gives each missing cell its likeliest state, its probabilities, or several draws. In place of the
/// first two, a real cell gets its conditional mean.
pub fn fill(request: &FillRequest, host: &dyn Host) -> Result<Outcome<FillResult>> {
    let FillRequest { noise, probabilities, imputations, .. } = *request;
    let others = [(Setting::Probabilities, probabilities), (Setting::Noise, noise.is_some())];
    exclude(Setting::Imputations, imputations.is_some(), &others)?;
    request.compute.run(host, |call| {
        let output = request.output.as_deref();
        let as_fasta = output.is_some_and(formats::is_sequence_path)
            && !probabilities
            && imputations.is_none();
        let check = if as_fasta { output::check } else { output::check_csv };
        check(output, &[request.model.path(), request.data.path()])?;
        let machine = &request.model.load(&request.problem)?.machine;
        if let Some(integer) = machine.integers().first() {
            let cause = format!("gaps cannot be filled beside the integer {:?}; ", integer.name);
            let remedy = message!["draw with `sample`, giving the known cells as ", Setting::Clamp];
            return Err(request.model.fault(message![cause, remedy]));
        }
        as_fasta.then(|| formats::check_sequence_units(machine.units())).transpose()?;
        let reading = request.data.read(&request.table, Some(machine), host)?;
        let (rows, filled) = (reading.table.rows().len(), reading.table.gap_count());
        let cost = if machine.graph().is_discrete() { CellCost::Word } else { CellCost::Number };
        let row_cost = cost.of_row(reading.table.columns().len(), output);
        let imputations = imputations.map(|asked| {
            let count = call.reserve(asked, rows as f64 * row_cost);
            call.count_made(count, asked, "imputations");
            count
        });
        let per_copy = 4 + row_bytes(machine.units()) as usize / 4;
        let numbers = imputations.map_or(machine.biases().len(), |count| count * per_copy);
        Footprint::EQUILIBRIUM.check_with_table(machine, &reading.table, numbers)?;
        let (table, expected_wrong, verdict) = match imputations {
            Some(count) => request.impute(machine, &reading, count, call)?,
            None => request.complete(machine, &reading, call)?,
        };
        verdict.check(rows, call);
        let is_gap = |&cell: &u8| filled > 0 && cell == UNKNOWN;
        let data = reading.table.rows();
        let real_cells =
            data.rows().flat_map(|row| data.numeric_columns().iter().map(|&at| &row[at]));
        Ok(FillResult {
            table,
            rows,
            filled,
            filled_real: real_cells.filter(|cell| is_gap(cell)).count(),
            gaps: data.cells().iter().map(is_gap).collect(),
            sources: reading.sources,
            expected_wrong,
            imputations,
            verdict,
        })
    })
}

/// The table, the cells expected to be wrong, and how they were found.
type Filling = Result<(ResultTable, Option<f64>, RowVerdict)>;

impl FillRequest {
    fn complete(&self, machine: &Machine, reading: &Reading, call: &mut Invocation) -> Filling {
        let (seed, device) = (self.compute.fixed_seed(), self.compute.device);
        let output = self.output.as_deref();
        let cost = match self.probabilities {
            true => CellCost::Number
                .of_row(machine.graph().slots_of(&machine.graph().visible()).len(), output),
            false => CellCost::of_states(machine).of_row(reading.table.columns().len(), output),
        };
        call.reserve(reading.table.rows().len(), cost);
        let chances = call.timed(|observer| match self.noise {
            Some(noise) => {
                evaluate::denoise(machine, &reading.table, noise, seed, device, observer)
            }
            None => evaluate::fill(machine, &reading.table, seed, device, observer),
        })?;
        let table = if self.probabilities {
            ResultTable::Numbers(NumberTable { header: chances.names(), values: chances.rounded() })
        } else {
            ResultTable::States(StateTable::plain(chances.units.clone(), chances.likeliest()))
        };
        call.write(output, |path| match &table {
            // Where only the gaps change, the file keeps the form of the data's own.
            ResultTable::States(filled) if self.noise.is_none() => {
                formats::write_filled(path, reading, &filled.states)
            }
            table => table.write(path),
        })?;
        let verdict = RowVerdict { exact: chances.exact, unconverged: chances.unconverged };
        Ok((table, Some(chances.expected_wrong()), verdict))
    }

    fn impute(
        &self,
        machine: &Machine,
        reading: &Reading,
        count: usize,
        call: &mut Invocation,
    ) -> Filling {
        let (seed, device) = (call.draw_seed(self.compute.seed), self.compute.device);
        let (data, units) = (&reading.table, reading.table.columns().to_vec());
        let copies =
            call.timed(|observer| learn::impute(machine, data, count, seed, device, observer))?;
        copies.warning.iter().for_each(|warning| call.warn(warning.clone()));
        let mut states = States::filled(0, units.len(), UNKNOWN);
        copies.tables.iter().for_each(|copy| states.append(copy));
        let stacked = StateTable::plain(units, states);
        call.write(self.output.as_deref(), |path| {
            formats::write_imputations(path, reading, &stacked.states)
        })?;
        let verdict = RowVerdict { exact: copies.exact, unconverged: copies.unconverged };
        Ok((ResultTable::States(stacked), None, verdict))
    }
}

impl Summarise for FillResult {
    fn summarise(&self, summary: &mut Summary) {
        let Self { rows, filled, filled_real, verdict, .. } = *self;
        summary.extend(json!({"rows": rows, "filled": filled, "filled_real": filled_real}));
        let cells = format!("{} in {}", counted(filled, "cell"), counted(rows, "row"));
        if let Some(count) = self.imputations {
            summary.field("imputations", count);
            summary.line("drew", format!("{cells}, {}", counted(count, "time")));
        } else if let Some(wrong) = self.expected_wrong {
            summary.field("expected_wrong", wrong);
            let doubt = format!("the machine expects {wrong:.1} to be wrong");
            let how = match filled_real {
                0 => doubt,
                all if all == filled && wrong == 0.0 => "each has its conditional mean".into(),
                some => format!("{some} by their conditional mean, and of the others {doubt}"),
            };
            summary.line("filled", format!("{cells}; {how}"));
        }
        verdict.summarise(summary);
    }
}
