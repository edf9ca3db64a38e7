//! Excel and OpenDocument workbooks.

use crate::files::*;
use heatbath::formats::{TableOptions, read_table_for};
use itertools::Itertools;

/// Made with xlwt: a title, and below it the columns `rain`, `sun` and `wind`.
pub const OLD_WORKBOOK: &[u8] = include_bytes!("weather.xls.gz");

/// The rows of a sheet from lines of cells, the first of which is in column B. `@` marks a date.
pub fn rows(text: &str) -> String {
    let cell = |row: usize, (cell, column): (&str, char)| match cell {
        "" => format!(r#"<c r="{column}{row}"/>"#),
        "TRUE" | "FALSE" => {
            format!(r#"<c r="{column}{row}" t="b"><v>{}</v></c>"#, u8::from(cell == "TRUE"))
        }
        "#DIV/0!" => format!(r#"<c r="{column}{row}" t="e"><f>1/0</f><v>{cell}</v></c>"#),
        _ if cell.starts_with('@') => {
            format!(r#"<c r="{column}{row}" s="1"><v>{}</v></c>"#, &cell[1..])
        }
        _ if cell.parse::<f64>().is_ok() => format!(r#"<c r="{column}{row}"><v>{cell}</v></c>"#),
        _ => format!(r#"<c r="{column}{row}" t="inlineStr"><is><t>{cell}</t></is></c>"#),
    };
    let row = |(line, row): (&str, usize)| {
        let cells = line.split('|').zip('B'..).map(|placed| cell(row, placed)).join("");
        format!(r#"<row r="{row}">{cells}</row>"#)
    };
    text.lines().zip(1..).map(row).join("")
}

pub fn xlsx(sheets: &[(&str, String)]) -> Vec<u8> {
    const STYLES: &str =
        r#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs></styleSheet>"#;
    const SCHEMA: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let link = |id: usize, kind: &str, target: &str| {
        format!(r#"<Relationship Id="r{id}" Type="{SCHEMA}/{kind}" Target="{target}"/>"#)
    };
    let (mut parts, mut list, mut links) = (Vec::new(), String::new(), String::new());
    for (id, (name, rows)) in sheets.iter().enumerate() {
        list += &format!(r#"<sheet name="{name}" sheetId="{id}" r:id="r{id}"/>"#);
        links += &link(id, "worksheet", &format!("worksheets/sheet{id}.xml"));
        let sheet = format!("<worksheet><sheetData>{rows}</sheetData></worksheet>");
        parts.push((format!("xl/worksheets/sheet{id}.xml"), sheet));
    }
    let related = |links: String| format!("<Relationships>{links}</Relationships>");
    zipped(parts.into_iter().chain([
        ("[Content_Types].xml".into(), "<Types/>".into()),
        ("xl/styles.xml".into(), STYLES.into()),
        ("_rels/.rels".into(), related(link(0, "officeDocument", "xl/workbook.xml"))),
        ("xl/_rels/workbook.xml.rels".into(), related(links)),
        (
            "xl/workbook.xml".into(),
            format!(r#"<workbook xmlns:r="{SCHEMA}"><sheets>{list}</sheets></workbook>"#),
        ),
    ]))
}

pub fn ods(rows: &str) -> Vec<u8> {
    let sheet = format!(r#"<table:table table:name="Data">{rows}</table:table>"#);
    let kind = "application/vnd.oasis.opendocument.spreadsheet";
    let parts = [("mimetype", kind), ("META-INF/manifest.xml", ""), ("content.xml", &sheet)];
    zipped(parts.map(|(name, content)| (name.into(), content)))
}

const WEATHER: &str = "Weather, March\n\nrain|sun|wind\n1|TRUE|calm\n0|FALSE|gale, at times\n\n\
                       1.0|#DIV/0!|fresh\n|TRUE|calm\n";

fn sheet(name: &str) -> TableOptions {
    TableOptions { sheet: Some(name.into()), ..TableOptions::default() }
}

#[test]
fn a_sheet_is_read_as_its_csv_would_be() {
    for file in [&xlsx(&[("Data", rows(WEATHER))])[..], OLD_WORKBOOK] {
        let reading = table_in(file).unwrap();
        assert_eq!(glance(&reading.table), "rain,sun,wind: 110 002 1?1 ?10");
        assert_eq!(reading.table.columns()[1].spelling.words(), ["FALSE", "TRUE"]);
        assert!(reading.notes[0].contains("Weather, March"), "{:?}", reading.notes);
    }
    let slip = xlsx(&[("Data", rows("Title\n\na|b\n0|1\n1|0\n\n1|O\n0|1\n"))]);
    assert_refused(table_in(slip), &["data", "line 7", "\"O\""]);
}

#[test]
fn dates_are_dates_and_empty_rows_are_rows() {
    let row = |day: &str, on: u8| {
        format!(
            r#"<table:table-row><table:table-cell office:value-type="date" office:date-value="{day}"/>
            <table:table-cell office:value-type="float" office:value="{on}"/></table:table-row>"#
        )
    };
    let open =
        [row("2024-03-01T00:00:00", 1), "<table:table-row/>".into(), row("2024-03-02T18:00:00", 0)];
    let excel = xlsx(&[("Data", rows("@45352|1\n\n@45353.75|0"))]);
    let options = TableOptions {
        header: Some(false),
        categorical: strings(&["1"]),
        ..TableOptions::default()
    };
    for file in [excel, ods(&open.concat())] {
        let table = table_with(&file, &options).unwrap().table;
        assert_eq!(table.columns()[0].spelling.words(), ["2024-03-01", "2024-03-02 18:00:00"]);
        let (folder, machine) = (Folder::new(), coins(table.columns().to_vec()));
        let again = read_table_for(&folder.file("data", file), &options, &machine).unwrap();
        assert_eq!(glance(&again.table), "1,2: 01 ?? 10");
    }
}

#[test]
fn the_fullest_sheet_is_read_unless_another_is_named() {
    let book = xlsx(&[("Codes", rows("x|y\n0|1\n")), ("Data", rows(WEATHER)), ("Spare", rows(""))]);
    let reading = table_in(&book).unwrap();
    assert_eq!(reading.table.rows().len(), 4);
    assert!(reading.notes[0].contains("\"Data\", and not \"Codes\";"), "{:?}", reading.notes);
    for name in ["codes", "1"] {
        assert_eq!(glance(&table_with(&book, &sheet(name)).unwrap().table), "x,y: 01");
    }
    assert_refused(table_with(&book, &sheet("4")), &["\"4\"", "\"Codes\", \"Data\""]);
    assert_refused(table_with(&book, &sheet("Spare")), &["no cell has a value"]);
    assert_refused(table_with("a\n0\n1\n", &sheet("1")), &["no workbook"]);
}

#[test]
fn small_files_that_stand_for_huge_sheets_are_refused() {
    let stray = r#"<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>"#;
    let sparse = xlsx(&[("Data", rows(&"0\n1\n".repeat(600)) + stray)]);
    assert_refused(table_in(sparse), &["1048576 rows", "stray"]);
    assert_refused(table_in(xlsx(&[("Data", " ".repeat(65 << 20))])), &["unpacks to over"]);
    let repeated = r#"<table:table-row table:number-rows-repeated="9000"><table:table-cell
        table:number-columns-repeated="9000" office:value-type="float" office:value="1"/>
        </table:table-row>"#;
    assert_refused(table_in(ods(repeated)), &["holds too much"]);
}
