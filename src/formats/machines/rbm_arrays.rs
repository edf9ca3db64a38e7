//! A restricted machine as NumPy arrays over 0/1 units:
//! `E = offset − v·visible_bias − h·hidden_bias − vᵀ weights h`.

use super::description::{Description, VERSION, check_version};
use crate::formats::input::Input;
use crate::formats::numpy::{Archive, write_array};
use crate::formats::output::replace;
use crate::machine::{Block, Graph, Origin, Spelling, Unit};
use crate::{Error, Machine, Result};
use serde::{Deserialize, Serialize};
use std::io::Cursor;
use std::path::Path;
use zip::ZipWriter;

const ARRAYS: [&str; 3] = ["weights", "visible_bias", "hidden_bias"];
/// The optional array of bytes that holds [`Metadata`] as JSON.
const METADATA_ARRAY: &str = "heatbath";
/// A smaller square count is more likely chance than an image.
const SMALLEST_IMAGE: usize = 64;

#[derive(Serialize, Deserialize)]
struct Metadata {
    version: u64,
    machine: Description,
}

/// `E = offset − Σ bias·x − Σ coupling·xᵢxⱼ` in either coding, with the visible units first.
struct Energy {
    visible: usize,
    biases: Vec<f64>,
    couplings: Vec<f64>,
    offset: f64,
}

impl Energy {
    /// The same energy in terms of `y`, where `x = scale·y + shift`.
    fn recoded(mut self, scale: f64, shift: f64) -> Self {
        let hidden = self.biases.len() - self.visible;
        self.offset -= shift * self.biases.iter().sum::<f64>();
        self.offset -= shift * shift * self.couplings.iter().sum::<f64>();
        for (pair, coupling) in self.couplings.iter_mut().enumerate() {
            self.biases[pair / hidden] += shift * *coupling;
            self.biases[self.visible + pair % hidden] += shift * *coupling;
            *coupling *= scale * scale;
        }
        self.biases.iter_mut().for_each(|bias| *bias *= scale);
        self
    }
}

/// An array's shape, and its numbers in C order.
fn read_array(archive: &mut Archive, name: &str) -> Result<(Vec<usize>, Vec<f64>)> {
    let array = archive.array(name)?;
    Graph::check_size(0, array.count())?;
    let (shape, fortran, mut numbers) = (array.shape(), array.is_fortran(), Vec::new());
    array.for_each(|number| {
        numbers.push(number);
        match number.is_finite() {
            true => Ok(()),
            false => Err(Error::invalid(format!("{name} holds {number}; weights must be finite"))),
        }
    })?;
    if let (true, &[rows, columns]) = (fortran, &shape[..]) {
        numbers = (0..numbers.len()).map(|k| numbers[k % columns * rows + k / columns]).collect();
    }
    Ok((shape, numbers))
}

fn read_energy(archive: &mut Archive) -> Result<Energy> {
    // Leaving out `weights2` would turn a deep machine into a restricted one.
    let deeper = |name: &String| ARRAYS.iter().any(|own| name != own && name.starts_with(own));
    if !ARRAYS.iter().all(|name| archive.has(name)) || archive.names.iter().any(deeper) {
        return Err(Error::invalid(format!(
            "an RBM is the arrays {}, but this archive holds {}",
            ARRAYS.join(", "),
            archive.names.join(", ")
        )));
    }
    let (shape, couplings) = read_array(archive, "weights")?;
    let (_, visible) = read_array(archive, "visible_bias")?;
    let (_, hidden) = read_array(archive, "hidden_bias")?;
    let expected = [visible.len(), hidden.len()];
    if shape != expected {
        return Err(Error::invalid(format!(
            "weights has shape {shape:?}, but the biases call for {expected:?}: \
             a row for each visible unit and a column for each hidden one"
        )));
    }
    let offset = if archive.has("offset") { read_array(archive, "offset")?.1 } else { vec![0.0] };
    let [offset] = offset[..] else { return Err(Error::invalid("offset must be one number")) };
    Ok(Energy { visible: visible.len(), biases: [visible, hidden].concat(), couplings, offset })
}

fn read_graph(archive: &mut Archive, visible: usize, total: usize) -> Result<(Graph, Origin)> {
    Graph::check_size(total, 0)?;
    if !archive.has(METADATA_ARRAY) {
        let graph = Graph::layered(Unit::numbered(visible, &Spelling::bits()), &[total - visible])?;
        let side = visible.isqrt();
        let image = (visible >= SMALLEST_IMAGE && side * side == visible).then_some([side, side]);
        return Ok((graph, Origin { image, ..Origin::default() }));
    }
    let misfit =
        || Error::invalid(format!("the array {METADATA_ARRAY} does not fit the others; remove it"));
    let json = archive.array(METADATA_ARRAY)?.into_bytes()?;
    check_version(&json)?;
    let metadata: Metadata = serde_json::from_slice(&json).map_err(|_| misfit())?;
    let (units, origin) = metadata.machine.into_parts()?;
    if units.iter().any(Unit::is_categorical)
        || !units.iter().map(|unit| unit.hidden).eq((0..total).map(|unit| unit >= visible))
    {
        return Err(misfit());
    }
    let block = Block::Between(0..visible as u32, visible as u32..total as u32);
    Ok((Graph::new(units, vec![block])?, origin))
}

pub(super) fn read(input: &Input) -> Result<Machine> {
    let mut archive = Archive::open(input)?;
    let Energy { visible, biases, couplings, offset } =
        read_energy(&mut archive)?.recoded(0.5, 0.5);
    let (graph, origin) = read_graph(&mut archive, visible, biases.len())?;
    let mut machine = Machine::new(graph, [biases, couplings].concat(), offset)?;
    machine.origin = origin;
    Ok(machine)
}

/// The machine's energy with its units in `order`, if it is restricted. Absent links weigh zero.
fn restricted(machine: &Machine, order: &[usize], visible: usize) -> Option<Energy> {
    let hidden = order.len() - visible;
    Graph::check_size(0, visible.saturating_mul(hidden)).ok()?;
    let mut places = vec![0; order.len()];
    order.iter().enumerate().for_each(|(place, &unit)| places[unit] = place);
    let mut couplings = vec![0.0; visible * hidden];
    let mut fits = !couplings.is_empty();
    machine.graph().for_each_term(|term, units| match *units {
        [_] => {}
        [a, b] => {
            let (a, b) = (places[a as usize], places[b as usize]);
            match (a.min(b), a.max(b).checked_sub(visible)) {
                (row, Some(column)) if row < visible => {
                    couplings[row * hidden + column] += machine.weights()[term];
                }
                _ => fits = false,
            }
        }
        _ => fits = false,
    });
    let biases = order.iter().map(|&unit| machine.biases()[unit]).collect();
    fits.then_some(Energy { visible, biases, couplings, offset: machine.offset() })
}

pub(super) fn not_restricted(path: &Path) -> Error {
    let message = ".npz holds only a restricted machine (RBM), whose every coupling joins a \
                   visible unit to a hidden one; write this one as .safetensors or .json";
    Error::content(path, None, message)
}

pub(super) fn write(path: &Path, machine: &Machine) -> Result<Vec<String>> {
    let (visible, hidden) = (machine.graph().visible(), machine.graph().hidden());
    let order = [&visible[..], &hidden].concat();
    let (visible, hidden) = (visible.len(), hidden.len());
    let energy = restricted(machine, &order, visible).filter(|_| machine.clause_costs().is_empty());
    let energy = energy.ok_or_else(|| not_restricted(path))?;
    let Energy { biases, couplings, offset, .. } = energy.recoded(2.0, -1.0);
    let units: Vec<Unit> = order.iter().map(|&unit| machine.units()[unit].clone()).collect();
    let mut origin = machine.origin.clone();
    if let Some(rates) = origin.base_rates.as_mut().filter(|rates| rates.len() == order.len()) {
        *rates = order.iter().map(|&unit| rates[unit]).collect();
    }
    let metadata = Metadata { version: VERSION, machine: Description::new(&units, &origin) };
    replace(path, |out| {
        let json = serde_json::to_vec(&metadata)?;
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        write_array(&mut zip, "weights", &[visible, hidden], &couplings)?;
        write_array(&mut zip, "visible_bias", &[visible], &biases[..visible])?;
        write_array(&mut zip, "hidden_bias", &[hidden], &biases[visible..])?;
        write_array(&mut zip, "offset", &[], &[offset])?;
        write_array(&mut zip, METADATA_ARRAY, &[json.len()], &json)?;
        out.write_all(zip.finish()?.get_ref())
    })?;
    let has_errors = machine.origin.errors.is_some() || machine.origin.stability.is_some();
    Ok(Vec::from_iter(has_errors.then(|| "the weights' errors are not kept".into())))
}
