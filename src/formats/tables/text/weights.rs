//! Reads the column of weights, in a second pass since the first keeps only a byte for each cell.

use super::cell::{is_blank, text_of};
use super::grid::Grid;
use crate::Result;
use crate::formats::number::{self, ThousandsCheck};
use crate::formats::tables::quoted;

pub(super) fn read(grid: &Grid, place: usize) -> Result<Vec<f64>> {
    let mut records = grid.records()?;
    let (mut record, mut weights, mut points) =
        (csv::ByteRecord::new(), Vec::new(), ThousandsCheck::default());

    while let Some(line) = records.next(&mut record)? {
        let text = text_of(record.get(place).unwrap_or_default());
        let weight = number::parse(&text, grid.layout.has_decimal_comma())
            .or(is_blank(&record).then_some(0.0));
        let Some(weight) = weight.filter(|&weight| weight >= 0.0) else {
            let rule = "a weight must be a number, 0 or more, with no commas between thousands";
            return Err(grid.blame(place, line, format!("holds {}, but {rule}", quoted(&text))));
        };
        points.see(line, &text);
        weights.push(weight);
    }
    grid.check_thousands(place, points).map(|()| weights)
}
