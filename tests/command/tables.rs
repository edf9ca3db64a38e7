//! What the commands make of a user's own table.

use crate::{Folder, assert_near};

const SCORES: &str =
    "id,q,income\n01,0,<=50K\n02,3,>50K\n03,1,<=50K\n04,2,>50K\n05,3,<=50K\n06,1,>50K\n";

fn fitted(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::with(&[&[("scores.csv", SCORES)], files].concat());
    folder.json("fit scores.csv --threshold q=2 -o m.json");
    folder
}

#[test]
fn states_with_signs_can_be_held_and_are_read_back() {
    let folder = fitted(&[]);
    for clamp in ["income=<=50K,q=>=2", "q>=2,income=<=50K", "q=3,income=<=50K", ">=2,<=50K"] {
        folder.json(&format!("sample m.json -n 2 --clamp {clamp} -o drawn.csv"));
        assert_eq!(folder.read("drawn.csv"), "q,income\n>=2,<=50K\n>=2,<=50K\n", "{clamp}");
    }
    assert!(!folder.run("sample m.json --clamp q=1 -o drawn.csv").status.success());
    assert_eq!(folder.json("score m.json drawn.csv")["rows"], 2);
}

#[test]
fn an_empty_row_is_returned_but_does_not_count() {
    let folder = fitted(&[
        ("gaps.csv", &SCORES.replace("\n03", "\n,,\n03")),
        ("unknown.csv", &format!("{SCORES}07,NA,NA\n")),
    ]);
    let (whole, gaps) =
        (folder.json("score m.json scores.csv"), folder.json("score m.json gaps.csv -o rows.csv"));
    for field in ["log_likelihood", "row_error"] {
        assert_near(&gaps[field], whole[field].as_f64().unwrap(), 1e-12);
    }
    let fit = folder.json("fit unknown.csv --threshold q=2 -o other.json");
    let score = folder.json("score other.json scores.csv");
    assert_near(&fit["log_likelihood"], score["log_likelihood"].as_f64().unwrap(), 1e-9);
    assert_eq!(folder.read("rows.csv").lines().count(), 8);
}

#[test]
fn imputations_keep_known_cells_and_other_columns() {
    let folder = fitted(&[("gaps.csv", "id,q,income\n07,3,<=50K\n08,,>50K\n")]);
    folder.json("fill m.json gaps.csv --imputations 2 -o copies.csv");
    let copies = folder.read("copies.csv").replace(">=2", "#").replace("<2", "#");
    assert_eq!(
        copies,
        ".imp,.id,id,q,income\n1,1,07,3,<=50K\n1,2,08,#,>50K\n2,1,07,3,<=50K\n2,2,08,#,>50K\n"
    );
}

#[test]
fn a_table_with_a_row_for_each_unit_is_stopped_at_once() {
    let row = |step: usize| {
        (0..300).map(|time| ["0", "1"][time / step % 2]).collect::<Vec<_>>().join(" ") + "\n"
    };
    let folder = Folder::with(&[("wide.txt", &[1, 2, 3].map(row).concat())]);
    let output = folder.run("fit wide.txt -o m.json");
    assert!(
        !output.status.success() && String::from_utf8_lossy(&output.stderr).contains("--transpose")
    );
    assert_eq!(folder.json("fit wide.txt --transpose -o m.json")["units"], 3);
}
