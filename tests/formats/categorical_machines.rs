//! Machines with categorical units and errors, in every format that holds them.

use crate::files::*;
use heatbath::Machine;
use heatbath::formats::{Format, read_machine, write_machine, write_problem};
use heatbath::machine::{Alphabet, Builder, Graph, Origin, Spelling, Unit};
use std::collections::BTreeMap;

const SURVEY: &str = r#"{"units": ["colour", "on"], "unit_states": {"colour": ["red", "green", "blue"]},
"terms": [[["on", "colour=blue"], 0.5], [[["colour", "red"]], -1], [["on"], 2]],
"errors": [0.25, null, 0.125], "stability": [1, 0.5, 0.75]}"#;

pub fn wavy(graph: Graph, offset: f64) -> Machine {
    let weights = (1..=graph.term_count()).map(|term| (term as f64).sin()).collect();
    Machine::new(graph, weights, offset).unwrap()
}

/// Each term's weight, error and stability, whatever their order.
fn terms(machine: &Machine) -> BTreeMap<Vec<u32>, [f64; 3]> {
    let Origin { errors: Some(errors), stability: Some(stability), .. } = &machine.origin else {
        panic!("the errors are lost")
    };
    let mut terms = BTreeMap::new();
    machine.graph().for_each_term(|term, slots| {
        terms.insert(slots.to_vec(), [machine.weights()[term], errors[term], stability[term]]);
    });
    terms
}

fn sequences(alphabet: Alphabet, offset: f64) -> Machine {
    wavy(Graph::complete(Unit::numbered(3, &alphabet.spelling())).unwrap(), offset)
}

#[test]
fn a_term_names_a_state_and_its_error_follows_it() {
    let machine = machine_in("m.json", SURVEY).unwrap();
    assert_eq!(machine.weights(), [-1.0, 0.0, 0.0, 2.0, 0.5]);
    assert_eq!([[0, 0], [1, 1], [2, 0]].map(|state| machine.energy(&state)), [3.0, -2.0, 2.5]);
    let none = f64::INFINITY;
    assert_eq!(machine.origin.errors.unwrap(), [none, none, none, 0.125, 0.25]);
    assert_eq!(machine.origin.stability.unwrap(), [0.5, 0.0, 0.0, 0.75, 1.0]);
}

#[test]
fn slips_in_states_and_errors_are_named() {
    for (right, wrong, cause) in [
        ("colour=blue", "colour=pink", "only red, green, blue"),
        ("colour=blue", "colour", "\"colour=red\""),
        ("[\"on\"], 2", "[\"on=1\"], 2", "\"categorical\""),
        ("\"on\", \"colour=blue\"", "\"colour=red\", \"colour=blue\"", "twice"),
        ("[\"on\"], 2", "[\"colour=red\"], 2", "listed twice"),
        ("0.25, null", "null", "one entry for each"),
        ("0.25", "-0.25", "0 or more"),
        ("0.75", "75", "from 0 to 1"),
        ("\"errors\"", "\"clauses\": [{\"on\": [\"on\"], \"cost\": 1}], \"errors\"", "clauses"),
    ] {
        assert_refused(machine_in("m.json", SURVEY.replace(right, wrong)), &["m.json", cause]);
    }
}

#[test]
fn model_files_keep_categorical_units_errors_and_the_curve() {
    let words = |words: &[&str]| Spelling::categorical(words.to_vec()).unwrap();
    let units = [
        Unit::visible("a", words(&["b", "b=c", " x"])),
        Unit::visible("a=b", Spelling::bits()),
        Unit::visible("two", words(&["0", "1"])),
        Unit { hidden: true, ..Unit::visible("h", words(&["-1", "1"])) },
    ];
    let folder = Folder::new();
    for first in 0..units.len() {
        let mut machine = wavy(Graph::up_to_order(units[first..].to_vec(), 3).unwrap(), 0.5);
        let sizes: Vec<f64> = machine.weights().iter().map(|weight| weight.abs()).collect();
        machine.origin.errors = Some([&[f64::INFINITY], &sizes[1..]].concat());
        machine.origin.base_rates = Some(sizes[..machine.biases().len()].to_vec());
        machine.origin.stability = Some(sizes);
        machine.origin.curve = vec![(0, 2.5), (10, 0.1)];
        for name in ["m.safetensors", "m.json"] {
            write_machine(&folder.path(name), &machine).unwrap();
            let back = read_machine(&folder.path(name)).unwrap().machine;
            assert_eq!((back.units(), terms(&back)), (machine.units(), terms(&machine)), "{name}");
            assert_eq!(back.origin.base_rates, machine.origin.base_rates);
            assert_eq!(back.origin.curve, machine.origin.curve);
        }
    }
}

#[test]
fn the_reference_reader_opens_a_model_file() {
    let (folder, machine) = (Folder::new(), machine_in("m.json", SURVEY).unwrap());
    write_machine(&folder.path("m.safetensors"), &machine).unwrap();
    let bytes = std::fs::read(folder.path("m.safetensors")).unwrap();
    let tensors = safetensors::SafeTensors::deserialize(&bytes).unwrap();
    assert_eq!(tensors.tensor("errors").unwrap().data(), doubles(&machine.origin.errors.unwrap()));
}

#[test]
fn formats_without_categorical_units_refuse_them() {
    let (folder, machine) = (Folder::new(), machine_in("m.json", SURVEY).unwrap());
    for name in ["m.npz", "m.gset", "m.qubo", "m.coo", "m.bqm.json", "m.dat"] {
        assert_refused(write_machine(&folder.path(name), &machine), &[name, "categorical"]);
    }
    assert_eq!(folder.count(), 0);
}

#[test]
fn potts_parameters_are_read_with_letters_or_numbers() {
    let letters = "J 0 1 A B 2\nJ 1 0 A A 0.5\nh 0 A 1\nh 0 B 0\nh 1 A 0\nh 1 B -4\n";
    let numbers = letters.replace('A', "0").replace('B', "1");
    for text in [letters, &numbers, &format!("My model\n{letters}"), &letters.replace(' ', ";")] {
        assert_eq!(energies(&machine_in("params.dat", text).unwrap()), [-1.5, 0.0, 1.0, 4.0]);
    }
    for (right, wrong, cause) in [
        ("h 1 B -4\n", "", "truncated"),
        ("h 1 A 0\nh 1 B -4\n", "", "line 1"),
        ("A A 0.5", "A C 0.5", "line 2"),
        ("A A 0.5", "A 0.5", "line 2"),
        ("h 1 A", "h 0 A", "line 5"),
    ] {
        assert_refused(machine_in("params.dat", letters.replace(right, wrong)), &[cause]);
    }
}

#[test]
fn potts_parameters_keep_every_energy() {
    let folder = Folder::new();
    let path = folder.path("params.dat");
    for (alphabet, format, first) in [
        (Alphabet::Protein, None, "J 0 1 - - "),
        (Alphabet::Rna, None, "J 0 1 - - "),
        (Alphabet::Protein, Some(Format::BmDca), "J 0 1 0 0 "),
    ] {
        let machine = sequences(alphabet, 3.0);
        write_problem(&path, &machine, format).unwrap();
        assert!(folder.text("params.dat").starts_with(first));
        let back = read_machine(&path).unwrap().machine;
        assert_eq!((back.graph(), back.couplings()), (machine.graph(), machine.couplings()));
        for state in [[0, 0, 0], [4, 1, 3]] {
            assert!((back.energy(&state) - machine.energy(&state)).abs() < 1e-12);
        }
    }
}

#[test]
fn bmdca_gets_a_line_for_each_absent_coupling() {
    let mut builder = Builder::new(Unit::numbered(3, &Alphabet::Dna.spelling()));
    builder.add(&[1, 14], 0.5);
    let folder = Folder::new();
    write_problem(&folder.path("p.txt"), &builder.build().unwrap(), Some(Format::BmDca)).unwrap();
    let text = folder.text("p.txt");
    assert_eq!((text.lines().count(), text.lines().nth(34)), (90, Some("J 0 2 1 4 0.5")));
}
