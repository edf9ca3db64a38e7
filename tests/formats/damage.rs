//! No bytes make a reader of data panic.

use crate::files::*;
use crate::workbooks::{OLD_WORKBOOK, rows, xlsx};
use heatbath::formats::{TableOptions, read_table, read_table_for, write_filled};
use heatbath::{States, UNKNOWN};
use rand::seq::IndexedRandom;
use rand::{Rng, RngExt, SeedableRng};
use std::io::Read;

const TEXTS: [&str; 11] = [
    "Title\n\nid,a,b,c\n1,y,red,1\n2,n,blue,2\n3,?,green,3\n4,y,red,1\n",
    "# a b c\n0 1 1\n1 0 2\n1 1 0\n",
    "\"a\";\"b\"\n\"1\";0,5;1\n\"2\";1,5;0\n",
    "a b c\n011\n1?1\n110\n",
    "+--+\n-++-\n",
    "array([[0, 'é', 1],\n [1, 'y', None]], dtype=object)\n",
    "a,n\n011,4\n101,2\n110,1\n",
    ">a/3-6 x\nAC-U\n>b\nAGGU\n>c\nUCNA\n",
    ">a\nMK-LE\n>b\nMkKXLE\n",
    "# STOCKHOLM 1.0\na AC.\nb AGa\n#=GC RF xx.\n\na -U\nb GU\n#=GC RF xx\n//\n",
    "CLUSTAL W\n\na AC 2\nb AG 2\n  *\n",
];
const PIECES: [&str; 24] = [
    "\n",
    "\r",
    ",",
    ";",
    "\t",
    " ",
    "\"",
    "'",
    "#",
    ">",
    "-",
    ".",
    "?",
    "/",
    "[",
    "]",
    "0",
    "1",
    "9",
    "a",
    "A",
    "é",
    "\0",
    "99999999999",
];

fn damaged(whole: &[u8], random: &mut impl Rng) -> Vec<u8> {
    let mut bytes = whole.to_vec();
    for _ in 0..random.random_range(1..4) {
        let start = random.random_range(0..=bytes.len());
        let span = start..(start + random.random_range(0..6)).min(bytes.len());
        let new = match random.random_range(0..6) {
            0 => Vec::new(),
            1 => bytes[span.clone()].repeat(2),
            2 => span.clone().map(|_| random.random()).collect(),
            3 => span.clone().map(|_| *[0, 1, 255].choose(random).unwrap()).collect(),
            _ => PIECES.choose(random).unwrap().bytes().collect(),
        };
        bytes.splice(span, new);
    }
    bytes
}

/// Reads damaged copies, by themselves and for the machine of the whole, and fills what it can.
fn survive(whole: &[u8], rounds: usize, pack: impl Fn(Vec<u8>) -> Vec<u8>) {
    let (folder, plain) = (Folder::new(), TableOptions::default());
    let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(whole.len() as u64);
    let machine = coins(table_in(pack(whole.into())).unwrap().table.columns().to_vec());
    let choices = [
        transposed(),
        threshold(1.0),
        weights("2"),
        TableOptions { focus: Some("a".into()), ..plain.clone() },
        TableOptions { categorical: strings(&["all"]), ..plain.clone() },
    ];
    for round in 0..rounds {
        let path = folder.file("data", pack(damaged(whole, &mut random)));
        let options = if round % 3 == 0 { choices.choose(&mut random).unwrap() } else { &plain };
        let reading = match round % 2 {
            0 => read_table(&path, options),
            _ => read_table_for(&path, options, &machine),
        };
        match reading {
            Err(error) => assert_refused::<()>(Err(error), &["data"]),
            Ok(reading) => {
                let rows = reading.table.rows();
                assert!(reading.summary()[0].1.starts_with(&rows.len().to_string()));
                if round % 16 < 2 && rows.cells().contains(&UNKNOWN) {
                    let filled = States::filled(rows.len(), rows.width(), 0);
                    write_filled(&folder.path("out.csv"), &reading, &filled).unwrap();
                }
            }
        }
    }
}

#[test]
fn text_and_alignments() {
    TEXTS.iter().for_each(|text| survive(text.as_bytes(), 400, |bytes| bytes));
}

#[test]
fn arrays() {
    survive(&npy("|u1", &[4, 2], &[1, 0, 5, 1, 3, 1, 5, 0]), 400, |bytes| bytes);
    survive(&doubles(&[1.0, 0.0, 2.0, f64::NAN, 3.0, 1.0]), 400, |data| npy("<f8", &[3, 2], &data));
    survive(&idx(&[2, 1, 2], &[0, 90, 255, 3]), 400, |bytes| bytes);
}

#[test]
fn workbooks() {
    let sheet = rows("a|b\n1|TRUE\n0|#DIV/0!\n");
    let pack = |bytes: Vec<u8>| xlsx(&[("Data", String::from_utf8_lossy(&bytes).into())]);
    survive(sheet.as_bytes(), 300, pack);
    survive(&pack(sheet.into()), 200, |bytes| bytes);
    let mut old = Vec::new();
    flate2::read::GzDecoder::new(OLD_WORKBOOK).read_to_end(&mut old).unwrap();
    survive(&old, 1000, |bytes| bytes);
}
