//! The headers, sections and numbers of dimod's binary files.

use crate::Result;
use crate::formats::contain::damaged;
use crate::machine::Graph;
use serde::Deserialize;
use serde_json::Value;
use std::rc::Rc;

pub(super) const MAGIC: &[u8] = b"DIMOD";
pub(super) const KIND: &str = "dimod file";

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Header {
    /// The numbers of variables and of interactions.
    pub shape: [usize; 2],
    dtype: String,
    itype: String,
    ntype: String,
    pub vartype: String,
    /// Whether labels follow the terms; or the labels.
    pub variables: Value,
    pub num_variables: usize,
    pub num_constraints: usize,
}

pub(super) struct Bytes<'a> {
    pub rest: &'a [u8],
    pub header: Rc<Header>,
}

impl<'a> Bytes<'a> {
    /// Bytes without a header, whose reals are doubles.
    pub fn bare(rest: &'a [u8]) -> Self {
        Self { rest, header: Rc::default() }
    }

    /// The letters after `DIMOD`, the major version, and what follows the header.
    pub fn open(content: &'a [u8]) -> Result<(&'a [u8], u8, Self)> {
        let mut bytes = Self::bare(content);
        bytes.take(MAGIC.len())?;
        let letters = bytes.rest.iter().take(4).take_while(|own| own.is_ascii_uppercase()).count();
        let (kind, version, length) = (bytes.take(letters)?, bytes.take(2)?[0], bytes.whole(4)?);
        let header: Header =
            serde_json::from_slice(bytes.take(length)?).map_err(|error| damaged(KIND, error))?;
        Graph::check_size(header.shape[0].max(header.num_variables), header.shape[1])?;
        Ok((kind, version, Self { header: header.into(), ..bytes }))
    }

    fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..count).ok_or_else(|| damaged(KIND, "it stops short"))
    }

    /// A whole number of so many bytes, up to 8.
    pub fn whole(&mut self, size: usize) -> Result<usize> {
        let bytes = self.take(size)?.iter().rev();
        Ok(bytes
            .fold(0, |number, &byte| number << 8 | u64::from(byte))
            .try_into()
            .unwrap_or(usize::MAX))
    }

    /// The place of one of so many variables.
    pub fn index(&mut self, count: usize) -> Result<usize> {
        let index = self.whole(size_of_whole(&self.header.itype))?;
        (index < count).then_some(index).ok_or_else(|| damaged(KIND, "no such variable"))
    }

    pub fn neighbourhood_start(&mut self) -> Result<usize> {
        self.whole(size_of_whole(&self.header.ntype))
    }

    pub fn real(&mut self) -> Result<f64> {
        let mut double = [0; 8];
        match &*self.header.dtype {
            "float32" => return Ok(f32::from_bits(self.whole(4)? as u32).into()),
            "float64" | "" => double.copy_from_slice(self.take(8)?),
            other => return Err(damaged(KIND, format!("no such dtype as {other}"))),
        }
        Ok(f64::from_le_bytes(double))
    }

    /// The next section, which must have this name.
    pub fn section(&mut self, name: &[u8; 4]) -> Result<Self> {
        if self.take(4)? != name {
            return Err(damaged(KIND, format!("it has no section {}", name.escape_ascii())));
        }
        let length = self.whole(if name == b"QUAD" { 8 } else { 4 })?;
        Ok(Self { rest: self.take(length)?, header: self.header.clone() })
    }
}

fn size_of_whole(dtype: &str) -> usize {
    match dtype.trim_start_matches('u') {
        "int16" => 2,
        "int64" => 8,
        _ => 4,
    }
}
