//! Many states of the same units, a byte to a unit.

/// The cell of a unit whose state is not given: a missing value, or a unit left unclamped.
pub const UNKNOWN: u8 = u8::MAX;

/// The most cells, rows times units, that one call returns.
pub(crate) const MAX_CELLS: usize = 4_000_000_000;

/// Rows of state numbers. For a binary unit 0 stands for −1 and 1 for +1.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct States {
    rows: usize,
    width: usize,
    cells: Vec<u8>,
}

impl States {
    /// `rows` rows of `width` cells, given row after row.
    ///
    /// # Panics
    /// If the number of cells is not `rows × width`.
    pub fn new(rows: usize, width: usize, cells: Vec<u8>) -> Self {
        assert_eq!(cells.len(), rows * width, "cells must fill the rows");
        Self { rows, width, cells }
    }

    /// Rows with `cell` everywhere.
    pub fn filled(rows: usize, width: usize, cell: u8) -> Self {
        Self::new(rows, width, vec![cell; rows * width])
    }

    /// Copies rows of `width` cells each.
    pub fn from_rows<R: AsRef<[u8]>>(width: usize, rows: impl IntoIterator<Item = R>) -> Self {
        let mut states = Self::filled(0, width, 0);
        rows.into_iter().for_each(|row| states.push(row.as_ref()));
        states
    }

    /// Adds a row.
    ///
    /// # Panics
    /// If the row has another width.
    pub fn push(&mut self, row: &[u8]) {
        assert_eq!(row.len(), self.width, "rows must have one width");
        self.cells.extend_from_slice(row);
        self.rows += 1;
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.rows
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    /// The number of cells in a row.
    pub fn width(&self) -> usize {
        self.width
    }

    /// One row.
    pub fn row(&self, index: usize) -> &[u8] {
        &self.cells[index * self.width..][..self.width]
    }

    /// One row, to change.
    pub fn row_mut(&mut self, index: usize) -> &mut [u8] {
        &mut self.cells[index * self.width..][..self.width]
    }

    /// Every row in turn.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        (0..self.rows).map(|index| self.row(index))
    }

    /// The rows from number `first` on, repeating without end.
    pub(crate) fn cycled_from(&self, first: usize) -> impl Iterator<Item = &[u8]> {
        (first..).map(|index| self.row(index % self.rows))
    }

    /// All cells, row after row.
    pub fn cells(&self) -> &[u8] {
        &self.cells
    }

    /// All cells, to change.
    pub(crate) fn cells_mut(&mut self) -> &mut [u8] {
        &mut self.cells
    }

    /// The given columns of every row.
    pub fn columns(&self, columns: &[usize]) -> Self {
        let cells = self.rows().flat_map(|row| columns.iter().map(|&column| row[column]));
        Self::new(self.rows, columns.len(), cells.collect())
    }
}

/// A binary unit's state as −1 or +1.
pub(crate) fn spin(state: u8) -> f64 {
    2.0 * f64::from(state) - 1.0
}
