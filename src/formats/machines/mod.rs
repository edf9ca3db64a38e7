//! Reads a machine or a problem in any format, and writes one.

mod biqmac;
mod coo;
mod description;
mod detect;
mod dimacs;
mod dimod;
mod format;
mod gset;
mod json;
mod lines;
mod matrix;
mod members;
mod native;
mod orlib;
mod potts;
mod quadratic;
mod qubo;
mod rbm_arrays;
mod remark;
mod tensors;
mod title;
mod write;

pub use format::{Convention, Format, Vartype};
pub use native::{machine_from_bytes, machine_to_bytes};
pub use write::{Written, check_machine_path, write_machine, write_problem};

use super::input::Input;
use crate::machine::Sense;
use crate::{Error, Machine, Result};
use lines::Lines;
use remark::Remark;
use std::path::Path;

/// What a problem's file may leave unsaid.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ProblemOptions {
    /// The format, where neither content nor extension should decide.
    pub format: Option<Format>,
    /// Maximise the file's objective. It changes nothing where the format maximises anyway.
    pub maximize: bool,
    /// Which of an OR-Library file's problems to read, from 1; by default the first.
    pub instance: Option<usize>,
    /// The values of the variables of a COO list or a matrix.
    pub vartype: Option<Vartype>,
}

/// A machine, and the reading that gave it.
#[derive(Clone, Debug)]
pub struct Loaded {
    /// The machine. Its energy is the objective, or minus the objective when that is maximised.
    pub machine: Machine,
    /// How the file was read.
    pub format: Convention,
}

impl Loaded {
    fn new(machine: Machine, kind: Format, vartype: Option<Vartype>) -> Self {
        let sense = machine.origin.sense;
        Self {
            machine,
            format: Convention {
                kind,
                vartype,
                sense,
                instance: None,
                remarked: false,
                titled: false,
            },
        }
    }
}

impl From<Machine> for Loaded {
    /// As if it had been saved as a model, and read again.
    fn from(machine: Machine) -> Self {
        Self::new(machine, Format::Safetensors, None)
    }
}

/// Reads a machine in any [`Format`], as [`read_problem`] does with no options.
pub fn read_machine(path: &Path) -> Result<Loaded> {
    read_problem(path, &ProblemOptions::default())
}

/// Reads a machine in any [`Format`], plain or compressed.
pub fn read_problem(path: &Path, options: &ProblemOptions) -> Result<Loaded> {
    let input = Input::open(path)?;
    let loaded = match detect::binary(&input) {
        Some(kind) => read_binary(&input, kind, options),
        None => read_text(&input, options),
    };
    loaded.and_then(|loaded| obey(loaded, options)).map_err(|error| input.claim(error))
}

fn read_binary(input: &Input, kind: Format, options: &ProblemOptions) -> Result<Loaded> {
    if let Some(asked) = options.format.filter(|&asked| asked != kind) {
        return Err(input.error(format!("the format is {kind}, not {asked}; leave out --format")));
    }
    let vartype = options.vartype.unwrap_or(Vartype::Binary);
    Ok(match kind {
        Format::Safetensors => Loaded::new(native::read(input)?, kind, None),
        Format::RbmArrays => Loaded::new(rbm_arrays::read(input)?, kind, None),
        _ => Loaded::new(matrix::read_array(input, vartype)?.into_machine()?, kind, Some(vartype)),
    })
}

fn text_of(input: &Input) -> Result<String> {
    Ok(String::from_utf8(input.whole_text()?)
        .unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into_owned()))
}

/// Reads the text as it is, or else without a title.
fn read_text(input: &Input, options: &ProblemOptions) -> Result<Loaded> {
    let text = text_of(input)?;
    if title::is_one_cell(input, &text)
        && let Some(loaded) = read_below_title(input, options)
    {
        return Ok(loaded);
    }
    parse(input, text, options).or_else(|error| read_below_title(input, options).ok_or(error))
}

fn read_below_title(input: &Input, options: &ProblemOptions) -> Option<Loaded> {
    let mut text = text_of(input).ok()?;
    let attempts = (0..title::MOST_LINES)
        .map_while(|_| title::hide(input, &mut text).then(|| parse(input, text.clone(), options)));
    let mut loaded = attempts.flatten().next()?;
    loaded.format.titled = true;
    // What is left of a graph whose header is in words would pass for a list.
    let named = options.format.or(Format::of_extension(input.path()));
    (loaded.format.kind != Format::Coo || named == Some(Format::Coo)).then_some(loaded)
}

fn parse(input: &Input, text: String, options: &ProblemOptions) -> Result<Loaded> {
    let kind = options.format.map_or_else(|| detect::text(input, &text), Ok)?;
    let dimacs = matches!(kind, Format::Qubo | Format::Cnf | Format::Wcnf);
    let mut lines = Lines::new(input, &text, dimacs);
    let (mut instance, mut remark) = (None, None);
    let mut problem = match kind {
        Format::Safetensors | Format::RbmArrays => return read_binary(input, kind, options),
        Format::Json => return Ok(Loaded::new(json::read(input, &text)?, kind, None)),
        Format::Cnf | Format::Wcnf => {
            return Ok(Loaded::new(dimacs::read(&mut lines, kind)?, kind, Some(Vartype::Binary)));
        }
        Format::AdabmDca | Format::BmDca => {
            let (machine, kind) = potts::read(lines)?;
            return Ok(Loaded::new(machine, kind, None));
        }
        Format::Gset => gset::read(&mut lines)?,
        Format::BiqMac => biqmac::read(&mut lines)?,
        Format::Qubo => qubo::read(&mut lines)?,
        Format::Coo => coo::read(&mut lines, coo::declared(input, &text)?.or(options.vartype))?,
        Format::Matrix => {
            matrix::read_text(&mut lines, options.vartype.unwrap_or(Vartype::Binary))?
        }
        Format::OrLibrary => {
            let chosen = options.instance.unwrap_or(1);
            let (problem, count) = orlib::read(&mut lines, chosen)?;
            instance = Some([chosen, count]);
            problem
        }
        Format::Dimod => {
            let (problem, info) = dimod::read(input, &text)?;
            remark = Some(info);
            problem
        }
    };
    lines.check_points()?;
    let remark = remark.map_or_else(|| Remark::find(input, &text), Ok)?;
    // The text is as large as the machine about to be built.
    drop(text);
    problem.offset += remark.offset.unwrap_or(0.0);
    problem.sense = remark.sense().unwrap_or(problem.sense);
    let vartype = Some(problem.vartype);
    let mut loaded = Loaded::new(problem.into_machine()?, kind, vartype);
    loaded.machine.origin.hard_cost = remark.hard_cost;
    loaded.format = Convention { instance, remarked: !remark.is_empty(), ..loaded.format };
    Ok(loaded)
}

/// Applies `maximize`, and refuses an option that the file contradicts.
pub fn obey(
    Loaded { mut machine, mut format }: Loaded,
    options: &ProblemOptions,
) -> Result<Loaded> {
    if format.instance.is_none() && options.instance.is_some_and(|instance| instance != 1) {
        return Err(Error::invalid("the file holds only one problem; leave out --instance"));
    }
    if let Some(asked) = options.vartype.map(Vartype::spelling)
        && machine.units().iter().any(|unit| !unit.hidden && unit.spelling != asked)
    {
        return Err(Error::invalid(format!(
            "--vartype contradicts the file, read as {format}; leave it out, or name another \
             format with --format"
        )));
    }
    if options.maximize && format.sense == Sense::Minimise {
        if matches!(format.kind, Format::Cnf | Format::Wcnf)
            || machine.origin.hard_cost.is_some()
            || !machine.graph().clauses().is_empty()
        {
            return Err(Error::invalid(
                "clauses are solved by minimising the unsatisfied ones; leave out --maximize",
            ));
        }
        machine = machine.scaled(-1.0)?;
        (machine.origin.sense, format.sense) = (Sense::Maximise, Sense::Maximise);
    }
    Ok(Loaded { machine, format })
}
