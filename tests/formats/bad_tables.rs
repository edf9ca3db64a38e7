//! Text that is not a table of states gets one error, with the line and the remedy.

use crate::files::*;
use crate::stored::small_model_file;
use heatbath::formats::TableOptions;

#[test]
fn malformed_text() {
    for (text, parts) in [
        ("", &["empty"][..]),
        ("\n \n# nothing\n", &["empty"]),
        ("a,b\n", &["no rows"]),
        ("a,b,c\n0,1,1\n1,0,1\n1,0", &["line 4", "2 cells", "truncated"]),
        ("a,b\r\n0,1\r\n\r\n1,0,1\r\n1,1\r\n", &["line 4", "3 cells", "remove"]),
        ("0110\n1010\n101\n", &["line 3", "3 cells"]),
        ("a,b\n0,1\n1,\"0\n1,1\n", &["line 3", "quote"]),
        ("a,b,a\n0,1,1\n1,0,0\n", &["\"a\"", "rename"]),
        ("a,b\n0,1\n1,0\n0,1\n1,0\n1,O\n", &["line 6", "\"b\"", "\"O\"", "correct it"]),
        ("a,b\n0,0.31\n1,0.72\n1,0.55\n", &["\"b\"", "real numbers", "`threshold"]),
        ("a,b\n0,y\n1,yes\n", &["line 3", "mean the same"]),
        ("a,b\n0,1\n1,0\n0,1\n1,0\nTotal,2\n", &["line 6", "\"Total\""]),
    ] {
        assert_refused(table_in(text), &[&["data"], parts].concat());
    }
}

#[test]
fn other_encodings_and_kinds_of_file() {
    let mixed = [format!("é,b\n{}", "n,0\n".repeat(40_000)).as_bytes(), b"n\xe9,1\n"].concat();
    assert_refused(table_in(mixed), &["line 40002", "UTF-8"]);
    assert_refused(table_in(b"MATLAB 5.0\0\0\x01"), &["MATLAB", "truncated"]);
    assert_refused(table_in(r#"{"units": [], "terms": []}"#), &["machine", "not a table"]);
    assert_refused(table_in(small_model_file(1, 1, 0.0)), &["machine", "not a table"]);
    assert_refused(table_in(npz(&[])), &["unpack it"]);
}

#[test]
fn a_truncated_gzip_is_not_a_shorter_table() {
    let whole = gzip("0,1\n1,0\n".repeat(500));
    for end in 2..whole.len() {
        assert_refused(table_in(&whole[..end]), &["truncated"]);
    }
}

#[test]
fn options_that_do_not_fit() {
    let drop = |names| TableOptions { drop: strings(names), ..TableOptions::default() };
    for (text, options, parts) in [
        ("a,b\n0,1\n", drop(&["c"]), &["`drop`", "\"c\"", "\"a\", \"b\""][..]),
        ("1,0\n1,1\n", drop(&["c"]), &["no header", "1 to 2"]),
        ("a,b\n0,1\n", drop(&["a", "b"]), &["no column"]),
        ("a,n\n0,1\n1,-2\n", weights("n"), &["line 3", "\"-2\"", "0 or more"]),
        ("a,n\n0,1\n1,NaN\n", weights("n"), &["line 3", "NaN"]),
        ("a,n\n0,0\n1,0\n", weights("n"), &["not all may be 0"]),
        ("a,n\n0,5\n1,\"1,234\"\n", weights("n"), &["line 3", "1,234"]),
        ("a;n\n0;5\n1;1.234\n", weights("n"), &["line 3", "thousands"]),
        ("a\n0.1\n0.7\n0.1\nhigh\n", threshold(0.5), &["line 5", "\"high\""]),
        ("a;b\n0,5;7\n7,5;1.234\n", threshold(5.0), &["line 3", "thousands"]),
        ("a\n0.1\n", threshold(f64::NAN), &["`threshold", "finite"]),
    ] {
        assert_refused(table_with(text, &options), parts);
    }
}
