//! `compare`, on a table of every kind of column.

use crate::Folder;
use itertools::Itertools;

/// In the arm "drug", and only there, `ache` follows `colour`. A fifth row has another arm or none.
fn trial() -> Folder {
    let row = |row: usize| {
        let arm =
            ["placebo", "drug", "placebo", "drug", if row < 10 { "other" } else { "" }][row % 5];
        let [colour, score, noise] = [3, 4, 7].map(|count| row / 5 % count);
        let ache = if arm == "drug" && noise > 0 { colour == 0 } else { row / 5 % 11 < 5 };
        let (colour, dose) =
            (["red", "green", "blue"][colour], u8::from(arm == "drug") * (noise as u8 % 2));
        format!("{colour},{ache},{},{},{dose},{arm},here\n", score + 1, (row / 5 % 13) as f64 / 7.0)
    };
    let rows = (0..1000).map(|place| row(place * 387 % 1000)).join("");
    Folder::with(&[("trial.csv", &format!("colour,ache,score,level,dose,arm,site\n{rows}"))])
}

#[test]
fn the_pair_that_differs_is_listed() {
    let folder = trial();
    let options =
        "--between placebo,drug --drop dose,site --real level --permutations 99 --block 1";
    let found = folder.json(&format!("compare trial.csv --by arm {options} -o out.csv"));
    assert!(found["p_value"] == 0.01 && found["significant"] == 1, "{found}");
    assert_eq!((&found["groups"][1], &found["rows"][1]), (&"drug".into(), &400.0.into()));
    let out = folder.read("out.csv");
    assert!(out.starts_with("a,b,difference,error,p_value,") && out.lines().count() == 7);
    let first = out.lines().nth(1).unwrap().split(',').collect_vec();
    assert_eq!([first[0], first[1], first[4]], ["colour", "ache", "0.01"]);
}

#[test]
fn groups_that_cannot_be_compared_are_named() {
    let folder = trial();
    for (options, wanted) in [
        ("--by arm", "\"arm\" has 3 groups"),
        ("--by site", "\"site\" has only one group, \"here\""),
        ("--by arm --between drug,other --drop site", "\"other\" of \"arm\" has too few rows: 2"),
        ("--by arm --between drug,pill", "names \"pill\""),
        (
            "--by arm --between drug,placebo --drop site",
            "\"dose\" is constant or empty in the group \"placebo\"",
        ),
    ] {
        let output = folder.run(&format!("compare trial.csv --real level {options}"));
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && said.contains(wanted), "{options}: {said}");
    }
}
