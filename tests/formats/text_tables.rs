//! Delimited text, as people and their programs save it.

use crate::files::*;
use heatbath::formats::TableOptions;

const CLEAN: &str = "rain,wind,sun\n0,1,1\n1,0,1\n1,1,0\n0,0,0\n";
const NAMED: &str = "rain,wind,sun: 011 101 110 000";
const NUMBERED: &str = "1,2,3: 011 101 110 000";

#[track_caller]
fn assert_reads(text: &str, expected: &str) {
    let reading = table_in(text).unwrap_or_else(|error| panic!("{text:?}: {error}"));
    assert_eq!(glance(&reading.table), expected, "{text:?}");
}

fn spellings(text: &str) -> String {
    let table = table_in(text).unwrap().table;
    let pairs = table.columns().iter().map(|unit| unit.spelling.words().join("/"));
    pairs.collect::<Vec<_>>().join(" ")
}

#[test]
fn any_separator_and_line_ending_with_or_without_a_header() {
    for separator in [",", ";", "\t", "|", " ", "   ", ", ", " ,"] {
        for ending in ["\n", "\r\n", "\r", "\n\n", " \n", "\r\r\n"] {
            let text = CLEAN.replace(',', separator).replace('\n', ending);
            assert_reads(&text, NAMED);
            assert_reads(text.trim_end(), NAMED);
            assert_reads(text.split_once(ending).unwrap().1, NUMBERED);
        }
    }
}

#[test]
fn compressed_or_with_a_byte_order_mark() {
    let (top, bottom) = CLEAN.split_at(20);
    let joined = [gzip(top), gzip(bottom)].concat();
    for file in [gzip(CLEAN), joined, utf16(CLEAN), format!("\u{feff}{CLEAN}").into()] {
        assert_eq!(glance(&table_in(file).unwrap().table), NAMED);
    }
}

#[test]
fn titles_comments_and_empty_rows_are_left_out() {
    for above in ["Weather\n", "Weather,,\n,,\n", "Weather, March\n\n", "# a note\n", "\n\n"] {
        assert_reads(&format!("{above}{CLEAN}"), NAMED);
    }
    assert_reads(&format!("sep=;\n{}", CLEAN.replace(',', ";")), NAMED);
    assert_reads(&format!("{CLEAN},,\n,,\n# the end\n"), NAMED);
    assert_reads(&CLEAN.replace('\n', ",,\n"), NAMED);
    assert!(table_in(format!("Weather\n{CLEAN}")).unwrap().notes[0].contains("\"Weather\""));
}

#[test]
fn as_other_programs_write_it() {
    let r = "\"\",\"rain\",\"wind\",\"sun\"\n\"1\",0,1,1\n\"2\",1,0,1\n\"3\",1,1,0\n\"4\",0,0,0\n";
    assert_reads(r, NAMED);
    assert_reads(&r[3..].replace(',', " "), NAMED);
    assert_reads(
        ",rain,wind,sun\n0,0.0,1,True\n1,1.0,0,True\n2,1.0,1,False\n3,0.0,0,False\n",
        NAMED,
    );
    assert_reads(",0,1,2\n0,0,1,1\n1,1,0,1\n2,1,1,0\n3,0,0,0\n", "0,1,2: 011 101 110 000");
    let numpy = CLEAN.replace('0', "0.000e+00").replace('1', "1.000e+00").replace(',', " ");
    assert_reads(&format!("# {numpy}"), NAMED);
    assert_reads("|rain|wind|sun|\n|---|---|---|\n|0|1|1|\n|1|0|1|\n|1|1|0|\n|0|0|0|\n", NAMED);
    assert_reads("rain;wind;sun\n0,0;1,0;1,0\n1,0;0,0;1,0\n1,0;1,0;0,0\n0,0;0,0;0,0\n", NAMED);
}

#[test]
fn rows_of_bare_digits() {
    assert_reads("011\r\n101\r\n110\r\n000\r\n", NUMBERED);
    assert_reads("rain wind sun\n011\n101\n110\n000\n", NAMED);
    assert_reads("Votes\n0?1\n101\n", "1,2,3: 0?1 101");
}

#[test]
fn one_row_or_one_column() {
    assert_reads("0,1,1\n", "1,2,3: 011");
    assert_reads("a,b\n0,1\n", "a,b: 01");
    assert_reads("coin\nheads\ntails\nheads\n", "coin: 0 1 0");
    assert_reads("risk\nvery low\nvery high\nvery low\n", "risk: 0 1 0");
    assert_reads("0\n1\n1\n", "1: 0 1 1");
}

#[test]
fn any_two_spellings_give_the_same_states() {
    let pairs = ["0/1", "-1/1", "1/2", "9/10", "n/y", "No/Yes", "FALSE/TRUE", "left/right"];
    for pair in pairs {
        let (off, on) = pair.split_once('/').unwrap();
        let rows = format!("{off},{on}\n{on},{on}\n{on},{off}\n{off},{off}\n");
        assert_reads(&rows, "1,2: 01 11 10 00");
        assert_reads(&format!("a,b\n{rows}"), "a,b: 01 11 10 00");
        assert_eq!(spellings(&rows), format!("{pair} {pair}"));
    }
}

#[test]
fn one_value_written_in_several_ways_is_one_state() {
    assert_reads("drink\nthé\ncafé\nthe\u{301}\ncafé\n", "drink: 1 0 1 0");
    assert_reads(
        "a,b\n1,yes\n1.0,YES\n\"1\", Yes \n+1,no\n0,No\n-0,no\n",
        "a,b: 11 11 11 10 00 00",
    );
}

#[test]
fn missing_cells() {
    assert_reads("a,b\n0,\n?,1\nNA,0\n1,NaN\n0,#N/A\nNULL,1\n", "a,b: 0? ?1 ?0 1? 0? ?1");
    assert_reads("?,y\nn,n\ny,?\n", "1,2: ?1 00 1?");
}

#[test]
fn a_constant_column_is_spelled_like_the_others() {
    assert_eq!(spellings("a,b,c\n-1,1,-1\n1,1,-1\n"), "-1/1 -1/1 -1/1");
    assert_reads("a,b,c\n1,1,2\n2,1,2\n", "a,b,c: 001 101");
    assert_eq!(spellings("a,b\nYes,0\nYes,1\n"), "No/Yes 0/1");
}

#[test]
fn names_of_rows_are_left_out_with_a_note() {
    assert_reads("a,b,\n0,1,1\n1,1,41\n1,0,81\n", "a,b: 01 11 10");
    let reading = table_in("who,a,b\nAnn,0,1\nBo,1,1\nCy,1,0\n").unwrap();
    assert_eq!(glance(&reading.table), "a,b: 01 11 10");
    assert!(reading.notes[0].contains("\"who\""));
}

#[test]
fn columns_are_chosen_by_name_or_number() {
    let drop = |name| TableOptions { drop: strings(&[name]), ..TableOptions::default() };
    let keep = TableOptions { columns: strings(&["sun", "Rain"]), ..TableOptions::default() };
    for options in [drop("wind"), keep] {
        assert_eq!(glance(&table_with(CLEAN, &options).unwrap().table), "rain,sun: 01 11 10 00");
    }
    let text = "0,7,1\n1,8,0\n1,9,1\n";
    assert_eq!(glance(&table_with(text, &drop("2")).unwrap().table), "1,3: 01 10 11");
}

#[test]
fn transposed_rows_become_units() {
    let text = "Species,Cuba,Haiti,Aruba,Saba\nrain,0,1,1,0\nwind,1,0,1,0\nsun,1,1,0,0\n";
    for text in [text, text.split_once('\n').unwrap().1, &text.replace('\n', ",\n")] {
        assert_eq!(glance(&table_with(text, &transposed()).unwrap().table), NAMED, "{text:?}");
    }
}

#[test]
fn a_column_of_weights() {
    for text in ["a,n,b\n0,4,0\n1,2.0,0\n1,0,1\n", "a;n;b\n0;4;0\n1;2,0;0\n1;0;1\n"] {
        let table = table_with(text, &weights("n")).unwrap().table;
        assert_eq!(glance(&table), "a,b: 00 10 11");
        assert_eq!([0, 1, 2].map(|row| table.weight(row)), [4.0, 2.0, 0.0]);
    }
}

#[test]
fn a_threshold_is_on_at_its_value() {
    let text = "a,b,c\n0.2,5,y\n0.5,NA,n\n0.9,-3,y\n";
    assert_eq!(glance(&table_with(text, &threshold(0.5)).unwrap().table), "a,b,c: 011 1?0 101");
    let many: String =
        (0..100).map(|row| format!("{},{}\n", row * 37 % 100, row % 2 * 90)).collect();
    let table = table_with(many, &threshold(70.0)).unwrap().table;
    assert_eq!(table.counts(), [[70.0, 30.0], [50.0, 50.0]]);
}

#[test]
fn a_first_row_of_measurements_is_not_a_header() {
    let read = |text| table_with(text, &threshold(3.0)).unwrap();
    assert_eq!(glance(&read("3,5,1\n1,2,2\n2,4,2\n1,2,5\n").table), "1,2,3: 110 000 010 001");
    assert_eq!(glance(&read("2019,2020,2021\n0.5,3.5,1.5\n").table), "2019,2020,2021: 010");
    let doubtful = table_with("1,2,3\n1,2,2\n2,4,2\n5,1,5\n", &threshold(3.0));
    assert_refused(doubtful, &["line 1", "`header = yes`", "`header = no`"]);
}

#[test]
fn thousands_are_read_where_they_cannot_be_a_fraction() {
    for text in ["a,b\n\"1,500.5\",2\n", "a;b\n1.500,5;2\n", "a;b\n1\u{a0}500;2,000\n"] {
        assert_eq!(glance(&table_with(text, &threshold(1000.0)).unwrap().table), "a,b: 10");
    }
}

#[test]
fn a_footnote_is_left_out_and_noted() {
    for footer in ["Source: the 1984 almanac", "Source: almanac, 1984", "Note: provisional,,"] {
        let reading = table_in(format!("a,b,c\n0,1,1\n1,0,0\n1,1,0\n{footer}\n")).unwrap();
        assert_eq!(glance(&reading.table), "a,b,c: 011 100 110");
        assert!(reading.notes[0].contains("line 5"), "{:?}", reading.notes);
    }
}

#[test]
fn a_repeated_header_is_named() {
    assert_refused(table_in("a,b\n0,1\n1,0\na,b\n1,1\n0,0\n"), &["line 4", "header is repeated"]);
}

#[test]
fn rows_that_could_be_ten_and_eleven_need_a_delimiter() {
    assert_refused(table_in("10\n11\n11\n10\n"), &["one column", "`delimiter = ,`"]);
    let commas = TableOptions { delimiter: Some(b','), ..TableOptions::default() };
    assert_eq!(glance(&table_with("10\n11\n11\n10\n", &commas).unwrap().table), "1: 0 1 1 0");
}

#[test]
fn plus_is_on_with_or_without_separators() {
    assert_reads("-++\n+-+\n++-\n---\n", NUMBERED);
    assert_reads("rain wind sun\n-++\n+-+\n++-\n---\n", NAMED);
    assert_reads(&CLEAN.replace('0', "-").replace('1', "+"), NAMED);
    assert_reads("+--+\n", "1,2,3,4: 1001");
    assert_refused(table_in("+--+\n-++-\n+-+\n"), &["line 3", "3 cells"]);
}

#[test]
fn lists_as_python_prints_them() {
    for text in [
        "[0, 1, 1]\n[1, 0, 1]\n[1, 1, 0]\n[0, 0, 0]\n",
        "[[0, 1, 1], [1, 0, 1], [1, 1, 0], [0, 0, 0]]",
        "[\n (0, 1, 1),\n (1, 0, 1),\n (1, 1, 0),\n (0, 0, 0),\n]\n",
        "[[-1.  1.  1.]\n [ 1. -1.\n   1.]\n [ 1.  1. -1.]\n [-1. -1. -1.]]\n",
        "array([[0, 1, 1],\n  [1, 0, 1],\n  [1, 1, 0],\n  [0, 0, 0]], dtype=uint8)\n",
        "[['n', 'y', True], ['y', 'n', True], ['y', 'y', False], ['n', 'n', False]]",
    ] {
        assert_reads(text, NUMBERED);
    }
    assert_reads("[0, 1, 1]\n", "1,2,3: 011");
    assert_reads("[[0, None], [1, 1]]", "1,2: 0? 11");
    assert_reads("a,b\n[0, 1]\n[1, 1]\n", "a,b: 01 11");
    assert_reads("(1) tea,(2) milk\n0,1\n1,0\n", "(1) tea,(2) milk: 01 10");
    assert_reads("(0, 5]\ty\n(5, 9]\tn\n(0, 5]\tn\n", "1,2: 01 10 00");
    assert_refused(table_in("[[0 1 ... 1]\n [1 1 ... 0]]"), &["line 1", "numpy.save"]);
    assert_refused(table_in("[[0, 1],\n [1, 0],\n [1"), &["truncated"]);
    assert_refused(table_in("[0, 1, 1]\n\n[1, 0, 1]\n[1, 0]\n"), &["line 4", "2 cells"]);
}

#[test]
fn patterns_with_their_counts() {
    let rows = "011,4\n101,25\n110,1\n000,7\n";
    let swapped = "n;state\n4;-++\n25;+-+\n1;++-\n7;---\n";
    for (text, options) in [
        (rows.into(), TableOptions::default()),
        (rows.replace(',', " "), weights("2")),
        (format!("pattern,Count\n{rows}"), TableOptions::default()),
        (format!("word,seen\n{rows}"), weights("seen")),
        (swapped.into(), TableOptions::default()),
    ] {
        let table = table_with(&text, &options).unwrap().table;
        assert_eq!(glance(&table), NUMBERED, "{text:?}");
        assert_eq!([0, 1, 2, 3].map(|row| table.weight(row)), [4.0, 25.0, 1.0, 7.0]);
    }
    assert_refused(table_in(format!("{rows}111,NA\n")), &["line 5", "weight must be a number"]);
    assert_refused(table_in(format!("{rows}11,3\n")), &["line 5", "pattern of 3 bits"]);
    assert_refused(table_in(format!("word,seen\n{rows}")), &["patterns", "`weights = \"seen\"`"]);
}
