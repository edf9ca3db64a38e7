//! What is written reads back the same.

use crate::files::*;
use heatbath::formats::*;
use heatbath::machine::{Alphabet, Builder, Graph, Literal, Origin, Sense, Spelling, Unit};
use heatbath::{Machine, States, UNKNOWN};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;

const NAMES: [&str; 16] = [
    "a",
    "A",
    "1",
    "2",
    "0",
    "y",
    "NA",
    "=1+1",
    "-x",
    "#1",
    "a,b",
    "x;y",
    "two words",
    "\"q\"",
    "größe",
    "id",
];
const PAIRS: [[&str; 2]; 7] = [
    ["-1", "1"],
    ["0", "1"],
    ["n", "y"],
    ["1", "2"],
    ["left, far", "right"],
    ["-", "+"],
    ["=no", "@yes"],
];

fn units() -> impl Strategy<Value = Vec<Unit>> {
    let numbered = (1..6usize).prop_map(|count| (1..=count).map(|n| n.to_string()).collect());
    let named = subsequence(&NAMES, 1..6).prop_shuffle().prop_map(|names| strings(&names));
    (prop_oneof![numbered, named], vec(select(&PAIRS), 1..3)).prop_map(|(names, pairs)| {
        let unit = |(name, &[off, on]): (String, &[&str; 2])| {
            Unit::visible(name, Spelling::binary(off, on))
        };
        names.into_iter().zip(pairs.iter().cycle()).map(unit).collect()
    })
}

fn weight() -> impl Strategy<Value = f64> {
    prop_oneof![Just(0.0), -3.0..3.0, -1e-300..1e-300, -1e200..1e200]
}

fn origin(units: usize, visible: usize) -> impl Strategy<Value = Origin> + use<> {
    let notes = proptest::collection::btree_map(select(&NAMES), select(&NAMES), 0..3);
    let rates = proptest::option::of(vec(0.0..=1.0, units));
    (any::<[bool; 2]>(), rates, notes).prop_map(move |([maximise, image], base_rates, notes)| {
        Origin {
            hard_cost: None,
            sense: if maximise { Sense::Maximise } else { Sense::Minimise },
            base_rates,
            image: image.then_some([1, visible]),
            remarks: notes.into_iter().map(|(key, text)| (key.into(), text.into())).collect(),
            ..Origin::default()
        }
    })
}

fn with_origin(machine: Machine) -> impl Strategy<Value = Machine> {
    origin(machine.units().len(), machine.graph().visible().len()).prop_map(move |origin| {
        let mut machine = machine.clone();
        machine.origin = origin;
        machine
    })
}

/// Terms of any order, with hidden units anywhere.
fn machines() -> impl Strategy<Value = Machine> {
    let terms = vec((vec(0..60u32, 0..5), weight()), 0..20);
    let build = |(mut units, hidden, terms): (Vec<Unit>, _, Vec<(Vec<u32>, _)>)| {
        units.iter_mut().zip(hidden).for_each(|(unit, hidden)| unit.hidden = hidden);
        with_terms(units, terms).build().unwrap()
    };
    (units(), any::<[bool; 6]>(), terms).prop_map(build).prop_flat_map(with_origin)
}

fn restricted_machines() -> impl Strategy<Value = Machine> {
    let build = |(units, hidden, mut weights, offset): (_, usize, Vec<f64>, f64)| {
        let graph = Graph::layered(units, &[hidden]).unwrap();
        weights.truncate(graph.term_count());
        Machine::new(graph, weights, offset).unwrap()
    };
    let parts = (units(), 1..4usize, vec(-3.0..3.0, 30), -9.0..9.0);
    parts.prop_map(build).prop_flat_map(with_origin)
}

/// Binary and categorical units.
fn mixed_units() -> impl Strategy<Value = Vec<Unit>> {
    const STATES: [&str; 8] = ["1", "2", "10", "red", "x=y", "a, b", "-dash", "été"];
    let states = proptest::option::of(subsequence(&STATES, 2..5).prop_shuffle());
    (units(), vec(states, 5)).prop_map(|(mut units, states)| {
        for (unit, words) in units.iter_mut().zip(states) {
            let own = words.map(|words| Spelling::categorical(words).unwrap());
            unit.spelling = own.unwrap_or(unit.spelling.clone());
        }
        units
    })
}

fn with_terms(units: Vec<Unit>, terms: Vec<(Vec<u32>, f64)>) -> Builder {
    let slots = units.iter().map(Unit::slot_count).sum::<usize>() as u32;
    let mut builder = Builder::new(units);
    for (term, weight) in terms {
        builder.add(&term.iter().map(|slot| slot % slots).collect::<Vec<_>>(), weight);
    }
    builder
}

/// Eighths, on which a change between 0/1 and ±1 rounds nothing.
fn exact_terms(orders: std::ops::Range<usize>) -> impl Strategy<Value = Vec<(Vec<u32>, f64)>> {
    vec((vec(0..600u32, orders), (-40..40).prop_map(|eighths| f64::from(eighths) / 8.0)), 0..20)
}

fn machines_with_errors() -> impl Strategy<Value = Machine> {
    (mixed_units(), exact_terms(0..4)).prop_map(|(units, terms)| {
        let mut machine = with_terms(units, terms).build().unwrap();
        let count = machine.weights().len();
        machine.origin.errors = Some((0..count).map(|term| 1.0 / term as f64).collect());
        machine.origin.stability = Some((1..=count).map(|term| 1.0 / term as f64).collect());
        machine
    })
}

fn machines_with_clauses() -> impl Strategy<Value = Machine> {
    let clauses = vec((vec((0..60u32, 0..2u8), 0..5), 0.0..9.0), 0..8);
    (units(), exact_terms(0..3), clauses).prop_map(|(units, terms, clauses)| {
        let count = units.len() as u32;
        let mut builder = with_terms(units, terms);
        for (literals, cost) in clauses {
            let literal = |&(unit, state): &(u32, u8)| Literal { unit: unit % count, state };
            builder.add_clause(&literals.iter().map(literal).collect::<Vec<_>>(), cost);
        }
        builder.build().unwrap()
    })
}

fn sites() -> impl Strategy<Value = Vec<Unit>> {
    (select(&[Alphabet::Protein, Alphabet::Rna, Alphabet::Dna]), 1..5usize)
        .prop_map(|(alphabet, count)| Unit::numbered(count, &alphabet.spelling()))
}

fn draws() -> impl Strategy<Value = Vec<Vec<u8>>> {
    vec(vec(prop_oneof![6 => 0..UNKNOWN, 1 => Just(UNKNOWN)], 5), 1..8)
}

/// Rows of the units' states, with gaps.
fn states_of(units: &[Unit], draws: &[Vec<u8>]) -> States {
    let state = |(&draw, unit): (&u8, &Unit)| match draw {
        UNKNOWN => UNKNOWN,
        _ => draw % unit.state_count() as u8,
    };
    let row = |draws: &Vec<u8>| draws.iter().zip(units).map(state).collect::<Vec<_>>();
    States::from_rows(units.len(), draws.iter().map(row))
}

fn through(name: &str, machine: &Machine) -> Machine {
    let folder = Folder::new();
    write_machine(&folder.path(name), machine).unwrap();
    read_machine(&folder.path(name)).unwrap().machine
}

fn config(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn safetensors_and_json_keep_every_bit(machine in prop_oneof![machines(), restricted_machines()]) {
        prop_assert_eq!(&through("m.safetensors", &machine), &machine);
        let back = through("m.json", &machine);
        prop_assert_eq!((back.units(), &back.origin), (machine.units(), &machine.origin));
        prop_assert_eq!((back.weights(), back.offset()), (machine.weights(), machine.offset()));
        for state in all_states(machine.units().len()) {
            prop_assert_eq!(back.energy(&state), machine.energy(&state));
        }
    }

    #[test]
    fn models_keep_categories_errors_and_clauses(
        machine in prop_oneof![machines_with_errors(), machines_with_clauses()],
    ) {
        prop_assert_eq!(&through("m.safetensors", &machine), &machine);
        prop_assert_eq!(&through("m.json.gz", &machine), &machine);
    }

    #[test]
    fn problem_formats_keep_every_energy(
        units in units(),
        terms in prop_oneof![exact_terms(0..3), exact_terms(2..3)],
        sense in select(&[Sense::Minimise, Sense::Maximise]),
    ) {
        let mut machine = with_terms(units, terms).build().unwrap();
        machine.origin.sense = sense;
        let graph = machine.biases().iter().all(|&bias| bias == 0.0).then_some("m.txt");
        for name in ["m.qubo", "m.coo", "m.bqm.json"].into_iter().chain(graph) {
            let back = through(name, &machine);
            prop_assert_eq!((energies(&back), back.origin.sense), (energies(&machine), sense), "{}", name);
        }
    }

    #[test]
    fn potts_parameters_keep_every_energy(units in sites(), terms in exact_terms(0..3), draws in draws()) {
        let machine = with_terms(units.clone(), terms).build().unwrap();
        let back = through("m.dat", &machine);
        prop_assert_eq!(back.units(), &units);
        for state in states_of(&units, &draws).rows().filter(|row| !row.contains(&UNKNOWN)) {
            prop_assert_eq!(back.energy(state), machine.energy(state));
        }
    }

    #[test]
    fn sequences_read_back_from_fasta_and_as_typed(units in sites(), draws in draws()) {
        let (folder, states) = (Folder::new(), states_of(&units, &draws));
        write_sequences(&folder.path("s.fa"), &units, &states).unwrap();
        let machine = coins(units);
        let back = read_table_for(&folder.path("s.fa"), &TableOptions::default(), &machine).unwrap();
        prop_assert_eq!(back.table.rows(), &states);
        for (line, row) in folder.text("s.fa").lines().skip(1).step_by(2).zip(states.rows()) {
            prop_assert_eq!(typed_row(line, &machine).unwrap(), row);
        }
    }

    #[test]
    fn rbm_arrays_keep_energies_names_and_origin(machine in restricted_machines()) {
        let back = through("m.npz", &machine);
        prop_assert_eq!((back.graph(), &back.origin), (machine.graph(), &machine.origin));
        for state in all_states(machine.units().len()) {
            prop_assert!((back.energy(&state) - machine.energy(&state)).abs() < 1e-12);
        }
    }
}

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn written_states_read_back_for_their_machine(
        units in prop_oneof![units(), mixed_units()],
        draws in draws(),
    ) {
        let (folder, states) = (Folder::new(), states_of(&units, &draws));
        write_states(&folder.path("s.csv"), &units, &states).unwrap();
        let back = read_table_for(&folder.path("s.csv"), &TableOptions::default(), &coins(units));
        let back = back.map(|reading| reading.table.rows().clone()).map_err(|e| e.to_string());
        prop_assert_eq!(back, Ok(states), "{:?}", folder.text("s.csv"));
    }
}

#[test]
fn a_lone_unit_reads_back_states_that_could_pass_for_bits_or_a_header() {
    for words in [["1", "10"], ["1", "a, b"]] {
        let units = Unit::numbered(1, &Spelling::categorical(words).unwrap());
        let (folder, states) = (Folder::new(), States::from_rows(1, [[1], [1], [0], [1]]));
        write_states(&folder.path("s.csv"), &units, &states).unwrap();
        let back = read_table_for(&folder.path("s.csv"), &TableOptions::default(), &coins(units));
        assert_eq!(back.unwrap().table.rows(), &states, "{words:?}");
    }
}

#[test]
fn rbm_arrays_put_the_visible_units_first() {
    let text = r#"{"units": ["h", "a", "b"], "hidden": ["h"], "offset": 2,
        "terms": [[["h"], 0.5], [["b"], -1], [["h", "a"], 3]]}"#;
    let machine = machine_in("m.json", text).unwrap();
    let back = through("m.npz", &machine);
    for state in all_states(3) {
        assert_eq!(back.energy(&[state[1], state[2], state[0]]), machine.energy(&state));
    }
}

#[test]
fn large_dense_machines_come_back_in_their_blocks() {
    let units = || Unit::numbered(120, &Spelling::bits());
    for graph in [Graph::complete(units()), Graph::layered(units(), &[60, 30])] {
        let graph = graph.unwrap();
        let weights = (0..graph.term_count()).map(|term| (term as f64).sin()).collect();
        let machine = Machine::new(graph, weights, -0.1).unwrap();
        for name in ["m.safetensors", "m.safetensors.gz", "m.json"] {
            assert!(through(name, &machine) == machine, "{name}");
        }
    }
}
