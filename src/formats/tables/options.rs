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
    /// The column that says how many times each row counts.
    pub weights: Option<String>,
    /// Numbers are on at this value and above.
    pub threshold: Option<f64>,
    /// Columns that are categorical whatever their values; `all` stands for every one.
    pub categorical: Vec<String>,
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
