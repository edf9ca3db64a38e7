//! Each format's signs and offset, against values worked out by hand.

use crate::files::*;
use heatbath::Machine;
use heatbath::formats::{Format, read_machine, write_machine};
use heatbath::machine::{Sense, Spelling};

const GRAPH: &str = "4 4\n1 2 1\n2 3 2.5\n1 3 -4\n4 3 8\n";
const JSON: &str = r#"{
  "units": ["a", "b", "h"],
  "hidden": ["h"],
  "terms": [[["a"], 0.25], [["a", "b"], -1.0], [["a", "b", "h"], 0.5]],
  "offset": 3
}"#;

fn log_z(machine: &Machine) -> f64 {
    all_states(machine.units().len()).map(|state| (-machine.energy(&state)).exp()).sum::<f64>().ln()
}

#[test]
fn a_graph_has_minus_its_cut_as_energy() {
    let machine = machine_in("g.txt", GRAPH).unwrap();
    assert_eq!(machine.origin.sense, Sense::Maximise);
    let cuts = [([0, 0, 0, 0], 0.0), ([1, 0, 0, 0], -3.0), ([0, 1, 0, 1], 11.5), ([1; 4], 0.0)];
    for (sides, cut) in cuts {
        assert_eq!(machine.energy(&sides), -cut);
    }
}

#[test]
fn repeated_edges_add_and_lone_nodes_stay() {
    let machine = machine_in("g.txt", "3 2\n1 2 1\n2 1 2\n").unwrap();
    assert_eq!((machine.units().len(), machine.energy(&[0, 1, 0])), (3, -3.0));
}

#[test]
fn a_graph_reads_the_same_however_it_was_saved() {
    let clean = machine_in("g.txt", GRAPH).unwrap();
    let texts = [
        GRAPH.replace('\n', "\r\n"),
        GRAPH.replace('\n', "\r"),
        GRAPH.replace('\n', " \n\n  "),
        GRAPH.replace(' ', "\t"),
        GRAPH.replace(' ', ","),
        GRAPH.replace(' ', ", "),
        GRAPH.replace('-', "−"),
        GRAPH.trim_end().into(),
        format!("\"{}\"", GRAPH.replace(' ', "\",\"").replace('\n', "\"\n\"")),
        format!("\u{feff}# made by rudy\n% four nodes\n{GRAPH}"),
        "4;4;\n1;2;1\n2;3;2,5\n1;3;-4\n4;3;8\n;;\n".into(),
        "4 4\n1.0e+00 2.0e+00 1 # first\n2 3 2.5\n1 3 -4\n4 3 +8\n".into(),
    ];
    for text in texts {
        assert_eq!(machine_in("G1", &text).unwrap(), clean, "{text:?}");
    }
    assert_eq!(machine_in("g.txt.gz", gzip(GRAPH)).unwrap(), clean);
    assert_eq!(machine_in("g.txt", utf16(GRAPH)).unwrap(), clean);
}

#[test]
fn json_is_the_offset_minus_weighted_products() {
    let machine = machine_in("m.json", JSON).unwrap();
    assert_eq!(machine.graph().hidden(), [2]);
    assert_eq!(machine.energy(&[1, 1, 1]), 3.0 - 0.25 + 1.0 - 0.5);
    assert_eq!(machine.energy(&[0, 1, 1]), 3.0 + 0.25 - 1.0 + 0.5);
}

#[test]
fn the_json_in_the_docs_is_a_machine() {
    let page = include_str!("../../docs/formats.md");
    let example = page.split("```").find_map(|block| block.strip_prefix("json")).unwrap();
    assert!((machine_in("m.json", example).unwrap().energy(&[1, 1, 1]) - 0.3).abs() < 1e-15);
    let examples = page.split("```").filter_map(|block| block.strip_prefix("json"));
    for example in examples.filter(|example| example.contains("\"terms\"")) {
        machine_in("m.json", example).unwrap();
    }
}

#[test]
fn json_reads_the_same_however_it_was_saved() {
    let clean = machine_in("m.json", JSON).unwrap();
    let texts = [
        format!("\u{feff}{}", JSON.replace('\n', "\r\n")),
        JSON.replace(r#"["a", "b"], -1.0]"#, r#"["b", "a"], -0.5], [["a", "b"], -5e-1]"#),
    ];
    for text in texts {
        assert_eq!(machine_in("machine.txt", &text).unwrap(), clean, "{text:?}");
    }
    assert_eq!(machine_in("m.json", utf16(JSON)).unwrap(), clean);
}

#[test]
fn json_takes_numbers_as_names_and_states() {
    let text = r#"{"units": [0, 1], "states": [0, 1], "terms": [[["0", 1.0], 2]]}"#;
    let machine = machine_in("m.json", text).unwrap();
    assert_eq!(machine.units()[1].spelling, Spelling::bits());
    assert_eq!(machine.energy(&[0, 1]), 2.0);
}

#[test]
fn no_units_leave_the_offset() {
    let folder = Folder::new();
    let machine = machine_in("m.json", r#"{"units": [], "terms": [], "offset": 3}"#).unwrap();
    for name in ["m.json", "m.safetensors"] {
        write_machine(&folder.path(name), &machine).unwrap();
        assert_eq!(read_machine(&folder.path(name)).unwrap().machine.energy(&[]), 3.0);
    }
}

#[test]
fn rbm_arrays_keep_log_z_of_their_bits() {
    let machine = machine_in("m.npz", rbm(floats(&[2, 1], &[2.0, -1.0]), &[0.0; 2], &[0.0]));
    assert!((log_z(&machine.unwrap()) - 2.739240).abs() < 1e-6);
}

#[test]
fn rbm_biases_give_the_probability_of_a_row() {
    let machine = machine_in("m.npz", rbm(floats(&[2, 1], &[0.0; 2]), &[0.0, 5.0], &[0.0]));
    let machine = machine.unwrap();
    let mass: f64 = [0, 1].map(|hidden| (-machine.energy(&[1, 1, hidden])).exp()).iter().sum();
    assert!((mass.ln() - log_z(&machine) + 0.69986).abs() < 1e-5);
}

#[test]
fn rbm_arrays_give_every_energy_in_either_order_and_precision() {
    let (weights, visible, hidden) =
        ([1.0, -2.0, 3.0, 0.5, 4.0, -8.0], [0.25, -1.0], [2.0, 0.0, 7.0]);
    let singles: Vec<u8> = weights.iter().flat_map(|&w| (w as f32).to_be_bytes()).collect();
    let by_columns = doubles(&[1.0, 0.5, -2.0, 4.0, 3.0, -8.0]);
    for array in [
        floats(&[2, 3], &weights),
        npy(">f4", &[2, 3], &singles),
        fortran_npy("<f8", &[2, 3], &by_columns),
    ] {
        let machine = machine_in("m.npz", rbm(array, &visible, &hidden)).unwrap();
        assert_eq!(machine.units()[0].spelling, Spelling::bits());
        for state in all_states(5) {
            let x = |unit: usize| f64::from(state[unit]);
            let biases: f64 = visible.iter().chain(&hidden).zip(0..).map(|(b, i)| b * x(i)).sum();
            let pairs: f64 = (0..6).map(|k| weights[k] * x(k / 3) * x(2 + k % 3)).sum();
            assert_eq!(machine.energy(&state), -biases - pairs);
        }
    }
}

#[test]
fn content_names_the_format_whatever_the_extension() {
    let folder = Folder::new();
    let machine = machine_in("m.npz", rbm(floats(&[1, 1], &[1.0]), &[0.0], &[0.0])).unwrap();
    for (name, format) in [
        ("M.SafeTensors", Format::Safetensors),
        ("m.json.gz", Format::Json),
        ("m.npz", Format::RbmArrays),
    ] {
        write_machine(&folder.path(name), &machine).unwrap();
        std::fs::rename(folder.path(name), folder.path("model")).unwrap();
        let loaded = read_machine(&folder.path("model")).unwrap();
        assert_eq!((loaded.format.kind, &loaded.machine), (format, &machine));
    }
}
