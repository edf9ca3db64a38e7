//! `show --wells`, against enumeration.

use crate::{Folder, assert_near};
use itertools::Itertools;
use serde_json::json;

/// A Curie–Weiss magnet in a weak field. With an odd number of units, the majority names the well.
fn magnet(units: &[String], coupling: f64, field: f64) -> String {
    let pairs = units.iter().array_combinations().map(|[a, b]| json!([[a, b], coupling]));
    let terms = pairs.chain(units.iter().map(|unit| json!([[unit], field]))).collect_vec();
    json!({"units": units, "states": ["no", "=yes"], "terms": terms}).to_string()
}

#[test]
fn a_magnet_has_two_wells_with_the_shares_of_enumeration() {
    for (count, exact, tolerance) in [(7, true, 1e-9), (41, false, 0.03)] {
        let (size, units) = (count as f64, (0..count).map(|at| format!("u{at}")).collect_vec());
        let (coupling, field) = (2.0 / size, 0.5 / size);
        let energy = |on: usize| {
            let sum = 2.0 * on as f64 - size;
            -coupling * (sum * sum - size) / 2.0 - field * sum
        };
        let ways =
            |on: usize| (0..on).map(|at| (count - at) as f64 / (at + 1) as f64).product::<f64>();
        let mass =
            |from: usize| (from..=count).map(|on| ways(on) * (-energy(on)).exp()).sum::<f64>();
        let upper = mass(count / 2 + 1) / mass(0);

        let folder = Folder::with(&[("m.json", &magnet(&units, coupling, field))]);
        let found = folder.json("show m.json --wells -o wells.csv");
        assert!(found["converged"] == true && found["exact"] == exact && found["well_count"] == 2);
        let text = folder.read("wells.csv");
        let lines = text.lines().collect_vec();
        assert_eq!((lines.len(), lines[0]), (3, &*format!("share,energy,{}", units.join(","))));
        // The file guards a word that a spreadsheet would take for a formula.
        for (at, share, on, word, cell) in
            [(0, upper, count, "=yes", "'=yes"), (1, 1.0 - upper, 0, "no", "no")]
        {
            let well = &found["wells"][at];
            assert_near(&well["share"], share, tolerance);
            assert_near(&well["energy"], energy(on), 1e-9);
            assert_eq!(well["state"], json!(vec![word; count]));
            let cells = vec![cell; count].join(",");
            assert_eq!(lines[1 + at], format!("{},{},{cells}", well["share"], well["energy"]));
        }
    }
}

#[test]
fn a_unit_cannot_take_the_name_of_a_figure() {
    let units = ["energy", "share", "energy_"].map(String::from);
    let folder = Folder::with(&[("m.json", &magnet(&units, 1.0, 0.1))]);
    let output = folder.run("show m.json --wells -o wells.csv");
    assert!(folder.read("wells.csv").starts_with("share,energy,energy__,share_,energy_\n"));
    assert!(String::from_utf8_lossy(&output.stderr).contains("\"energy__\""));
    assert!(String::from_utf8_lossy(&output.stdout).contains("energy=no share=no energy_=no"));
}
