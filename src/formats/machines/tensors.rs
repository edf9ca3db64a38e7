//! Safetensors as a stream, so that a large machine is never in memory twice.

use crate::formats::BUFFER_BYTES;
use crate::formats::input::{InputFile, Seekable};
use crate::{Error, Result};
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};
use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Display;
use std::io::{self, Read, Seek, SeekFrom, Write};

/// The header's length takes this many bytes, and the tensors start at a multiple of it.
const WORD: usize = 8;

pub(super) struct Tensor<'a> {
    name: String,
    shape: Vec<usize>,
    values: TensorData<'a>,
}

enum TensorData<'a> {
    Reals(Cow<'a, [f64]>),
    Singles(Vec<f32>),
    /// Written as signed, because PyTorch cannot index with unsigned integers.
    Indices(Cow<'a, [u32]>),
}

impl<'a> Tensor<'a> {
    pub fn reals(name: String, shape: Vec<usize>, values: impl Into<Cow<'a, [f64]>>) -> Self {
        Self { name, shape, values: TensorData::Reals(values.into()) }
    }

    pub fn singles(name: String, shape: Vec<usize>, values: Vec<f32>) -> Self {
        Self { name, shape, values: TensorData::Singles(values) }
    }

    pub fn indices(name: String, shape: Vec<usize>, values: impl Into<Cow<'a, [u32]>>) -> Self {
        Self { name, shape, values: TensorData::Indices(values.into()) }
    }
}

pub(super) fn write(
    out: &mut dyn Write,
    metadata: HashMap<String, String>,
    mut tensors: Vec<Tensor>,
) -> io::Result<()> {
    // With the wider type first, every tensor is aligned.
    tensors.sort_by_key(|tensor| !matches!(tensor.values, TensorData::Reals(_)));
    let entries = tensors.iter().scan(0, |end, Tensor { name, shape, values }| {
        let (dtype, bytes) = match values {
            TensorData::Reals(values) => (Dtype::F64, size_of_val(&**values)),
            TensorData::Singles(values) => (Dtype::F32, size_of_val(&**values)),
            TensorData::Indices(values) => (Dtype::I32, size_of_val(&**values)),
        };
        *end += bytes;
        let data_offsets = (*end - bytes, *end);
        Some((name.clone(), TensorInfo { dtype, shape: shape.clone(), data_offsets }))
    });
    let header = Metadata::new(Some(metadata), entries.collect()).map_err(io::Error::other)?;
    let mut header = serde_json::to_vec(&header)?;
    header.resize(header.len().next_multiple_of(WORD), b' ');
    out.write_all(&(header.len() as u64).to_le_bytes())?;
    out.write_all(&header)?;
    tensors.iter().try_for_each(|tensor| match &tensor.values {
        // Adding zero turns −0 into 0, so that equal machines give equal files.
        TensorData::Reals(values) => write_values(out, values, |real| (real + 0.0).to_le_bytes()),
        TensorData::Singles(values) => write_values(out, values, |real| (real + 0.0).to_le_bytes()),
        TensorData::Indices(values) => write_values(out, values, u32::to_le_bytes),
    })
}

fn write_values<T: Copy, const SIZE: usize>(
    out: &mut dyn Write,
    values: &[T],
    encode: impl Fn(T) -> [u8; SIZE],
) -> io::Result<()> {
    values.chunks(BUFFER_BYTES / SIZE).try_for_each(|chunk| {
        let bytes: Vec<_> = chunk.iter().map(|&value| encode(value)).collect();
        out.write_all(bytes.as_flattened())
    })
}

pub(super) fn damaged(cause: impl Display) -> Error {
    Error::invalid(format!(
        "this is not a whole model file: it is truncated, damaged or of another kind ({cause})"
    ))
}

/// An open file whose header agrees with its length.
pub(super) struct Tensors {
    file: Box<dyn Seekable>,
    header: Metadata,
    start: u64,
}

impl Tensors {
    pub fn open(input: &InputFile) -> Result<Self> {
        let mut file = input.seekable()?;
        let end = file.seek(SeekFrom::End(0)).map_err(damaged)?;
        let mut length = [0; WORD];
        file.rewind().and_then(|()| file.read_exact(&mut length)).map_err(damaged)?;
        let length = u64::from_le_bytes(length);
        let start = length.saturating_add(WORD as u64);
        if start > end {
            return Err(damaged("its header is longer than the file"));
        }
        // Names in the header, and listed products, take several times their stored size.
        crate::memory::check_reading(4.0 * end as f64 + 12.0 * length as f64)?;
        let json = input.drain(file.by_ref().take(length))?;
        let header: Metadata = serde_json::from_slice(&json).map_err(damaged)?;
        if end - start != header.data_len() as u64 {
            return Err(damaged("its length is not what its header says"));
        }
        Ok(Self { file, header, start })
    }

    pub fn metadata(&self, key: &str) -> Option<&String> {
        self.header.metadata().as_ref()?.get(key)
    }

    pub fn has(&self, name: &str) -> bool {
        self.header.info(name).is_some()
    }

    /// The tensors of these names and shapes, joined.
    pub fn reals(&mut self, parts: &[(String, Vec<usize>)]) -> Result<Vec<f64>> {
        let spans = parts.iter().map(|(name, shape)| self.span(name, Dtype::F64, shape));
        let spans = spans.collect::<Result<Vec<_>>>()?;
        self.read(&spans, f64::from_le_bytes)
    }

    pub fn singles(&mut self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        self.read(&[self.span(name, Dtype::F32, shape)?], f32::from_le_bytes)
    }

    /// Where a tensor of floats lies, if it has this type and shape.
    fn span(&self, name: &str, dtype: Dtype, shape: &[usize]) -> Result<(usize, usize)> {
        let fits = |info: &&TensorInfo| info.dtype == dtype && info.shape == shape;
        let bits = dtype.bitsize();
        let misfit = || damaged(format!("{name} should be float{bits} of shape {shape:?}"));
        self.header.info(name).filter(fits).map(|info| info.data_offsets).ok_or_else(misfit)
    }

    pub fn indices(&mut self, name: &str) -> Result<Vec<u32>> {
        let info = self.header.info(name).filter(|info| info.dtype == Dtype::I32);
        let span = info.ok_or_else(|| damaged(format!("{name} should be int32")))?.data_offsets;
        self.read(&[span], u32::from_le_bytes)
    }

    fn read<T, const SIZE: usize>(
        &mut self,
        spans: &[(usize, usize)],
        decode: impl Fn([u8; SIZE]) -> T,
    ) -> Result<Vec<T>> {
        let count = spans.iter().map(|(from, to)| (to - from) / SIZE).sum();
        let (mut values, mut buffer) = (Vec::with_capacity(count), vec![0; BUFFER_BYTES]);
        for &(from, to) in spans {
            self.file.seek(SeekFrom::Start(self.start + from as u64)).map_err(damaged)?;
            for at in (from..to).step_by(BUFFER_BYTES) {
                let bytes = &mut buffer[..BUFFER_BYTES.min(to - at)];
                self.file.read_exact(bytes).map_err(damaged)?;
                values.extend(bytes.as_chunks().0.iter().map(|&value| decode(value)));
            }
        }
        Ok(values)
    }
}
