//! dimod's binary files, put together as its manual describes them.

use crate::constrained::{solutions, wanted};
use crate::files::*;
use heatbath::machine::Decimal;

fn file(kind: &str, version: u8, header: &str, parts: &[Vec<u8>]) -> Vec<u8> {
    let start = [b"DIMOD", kind.as_bytes(), &[version, 0], &(header.len() as u32).to_le_bytes()];
    [&start.concat(), header.as_bytes(), &parts.concat()].concat()
}

fn section(name: &str, data: &[u8]) -> Vec<u8> {
    let length = (data.len() as u64 + 3).to_le_bytes();
    [name.as_bytes(), &length[..if name == "QUAD" { 8 } else { 4 }], data, b"   "].concat()
}

/// Records of some indices and a bias.
fn records<const WIDTH: usize>(all: &[([u32; WIDTH], f64)]) -> Vec<u8> {
    let record = |(indices, bias): &([u32; WIDTH], f64)| {
        [indices.map(u32::to_le_bytes).concat(), doubles(&[*bias])].concat()
    };
    all.iter().flat_map(record).collect()
}

fn vartypes(all: &[(u8, [f64; 2])]) -> Vec<u8> {
    let record = |(code, bounds): &(u8, [f64; 2])| [vec![*code], doubles(bounds)].concat();
    section("VTYP", &all.iter().flat_map(record).collect::<Vec<_>>())
}

pub fn bqm() -> Vec<u8> {
    let header = r#"{"dtype": "float64", "shape": [2, 1], "variables": true, "vartype": "SPIN"}"#;
    let terms = records(&[([0], 3.0), ([1], 1.0), ([1], -5.0), ([0], -5.0)]);
    file("BQM", 2, header, &[doubles(&[10.0]), terms, section("VARS", br#"["z", [0, 1]]"#)])
}

pub fn qm() -> Vec<u8> {
    let neighbours = [2u64.to_le_bytes().into(), records(&[([0], 2.0), ([1], 1.0)])].concat();
    let parts = [
        vartypes(&[(1, [-1.0, 1.0]), (2, [2.0, 3.0])]),
        section("OFFS", &doubles(&[0.5])),
        section("LINB", &doubles(&[1.0, 0.0])),
        section("NEIG", &[0; 8]),
        section("NEIG", &neighbours),
    ];
    file("QM", 1, r#"{"shape": [2, 2], "variables": false}"#, &parts)
}

pub fn cqm() -> Vec<u8> {
    // Its variables are listed from the last to the first: n, y, x.
    let expression = |offset: f64, linear: [f64; 3], pairs: &[([u32; 2], f64)]| {
        let parts = [
            section("INDX", &[2u32, 1, 0].map(u32::to_le_bytes).concat()),
            section("OFFS", &doubles(&[offset])),
            section("LINB", &doubles(&linear)),
            section("QUAD", &records(pairs)),
        ];
        file("EXPR", 2, &format!(r#"{{"shape": [3, {}]}}"#, pairs.len()), &parts)
    };
    let mut parts = vec![
        (
            "varinfo".into(),
            vartypes(&[(0, [0.0, 1.0]), (0, [0.0, 1.0]), (2, [-1.0, 9007199254740991.0])]),
        ),
        ("variable_labels.json".into(), br#"["x", "y", "n"]"#.into()),
        ("objective".into(), expression(1.5, [2.0, 0.3, 5.0], &[([1, 2], -4.0), ([0, 0], 1.0)])),
    ];
    for (label, left, sense, right) in [
        ("\"load\"", expression(1.0, [1.0, 3.0, 4.0], &[]), "<=", 7.0),
        ("1", expression(0.0, [1.0, 0.0, 1.0], &[]), ">=", 0.0),
        ("\"a/b\"", expression(0.0, [1.0, 0.0, 1.0], &[]), "<=", 3.0),
        ("[0, 1]", expression(0.0, [1.0, 1.0, 0.0], &[([1, 2], 1.0)]), ">=", 0.0),
    ] {
        let own = [("lhs", left), ("sense", sense.into()), ("rhs", doubles(&[right]))];
        parts.extend(own.map(|(name, bytes)| (format!("constraints/{label}/{name}"), bytes)));
    }
    file("CQM", 2, r#"{"num_variables": 3, "num_constraints": 4}"#, &[zipped(parts)])
}

/// Variables of three cases and of one.
pub fn dqm() -> Vec<u8> {
    let arrays = [
        ("case_starts", &[0.0, 3.0][..]),
        ("linear_biases", &[1.0, 2.0, 4.0, 8.0]),
        ("quadratic_row_indices", &[3.0]),
        ("quadratic_col_indices", &[1.0]),
        ("quadratic_biases", &[16.0]),
    ];
    let archive = npz(&arrays.map(|(name, own)| (name, floats(&[own.len() as u64], own))));
    file(
        "DQM",
        1,
        r#"{"variables": true}"#,
        &[section("BIAS", &archive), section("VARS", br#"["a", "b"]"#)],
    )
}

#[test]
fn each_kind_of_model_keeps_its_energies() {
    let spins = machine_in("m", bqm()).unwrap();
    assert_eq!((energies(&spins), names(&spins)), (vec![1.0, 17.0, 13.0, 9.0], vec!["z", "[0,1]"]));

    let tenths = [([-1, 2], -5), ([-1, 3], 25), ([1, 2], 95), ([1, 3], 165)];
    assert_eq!(
        solutions(&machine_in("m", qm()).unwrap(), &["0", "1"]),
        tenths.map(|(values, own)| (values.into(), Decimal::new(own, 1)))
    );
    assert_eq!(solutions(&machine_in("m", gzip(cqm())).unwrap(), &["x", "y", "n"]), wanted());

    let cases = machine_in("m", dqm()).unwrap();
    assert_eq!(names(&cases), ["a", "b=0"]);
    assert_eq!(
        [[0, 1], [1, 1], [2, 1], [0, 0]].map(|state| cases.energy(&state)),
        [9.0, 26.0, 12.0, f64::INFINITY]
    );
}

#[test]
fn a_truncated_or_unknown_file_is_refused() {
    for whole in [bqm(), qm(), cqm(), dqm()] {
        for end in (8..whole.len()).step_by(7) {
            assert_refused(machine_in("m.bin", &whole[..end]), &["m.bin"]);
        }
    }
    assert_refused(
        machine_in("m", file("CQM", 1, "{}", &[])),
        &["version 1", "CQM", "save it again"],
    );
}
