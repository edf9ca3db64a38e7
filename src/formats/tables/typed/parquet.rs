//! Parquet files, with what pandas, R and polars record of their indexes and categories.

use super::encoder::Encoder;
use super::{Frame, check_size};
use crate::formats::contain::damaged;
use crate::formats::input::InputFile;
use crate::formats::tables::{Declared, TableReader, iso_date, listed};
use crate::{Error, Result, memory};
use arrow::datatypes::{DataType as ArrowType, Field as ArrowField, Schema};
use arrow::temporal_conversions::timestamp_ns_to_datetime;
use base64::Engine;
use bytes::Bytes;
use itertools::Itertools;
use parquet::basic::{Compression, LogicalType, TimeUnit};
use parquet::column::page::Page;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{AsBytes, ByteArray, DataType};
use parquet::errors::ParquetError;
use parquet::file::metadata::FileMetaData;
use parquet::file::reader::{FileReader, RowGroupReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::ColumnDescPtr;

pub(super) const KIND: &str = "Parquet file";
const BATCH_ROWS: usize = 8192;

fn failed(cause: ParquetError) -> Error {
    damaged(KIND, cause)
}

pub(super) fn read(input: &InputFile, reader: &mut TableReader) -> Result<Frame> {
    let file = SerializedFileReader::new(Bytes::from(input.drain(input.bytes()?)?));
    let file = file.map_err(failed)?;
    let (about, groups) = (file.metadata().file_metadata(), file.metadata().row_groups());
    let mut codecs = groups.iter().flat_map(|group| group.columns()).map(|own| own.compression());
    if codecs.any(|codec| matches!(codec, Compression::BROTLI(_) | Compression::LZO)) {
        let remedy = "write it again with snappy, gzip, lz4 or zstd";
        return Err(Error::invalid(format!("Parquet with brotli or LZO is not read; {remedy}")));
    }
    let leaves = about.schema_descr().columns().iter().enumerate();
    let (flat, nested): (Vec<_>, Vec<_>) = leaves.partition(|(_, leaf)| leaf.max_rep_level() == 0);
    check_size(about.num_rows() as u64, flat.len())?;
    let chunks = groups.iter().flat_map(|group| group.columns());
    memory::check_reading(chunks.map(|own| own.uncompressed_size()).max().unwrap_or(0) as f64)?;
    if !nested.is_empty() {
        let names = listed(nested.iter().map(|(_, leaf)| &leaf.path().parts()[0]).dedup());
        reader.note(format!("Left out {names}, for holding a list in each cell."));
    }
    let names = flat.iter().map(|(_, leaf)| leaf.path().string()).collect_vec();
    let schema = arrow_schema(about).unwrap_or_else(Schema::empty);
    let pandas = entry(about, "pandas").and_then(|json| serde_json::from_str(json).ok());
    let pandas: serde_json::Value = pandas.unwrap_or_default();
    // These list categories alphabetically unless their user chose an order.
    let sorts_categories = !pandas.is_null() || entry(about, "r").is_some();

    let mut encoders = names.iter().map(|_| Encoder::new()).collect_vec();
    let fields = names.iter().map(|name| schema.field_with_name(name).ok()).collect_vec();
    let fields = fields.into_iter().map(|field| field.filter(|field| is_categorical(field)));
    let fields = fields.collect_vec();
    let mut rows_left = about.num_rows() as usize;
    for index in 0..groups.len() {
        let group = file.get_row_group(index).map_err(failed)?;
        let rows = group.metadata().num_rows() as usize;
        rows_left = rows_left.checked_sub(rows).ok_or_else(|| damaged(KIND, "too many rows"))?;
        for (&(place, leaf), encoder, field) in itertools::izip!(&flat, &mut encoders, &fields) {
            if field.is_some() {
                list_categories(&*group, place, encoder)?;
            }
            let cells = group.get_column_reader(place).map_err(failed)?;
            Chunk { leaf, rows, encoder }.read_any(cells)?;
        }
    }
    let columns = encoders.into_iter().zip(fields).map(|(encoder, field)| {
        let mut column = encoder.column;
        let is_chosen = sorts_categories && !column.words.is_sorted();
        column.declared = match field.map(|own| own.dict_is_ordered() == Some(true)) {
            Some(true) => Declared::Order(column.words[1..].into()),
            Some(false) if is_chosen => Declared::States(column.words[1..].into()),
            _ => Declared::Nothing,
        };
        column
    });
    let mut frame = Frame { names, columns: columns.collect(), options: reader.options.clone() };
    leave_out_index(&mut frame, &pandas, reader);
    Ok(frame)
}

fn entry<'a>(about: &'a FileMetaData, key: &str) -> Option<&'a str> {
    about.key_value_metadata()?.iter().find(|entry| entry.key == key)?.value.as_deref()
}

/// The types that the writer's columns had in memory.
fn arrow_schema(about: &FileMetaData) -> Option<Schema> {
    let bytes = base64::prelude::BASE64_STANDARD.decode(entry(about, "ARROW:schema")?).ok()?;
    arrow_ipc::convert::try_schema_from_ipc_buffer(&bytes).ok()
}

fn is_categorical(field: &ArrowField) -> bool {
    use ArrowType::{Dictionary, LargeUtf8, Utf8, Utf8View};
    matches!(field.data_type(), Dictionary(_, of) if matches!(**of, Utf8 | LargeUtf8 | Utf8View))
}

/// A categorical column's dictionary page lists its categories in order, each after its length.
fn list_categories(group: &dyn RowGroupReader, place: usize, encoder: &mut Encoder) -> Result<()> {
    let page = group.get_column_page_reader(place).and_then(|mut pages| pages.get_next_page());
    let Some(Page::DictionaryPage { buf, .. }) = page.map_err(failed)? else { return Ok(()) };
    let mut bytes = &buf[..];
    while let Some((&length, rest)) = bytes.split_first_chunk()
        && let Some((word, rest)) = rest.split_at_checked(u32::from_le_bytes(length) as usize)
    {
        encoder.place(word, || String::from_utf8_lossy(word).into());
        bytes = rest;
    }
    Ok(())
}

/// pandas stores a frame's index as columns, which are no data unless someone asks for them.
fn leave_out_index(frame: &mut Frame, pandas: &serde_json::Value, reader: &mut TableReader) {
    let options = reader.options;
    let stored = pandas["index_columns"].as_array().into_iter().flatten();
    let is_spare = |name: &&str| {
        frame.names.iter().any(|own| own == name)
            && !options
                .categorical
                .iter()
                .chain(&options.real)
                .chain(&options.by)
                .any(|own| own == name)
            && !reader.units().any(|unit| unit.name == *name)
    };
    let index = stored.filter_map(|name| name.as_str()).filter(is_spare).collect_vec();
    if !index.is_empty() && options.columns.is_empty() {
        reader.note(format!("Left out {}, the data frame's index.", listed(&index)));
        frame.options.drop.extend(index.into_iter().map(String::from));
    }
}

/// One column of a group of rows.
struct Chunk<'a> {
    leaf: &'a ColumnDescPtr,
    rows: usize,
    encoder: &'a mut Encoder,
}

impl Chunk<'_> {
    fn read_any(self, cells: ColumnReader) -> Result<()> {
        use ColumnReader::*;
        let leaf = self.leaf;
        let bytes = |value: &ByteArray| {
            Field::convert_byte_array(leaf, value.clone()).unwrap_or(Field::Bytes(value.clone()))
        };
        match cells {
            BoolColumnReader(cells) => self.read(cells, |&x| Field::Bool(x)),
            Int32ColumnReader(cells) => self.read(cells, |&x| Field::convert_int32(leaf, x)),
            Int64ColumnReader(cells) => self.read(cells, |&x| long(leaf, x)),
            Int96ColumnReader(cells) => self.read(cells, |x| moment(x.to_nanos())),
            FloatColumnReader(cells) => self.read(cells, |&x| Field::Float(x)),
            DoubleColumnReader(cells) => self.read(cells, |&x| Field::Double(x)),
            ByteArrayColumnReader(cells) => self.read(cells, bytes),
            FixedLenByteArrayColumnReader(cells) => self.read(cells, |x| bytes(x)),
        }
    }

    fn read<T: DataType>(
        self,
        mut cells: ColumnReaderImpl<T>,
        field: impl Fn(&T::T) -> Field,
    ) -> Result<()> {
        let (mut depths, mut values, mut left) = (Vec::new(), Vec::new(), self.rows);
        while left > 0 {
            depths.clear();
            values.clear();
            let batch =
                cells.read_records(left.min(BATCH_ROWS), Some(&mut depths), None, &mut values);
            let count = batch.map_err(failed)?.0;
            if count == 0 {
                return Err(damaged(KIND, "a column ends too soon"));
            }
            // A value that is defined to less than the column's full depth is null.
            let (mut values, full) = (values.iter(), self.leaf.max_def_level());
            depths.resize(count, full);
            for &depth in &depths {
                let value = if depth == full { values.next() } else { None };
                let place = value.map(|x| self.encoder.place(x.as_bytes(), || word(field(x))));
                self.encoder.push(place.unwrap_or(0))?;
            }
            left -= count;
        }
        Ok(())
    }
}

/// `Field` knows no times in nanoseconds, which pandas writes, and gives every other a time zone.
fn long(leaf: &ColumnDescPtr, value: i64) -> Field {
    let nanoseconds = |unit: &TimeUnit| match unit {
        TimeUnit::MILLIS => 1_000_000,
        TimeUnit::MICROS => 1000,
        TimeUnit::NANOS => 1,
    };
    match leaf.logical_type_ref() {
        Some(LogicalType::Timestamp(stamp)) => match value.checked_mul(nanoseconds(&stamp.unit)) {
            Some(nanoseconds) => moment(nanoseconds),
            None => Field::convert_int64(leaf, value),
        },
        Some(LogicalType::Time(time)) if time.unit == TimeUnit::NANOS => {
            Field::TimeMicros(value / 1000)
        }
        _ => Field::convert_int64(leaf, value),
    }
}

fn moment(nanoseconds: i64) -> Field {
    timestamp_ns_to_datetime(nanoseconds)
        .map_or(Field::Null, |own| Field::Str(iso_date(&own.to_string())))
}

fn word(field: Field) -> String {
    match field {
        Field::Str(text) => text,
        Field::Bytes(bytes) => String::from_utf8_lossy(bytes.data()).into(),
        Field::Bool(on) => if on { "True" } else { "False" }.into(),
        Field::Float(number) => number.to_string(),
        Field::Double(number) => number.to_string(),
        field => field.to_string(),
    }
}
