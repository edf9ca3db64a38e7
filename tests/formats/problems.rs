//! Each problem format's objective, against values worked out by hand.

use crate::files::*;
use heatbath::formats::{Format, ProblemOptions};
use heatbath::machine::{Sense, Spelling};

const TRIANGLE: &str = "2 3\n1 1 3\n1 2 -5\n2 2 1\n";
const LIST: &str = "7 7 1\n2 2 3\n7 2 -4\n2 7 -1\n";

#[test]
fn biq_mac_minimises_and_counts_pairs_twice() {
    for name in ["b.sparse", "b.txt"] {
        let loaded = problem_in(name, TRIANGLE, plain()).unwrap();
        assert_eq!(energies(&loaded.machine), [0.0, 3.0, 1.0, -6.0]);
        assert_eq!(loaded.machine.units()[0].spelling, Spelling::bits());
        assert_eq!(
            loaded.format.to_string(),
            "Biq Mac QUBO (minimise over 0/1, pairs count twice)"
        );
    }
    assert_eq!(energies(&machine_in("b.sparse", "2 1\n1 2 5\n").unwrap()), [0.0, 0.0, 0.0, 10.0]);
}

#[test]
fn or_library_maximises_the_chosen_instance() {
    let text = format!(" 2 \n{TRIANGLE} 1 1\n 1 1 7\n");
    let first = problem_in("bqp", &text, plain()).unwrap();
    assert_eq!(energies(&first.machine), [0.0, -3.0, -1.0, 6.0]);
    assert_eq!(first.machine.origin.sense, Sense::Maximise);
    assert!(first.format.to_string().contains("instance 1 of 2 (maximise over 0/1"));
    let instance = |k| problem_in("bqp", &text, ProblemOptions { instance: Some(k), ..plain() });
    assert_eq!(energies(&instance(2).unwrap().machine), [0.0, -7.0]);
    assert_refused(instance(3), &["instance 3", "1 to 2"]);
    let alone = problem_in("bqp", TRIANGLE, format(Format::OrLibrary)).unwrap();
    assert_eq!(alone.machine, first.machine);
}

#[test]
fn qbsolv_counts_each_line_once_and_may_be_maximised() {
    let text = "c made by hand\np qubo 0 2 2 1\nc nodes\n0 0 3\n1 1 1\n0 1 -5.0\n";
    let least = machine_in("q.txt", text).unwrap();
    assert_eq!((energies(&least), names(&least)), (vec![0.0, 3.0, 1.0, -1.0], vec!["0", "1"]));
    let most = problem_in("q.qubo", text, maximize()).unwrap();
    assert_eq!(energies(&most.machine), [0.0, -3.0, -1.0, 1.0]);
    assert_eq!(most.machine.origin.sense, Sense::Maximise);
    assert!(most.format.to_string().contains("maximise"));
}

#[test]
fn maximize_changes_nothing_where_the_format_maximises() {
    for text in ["2 1\n1 2 4\n", "1\n1 1\n1 1 7\n"] {
        let asked = problem_in("p", text, maximize()).unwrap();
        assert_eq!(asked.machine, machine_in("p", text).unwrap());
    }
}

#[test]
fn a_coordinate_list_keeps_its_labels_and_adds_repeats() {
    let bits = machine_in("c.txt", format!("# vartype=BINARY\n{LIST}")).unwrap();
    assert_eq!((energies(&bits), names(&bits)), (vec![0.0, 3.0, 1.0, -1.0], vec!["2", "7"]));
    let spins = machine_in("c.coo", format!("#vartype: SPIN\n{LIST}")).unwrap();
    assert_eq!(energies(&spins), [-9.0, 7.0, 3.0, -1.0]);
    for text in [format!("#\n{LIST}"), format!("i,j,w\n{}", LIST.replace(' ', ","))] {
        assert_eq!(problem_in("c.txt", text, spin()).unwrap().machine, spins);
    }
    let counted = ProblemOptions { format: Some(Format::Coo), ..spin() };
    assert_eq!(problem_in("c.txt", format!("2 4\n{LIST}"), counted).unwrap().machine, spins);
    assert_refused(problem_in("c.txt", format!("2 5\n{LIST}"), counted), &["promises 5"]);
}

#[test]
fn labels_with_gaps_find_their_units() {
    let labels = [0, 1, 2, 5, 6, 90, 91, 9_000_000_000_u64];
    let lines = labels.iter().rev().map(|label| format!("{label} {label} {label}\n"));
    let machine = problem_in("c.coo", lines.collect::<String>(), spin()).unwrap().machine;
    assert_eq!(machine.biases(), labels.map(|label| -(label as f64)));
}

#[test]
fn dimod_json_in_every_schema() {
    let vectors = r#"{"type": "BinaryQuadraticModel", "version": {"bqm_schema": "3.0.0"},
        "use_bytes": false, "variable_labels": ["z", [0, 1]], "variable_type": "SPIN",
        "offset": 10, "info": {}, "linear_biases": [3, 1], "quadratic_biases": [-5],
        "quadratic_head": [1], "quadratic_tail": [0]}"#;
    let objects = r#"{"variable_labels": ["z", [0, 1]], "variable_type": "SPIN", "offset": 10,
        "linear_terms": [{"label": [0, 1], "bias": 1}, {"label": "z", "bias": 3}],
        "quadratic_terms": [{"label_head": "z", "label_tail": [0, 1], "bias": -5}]}"#;
    for text in [vectors, objects] {
        let machine = machine_in("m.json", text).unwrap();
        assert_eq!(energies(&machine), [1.0, 17.0, 13.0, 9.0]);
        assert_eq!(names(&machine), ["z", "[0,1]"]);
    }
    let bits = vectors.replace("SPIN", "BINARY").replace(r#""z", [0, 1]"#, r#"1, "1""#);
    let bits = machine_in("m.json", bits).unwrap();
    assert_eq!((energies(&bits), names(&bits)), (vec![10.0, 13.0, 11.0, 9.0], vec!["1", "\"1\""]));
    for (from, to, part) in [
        ("[3, 1]", "[3]", "disagree"),
        ("[-5]", "[-5, 1]", "disagree"),
        ("[1]", "[2]", "labels"),
        ("[3, 1]", "[3, NaN]", "finite"),
        ("SPIN", "INTEGER", "spin or binary"),
        ("BinaryQuadraticModel", "SampleSet", "SampleSet"),
        ("[0]}", "[0", "truncated"),
    ] {
        assert_refused(machine_in("m.json", vectors.replace(from, to)), &["m.json", part]);
    }
}

#[test]
fn a_matrix_counts_each_entry_once() {
    for (name, content) in [
        ("q.csv", b"3,-4\n-1,1\n".to_vec()),
        ("q.txt", b"3.0e+00 -4,0\n-1 1\n".to_vec()),
        ("q.csv", b"0,1\n3,-4\n-1,1\n".to_vec()),
        ("q.csv", b",0,1\n0,3,-4\n1,-1,1\n".to_vec()),
        ("q.csv", b"\"\";\"a\";\"b\"\r\n\"a\";3;-4,0\r\n\"b\";-1;1\r\n".to_vec()),
        ("q.csv", b"sep=;\n3;-4\n-1;1\n".to_vec()),
        ("q.tsv", b"\ta\tb\na\t3\t-4\nb\t-1\t1\n".to_vec()),
        ("q.npy", floats(&[2, 2], &[3.0, -4.0, -1.0, 1.0])),
        ("q", gzip(fortran_npy("|i1", &[2, 2], &[3, 255, 252, 1]))),
    ] {
        assert_eq!(energies(&machine_in(name, &content).unwrap()), [0.0, 3.0, 1.0, -1.0], "{name}");
        let spins = problem_in(name, &content, spin()).unwrap().machine;
        assert_eq!(energies(&spins), [-9.0, 7.0, 3.0, -1.0], "{name}");
    }
    assert_eq!(names(&machine_in("q.csv", "b,a\n1,2\n3,4\n").unwrap()), ["b", "a"]);
    let sized = machine_in("q.txt", "3\n1 2 3\n4 5 6\n7 8 9\n").unwrap();
    assert_eq!(sized.energy(&[1, 0, 1]), 20.0);
}

#[test]
fn where_two_readings_fit_an_option_decides() {
    let three = "0 1 2\n1 2 3\n0 2 4\n";
    assert_refused(problem_in("p.txt", three, spin()), &["`format = matrix`", "`format = coo`"]);
    let ones = |name, options| problem_in(name, three, options).unwrap().machine.energy(&[1; 3]);
    assert_eq!((ones("p.txt", format(Format::Matrix)), ones("p.coo", spin())), (15.0, 9.0));
    assert_refused(machine_in("p.txt", LIST), &["`vartype = spin`"]);
    assert_refused(machine_in("p.ising", "2 1\n1 2 1\n"), &["`format = coo`", "`format = gset`"]);
}

#[test]
fn an_option_that_the_file_contradicts_is_refused() {
    assert_refused(problem_in("p", TRIANGLE, spin()), &["`vartype`", "Biq Mac"]);
    assert_refused(problem_in("p", format!("# vartype=BINARY\n{LIST}"), spin()), &["`vartype`"]);
    let second = ProblemOptions { instance: Some(2), ..plain() };
    assert_refused(problem_in("p", TRIANGLE, second), &["only one", "`instance`"]);
    assert_refused(problem_in("p", floats(&[1, 1], &[1.0]), format(Format::Coo)), &["`format`"]);
}

#[test]
fn malformed_problems() {
    for (name, text, parts) in [
        ("b.sparse", "2 3\n1 1 3\n", &["promises 3", "only 1"][..]),
        ("b.sparse", "2 1\n1 1 3\n1 2 1\n", &["line 3", "more lines"]),
        ("g.gset", "2 1\n1 1 3\n", &["line 2", "itself", "`format = biqmac`"]),
        ("g.txt", "2;1\n1;2;1.500\n", &["line 2", "thousands"]),
        ("o.txt", "2\n1 1\n1 1 3\n", &["promises 2 problems", "only 1"]),
        ("o.txt", "2\n1 2\n1 1 3\n1 1\n1 1 3\n", &["line 4", "promises 2 lines"]),
        ("o.txt", "2\n1 1\n1 1 3\n1 1 3\n", &["line 4", "more lines"]),
        ("o.txt", "1\n1 1\n1 1 3\n1 1\n1 1 3\n", &["line 4", "more problems"]),
        ("q.qubo", "0 0 1\n", &["line 1", "p qubo"]),
        ("q.qubo", "p qubo 0 2 1 1\n0 0 1\n", &["promises 2", "only 1"]),
        ("q.qubo", "p qubo 0 2 1 1\n0 0 1\n1 1 1\n", &["line 1", "1 nodes", "2 and 0"]),
        ("q.qubo", "p qubo 0 2 1 0\n2 2 1\n", &["line 2", "0 to 1"]),
        ("q.qubo", "p qubo 0 99999999999 0 0\n", &["line 1", "memory"]),
        ("q.qubo", "c heatbath: {\"ofset\":1}\np qubo 0 0 0 0\n", &["line 1", "ofset"]),
        ("c.coo", "# vartype=SPIN\n0 -1 1\n", &["line 2", "whole numbers"]),
        ("c.coo", "# vartype=SPIN\n0 1 1\n1 2\n", &["line 3", "three numbers"]),
        ("c.coo", "# vartype=SPIN\n0,1,1\n#N/A,2,1\n", &["line 3", "#N/A"]),
        ("c.coo", "# vartype=REAL\n0 1 1\n", &["line 1", "spin or binary"]),
        ("q.csv", "1,2,3,4\n1,2,3,4\n", &["4 columns", "2 rows"]),
        ("q.csv", "1,2,3,4\n1,2,3,4\n1,,3,4\n1,2,3,4\n", &["line 3", "write 0"]),
        ("q.csv", "1,nan\n1,2\n", &["line 1", "finite"]),
        ("q.csv", ",a,b\nb,1,2\na,3,4\n", &["order"]),
    ] {
        assert_refused(machine_in(name, text), &[&[name], parts].concat());
    }
    assert_refused(machine_in("q.npy", floats(&[1, 2], &[0.0; 2])), &["square", "1 × 2"]);
    assert_refused(machine_in("q.npy", floats(&[1 << 20; 2], &[])), &["memory"]);
    assert_refused(machine_in("q.npy", floats(&[2, 2], &[1.0])), &["truncated"]);
}

#[test]
fn xz_is_read_whole_or_not_at_all() {
    // The line `2 1` and the line `1 2 5`.
    let packed = b"\xfd\x37\x7a\x58\x5a\x00\x00\x04\xe6\xd6\xb4\x46\x02\x00\x21\x01\x16\x00\x00\
        \x00\x74\x2f\xe5\xa3\x01\x00\x09\x32\x20\x31\x0a\x31\x20\x32\x20\x35\x0a\x00\
        \x00\x00\x69\x6c\x13\x60\x16\x45\x77\xb7\x00\x01\x22\x0a\x15\x1a\xe1\x67\x1f\
        \xb6\xf3\x7d\x01\x00\x00\x00\x00\x04\x59\x5a";
    assert_eq!(energies(&machine_in("g.xz", packed).unwrap()), [0.0, -5.0, -5.0, 0.0]);
    assert_eq!(energies(&machine_in("b.sparse.xz", packed).unwrap()), [0.0, 0.0, 0.0, 10.0]);
    for end in 0..packed.len() {
        assert_refused(machine_in("g.xz", &packed[..end]), &["g.xz"]);
    }
}
