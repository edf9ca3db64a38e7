//! Columns that become ordered units.

use crate::files::*;
use heatbath::formats::{
    Column, Declared, Levels, Reading, TableOptions, read_frame, read_table_for,
};
use heatbath::machine::{Kind, Spelling, Unit};
use itertools::Itertools;

/// Each column's states, with `<` between ordered ones, `|` between unordered ones, and `/` in a pair.
fn kinds(reading: &Reading) -> String {
    let spelled = |unit: &Unit| match unit.kind() {
        Kind::Ordered => unit.spelling.words().join("<"),
        Kind::Categorical => unit.spelling.words().join("|"),
        _ => unit.spelling.words().join("/"),
    };
    reading.table.columns().iter().map(spelled).join(" ")
}

/// A table with each answer eight times, in an order that tells nothing.
fn answers(name: &str, expected: &str) -> String {
    let words = expected.split(['<', '|', '/']).sorted_by_key(|word| (word.len() % 3, *word));
    let rows = words.map(|word| format!("0,\"{word}\"\n1,\"{word}\"\n")).join("");
    format!("other,{name}\n{}", rows.repeat(4))
}

#[test]
fn numbers_ranges_and_the_usual_words_rise_in_their_own_order() {
    for expected in [
        "0<2<3<10",
        "Strongly disagree<Disagree<Neither agree nor disagree<Agree<Strongly agree",
        "DISAGREE STRONGLY<disagree a little<Neutral<agree_a_little<Agree strongly",
        "1 - Very dissatisfied<2 - Somewhat dissatisfied<3 - Somewhat satisfied<4 - Very satisfied",
        "Strongly disagree<Disagree<Slightly disagree",
        "Very uncomfortable<Uncomfortable<Comfortable",
        "Not difficult at all<Somewhat difficult<Very difficult<Extremely difficult",
        "Not at all important<Slightly important<Important<Very important",
        "Not at all<Several days<More than half the days<Nearly every day",
        "Not at all<A little bit<Moderately<Quite a bit<Extremely",
        "Never<Rarely<Sometimes<Often<Always",
        "never<monthly<weekly<daily",
        "none<very low<low<medium<high",
        "none<mild<moderate<severe",
        "Poor<Fair<Good<Very good<Excellent",
        "much worse<worse<about the same<better",
        "nie<selten<manchmal<oft",
        "Under 18<18-24<25 to 34<65 or older",
        "Less than $9,000<$9,000 - $49,999<$50,000+",
        "0<1-2 times<3-9 times<10+",
        "1 Not at all<2<3<4 Extremely",
        "Strongly disagree/Disagree",
        "Several days/More than half the days",
        "no/unsure",
        "abnormal/normal",
        "Neutral/Agree",
        "blue|green|red",
        "left|middle|right",
        "no|unsure|yes",
        "frequently|never|often",
        "1-2 weeks|3-4 days|5-6 months",
        "site 1|site 2|site 3",
        "2020-01|2021-02|2022-03",
    ] {
        let reading = table_in(answers("q", expected)).unwrap();
        assert_eq!(kinds(&reading), format!("0/1 {expected}"));
    }
}

#[test]
fn words_give_the_rows_that_their_numbers_give() {
    let rows = |[low, middle, high]: [&str; 3]| {
        let text = format!("{middle},{high}\n{low},{high}\n{high},{low}\n{low},{middle}\n");
        glance(&table_in(format!("calm,rested\n{}", text.repeat(3))).unwrap().table)
    };
    assert_eq!(rows(["Disagree", "Neutral", "Agree"]), rows(["1", "2", "3"]));
}

#[test]
fn options_and_names_say_whether_there_is_an_order() {
    let read = |name, states, options| {
        let reading = table_with(answers(name, states), &options).unwrap();
        (kinds(&reading), reading.notes.iter().join(" "))
    };
    let plain = TableOptions::default;
    let levels = |states| vec![Levels { column: None, states: strings(states) }];
    let unordered = || TableOptions { categorical: strings(&["q"]), ..plain() };
    assert_eq!(read("q", "1<2<3", unordered()).0, "0/1 1|2|3");
    let sizes = || levels(&["S", "M", "L", "XL"]);
    assert_eq!(read("q", "S<M<L", TableOptions { levels: sizes(), ..plain() }).0, "0/1 S<M<L<XL");
    assert_eq!(
        read("q", "S<M<L", TableOptions { levels: sizes(), ..unordered() }).0,
        "0/1 S|M|L|XL"
    );
    for (name, states, hint) in [
        ("site_code", "11|12|13", "`levels`"),
        ("region", "1<2<3", "`categorical = region`"),
        ("q", "Agree|Disagree|Don't know|Neutral", "`missing = \"Don't know\"`"),
    ] {
        let (kinds, notes) = read(name, states, plain());
        assert!(kinds.ends_with(states) && notes.contains(hint), "{kinds}: {notes}");
    }
    let short = vec![Levels { column: Some("q".into()), states: strings(&["S", "M"]) }];
    let short = TableOptions { levels: short, ..plain() };
    assert_refused(table_with(answers("q", "S<M<L"), &short), &["\"q\"", "\"L\"", "`levels`"]);
}

#[test]
fn a_level_that_chance_skipped_comes_from_the_other_columns() {
    // 2 is rare in `c`, which lacks 1. `d` has no middle, and `e` a shorter scale.
    let row = |row: usize| {
        let c = if row < 3 { 2 } else { 3 + row % 3 };
        format!(
            "{},{},{c},{},{}\n",
            1 + row % 5,
            1 + row / 2 % 5,
            [1, 2, 4, 5][row % 4],
            1 + row % 4
        )
    };
    let reading = table_in(format!("a,b,c,d,e\n{}", (0..60).map(row).join(""))).unwrap();
    assert_eq!(kinds(&reading), "1<2<3<4<5 1<2<3<4<5 1<2<3<4<5 1<2<4<5 1<2<3<4");
    assert_eq!(reading.table.rows().row(0), [0, 0, 1, 0, 0]);
    assert!(reading.notes[0].contains("\"c\""), "{:?}", reading.notes);
}

#[test]
fn a_source_declares_an_order_or_only_states() {
    let read = |words: [&str; 3], declared| {
        let column = Column { words: strings(&words), cells: [0, 1, 2].repeat(3), declared };
        kinds(&read_frame(None, &[column], &TableOptions::default(), None).unwrap())
    };
    let labels = |names: [&str; 3]| {
        (1..).zip(names).map(|(code, name)| (format!("{code}"), name.into())).collect()
    };
    let (sizes, codes, often) = (["S", "M", "L"], ["1", "2", "3"], ["often", "never", "rarely"]);
    assert_eq!(read(sizes, Declared::Order(strings(&sizes))), "S<M<L");
    assert_eq!(read(sizes, Declared::States(strings(&sizes))), "S|M|L");
    assert_eq!(read(codes, Declared::States(strings(&codes))), "1|2|3");
    assert_eq!(read(often, Declared::States(strings(&often))), "never<rarely<often");
    assert_eq!(read(codes, Declared::RankedLabels(labels(sizes))), "S<M<L");
    assert_eq!(read(codes, Declared::Labels(labels(sizes))), "S|M|L");
    assert_eq!(read(codes, Declared::Labels(labels(["high", "medium", "low"]))), "high<medium<low");
}

#[test]
fn a_machine_keeps_its_own_kinds() {
    let folder = Folder::new();
    let path = folder.file("later.csv", "a,b\n3,1\n1,2\n2,3\n");
    let [a, b] = [Spelling::categorical(["1", "2", "3"]), Spelling::ordered(["3", "2", "1"])];
    let machine = coins(vec![Unit::visible("a", a.unwrap()), Unit::visible("b", b.unwrap())]);
    let reading = read_table_for(&path, &TableOptions::default(), &machine).unwrap();
    assert_eq!((&*kinds(&reading), &*glance(&reading.table)), ("1|2|3 3<2<1", "a,b: 22 01 10"));
}

#[test]
fn the_column_of_groups_is_kept_as_states() {
    let rows = (0..80).map(|row| format!("{},{},{}\n", row % 2, 1 + row % 3, 18 + row)).join("");
    let read = |by: &str, options| {
        table_with(format!("a,Arm,age\n{rows}"), &TableOptions { by: Some(by.into()), ..options })
    };
    let only_a = || TableOptions { columns: strings(&["a"]), ..threshold(1.0) };
    let reading = read("arm", only_a()).unwrap();
    assert_eq!((&*kinds(&reading), reading.by), ("<1/>=1 1|2|3", Some(1)));
    assert_refused(read("age", only_a()), &["\"age\"", "`by`", "`threshold = age=X`"]);
    assert_refused(read("sex", only_a()), &["`by`", "\"sex\""]);
}
