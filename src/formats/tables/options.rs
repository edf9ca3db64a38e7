//! What a user may say about a file of data.

use crate::machine::Alphabet;

/// Which part of a file is the data. Columns without a header are named 1, 2, ….
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TableOptions {
    /// Columns to leave out.
    pub drop: Vec<String>,
    /// The only columns to keep, if any are named. They stay in the file's order.
    pub columns: Vec<String>,
    /// Whether the file has a row, not a column, for each unit.
    pub transpose: bool,
    /// The axes of an array, from 1, along which its units lie; the others are rows.
    pub unit_axes: Vec<usize>,
    /// Lines of a text or a sheet to leave out, counted from 1.
    pub skip: Vec<usize>,
    /// Whether the first row names the columns, in place of a guess.
    pub header: Option<bool>,
    /// The character between cells, in place of a guess. A space stands for any run of blanks.
    pub delimiter: Option<u8>,
    /// Further values that are missing. `no-others` says that no other number is such a code.
    pub missing: Vec<String>,
    /// The value of an empty cell, which is otherwise missing.
    pub blank: Option<String>,
    /// The column that says how many times each row counts, or gives an exact distribution.
    pub weights: Option<String>,
    /// Whether the weights are an exact distribution, however much they look like a survey's.
    pub distribution: bool,
    /// The column of survey weights.
    pub sampling_weights: Option<String>,
    /// Numbers are on at this value and above.
    pub threshold: Option<f64>,
    /// Thresholds for single columns, by name.
    pub thresholds: Vec<(String, f64)>,
    /// Orders of states.
    pub levels: Vec<Levels>,
    /// Columns that have unordered states whatever their values; `all` stands for every one.
    pub categorical: Vec<String>,
    /// Columns of measurements, which become Gaussian units; `all` stands for every column of numbers
    /// that has no option of its own.
    pub real: Vec<String>,
    /// The column that sorts the rows into groups. It is always kept, with a state for each value.
    pub by: Option<String>,
    /// A workbook's sheet, by name or by number from 1, in place of the fullest.
    pub sheet: Option<String>,
    /// An alignment's alphabet, in place of the one that its letters suggest.
    pub alphabet: Option<Alphabet>,
    /// The sequence whose residues are an alignment's sites, and give them their numbers.
    pub focus: Option<String>,
    /// The identity at which rows are [reweighted](crate::Table::reweighted), or 0 for none. By
    /// default it is 0.8 for an alignment that is learned from, and else none.
    pub identity: Option<f64>,
    /// Whether data that is read for a machine is to be learned from, as data by itself is.
    pub learning: bool,
}

/// The states of columns, in rising order. Of two, the second is +1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Levels {
    /// The one column that they are for; otherwise, every column that holds nothing else.
    pub column: Option<String>,
    /// The states.
    pub states: Vec<String>,
}
