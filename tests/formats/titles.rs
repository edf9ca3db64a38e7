//! A title above a problem changes nothing.

use crate::files::*;

#[test]
fn a_titled_problem_is_the_plain_one() {
    let titles =
        ["QUBO\n", "My QUBO\n", "Problem 7\n\n", "Table 1: the Q matrix,,\nby the lab, 2024\n,,\n"];
    for (name, plain_text) in [
        ("q.csv", "1,-2\n0,3\n"),
        ("q.csv", "1;-2,5;0\n0;3;1\n0;0;-1\n"),
        ("q.csv", ",a,b\na,1,-2\nb,0,3\n"),
        ("q.csv", "a,b\n1,-2\n0,3\n"),
        ("q.txt", "1 -2 0 1\n0 3 0 0\n0 0 1 1\n0 0 0 -1\n"),
        ("g.txt", "3 2\n1 2 1\n2 3 -1\n"),
        ("f.cnf", "p cnf 2 1\n1 -2 0\n"),
    ] {
        let wanted = machine_in(name, plain_text).unwrap();
        for title in titles {
            let text = format!("{title}{plain_text}");
            let loaded = problem_in(name, &text, plain()).unwrap_or_else(|e| panic!("{text}{e}"));
            assert_eq!(loaded.machine, wanted, "{text}");
            assert!(loaded.format.to_string().contains("without its title"));
        }
    }
}

#[test]
fn a_slip_in_the_first_row_is_no_title() {
    assert_refused(machine_in("q.csv", "1,x,0\n0,3,1\n0,0,1\n"), &["line 1"]);
    assert_refused(machine_in("q.csv", ",-2,0\n0,3,1\n5,0,1\n"), &["line 1", "write 0"]);
    assert_refused(machine_in("q.csv", "a,b,c\n,-2,0\n0,3,1\n5,0,1\n"), &["line 2"]);
    assert_refused(machine_in("g.txt", "3 l\n1 2 1\n"), &["line 1"]);
}

#[test]
fn the_names_above_a_matrix_with_a_row_too_many_are_no_title() {
    for header in [",a,b", "a,b", "name,a,b"] {
        let text = format!("{header}\na,1,-2\nb,0,3\nTotal,1,1\n");
        assert_refused(machine_in("q.csv", text), &["line 1", "2 columns", "3 rows"]);
    }
    assert_refused(machine_in("q.csv", ",a,b\na,0,1\nb,0,3\nTotal,0,4\n"), &["3 rows"]);
}
