//! Model files that users already hold must open in every later release. Add to these; never
//! change them.

use crate::files::*;
use heatbath::Machine;
use heatbath::machine::{Block, Graph, Origin, Sense, Spelling, Unit};

const VERSION_1_METADATA: &str = r#"{"version":1,"offset":-2.5,"blocks":[
{"kind":"within","units":[0,3]},{"kind":"between","rows":[0,2],"columns":[3,5]},
{"kind":"edges"},{"kind":"products"}],
"machine":{"units":["a","b","c","h1","h2"],"hidden":["h1","h2"],"states":["n","y"],
"unit_states":{"c":["left","right"]},"origin":{"maximise":true,"image":[1,3],
"notes":{"method":"pcd"},"base_rates":[0.25,0.5,0.75,0.5,0.125]}}}"#;

const VERSION_1_TENSORS: &str = r#"
"biases":{"dtype":"F64","shape":[5],"data_offsets":[0,40]},
"block0.weights":{"dtype":"F64","shape":[3],"data_offsets":[40,64]},
"block1.weights":{"dtype":"F64","shape":[2,2],"data_offsets":[64,96]},
"block2.weights":{"dtype":"F64","shape":[2],"data_offsets":[96,112]},
"block3.weights":{"dtype":"F64","shape":[2],"data_offsets":[112,128]},
"block2.units":{"dtype":"I32","shape":[2,2],"data_offsets":[128,144]},
"block3.orders":{"dtype":"I32","shape":[2],"data_offsets":[144,152]},
"block3.units":{"dtype":"I32","shape":[7],"data_offsets":[152,180]}"#;

/// A model file from its metadata, its tensors' entries, and their bytes.
pub fn model_file(metadata: &str, tensors: &str, data: &[u8]) -> Vec<u8> {
    let metadata = metadata.replace('\n', "").replace('"', "\\\"");
    safetensors(&format!(r#"{{"__metadata__":{{"heatbath":"{metadata}"}},{tensors}}}"#), data)
}

/// One unit, whose count and bias can be made wrong.
pub fn small_model_file(version: u32, units: u64, bias: f64) -> Vec<u8> {
    let machine = format!(
        r#"{{"units":{units},"hidden":[],"states":null,"unit_states":{{}},"origin":{{}}}}"#
    );
    let metadata =
        format!(r#"{{"version":{version},"offset":0.0,"blocks":[],"machine":{machine}}}"#);
    let biases = r#""biases":{"dtype":"F64","shape":[1],"data_offsets":[0,8]}"#;
    model_file(&metadata, biases, &bias.to_le_bytes())
}

#[test]
fn a_version_1_model_opens_whole() {
    let weights: Vec<f64> = (1..=16).map(|term| f64::from(term) / 8.0).collect();
    let indices = [2, 3, 3, 4, 3, 4, 0, 1, 2, 0, 2, 3, 4].map(i32::to_le_bytes);
    let data = [&doubles(&weights), indices.as_flattened()].concat();
    let file = model_file(VERSION_1_METADATA, VERSION_1_TENSORS, &data);

    let units = vec![
        Unit::visible("a", Spelling::binary("n", "y")),
        Unit::visible("b", Spelling::binary("n", "y")),
        Unit::visible("c", Spelling::binary("left", "right")),
        Unit::hidden("h1"),
        Unit::hidden("h2"),
    ];
    let blocks = vec![
        Block::Within(0..3),
        Block::Between(0..2, 3..5),
        Block::Edges(vec![[2, 3], [3, 4]]),
        Block::Products(vec![vec![0, 1, 2], vec![0, 2, 3, 4]]),
    ];
    let mut expected = Machine::new(Graph::new(units, blocks).unwrap(), weights, -2.5).unwrap();
    expected.origin = Origin {
        hard_cost: None,
        sense: Sense::Maximise,
        base_rates: Some(vec![0.25, 0.5, 0.75, 0.5, 0.125]),
        image: Some([1, 3]),
        training: heatbath::machine::Training {
            method: Some(heatbath::machine::Method::Pcd),
            ..Default::default()
        },
        ..Origin::default()
    };
    let machine = machine_in("m.safetensors", file).unwrap();
    assert_eq!(machine, expected);
    // With only `a` off, its terms (1, 6, 7, 9, 10, 15 and 16) change sign.
    assert_eq!(machine.energy(&[0, 1, 1, 1, 1]), -2.5 - (136.0 - 2.0 * 64.0) / 8.0);
}

#[test]
fn a_version_1_model_with_numbered_units_opens() {
    let machine = machine_in("m.safetensors", small_model_file(1, 1, 0.5)).unwrap();
    assert_eq!(machine.units(), Unit::numbered(1, &Spelling::spins()));
    assert_eq!((machine.energy(&[1]), machine.origin), (-0.5, Origin::default()));
}

const VERSION_2_METADATA: &str = r#"{"version":2,"offset":1.0,"blocks":[
{"kind":"between","rows":[0,3],"columns":[3,5]},{"kind":"edges"}],"clauses":0,
"machine":{"units":["colour","two","h"],"hidden":["h"],"states":["red","green","blue"],
"unit_states":{"two":["n","y"]},"categorical":["two"],"origin":{"notes":{"curve":"loss"},
"base_rates":[0.25,0.25,0.5,0.75,0.25,0.5],"curve":[[0,2.5],[10,1.5]]}}}"#;

const VERSION_2_TENSORS: &str = r#"
"biases":{"dtype":"F64","shape":[6],"data_offsets":[0,48]},
"block0.weights":{"dtype":"F64","shape":[3,2],"data_offsets":[48,96]},
"block1.weights":{"dtype":"F64","shape":[1],"data_offsets":[96,104]},
"errors":{"dtype":"F64","shape":[13],"data_offsets":[104,208]},
"stability":{"dtype":"F64","shape":[13],"data_offsets":[208,312]},
"block1.units":{"dtype":"I32","shape":[1,2],"data_offsets":[312,320]}"#;

#[test]
fn a_version_2_model_opens_with_its_categorical_units_and_errors() {
    let over = |divisor: f64| (1..=13).map(|term| f64::from(term) / divisor).collect::<Vec<_>>();
    let (weights, mut errors, stability) = (over(1.0), over(64.0), over(16.0));
    errors[0] = f64::INFINITY;
    let reals = doubles(&[&weights[..], &errors, &stability].concat());
    let data = [&reals, [2, 5].map(i32::to_le_bytes).as_flattened()].concat();
    let file = model_file(VERSION_2_METADATA, VERSION_2_TENSORS, &data);

    let units = vec![
        Unit::visible("colour", Spelling::categorical(["red", "green", "blue"]).unwrap()),
        Unit::visible("two", Spelling::categorical(["n", "y"]).unwrap()),
        Unit::hidden("h"),
    ];
    let blocks = vec![Block::Between(0..3, 3..5), Block::Edges(vec![[2, 5]])];
    let mut expected = Machine::new(Graph::new(units, blocks).unwrap(), weights, 1.0).unwrap();
    expected.origin = Origin {
        base_rates: Some(vec![0.25, 0.25, 0.5, 0.75, 0.25, 0.5]),
        errors: Some(errors),
        stability: Some(stability),
        curve: vec![(0, 2.5), (10, 1.5)],
        remarks: [("curve".into(), "loss".into())].into(),
        ..Origin::default()
    };
    let machine = machine_in("m.safetensors", file).unwrap();
    assert_eq!(machine, expected);
    // Blue, n, and h off: terms 3, 4 and 11 count, and 6 and 13 count against.
    assert_eq!(machine.energy(&[2, 0, 0]), 1.0 - (18.0 - 19.0));
}
