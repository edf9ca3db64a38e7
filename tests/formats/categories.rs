//! Columns with more than two states.

use crate::files::*;
use heatbath::formats::{Reading, TableOptions, read_table_for, write_filled};
use heatbath::machine::{Spelling, Unit};
use heatbath::table::Cells;
use heatbath::{Machine, Result, States, Table};
use itertools::Itertools;

fn categorical(names: &[&str]) -> TableOptions {
    TableOptions { categorical: strings(names), ..TableOptions::default() }
}

/// Binary units as `n/y`, and categorical ones as `a|b|c`.
fn spellings(table: &Table) -> String {
    let mark = |unit: &Unit| if unit.is_categorical() { "|" } else { "/" };
    table.columns().iter().map(|unit| unit.spelling.words().join(mark(unit))).join(" ")
}

/// A hundred rows in which `b` holds `odd` so many times, from line 12 on.
fn with_odd_cells(odd: &str, times: usize) -> String {
    let b = |row| if (10..10 + times).contains(&row) { odd } else { ["0", "1"][row / 2 % 2] };
    format!("a,b\n{}", (0..100).map(|row| format!("{},{}\n", row % 2, b(row))).join(""))
}

fn counting_to(states: usize) -> String {
    format!(
        "a,b\n{}",
        (0..3 * states).map(|row| format!("{},{}\n", row % 2, row % states)).join("")
    )
}

fn survey() -> Machine {
    let colour = Spelling::categorical(["blue", "green", "red"]).unwrap();
    let score = Spelling::categorical(["1", "2", "3", "4", "5"]).unwrap();
    coins(vec![Unit::visible("score", score), Unit::visible("colour", colour)])
}

fn read_for(content: impl AsRef<[u8]>, machine: &Machine) -> Result<Reading> {
    read_table_for(&Folder::new().file("data", content), &TableOptions::default(), machine)
}

#[test]
fn words_and_whole_numbers_become_states_in_order() {
    let rows = "10,Red,y\n9,green,n\n-12,blue,?\n9.0,RED,y\nNA,blue,n\n10,green,n\n";
    for (header, names) in [("n,colour,ok\n", "n,colour,ok"), ("", "1,2,3")] {
        let table = table_in(format!("{header}{rows}")).unwrap().table;
        assert_eq!(spellings(&table), "-12|9|10 blue|green|Red n/y");
        assert_eq!(glance(&table), format!("{names}: 221 110 00? 121 ?00 210"));
    }
    let children = table_in("kids\n0\n3+\n1\n2\n3+\n0\n").unwrap().table;
    assert_eq!(spellings(&children), "0|1|2|3+");
}

#[test]
fn a_header_is_told_from_a_row_of_words() {
    let rows = "red,small\ngreen,large\nblue,medium\n".repeat(2);
    assert_eq!(glance(&table_in(&rows).unwrap().table), "1,2: 20 12 01 20 12 01");
    let named = table_in(format!("colour,size\n{rows}")).unwrap().table;
    assert_eq!(glance(&named), "colour,size: 20 12 01 20 12 01");
    let single = table_in(format!("colour\n{}", "red\ngreen\nblue\n".repeat(2))).unwrap().table;
    assert_eq!(glance(&single), "colour: 2 1 0 2 1 0");
    let joined = format!("colour,size\n{rows}").repeat(2);
    assert_refused(table_in(joined), &["line 8", "header is repeated"]);
}

#[test]
fn a_rare_third_value_among_binary_columns_is_named() {
    let slip = with_odd_cells("4", 1);
    assert_refused(table_in(&slip), &["line 12", "\"b\"", "`missing = 4`", "`categorical = b`"]);
    assert_refused(table_in(&slip), &["`levels = b=0,1,4`"]);
    assert_eq!(spellings(&table_with(&slip, &categorical(&["b"])).unwrap().table), "0/1 0|1|4");
    assert_eq!(spellings(&table_in(with_odd_cells("4", 2)).unwrap().table), "0/1 0|1|4");
    assert_refused(table_in(slip.replace("\n0,4", "\n4,4")), &["line 12", "\"a\""]);

    let beside_a_scale = |odd| with_odd_cells(odd, 1).replacen("\n1,", "\n2,", 20);
    assert_refused(table_in(beside_a_scale("4")), &["line 12", "\"4\"", "`categorical = b`"]);
    let of_the_scale = table_in(beside_a_scale("2")).unwrap();
    assert_eq!(spellings(&of_the_scale.table), "0|1|2 0|1|2");
    assert!(of_the_scale.notes[0].contains("\"2\" in \"b\""), "{:?}", of_the_scale.notes);
}

#[test]
fn a_slip_in_yes_and_no_is_named_beside_a_categorical_column() {
    let survey = |[a, b]: [&str; 2], rare| {
        let rows = format!("city,{a}\nsuburb,{b}\nvillage,{a}\n").repeat(30);
        table_in(format!("area,answer\n{rows}city,{rare}\n"))
    };
    assert_refused(survey(["yes", "no"], "yse"), &["line 92", "\"yse\"", "`categorical = answer`"]);
    let table = survey(["bus", "car"], "tram").unwrap().table;
    assert_eq!(spellings(&table), "city|suburb|village bus|car|tram");
}

#[test]
fn twenty_values_need_no_option_and_sixty_four_do() {
    let states = |reading: Result<Reading>| reading.unwrap().table.columns()[1].state_count();
    assert_eq!(states(table_in(counting_to(20))), 20);
    assert_refused(table_in(counting_to(21)), &["\"b\"", "more than 20", "`categorical = b`"]);
    let most = table_with(counting_to(64), &categorical(&["b"]));
    let machine = coins(most.as_ref().unwrap().table.columns().to_vec());
    assert_eq!((states(most), states(read_for(counting_to(64), &machine))), (64, 64));
    assert_refused(table_with(counting_to(65), &categorical(&["b"])), &["\"b\"", "64 states"]);
}

#[test]
fn the_option_overrules_the_values_and_a_threshold() {
    let text = "a,b\nyes,0.5\nno,1.5\nyes,2.5\n";
    assert_eq!(
        spellings(&table_with(text, &categorical(&["all"])).unwrap().table),
        "no|yes 0.5|1.5|2.5"
    );
    let options = TableOptions { threshold: Some(2.0), ..categorical(&["1"]) };
    for file in [
        b"3,1.5\n1,2.5\n2,9\n3,1.5\n".into(),
        floats(&[4, 2], &[3., 1.5, 1., 2.5, 2., 9., 3., 1.5]),
    ] {
        assert_eq!(glance(&table_with(file, &options).unwrap().table), "1,2: 20 01 11 20");
    }
    assert_refused(table_with(text, &categorical(&["c"])), &["`categorical`", "\"c\""]);
}

#[test]
fn columns_that_are_no_categories_are_named() {
    for (text, parts) in [
        ("a,b\n0,0\n1,0.5\n1,1\n0,1\n", &["line 3", "real numbers", "`threshold"][..]),
        ("a,b\n0,71\n1,12\n0,55\n1,90\n0,33\n1,48\n", &["\"b\"", "identifiers", "`drop = b`"]),
        ("a,count\n0,7\n1,2\n0,5\n1,7\n", &["`weights = count`"]),
        ("a\nyes\nno\nyes\ny\nno\ny\n", &["\"y\"", "correct it"]),
    ] {
        assert_refused(table_in(text), parts);
    }
}

#[test]
fn arrays_of_whole_numbers_are_read_like_text() {
    let cells = [1, 0, 5, 1, 3, 1, 5, 0];
    for file in [npy("|u1", &[4, 2], &cells), floats(&[4, 2], &cells.map(f64::from))] {
        let table = table_in(file).unwrap().table;
        assert_eq!((spellings(&table).as_str(), table.cells()), ("1|3|5 0/1", Cells::States));
        assert_eq!(glance(&table), "1,2: 00 21 11 20");
    }
    let mut bits: Vec<u8> = (0..200).map(|cell| cell / 3 % 2).collect();
    bits[21] = 4;
    assert_refused(table_in(npy("|u1", &[100, 2], &bits)), &["row 11", "column \"2\"", "\"4\""]);
    let flat_images = npy("|u1", &[2, 3], &[0, 90, 254, 0, 3, 200]);
    assert_eq!(table_in(flat_images).unwrap().table.cells(), Cells::Grey);
}

#[test]
fn data_for_a_machine_takes_its_states() {
    for text in
        ["colour,score\nRED,2\nblue,3\ngreen,4.0\nred,5\n", "2,red\n3,blue\n4,green\n5,red\n"]
    {
        assert_eq!(glance(&read_for(text, &survey()).unwrap().table), "score,colour: 12 20 31 42");
    }
    assert_refused(
        read_for("score,colour\n1,pink\n", &survey()),
        &["line 2", "\"pink\"", "\"red\""],
    );
    let scores = coins(Unit::numbered(2, &survey().units()[0].spelling));
    assert_eq!(glance(&read_for(npy("|u1", &[1, 2], &[5, 2]), &scores).unwrap().table), "1,2: 41");
    assert_refused(read_for(npy("|u1", &[1, 2], &[5, 0]), &scores), &["column \"2\"", "\"0\""]);
}

#[test]
fn filling_writes_any_state() {
    let folder = Folder::new();
    let path = folder.file("in.csv", "colour,score\nRED,?\n,2\n?,1\n");
    let reading = read_table_for(&path, &TableOptions::default(), &survey()).unwrap();
    write_filled(&path, &reading, &States::from_rows(2, [[4, 2], [1, 2], [0, 1]])).unwrap();
    assert_eq!(folder.text("in.csv"), "colour,score\nRED,5\nRED,2\ngreen,1\n");
    let beyond = States::from_rows(2, [[4, 3], [1, 2], [0, 1]]);
    assert_refused(write_filled(&path, &reading, &beyond), &["shape"]);
}

#[test]
fn a_reading_says_what_it_found() {
    let reading = table_in("ok,mood,n\ny,1,2\nn,2,3\n?,3,2\ny,?,3\n").unwrap();
    let lines = reading.summary().into_iter().map(|(label, text)| format!("{label}: {text}"));
    assert_eq!(
        lines.collect_vec(),
        [
            "data: 4 rows of 3 columns",
            r#"states: "n" is −1 and "y" is +1 in "ok""#,
            r#"states: "2" is −1 and "3" is +1 in "n""#,
            r#"ordered: 3 levels ("1", "2", "3") in "mood""#,
            "missing: 2 cells in 2 rows; no row is dropped",
        ]
    );
    let facts = reading.facts();
    assert_eq!((facts.ordered, facts.missing, facts.effective_rows), (strings(&["mood"]), 2, 4.0));
}

#[test]
fn small_differences_make_no_new_state_but_case_alone_can() {
    let text = "a,b\nvery low,1\nVery  low.,２\nｈｉｇｈ,2\nhigh.,1\n";
    assert_eq!(glance(&table_in(text).unwrap().table), "a,b: 00 01 11 10");
    let genes = table_in("gene,b\nAa,0\naa,1\nAA,1\nAa,0\n").unwrap().table;
    assert_eq!(
        (spellings(&genes), glance(&genes)),
        ("AA|Aa|aa 0/1".into(), "gene,b: 10 21 01 10".into())
    );
    let typo = table_in(format!("a\n{}gren\n", "red\ngreen\nblue\n".repeat(20))).unwrap();
    assert!(typo.notes[0].contains("\"gren\" in \"a\""), "{:?}", typo.notes);
}

#[test]
fn totals_below_named_rows_are_refused() {
    let text = "who,a,b\nAnn,0,1\nBo,1,1\nCy,1,0\nTotal,2,2\n";
    assert_refused(table_in(text), &["line 5", "\"Total\"", "remove"]);
}

#[test]
fn counts_are_neither_taken_for_states_nor_left_out_unasked() {
    let folder = Folder::new();
    let path = folder.file("c.csv", "a,b,count\n0,0,40\n1,1,40\n0,1,10\n1,0,10\n");
    let read = |options| heatbath::formats::read_table(&path, &options);
    assert_refused(read(TableOptions::default()), &["line 2", "`weights = count`"]);
    let machine = coins(read(weights("count")).unwrap().table.columns().to_vec());
    let read = |options| heatbath::formats::read_table_for(&path, &options, &machine);
    assert_refused(read(TableOptions::default()), &["`weights = count`", "`drop = count`"]);
    assert_eq!(read(weights("count")).unwrap().table.total_weight(), 100.0);
    let dropped = TableOptions { drop: strings(&["count"]), ..TableOptions::default() };
    assert_eq!(read(dropped).unwrap().table.total_weight(), 4.0);
}
