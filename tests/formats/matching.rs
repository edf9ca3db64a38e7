//! Tables read for a machine, and written again with their gaps filled.

use crate::files::*;
use heatbath::formats::{Reading, TableOptions, read_table_for, write_filled};
use heatbath::machine::{Spelling, Unit};
use heatbath::{Machine, Result, States};

fn votes() -> Machine {
    let unit = |name| Unit::visible(name, Spelling::binary("n", "y"));
    coins(vec![unit("tax-cut"), Unit::hidden("h"), unit("aid"), unit("größe")])
}

fn read_for(content: impl AsRef<[u8]>, machine: &Machine) -> Result<Reading> {
    read_table_for(&Folder::new().file("data", content), &TableOptions::default(), machine)
}

#[test]
fn by_name_where_both_have_names_and_else_by_position() {
    for text in [
        "größe,tax-cut,aid\ny,n,y\nn,y,y\n",
        "Tax.Cut;party;AID;Größe\nN;red;Y;Y\nY;blue;Y;N\n",
        "gro\u{308}ße,tax-cut,aid\ny,n,y\nn,y,y\n",
        "n,y,y\ny,y,n\n",
        "0,1,1\n1,1,0\n",
        "tax-cut,aid,größe\nfalse,true,true\ntrue,true,false\n",
    ] {
        let table = read_for(text, &votes()).unwrap().table;
        assert_eq!(glance(&table), "tax-cut,aid,größe: 011 110", "{text:?}");
    }
    let table = read_for(npy("|u1", &[3], &[0, 1, 1]), &votes()).unwrap().table;
    assert_eq!(glance(&table), "tax-cut,aid,größe: 011");
}

#[test]
fn a_machine_without_names_takes_columns_in_order() {
    let machine = coins(Unit::numbered(2, &Spelling::bits()));
    assert_eq!(glance(&read_for("b,a\n0,1\n", &machine).unwrap().table), "1,2: 01");
}

#[test]
fn a_constant_column_takes_the_state_that_the_machine_gives_it() {
    let machine = coins(Unit::numbered(2, &Spelling::binary("1", "2")));
    assert_eq!(glance(&read_for("1,1\n1,1\n", &machine).unwrap().table), "1,2: 00 00");
}

#[test]
fn an_absent_column_is_missing_and_named() {
    let reading = read_for("aid,tax-cut\ny,n\n", &votes()).unwrap();
    assert_eq!(glance(&reading.table), "tax-cut,aid,größe: 01?");
    assert_eq!(reading.absent, ["größe"]);
}

#[test]
fn data_that_does_not_fit() {
    for (text, parts) in [
        (&b"y,n\nn,n\n"[..], &["2 columns", "3 visible units"][..]),
        (b"p,q,r\ny,n,n\n", &["no column", "\"p\"", "\"aid\""]),
        (b"tax-cut,aid\ny,n\nn,maybe\n", &["line 3", "\"maybe\"", "\"n\", \"y\""]),
        (b"0,1,1\n1,-1,1\n", &["line", "missing"]),
    ] {
        assert_refused(read_for(text, &votes()), parts);
    }
}

#[test]
fn filling_keeps_other_columns_and_the_spelling_of_the_file() {
    let folder = Folder::new();
    let path = folder.file("in.csv", "note;aid;tax-cut\n=1+1;?;yes\na, b;no;\n");
    let reading = read_table_for(&path, &TableOptions::default(), &votes()).unwrap();
    write_filled(&path, &reading, &States::from_rows(3, [[1, 1, 0], [0, 0, 1]])).unwrap();
    let expected = "note,aid,tax-cut,größe\n'=1+1,yes,yes,no\n\"a, b\",no,no,yes\n";
    assert_eq!(folder.text("in.csv"), expected);
}

#[test]
fn filling_keeps_a_transposed_file_transposed() {
    let folder = Folder::new();
    let path = folder.file("in.csv", "aid,y,?,n\ntax-cut,?,n,y\ngröße,y,y,n\n");
    let reading = read_table_for(&path, &transposed(), &votes()).unwrap();
    let filled = States::from_rows(3, [[0, 1, 1], [0, 1, 1], [1, 0, 0]]);
    write_filled(&folder.path("out.csv"), &reading, &filled).unwrap();
    assert_eq!(folder.text("out.csv"), "aid,y,y,n\ntax-cut,n,n,y\ngröße,y,y,n\n");
}

#[test]
fn filling_a_file_that_has_changed_touches_no_output() {
    let folder = Folder::new();
    let reading = read_table_for(&folder.file("in", "y,?,n\n"), &TableOptions::default(), &votes());
    folder.file("in", "y,?,n\nn,n,n\n");
    let written =
        write_filled(&folder.file("out", "old"), &reading.unwrap(), &States::filled(1, 3, 1));
    assert_refused(written, &["changed"]);
    assert_eq!((folder.text("out").as_str(), folder.count()), ("old", 2));
}
