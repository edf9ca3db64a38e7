//! Results as CSV and PNG.

use crate::files::*;
use heatbath::formats::{write_numbers, write_pairs, write_sheet, write_states};
use heatbath::machine::{Builder, Coding, Network, Spelling, Unit};
use heatbath::{States, UNKNOWN};

#[test]
fn states_are_spelled_as_the_data_was() {
    let folder = Folder::new();
    let units = [
        Unit::visible("a,b", Spelling::spins()),
        Unit::visible("c", Spelling::binary("no", "yes")),
    ];
    let states = States::from_rows(2, [[0, 1], [1, UNKNOWN], [UNKNOWN; 2]]);
    write_states(&folder.path("s.csv"), &units, &states).unwrap();
    assert_eq!(folder.text("s.csv"), "\"a,b\",c\n-1,yes\n1,\n?,?\n");
}

#[test]
fn text_never_becomes_a_formula_and_numbers_stay_numbers() {
    let folder = Folder::new();
    let path = folder.path("out.csv");
    let units = vec![
        Unit::visible("=A1", Spelling::binary("-2+3", "@x")),
        Unit::visible("+cmd", Spelling::binary("-1.5", "'=y")),
    ];
    write_states(&path, &units, &States::from_rows(2, [[0, 0], [1, 1]])).unwrap();
    assert_eq!(folder.text("out.csv"), "'=A1,'+cmd\n'-2+3,-1.5\n'@x,''=y\n");

    write_numbers(&path, &strings(&["=A1", "\t=B1"]), &[-0.1, 2.0]).unwrap();
    assert_eq!(folder.text("out.csv"), "'=A1,'\t=B1\n-0.1,2.0\n");

    let mut builder = Builder::new(units);
    builder.add(&[0], 1.0).add(&[0, 1], -0.5);
    write_pairs(&path, &Network::of(&builder.build().unwrap(), Coding::Spin)).unwrap();
    assert_eq!(folder.text("out.csv"), "a,b,weight,error\n'=A1,'+cmd,-0.5,\n");
}

#[test]
fn numbers_read_back_exactly() {
    let folder = Folder::new();
    let values = [0.1 + 0.2, -1e-300, 1e21, f64::NEG_INFINITY];
    write_numbers(&folder.path("n.csv"), &strings(&["x"]), &values).unwrap();
    let text = folder.text("n.csv");
    assert_eq!(text.lines().skip(1).map(|x| x.parse().unwrap()).collect::<Vec<f64>>(), values);
}

/// The greys of a sheet, line by line, without its gutters and its enlargement.
fn greys(shape: [usize; 2], units: &[Unit], states: &States) -> Vec<Vec<u8>> {
    let folder = Folder::new();
    write_sheet(&folder.path("s.png"), shape, units, states).unwrap();
    let file = std::io::Cursor::new(std::fs::read(folder.path("s.png")).unwrap());
    let mut reader = png::Decoder::new(file).read_info().unwrap();
    let mut sheet = vec![0; reader.output_buffer_size().unwrap()];
    let width = reader.next_frame(&mut sheet).unwrap().width as usize;
    let levels = |line: &[u8]| {
        let runs = line.chunk_by(|a, b| a == b).map(|run| run[0]);
        runs.filter(|&level| level != 128).collect::<Vec<_>>()
    };
    let mut lines: Vec<_> =
        sheet.chunks(width).map(levels).filter(|line| !line.is_empty()).collect();
    lines.dedup();
    lines
}

fn with_states(count: u8) -> Spelling {
    Spelling::categorical((0..count).map(|state| state.to_string())).unwrap()
}

#[test]
fn a_sheet_shows_each_image_upright_in_its_place() {
    // With 18 states, neighbouring greys are 15 apart.
    let states = States::new(3, 6, (0..18).collect());
    let lines = greys([2, 3], &Unit::numbered(6, &with_states(18)), &states);
    let first_two = [&[0, 15, 30, 90, 105, 120][..], &[45, 60, 75, 135, 150, 165]];
    assert_eq!(lines, [first_two, [&[180, 195, 210], &[225, 240, 255]]].concat());
}

#[test]
fn each_state_has_its_own_grey_from_black_to_white() {
    for count in 2..=64 {
        let units = Unit::numbered(count.into(), &with_states(count));
        let states = States::new(1, count.into(), (0..count).collect());
        let line = greys([1, count.into()], &units, &states).concat();
        assert_eq!((line.len(), line[0], line[line.len() - 1]), (count.into(), 0, 255));
        assert!(line.is_sorted(), "{line:?}");
    }
    let spellings = [Spelling::bits(), with_states(4), with_states(64), Spelling::bits()];
    let mixed = spellings.map(|spelling| Unit::visible("x", spelling));
    let states = States::from_rows(4, [[1, 1, 42, UNKNOWN]]);
    assert_eq!(greys([1, 4], &mixed, &states), [[255, 85, 170]]);
}
