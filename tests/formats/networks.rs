//! Couplings as a table of pairs, a matrix and GraphML.

use crate::categorical_machines::wavy;
use crate::files::*;
use heatbath::formats::{write_graphml, write_matrix, write_pairs};
use heatbath::machine::{Coding, Graph, Network, Spelling, Unit};

const NAMED: &str = r#"{"units": ["<b>", "=1+1", "c"], "unit_states": {"c": ["x", "y", "z"]},
"terms": [[["<b>"], 0.5], [["<b>", "=1+1"], -1], [["=1+1", "c=y"], 0.25]],
"errors": [0.5, 0.125, null], "stability": [1, 0.75, 0.5]}"#;

fn written(
    write: fn(&std::path::Path, &Network) -> heatbath::Result<()>,
    coding: Coding,
) -> String {
    let folder = Folder::new();
    write(&folder.path("out"), &Network::of(&machine_in("m.json", NAMED).unwrap(), coding))
        .unwrap();
    folder.text("out")
}

#[test]
fn pairs_have_their_errors_in_either_coding() {
    let header = "a,b,weight,error,stability";
    let spins = format!("{header}\n<b>,'=1+1,-1.0,0.125,0.75\n'=1+1,c=y,0.25,,0.5\n");
    assert_eq!(written(write_pairs, Coding::Spin), spins);
    let bits = format!("{header}\n<b>,'=1+1,-4.0,0.5,0.75\n'=1+1,c=y,0.5,,0.5\n");
    assert_eq!(written(write_pairs, Coding::Binary), bits);
}

#[test]
fn a_matrix_is_labelled_and_symmetric() {
    let text = written(write_matrix, Coding::Spin);
    let lines: Vec<&str> = text.lines().collect();
    assert_eq!(
        lines[..3],
        [",<b>,'=1+1,c=x,c=y,c=z", "<b>,0.0,-1.0,0.0,0.0,0.0", "'=1+1,-1.0,0.0,0.0,0.25,0.0"]
    );
    assert_eq!((lines.len(), lines[4]), (6, "c=y,0.0,0.25,0.0,0.0,0.0"));
}

#[test]
fn graphml_keeps_names_as_text_and_leaves_out_unknown_errors() {
    let text = written(write_graphml, Coding::Spin);
    let edge = r#"<edge source="&lt;b&gt;" target="=1+1"><data key="weight">-1.0</data><data key="error">0.125</data>"#;
    assert!(text.contains(edge) && !text.contains("<b>") && !text.contains("inf"), "{text}");
    assert_eq!([text.matches("<node ").count(), text.matches("<edge ").count()], [5, 2]);
}

#[test]
fn zero_one_weights_are_log_odds_among_units_that_are_otherwise_off() {
    let mut machine =
        wavy(Graph::up_to_order(Unit::numbered(4, &Spelling::bits()), 4).unwrap(), 0.0);
    machine.origin.errors = Some(vec![1.0; 15]);
    let gain = |on: &[u32]| -machine.energy(&[0, 1, 2, 3].map(|unit| on.contains(&unit).into()));
    let network = Network::of(&machine, Coding::Binary);
    for (link, &[a, b]) in network.links.iter().enumerate() {
        let odds = gain(&[a, b]) - gain(&[a]) - gain(&[b]) + gain(&[]);
        assert!((network.weights[link] - odds).abs() < 1e-12 && network.error(link).is_none());
    }
    for (unit, node) in (0..).zip(&network.nodes) {
        let [bias, error] = node.bias.unwrap();
        assert!((bias - gain(&[unit]) + gain(&[])).abs() < 1e-12 && error.is_infinite());
    }
    assert_eq!(network.links.len(), 6);
}
