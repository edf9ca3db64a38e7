//! The idx files of MNIST: two zero bytes, a type, a count of sizes, the sizes, and the data.

use crate::Result;
use crate::formats::input::InputFile;
use crate::formats::numpy::Array;
use crate::formats::tables::check_shape;
use std::io::Read;

/// The type of the numbers as NumPy names it, and the number of sizes.
fn signature(input: &InputFile) -> Option<(&'static str, usize)> {
    let &[0, 0, kind, rank @ 1..=4, ..] = input.magic() else { return None };
    let types = [(8, "|u1"), (9, "|i1"), (11, ">i2"), (12, ">i4"), (13, ">f4"), (14, ">f8")];
    types.into_iter().find(|&(code, _)| code == kind).map(|(_, dtype)| (dtype, rank.into()))
}

pub(super) fn is_at(input: &InputFile) -> bool {
    signature(input).is_some()
}

pub(super) fn open(input: &InputFile) -> Result<Array<'_>> {
    let (dtype, rank) = signature(input).ok_or_else(|| input.error("this is not an idx file"))?;
    let mut data = input.bytes()?;
    let mut header = vec![[0; 4]; 1 + rank];
    data.read_exact(header.as_flattened_mut()).map_err(|source| input.failed(source))?;
    let shape: Vec<u64> = header[1..].iter().map(|&size| u32::from_be_bytes(size).into()).collect();
    check_shape(&shape)?;
    Array::headless(input, data, dtype, &shape)
}
