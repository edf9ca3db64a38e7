//! Makes the files that tests read, without the crate's own writers.

use heatbath::formats::{
    Format, Loaded, ProblemOptions, Reading, TableOptions, Vartype, read_machine, read_problem,
    read_table,
};
use heatbath::machine::{Builder, Unit};
use heatbath::{Machine, Result, Table, UNKNOWN};
use std::io::{Cursor, Write};
use std::path::PathBuf;

/// A folder that is removed after the test.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.path(name), content).unwrap();
        self.path(name)
    }

    pub fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn count(&self) -> usize {
        std::fs::read_dir(self.0.path()).unwrap().count()
    }
}

pub fn machine_in(name: &str, content: impl AsRef<[u8]>) -> Result<Machine> {
    Ok(read_machine(&Folder::new().file(name, content))?.machine)
}

pub fn problem_in(
    name: &str,
    content: impl AsRef<[u8]>,
    options: ProblemOptions,
) -> Result<Loaded> {
    read_problem(&Folder::new().file(name, content), &options)
}

pub fn plain() -> ProblemOptions {
    ProblemOptions::default()
}

pub fn format(format: Format) -> ProblemOptions {
    ProblemOptions { format: Some(format), ..plain() }
}

pub fn maximize() -> ProblemOptions {
    ProblemOptions { maximize: true, ..plain() }
}

pub fn spin() -> ProblemOptions {
    ProblemOptions { vartype: Some(Vartype::Spin), ..plain() }
}

/// The energy of every state, with the first unit changing fastest.
pub fn energies(machine: &Machine) -> Vec<f64> {
    all_states(machine.units().len()).map(|state| machine.energy(&state)).collect()
}

pub fn names(machine: &Machine) -> Vec<&str> {
    machine.units().iter().map(|unit| &*unit.name).collect()
}

pub fn table_in(content: impl AsRef<[u8]>) -> Result<Reading> {
    table_with(content, &TableOptions::default())
}

pub fn table_with(content: impl AsRef<[u8]>, options: &TableOptions) -> Result<Reading> {
    read_table(&Folder::new().file("data", content), options)
}

pub fn threshold(on: f64) -> TableOptions {
    TableOptions { threshold: Some(on), ..TableOptions::default() }
}

pub fn weights(column: &str) -> TableOptions {
    TableOptions { weights: Some(column.into()), ..TableOptions::default() }
}

pub fn transposed() -> TableOptions {
    TableOptions { transpose: true, ..TableOptions::default() }
}

pub fn strings(items: &[&str]) -> Vec<String> {
    items.iter().map(|&item| item.into()).collect()
}

/// A machine without terms.
pub fn coins(units: Vec<Unit>) -> Machine {
    Builder::new(units).build().unwrap()
}

/// A table at a glance, such as `a,b: 01 1?`.
pub fn glance(table: &Table) -> String {
    let names: Vec<&str> = table.columns().iter().map(|unit| &*unit.name).collect();
    let cell = |&state: &u8| if state == UNKNOWN { '?' } else { char::from(b'0' + state) };
    let rows: Vec<String> = table.rows().rows().map(|row| row.iter().map(cell).collect()).collect();
    format!("{}: {}", names.join(","), rows.join(" "))
}

/// Every state of so many units.
pub fn all_states(units: usize) -> impl Iterator<Item = Vec<u8>> {
    (0..1u32 << units).map(move |bits| (0..units).map(|unit| (bits >> unit & 1) as u8).collect())
}

/// Asserts an error on one line that holds all the `parts`.
#[track_caller]
pub fn assert_refused<T>(result: Result<T>, parts: &[&str]) {
    let Err(error) = result else { panic!("expected an error with {parts:?}") };
    let message = error.to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} lacks some of {parts:?}");
    assert!(!message.contains('\n'), "{message:?} is not one line");
}

pub fn gzip(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(content.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn utf16(text: &str) -> Vec<u8> {
    "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}

pub fn doubles(numbers: &[f64]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

fn array(dtype: &str, fortran: &str, shape: &[u64], data: &[u8]) -> Vec<u8> {
    let shape: String = shape.iter().map(|size| format!("{size}, ")).collect();
    let header = format!("{{'descr': '{dtype}', 'fortran_order': {fortran}, 'shape': ({shape})}}");
    let header = format!("{header:<117}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data]
        .concat()
}

pub fn npy(dtype: &str, shape: &[u64], data: &[u8]) -> Vec<u8> {
    array(dtype, "False", shape, data)
}

pub fn fortran_npy(dtype: &str, shape: &[u64], data: &[u8]) -> Vec<u8> {
    array(dtype, "True", shape, data)
}

pub fn floats(shape: &[u64], numbers: &[f64]) -> Vec<u8> {
    npy("<f8", shape, &doubles(numbers))
}

pub fn npz(arrays: &[(&str, Vec<u8>)]) -> Vec<u8> {
    zipped(arrays.iter().map(|(name, array)| (format!("{name}.npy"), array)))
}

pub fn zipped(parts: impl IntoIterator<Item = (String, impl AsRef<[u8]>)>) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(content.as_ref()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

pub fn rbm(weights: Vec<u8>, visible: &[f64], hidden: &[f64]) -> Vec<u8> {
    let vector = |numbers: &[f64]| floats(&[numbers.len() as u64], numbers);
    npz(&[("weights", weights), ("visible_bias", vector(visible)), ("hidden_bias", vector(hidden))])
}

pub fn idx(shape: &[u32], pixels: &[u8]) -> Vec<u8> {
    let sizes: Vec<u8> = shape.iter().flat_map(|size| size.to_be_bytes()).collect();
    [&[0, 0, 8, shape.len() as u8], &sizes[..], pixels].concat()
}

/// The length of the header, the header, and the tensors' bytes.
pub fn safetensors(header: &str, data: &[u8]) -> Vec<u8> {
    [&(header.len() as u64).to_le_bytes()[..], header.as_bytes(), data].concat()
}
