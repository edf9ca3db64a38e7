//! Cells in memory are read as those of a file are.

use crate::files::*;
use heatbath::formats::{
    TableOptions, machine_from_bytes, read_array, read_columns, read_sequences,
};
use heatbath::{Error, Setting};

#[test]
fn columns_of_text_keep_every_row_and_their_header() {
    let (names, plain) = (strings(&["1", "a, \"b\""]), TableOptions::default());
    let columns = [vec!["#x", "", "=y", "#x", "z\nz"], vec!["1", "", "0", "1.0", "0"]];
    let table = read_columns(Some(&names), &columns, &plain, None).unwrap().table;
    assert_eq!(glance(&table), "1,a, \"b\": 01 ?? 10 01 20");
    assert_eq!(table.columns()[0].spelling.words(), ["#x", "=y", "z z"]);

    let machine = coins(table.columns().to_vec());
    let unnamed = read_columns(None, &[vec!["=y"], vec!["True"]], &plain, Some(&machine));
    assert_eq!(unnamed.unwrap().table.rows().cells(), [1, 1]);
    let wrong =
        read_columns(Some(&names), &[vec!["#x", "w"], vec!["0", "1"]], &plain, Some(&machine));
    assert!(wrong.unwrap_err().to_string().starts_with("row 2: column \"1\" holds \"w\""));
    assert_refused(read_columns(None, &[vec!["0"], vec![]], &plain, None), &["one length"]);
}

#[test]
fn arrays_and_sequences_give_the_tables_of_their_files() {
    let (numbers, plain) = ([1.0, 0.0, 2.0, f64::NAN, 3.0, 1.0], TableOptions::default());
    let array = read_array(&doubles(&numbers), "<f8", &[3, 2], &plain, None).unwrap();
    assert_eq!(array.table, table_in(floats(&[3, 2], &numbers)).unwrap().table);
    assert_refused(read_array(&[0; 4], "<U1", &[1, 1], &plain, None), &["save it as"]);

    let sequences = read_sequences(&[("a", "AC-U"), ("b", "AGGU")], &plain, None).unwrap();
    assert_eq!(sequences.table, table_in(">a\nAC-U\n>b\nAGGU\n").unwrap().table);
    assert_refused(read_sequences(&[("a", "AC"), ("b", "A")], &plain, None), &["row 2", "\"b\""]);
}

#[test]
fn an_error_names_a_row_and_its_settings_but_no_path() {
    let (names, plain) = (strings(&["height"]), TableOptions::default());
    let measured = read_columns(Some(&names), &[vec!["0", "1", "1.5"]], &plain, None).err();
    let numbers = read_array(&doubles(&[0.0, 1.0, 1.5]), "<f8", &[3, 1], &plain, None).err();
    for error in [measured, numbers] {
        let Some(Error::Invalid(message)) = error else { panic!("{error:?}") };
        assert!(message.starts_with("row 3: column \""), "{message}");
        let settings: Vec<_> = message.settings().collect();
        assert_eq!(
            settings,
            [Setting::Real, Setting::Threshold, Setting::Categorical, Setting::Drop]
        );
    }
    let long_cell = read_columns(None, &[vec!["x".repeat(17 << 20)]], &plain, None).err();
    let too_few_bytes = read_array(&[0; 3], "|u1", &[2, 2], &plain, None).err();
    for error in [long_cell, too_few_bytes, machine_from_bytes(b"not a model").err()] {
        assert!(matches!(error, Some(Error::Invalid(_))), "{error:?}");
    }
}
