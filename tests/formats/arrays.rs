//! Tables from idx, `.npy` and `.npz` files.

use crate::files::*;
use heatbath::formats::TableOptions;
use heatbath::table::Cells;

const BITS: [u8; 6] = [0, 1, 1, 1, 0, 0];
const PIXELS: [u8; 12] = [0, 127, 128, 255, 30, 200, 255, 0, 0, 1, 129, 64];

#[test]
fn any_type_order_and_packing() {
    let spins: Vec<u8> =
        BITS.iter().flat_map(|&bit| (2 * i64::from(bit) - 1).to_be_bytes()).collect();
    let bytes = || npy("|u1", &[2, 3], &BITS);
    for file in [
        bytes(),
        gzip(bytes()),
        npy("|b1", &[2, 3], &BITS),
        npy(">i8", &[2, 3], &spins),
        floats(&[2, 3], &BITS.map(f64::from)),
        fortran_npy("|u1", &[2, 3], &[0, 1, 1, 0, 1, 0]),
        npz(&[("spikes", bytes())]),
        npz(&[("times", floats(&[2], &[0.1, 0.2])), ("spikes", bytes())]),
        idx(&[2, 3], &BITS.map(|bit| bit * 255)),
    ] {
        assert_eq!(glance(&table_in(file).unwrap().table), "1,2,3: 011 100");
    }
}

#[test]
fn grey_images_keep_their_levels_and_shape() {
    for file in [gzip(idx(&[2, 2, 3], &PIXELS)), npy("|u1", &[2, 1, 2, 3], &PIXELS)] {
        let table = table_in(file).unwrap().table;
        assert_eq!((table.cells(), table.image), (Cells::Grey, Some([2, 3])));
        assert_eq!((table.rows().len(), table.rows().cells()), (2, &PIXELS[..]));
    }
}

#[test]
fn a_threshold_is_on_at_its_value() {
    let table = table_with(idx(&[2, 2, 3], &PIXELS), &threshold(128.0)).unwrap().table;
    assert_eq!(
        (glance(&table).as_str(), table.image),
        ("1,2,3,4,5,6: 001101 100010", Some([2, 3]))
    );
    let singles = [0.7, 0.69, f32::NAN].map(f32::to_le_bytes);
    let reading = table_with(npy("<f4", &[1, 3], singles.as_flattened()), &threshold(0.7));
    assert_eq!(glance(&reading.unwrap().table), "1,2,3: 10?");
}

#[test]
fn options_apply_as_to_text() {
    let table = table_with(npy("|u1", &[2, 3], &BITS), &transposed()).unwrap().table;
    assert_eq!(glance(&table), "1,2: 01 10 10");
    let file = floats(&[2, 4], &[0.0, 25.0, 1.0, 9.0, 1.0, 4.0, 0.0, 7.0]);
    let table = table_with(file, &TableOptions { drop: strings(&["4"]), ..weights("2") });
    let table = table.unwrap().table;
    assert_eq!(
        (glance(&table).as_str(), table.weight(0), table.weight(1)),
        ("1,3: 01 10", 25.0, 4.0)
    );
}

#[test]
fn arrays_that_are_not_tables_of_states() {
    let bytes = || npy("|u1", &[2, 3], &BITS);
    for (file, part) in [
        (floats(&[3, 1], &[0.1, 0.5, 0.9]), "`threshold"),
        (floats(&[1, 3], &[0.1, 0.5, 0.9]), "`threshold"),
        (idx(&[1, 2, 2], &[7, 2, 1, 0]), "`threshold"),
        (npy("|u1", &[0, 3], &[]), "empty"),
        (npy("|u1", &[1, 2, 2, 3], &PIXELS), "unit_axes"),
        (npy("<U1", &[1, 1], b"y\0\0\0"), "save it as"),
        (npy("|u1", &[1, 3], &BITS), "more data"),
        (npy("|u1", &[1 << 40, 1 << 40], &BITS), "memory"),
        (idx(&[u32::MAX; 3], &PIXELS), "memory"),
        (idx(&[2_000_000, 28, 28], &PIXELS), "truncated"),
        (fortran_npy("<f8", &[2_000_000, 784], &[0; 8]), "truncated"),
        (npz(&[("train", bytes()), ("test", bytes())]), "\"train\", \"test\""),
        (rbm(floats(&[1, 1], &[1.0]), &[0.0], &[0.0]), "is a machine"),
    ] {
        assert_refused(table_in(file), &["data", part]);
    }
}

#[test]
fn every_truncation_is_refused_and_no_damage_panics() {
    let folder = Folder::new();
    let read = |bytes: &[u8]| {
        heatbath::formats::read_table(&folder.file("data", bytes), &TableOptions::default())
    };
    let array = floats(&[2, 3], &BITS.map(f64::from));
    for whole in [idx(&[2, 2, 3], &PIXELS), npz(&[("x", array.clone())]), array] {
        for end in 0..whole.len() {
            assert_refused(read(&whole[..end]), &["data"]);
            let mut damaged = whole.clone();
            damaged[end] ^= 0x11;
            if let Err(error) = read(&damaged) {
                assert_refused::<()>(Err(error), &["data"]);
            }
        }
    }
}
