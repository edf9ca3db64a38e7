//! Input past a limit is refused, and input within the limits takes no more work than its size.

use crate::files::*;
use heatbath::formats::{TableOptions, read_columns};
use heatbath::machine::{Spelling, Unit};
use itertools::Itertools;
use std::io::Write;

/// So many MiB of one byte, packed about a thousand times.
fn packed(byte: u8, mebibytes: usize) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    packer.write_all(&vec![byte; 1 << 20]).unwrap();
    packer.finish().unwrap().repeat(mebibytes)
}

#[test]
fn a_file_that_unpacks_without_end_is_refused() {
    let header = npy("|u1", &[1 << 20, 1000], &[]);
    let cause = ["unpacks to over 500 times"];
    assert_refused(table_in([gzip(&header), packed(0, 1000)].concat()), &cause);
    assert_refused(machine_in("p", packed(b'\n', 1000)), &cause);
    assert_refused(table_in(npz(&[("x", [header, vec![0; 66 << 20]].concat())])), &cause);
}

#[test]
fn rare_spikes_in_wide_numbers_are_data_however_well_they_pack() {
    let mut numbers = vec![0; 8 * 8_500_000];
    numbers.iter_mut().step_by(8 * 5001).for_each(|low_byte| *low_byte = 1);
    let file = npz(&[("spikes", npy("<i8", &[85_000, 100], &numbers))]);
    assert!(500 * file.len() < numbers.len());
    let table = table_in(file).unwrap().table;
    assert_eq!(table.rows().cells().iter().filter(|&&cell| cell == 1).count(), 1700);
}

#[test]
fn a_line_or_a_row_without_end_is_refused() {
    assert_refused(table_in(packed(b',', 100)), &["longer than 16 MiB"]);
    assert_refused(machine_in("p", packed(b',', 100)), &["longer than 4 MiB"]);
    assert_refused(table_in(format!("[0, 1,\n{}", "0,\n".repeat(300_000))), &["columns are more"]);
    let endless = |start: &str| [gzip(start), packed(b'\n', 100), gzip("1,1\n")].concat();
    assert_refused(table_in(endless("a,b\n0,1\n1,0\n\"x")), &["line 4", "never closed"]);
    assert_refused(table_in(endless("a,b\n0,1\n1,0\n")), &["no row ends within 32 MiB"]);
}

#[test]
fn a_wrapped_sequence_without_end_is_refused() {
    for (start, name) in [(">a\n", ""), ("# STOCKHOLM 1.0\n", "a ")] {
        let lines = gzip(format!("{name}{}\n", "A".repeat(1 << 20))).repeat(2000);
        assert_refused(table_in([gzip(start), lines].concat()), &["line 18", "\"a\" is longer"]);
    }
}

#[test]
fn json_may_be_one_long_line() {
    let text = format!(r#"{{"units": ["a"],{}"terms": [[["a"], 2]]}}"#, " ".repeat(5 << 20));
    assert_eq!(energies(&machine_in("m", text).unwrap()), [2.0, -2.0]);
}

#[test]
fn a_huge_or_deep_array_header_is_refused() {
    let nested = format!("{}1{}", "[".repeat(40), "]".repeat(40));
    let nested = [b"\x93NUMPY\x01\x00\x51\x00", nested.as_bytes()].concat();
    for file in [&nested[..], b"\x93NUMPY\x02\x00\xff\xff\xff\xff{"] {
        assert_refused(table_in(file), &["header is damaged"]);
        assert_refused(table_in(npz(&[("x", file.into())])), &["header is damaged"]);
        assert_refused(machine_in("q.npy", file), &["header is damaged"]);
    }
}

#[test]
fn a_model_is_measured_before_it_is_read() {
    let misfit = rbm(npy("|u1", &[1 << 20, 190], &[]), &[0.0], &[0.0]);
    assert_refused(machine_in("m.npz", misfit), &["the biases call for [1, 1]"]);
    assert_refused(machine_in("m", b"\xff\xff\xff\xff\0\0\0\0{"), &["longer than the file"]);
    let labels = format!(r#"{{"variable_labels": [{}0]}}"#, "0,".repeat(10_000_000));
    assert_refused(machine_in("m.json", labels), &["10000001 units"]);
}

#[test]
fn deep_json_is_refused() {
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    for key in ["units", "states", "variable_labels"] {
        let text = format!(r#"{{"terms": [], "{key}": [{deep}]}}"#);
        assert_refused(machine_in("m.json", text), &["line 1", "recursion limit"]);
    }
}

#[test]
fn a_message_shows_only_the_start_of_a_long_cell() {
    let long = "=".repeat(1 << 20);
    for (name, text) in [
        ("g.gset", format!("2 1\n1 2 {long}\n")),
        ("g.gset", format!("2 1\n1 {long} 1\n")),
        ("f.cnf", format!("p cnf 1 1\n{long} 0\n")),
        ("m.json", format!(r#"{{"units": ["a"], "terms": [[["{long}"], 1]]}}"#)),
    ] {
        let message = machine_in(name, text).unwrap_err().to_string();
        assert!(message.contains("==…") && message.len() < 300, "{name}");
    }
}

#[test]
fn problems_that_are_passed_over_get_no_units() {
    let text = format!("10001\n1 1\n1 1 3\n{}", "9000000 0\n".repeat(10_000));
    assert_eq!(energies(&machine_in("p.bqp", text).unwrap()), [0.0, -3.0]);
}

/// A search of the other columns for each would take minutes.
#[test]
fn wide_tables_are_read_without_a_search_for_each_column() {
    const WIDTH: usize = 60_000;
    let plain = TableOptions::default();
    let own_words =
        |n: usize| vec![format!("a{}", n / 2), format!("{}{}", ["A", "b"][n % 2], n / 2)];
    let columns = (0..WIDTH).map(own_words).collect_vec();
    let table = read_columns(None, &columns, &plain, None).unwrap().table;
    assert_eq!(table.columns()[WIDTH - 2].spelling.words(), ["a29999", "b29999"]);

    let names = (0..WIDTH).map(|n| format!("{n}_id")).collect_vec();
    let machine = coins(names.iter().map(|name| Unit::visible(name, Spelling::bits())).collect());
    let reading = read_columns(Some(&names), &vec![vec!["0", "1"]; WIDTH], &plain, Some(&machine));
    assert_eq!(reading.unwrap().table.rows().cells(), [[0; WIDTH], [1; WIDTH]].as_flattened());
}

#[test]
fn any_number_of_trailing_separators_may_be_transposed() {
    let text = ["0,1,1", "1,0,1"].map(|row| format!("{row}{}\n", ",".repeat(100_000))).concat();
    assert_eq!(glance(&table_with(text, &transposed()).unwrap().table), "1,2: 01 10 11");
}
