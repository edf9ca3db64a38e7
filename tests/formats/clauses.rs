//! Formulas, and the model files that store their clauses.

use crate::files::*;
use heatbath::formats::{read_machine, write_machine};

const WEIGHTED: &str = "c soft weights sum to 7\nh 1 -2 3 0\n2 -1 0\n5 2 -3 0\n";
const WEIGHTED_ENERGIES: [f64; 8] = [0.0, 2.0, f64::INFINITY, 2.0, 5.0, 7.0, 0.0, 2.0];

#[test]
fn a_formula_counts_its_unsatisfied_clauses() {
    for text in [
        "p cnf 3 3\n1 -2 3 0\n-1 0\n2 -3 0\n",
        "c SATLIB\np cnf 3  3 \n 1 -2 3 0\n-1 0\n2 -3 0\n%\n0\n\n",
        "p cnf 3 3\r\n1 -2\r\nc inside\r\n3 1 0 -1 0 2\r\n-3\r\n0",
    ] {
        let machine = machine_in("f", text).unwrap();
        assert_eq!(energies(&machine), [0.0, 1.0, 1.0, 1.0, 1.0, 2.0, 0.0, 1.0], "{text:?}");
    }
    assert_eq!(energies(&machine_in("f", "p cnf 2 2\n0\n1 -1 0\n").unwrap()), [1.0; 4]);
}

#[test]
fn no_feasible_state_breaks_a_hard_clause() {
    let top = |top: u64| format!("p wcnf 3 3 {top}\n{top} 1 -2 3 0\n2 -1 0\n5 2 -3 0\n");
    for text in [WEIGHTED.into(), top(100), top(u64::MAX)] {
        let machine = machine_in("f", &text).unwrap();
        assert_eq!(energies(&machine), WEIGHTED_ENERGIES, "{text:?}");
    }
    let soft = machine_in("f.wcnf", "p wcnf 1 2\n9 1 0\n0.5 -1 0\n").unwrap();
    assert_eq!(energies(&soft), [9.0, 0.5]);
}

#[test]
fn decimal_and_vast_weights_add_exactly() {
    for (text, sum) in [
        ("0.1 1 0\n0.2 1 0\n", "0.3"),
        ("9223372036854775807 1 0\n9223372036854775806 1 0\n", "18446744073709551613"),
        ("p wcnf 1 1 9223372036854775807\n9223372036854775806 1 0\n", "9223372036854775806"),
    ] {
        let machine = machine_in("f.wcnf", text).unwrap();
        assert_eq!(machine.decimal_energy(&[0]), sum.parse().ok());
    }
}

#[test]
fn malformed_formulas() {
    for (name, text, parts) in [
        ("f.cnf", "p cnf 2 2\n1 2 0\n", &["promises 2", "only 1"][..]),
        ("f.cnf", "p cnf 2 1\n1 2 0\n%\n0\n-1 0\n", &["line 5", "more clauses"]),
        ("f.cnf", "p cnf 2 1\n1 2", &["line 2", "truncated"]),
        ("f.cnf", "p cnf 2 1\n1 -3 0\n", &["line 2", "-3", "2 variables"]),
        ("f.cnf", "p cnf 2 1\n1 x 0\n", &["line 2", "\"x\""]),
        ("f.cnf", "1 2 0\n", &["line 1", "p cnf"]),
        ("f.cnf", "p cnf 99999999999 1\n1 0\n", &["line 1", "memory"]),
        ("f.wcnf", "h 99999999999 0\n", &["line 1", "memory"]),
        ("f.wcnf", "-1 2 0\n", &["line 1", "weight"]),
        ("f.wcnf", "1e40 1 0\n", &["line 1", "28 digits"]),
    ] {
        assert_refused(machine_in(name, text), &[&[name], parts].concat());
    }
    assert_refused(problem_in("f.cnf", "p cnf 1 1\n1 0\n", maximize()), &["`maximize`"]);
}

#[test]
fn model_files_keep_clauses_and_the_others_refuse_them() {
    let (folder, machine) = (Folder::new(), machine_in("f.wcnf", WEIGHTED).unwrap());
    for name in ["m.json", "m.safetensors"] {
        write_machine(&folder.path(name), &machine).unwrap();
        assert_eq!(read_machine(&folder.path(name)).unwrap().machine, machine);
    }
    for name in ["m.npz", "m.gset", "m.qubo", "m.coo", "m.bqm.json"] {
        assert_refused(write_machine(&folder.path(name), &machine), &[name, ".safetensors"]);
    }
}

#[test]
fn clauses_are_written_by_hand_in_json() {
    let text = r#"{"units": ["a", "b", "c"], "clauses": [{"on": ["a", "c"], "off": ["b"], "cost": 8},
        {"off": ["a"], "cost": 2}, {"on": ["b"], "off": ["c"], "cost": 5}]}"#;
    let wanted = WEIGHTED_ENERGIES.map(|energy| energy.min(8.0));
    assert_eq!(energies(&machine_in("m.json", text).unwrap()), wanted);
    assert_refused(machine_in("m.json", text.replace("[\"c\"]", "[\"z\"]")), &["line 2", "\"z\""]);
    assert_refused(machine_in("m.json", text.replace("cost", "price")), &["a clause looks like"]);
}
