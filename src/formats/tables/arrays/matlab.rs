//! MATLAB files of versions 5 to 7.
//!
//! The variables are listed here, and `matfile` gets only the chosen one: it passes over those that
//! it cannot read in silence, or gives up on the whole file, and it leaves out sparse matrices.

use super::choice::{Candidate, choose};
use super::shape::ambiguous;
use super::sparse::{self, Sparse};
use crate::formats::bounds::RatioLimited;
use crate::formats::contain::{contained, damaged};
use crate::formats::input::InputFile;
use crate::formats::numpy::Array;
use crate::formats::tables::{TableReader, check_shape, quoted};
use crate::{Error, Result, memory};
use flate2::read::ZlibDecoder;
use itertools::Itertools;
use matfile::{MatFile, NumericData};
use std::io::{Cursor, Read};

const KIND: &str = "MATLAB file";
const HEADER_BYTES: usize = 128;
/// Enough of a variable to hold its class, shape and name.
const LEADING_BYTES: u64 = 1024;
// Types of element.
const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;
// Classes of variable. Those from `SPARSE` to `UINT64` hold numbers.
const SPARSE: u8 = 5;
const DOUBLE: u8 = 6;
const INT32: u8 = 12;
const UINT64: u8 = 15;
const OPAQUE: u8 = 17;
/// Where a variable has its class, and after it its flags.
const CLASS_AT: usize = 16;
const LOGICAL: u8 = 2;
const COMPLEX: u8 = 8;

pub(super) fn is_at(input: &InputFile) -> bool {
    input.magic().starts_with(b"MATLAB 5.0")
}

/// Takes a tagged element from the front of `bytes`, and gives its type and content.
fn element<'a>(bytes: &mut &'a [u8]) -> Result<(u32, &'a [u8])> {
    let mut take = || {
        let (&[a, b, c, d, e, f, g, h], rest) = bytes.split_first_chunk()?;
        let kind = u32::from(u16::from_le_bytes([a, b]));
        // Up to four bytes may be packed into the tag.
        let (content, used) = match (u16::from_le_bytes([c, d]), u32::from_le_bytes([e, f, g, h])) {
            (0, size) if kind == COMPRESSED => (rest.get(..size as usize)?, size as usize),
            (0, size) => (rest.get(..size as usize)?, (size as usize).next_multiple_of(8)),
            (size, _) => (bytes[4..8].get(..size.into())?, 0),
        };
        *bytes = rest.get(used..).unwrap_or_default();
        Some((kind, content))
    };
    take().ok_or_else(|| damaged(KIND, "a variable ends too soon"))
}

/// Takes an element of numbers.
fn numbers(input: &InputFile, bytes: &mut &[u8]) -> Result<Vec<f64>> {
    let (kind, content) = element(bytes)?;
    let types = ["", "i1", "u1", "i2", "u2", "i4", "u4", "f4", "", "f8", "", "", "i8", "u8"];
    let dtype = types.get(kind as usize).filter(|dtype| !dtype.is_empty());
    let dtype = dtype.ok_or_else(|| damaged(KIND, "numbers are of no known type"))?;
    let count = content.len() / usize::from(dtype.as_bytes()[1] - b'0');
    Array::headless(input, Box::new(content), &format!("<{dtype}"), &[count as u64])?.into_numbers()
}

/// A variable as the file stores it, with its tag.
struct Variable<'a>(&'a [u8]);

impl Variable<'_> {
    /// At most so many bytes of it, unpacked.
    fn bytes(&self, input: &InputFile, most: u64) -> Result<Vec<u8>> {
        match element(&mut &*self.0)? {
            (MATRIX, _) => input.drain(self.0.take(most)),
            (COMPRESSED, packed) => {
                let size = packed.len() as u64;
                input.drain(RatioLimited::numbers(ZlibDecoder::new(packed), size, 8).take(most))
            }
            _ => Err(damaged(KIND, "an element is no variable")),
        }
    }
}

/// Takes the start of an unpacked variable. Only one of real numbers is given a shape.
fn describe(input: &InputFile, bytes: &mut &[u8]) -> Result<Candidate> {
    *bytes = bytes.get(8..).unwrap_or_default();
    let &[class, flags, ..] = element(bytes)?.1 else { return Err(damaged(KIND, "no class")) };
    let shape = (class != OPAQUE).then(|| numbers(input, bytes)).transpose()?;
    let is_real = (SPARSE..=UINT64).contains(&class) && flags & COMPLEX == 0;
    let name = String::from_utf8_lossy(element(bytes)?.1).into();
    Ok(Candidate { name, shape: shape.filter(|_| is_real).map(sparse::indices) })
}

pub(super) fn open<'a>(input: &'a InputFile, reader: &mut TableReader) -> Result<Array<'a>> {
    let file = input.drain(input.bytes()?)?;
    let Some((header @ [.., b'I', b'M'], mut rest)) = file.split_at_checked(HEADER_BYTES) else {
        let remedy = "load it and save it again with '-v7', or with writematrix as CSV";
        return Err(Error::invalid(format!("the {KIND} is truncated or big-endian; {remedy}")));
    };
    let (mut variables, mut candidates) = (Vec::new(), Vec::new());
    while !rest.is_empty() {
        let start = rest;
        element(&mut rest)?;
        let variable = Variable(&start[..start.len() - rest.len()]);
        let candidate = describe(input, &mut &variable.bytes(input, LEADING_BYTES)?[..])?;
        // The contents of tables and other objects are kept in a last variable without a name.
        if !candidate.name.is_empty() {
            variables.push(variable);
            candidates.push(candidate);
        }
    }
    let chosen = choose(&candidates, reader)?;
    let Some(shape) = &candidates[chosen].shape else {
        return Err(Error::invalid(format!(
            "the variable {} is a struct, cell array, table or the like, not a matrix of real \
             numbers; save the matrix as a variable of its own, or a table with writetable",
            quoted(&candidates[chosen].name)
        )));
    };
    if shape.len() > 2 && reader.options.unit_axes.is_empty() {
        return Err(ambiguous(shape));
    }
    check_shape(&shape.iter().map(|&size| size as u64).collect_vec())?;
    let bytes = variables[chosen].bytes(input, u32::MAX.into())?;
    match bytes.get(CLASS_AT) {
        Some(&SPARSE) => sparse_matrix(input, &bytes, shape),
        _ => contained(KIND, || dense_array(input, header, bytes, shape)),
    }
}

/// It is stored by compressed columns.
fn sparse_matrix<'a>(input: &'a InputFile, mut bytes: &[u8], shape: &[usize]) -> Result<Array<'a>> {
    let is_logical = bytes.get(CLASS_AT + 1).is_some_and(|flags| flags & LOGICAL != 0);
    describe(input, &mut bytes)?;
    let rows = sparse::indices(numbers(input, &mut bytes)?);
    let starts = sparse::indices(numbers(input, &mut bytes)?);
    // MATLAB gives the bytes of a logical matrix the type of doubles.
    let values = match is_logical {
        true => element(&mut bytes)?.1.iter().map(|&byte| byte.into()).collect(),
        false => numbers(input, &mut bytes)?,
    };
    let mut matrix = Sparse::new(shape.into())?;
    for (entry, column) in sparse::majors(&starts, rows.len().min(values.len()))?.enumerate() {
        matrix.add(&[rows[entry], column], values[entry])?;
    }
    matrix.into_array(input, "<f8")
}

fn dense_array<'a>(
    input: &'a InputFile,
    header: &[u8],
    mut bytes: Vec<u8>,
    shape: &[usize],
) -> Result<Array<'a>> {
    // `matfile` refuses int32 numbers under their own class.
    if bytes[CLASS_AT] == INT32 {
        bytes[CLASS_AT] = DOUBLE;
    }
    // It copies the variable, decodes it, and may widen each number to eight bytes.
    let count: usize = shape.iter().product();
    memory::check_reading(4.0 * bytes.len() as f64 + 8.0 * count as f64)?;
    let file = MatFile::parse(header.chain(Cursor::new(bytes)));
    let file = file.map_err(|cause| damaged(KIND, cause))?;
    let held = file.arrays().first().map(|array| array.size().iter().product());
    if held != Some(count) {
        return Err(damaged(KIND, "a variable lacks some of its numbers"));
    }
    let dtype = match file.arrays()[0].data() {
        NumericData::UInt8 { .. } => "|u1",
        NumericData::Single { .. } => "<f4",
        _ => "<f8",
    };
    let number = move |at: usize| match file.arrays()[0].data() {
        NumericData::Int8 { real, .. } => real[at].into(),
        NumericData::UInt8 { real, .. } => real[at].into(),
        NumericData::Int16 { real, .. } => real[at].into(),
        NumericData::UInt16 { real, .. } => real[at].into(),
        NumericData::Int32 { real, .. } => real[at].into(),
        NumericData::UInt32 { real, .. } => real[at].into(),
        NumericData::Int64 { real, .. } => real[at] as f64,
        NumericData::UInt64 { real, .. } => real[at] as f64,
        NumericData::Single { real, .. } => real[at].into(),
        NumericData::Double { real, .. } => real[at],
    };
    Array::listed(input, (0..count).map(number), dtype, shape, true)
}
