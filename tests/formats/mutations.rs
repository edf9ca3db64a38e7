//! No bytes make a reader panic: sound files are damaged at random, from one seed.

use crate::categorical_machines::wavy;
use crate::files::*;
use crate::{constrained, dimod_files, graphs, matlab, sparse, typed, workbooks};
use heatbath::formats::{Format, TableOptions, read_machine, read_table, write_problem};
use heatbath::machine::{Alphabet, Graph, Spelling, Unit};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

const ROUNDS: usize = 400;
const SPLINTERS: [&str; 24] = [
    "0",
    "1",
    "-1",
    "7",
    "4294967295",
    "2147483648",
    "18446744073709551615",
    "1e308",
    "nan",
    "null",
    "\n",
    " ",
    ",",
    ";",
    "\"",
    "[]",
    "{",
    "#",
    "=",
    "é",
    "\0",
    "h",
    "p",
    "\u{feff}",
];

fn sound_files() -> Vec<(&'static str, Vec<u8>)> {
    let mut mixed = Unit::numbered(3, &Spelling::bits());
    mixed[0].spelling = Spelling::categorical(["x", "y", "z"]).unwrap();
    let mut mixed = wavy(Graph::up_to_order(mixed, 3).unwrap(), 1.0);
    mixed.origin.errors = Some(vec![0.5; mixed.weights().len()]);
    let bits = || Unit::numbered(3, &Spelling::bits());
    let pairs = wavy(Graph::complete(bits()).unwrap(), 1.0);
    let rbm = wavy(Graph::layered(bits(), &[2]).unwrap(), 1.0);
    let sites = wavy(Graph::complete(Unit::numbered(2, &Alphabet::Rna.spelling())).unwrap(), 0.0);
    let formula = "p wcnf 4 3 9\n9 1 -2 3 0\n2 -1 4 0\n1 2 3 -4 0\n";
    let clauses = machine_in("f.wcnf", formula).unwrap();
    let stated = machine_in("p.lp", constrained::LP).unwrap();
    let folder = Folder::new();
    let written = [
        ("m.safetensors", &mixed, None),
        ("m.safetensors", &pairs, None),
        ("m.safetensors", &clauses, None),
        ("m.safetensors", &stated, None),
        ("m.json", &stated, None),
        ("m.json", &mixed, None),
        ("m.json", &clauses, None),
        ("m.npz", &rbm, None),
        ("m.dat", &sites, None),
        ("m.dat", &sites, Some(Format::BmDca)),
        ("m.qubo", &pairs, None),
        ("m.coo", &pairs, None),
        ("m.bqm.json", &pairs, None),
    ];
    let written = written.map(|(name, machine, format)| {
        write_problem(&folder.path(name), machine, format).unwrap();
        (name, std::fs::read(folder.path(name)).unwrap())
    });
    let typed = [
        ("f.wcnf", formula),
        ("f.txt", "c new form\nh 1 -2 3 0\n2 -1 0\n"),
        ("f.cnf", "c a formula\np cnf 3 2\n1 -2 3 0\n-1\n2 0\n%\n0\n"),
        ("g.txt", "3 2\n1 2 1\n2 3 -1\n"),
        ("b.sparse", "3 2\n1 1 1\n2 3 -1\n"),
        ("o.txt", "2\n2 1\n1 2 5\n2 2\n1 1 1\n1 2 -1\n"),
        ("q.csv", "A title\n,a,b\na,1,-2\nb,0,3\n"),
        ("q.txt", "4\n1 -2 0 1\n0 3 0 0\n0 0 1 1\n0 0 0 -1\n"),
        ("g.graph", "3 2 1\n2 5\n1 5 3 1\n2 1\n"),
        ("p.lp", constrained::LP),
        ("p.mps", constrained::MPS),
        ("p.opb", constrained::OPB),
        ("p.qplib", constrained::QPLIB),
        ("p.json", constrained::JSON),
    ];
    let typed = typed.into_iter().chain([0, 2, 6, 8].map(|at| graphs::WEIGHTED[at]));
    let dimod = [dimod_files::bqm(), dimod_files::qm(), dimod_files::cqm(), dimod_files::dqm()];
    let array = ("q.npy", floats(&[2, 2], &[1.0, -2.0, 0.0, 3.0]));
    written
        .into_iter()
        .chain(typed.map(|(name, text)| (name, text.into())))
        .chain([array])
        .chain(dimod.map(|bytes| ("m.bin", bytes)))
        .collect()
}

fn damage(bytes: &mut Vec<u8>, random: &mut Xoshiro256PlusPlus) {
    let at = random.random_range(0..bytes.len());
    let end = (at + random.random_range(1..12)).min(bytes.len());
    let splinter = SPLINTERS.choose(random).unwrap().bytes();
    let digit = (at..bytes.len()).find(|&place| bytes[place].is_ascii_digit()).unwrap_or(at);
    match random.random_range(0..8) {
        0 => bytes[at] = random.random(),
        1 => bytes.truncate(at + 1),
        2 => drop(bytes.drain(at + 1..end)),
        3 => drop(bytes.splice(at..at, bytes[at..end].to_vec())),
        4 => drop(bytes.splice(at..end, splinter)),
        5 => drop(bytes.splice(digit..=digit, splinter)),
        // These keep the length, and so get past a binary file's header.
        _ => bytes[digit] = random.random_range(b'0'..=b'9'),
    }
}

#[test]
fn a_damaged_file_is_read_or_refused_by_name() {
    let (folder, mut random) = (Folder::new(), Xoshiro256PlusPlus::seed_from_u64(1));
    for (name, sound) in sound_files() {
        read_machine(&folder.file(name, &sound)).unwrap();
        let mut refusals = 0;
        for _ in 0..ROUNDS {
            let mut bytes = sound.clone();
            (0..random.random_range(1..4)).for_each(|_| damage(&mut bytes, &mut random));
            let path = folder.file(name, &bytes);
            let outcome = std::panic::catch_unwind(|| {
                let machine = read_machine(&path).map_err(|error| error.to_string())?.machine;
                Ok::<_, String>(machine.soft_energy(&vec![0; machine.units().len()]))
            });
            match outcome.unwrap_or_else(|_| panic!("{name}: \"{}\"", bytes.escape_ascii())) {
                Ok(energy) => assert!(energy.is_finite()),
                Err(message) => {
                    assert!(message.contains(name), "{message}");
                    refusals += 1;
                }
            }
        }
        assert!(refusals > ROUNDS / 10, "{name} was refused only {refusals} times");
    }
}

#[test]
fn a_damaged_table_is_read_or_refused_by_name() {
    let bits = || matlab::dense("x", &[2, 3], &[0, 1, 1, 0, 1, 0]);
    let cell = r#"<table:table-cell table:number-columns-repeated="2" office:value="1"/>"#;
    let files = [
        matlab::mat(&[bits()]),
        matlab::mat(&[matlab::compressed(bits())]),
        matlab::mat(&[matlab::sparse(0, &doubles(&[1.0; 3]))]),
        sparse::archive("coo", &[("data", &[1], &[1.0]), ("coords", &[2, 1], &[1.0, 3.0])]),
        typed::sav(ambers::Compression::Bytecode, [2.0; 4]),
        typed::sav(ambers::Compression::Zlib, [2.0; 4]),
        typed::parquet(parquet::basic::Compression::UNCOMPRESSED),
        typed::parquet(parquet::basic::Compression::SNAPPY),
        workbooks::ods(&format!("<table:table-row>{cell}</table:table-row>")),
        b"ACGU-A\nAGGUCA\nUCGACA\n".into(),
        b"Kalign multiple sequence alignment\n\na AC 2\nb AG 2\n  *\n\na -U\nb GU\n".into(),
    ];
    let (folder, mut random) = (Folder::new(), Xoshiro256PlusPlus::seed_from_u64(2));
    let read = |bytes: &[u8]| read_table(&folder.file("table", bytes), &TableOptions::default());
    for sound in files {
        read(&sound).unwrap();
        let mut refusals = 0;
        for _ in 0..ROUNDS {
            let mut bytes = sound.clone();
            (0..random.random_range(1..4)).for_each(|_| damage(&mut bytes, &mut random));
            let outcome = read(&bytes);
            refusals += usize::from(outcome.is_err());
            outcome
                .err()
                .into_iter()
                .for_each(|error| assert_refused::<()>(Err(error), &["table"]));
        }
        assert!(refusals > ROUNDS / 10, "only {refusals} refusals of {}", sound.escape_ascii());
    }
}
