//! A restricted machine as NumPy arrays over 0/1 units:
//! `E = offset − v·visible_bias − h·hidden_bias − vᵀ weights h`.

use super::description::{Description, Parts, check_uncertainty, check_version, version_for};
use super::gaussian_rbm;
use crate::formats::input::InputFile;
use crate::formats::numpy::{Archive, write_array};
use crate::formats::output::replace;
use crate::machine::{Block, Graph, Kind, Origin, Potential, Rbm, Spelling, Unit};
use crate::{Error, Machine, Message, Result};
use serde::{Deserialize, Serialize};
use std::io::Cursor;
use std::path::Path;
use zip::ZipWriter;

const ARRAYS: [&str; 3] = ["weights", "visible_bias", "hidden_bias"];
/// The optional array that makes the visible units [real](gaussian_rbm).
const PRECISION_ARRAY: &str = "visible_precision";
/// Words in the names of arrays that hold the widths of Gaussian units in some other way.
const WIDTH_NAMES: [&str; 6] = ["sigma", "std", "var", "variance", "variances", "precision"];
/// The optional array of bytes that holds [`RbmMetadata`] as JSON.
const METADATA_ARRAY: &str = "heatbath";
/// A square number of visible units is taken as an image from this size up.
const SMALLEST_IMAGE: usize = 64;

#[derive(Serialize, Deserialize)]
struct RbmMetadata {
    version: u64,
    machine: Description,
}

/// An array's numbers in C order.
fn read_array(archive: &mut Archive, name: &str) -> Result<Vec<f64>> {
    let array = archive.array(name)?;
    let (shape, fortran, mut numbers) = (array.shape(), array.is_fortran(), Vec::new());
    array.for_each(|number| {
        crate::memory::reserve(&mut numbers, 1)?;
        numbers.push(number);
        match number.is_finite() {
            true => Ok(()),
            false => Err(Error::invalid(format!("{name} holds {number}; weights must be finite"))),
        }
    })?;
    if let (true, &[rows, columns]) = (fortran, &shape[..]) {
        numbers = (0..numbers.len()).map(|k| numbers[k % columns * rows + k / columns]).collect();
    }
    Ok(numbers)
}

fn read_energy(archive: &mut Archive) -> Result<Rbm> {
    // Ignoring an array such as `weights2` would read a deep machine as a restricted one.
    let deeper = |name: &String| ARRAYS.iter().any(|own| name != own && name.starts_with(own));
    let is_width = |name: &&String| {
        WIDTH_NAMES.iter().any(|part| name.to_lowercase().split('_').any(|own| own == *part))
    };
    if let Some(name) =
        archive.names.iter().find(is_width).filter(|_| !archive.has(PRECISION_ARRAY))
    {
        return Err(Error::invalid(format!(
            "the array {name} suggests Gaussian units, which programs scale in different ways; \
             save one over each variance as {PRECISION_ARRAY}, with weights that multiply the \
             visible values as they are"
        )));
    }
    if !ARRAYS.iter().all(|name| archive.has(name)) || archive.names.iter().any(deeper) {
        return Err(Error::invalid(format!(
            "an RBM is the arrays {}, but this archive holds {}",
            ARRAYS.join(", "),
            archive.names.join(", ")
        )));
    }
    let shape = archive.array("weights")?.shape();
    let visible = archive.array("visible_bias")?.count();
    let hidden = archive.array("hidden_bias")?.count();
    let expected = [visible, hidden];
    let terms = shape.iter().copied().fold(1, usize::saturating_mul);
    Graph::check_size(visible.saturating_add(hidden), terms)?;
    if shape != expected {
        return Err(Error::invalid(format!(
            "weights has shape {shape:?}, but the biases call for {expected:?}: \
             a row for each visible unit and a column for each hidden one"
        )));
    }
    crate::memory::check_reading(28.0 * terms as f64)?;
    let offset = match archive.has("offset") {
        true if archive.array("offset")?.count() == 1 => read_array(archive, "offset")?[0],
        true => return Err(Error::invalid("offset must be one number")),
        false => 0.0,
    };
    let biases =
        [read_array(archive, "visible_bias")?, read_array(archive, "hidden_bias")?].concat();
    Ok(Rbm { visible, biases, couplings: read_array(archive, "weights")?, offset })
}

/// The visible units are real if `is_gaussian`. Potentials come only from the metadata.
fn read_graph(
    archive: &mut Archive,
    rbm: &Rbm,
    is_gaussian: bool,
) -> Result<(Graph, Vec<Potential>, Origin)> {
    let (visible, total) = (rbm.visible, rbm.biases.len());
    let spelling = if is_gaussian { Spelling::real() } else { Spelling::bits() };
    if !archive.has(METADATA_ARRAY) {
        let graph = Graph::layered(Unit::numbered(visible, &spelling), &[total - visible])?;
        let side = visible.isqrt();
        let image = (visible >= SMALLEST_IMAGE && side * side == visible).then_some([side, side]);
        return Ok((graph, Vec::new(), Origin { image, ..Origin::default() }));
    }
    let misfit =
        || Error::invalid(format!("the array {METADATA_ARRAY} does not fit the others; remove it"));
    let json = archive.array(METADATA_ARRAY)?.into_bytes()?;
    check_version(&json)?;
    let metadata: RbmMetadata = serde_json::from_slice(&json).map_err(|_| misfit())?;
    let Parts { units, potentials, origin } = metadata.machine.into_parts()?;
    if units
        .iter()
        .any(|unit| unit.kind() != if unit.hidden { Kind::Binary } else { spelling.kind() })
        || !units.iter().map(|unit| unit.hidden).eq((0..total).map(|unit| unit >= visible))
    {
        return Err(misfit());
    }
    let block = Block::Between(0..visible as u32, visible as u32..total as u32);
    Ok((Graph::new(units, vec![block])?, potentials, origin))
}

pub(super) fn read(input: &InputFile) -> Result<Machine> {
    let mut archive = Archive::open(input)?;
    let rbm = read_energy(&mut archive)?;
    let is_gaussian = archive.has(PRECISION_ARRAY);
    let (graph, potentials, origin) = read_graph(&mut archive, &rbm, is_gaussian)?;
    let mut machine = if is_gaussian {
        if archive.array(PRECISION_ARRAY)?.count() != rbm.visible {
            return Err(Error::invalid(format!(
                "{PRECISION_ARRAY} needs a number for each visible unit"
            )));
        }
        let potential = |(unit, precision): (usize, f64)| Potential {
            centre: potentials.get(unit).map_or(rbm.biases[unit], |own| own.centre),
            precision,
        };
        let precisions = read_array(&mut archive, PRECISION_ARRAY)?.into_iter();
        let potentials = precisions.enumerate().map(potential).collect();
        gaussian_rbm::machine(rbm, graph, potentials)?
    } else {
        rbm.into_machine(graph)?
    };
    machine.origin = origin;
    check_uncertainty(&machine).map(|()| machine)
}

pub(super) fn not_restricted(path: &Path) -> Error {
    let message = ".npz holds only a restricted machine (RBM), whose every coupling joins a \
                   visible unit to a hidden one; write this one as .safetensors or .json";
    Error::content(path, None, message)
}

pub(super) fn write(path: &Path, machine: &Machine) -> Result<Vec<Message>> {
    let (visible, hidden) = (machine.graph().visible(), machine.graph().hidden());
    let order = [&visible[..], &hidden].concat();
    let (visible, hidden) = (visible.len(), hidden.len());
    let is_gaussian = !machine.graph().is_discrete();
    let Rbm { biases, couplings, offset, .. } = match is_gaussian {
        true if machine.graph().is_restricted() => gaussian_rbm::arrays(machine, &order, visible)?,
        _ => Rbm::of(machine).filter(|_| !is_gaussian).ok_or_else(|| not_restricted(path))?,
    };
    let potentials: Vec<Potential> = order.iter().map(|&unit| machine.potential(unit)).collect();
    let units: Vec<Unit> = order.iter().map(|&unit| machine.units()[unit].clone()).collect();
    let mut origin = machine.origin.clone();
    for values in origin.base_rates.iter_mut().chain([&mut origin.spreads]) {
        if values.len() == order.len() {
            *values = order.iter().map(|&unit| values[unit]).collect();
        }
    }
    for well in &mut origin.wells {
        well.rates = order.iter().map(|&unit| well.rates[unit]).collect();
    }
    let metadata = RbmMetadata {
        version: version_for(machine),
        machine: Description::new(&units, &potentials, &origin),
    };
    replace(path, |out| {
        let json = serde_json::to_vec(&metadata)?;
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        write_array(&mut zip, "weights", &[visible, hidden], &couplings)?;
        write_array(&mut zip, "visible_bias", &[visible], &biases[..visible])?;
        write_array(&mut zip, "hidden_bias", &[hidden], &biases[visible..])?;
        if is_gaussian {
            let precisions: Vec<f64> =
                potentials[..visible].iter().map(|own| own.precision).collect();
            write_array(&mut zip, PRECISION_ARRAY, &[visible], &precisions)?;
        }
        write_array(&mut zip, "offset", &[], &[offset])?;
        write_array(&mut zip, METADATA_ARRAY, &[json.len()], &json)?;
        out.write_all(zip.finish()?.get_ref())
    })?;
    let Origin { errors, stability, network, .. } = &machine.origin;
    let has_errors = errors.is_some() || stability.is_some() || network.is_some();
    Ok(Vec::from_iter(has_errors.then(|| "the weights' errors are not kept".into())))
}
