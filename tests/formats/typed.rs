//! SPSS and Parquet files. Python's tests read those that pyreadstat and pandas write.

use crate::files::*;
use ambers::{Compression, MissingSpec, SpssMetadata};
use arrow::array::{ArrayRef, Float64Array, RecordBatch};
use heatbath::formats::TableOptions;
use parquet::data_type::{ByteArrayType, Int32Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use std::sync::Arc;

/// Columns `a` and `b`, in which 9 and 97 to 99 are declared missing, and the weight variable `w`.
pub fn sav(compression: Compression, weights: [f64; 4]) -> Vec<u8> {
    let column = |numbers: [f64; 4]| Arc::new(Float64Array::from(numbers.to_vec())) as ArrayRef;
    let columns = [("a", [0., 1., 9., 1.]), ("b", [98., 1., 0., 0.]), ("w", weights)];
    let rows = RecordBatch::try_from_iter(columns.map(|(name, own)| (name, column(own)))).unwrap();
    let mut dictionary = SpssMetadata::from_arrow_schema(&rows.schema());
    let missing = [("a", MissingSpec::Value(9.)), ("b", MissingSpec::Range { lo: 97., hi: 99. })];
    dictionary.variable_missing_values.extend(missing.map(|(name, own)| (name.into(), vec![own])));
    dictionary.weight_variable = Some("w".into());
    let mut file = std::io::Cursor::new(Vec::new());
    ambers::write_sav_to_writer(&mut file, &rows, &dictionary, compression, None).unwrap();
    file.into_inner()
}

/// Two groups of three rows, with a null in each.
pub fn parquet(codec: parquet::basic::Compression) -> Vec<u8> {
    let schema = "message m { optional int32 a; required binary b (STRING); }";
    let schema = parquet::schema::parser::parse_message_type(schema).unwrap();
    let properties = WriterProperties::builder().set_compression(codec).build();
    let mut file = SerializedFileWriter::new(Vec::new(), schema.into(), properties.into()).unwrap();
    for _ in 0..2 {
        let mut group = file.next_row_group().unwrap();
        let mut a = group.next_column().unwrap().unwrap();
        a.typed::<Int32Type>().write_batch(&[1, 0], Some(&[1, 0, 1]), None).unwrap();
        a.close().unwrap();
        let mut b = group.next_column().unwrap().unwrap();
        b.typed::<ByteArrayType>()
            .write_batch(&["no", "yes", "yes"].map(Into::into), None, None)
            .unwrap();
        b.close().unwrap();
        group.close().unwrap();
    }
    file.into_inner().unwrap()
}

#[test]
fn spss_declares_what_is_missing_and_how_rows_are_weighted() {
    for compression in [Compression::None, Compression::Bytecode, Compression::Zlib] {
        let file = sav(compression, [2., 1., 5., 1.]);
        let table = table_in(&file).unwrap().table;
        assert_eq!((&*glance(&table), table.total_weight()), ("a,b: 0? 11 ?0 10", 9.0));
        assert_refused(table_in(&file[..file.len() - 20]), &["truncated"]);
    }
    let survey = sav(Compression::Bytecode, [0.5, 1., 1.5, 1.]);
    assert!(table_in(&survey).unwrap().table.is_sampled());
    let unweighted = TableOptions { drop: strings(&["w"]), ..TableOptions::default() };
    assert_eq!(table_with(&survey, &unweighted).unwrap().table.total_weight(), 4.0);
}

#[test]
fn parquet_in_every_usual_codec() {
    for codec in ["uncompressed", "snappy", "gzip(6)", "lz4_raw", "zstd(1)"] {
        let table = table_in(parquet(codec.parse().unwrap())).unwrap().table;
        assert_eq!(glance(&table), "a,b: 10 ?1 01 10 ?1 01");
    }
}
