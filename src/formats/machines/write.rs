//! Chooses the format in which a machine is written, and says what that format does not keep.

use super::description::{check_uncertainty, check_wells, has_factors};
use super::graphs::gset;
use super::quadratic::{Quadratic, numbered};
use super::remark::Remark;
use super::{Format, coo, dimod, json, native, potts, qubo, rbm_arrays};
use crate::formats::input::{extension, with_path};
use crate::formats::output::{is_standard_output, replace};
use crate::formats::wording::quoted;
use crate::machine::{Graph, Kind, Sense, Unit};
use crate::{Error, Machine, Message, Result};
use std::path::Path;

const NO_SUCH_FORMAT: &str = "no such format is written; use .safetensors, .json, .npz, .gset, \
                              .qubo, .coo, .bqm.json or .dat";

/// How a machine was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Written {
    /// The format.
    pub format: Format,
    /// What the file keeps only in a remark, or not at all. Every energy is kept.
    pub notes: Vec<Message>,
}

fn written_format(path: &Path) -> Option<Format> {
    let name = path.file_name()?.to_string_lossy().to_lowercase();
    match &*extension(path) {
        _ if is_standard_output(path) => Some(Format::Json),
        "json" if name.contains(".bqm.json") => Some(Format::Dimod),
        "txt" => Some(Format::Gset),
        "dat" => Some(Format::AdabmDca),
        _ => Format::of_extension(path),
    }
}

/// Checks, before long work, that the extension names a model file, which keeps all of a machine
/// that is `restricted` or not.
pub fn check_machine_path(path: &Path, restricted: bool) -> Result<()> {
    match written_format(path) {
        Some(Format::RbmArrays) if !restricted => Err(rbm_arrays::not_restricted(path)),
        Some(format) if format.is_model() => Ok(()),
        _ => Err(Error::content(
            path,
            None,
            "the extension names no format for a model; use .safetensors, .json or .npz, \
             from which convert writes the others",
        )),
    }
}

/// Checks likewise that the model file can hold a machine of this graph.
pub(crate) fn check_holds(path: &Path, graph: &Graph) -> Result<()> {
    check_machine_path(path, graph.is_restricted())?;
    let checked = written_format(path).map_or(Ok(()), |format| check_kinds(format, graph.units()));
    checked.map_err(|error| with_path(error, path))
}

/// Writes the format that the extension names, as [`write_problem`] does, without its notes.
pub fn write_machine(path: &Path, machine: &Machine) -> Result<()> {
    write_problem(path, machine, None).map(drop)
}

/// Writes `format`, or else the one that the extension names. Read again, the file gives each
/// state the same energy; a format that cannot is refused.
pub fn write_problem(path: &Path, machine: &Machine, format: Option<Format>) -> Result<Written> {
    check_uncertainty(machine)?;
    check_wells(&machine.origin.wells, machine.biases().len())?;
    let written = match format.or_else(|| written_format(path)) {
        Some(format) => write_as(path, machine, format).map(|notes| Written { format, notes }),
        None => Err(Error::invalid(NO_SUCH_FORMAT)),
    };
    written.map_err(|error| with_path(error, path))
}

fn write_as(path: &Path, machine: &Machine, format: Format) -> Result<Vec<Message>> {
    check_kinds(format, machine.units())?;
    match format {
        Format::Safetensors => native::write(path, machine).map(|()| Vec::new()),
        Format::Json => json::write(path, machine).map(|()| Vec::new()),
        _ if machine.has_population() => Err(no_place(format, "population weights")),
        Format::AdabmDca | Format::BmDca | Format::RbmArrays if has_factors(machine) => {
            Err(no_place(format, "constraints, clauses or integers"))
        }
        Format::AdabmDca | Format::BmDca => potts::write(path, machine, format),
        Format::RbmArrays => rbm_arrays::write(path, machine),
        Format::Gset | Format::Qubo | Format::Coo | Format::Dimod => {
            write_pairs(path, machine, format)
        }
        _ => Err(Error::invalid(NO_SUCH_FORMAT)),
    }
}

/// Refuses the first unit of a kind that the format has no place for.
fn check_kinds(format: Format, units: &[Unit]) -> Result<()> {
    let is_gaussian = units.iter().all(|unit| unit.hidden || unit.kind() == Kind::Real);
    let has_place = |unit: &Unit| match format {
        Format::Safetensors | Format::Json => true,
        Format::AdabmDca | Format::BmDca => !unit.kind().is_numeric(),
        Format::RbmArrays if is_gaussian && !unit.hidden => true,
        _ => unit.kind() == Kind::Binary,
    };
    let Some(unit) = units.iter().find(|unit| !has_place(unit)) else { return Ok(()) };
    let (kind, exception) = match unit.kind() {
        Kind::Real if format == Format::RbmArrays => {
            (Kind::Real.to_string(), ", unless they make up the visible layer")
        }
        Kind::Binomial(_) => ("binomial".into(), ""),
        kind => (kind.to_string(), ""),
    };
    Err(no_place(format, &format!("{kind} units such as {}{exception}", quoted(&unit.name))))
}

fn no_place(format: Format, what: &str) -> Error {
    Error::invalid(format!(
        "the {format} format has no place for {what}; write this machine as .safetensors or .json"
    ))
}

fn write_pairs(path: &Path, machine: &Machine, format: Format) -> Result<Vec<Message>> {
    let is_exact = !machine.factors().is_empty();
    let machine = &*machine.penalised()?.ok_or_else(|| no_place(format, "constraints"))?;
    // That is a total of 2⁵¹, past which floats lose whole numbers.
    if is_exact && machine.energy_rounding() > 4.5 {
        return Err(no_place(format, "weights too large to add exactly"));
    }
    let mut problem = Quadratic::of(machine, format)?;
    let (rounding, count) = (machine.energy_rounding(), problem.names.len());
    let (offset, first) = match format {
        Format::Gset => (gset::excess(&problem, rounding)?, Some(1)),
        Format::Qubo => (problem.offset, Some(0)),
        Format::Coo => (problem.offset, (!coo::keeps(&problem.names)).then_some(0)),
        _ => (0.0, None),
    };
    let maximise = problem.sense == Sense::Maximise;
    let remark = Remark {
        offset: (offset.abs() > rounding).then_some(offset),
        maximise: (maximise != (format == Format::Gset)).then_some(maximise),
        hard_cost: machine.origin.hard_cost,
    };
    let mut notes = Vec::from_iter(remark.note());
    if let Some(first) = first {
        let names = std::mem::replace(&mut problem.names, numbered(first..first + count));
        if names != problem.names {
            notes.push(format!("the units keep their order, but are numbered from {first}").into());
        }
    }
    let spelling = problem.vartype.spelling();
    if machine.units().iter().any(|unit| unit.spelling != spelling) {
        notes.push(format!("the states are now spelled {}", problem.vartype.values()).into());
    }
    if machine.units().iter().any(|unit| unit.hidden) {
        notes.push("hidden units are written like the others, and will be read as visible".into());
    }
    if !machine.integers().is_empty() {
        notes.push("integers are written as their binary digits".into());
    }
    replace(path, |out| match format {
        Format::Gset => gset::write(out, &problem, remark),
        Format::Qubo => qubo::write(out, &problem, remark),
        Format::Coo => coo::write(out, &problem, remark),
        _ => dimod::write(out, &problem, remark),
    })?;
    Ok(notes)
}
