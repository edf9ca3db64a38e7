//! Many states of the same units: a byte to a unit, and beside it a number if the unit is numeric.

/// The cell of a unit whose state is not given: a missing value, or a unit left unclamped.
pub const UNKNOWN: u8 = u8::MAX;

/// The most cells, rows times units, that one call returns.
pub(crate) const MAX_CELLS: usize = 4_000_000_000;

/// Rows of state numbers. For a binary unit 0 stands for −1 and 1 for +1.
///
/// In a [numeric](crate::machine::Kind::is_numeric) column the byte is 0 or [`UNKNOWN`], and
/// [`number`](Self::number) gives the value. Methods that take or give bytes alone leave it out.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct States {
    rows: usize,
    width: usize,
    cells: Vec<u8>,
    /// The numeric columns, in rising order, and the bits of their values, row after row.
    numeric: Vec<usize>,
    numbers: Vec<u64>,
}

impl States {
    /// `rows` rows of `width` cells, given row after row.
    ///
    /// # Panics
    /// If the number of cells is not `rows × width`.
    pub fn new(rows: usize, width: usize, cells: Vec<u8>) -> Self {
        assert_eq!(cells.len(), rows * width, "cells must fill the rows");
        Self { rows, width, cells, ..Self::default() }
    }

    /// Rows with a number in each cell, and NaN for one that is unknown. Unless its column
    /// `is_numeric`, that is the number of a state.
    ///
    /// # Panics
    /// If a row has another width.
    pub fn from_numbers<R: AsRef<[f64]>>(
        is_numeric: impl IntoIterator<Item = bool>,
        rows: impl IntoIterator<Item = R>,
    ) -> Self {
        let is_numeric: Vec<bool> = is_numeric.into_iter().collect();
        let numeric = (0..is_numeric.len()).filter(|&column| is_numeric[column]).collect();
        let mut states = Self { width: is_numeric.len(), numeric, ..Self::default() };
        for row in rows {
            assert_eq!(row.as_ref().len(), states.width, "rows must have one width");
            for (&number, &is_numeric) in row.as_ref().iter().zip(&is_numeric) {
                let known = if is_numeric { 0 } else { number as u8 };
                states.cells.push(if number.is_nan() { UNKNOWN } else { known });
                let bits = if number.is_nan() { 0 } else { number.to_bits() };
                states.numbers.extend(is_numeric.then_some(bits));
            }
            states.rows += 1;
        }
        states
    }

    /// Whether any column is numeric.
    pub fn has_numbers(&self) -> bool {
        !self.numeric.is_empty()
    }

    /// The numeric columns, in rising order.
    pub fn numeric_columns(&self) -> &[usize] {
        &self.numeric
    }

    /// A column's place among the numeric ones, which needs no search if they come first.
    #[inline]
    fn place(&self, column: usize) -> Result<usize, usize> {
        match self.numeric.get(column) {
            Some(&own) if own == column => Ok(column),
            _ => self.numeric.binary_search(&column),
        }
    }

    /// One cell as a number: its value or its state, and NaN if it is unknown.
    pub fn number(&self, row: usize, column: usize) -> f64 {
        match (self.row(row)[column], self.place(column)) {
            (UNKNOWN, _) => f64::NAN,
            (_, Ok(place)) => f64::from_bits(self.numbers[row * self.numeric.len() + place]),
            (state, Err(_)) => state.into(),
        }
    }

    /// One row likewise.
    pub fn numbers(&self, row: usize) -> Vec<f64> {
        let mut numbers = vec![0.0; self.width];
        for (&column, &bits) in self.numeric.iter().zip(self.number_bits(row)) {
            numbers[column] = f64::from_bits(bits);
        }
        for (number, &cell) in numbers.iter_mut().zip(self.row(row)) {
            *number = if cell == UNKNOWN { f64::NAN } else { *number + f64::from(cell) };
        }
        numbers
    }

    /// The bits of a row's values in the numeric columns.
    pub(crate) fn number_bits(&self, row: usize) -> &[u64] {
        &self.numbers[row * self.numeric.len()..][..self.numeric.len()]
    }

    /// These rows as some `columns`, in rising order, of wider ones whose other cells are unknown. Of
    /// those, the `numeric` ones hold numbers.
    pub(crate) fn widened(&self, columns: &[usize], width: usize, numeric: Vec<usize>) -> Self {
        let place = |&own: &usize| numeric.partition_point(|&other| other < columns[own]);
        let (places, count): (Vec<_>, _) =
            (self.numeric.iter().map(place).collect(), numeric.len());
        let numbers = vec![0; self.rows * count];
        let mut wide = Self { numeric, numbers, ..Self::filled(self.rows, width, UNKNOWN) };
        for row in 0..self.rows {
            let (cells, numbers) =
                (&mut wide.cells[row * width..], &mut wide.numbers[row * count..]);
            columns.iter().zip(self.row(row)).for_each(|(&column, &cell)| cells[column] = cell);
            places.iter().zip(self.number_bits(row)).for_each(|(&at, &bits)| numbers[at] = bits);
        }
        wide
    }

    /// Sets one cell likewise.
    pub fn set_number(&mut self, row: usize, column: usize, number: f64) {
        let mut known = number as u8;
        if let Ok(place) = self.place(column) {
            let bits = if number.is_nan() { 0 } else { number.to_bits() };
            (self.numbers[row * self.numeric.len() + place], known) = (bits, 0);
        }
        self.row_mut(row)[column] = if number.is_nan() { UNKNOWN } else { known };
    }

    /// The given rows, with their numbers.
    pub fn picked(&self, rows: impl IntoIterator<Item = usize>) -> Self {
        let (numeric, count) = (self.numeric.clone(), self.numeric.len());
        let mut picked = Self { width: self.width, numeric, ..Self::default() };
        for row in rows {
            picked.cells.extend_from_slice(self.row(row));
            picked.numbers.extend_from_slice(&self.numbers[row * count..][..count]);
            picked.rows += 1;
        }
        picked
    }

    /// Adds the rows of another, with their numbers. One that has no rows takes its columns.
    ///
    /// # Panics
    /// If the columns differ.
    pub fn append(&mut self, other: &Self) {
        if self.is_empty() {
            return self.clone_from(other);
        }
        let is_alike = self.width == other.width && self.numeric == other.numeric;
        assert!(is_alike || other.is_empty(), "rows must have the same columns");
        self.cells.extend_from_slice(&other.cells);
        self.numbers.extend_from_slice(&other.numbers);
        self.rows += other.rows;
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
    /// If the row has another width, or a column is numeric.
    pub fn push(&mut self, row: &[u8]) {
        assert!(!self.has_numbers(), "bytes cannot fill numeric columns");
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

    /// The given columns of every row, with their numbers.
    pub fn columns(&self, columns: &[usize]) -> Self {
        if self.has_numbers() {
            let is_numeric = columns.iter().map(|own| self.numeric.binary_search(own).is_ok());
            let row = |row| columns.iter().map(|&own| self.number(row, own)).collect::<Vec<_>>();
            return Self::from_numbers(is_numeric, (0..self.rows).map(row));
        }
        let cells = self.rows().flat_map(|row| columns.iter().map(|&column| row[column]));
        Self::new(self.rows, columns.len(), cells.collect())
    }
}

/// A binary unit's state as −1 or +1.
pub(crate) fn spin(state: u8) -> f64 {
    2.0 * f64::from(state) - 1.0
}
