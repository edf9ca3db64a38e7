//! What cells mean: codes for missing, blanks, thresholds, orders, weights and free text.

use crate::files::*;
use heatbath::api::parse;
use heatbath::formats::{
    Column, Declared, Reading, TableOptions, machine_from_bytes, machine_to_bytes, read_frame,
    read_table_for, write_filled,
};
use heatbath::{Machine, Result, States, Table, UNKNOWN};
use itertools::Itertools;

/// Options as they are typed, such as `missing 9,99; threshold 3`.
fn options(text: &str) -> TableOptions {
    let mut all = TableOptions::default();
    for (name, value) in text.split("; ").filter_map(|option| option.split_once(' ')) {
        let list = || value.split(',').map(String::from).collect();
        match name {
            "missing" => all.missing = list(),
            "categorical" => all.categorical = list(),
            "drop" => all.drop = list(),
            "blank" => all.blank = Some(value.into()),
            "weights" => all.weights = Some(value.into()),
            "sampling" => all.sampling_weights = Some(value.into()),
            "distribution" => all.distribution = true,
            "levels" => all.levels.push(parse::levels(value).unwrap()),
            "header" => all.header = Some(parse::yes_or_no(value).unwrap()),
            "delimiter" => all.delimiter = Some(parse::delimiter(value).unwrap()),
            "skip" => all.skip = value.split(',').map(|line| line.parse().unwrap()).collect(),
            _ => match parse::threshold(value).unwrap() {
                (name, on) if name.is_empty() => all.threshold = Some(on),
                own => all.thresholds.push(own),
            },
        }
    }
    all
}

fn read(content: impl AsRef<[u8]>, given: &str) -> Result<Table> {
    Ok(table_with(content, &options(given))?.table)
}

fn read_for(content: impl AsRef<[u8]>, given: &str, machine: &Machine) -> Result<Reading> {
    read_table_for(&Folder::new().file("data", content), &options(given), machine)
}

/// A machine that remembers how a table was read, after it has been saved.
fn fitted(content: impl AsRef<[u8]>, given: &str) -> Machine {
    let table = read(content, given).unwrap();
    let mut machine = coins(table.columns().to_vec());
    machine.origin.preprocessing = table.preprocessing;
    machine_from_bytes(&machine_to_bytes(&machine).unwrap()).unwrap()
}

fn words(table: &Table) -> String {
    table.columns().iter().map(|unit| unit.spelling.words().join("/")).join(" ")
}

fn rows(header: &str, count: usize, row: impl Fn(usize) -> String) -> String {
    format!("{header}\n{}\n", (0..count).map(row).join("\n"))
}

/// A scale from 1 to 5 and a hundred different ages, with `mark` in every seventh row of one.
fn survey(mark: &str, in_ages: bool) -> String {
    rows("mood,age", 200, |row| {
        let mut cells =
            [(1 + row % 5).to_string(), (18.0 + (row * 37 % 100) as f64 / 2.0).to_string()];
        if row % 7 == 6 && row > 120 {
            cells[usize::from(in_ages)] = mark.into();
        }
        cells.join(",")
    })
}

#[test]
fn a_code_for_missing_is_named_and_then_left_out() {
    let cuts = "threshold 3; threshold age=40";
    let on_scale = ["9", "8", "99", "999", "-1", "-9", "-99", "888", "-", "Don't know"];
    let in_ages = ["99", "999", "-1", "-9", "-999", "999.9", "997"];
    for (mark, ages) in
        on_scale.map(|mark| (mark, false)).into_iter().chain(in_ages.map(|mark| (mark, true)))
    {
        for given in [cuts, "threshold age=40"] {
            assert_refused(read(survey(mark, ages), given), &["line 127", mark, "`missing = "]);
            let table = read(survey(mark, ages), &format!("{given}; missing {mark}")).unwrap();
            assert_eq!(table.rows(), read(survey("NA", ages), given).unwrap().rows(), "{mark}");
        }
    }
    for mark in [".", ".a", "n.a.", "\\N"] {
        assert_eq!(
            read(survey(mark, false), cuts).unwrap(),
            read(survey("", false), cuts).unwrap()
        );
    }
    assert_refused(read(survey("99", false), &format!("{cuts}; missing -99")), &["`missing = 99`"]);
    assert!(!read(survey("99", true), &format!("{cuts}; missing no-others")).unwrap().has_gaps());
}

#[test]
fn real_numbers_are_not_taken_for_codes() {
    let columns: [&[i32]; 7] = [
        &[-2, -1, 0, 1, 2],
        &[-1, 0, 1],
        &[-3, -1, 1, 3],
        &[3, 4, 5, 6, 8],
        &[1, 3, 5, 7, 9],
        &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9],
        &[20, 77, 99, 100],
    ];
    for values in columns {
        let table = read(rows("x", 100, |row| values[row % values.len()].to_string()), "").unwrap();
        assert_eq!(words(&table), values.iter().join("/"));
    }
}

#[test]
fn an_array_has_codes_thresholds_and_levels_too() {
    let array = |mark| floats(&[4, 2], &[1., 30.5, 5., 61., mark, 44., 2., 20.]);
    let cuts = "threshold 3; threshold 2=40";
    assert_refused(read(array(999.0), "threshold 3"), &["999", "`missing = 999`"]);
    assert_refused(read(array(999.0), cuts), &["row 3", "`missing = 999`"]);
    assert_eq!(
        glance(&read(array(999.0), &format!("{cuts}; missing 999")).unwrap()),
        "1,2: 00 11 ?1 00"
    );
    assert_eq!(
        glance(&read(array(f64::NAN), &format!("{cuts}; blank 4")).unwrap()),
        "1,2: 00 11 11 00"
    );
    assert_eq!(
        glance(&read_for(array(3.0), "", &fitted(array(1.0), cuts)).unwrap().table),
        "1,2: 00 11 11 00"
    );
    let votes = npy("|u1", &[2, 3], &[1, 6, 9, 6, 0, 1]);
    assert_eq!(glance(&read(votes, "missing 0,9; levels 6,1").unwrap()), "1,2,3: 10? 0?1");
}

#[test]
fn ticks_need_the_meaning_of_a_blank_and_a_machine_remembers_it() {
    for tick in ["1", "x", "Yes", "Checked", "Poor sleep"] {
        let text = "a,b,c\n#,#,\n,,\n#,,#\n,,#\n,,\n".replace('#', tick);
        assert_refused(read(&text, ""), &["\"a\"", "`blank = 0`"]);
        for blank in ["blank 0", "blank no"] {
            let later = read_for(&text, "", &fitted(&text, blank)).unwrap().table;
            for table in [read(&text, blank).unwrap(), later] {
                assert_eq!(glance(&table), "a,b,c: 110 000 101 001 000", "{tick}");
            }
        }
        assert_eq!(glance(&read(&text, "blank NA").unwrap()), "a,b,c: 11? 1?1 ??1");
    }
    let numbered = read("id,a,b\n1,x,\n2,,\n3,x,x\n,,\n,,\n", "blank 0");
    assert_eq!(glance(&numbered.unwrap()), "a,b: 10 00 11");
    assert_refused(read(floats(&[2, 2], &[1., f64::NAN, 1., 1.]), ""), &["`blank = 0`"]);
    assert_eq!(glance(&read("a,b\nx,.\n.,x\nx,x\n", "levels .,x").unwrap()), "a,b: 10 01 11");
}

#[test]
fn further_header_rows_are_left_out() {
    let answers = |row: usize| {
        format!("{},{},{}", row % 2, ["Agree", "Neutral", "Disagree"][row % 3], 1 + row % 4)
    };
    let clean = read(rows("a,b,c", 24, answers), "").unwrap();
    let ids =
        ["QID1", "QID2", "QID3"].map(|id| format!(r#""{{""ImportId"":""{id}""}}""#)).join(",");
    let questions = "Do you smoke?,\"Tired,\noften?\",Stress";
    for header in [
        format!("a,b,c\n{questions}\n{ids}"),
        format!("a,b,c\n{questions}"),
        "a,b,c\nResponse,Response,Response".into(),
    ] {
        assert_eq!(read(rows(&header, 24, answers), "").unwrap(), clean, "{header}");
    }
    let boxes = "ID,Which apply?,,\n,Sleep,Tired,Sad\n1,Sleep,,Sad\n2,,Tired,\n3,Sleep,Tired,\n";
    assert_eq!(glance(&read(boxes, "blank 0").unwrap()), "Which apply?,3,4: 101 010 110");
    let doubtful = rows("a,b,c\nSmokes?,Tired?,3", 24, answers);
    assert_refused(read(&doubtful, ""), &["line 2", "`skip = 2`"]);
    assert_eq!(read(&doubtful, "skip 2").unwrap(), clean);
    let records = "Status,Q1,Q2\nType,Smoke?,Why?\n{'ImportId':'status'},{'ImportId':'QID1'},{'ImportId':'QID2_TEXT'}\n0,1,fun\n";
    assert_eq!(glance(&read(records, "").unwrap()), "Q1: 1");
}

#[test]
fn the_layout_can_be_given() {
    assert_eq!(glance(&read("1,2,3\n1,2,2\n2,1,3\n", "header yes").unwrap()), "1,2,3: 010 101");
    assert_eq!(glance(&read("hot,dry\ncold,wet\n", "header no").unwrap()), "1,2: 10 01");
    assert_eq!(
        glance(&read("x:y\n0:1\n9:9:9\n1:0\n", "delimiter :; skip 3").unwrap()),
        "x,y: 01 10"
    );
    assert_refused(read("a,b\n7\n0,1\n1,0\n1\n", "skip 2"), &["line 5"]);
}

#[test]
fn the_state_that_says_yes_or_more_is_on() {
    for pair in
        "Unchecked/Checked nein/ja N/J non/oui No/Sí nee/ja nie/tak ne/ano nem/igen ei/kyllä \
                 нет/да Low/High Disagree/Agree unemployed/employed niedrig/hoch <5/5+ 5-9/10-14 \
                 Not_selected/Selected I_don't_know_it/I_know_it control/case Female/Male"
            .split(' ')
    {
        let pair = pair.replace('_', " ");
        let (off, on) = pair.split_once('/').unwrap();
        let table = read(format!("a,b\n{on},{off}\n{off},{off}\n{on},{off}\n{off},{on}\n"), "");
        assert_eq!(words(&table.unwrap()), format!("{pair} {pair}"));
    }
    assert_eq!(glance(&read("a,b\nnein,Unchecked\nnein,Unchecked\n", "").unwrap()), "a,b: 00 00");
}

#[test]
fn levels_order_every_column_that_holds_them_or_one() {
    let text = "a,b,mood,zone\n1,6,mid,NA\n6,6,low,EU\n1,6,mid,NA\n";
    let given = "levels 6,1; levels mood=low,mid,high; levels zone=EU,NA";
    let machine = fitted(text, given);
    for table in [
        read(text, given).unwrap(),
        read_for(text, "", &machine).unwrap().table,
        read_for(text, given, &machine).unwrap().table,
    ] {
        assert_eq!(
            (glance(&table), words(&table)),
            ("a,b,mood,zone: 1011 0000 1011".into(), "6/1 6/1 low/mid/high EU/NA".into())
        );
    }
    assert_refused(read(text, "levels mood=low,high"), &["line 2", "\"mid\"", "`levels`"]);
    assert_refused(read("a\n0\n1\n", "levels p,q"), &["no column", "\"p\""]);
    assert_refused(read_for(text, "levels 1,6", &machine), &["differs from the machine"]);
    let bits = fitted("a,b\n0,1\n1,0\n", "");
    assert_eq!(
        glance(&read_for("a,b\n1,2\n1,1\n", "levels 1,2", &bits).unwrap().table),
        "a,b: 01 00"
    );
}

#[test]
fn a_source_may_declare_an_order_or_labels() {
    let column = |words: [&str; 2], declared| Column {
        words: strings(&words),
        cells: vec![0, 1, 1],
        declared,
    };
    let labels = |one: &str, two: &str| {
        Declared::Labels(vec![("1".into(), one.into()), ("2".into(), two.into())])
    };
    let columns = [
        column(["b", "a"], Declared::Order(strings(&["b", "a"]))),
        column(["1", "2"], labels("Yes", "No")),
        column(["1", "2"], labels("Town", "Farm")),
    ];
    let table = read_frame(None, &columns, &options(""), None).unwrap().table;
    assert_eq!(
        (glance(&table), words(&table)),
        ("1,2,3: 010 101 101".into(), "b/a No/Yes Town/Farm".into())
    );
    let later = read_frame(None, &columns, &options(""), Some(&coins(table.columns().to_vec())));
    assert_eq!(later.unwrap().table, table);
}

#[test]
fn a_threshold_never_flattens_a_named_column() {
    let text = "q,age,sex\n0,30,0\n3,50,1\n1,41,1\n";
    assert_refused(read(text, "threshold 2"), &["\"age\"", "all of it on", "`threshold = age=X`"]);
    assert_refused(read(text, "threshold 2; threshold age=41"), &["\"sex\"", "all of it off"]);
    let given = "threshold 2; threshold age=41; levels sex=0,1";
    assert_eq!(words(&read(text, given).unwrap()), "<2/>=2 <41/>=41 0/1");
    for again in ["", "threshold 2", given] {
        assert_eq!(
            glance(&read_for(text, again, &fitted(text, given)).unwrap().table),
            "q,age,sex: 000 111 011"
        );
    }
    for header in ["", "pixel0,pixel1\n"] {
        assert_eq!(
            words(&read(format!("{header}0,200\n90,0\n"), "threshold 128").unwrap()),
            "0/1 0/1"
        );
    }
}

#[test]
fn a_cut_reads_a_row_alike_whatever_the_others_hold() {
    let named = fitted("a,b\n0,3\n2,1\n", "threshold 2");
    for (text, states) in [("1,1", "00"), ("1,1\n3,0", "00 10"), (">=2,1\n1,<2", "10 00")] {
        assert_eq!(
            glance(&read_for(format!("a,b\n{text}\n"), "", &named).unwrap().table),
            format!("a,b: {states}")
        );
    }
    assert_refused(read_for(rows("a,b", 100, |_| "1,0".into()), "", &named), &["`threshold = 1`"]);
    assert_refused(read_for("a,b\n999,1\n", "", &named), &["`missing = 999`"]);
    assert_refused(read("a\n0\n3\n>=2\n>=2\n3\n", ""), &["`threshold = a=2`"]);

    let array = fitted(floats(&[2, 2], &[0., 3., 2., 1.]), "threshold 2");
    let ones =
        |rows: usize, given| read_for(floats(&[rows as _, 2], &vec![1.0; 2 * rows]), given, &array);
    assert_refused(ones(3, ""), &["`threshold = 2`", "`threshold = 1`"]);
    let first = |rows, given| ones(rows, given).unwrap().table.rows().row(0)[0];
    assert_eq!([first(3, "threshold 2"), first(3, "threshold 1"), first(100, "")], [0, 1, 1]);
}

#[test]
fn filling_returns_every_row_and_its_known_cells() {
    let filled = |text: &str, machine: &Machine| {
        let folder = Folder::new();
        let reading = read_table_for(&folder.file("in", text), &options(""), machine).unwrap();
        let (rows, width) = (reading.table.rows().len(), reading.table.columns().len());
        write_filled(&folder.path("out"), &reading, &States::filled(rows, width, 1)).unwrap();
        let gaps = reading.table.rows().cells().iter().filter(|&&cell| cell == UNKNOWN).count();
        (folder.text("out"), gaps)
    };
    let machine = fitted("a,b\n0,3\n2,1\n", "threshold 2; missing -9");
    let (text, gaps) = filled("id,a,b\n007,3.0,\n,,\n009,-9,1\n,,\n", &machine);
    assert_eq!((&*text, gaps), ("id,a,b\n007,3.0,>=2\n,>=2,>=2\n009,>=2,1\n,>=2,>=2\n", 6));
    assert_eq!(
        filled("a\n0\n1\n\n\"\"\n0\n\n", &machine).0,
        "a,b\n0,>=2\n1,>=2\n>=2,>=2\n>=2,>=2\n0,>=2\n"
    );
}

#[test]
fn counts_are_found_under_any_name() {
    for name in ["n", "Anzahl", "people"] {
        let text = rows(&format!("a,b,c,{name}"), 8, |row| {
            format!("{},{},{},{}", row & 1, row >> 1 & 1, row >> 2, 3 + row * row % 5)
        });
        let advice = format!("`weights = {name}`");
        assert_refused(read(&text, ""), &[&advice]);
        assert_refused(read_for(&text, "", &fitted(&text, &format!("weights {name}"))), &[&advice]);
        assert_eq!(read(&text, &format!("categorical {name}")).unwrap().columns().len(), 4);
    }
    let scales = rows("m,n", 9, |row| format!("{},{}", row + 1, row * 2 % 3 + 1));
    assert_eq!(read(scales, "categorical m").unwrap().columns().len(), 2);
}

#[test]
fn fractions_are_an_exact_distribution_or_need_an_option() {
    // Rows of 12 bits, of which `bits` vary, with weights that sum to `total`.
    let table = |count: usize, bits: usize, total: f64| {
        let weight = |row: usize| (1 + row % 3) as f64 + 0.25;
        let sum: f64 = (0..count).map(weight).sum();
        rows(&format!("{},w", ('a'..='l').join(",")), count, |row| {
            let pattern = (0..12).map(|bit| (row * 1237 % (1 << bits)) >> bit & 1).join(",");
            format!("{pattern},{}", weight(row) * total / sum)
        })
    };
    assert!(read(table(32, 5, 1.0), "weights w").unwrap().is_distribution());
    for text in [table(40, 5, 1.0), table(40, 12, 1.0), table(32, 5, 700.0)] {
        assert_refused(read(&text, "weights w"), &["`sampling_weights = w`"]);
        assert_refused(read(&text, ""), &["`sampling_weights = w`"]);
        assert!(read(&text, "sampling w").unwrap().is_sampled());
        assert!(read(&text, "weights w; distribution yes").unwrap().is_distribution());
    }
    assert_refused(read(table(4, 2, 1.0), "weights w; sampling a"), &["not both"]);
}

#[test]
fn free_text_is_left_out_but_worded_answers_are_not() {
    let with = |name: &str, cell: &dyn Fn(usize) -> String| {
        table_in(rows(&format!("a,{name}"), 120, |row| format!("{},{}", row % 2, cell(row))))
    };
    let said = [
        "I moved house last year",
        "Too long!",
        "Nothing more to add here",
        "My doctor knows about it",
    ];
    let sparse = |every: usize| {
        move |row: usize| {
            if row % every == 1 { said[row / every % 4].into() } else { String::new() }
        }
    };
    let or_none =
        |row: usize| if row % 20 == 1 { format!("It began {row} days ago") } else { "none".into() };
    for reading in [
        with("q9", &sparse(60)),
        with("q9", &sparse(10)),
        with("Comments", &sparse(3)),
        with("q9", &or_none),
        with("q9", &|row| or_none(row).replace("It began ", "")),
    ] {
        let reading = reading.unwrap();
        assert_eq!(reading.table.columns().len(), 1);
        assert!(reading.notes[0].contains("as free text"), "{:?}", reading.notes);
    }
    let worded =
        |row: usize| ["Yes and I take pills", "No and I never did", "", "", ""][row % 5].into();
    assert_eq!(with("q9", &worded).unwrap().table.columns().len(), 2);
    let other = |row: usize| {
        if row == 7 { "I live on a boat" } else { ["city", "town", "farm"][row % 3] }.into()
    };
    assert_refused(with("home", &other), &["line 9", "I live on a boat", "`missing = "]);
}

#[test]
fn a_list_of_choices_is_a_state() {
    let text = "a,b\n\"1,2\",0\n3,1\n\"1,20\",1\n1,0\n\"1,2,3\",0\n3,1\n";
    assert_eq!(words(&read(text, "").unwrap()), "1/3/1,2/1,2,3/1,20 0/1");
    assert_refused(read(text, "threshold 1"), &["\"1,2\"", "`categorical = a`"]);
}

#[test]
fn legacy_encodings_are_decoded() {
    let long = format!("fum,b\n{}", "no,0\n".repeat(20_000));
    for (encoding, text, word) in [
        (encoding_rs::WINDOWS_1252, "fumé;âgé\nnon;à côté\noui;très près\n".to_owned(), "à côté"),
        (
            encoding_rs::WINDOWS_1251,
            "курит;здоровье\nнет;плохое\nда;хорошее\n".to_owned(),
            "плохое",
        ),
        (
            encoding_rs::WINDOWS_1250,
            "płeć;źródło\nmężczyzna;książka\nkobieta;sąsiad\n".to_owned(),
            "książka",
        ),
        (encoding_rs::WINDOWS_1252, format!("{long}très âgé,1\n"), "très âgé"),
    ] {
        let table = read(encoding.encode(&text).0, "").unwrap();
        assert_eq!(table, read(&text, "").unwrap());
        assert!(words(&table).contains(word));
    }
}
