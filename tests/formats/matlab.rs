//! MATLAB files, and arrays of more axes than two.

use crate::files::*;
use heatbath::formats::TableOptions;
use std::io::Write;

const DOUBLE: u8 = 6;

fn element(kind: u32, content: &[u8]) -> Vec<u8> {
    let mut bytes = [&kind.to_le_bytes(), &(content.len() as u32).to_le_bytes(), content].concat();
    bytes.resize(bytes.len().next_multiple_of(8), 0);
    bytes
}

fn ints(numbers: &[i32]) -> Vec<u8> {
    element(5, &numbers.iter().flat_map(|number| number.to_le_bytes()).collect::<Vec<u8>>())
}

fn variable(name: &str, [class, flags]: [u8; 2], shape: &[i32], parts: &[Vec<u8>]) -> Vec<u8> {
    let class = element(6, &[class, flags, 0, 0, 0, 0, 0, 0]);
    element(14, &[class, ints(shape), element(1, name.as_bytes()), parts.concat()].concat())
}

/// Doubles that are stored as bytes, column after column, as MATLAB stores small whole numbers.
pub fn dense(name: &str, shape: &[i32], bytes: &[u8]) -> Vec<u8> {
    variable(name, [DOUBLE, 0], shape, &[element(2, bytes)])
}

/// The rows 011 and 100, with room for one more entry.
pub fn sparse(flags: u8, values: &[u8]) -> Vec<u8> {
    let parts = [ints(&[1, 0, 0, 0]), ints(&[0, 1, 2, 3]), element(9, values)];
    variable("s", [5, flags], &[2, 3], &parts)
}

pub fn compressed(variable: Vec<u8>) -> Vec<u8> {
    let mut zlib = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    zlib.write_all(&variable).unwrap();
    let packed = zlib.finish().unwrap();
    element(15, &packed)[..8 + packed.len()].into()
}

pub fn mat(variables: &[Vec<u8>]) -> Vec<u8> {
    [format!("{:<116}\0\0\0\0\0\0\0\0\0\x01IM", "MATLAB 5.0 MAT-file").into(), variables.concat()]
        .concat()
}

const BITS: [u8; 6] = [0, 1, 1, 0, 1, 0];

#[test]
fn every_kind_of_matrix() {
    let x = || dense("x", &[2, 3], &BITS);
    let settings = variable("settings", [2, 0], &[1, 1], &[]);
    for variables in [
        vec![x()],
        vec![compressed(dense("rate", &[1, 1], &[9])), compressed(x()), compressed(settings)],
        vec![variable("x", [9, 2], &[2, 3], &[element(2, &BITS)])],
        vec![variable("x", [12, 0], &[2, 3], &[ints(&BITS.map(i32::from))])],
        vec![variable("x", [DOUBLE, 0], &[2, 3], &[element(9, &doubles(&BITS.map(f64::from)))])],
        vec![sparse(0, &doubles(&[1.0; 3]))],
        vec![compressed(sparse(2, &[1; 3]))],
    ] {
        assert_eq!(glance(&table_in(mat(&variables)).unwrap().table), "1,2,3: 011 100");
    }
}

#[test]
fn one_of_several_matrices_must_be_named() {
    let sheet = |name: &str| TableOptions { sheet: Some(name.into()), ..TableOptions::default() };
    let cells = variable("cells", [1, 0], &[2, 2], &[]);
    let file = mat(&[dense("x", &[3, 2], &BITS), sparse(2, &[1; 3]), cells]);
    assert_refused(table_in(&file), &["\"x\", \"s\", \"cells\"", "`sheet`"]);
    assert_eq!(glance(&table_with(&file, &sheet("x")).unwrap().table), "1,2: 00 11 10");
    assert_refused(table_with(&file, &sheet("cells")), &["cell array", "of its own"]);
    assert_refused(table_with(&file, &sheet("y")), &["\"y\"", "\"x\""]);
    assert_refused(table_in(&file[..file.len() - 9]), &["truncated"]);
    let file = npz(&[("train", npy("|u1", &[2, 3], &BITS)), ("test", npy("|u1", &[3, 2], &BITS))]);
    assert_eq!(glance(&table_with(file, &sheet("test")).unwrap().table), "1,2: 01 10 10");
}

#[test]
fn the_axes_of_the_units_are_asked_for() {
    // Two trials of two cells in three steps of time. The first cell fires once, at the very end.
    let file = mat(&[dense("spikes", &[2, 2, 3], &[0, 0, 1, 0, 0, 0, 1, 0, 0, 1, 0, 0])]);
    assert_refused(table_in(&file), &["2 × 2 × 3", "unit_axes"]);
    let read = |axes: &[usize]| {
        table_with(&file, &TableOptions { unit_axes: axes.into(), ..TableOptions::default() })
    };
    assert_eq!(glance(&read(&[2]).unwrap().table), "1,2: 01 01 00 00 00 10");
    let images = read(&[1, 2]).unwrap().table;
    assert_eq!((&*glance(&images), images.image), ("1,2,3,4: 0100 0100 0010", Some([2, 2])));
    assert_refused(read(&[4]), &["from 1 to 3"]);
}
