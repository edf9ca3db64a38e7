//! Formats that are named in their refusal.

use crate::files::*;
use heatbath::formats::{TableOptions, read_table};

#[test]
fn a_format_that_is_not_read_is_named_with_a_remedy() {
    let part = |name: &str| zipped([(name.into(), "")]);
    for (file, content, parts) in [
        ("x", b"MATLAB 7.3 MAT-file".to_vec(), ["version 7.3", "'-v7'"]),
        ("x.mat", [0, 0, 0, 0, 2, 0, 0, 0].into(), ["version 4", "'-v7'"]),
        ("x.dta", b"\x72\x02\x01\0".into(), ["Stata", "export delimited"]),
        ("x", gzip(b"X\n\0\0\0\x03"), ["rds", "readRDS"]),
        ("x", b"\x80\x05\x95".into(), ["pickle", "numpy.save"]),
        ("x", b"SQLite format 3\0".into(), ["SQLite", "sqlite3"]),
        ("x", b"%%MatrixMarket matrix\n2 2 1\n1 2 1\n".into(), ["Matrix Market", "save_npz"]),
        ("x", b"[\n  {\"a\": 1}\n]".into(), ["JSON", "read_json"]),
        ("x.xls", b"<html><table>".into(), ["web page", ".xlsx"]),
        ("x", part("Index/Document.iwa"), ["Numbers", "CSV"]),
        ("x", part("xl/workbook.bin"), [".xlsb", ".xlsx"]),
    ] {
        let folder = Folder::new();
        assert_refused(read_table(&folder.file(file, content), &TableOptions::default()), &parts);
    }
}

#[test]
fn a_table_may_start_like_parquet() {
    assert_eq!(glance(&table_in("PAR1,PAR2\n0,1\n1,0\n").unwrap().table), "PAR1,PAR2: 01 10");
}
