//! NumPy's arrays (`.npy`) and archives of them (`.npz`), as streams of numbers.

use super::BUFFER_BYTES;
use super::bounds::RatioLimited;
use super::contain::damaged;
use super::input::{InputFile, Seekable};
use crate::{Result, memory};
use npyz::{AutoSerialize, DType, NpyFile, NpyHeader, Order, TypeChar, TypeStr, WriterBuilder};
use std::io::{self, BufReader, Read, Seek, Write};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

pub(super) const ARRAY_MAGIC: &[u8] = b"\x93NUMPY";
const ARCHIVE_MAGICS: [&[u8]; 2] = [b"PK\x03\x04", b"PK\x05\x06"];

/// NumPy itself reads no longer header.
const LONGEST_HEADER: usize = 10_000;
/// A plain array's header has two brackets. The parser's time doubles with each level of nesting.
const MOST_BRACKETS: usize = 6;

fn read_header(input: &InputFile, data: &mut dyn Read) -> Result<NpyHeader> {
    let mut start = [0; 12];
    data.read_exact(&mut start).map_err(|source| input.failed(source))?;
    let [.., version, _, a, b, c, d] = start;
    let length = match version {
        1 => 10 + usize::from(u16::from_le_bytes([a, b])),
        _ => (u32::from_le_bytes([a, b, c, d]) as usize).saturating_add(12),
    };
    let rest = length.min(LONGEST_HEADER).saturating_sub(start.len());
    let header = input.drain(start.chain(data.take(rest as u64)))?;
    let brackets = header[10..].iter().filter(|byte| b"([{".contains(byte)).count();
    if length > LONGEST_HEADER || brackets > MOST_BRACKETS {
        let cause = "the header is damaged, or is that of records; save a plain array of numbers";
        return Err(input.error(cause));
    }
    NpyHeader::from_reader(&header[..]).map_err(|source| input.failed(source))
}

fn header_of(input: &InputFile, dtype: &str, shape: &[u64], order: Order) -> Result<NpyHeader> {
    let dtype = dtype.parse::<TypeStr>().map_err(|error| input.error(error.to_string()))?;
    let mut header = Vec::new();
    let options = npyz::WriteOptions::new_header_only().dtype(DType::Plain(dtype)).shape(shape);
    let written = options.order(order).writer(&mut header).write_header_only();
    written.map_err(|source| input.failed(source))?;
    read_header(input, &mut &header[..])
}

/// An array whose header has been read and whose numbers have not.
pub(super) struct Array<'a> {
    input: &'a InputFile,
    header: NpyHeader,
    data: BufReader<Box<dyn Read + 'a>>,
    /// The numbers, in place of `data`, where another format has decoded them.
    listed: Option<Box<dyn Iterator<Item = f64> + 'a>>,
}

impl<'a> Array<'a> {
    pub fn open(input: &'a InputFile, mut data: Box<dyn Read + 'a>) -> Result<Self> {
        Ok(Self::new(input, read_header(input, &mut data)?, data))
    }

    fn new(input: &'a InputFile, header: NpyHeader, data: Box<dyn Read + 'a>) -> Self {
        Self { input, header, data: BufReader::with_capacity(BUFFER_BYTES, data), listed: None }
    }

    /// Bare numbers in C order, of a type as NumPy writes it, such as `>f4`.
    pub fn headless(
        input: &'a InputFile,
        data: Box<dyn Read + 'a>,
        dtype: &str,
        shape: &[u64],
    ) -> Result<Self> {
        Ok(Self::new(input, header_of(input, dtype, shape, Order::C)?, data))
    }

    /// Numbers that were of the type `dtype`. The first index runs fastest if `fortran`.
    pub fn listed(
        input: &'a InputFile,
        numbers: impl Iterator<Item = f64> + 'a,
        dtype: &str,
        shape: &[usize],
        fortran: bool,
    ) -> Result<Self> {
        let shape: Vec<u64> = shape.iter().map(|&size| size as u64).collect();
        let order = if fortran { Order::Fortran } else { Order::C };
        let empty =
            Self::new(input, header_of(input, dtype, &shape, order)?, Box::new(io::empty()));
        Ok(Self { listed: Some(Box::new(numbers)), ..empty })
    }

    /// The type of the numbers as NumPy writes it.
    pub fn dtype(&self) -> String {
        self.header.dtype().descr().replace('\'', "")
    }

    pub fn shape(&self) -> Vec<usize> {
        self.header.shape().iter().map(|&size| size.try_into().unwrap_or(usize::MAX)).collect()
    }

    /// How many numbers the header claims.
    pub fn count(&self) -> usize {
        self.shape().into_iter().fold(1, usize::saturating_mul)
    }

    /// Checks that this many bytes follow, before any work is done for a size that a header claims.
    pub fn prefetch(mut self, bytes: usize) -> Result<Self> {
        let start =
            io::Cursor::new(self.next_bytes(if self.listed.is_some() { 0 } else { bytes })?);
        Ok(Self { data: BufReader::new(Box::new(start.chain(self.data))), ..self })
    }

    fn next_bytes(&mut self, count: usize) -> Result<Vec<u8>> {
        // The vector grows with what is really there, whatever the header claims.
        let bytes = self.input.drain(self.data.by_ref().take(count as u64))?;
        if bytes.len() < count {
            return Err(self.input.failed(io::ErrorKind::UnexpectedEof.into()));
        }
        Ok(bytes)
    }

    /// Whether the first index, not the last, runs fastest.
    pub fn is_fortran(&self) -> bool {
        self.header.order() == Order::Fortran
    }

    fn element(&self) -> Option<(TypeChar, u64)> {
        match self.header.dtype() {
            DType::Plain(kind) => Some((kind.type_char(), kind.size_field())),
            _ => None,
        }
    }

    pub fn holds_bytes(&self) -> bool {
        matches!(self.element(), Some((TypeChar::Uint | TypeChar::Bool, 1)))
    }

    /// The data of an array that [holds bytes](Self::holds_bytes), in stored order.
    pub fn into_bytes(mut self) -> Result<Vec<u8>> {
        if let Some(numbers) = self.listed.take() {
            let mut bytes = Vec::new();
            memory::reserve(&mut bytes, self.count())?;
            bytes.extend(numbers.map(|number| number as u8));
            return Ok(bytes);
        }
        let bytes = self.next_bytes(self.count())?;
        self.finish().map(|()| bytes)
    }

    /// The numbers in stored order.
    pub fn into_numbers(self) -> Result<Vec<f64>> {
        let mut numbers = Vec::new();
        self.for_each(|number| memory::reserve(&mut numbers, 1).map(|()| numbers.push(number)))?;
        Ok(numbers)
    }

    /// The ASCII text of an array that holds one short string.
    pub fn into_text(self) -> Result<String> {
        let bytes = self.input.drain(self.data.take(LONGEST_HEADER as u64))?;
        Ok(bytes.into_iter().filter(|&byte| byte != 0).map(char::from).collect())
    }

    /// Visits the numbers in stored order.
    pub fn for_each(mut self, mut visit: impl FnMut(f64) -> Result<()>) -> Result<()> {
        if let Some(mut numbers) = self.listed.take() {
            return numbers.try_for_each(visit);
        }
        match self.element() {
            Some((TypeChar::Bool, 1)) => self.each(|x: bool| visit(x.into())),
            Some((TypeChar::Uint, 1)) => self.each(|x: u8| visit(x.into())),
            Some((TypeChar::Uint, 2)) => self.each(|x: u16| visit(x.into())),
            Some((TypeChar::Uint, 4)) => self.each(|x: u32| visit(x.into())),
            Some((TypeChar::Uint, 8)) => self.each(|x: u64| visit(x as f64)),
            Some((TypeChar::Int, 1)) => self.each(|x: i8| visit(x.into())),
            Some((TypeChar::Int, 2)) => self.each(|x: i16| visit(x.into())),
            Some((TypeChar::Int, 4)) => self.each(|x: i32| visit(x.into())),
            Some((TypeChar::Int, 8)) => self.each(|x: i64| visit(x as f64)),
            Some((TypeChar::Float, 4)) => self.each(|x: f32| visit(x.into())),
            Some((TypeChar::Float, 8)) => self.each(visit),
            _ => Err(self.input.error(format!(
                "an array of type {} cannot be read; save it as bool, integers, float32 or float64",
                self.header.dtype().descr()
            ))),
        }
    }

    /// Whether the numbers are `float32`.
    pub fn is_single_precision(&self) -> bool {
        self.element() == Some((TypeChar::Float, 4))
    }

    fn each<T: npyz::Deserialize>(mut self, mut visit: impl FnMut(T) -> Result<()>) -> Result<()> {
        let file = NpyFile::with_header(self.header.clone(), &mut self.data);
        for number in file.data().map_err(|error| self.input.error(error.to_string()))? {
            visit(number.map_err(|source| self.input.failed(source))?)?;
        }
        self.finish()
    }

    /// Reading past the end is what makes gzip and zip test their checksums.
    fn finish(mut self) -> Result<()> {
        match self.data.read(&mut [0]).map_err(|source| self.input.failed(source))? {
            0 => Ok(()),
            _ => Err(self.input.error("there is more data than the header declares")),
        }
    }
}

/// Arrays by name.
pub(super) struct Archive<'a> {
    input: &'a InputFile,
    zip: ZipArchive<Box<dyn Seekable>>,
    pub names: Vec<String>,
}

impl<'a> Archive<'a> {
    pub fn is_at(input: &InputFile) -> bool {
        ARCHIVE_MAGICS.iter().any(|magic| input.magic().starts_with(magic))
    }

    pub fn open(input: &'a InputFile) -> Result<Self> {
        let zip = ZipArchive::new(input.seekable()?).map_err(|error| damaged("archive", error))?;
        let files = zip.file_names().flatten();
        let names: Vec<_> =
            files.filter_map(|name| Some(name.strip_suffix(".npy")?.into())).collect();
        if names.is_empty() {
            return Err(input.error("this zip archive holds no NumPy arrays; unpack it"));
        }
        Ok(Self { input, zip, names })
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.iter().any(|own| own == name)
    }

    pub fn array(&mut self, name: &str) -> Result<Array<'_>> {
        let file = self.zip.by_name(&format!("{name}.npy"));
        let mut file = file.map_err(|error| damaged("archive", error))?;
        let (header, packed) = (read_header(self.input, &mut file)?, file.compressed_size());
        let size = header.dtype().num_bytes().unwrap_or(1).clamp(1, 8);
        Ok(Array::new(
            self.input,
            header,
            Box::new(RatioLimited::numbers(file, packed, size as u64)),
        ))
    }
}

/// Adds an array in C order to an archive.
pub(super) fn write_array<T: AutoSerialize + Copy>(
    zip: &mut ZipWriter<impl Write + Seek>,
    name: &str,
    shape: &[usize],
    numbers: &[T],
) -> io::Result<()> {
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    zip.start_file(format!("{name}.npy"), stored)?;
    let shape: Vec<u64> = shape.iter().map(|&size| size as u64).collect();
    let mut buffer = io::BufWriter::new(zip);
    let options = npyz::WriteOptions::new().default_dtype().shape(&shape);
    let mut writer = options.writer(&mut buffer).begin_nd()?;
    writer.extend(numbers.iter().copied())?;
    writer.finish()?;
    buffer.flush()
}
