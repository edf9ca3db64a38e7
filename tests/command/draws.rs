//! Draws are fresh unless a seed is given, and the seed that is reported repeats them.

use crate::{Folder, PAIR};

#[test]
fn draws_differ_from_run_to_run_and_their_seed_repeats_them() {
    let gaps = "a,b\n".to_owned() + &"1,\n,0\n1,1\n0,0\n0,1\n".repeat(30);
    let folder = Folder::with(&[("pair.json", PAIR), ("gaps.csv", &gaps)]);
    folder.json("fit gaps.csv -o m.json");
    for line in [
        "sample pair.json -n 300",
        "fill m.json gaps.csv --imputations 3",
        "data parity -n 100",
        "run pair.json --steps 500",
        "posterior gaps.csv -n 400",
    ] {
        let draw = |more: &str| {
            let output = folder.unseeded(&format!("{line} -o out.csv --json {more}")).output();
            let fields: serde_json::Value =
                serde_json::from_slice(&output.unwrap().stdout).unwrap();
            (fields["seed"].as_u64().unwrap(), folder.read("out.csv"))
        };
        let (first, second) = (draw(""), draw(""));
        assert!(first.0 != second.0 && first.1 != second.1, "{line}");
        assert_eq!(draw(&format!("--seed {}", first.0)), first, "{line}");
    }
}

#[test]
fn a_dash_writes_the_result_alone_to_standard_output() {
    let folder = Folder::with(&[("pair.json", PAIR), ("rows.csv", "a,b\n1,1\n0,0\n0,1\n1,1\n")]);
    for (line, file) in [
        ("sample pair.json --seed 1 -o", "out.csv"),
        ("data parity -o", "out.csv"),
        ("show pair.json -o", "out.csv"),
        ("fit rows.csv -o", "out.json"),
    ] {
        folder.json(&format!("{line} {file}"));
        let output = folder.command(&format!("{line} -")).output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap(), folder.read(file), "{line}");
    }
    assert!(!folder.path("-").exists());
}
