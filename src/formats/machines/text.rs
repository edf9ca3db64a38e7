//! Hands a text to the reader of its format, with or without a title.

use super::constants::Constants;
use super::constrained::{lp, mps, opb, qplib};
use super::graphs::{self, edge_list, gset, market};
use super::lines::Lines;
use super::quadratic::Quadratic;
use super::remark::Remark;
use super::{Convention, Format, Loaded, ProblemOptions, Vartype};
use super::{biqmac, coo, detect, dimacs, dimod, json, matrix, orlib, potts, qubo, title};
use crate::formats::BUFFER_BYTES;
use crate::formats::bounds::PROBLEM_LINE;
use crate::formats::input::InputFile;
use crate::formats::wording::quoted;
use crate::machine::{Model, Sense};
use crate::{Machine, Result, memory};
use std::io::Read;

/// What a number or a name takes at the peak of reading, as measured on each kind of format.
const BYTES_PER_CELL: f64 = 36.0;

/// A problem becomes a machine only after its text is freed, to lower the peak memory.
enum ParsedMachine {
    Machine(Box<Machine>),
    Model(Model),
    Pairs(Quadratic, Remark),
}

type Parsed = (ParsedMachine, Convention);

pub(super) fn read(input: &InputFile, options: &ProblemOptions) -> Result<Loaded> {
    let head = input.drain(input.text()?.take(BUFFER_BYTES as u64))?;
    let is_json = head.trim_ascii_start().starts_with(b"{");
    // These are not cut into lines of cells, so a line may be of any length.
    let named = options.format.or(Format::of_extension(input.path()));
    let is_algebra = matches!(named, Some(Format::Lp | Format::Opb));
    let bytes = input.drain(if is_json || is_algebra {
        input.text()?
    } else {
        input.lines(PROBLEM_LINE)?
    })?;
    memory::check_reading(BYTES_PER_CELL * filled_cells(&bytes) as f64)?;
    // Comments may be in any encoding.
    let (text, is_utf8) = match String::from_utf8(bytes) {
        Ok(text) => (text, true),
        Err(other) => (String::from_utf8_lossy(other.as_bytes()).into_owned(), false),
    };
    let parse = if is_json || is_algebra { parse } else { parse_any_title };
    let (content, format) = parse(input, &text, options)?;
    drop(text);
    let machine = match content {
        ParsedMachine::Machine(machine) => *machine,
        ParsedMachine::Model(model) => model.build()?,
        ParsedMachine::Pairs(problem, remark) => {
            let mut machine = problem.into_machine()?;
            machine.origin.hard_cost = remark.hard_cost;
            machine
        }
    };
    if !is_utf8 {
        check_names(input, &machine)?;
    }
    Ok(Loaded { machine, format })
}

/// Counts the words and numbers, but for the zeros of a matrix, which are not kept.
fn filled_cells(text: &[u8]) -> usize {
    let is_gap = |byte: u8| (byte <= b' ') | (byte == b',') | (byte == b';');
    let begins = |&[before, first, next]: &[u8; 3]| {
        is_gap(before) & !is_gap(first) & !((first == b'0') & is_gap(next))
    };
    text.array_windows().map(|bytes| usize::from(begins(bytes))).sum()
}

/// Refuses names with bytes that were not UTF-8, all of which decoded to U+FFFD.
fn check_names(input: &InputFile, machine: &Machine) -> Result<()> {
    let units = machine.units().iter();
    let mut words = units.flat_map(|unit| unit.spelling.words().iter().chain([&unit.name]));
    let garbled = words.find(|word| word.contains(char::REPLACEMENT_CHARACTER));
    let cause =
        garbled.map(|word| format!("{} is not UTF-8; save the file in UTF-8", quoted(word)));
    cause.map_or(Ok(()), |cause| Err(input.error(cause)))
}

/// Reads the text as it is, or else without a title.
fn parse_any_title(input: &InputFile, text: &str, options: &ProblemOptions) -> Result<Parsed> {
    if title::is_one_cell(input, text)
        && let Some(parsed) = parse_below_title(input, text, options)
    {
        return Ok(parsed);
    }
    parse(input, text, options)
        .or_else(|error| parse_below_title(input, text, options).ok_or(error))
}

fn parse_below_title(input: &InputFile, text: &str, options: &ProblemOptions) -> Option<Parsed> {
    let mut text = text.into();
    let (content, format) = (0..title::MOST_LINES)
        .map_while(|_| title::hide(input, &mut text).then(|| parse(input, &text, options)))
        .find_map(Result::ok)?;
    // A graph with a header in words would pass for a COO list once that line is dropped.
    let named = options.format.or(Format::of_extension(input.path()));
    let mut start = Lines::new(input, &text, false);
    let is_sure = ![Format::Coo, Format::EdgeList].contains(&format.kind)
        || named == Some(format.kind)
        || start.advance() && edge_list::evidence(&start) == Some(edge_list::Evidence::Graph);
    is_sure.then_some((content, Convention { titled: true, ..format }))
}

fn parse(input: &InputFile, text: &str, options: &ProblemOptions) -> Result<Parsed> {
    let kind = options.format.map_or_else(|| detect::text(input, text, options.vartype), Ok)?;
    let dimacs = matches!(kind, Format::Qubo | Format::Cnf | Format::Wcnf | Format::DimacsGraph);
    let mut lines = Lines::new(input, text, dimacs);
    let whole = |machine: Machine, kind, vartype| {
        let format = Convention::new(kind, vartype, machine.origin.sense);
        Ok((ParsedMachine::Machine(machine.into()), format))
    };
    let stated = |model: Model| {
        let format = Convention::new(kind, None, model.sense);
        (ParsedMachine::Model(model), format)
    };
    let declared = || coo::declared(input, text).map(|declared| declared.or(options.vartype));
    let (mut instance, mut remark) = (None, None);
    let mut problem = match kind {
        Format::Safetensors | Format::RbmArrays => {
            return whole(super::read_binary(input, kind, options)?.machine, kind, None);
        }
        Format::Json => return whole(json::read(input, text)?, kind, None),
        Format::Cnf | Format::Wcnf => {
            return whole(dimacs::read(&mut lines, kind)?, kind, Some(Vartype::Binary));
        }
        Format::AdabmDca | Format::BmDca => {
            let (machine, kind) = potts::read(lines)?;
            return whole(machine, kind, None);
        }
        Format::Lp => return lp::read(input, text).map(stated),
        Format::Mps => return mps::read(input, text).map(stated),
        Format::Opb => return opb::read(input, text).map(stated),
        Format::Qplib => return qplib::read(input, text).map(stated),
        Format::Gset => gset::read(&mut lines)?,
        Format::DimacsGraph => graphs::dimacs::read(&mut lines)?,
        Format::Metis => graphs::metis::read(&mut lines, text)?,
        Format::MatrixMarket => market::read(&mut lines, text, options.vartype)?,
        Format::EdgeList => edge_list::read(&mut lines, declared()?)?,
        Format::BiqMac => biqmac::read(&mut lines, Sense::Minimise)?,
        Format::MqLib => biqmac::read(&mut lines, Sense::Maximise)?,
        Format::Qubo => qubo::read(&mut lines)?,
        Format::Coo => coo::read(&mut lines, declared()?)?,
        Format::Qubist => coo::read(&mut lines, Some(Vartype::Spin))?,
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
            let (problem, info) = dimod::read(input, text)?;
            remark = Some(info);
            problem
        }
    };
    lines.check_points()?;
    let commented = kind != Format::Dimod && Constants::find(text).apply(&mut problem, kind);
    let is_cut =
        matches!(kind, Format::MatrixMarket | Format::EdgeList) && problem.sense == Sense::Maximise;
    let remark = remark.map_or_else(|| Remark::find(input, text), Ok)?;
    problem.offset += remark.offset.unwrap_or(0.0);
    problem.sense = remark.sense().unwrap_or(problem.sense);
    let format = Convention::new(kind, (!is_cut).then_some(problem.vartype), problem.sense);
    let format = Convention { instance, remarked: !remark.is_empty(), commented, ..format };
    Ok((ParsedMachine::Pairs(problem, remark), format))
}
