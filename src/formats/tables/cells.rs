//! A table's cells in memory, and the limits on their number.

use crate::{Error, Result, States, UNKNOWN, memory};

/// The most cells that a table may have. Each takes a byte.
pub const MAX_CELLS: usize = 2_000_000_000;
const MAX_COLUMNS: usize = 300_000;

pub(super) fn check_cells(count: usize) -> Result<()> {
    if count > MAX_CELLS {
        return Err(Error::invalid(format!(
            "a table of {count} cells is more than the {MAX_CELLS} that can be held in memory"
        )));
    }
    Ok(())
}

pub(super) fn check_width(columns: usize) -> Result<()> {
    if columns > MAX_COLUMNS {
        return Err(Error::invalid(format!(
            "{columns} columns are more than the {MAX_COLUMNS} that a table may have"
        )));
    }
    Ok(())
}

pub(super) fn check_shape(shape: &[u64]) -> Result<()> {
    check_cells(shape.iter().fold(1, |count, &size| count.saturating_mul(size as usize)))
}

/// Adds cells, unless the limit or the memory has no room for them.
pub(super) fn append_cells(
    cells: &mut Vec<u8>,
    more: impl ExactSizeIterator<Item = u8>,
) -> Result<()> {
    check_cells(cells.len() + more.len())?;
    memory::reserve(cells, more.len())?;
    cells.extend(more);
    Ok(())
}

/// A unit's column among the codes, and the state for each code; none if the unit has no column.
pub(super) type Lookup<'a> = Option<(usize, &'a [u8])>;

/// Turns rows of `width` codes into a state for each lookup, in place unless the rows grow.
pub(super) fn recode(mut cells: Vec<u8>, width: usize, lookups: &[Lookup]) -> Result<States> {
    let new_width = lookups.len();
    let rows = cells.len() / width;
    check_cells(rows.saturating_mul(new_width))?;
    memory::reserve(&mut cells, rows * new_width.saturating_sub(width))?;
    cells.resize(rows * width.max(new_width), 0);
    let mut old = vec![0; width];
    for step in 0..rows {
        // Growing rows go last to first, so that none is overwritten before it is read.
        let row = if new_width > width { rows - 1 - step } else { step };
        old.copy_from_slice(&cells[row * width..][..width]);
        for (cell, lookup) in cells[row * new_width..].iter_mut().zip(lookups) {
            *cell = lookup.map_or(UNKNOWN, |(column, states)| states[usize::from(old[column])]);
        }
    }
    cells.truncate(rows * new_width);
    cells.shrink_to_fit();
    Ok(States::new(rows, new_width, cells))
}
