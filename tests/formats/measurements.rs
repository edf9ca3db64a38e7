//! Real columns, in and out.

use crate::files::*;
use heatbath::formats::{
    Reading, TableOptions, read_columns, read_table, read_table_for, write_filled, write_sheet,
    write_states,
};
use heatbath::machine::{Builder, Kind, Potential, Spelling, Unit};
use heatbath::{Machine, Result, States};
use itertools::Itertools;

const GAP: f64 = f64::NAN;

fn real(names: &[&str]) -> TableOptions {
    TableOptions { real: strings(names), ..TableOptions::default() }
}

/// The rows as text, in which NaN equals itself.
fn numbers(reading: Result<Reading>) -> String {
    let rows = reading.unwrap().table.rows().clone();
    format!("{:?}", (0..rows.len()).map(|row| rows.numbers(row)).collect_vec())
}

/// More different numbers than any dictionary holds, with all their digits, beside a scale.
fn rows() -> Vec<[f64; 3]> {
    let row = |row: i32| {
        let x = if row % 97 == 90 { GAP } else { f64::from(row).sin() * 10f64.powi(row % 9 - 4) };
        [x, f64::from(row % 3), 1e9 + f64::from(row).sqrt()]
    };
    (1..=300).map(row).collect()
}

/// `age`, with a mean of 40 and a standard deviation of 10, and `ok`.
fn people() -> Machine {
    let units = [("age", Spelling::real()), ("ok", Spelling::binary("no", "yes"))];
    let mut builder = Builder::new(units.map(|(name, own)| Unit::visible(name, own)).into());
    builder.set_potential(0, Potential { centre: 40.0, precision: 0.01 });
    let mut machine = builder.build().unwrap();
    machine.origin.spreads = vec![10.0, 1.0];
    machine
}

fn read_for(content: impl AsRef<[u8]>, machine: &Machine) -> Result<Reading> {
    read_table_for(&Folder::new().file("data", content), &TableOptions::default(), machine)
}

#[test]
fn every_reader_keeps_every_bit() {
    let (rows, options) = (rows(), real(&["1", "3"]));
    let expected = format!("{rows:?}");
    let csv = rows.iter().map(|row| row.iter().join(",") + "\n").join("");
    let columns = [0, 1, 2].map(|at| rows.iter().map(|row| row[at].to_string()).collect_vec());
    let by_columns = (0..3).flat_map(|at| rows.iter().map(move |row| row[at])).collect_vec();
    for file in [
        csv.clone().into_bytes(),
        csv.replace(',', ";").replace('.', ",").replace("NaN", "").into(),
        csv.replace(',', "\t").replace('.', ",").into(),
        floats(&[300, 3], rows.as_flattened()),
        npz(&[("x", fortran_npy("<f8", &[300, 3], &doubles(&by_columns)))]),
    ] {
        assert_eq!(numbers(table_with(&file, &options)), expected);
        let machine = coins(table_with(&file, &options).unwrap().table.columns().to_vec());
        assert_eq!(numbers(read_for(&file, &machine)), expected);
    }
    assert_eq!(numbers(read_columns(None, &columns, &options, None)), expected);
    let lying = columns.iter().map(|column| column.join(",") + "\n").join("");
    assert_eq!(numbers(table_with(lying, &TableOptions { transpose: true, ..options })), expected);

    let images = table_with(idx(&[2, 1, 2], &[0, 99, 255, 7]), &real(&["all"]));
    assert_eq!(images.as_ref().unwrap().table.image, Some([1, 2]));
    assert_eq!(numbers(images), "[[0.0, 99.0], [255.0, 7.0]]");
}

#[test]
fn all_stands_for_the_columns_of_numbers_without_an_option() {
    let text = "id,x,n,kind,cut,sex\n1,0.5,3,a,1,0\n2,1.5,4,b,6,1\n3,2.5,3,a,4,1\n4,0.1,5,b,2,0\n";
    let thresholds = vec![("cut".into(), 5.0)];
    let options = TableOptions { thresholds, categorical: strings(&["sex"]), ..real(&["all"]) };
    let reading = table_with(text, &options).unwrap();
    let kinds = reading.table.columns().iter().map(Unit::kind).collect_vec();
    assert_eq!(kinds, [Kind::Real, Kind::Real, Kind::Binary, Kind::Binary, Kind::Categorical]);
    assert_eq!(reading.facts().real, ["x", "n"]);
    assert!(reading.summary().contains(&("real", r#"numbers in "x", "n""#.into())));
    let both = TableOptions { categorical: strings(&["x"]), ..real(&["x"]) };
    assert_refused(table_with(text, &both), &["\"x\"", "`real`", "`categorical`"]);
}

#[test]
fn measurements_without_the_option_are_all_named() {
    let row =
        |row: u32| format!("{},{},{}\n", row % 2, 20 + row * 7 % 40, 0.25 * f64::from(row % 9));
    let text = format!("a,age,dose\n{}", (0..90).map(row).join(""));
    assert_refused(table_in(&text), &["\"age\"", "`real = age,dose`"]);
    assert_eq!(table_with(&text, &real(&["age", "dose"])).unwrap().facts().real, ["age", "dose"]);
    assert_refused(table_in(floats(&[300, 3], rows().as_flattened())), &["`real = all`"]);
}

#[test]
fn points_and_commas_are_settled_by_the_other_numbers() {
    for (text, expected) in [
        ("x,y\n\"1,250\",0.5\n900,2\n", "[[1250.0, 0.5], [900.0, 2.0]]"),
        ("x\ty\n1,250\t0,5\n900\t2\n", "[[1.25, 0.5], [900.0, 2.0]]"),
        ("x;y\n1.250;1\n2.000,5;2\n", "[[1250.0, 1.0], [2000.5, 2.0]]"),
        ("x;y\n1.250;1\n−2.5;2\n", "[[1.25, 1.0], [-2.5, 2.0]]"),
        ("x;y\n1.250;0,5\n900;2\n", "[[1250.0, 0.5], [900.0, 2.0]]"),
        (
            "x,y\n\"$1,250\",4.5%\n($3),2 %\n-$12,11-\n",
            "[[1250.0, 4.5], [-3.0, 2.0], [-12.0, -11.0]]",
        ),
        ("x\n52000\n61000\n47500\n", "[[52000.0], [61000.0], [47500.0]]"),
    ] {
        assert_eq!(numbers(table_with(text, &real(&["all"]))), expected, "{text}");
    }
    for text in ["x,y\n\"1,250\",1\n900,2\n", "x;y\n1.250;0,5\n2.125;2\n"] {
        assert_refused(table_with(text, &real(&["all"])), &["line 2", "\"x\"", "thousands"]);
    }
    assert_refused(table_with("x,y\n$1,1\n€2,2\n", &real(&["x"])), &["line 3", "$ and €"]);
}

#[test]
fn whole_numbers_above_fractions_are_names() {
    let rows = (1..12).map(|row| format!("0.{row}1,1.{row}3\n")).join("");
    let table = table_with(format!("400,410\n{rows}"), &real(&["all"])).unwrap().table;
    assert_eq!((&*table.columns()[1].name, table.rows().len()), ("410", 11));
}

#[test]
fn a_cell_or_a_column_that_is_no_measurement_is_named() {
    let many = (0..200).map(|row| format!("{},{}.5\n", row % 2, row % 70)).join("");
    let last = |cell: &str| format!("a,x\n{many}1,{cell}\n");
    for (cell, cause) in
        [("tall", "finite"), ("inf", "finite"), ("1e200", "1e100"), ("-999", "`missing = -999`")]
    {
        assert_refused(table_with(last(cell), &real(&["x"])), &["line 202", "\"x\"", cause]);
    }
    let coded = TableOptions { missing: strings(&["-999"]), ..real(&["x"]) };
    assert!(numbers(table_with(last("-999"), &coded)).ends_with("[1.0, NaN]]"));
    let zeros = TableOptions { blank: Some("0".into()), ..real(&["x"]) };
    assert!(numbers(table_with(last(""), &zeros)).ends_with("[1.0, 0.0]]"));

    let constant = "x,y,z\n2.5,1,0\n2.50,2,0\n,3,0\n";
    assert_refused(table_with(constant, &real(&["all"])), &["\"x\"", "constant", "`drop = x,z`"]);
    let infinite = floats(&[2, 2], &[0.0, 1.0, 2.0, f64::INFINITY]);
    assert_refused(table_with(infinite, &real(&["all"])), &["row 2", "column \"2\"", "inf"]);
    assert_refused(table_with(">a\nACD\n>b\nACE\n", &real(&["1"])), &["`real`", "alignment"]);
}

#[test]
fn a_machine_reads_its_own_kinds_from_any_number_of_rows() {
    assert_eq!(numbers(read_for("ok,age\nyes,99\n", &people())), "[[99.0, 1.0]]");
    assert_eq!(numbers(read_for("ok\nno\n", &people())), "[[NaN, 0.0]]");
    assert_eq!(numbers(read_for("1,no\n2,yes\n", &people())), "[[1.0, 0.0], [2.0, 1.0]]");
    assert_refused(read_for("ok,age\nyes,999\n", &people()), &["\"age\"", "`missing = 999`"]);
    let folder = Folder::new();
    let wrong = read_table_for(&folder.file("a", "ok,age\nyes,3\n"), &real(&["ok"]), &people());
    assert_refused(wrong, &["`real`", "\"ok\"", "binary"]);

    let [count, rate] = [Spelling::binomial(4).unwrap(), Spelling::rectified()];
    let machine = coins(vec![Unit::visible("count", count), Unit::visible("rate", rate)]);
    assert_eq!(numbers(read_for("count,rate\n4,0\n", &machine)), "[[4.0, 0.0]]");
    for row in ["5,0", "1.5,0", "-1,0", "1,-0.5"] {
        assert_refused(read_for(format!("count,rate\n{row}\n"), &machine), &["line 2", "its unit"]);
    }
}

#[test]
fn written_numbers_read_back_exactly() {
    let (folder, options) = (Folder::new(), real(&["1", "3"]));
    let table = table_with(floats(&[300, 3], rows().as_flattened()), &options).unwrap().table;
    write_states(&folder.path("out.csv"), table.columns(), table.rows()).unwrap();
    assert_eq!(read_table(&folder.path("out.csv"), &options).unwrap().table, table);
    let bytes = States::filled(1, 3, 0);
    assert_refused(write_states(&folder.path("out.csv"), table.columns(), &bytes), &["fit"]);
}

#[test]
fn filling_keeps_known_cells_and_the_decimal_mark() {
    let folder = Folder::new();
    let filled = States::from_numbers([true, false], [[41.5, 1.0], [0.1 + 0.2, 0.0]]);
    for (before, after) in [
        ("age,ok\n4.150e1,\n,no\n", "age,ok\n4.150e1,yes\n0.30000000000000004,no\n"),
        ("age;ok\n41,50;\nNA;no\n", "age,ok\n\"41,50\",yes\n\"0,30000000000000004\",no\n"),
    ] {
        let path = folder.file("rows.csv", before);
        let read = || read_table_for(&path, &TableOptions::default(), &people()).unwrap();
        write_filled(&path, &read(), &filled).unwrap();
        assert_eq!((&*folder.text("rows.csv"), read().table.rows()), (after, &filled));
    }
}

#[test]
fn a_sheet_spreads_numbers_from_black_to_white() {
    let (folder, units) = (Folder::new(), Unit::numbered(3, &Spelling::real()));
    let pixels = States::from_numbers([true; 3], [[-1.0, 0.0, 4.0]]);
    write_sheet(&folder.path("a.png"), [1, 3], &units, &pixels).unwrap();
    let file = std::io::Cursor::new(std::fs::read(folder.path("a.png")).unwrap());
    let mut picture = png::Decoder::new(file).read_info().unwrap();
    let line = (0..5).map(|_| picture.next_row().unwrap().unwrap().data().to_vec()).last();
    assert_eq!(line.unwrap().into_iter().dedup().collect_vec(), [128, 0, 51, 255, 128]);
}
